"""`coldbase restore`, `release` and `verify`."""

import pytest

from harness import tables
from harness.shop import BY_MONTH, Shop, steps

pytestmark = pytest.mark.store("embedded")

APRIL = "2024-04-01"
BY_LIST = "PARTITION BY LIST (YEAR(at) * 100 + MONTH(at)) ({})".format(
    ", ".join(f"PARTITION p20240{n} VALUES IN (20240{n})" for n in (1, 2, 3, 4))
)


@pytest.fixture
def shop(db, coldbase, policy):
    return Shop(db, coldbase, policy)


@pytest.fixture
def rotated(shop):
    """January and February, the ids to 10, are cold."""
    shop.create().rotate(APRIL)
    return shop


@pytest.mark.parametrize(
    "partitioning",
    [BY_MONTH, BY_LIST, BY_LIST[:-1] + ", PARTITION rest DEFAULT)"],
    ids=["range", "list", "list-with-default"],
)
def test_a_restored_partition_is_held_until_released(shop, coldbase, partitioning):
    shop.create(partitioning=partitioning)
    bound = shop.partitions()["p202401"]
    shop.rotate(APRIL)
    before = shop.everything()
    plan = coldbase.run("restore", shop.name, "--partition=p202401").output
    assert "would restore partition p202401 (5 rows)" in plan
    assert shop.everything() == before

    shop.run("restore", "--partition=p202401")
    assert shop.partitions()["p202401"] == bound
    assert shop.ids("t PARTITION (p202401)") == [1, 2, 3, 4, 5]
    assert "restored already" in shop.run("restore", "--partition=p202401").errors
    shop.change("UPDATE {t} SET price = 0 WHERE id = 1")
    shop.change("DELETE FROM {t} WHERE id = 2")
    coldbase.run("release", shop.name)
    shop.rotate("2024-05-01")
    shop.run("archive", "--where=id < 6")
    shop.check(cold=range(6, 16))
    status = coldbase.run("status", shop.config(), "--now=2024-05-01", "--json").json()
    assert status["tables"][0]["holds"] == ["p202401"]

    shop.run("release", "--partition=p202401")
    shop.rotate("2024-05-01")
    shop.check(cold=[1, *range(3, 16)])
    shop.run("restore", "--partition=p202401")
    shop.check(cold=range(6, 16))


@pytest.mark.parametrize("order", [("p202401", "p202402"), ("p202402", "p202401")])
def test_partitions_come_back_in_either_order(rotated, order):
    for name in order:
        rotated.run("restore", f"--partition={name}")
    assert rotated.ids("t PARTITION (p202401)") == [1, 2, 3, 4, 5]
    assert rotated.ids("t PARTITION (p202402)") == [6, 7, 8, 9, 10]
    rotated.run("release", "--partition=p202402")
    rotated.rotate(APRIL)
    rotated.check(cold=range(6, 11))


def test_a_partition_is_not_held_by_the_restore_of_a_later_one(rotated):
    rotated.run("restore", "--partition=p202402")
    rotated.run("restore", "--partition=p202401")
    rotated.run("release", "--partition=p202401")
    rotated.run("archive", "--where=TRUE")
    assert rotated.ids("t") == [6, 7, 8, 9, 10]
    rotated.check()


@pytest.mark.parametrize("partitioning", [BY_MONTH, BY_LIST], ids=["range", "list"])
def test_restored_rows_hold_their_partitions(shop, partitioning):
    shop.create(partitioning=partitioning).rotate(APRIL)
    shop.run("restore", "--where=id IN (2, 7)")
    shop.rotate(APRIL)
    shop.check(cold=[1, 3, 4, 5, 6, 8, 9, 10])
    assert "id IN (2, 7)" in shop.refusal("release", shop.name, "--where=id = 2", "--execute")
    shop.run("release")
    shop.rotate(APRIL)
    shop.check(cold=range(1, 11))
    shop.run("restore", "--partition=p202401")
    shop.check(cold=range(6, 11))


def test_a_restored_row_stays_held_when_it_is_corrected(shop):
    shop.create(partitioning="").run("archive", "--where=id < 6")
    shop.run("restore", "--where=id = 2")
    shop.change("UPDATE {t} SET price = 0 WHERE id = 2")
    shop.run("archive", "--where=id < 7")
    shop.check(cold=[1, 3, 4, 5, 6])
    shop.run("release", "--where=id = 2")
    shop.run("archive", "--where=id < 7")
    shop.check(cold=range(1, 7))


def test_restoring_what_is_not_there_says_so_and_changes_nothing(rotated):
    before = rotated.everything()
    assert "p209901" in rotated.refusal("restore", rotated.name, "--partition=p209901", "--execute")
    assert "--where" in rotated.refusal("restore", rotated.name, "--execute")
    assert "no such hold" in rotated.refusal("release", rotated.name, "--execute")
    assert "no cold row" in rotated.run("restore", "--where=id = 99").errors
    assert rotated.everything() == before


def test_a_restore_fills_an_added_column_and_refuses_to_lose_a_dropped_one(rotated, db):
    rotated.change("ALTER TABLE {t} ADD tax INT NOT NULL DEFAULT 19")
    rotated.run("restore", "--where=id = 1")
    rotated.check(cold=range(2, 11))
    rotated.change("ALTER TABLE {t} DROP price")
    assert "`price`" in rotated.refusal("restore", rotated.name, "--where=id = 2", "--execute")
    rotated.check(cold=range(2, 11))
    db.run("ALTER TABLE t_cold DROP price")
    rotated.run("verify", "--accept")
    rotated.run("restore", "--where=id = 2")
    rotated.check(cold=range(3, 11))


