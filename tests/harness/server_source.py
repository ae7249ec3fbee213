"""The MariaDB source tree that the engine was built against."""

import re
from pathlib import Path

from sandbox.command import BINARY


def server_source():
    settings = (BINARY.parents[1] / "CMakeCache.txt").read_text()
    return Path(re.search(r"^MARIADB_SOURCE_DIR:PATH=(.*)$", settings, re.MULTILINE)[1])
