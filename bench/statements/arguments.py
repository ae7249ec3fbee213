"""Fills in the fields of a kind's SQL."""

import random
from collections.abc import Callable
from typing import Any

from bench.statements.kinds import LOOKUPS_AT_ONCE, ROWS_AT_ONCE, VALUES_AT_ONCE
from bench.statements.sources import Source
from sandbox.session import Session

_TABLE = "<table>"


class Arguments:
    """Draws rows from the table `sample`. A new row has the newest time, and an unused id."""

    def __init__(self, db: Session, source: Source) -> None:
        self._source, self._literal = source, db.connection.escape
        self._rows = db.records(f"SELECT {', '.join(source.columns)} FROM sample ORDER BY n")
        shape, dataset = source.shape, source.shape.dataset
        self._owners = [row[dataset.owner] for row in self._rows if row[dataset.owner]] or [0]
        self._next_id = source.last_id + 1
        self._names = {
            "t": _TABLE,
            "id": shape.id,
            "a": dataset.amount,
            "b": dataset.rate,
            "owner": dataset.owner,
            "index": shape.index,
            "text": shape.text,
            "pattern": shape.pattern,
            "spare": shape.spare,
            "columns": ", ".join(source.columns),
        }

    def statements(self, sql: str, count: int, rng: random.Random) -> list[str]:
        """Returns statements for `on_table`, so that every table gets the same ones."""
        return [self._statement(sql, rng) for _ in range(count)]

    def _statement(self, sql: str, rng: random.Random) -> str:
        row, names = rng.choice(self._rows), self._names
        fields: dict[str, Callable[[], object]] = {
            "row_id": lambda: row[names["id"]],
            "row_time": lambda: row["create_time"],
            "row_owner": lambda: rng.choice(self._owners),
            "sample_start": lambda: rng.randint(1, max(1, len(self._rows) - LOOKUPS_AT_ONCE)),
            "changed_row": lambda: self._values(row | {names["a"]: -rng.randrange(10**9)}),
            "new_row": lambda: self._new(row),
            "new_rows": lambda: ", ".join(
                map(self._new, rng.choices(self._rows, k=VALUES_AT_ONCE))
            ),
            "new_sample_row": self._new_sample_row,
        }
        used = {name: value() for name, value in fields.items() if f"{{{name}}}" in sql}
        return sql.format(**names, **used)

    def _new(self, row: dict[str, Any]) -> str:
        self._next_id += 1
        key = {self._names["id"]: self._next_id, "create_time": self._source.last_time}
        return self._values(row | key)

    def _new_sample_row(self) -> str:
        key = {
            self._names["id"]: f"{self._next_id} + n",
            "create_time": f"'{self._source.last_time}'",
        }
        self._next_id += ROWS_AT_ONCE
        return ", ".join(key.get(column, column) for column in self._source.columns)

    def _values(self, row: dict[str, Any]) -> str:
        return f"({', '.join(map(self._literal, row.values()))})"


def on_table(statements: list[str], name: str) -> list[str]:
    return [sql.replace(_TABLE, name, 1) for sql in statements]
