"""A copy of a server reads its original's tables, and changes them only after a takeover."""

import re
import shutil
import subprocess

import pytest

from drivers import small_disk
from harness.copies import copy_of, take_over
from harness.server import Server
from sandbox.command import Coldbase

pytestmark = pytest.mark.store("hbase")

READ_ONLY = 1290
EAGER = ["--hbase-reclaim-delay=0", "--hbase-write-buffer-size=65536"]
SHAPES = {"plain": "", "parted": " PARTITION BY HASH (id) PARTITIONS 2", "cells": " LAYOUT=CELLS"}
CHANGES = [
    "TRUNCATE {}",
    "UPDATE {} SET n = 0",
    "DELETE FROM {}",
    "INSERT INTO {} VALUES (0, 0)",
    "ALTER TABLE {} ADD note TEXT",
    "ALTER TABLE {} ENGINE=InnoDB",
    "RENAME TABLE {} TO other",
    "DROP TABLE {}",
]


def fill(server, shapes=("plain",)):
    db = server.fresh_database()
    for name in shapes:
        db.run(f"CREATE TABLE {name} (id INT PRIMARY KEY, n INT) ENGINE=HBASE{SHAPES[name]}")
        db.run(f"INSERT INTO {name} SELECT seq, seq FROM seq_1_to_100")
    return db


def total(db, name="plain"):
    return db.value(f"SELECT SUM(n) FROM {name}")


@pytest.mark.parametrize("sharing", [[], ["--hbase-shared"]])
def test_a_copy_changes_nothing(new_server, hbase_uri, sharing):
    original = new_server(*EAGER, *sharing, hbase_uri=hbase_uri)
    db = fill(original, SHAPES)
    db.run("CREATE TABLE loaded (id INT PRIMARY KEY, body CHAR(64)) ENGINE=HBASE")
    db.run("BEGIN")
    db.run("INSERT INTO loaded SELECT seq, SHA2(seq, 256) FROM seq_1_to_20000")

    other = copy_of(original, new_server).connect(db.database)
    for name in SHAPES:
        for change in CHANGES:
            code, message = other.error(change.format(name))
            assert (code, "coldbase takeover" in message) == (READ_ONLY, True), change
        assert total(other, name) == total(db, name) == 5050
    assert other.error(f"DROP DATABASE {db.database}")[0] == READ_ONLY
    assert "stop that server first" in other.error("SET GLOBAL hbase_takeover = MOVE")[1]

    db.run("COMMIT")
    db.run("ALTER TABLE plain ADD later INT DEFAULT 7")
    assert other.value("SELECT COUNT(body) FROM loaded") == 20000
    assert other.value("SELECT MIN(later) FROM plain") == 7


@pytest.mark.parametrize("shape", ["plain", "parted"])
def test_a_takeover_names_the_tables_that_changed_their_engine(new_server, hbase_uri, shape):
    original = new_server(hbase_uri=hbase_uri)
    db = fill(original, [shape])
    for name, engine in [("came", "InnoDB"), ("stayed", "HBASE"), ("hot", "InnoDB")]:
        db.run(f"CREATE TABLE {name} (id INT PRIMARY KEY, n INT) ENGINE={engine}{SHAPES[shape]}")
    original.restart()
    copy = copy_of(original, new_server)
    with original.connect(db.database) as before:
        before.run(f"ALTER TABLE {shape} ENGINE=InnoDB")
        before.run("ALTER TABLE came ENGINE=HBASE")
        before.run("INSERT INTO came VALUES (1, 7)")
    original.stop()

    coldbase = Coldbase(copy.directory / "client.cnf")
    plan, done = coldbase.run("takeover"), coldbase.attempt("takeover", "--execute")
    assert done.status == 1
    for text in (plan.errors, done.errors):
        named = re.findall(rf"{db.database}\.(\w+) (is in another engine|was dropped)", text)
        assert named == [("came", "is in another engine"), (shape, "was dropped")]
    coldbase.run("undrop", f"{db.database}.{shape}", "--execute")
    with copy.connect(db.database) as after:
        after.run("RENAME TABLE came TO stale")
        assert (total(after, "came"), total(after, shape)) == (7, 5050)


