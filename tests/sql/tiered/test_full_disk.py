"""A statement that would promote more rows than the disk can take fails, and changes nothing."""

import pytest

from drivers import small_disk
from drivers.small_disk import SmallDisk
from harness import tiered
from harness.server import Server

ROWS = 4000
FREE_BYTES = 40 << 20


@pytest.fixture
def disk(tmp_path):
    if not small_disk.can_mount():
        pytest.skip(small_disk.NEEDS_ROOT)
    with SmallDisk(tmp_path) as mounted:
        yield mounted


def test_promotion_stops_before_the_disk_is_full(disk):
    with Server(disk.server_directory(), "", small_disk.SERVER_OPTIONS) as server:
        db = server.fresh_database()
        db.run("CREATE TABLE t (id INT PRIMARY KEY, n INT, body TEXT)")
        db.run(f"INSERT INTO t SELECT seq, 0, REPEAT('x', 3000) FROM seq_1_to_{ROWS}")
        tiered.tier(db, "t")
        tiered.move(db, "t")
        db.run("OPTIMIZE TABLE t")
        disk.fill(leave_bytes=FREE_BYTES)

        for statement in ["UPDATE t SET n = 1", "UPDATE IGNORE t SET n = 1"]:
            assert "in batches" in db.error(statement)[1]
        assert db.rows("SELECT COUNT(*), SUM(n) FROM t") == [(ROWS, 0)]
        assert tiered.rows_in(db, "t", "cold") == ROWS
        assert db.run("UPDATE t SET n = 1 WHERE id <= 100") == 100
        assert server.crash_report() is None
