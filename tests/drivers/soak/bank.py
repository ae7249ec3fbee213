"""Clients move money between accounts, and readers look for lost, partial and stale commits."""

import itertools
from collections import Counter

import pymysql

from drivers.soak.clients import IN_DOUBT, Client, RunState, code_of
from sandbox.errors import AuditError, require_none
from sandbox.session import Session

ACCOUNT_TABLES = ["checking", "savings"]
ACCOUNTS = range(60)
_ACCOUNT = "(id INT PRIMARY KEY, balance INT NOT NULL, KEY (balance)) ENGINE=HBASE"
TABLES = {
    "checking": _ACCOUNT,
    "savings": f"{_ACCOUNT} PARTITION BY HASH (id) PARTITIONS 3",
    "transfer": "(serial BIGINT AUTO_INCREMENT PRIMARY KEY, id INT NOT NULL, payer INT, payee INT,"
    " amount INT, UNIQUE (id)) ENGINE=HBASE",
}
SHARE_OF_ROLLBACKS = 0.05
SHARE_OF_FULL_READS = 0.05
NEWEST_CHECKED = 20


def table_of(account: int) -> str:
    return ACCOUNT_TABLES[account % len(ACCOUNT_TABLES)]


class TransferLog:
    """The outcome of each transfer, as its client was told.

    Threads share it without a lock, so each change must be a single atomic operation.
    """

    def __init__(self, db: Session) -> None:
        self.numbers = itertools.count(1)
        self.acknowledged: list[int] = []
        self.in_doubt: set[int] = set()
        for table, definition in TABLES.items():
            db.run(f"CREATE TABLE {table} {definition}")
        for table in ACCOUNT_TABLES:
            accounts = [(n, 0) for n in ACCOUNTS if table_of(n) == table]
            db.run_many(f"INSERT INTO {table} VALUES (%s, %s)", accounts)


class Payer(Client):
    longest_rest_seconds = 0.1

    def __init__(self, state: RunState, home: int, seed: float, transfer_log: TransferLog) -> None:
        super().__init__(state, home, seed)
        self._transfer_log = transfer_log

    def step(self) -> None:
        db = self.on(self.home)
        number, amount = next(self._transfer_log.numbers), self.random.randint(1, 999)
        payer, payee = self.random.sample(ACCOUNTS, 2)
        db.run("BEGIN")
        for account, change in sorted([(payer, -amount), (payee, amount)]):
            sql = f"UPDATE {table_of(account)} SET balance = balance + %s WHERE id = %s"
            if db.run(sql, [change, account]) != 1:
                raise AuditError(f"account {account} is missing")
        db.run(
            "INSERT INTO transfer (id, payer, payee, amount) VALUES (%s, %s, %s, %s)",
            [number, payer, payee, amount],
        )
        if self.random.random() < SHARE_OF_ROLLBACKS:
            db.run("ROLLBACK")
            return
        try:
            db.run("COMMIT")
        except pymysql.Error as error:
            if code_of(error) in IN_DOUBT:
                self._transfer_log.in_doubt.add(number)
            raise
        self._transfer_log.acknowledged.append(number)
        self.state.count_event(f"transfers on server {self.home + 1}")


class Reader(Client):
    longest_rest_seconds = 0.1

    def __init__(self, state: RunState, home: int, seed: float, transfer_log: TransferLog) -> None:
        super().__init__(state, home, seed)
        self._transfer_log = transfer_log

    def step(self) -> None:
        db = self.on(self.home)
        # These were acknowledged, on either server, before the snapshot is taken.
        newest = self._transfer_log.acknowledged[-NEWEST_CHECKED:]
        if not newest:
            return
        db.run("BEGIN")
        seen = {row[0] for row in db.rows("SELECT id FROM transfer WHERE id IN %s", [newest])}
        require_none("a stale read, or lost transfers", set(newest) - seen)
        balances = self._balances(db)
        if surplus := sum(balances.values()):
            raise AuditError(f"a reader sees half a commit: its total is off by {surplus}")
        if self.random.random() < SHARE_OF_FULL_READS:
            self._check_balances(db)
        db.run("COMMIT")
        self.state.count_event("snapshots checked")

    def audit(self) -> None:
        db = self.on(self.home)
        stored = {row[0] for row in db.rows("SELECT id FROM transfer USE INDEX ()")}
        acknowledged = set(self._transfer_log.acknowledged)
        require_none("lost transfers", acknowledged - stored)
        require_none(
            "transfers never committed", stored - acknowledged - self._transfer_log.in_doubt
        )
        self._check_balances(db)
        self.state.counts["transfers in doubt that are there"] = len(stored - acknowledged)
        self.state.counts["transfers in doubt that are not"] = len(
            self._transfer_log.in_doubt - stored
        )

    def _balances(self, db: Session) -> dict[int, int]:
        # One table is read through its secondary index, and the other by a table scan.
        index, rows = self.random.sample(ACCOUNT_TABLES, 2)
        found = db.rows(f"SELECT id, balance FROM {index} FORCE INDEX (balance) ORDER BY balance")
        found += db.rows(f"SELECT id, balance FROM {rows} USE INDEX ()")
        if sorted(row[0] for row in found) != list(ACCOUNTS):
            raise AuditError(f"accounts are missing or doubled: {sorted(found)}")
        return dict(found)

    def _check_balances(self, db: Session) -> None:
        due: Counter[int] = Counter()
        for side, sign in [("payer", -1), ("payee", 1)]:
            for account, total in db.rows(f"SELECT {side}, SUM(amount) FROM transfer GROUP BY 1"):
                due[account] += sign * int(total)
        wrong = {account for account, held in self._balances(db).items() if held != due[account]}
        require_none("accounts that show half a commit", wrong)
