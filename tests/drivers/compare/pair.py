"""Two databases in one server, one for each engine, that are given the same statements."""

import re
from collections import Counter
from typing import Self

import pymysql

from drivers.compare.layout import without_options
from drivers.compare.raw_connection import CONNECTION_LOST, Answer, RawConnection, values
from drivers.compare.statement import AWAIT_MOVER, MOVER, RESTART, Match, Statement
from sandbox.servers import MariaDb
from sandbox.session import Session
from sandbox.tiered import PICK_AGAIN

DATABASES = {"InnoDB": "on_innodb", "HBASE": "on_hbase"}

# The comparison never cuts the power, so the server need not sync to disk, which would take most of
# the time.
SERVER_OPTIONS = (
    "--debug-no-sync",
    "--hbase-sync=OFF",
    "--hbase-reclaim-delay=0",
    "--innodb-doublewrite=OFF",
    "--innodb-file-per-table=OFF",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-flush-method=nosync",
    "--innodb-snapshot-isolation=OFF",  # HBASE has no counterpart.
    "--innodb-stats-persistent=OFF",
    # With rowid_filter on, InnoDB misses rows when it reads by an index on a virtual column.
    "--optimizer-switch=rowid_filter=off",
)

# A new server knows no named time zones, so `load_named_zone` inserts this zone, with the two
# daylight-saving changes of 2024.
NAMED_ZONE = "Europe/Berlin"
_ZONE_ROWS = {
    "time_zone": "(1, 'N')",
    "time_zone_name": f"('{NAMED_ZONE}', 1)",
    "time_zone_transition_type": "(1, 0, 3600, 0, 'CET'), (1, 1, 7200, 1, 'CEST')",
    "time_zone_transition": "(1, 1711846800, 1), (1, 1729990800, 0)",
}

_SHOWN_ROWS = 5

_NO_SUCH_TABLE = 1146
_ENGINE_ERROR = 1296
_BAD_VALUE = {1264, 1265, 1366, 1406}


def load_named_zone(db: Session) -> None:
    for table, rows in _ZONE_ROWS.items():
        db.run(f"INSERT IGNORE INTO mysql.{table} VALUES {rows}")


class DifferenceError(Exception):
    """`history` leads from empty databases to the statement that was answered differently."""

    def __init__(self, history: list[Statement], expected: Answer, actual: Answer) -> None:
        self.history = history
        self.codes = expected.error, actual.error
        # The engine's own errors share one code, so only their words tell them apart.
        words = re.sub(r"\S*\d\S*", "", actual.message) if actual.error == _ENGINE_ERROR else ""
        self.symptom = history[-1], self.codes, words
        lines = [history[-1].sql, *_describe("InnoDB", expected, actual)]
        super().__init__("\n".join(lines + _describe("HBASE", actual, expected)))


def _describe(engine: str, answer: Answer, other: Answer) -> list[str]:
    if answer.error:
        return [f"{engine}: error {answer.error}, {answer.message}"]
    if not answer.rows:
        return [f"{engine}: no rows, {answer.affected} affected"]
    rows = list((Counter(answer.rows) - Counter(other.rows)).elements())
    title = f"{len(rows)} of them only here"
    if sorted(answer.rows) == sorted(other.rows):
        same = [ours == theirs for ours, theirs in zip(answer.rows, other.rows, strict=True)]
        first = same.index(False) if False in same else 0
        rows, title = answer.rows[first:], f"in another order from row {first + 1}"
    shown = [f"  {values(row)}"[:400] for row in rows[:_SHOWN_ROWS]]
    return [f"{engine}: {len(answer.rows)} rows, {title}", *shown]


def _agree(match: Match, expected: Answer, actual: Answer) -> bool:
    if expected.error or actual.error:
        return expected.error == actual.error != CONNECTION_LOST
    if match is Match.CODE or expected == actual:
        return True
    if match is Match.VERDICT:
        return values(expected.rows[-1])[-1] == values(actual.rows[-1])[-1]
    in_any_order = match is Match.ROWS and expected.affected == actual.affected
    return in_any_order and sorted(expected.rows) == sorted(actual.rows)


