#!/usr/bin/env bash
# Fails if hack/generate.sh changes anything. It needs neither git nor a clean work tree.
set -euo pipefail
cd "$(dirname "$0")/.."
source hack/lib.sh

checksums() { find . \( -name .git -o -path ./bin -o -path ./dist \) -prune -o -type f -print0 | sort -z | xargs -0 sha256sum; }

before=$(checksums)
hack/generate.sh
stale=$(comm -3 <(sort <<<"$before") <(checksums | sort) | awk '{print $2}' | sort -u)
[[ -z $stale ]] || die "these generated files were out of date and have been rewritten; commit them:"$'\n'"$stale"
