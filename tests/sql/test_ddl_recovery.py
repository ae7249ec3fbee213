"""After a kill in DDL, the tables are as an InnoDB twin has them before or after the statement.

Nothing else is left: no file of a work table, no InnoDB table without a definition, and no stored
table without a SQL table. CI kills a few statements at one step each. COLDBASE_SOAK=2 kills every
statement at every step.
"""

import itertools
import os
import select
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple
from unittest import mock

import pymysql
import pytest

from harness import figures, waiting
from harness.server import CONNECTION_LOST
from harness.tables import files, names
from sandbox.errors import ScriptError

SOAK = int(os.environ.get("COLDBASE_SOAK", "1"))
NO_SUCH_TABLE = 1146
DEADLOCK = 1213
pytestmark = pytest.mark.store("embedded")

RANGE = (
    "PARTITION BY RANGE (id) (PARTITION a VALUES LESS THAN (10),"
    " PARTITION b VALUES LESS THAN (20), PARTITION c VALUES LESS THAN (40))"
)
HASH = "PARTITION BY HASH (id) PARTITIONS 3"
SUBPARTITIONS = (
    "PARTITION BY RANGE (id) SUBPARTITION BY HASH (id) SUBPARTITIONS 2"
    " (PARTITION a VALUES LESS THAN (10), PARTITION b VALUES LESS THAN (40))"
)
LAST = "PARTITION d VALUES LESS THAN (99)"
SPLIT = "PARTITION b VALUES LESS THAN (15), PARTITION x VALUES LESS THAN (20)"


class Case(NamedTuple):
    """A statement, and the partitioning and the engine that table `t` has before it."""

    statement: str
    shape: str = RANGE
    engine: str = "HBASE"


def alter(change, *rest):
    return Case(f"ALTER TABLE t {change}", *rest)


CASES = {
    "add": alter(f"ADD PARTITION ({LAST})"),
    "drop partitions": alter("DROP PARTITION a, b"),
    "split": alter(f"REORGANIZE PARTITION b INTO ({SPLIT})"),
    "merge": alter("REORGANIZE PARTITION a, b INTO (PARTITION b VALUES LESS THAN (20))"),
    "coalesce": alter("COALESCE PARTITION 1", HASH),
    "rebuild": alter("REBUILD PARTITION a, b", SUBPARTITIONS),
    "exchange": alter("EXCHANGE PARTITION c WITH TABLE v"),
    "convert out": alter("CONVERT PARTITION b TO TABLE u"),
    "convert in": alter(f"CONVERT TABLE w TO {LAST}"),
    "partition": alter(HASH, ""),
    "repartition": alter(HASH),
    "unpartition": alter("REMOVE PARTITIONING"),
    "copy": alter("ADD x INT DEFAULT 7, FORCE"),
    "copy and rename": alter("ADD x INT DEFAULT 7, FORCE, RENAME u"),
    "instant": alter("ADD x INT DEFAULT 7"),
    "instant and rename": alter("ADD x INT DEFAULT 7, RENAME u"),
    "move out": alter("ENGINE=InnoDB"),
    "move out subpartitions": alter("ENGINE=InnoDB", SUBPARTITIONS),
    "move out and rename": alter("ENGINE=InnoDB, RENAME u"),
    "move out and partition": alter(f"ENGINE=InnoDB {HASH}", ""),
    "move out and unpartition": alter("ENGINE=InnoDB REMOVE PARTITIONING"),
    "move in": alter("ENGINE=HBASE", RANGE, "InnoDB"),
    "move in and rename": alter("ENGINE=HBASE, RENAME u", RANGE, "InnoDB"),
    "move in and partition": alter(f"ENGINE=HBASE {HASH}", "", "InnoDB"),
    "move in and unpartition": alter("ENGINE=HBASE REMOVE PARTITIONING", RANGE, "InnoDB"),
    "rename": alter("RENAME u"),
    "swap": Case("RENAME TABLE t TO u, v TO t, u TO v"),
    "drop": Case("DROP TABLE t"),
    "create": Case(f"CREATE TABLE u (id INT KEY) ENGINE=HBASE {HASH}"),
}
# These are reached once for each partition or step, and the rest once for each statement.
REPEATED_POINTS = ["created", "proposing", "name-queued", "par-renamed"]
SINGLE_POINTS = [
    "ddl-locked",
    "ddl-begun",
    "committed",
    "describing",
    "ddl-decided",
    "name-applied",
]
IN_CI = [
    ("drop partitions", "name-queued:1"),
    ("merge", "name-queued:2"),
    ("coalesce", "name-queued:3"),
    ("rebuild", "name-queued:3"),
    ("exchange", "name-queued:3"),
    ("exchange", "describing"),
    ("convert out", "describing"),
    ("convert in", "name-queued:1"),
    ("partition", "name-queued:2"),
    ("copy and rename", "name-queued:5"),
    ("move out", "name-queued:2"),
    ("move out and rename", "name-queued:1"),
    ("move in", "name-queued:2"),
    ("rename", "par-renamed:1"),
    ("swap", "par-renamed:1"),
    ("swap", "par-renamed:2"),
    ("swap", "describing"),
]


