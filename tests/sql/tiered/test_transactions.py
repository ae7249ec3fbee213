"""Snapshots, row locks, savepoints and XA on a tiered table."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import tiered
from harness.tiered_twins import OLD, SHAPES, TieredTwins, create_orders, outcome
from harness.waiting import disconnect, until

pytestmark = pytest.mark.store("embedded")
EVERY_SHAPE = pytest.mark.parametrize("shape", SHAPES)
EVERY_LEVEL = pytest.mark.parametrize("level", ["REPEATABLE READ", "READ COMMITTED"])
LOCK_TIMEOUT, DEADLOCK = 1205, 1213


@pytest.fixture
def other(server, db):
    with server.connect(db.database) as session:
        yield session


def begin(level, *sessions):
    for session in sessions:
        session.run("SET SESSION innodb_snapshot_isolation = OFF")
        session.run(f"SET SESSION TRANSACTION ISOLATION LEVEL {level}")
        session.run("BEGIN")


def await_purge(db):
    """Until InnoDB has purged a moved row, its promotion also locks the next unique key."""
    db.run("SET GLOBAL innodb_max_purge_lag_wait = 0")


def until_waiting(db, count=1):
    waits = "SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'"
    until(lambda: int(db.rows(waits)[0][1]) >= count, "the statement waits for a lock")


@EVERY_SHAPE
def test_a_snapshot_outlasts_moves_changes_and_folds(db, other, shape):
    twins = TieredTwins(db, shape, "id < 30")
    other.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
    for step in ["DELETE FROM {t} WHERE id MOD 5 = 0", "UPDATE {t} SET customer = customer + 1"]:
        twins.run(step)
        twins.check(other)
        tiered.move(db, "t", OLD)
        twins.check(other)
    assert other.value("SELECT COUNT(*) FROM t") == 120


@EVERY_SHAPE
@pytest.mark.parametrize(
    "own",
    [
        "UPDATE {t} SET customer = 50 WHERE id IN (2, 40)",
        "UPDATE {t} SET id = id + 300 WHERE id IN (2, 40)",
        "DELETE FROM {t} WHERE id IN (2, 40)",
        "INSERT INTO {t} (id, day) VALUES (3, '2024-01-03')",
    ],
)
def test_own_changes_show_once_on_top_of_an_old_snapshot(db, other, shape, own):
    """Since the snapshot, row 2 has been promoted, row 3 deleted and row 40 moved."""
    twins = TieredTwins(db, shape, "id < 30")
    begin("REPEATABLE READ", other)
    twins.check(other)
    twins.run("UPDATE {t} SET customer = 60 WHERE id = 2")
    twins.run("DELETE FROM {t} WHERE id = 3")
    tiered.move(db, "t", "id BETWEEN 30 AND 50")
    assert not isinstance(twins.run(own, other), int)
    twins.check(other)
    other.run("COMMIT")
    twins.check_stored()


@EVERY_SHAPE
@EVERY_LEVEL
@pytest.mark.parametrize("where", ["id = 5", "customer = 5 AND id < 10", "id BETWEEN 4 AND 6"])
def test_two_writers_of_a_cold_row_queue(server, db, other, shape, level, where):
    create_orders(db, shape)
    await_purge(db)
    begin(level, db, other)
    db.rows("SELECT * FROM t WHERE id = 5 FOR UPDATE")
    with ThreadPoolExecutor() as pool, server.connect() as watcher:
        waiting = pool.submit(other.run, f"UPDATE t SET amount = amount + 10 WHERE {where}")
        until_waiting(watcher)
        db.run("UPDATE t SET amount = amount + 100 WHERE id = 5")
        db.run("COMMIT")
        waiting.result()
    other.run("COMMIT")
    assert db.value("SELECT amount FROM t WHERE id = 5") == 116.25


@EVERY_LEVEL
def test_a_deadlock_between_a_cold_and_a_hot_row_is_found(server, db, other, level):
    create_orders(db)
    begin(level, db, other)
    db.rows("SELECT * FROM t WHERE id = 5 LOCK IN SHARE MODE")
    other.run("UPDATE t SET amount = 0 WHERE id = 100")
    with ThreadPoolExecutor() as pool, server.connect() as watcher:
        first = pool.submit(outcome, other, "DELETE FROM t WHERE id = 5")
        until_waiting(watcher)
        second = outcome(db, "DELETE FROM t WHERE id = 100")
        assert [first.result(), second].count(DEADLOCK) == 1
    for session in db, other:
        session.run("ROLLBACK")


@EVERY_LEVEL
def test_shared_locks_and_skipping(db, other, level):
    create_orders(db)
    begin(level, db, other)
    db.rows("SELECT * FROM t WHERE id = 5 LOCK IN SHARE MODE")
    assert other.rows("SELECT id FROM t WHERE id = 5 LOCK IN SHARE MODE NOWAIT") == [(5,)]
    assert other.error("SELECT * FROM t WHERE id = 5 FOR UPDATE NOWAIT")[0] == LOCK_TIMEOUT
    skipping = "SELECT id FROM t WHERE id BETWEEN 4 AND 6 FOR UPDATE SKIP LOCKED"
    assert other.rows(skipping) == [(4,), (6,)]
    db.run("COMMIT")
    assert other.rows(skipping) == [(4,), (5,), (6,)]


def test_read_committed_passes_over_a_locked_row_that_does_not_match(db, other):
    create_orders(db)
    await_purge(db)
    begin("READ COMMITTED", db, other)
    other.run("SET innodb_lock_wait_timeout = 1")
    db.run("UPDATE t SET amount = 0 WHERE id = 5")
    assert other.run("UPDATE t SET amount = 1 WHERE LENGTH(note) = 6") == 1
    assert other.error("UPDATE t SET amount = 1 WHERE LENGTH(note) = 5")[0] == LOCK_TIMEOUT


def test_an_insert_waits_for_the_delete_of_its_cold_key(server, db, other):
    create_orders(db)
    for ending, expected in [("ROLLBACK", 1062), ("COMMIT", (1, []))]:
        db.run("BEGIN")
        db.run("DELETE FROM t WHERE id = 2")
        with ThreadPoolExecutor() as pool, server.connect() as watcher:
            insert = pool.submit(outcome, other, "INSERT INTO t (code) VALUES ('c994')")
            until_waiting(watcher)
            db.run(ending)
            assert insert.result() == expected


def test_savepoints_and_failed_statements(db):
    twins = TieredTwins(db)
    db.run("BEGIN")
    twins.run("UPDATE {t} SET amount = 1 WHERE id < 5")
    db.run("SAVEPOINT s")
    twins.run("DELETE FROM {t} WHERE id < 20")
    db.run("ROLLBACK TO s")
    assert twins.run("UPDATE {t} SET code = IF(id < 15, id, 'same') ORDER BY id") == 1062
    twins.check()
    db.run("COMMIT")
    twins.check_stored()


@pytest.mark.parametrize(("ending", "rows"), [("COMMIT", 119), ("ROLLBACK", 120)])
def test_a_prepared_delete_holds_its_row_through_a_crash(new_server, ending, rows):
    server = new_server()
    db = server.fresh_database()
    create_orders(db)
    other = server.connect(db.database)
    for sql in ["XA START 'x'", "DELETE FROM t WHERE id = 5", "XA END 'x'", "XA PREPARE 'x'"]:
        other.run(sql)
    disconnect(db, other)
    server.kill9()
    server.start()
    db = server.connect(db.database)
    db.run("SET innodb_lock_wait_timeout = 0")
    for change in ["UPDATE t SET amount = 0 WHERE id = 5", "INSERT INTO t (id) VALUES (5)"]:
        assert db.error(change)[0] == LOCK_TIMEOUT
    tiered.move(db, "t")
    db.run(f"XA {ending} 'x'")
    assert db.value("SELECT COUNT(*) FROM t") == rows
