#!/usr/bin/env bash
# Asks the kube-scheduler of every supported minor what it has, and rewrites pkg/internal/config/upstream/minors.
# A version that conda-forge lacks is built from source, in about five minutes on two cores.
set -euo pipefail
cd "$(dirname "$0")/.."
source hack/lib.sh

from_conda=(1.31.4 1.32.3 1.33.4 1.34.3)
from_source=(1.35.4 1.36.3 1.37.3)

# build VERSION prints the path of that kube-scheduler.
build() {
  local version=$1 dir=$CACHE/scheduler-$1 published
  if [[ ! -x $dir/kube-scheduler ]]; then
    say "Building kube-scheduler $version into $dir"
    mkdir -p "$dir"
    printf 'module scheduler\ngo %s\nrequire k8s.io/kubernetes v%s\n' "$(go list -m -f '{{.GoVersion}}')" "$version" >"$dir/go.mod"
    published=$(go -C "$dir" mod download -json k8s.io/kubernetes | sed -n 's/.*"GoMod": "\(.*\)",/\1/p')
    # Kubernetes names its own modules at v0.0.0, and replaces them with folders that are not published.
    sed -n "s|^\t\(k8s.io/[a-z-]*\) => ./staging.*|replace \1 => \1 v0.${version#1.}|p" "$published" >>"$dir/go.mod"
    go -C "$dir" build -mod=mod -ldflags "-X k8s.io/component-base/version.gitVersion=v$version" -o kube-scheduler k8s.io/kubernetes/cmd/kube-scheduler
  fi
  echo "$dir/kube-scheduler"
}

binaries=()
for version in "${from_conda[@]}"; do binaries+=("$(KUBE_VERSION=$version hack/kube-binaries.sh)/kube-scheduler"); done
for version in "${from_source[@]}"; do binaries+=("$(build "$version")"); done
go run ./test/cmd/interview "${binaries[@]}"