def test_a_copy_does_not_change_an_embedded_store_on_another_disk(new_server, tmp_path):
    original = new_server()
    database = fill(original).database
    original.stop()
    for file in list(original.datadir.glob("coldbase.sqlite*")):
        shutil.move(file, tmp_path)
    (original.datadir / "coldbase.sqlite").symlink_to(tmp_path / "coldbase.sqlite")
    original.start()
    copy = copy_of(original, new_server)
    with original.connect(database) as db, copy.connect(database) as other:
        assert other.error("TRUNCATE plain")[0] == READ_ONLY
        db.run("DELETE FROM plain WHERE id = 100")
        assert total(other) == total(db) == 4950


def test_a_takeover_moves_the_right_to_write(new_server, hbase_uri):
    original = new_server(hbase_uri=hbase_uri)
    database = fill(original).database
    original.stop()
    moved = copy_of(original, new_server)
    with moved.connect(database) as db:
        assert db.error("DELETE FROM plain")[0] == READ_ONLY
        assert "copied or moved" in take_over(moved)
        db.run("DELETE FROM plain WHERE id = 100")
    moved.restart()
    original.start()
    with original.connect(database) as old, moved.connect(database) as db:
        assert old.error("TRUNCATE plain")[0] == READ_ONLY
        db.run("DELETE FROM plain WHERE id = 99")
        assert total(old) == 5050 - 199


def test_a_copy_joins_as_a_new_server(new_server, hbase_uri):
    original = new_server("--hbase-shared", hbase_uri=hbase_uri)
    db = fill(original)
    for step in ("XA START 'x'", "UPDATE plain SET n = 2 WHERE id = 1", "XA END 'x'"):
        db.run(step)
    db.run("XA PREPARE 'x'")
    copy = copy_of(original, new_server)
    take_over(copy, "--copy")
    copy.restart()
    with copy.connect(db.database) as other:
        assert other.rows("XA RECOVER") == []
        other.run("DELETE FROM plain WHERE id = 100")
        db.run("XA COMMIT 'x'")
        assert total(other) == total(db) == 4951


def test_a_new_server_takes_over_from_a_lost_one(new_server, hbase_uri):
    lost = new_server(hbase_uri=hbase_uri)
    database = fill(lost).database
    lost.stop()
    successor = new_server(*lost.options, hbase_uri=hbase_uri)
    assert "made by another server" in take_over(successor)
    with successor.connect() as db:
        db.run(f"DELETE FROM {database}.plain WHERE id = 100")
        assert total(db, f"{database}.plain") == 4950


def test_a_restart_a_crash_and_another_path_need_nothing(new_server, hbase_uri, tmp_path):
    server = new_server(hbase_uri=hbase_uri)
    database = fill(server).database

    def elsewhere():
        server.stop()
        server.datadir.rename(tmp_path / "volume")
        server.datadir.mkdir()
        server.options.append(f"--datadir={tmp_path / 'volume'}")

    for key, interruption in enumerate([server.stop, server.kill9, elsewhere]):
        interruption()
        server.start()
        with server.connect(database) as db:
            db.run(f"DELETE FROM plain WHERE id = {key + 1}")
    server.stop()
    shutil.rmtree(tmp_path / "volume")


@pytest.mark.skipif(not small_disk.can_mount(), reason=small_disk.NEEDS_ROOT)
def test_a_snapshot_of_the_device_gives_way(hbase_uri, tmp_path):
    with small_disk.SmallDisk(tmp_path) as disk:
        original = Server(disk.server_directory(), hbase_uri, small_disk.SERVER_OPTIONS)
        with original, fill(original) as db:
            image, mount = tmp_path / "snapshot.img", tmp_path / "snapshot"
            subprocess.run(["/sbin/fsfreeze", "--freeze", disk.path], check=True)
            try:
                subprocess.run(["cp", tmp_path / "disk.img", image], check=True)
            finally:
                subprocess.run(["/sbin/fsfreeze", "--unfreeze", disk.path], check=True)
            mount.mkdir()
            subprocess.run(["mount", "-o", "loop", image, mount], check=True)
            try:
                directory = mount / original.directory.name
                # The script would otherwise stop the original.
                for name in ("pid", "socket", "error.log"):
                    (directory / name).unlink()
                with Server(directory, hbase_uri, original.options) as snapshot:
                    other = snapshot.connect(db.database)
                    assert other.error("TRUNCATE plain")[0] == READ_ONLY
                    db.run("DELETE FROM plain WHERE id = 100")
                    assert total(other) == total(db) == 4950
            finally:
                subprocess.run(["umount", "--lazy", mount], check=True)
                image.unlink()
