"""A crash in an ALTER that keeps the stored rows leaves the old table or the new one."""

import pytest

from harness import figures, waiting

BY_HASH = " PARTITION BY HASH (id) PARTITIONS 3"
# The types are the same before and after, so only the definition's version tells the two apart.
CHANGE = "ALTER TABLE t DROP x, ADD x INT DEFAULT 7, ADD KEY by_y (y)"


def has_no_loose_run(db):
    status = figures.engine_status(db)
    return status["runs being written"] == status["runs to reclaim"] == "0"


@pytest.mark.parametrize(
    ("point", "shape", "takes_effect"),
    [
        ("blocks-written", "", False),
        ("proposing", "", False),
        ("proposed", "", False),
        ("proposing:2", BY_HASH, False),
        ("describing", "", True),
        ("ddl-decided", BY_HASH, True),
    ],
)
def test_the_table_is_whole_and_nothing_is_left_over(new_server, point, shape, takes_effect):
    server = new_server("--hbase-reclaim-delay=0")
    with server.fresh_database() as db:
        db.run(f"CREATE TABLE t (id INT KEY, y INT, x INT) ENGINE=HBASE{shape}")
        db.run("INSERT INTO t SELECT seq, -seq, seq FROM seq_1_to_3")
        db.run("OPTIMIZE TABLE t")
    server.crash_at(point, lambda other: other.run(CHANGE), db.database)
    server.start()
    assert list((server.datadir / db.database).glob("#sql*")) == []
    with server.connect(db.database) as back:
        rows = [(n, -n, 7 if takes_effect else n) for n in (1, 2, 3)]
        assert back.rows("SELECT * FROM t ORDER BY id") == rows
        assert len(back.rows("SHOW INDEX FROM t")) == 1 + takes_effect
        waiting.until(lambda: has_no_loose_run(back), "no run is left over")
        back.run("INSERT INTO t VALUES (4, -4, 4)")
        back.run("ALTER TABLE t ADD z INT DEFAULT 8, ADD UNIQUE KEY again (id, y)")
        assert back.rows("SELECT z FROM t FORCE INDEX (again) WHERE id > 0") == [(8,)] * 4
        assert back.records("CHECK TABLE t")[-1]["Msg_text"] == "OK"
