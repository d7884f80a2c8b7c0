#!/usr/bin/env bash
# Runs the e2e suite on a kind cluster of its own. `make kind-e2e` builds what it takes.
#
#   kind-e2e.sh IMAGE ARCHIVE [FLAG...]   the operator's image, its archive, and flags such as -test.run=TestPayload
#
#   KIND_IMAGE                   the node's image, which chooses the version of Kubernetes
#   KIND_EXPERIMENTAL_PROVIDER   podman or nerdctl, in place of docker
#   KEEP=1                       leave the cluster running afterwards
set -euo pipefail
cd "$(dirname "$0")/.."
source hack/lib.sh
(($# >= 2)) || die "usage: $0 IMAGE ARCHIVE [FLAG...]"

engine=${KIND_EXPERIMENTAL_PROVIDER:-docker}
for program in kind kubectl "$engine"; do
  command -v "$program" >/dev/null || die "$program is not on PATH; \`make e2e\` needs root instead"
done

name=scheduler-e2e-$$
! grep -qx "$name" <<<"$(kind get clusters)" || die "kind already has a cluster named $name; run this again"
work=$(mktemp -d)
# kind would otherwise write to the user's own.
export KUBECONFIG=$work/kubeconfig

finish() {
  if [[ ${KEEP:-0} != 0 ]]; then
    say "The cluster is kept. Remove it with: kind delete cluster --name $name --kubeconfig $KUBECONFIG"
  else
    kind delete cluster --name "$name"
    rm -rf "$work"
  fi
}
trap finish EXIT

kind create cluster --name "$name" --wait 5m ${KIND_IMAGE:+--image "$KIND_IMAGE"}
kind load image-archive "$2" --name "$name"
# The suite compares the cluster's objects before and after, so kind's own must all exist by then.
kubectl wait deployments --all --all-namespaces --for condition=Available --timeout 5m
go test ./test/e2e -count 1 -v -timeout 20m -parallel 8 -args \
  -kubeconfig "$KUBECONFIG" -disposable -image "$1" -on-node "$engine exec $name-control-plane" "${@:3}"
