"""A change that other servers cannot see yet is not reported as a plain success."""

from concurrent.futures import ThreadPoolExecutor

from drivers.soak.cluster import Process
from harness.waiting import until


def test_a_commit_whose_second_phase_is_put_off_gives_an_error(new_hbase, new_server):
    hbase = new_hbase()
    server = new_server("--hbase-shared", "--log-bin=binlog", hbase_uri=hbase.uri)
    with server.fresh_database() as db, server.connect() as admin, ThreadPoolExecutor() as pool:
        db.run("CREATE TABLE t (id INT KEY) ENGINE=HBASE")
        # With no replica, this holds a commit between its two phases.
        admin.run(
            "SET GLOBAL rpl_semi_sync_master_wait_point = AFTER_SYNC,"
            " GLOBAL rpl_semi_sync_master_timeout = 600000, GLOBAL rpl_semi_sync_master_enabled = 1"
        )
        answer = pool.submit(db.error, "INSERT INTO t VALUES (1)")
        waiting = "SHOW GLOBAL STATUS LIKE 'Rpl_semi_sync_master_wait_sessions'"
        until(lambda: admin.rows(waiting)[0][1] == "1", "the commit is prepared")
        with Process(hbase.pid()).paused():
            admin.run("SET GLOBAL hbase_timeout = 1, GLOBAL rpl_semi_sync_master_enabled = 0")
            code, message = answer.result()
        assert code == 1180
        assert "other servers will see the commit only once" in message
        admin.run("SET GLOBAL hbase_timeout = 60")
        assert db.rows("SELECT * FROM t") == [(1,)]


def test_a_drop_that_is_put_off_gives_a_warning(new_hbase, new_server):
    hbase = new_hbase()
    server = new_server("--hbase-shared", hbase_uri=hbase.uri)
    with server.fresh_database() as db:
        for name in ("t", "u"):
            db.run(
                f"CREATE TABLE {name} (id INT KEY) ENGINE=HBASE PARTITION BY KEY () PARTITIONS 2"
            )
        db.run("DROP TABLE u")
        assert db.warnings() == []
        db.run("SET GLOBAL hbase_timeout = 1")
        with Process(hbase.pid()).paused():
            db.run("DROP TABLE t")
            assert "other servers will see the change only once" in str(db.warnings())
        db.run("SET GLOBAL hbase_timeout = 60")
