"""A crash before an instant ALTER has reached the store leaves the table as it was."""

import pytest


@pytest.mark.parametrize(
    ("point", "shape"),
    [("proposing", ""), ("proposing:2", " PARTITION BY HASH (id) PARTITIONS 3")],
)
def test_the_old_definition_stays(new_server, point, shape):
    server = new_server()
    with server.fresh_database() as db:
        db.run(f"CREATE TABLE t (id INT KEY) ENGINE=HBASE{shape}")
        db.run("INSERT INTO t VALUES (1), (2), (3)")
    server.crash_at(point, lambda other: other.run("ALTER TABLE t ADD x INT"), db.database)
    server.start()
    assert list((server.datadir / db.database).glob("#sql*")) == []
    with server.connect(db.database) as back:
        assert back.rows("SELECT * FROM t ORDER BY id") == [(1,), (2,), (3,)]
        back.run("ALTER TABLE t ADD y INT DEFAULT 7")
        assert back.rows("SELECT * FROM t ORDER BY id") == [(1, 7), (2, 7), (3, 7)]
