"""Integer columns that hold times, with a cold table and in a tiered table."""

from datetime import UTC, datetime

import pytest

from harness.shop import steps
from harness.tiered_shop import TieredShop

pytestmark = [pytest.mark.store("embedded"), pytest.mark.parametrize("tiered", [None, True])]

COLUMNS = "id INT, clock BIGINT NOT NULL, PRIMARY KEY (id, clock)"


def seconds(month, day=1):
    return int(datetime(2024, month, day, tzinfo=UTC).timestamp())


def milliseconds(month, day=1):
    return seconds(month, day) * 1000


def digits(month, day=1):
    return 20240000 + month * 100 + day


@pytest.fixture
def shop(server, db, tmp_path):
    return TieredShop(server, db, tmp_path)


def rows(unit):
    """A row on the 15th of each month, whose id is the month."""
    return [(month, unit(month, 15)) for month in (1, 2, 3, 4)]


def tiers(shop, tiered):
    """The ids of the cold rows, and of all rows."""
    if tiered:
        return shop.cold_ids(), shop.ids("t")
    return shop.ids("t_cold"), shop.ids("t_all")


@pytest.mark.parametrize(
    ("expression", "unit", "bound", "last"),
    [
        ("clock", seconds, seconds, 2147483647),
        ("clock", digits, digits, 99999999),
        ("clock DIV 1000", milliseconds, seconds, "MAXVALUE"),
    ],
)
def test_partitions_on_an_integer_rotate_and_expire(shop, tiered, expression, unit, bound, last):
    months = [f"PARTITION p20240{n} VALUES LESS THAN ({bound(n + 1)})" for n in (1, 2, 3, 4)]
    partitions = ", ".join([*months, f"PARTITION rest VALUES LESS THAN ({last})"])
    shop.create(COLUMNS, f"PARTITION BY RANGE ({expression}) ({partitions})", rows(unit))
    done = shop.rotate("2024-04-10", tiered=tiered, keep_cold="2 months")
    assert steps(done, "add_partition") == ["p202405"]
    assert shop.partitions()["p202405"] == str(bound(6))
    assert tiers(shop, tiered) == ([2], [2, 3, 4])


@pytest.mark.parametrize("unit", [seconds, digits])
def test_an_integer_time_column_gives_rows_their_age(shop, tiered, unit):
    shop.create(COLUMNS, "", rows(unit))
    keys = {"tiered": tiered, "time_column": "clock", "ahead": None}
    assert "correct the time unit" in shop.refusal(*shop.rotation(time_unit="microseconds", **keys))
    shop.rotate("2024-04-10", **keys)
    assert tiers(shop, tiered) == ([1, 2], [1, 2, 3, 4])
    assert shop.status("2024-04-10", **keys)["exit"] == 0
    page = shop.coldbase.run("page", shop.name, "--time-column=clock", "--to=2024-03-01", "--json")
    assert [row["id"] for row in page.json()["rows"]] == [2, 1]
    # With a cold table, no row is left in the hot one to show the unit.
    shop.rotate("2024-06-01", **keys)
    line = shop.rotation("2024-06-01", keep_cold="3 months", **keys)
    shop.coldbase.run(*line, "--confirm-expiry=2024-03-01", "--execute")
    assert tiers(shop, tiered) == ([3, 4], [3, 4])


def test_the_policy_says_what_the_bounds_or_the_values_cannot(shop, tiered):
    bounds = [seconds(1) + 7, seconds(2), seconds(3), seconds(4), seconds(5)]
    partitions = ", ".join(f"PARTITION p{n} VALUES LESS THAN ({b})" for n, b in enumerate(bounds))
    shop.create(COLUMNS, f"PARTITION BY RANGE (clock) ({partitions})", rows(seconds))
    assert "`time_unit`" in shop.refusal(*shop.rotation(tiered=tiered))
    assert "holds no times" in shop.refusal(
        *shop.rotation(tiered=tiered, where="TRUE", time_column="id", ahead=None)
    )
    shop.rotate("2024-03-10", tiered=tiered, time_column="clock", time_unit="seconds")
    assert tiers(shop, tiered) == ([1], [1, 2, 3, 4])
