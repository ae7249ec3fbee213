"""Servers that are backed up and restored with mariadb-backup."""

import os
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest import mock

import pytest
from pymysql.constants import ER

from harness import packaged
from harness.copies import take_over
from harness.shop import Shop
from harness.waiting import until, until_running
from sandbox.command import Coldbase
from sandbox.errors import ScriptError

SMALL = ("--innodb-log-file-size=8M", "--innodb-buffer-pool-size=16M")


def attempt(*arguments):
    line = [packaged.backup_program(), *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True)


def run(*arguments):
    done = attempt(*arguments)
    assert done.returncode == 0, done.stderr[-3000:]


def backup_line(server, target, *flags):
    login = f"--defaults-file={server.directory / 'client.cnf'}"
    return login, "--backup", f"--target-dir={target}", *flags


def prepare(target, *flags):
    run("--no-defaults", "--prepare", "--use-memory=16M", f"--target-dir={target}", *flags)


def back_up(server, target, *flags):
    run(*backup_line(server, target, *flags))
    prepare(target)
    return target


def copy_back(server, backup):
    server.stop()
    shutil.rmtree(server.datadir)
    run("--no-defaults", "--copy-back", f"--target-dir={backup}", f"--datadir={server.datadir}")


def server_with_rows(new_server, hbase_uri=""):
    server = new_server(*SMALL, hbase_uri=hbase_uri)
    with server.connect() as db:
        db.run("CREATE DATABASE shop")
        db.run("CREATE TABLE shop.cold (id INT PRIMARY KEY) ENGINE=HBASE")
        db.run("INSERT INTO shop.cold VALUES (1), (2)")
    return server


def run_sql(server, statement):
    with server.connect("shop") as db:
        db.run(statement)


def cold_ids(server):
    with server.connect("shop") as db:
        return [id for (id,) in db.rows("SELECT id FROM cold ORDER BY id")]


def links(server):
    return [path for path in server.datadir.rglob("*") if path.is_symlink()]


@contextmanager
def commits_to_both_engines(server):
    """Each transaction adds one row to `hot`, of InnoDB, and the same row to `cold`."""
    stop = threading.Event()

    def write():
        with server.connect("shop") as db:
            for id in range(1000, 1_000_000):
                db.run("BEGIN")
                for table in ("hot", "cold"):
                    db.run(f"INSERT INTO {table} VALUES ({id})")
                db.run("COMMIT")
                if stop.wait(0.002):
                    return

    writer = threading.Thread(target=write)
    writer.start()
    try:
        until(lambda: len(cold_ids(server)) > 2, "the writer has begun")
        yield
    finally:
        stop.set()
        writer.join()


def test_the_embedded_store_is_restored_as_of_the_same_commit_as_innodb(new_server, tmp_path):
    server = server_with_rows(new_server)
    run_sql(server, "CREATE TABLE hot (id INT PRIMARY KEY) SELECT * FROM cold")
    coldbase = Coldbase(server.directory / "client.cnf")
    with server.fresh_database() as db:
        shop = Shop(db, coldbase, None).create()
        shop.run("archive", "--where=id <= 7")
        with commits_to_both_engines(server):
            before = len(cold_ids(server))
            backup = back_up(server, tmp_path / "full")
        shop.run("archive", "--where=id <= 12")
    assert links(server) == []

    copy_back(server, backup)
    server.start()
    with server.connect(db.database) as shop.db:
        shop.check(cold=range(1, 8))
        hot = [id for (id,) in shop.db.rows("SELECT id FROM shop.hot ORDER BY id")]
        assert shop.db.rows("CHECK TABLE shop.cold")[-1][-1] == "OK"
    assert cold_ids(server) == hot
    assert len(hot) > before


def test_what_is_written_after_the_stores_file_was_copied_is_in_the_backup(new_server, tmp_path):
    server = server_with_rows(new_server)
    with (
        server.connect("shop") as db,
        server.connect("shop") as holder,
        ThreadPoolExecutor() as pool,
    ):
        db.run("CREATE TABLE big (id INT PRIMARY KEY, noise BLOB) ENGINE=HBASE")
        # The backup copies the store's file, and then waits for this write before it blocks DDL.
        db.run("CREATE TABLE held (id INT) ENGINE=MyISAM")
        db.run("DO GET_LOCK('held', 0)")
        write = "INSERT INTO held VALUES (GET_LOCK('held', 600))"
        pool.submit(holder.run, write)
        until_running(db, holder, write)
        backup = pool.submit(back_up, server, tmp_path / "full")
        waiting = "SELECT 1 FROM information_schema.processlist WHERE info LIKE 'BACKUP%BLOCK_DDL'"
        try:
            until(lambda: db.rows(waiting), "the backup waits")
            # Enough for SQLite to write its log back, and to start it afresh, more than once.
            for n in range(20):
                db.run(f"INSERT INTO big SELECT {n}000 + seq, RANDOM_BYTES(1024) FROM seq_0_to_999")
            checksum = db.checksum("big")
        finally:
            db.run("DO RELEASE_LOCK('held')")

    copy_back(server, backup.result())
    server.start()
    with server.connect("shop") as db:
        assert db.checksum("big") == checksum


