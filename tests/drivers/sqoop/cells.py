"""The cells of each case: making them, keeping them in a file, and comparing them."""

import json
import secrets
import subprocess
from collections.abc import Mapping
from pathlib import Path

from drivers.sqoop.cases import CASES, Case, Place
from drivers.sqoop.values import Reason
from sandbox.command import BINARY
from sandbox.errors import SandboxError, ScriptError
from sandbox.servers import HBase, MariaDb

_TABLES_PROGRAM = Path(__file__).with_name("Tables.java")

Cells = dict[Place, str]
ByCase = dict[str, Cells]


def by_sqoop(server: MariaDb, hbase: HBase) -> ByCase:
    tables = _new_names()
    # Sqoop's old client cannot create a table in HBase 2.
    hbase.java(_TABLES_PROGRAM, "create", *tables)
    for table, case in tables.items():
        try:
            hbase.sqoop(*case.arguments(server.directory, table))
        except ScriptError:
            if not any(reason is Reason.FAILS for reason, _ in case.differences.values()):
                raise
    return _read(hbase, tables)


def by_coldbase(server: MariaDb, hbase: HBase) -> ByCase:
    tables = _new_names()
    for table, case in tables.items():
        line = [str(BINARY), *case.arguments(server.directory, table)]
        line += ["--hbase-create-table", "--hbase-uri", hbase.uri]
        done = subprocess.run(line, capture_output=True, text=True)
        if done.returncode != 0:
            raise SandboxError(f"coldbase import of {case.name} failed: {done.stderr.strip()}")
    return _read(hbase, tables)


def _new_names() -> dict[str, Case]:
    return {f"{case.name}_{secrets.token_hex(5)}": case for case in CASES}


def _read(hbase: HBase, tables: Mapping[str, Case]) -> ByCase:
    found: ByCase = {case.name: {} for case in CASES}
    for line in hbase.java(_TABLES_PROGRAM, "dump", *tables).splitlines():
        table, *parts = line.split(" ")
        row, column, value = (
            bytes.fromhex(part).decode(errors="surrogateescape") for part in parts
        )
        found[tables[table].name][row, column] = value
    return found


def save(found: ByCase, path: Path) -> None:
    """A line of JSON for each row: its case, its key and its cells."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for name, cells in found.items():
        for (row, column), value in cells.items():
            rows.setdefault((name, row), {})[column] = value
    lines = (json.dumps([*key, cells], ensure_ascii=False) + "\n" for key, cells in rows.items())
    path.write_text("".join(lines), encoding="utf-8")


def load(path: Path) -> ByCase:
    found: ByCase = {case.name: {} for case in CASES}
    for name, row, cells in map(json.loads, path.read_bytes().splitlines()):
        found[name] |= {(row, column): value for column, value in cells.items()}
    return found


def complaints(sqoop: ByCase, coldbase: ByCase) -> list[str]:
    """Describes each cell that is not as expected.

    A listed difference that does not occur is reported too, because it would excuse a cell for no
    reason.
    """
    lines = []
    for case in CASES:
        theirs, ours = sqoop[case.name], coldbase[case.name]
        expected = theirs | {place: cell for place, (_, cell) in case.differences.items()}
        for place in sorted(expected.keys() | ours.keys()):
            where = f"{case.name}, row {place[0]!r}, {place[1]}"
            if ours.get(place) != expected.get(place):
                lines.append(f"{where}: {ours.get(place)!r}, not {expected.get(place)!r}")
            elif place in case.differences and theirs.get(place) == ours.get(place):
                lines.append(f"{where} is listed as a difference, but is none")
    return lines
