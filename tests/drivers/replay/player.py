"""Sends a recorded test's statements to HBASE tables, and finds the answers that differ."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from drivers.compare.raw_connection import CONNECTION_LOST, Answer
from drivers.replay.recorder import Login, Logout, Statement, Step
from drivers.replay.rules import explain, is_left_out, is_same, refusal
from drivers.replay.server import FreshServer

_INNODB = re.compile(r"(?i)(engine\s*=?\s*)InnoDB")
_NAME = r"(?:`[^`]+`|[\w$]+)(?:\.(?:`[^`]+`|[\w$]+))?"
_BEFORE_TABLE = r"\balter\s+(?:\w+\s+)?table|^create\s+(?:\w+\s+){0,3}index\s.*?\bon|\breferences"
_NAMED_TABLE = re.compile(rf"(?is)(?:{_BEFORE_TABLE})\s+({_NAME})")
_ONLINE = re.compile(r"(?i)\b(algorithm|lock)\s*=?\s*(?:none|inplace|nocopy|instant)\b")
_PREPARE = re.compile(r"""(?is)prepare\s+(\w+)\s+from\s*(?:['"](.*)['"]$)?""")
_EXECUTE = re.compile(r"(?i)execute\s+(\w+)")


class Difference(NamedTuple):
    statement: Statement
    actual: Answer


def play(server: FreshServer, steps: Sequence[Step], counts: Counter[str]) -> Iterator[Difference]:
    """Yields the differences that no rule explains, and counts the other outcomes."""
    prepared: dict[tuple[str, str], str | None] = {}
    for step in steps:
        if isinstance(step, Login):
            server.open(*step)
        elif isinstance(step, Logout):
            server.close(step.name)
        elif reason := is_left_out(step):
            counts[reason] += 1
        else:
            actual = _ask(server, step, counts)
            if prepare := _PREPARE.match(step.sql):
                prepared[step.session, prepare[1].lower()] = prepare[2]
            if is_same(step.answer, actual):
                counts["same answer"] += 1
            elif reason := explain(_unprepared(step, prepared), actual):
                counts[reason] += 1
            else:
                yield Difference(step, actual)
            if actual.error == CONNECTION_LOST:
                return


def _unprepared(statement: Statement, prepared: dict[tuple[str, str], str | None]) -> Statement:
    """An EXECUTE is judged by the text that was prepared, if the test spelled that out."""
    execute = _EXECUTE.match(statement.sql)
    text = prepared.get((statement.session, execute[1].lower())) if execute else None
    return statement._replace(sql=text) if text else statement


def _ask(server: FreshServer, statement: Statement, counts: Counter[str]) -> Answer:
    """Sends the statement to HBASE.

    If HBASE refuses a feature that is documented as unsupported, the statement is repeated in a
    form that works, on InnoDB if need be. Later statements then find the tables that they need.
    """
    session, sql = statement.session, _INNODB.sub(r"\1HBASE", statement.sql)
    actual = server.ask(session, sql)
    if statement.answer.error or not (reason := refusal(actual)):
        return actual
    counts[reason] += 1
    if _ONLINE.search(sql):
        actual = server.ask(session, _ONLINE.sub(r"\1=DEFAULT", sql))
        if not refusal(actual):
            return actual
    for table in _NAMED_TABLE.findall(sql):
        server.ask(session, f"ALTER TABLE {table} ENGINE=InnoDB")
    server.ask(session, "SET default_storage_engine = InnoDB")
    actual = server.ask(session, statement.sql)
    server.ask(session, "SET default_storage_engine = HBASE")
    return actual
