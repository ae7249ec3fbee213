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

# run_module MODULE ARGUMENT...: replaces the shell with that Python program. MODULE is in the
# package bench, drivers (tests/drivers) or sandbox (scripts/lib/sandbox).
run_module() {
  install_packages python3-pymysql
  PYTHONPATH=$ROOT:$ROOT/scripts/lib:$ROOT/tests exec "$PYTHON" -P -m "$@"
}
