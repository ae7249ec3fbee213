"""Programs of the MariaDB packages that the tests' servers come from."""

import functools
import subprocess
from pathlib import Path

from sandbox.servers import SCRIPTS


@functools.cache
def _fetched(function):
    line = f'source "$0/common.sh"; source "$0/mariadb.sh"; {function} >&2; echo "$MARIADB_DIR"'
    return Path(subprocess.check_output(["bash", "-c", line, SCRIPTS / "lib"], text=True).strip())


def client():
    return _fetched("fetch_mariadb") / "root/usr/bin/mariadb"


def backup_program(name="mariadb-backup"):
    return _fetched("fetch_mariadb_backup") / "backup/usr/bin" / name
