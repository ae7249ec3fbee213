"""Tiering a table and moving its rows, through the engine's SQL interface.

`table` is a name in the session's database.
"""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pymysql

from sandbox.session import Session

MARK = "coldbase_tiered"
# The table is busy, the move lost a deadlock, or another move or DDL came first.
PICK_AGAIN = (1205, 1213, 1412)
RETRY_SECONDS = 60


@contextmanager
def unlogged(db: Session) -> Iterator[None]:
    logged = db.value("SELECT @@sql_log_bin")
    db.run("SET sql_log_bin = 0")
    try:
        yield
    finally:
        if db.connection.open:
            db.run(f"SET sql_log_bin = {logged}")


def tier(db: Session, table: str) -> None:
    with unlogged(db):
        db.run(f"ALTER TABLE `{table}` ADD CONSTRAINT {MARK} CHECK (coldbase_tiered())")


def untier(db: Session, table: str) -> None:
    """Drops the mark. The engine refuses that until every cold row has been moved to "hot"."""
    with unlogged(db):
        db.run(f"ALTER TABLE `{table}` DROP CONSTRAINT {MARK}")


def status(db: Session, table: str) -> dict[str, Any] | None:
    """The engine's figures for the table, or None if it is not tiered."""
    text = db.value("SELECT coldbase_tier_status(DATABASE(), %s)", [table])
    return None if text is None else json.loads(text)


def rows_in(db: Session, table: str, tier: str) -> int:
    """How many rows are "hot" or "cold"."""
    return int(db.value(f"SET STATEMENT hbase_tier = {tier} FOR SELECT COUNT(*) FROM `{table}`"))


def move(db: Session, table: str, where: str = "TRUE", to: str = "cold") -> int:
    """Moves the rows that match to the tier `to`, and returns how many moved."""
    deadline = time.monotonic() + RETRY_SECONDS
    while True:
        try:
            return move_once(db, table, where, to)
        except pymysql.DatabaseError as error:
            if error.args[0] not in PICK_AGAIN or time.monotonic() > deadline:
                raise
        time.sleep(0.02)


def fold(db: Session, table: str) -> None:
    """Removes from the cold part the rows that tombstones hide."""
    move(db, table, "FALSE")


def move_once(db: Session, table: str, where: str, to: str, limit: int = 1_000_000) -> int:
    """As `move`, but the errors in PICK_AGAIN are raised."""
    source = {"cold": "HOT", "hot": "COLD"}[to]
    [(column, *_), *_] = db.rows(f"SHOW COLUMNS FROM `{table}`")
    db.rows(
        f"SET STATEMENT hbase_tier = {source} FOR SELECT SUM(picked) FROM"
        f" (SELECT coldbase_pick(`{column}`) AS picked"
        f" FROM `{table}` WHERE {where} LIMIT {limit}) x"
    )
    return int(db.value("SELECT coldbase_move(DATABASE(), %s, %s)", [table, to]))
