"""Moves random rows of tiered tables between the tiers, on a connection of its own.

The mover acts between any two statements of the clients, so also in the middle of their
transactions. Half of its moves go on in the background, beside the statements that follow.
"""

from collections import Counter
from random import Random

from drivers.compare import clauses
from drivers.compare.pair import Pair
from drivers.compare.raw_connection import Answer, values
from drivers.compare.schema import Table
from drivers.compare.statement import AWAIT_MOVER, MOVER, Match, Statement
from drivers.compare.tally import Tally
from sandbox.tiered import MARK

MOVES_PER_STATEMENT = 0.07
_ACTIONS = ["move to cold"] * 7 + ["move to hot", "fold", "fold"]


class Mover:
    """Does nothing until `tier` is called. `tables` is the round's own list."""

    def __init__(self, seed: int, pair: Pair, tally: Tally, tables: list[Table]) -> None:
        self._rng = Random(f"mover {seed}")
        self._pair = pair
        self._tally = tally
        self._tables = tables
        self._resting = 0
        self._background_kind = ""
        # The clients' statements since the last move, by the tiered tables that they name.
        self._statements: Counter[frozenset[Table]] = Counter()

    def tier(self, table: Table) -> None:
        """No transaction may be open."""
        change = f"ADD CONSTRAINT {MARK} CHECK (coldbase_tiered())"
        self._run("tier", f"ALTER TABLE {table.name} {change}")
        table.tiered = True

    def untier(self, table: Table) -> None:
        """No transaction may be open."""
        if table.tiered:
            self._promote_all(table, table.name)
            self._run("untier", f"ALTER TABLE {table.name} DROP CONSTRAINT {MARK}")
            table.tiered = False

    def keep_hot(self, table: Table, partition: str) -> None:
        """The next statement finds no cold rows in the partition. No transaction may be open."""
        if table.tiered:
            self._promote_all(table, f"{table.name} PARTITION ({partition})")
        self.rest(statements=1)

    def rest(self, statements: int) -> None:
        """No move runs before or beside that many of the clients' next statements."""
        self._await_background()
        self._resting = statements

    def before(self, statement: Statement) -> None:
        """Takes the mover's turn before a client's statement."""
        tables = [table for table in self._tables if table.tiered]
        if not tables:
            return
        if self._resting:
            self._resting -= 1
        elif self._rng.random() < MOVES_PER_STATEMENT:
            self._count_statements()
            self._act(self._rng.choice(tables))
        words = statement.sql.split()
        self._statements[frozenset(table for table in tables if table.name in words)] += 1

    def _count_statements(self) -> None:
        """Only a move makes rows cold, so a table that has some now has had them since the last."""
        cold = {t for t in self._tables if t.tiered and self._has_cold_rows(t.name)}
        self._tally.with_cold_rows += sum(n for used, n in self._statements.items() if used & cold)
        self._statements.clear()

    def _act(self, table: Table) -> None:
        kind = self._rng.choice(_ACTIONS)
        where = "FALSE" if kind == "fold" else self._condition(table)
        match = self._rng.choice([Match.CODE, Match.LATER])
        self._move(kind, table, f"{table.name} WHERE {where}", match)

    def _condition(self, table: Table) -> str:
        rng, roll = self._rng, self._rng.random()
        if roll < 0.1:
            return "TRUE"
        if roll < 0.5:
            # A range of a key leaves part of that key outside the bounds of the cold part.
            return clauses.key_range(rng, table, clauses.any_key(rng, table))
        if roll < 0.6:
            return clauses.equality(rng, table.grp)
        return f"CRC32(tag + {rng.randrange(1000)}) % 10 < {rng.choice([1, 2, 5, 8])}"

    def _promote_all(self, table: Table, source: str) -> None:
        self._count_statements()
        self._move("move to hot", table, source, Match.CODE)
        if self._rng.random() < 0.5:
            self._move("fold", table, f"{table.name} WHERE FALSE", Match.CODE)

    def _has_cold_rows(self, source: str) -> bool:
        sql = f"SET STATEMENT hbase_tier = COLD FOR SELECT 1 FROM {source} LIMIT 1"
        return bool(self._run("look", sql).rows)

    def _move(self, kind: str, table: Table, rows: str, match: Match) -> None:
        origin, target = ("COLD", "hot") if kind == "move to hot" else ("HOT", "cold")
        picks = f"SELECT SUM(p) FROM (SELECT coldbase_pick(tag) AS p FROM {rows} LIMIT 1000000) x"
        self._run(kind, f"SET STATEMENT hbase_tier = {origin} FOR {picks}")
        move = f"SELECT coldbase_move(DATABASE(), '{table.name}', '{target}')"
        answer = self._run(kind, move, match)
        if match is Match.LATER:
            self._background_kind = kind
        else:
            self._record(kind, answer)

    def _run(self, kind: str, sql: str, match: Match = Match.CODE) -> Answer:
        self._await_background()
        return self._pair.run(Statement(kind, sql, match, MOVER))

    def _await_background(self) -> None:
        if self._pair.mover_is_busy:
            self._record(self._background_kind, self._pair.run(AWAIT_MOVER))

    def _record(self, kind: str, answer: Answer) -> None:
        if answer.error:
            self._tally.moves[f"gave way with error {answer.error}"] += 1
        else:
            self._tally.moves[kind] += 1
            self._tally.moved_rows[kind] += int(values(answer.rows[0])[0] or 0)
