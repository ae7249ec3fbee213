"""After an ALTER that InnoDB makes in place, both tiers have InnoDB's values and keys."""

import random

import pytest

from harness import figures, tiered, waiting
from harness.tiered_twins import OLD, SHAPES, TieredTwins, create_orders

pytestmark = pytest.mark.store("embedded")


def test_rows_that_move_after_auto_increment_is_dropped_are_found(db):
    twins = TieredTwins(db, "partitioned", "id <= 30")
    twins.run("ALTER TABLE {t} MODIFY id INT NOT NULL")
    tiered.move(db, "t", OLD)
    assert twins.run("SELECT * FROM {t} WHERE id = 40")[0] == 1
    assert twins.run("INSERT INTO {t} (id, day) VALUES (40, '2024-02-09')") == 1062


@pytest.mark.parametrize("default", ["NULL", "5"])
@pytest.mark.parametrize("column", ["customer INT", "code VARCHAR(20)", "note TEXT"])
def test_nulls_are_replaced_alike_in_both_tiers(db, column, default):
    name = column.split()[0]
    twins = TieredTwins(db, cold="FALSE")
    db.run("SET sql_mode = ''")
    twins.run(f"ALTER TABLE {{t}} DROP KEY code, MODIFY {column} DEFAULT {default}")
    twins.run(f"UPDATE {{t}} SET {name} = NULL WHERE id IN (3, 100)")
    tiered.move(db, "t", OLD)
    twins.run(f"ALTER TABLE {{t}} MODIFY {column} NOT NULL")
    twins.check_stored()


def test_a_duplicate_among_the_cold_rows_of_a_partitioned_table_is_named(db):
    twins = TieredTwins(db, "partitioned", "FALSE")
    twins.run("UPDATE {t} SET day = '2024-01-01' WHERE id = 8")
    tiered.move(db, "t", OLD)
    code, message = db.error("ALTER TABLE t ADD UNIQUE KEY once (customer, day)")
    assert (code, "'once'" in message) == (1062, True)
    twins.check_stored()


@pytest.mark.parametrize("rows", ["(3, 4)", "(3, 100)", "(99, 100)"])
def test_a_new_unique_key_names_the_duplicate_in_any_tier(db, rows):
    twins = TieredTwins(db, cold="FALSE")
    twins.run(f"UPDATE {{t}} SET amount = 0 WHERE id IN {rows}")
    tiered.move(db, "t", OLD)
    add = "ALTER TABLE {} ADD UNIQUE KEY once (amount)"
    assert db.error(add.format("t")) == db.error(add.format("oracle"))
    twins.check_stored()


@pytest.mark.parametrize("shape", SHAPES)
def test_a_new_unique_key_covers_both_tiers_and_no_deleted_row(new_server, shape):
    server = new_server()
    db = server.fresh_database()
    twins = TieredTwins(db, shape, "FALSE")
    twins.run("UPDATE {t} SET amount = 0, day = '2024-01-01' WHERE id IN (1, 2, 3, 100)")
    tiered.move(db, "t", "id <= 60")
    twins.run("DELETE FROM {t} WHERE id IN (1, 2)")
    twins.run("UPDATE {t} SET note = 'promoted' WHERE id = 4")
    add = "ALTER TABLE {t} ADD extra INT DEFAULT 7, ADD UNIQUE once (amount, extra, day)"
    assert db.error(add.format(t="t")) == db.error(add.format(t="oracle"))
    twins.run("DELETE FROM {t} WHERE id = 3")
    assert "LOCK=SHARED" in db.error(add.format(t="t") + ", LOCK=NONE")[1]
    assert twins.run(add + ", ALGORITHM=INPLACE") == (0, [])
    repeated = "INSERT INTO {t} (id, day, amount) VALUES (500, '2024-01-08', 10)"
    assert twins.run(repeated) == 1062
    server.restart()
    twins.db = server.connect(db.database)
    assert twins.run(repeated) == 1062
    tiered.move(twins.db, "t")
    twins.check_stored()


