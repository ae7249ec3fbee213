"""DDL from both servers: on the tables that others are using, and on tables of a client's own."""

import itertools
import re
from dataclasses import dataclass, replace

import pymysql

from drivers.soak import bank, loads
from drivers.soak.clients import Client, RunState
from sandbox.errors import AuditError
from sandbox.session import Row, Session

BUSY_TABLES = [*bank.TABLES, *loads.TABLES]
# Once a server has committed a write to `barrier`, each of its earlier in-doubt writes has either
# been applied or can no longer be.
TABLES = {"barrier": "(id BIGINT AUTO_INCREMENT PRIMARY KEY) ENGINE=HBASE"}
NO_SUCH_TABLE = 1146
DEFERRED_WARNING = "only once the store answers"
MOST_PARTITIONS = 4


class Alterer(Client):
    """Alters the tables that other clients use, in ways that must not change what they find."""

    longest_rest_seconds = 6

    def step(self) -> None:
        table = self.random.choice(BUSY_TABLES)
        partitions = self.random.randint(2, MOST_PARTITIONS)
        event, sql = self.random.choice(
            [
                ("OPTIMIZE", f"OPTIMIZE TABLE {table}"),
                ("ALTER under load", f"ALTER TABLE {table} FORCE"),
                ("ALTER under load", f"ALTER TABLE {table} ADD IF NOT EXISTS note INT"),
                ("ALTER under load", f"ALTER TABLE {table} DROP IF EXISTS note"),
                (
                    "ALTER under load",
                    f"ALTER TABLE savings PARTITION BY HASH (id) PARTITIONS {partitions}",
                ),
            ]
        )
        # OPTIMIZE reports its failures as rows.
        if all(row[2] == "status" and row[3] == "OK" for row in self.on(self.home).rows(sql)):
            self.state.count_event(event)

    def audit(self) -> None:
        for table in BUSY_TABLES:
            verdict = [row[-1] for row in self.on(self.home).rows(f"CHECK TABLE {table}")]
            if verdict != ["OK"]:
                raise AuditError(f"CHECK TABLE {table} says: {verdict}")


@dataclass(frozen=True)
class TableState:
    name: str
    columns: tuple[str, ...] = ("part", "id")
    partitions: frozenset[int] = frozenset()
    rows: frozenset[tuple[int, ...]] = frozenset()


Change = tuple[str, str, list[TableState]]  # What it is called, its SQL, and the tables after it.


def _partition(number: int) -> str:
    return f"PARTITION p{number} VALUES IN ({number})"


def _partitioning(numbers: frozenset[int]) -> str:
    listed = ", ".join(map(_partition, sorted(numbers)))
    return f"PARTITION BY LIST (part) ({listed})" if numbers else ""


