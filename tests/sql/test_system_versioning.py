"""System-versioned tables, and those that the other MariaDB version made."""

import pytest

from harness.twins import Twins

pytestmark = pytest.mark.store("embedded")

VERSIONED = "WITH SYSTEM VERSIONING"
PARTITIONINGS = ["", "PARTITION BY HASH (id) PARTITIONS 2"]
VERSION_IN_FRM = 51
NOT_FOR_VERSIONED = 4120


def make_as_the_other_version(server, db, newer, partitioning):
    """Makes t, with one current row and one of history."""
    version, end = (101114, "2038-01-19 03:14:07") if newer else (110803, "2037-01-01 00:00:00")
    db.run(f"CREATE TABLE t (id INT PRIMARY KEY, n INT) ENGINE=HBASE {VERSIONED} {partitioning}")
    db.run("SET system_versioning_insert_history = ON, time_zone = '+00:00'")
    db.run(
        "INSERT INTO t (id, n, row_start, row_end) VALUES"
        f" (1, 1, '2020-01-01', '2021-01-01'), (1, 2, '2021-01-01', '{end}.999999')"
    )
    db.run("FLUSH TABLES t")
    with (server.datadir / db.database / "t.frm").open("r+b") as frm:
        frm.seek(VERSION_IN_FRM)
        frm.write(version.to_bytes(4, "little"))


def test_history_is_kept_as_in_innodb(db):
    twins = Twins(db, f"id INT PRIMARY KEY, n INT {VERSIONED}")
    changes = ["INSERT INTO {t} VALUES (1, 1), (2, 2)", "UPDATE {t} SET n = n + 10"]
    for day, change in enumerate([*changes, "DELETE FROM {t} WHERE id = 1"], 1):
        db.run(f"SET timestamp = UNIX_TIMESTAMP('2020-01-0{day}')")
        twins.run(change)
    assert twins.rows("SELECT * FROM {t}") == [(2, 12)]
    assert len(twins.rows("SELECT *, row_end FROM {t} FOR SYSTEM_TIME ALL ORDER BY n")) == 4
    twins.run("DELETE HISTORY FROM {t}")
    assert twins.rows("SELECT * FROM {t} FOR SYSTEM_TIME ALL") == [(2, 12)]


@pytest.mark.parametrize(("source", "target"), [("InnoDB", "HBASE"), ("HBASE", "InnoDB")])
def test_the_server_refuses_a_move(db, source, target):
    db.run(f"CREATE TABLE t (id INT PRIMARY KEY) ENGINE={source} {VERSIONED}")
    assert db.error(f"ALTER TABLE t ENGINE={target}")[0] == NOT_FOR_VERSIONED


@pytest.mark.parametrize("partitioning", PARTITIONINGS)
def test_the_other_versions_table_is_not_taken_for_history(server, db, newer, partitioning):
    make_as_the_other_version(server, db, newer, partitioning)
    db.run("SET system_versioning_alter_history = KEEP")
    refused = ["SELECT * FROM t", "DELETE HISTORY FROM t", "INSERT INTO t VALUES (1, 3)"]
    if partitioning:
        refused.append("ALTER TABLE t ADD PARTITION PARTITIONS 1")
    if not newer:
        refused += ["ALTER TABLE t DROP SYSTEM VERSIONING", "ALTER TABLE t FORCE"]
    for statement in refused:
        assert "for history" in db.error(statement)[1], statement

    if newer:
        assert "FORCE" in db.rows("CHECK TABLE t FOR UPGRADE")[-1][-1]
        db.run("ALTER TABLE t FORCE")
        assert db.rows("SELECT * FROM t") == [(1, 2)]
        assert db.value("SELECT COUNT(*) FROM t FOR SYSTEM_TIME ALL") == 2
    db.run("DROP TABLE t")


@pytest.mark.parametrize(
    "change",
    ["COMMENT 'new'", "ADD KEY (n)", "DISABLE KEYS", "DROP SYSTEM VERSIONING", "ENGINE=Aria"],
)
def test_no_alter_leaves_an_older_table_looking_empty(server, db, newer, change):
    make_as_the_other_version(server, db, newer, "")
    db.run("SET system_versioning_alter_history = KEEP")
    if newer:
        db.run(f"ALTER TABLE t {change}")
    else:
        assert "for history" in db.error(f"ALTER TABLE t {change}")[1]
    if newer and change != "DISABLE KEYS":
        assert db.rows("SELECT * FROM t") == [(1, 2)]
    else:
        assert "for history" in db.error("SELECT * FROM t")[1]


@pytest.mark.parametrize("rotation", ["LIMIT 2 PARTITIONS 5", "LIMIT 1 AUTO"])
def test_history_fills_its_partitions_in_order(db, rotation):
    """If an empty partition seems to be full, the server skips an UPDATE under LOCK TABLES."""
    db.run("SET max_statement_time = 20")
    found = {}
    for engine in ["InnoDB", "HBASE"]:
        db.run(
            f"CREATE OR REPLACE TABLE t (id INT KEY, n INT) ENGINE={engine} {VERSIONED}"
            f" PARTITION BY SYSTEM_TIME {rotation}"
        )
        db.run("INSERT INTO t VALUES (1, 0)")
        db.run("UPDATE t SET n = n + 1")
        db.run("LOCK TABLES t WRITE")
        assert [db.run("UPDATE t SET n = n + 1") for _ in range(3)] == [1, 1, 1]
        db.run("UNLOCK TABLES")
        found[engine] = [db.rows(f"SELECT n FROM t PARTITION (p{i}) ORDER BY n") for i in range(4)]
    assert found["HBASE"] == found["InnoDB"]
