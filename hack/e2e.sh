#!/usr/bin/env bash
# Runs the e2e suite on a real node of its own, which needs root. `make e2e` builds what it takes.
#
#   e2e.sh IMAGE ARCHIVE [FLAG...]   the operator's image, its archive, and flags such as -test.run=TestPayload
#
#   KEEP=1   leave the node running afterwards
#   TAGS     build tags of the suite
set -euo pipefail
cd "$(dirname "$0")/.."
source hack/lib.sh
(($# >= 2)) || die "usage: $0 IMAGE ARCHIVE [FLAG...]"

NODE_DIR=$(mktemp -d -t real-node.XXXXXX)
export NODE_DIR

finish() {
  local status=$?
  if ((status != 0)) && [[ -f $NODE_DIR/kubelet.log ]]; then
    say "--- the end of the kubelet's log"
    tail -n 15 "$NODE_DIR/kubelet.log" | cut -c 1-300 >&2
  fi
  if [[ ${KEEP:-0} != 0 ]]; then
    say "The node is kept. Remove it with: NODE_DIR=$NODE_DIR hack/real-node.sh down"
  else
    rmdir "$NODE_DIR" 2>/dev/null || hack/real-node.sh down
  fi
}
trap finish EXIT

# The node has no network, so all modules are fetched first.
go test -tags "${TAGS:-}" -c -o bin/e2e.test ./test/e2e
hack/real-node.sh up
hack/real-node.sh load "$2"
# The checks mostly wait, so more of them run at once than there are cores.
hack/real-node.sh run env --chdir test/e2e ../../bin/e2e.test -test.v -test.timeout 20m -test.parallel 8 \
  -kubeconfig /etc/kubernetes/super-admin.conf -disposable -image "$1" -on-node env "${@:3}"
