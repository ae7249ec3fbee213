"""Sixteen clients move money between HBASE and InnoDB accounts, and MariaDB is killed at random.

After each restart, no acknowledged transfer may be missing, no transfer may show in part, and the
tables must agree with their indexes and the binary log. Under LAYOUT=CELLS that must hold again
once the journal has nothing left for HBase, and so of the HBase tables themselves.

With --tiered, the tables are tiered and their rows keep moving. Half of the clients then use READ
COMMITTED, and `coldbase archive` is killed at random too.
"""

import argparse
import itertools
import random
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pymysql

from drivers import binary_log
from drivers.restless_mover import RestlessMover
from sandbox import program, tiered
from sandbox.errors import AuditError, require_none
from sandbox.servers import MariaDb
from sandbox.session import Session

CLIENTS = 16
DATABASE = "bank"
ACCOUNT_TABLES = ["checking", "savings", "cash"]
ACCOUNTS_PER_TABLE = 40
ACCOUNTS = range(len(ACCOUNT_TABLES) * ACCOUNTS_PER_TABLE)
OPENING_BALANCE = 1_000_000
# An account has one receipt, for its latest payment. So transfers delete rows and move unique keys.
_ACCOUNT = "id INT PRIMARY KEY, balance INT NOT NULL, receipt INT NOT NULL, KEY (balance)"
COLUMNS = {
    "checking": f"{_ACCOUNT}, UNIQUE (receipt)",
    "savings": f"{_ACCOUNT}, UNIQUE (receipt, id)",
    "cash": f"{_ACCOUNT}, UNIQUE (receipt)",
    "receipt": "id INT PRIMARY KEY, payer INT NOT NULL, UNIQUE (payer)",
    "transfer": "id INT PRIMARY KEY, payer INT, payee INT, amount INT, KEY (payer)",
}
INDEXES = dict.fromkeys(ACCOUNT_TABLES, ("balance", "receipt")) | dict.fromkeys(
    ["receipt", "transfer"], ("payer",)
)
OPTIONS = {
    "packed": {
        "checking": "ENGINE=HBASE",
        "savings": "ENGINE=HBASE PARTITION BY HASH (id) PARTITIONS 4",
        "cash": "ENGINE=InnoDB",
        "receipt": "ENGINE=HBASE",
        "transfer": "ENGINE=HBASE",
    },
    "cells": {
        "checking": "ENGINE=HBASE LAYOUT=CELLS",
        "savings": "ENGINE=HBASE LAYOUT=CELLS STORAGE_TYPE='BINARY' VERSIONS=3"
        f" PARTITION BY RANGE (id) (PARTITION p0 VALUES LESS THAN ({ACCOUNTS_PER_TABLE * 3 // 2}),"
        " PARTITION p1 VALUES LESS THAN MAXVALUE)",
        "cash": "ENGINE=InnoDB",
        "receipt": "ENGINE=HBASE LAYOUT=CELLS TTL=31536000",
        "transfer": "ENGINE=HBASE LAYOUT=CELLS SALT_BUCKETS=2",
    },
    "tiered": dict.fromkeys(COLUMNS, "ENGINE=InnoDB")
    | {"savings": "ENGINE=InnoDB PARTITION BY HASH (id) PARTITIONS 4"},
}
TIERED_TABLES = [table for table in COLUMNS if table != "cash"]
LONGEST_LOAD_SECONDS = {"packed": 0.6, "cells": 0.6, "tiered": 2}
FIRST_COMMIT_SECONDS = 120
APPLY_SECONDS = 120
SHARE_OF_AUDITS = 0.05
SHARE_OF_ROLLBACKS = 0.05
CONNECTION_LOST = (2006, 2013)
DEADLOCK = 1213
PROGRESS_EVERY = 20


