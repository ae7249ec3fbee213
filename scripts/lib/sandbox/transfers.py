"""Sixteen clients move money between HBASE and InnoDB accounts, and MariaDB is killed at random.

After each restart, no acknowledged transfer may be missing, no transfer may show in part, and the
tables must agree with the binary log.
"""

import argparse
import itertools
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pymysql

from sandbox import binary_log, program
from sandbox.errors import SandboxError
from sandbox.servers import MariaDb
from sandbox.session import Session

CLIENTS = 16
DATABASE = "bank"
ACCOUNT_TABLES = {
    "checking": "ENGINE=HBASE",
    "savings": "ENGINE=HBASE PARTITION BY HASH (id) PARTITIONS 4",
    "cash": "ENGINE=InnoDB",
}
ACCOUNTS_PER_TABLE = 40
ACCOUNTS = range(len(ACCOUNT_TABLES) * ACCOUNTS_PER_TABLE)
OPENING_BALANCE = 1_000_000
LONGEST_LOAD_SECONDS = 0.6
FIRST_COMMIT_SECONDS = 120
SHARE_OF_AUDITS = 0.05
SHARE_OF_ROLLBACKS = 0.05
CONNECTION_LOST = (2006, 2013)
PROGRESS_EVERY = 20


class AuditError(SandboxError):
    """The accounts are not as they must be."""


