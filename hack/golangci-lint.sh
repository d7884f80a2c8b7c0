#!/usr/bin/env bash
# Runs the pinned golangci-lint with the given arguments, installing it into the cache unless PATH has it.
set -euo pipefail
cd "$(dirname "$0")/.."
source hack/lib.sh

version=2.12.2
prefix=$CACHE/lint
# Cached findings hold their checkout's path. From another checkout they would skip the exclusions and the nolint comments.
export GOLANGCI_LINT_CACHE=$PWD/bin/lint-cache

install() {
  find_conda >/dev/null && conda_install "$prefix" "golangci-lint=$version" && return
  say "Building golangci-lint $version into $prefix"
  GOBIN=$prefix/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
}

if [[ $(golangci-lint version --short 2>/dev/null) == "$version" ]]; then
  exec golangci-lint "$@"
fi
(
  lock lint
  # conda-forge's build calls its version "(devel)", so a file records what was installed.
  if [[ $(cat "$prefix/version" 2>/dev/null) != "$version" ]]; then
    install
    echo "$version" >"$prefix/version"
  fi
)
exec "$prefix/bin/golangci-lint" "$@"
