"""After kill -9 at any moment of an ALTER, there is the old table or the new one, whole.

The crash points take turns on the two stores. COLDBASE_SOAK=N, above 1, tries each on both, and
makes N times as many random kills.
"""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from harness.server import CONNECTION_LOST
from harness.tables import files, order_digest, status
from sandbox.errors import ScriptError

SOAK = int(os.environ.get("COLDBASE_SOAK", "1"))
UNKNOWN_TABLE = 1051

COPYING = ["created", "blocks-written", "committing", "committed"]
STEP = ["naming", "name-queued"]
ENDING = ["describing", "ddl-decided", "name-applied"]
NAMING = STEP + ENDING
POINTS = {
    ("InnoDB", "HBASE"): COPYING + NAMING,
    ("HBASE", "InnoDB"): NAMING,
    # The old table steps aside, the new one takes its name, and the old one is dropped.
    ("HBASE", "HBASE"): COPYING + [f"{at}:{step}" for step in (1, 2, 3) for at in STEP] + ENDING,
}
STEPS = [(*engines, point) for engines, points in POINTS.items() for point in points]


class Move:
    """An ALTER of order_line in a fresh database. The new table is told by its comment."""

    def __init__(self, server, orders, source, target):
        self.server, self.source, self.target = server, source, target
        with server.fresh_database() as db:
            self.database = db.database
            orders.load(db)
            self.digest = order_digest(db)
            if source != "InnoDB":
                db.run(f"ALTER TABLE order_line ENGINE={source}")
        self.work_tables = []

    def run(self, db):
        suffix = f"{self.server.pid:x}-{db.connection.thread_id():x}"
        self.work_tables = [f"#sql-alter-{suffix}", f"#sql-backup-{suffix}"]
        db.run(f"ALTER TABLE order_line ENGINE={self.target}, COMMENT='new', ALGORITHM=COPY")

    def recover(self):
        """Starts the server and checks the table. Returns whether it is the new one."""
        left = [name for name in files(self.server, self.database) if name.startswith("#sql")]
        assert {name.partition(".")[0] for name in left} <= set(self.work_tables)
        self.server.start()
        with self.server.connect(self.database) as db:
            is_new = self.check(db)
            # The server asks every engine for a name that has no file, so this looks in the store.
            for name in self.work_tables:
                assert db.error(f"DROP TABLE `#mysql50#{name}`")[0] == UNKNOWN_TABLE
            self.run(db)
            assert self.check(db)
            db.run(f"ALTER TABLE order_line ENGINE={self.source}, COMMENT=''")
            assert not self.check(db)
        return is_new

    def check(self, db):
        table = status(db, "order_line")
        is_new = table["Comment"] == "new"
        assert table["Engine"] == (self.target if is_new else self.source), table["Comment"]
        assert order_digest(db) == self.digest
        own_files = ["order_line.ibd"] if table["Engine"] == "InnoDB" else []
        assert files(self.server, self.database) == ["order_line.frm", *own_files]
        return is_new


def kill_at_step(server, orders, source, target, point):
    move = Move(server, orders, source, target)
    server.crash_at(point, move.run, move.database)
    assert move.recover() == (point not in COPYING)


@pytest.mark.store("embedded")
@pytest.mark.parametrize("step", STEPS if SOAK > 1 else STEPS[::2], ids=" ".join)
def test_a_kill_at_each_step_on_the_embedded_store(server, orders, step):
    kill_at_step(server, orders, *step)


@pytest.mark.store("hbase")
@pytest.mark.parametrize("step", STEPS if SOAK > 1 else STEPS[1::2], ids=" ".join)
def test_a_kill_at_each_step_on_hbase(server, orders, step):
    kill_at_step(server, orders, *step)


