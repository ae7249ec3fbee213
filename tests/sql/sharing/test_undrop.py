"""Dropped tables come back."""

import pytest

from harness.server import unique_name
from harness.tables import names
from harness.waiting import until
from sandbox.command import Coldbase

BY_RANGE = (
    " PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (10),"
    " PARTITION high VALUES LESS THAN (100))"
)


@pytest.fixture
def coldbase(server):
    return Coldbase(server.directory / "client.cnf")


def make(db, shape="", name="t"):
    db.run(f"CREATE TABLE {name} (id INT AUTO_INCREMENT KEY, n INT, KEY (n)) ENGINE=HBASE{shape}")
    db.run(f"INSERT INTO {name} VALUES (1, 5), (20, 6)")


def kept(coldbase, db):
    drops = coldbase.run("undrop", "--json").json()["dropped"]
    return [drop for drop in drops if drop["database"] == db.database]


def test_a_table_with_options_comes_back_with_them(db, coldbase):
    make(db, " SNAPSHOTS=NO")
    definition = db.rows("SHOW CREATE TABLE t")
    db.run("DROP TABLE t")
    coldbase.run("undrop", f"{db.database}.t", "--execute")
    assert db.rows("SHOW CREATE TABLE t") == definition
    assert db.rows("SELECT * FROM t ORDER BY id") == [(1, 5), (20, 6)]


@pytest.mark.parametrize("shape", ["", BY_RANGE], ids=["plain", "partitioned"])
@pytest.mark.parametrize(
    "loss",
    [
        "DROP TABLE t",
        "DROP DATABASE {}",
        "CREATE OR REPLACE TABLE t (x INT) ENGINE=HBASE",
    ],
)
def test_a_table_comes_back_whole(db, coldbase, shape, loss):
    make(db, shape)
    definition = db.rows("SHOW CREATE TABLE t")[0][1]
    db.run(loss.format(db.database))
    assert [(drop["table"], drop["rows"]) for drop in kept(coldbase, db)] == [("t", 2)]
    back = ["undrop", f"{db.database}.t", f"--as={db.database}.back"]
    assert "--execute" in coldbase.run(*back).output
    assert len(kept(coldbase, db)) == 1
    coldbase.run(*back, "--execute")
    db.run(f"USE {db.database}")
    assert db.rows("SHOW CREATE TABLE back")[0][1] == definition.replace("`t`", "`back`")
    db.run("INSERT INTO back (n) VALUES (7)")
    assert db.rows("SELECT n, id > 1 FROM back FORCE INDEX (n) WHERE n > 0") == [
        (5, 0),
        (6, 1),
        (7, 1),
    ]
    assert kept(coldbase, db) == []


def test_a_table_that_moved_to_innodb_is_kept(db, coldbase):
    make(db)
    db.run("ALTER TABLE t ENGINE=InnoDB")
    coldbase.run("undrop", f"{db.database}.t", f"--as={db.database}.back", "--execute")
    assert db.checksum("back") == db.checksum("t")


def test_a_dropped_partition_comes_back_as_a_table(db, coldbase):
    make(db, BY_RANGE)
    db.run("ALTER TABLE t DROP PARTITION low")
    assert "--as" in coldbase.attempt("undrop", f"{db.database}.t", "--execute").errors
    coldbase.run("undrop", f"{db.database}.t", f"--as={db.database}.low", "--execute")
    assert (db.rows("SELECT * FROM t"), db.rows("SELECT * FROM low")) == ([(20, 6)], [(1, 5)])


def test_each_drop_of_a_name_is_kept_across_a_restart(server, db, coldbase):
    name = "`it's.a/näme`"
    for n in (1, 2, 3):
        db.run(f"CREATE TABLE {name} ENGINE=HBASE SELECT {n} AS n")
        db.run(f"DROP TABLE {name}")
    server.restart()
    first = kept(coldbase, db)[0]["id"]
    assert "it's.a/näme" in coldbase.run("undrop").output
    coldbase.run("undrop", f"{db.database}.{name}", "--execute")
    coldbase.run(
        "undrop", f"{db.database}.{name}", "--id", first, f"--as={db.database}.u", "--execute"
    )
    with server.connect(db.database) as again:
        assert (again.value(f"SELECT n FROM {name}"), again.value("SELECT n FROM u")) == (3, 1)


def test_what_only_moved_is_not_kept(db, coldbase):
    make(db, BY_RANGE)
    db.run("ALTER TABLE t REORGANIZE PARTITION low, high INTO (PARTITION p VALUES LESS THAN (100))")
    db.run("ALTER TABLE t ADD x INT")
    db.run("ALTER TABLE t REMOVE PARTITIONING")
    db.run("CREATE TEMPORARY TABLE u ENGINE=HBASE SELECT 1 AS n")
    db.run("DROP TABLE u")
    assert kept(coldbase, db) == []


def test_a_drop_is_forgotten_after_the_retention(db, coldbase):
    make(db)
    db.run("DROP TABLE t")
    db.run("SET GLOBAL hbase_drop_retention = 1")
    try:
        until(lambda: kept(coldbase, db) == [], "the drop is forgotten")
    finally:
        db.run("SET GLOBAL hbase_drop_retention = DEFAULT")
    outcome = coldbase.attempt("undrop", f"{db.database}.t", "--execute")
    assert (outcome.status, "hbase_drop_retention" in outcome.errors) == (1, True)
    assert names(db) == []


def test_undrop_needs_privileges(server, db):
    make(db)
    db.run("DROP TABLE t")
    user = unique_name("clerk")
    db.run(f"CREATE USER {user}@localhost")
    db.run(f"GRANT ALL ON {db.database}.* TO {user}@localhost")
    with server.connect(db.database, user=user, password="") as clerk:
        assert "PROCESS" in clerk.error("SELECT * FROM information_schema.HBASE_DROPPED")[1]
        assert "FILE" in clerk.error(f"CREATE TABLE u ENGINE=HBASE UNDROP='{db.database}/t'")[1]


def test_another_server_brings_it_back(pair, a, b):
    make(a, BY_RANGE)
    a.run("DROP TABLE t")
    Coldbase(pair[1].directory / "client.cnf").run("undrop", f"{a.database}.t", "--execute")
    assert a.value("SELECT SUM(n) FROM t") == b.value("SELECT SUM(n) FROM t") == 11
