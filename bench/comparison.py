"""Moves one table to each engine, and asks each the same."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass

from bench import moves, queries
from bench.engines import BLACKHOLE, ENGINES, HBASE, INNODB, KEEPERS, Engine
from bench.report import milliseconds, table
from bench.subjects import Subject
from sandbox import program, sizes
from sandbox.errors import SandboxError
from sandbox.session import Session


@dataclass(frozen=True)
class Comparison:
    subject: Subject
    rows: int
    moves: Mapping[Engine, list[moves.Move]]
    stored_bytes: Mapping[Engine, int]
    innodb_used_bytes: int
    warm: Mapping[str, Mapping[Engine, float]]  # Seconds, by the query's title.
    cold: Mapping[str, queries.Cold]
    round_trip_seconds: float

    def rate(self, engine: Engine) -> float:
        return self.rows / statistics.median(move.seconds for move in self.moves[engine])

    def gains(self) -> dict[str, float]:
        """How many times smaller or faster than InnoDB it is."""
        return {
            "size": self.stored_bytes[INNODB] / self.stored_bytes[HBASE],
            "`ALTER TABLE`": self.rate(HBASE) / self.rate(INNODB),
            **{title: times[INNODB] / times[HBASE] for title, times in self.warm.items()},
        }


def compare(db: Session, server_pid: int, subject: Subject, rounds: int) -> Comparison:
    subject.create(db)
    timed: dict[Engine, list[moves.Move]] = {engine: [] for engine in ENGINES}
    for number in range(1, rounds + 1):
        program.progress(f"Moving {subject.table} to each engine, round {number} of {rounds}")
        # HBASE goes first: memory that the others had freed would hide its growth.
        for engine in (HBASE, *(other for other in ENGINES if other != HBASE)):
            timed[engine].append(moves.move(db, server_pid, engine, subject.table))
    program.progress("Checking the copies and timing queries")
    expected = db.checksum(subject.table)
    for engine in KEEPERS:
        db.run(f"ANALYZE TABLE {engine.table}")
        if (found := db.checksum(engine.table)) != expected:
            raise SandboxError(f"CHECKSUM TABLE is {found} on {engine.name}, not {expected}")
    moves.settle(db)
    workload = queries.workload(db, subject)
    return Comparison(
        subject=subject,
        rows=db.value(f"SELECT COUNT(*) FROM {subject.table}"),
        moves=timed,
        stored_bytes={engine: sizes.stored_bytes(db, engine.table) for engine in KEEPERS},
        innodb_used_bytes=sizes.reported_bytes(db, INNODB.table),
        warm={query.title: queries.warm_seconds(db, query, subject.table) for query in workload},
        cold={query.title: queries.cold(db, query, HBASE.table) for query in workload},
        round_trip_seconds=queries.round_trip_seconds(db),
    )


def markdown(result: Comparison) -> str:
    figures = [
        ("size with index", result.stored_bytes, sizes.readable),
        (
            "`ALTER TABLE`, rows/s",
            {engine: result.rate(engine) for engine in KEEPERS},
            lambda rate: f"{round(rate, -3):,.0f}",
        ),
        *((title, times, milliseconds) for title, times in result.warm.items()),
    ]
    rows = []
    for title, values, show in figures:
        cold = result.cold.get(title)
        rows.append(
            [
                title,
                show(values[INNODB]),
                *(f"{show(values[e])} ({values[e] / values[INNODB]:.3g}×)" for e in KEEPERS[1:]),
                f"{milliseconds(cold.seconds)}, {cold.requests:.0f} requests" if cold else "",
            ]
        )
    heads = [result.subject.title, *(engine.label for engine in KEEPERS), "HBASE, cache empty"]
    return f"{table(heads, rows)}\n\n{_notes(result)}"


def _notes(result: Comparison) -> str:
    def disk(engine: Engine) -> str:
        return sizes.readable(max(move.disk_bytes for move in result.moves[engine]))

    growth = max(move.rss_growth_bytes for move in result.moves[HBASE])
    return (
        f"`a` is {result.subject.amount}, `b` is {result.subject.rate}, and the owner is "
        f"{result.subject.owner}. Times are medians. In brackets: the ratio to InnoDB. "
        f"One round trip to the store takes {milliseconds(result.round_trip_seconds)}. "
        f"HBASE's ALTER has {result.rate(HBASE) / result.rate(BLACKHOLE):.2f} of the rate of "
        f"{BLACKHOLE.label}. During it, mariadbd's resident memory grew by at most "
        f"{sizes.readable(growth)}, and it wrote at most {disk(HBASE)} to disk (InnoDB: "
        f"{disk(INNODB)}). InnoDB's size is that of its file, of which "
        f"{sizes.readable(result.innodb_used_bytes)} are in use."
    )
