"""After a kill in DDL, a partitioned table is whole under one name, or was never made."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import figures, waiting
from harness.tables import files, names

BY_HASH = "PARTITION BY HASH (id) PARTITIONS 3"
# Two statements, since MariaDB ignores the PARTITION BY of a CREATE that selects from seq_1_to_30.
CREATE = f"CREATE TABLE t (id INT KEY) ENGINE=HBASE {BY_HASH}"
FILL = "INSERT INTO t SELECT seq FROM seq_1_to_30"
SWAP = "RENAME TABLE t TO w, v TO t, w TO v"
PATH_TOO_LONG = 1680
on_embedded = pytest.mark.store("embedded")


@pytest.fixture
def tables(db):
    db.run(CREATE)
    db.run(FILL)
    db.run("CREATE TABLE v (id INT KEY) ENGINE=HBASE SELECT seq id FROM seq_1_to_5")


def recovered(server, db, point, sql):
    server.crash_at(point, lambda session: session.run(sql), db.database)
    server.start()
    return server.connect(db.database)


def visible_counts(db):
    return {name: db.value(f"SELECT COUNT(id) FROM {name}") for name in names(db)}


def counts(db):
    """The rows of each table. Asserts that the store holds no others."""
    found = visible_counts(db)
    stored = figures.stored_tables(db)
    assert {part["TABLE_NAME"] for part in stored} == found.keys()
    assert sum(part["TABLE_ROWS"] for part in stored) == sum(found.values())
    return found


@on_embedded
@pytest.mark.usefixtures("tables")
@pytest.mark.parametrize("point", ["created:1", "created:3", "committing", "committed"])
def test_a_killed_create_leaves_nothing(server, db, point):
    create = f"CREATE TABLE u (id INT KEY) ENGINE=HBASE {BY_HASH} SELECT * FROM t"
    with recovered(server, db, point, create) as after:
        assert counts(after) == {"t": 30, "v": 5}
        assert not list((server.datadir / db.database).glob("u.*"))
        assert after.run(create) == 30


@pytest.mark.store("hbase")
def test_undoing_a_create_spares_partitions_that_it_did_not_make(new_server, hbase_uri):
    server = new_server(hbase_uri=hbase_uri)
    db = server.fresh_database()
    db.run(CREATE)
    db.run(FILL)
    server.stop()
    folder = server.datadir / db.database
    for file in folder.glob("t.*"):
        file.unlink()
    # With neither its files nor its store in sight, the server takes the name for free.
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor() as pool:
        server.hbase_uri = f"hbase+rpc://127.0.0.1:{silent.getsockname()[1]}"
        server.start()
        pool.submit(server.connect(db.database).run, CREATE)
        waiting.until((folder / "t.par").exists, "the CREATE has begun")
        server.kill9()
    server.hbase_uri = hbase_uri
    server.start()
    with server.connect(db.database) as after:
        assert after.value("SELECT COUNT(id) FROM t") == 30


@pytest.mark.usefixtures("tables")
@pytest.mark.parametrize(
    ("point", "rename"),
    [
        ("name-queued", "RENAME TABLE t TO w"),
        ("name-queued", "ALTER TABLE t RENAME w"),
        ("naming", SWAP),
        ("name-queued:3", SWAP),
    ],
)
def test_a_killed_rename_is_undone(server, db, point, rename):
    with recovered(server, db, point, rename) as after:
        assert counts(after) == {"t": 30, "v": 5}
        after.run(SWAP)
        assert counts(after) == {"t": 5, "v": 30}


@pytest.mark.usefixtures("tables")
def test_a_failed_rename_leaves_no_files_under_the_new_name(server, db):
    db.error("RENAME TABLE t TO w, absent TO x")
    db.error("RENAME TABLE t TO absent.w")
    assert counts(db) == {"t": 30, "v": 5}
    assert not list((server.datadir / db.database).glob("w.*"))


@on_embedded
@pytest.mark.parametrize("rename", ["RENAME TABLE t TO {}", "ALTER TABLE t RENAME {}"])
def test_a_rename_that_fails_at_a_later_partition_is_undone(server, db, rename):
    # Each of these letters takes five bytes of a path, which may have 512.
    database, target, partition = "库" * 41, "表" * 45, "区" * 20
    db.run(f"CREATE DATABASE {database}")
    with server.connect(database) as far:
        far.run(
            "CREATE TABLE t (id INT KEY) ENGINE=HBASE PARTITION BY HASH (id) "
            f"(PARTITION p, PARTITION {partition})"
        )
        far.run(FILL)
        assert far.error(rename.format(target))[0] == PATH_TOO_LONG
        assert names(far) == ["t"]
        assert far.value("SELECT COUNT(id) FROM t") == 30
        [folder] = server.datadir.glob("@5e93*")
        assert files(server, folder.name) == ["t.frm", "t.par"]
    db.run(f"DROP DATABASE {database}")


@on_embedded
@pytest.mark.usefixtures("tables")
@pytest.mark.parametrize("point", ["naming", "name-queued", "name-applied"])
def test_a_killed_instant_alter_with_a_rename_is_finished(server, db, point):
    with recovered(server, db, point, "ALTER TABLE t ADD x INT DEFAULT 2, RENAME u") as after:
        assert counts(after) == {"u": 30, "v": 5}
        assert after.value("SELECT SUM(x) FROM u") == 60


@on_embedded
@pytest.mark.usefixtures("tables")
@pytest.mark.parametrize("point", ["committed", "naming", "name-queued", "name-applied"])
@pytest.mark.parametrize("name", ["t", "v"])
def test_a_killed_alter_into_another_database_spares_a_namesake_there(server, db, name, point):
    before = counts(db)
    with server.fresh_database() as other:
        other.run(f"CREATE TABLE {name} (id INT KEY) ENGINE=HBASE PARTITION BY KEY () PARTITIONS 4")
        other.run(f"INSERT INTO {name} SELECT seq FROM seq_1_to_40")
    alter = f"ALTER TABLE {name} ADD x INT, RENAME {other.database}.u"
    with recovered(server, db, point, alter) as after, server.connect(other.database) as there:
        if point == "committed":
            assert (counts(after), counts(there)) == (before, {name: 40})
            return
        assert counts(there) == {name: 40, "u": before[name]}
        rest = {table: rows for table, rows in before.items() if table != name}
        assert counts(after) == rest


@on_embedded
@pytest.mark.usefixtures("tables")
def test_a_killed_rename_that_disables_keys_keeps_the_triggers(server, db):
    db.run("CREATE TRIGGER doubling BEFORE INSERT ON t FOR EACH ROW SET NEW.id = 2 * NEW.id")
    with recovered(server, db, "name-queued", "ALTER TABLE t RENAME u, DISABLE KEYS") as after:
        assert counts(after) == {"t": 30, "v": 5}
        after.run("INSERT INTO t VALUES (50)")
        assert after.value("SELECT MAX(id) FROM t") == 100


@on_embedded
def test_drop_database_takes_what_a_killed_discovery_left(server, db):
    folder = server.datadir / db.database
    for name in ("t.par", "t.par.new", "t.frm.new", "notes.new"):
        (folder / name).touch()
    assert "not empty" in db.error(f"DROP DATABASE {db.database}")[1]
    assert [file.name for file in folder.iterdir()] == ["notes.new"]
