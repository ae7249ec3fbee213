"""Counts statements by kind and outcome, to show how much a run without a difference covered."""

from collections import Counter

from drivers.compare.raw_connection import Answer
from drivers.compare.statement import Statement


class Tally:
    def __init__(self) -> None:
        self.total = 0
        self.kinds: Counter[str] = Counter()
        self.with_rows: Counter[str] = Counter()  # Returned or changed at least one.
        self.failed: Counter[str] = Counter()
        self.errors: Counter[int] = Counter()
        # Of tiered tables. The mover's statements are not part of `total`.
        self.moves: Counter[str] = Counter()
        self.moved_rows: Counter[str] = Counter()
        self.with_cold_rows = 0  # Statements that named a table while it had cold rows.
        self._examples: dict[int, str] = {}

    def add(self, statement: Statement, answer: Answer) -> None:
        self.total += 1
        self.kinds[statement.kind] += 1
        if answer.error:
            self.failed[statement.kind] += 1
            self.errors[answer.error] += 1
            self._examples.setdefault(answer.error, answer.message)
        elif answer.rows or answer.affected:
            self.with_rows[statement.kind] += 1

    def report(self) -> str:
        lines = [f"{'kind':<28}{'statements':>12}{'with rows':>12}{'failed':>12}"]
        for kind, count in sorted(self.kinds.items()):
            lines.append(
                f"{kind:<28}{count:>12,}{self.with_rows[kind]:>12,}{self.failed[kind]:>12,}"
            )
        lines += ["", f"{'error':<6}{'on both':>10}  for example"]
        for code, count in sorted(self.errors.items()):
            lines.append(f"{code:<6}{count:>10,}  {self._examples[code]!a:.80}")
        if self.moves:
            lines += ["", f"{'the mover':<28}{'times':>12}{'rows':>12}"]
            for kind, count in sorted(self.moves.items()):
                lines.append(f"{kind:<28}{count:>12,}{self.moved_rows[kind]:>12,}")
            lines += ["", f"{self.with_cold_rows:,} statements named a table that had cold rows."]
        return "\n".join(lines)
