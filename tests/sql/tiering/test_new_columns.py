"""When the hot table gains a column, cold rows get what InnoDB gave the twin, or the run asks."""

from pathlib import Path

import pytest

from harness.shop import Shop

pytestmark = pytest.mark.store("embedded")

APRIL = "2024-04-01"


@pytest.fixture
def shop(db, coldbase, policy):
    """January is cold."""
    shop = Shop(db, coldbase, policy).create()
    shop.rotate()
    return shop


def question(shop, *flags):
    """What the rotation of February says, which must refuse and move nothing."""
    message = shop.refusal(*shop.rotation(APRIL), *flags, "--execute")
    assert shop.ids("t_cold") == list(range(1, 6))
    return message


def finish(shop, *flags):
    shop.coldbase.run(*shop.rotation(APRIL), *flags, "--execute")
    shop.check(cold=range(1, 11))


@pytest.mark.parametrize(
    ("column", "then", "value"),
    [
        ("INT NOT NULL DEFAULT 1", "ALTER fx DROP DEFAULT", "1"),
        ("INT DEFAULT 1", "ALTER fx DROP DEFAULT", "1"),
        ("INT NOT NULL DEFAULT 1", "ALTER fx SET DEFAULT 2", "1"),
        ("INT", "ALTER fx SET DEFAULT 2", "NULL"),
        ("VARCHAR(9) DEFAULT 'It''s'", "ALTER fx SET DEFAULT 'it''s'", "It's"),
        ("TEXT DEFAULT 'é😀'", "ALTER fx DROP DEFAULT", "é😀"),
        ("ENUM('a', 'b') NOT NULL DEFAULT 'b'", "ALTER fx DROP DEFAULT", "b"),
        ("VARBINARY(9) DEFAULT 0xff00", "ALTER fx DROP DEFAULT", "0xff00"),
        ("TIMESTAMP NULL DEFAULT '2020-02-03'", "ALTER fx DROP DEFAULT", "2020-02-03 00:00:00"),
    ],
)
def test_a_default_that_changed_since_the_add_is_asked_for(shop, column, then, value):
    shop.change(f"ALTER TABLE {{t}} ADD fx {column}")
    shop.change(f"ALTER TABLE {{t}} {then}")
    message = question(shop)
    assert "--cold-value fx=" in message
    assert "cold_values" in message
    assert "p202405" in shop.partitions()
    finish(shop, f"--cold-value=fx={value}")


def test_the_policy_answers_for_rotate_and_restore(shop):
    shop.change("ALTER TABLE {t} ADD fx INT NOT NULL DEFAULT 1")
    shop.change("ALTER TABLE {t} ALTER fx DROP DEFAULT")
    restore = ("restore", shop.name, "--where=id = 1", "--execute")
    assert "--cold-value" in shop.refusal(*restore)
    for wrong in ("1, DROP price", "NULL", "99999999999"):
        assert "fx" in question(shop, f"--cold-value=fx={wrong}")
    config = shop.config()
    with Path(config.removeprefix("--config=")).open("a") as file:
        file.write("cold_values = { fx = 1 }\n")
    shop.coldbase.run(*restore, config)
    shop.check(cold=range(2, 6))


def test_rows_that_are_newer_than_the_column_confirm_nothing(shop):
    shop.run("archive", "--where=TRUE")
    shop.change("ALTER TABLE {t} ADD fx INT NOT NULL DEFAULT 1")
    shop.change("ALTER TABLE {t} ALTER fx SET DEFAULT 2")
    shop.insert((21, 1, 1, "2024-02-02", 2))
    line = ("archive", shop.name, "--where=TRUE", "--execute")
    assert "no hot row is known to be older" in shop.refusal(*line)
    shop.coldbase.run(*line, "--cold-value=fx=1")
    shop.check(cold=range(1, 22))


def test_a_default_that_differs_for_each_row_is_asked_for(shop):
    shop.change("ALTER TABLE {t} ADD fx CHAR(36) DEFAULT (UUID())")
    assert "various values" in question(shop)


