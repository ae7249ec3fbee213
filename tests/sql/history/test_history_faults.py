"""The replica resumes by itself after an outage or a crash, with nothing lost or doubled."""

import os
import random
import select
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from unittest import mock

import pymysql
import pytest

from harness.history_pair import running_pair
from harness.pausing import paused
from harness.waiting import until
from sandbox.servers import HBase

ROUNDS = int(os.environ.get("COLDBASE_SOAK", "1"))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with HBase(tmp_path_factory.mktemp("hbase")) as own:
        yield own


@pytest.fixture(scope="module")
def shared_pair(tmp_path_factory, cluster):
    options = ["--hbase-timeout=1", "--hbase-lock-wait-timeout=2"]
    with running_pair(tmp_path_factory, cluster.uri, *options) as both:
        both.set_up()
        yield both


def write(pair, database):
    """The log has no key, so a transaction that is applied twice shows."""
    with pair.primary.connect(database) as db:
        for _ in range(8):
            db.run("BEGIN")
            db.run("UPDATE counter SET n = n + 1 WHERE id = %s", [random.randint(1, 5)])
            db.run("INSERT INTO log VALUES (UUID_SHORT())")
            db.run("COMMIT")
            db.run("INSERT INTO log VALUES (UUID_SHORT())")


def more_rows(pair, db):
    """Commits 48 transactions, which the replica is still applying when this returns."""
    with ThreadPoolExecutor() as pool:
        list(pool.map(write, [pair] * 3, [db.database] * 3))


@contextmanager
def traffic(pair, db):
    db.run("CREATE TABLE counter (id INT PRIMARY KEY) SELECT seq id, 0 n FROM seq_1_to_5")
    db.run("CREATE TABLE log (id BIGINT UNSIGNED)")
    more_rows(pair, db)
    pair.catch_up()
    yield
    pair.assert_same(db, "counter")
    pair.assert_same(db, "log")


def retries(pair):
    with pair.replica.connect() as copy:
        return int(copy.rows("SHOW GLOBAL STATUS LIKE 'Slave_retried_transactions'")[0][1])


def outlast_retries(pair):
    time.sleep(2)  # Longer than hbase_timeout, so that no retry is still that of a lock.
    before = retries(pair)
    until(lambda: retries(pair) > before, "the replica has given up on HBase once more")


def test_only_the_replica_waits_for_hbase(pair, db, cluster):
    with traffic(pair, db):
        for _ in range(ROUNDS):
            more_rows(pair, db)
            with paused(cluster.pid()):
                more_rows(pair, db)
                outlast_retries(pair)
                check = pair.coldbase.attempt("history", "check", "--max-lag=0")
                assert (check.status, "has not caught up" in check.output) == (1, True)
                pair.on_replica("STOP SLAVE", "START SLAVE")
            pair.catch_up()
        if ROUNDS > 1:
            cluster.kill9()
            more_rows(pair, db)
            pair.replica.kill9()
            pair.replica.start()
            outlast_retries(pair)
            cluster.start()


SLOW_DDL = ["CREATE OR REPLACE TABLE t SELECT 2 id", "ALTER TABLE t ADD INDEX (id)"]


@pytest.mark.parametrize("statement", SLOW_DDL + ["RENAME TABLE t TO u, u TO t"] * (ROUNDS > 1))
def test_ddl_waits_for_hbase(pair, db, cluster, statement):
    db.run("CREATE TABLE t SELECT 1 id")
    pair.catch_up()
    before = retries(pair)
    with paused(cluster.pid()):
        db.run(statement)
        db.run("INSERT INTO t VALUES (3)")
        until(lambda: retries(pair) > before, "the replica has given up on HBase once")
    pair.assert_same(db)
    if "REPLACE" in statement:
        assert pair.ids(db, "t_kept_1") == [1]


def test_the_replica_is_killed_under_load(pair, db):
    with traffic(pair, db):
        for _ in range(ROUNDS):
            more_rows(pair, db)
            pair.replica.kill9()
            more_rows(pair, db)
            # Recovery passes the crash point too, once for each transaction that it finishes.
            restart_without_replicating(pair.replica)
            crash(pair, f"deciding:{random.randint(1, 30)}")


def restart_without_replicating(replica):
    replica.restart("--skip-slave-start")
    replica.options.pop()


def crash(pair, point, work=None):
    """Restarts the replica, lets it run into the crash point, and starts it again."""
    with mock.patch.dict(os.environ, COLDBASE_CRASH_AT=point):
        restart_without_replicating(pair.replica)
    process = os.pidfd_open(pair.replica.pid)
    if work:
        work()
    with suppress(pymysql.OperationalError):  # It may not live to answer.
        pair.on_replica("START SLAVE")
    assert select.select([process], [], [], 60)[0], f"the replica never reached {point}"
    os.close(process)
    pair.replica.start()


def test_a_swap_is_not_repeated_after_a_crash(pair, db):
    db.run("CREATE TABLE t SELECT 1 id")
    db.run("CREATE TABLE u SELECT 2 id")
    pair.catch_up()
    crash(pair, "ddl-replicated", lambda: db.run("RENAME TABLE t TO x, u TO t, x TO u"))
    assert (pair.ids(db, "t"), pair.ids(db, "u")) == ([2], [1])


@pytest.mark.parametrize("point", ["set-aside", "ddl-replicated"])
def test_a_crash_while_a_name_is_used_again(pair, db, point):
    db.run("CREATE TABLE t SELECT 1 id")
    pair.catch_up()
    crash(pair, point, lambda: db.run("CREATE OR REPLACE TABLE t SELECT 2 id"))
    assert (pair.ids(db, "t"), pair.ids(db, "t_kept_1")) == ([2], [1])
    assert len(pair.kept(db, "SHOW TABLES")) == 2
