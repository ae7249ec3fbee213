"""Catch-all partitions, ids, and adding partitions when no row can move."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import waiting
from harness.shop import COLUMNS, Shop
from sandbox.command import finish

pytestmark = pytest.mark.store("embedded")

BY_MONTH_NUMBER = "LIST (EXTRACT(YEAR_MONTH FROM at))", ["202401", "202402"]
BY_DAY = "LIST COLUMNS (at)", ["'2024-01-31'", "'2024-02-01'"]


@pytest.fixture
def shop(db, coldbase, policy):
    return Shop(db, coldbase, policy)


@pytest.mark.parametrize("default_first", [False, True])
@pytest.mark.parametrize(
    ("form", "late", "unit"),
    [(BY_MONTH_NUMBER, "2024-03-05", "month"), (BY_DAY, "2024-02-02", "day")],
    ids=["list", "list-columns"],
)
def test_a_default_partition_is_split(shop, db, form, late, unit, default_first):
    method, values = form
    # The catalog describes a list of 0 as it does DEFAULT.
    zero = ["PARTITION zero VALUES IN (0)"] * (unit == "month")
    listed = [*zero, *(f"PARTITION p{n} VALUES IN ({value})" for n, value in enumerate(values))]
    default = "PARTITION `the ``rest``` DEFAULT"
    partitions = [default, *listed] if default_first else [*listed, default]
    shop.create(
        "id INT, at DATE NOT NULL, PRIMARY KEY (id, at)",
        f"PARTITION BY {method} ({', '.join(partitions)})",
        rows=[(1, "2024-01-31"), (2, late), (3, "2030-01-01")],
    )
    shop.rotate("2024-02-01", keep_hot="1 year", ahead=f"2 {unit}s")

    assert shop.ids("t", f"at = '{late}'") == [2]
    assert db.error("INSERT INTO t VALUES (2, %s)", [late])[0] == 1062
    assert shop.ids("t PARTITION (`the ``rest```)") == [3]
    shop.check(cold=[])

    shop.rotate(late, keep_hot=f"1 {unit}", ahead=f"2 {unit}s")
    assert shop.ids("t", "at = '2030-01-01'") == [3]
    shop.check(cold=[1])


def test_repair_moves_a_row_that_was_left_in_the_default_partition(shop, db):
    """The upgrade step of the changelog."""
    shop.create(
        "id INT, at DATE NOT NULL, PRIMARY KEY (id, at)",
        f"PARTITION BY {BY_MONTH_NUMBER[0]}"
        " (PARTITION p202402 VALUES IN (202402), PARTITION others DEFAULT)",
        rows=[(1, "2024-03-05")],
    )
    db.run("ALTER TABLE t ADD PARTITION (PARTITION p202403 VALUES IN (202403))")
    assert shop.ids("t", "at = '2024-03-05'") == []
    db.run("ALTER TABLE t REPAIR PARTITION others")
    assert shop.ids("t", "at = '2024-03-05'") == [1]


def test_a_late_row_of_a_table_with_triggers_does_not_take_the_counter_away(shop, server, db):
    shop.create(COLUMNS)
    db.run("CREATE TABLE audit (id BIGINT)")
    db.run("CREATE TRIGGER noted AFTER INSERT ON t FOR EACH ROW INSERT INTO audit VALUES (NEW.id)")
    insert = "INSERT INTO t (user_id, at) VALUES (1, '{}')"
    waiters = (
        "SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE()"
        " AND state = 'Waiting for table metadata lock'"
    )
    with (
        server.connect(db.database) as reader,
        server.connect(db.database) as writer,
        ThreadPoolExecutor() as pool,
    ):
        reader.run("BEGIN")
        reader.run("SELECT * FROM t")
        command = shop.coldbase.start(
            *shop.rotation(),
            *("--execute", "--lock-wait=60"),
            environment={"COLDBASE_CRASH_AT": "exchanged"},
        )
        waiting.until(lambda: db.value(waiters) == 1, "the command waits for the table")
        late = pool.submit(writer.run, insert.format("2024-01-20"))
        waiting.until(lambda: db.value(waiters) == 2, "the late row waits behind it")
        reader.run("COMMIT")
        late.result()
    assert finish(command).status < 0

    db.run(insert.format("2024-04-20"))
    assert shop.ids("t_all", "id > 20") == [21, 22]
    shop.rotate()
    assert shop.ids("t_all") == list(range(1, 23))


@pytest.mark.parametrize(
    ("obstacle", "keys", "flags", "complaint"),
    [
        ("CREATE TABLE t_cold_gate (n INT)", {}, [], "was not made by Coldbase"),
        ("CREATE TABLE coldbase_ledger (n INT)", {}, [], "Unknown column"),
        ("DO 0", {"cold_options": "TTL=60"}, [], "cannot have TTL"),
        ("DO 0", {}, ["--replica=/no/such/replica.cnf"], "replica"),
    ],
    ids=["gate", "ledger", "options", "replica"],
)
def test_partitions_are_added_though_the_move_is_refused(
    shop, db, obstacle, keys, flags, complaint
):
    shop.create()
    db.run(obstacle)
    assert complaint in shop.refusal(*shop.rotation(ahead="3 months", **keys), *flags, "--execute")
    assert list(shop.partitions()) == [f"p20240{month}" for month in range(1, 7)]
    assert shop.ids("t") == shop.ids("twin")
