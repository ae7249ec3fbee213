"""On a full disk, DDL leaves the old table or the new one, and can still free space."""

from concurrent.futures import ThreadPoolExecutor

import pymysql
import pytest

from drivers import small_disk
from drivers.small_disk import SmallDisk
from harness import waiting
from harness.server import Server
from harness.tables import files, names, status

ROWS = 120
COLUMNS = "id INT PRIMARY KEY, note VARCHAR(100)"
RANGES = ", ".join(f"PARTITION p{n} VALUES LESS THAN ({10 * n + 1})" for n in range(1, 13))
BY_RANGE = f"PARTITION BY RANGE (id) ({RANGES})"
on_hbase = pytest.mark.store("hbase")


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    if not small_disk.can_mount():
        pytest.skip(small_disk.NEEDS_ROOT)
    with SmallDisk(tmp_path_factory.mktemp("disk")) as mounted:
        yield mounted


@pytest.fixture(scope="module")
def small_servers(disk):
    """By `hbase_uri`. They are stopped before the disk is unmounted."""
    servers = {}
    yield servers
    for server in servers.values():
        server.stop()


@pytest.fixture
def server(disk, small_servers, hbase_uri, store):
    if hbase_uri not in small_servers:
        keep_nothing = ["--hbase-reclaim-delay=0", "--hbase-drop-retention=0"]
        options = [*small_disk.SERVER_OPTIONS, *keep_nothing]
        small_servers[hbase_uri] = Server(disk.server_directory(store), hbase_uri, options)
    small = small_servers[hbase_uri]
    if not small.pid:
        small.start()
    yield small
    disk.free()
    if report := small.crash_report():
        small.stop()
        pytest.fail(report, pytrace=False)


def create(db, engine, partitioning=""):
    db.run(f"CREATE TABLE t ({COLUMNS}) ENGINE={engine} {partitioning}")
    db.run(f"INSERT INTO t SELECT seq, MD5(seq) FROM seq_1_to_{ROWS}")


def contents(db):
    return {
        name: (db.rows(f"SHOW CREATE TABLE {name}"), db.rows(f"SELECT * FROM {name} ORDER BY id"))
        for name in names(db)
    }


def error_of(db, statement):
    try:
        db.run(statement)
    except pymysql.Error as error:
        return error.args[1]
    return None


@pytest.mark.parametrize(
    ("engine", "change"),
    [("HBASE", "FORCE"), ("HBASE", "ENGINE=InnoDB"), ("InnoDB", "ENGINE=HBASE")],
)
def test_a_disk_that_fills_before_the_renames_loses_no_table(server, db, disk, engine, change):
    create(db, engine, "PARTITION BY HASH (id) PARTITIONS 24")
    rows = db.rows("SELECT * FROM t ORDER BY id")
    waits = "SELECT id FROM information_schema.processlist WHERE state LIKE '%metadata lock'"
    with ThreadPoolExecutor() as pool, server.connect(db.database) as reader:
        reader.run("BEGIN")
        reader.rows("SELECT * FROM t")
        altering = pool.submit(error_of, db, f"ALTER TABLE t {change}")
        waiting.until(lambda: reader.rows(waits), "the copy is finished")
        # Enough for the first few renames, if each of them needs space.
        disk.fill(1024)
        reader.run("COMMIT")
        error = altering.result()
    assert db.rows("SELECT * FROM t ORDER BY id") == rows
    # InnoDB needs space to rename its own files, and may fail the statement for that.
    assert error is None or change != "FORCE"
    if error:
        assert f"ENGINE={engine}" in db.rows("SHOW CREATE TABLE t")[0][1]
        disk.free()
        db.run(f"ALTER TABLE t {change}")
        assert db.rows("SELECT * FROM t ORDER BY id") == rows
    assert ("ENGINE=InnoDB" in db.rows("SHOW CREATE TABLE t")[0][1]) == (change == "ENGINE=InnoDB")


@on_hbase
@pytest.mark.parametrize("locked", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        "ADD PARTITION (PARTITION p13 VALUES LESS THAN (200))",
        "DROP PARTITION p1",
        "REORGANIZE PARTITION p1, p2 INTO (PARTITION p2 VALUES LESS THAN (21))",
        "REBUILD PARTITION p1",
        "CONVERT PARTITION p1 TO TABLE v",
        "CONVERT TABLE u TO PARTITION p13 VALUES LESS THAN (200)",
    ],
    ids=lambda change: "-".join(change.split()[:2]),
)
def test_a_partition_change_without_room_changes_nothing(server, db, disk, change, locked):
    create(db, "HBASE", BY_RANGE)
    db.run(f"CREATE TABLE u ({COLUMNS}) ENGINE=HBASE")
    db.run("INSERT INTO u VALUES (150, 'late')")
    before, timeout = contents(db), db.value("SELECT @@lock_wait_timeout")
    for kilobytes in range(12):
        if locked:
            db.run("LOCK TABLES t WRITE, u WRITE")
        disk.fill(1024 * kilobytes)
        error = error_of(db, f"ALTER TABLE t {change}")
        disk.free()
        db.run("UNLOCK TABLES")
        assert db.value("SELECT @@lock_wait_timeout") == timeout
        if not error:
            break
        assert contents(db) == before, kilobytes
        assert "space" in error
        assert files(server, db.database) == ["t.frm", "t.par", "u.frm"]
    assert kilobytes > 0
    assert error is None
    kept = sum(len(rows) for _, rows in contents(db).values())
    assert kept == ROWS + 1 - 10 * change.startswith("DROP")


@on_hbase
def test_a_move_to_hbase_frees_an_almost_full_disk(db, disk):
    create(db, "InnoDB")
    db.run("INSERT INTO t SELECT seq, MD5(seq) FROM seq_1000_to_20000")
    checksum = db.checksum("t")
    disk.fill(4096)
    db.run("ALTER TABLE t ENGINE=HBASE")
    assert (status(db, "t")["Engine"], db.checksum("t")) == ("HBASE", checksum)
    waiting.until(lambda: disk.free_bytes() > 1_000_000, "InnoDB's file is gone")


@on_hbase
def test_a_commit_in_two_phases_needs_no_space(db, disk):
    create(db, "HBASE")
    disk.fill()
    for statement in ("XA START 'x'", "DELETE FROM t", "XA END 'x'", "XA PREPARE 'x'"):
        db.run(statement)
    db.run("XA COMMIT 'x'")
    assert db.value("SELECT COUNT(*) FROM t") == 0


@pytest.mark.store("embedded")
def test_a_drop_frees_the_disk_that_the_embedded_store_has_filled(db, disk):
    create(db, "HBASE")
    db.run("CREATE TABLE big (id INT PRIMARY KEY, body BLOB) ENGINE=HBASE")
    # Megabytes of this are still in SQLite's log when the disk fills.
    db.run("INSERT INTO big SELECT seq, RANDOM_BYTES(1000) FROM seq_1_to_15000")
    disk.fill()
    added = 0
    while not (error := error_of(db, f"INSERT INTO t VALUES ({1000 + added}, 'late')")):
        added += 1
    disk.fill()
    db.run("DROP TABLE big")
    assert db.value("SELECT COUNT(*) FROM t") == ROWS + added
    waiting.until(lambda: disk.free_bytes() > 8_000_000, "the table's space is back")
    db.run("INSERT INTO t VALUES (0, 'room again')")
    assert "space" in error
