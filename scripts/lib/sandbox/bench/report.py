"""The results, as Markdown."""

import statistics
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from sandbox import sizes
from sandbox.bench.engines import ENGINES, HBASE, INNODB, Engine
from sandbox.bench.movers import LOCK_WAIT_SECONDS, PT_ARCHIVER, Mover
from sandbox.bench.moves import Move
from sandbox.bench.rotation import MONTHS_MOVED, Timing


@dataclass(frozen=True)
class Results:
    rows: int
    moves: Mapping[Engine, list[Move]]
    stored_bytes: Mapping[Engine, int]
    innodb_used_bytes: int
    query_seconds: Mapping[str, Mapping[Engine, float]]  # By the query's title.
    round_trip_seconds: float
    memory_settings: Mapping[str, int]


def markdown(results: Results) -> str:
    return "\n\n".join(
        [
            _comparison(results),
            "Times are medians, with warm caches. In brackets: the ratio to InnoDB. "
            f"One round trip to the store takes {_milliseconds(results.round_trip_seconds)}.",
            f"InnoDB's size is that of its file. Its pages in use take "
            f"{sizes.readable(results.innodb_used_bytes)}, which is "
            f"{results.innodb_used_bytes / results.stored_bytes[HBASE]:.1f} times HBASE's size.",
            _footprint(results),
        ]
    )


def rotation_markdown(timings: Mapping[Mover, Timing]) -> str:
    yardstick = max(
        (timing.rate for mover, timing in timings.items() if mover.tool == PT_ARCHIVER), default=0
    )
    heads = ["moved by", "seconds", "rows/s", "longest wait of an insert", "peak resident memory"]
    rows = []
    for mover, timing in timings.items():
        ratio = f" ({timing.rate / yardstick:.3g}×)" if yardstick else ""
        rows.append(
            [
                mover.label,
                f"{timing.seconds:.1f}",
                f"{round(timing.rate, -2):,.0f}{ratio}",
                _milliseconds(timing.longest_wait_seconds),
                sizes.readable(timing.peak_rss_bytes),
            ]
        )
    moved = next(iter(timings.values())).rows
    notes = (
        f"Each moved the {moved:,} rows of the first {MONTHS_MOVED} months out of a table that is "
        "partitioned by month, and every row was then found in its place. Coldbase's times include "
        "reading the rows back and comparing them. A client inserted throughout, and "
        f"`--lock-wait` was {_milliseconds(LOCK_WAIT_SECONDS)}."
    )
    if yardstick:
        notes += " In brackets: the ratio to the faster pt-archiver, which wrote to InnoDB."
    return table(heads, rows) + "\n\n" + notes


def _comparison(results: Results) -> str:
    rates = {
        engine: results.rows / statistics.median(move.seconds for move in moves)
        for engine, moves in results.moves.items()
    }
    columns = {
        "engine": [engine.label for engine in ENGINES],
        "`ALTER TABLE`, rows/s": _cells(rates, lambda rate: f"{round(rate, -3):,.0f}"),
        "size with index": _cells(results.stored_bytes, sizes.readable),
    }
    for title, seconds in results.query_seconds.items():
        columns[title] = _cells(seconds, _milliseconds)
    return table(list(columns), zip(*columns.values(), strict=True))


def _footprint(results: Results) -> str:
    def disk(engine: Engine) -> str:
        return sizes.readable(max(move.disk_bytes for move in results.moves[engine]))

    growth = max(move.rss_growth_bytes for move in results.moves[HBASE])
    settings = ", ".join(
        f"`{name}` {sizes.readable(size)}" for name, size in results.memory_settings.items()
    )
    return (
        f"During an ALTER to HBASE, mariadbd's resident memory grew by at most "
        f"{sizes.readable(growth)} ({settings}), and it wrote at most {disk(HBASE)} to disk "
        f"(InnoDB: {disk(INNODB)})."
    )


def _cells(values: Mapping[Engine, float], show: Callable[[float], str]) -> list[str]:
    def cell(engine: Engine) -> str:
        if engine not in values:
            return ""
        ratio = "" if engine == INNODB else f" ({values[engine] / values[INNODB]:.3g}×)"
        return show(values[engine]) + ratio

    return [cell(engine) for engine in ENGINES]


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.{0 if seconds >= 0.01 else 3}f} ms"


def table(heads: list[str], rows: Iterable[Iterable[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [heads, ["---"] * len(heads), *rows])
