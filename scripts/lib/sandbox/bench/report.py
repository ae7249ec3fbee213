"""The results, as Markdown."""

from collections.abc import Iterable, Mapping

from sandbox import sizes
from sandbox.bench.movers import LOCK_WAIT_SECONDS, PT_ARCHIVER, Mover
from sandbox.bench.rotation import MONTHS_MOVED, Timing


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
    if yardstick:
        notes += " In brackets: the ratio to the faster pt-archiver, which wrote to InnoDB."
    return table(heads, rows) + "\n\n" + notes


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.{0 if seconds >= 0.01 else 3}f} ms"


def table(heads: list[str], rows: Iterable[Iterable[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [heads, ["---"] * len(heads), *rows])
