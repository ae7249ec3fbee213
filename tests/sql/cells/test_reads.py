"""A query asks HBase for what it needs and no more, and answers as InnoDB does."""

import pytest

from harness import figures
from harness.cell_tables import CellTwins, hbase_table
from harness.twins import SUBJECT

pytestmark = pytest.mark.store("hbase")

BODY_BYTES = 2000
FILL = (
    f"INSERT INTO {{t}} SELECT seq DIV 20, seq % 20, seq * 7 % 1000, NULLIF(seq % 50, 0),"
    f" REPEAT('x', {BODY_BYTES}) FROM seq_0_to_999"
)
COLUMNS = "a INT, b INT, u INT, n INT, body TEXT, PRIMARY KEY (a, b), UNIQUE (u), KEY (n)"


@pytest.fixture(scope="module")
def plain(scene):
    twins = CellTwins(scene, COLUMNS, "SPLITS='10,30'")
    twins.run(FILL)
    return twins


@pytest.fixture(scope="module")
def salted(scene):
    with scene.server.fresh_database() as db:
        twins = CellTwins(db, COLUMNS, "SALT_BUCKETS=4")
        twins.run(FILL)
        yield twins


@pytest.fixture(params=["plain", "salted"])
def twins(request):
    return request.getfixturevalue(request.param)


def cost(twins, sql):
    """The RPCs and bytes of the cheapest of some runs, since background work counts too."""
    runs = []
    # Only the first statement of a transaction may have to read the journal.
    twins.db.run("BEGIN")
    for _ in range(5):
        with figures.growth(twins.db) as grown:
            twins.rows(sql)
        runs.append((grown["rpcs"], grown["bytes_read"]))
    twins.db.run("COMMIT")
    return tuple(map(min, zip(*runs, strict=True)))


@pytest.mark.parametrize("where", ["a = 20 AND b = 5", "a = 20 AND b = 99"])
def test_a_lookup_is_one_get(twins, where):
    rpcs, size = cost(twins, f"SELECT * FROM {{t}} WHERE {where}")
    assert rpcs == 1
    assert size < 2 * BODY_BYTES


@pytest.mark.parametrize("order", ["ASC", "DESC"])
@pytest.mark.parametrize(("where", "rows"), [("a = 20", 20), ("a = 20 AND b BETWEEN 5 AND 9", 5)])
def test_a_prefix_is_one_bounded_scan(plain, where, rows, order):
    rpcs, size = cost(plain, f"SELECT * FROM {{t}} WHERE {where} ORDER BY b {order}")
    assert rpcs == 1
    assert rows * BODY_BYTES < size < (rows + 2) * BODY_BYTES * 1.2


def test_a_salted_range_is_one_scan_for_each_bucket(salted, shell):
    assert shell.splits(hbase_table(salted.db, SUBJECT)) == [b"\1", b"\2", b"\3"]
    rpcs, size = cost(salted, "SELECT * FROM {t} WHERE a = 20 ORDER BY b")
    assert rpcs == 4
    assert size < 25 * BODY_BYTES


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT n FROM {t} WHERE a = 20 AND b = 5", 1),
        ("SELECT n FROM {t} WHERE a = 20", 20),
        ("SELECT n FROM {t} WHERE u = 7", 1),
        ("SELECT SUM(n + u) FROM {t}", 1000),
    ],
)
def test_only_the_needed_columns_are_fetched(plain, query, rows):
    assert 0 < cost(plain, query)[1] < rows * BODY_BYTES / 2


@pytest.mark.parametrize("order", ["a, b", "a DESC, b DESC"])
def test_a_limit_does_not_read_the_table(plain, order):
    assert cost(plain, f"SELECT * FROM {{t}} ORDER BY {order} LIMIT 3")[1] < 300 * BODY_BYTES


RANGES = [
    "TRUE",
    "a = 10",
    "a < 10",
    "a > 9 AND a <= 30",
    "a > 49",
    "a IN (0, 29, 30, 49, 77)",
    "a = 30 AND b > 17",
    "a = 9 AND b >= 18 OR a = 10 AND b < 2",
]


def check_ranges(twins):
    for where in RANGES:
        for order in ("a, b", "a DESC, b DESC"):
            query = f"SELECT a, b, u, n FROM {{t}} FORCE INDEX (PRIMARY) WHERE {where}"
            twins.rows_by_index("PRIMARY", f"{query} ORDER BY {order}")
    twins.rows("SELECT MIN(a), MAX(a), MIN(n), MAX(u) FROM {t}")
    twins.rows("SELECT MAX(b) FROM {t} WHERE a = 29")
    twins.rows("SELECT a, MIN(b), MAX(b) FROM {t} GROUP BY a")
    for order in ("ASC", "DESC"):
        twins.rows_by_index(
            "u", f"SELECT u, n FROM {{t}} FORCE INDEX (u) WHERE u < 40 ORDER BY u {order}"
        )
    twins.unordered("SELECT a, b, u FROM {t} FORCE INDEX (n) WHERE n IS NULL OR n = 3")


def test_ranges_come_in_order_across_regions(twins):
    check_ranges(twins)


def test_a_transaction_sees_its_own_changes_in_their_places(twins):
    twins.db.run("BEGIN")
    try:
        twins.run("DELETE FROM {t} WHERE a = 10 AND b < 5 OR a = 49")
        twins.run("INSERT INTO {t} VALUES (30, 77, -1, 3, ''), (-1, 0, NULL, NULL, NULL)")
        twins.db.run("SAVEPOINT s")
        twins.run("DELETE FROM {t} WHERE a = 29")
        twins.db.run("ROLLBACK TO s")
        twins.run("UPDATE {t} SET b = b + 100, n = NULL WHERE a = 9")
        check_ranges(twins)
    finally:
        twins.db.run("ROLLBACK")
    twins.checksum()


def test_a_handler_turns_round(twins):
    twins.run("HANDLER {t} OPEN")
    for step in ("= (10, 0)", "PREV", "PREV", "NEXT", "NEXT", "NEXT", "LAST", "PREV", "< (30)"):
        assert twins.rows(f"HANDLER {{t}} READ `PRIMARY` {step}")
    twins.run("HANDLER {t} CLOSE")
