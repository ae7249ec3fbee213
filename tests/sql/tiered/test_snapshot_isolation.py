"""innodb_snapshot_isolation, which fails a locking read of a row that has changed."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import tiered
from harness.tiered_twins import OLD, SHAPES, TieredTwins, outcome
from harness.waiting import until

pytestmark = pytest.mark.store("embedded")
EVERY_SHAPE = pytest.mark.parametrize("shape", SHAPES)
CHANGED_SINCE_READ = 1020
LOCKING = [
    "UPDATE {t} FORCE INDEX (PRIMARY) SET amount = 1 WHERE id = 5 AND day = '2024-01-05'",
    "DELETE FROM {t} WHERE id BETWEEN 4 AND 6",
    "SELECT amount FROM {t} WHERE id = 5 FOR UPDATE",
    "SELECT id, amount FROM {t} WHERE id < 9 ORDER BY id DESC LOCK IN SHARE MODE",
    "SELECT amount FROM {t} FORCE INDEX (day) WHERE day = '2024-01-05' FOR UPDATE",
    "SELECT amount FROM {t} FORCE INDEX (day) WHERE day = '2024-01-05' LOCK IN SHARE MODE",
    "REPLACE INTO {t} (id, day) VALUES (5, '2024-01-05')",
]


@pytest.fixture(autouse=True)
def _isolated(db):
    db.run("SET innodb_snapshot_isolation = ON")


@EVERY_SHAPE
@pytest.mark.parametrize("moves_again", [False, True])
@pytest.mark.parametrize("change", ["UPDATE {t} SET amount = 1", "DELETE FROM {t}"])
def test_it_keeps_an_update_from_being_lost(server, db, shape, moves_again, change):
    twins = TieredTwins(db, shape)
    with server.connect(db.database) as other:
        for row, name in enumerate(["oracle", "t"], 5):
            db.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
            twins.run(f"UPDATE {{t}} SET amount = 0 WHERE id = {row}", other)
            if moves_again:
                assert tiered.move(other, "t", OLD) == 1
            assert db.error(f"{change.format(t=name)} WHERE id = {row}")[0] == CHANGED_SINCE_READ
    twins.check_stored()


@EVERY_SHAPE
def test_it_lets_an_untouched_cold_row_be_changed(server, db, shape):
    twins = TieredTwins(db, shape)
    db.run("SET GLOBAL innodb_max_purge_lag_wait = 0")
    db.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
    with server.connect(db.database) as other:
        twins.run("UPDATE {t} SET amount = 0 WHERE id = 50", other)
    assert twins.run("UPDATE {t} SET amount = 1 WHERE id = 5") == (1, [])
    db.run("COMMIT")
    twins.check_stored()


@EVERY_SHAPE
@pytest.mark.parametrize("snapshot", ["before", "after", "none"])
@pytest.mark.parametrize(
    ("change", "moves"),
    [
        ("DELETE FROM {t}", False),
        *(("UPDATE {t} SET amount = 0", moves) for moves in (False, True)),
    ],
)
def test_a_change_to_a_cold_row_is_noticed_as_in_innodb(server, db, shape, snapshot, change, moves):
    with server.connect(db.database) as other:
        for statement in LOCKING:
            db.run("DROP TABLE IF EXISTS t, oracle")
            TieredTwins(db, shape)
            outcomes = []
            for name in ("oracle", "t"):
                db.run("START TRANSACTION" + " WITH CONSISTENT SNAPSHOT" * (snapshot == "before"))
                other.run(f"{change.format(t=name)} WHERE id = 5")
                if moves and name == "t":
                    assert tiered.move(other, "t", OLD) == 1
                if snapshot == "after":
                    db.run(f"SELECT id FROM {name} WHERE id = 100")
                outcomes.append(outcome(db, statement.format(t=name)))
                db.run("ROLLBACK")
            assert outcomes[1] == outcomes[0], statement


@EVERY_SHAPE
@pytest.mark.parametrize("rows", ["id = 5 AND day = '2024-01-05'", "id BETWEEN 4 AND 6"])
def test_two_writers_of_a_promoted_row_queue(server, db, shape, rows):
    TieredTwins(db, shape)
    db.run("UPDATE t SET amount = 0 WHERE id = 5")
    with server.connect(db.database) as first, ThreadPoolExecutor() as pool:
        first.run("BEGIN")
        first.run("SELECT 1 FROM t WHERE id = 5 AND day = '2024-01-05' FOR UPDATE")
        db.run("BEGIN")
        second = pool.submit(db.run, f"UPDATE t SET amount = amount + 1 WHERE {rows}")
        waits = "SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'"
        until(lambda: first.rows(waits)[0][1] != "0", "the second writer waits")
        first.run("UPDATE t SET amount = amount + 1 WHERE id = 5 AND day = '2024-01-05'")
        first.run("COMMIT")
        second.result()
    db.run("COMMIT")
    assert db.value("SELECT amount FROM t WHERE id = 5") == 2


def test_skip_locked_does_not_wait_for_a_promoted_row(server, db):
    twins = TieredTwins(db)
    twins.run("UPDATE {t} SET amount = 0 WHERE id = 5")
    db.run("SET innodb_lock_wait_timeout = 1")
    with server.connect(db.database) as other:
        other.run("BEGIN")
        twins.run("UPDATE {t} SET amount = 1 WHERE id = 5", other)
        db.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        assert twins.run("SELECT id FROM {t} WHERE id = 5 FOR UPDATE SKIP LOCKED") == (0, [])
        db.run("ROLLBACK")
