"""A hold stays with its tiered table, and no row expires while a hold's table is unknown."""

import re

import pytest

from harness.replica import Replica
from harness.tiered_shop import TieredShop

pytestmark = pytest.mark.store("embedded")
# Ids 1 to 10 have expired by then.
NOW, KEYS = "2024-05-01", {"keep_cold": "2 months"}
UNEXPIRED = list(range(11, 21))


def make(server, db, directory):
    """Makes `t` and `u` with the same rows."""
    shop = TieredShop(server, db, directory).create()
    db.run("CREATE TABLE u LIKE t")
    db.run("INSERT INTO u SELECT * FROM t")
    return shop


def name_of(shop, table):
    return table if "." in table else f"{shop.db.database}.{table}"


def rotate(shop, *tables):
    for table in tables:
        shop.rotate("2024-04-01", name=name_of(shop, table))


def hold(shop):
    shop.run("restore", "--where=id = 7")


def expiry(shop, table):
    line = shop.rotation(NOW, name=name_of(shop, table), **KEYS)
    return *line, "--confirm-expiry=2030-01-01", "--execute"


def survivors(shop, table):
    """Returns the old rows that an expiry leaves."""
    shop.coldbase.run(*expiry(shop, table))
    ids = [n for (n,) in shop.db.rows(f"SELECT id FROM {table} ORDER BY id")]
    assert ids[-10:] == UNEXPIRED
    return ids[:-10]


def refused(shop, table):
    message = shop.refusal(*expiry(shop, table))
    assert "no rows expire" in message
    assert shop.db.value(f"SELECT COUNT(*) FROM {table}") == 20
    return message


def follow_remedy(shop, message, command, table=""):
    [line] = re.findall(f"`coldbase ({command} .*?)`", message)
    shop.coldbase.run(*line.replace("DB.TABLE", name_of(shop, table)).split())


def swap(db):
    db.run("RENAME TABLE t TO spare, u TO t, spare TO u")


@pytest.fixture
def shop(server, db, tmp_path):
    """Both tables are tiered, and row 7 of `t` is held."""
    shop = make(server, db, tmp_path)
    rotate(shop, "t", "u")
    hold(shop)
    return shop


def test_holds_and_figures_follow_a_rename(shop, db):
    db.run("RENAME TABLE t TO sales")
    db.run("ALTER TABLE sales MODIFY price BIGINT")
    status = shop.status("2024-04-01", name=name_of(shop, "sales"))
    assert status["holds"] == ["id = 7"]
    assert [period["state"] for period in status["periods"][:2]] == ["cold", "cold"]
    assert (survivors(shop, "u"), survivors(shop, "sales")) == ([], [7])
    shop.coldbase.run("release", name_of(shop, "sales"), "--execute")
    assert survivors(shop, "sales") == []


@pytest.mark.parametrize("order", ["tu", "ut"])
def test_holds_follow_a_swap(shop, db, order):
    shop.run("restore", "--partition=p202401")
    swap(db)
    assert {table: survivors(shop, table) for table in order} == {"t": [], "u": [1, 2, 3, 4, 5, 7]}


def test_holds_follow_to_another_database_and_outlast_the_old_one(shop, server, db):
    with server.fresh_database() as second, server.fresh_database() as third:
        moved, again = f"{second.database}.t", f"{third.database}.t"
        db.run(f"RENAME TABLE t TO {moved}")
        rotate(shop, moved)
        db.run(f"RENAME TABLE {moved} TO {again}")
        assert survivors(shop, again) == [7]
        db.run(f"CREATE OR REPLACE DATABASE {second.database}")
        db.run("DROP TABLE coldbase_holds, coldbase_tiers")
        assert survivors(shop, again) == [7]


def test_expiry_refuses_a_table_whose_records_were_dropped_with_its_old_database(shop, server, db):
    with server.fresh_database() as second:
        moved = f"{second.database}.t"
        db.run(f"RENAME TABLE t TO {moved}")
        db.run("DROP TABLE coldbase_holds, coldbase_tiers")
        refused(shop, moved)
        message = refused(shop, moved)
        shop.coldbase.run("restore", moved, "--where=id = 8", "--execute")
        follow_remedy(shop, message, "relink")
        assert survivors(shop, moved) == [8]


@pytest.mark.parametrize("original", ["dropped", "kept"])
def test_a_copy_that_replaces_the_table_expires_nothing_until_it_is_relinked(shop, db, original):
    db.run("CREATE TABLE copy LIKE t")
    db.run("INSERT INTO copy SELECT * FROM t")
    db.run("RENAME TABLE t TO old, copy TO t")
    if original == "dropped":
        db.run("DROP TABLE old")
    message = refused(shop, "t")
    assert 7 not in shop.cold_ids()
    assert survivors(shop, "u") == []
    follow_remedy(shop, message, "relink", "t")
    assert survivors(shop, "t") == [7]