def table_of(account: int) -> str:
    return list(ACCOUNT_TABLES)[account // ACCOUNTS_PER_TABLE]


def require_none(complaint: str, keys: set[int]) -> None:
    if keys:
        raise AuditError(f"{complaint}: {len(keys)}, such as {sorted(keys)[:5]}")


def differing(left: binary_log.Rows, right: binary_log.Rows) -> set[int]:
    return {key for key, _ in left.items() ^ right.items()}


class Bank:
    """The server runs with `binary_log.OPTIONS`, or with no binary log."""

    def __init__(self, server: MariaDb, seed: int) -> None:
        self.server = server
        self.acknowledged: set[int] = set()
        # Of the commits that a kill left unanswered, those that turned out to be there, or not.
        self.kept: set[int] = set()
        self.undone: set[int] = set()
        self.snapshots = 0
        self._unanswered: set[int] = set()
        self._random = random.Random(seed)
        self._numbers = itertools.count(1)
        self._log = binary_log.BinaryLog(server)
        self._busy = threading.Event()
        self._open_accounts()

    def _open_accounts(self) -> None:
        with self.server.connect() as db:
            db.run(f"CREATE DATABASE {DATABASE}")
            db.run(f"USE {DATABASE}")
            db.run(
                "CREATE TABLE transfer (id INT PRIMARY KEY, payer INT, payee INT, amount INT)"
                " ENGINE=HBASE"
            )
            for table, options in ACCOUNT_TABLES.items():
                db.run(
                    f"CREATE TABLE {table}"
                    f" (id INT PRIMARY KEY, balance INT NOT NULL, KEY (balance)) {options}"
                )
                db.run_many(
                    f"INSERT INTO {table} VALUES (%s, %s)",
                    [(number, OPENING_BALANCE) for number in ACCOUNTS if table_of(number) == table],
                )

    def kill_under_load(self) -> None:
        """Leaves the server running again."""
        self._busy.clear()
        sessions = [self.server.connect(DATABASE) for _ in range(CLIENTS)]
        with ThreadPoolExecutor(CLIENTS) as pool:
            try:
                clients = [
                    pool.submit(self._serve, db, random.Random(self._random.random()))
                    for db in sessions
                ]
                busy = self._busy.wait(FIRST_COMMIT_SECONDS)
                time.sleep(self._random.uniform(0, LONGEST_LOAD_SECONDS))
            finally:
                self.server.kill9()
        self.snapshots += sum(client.result() for client in clients)
        if not busy:
            raise AuditError(f"nothing was committed in {FIRST_COMMIT_SECONDS} seconds")
        self.server.start()

    def _serve(self, db: Session, chance: random.Random) -> int:
        """Works until the server dies. Returns how many snapshots it added up."""
        snapshots = 0
        try:
            while True:
                if chance.random() < SHARE_OF_AUDITS:
                    self._add_up_snapshot(db)
                    snapshots += 1
                else:
                    self._transfer(db, chance)
        except pymysql.OperationalError as error:
            if error.args[0] not in CONNECTION_LOST:
                raise
        finally:
            self._busy.set()
            db.close()
        return snapshots

    def _transfer(self, db: Session, chance: random.Random) -> None:
        number, amount = next(self._numbers), chance.randint(1, 999)
        payer, payee = chance.sample(ACCOUNTS, 2)
        db.run("BEGIN")
        # In one order, since no engine sees a deadlock that runs through another.
        for account, change in sorted([(payer, -amount), (payee, amount)]):
            db.run(
                f"UPDATE {table_of(account)} SET balance = balance + %s WHERE id = %s",
                [change, account],
            )
        db.run("INSERT INTO transfer VALUES (%s, %s, %s, %s)", [number, payer, payee, amount])
        if chance.random() < SHARE_OF_ROLLBACKS:
            db.run("ROLLBACK")
            return
        self._unanswered.add(number)
        db.run("COMMIT")
        self._unanswered.remove(number)
        self.acknowledged.add(number)
        self._busy.set()

    def _add_up_snapshot(self, db: Session) -> None:
        db.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        total = sum(db.value(f"SELECT SUM(balance) FROM {table}") for table in ACCOUNT_TABLES)
        db.run("COMMIT")
        if surplus := total - OPENING_BALANCE * len(ACCOUNTS):
            raise AuditError(f"a snapshot shows half a commit: its total is off by {surplus}")

    def audit(self) -> None:
        """Raises AuditError."""
        with self.server.connect(DATABASE) as db:

            def read(source: str) -> binary_log.Rows:
                return {row[0]: row[1:] for row in db.rows(f"SELECT * FROM {source}")}

            tables = {table: read(f"{table} USE INDEX ()") for table in ACCOUNT_TABLES}
            for table, rows in tables.items():
                indexed = read(f"{table} FORCE INDEX (balance) WHERE balance > 0")
                require_none(f"rows of {table} unlike their index", differing(rows, indexed))
            tables["transfer"] = read("transfer")
            has_log = db.value("SELECT @@log_bin")

        self._check_answers(set(tables["transfer"]))
        self._check_balances(tables)
        if has_log:
            self._check_log(tables)

    def _check_log(self, tables: dict[str, binary_log.Rows]) -> None:
        logged = self._log.tables()
        for table, rows in tables.items():
            require_none(f"rows of {table} unlike the binary log", differing(rows, logged[table]))

    def _check_answers(self, stored: set[int]) -> None:
        self.kept |= self._unanswered & stored
        self.undone |= self._unanswered - stored
        self._unanswered.clear()
        committed = self.acknowledged | self.kept
        require_none("lost transfers", committed - stored)
        require_none("transfers that were never committed", stored - committed)

    def _check_balances(self, tables: dict[str, binary_log.Rows]) -> None:
        due = dict.fromkeys(ACCOUNTS, OPENING_BALANCE)
        for payer, payee, amount in tables["transfer"].values():
            due[payer] -= amount
            due[payee] += amount
        held = {key: row for table in ACCOUNT_TABLES for key, row in tables[table].items()}
        wrong = differing(held, {account: (balance,) for account, balance in due.items()})
        require_none("accounts that show half a commit", wrong)


def work(options: argparse.Namespace, scratch: Path) -> None:
    settings = binary_log.OPTIONS if options.binary_log else ()
    with program.chosen_server(scratch, options, "kill_test", settings) as server:
        bank = Bank(server, options.seed)
        program.progress(f"Seed {options.seed}")
        for kills in range(1, options.kills + 1):
            bank.kill_under_load()
            bank.audit()
            if kills % PROGRESS_EVERY == 0:
                program.progress(f"{kills} kills, {len(bank.acknowledged):,} commits")
    print(
        f"{options.kills} kills: all {len(bank.acknowledged):,} acknowledged commits are there.\n"
        f"Of the commits that a kill cut off, {len(bank.kept):,} are there whole"
        f" and {len(bank.undone):,} not at all.\n"
        f"{bank.snapshots:,} snapshots taken under load added up."
    )
    if options.binary_log:
        print("The tables agreed with the binary log after every restart.")


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/kill-test", description=__doc__)
    parser.add_argument(
        "--kills",
        type=program.positive,
        default=200,
        metavar="N",
        help="how often to kill MariaDB (default: %(default)s)",
    )
    program.add_seed_flag(parser, "of the transfers and the moments of the kills")
    parser.add_argument(
        "--no-binary-log",
        dest="binary_log",
        action="store_false",
        help="run MariaDB without one, so that it recovers from tc.log",
    )
    program.add_store_flags(parser)
    options = parser.parse_args()
    return program.run("kill-test", lambda scratch: work(options, scratch))


if __name__ == "__main__":
    sys.exit(main())
