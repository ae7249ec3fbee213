"""Replays statements, and cuts a history down to those that a difference needs."""

import time
from collections import Counter
from collections.abc import Iterable

from drivers.compare.pair import DifferenceError, Pair
from drivers.compare.statement import Statement
from sandbox.servers import MariaDb


def replay(
    server: MariaDb, statements: Iterable[Statement], tiered: bool = False
) -> DifferenceError | None:
    # Shrinking may remove a COMMIT, and one connection then waits for the other's locks. A short
    # timeout keeps that cheap.
    with Pair(server, lock_wait_seconds=1, tiered=tiered) as pair:
        try:
            for statement in statements:
                pair.run(statement)
        except DifferenceError as difference:
            return difference
    return None


def _topic(statement: Statement) -> str:
    """Returns the group of statements that `shrink` tries to remove together with this one.

    COMMIT and ROLLBACK go with BEGIN, because removing only the ends of transactions would cause
    lock waits.
    """
    word = statement.kind.split()[0]
    return "begin" if word in ("commit", "rollback") else word


def shrink(
    server: MariaDb, difference: DifferenceError, seconds: float, tiered: bool = False
) -> list[Statement]:
    """The shortest history found in that time that ends in the same difference."""
    deadline = time.monotonic() + seconds
    *kept, last = difference.history

    def suffices(statements: list[Statement]) -> bool:
        if time.monotonic() > deadline:
            return False
        found = replay(server, [*statements, last], tiered)
        return found is not None and found.symptom == difference.symptom

    for topic, _ in Counter(map(_topic, kept)).most_common():
        if suffices(fewer := [s for s in kept if _topic(s) != topic]):
            kept = fewer
    size = len(kept)
    while size > 1:
        size = (size + 1) // 2
        for start in reversed(range(0, len(kept), size)):
            if suffices(fewer := kept[:start] + kept[start + size :]):
                kept = fewer
    return [*kept, last]
