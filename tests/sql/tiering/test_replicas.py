"""Replicas follow every move, and a move that they could not follow never starts."""

import secrets
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from harness.edge_values import MONTHS, POLICY
from harness.replica import Replica, address_of
from harness.server import Server
from harness.waiting import until
from sandbox.command import Coldbase, finish

ROWS = [(1, "2024-01-05"), (2, "2024-01-31"), (3, "2024-02-01"), (4, "2024-03-09")]


@contextmanager
def running(tmp_path_factory, *options):
    with Server(tmp_path_factory.mktemp("mariadb"), "", options) as own:
        yield own
        assert not own.crash_report()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The primary."""
    with running(tmp_path_factory, "--log-bin=log", "--server-id=1") as primary:
        yield primary


@pytest.fixture(scope="module")
def idle_replica(tmp_path_factory, server):
    with running(tmp_path_factory, "--server-id=2") as own:
        replica = Replica(own, server)
        with replica.session:
            yield replica


@pytest.fixture(scope="module")
def idle_stranger(tmp_path_factory, server):
    """It lacks the engine."""
    with running(tmp_path_factory, "--server-id=3", "--plugin-hbase=OFF") as own:
        replica = Replica(own, server)
        with replica.session:
            yield replica


@pytest.fixture
def replica(idle_replica):
    """Name it before `db`, so that it gets the database."""
    idle_replica.follow()
    yield idle_replica
    idle_replica.leave()


@pytest.fixture
def stranger(idle_stranger):
    idle_stranger.follow()
    yield idle_stranger
    idle_stranger.leave()


@pytest.fixture
def moves(db, policy):
    """Makes table t, and gives a command line for each kind of move."""
    db.run(f"CREATE TABLE t (id INT AUTO_INCREMENT, day DATE, PRIMARY KEY (id, day)) {MONTHS}")
    db.run_many("INSERT INTO t VALUES (%s, %s)", ROWS)
    table = f"{db.database}.t"
    return {
        "rotate": ["rotate", policy(name=table, **POLICY), "--now=2024-04-15", "--execute"],
        "archive": ["archive", table, "--where=id > 3", "--execute"],
        "restore": ["restore", table, "--where=id <> 2", "--execute"],
    }


@pytest.fixture
def refused(db, coldbase, moves):
    """`refused(complaint, *flags)`: each move fails, and nothing has reached the binary log."""
    # Partitions are added even when moves are refused, so the table has all that it needs.
    db.run("ALTER TABLE t ADD PARTITION (PARTITION p202405 VALUES LESS THAN ('2024-06-01'))")

    def check(complaint, *flags):
        end_of_log = db.rows("SHOW MASTER STATUS")
        for line in moves.values():
            outcome = coldbase.attempt(*line, *flags)
            assert outcome.status == 1
            assert complaint in outcome.errors
        assert db.rows("SHOW MASTER STATUS") == end_of_log
        assert db.rows("SHOW TABLES") == [("t",)]

    return check


@contextmanager
def setting(session, name, value):
    before = session.value(f"SELECT @@global.{name}")
    session.run(f"SET GLOBAL {name} = %s", [value])
    try:
        yield
    finally:
        session.run(f"SET GLOBAL {name} = %s", [before])


@contextmanager
def filtering(replica, name, rule):
    replica.session.run("STOP SLAVE")
    with setting(replica.session, name, rule):
        replica.resume()
        try:
            yield
        finally:
            replica.session.run("STOP SLAVE")


def cold_ids(db):
    return [number for (number,) in db.rows("SELECT id FROM t_cold ORDER BY id")]


@pytest.mark.parametrize("binlog_format", ["MIXED", "ROW"])
def test_a_replica_follows_every_move(replica, db, coldbase, moves, binlog_format):
    with setting(db, "binlog_format", binlog_format):
        for line, cold in zip(moves.values(), ([1, 2, 3], [1, 2, 3, 4], [2]), strict=True):
            coldbase.run(*line)
            replica.catch_up()
            replica.session.run(f"USE {db.database}")
            assert cold_ids(replica.session) == cold
            assert db.value("SELECT COUNT(*) FROM t_all") == len(ROWS)
            for query in ("SELECT * FROM t_all ORDER BY id", "SHOW TABLES", "SHOW CREATE TABLE t"):
                assert replica.session.rows(query) == db.rows(query)
    Coldbase(replica.option_file).run("verify", f"{db.database}.t")


def test_a_replica_without_the_engine_is_refused(stranger, refused):
    refused("no HBASE engine")
    refused("no HBASE engine", f"--replica={address_of(stranger.server)}")
    refused("no HBASE engine", f"--replica={stranger.option_file}")


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("replicate_ignore_table", "{}.t_cold_stage"),
        ("replicate_wild_ignore_table", "%.%stage"),
        ("replicate_do_table", "{}.t"),
    ],
)
def test_filters_that_skip_part_of_a_move_are_refused(replica, db, refused, name, rule):
    with filtering(replica, name, rule.format(db.database)):
        refused("t_cold_stage")


def test_a_replica_that_skips_the_whole_database_is_no_obstacle(replica, db, coldbase, moves):
    with filtering(replica, "replicate_wild_ignore_table", f"{db.database}.%"):
        for line in moves.values():
            coldbase.run(*line)
        replica.catch_up()


def test_a_stopped_replica_is_refused(replica, db, coldbase, moves, refused):
    replica.session.run("STOP SLAVE SQL_THREAD")
    refused("has stopped")
    coldbase.run(*moves["rotate"], "--no-check-replicas")
    assert cold_ids(db) == [1, 2, 3]


def test_a_replica_that_has_lost_its_primary_is_waited_for(replica, refused):
    replica.session.run("STOP SLAVE IO_THREAD")
    refused("is not replicating", f"--replica={replica.option_file}", "--max-pause=0")


def test_a_replica_that_cannot_be_reached_is_refused(replica, refused):
    replica.session.run("ALTER USER root@'127.0.0.1' ACCOUNT LOCK")
    try:
        refused(f"cannot check replica {address_of(replica.server)}")
    finally:
        replica.session.run("ALTER USER root@'127.0.0.1' ACCOUNT UNLOCK")


def test_a_named_replica_that_is_down_is_refused(refused):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        refused("cannot check replica", f"--replica=127.0.0.1:{closed.getsockname()[1]}")


def test_a_named_server_that_is_no_replica_is_refused(idle_replica, refused):
    refused("it is no replica", f"--replica={idle_replica.option_file}")


@pytest.mark.parametrize(("name", "value"), [("binlog_format", "STATEMENT"), ("read_only", "ON")])
def test_settings_of_the_primary_are_refused(db, refused, name, value):
    with setting(db, name, value):
        refused(name)
        refused(name, "--no-check-replicas")


def test_naming_replicas_needs_no_privilege_to_look_for_them(replica, db, coldbase, moves):
    user, password = f"{db.database}@localhost", secrets.token_hex(8)
    db.run(f"GRANT PROCESS ON *.* TO {user} IDENTIFIED BY '{password}'")
    db.run(f"GRANT ALL ON {db.database}.* TO {user}")
    line = [*moves["rotate"], f"-u{db.database}", f"-p{password}"]
    assert "cannot check for replicas" in coldbase.attempt(*line).errors
    coldbase.run(*line, f"--replica={replica.option_file}")
    assert cold_ids(db) == [1, 2, 3]


def check_pause(db, coldbase, line, reason, relieve):
    gave_up = coldbase.attempt(*line, "--max-pause=0")
    assert gave_up.status == 1
    assert reason in gave_up.errors
    process = coldbase.start(*line)
    try:
        assert reason in process.stderr.readline()
        assert db.rows("SHOW TABLES") == [("t",)]
    finally:
        relieve()
        outcome = finish(process)
    assert outcome.status == 0, outcome.errors
    assert cold_ids(db) == [1, 2, 3]


def test_it_pauses_for_lag_and_goes_on(replica, db, coldbase, moves):
    replica.catch_up()
    with replica.server.connect(db.database) as blocker:
        blocker.run("LOCK TABLES t READ")
        # Lag is the age of the row event that the replica is busy with.
        db.run("SET binlog_format = ROW")
        db.run("SET STATEMENT timestamp = UNIX_TIMESTAMP() - 100 FOR DELETE FROM t WHERE id = 4")
        until(lambda: replica.status()["Seconds_Behind_Master"] > 10, "the replica lags")
        check_pause(db, coldbase, moves["rotate"], "--max-lag", blocker.close)


def test_it_pauses_for_load_and_goes_on(server, db, coldbase, moves):
    lock = f"GET_LOCK('{db.database}', 600)"
    db.run(f"DO {lock}")
    with ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(3))
        stack.callback(db.run, "DO RELEASE_ALL_LOCKS()")

        def wait():
            with server.connect() as session:
                session.run(f"DO {lock}")

        for _ in range(3):
            pool.submit(wait)
        sql = "SELECT COUNT(*) FROM information_schema.processlist WHERE state = 'User lock'"
        until(lambda: db.value(sql) == 3, "three statements are running")
        check_pause(db, coldbase, [*moves["rotate"], "--max-load=3"], "--max-load", stack.close)