def test_defaults_that_older_hot_rows_confirm_need_no_answer(shop, db):
    db.run("SET timestamp = 1700000000.25")
    shop.change(
        "ALTER TABLE {t} ADD made TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3),"
        " ADD seen DATETIME DEFAULT NOW(), ADD gross INT DEFAULT (price * 2), ADD note TEXT,"
        " ADD body TEXT DEFAULT 'é?😀', ADD ratio DOUBLE DEFAULT 0.1234567890123,"
        " ADD n INT NOT NULL, ADD blobby BLOB DEFAULT X'ff5c00',"
        " ADD day DATE NOT NULL, ADD kind ENUM('a', 'b') NOT NULL, ADD tags SET('a') NOT NULL,"
        " ADD raw BINARY(3) NOT NULL, ADD name CHAR(3) NOT NULL, ADD host INET6 NOT NULL,"
        " ADD bits BIT(3) DEFAULT b'101', ADD minus DECIMAL(4, 2) DEFAULT -1.5,"
        " ADD state ENUM('a', 'b') DEFAULT 'b', ADD doc JSON DEFAULT (JSON_ARRAY())"
    )
    shop.change(
        "INSERT IGNORE INTO {t} (id, user_id, at, n, note) VALUES (21, 1, '2024-03-01', 5, 'new')"
    )
    finish(shop)
    shop.rotate(APRIL)


def test_a_table_without_a_key_needs_no_answer_either(db, coldbase, policy):
    shop = Shop(db, coldbase, policy).create("id INT, user_id INT, price INT, at DATETIME", "")
    shop.run("archive", "--where=id <= 5")
    shop.change("ALTER TABLE {t} ADD fx INT DEFAULT 1")
    shop.run("archive", "--where=id <= 10")
    shop.check(cold=range(1, 11))


@pytest.mark.parametrize("run_between", [False, True])
def test_a_column_that_was_dropped_and_added_again_is_a_new_one(shop, db, run_between):
    shop.change("ALTER TABLE {t} DROP price")
    if run_between:
        shop.rotate()
    shop.change("ALTER TABLE {t} ADD price INT DEFAULT 7 AFTER user_id")
    assert "--keep-cold-column price" in question(shop)
    db.run("ALTER TABLE t_cold RENAME COLUMN price TO old_price")
    shop.run("verify", "--accept")
    finish(shop, "--cold-value=price=7")


def test_the_cold_values_of_a_column_that_came_back_can_be_kept(shop, db):
    db.run("ALTER TABLE t DROP price")
    shop.rotate()
    db.run("ALTER TABLE t ADD price INT AFTER user_id")
    db.run("UPDATE t JOIN twin USING (id) SET t.price = twin.price")
    assert "dropped and added again" in question(shop)
    finish(shop, "--keep-cold-column=price")
    shop.rotate(APRIL)


def test_columns_that_swapped_names_are_noticed_and_ones_that_only_moved_are_not(shop, db):
    shop.change("ALTER TABLE {t} MODIFY user_id INT NOT NULL AFTER price")
    shop.rotate()
    for table in ("t_cold", "t", "twin"):
        db.run(f"ALTER TABLE {table} MODIFY user_id INT NULL")
    swap = "RENAME COLUMN price TO user_id, RENAME COLUMN user_id TO price"
    shop.change("ALTER TABLE {t} " + swap)
    assert "replaced by another" in question(shop)


def test_a_changed_expression_of_a_virtual_column_stops_the_move(shop, db):
    shop.change("ALTER TABLE {t} ADD gross INT AS (price * 2)")
    shop.rotate()
    shop.change("ALTER TABLE {t} MODIFY gross INT AS (price * 3)")
    db.run(question(shop).split("run: ")[1])
    finish(shop)


def test_a_changed_expression_of_a_stored_column_stops_the_move(shop, db):
    shop.change("ALTER TABLE {t} ADD gross INT AS (price * 2) STORED")
    shop.rotate()
    shop.change("ALTER TABLE {t} MODIFY gross INT AS (price * 3) STORED")
    assert "replaced by another" in question(shop)
    db.run("ALTER TABLE t_cold DROP gross")
    finish(shop)


def test_a_history_without_a_sample_is_asked_too(shop, db):
    db.run("DELETE FROM coldbase_ledger WHERE kind = 'sample'")
    shop.change("ALTER TABLE {t} ADD fx INT DEFAULT 1")
    assert "--cold-value" in question(shop)
    finish(shop, "--cold-value=fx=1")


def test_a_column_that_became_not_null_needs_a_value_in_the_cold_rows(shop, db):
    shop.change("ALTER TABLE {t} ADD fx INT NULL")
    shop.rotate()
    shop.change("UPDATE {t} SET fx = 5")
    shop.change("ALTER TABLE {t} MODIFY fx INT NOT NULL")
    message = question(shop)
    assert "`fx`" in shop.refusal("restore", shop.name, "--where=id = 1", "--execute")
    db.run(message.split("run: ")[1].split(";")[0].replace("VALUE", "5"))
    shop.coldbase.run(*message.split("`coldbase ")[1].split("`")[0].split())
    finish(shop)
