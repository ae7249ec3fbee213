"""Expiry removes only the rows that it has judged and copied, whatever happens meanwhile."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from harness import tiered
from harness.tiered_shop import ALL, TieredShop
from harness.waiting import until

pytestmark = pytest.mark.store("embedded")
BY_ROWS = {"time_column": "at", "ahead": None}
COPY = "t_cold_removed_20240202"


@pytest.fixture
def shop(server, db, tmp_path):
    return TieredShop(server, db, tmp_path)


def expiry(shop, lock_wait=20, **keys):
    """A command line that expires January."""
    line = shop.rotation("2024-04-02", keep_cold="2 months", **keys)
    return *line, "--confirm-expiry=2030-01-01", "--execute", f"--lock-wait={lock_wait}"


def await_statement(shop, text):
    sql = "SELECT 1 FROM information_schema.processlist WHERE id <> CONNECTION_ID() AND db = %s"
    sql += " AND LOCATE(%s, info) AND time_ms > 200"
    until(lambda: shop.db.rows(sql, [shop.db.database, text]), f"{text} waits")


@contextmanager
def running(shop, line, blocking, waits_in):
    """Starts the command, which waits for an open transaction until the block ends.

    Yields `change`, which starts DDL that has to wait too, and `outcome`, for after the block.
    """
    connect = shop.server.connect
    with (
        connect(shop.db.database) as dba,
        ThreadPoolExecutor() as pool,
        connect(shop.db.database) as blocker,
    ):
        blocker.run("BEGIN")
        blocker.run(blocking)
        command, changes = pool.submit(shop.coldbase.attempt, *line), []
        await_statement(shop, waits_in)

        def change(statement):
            changes.append(pool.submit(dba.run, statement))
            await_statement(shop, statement)

        yield SimpleNamespace(change=change, outcome=command.result)
        blocker.run("COMMIT")
        for started in changes:
            started.result()


def expire_around(shop, meanwhile, **keys):
    """Calls `meanwhile` when the expiry has judged the rows, and is about to copy them."""
    shop.db.run(f"CREATE TABLE {COPY} (a INT)")
    sql = "SELECT 1 FROM information_schema.processlist WHERE state LIKE 'Waiting for table%%'"
    with ThreadPoolExecutor() as pool, shop.server.connect(shop.db.database) as blocker:
        blocker.run("BEGIN")
        blocker.run(f"SELECT * FROM {COPY}")
        command = pool.submit(shop.coldbase.attempt, *expiry(shop, **keys))
        until(lambda: shop.db.rows(sql + " AND LOCATE(%s, info)", [COPY]), "the copy waits")
        # The waiting statement reads `t`, so DDL gets its turn only afterwards.
        change = pool.submit(meanwhile)
        until(lambda: change.done() or shop.db.rows(sql + " AND info LIKE 'ALTER%%'", []), "DDL")
        blocker.run("COMMIT")
        change.result()
        return command.result()


@pytest.mark.parametrize(
    "change",
    [
        "REORGANIZE PARTITION p202401, p202402 INTO"
        " (PARTITION p202401 VALUES LESS THAN ('2024-03-01'))",
        "ADD note INT DEFAULT 7",
    ],
    ids=["bounds", "columns"],
)
def test_a_partition_stays_if_the_table_is_altered_during_the_copy(shop, server, db, change):
    shop.create().rotate("2024-04-02")
    with server.connect(db.database) as dba:
        outcome = expire_around(shop, lambda: dba.run(f"ALTER TABLE t {change}"))
    assert shop.ids("t") == list(ALL)
    assert outcome.status == 1
    assert "run again" in outcome.errors


def test_a_partition_stays_if_it_gets_a_cold_row_that_has_not_expired(shop, server, db):
    shop.create().rotate("2024-04-02")

    def add_cold_row():
        with server.connect(db.database) as app:
            app.database = db.database
            app.run("INSERT INTO t VALUES (99, 0, 0, '0000-00-00')")
            tiered.move(app, "t", "id = 99")

    outcome = expire_around(shop, add_cold_row)
    assert shop.ids("t") == [*ALL, 99]
    assert "its rows have just changed" in outcome.errors


def test_a_partition_stays_if_it_gets_a_cold_row_while_the_drop_backs_off(shop, db):
    shop.create().rotate("2024-04-02")
    line = expiry(shop, lock_wait=2)
    with running(shop, line, "SELECT * FROM t WHERE id = 20", "LOCK TABLES") as run:
        # This waits until the command has given up its first try for the lock.
        db.run("INSERT INTO t VALUES (99, 0, 0, '0000-00-00')")
        tiered.move(db, "t", "id = 99")
    assert shop.ids("t") == [*ALL, 99]
    assert "its rows have just changed" in run.outcome().errors


@pytest.mark.parametrize("keys", [{}, BY_ROWS | {"where": "user_id = 1"}], ids=["drop", "delete"])
def test_a_table_that_takes_the_name_loses_no_rows(shop, db, keys):
    shop.create()
    db.run("CREATE TABLE u LIKE t")
    db.run("INSERT INTO u SELECT * FROM t")
    for table in "tu":
        shop.rotate("2024-04-02", name=f"{db.database}.{table}", **keys)
    swap = "RENAME TABLE t TO old, u TO t, old TO u"
    if keys:
        # The first batch waits for a row, and the swap comes before the second.
        line = (*expiry(shop, **keys), "--batch-rows=1")
        with running(shop, line, "SELECT * FROM t WHERE id = 1 FOR UPDATE", "user_id = 1") as run:
            run.change(swap)
    else:
        line = expiry(shop, lock_wait=4)
        with running(shop, line, "SELECT * FROM t WHERE id = 20", "LOCK TABLES") as run:
            run.change(swap)
    assert shop.ids("t") == list(ALL)
    assert "renamed or replaced" in run.outcome().errors


def test_rows_that_change_after_the_copy_wait_for_the_next_run(shop, db):
    keys = BY_ROWS | {"where": "user_id = 1"}
    shop.create(partitioning="").rotate("2024-04-02", **keys)
    # Row 1 changes, and row 2 comes to meet the condition.
    update = "UPDATE t SET user_id = 1, price = 777 WHERE id IN (1, 2)"
    with running(shop, expiry(shop, **keys), update, "user_id = 1") as run:
        pass
    assert run.outcome().status == 0, run.outcome()
    assert shop.ids("t", "id <= 5") == [1, 2, 4]
    shop.coldbase.run(*expiry(shop, **keys))
    assert shop.ids("t", "id <= 5") == [4]
    shop.coldbase.run("undrop", f"{db.database}.{COPY}", "--execute")
    assert shop.ids(COPY, "price = 777") == [1, 2]


def test_rows_expire_when_the_store_keeps_no_copy(shop, db):
    shop.create().rotate("2024-04-02")
    retention = db.value("SELECT @@hbase_drop_retention")
    db.run("SET GLOBAL hbase_drop_retention = 0")
    try:
        line = shop.rotation("2024-04-13", keep_cold="2 months")
        shop.coldbase.run(*line, "--confirm-expiry=2030-01-01", "--execute")
    finally:
        db.run(f"SET GLOBAL hbase_drop_retention = {retention}")
    assert shop.ids("t") == list(range(8, 21))


@pytest.mark.parametrize(
    ("column", "key", "value"),
    [
        ("FLOAT", "k", "seq / 7"),
        ("TEXT", "k(4)", "CONCAT(LPAD(seq, 4, '0'), 'tail')"),
        ("ENUM('z', 'a', '')", "k, id DESC", "seq MOD 3 + 1"),
        ("TIMESTAMP(2) NOT NULL", "k, id", "FROM_UNIXTIME(1700000000 + seq * 1.25)"),
        ("INET6", "k, id", "UNHEX(MD5(seq))"),
    ],
)
def test_expired_rows_are_found_by_any_kind_of_key(shop, db, column, key, value):
    shop.create(f"id INT, k {column}, at DATETIME, PRIMARY KEY ({key})", "", [])
    shop.change(
        f"INSERT INTO {{t}} SELECT seq, {value}, '2024-01-01' + INTERVAL seq HOUR FROM seq_1_to_800"
    )
    shop.coldbase.run(*expiry(shop, **BY_ROWS))
    db.run("DELETE FROM twin WHERE at < '2024-02-02'")
    shop.check(cold=range(768, 801))