def test_the_hold_of_a_dropped_table_can_be_released(shop, db):
    db.run("CREATE TABLE later LIKE t")
    db.run("INSERT INTO later SELECT * FROM t")
    db.run("DROP TABLE t")
    follow_remedy(shop, refused(shop, "later"), "release")
    assert survivors(shop, "later") == []


def test_a_copy_of_the_database_keeps_its_own_holds(shop, server, db):
    with server.fresh_database() as second:
        for table in ("t", "coldbase_holds", "coldbase_tiers"):
            second.run(f"CREATE TABLE {table} LIKE {db.database}.{table}")
            second.run(f"INSERT INTO {table} SELECT * FROM {db.database}.{table}")
        copy = f"{second.database}.t"
        assert survivors(shop, "t") == [7]
        follow_remedy(shop, refused(shop, copy), "relink", copy)
        shop.run("release")
        assert (survivors(shop, "t"), survivors(shop, copy)) == ([], [7])


@pytest.fixture
def pair(new_server, tmp_path):
    """The primary's shop, with both tables tiered, the replica's shop, and the replica."""
    primary = new_server("--log-bin=log", "--server-id=1")
    replica = Replica(new_server("--log-bin=log", "--server-id=2", "--read-only"), primary)
    replica.follow()
    with replica.session, primary.fresh_database() as db:
        first = make(primary, db, tmp_path)
        rotate(first, "t", "u")
        replica.catch_up()
        with replica.server.connect(db.database) as copy:
            copy.database = db.database
            yield first, TieredShop(replica.server, copy, tmp_path), replica


def fail_over(replica):
    replica.catch_up()
    for statement in ("STOP SLAVE", "RESET SLAVE ALL", "SET GLOBAL read_only = OFF"):
        replica.session.run(statement)


def test_a_replica_that_was_told_whose_hold_it_is_follows_a_swap(pair):
    primary, second, replica = pair
    hold(primary)
    replica.catch_up()
    rotate(second, "t", "u")
    second.run("relink")
    swap(primary.db)
    fail_over(replica)
    assert (survivors(second, "t"), survivors(second, "u")) == ([], [7])


@pytest.mark.parametrize(
    ("there", "back", "held_as"),
    [
        ("u TO spare", "spare TO u", "spare"),
        ("t TO spare, u TO t, spare TO u", "t TO spare, u TO t, spare TO u", "t"),
    ],
    ids=["a new name", "another table's name"],
)
def test_a_hold_under_a_name_that_the_replica_never_saw_stops_expiry(pair, there, back, held_as):
    primary, second, replica = pair
    rotate(second, "t", "u")
    primary.db.run(f"RENAME TABLE {there}")
    primary.coldbase.run("restore", name_of(primary, held_as), "--where=id = 7", "--execute")
    primary.db.run(f"RENAME TABLE {back}")
    replica.catch_up()
    rotate(second, "t", "u")
    fail_over(replica)
    refused(second, "t")
    follow_remedy(second, refused(second, "u"), "relink", "u")
    assert (survivors(second, "t"), survivors(second, "u")) == ([], [7])


@pytest.mark.parametrize("kind", ["tiered", "plain"])
def test_a_replica_that_cannot_tell_whose_hold_it_is_expires_neither_table(pair, kind):
    primary, second, replica = pair
    if kind == "tiered":
        rotate(second, "t", "u")
    hold(primary)
    swap(primary.db)
    fail_over(replica)
    for table in "tutu":
        message = refused(second, table)
    follow_remedy(second, message, "relink", "u")
    assert (survivors(second, "t"), survivors(second, "u")) == ([], [7])


BY_ROWS = {"time_column": "at", "ahead": None}
CONFIRMED = ("--confirm-expiry=2030-01-01", "--execute")


def ranges(**bounds):
    each = (f"PARTITION {name} VALUES LESS THAN ('2024-{day}')" for name, day in bounds.items())
    return f"({', '.join(each)})"


@pytest.mark.parametrize(
    "change",
    [
        "REMOVE PARTITIONING",
        "REORGANIZE PARTITION p202401, p202402 INTO " + ranges(early="03-01"),
        "REORGANIZE PARTITION p202402 INTO " + ranges(early="02-13", p202402="03-01"),
        "REORGANIZE PARTITION p202402 INTO " + ranges(p202402="02-13", late="03-01"),
    ],
    ids=["removed", "renamed", "start moved", "end moved"],
)
def test_no_row_expires_after_a_held_partition_has_changed(server, db, tmp_path, change):
    shop = TieredShop(server, db, tmp_path).create()
    shop.rotate("2024-04-01")
    shop.run("restore", "--partition=p202402")
    db.run(f"ALTER TABLE t {change}")
    line = (*shop.rotation(NOW, where="TRUE", **KEYS, **BY_ROWS), *CONFIRMED)
    message = shop.refusal(*line).splitlines()[-1]
    assert "partition p202402 has been changed or removed" in message
    assert shop.equals_twin()
    assert "has been changed" in shop.refusal("restore", shop.name, "--partition=p202402")

    follow_remedy(shop, message.replace("CONDITION", "MONTH(at)=2"), "restore")
    follow_remedy(shop, message, "release")
    shop.coldbase.run(*line)
    assert shop.ids("t") == list(range(6, 21))


