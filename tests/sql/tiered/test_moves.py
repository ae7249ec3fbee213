"""Moving rows between the tiers: locks, crashes, outages and garbage."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import tiered
from harness.tiered_twins import OLD, SHAPES, TieredTwins, create_orders
from harness.waiting import until, until_running

EMBEDDED = pytest.mark.store("embedded")


@pytest.mark.parametrize("shape", SHAPES)
def test_rows_go_cold_and_come_back(db, shape):
    twins = TieredTwins(db, shape)
    assert [tiered.rows_in(db, "t", tier) for tier in ("hot", "cold")] == [60, 60]
    twins.run("UPDATE {t} SET amount = 0 WHERE id <= 10")
    assert tiered.status(db, "t")["tombstones"] == 10
    assert tiered.move(db, "t", OLD) == 10
    assert (tiered.status(db, "t")["tombstones"], tiered.status(db, "t")["cold_rows"]) == (0, 60)
    twins.check_stored()
    assert tiered.move(db, "t", to="hot") == 60
    tiered.untier(db, "t")
    assert tiered.status(db, "t") is None
    twins.check_stored()


@EMBEDDED
def test_rows_that_are_being_changed_stay_hot(server, db):
    twins = TieredTwins(db, cold="FALSE")
    with server.connect(db.database) as other:
        other.run("BEGIN")
        twins.run("UPDATE {t} SET amount = 0 WHERE id = 5", other)
        twins.run("DELETE FROM {t} WHERE id = 6", other)
        twins.run("SELECT * FROM {t} WHERE id = 7 FOR UPDATE", other)
        assert tiered.move(db, "t", OLD) == 57
        twins.check(other)
        other.run("COMMIT")
    twins.check_stored()
    assert tiered.move(db, "t", OLD) == 2
    twins.check_stored()


@EMBEDDED
@pytest.mark.parametrize("level", ["REPEATABLE READ", "READ COMMITTED"])
def test_a_move_hides_no_row_from_a_running_update(server, db, level):
    create_orders(db, cold="id < 3")
    update = "UPDATE t SET amount = SLEEP(0.03) WHERE id BETWEEN 11 AND 30"
    with server.connect(db.database) as other, ThreadPoolExecutor() as pool:
        other.run(f"SET SESSION TRANSACTION ISOLATION LEVEL {level}")
        changed = pool.submit(other.run, update)
        until_running(db, other, update)
        tiered.move(db, "t", OLD)
        assert changed.result() == 20
    assert db.value("SELECT COUNT(*) FROM t WHERE amount = 0") == 20


@pytest.mark.parametrize(
    ("point", "cold"), [("tier-built", 20), ("tier-switching", 20), ("tier-switched", 60)]
)
def test_a_crash_leaves_each_row_in_one_tier(new_server, point, cold):
    server = new_server()
    db = server.fresh_database()
    twins = TieredTwins(db, "partitioned", "id <= 30")
    twins.run("UPDATE {t} SET amount = 0 WHERE id <= 10")
    server.crash_at(point, lambda session: tiered.move(session, "t", OLD), db.database)
    server.start()
    twins.db = db = server.connect(db.database)
    assert tiered.rows_in(db, "t", "cold") == cold
    twins.check_stored()
    tiered.move(db, "t", OLD)
    twins.check_stored()


def test_hot_rows_need_no_store_even_after_a_restart(new_server, hbase):
    server = new_server("--hbase-timeout=1", hbase_uri=hbase.uri)
    db = server.fresh_database()
    for shape in SHAPES:
        create_orders(db, shape, shape)
        db.run(f"UPDATE {shape} SET amount = 0 WHERE id = 1")
    server.restart("--hbase-uri=hbase+zk://127.0.0.1:1/hbase")
    db = server.connect(db.database)
    for name in SHAPES:
        for statement in [
            "SELECT * FROM {t} WHERE id = 100",
            "SELECT * FROM {t} WHERE id = 100 FOR UPDATE",
            "SELECT * FROM {t} ORDER BY id DESC LIMIT 20",
            "SELECT * FROM {t} WHERE customer = 3 AND day >= '2024-03-01'",
            "SELECT SUM(amount) FROM {t} IGNORE INDEX (day) WHERE day >= '2024-03-01'",
            "SELECT MAX(id) FROM {t}",
            "SELECT * FROM {t} WHERE id = 1 AND day = '2024-01-01'",
            "INSERT INTO {t} (code) SELECT CONCAT('c5', seq, 'x') FROM seq_1_to_100",
            "UPDATE {t} SET amount = 1 WHERE id = 1 AND day = '2024-01-01'",
            "UPDATE {t} SET amount = 2 WHERE customer = 3 AND day > '2024-03-05'",
            "DELETE FROM {t} WHERE id > 110",
            "SHOW TABLE STATUS",
        ]:
            db.run(statement.format(t=name))
        assert db.error(f"SELECT * FROM {name} WHERE id = 2")[0] == 1297
        assert tiered.status(db, name)["cold_rows"] == 60
    assert db.value("SELECT COUNT(*) FROM partitioned PARTITION (mar)") == 31


@EMBEDDED
def test_a_move_needs_its_privilege_and_a_session_without_locks(server, db):
    create_orders(db)
    user = db.database
    db.run(f"CREATE USER {user}")
    db.run(f"GRANT SELECT, DELETE ON t TO {user}")
    with server.connect(db.database, user=user, password="") as reader:
        assert tiered.status(reader, "t")["cold_rows"] == 60
        assert reader.error("SELECT coldbase_move(DATABASE(), 't', 'cold')")[0] == 1142
        assert reader.error("SELECT coldbase_tier_status('mysql', 'user')")[0] == 1142
    db.run("BEGIN")
    assert "outside a transaction" in db.error("SELECT coldbase_move(DATABASE(), 't', 'cold')")[1]
    db.run("COMMIT")
    db.rows("SELECT coldbase_pick(id) FROM t")
    db.run("ALTER TABLE t ADD extra INT")
    assert db.error("SELECT coldbase_move(DATABASE(), 't', 'cold')")[0] == 1412


def test_moves_pass_over_rows_that_a_transaction_has_locked(server, db):
    twins = TieredTwins(db)
    with server.connect(db.database) as other:
        other.run("BEGIN")
        other.rows("SELECT * FROM t WHERE id IN (60, 120) FOR UPDATE")
        assert tiered.move(db, "t", "id IN (59, 60)", to="hot") == 1
        assert tiered.move(db, "t", "id IN (119, 120)") == 1
    twins.check_stored()


def test_tiering_and_moves_are_durable_whatever_innodb_is_set_to(new_server):
    server = new_server("--innodb-flush-log-at-trx-commit=0", "--innodb-flush-log-at-timeout=2700")
    twins = TieredTwins(server.fresh_database())
    assert twins.db.value("SELECT @@innodb_flush_log_at_trx_commit") == 0
    server.kill9()
    server.start()
    twins.db = server.connect(twins.db.database)
    assert tiered.rows_in(twins.db, "t", "cold") == 60
    twins.check_stored()


def test_the_first_duplicate_of_a_session_may_be_a_cold_row(new_server):
    db = new_server().fresh_database()
    create_orders(db)
    assert "'PRIMARY'" in db.error("INSERT INTO t (id) VALUES (1)")[1]


def test_a_moved_row_that_joins_twice_is_deleted_once(server, db):
    create_orders(db, cold="id = 1")
    db.run("CREATE TABLE items (id INT, KEY (id)) SELECT 100 AS id FROM seq_1_to_3")
    db.run("SET innodb_snapshot_isolation = OFF")
    db.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
    with server.connect(db.database) as mover:
        assert tiered.move(mover, "t", "id = 100") == 1
    assert db.run("DELETE t, items FROM t STRAIGHT_JOIN items ON items.id = t.id") == 4
    db.run("COMMIT")


def test_the_bit_key_of_a_moved_row_is_changed_in_an_older_transaction(server, db):
    db.run("CREATE TABLE t (flags BIT(24) PRIMARY KEY) SELECT 1 AS flags")
    tiered.tier(db, "t")
    db.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
    db.run("SET innodb_snapshot_isolation = OFF")
    with server.connect(db.database) as mover:
        assert tiered.move(mover, "t") == 1
    assert db.run("UPDATE t SET flags = 2") == 1
    assert db.value("SELECT GROUP_CONCAT(flags + 0) FROM t") == "2"
    db.run("COMMIT")


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO {t} (id, day) VALUES (5, '2024-01-05') ON DUPLICATE KEY UPDATE amount = 0",
        "INSERT INTO {t} (id, day) VALUES (5, '2024-01-05') ON DUPLICATE KEY UPDATE amount = 1",
        "INSERT INTO {t} (id, day, code) VALUES (201, '2024-01-05', 'c985')"
        " ON DUPLICATE KEY UPDATE amount = 2",
        "INSERT INTO {t} (id, day, code) VALUES (300, '2024-01-05', 'c985')"
        " ON DUPLICATE KEY UPDATE amount = 2",
        "REPLACE INTO {t} (id, day, code) VALUES (201, '2024-01-05', 'c985')",
        "REPLACE INTO {t} (id, day, code) VALUES (5, '2024-01-05', 'hot')",
        "UPDATE IGNORE {t} SET id = 201 WHERE id = 5",
        "UPDATE {t} SET id = 300 WHERE id = 5",
    ],
)
def test_a_snapshot_shows_a_moved_row_anew_only_if_it_changes_the_row(server, db, shape, statement):
    twins = TieredTwins(db, shape, "FALSE")
    twins.run("INSERT INTO {t} (id, day, code) VALUES (201, '2024-01-05', 'hot')")
    db.run("SET innodb_snapshot_isolation = OFF")
    db.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
    with server.connect(db.database) as other:
        twins.run("UPDATE {t} SET amount = 0 WHERE id = 5", other)
        tiered.move(other, "t", "id <= 60")
    twins.run(statement)
    twins.run("SELECT * FROM {t} ORDER BY id, day, code")
    db.run("COMMIT")
    twins.check_stored()


@pytest.mark.parametrize("level", ["READ COMMITTED", "REPEATABLE READ"])
@pytest.mark.parametrize("order", ["ORDER BY id DESC LIMIT 100", "ORDER BY id LIMIT 100", ""])
def test_an_update_misses_no_row_of_a_move_that_is_committing(server, db, level, order):
    twins = TieredTwins(db, cold="FALSE")
    change = f"UPDATE {{}} SET amount = 0 WHERE note <> '' {order}".strip()
    db.run(change.format("oracle"))
    db.run(f"SET TRANSACTION ISOLATION LEVEL {level}")
    mover, backup = server.connect(db.database), server.connect(db.database)
    with mover, ThreadPoolExecutor() as pool, backup:
        backup.run("BACKUP STAGE START")
        backup.run("BACKUP STAGE BLOCK_COMMIT")
        moved = pool.submit(tiered.move, mover, "t", "id BETWEEN 40 AND 60")
        locked = "SELECT 1 FROM information_schema.innodb_trx WHERE trx_rows_modified > 21"
        until(lambda: time.sleep(0.15) or backup.rows(locked), "the move waits to commit")
        updated = pool.submit(db.run, change.format("t"))
        until_running(backup, db, change.format("t"))
        time.sleep(0.1)
        backup.run("BACKUP STAGE END")
        assert moved.result() == 21
        updated.result()
    twins.check_stored()
