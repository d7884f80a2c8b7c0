#!/usr/bin/env bash
# Prints a folder that holds the released commit's tree, with its binary built, and fills it if need be.
# If the commit cannot be had, it says why and prints nothing. With CI=true it then fails, since a check that did not run has not passed.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=hack/lib.sh
source hack/lib.sh

# What later commits must stay compatible with. A release changes this line. git fetches only by a whole hash.
RELEASED=e578ecbdfcb48a42672fd38ad2b2f6cbb6945eab

name=released-${RELEASED:0:12}
tree=$CACHE/$name

has_commit() { git cat-file -e "$RELEASED^{commit}" 2>/dev/null; }

# absence says why the commit cannot be had, or nothing if it can.
absence() {
  # Without this check, git would answer for a repository that the checkout merely lies in.
  if [[ ! -e .git ]] || ! command -v git >/dev/null; then
    echo "this is not a git checkout, or git is not installed"
    return
  fi
  has_commit && return
  say "Fetching the released commit $RELEASED from origin"
  local depth=()
  # A depth would make a whole clone shallow.
  [[ $(git rev-parse --is-shallow-repository) != true ]] || depth=(--depth 1)
  GIT_TERMINAL_PROMPT=0 git fetch --quiet --no-tags "${depth[@]}" origin "$RELEASED" >&2 && has_commit && return
  echo "the checkout lacks it, and fetching it from origin failed"
}

lock "$name"
if [[ ! -e $tree/.complete ]]; then
  reason=$(absence)
  if [[ -n $reason ]]; then
    [[ ${CI:-} != true ]] || die "cannot get the released commit $RELEASED: $reason"
    say "warning: cannot get the released commit $RELEASED: $reason"
    exit
  fi
  say "Building the released commit in $tree"
  rm -rf "$tree" && mkdir -p "$tree"
  git archive "$RELEASED" | tar -x -C "$tree"
  # Variables that were given to our own make must not reach this one. The cache may lie in someone's repository.
  MAKEFLAGS='' GOFLAGS="$(go env GOFLAGS) -buildvcs=false" make -C "$tree" build "VERSION=${RELEASED:0:7}" >&2
  touch "$tree/.complete"
fi
echo "$tree"
