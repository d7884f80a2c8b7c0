# Shared by the scripts that fetch tools. Source it from the root of the checkout.
# shellcheck shell=bash

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/kube-scheduler-operator

# Progress goes to stderr, since callers read a script's result from stdout.
say() { echo "$*" >&2; }
die() { say "error: $*"; exit 1; }

# lock NAME keeps two checkouts from filling the same folder of the cache at once.
lock() {
  mkdir -p "$CACHE"
  exec 9>"$CACHE/$1.lock"
  if command -v flock >/dev/null && ! flock -n 9; then
    say "Waiting for another process to fill $CACHE/$1"
    flock 9
  fi
}

find_conda() { command -v micromamba || command -v mamba || command -v conda; }

# conda_install PREFIX PACKAGE...
conda_install() {
  local prefix=$1
  shift
  say "Installing $* from conda-forge into $prefix"
  rm -rf "$prefix"
  "$(find_conda)" create --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
}
