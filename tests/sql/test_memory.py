"""Memory, space and work stay in proportion to the settings and to the job."""

import os
import re
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import pytest

from drivers.memory import MANY_ARENAS, resident_bytes
from harness import figures, waiting

MIB = 1 << 20


@pytest.fixture
def small_server(new_server, hbase_uri):
    options = [f"--hbase-{name}-size=8M" for name in ("cache", "memory-table")]
    with mock.patch.dict(os.environ, MANY_ARENAS):
        return new_server(*options, "--hbase-reclaim-delay=0", hbase_uri=hbase_uri)


def until_grown_at_most(server, before, limit):
    waiting.until(lambda: resident_bytes(server) - before < limit, "the memory is given back")


@pytest.mark.store("embedded")
def test_pooled_connections_keep_no_memory(small_server):
    if re.search("lib[at]san", Path(f"/proc/{small_server.pid}/maps").read_text()):
        pytest.skip("the sanitizer keeps freed memory")
    with small_server.fresh_database() as db, ExitStack() as pool:
        db.run("CREATE TABLE t (id INT PRIMARY KEY, k INT, c CHAR(128), KEY (k)) ENGINE=HBASE")
        db.run("INSERT INTO t SELECT seq, CRC32(seq) >> 1, SHA2(seq, 512) FROM seq_1_to_40000")
        before = resident_bytes(small_server)
        # Each statement needs more than 30 MiB while it runs.
        for _ in range(10):
            pool.enter_context(small_server.connect(db.database)).run("UPDATE t SET k = k DIV 2")
        until_grown_at_most(small_server, before, 64 * MIB)


def test_idle_snapshots_answer_as_innodb_does_after_their_memtables_are_gone(small_server):
    with small_server.fresh_database() as db, ExitStack() as pool:
        for name, engine in ("t", "HBASE"), ("twin", "InnoDB"):
            db.run(f"CREATE TABLE {name} (id INT PRIMARY KEY, k INT, KEY (k)) ENGINE={engine}")
            db.run(f"INSERT INTO {name} SELECT seq, seq FROM seq_1_to_100")
        db.run("SET GLOBAL hbase_memory_table_size = 65536")
        readers = []
        for step in range(30):
            for name in "t", "twin":
                db.run(f"UPDATE {name} SET k = k + id WHERE id % 3 <> {step % 3}")
                db.run(f"DELETE FROM {name} WHERE id = {step}")
            readers.append(pool.enter_context(small_server.connect(db.database)))
            readers[-1].run("START TRANSACTION WITH CONSISTENT SNAPSHOT")

        def unpublished_runs():
            return int(figures.engine_status(db)["runs being written"])

        waiting.until(lambda: unpublished_runs() > 20, "the snapshots have runs of their own")
        for reader in readers:
            for query in "SELECT * FROM {} ORDER BY id", "SELECT k FROM {} WHERE k > 50 ORDER BY k":
                assert reader.rows(query.format("t")) == reader.rows(query.format("twin"))
            reader.run("COMMIT")
        waiting.until(lambda: unpublished_runs() == 0, "those runs are deleted")


@pytest.mark.store("embedded")
@pytest.mark.parametrize(
    "which", ["ORDER BY id", "ORDER BY id DESC", "WHERE k < 1000000 ORDER BY k, id"]
)
def test_deleting_in_batches_is_linear(db, which):
    rows, batches = 100_000, 60
    for name, engine in ("t", "HBASE"), ("twin", "InnoDB"):
        db.run(f"CREATE TABLE {name} (id INT PRIMARY KEY, k INT, c INT, KEY (k)) ENGINE={engine}")
        db.run(f"INSERT INTO {name} SELECT seq, seq * 7919 % 1000, 0 FROM seq_1_to_{rows}")
    with figures.growth(db) as grown:
        for _ in range(batches):
            for name in "t", "twin":
                db.run(f"DELETE FROM {name} {which} LIMIT 300")
    # Stepping over all earlier tombstones would read 30 times as many as there are.
    assert batches * 100 < grown["tombstones_read"] < batches * 300 * 4
    query = "SELECT COUNT(*), SUM(id), SUM(CRC32(id + k)) FROM {}"
    assert db.rows(query.format("t")) == db.rows(query.format("twin"))


@pytest.mark.store("embedded")
def test_filtered_and_summed_scans_cross_deleted_ranges(new_server):
    # The tombstones must stay in a memtable, which other tests' tables could push out.
    db = new_server().fresh_database()
    for name, engine in ("t", "HBASE"), ("twin", "InnoDB"):
        db.run(f"CREATE TABLE {name} (id INT PRIMARY KEY, k INT) ENGINE={engine}")
        db.run(f"INSERT INTO {name} SELECT seq, seq % 7 FROM seq_1_to_100000")
        db.run(f"DELETE FROM {name} WHERE id < 20000 AND (id < 5000 OR id % 1000 < 400)")
    first = "SELECT id FROM {} WHERE k > 2 ORDER BY id LIMIT 5"
    with figures.growth(db) as grown:
        for query in 5 * [first, "SELECT k, COUNT(*), SUM(id) FROM {} WHERE k < 6 GROUP BY k"]:
            assert db.rows(query.format("t")) == db.rows(query.format("twin"))
    assert 4000 < grown["tombstones_read"] < 15_000


@pytest.mark.store("embedded")
def test_the_journal_gives_back_the_space_of_large_commits(new_server):
    server = new_server("--hbase-drop-retention=0")
    store = server.datadir / "coldbase.sqlite"
    with server.fresh_database() as db:
        for name in "t", "kept":
            db.run(f"CREATE TABLE {name} (id INT PRIMARY KEY, body BLOB) ENGINE=HBASE")
        db.run("INSERT INTO kept VALUES (1, REPEAT('kept', 5000))")
        for commit in range(100):
            db.run(f"INSERT t SELECT {commit} * 200 + seq, RANDOM_BYTES(1000) FROM seq_1_to_200")
        db.run("DROP TABLE t")
    server.stop()
    assert store.stat().st_size > 18 * MIB
    server.restart("--hbase-reclaim-delay=0")
    waiting.until(lambda: store.stat().st_size < 2 * MIB, "the file has shrunk")
    server.kill9()
    server.start()
    with server.connect(db.database) as after:
        assert after.value("SELECT body FROM kept") == b"kept" * 5000
