"""What a server's tables must hold, going by its binary log."""

import re
import subprocess
from collections import defaultdict
from pathlib import Path

from sandbox.servers import MariaDb

Rows = dict[int, tuple[int, ...]]

OPTIONS = ["--log-bin=binlog", "--sync-binlog=1", "--binlog-format=ROW"]

_CHANGE = re.compile(r"### (?:INSERT INTO|UPDATE|DELETE FROM) `\w+`\.`(\w+)`")
_COLUMN = re.compile(r"###   @\d+=(-?\d+)")


class BinaryLog:
    """Replays tables of integers whose first column is the key. It follows no DDL and no XA."""

    def __init__(self, server: MariaDb) -> None:
        self._server = server
        self._replayed: set[str] = set()
        self._tables: defaultdict[str, Rows] = defaultdict(dict)

    def tables(self) -> dict[str, Rows]:
        """Replays the log up to now, and returns the rows of each table by the table's name."""
        with self._server.connect() as db:
            db.run("FLUSH BINARY LOGS")
            closed = [name for name, _ in db.rows("SHOW BINARY LOGS")][:-1]
            program = Path(db.value("SELECT @@basedir"), "bin", "mariadb-binlog")
        for name in closed:
            if name in self._replayed:
                continue
            # A kill may tear the last event, which the program reports after printing the rest.
            listing = subprocess.run(
                [program, "--no-defaults", "--verbose", "--base64-output=DECODE-ROWS", name],
                cwd=self._server.datadir,
                capture_output=True,
                text=True,
                errors="replace",
            )
            self._replay(listing.stdout)
            self._replayed.add(name)
        return self._tables

    def _replay(self, listing: str) -> None:
        images: list[tuple[str, bool, list[int]]] = []
        table = ""
        for line in listing.splitlines():
            if change := _CHANGE.match(line):
                table = change[1]
            elif line in ("### WHERE", "### SET"):
                images.append((table, line == "### SET", []))
            elif column := _COLUMN.match(line):
                images[-1][2].append(int(column[1]))
            elif line.startswith("COMMIT"):
                for name, is_new, row in images:
                    if is_new:
                        self._tables[name][row[0]] = tuple(row[1:])
                    else:
                        self._tables[name].pop(row[0], None)
                images.clear()
            elif line.startswith(("START TRANSACTION", "ROLLBACK")):
                images.clear()
