#!/usr/bin/env bash
# Prints a folder that holds oc and promtool, which some tests run, and fetches them if need be.
# Without conda it prints nothing, and those tests skip. With CI=true it fails instead.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=hack/lib.sh
source hack/lib.sh

OC_VERSION=4.20.2
PROMETHEUS_VERSION=2.34.0

if [[ -n ${TEST_TOOLS_DIR:-} ]]; then
  echo "$TEST_TOOLS_DIR"
  exit
fi

name=test-tools-oc$OC_VERSION-prometheus$PROMETHEUS_VERSION
prefix=$CACHE/$name
lock "$name"
if [[ ! -e $prefix/complete ]]; then
  if ! find_conda >/dev/null; then
    problem="fetching oc and promtool needs micromamba, mamba or conda; or set TEST_TOOLS_DIR to a folder that has them"
    [[ ${CI:-} != true ]] || die "$problem"
    say "warning: some tests will be SKIPPED: $problem"
    exit
  fi
  conda_install "$prefix" "openshift-cli=$OC_VERSION" "prometheus=$PROMETHEUS_VERSION"
  for tool in oc promtool; do
    [[ -x $prefix/bin/$tool ]] || die "conda-forge's packages did not install $prefix/bin/$tool"
  done
  touch "$prefix/complete"
fi
echo "$prefix/bin"