@pytest.mark.parametrize(
    ("partitioning", "change"),
    [
        ("HASH (id) PARTITIONS 2", "PARTITIONS 1"),
        (
            "LIST (id) (PARTITION p0 VALUES IN (1), PARTITION p1 DEFAULT)",
            "(PARTITION p2 VALUES IN (99))",
        ),
    ],
    ids=["hash", "default"],
)
def test_a_new_partition_may_take_held_rows(server, db, tmp_path, partitioning, change):
    shop = TieredShop(server, db, tmp_path).create(partitioning=f"PARTITION BY {partitioning}")
    shop.rotate("2024-04-01", where="TRUE", **BY_ROWS)
    shop.run("restore", "--partition=p1")
    db.run(f"ALTER TABLE t ADD PARTITION {change}")
    line = (*shop.rotation(NOW, where="TRUE", **KEYS, **BY_ROWS), *CONFIRMED)
    assert "partition p1 has been changed" in shop.refusal(*line)
    assert shop.equals_twin()


def test_a_hold_on_a_partition_outlasts_changes_to_the_others(server, db, tmp_path):
    shop = TieredShop(server, db, tmp_path).create()
    shop.rotate("2024-04-01")
    shop.run("restore", "--partition=p202402")
    assert survivors(shop, "t") == list(range(6, 11))
    assert "p202401" not in shop.partitions()
    shop.coldbase.run(*shop.rotation("2024-06-01", **KEYS), *CONFIRMED)
    assert shop.ids("t") == [*range(6, 11), *range(16, 21)]


def test_a_whole_partition_can_be_held_but_not_a_subpartition(server, db, tmp_path):
    shop = TieredShop(server, db, tmp_path).create(
        partitioning="PARTITION BY RANGE COLUMNS (at) SUBPARTITION BY HASH (id) SUBPARTITIONS 2 "
        + ranges(a="02-01", b="12-01")
    )
    shop.rotate("2024-04-01", where="TRUE", **BY_ROWS)
    message = shop.refusal("restore", shop.name, "--partition=asp0", "--execute")
    assert "a subpartition cannot be held" in message
    shop.run("restore", "--partition=a")
    shop.coldbase.run(*shop.rotation(NOW, where="TRUE", **KEYS, **BY_ROWS), *CONFIRMED)
    assert shop.ids("t") == [*range(1, 6), *UNEXPIRED]


@pytest.fixture
def untiered(server, db, tmp_path):
    """`t` is plain again, and has a hold."""
    shop = make(server, db, tmp_path)
    rotate(shop, "t")
    hold(shop)
    shop.run("untier")
    return shop


def test_a_hold_outlives_untier(untiered):
    shop = untiered
    assert shop.status(NOW, **KEYS)["holds"] == ["id = 7"]
    shop.coldbase.run(*expiry(shop, "t")[:-1])
    assert survivors(shop, "t") == [7]
    shop.run("untier")
    assert survivors(shop, "u") == []
    assert survivors(shop, "t") == [7]
    assert 7 not in shop.cold_ids()
    shop.run("untier")
    shop.run("release")
    assert survivors(shop, "t") == []


@pytest.mark.parametrize("change", ["rebuilt", "renamed", "swapped"])
def test_no_row_expires_while_an_untiered_table_is_not_recognized(server, db, tmp_path, change):
    shop = make(server, db, tmp_path)
    rotate(shop, "u", "t")
    hold(shop)
    shop.run("untier")
    table = {"rebuilt": "t", "renamed": "v", "swapped": "u"}[change]
    if change == "swapped":
        swap(db)
        refused(shop, "t")
    else:
        db.run("ALTER TABLE t FORCE" if change == "rebuilt" else "RENAME TABLE t TO v")
    follow_remedy(shop, refused(shop, table), "relink", table)
    assert survivors(shop, table) == [7]


@pytest.mark.parametrize("change", ["COMMENT 'same'", "RENAME TO v", "RENAME TO v, FORCE"])
@pytest.mark.parametrize("reuses_name", [False, True])
def test_no_row_leaves_for_a_cold_table_until_the_hold_is_released(
    untiered, db, change, reuses_name
):
    shop, table = untiered, "v" if "RENAME" in change else "t"
    db.run(f"ALTER TABLE t {change}")
    if reuses_name:
        db.run("CREATE TABLE IF NOT EXISTS t LIKE twin")
    line = shop.rotation("2024-04-01", name=name_of(shop, table), tiered=None)
    message = shop.refusal(*line, "--allow-cold-table", "--execute")
    assert len(shop.ids(table)) == 20
    follow_remedy(shop, message, "release")
    shop.coldbase.run(*line, "--allow-cold-table", "--execute")
    assert shop.ids(table) == UNEXPIRED
