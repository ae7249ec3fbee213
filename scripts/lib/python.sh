# shellcheck shell=bash
# Debian's Python, which alone sees Debian's python3-* packages.

PYTHON=/usr/bin/python3
export PYTHON PYTHONDONTWRITEBYTECODE=1

# install_with_pip REQUIREMENTS: makes the working directory a virtual environment that has them.
install_with_pip() {
  install_packages python3-venv
  say "Installing $(xargs <"$1")"
  "$PYTHON" -m venv .
  quietly bin/python -m pip install --requirement "$1" ||
    die "pip could not install $1; check the network and pip's settings"
}

# run_sandbox MODULE ARGUMENT...: becomes that program of scripts/lib/sandbox.
run_sandbox() {
  install_packages python3-pymysql
  PYTHONPATH=$ROOT/scripts/lib exec "$PYTHON" -P -m "sandbox.$1" "${@:2}"
}
