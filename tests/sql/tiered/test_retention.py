"""Generations that nothing needs leave the store, and the others stay."""

import sqlite3
from contextlib import closing

from harness import figures, tiered
from harness.tiered_twins import OLD, TieredTwins, outcome
from harness.waiting import until

KEEP_NOTHING = ["--hbase-orphan-retention=0", "--hbase-drop-retention=0", "--hbase-reclaim-delay=0"]
TABLE_CHANGED = 1412
ROWS = 3000
# The values do not compress.
TABLE_BYTES = ROWS * 64


def until_reclaimed(db):
    def is_done():
        status = figures.engine_status(db)
        return int(status["reclaimed_runs"]) > 0 and status["runs to reclaim"] == "0"

    until(is_done, "runs are reclaimed")


def create_cold_table(db, name):
    db.run(f"CREATE TABLE {name} (id INT PRIMARY KEY, body BINARY(64))")
    db.run(f"INSERT INTO {name} SELECT seq, UNHEX(SHA2(seq, 512)) FROM seq_1_to_{ROWS}")
    tiered.tier(db, name)
    tiered.move(db, name)


def test_collection_spares_the_rows_that_a_table_has(new_server):
    server = new_server(*KEEP_NOTHING)
    db = server.fresh_database()
    twins = TieredTwins(db, "partitioned", "id <= 20")
    with server.connect(db.database) as snapshot:
        snapshot.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        before = outcome(db, "SELECT id, amount FROM t ORDER BY id")
        twins.run("UPDATE {t} SET amount = 0 WHERE id MOD 7 = 0")
        tiered.move(db, "t", OLD)
        for change in ["DROP KEY customer", "ADD extra INT DEFAULT 1", "DROP PARTITION jan"]:
            twins.run(f"ALTER TABLE {{t}} {change}")
        twins.run("DELETE FROM {t} WHERE id = 40")
        until(lambda: figures.engine_status(db)["tables"] == "1", "one generation is left")
        assert outcome(snapshot, "SELECT id, amount FROM t ORDER BY id") in (before, TABLE_CHANGED)
    until_reclaimed(db)
    twins.check_stored()
    assert tiered.rows_in(db, "t", "cold") == 28


def test_space_comes_back_when_a_table_no_longer_has_its_cold_rows(new_server):
    server = new_server(*KEEP_NOTHING)
    db, other = server.fresh_database(), server.fresh_database()
    endings = {
        "dropped": "DROP TABLE {}",
        "replaced": "CREATE OR REPLACE TABLE {} (id INT)",
        "truncated": "TRUNCATE {}",
        "converted": "ALTER TABLE {} ENGINE=Aria",
    }
    for name in [*endings, "untiered"]:
        create_cold_table(db, name)
    for name in ["lost", "kept"]:
        create_cold_table(other, name)
    for name, statement in endings.items():
        db.run(statement.format(name))
    tiered.move(db, "untiered", to="hot")
    tiered.untier(db, "untiered")
    db.run(f"RENAME TABLE {other.database}.kept TO kept")
    db.run(f"DROP DATABASE {other.database}")

    until(lambda: int(figures.engine_status(db)["reclaimed_runs"]) >= 6, "six tables are reclaimed")
    until_reclaimed(db)
    assert db.checksum("kept") == db.checksum("untiered")
    assert db.records("CHECK TABLE kept")[-1]["Msg_text"] == "OK"
    server.stop()
    with closing(sqlite3.connect(server.datadir / "coldbase.sqlite")) as store:
        [(size,)] = store.execute("SELECT TOTAL(LENGTH(bytes)) FROM blocks")
    assert TABLE_BYTES < size < 2 * TABLE_BYTES
