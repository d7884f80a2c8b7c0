#!/usr/bin/env bash
# Runs the pinned golangci-lint with the given arguments, installing it into the cache unless PATH has it.
set -euo pipefail
cd "$(dirname "$0")/.."
source hack/lib.sh

version=2.12.2
prefix=$CACHE/lint

is_pinned() { [[ $("$1" version --short 2>/dev/null) == "$version" ]]; }

install() {
  lock lint
  is_pinned "$prefix/bin/golangci-lint" && return
  find_conda >/dev/null && conda_install "$prefix" "golangci-lint=$version" && return
  say "Building golangci-lint $version into $prefix"
  GOBIN=$prefix/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
}

is_pinned golangci-lint && exec golangci-lint "$@"
(install)
exec "$prefix/bin/golangci-lint" "$@"
