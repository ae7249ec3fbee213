"""Backup, restore, and the way up from the embedded store."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from drivers import small_disk
from harness import store_command as store
from harness.server import unique_name
from harness.tables import names, order_digest

BY_HASH = " PARTITION BY HASH (id) PARTITIONS 3"


def fill(db, orders):
    orders.load(db)
    db.run("ALTER TABLE order_line ENGINE=HBASE")
    db.run("DELETE FROM order_line ORDER BY line_id LIMIT 7")
    db.run(f"CREATE TABLE parted (id INT AUTO_INCREMENT KEY) ENGINE=HBASE{BY_HASH}")
    db.run("INSERT INTO parted SELECT seq FROM seq_1_to_50")
    db.run("CREATE TABLE keyless (big LONGBLOB) ENGINE=HBASE")
    db.run("INSERT INTO keyless VALUES (REPEAT('x', 3000000)), (''), (NULL)")
    db.run("CREATE TABLE `nothing-yet` (id INT) ENGINE=HBASE")


def digest(db):
    return order_digest(db), {name: db.checksum(f"`{name}`") for name in names(db)}


def check_restored(server, database, expected):
    with server.connect() as db:
        db.run(f"CREATE DATABASE IF NOT EXISTS {database}")
        db.run(f"USE {database}")
        assert digest(db) == expected
        db.run("INSERT INTO parted VALUES (NULL)")
        assert db.value("SELECT LAST_INSERT_ID()") > 50
        db.run("INSERT INTO keyless VALUES ('new')")
        assert db.value("SELECT COUNT(*) FROM keyless") == 4


def copy(*flags):
    return store.run("copy", *flags, "--execute", "--json").json()


def test_restore_after_the_store_is_lost(new_server, hbase_uri, orders, tmp_path):
    server, backup = new_server(hbase_uri=hbase_uri), tmp_path / "backup.sqlite"
    with server.fresh_database() as db:
        fill(db, orders)
        expected = digest(db)
        assert "--execute" in store.run("copy", *store.of(server, "from"), "--to", backup).output
        assert not backup.exists()
        assert len(copy(*store.of(server, "from"), "--to", backup)["tables"]) == 4
        db.run("ALTER TABLE keyless ADD later INT")
        db.run("DROP TABLE parted")
        db.run("CREATE TABLE younger ENGINE=HBASE SELECT 1 AS id")
    server.stop()
    for file in server.datadir.glob("coldbase.sqlite*"):
        file.unlink()
    server.namespace = unique_name("restored")
    copy("--from", backup, *store.of(server, "to"))
    server.restart(f"--hbase-namespace={server.namespace}")
    with server.connect(db.database) as after:
        assert "younger" in after.error("SELECT * FROM younger")[1]
        after.run("DROP TABLE younger")
    check_restored(server, db.database, expected)


def test_from_the_embedded_store_to_hbase(new_server, hbase, orders):
    server = new_server()
    with server.fresh_database() as db:
        fill(db, orders)
        expected = digest(db)
    source = store.of(server, "from")
    server.hbase_uri = hbase.uri
    server.restart()
    with server.connect(db.database) as early:
        assert names(early) == sorted(expected[1])
        assert "coldbase store copy" in early.error("SELECT * FROM keyless")[1]
    assert "coldbase store copy" in server.error_log.read_text()
    server.stop()
    copy(*source, *store.of(server, "to"))
    server.start()
    check_restored(server, db.database, expected)


def test_chosen_tables_and_cells_go_to_another_namespace(pair, a, new_server, hbase, tmp_path):
    a.run("CREATE TABLE log_a ENGINE=HBASE SELECT 1 AS id")
    a.run("CREATE TABLE secret ENGINE=HBASE SELECT 2 AS id")
    a.run("CREATE TABLE log_cells (id INT KEY, n INT, KEY (n)) ENGINE=HBASE LAYOUT=CELLS")
    a.run("INSERT INTO log_cells SELECT seq, -seq FROM seq_1_to_3000")
    expected = a.checksum("log_cells")
    chosen = [*store.of(pair[0], "from"), f"--table={a.database}.log_*"]
    backup = tmp_path / "backup.sqlite"
    copy(*chosen, "--to", backup)
    direct, by_file = (new_server(hbase_uri=hbase.uri) for _ in range(2))
    copy(*chosen, *store.of(direct, "to"))
    a.run(f"DROP DATABASE {a.database}")
    copy("--from", backup, *store.of(by_file, "to"))
    for server in (direct, by_file):
        with server.connect() as db:
            assert db.checksum(f"{a.database}.log_cells") == expected
            db.run(f"USE {a.database}")
            assert names(db) == ["log_a", "log_cells"]
            assert db.value("SELECT id FROM log_cells FORCE INDEX (n) WHERE n = -17") == 17
            db.run("DELETE FROM log_cells WHERE id > 1")


def test_a_copy_is_of_one_instant(pair, a, tmp_path):
    for name in ("credit", "debit"):
        a.run(f"CREATE TABLE {name} (id INT KEY) ENGINE=HBASE SELECT seq AS id FROM seq_1_to_9000")
    done = threading.Event()

    def book():
        for id_ in range(10_000, 10**9):
            a.run("BEGIN")
            a.run(f"INSERT INTO credit VALUES ({id_})")
            a.run(f"INSERT INTO debit VALUES ({id_})")
            a.run("COMMIT")
            if done.is_set():
                return

    with ThreadPoolExecutor() as pool:
        booking = pool.submit(book)
        try:
            for n in range(4):
                backup = tmp_path / f"{n}.sqlite"
                copy(*store.of(pair[0], "from"), f"--table={a.database}.*", "--to", backup)
                credit, debit = store.run("list", "--store", backup, "--json").json()["tables"]
                assert credit["rows"] == debit["rows"] >= 9000
        finally:
            done.set()
        booking.result()


def test_a_killed_copy_leaves_no_table_and_can_be_repeated(pair, a, tmp_path):
    a.run("CREATE TABLE t ENGINE=HBASE SELECT seq FROM seq_1_to_50000")
    backup = tmp_path / "backup.sqlite"
    flags = [*store.of(pair[0], "from"), f"--table={a.database}.t", "--to", backup]
    assert store.attempt("copy", *flags, "--execute", crash_at="copy-staged").status != 0
    assert store.run("list", "--store", backup, "--json").json()["tables"] == []
    assert copy(*flags)["tables"][0]["rows"] == 50000
    assert "already has" in store.refusal("copy", *flags, "--execute")


def test_a_damaged_backup_restores_nothing(pair, a, tmp_path):
    a.run("CREATE TABLE t ENGINE=HBASE SELECT seq, MD5(seq) FROM seq_1_to_50000")
    backup, target = tmp_path / "backup.sqlite", tmp_path / "target.sqlite"
    copy(*store.of(pair[0], "from"), f"--table={a.database}.t", "--to", backup)
    damaged = bytearray(backup.read_bytes())
    damaged[len(damaged) // 2 + 2000] ^= 1
    backup.write_bytes(damaged)
    assert "checksum" in store.refusal("copy", "--from", backup, "--to", target, "--execute")
    assert store.run("list", "--store", target, "--json").json()["tables"] == []


@pytest.mark.parametrize("content", ["absent", "text", "another database"])
def test_a_file_that_is_no_store_is_refused_and_left_alone(pair, a, tmp_path, content):
    file = tmp_path / "file"
    if content == "text":
        file.write_text("Not a store.\n" * 100)
    elif content == "another database":
        sqlite3.connect(file).execute("CREATE TABLE theirs (x)").connection.close()
    before = file.exists() and file.read_bytes()
    assert str(file) in store.refusal("copy", "--from", file, "--to", tmp_path / "to", "--execute")
    if before:
        a.run("CREATE TABLE t (id INT) ENGINE=HBASE")
        source = [*store.of(pair[0], "from"), f"--table={a.database}.t"]
        assert str(file) in store.refusal("copy", *source, "--to", file, "--execute")
    assert (file.exists() and file.read_bytes()) == before
    assert not (tmp_path / "to").exists()


def test_a_mistyped_source_is_refused(pair, a, hbase, tmp_path):
    a.run("CREATE TABLE t (id INT) ENGINE=HBASE")
    to = ["--to", tmp_path / "to", "--execute"]
    assert "no table" in store.refusal("copy", *store.of(pair[0], "from"), "--table=no.such", *to)
    assert "nowhere" in store.refusal("copy", "--from", hbase.uri, "--namespace=nowhere", *to)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.store("embedded")
@pytest.mark.parametrize("flags", [[], ["--execute"]])
def test_a_missing_directory_is_not_created(server, db, tmp_path, flags):
    db.run("CREATE TABLE t (id INT) ENGINE=HBASE")
    source = [*store.of(server, "from"), f"--table={db.database}.t"]
    errors = store.refusal("copy", *source, "--to", tmp_path / "missing" / "x.sqlite", *flags)
    assert f"there is no directory {tmp_path / 'missing'};" in errors
    assert not (tmp_path / "missing").exists()


@pytest.mark.store("embedded")
@pytest.mark.skipif(not small_disk.can_mount(), reason=small_disk.NEEDS_ROOT)
def test_a_full_disk_is_named_and_keeps_no_empty_backup(server, db, tmp_path):
    db.run("CREATE TABLE t ENGINE=HBASE SELECT seq, SHA2(seq, 512) AS noise FROM seq_1_to_50000")
    db.run("CREATE TABLE small ENGINE=HBASE SELECT 1 AS id")
    source = [*store.of(server, "from"), f"--table={db.database}.t"]
    with small_disk.SmallDisk(tmp_path, megabytes=32) as disk:
        new, old = disk.path / "new.sqlite", disk.path / "old.sqlite"
        copy(*store.of(server, "from"), f"--table={db.database}.small", "--to", old)
        for free_bytes in (1 << 20, 100 << 10, 20 << 10, 0):
            disk.fill(free_bytes)
            errors = store.refusal("copy", *source, "--to", new, "--execute", "--timeout=2")
            assert f"the disk that holds {new} has no room" in errors
            assert "PURGE" not in errors
            assert list(disk.path.glob("new.sqlite*")) == []
        store.refusal("copy", *source, "--to", old, "--execute", "--timeout=2")
        disk.free()
        assert len(store.run("list", "--store", old, "--json").json()["tables"]) == 1
        assert copy(*source, "--to", new)["tables"][0]["rows"] == 50000