class Pair:
    """Starts from empty databases, with two connections to each.

    If `tiered`, the second database has InnoDB tables too, and a third connection for the mover.
    """

    def __init__(self, server: MariaDb, lock_wait_seconds: int = 30, tiered: bool = False) -> None:
        self.history: list[Statement] = []
        self._server = server
        self._lock_wait_seconds = lock_wait_seconds
        self._tiered = tiered
        self._connections: list[list[RawConnection]] = []
        self._unanswered: Statement | None = None  # The mover's statement in the background.

    def __enter__(self) -> Self:
        self.empty_databases()
        with self._server.connect() as db:
            load_named_zone(db)
        self._connect()
        return self

    def __exit__(self, *_: object) -> None:
        self._disconnect()

    def run(self, statement: Statement) -> Answer:
        """Returns InnoDB's answer, or raises DifferenceError."""
        if statement.connection == MOVER:
            return self._run_for_mover(statement)
        self.history.append(statement)
        if statement == RESTART:
            self._disconnect()
            self._server.restart()
            self._connect()
        innodb, hbase = self._connections[statement.connection]
        expected = innodb.ask(without_options(statement.sql))
        actual = hbase.ask(statement.sql)
        # An ALTER reports the first row that does not fit, and cold rows are copied first.
        misfits = (
            self._tiered
            and statement.kind == "alter modify column"
            and {expected.error, actual.error} <= _BAD_VALUE
        )
        if not misfits and not _agree(statement.match, expected, actual):
            raise DifferenceError(self.history, expected, actual)
        return expected

    @property
    def mover_is_busy(self) -> bool:
        return self._unanswered is not None

    def _await_mover(self) -> Answer | None:
        """Returns the answer to the mover's statement in the background, if there is one."""
        statement, self._unanswered = self._unanswered, None
        if statement is None:
            return None
        [mover] = self._connections[MOVER]
        answer = mover.receive()
        allowed = [0, *PICK_AGAIN] if "coldbase_move(" in statement.sql else [0]
        if statement.match is Match.LATER:
            allowed.append(_NO_SUCH_TABLE)  # A client may have dropped or renamed the table.
        if answer.error not in allowed:
            raise DifferenceError(self.history, Answer([]), answer)
        return answer

    def _run_for_mover(self, statement: Statement) -> Answer:
        """The mover's statements have no counterpart on InnoDB, so they only have to succeed."""
        self.history.append(statement)
        earlier = self._await_mover()
        if statement == AWAIT_MOVER:
            return earlier or Answer([])
        [mover] = self._connections[MOVER]
        mover.send(statement.sql)
        self._unanswered = statement
        return (statement.match is not Match.LATER and self._await_mover()) or Answer([])

    def empty_databases(self) -> None:
        try:
            self._replace_databases()
        except pymysql.OperationalError:
            self._server.restart()  # The last pair may have ended in a crash.
            self._replace_databases()

    def _replace_databases(self) -> None:
        with self._server.connect() as db:
            for database in DATABASES.values():
                db.run(f"CREATE OR REPLACE DATABASE {database}")

    def _connect(self) -> None:
        self._connections = [[self._open(engine) for engine in DATABASES] for _ in range(2)]
        if self._tiered:
            # The client that holds a lock may be waiting for the mover's turn to end.
            self._connections.append([self._open("HBASE", "innodb_lock_wait_timeout = 0")])

    def _open(self, engine: str, *more_settings: str) -> RawConnection:
        connection = RawConnection(self._server, DATABASES[engine])
        waits = ("lock_wait_timeout", "innodb_lock_wait_timeout", "hbase_lock_wait_timeout")
        settings = [
            f"default_storage_engine = {'InnoDB' if self._tiered else engine}",
            "sql_mode = 'STRICT_TRANS_TABLES,NO_ENGINE_SUBSTITUTION'",
            "timestamp = 1700000000",
            *(f"{wait} = {self._lock_wait_seconds}" for wait in waits),
            *more_settings,
        ]
        answer = connection.ask(f"SET {', '.join(settings)}")
        if answer.error:
            raise pymysql.OperationalError(answer.error, answer.message)
        return connection

    def _disconnect(self) -> None:
        self._unanswered = None
        for connections in self._connections:
            for connection in connections:
                connection.close()
