"""A statement, how its answers are compared, and its form in a file."""

import re
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from sandbox.errors import SandboxError


class Match(StrEnum):
    """What must be equal, besides the error code."""

    ROWS = "rows"  # In any order; or the number of rows affected.
    ORDER = "order"
    VERDICT = "verdict"  # The last value of the last row, as of CHECK TABLE.
    CODE = "code"  # Only the error code. An ALTER reports rows only if it copies them.
    LATER = "later"  # Nothing yet: the mover's statement goes on beside the statements after it.


# The third connection, which exists only in the database of tiered tables.
MOVER = 2


class Statement(NamedTuple):
    kind: str
    sql: str
    match: Match = Match.ROWS
    connection: int = 0


RESTART = Statement("restart", "DO 'The server restarts here'", Match.CODE)
AWAIT_MOVER = Statement("await", "DO 'The move in the background ends here'", Match.CODE, MOVER)

_LINE = re.compile(rf"/\* ([012]), ({'|'.join(Match)}), ([^*]+) \*/ (.+);")
_LEGEND = "Each line: /* connection, what is compared, kind */. Run with scripts/compare --replay."


def write_file(path: Path, title: str, statements: Iterable[Statement]) -> None:
    lines = [f"-- {title}", f"-- {_LEGEND}"]
    lines += [f"/* {s.connection}, {s.match}, {s.kind} */ {s.sql};" for s in statements]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def read_file(path: Path) -> list[Statement]:
    statements = []
    for number, line in enumerate(path.read_text("utf-8", "replace").splitlines(), 1):
        if found := _LINE.fullmatch(line):
            connection, match, kind, sql = found.groups()
            statements.append(Statement(kind, sql, Match(match), int(connection)))
        elif line and not line.startswith("--"):
            raise SandboxError(f"{path}, line {number}: expected /* 0, rows, KIND */ SQL;")
    return statements
