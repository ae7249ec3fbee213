# shellcheck shell=bash
# Debian's Python, which alone sees Debian's python3-* packages.

PYTHON=/usr/bin/python3
export PYTHON PYTHONDONTWRITEBYTECODE=1

# run_sandbox MODULE ARGUMENT...: becomes that program of scripts/lib/sandbox.
run_sandbox() {
  install_packages python3-pymysql
  PYTHONPATH=$ROOT/scripts/lib exec "$PYTHON" -P -m "sandbox.$1" "${@:2}"
}