def table_of(account: int) -> str:
    return ACCOUNT_TABLES[account // ACCOUNTS_PER_TABLE]


def differing(left: binary_log.Rows, right: binary_log.Rows) -> set[int]:
    return {key for key, _ in left.items() ^ right.items()}


@contextmanager
def until_server_dies(db: Session) -> Iterator[None]:
    try:
        with db:
            yield
    except pymysql.OperationalError as error:
        if error.args[0] not in CONNECTION_LOST:
            raise


def repeat(work: Callable[[Session], None], db: Session) -> None:
    with until_server_dies(db):
        while True:
            work(db)


def checked_rows(db: Session, table: str) -> binary_log.Rows:
    """The table's rows, once its indexes have been found to agree with them."""
    for column in INDEXES[table]:
        # The index covers this query. Fetching the rows as well could hide a stray entry.
        entries = f"SELECT id, {column} FROM {table}"
        indexed = Counter(db.rows(f"{entries} FORCE INDEX ({column}) ORDER BY {column}"))
        stored = Counter(db.rows(f"{entries} USE INDEX ()"))
        wrong = {row[0] for row, _ in indexed.items() ^ stored.items()}
        require_none(f"rows of {table} unlike their index {column}", wrong)
    verdict = [row[-1] for row in db.rows(f"CHECK TABLE {table}")]
    if verdict != ["OK"]:
        raise AuditError(f"CHECK TABLE {table} says: {verdict}")
    return {row[0]: row[1:] for row in db.rows(f"SELECT * FROM {table} USE INDEX ()")}


class Bank:
    """The server runs with `binary_log.OPTIONS`, or with no binary log."""

    def __init__(self, server: MariaDb, seed: int, layout: str = "packed") -> None:
        self.server = server
        self._layout = layout
        self.acknowledged: set[int] = set()
        # A kill leaves some commits without a reply. After recovery, each is found to be kept or
        # undone.
        self.kept: set[int] = set()
        self.undone: set[int] = set()
        self.totals = 0
        self._unanswered: set[int] = set()
        self._random = random.Random(seed)
        self._numbers = itertools.count(1)
        self._log = binary_log.BinaryLog(server)
        self._busy = threading.Event()
        self.deadlocks = 0
        self.mover = RestlessMover(server, DATABASE, TIERED_TABLES, seed)
        self._open_accounts()

    def _open_accounts(self) -> None:
        with self.server.connect() as db:
            db.run(f"CREATE DATABASE {DATABASE}")
            db.run(f"USE {DATABASE}")
            for table, options in OPTIONS[self._layout].items():
                db.run(f"CREATE TABLE {table} ({COLUMNS[table]}) {options}")
            # No transfer has the negative numbers of the first receipts.
            for table in ACCOUNT_TABLES:
                db.run_many(
                    f"INSERT INTO {table} VALUES (%s, %s, %s)",
                    [(n, OPENING_BALANCE, -1 - n) for n in ACCOUNTS if table_of(n) == table],
                )
            db.run_many("INSERT INTO receipt VALUES (%s, %s)", [(-1 - n, n) for n in ACCOUNTS])
            if self._layout == "tiered":
                for table in TIERED_TABLES:
                    tiered.tier(db, table)
                    tiered.move(db, table, "id MOD 2")

    def close(self) -> None:
        with self.server.connect() as db:
            db.run(f"DROP DATABASE {DATABASE}")

    def kill_under_load(self) -> None:
        """Starts the clients, kills the server at a random moment, and restarts it."""
        self._busy.clear()
        sessions = [self.server.connect(DATABASE) for _ in range(CLIENTS)]
        with ThreadPoolExecutor(CLIENTS + 2) as pool:
            try:
                movers = []
                if self._layout == "tiered":
                    for move in (self.mover.move_in_sql, self.mover.archive):
                        movers.append(pool.submit(repeat, move, self.server.connect(DATABASE)))
                clients = [
                    pool.submit(self._serve, db, random.Random(self._random.random()))
                    for db in sessions
                ]
                busy = self._busy.wait(FIRST_COMMIT_SECONDS)
                time.sleep(self._random.uniform(0, LONGEST_LOAD_SECONDS[self._layout]))
            finally:
                self.server.kill9()
        for mover in movers:
            mover.result()
        self.totals += sum(client.result() for client in clients)
        if not busy:
            raise AuditError(f"nothing was committed in {FIRST_COMMIT_SECONDS} seconds")
        self.server.start()

    def _serve(self, db: Session, chance: random.Random) -> int:
        """Works until the server dies. Returns how often it added the accounts up."""
        totals = 0
        try:
            with until_server_dies(db):
                read_committed = self._layout == "tiered" and chance.random() < 0.5
                if read_committed:
                    db.run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
                while True:
                    with self._allowing_deadlock():
                        if chance.random() < SHARE_OF_AUDITS:
                            self._add_up(db, chance, read_committed)
                            totals += 1
                        else:
                            self._transfer(db, chance)
        finally:
            self._busy.set()
        return totals

    @contextmanager
    def _allowing_deadlock(self) -> Iterator[None]:
        """InnoDB's gap locks on unique keys cause deadlocks, whatever the order of the accounts."""
        try:
            yield
        except pymysql.OperationalError as error:
            if error.args[0] != DEADLOCK or self._layout != "tiered":
                raise
            self.deadlocks += 1

    def _transfer(self, db: Session, chance: random.Random) -> None:
        number, amount = next(self._numbers), chance.randint(1, 999)
        payer, payee = chance.sample(ACCOUNTS, 2)
        db.run("BEGIN")
        # Lock the accounts in a fixed order, because neither engine detects a deadlock that
        # involves the other engine's locks.
        for account, change in sorted([(payer, -amount), (payee, amount)]):
            receipt = f", receipt = {number}" if account == payer else ""
            sql = f"UPDATE {table_of(account)} SET balance = balance + %s{receipt} WHERE id = %s"
            if db.run(sql, [change, account]) != 1:
                raise AuditError(f"account {account} is missing or doubled")
        if db.run("DELETE FROM receipt WHERE payer = %s", [payer]) != 1:
            raise AuditError(f"account {payer} has no receipt in the index")
        db.run("INSERT INTO receipt VALUES (%s, %s)", [number, payer])
        db.run("INSERT INTO transfer VALUES (%s, %s, %s, %s)", [number, payer, payee, amount])
        if chance.random() < SHARE_OF_ROLLBACKS:
            db.run("ROLLBACK")
            return
        self._unanswered.add(number)
        db.run("COMMIT")
        self._unanswered.remove(number)
        self.acknowledged.add(number)
        self._busy.set()

    def _add_up(self, db: Session, chance: random.Random, read_committed: bool) -> None:
        # CELLS tables have no snapshots, and a move must not hide a row from a locking read.
        locking = self._layout == "cells" or (self._layout == "tiered" and chance.random() < 0.2)
        if locking:
            # The scans take their locks in the same order as the transfers.
            start, how = "BEGIN", "USE INDEX () LOCK IN SHARE MODE"
        else:
            start = "START TRANSACTION WITH CONSISTENT SNAPSHOT"
            how = chance.choice(["USE INDEX ()", "FORCE INDEX (balance)"])
        sums = [f"SELECT SUM(balance) FROM {table} {how}" for table in ACCOUNT_TABLES]
        if read_committed and not locking:  # Each statement has a snapshot of its own.
            sums = ["SELECT " + " + ".join(f"({query})" for query in sums)]
        db.run(start)
        total = sum(db.value(query) for query in sums)
        db.run("COMMIT")
        if surplus := total - OPENING_BALANCE * len(ACCOUNTS):
            raise AuditError(f"a reader sees half a commit: its total is off by {surplus}")

    def audit(self) -> None:
        """Raises AuditError."""
        self._audit_tables()
        if self._layout == "cells":
            self._await_hbase()
            self._audit_tables()

    def _await_hbase(self) -> None:
        """Waits until every commit has reached HBase. SQL then reads only the HBase tables."""
        sql = "SELECT table_name FROM information_schema.hbase_tables WHERE runs OR memory_bytes"
        deadline = time.monotonic() + APPLY_SECONDS
        with self.server.connect() as db:
            while waiting := db.rows(sql):
                if time.monotonic() > deadline:
                    raise AuditError(f"commits to {waiting[0][0]} have not reached HBase")
                time.sleep(0.05)

    def _audit_tables(self) -> None:
        with self.server.connect(DATABASE) as db:
            tables = {table: checked_rows(db, table) for table in COLUMNS}
            has_log = db.value("SELECT @@log_bin")

        self._check_answers(set(tables["transfer"]))
        accounts = {key: row for table in ACCOUNT_TABLES for key, row in tables[table].items()}
        self._check_balances(accounts, tables["transfer"])
        if has_log:
            self._check_log(tables)
        self._check_receipts(accounts, tables["receipt"], tables["transfer"])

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

    def _check_balances(self, accounts: binary_log.Rows, transfers: binary_log.Rows) -> None:
        due = dict.fromkeys(ACCOUNTS, OPENING_BALANCE)
        for payer, payee, amount in transfers.values():
            due[payer] -= amount
            due[payee] += amount
        held = {account: row[:1] for account, row in accounts.items()}
        wrong = differing(held, {account: (balance,) for account, balance in due.items()})
        require_none("accounts that show half a commit", wrong)

    def _check_receipts(
        self, accounts: binary_log.Rows, receipts: binary_log.Rows, transfers: binary_log.Rows
    ) -> None:
        held: binary_log.Rows = {receipt: (key,) for key, (_, receipt) in accounts.items()}
        require_none("receipts unlike their accounts", differing(receipts, held))
        unpaid = {n for n, row in receipts.items() if n > 0 and transfers.get(n, ())[:1] != row}
        require_none("receipts without their transfer", unpaid)


def work(options: argparse.Namespace, scratch: Path) -> None:
    settings = binary_log.OPTIONS if options.binary_log else ()
    with program.chosen_server(scratch, options, "kill_test", settings) as server:
        bank = Bank(server, options.seed, options.layout)
        program.progress(f"Seed {options.seed}")
        for kills in range(1, options.kills + 1):
            bank.kill_under_load()
            bank.audit()
            if kills % PROGRESS_EVERY == 0:
                program.progress(f"{kills} kills, {len(bank.acknowledged):,} commits")
        bank.close()
    print(
        f"{options.kills} kills: all {len(bank.acknowledged):,} acknowledged commits are there.\n"
        f"Of the commits that a kill cut off, {len(bank.kept):,} are there whole"
        f" and {len(bank.undone):,} not at all.\n"
        f"{bank.totals:,} totals taken under load were right."
    )
    if options.binary_log:
        print("The tables agreed with the binary log after every restart.")
    if options.layout == "tiered":
        print(f"{bank.deadlocks:,} transactions ended in a deadlock.\n{bank.mover.report()}")
        if not bank.mover.counts["cold"]:
            raise AuditError("no row moved under load; give more kills")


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
    options = program.parse_with_layout(parser)
    return program.run("kill-test", lambda scratch: work(options, scratch))


if __name__ == "__main__":
    sys.exit(main())
