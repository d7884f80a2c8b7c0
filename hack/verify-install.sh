#!/usr/bin/env bash
# Gets the binary in each way that a user can, and runs it away from the checkout, where only embedded files can serve it.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=hack/lib.sh
source hack/lib.sh

export CGO_ENABLED=0
module=$(go list -m)
binaries=$(hack/kube-binaries.sh)
version=$("$binaries/kube-scheduler" --version | cut -d ' ' -f 2)
work=$(mktemp -d)
snapshot=$work/shop.json
cp pkg/internal/snapshot/testdata/shop.json "$snapshot"
trap 'rm -rf "$work"' EXIT

try() (
  cd "$work/$1"
  echo '{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, percentageOfNodesToScore: 30}' >edit.yaml
  ./kube-scheduler-operator render edit.yaml >rendered.yaml
  grep -q 'percentageOfNodesToScore: 30' rendered.yaml || die "$1: render lost the edit"
  ./kube-scheduler-operator manifests --image example.com/operator:v1 >install.yaml
  grep -q 'image: example.com/operator:v1' install.yaml || die "$1: manifests printed no operator"
  ./kube-scheduler-operator preview edit.yaml --snapshot "$snapshot" --scheduler-binary "$binaries/kube-scheduler" \
    --kubernetes-version "$version" >preview.txt || die "$1: preview did not find the edit safe"
  say "ok: $1"
)

GOBIN=$work/checkout go install -tags grpcnotrace ./cmd/kube-scheduler-operator
try checkout

make --silent dist DIST="$work/archive" PLATFORMS="$(go env GOOS)/$(go env GOARCH)"
(cd "$work/archive" && sha256sum --check --quiet SHA256SUMS && grep -qF "$(head -c 64 SHA256SUMS)" scheduler.yaml) || die "the checksums are wrong"
tar -xzf "$work"/archive/*.tar.gz -C "$work/archive"
try archive
# See BUILD_TAGS in the Makefile. One import that runs a template, or calls methods by name, would undo it.
if grep -qF 'reflect.(*Value).MethodByName' "$work/archive/kube-scheduler-operator"; then
  die "the linker kept every exported method; \`go build -ldflags=-dumpdep\` marks the cause with <ReflectMethod>"
fi

if [[ ! -e .git || $(git rev-parse --is-shallow-repository) != false ]]; then
  say "warning: go install from a git URL is SKIPPED: Go needs a git checkout with its whole history"
  exit
fi
# Git reads the module's URL from this checkout, so Go packs the last commit as it would a published one.
GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$PWD.insteadOf" GIT_CONFIG_VALUE_0="https://$module" \
  GOPRIVATE=$module GONOPROXY=$module GOBIN=$work/git go install "$module/cmd/kube-scheduler-operator@$(git rev-parse HEAD)"
try git