@pytest.mark.store("embedded")
@pytest.mark.parametrize("step", range(1, 7) if SOAK > 1 else (2, 5))
def test_a_killed_alter_of_partitions_leaves_nothing_behind(server, step):
    with server.fresh_database() as db:
        db.run("CREATE TABLE t (id INT KEY) ENGINE=HBASE PARTITION BY HASH (id) PARTITIONS 2")
        db.run("INSERT INTO t VALUES (1), (2)")
    alter = "ALTER TABLE t COMMENT='new', ALGORITHM=COPY"
    server.crash_at(f"naming:{step}", lambda session: session.run(alter), db.database)
    server.start()
    with server.connect(db.database) as again:
        assert again.rows("SELECT id FROM t ORDER BY id") == [(1,), (2,)]
        again.run("DROP TABLE t")
        left = (
            "SELECT table_name FROM information_schema.hbase_tables WHERE table_schema = SCHEMA()"
        )
        assert again.rows(left) == []


@pytest.mark.parametrize(("source", "target"), POINTS)
def test_a_kill_at_a_random_moment(server, orders, source, target):
    move = Move(server, orders, source, target)
    with server.connect(move.database) as db:
        started = time.monotonic()
        move.run(db)
        duration = time.monotonic() - started
        db.run(f"ALTER TABLE order_line ENGINE={source}, COMMENT=''")

    moments = random.Random(f"{server.store} {source} {target}")
    for _ in range(SOAK):
        acknowledged = False
        with server.connect(move.database) as db, ThreadPoolExecutor() as pool:
            alter = pool.submit(move.run, db)
            time.sleep(moments.uniform(0.1, 1.1) * duration)
            server.kill9()
            if error := alter.exception():
                assert error.args[0] in CONNECTION_LOST
            else:
                acknowledged = True
        assert move.recover() or not acknowledged


@pytest.mark.store("embedded")
def test_a_second_kill_during_recovery(server, orders):
    move = Move(server, orders, "HBASE", "HBASE")
    server.crash_at("naming:2", move.run, move.database)
    with (
        mock.patch.dict(os.environ, COLDBASE_CRASH_AT="naming:2"),
        pytest.raises(ScriptError, match="crash point naming:2"),
    ):
        server.start()
    assert move.recover()


@pytest.mark.store("hbase")
def test_recovery_while_pointed_at_another_store(new_server, hbase_uri, orders):
    server = new_server(hbase_uri=hbase_uri)
    move = Move(server, orders, "InnoDB", "HBASE")
    server.crash_at("naming", move.run, move.database)
    server.hbase_uri = ""
    server.start()
    with server.connect(move.database) as db:
        assert "hbase_uri" in db.error("SELECT * FROM order_line")[1]
    server.hbase_uri = hbase_uri
    assert move.recover()


@pytest.mark.store("embedded")
def test_a_kill_during_a_swap_undoes_it(server):
    with server.fresh_database() as db:
        database = db.database
        db.run("CREATE TABLE a ENGINE=HBASE SELECT 1 AS id")
        db.run("CREATE TABLE b ENGINE=HBASE SELECT 2 AS id")
    swap = "RENAME TABLE a TO spare, b TO a, spare TO b"
    server.crash_at("name-queued:3", lambda db: db.run(swap), database)
    server.start()
    with server.connect(database) as db:
        assert db.rows("SELECT a.id, b.id FROM a, b") == [(1, 2)]
        db.run(swap)
        assert db.rows("SELECT a.id, b.id FROM a, b") == [(2, 1)]


def test_a_kill_during_a_checkpoint_keeps_acknowledged_rows(new_server, hbase_uri):
    # With other tests' entries in its journal, a server might reach the point as it starts.
    server = new_server(hbase_uri=hbase_uri)
    with server.fresh_database() as db:
        database = db.database
        db.run("CREATE TABLE t (id INT PRIMARY KEY, body MEDIUMBLOB) ENGINE=HBASE")
    acknowledged = []

    def fill_journal(db):
        for number in range(50):
            body = random.Random(number).randbytes(200_000)
            db.run("INSERT INTO t VALUES (%s, UNHEX(%s))", [number, body.hex()])
            acknowledged.append((number, body))

    server.crash_at("checkpoint-written", fill_journal, database)
    server.start()
    with server.connect(database) as db:
        assert acknowledged
        assert db.rows("SELECT * FROM t ORDER BY id")[: len(acknowledged)] == acknowledged
