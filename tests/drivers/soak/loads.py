"""Batches that are too large for the write buffer are loaded, and later deleted."""

import itertools

import pymysql

from drivers.soak.clients import IN_DOUBT, Client, RunState, code_of
from sandbox.errors import require_none

TABLES = {
    "cargo": "(owner INT, batch INT, n INT, label CHAR(32), PRIMARY KEY (owner, batch, n),"
    " KEY (label)) ENGINE=HBASE"
}
BATCH_ROWS = 3000
BATCHES_KEPT = 3


class Loader(Client):
    longest_rest_seconds = 3

    def __init__(self, state: RunState, home: int, seed: float) -> None:
        super().__init__(state, home, seed)
        self._numbers = itertools.count(1)
        self._expected: set[int] = set()
        self._in_doubt: set[int] = set()

    def step(self) -> None:
        batches = self._checked_batches(self.random.choice([self.home, self.other_server]))
        if len(batches) > BATCHES_KEPT:
            batch = min(batches)
            self._change(batch, f"DELETE FROM cargo WHERE owner = {self.home} AND batch = {batch}")
            self._expected.discard(batch)
        batch = next(self._numbers)
        self._change(
            batch,
            f"INSERT INTO cargo (owner, batch, n, label) SELECT {self.home}, {batch}, seq,"
            f" MD5(seq + {batch}) FROM seq_1_to_{BATCH_ROWS}",
        )
        self._expected.add(batch)
        self.state.count_event("loads")

    def audit(self) -> None:
        for server in (self.home, self.other_server):
            self._checked_batches(server)

    def _change(self, batch: int, sql: str) -> None:
        try:
            self.on(self.home).run(sql)
        except pymysql.Error as error:
            if code_of(error) in IN_DOUBT:
                self._expected.discard(batch)
                self._in_doubt.add(batch)
            raise
        self._in_doubt.discard(batch)

    def _checked_batches(self, server: int) -> set[int]:
        sql = "SELECT batch, COUNT(*), SUM(label = MD5(n + batch)) FROM cargo WHERE owner = %s"
        found = self.on(server).rows(f"{sql} GROUP BY batch", [self.home])
        require_none("half loads", {row[0] for row in found if row[1:] != (BATCH_ROWS,) * 2})
        batches = {row[0] for row in found}
        require_none("lost loads", self._expected - batches)
        require_none("loads never committed, or deleted", batches - self._expected - self._in_doubt)
        return batches
