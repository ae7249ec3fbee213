"""Runs statements under a time limit, and reports their cost as a ratio to InnoDB's."""

import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import pymysql

from bench import queries
from bench.report import milliseconds, table
from sandbox import sizes
from sandbox.errors import SandboxError
from sandbox.session import Row, Session

STATEMENT_TIMEOUT = 1969
WORST_SHOWN = 20


@dataclass(frozen=True)
class Counters:
    """The engine's status variables."""

    requests: int
    bytes_read: int
    rows_bundled: int

    @classmethod
    def read(cls, db: Session) -> Self:
        values: dict[str, str] = dict(db.rows(r"SHOW GLOBAL STATUS LIKE 'Hbase\_%'"))
        return cls(*(int(values[f"Hbase_{n}"]) for n in ("requests", "bytes_read", "rows_bundled")))

    def __sub__(self, earlier: "Counters") -> "Counters":
        return Counters(
            self.requests - earlier.requests,
            self.bytes_read - earlier.bytes_read,
            self.rows_bundled - earlier.rows_bundled,
        )


@dataclass(frozen=True)
class Figure:
    """What one statement costs: the median time, and the mean of each counter."""

    seconds: float
    # The statement reached the time limit, so `seconds` is only a lower bound.
    stopped: bool = False
    requests: float = 0
    bytes_read: float = 0
    remark: str = ""

    def time(self) -> str:
        return f"stopped at {self.seconds:.3g} s" if self.stopped else milliseconds(self.seconds)


@dataclass(frozen=True)
class Series:
    """Statements that ran in turn. There is an answer for each statement that finished."""

    figure: Figure
    answers: list[object]


@dataclass(frozen=True)
class Ratio:
    title: str
    ours: Figure
    innodb: Figure

    @property
    def value(self) -> float:
        return self.ours.seconds / self.innodb.seconds

    def __str__(self) -> str:
        if self.ours.stopped and self.innodb.stopped:
            return "no ratio"
        bound = "over " if self.ours.stopped else "under " if self.innodb.stopped else ""
        return f"{bound}{self.value:,.{0 if self.value >= 100 else 2}f}×"


# A runner runs one statement, and returns its seconds and its answer.
Runner = Callable[[Session, str], tuple[float, object]]


def with_answer(db: Session, sql: str) -> tuple[float, object]:
    """The answer is the rows in any order, or else the number of rows that were changed."""
    start = time.perf_counter()
    with db.connection.cursor() as cursor:
        changed = cursor.execute(sql)
        seconds = time.perf_counter() - start
        rows: Sequence[Row] = cursor.fetchall()
        return seconds, Counter(rows) if cursor.description else changed


def without_answer(db: Session, sql: str) -> tuple[float, object]:
    return queries.seconds(db, sql), None


def run(db: Session, statements: Sequence[str], limit_seconds: float, runner: Runner) -> Series:
    """Stops a statement at the limit, and starts none after the series has taken that long."""
    times: list[float] = []
    answers = []
    stopped = False
    limited = f"SET STATEMENT max_statement_time = {limit_seconds:f} FOR "
    before = Counters.read(db)
    for sql in statements:
        try:
            seconds, answer = runner(db, limited + sql)
        except pymysql.OperationalError as error:
            if error.args[0] != STATEMENT_TIMEOUT:
                raise
            seconds, answer = limit_seconds, None
        times.append(seconds)
        # CHECK TABLE and OPTIMIZE TABLE give no error when they are stopped.
        if stopped := seconds >= limit_seconds:
            break
        answers.append(answer)
        if sum(times) >= limit_seconds:
            break
    used = Counters.read(db) - before
    figure = Figure(
        limit_seconds if stopped else statistics.median(times),
        stopped,
        used.requests / len(times),
        used.bytes_read / len(times),
        "pushed down" if used.rows_bundled else "",
    )
    return Series(figure, answers)


def check_answers(title: str, ours: Series, innodb: Series) -> None:
    for actual, expected in zip(ours.answers, innodb.answers, strict=False):
        if actual != expected:
            raise SandboxError(
                f"{title}: the answer is {actual!s:.300}, and InnoDB's is {expected!s:.300}"
            )


def cell(ours: Figure, innodb: Figure | None) -> str:
    parts = [f"{ours.time()} ({Ratio('', ours, innodb)})" if innodb else ours.time()]
    if requests := round(ours.requests, 1):
        parts.append(f"{requests:,g} {'request' if requests == 1 else 'requests'}")
    if ours.bytes_read >= 50:
        parts.append(sizes.readable(ours.bytes_read))
    return ", ".join(filter(None, [*parts, ours.remark]))


def worst(ratios: Iterable[Ratio]) -> str:
    ranked = sorted(ratios, key=lambda ratio: ratio.value, reverse=True)[:WORST_SHOWN]
    return table(
        ["the worst ratios", "ratio", "InnoDB", "Coldbase"],
        ([r.title, str(r), r.innodb.time(), cell(r.ours, None)] for r in ranked),
    )