def test_an_incremental_backup_restored_over_a_used_directory_and_a_crash(new_server, tmp_path):
    server = server_with_rows(new_server)
    full, increment = tmp_path / "full", tmp_path / "increment"
    run(*backup_line(server, full))
    run_sql(server, "INSERT INTO cold VALUES (3)")
    run(*backup_line(server, increment, f"--incremental-basedir={full}"))
    prepare(full)
    prepare(full, f"--incremental-dir={increment}")
    run_sql(server, "INSERT INTO cold VALUES (4)")
    server.kill9()

    shutil.copytree(full, server.datadir, dirs_exist_ok=True)
    for _ in range(2):
        with (
            mock.patch.dict(os.environ, COLDBASE_CRASH_AT="backup-file-restored"),
            pytest.raises(ScriptError),
        ):
            server.start()
    server.start()
    assert cold_ids(server) == [1, 2, 3]
    assert (server.datadir / "coldbase.sqlite.before-restore-1").exists()
    run_sql(server, "INSERT INTO cold VALUES (4)")


def test_a_backup_blocks_only_commits_and_a_crash_in_it_is_no_restore(new_server):
    server = server_with_rows(new_server)
    backup = server.connect()
    backup.run("BACKUP STAGE START")
    backup.run("BACKUP STAGE BLOCK_DDL")
    impatient = "SET STATEMENT lock_wait_timeout = 0 FOR INSERT INTO shop.cold VALUES ({})"
    with server.connect() as db:
        db.run(impatient.format(3))
        backup.run("BACKUP STAGE BLOCK_COMMIT")
        assert db.error(impatient.format(5))[0] == ER.LOCK_WAIT_TIMEOUT
    assert links(server)
    server.kill9()
    server.start()
    run_sql(server, "INSERT INTO cold VALUES (4)")
    assert cold_ids(server) == [1, 2, 3, 4]
    assert links(server) == []


def test_a_backup_that_would_lack_the_store_fails(new_server, tmp_path):
    server = server_with_rows(new_server)
    in_the_way = server.datadir / "mysql/coldbase_store.ARM"
    in_the_way.write_text("left here by hand")
    failed = attempt(*backup_line(server, tmp_path / "failed"))
    assert failed.returncode != 0
    assert "coldbase_store.ARM" in failed.stderr
    assert "run the backup again" in failed.stderr
    in_the_way.unlink()

    # The engine cannot see that a backup leaves out a database, so it is the restore that fails.
    copy_back(server, back_up(server, tmp_path / "whole"))
    (server.datadir / "mysql/coldbase_store.ARM").unlink()
    with pytest.raises(ScriptError, match="the embedded store is incomplete"):
        server.start()


def test_a_server_restored_from_a_backup_without_locks_says_what_it_lacks(new_server, tmp_path):
    server = server_with_rows(new_server)
    copy_back(server, back_up(server, tmp_path / "unlocked", "--no-lock"))
    for start in (server.start, server.restart):
        start()
        with server.connect("shop") as db:
            assert "--no-lock lacks the embedded store" in db.error("SELECT * FROM cold")[1]


def test_a_server_restored_from_a_stream_is_not_locked_out(new_server, hbase_uri, tmp_path):
    """As in a state transfer of Galera."""
    server = server_with_rows(new_server, hbase_uri)
    backup = tmp_path / "streamed"
    backup.mkdir()
    line = [packaged.backup_program(), *backup_line(server, tmp_path, "--stream=xbstream")]
    stream = subprocess.run(line, capture_output=True, check=True).stdout
    subprocess.run([packaged.backup_program("mbstream"), "-xC", backup], input=stream, check=True)
    prepare(backup)
    # The original goes on after the backup, which shows in a store that is in HBase.
    run_sql(server, "CREATE TABLE later (id INT PRIMARY KEY) ENGINE=HBASE")
    server.restart()

    copy_back(server, backup)
    server.start()
    assert cold_ids(server) == [1, 2]
    with server.connect("shop") as db:
        # An embedded store was restored with the server, so no original can be using it.
        if hbase_uri:
            assert "coldbase takeover" in db.error("INSERT INTO cold VALUES (3)")[1]
            take_over(server)
        db.run("INSERT INTO cold VALUES (3)")
    server.restart()
    run_sql(server, "INSERT INTO cold VALUES (4)")
    assert cold_ids(server) == [1, 2, 3, 4]
