#!/usr/bin/env bash
# Fails if the checkout breaks what the released commit promised. Arguments choose among the parts: go, surface, upgrade.
# make verify-compat runs it, with the operator built and the Kubernetes binaries at hand.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=hack/lib.sh
source hack/lib.sh

# check_go compares the exported names of all packages but the internal ones, and the values of their constants.
check_go() {
  local apidiff=$PWD/bin/tools/apidiff module exports breaks
  go -C hack/tools build -o "$apidiff" golang.org/x/exp/cmd/apidiff
  module=$(go list -m)
  # The format of this file is the tool's own, so another build of the tool gets another file.
  exports=$RELEASED_TREE/exports-$(sha256sum <"$apidiff" | cut -c1-12)
  if [[ ! -e $exports ]]; then
    (cd "$RELEASED_TREE" && "$apidiff" -m -w "$exports.$$" "$module")
    mv "$exports.$$" "$exports"
  fi
  # apidiff exits 0 whatever it finds, and names each internal package on stderr.
  breaks=$("$apidiff" -m -incompatible "$exports" "$module" 2> >(grep -v '^Ignoring internal package' >&2))
  [[ -z $breaks ]] || die "these changes break programs that import the released packages:"$'\n'"$breaks"
  say "ok: exported Go names"
}

check_surface() { go test -tags compat -count 1 ./test/compat; }

check_upgrade() { go test -tags compat -count 1 -timeout 30m -run '^TestUpgradeFromTheRelease' ./test/integration; }

(($# > 0)) || set -- go surface upgrade
for part; do
  declare -F "check_$part" >/dev/null || die "there is no part $part; choose among go, surface and upgrade"
done

RELEASED_TREE=$(hack/released.sh)
export RELEASED_TREE
if [[ -z $RELEASED_TREE ]]; then
  say "warning: SKIPPED all checks of compatibility, for lack of the released commit"
  exit
fi
for part; do
  "check_$part"
done