def test_a_prepared_transaction_cannot_slip_past_a_new_unique_key(server, db):
    create_orders(db)
    other = server.connect(db.database)
    for statement in ["XA START 'x'", "INSERT INTO t (amount) VALUES (10)", "XA END 'x'"]:
        other.run(statement)
    other.run("XA PREPARE 'x'")
    waiting.disconnect(db, other)
    db.run("SET innodb_lock_wait_timeout = 1")
    try:
        assert db.error("ALTER TABLE t ADD UNIQUE (amount)")[0] == 1205
    finally:
        db.run("XA COMMIT 'x'")
    assert db.error("ALTER TABLE t ADD UNIQUE (amount)")[0] == 1062


def test_the_server_still_names_the_wrong_duplicate_in_a_copy(db):
    TieredTwins(db).run("UPDATE {t} SET amount = 0 WHERE id IN (99, 100)")
    assert "'0.00'" not in db.error("ALTER TABLE oracle ADD UNIQUE (amount), ALGORITHM=COPY")[1]


@pytest.mark.parametrize("change", ["DO 0", "ALTER TABLE t ADD extra INT"])
def test_untiering_takes_no_row_from_an_older_snapshot(server, db, change):
    TieredTwins(db)
    with server.connect(db.database) as dump:
        dump.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        tiered.move(db, "t", to="hot")
        tiered.fold(db, "t")
        db.run(change)
        db.run("SET lock_wait_timeout = 0")
        assert db.error(f"ALTER TABLE t DROP CONSTRAINT {tiered.MARK}")[0] == 1205
    db.run("SET lock_wait_timeout = DEFAULT")
    tiered.untier(db, "t")
    assert db.value("SELECT COUNT(*) FROM t") == 120


def twins_with_tombstones(db, column, value, key):
    """Row 1 is deleted, row 2 is promoted, row 3 is cold and row 4 has always been hot."""
    twins = TieredTwins(db, cold="FALSE")
    db.run("SET sql_mode = ALLOW_INVALID_DATES")
    twins.run(
        f"ALTER TABLE {{t}} ADD v {column} NOT NULL, DROP PRIMARY KEY, ADD PRIMARY KEY ({key})"
    )
    twins.run(f"UPDATE {{t}} SET v = {value}")
    tiered.move(db, "t", "id < 4")
    twins.run("DELETE FROM {t} WHERE id = 1")
    twins.run("UPDATE {t} SET amount = 0 WHERE id = 2")
    return twins


@pytest.mark.parametrize("key", ["id", "id, v"])
@pytest.mark.parametrize("column", ["DOUBLE(9, 3)", "FLOAT"])
def test_a_new_scale_rounds_no_cold_value(db, column, key):
    twins = twins_with_tombstones(db, column, 2.125, key)
    twins.run(f"ALTER TABLE {{t}} MODIFY v {column.partition('(')[0]}(9, 1) NOT NULL")
    twins.run(f"ALTER TABLE {{t}} MODIFY v {column} NOT NULL")
    twins.check_stored()


@pytest.mark.parametrize("key", ["id", "id, v"])
@pytest.mark.parametrize("mode", ["NO_ZERO_IN_DATE", "TRADITIONAL"])
@pytest.mark.parametrize("column", ["DATE", "DATETIME"])
def test_a_new_index_leaves_invalid_cold_dates_alone(db, column, mode, key):
    twins = twins_with_tombstones(db, column, "IF(id MOD 2, '2024-02-30', '2024-02-00')", key)
    db.run(f"SET sql_mode = {mode}")
    assert twins.run("ALTER TABLE {t} ADD KEY (amount)") == (0, [])
    twins.check_stored()


@pytest.mark.parametrize("rows", ["(3, 4)", "(3, 100)", "(3)"])
def test_nulls_that_get_a_value_stay_unique_across_the_tiers(db, rows):
    twins = TieredTwins(db, cold="FALSE")
    twins.run(f"UPDATE {{t}} SET code = NULL WHERE id IN {rows}")
    tiered.move(db, "t", OLD)
    db.run("SET sql_mode = ''")
    change = "ALTER TABLE {} MODIFY code VARCHAR(20) NOT NULL"
    if "," in rows:
        assert db.error(change.format("t"))[0] == db.error(change.format("oracle"))[0] == 1062
    else:
        for table in ("t", "oracle"):
            db.run(change.format(table))
    twins.check_stored()


