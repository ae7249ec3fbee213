"""A store or a clock that is not where it was deletes nothing."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest

from harness import figures, waiting
from harness.copies import take_over
from harness.server import unique_name

REFUSED = 1296
FILL = "INSERT INTO t SELECT seq, SHA2(seq, 256) FROM seq_{}_to_{}"


class JournalSnapshot:
    """The store's `journal` table at one moment. The server must be stopped for each step."""

    def __init__(self, server, hbase):
        self._server, self._hbase = server, hbase
        self._table, self._name = f"{server.namespace}:journal", unique_name("snapshot")
        if server.hbase_uri:
            hbase.shell(f"snapshot '{self._table}', '{self._name}'")
        else:
            self._rows = self._sql("SELECT * FROM journal")

    def restore(self):
        if self._server.hbase_uri:
            table = f"'{self._table}'"
            self._hbase.shell(f"disable {table}\nrestore_snapshot '{self._name}'\nenable {table}")
            return
        self._sql("DELETE FROM journal")
        for row in self._rows:
            self._sql("INSERT INTO journal VALUES (?, ?, ?)", row)

    def _sql(self, sql, arguments=()):
        with closing(sqlite3.connect(self._server.datadir / "coldbase.sqlite")) as store, store:
            return store.execute(sql, arguments).fetchall()


def test_an_older_journal_is_refused_until_it_is_accepted(new_server, hbase_uri, hbase):
    server = new_server(hbase_uri=hbase_uri)
    with server.fresh_database() as db:
        db.run("CREATE TABLE t (id INT PRIMARY KEY, body CHAR(64)) ENGINE=HBASE")
        # Many tables make the checkpoint large, so that later ones add to it and delete nothing.
        for number in range(30):
            comment = os.urandom(200).hex()
            db.run(f"CREATE TABLE filler{number} (id INT COMMENT '{comment}') ENGINE=HBASE")
        db.run(FILL.format(1, 10_000))
    server.stop()
    older = JournalSnapshot(server, hbase)
    server.start()
    with server.connect(db.database) as db2:
        db2.run(FILL.format(10_001, 40_000))
    server.kill9()
    older.restore()

    server.start()
    with server.connect(db.database) as again:
        for statement in ("SELECT COUNT(*) FROM t", "TRUNCATE t"):
            code, message = again.error(statement)
            assert (code, "gone back in time" in message) == (REFUSED, True)
        plan = take_over(server)
        assert "gone back in time" in plan
        assert "accept an OLDER copy of the store" in plan
        assert again.value("SELECT COUNT(body) FROM t") == 10_000
        waiting.until(
            lambda: "are kept for hbase_orphan_retention" in server.error_log.read_text(),
            "the later blocks have been found",
        )
    server.restart()
    with server.connect(db.database) as again:
        again.run(FILL.format(10_001, 10_002))


@pytest.mark.store("hbase")
def test_a_mistyped_namespace_starts_no_store(new_server, hbase_uri, hbase):
    server = new_server(hbase_uri=hbase_uri)
    with server.fresh_database() as db:
        db.run("CREATE TABLE t (id INT PRIMARY KEY) ENGINE=HBASE SELECT 1 id")
        db.run("CREATE TABLE hot (id INT PRIMARY KEY) SELECT 2 id")
    typo = server.namespace + "x"
    server.restart(f"--hbase-namespace={typo}")
    with server.connect(db.database) as lost:
        code, message = lost.error("ALTER TABLE hot ENGINE=HBASE")
        assert (code, server.namespace + " " in message) == (REFUSED, True)
        assert typo in figures.store_problem(lost)
    server.restart(f"--hbase-namespace={server.namespace}")
    with server.connect(db.database) as again:
        again.run("INSERT INTO t SELECT id FROM hot")
        link = f"CREATE TABLE l ENGINE=HBASE CONNECTION='{typo}/a/b'"
        assert "there is no HBase table" in again.error(link)[1]
    server.restart(f"--hbase-namespace={typo}")
    with server.connect(db.database) as fresh:
        assert "start an EMPTY store" in take_over(server)
        fresh.run("ALTER TABLE hot ENGINE=HBASE")


def test_a_clock_ten_years_ahead_ends_no_retention(new_server):
    server = new_server("--hbase-reclaim-delay=0")
    with server.fresh_database() as db:
        db.run("CREATE TABLE t (id INT PRIMARY KEY, body CHAR(64)) ENGINE=HBASE")
        db.run(FILL.format(1, 10_000))
        db.run("DROP TABLE t")
    server.stop()
    [library] = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    clock = {"LD_PRELOAD": str(library), "FAKETIME": "+10y", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
    with mock.patch.dict(os.environ, clock):
        server.start()
    with server.connect(db.database) as later:
        assert later.value("SELECT YEAR(NOW())") > 2035
        # Once the rows that this replaces are reclaimed, garbage collection has had its turn.
        later.run("CREATE TABLE u (id INT PRIMARY KEY, body CHAR(64)) ENGINE=HBASE")
        later.run(FILL.format(1, 10_000).replace(" t ", " u "))
        later.run("TRUNCATE u")
        waiting.until(lambda: figures.counters(later)["reclaimed_runs"] > 0, "a run is reclaimed")
        later.run(f"CREATE TABLE back ENGINE=HBASE UNDROP='{db.database}/t'")
        assert later.value("SELECT COUNT(body) FROM back") == 10_000
