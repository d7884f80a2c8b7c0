#!/usr/bin/env bash
# Finds or fetches etcd and the Kubernetes binaries, and prints their folder.
#
#   kube-binaries.sh [--node] [--default]
#     --node      also kubelet, kube-proxy and kubeadm
#     --default   make them the ones that a plain `go test` uses
#
#   KUBE_BIN_DIR        a folder that already has them
#   KUBE_VERSION        the version, such as 1.33.4; any but the one in hack/kubernetes/go.mod needs conda-forge
#   KUBE_FROM_SOURCE=1  build them even where micromamba, mamba or conda is on PATH
set -euo pipefail
[[ -z ${KUBE_BIN_DIR:-} ]] || KUBE_BIN_DIR=$(realpath -m "$KUBE_BIN_DIR")
cd "$(dirname "$0")/.."
source hack/lib.sh

conda_version=1.34.3
source_version=$(sed -n 's|^.*k8s.io/kubernetes v\([0-9.]*\).*|\1|p' hack/kubernetes/go.mod)
version=${KUBE_VERSION:-}
version=${version#v}
commands=(etcd kubectl kube-scheduler kube-apiserver kube-controller-manager)
default=false

for arg; do
  case $arg in
    --node) commands+=(kubelet kube-proxy kubeadm) ;;
    --default) default=true ;;
    *) die "unknown argument $arg; want --node or --default" ;;
  esac
done
[[ -z $version || $version =~ ^1\.[0-9]+\.[0-9]+$ ]] || die "KUBE_VERSION=$version is not a version such as $conda_version"

missing() {
  local name
  for name in "${commands[@]}"; do [[ -x $dir/$name ]] || echo "$name"; done
}

from_conda() {
  local version=${version:-$conda_version}
  dir=$CACHE/conda-$version/bin
  lock "conda-$version"
  [[ -z $(missing) ]] || conda_install "${dir%/bin}" "kubernetes-server=$version" "kubernetes-client=$version" etcd
}

from_source() {
  [[ ${version:-$source_version} == "$source_version" ]] ||
    die "only $source_version can be built from source; $version has to come from conda-forge or KUBE_BIN_DIR"
  dir=$CACHE/source-$source_version/bin
  lock "source-$source_version"
  local major minor package name ldflags="-s -w"
  IFS=. read -r major minor _ <<<"$source_version"
  # Without these the binaries report v0.0.0-master, and the operator derives the scheduler's image from that.
  for package in k8s.io/component-base/version k8s.io/client-go/pkg/version; do
    ldflags+=" -X $package.gitVersion=v$source_version -X $package.gitMajor=$major -X $package.gitMinor=$minor"
  done
  for name in $(missing); do
    package=k8s.io/kubernetes/cmd/$name
    [[ $name != etcd ]] || package=go.etcd.io/etcd/server/v3
    say "Building $name into $dir (once; all of them take about 11 minutes on two cores)"
    CGO_ENABLED=0 go -C hack/kubernetes build -v -ldflags "$ldflags" -o "$dir/$name.partial" "$package" 2>&1 | progress
    mv "$dir/$name.partial" "$dir/$name"
  done
}

# `go build -v` prints one bare word a package; any other line is a download or an error.
progress() {
  local line packages=0
  while IFS= read -r line; do
    if [[ $line == *[[:space:]]* ]]; then
      say "  $line"
    elif ((++packages % 100 == 0)); then
      say "  $packages packages compiled"
    fi
  done
}

if [[ -n ${KUBE_BIN_DIR:-} ]]; then
  dir=$KUBE_BIN_DIR
elif [[ ${KUBE_FROM_SOURCE:-0} != 0 || $version == "$source_version" ]] || ! find_conda >/dev/null; then
  from_source
elif ! from_conda; then
  [[ -z $version ]] || die "could not install Kubernetes $version from conda-forge"
  say "conda-forge failed; building from source instead"
  from_source
fi
[[ -z $(missing) ]] || die "$dir lacks $(missing | xargs)"

if $default || [[ ! -e $CACHE/current ]]; then
  mkdir -p "$CACHE"
  ln -sfn "$dir" "$CACHE/current"
fi
echo "$dir"
