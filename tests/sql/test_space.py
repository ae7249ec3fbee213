"""The store really gives space back, and the engine's figures say what it holds."""

import re
import sqlite3
from contextlib import closing

import pytest

from harness import figures, waiting

ROWS = 20_000
CREATE = "CREATE TABLE t (id INT PRIMARY KEY, body BINARY(64), KEY (body(32))) ENGINE=HBASE"
FILL = f"INSERT INTO t SELECT seq, UNHEX(SHA2(seq, 512)) FROM seq_1_to_{ROWS}"
# The values do not compress. What may stay behind is the catalog.
FULL, EMPTY = ROWS * 64, 20_000
ACCESS_DENIED = 1227


def block_bytes(server):
    """Stops the server, and looks in the embedded store itself."""
    server.stop()
    with closing(sqlite3.connect(server.datadir / "coldbase.sqlite")) as store:
        [(size,)] = store.execute("SELECT TOTAL(LENGTH(bytes)) FROM blocks")
    return size


def until_reclaimed(db, runs):
    def is_done():
        status = figures.engine_status(db)
        return int(status["reclaimed_runs"]) >= runs and status["runs to reclaim"] == "0"

    waiting.until(is_done, f"{runs} runs are reclaimed")


@pytest.fixture
def loaded(new_server):
    server = new_server("--hbase-reclaim-delay=0", "--hbase-drop-retention=0")
    with server.fresh_database() as db:
        db.run(CREATE)
        db.run(FILL)
        yield server, db


@pytest.mark.parametrize("statement", ["DROP TABLE t", "TRUNCATE t", "DELETE FROM t"])
def test_space_comes_back(loaded, statement):
    server, db = loaded
    assert block_bytes(server) > FULL
    server.start()
    with server.connect(db.database) as again:
        again.run(statement)
        until_reclaimed(again, 2)
        waiting.until(
            lambda: not any(table["RUNS"] for table in figures.stored_tables(again)),
            "the table has no runs",
        )
        until_reclaimed(again, 2)
    assert block_bytes(server) < EMPTY


def test_space_comes_back_after_a_killed_load(new_server):
    server = new_server("--hbase-reclaim-delay=0", "--hbase-drop-retention=0")
    with server.fresh_database() as db:
        db.run(CREATE)
    server.crash_at("committing", lambda session: session.run(FILL), db.database)
    assert block_bytes(server) > FULL
    server.start()
    with server.connect(db.database) as after:
        assert after.value("SELECT COUNT(*) FROM t") == 0
        until_reclaimed(after, 2)
    assert block_bytes(server) < EMPTY


@pytest.mark.store("hbase")
def test_space_comes_back_in_hbase(new_server, hbase, hbase_uri):
    server = new_server("--hbase-reclaim-delay=0", "--hbase-drop-retention=0", hbase_uri=hbase_uri)
    with server.fresh_database() as db:
        db.run(CREATE)
        db.run(FILL)
        db.run("CREATE TABLE kept LIKE t")
        db.run("INSERT INTO kept SELECT * FROM t")
        db.run("DROP TABLE t")
        until_reclaimed(db, 2)
        [kept] = figures.stored_tables(db)
    listing = hbase.shell(
        "api = org.apache.hadoop.hbase; "
        "link = api.client.ConnectionFactory.createConnection(api.HBaseConfiguration.create); "
        f"table = link.getTable(api.TableName.valueOf('{server.namespace}:blocks')); "
        "rows = table.getScanner(api.client.Scan.new); "
        "puts 'total=' + rows.sum { |row| row.rawCells.sum(&:getValueLength) }.to_s"
    )
    total = int(re.search(r"total=(\d+)", listing)[1])
    assert total == pytest.approx(kept["DATA_BYTES"] + kept["INDEX_BYTES"], abs=EMPTY)


def test_a_snapshot_keeps_the_blocks_that_it_reads(loaded):
    server, db = loaded
    checksum = db.checksum("t")
    db.run("SET GLOBAL hbase_cache_size = 0")
    db.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
    with server.connect(db.database) as other:
        other.run("DELETE FROM t")
        other.run("OPTIMIZE TABLE t")
        waiting.until(lambda: figures.counters(other)["reclaimed_runs"], "the collector has run")
        assert db.checksum("t") == checksum
        db.run("COMMIT")
        until_reclaimed(other, 3)


def test_the_figures_follow_the_work(loaded):
    server, db = loaded
    [table] = figures.stored_tables(db)
    assert (table["TABLE_NAME"], table["TABLE_ROWS"], table["RUNS"]) == ("t", ROWS, 2)
    assert 0 < table["INDEX_BYTES"] < FULL < table["DATA_BYTES"]
    assert figures.counters(db)["bytes_written"] > table["DATA_BYTES"] + table["INDEX_BYTES"]

    server.restart()
    db = server.connect(db.database)
    scan = "SELECT MAX(body) FROM t"
    with figures.growth(db) as cold:
        db.run(scan)
    with figures.growth(db) as warm:
        db.run(scan)
    assert warm["bytes_read"] < EMPTY < FULL < cold["bytes_read"]
    assert warm["cache_misses"] == 0 < cold["cache_misses"]
    assert warm["cache_hits"] > 0

    with figures.growth(db) as written:
        db.run("INSERT INTO t VALUES (0, '')")
    assert written["journal_position"] > 0
    assert figures.stored_tables(db)[0]["MEMORY_BYTES"] > 0
    status = figures.engine_status(db)
    assert (status["opened"], status["tables"]) == ("yes", "1")
    assert "coldbase.sqlite" in status["store"]


@pytest.mark.store("hbase")
def test_the_status_names_the_cluster_and_counts_its_rpcs(server, db):
    with figures.growth(db) as grown:
        db.run(CREATE)
    assert grown["rpcs"] > 0
    assert server.namespace in figures.engine_status(db)["store"]


@pytest.mark.store("embedded")
def test_the_list_of_tables_needs_the_process_privilege(server, db):
    user = db.database
    db.run(f"CREATE USER {user}@localhost")
    with server.connect(user=user, password="") as guest:
        assert guest.error("SELECT * FROM information_schema.hbase_tables")[0] == ACCESS_DENIED