def fill(db, case, in_innodb=False):
    engine, other = ("InnoDB", "InnoDB") if in_innodb else (case.engine, "HBASE")
    for table, options, rows in [
        ("t", f"ENGINE={engine} {case.shape}", "seq_1_to_30"),
        ("v", f"ENGINE={other}", "seq_33_to_35"),
        ("w", f"ENGINE={other}", "seq_50_to_54"),
    ]:
        db.run(f"CREATE TABLE {table} (id INT KEY) {options}")
        db.run(f"INSERT INTO {table} SELECT seq FROM {rows}")


def contents(db):
    """The rows of each partition of each table."""
    found = {}
    for table in names(db):
        partitions = db.rows(
            "SELECT IFNULL(subpartition_name, partition_name) FROM information_schema.partitions"
            " WHERE table_schema = DATABASE() AND table_name = %s",
            [table],
        )
        for (name,) in partitions:
            source = f"{table} PARTITION ({name})" if name else table
            found[table, name] = db.rows(f"SELECT * FROM {source} ORDER BY id")
    return found


def twin_contents(server, case):
    """What InnoDB tables hold before and after the statement."""
    with server.fresh_database() as db:
        fill(db, case, in_innodb=True)
        before = contents(db)
        db.run(case.statement.replace("HBASE", "InnoDB"))
        return before, contents(db)


def assert_no_remains(server, db):
    found = contents(db)
    stored = [
        (row["TABLE_NAME"], row["SUBPARTITION_NAME"] or row["PARTITION_NAME"])
        for row in figures.stored_tables(db)
    ]
    in_innodb = db.rows(
        "SELECT name FROM information_schema.innodb_sys_tables WHERE name LIKE %s",
        [f"{db.value('SELECT DATABASE()')}/%"],
    )
    assert set(stored) <= found.keys()
    assert len(stored) + len(in_innodb) == len(found), (stored, in_innodb)
    definitions = {f"{table}.frm" for table, _ in found}
    definitions |= {f"{table}.par" for table, partition in found if partition}
    present = files(server, db.value("SELECT DATABASE()"))
    assert {name for name in present if not name.endswith(".ibd")} == definitions


def prepared_database(server, case):
    with server.fresh_database() as db:
        fill(db, case)
        return db.database


def kill_in(server, database, case, point):
    """Returns whether the statement came to that point. If so, the server is down."""
    with mock.patch.dict(os.environ, COLDBASE_CRASH_AT=point):
        server.start()
    process = os.pidfd_open(server.pid)
    try:
        with server.connect(database) as db:
            db.run(case.statement)
    except pymysql.OperationalError as error:
        if error.args[0] not in CONNECTION_LOST:
            raise
        assert select.select([process], [], [], 20)[0]
        server.pid = 0
    finally:
        os.close(process)
    return not server.pid


def check(server, database, case):
    """Starts the server and checks the tables. Returns whether the statement took effect."""
    server.start()
    before, after = twin_contents(server, case)
    with server.connect(database) as db:
        found = contents(db)
        assert found in (before, after)
        assert_no_remains(server, db)
        finished = found == after
        if not finished or before == after:
            db.run(case.statement)
        assert contents(db) == after
        assert_no_remains(server, db)
    return finished


def try_point(server, case, point):
    database = prepared_database(server, case)
    reached = kill_in(server, database, case, point)
    finished = check(server, database, case)
    assert finished or (reached and point not in SINGLE_POINTS[3:])
    return reached


@pytest.mark.parametrize(("name", "point"), IN_CI)
def test_a_kill_leaves_the_old_tables_or_the_new(server, name, point):
    assert try_point(server, CASES[name], point)


