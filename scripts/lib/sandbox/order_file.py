"""Reads order lines from a user's TSV, as SELECT ... INTO OUTFILE writes them.

The server checks ranges and lengths. Syntax is checked here, because even in strict mode the server
rounds 1.5 to 2, takes 01/02/03 for a date in 2001 and drops a stray backslash.
"""

import lzma
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sandbox.errors import SandboxError


@dataclass(frozen=True)
class Spelling:
    pattern: re.Pattern[str]
    description: str


def _spelling(pattern: str, description: str) -> Spelling:
    return Spelling(re.compile(pattern, re.ASCII), description)


INTEGER = _spelling(r"[-+]?\d+", "a whole number, such as 12")
OPTIONAL_INTEGER = _spelling(r"[-+]?\d+|\\N", r"a whole number, or \N for none")
PRICE = _spelling(r"[-+]?(\d+(\.\d{1,3}0*)?|\.\d{1,3}0*)", "at most three decimals, such as 2.55")
TIME = _spelling(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?", "a time such as 2024-12-31 23:59:00")
# A spreadsheet's quotes around a field would become part of the value.
TEXT = _spelling(
    r"""\\N|(?!"([^"]|"")*"$)([^\\]++|\\[0bnrtZ\\"'])*""",
    r"text with no quotes around it (write \" for a quote that belongs there, \\ for a backslash)",
)
COLUMNS = {
    "line_id": INTEGER,
    "invoice_no": TEXT,
    "stock_code": TEXT,
    "description": TEXT,
    "quantity": INTEGER,
    "create_time": TIME,
    "unit_price": PRICE,
    "customer_id": OPTIONAL_INTEGER,
    "country": TEXT,
}
HELP = (
    rf"your own order lines, in UTF-8 with tabs and \N for NULL, plain or .xz: {', '.join(COLUMNS)}"
)
# Undecodable bytes arrive as surrogates. UTF-16 with no byte order mark has zero bytes.
NOT_UTF8 = re.compile("[\0\udc80-\udcff]")


def _problem(line: str) -> str | None:
    if NOT_UTF8.search(line):
        return "this is not UTF-8 text; save the file as UTF-8"
    fields = line.split("\t")
    if len(fields) != len(COLUMNS):
        return (
            f"expected {len(COLUMNS)} fields separated by tabs ({', '.join(COLUMNS)}), "
            f"found {len(fields)}"
        )
    for (name, spelling), field in zip(COLUMNS.items(), fields, strict=True):
        if not spelling.pattern.fullmatch(field):
            return f"{name} is '{field}'; expected {spelling.description}"
    return None


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The checked rows, without line ends. Blank lines and a line of column names are left out."""
    header = "\t".join(COLUMNS)
    opener = lzma.open if path.suffix == ".xz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, ended_line in enumerate(file, start=1):
                line = ended_line.removesuffix("\n")
                if not line.strip() or line.lower() == header:
                    continue
                if problem := _problem(line):
                    raise SandboxError(f"{path}, line {number}: {problem}")
                yield number, line
    except (lzma.LZMAError, EOFError) as error:
        raise SandboxError(f"{path} is not a whole .xz file ({error}); copy it again") from error
    except OSError as error:
        raise SandboxError(f"cannot read {path}: {error.strerror}") from error
