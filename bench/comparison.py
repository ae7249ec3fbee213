"""Moves one table to each engine, and times the same queries on each copy."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass

from bench import moves, queries
from bench.datasets import Dataset
from bench.engines import BLACKHOLE, ENGINES, HBASE, INNODB, STORING_ENGINES, Engine
from bench.report import milliseconds, table
from sandbox import program, sizes
from sandbox.errors import SandboxError
from sandbox.session import Session


@dataclass(frozen=True)
class Comparison:
    dataset: Dataset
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
        """Returns, for each figure, how many times smaller or faster HBASE is than InnoDB."""
        return {
            "size": self.stored_bytes[INNODB] / self.stored_bytes[HBASE],
            "`ALTER TABLE`": self.rate(HBASE) / self.rate(INNODB),
            **{title: times[INNODB] / times[HBASE] for title, times in self.warm.items()},
        }


def compare(db: Session, server_pid: int, dataset: Dataset, rounds: int) -> Comparison:
    dataset.create(db)
    timed: dict[Engine, list[moves.Move]] = {engine: [] for engine in ENGINES}
    for number in range(1, rounds + 1):
        program.progress(f"Moving {dataset.table} to each engine, round {number} of {rounds}")
        # HBASE goes first. Otherwise it would reuse memory that the other engines had freed, and
        # the growth of the server's resident memory would look too small.
        for engine in (HBASE, *(other for other in ENGINES if other != HBASE)):
            timed[engine].append(moves.move(db, server_pid, engine, dataset.table))
    program.progress("Checking the copies and timing queries")
    expected = db.checksum(dataset.table)
    for engine in STORING_ENGINES:
        db.run(f"ANALYZE TABLE {engine.table}")
        if (found := db.checksum(engine.table)) != expected:
            raise SandboxError(f"CHECKSUM TABLE is {found} on {engine.name}, not {expected}")
    moves.wait_for_innodb(db)
    workload = queries.workload(db, dataset)
    return Comparison(
        dataset=dataset,
        rows=db.value(f"SELECT COUNT(*) FROM {dataset.table}"),
        moves=timed,
        stored_bytes={engine: sizes.stored_bytes(db, engine.table) for engine in STORING_ENGINES},
        innodb_used_bytes=sizes.reported_bytes(db, INNODB.table),
        warm={query.title: queries.warm_seconds(db, query, dataset.table) for query in workload},
        cold={query.title: queries.cold(db, query, HBASE.table) for query in workload},
        round_trip_seconds=queries.round_trip_seconds(db),
    )


def markdown(result: Comparison) -> str:
    figures = [
        ("size with index", result.stored_bytes, sizes.readable),
        (
            "`ALTER TABLE`, rows/s",
            {engine: result.rate(engine) for engine in STORING_ENGINES},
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
                *(
                    f"{show(values[e])} ({values[e] / values[INNODB]:.3g}×)"
                    for e in STORING_ENGINES[1:]
                ),
                f"{milliseconds(cold.seconds)}, {cold.requests:.0f} requests" if cold else "",
            ]
        )
    heads = [
        result.dataset.title,
        *(engine.label for engine in STORING_ENGINES),
        "HBASE, cache empty",
    ]
    return f"{table(heads, rows)}\n\n{_notes(result)}"


def _notes(result: Comparison) -> str:
    def disk(engine: Engine) -> str:
        return sizes.readable(max(move.disk_bytes for move in result.moves[engine]))

    growth = max(move.rss_growth_bytes for move in result.moves[HBASE])
    return (
        f"`a` is {result.dataset.amount}, `b` is {result.dataset.rate}, and the owner is "
        f"{result.dataset.owner}. Times are medians. In brackets: the ratio to InnoDB. "
        f"One round trip to the store takes {milliseconds(result.round_trip_seconds)}. "
        f"HBASE's ALTER has {result.rate(HBASE) / result.rate(BLACKHOLE):.2f} of the rate of "
        f"{BLACKHOLE.label}. During it, mariadbd's resident memory grew by at most "
        f"{sizes.readable(growth)}, and it wrote at most {disk(HBASE)} to disk (InnoDB: "
        f"{disk(INNODB)}). InnoDB's size is that of its file, of which "
        f"{sizes.readable(result.innodb_used_bytes)} are in use."
    )