@pytest.mark.parametrize(
    "key", ["ADD UNIQUE (amount)", "DROP PRIMARY KEY, ADD PRIMARY KEY (id, day)"]
)
@pytest.mark.parametrize(
    ("column", "value", "setting", "change"),
    [
        ("DATE", "'2024-00-10'", "sql_mode = NO_ZERO_IN_DATE", ""),
        ("DATETIME", "'0000-00-00'", "sql_mode = TRADITIONAL", ""),
        ("INT DEFAULT 5", "NULL", "sql_mode = ''", ", MODIFY v INT NOT NULL DEFAULT 5"),
        ("FLOAT", "1.125", "sql_mode = DEFAULT", ", MODIFY v FLOAT(12, 1)"),
        (
            "TIMESTAMP NULL, ADD g CHAR(10) AS (DATE(v)) STORED",
            "'2024-01-01 23:00'",
            "time_zone = '+05:00'",
            "",
        ),
    ],
)
def test_a_new_key_converts_no_more_than_it_does_in_place(db, key, column, value, setting, change):
    twins = TieredTwins(db, cold="FALSE")
    db.run("SET sql_mode = '', time_zone = '+00:00'")
    for table in ("t", "oracle"):
        db.run(f"ALTER TABLE {table} ADD v {column}")
    twins.run(f"UPDATE {{t}} SET v = {value}")
    tiered.move(db, "t", OLD)
    db.run(f"SET {setting}")
    for table in ("t", "oracle"):
        db.run(f"ALTER TABLE {table} {key}{change}")
    twins.run("SELECT CAST(v AS DOUBLE), CONCAT(v) FROM {t} ORDER BY id")
    twins.check_stored()


def twins_with_noise(db, shape):
    """The cold rows have 180 KB that do not compress."""
    twins = TieredTwins(db, shape, "FALSE")
    twins.run(
        "ALTER TABLE {t} ADD noise BLOB, ADD kind ENUM('a', 'b') NOT NULL,"
        " ADD word VARCHAR(9) NOT NULL DEFAULT 'word'"
    )
    for row in range(1, 61):
        twins.run(f"UPDATE {{t}} SET noise = X'{random.randbytes(3000).hex()}' WHERE id = {row}")
    tiered.move(db, "t", OLD)
    return twins


@pytest.mark.parametrize("shape", SHAPES)
def test_these_changes_rewrite_no_cold_row(new_server, shape):
    db = new_server().fresh_database()
    twins = twins_with_noise(db, shape)
    for number, change in enumerate(
        [
            "MODIFY code VARCHAR(30)",
            "MODIFY kind ENUM('a', 'b', 'longer') NOT NULL",
            "ADD KEY by_amount (amount DESC, word), ADD KEY by_note (note(5))",
            "MODIFY word VARCHAR(9) NULL",
            "DROP customer",
            "ADD UNIQUE once (note(150), day)",
            "DROP amount, ADD amount DECIMAL(9, 2) DEFAULT 1.5",
        ],
        1,
    ):
        twins.run(f"DELETE FROM {{t}} WHERE id = {number}")
        with figures.growth(db) as grown:
            twins.run(f"ALTER TABLE {{t}} {change}")
        assert grown["bytes_written"] < 20_000, change
        twins.check_stored()
    twins.run("UPDATE {t} SET word = NULL, kind = 'longer', code = REPEAT('c', 30) WHERE id = 20")
    tiered.move(db, "t", OLD)
    repeated = "INSERT INTO {t} (day, note) VALUES ('2024-01-30', REPEAT('n', 30))"
    assert twins.run(repeated) == 1062
    twins.run("SELECT id FROM {t} FORCE INDEX (by_amount) WHERE word IS NULL")
    twins.run("SELECT id FROM {t} FORCE INDEX (by_note) WHERE note = 'nnnnnnnnn'")
    twins.check_stored()


def test_force_removes_a_dropped_column_from_the_cold_rows(db):
    twins = twins_with_noise(db, "plain")
    twins.run("ALTER TABLE {t} DROP noise, ALGORITHM=INSTANT")
    assert tiered.status(db, "t")["cold_bytes"] > 180_000
    twins.run("ALTER TABLE {t} FORCE")
    assert tiered.status(db, "t")["cold_bytes"] < 20_000
    twins.check_stored()
