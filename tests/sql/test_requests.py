"""With an empty cache, blocks are fetched many to a request."""

import pytest

from harness import figures

ROWS = 4000
BLOCKS = 60  # At least; the ballast makes them.


@pytest.fixture
def requests(new_server):
    # The shared server may still be clearing up after other tests.
    db = new_server().fresh_database()
    db.run(
        "CREATE TABLE t (id INT PRIMARY KEY, owner INT, ballast TEXT, KEY (owner)) ENGINE=HBASE"
        f" SELECT seq id, seq % 200 owner, REPEAT('.', 20000) ballast FROM seq_1_to_{ROWS}"
    )
    db.run("OPTIMIZE TABLE t")

    def cold_run(sql, answer):
        assert figures.counters(db)["cache_bytes"] > 0
        db.run("SET GLOBAL hbase_cache_size = 0")
        db.run("SET GLOBAL hbase_cache_size = DEFAULT")
        assert figures.counters(db)["cache_bytes"] == 0
        with figures.growth(db) as grown:
            assert db.value(sql) == answer
        return grown["requests"]

    def count(sql, answer):
        """The least of some runs, since a checkpoint in the background counts too."""
        assert db.value(sql) == answer
        return min(cold_run(sql, answer) for _ in range(3))

    return count


def test_scans_and_index_reads_share_requests(requests):
    scan = "SELECT SUM(LENGTH(ballast)) FROM (SELECT ballast FROM t {} LIMIT 9999) d"
    assert requests(scan.format(""), ROWS * 20000) < BLOCKS / 3
    assert requests(scan.format("ORDER BY id DESC"), ROWS * 20000) < BLOCKS / 3
    # Each of these twenty rows is in another block.
    assert requests(scan.format("FORCE INDEX (owner) WHERE owner = 7"), 20 * 20000) < 10
