"""Times each mover on its own copy of the orders, by month, and checks where the rows end up."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from bench import movers, moves, timed, writer
from bench.movers import LOCK_WAIT_SECONDS, PT_ARCHIVER, Mover
from bench.report import milliseconds, table
from sandbox import sizes
from sandbox.errors import SandboxError
from sandbox.servers import MariaDb
from sandbox.session import Row, Session

MONTHS_MOVED = 12
# The table has this many partitions after those that move. `rotate` keeps twelve months hot, so the
# last of them is the current month, and `rotate` has three future partitions to add.
MONTHS_BEYOND = 13
OTHER_COLUMNS = (
    "invoice_no, stock_code, description, quantity, create_time, unit_price, customer_id, country"
)


@dataclass(frozen=True)
class Timing:
    rows: int
    seconds: float
    longest_wait_seconds: float
    peak_rss_bytes: int

    @property
    def rate(self) -> float:
        return self.rows / self.seconds


class Rotation:
    """Times movers on copies of the rows that order_line has when this object is made.

    `scale` multiplies the rows of each month, and adds no months.
    """

    def __init__(self, server: MariaDb, db: Session, scale: int, scratch: Path) -> None:
        self._server, self._db, self._scale, self._scratch = server, db, scale, scratch
        [(self._last_id, first, last)] = db.rows(
            "SELECT MAX(line_id), MIN(create_time), MAX(create_time) FROM order_line"
        )
        start = _month_number(first)
        end = max(start + MONTHS_MOVED + MONTHS_BEYOND, _month_number(last) + 1)
        self._months = range(start, end)
        self._cutoff = _first_day(start + MONTHS_MOVED)

    def time(self, mover: Mover) -> Timing:
        db = self._db
        self._make_tables(mover)
        old = self._digest(mover.table, f"create_time < '{self._cutoff}'")
        young = self._digest(mover.table, f"create_time >= '{self._cutoff}'")
        moves.wait_for_innodb(db)

        option_file = self._server.directory / "client.cnf"
        line = movers.command_line(mover, option_file, self._cutoff, self._scratch)
        with (
            self._server.connect("bench") as other,
            writer.Writer(other, mover.table, _first_day(self._months[-1])) as client,
        ):
            seconds, peak = timed.run(line, self._scratch)

        live = f"invoice_no = '{writer.MARK}'"
        if (
            self._digest(mover.moved_table, "TRUE") != old
            or self._digest(mover.table, f"NOT {live}") != young
            or self._digest(mover.table, live)[0] != client.rows
        ):
            raise SandboxError(f"{mover.label} has lost, changed or left behind some rows")
        # Drop the tables, so that the next mover has the buffer pool to itself. The watermark table
        # (`_cold_gate`) goes too: if it outlived its hot table, the command would take the next
        # mover's table for this table under a new name.
        name = mover.table
        db.run(f"DROP TABLE IF EXISTS {name}, {name}_archive, {name}_cold_gate")
        return Timing(old[0], seconds, client.longest_wait_seconds, peak)

    def _make_tables(self, mover: Mover) -> None:
        db, scale = self._db, self._scale
        partitions = ", ".join(
            f"PARTITION p{_first_day(n):%Y%m} VALUES LESS THAN ('{_first_day(n + 1)}')"
            for n in self._months
        )
        db.run(f"CREATE TABLE {mover.table} LIKE order_line")
        db.run(f"ALTER TABLE {mover.table} PARTITION BY RANGE COLUMNS (create_time) ({partitions})")
        db.run(
            f"INSERT INTO {mover.table} SELECT (line_id - 1) * {scale} + seq, {OTHER_COLUMNS}"
            f" FROM order_line STRAIGHT_JOIN seq_1_to_{scale} WHERE line_id <= {self._last_id}"
            " ORDER BY line_id"
        )
        db.run(f"ANALYZE TABLE {mover.table}")
        if mover.tool == PT_ARCHIVER:
            db.run(f"CREATE TABLE {mover.moved_table} LIKE order_line")

    def _digest(self, table: str, condition: str) -> Row:
        [digest] = self._db.rows(
            f"SELECT COUNT(*), SUM(CRC32(JSON_ARRAY(line_id, {OTHER_COLUMNS})))"
            f" FROM {table} WHERE {condition}"
        )
        return digest


def markdown(timings: Mapping[Mover, Timing]) -> str:
    baseline = max(
        (timing.rate for mover, timing in timings.items() if mover.tool == PT_ARCHIVER), default=0
    )
    heads = ["moved by", "seconds", "rows/s", "longest wait of an insert", "peak resident memory"]
    rows = []
    for mover, timing in timings.items():
        ratio = f" ({timing.rate / baseline:.3g}×)" if baseline else ""
        rows.append(
            [
                mover.label,
                f"{timing.seconds:.1f}",
                f"{round(timing.rate, -2):,.0f}{ratio}",
                milliseconds(timing.longest_wait_seconds),
                sizes.readable(timing.peak_rss_bytes),
            ]
        )
    moved = next(iter(timings.values())).rows
    notes = (
        f"Each moved the {moved:,} rows of the first {MONTHS_MOVED} months out of a table that is "
        "partitioned by month, and every row was then found in its place. Coldbase's times include "
        "reading the rows back and comparing them. A client inserted throughout, and "
        f"`--lock-wait` was {milliseconds(LOCK_WAIT_SECONDS)}."
    )
    if baseline:
        notes += " In brackets: the ratio to the faster pt-archiver, which wrote to InnoDB."
    return table(heads, rows) + "\n\n" + notes


def _month_number(day: date) -> int:
    return day.year * 12 + day.month - 1


def _first_day(month_number: int) -> date:
    return date(month_number // 12, month_number % 12 + 1, 1)
