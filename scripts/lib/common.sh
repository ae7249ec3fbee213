# shellcheck shell=bash
# What every script needs: its paths, messages, Debian packages and the download cache.

set -euo pipefail
shopt -s inherit_errexit
# With a handler, bash waits for the running command before it exits, and so leaves no orphan.
trap 'exit 130' INT TERM HUP

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
BUILD_DIR=$(realpath -m "${COLDBASE_BUILD_DIR:-$ROOT/build}")
CACHE_DIR=${XDG_CACHE_HOME:-$HOME/.cache}/coldbase
export ROOT BUILD_DIR CACHE_DIR

say() { printf '%s\n' "$*" >&2; }

die() {
  say "${0##*/}: $*"
  exit 1
}

# The comment that opens a script is its help text.
usage() { sed -n '2,/^[^#]\|^$/s/^# \{0,1\}//p' "$0"; }

usage_error() {
  say "${0##*/}: $*"
  usage >&2
  exit 2
}

help_if_asked() {
  if [[ ${1:-} == -h || ${1:-} == --help ]]; then
    usage
    exit 0
  fi
}

# quietly COMMAND...: shows the end of the command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) && return
  tail -n 30 <<<"$output" >&2
  return 1
}

# by_debian ON_12 ON_13: prints the one for this machine.
by_debian() { if grep -qsx 'VERSION_ID="12"' /etc/os-release; then echo "$1"; else echo "$2"; fi; }

# install_packages NAME...: leaves apt and sudo alone when nothing is missing.
install_packages() {
  command -v dpkg-query >/dev/null || die "this is not Debian; the scripts need Debian 12 or 13"
  local installed name missing=() sudo=()
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for name; do
    [[ $'\n'$installed$'\n' == *$'\n'"installed $name"$'\n'* ]] || missing+=("$name")
  done
  ((${#missing[@]})) || return 0

  local remedy="as root, run: apt-get update && apt-get install ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "packages are missing and there is no sudo; $remedy"
    sudo=(sudo)
  fi
  say "Installing ${missing[*]}"
  local apt=("${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=600)
  # One unreachable third-party source fails the update, though Debian's own lists arrive.
  "${apt[@]}" update >/dev/null 2>&1 || true
  quietly "${apt[@]}" install -y --no-install-recommends "${missing[@]}" </dev/null ||
    die "could not install packages; $remedy"
}

# cached NAME COMMAND...: makes sure that $CACHE_DIR/NAME exists. COMMAND fills its working
# directory, which gets that name only once it is complete. Concurrent callers take turns.
cached() {
  local target=$CACHE_DIR/$1
  shift
  [[ -d $target ]] && return
  mkdir -p "${target%/*}"
  (
    flock 9
    [[ -d $target ]] && exit
    rm -rf "$target.partial"
    mkdir "$target.partial"
    cd "$target.partial"
    "$@"
    mv "$target.partial" "$target"
  ) 9>"$target.lock"
}

# fingerprint FILE...: a short name for the files' contents, so that editing them renews a cache.
fingerprint() { cat "$@" | sha256sum | cut -c1-12; }
