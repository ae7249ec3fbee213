"""The tables, and the clients of each server."""

import random

from drivers.soak import bank, ddl, loads
from drivers.soak.clients import DATABASE, WAIT_LIMIT_SECONDS, Client, RunState
from sandbox.errors import AuditError
from sandbox.session import Session

PAYERS_PER_SERVER = 3


class Workload:
    def __init__(self, state: RunState, seed: int) -> None:
        self._state = state
        for server in state.servers:
            with server.connect() as db:
                db.run(f"CREATE DATABASE IF NOT EXISTS {DATABASE}")
        with state.servers[0].connect(DATABASE) as db:
            timeout = db.value("SELECT @@hbase_timeout")
            db.run(f"SET GLOBAL hbase_timeout = {WAIT_LIMIT_SECONDS}")
            self.transfer_log = bank.TransferLog(db)
            for table, definition in (loads.TABLES | ddl.TABLES).items():
                db.run(f"CREATE TABLE {table} {definition}")
            db.run(f"SET GLOBAL hbase_timeout = {timeout}")

        draw = random.Random(seed).random
        self.clients: list[Client] = []
        for home in range(len(state.servers)):
            self.clients += [
                *(
                    bank.Payer(state, home, draw(), self.transfer_log)
                    for _ in range(PAYERS_PER_SERVER)
                ),
                bank.Reader(state, home, draw(), self.transfer_log),
                *(kind(state, home, draw()) for kind in (loads.Loader, ddl.Alterer, ddl.Builder)),
            ]

    def start(self) -> None:
        for client in self.clients:
            name = f"{type(client).__name__.lower()} {client.home + 1}"
            self._state.spawn(name, client.work)

    def audit(self) -> None:
        """The clients must have stopped. Raises AuditError."""
        for client in self.clients:
            client.retry(client.audit)
            client.disconnect()

    def create_and_drop_table(self) -> None:
        """Drops a table that has blocks, so that garbage collection has a dropped table to delete.

        The tables that `ddl.Builder` drops are too small to have blocks, as a rule.
        """
        with self._state.servers[0].connect(DATABASE) as db:
            db.run(f"SET GLOBAL hbase_timeout = {WAIT_LIMIT_SECONDS}")
            db.run("SET hbase_commit_to_blocks = ON")
            db.run("CREATE TABLE kept ENGINE=HBASE SELECT 1 AS n")
            db.run("DROP TABLE kept")

    def drop(self, db: Session) -> None:
        db.run(f"DROP DATABASE {DATABASE}")
        sql = "SELECT table_name FROM information_schema.hbase_tables"
        if left := db.rows(sql):
            raise AuditError(f"leaked tables, which outlast their database: {left}")