def test_an_insert_trigger_that_would_change_restored_rows_stops_the_restore(rotated, db):
    db.run("CREATE TRIGGER dearer BEFORE INSERT ON t FOR EACH ROW SET NEW.price = NEW.price + 1")
    line = ("restore", rotated.name, "--where=id = 1", "--execute")
    assert "dearer" in rotated.refusal(*line)
    assert "rows changed" in rotated.refusal(*line, "--allow-triggers")
    rotated.check(cold=range(1, 11))


def test_a_periods_table_is_restored_held_and_released(shop, db, coldbase, policy):
    shop.create(partitioning="")
    db.run("RENAME TABLE t TO log_2023")
    name = f"{db.database}.log_2023"
    config = policy(name=f"{db.database}.log_%Y", keep_hot="1 month")
    for line, engine in [
        (("rotate", config), "HBASE"),
        (("restore", name), "InnoDB"),
        (("rotate", config), "InnoDB"),
        (("release", name), "InnoDB"),
        (("rotate", config), "HBASE"),
    ]:
        coldbase.run(*line, "--execute")
        found = tables.status(db, "log_2023")
        assert (found["Engine"], found["Auto_increment"]) == (engine, 21)
        assert db.checksum("log_2023") == db.checksum("twin")
    db.run("UPDATE log_2023 SET price = 0 WHERE id = 1")
    assert "log_2023" in shop.refusal("verify", config)
    coldbase.run("verify", config, "--accept", "--execute")
    coldbase.run("verify", config)


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        ("UPDATE {t} SET price = NULL WHERE id = 7", "p202402) has other contents"),
        ("UPDATE {t} SET price = 203 - price WHERE id < 3", "p202401) has other contents"),
        ("UPDATE {t} SET id = 99 WHERE id = 1", "p202401) has other contents"),
        ("DELETE FROM {t} WHERE id = 7", "p202402) has 4 rows, not 5"),
        ("DELETE FROM {t} WHERE id <= 10", "p202401) has 0 rows, not 5"),
        ("INSERT INTO {t} VALUES (99, 1, 1, '2024-01-01')", "has 1 row, not 0"),
    ],
    ids=["changed", "swapped", "renumbered", "deleted", "emptied", "added"],
)
def test_verify_finds_a_change_until_it_is_accepted(rotated, db, coldbase, change, finding):
    for table in ("t_cold", "twin"):
        db.run(change.format(t=table))
    assert finding in rotated.refusal("verify", rotated.name)
    coldbase.run("verify", rotated.name, "--accept")
    assert "--accept" in rotated.refusal("verify", rotated.name)
    rotated.run("verify", "--accept")
    rotated.check()
    rotated.run("restore", "--where=TRUE")
    rotated.check(cold=[])


def test_a_changed_cold_row_is_not_restored_as_if_it_were_sound(rotated, db):
    db.run("UPDATE t_cold SET price = 0 WHERE id = 1")
    assert "verify" in rotated.refusal("restore", rotated.name, "--partition=p202401", "--execute")
    assert rotated.ids("t") == list(range(11, 21))


def test_expiry_and_restores_do_not_hide_a_change_from_verify(rotated, db):
    db.run("UPDATE t_cold SET price = 0 WHERE id = 5")
    rotated.coldbase.attempt("restore", rotated.name, "--where=id = 4", "--execute")
    rotated.coldbase.attempt(*rotated.rotation("2024-04-13", keep_cold="3 months"), "--execute")
    assert "p202401" in rotated.refusal("verify", rotated.name)


@pytest.mark.parametrize(
    "loss",
    [
        "DROP TABLE t_cold_gate",
        "DELETE FROM t_cold_gate",
        "DROP TABLE t_cold_gate, coldbase_ledger",
    ],
)
def test_a_lost_gate_stops_moves_until_the_cold_rows_are_accepted(rotated, db, loss):
    db.run(loss)
    assert "--accept" in rotated.refusal("verify", rotated.name)
    assert "--accept" in rotated.refusal(*rotated.rotation("2024-05-01"), "--execute")
    assert rotated.ids("t_cold") == list(range(1, 11))
    assert steps(rotated.run("verify", "--accept"), "accept")
    rotated.check(cold=range(1, 11))
    rotated.rotate("2024-05-01")
    rotated.check(cold=range(1, 16))


def test_verify_finds_rows_that_an_outdated_gate_hides(rotated, db):
    db.run("UPDATE t_cold_gate SET last_batch = 1")
    assert "hides" in rotated.refusal("verify", rotated.name)
    rotated.run("verify", "--accept")
    rotated.check(cold=range(1, 11))


def test_a_lost_ledger_is_found_and_made_again(rotated, db):
    db.run("DROP TABLE coldbase_ledger")
    assert "--accept" in rotated.refusal("verify", rotated.name)
    assert "--accept" in rotated.refusal(*rotated.rotation("2024-05-01"), "--execute")
    rotated.run("verify", "--accept")
    rotated.rotate("2024-05-01")
    rotated.check(cold=range(1, 16))


def test_a_lost_cold_table_is_an_error_and_is_not_made_afresh(rotated, db):
    db.run("DROP TABLE t_cold")
    for line in [
        ("verify", rotated.name),
        ("verify", rotated.name, "--accept", "--execute"),
        ("page", rotated.name),
        (*rotated.rotation("2024-05-01"), "--execute"),
    ]:
        assert "t_cold is missing" in rotated.refusal(*line)
    assert rotated.ids("t") == list(range(11, 21))


@pytest.mark.parametrize("view", ["t_all", "t_cold_rows", "t_moving_rows"])
def test_a_dropped_view_comes_back(rotated, db, view):
    db.run(f"DROP VIEW {view}")
    rotated.rotate(APRIL)
    rotated.check(cold=range(1, 11))
