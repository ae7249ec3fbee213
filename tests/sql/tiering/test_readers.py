"""A transaction whose snapshot is older than a step of a move gets each row once, or error 1412."""

import re

import pytest

from harness import scenes
from harness.tap import Tap, is_change
from harness.traffic import COLUMNS, rows_unless_too_old

pytestmark = pytest.mark.store("embedded")

BEGINNINGS = [
    ["START TRANSACTION WITH CONSISTENT SNAPSHOT"],
    ["BEGIN", "SELECT * FROM other_innodb"],
    ["BEGIN", "SELECT * FROM other_hbase"],
]
MOVES = {
    "rotate": scenes.RotateList,
    "rotate with a split": scenes.RotateRange,
    "archive": scenes.Archive,
    "restore partition": scenes.RestorePartition,
    "restore rows": scenes.RestoreRows,
    "restore staged": scenes.RestoreStaged,
    "table out": scenes.TableOut,
    "table back": scenes.TableBack,
}


class Moments:
    """A tap's `watch` that calls `visit` before each change, unless the table is locked."""

    def __init__(self, visit):
        self.visit = visit
        self.locked = False

    def __call__(self, statement):
        changes = is_change(statement) and not re.match(r"[^(]*coldbase_ledger", statement)
        locks = statement.startswith("LOCK TABLES") and statement.endswith("WRITE")
        if (changes or locks) and not self.locked:
            self.visit(statement)
        self.locked = locks or (self.locked and statement != "UNLOCK TABLES")


class OldReaders:
    """At each moment, one transaction from each earlier moment reads for the first time."""

    def __init__(self, scene, beginning, moments):
        self.scene, self.beginning, self.moments_left = scene, beginning, moments
        self.waiting = []
        self.idle = []
        self.answers = 0

    def visit(self, statement):
        for since, sessions in self.waiting:
            # A move that has to start again takes more steps than were counted.
            if sessions:
                when = f"from before {since[:70]!r}, read before {statement[:70]!r}"
                self.read(sessions.pop(), when)
        self.moments_left -= 1
        self.waiting.append((statement, [self.begin() for _ in range(self.moments_left)]))

    def begin(self):
        db = self.idle.pop() if self.idle else self.scene.server.connect(self.scene.database)
        for statement in self.beginning:
            db.run(statement)
        return db

    def read(self, db, when):
        rows = rows_unless_too_old(db, f"SELECT {COLUMNS} FROM {self.scene.view}")
        db.run("ROLLBACK")
        self.idle.append(db)
        if rows is not None:
            self.answers += 1
            try:
                self.scene.traffic.model.checker()(rows)
            except AssertionError as error:
                raise AssertionError(f"{self.beginning[-1]}, {when}: {error}") from None

    def close(self):
        for db in self.idle + [db for _, sessions in self.waiting for db in sessions]:
            db.close()


@pytest.mark.parametrize("move", MOVES)
def test_a_snapshot_from_each_step_is_read_at_each_later_step(server, tmp_path, move):
    scene = MOVES[move](server, tmp_path)
    with scene.db as db:
        db.run("CREATE TABLE other_innodb ENGINE=InnoDB SELECT 1 AS n")
        db.run("CREATE TABLE other_hbase ENGINE=HBASE SELECT 1 AS n")
        # The first move makes the view, and the second shows how many steps there are.
        for _ in range(2):
            scene.advance()
            steps = []
            with Tap(server, Moments(steps.append)) as coldbase:
                coldbase.run(*scene.arguments)

        for beginning in BEGINNINGS:
            scene.advance()
            readers = OldReaders(scene, beginning, len(steps) + 1)
            try:
                with Tap(server, Moments(readers.visit)) as coldbase:
                    coldbase.run(*scene.arguments)
                readers.visit("the end")
            finally:
                readers.close()
            assert readers.answers > 0
        scene.check_finished()
