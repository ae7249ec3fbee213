"""The state that the parts of the statement generator share during one round."""

from random import Random

from drivers.compare.layout import Layout
from drivers.compare.mover import Mover
from drivers.compare.pair import Pair
from drivers.compare.raw_connection import Answer
from drivers.compare.schema import Table
from drivers.compare.schema_generator import SchemaGenerator
from drivers.compare.statement import Match, Statement
from drivers.compare.tally import Tally


class Context:
    def __init__(self, seed: int, pair: Pair, tally: Tally, layout: Layout) -> None:
        self.rng = Random(seed)
        self.layout = layout
        self.generator = SchemaGenerator(self.rng, layout)
        self.tables: list[Table] = []
        self.mover = Mover(seed, pair, tally, self.tables)
        self.connection = 0
        self._pair = pair
        self._tally = tally
        self._tags = 0
        self._serial = 0

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def submit(self, statement: Statement) -> Answer:
        self.mover.before(statement)
        answer = self._pair.run(statement)
        self._tally.add(statement, answer)
        return answer

    def run(self, kind: str, sql: str, match: Match = Match.ROWS) -> Answer:
        return self.submit(Statement(kind, sql, match, self.connection))

    def run_ddl(self, kind: str, sql: str) -> bool:
        """Runs DDL, and says whether it succeeded."""
        return not self.run(kind, sql, Match.CODE).error

    def reachable(self) -> list[Table]:
        """Returns the tables that this connection sees. Only the first sees temporary tables."""
        return [table for table in self.tables if not (table.temporary and self.connection)]

    def table(self) -> Table:
        return self.rng.choice(self.reachable())

    def join_partner(self, table: Table) -> Table:
        """A table to join with, which may be the same one. Only the first table is ever large."""
        return self.rng.choice([t for t in self.reachable() if t is not table or t.size <= 50])

    def take_tags(self, count: int) -> int:
        """Reserves `count` consecutive values of the column `tag`, and returns the first."""
        self._tags += count
        return self._tags - count

    def next_serial(self) -> int:
        """A value beyond any that AUTO_INCREMENT has given, whatever its gaps."""
        self._serial += 1_000_000
        return self._serial
