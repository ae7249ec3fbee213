"""The source tables, and the command lines that both tools are given."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from drivers.sqoop import login
from drivers.sqoop.values import BY_TYPE, Differs, Reason
from sandbox.session import Session

# Not UTC, so that a tool which converts times is caught.
SERVER_OPTIONS = ("--default-time-zone=+08:00",)
DATABASE = "sqoop_cases"

Place = tuple[str, str]  # A row key, and family:qualifier.
Difference = tuple[Reason, str]  # Why the tools differ, and the cell that Coldbase writes.


@dataclass(frozen=True)
class Case:
    name: str
    flags: tuple[str, ...]
    settings: tuple[str, ...] = ()  # Sqoop takes -D only before its other flags.
    url_parameters: tuple[str, ...] = ()
    differences: Mapping[Place, Difference] = field(default_factory=dict)

    def arguments(self, server_directory: Path, hbase_table: str) -> list[str]:
        return [
            "import",
            *(word for setting in self.settings for word in ("-D", setting)),
            *login.flags(server_directory, DATABASE, *self.url_parameters),
            *("--hbase-table", hbase_table, "--column-family", "cf", *self.flags),
        ]


@dataclass(frozen=True)
class _Sample:
    """A row of every_type: its value is in its type's column, and the others are NULL."""

    key: str
    column: str
    literal: str
    difference: Difference | None

    @property
    def fatal(self) -> bool:
        return self.difference is not None and self.difference[0] is Reason.FAILS


def _column(sql_type: str) -> str:
    return "_".join(["c", *re.findall("[a-z0-9]+", sql_type.lower())])


def _samples() -> list[_Sample]:
    samples = []
    for sql_type, values in BY_TYPE.items():
        for value in values:
            literal = value.literal if isinstance(value, Differs) else value
            difference = (value.reason, value.cell) if isinstance(value, Differs) else None
            samples.append(_Sample(f"{sql_type} {literal}", _column(sql_type), literal, difference))
    # The fatal ones get the first ids.
    return sorted(samples, key=lambda sample: not sample.fatal)


_SAMPLES = _samples()
_FATAL = [sample for sample in _SAMPLES if sample.fatal]
_BY_NAME = ("--table", "every_type", "--hbase-row-key", "name")
_KEY_PARTS = "id,word,price,moment,bytes,flag,ratio"
_COMPOSITE = ("--table", "parts", "--hbase-row-key", _KEY_PARTS, "-m", "1")
_QUERY = """
    SELECT CONCAT(p.id, ':', word) AS k, p.id + 1, p.amount, price * 1.5 AS Raised, id / 3 third,
      id * 1e0 AS wide, flag, flag AS renamed, flag + 0 AS counted, id = 1 AS compared,
      DATE(moment) AS day, TIME(moment) AS clock, YEAR(moment) AS year,
      moment + INTERVAL 1 SECOND AS later, UNIX_TIMESTAMP(moment) AS seconds, HEX(bytes) AS hex,
      CONCAT(id, bytes) AS mixed, JSON_OBJECT('a', id) AS json,
      (SELECT SUM(id) FROM parts) AS `a total`
    FROM parts p WHERE $CONDITIONS"""


def _differences(samples: list[_Sample]) -> dict[Place, Difference]:
    return {(each.key, f"cf:{each.column}"): each.difference for each in samples if each.difference}


def _only(*type_names: str) -> tuple[str, ...]:
    """Flags for the rows and columns of the types whose names start so."""
    columns = [_column(name) for name in BY_TYPE if name.startswith(type_names)]
    condition = " OR ".join(f"{column} IS NOT NULL" for column in columns)
    return (*_BY_NAME, "--columns", ",".join(["name", *columns]), "--where", condition, "-m", "1")


CASES = (
    Case(
        "types",
        (*_BY_NAME, "--where", f"id > {len(_FATAL)}", "--split-by", "id"),
        differences=_differences([sample for sample in _SAMPLES if not sample.fatal]),
    ),
    # Each value that is fatal to Sqoop gets its own mapper, so that one failure cannot hide
    # another.
    Case(
        "fatal",
        (*_BY_NAME, "--where", f"id <= {len(_FATAL)}", "--split-by", "id", "-m", str(len(_FATAL))),
        differences=_differences(_FATAL)
        | {(each.key, "cf:id"): (Reason.FAILS, str(n)) for n, each in enumerate(_FATAL, start=1)},
    ),
    Case("no_booleans", _only("TINYINT(1)", "BIT(1)"), url_parameters=("tinyInt1isBit=false",)),
    Case("exponents", _only("DECIMAL"), settings=("sqoop.bigdecimal.format.string=false",)),
    Case(
        "composite",
        _COMPOSITE,
        differences={
            ("2__1.50000000_2016-01-13 05:00:50.0__false_0.5", "cf:#row"): (Reason.NULL_ROW, "")
        },
    ),
    Case("key_cells", _COMPOSITE, settings=("sqoop.hbase.add.row.key=true",)),
    Case("query", ("--query", _QUERY, "--hbase-row-key", "k", "-m", "1")),
)


def create_tables(db: Session) -> None:
    db.run(f"CREATE DATABASE {DATABASE} CHARACTER SET utf8mb4")
    db.run(f"USE {DATABASE}")
    # Strict mode would refuse zero dates and an ENUM's empty value.
    db.run("SET sql_mode = ''")
    columns = ", ".join(f"{_column(sql_type)} {sql_type}" for sql_type in BY_TYPE)
    db.run(f"CREATE TABLE every_type (id INT PRIMARY KEY, name VARCHAR(100), {columns})")
    db.run("BEGIN")
    for number, sample in enumerate(_SAMPLES, start=1):
        db.run(
            f"INSERT INTO every_type SET id = %s, name = %s, {sample.column} = {sample.literal}",
            [number, sample.key],
        )
    db.run("COMMIT")
    db.run(
        "CREATE TABLE parts (id INT PRIMARY KEY, word VARCHAR(9), price DECIMAL(10, 8),"
        " moment DATETIME, bytes VARBINARY(4), flag BOOLEAN, ratio DOUBLE,"
        " amount INT, `Odd näme` TEXT)"
    )
    db.run(
        "INSERT INTO parts VALUES"
        " (1, 'a_é', 0.0000001, '2016-01-13 05:00:50', x'00ff', TRUE, 1e7, 5, ''),"
        " (2, '', 1.5, '2016-01-13 05:00:50', '', FALSE, 0.5, NULL, NULL)"
    )
