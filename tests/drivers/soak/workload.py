"""The tables, and the clients of each server."""

import random

from drivers.soak import bank, ddl, loads
from drivers.soak.clients import DATABASE, PATIENCE_SECONDS, Client, Stage
from sandbox.errors import AuditError
from sandbox.session import Session

PAYERS_PER_SERVER = 3


class Workload:
    def __init__(self, stage: Stage, seed: int) -> None:
        self._stage = stage
        for server in stage.servers:
            with server.connect() as db:
                db.run(f"CREATE DATABASE IF NOT EXISTS {DATABASE}")
        with stage.servers[0].connect(DATABASE) as db:
            timeout = db.value("SELECT @@hbase_timeout")
            db.run(f"SET GLOBAL hbase_timeout = {PATIENCE_SECONDS}")
            self.books = bank.Books(db)
            for table, definition in (loads.TABLES | ddl.TABLES).items():
                db.run(f"CREATE TABLE {table} {definition}")
            db.run(f"SET GLOBAL hbase_timeout = {timeout}")

        draw = random.Random(seed).random
        self.clients: list[Client] = []
        for home in range(len(stage.servers)):
            self.clients += [
                *(bank.Payer(stage, home, draw(), self.books) for _ in range(PAYERS_PER_SERVER)),
                bank.Reader(stage, home, draw(), self.books),
                *(kind(stage, home, draw()) for kind in (loads.Loader, ddl.Alterer, ddl.Builder)),
            ]

    def start(self) -> None:
        for client in self.clients:
            name = f"{type(client).__name__.lower()} {client.home + 1}"
            self._stage.spawn(name, client.work)

    def audit(self) -> None:
        """The clients must have stopped. Raises AuditError."""
        for client in self.clients:
            client.insist(client.audit)
            client.disconnect()

    def leave_a_drop(self) -> None:
        """Of a table that has blocks, which the builders' small tables seldom do."""
        with self._stage.servers[0].connect(DATABASE) as db:
            db.run(f"SET GLOBAL hbase_timeout = {PATIENCE_SECONDS}")
            db.run("SET hbase_commit_to_blocks = ON")
            db.run("CREATE TABLE kept ENGINE=HBASE SELECT 1 AS n")
            db.run("DROP TABLE kept")

    def drop(self, db: Session) -> None:
        db.run(f"DROP DATABASE {DATABASE}")
        sql = "SELECT table_name FROM information_schema.hbase_tables"
        if left := db.rows(sql):
            raise AuditError(f"leaked tables, which outlast their database: {left}")