class Builder(Client):
    """Creates, alters, renames and drops one table after another, through either server.

    After each statement both servers must show the same table. If the statement was acknowledged,
    that is the new table. After an error it may be the old table or the new one.
    """

    longest_rest_seconds = 0.6

    def __init__(self, state: RunState, home: int, seed: float) -> None:
        super().__init__(state, home, seed)
        self._names = [f"own{home}_a", f"own{home}_b"]
        self._numbers = itertools.count(1)
        self._tables: list[TableState] = []

    def step(self) -> None:
        here, there = self.random.sample([self.home, self.other_server], 2)
        event, sql, after = self.random.choice(self._changes())
        db = self.on(here)
        allowed, answer = [after], "was acknowledged"
        try:
            db.run(sql)
            deferred = any(DEFERRED_WARNING in row[2] for row in db.warnings())
            self.state.count_event(
                "DDL acknowledged with a warning that it shows later" if deferred else event
            )
        except pymysql.Error as error:
            allowed, answer = [self._tables, after], f"gave error {self.recover(error)}"
            deferred = True
        if deferred:
            self.retry(lambda: self._await_outcome(here, there))
        for server in (there, here):
            self._expect(server, allowed, f"`{sql}` {answer} on server {here + 1}")
            allowed = [self._tables]

    def audit(self) -> None:
        for server in (self.home, self.other_server):
            self._expect(server, [self._tables], "the last statement")

    def _await_outcome(self, here: int, there: int) -> None:
        self.on(here).run("INSERT INTO barrier () VALUES ()")
        # A write waits for another server's DDL to end.
        for name in self._names:
            _rows_if_any(self.on(there), f"DELETE FROM {name} WHERE FALSE")

    def _expect(self, server: int, allowed: list[list[TableState]], cause: str) -> None:
        def look() -> list[TableState]:
            return [table for name in self._names if (table := _read(self.on(server), name))]

        found = self.retry(look)
        if found not in allowed:
            raise AuditError(f"after {cause}, server {server + 1} has {found}, not in {allowed}")
        self._tables = found

    def _changes(self) -> list[Change]:
        if not self._tables:
            return [self._creation(frozenset()), self._creation(frozenset([0, 1]))]
        [table] = self._tables
        name, [other] = table.name, set(self._names) - {table.name}
        row = (self.random.choice(sorted(table.partitions or [0])), next(self._numbers))
        insert = f"INSERT INTO {name} (part, id) VALUES {row}"
        if "extra" in table.columns:
            alter, columns = "DROP extra", table.columns[:-1]
        else:
            alter, columns = "ADD extra INT", (*table.columns, "extra")
        return [
            *[("INSERT between DDL", insert, [replace(table, rows=table.rows | {row})])] * 3,
            ("ALTER", f"ALTER TABLE {name} {alter}", [replace(table, columns=columns)]),
            ("RENAME", f"RENAME TABLE {name} TO {other}", [replace(table, name=other)]),
            ("DROP", f"DROP TABLE {name}", []),
            *[
                ("partition DDL", f"ALTER TABLE {name} {clause}", [after])
                for clause, after in self._partition_changes(table)
            ],
        ]

    def _creation(self, partitions: frozenset[int]) -> Change:
        name = self.random.choice(self._names)
        sql = f"CREATE TABLE {name} (part INT, id INT, PRIMARY KEY (part, id)) ENGINE=HBASE"
        return (
            "CREATE",
            f"{sql} {_partitioning(partitions)}",
            [TableState(name, partitions=partitions)],
        )

    def _partition_changes(self, table: TableState) -> list[tuple[str, TableState]]:
        held = table.partitions
        if not held:
            needed = frozenset([0, *(row[0] for row in table.rows)])
            return [(_partitioning(needed), replace(table, partitions=needed))]
        changes = [("REMOVE PARTITIONING", replace(table, partitions=frozenset()))]
        if len(held) < MOST_PARTITIONS:
            new = max(held) + 1
            added = replace(table, partitions=held | {new})
            changes.append((f"ADD PARTITION ({_partition(new)})", added))
        old = self.random.choice(sorted(held))
        emptied = replace(table, rows=frozenset(row for row in table.rows if row[0] != old))
        changes.append((f"TRUNCATE PARTITION p{old}", emptied))
        if len(held) > 1:
            changes.append((f"DROP PARTITION p{old}", replace(emptied, partitions=held - {old})))
        return changes


def _rows_if_any(db: Session, sql: str) -> list[Row] | None:
    """None if there is no such table."""
    try:
        return db.rows(sql)
    except pymysql.ProgrammingError as error:
        if error.args[0] == NO_SUCH_TABLE:
            return None
        raise


def _read(db: Session, name: str) -> TableState | None:
    if (rows := _rows_if_any(db, f"SELECT part, id FROM {name}")) is None:
        return None
    if len(set(rows)) != len(rows):
        raise AuditError(f"{name} has a row twice: {rows}")
    definition = db.rows(f"SHOW CREATE TABLE {name}")[0][1]
    columns = tuple(re.findall(r"^  `(\w+)`", definition, re.MULTILINE))
    partitions = frozenset(map(int, re.findall(r"PARTITION `p(\d+)`", definition)))
    return TableState(name, columns, partitions, frozenset(rows))