@pytest.mark.skipif(SOAK == 1, reason="takes a quarter of an hour; set COLDBASE_SOAK=2")
@pytest.mark.parametrize("name", CASES)
def test_a_kill_at_every_step(server, name):
    for point in SINGLE_POINTS:
        try_point(server, CASES[name], point)
    for point in REPEATED_POINTS:
        for visit in itertools.count(1):
            if not try_point(server, CASES[name], f"{point}:{visit}"):
                break


def test_a_second_kill_while_innodbs_partitions_are_renamed(server):
    case = CASES["move out"]
    database = prepared_database(server, case)
    assert kill_in(server, database, case, "name-queued:1")
    with (
        mock.patch.dict(os.environ, COLDBASE_CRASH_AT="repairing:2"),
        pytest.raises(ScriptError, match="crash point repairing:2"),
    ):
        server.start()
    assert check(server, database, case)


WAITING_ALTERS = "SELECT id FROM information_schema.processlist WHERE state LIKE '%metadata lock'"


@pytest.mark.parametrize("name", ["copy", "split"])
def test_checking_a_partition_does_not_end_another_sessions_alter(server, db, name):
    """The ALTER has copied its rows, and waits for the session that runs the check."""
    case = CASES[name]
    fill(db, case)
    db.run("LOCK TABLES t READ")
    with server.connect(db.database) as other, ThreadPoolExecutor() as pool:
        altered = pool.submit(other.run, case.statement)
        try:
            waiting.until(lambda: db.rows(WAITING_ALTERS), "the rows are copied")
            assert db.rows("ALTER TABLE t CHECK PARTITION a")[-1][-1] == "OK"
        finally:
            db.run("UNLOCK TABLES")
        altered.result()
    assert contents(db) == twin_contents(server, case)[1]
    assert_no_remains(server, db)


def test_statements_that_are_killed_together_are_each_finished(server):
    """Each ALTER has copied its table, and waits for a reader before it swaps the copy in."""
    moves = {"out1": ("HBASE", "InnoDB"), "out2": ("HBASE", "InnoDB"), "in1": ("InnoDB", "HBASE")}
    with server.fresh_database() as reader, ThreadPoolExecutor() as pool:
        for number, (table, (source, _)) in enumerate(moves.items()):
            reader.run(f"CREATE TABLE {table} (id INT KEY) ENGINE={source} {HASH}")
            reader.run(f"INSERT INTO {table} SELECT seq FROM seq_{number}_to_30")
        before = contents(reader)
        reader.run("BEGIN")
        for table, (_, target) in moves.items():
            reader.rows(f"SELECT * FROM {table}")
            pool.submit(server.connect(reader.database).run, f"ALTER TABLE {table} ENGINE={target}")
        waiting.until(lambda: len(reader.rows(WAITING_ALTERS)) == len(moves), "the copies are made")
        server.kill9()
    server.start()
    with server.connect(reader.database) as db:
        assert contents(db) == before
        assert_no_remains(server, db)
        # MariaDB 11.8 waits for the reader before it logs a copy into InnoDB as complete.
        older = db.value("SELECT VERSION()").startswith("10.11.")
        stored = {row["TABLE_NAME"] for row in figures.stored_tables(db)}
        assert stored == ({"in1"} if older else set(moves))


def test_statements_that_queue_for_one_name_leave_nothing_behind(server, db):
    """The server starts the next statement on a name before the engine has ended the last."""
    statements = [
        f"CREATE OR REPLACE TABLE t (id INT KEY) ENGINE=HBASE {HASH}",
        "ALTER TABLE t ADD PARTITION PARTITIONS 1",
        "ALTER TABLE t ENGINE=InnoDB",
        "ALTER TABLE t ENGINE=HBASE",
        "RENAME TABLE t TO u, u TO t",
        "REPLACE INTO t VALUES (1), (2), (3)",
        "DROP TABLE IF EXISTS t",
    ]

    def repeat(statement):
        with server.connect(db.database) as session:
            for _ in range(25):
                try:
                    session.run(statement)
                except pymysql.Error as error:
                    if error.args[0] not in (NO_SUCH_TABLE, DEADLOCK):
                        raise

    with ThreadPoolExecutor(len(statements)) as pool:
        list(pool.map(repeat, statements))
    assert_no_remains(server, db)
