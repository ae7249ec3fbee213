"""This build beside running servers of format 1.

These tests need a build of format 1 for the same MariaDB, in COLDBASE_OLD_BUILD_DIR.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pymysql
import pytest

from fixtures import crashes
from harness import figures
from harness import store_command as store
from harness.pausing import paused
from harness.waiting import until
from sandbox.errors import ScriptError

OLD_BUILD = os.environ.get("COLDBASE_OLD_BUILD_DIR", "")
TOO_NEW = "unknown format version 2"

pytestmark = pytest.mark.skipif(not OLD_BUILD, reason="COLDBASE_OLD_BUILD_DIR is not set")


def old_build():
    """Servers that start in this block load the older plugin."""
    return mock.patch.dict(os.environ, COLDBASE_BUILD_DIR=OLD_BUILD)


@pytest.fixture
def old(new_server, hbase):
    with old_build():
        server = new_server("--hbase-shared", hbase_uri=hbase.uri)
    with server.connect() as db:
        db.run("CREATE DATABASE shop")
        db.run("CREATE TABLE shop.t (id INT PRIMARY KEY) ENGINE=HBASE")
        db.run("INSERT INTO shop.t VALUES (0)")
    return server


def join(old, new_server, *options):
    server = new_server(f"--hbase-namespace={old.namespace}", *options, hbase_uri=old.hbase_uri)
    db = server.connect()
    db.run("CREATE DATABASE shop")
    return db


@pytest.mark.parametrize("name", crashes.CRASHES)
def test_the_owner_upgrades_its_namespace_after_a_crash(name, new_server, hbase):
    with old_build():
        server = new_server(hbase_uri=hbase.uri)
        crashes.run_until_killed(server, crashes.CRASHES[name])
    if crashes.CRASHES[name].point.startswith("name-queued"):
        with pytest.raises(ScriptError, match="previous release"):
            server.start()
        with old_build():
            server.start()
        server.connect().run(f"SELECT * FROM {crashes.DATABASE}.t")
    server.start()
    crashes.check_recovered(server, crashes.CRASHES[name])


def test_a_busy_server_is_shut_out_and_loses_no_commit(old, new_server):
    new = join(old, new_server, "--hbase-shared")
    assert "coldbase store upgrade" in new.error("CREATE TABLE shop.u (n INT) ENGINE=HBASE")[1]
    assert "coldbase store upgrade" in figures.store_problem(new)

    def insert_until_refused():
        with old.connect() as db:
            for rows in range(1, 1_000_000):
                try:
                    db.run("INSERT INTO shop.t VALUES (%s)", [rows])
                except pymysql.DatabaseError as error:
                    return rows, error.args[1]
        raise AssertionError("the older server was never shut out")

    with ThreadPoolExecutor() as pool, old.connect() as db:
        writer = pool.submit(insert_until_refused)
        until(lambda: db.value("SELECT COUNT(*) FROM shop.t") > 20, "rows arrive")
        store.run("upgrade", *store.of(old), "--execute")
        rows, message = writer.result()
        assert TOO_NEW in message
        assert TOO_NEW in db.error("SELECT * FROM shop.t")[1]

    until(lambda: not figures.store_problem(new), "the new server has opened the store")
    assert new.value("SELECT COUNT(*) FROM shop.t") == rows
    old.restart()
    assert old.connect().value("SELECT COUNT(*) FROM shop.t") == rows


def test_a_paused_server_commits_nothing_when_it_wakes(old, new_server):
    with old.connect() as db:
        db.run("BEGIN")
        db.run("DELETE FROM shop.t")
        with paused(old.pid):
            store.run("upgrade", *store.of(old), "--execute")
            new = join(old, new_server, "--hbase-shared")
            new.run("INSERT INTO shop.t VALUES (1)")
        db.error("COMMIT")
    assert new.rows("SELECT id FROM shop.t") == [(0,), (1,)]


def test_readers_follow_a_store_through_its_upgrade(old, new_server):
    reader = join(old, new_server, "--hbase-read-only")
    linked = new_server(hbase_uri=old.hbase_uri).fresh_database()
    linked.run(f"CREATE TABLE t ENGINE=HBASE CONNECTION='{old.namespace}/shop/t'")
    for rows in range(1, 5):
        if rows == 3:
            store.run("upgrade", *store.of(old), "--execute")
            old.restart()
        old.connect().run("INSERT INTO shop.t VALUES (%s)", [rows])
        assert reader.value("SELECT COUNT(*) FROM shop.t") == rows + 1
        assert linked.value("SELECT COUNT(*) FROM t") == rows + 1
