"""The differences between InnoDB and HBASE that are explained by their kind.

No rule excuses a changed, missing or extra row from a user's table, or an error in place of rows.
"""

import re
from collections.abc import Iterable

from drivers.compare.raw_connection import Answer, values
from drivers.replay.recorder import Statement

Row = tuple[bytes | None, ...]

# Each entry is an error code, words in its message, and the reason. A statement that InnoDB refused
# in one of these ways changed nothing, so it is not sent to HBASE.
_ONLY_ON_INNODB = [
    (1005, "Wrong create options", "InnoDB refused the table's options"),
    (1030, "Wrong create options", "InnoDB refused the table's options"),
    (1478, "'InnoDB'", "InnoDB refused the table's options"),
    (1731, "ROW_FORMAT", "InnoDB refused the table's options"),
    (1118, "row size may help", "the row or key is too large for InnoDB's pages"),
    (1118, "Row size too large (>", "the row or key is too large for InnoDB's pages"),
    (1005, "Too many columns", "the row or key is too large for InnoDB's pages"),
    (1709, "", "the row or key is too large for InnoDB's pages"),
    (1235, "USING HASH", "InnoDB refused UPDATE IGNORE on a hashed key"),
]
# Entries of the same form, for what docs/differences.md lists as refused by HBASE.
_REFUSED = [
    (1235, "foreign keys are not supported", "foreign keys"),
    (1005, "Foreign key constraint is incorrectly formed", "foreign keys"),  # To an HBASE table.
    (1214, "FULLTEXT", "FULLTEXT indexes"),
    (1464, "SPATIAL", "SPATIAL indexes"),
    (1478, "'HBASE' does not support the create option 'SEQUENCE'", "sequences"),
    (1235, "WITHOUT OVERLAPS", "WITHOUT OVERLAPS"),
    (1235, "DATA DIRECTORY", "DATA DIRECTORY"),
    (1235, "ENCRYPTED=YES", "ENCRYPTED=YES"),
    (1235, "a CHAR has no consistent order", "a CHAR key under a NO PAD collation"),
    (1846, "HBASE makes this change by copying", "an ALTER that may not copy the table"),
]

_SETTINGS = r"(?is)\s*(?:set\s+statement\s.*?\sfor\s+)?"
_ALTER = re.compile(_SETTINGS + r"(?:alter\s|(?:create|drop)\s+(?:\w+\s+){0,3}index\b)")
_SHOWS_STATE = re.compile(
    r"(?i)show\s+(?:(?:global|session|local|full|storage)\s+)?"
    r"(?:status|engines?|plugins|processlist|profiles?|\w+_statistics|variables(?!\s+like))"
)
# The ORDER BY of a window, which follows a bracket, does not sort the result.
_SORTS = re.compile(r"(?i)(?<!\()\b(?:order|group)\s+by\b|^\s*(?:execute|call|handler)\b")
# What follows each FROM or JOIN, up to the next clause.
_SOURCES = re.compile(
    r"(?is)\b(?:from|join)\b(.*?)(?=\b(?:where|group|order|limit|having|union|join|on|using|into)\b"
    r"|\)|$)"
)
_CATALOG_TABLE = re.compile(r"(?i)\s*`?information_schema`?\.")
_STATE_TABLE = re.compile(
    r"(?i)\s*`?(?:mysql`?\.`?(?:innodb_\w+|(?:table|column|index)_stats)|information_schema`?\.`?"
    r"(?:innodb_\w+|\w+_status|\w+_statistics|optimizer_trace|processlist|profiling|plugins))\b"
)
# Columns of SHOW INDEX, SHOW TABLE STATUS and their counterparts in information_schema.
_STATISTICS = re.compile(
    rb"(?i)cardinality|index_type|row_format|(?:table_)?rows|\w+_length|data_free|\w+_time"
)
_EMBEDDED_STORE_NOTE = b"hbase_uri is empty"
_REWRITTEN_QUERY_NOTE = b"1003"


def is_left_out(statement: Statement) -> str | None:
    """Why the statement is not sent to HBASE, if so."""
    reason = _look_up(_ONLY_ON_INNODB, statement.answer)
    return reason and f"not sent: {reason}"


def refusal(answer: Answer) -> str | None:
    feature = _look_up(_REFUSED, answer)
    return feature and f"refused: {feature}"


def _look_up(errors: Iterable[tuple[int, str, str]], answer: Answer) -> str | None:
    found = (why for code, words, why in errors if code == answer.error and words in answer.message)
    return next(found, None)


def is_same(expected: Answer, actual: Answer) -> bool:
    """Compares two answers, ignoring the wording of errors and the engine's name in values."""
    if (expected.error, expected.affected) != (actual.error, actual.affected):
        return False
    return expected.rows == actual.rows or _rows(expected) == _rows(actual)


def explain(statement: Statement, actual: Answer) -> str | None:
    expected, sql = statement.answer, statement.sql
    if expected.error or actual.error:
        # A statement with two faults may be refused for either.
        return refusal(actual) if expected.error else None
    if expected.affected != actual.affected:
        copied = _ALTER.match(sql) and 0 in (expected.affected, actual.affected)
        return "an ALTER that copies the table counts its rows" if copied else None
    if expected.columns != actual.columns:
        return None
    if not _SORTS.search(sql) and sorted(expected.rows) == sorted(actual.rows):
        return "the order of rows without ORDER BY"
    # A procedure's answer may hold several result sets.
    return None if re.match(r"(?i)call\b", sql) else _explain_report(sql, expected, actual)


def _explain_report(sql: str, expected: Answer, actual: Answer) -> str | None:
    """For the statements that describe tables or the server, and return no stored row."""
    columns = expected.columns
    if columns[:3] == (b"id", b"select_type", b"table") or columns in [
        (b"EXPLAIN",),
        (b"ANALYZE",),
    ]:
        return "query plans"
    if _SHOWS_STATE.match(sql) or _reads_only(_STATE_TABLE, sql):
        return "the server's counters, traces and statistics"
    if columns == (b"Table", b"Op", b"Msg_type", b"Msg_text"):
        same = _without(expected, b"does not support optimize") == _rows(actual)
        return "InnoDB's note that OPTIMIZE rebuilds the table" if same else None
    if columns == (b"Level", b"Code", b"Message"):
        warnings = [
            [
                row
                for row in _without(answer, _EMBEDDED_STORE_NOTE)
                if row[1] != _REWRITTEN_QUERY_NOTE
            ]
            for answer in (expected, actual)
        ]
        return "notes on the plan or the embedded store" if warnings[0] == warnings[1] else None
    shows_table = columns[:2] in [(b"Table", b"Non_unique"), (b"Name", b"Engine")]
    if shows_table or _reads_only(_CATALOG_TABLE, sql):
        same = _definitions(expected) == _definitions(actual)
        return "sizes, times and estimates of tables and indexes" if same else None
    return None


def _reads_only(table: re.Pattern[str], sql: str) -> bool:
    sources = [source for clause in _SOURCES.findall(sql) for source in clause.split(",")]
    return bool(sources) and all(table.match(source) for source in sources)


def _rows(answer: Answer) -> list[Row]:
    return [
        tuple(value and value.replace(b"HBASE", b"InnoDB") for value in values(row))
        for row in answer.rows
    ]


def _without(answer: Answer, words: bytes) -> list[Row]:
    return [row for row in _rows(answer) if words not in (row[-1] or b"")]


def _definitions(answer: Answer) -> list[str]:
    """The rows without their statistics, and without those of the engine's own catalog tables."""
    kept = [at for at, name in enumerate(answer.columns) if not _STATISTICS.fullmatch(name)]
    rows = answer._replace(rows=[row for row in answer.rows if b"HBASE_" not in row])
    return sorted(repr([row[at] for at in kept]) for row in _rows(rows))
