"""`coldbase rotate`: partition forms, names, changed columns, and what has cost others rows."""

import itertools
import re
from contextlib import ExitStack
from datetime import datetime, timedelta

import pytest

from harness import tables
from harness.shop import BY_MONTH, COLUMNS, ROWS, Shop, quoted, steps
from sandbox.command import Coldbase

pytestmark = pytest.mark.store("embedded")

JANUARY = range(1, 6)
WITH_MAXVALUE = BY_MONTH[:-1] + ", PARTITION pmax VALUES LESS THAN (MAXVALUE))"
# The starts of seven periods. Each series crosses a new year.
STARTS = {
    "hour": [datetime(2023, 12, 31, 20) + timedelta(hours=n) for n in range(7)],
    "day": [datetime(2023, 12, 28) + timedelta(days=n) for n in range(7)],
    "week": [datetime(2020, 12, 7) + timedelta(weeks=n) for n in range(7)],
    "month": [datetime(2023 + n // 12, n % 12 + 1, 1) for n in range(8, 15)],
    "year": [datetime(2019 + n, 1, 1) for n in range(7)],
}
# The column's type, and its value at the time {}.
DATETIME = ("DATETIME", "{}")
DATE = ("DATE", "DATE({})")
TIMESTAMP = ("TIMESTAMP", "{}")
FINE_TIMESTAMP = ("TIMESTAMP(3)", "{}")
SECONDS = ("INT UNSIGNED", "UNIX_TIMESTAMP({})")
MILLISECONDS = ("BIGINT", "UNIX_TIMESTAMP({}) * 1000")
DIGITS = ("INT", "DATE({}) + 0")


@pytest.fixture
def shop(db, coldbase, policy):
    return Shop(db, coldbase, policy)


def refused_rotation(shop, now="2024-03-01", **keys):
    return shop.refusal(*shop.rotation(now, **keys), "--execute")


def advice(message):
    """The statements that a message says to run."""
    return re.findall(r"run: (ALTER [^;\n]*)", message)


@pytest.mark.parametrize(
    ("unit", "method", "expression", "column", "naming", "catch_all"),
    [
        ("hour", "RANGE", "UNIX_TIMESTAMP({})", TIMESTAMP, "p%Y%m%d%H", None),
        ("hour", "RANGE", "TO_SECONDS({})", DATETIME, "h_%Y_%m_%d_%H00", "rest"),
        ("hour", "LIST", "TO_DAYS({0}) * 24 + HOUR({0})", DATETIME, "p%y%m%d%H", None),
        ("hour", "RANGE COLUMNS", "{}", DATETIME, "p%Y%m%d_%H", None),
        ("day", "RANGE", "TO_DAYS({})", DATE, "p%Y%m%d", "pmax"),
        ("day", "LIST", "TO_DAYS({})", DATETIME, "d%Y_%m_%d", "others"),
        ("day", "LIST COLUMNS", "{}", DATE, "p%Y%m%d", None),
        ("day", "RANGE", "FLOOR(UNIX_TIMESTAMP({}))", FINE_TIMESTAMP, "p%Y%m%d", None),
        ("day", "RANGE", "{}", SECONDS, "p%Y_%m_%d", None),
        ("day", "RANGE", "{}", DIGITS, "p%Y%m%d", None),
        ("week", "RANGE", "YEARWEEK({}, 3)", DATETIME, "p%Gw%V", None),
        ("week", "LIST", "YEARWEEK({}, 3)", DATE, "p%G%V", None),
        ("week", "RANGE", "TO_DAYS({})", DATETIME, "from_%Y%m%d", "future"),
        ("month", "LIST", "YEAR({0}) * 100 + MONTH({0})", DATETIME, "p%Y%m", None),
        ("month", "RANGE", "YEAR({0}) * 100 + MONTH({0})", DATETIME, "p%y%m", "pmax"),
        ("month", "RANGE", "EXTRACT(YEAR_MONTH FROM {})", DATE, "m%Y_%m", None),
        ("month", "RANGE", "TO_DAYS({})", DATETIME, "%b%Y", None),
        ("month", "RANGE", "UNIX_TIMESTAMP({})", TIMESTAMP, "p%Y%m", "pmax"),
        ("month", "RANGE COLUMNS", "{}", DATE, "p_%Y_%m", "pmax"),
        ("month", "RANGE COLUMNS", "{}", MILLISECONDS, "p%Y%m", None),
        ("year", "RANGE", "YEAR({})", DATE, "y%Y", "later"),
        ("year", "LIST", "YEAR({})", DATETIME, "p%Y", None),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else None,
)
def test_each_form_of_partitioning(shop, db, unit, method, expression, column, naming, catch_all):
    starts, (column_type, value_at) = STARTS[unit], column
    by_list = method.startswith("LIST")

    def value(time):
        return value_at.format(f"'{time}'")

    def bound(period):
        """As the server works it out, and as its catalog prints it."""
        time = starts[period if by_list else period + 1]
        found = db.value("SELECT " + expression.format(value(time)))
        return str(found) if isinstance(found, int) else f"'{found}'"

    names = [start.strftime(naming) for start in starts]
    words = "VALUES IN" if by_list else "VALUES LESS THAN"
    partitions = [f"PARTITION {names[n]} {words} ({bound(n)})" for n in range(3)]
    if catch_all:
        partitions.append(
            f"PARTITION {catch_all} {'DEFAULT' if by_list else words + ' (MAXVALUE)'}"
        )
    shop.create(
        f"id INT, at {column_type} NOT NULL, PRIMARY KEY (id, at)",
        f"PARTITION BY {method} ({expression.format('at')}) ({', '.join(partitions)})",
        rows=(),
    )
    ids = itertools.count(1)

    def fill(periods):
        """With the first and last second of each."""
        edges = [t for n in periods for t in (starts[n], starts[n + 1] - timedelta(seconds=1))]
        values = ", ".join(f"({next(ids)}, {value(time)})" for time in edges)
        shop.change(f"INSERT INTO {{t}} VALUES {values}")

    fill(range(3))
    shop.rotate(starts[3], keep_hot=f"2 {unit}s", ahead=f"2 {unit}s")
    found = shop.partitions()
    assert set(found) == {*names[1:6], catch_all} - {None}
    for n in range(1, 6):
        assert found[names[n]] in (bound(n), bound(n).replace(" 00:00:00", ""))
    fill(range(3, 6))
    shop.check(cold=[1, 2])


@pytest.mark.parametrize(
    ("names", "following"),
    [
        ("p0 p1 p2", ["p3", "p4"]),
        ("part_008 part_009 part_010", ["part_011", "part_012"]),
        ("before_20240201 before_20240301 before_20240401", ["before_20240501", "before_20240601"]),
        ("p20240131 p20240229 p20240331", ["p20240430", "p20240531"]),
        ("old p202402 p202403", ["p202404", "p202405"]),
        ("red green blue", ["p202404", "p202405"]),
    ],
)
def test_new_partitions_follow_the_naming(shop, names, following):
    partitions = ", ".join(
        f"PARTITION {name} VALUES LESS THAN ('2024-0{month}-01')"
        for month, name in enumerate(names.split(), 2)
    )
    shop.create(partitioning=f"PARTITION BY RANGE COLUMNS (at) ({partitions})", rows=())
    plan = shop.coldbase.run(*shop.rotation("2024-04-01"), "--json")
    assert steps(plan, "add_partition") == following


@pytest.mark.parametrize(
    "partitioning",
    [
        "PARTITION BY HASH (id) PARTITIONS 2",
        "PARTITION BY RANGE (id) (PARTITION a VALUES LESS THAN (1000))",
        "PARTITION BY LIST (MONTH(at))"
        " (PARTITION a VALUES IN (1), PARTITION b VALUES IN (2, 3, 4))",
        "PARTITION BY RANGE (YEAR(at)) SUBPARTITION BY HASH (id) SUBPARTITIONS 2"
        " (PARTITION p2024 VALUES LESS THAN (2025))",
    ],
    ids=["hash", "ids", "ring-of-months", "subpartitions"],
)
def test_an_unsupported_partitioning_names_the_table_and_changes_nothing(shop, partitioning):
    before = shop.create(partitioning=partitioning).everything()
    message = refused_rotation(shop, "2030-01-01")
    assert message.startswith(shop.name)
    assert "partition it by RANGE or LIST" in message
    assert shop.everything() == before


def test_the_plan_changes_nothing_and_is_what_happens(shop):
    shop.create()
    for now in ("2024-04-01", "2024-06-01"):
        before = shop.everything()
        plan = shop.coldbase.run(*shop.rotation(now), "--json")
        assert plan.json()["executed"] is False
        assert shop.everything() == before
        done = shop.rotate(now)
        for action in ("add_partition", "create_table", "create_view", "retire_partition"):
            assert steps(plan, action) == steps(done, action)
    assert shop.coldbase.run(*shop.rotation(now), "--execute").output == "Nothing to do.\n"
    shop.check(cold=range(1, 21))


def test_a_partition_stays_until_all_of_its_period_is_too_old_and_then_its_file_goes(shop, server):
    shop.create().rotate("2024-02-29 23:59:59")
    shop.check(cold=[])
    assert "t#P#p202401.ibd" in tables.files(server, shop.db.database)
    shop.rotate("2024-03-01")
    shop.check(cold=JANUARY)
    assert [name for name in tables.files(server, shop.db.database) if name.endswith(".ibd")] == [
        "coldbase_ledger.ibd",
        "coldbase_reserve.ibd",
        *(f"t#P#p20240{month}.ibd" for month in (2, 3, 4)),
        "t_cold_gate.ibd",
        "twin.ibd",
    ]


def test_added_columns_are_carried_to_the_cold_table(shop):
    shop.create().rotate()
    shop.change(
        "ALTER TABLE {t} ADD note VARCHAR(9) NOT NULL DEFAULT 'it''s 😀' AFTER id,"
        " ADD weight INT NOT NULL, ADD paid DATE FIRST, ADD twice INT AS (price * 2) STORED,"
        " ADD state ENUM('new', 'old') NOT NULL DEFAULT 'old', ADD flags BIT(3) DEFAULT b'101'"
    )
    shop.rotate()
    shop.change("UPDATE {t} SET note = id, weight = id, paid = at WHERE id > 5")
    shop.rotate("2024-04-01")
    shop.check(cold=range(1, 11))


def test_a_renamed_column_is_not_taken_for_a_new_one(shop, db):
    shop.create().rotate()
    shop.change("ALTER TABLE {t} RENAME COLUMN price TO cost")
    db.run(advice(refused_rotation(shop, "2024-04-01"))[0])
    shop.rotate("2024-04-01")
    shop.check(cold=range(1, 11))


def test_a_renamed_column_that_was_added_after_the_last_move_keeps_its_cold_values(shop, db):
    shop.create().rotate()
    shop.change("ALTER TABLE {t} ADD tax INT DEFAULT 19")
    shop.rotate()
    shop.change("ALTER TABLE {t} CHANGE tax vat INT DEFAULT 21")
    db.run(advice(refused_rotation(shop))[0])
    shop.rotate()
    shop.check(cold=JANUARY)


@pytest.mark.parametrize("column", ["price", "user_id"], ids=["nullable", "not-null"])
def test_a_dropped_column_keeps_its_cold_values(shop, db, column):
    shop.create().rotate()
    kept = db.rows(f"SELECT {column} FROM twin WHERE id <= 5 ORDER BY id")
    shop.change(f"ALTER TABLE {{t}} DROP KEY by_user, DROP {column}")
    shop.rotate("2024-04-01")
    shop.check(cold=range(1, 11))
    assert db.rows(f"SELECT {column} FROM t_cold WHERE id <= 5 ORDER BY id") == kept


def test_a_widened_column_stops_the_move_until_the_cold_one_follows(shop, db):
    shop.create().rotate()
    shop.change("ALTER TABLE {t} MODIFY price BIGINT")
    shop.change("UPDATE {t} SET price = 1 << 40 WHERE id = 6")
    [statement] = advice(refused_rotation(shop, "2024-04-01"))
    assert "p202405" in shop.partitions()
    shop.check(cold=JANUARY)
    db.run(statement)
    shop.rotate("2024-04-01")
    shop.check(cold=range(1, 11))


def test_a_longer_primary_key_stops_the_move_until_the_cold_one_follows(shop, db):
    shop.create().rotate()
    shop.change("ALTER TABLE {t} DROP PRIMARY KEY, ADD PRIMARY KEY (id, at, user_id)")
    shop.insert((6, 7, 1, ROWS[5][3]))
    [statement] = advice(refused_rotation(shop, "2024-04-01"))
    assert "p202402" in shop.partitions()
    db.run(statement)
    shop.rotate("2024-04-01")
    shop.check(cold=sorted([*range(1, 11), 6]))


def test_keep_cold_deletes_only_what_is_older(shop, db):
    shop.create().rotate("2024-04-01", keep_cold="6 months")
    shop.check(cold=range(1, 11))
    assert steps(shop.rotate("2024-08-13 23:00:00", keep_cold="6 months"), "expire")
    db.run("DELETE FROM twin WHERE at < '2024-02-13'")
    shop.check(cold=range(8, 21))
    assert not steps(shop.rotate("2024-08-13 23:00:00", keep_cold="6 months"), "expire")


def keys_of(db, table):
    return {
        re.sub(r"KEY `.*?` ", "KEY ", line).strip(" ,").replace("`", "")
        for line in db.rows(f"SHOW CREATE TABLE {table}")[0][1].splitlines()
        if " KEY " in line
    }


@pytest.mark.parametrize(
    ("design", "keys"),
    [
        ({}, {"PRIMARY KEY (id,at)", "KEY (user_id,at)"}),
        (
            {"cold_key": ["user_id", "at DESC"], "cold_indexes": []},
            {"PRIMARY KEY (user_id,at DESC,id DESC)", "UNIQUE KEY (id,at)"},
        ),
        (
            {"cold_key": ["price"], "cold_indexes": []},
            {"PRIMARY KEY (id,at)", "KEY (price,id,at)"},
        ),
        (
            {"cold_indexes": [["price", "at desc"], "at"]},
            {"PRIMARY KEY (id,at)", "KEY (price,at DESC)", "KEY (at)"},
        ),
    ],
    ids=["as-hot", "cold_key", "nullable-cold_key", "cold_indexes"],
)
def test_the_policy_designs_the_cold_keys(shop, db, design, keys):
    shop.create().insert((21, 1, None, "2024-01-11 12:00:00"), (22, 1, None, "2024-02-02"))
    shop.rotate("2024-03-01", **design)
    shop.rotate("2024-04-01", **design)
    assert keys_of(db, "t_cold") == keys
    shop.check(cold=[*range(1, 11), 21, 22])


def test_a_changed_design_adds_an_index_and_explains_a_new_key(shop, db):
    shop.create().rotate()
    shop.rotate(cold_indexes=["price"])
    assert "KEY (price)" in keys_of(db, "t_cold")
    [statement] = advice(refused_rotation(shop, cold_key=["user_id"]))
    db.run(statement)
    shop.rotate("2024-04-01", cold_key=["user_id"])
    assert {"PRIMARY KEY (user_id,id,at)", "UNIQUE KEY (id,at)"} <= keys_of(db, "t_cold")
    shop.check(cold=range(1, 11))


def test_a_wrong_design_moves_nothing_and_cold_options_reach_the_table(shop, db):
    shop.create()
    assert "colour" in refused_rotation(shop, cold_key=["colour"])
    assert "COLOUR" in refused_rotation(shop, cold_options="COLOUR=RED")
    assert shop.ids("t") == shop.ids("twin")
    shop.rotate(cold_options="COMMENT='seven years'")
    assert tables.status(db, "t_cold")["Comment"] == "seven years"
    shop.check(cold=JANUARY)


@pytest.mark.parametrize(
    "name",
    ["a`b.c d", 'it\'s "%Y" \\_ {0}', "注文 é", "x" * 64, "é" * 64],
    ids=["backtick-dot-space", "quotes-percent-braces", "unicode", "longest", "longest-unicode"],
)
def test_odd_names_stay_names(shop, db, coldbase, name):
    # A partition's file name holds the table's and its own, and has 255 bytes.
    table = at = quoted(name)
    first = name[:7] + "1"
    key, value = quoted("k=" + name[2:]), quoted("v," + name[2:])
    db.run(
        f"CREATE TABLE {table} ({key} INT AUTO_INCREMENT, {at} DATE, {value} TEXT,"
        f" PRIMARY KEY ({key}, {at}), KEY {table} ({at})) PARTITION BY RANGE (TO_DAYS({at})) ("
        f" PARTITION {quoted(first)} VALUES LESS THAN (TO_DAYS('2024-02-01')),"
        f" PARTITION {quoted(name[:7] + '2')} VALUES LESS THAN (TO_DAYS('2024-03-01')))"
    )
    db.run(f"INSERT INTO {table} VALUES (1, '2024-01-05', 'a'), (2, '2024-02-05', 'b')")
    rows = db.rows(f"SELECT * FROM {table} ORDER BY 1")
    full = f"{db.database}.{table}"

    done = shop.rotate(name=full, cold_key=[f"{at} DESC"])
    assert list(shop.partitions(name)) == [name[:7] + n for n in "234"]
    [view] = [n for (n,) in db.rows("SHOW TABLES") if n.endswith("_all")]
    assert steps(done, "retire_partition") == [first]
    assert db.rows(f"SELECT * FROM {quoted(view)} ORDER BY 1") == rows
    assert len(coldbase.run("page", full, "--json").json()["rows"]) == 2
    coldbase.run("archive", full, f"--where={value} = 'b'", "--execute")
    assert db.rows(f"SELECT * FROM {table}") == []
    coldbase.run("verify", full)
    coldbase.run("restore", full, f"--partition={first}", "--execute")
    coldbase.run("restore", full, f"--where={key} = 2", "--execute")
    assert db.rows(f"SELECT * FROM {table} ORDER BY 1") == rows


@pytest.mark.parametrize("taken", ["t_cold", "t_all", "t_cold_stage", "t_cold_gate", "t_cold_rows"])
def test_a_table_of_the_user_with_one_of_our_names_is_left_alone(shop, db, taken):
    shop.create()
    db.run(f"CREATE TABLE {taken} AS SELECT 7 AS id")
    message = refused_rotation(shop)
    assert taken in message
    assert "rename" in message
    assert db.rows(f"SELECT * FROM {taken}") == [(7,)]
    assert shop.ids("t") == shop.ids("twin")


def test_tables_per_period_move_under_their_own_names_and_expire(shop, db, coldbase, policy):
    shop.create(partitioning="")
    logs = [f"log_20240{month}" for month in (1, 2, 3)]
    for month, name in enumerate([*logs, "log_202401_copy"], 1):
        db.run(f"CREATE TABLE {name} LIKE t")
        db.run(f"INSERT INTO {name} SELECT * FROM t WHERE MONTH(at) = {month}")
    before = shop.everything()
    config = policy(name=f"{db.database}.log_%Y%m", keep_hot="1 month", keep_cold="1 year")
    coldbase.run("rotate", config, "--now=2024-04-01")
    assert shop.everything() == before

    coldbase.run("rotate", config, "--now=2024-04-01", "--execute")
    engines = [tables.status(db, name)["Engine"] for name in [*logs, "log_202401_copy"]]
    assert engines == ["HBASE", "HBASE", "InnoDB", "InnoDB"]
    after = shop.everything()
    assert set(after) - set(before) == {"coldbase_ledger", "coldbase_reserve"}
    assert all(after[name][1] == rows for name, (_, rows) in before.items())
    assert len(steps(coldbase.run("verify", config, "--json"), "verify")) == 2
    coldbase.run("status", config, "--now=2024-04-01")

    coldbase.run("rotate", config, "--now=2025-02-28", "--execute")
    assert set(after) - set(tables.names(db)) == {"log_202401"}


def test_a_periods_table_that_cannot_move_does_not_hold_up_the_others(shop, db, policy):
    definitions = {
        "log_2019": "(id INT, line TEXT, FULLTEXT (line))",
        "log_2020": "(id INT) ROW_FORMAT=COMPRESSED KEY_BLOCK_SIZE=4",
        "log_2021": "(id INT) PAGE_COMPRESSED=1",
        "log_2022": "(id INT) ENGINE=MyISAM",
        "log_2023": "(id INT) PARTITION BY HASH (id) PARTITIONS 2",
    }
    for name, definition in definitions.items():
        db.run(f"CREATE TABLE {name} {definition}")
        db.run(f"INSERT INTO {name} (id) VALUES (7)")
    config = policy(name=f"{db.database}.log_%Y", keep_hot="1 month")
    assert re.search("log_2019.*FULLTEXT", shop.refusal("rotate", config, "--execute"))
    assert [tables.status(db, name)["Engine"] for name in definitions] == ["InnoDB"] + 4 * ["HBASE"]
    assert all(shop.ids(name) == [7] for name in definitions)


def test_ids_are_not_reused_after_every_row_has_gone_nor_after_a_restart(new_server, policy):
    server = new_server()
    coldbase = Coldbase(server.directory / "client.cnf")
    with ExitStack() as stack:
        rotated, archived, split, restored = shops = [
            Shop(stack.enter_context(server.fresh_database()), coldbase, policy) for _ in range(4)
        ]
        rotated.create().rotate("2024-06-01")
        archived.create(partitioning="").run("archive", "--where=TRUE")
        # In these two, the partition that had the highest id is made anew, without that row.
        split.create(partitioning=WITH_MAXVALUE, rows=[(20, 1, 1, "2024-06-01")])
        split.run("archive", "--where=TRUE")
        split.rotate("2024-06-01", keep_hot="1 year")
        restored.create(partitioning=WITH_MAXVALUE, rows=[ROWS[0], (20, 1, 1, "2024-02-01")])
        restored.rotate()
        restored.run("archive", "--where=TRUE")
        restored.run("restore", "--partition=p202401")
    server.restart()
    ids = []
    for shop in shops:
        with server.connect(shop.db.database) as db:
            db.run("INSERT INTO t (user_id, at) VALUES (1, '2024-06-01')")
            ids.append(db.value("SELECT LAST_INSERT_ID()"))
    assert ids == [21, 21, 21, 21]


def test_ids_are_not_reused_after_the_partition_with_the_highest_has_gone(shop, db):
    shop.create().insert((500, 1, 1, "2024-01-31"))
    shop.rotate()
    shop.change("INSERT INTO {t} (user_id, at) VALUES (1, '2024-03-01')")
    assert shop.ids("t")[-1] == 501
    shop.check(cold=[*JANUARY, 500])


def test_a_late_january_row_in_februarys_partition_is_found_by_value(shop):
    shop.create().rotate()
    shop.insert((21, 1, 1, "2024-01-20"))
    assert 21 in shop.ids("t PARTITION (p202402)")
    shop.rotate("2024-04-01")
    shop.check(cold=[*range(1, 11), 21])
    assert shop.ids("t_all", "at < '2024-02-01'") == [*JANUARY, 21]
    page = shop.coldbase.run("page", shop.name, "--to=2024-02-01", "--json").json()
    assert [row["id"] for row in page["rows"]] == [21, 5, 4, 3, 2, 1]
    shop.run("restore", "--where=at < '2024-02-01'")
    shop.check(cold=range(6, 11))


def test_zero_dates_in_the_first_to_days_partition_move_with_it_and_never_expire(shop, db):
    partitioning = re.sub(r"('.*?')", r"TO_DAYS(\1)", BY_MONTH).replace(
        "COLUMNS (at)", "(TO_DAYS(at))"
    )
    shop.create(partitioning=partitioning)
    shop.insert((21, 1, 1, "0000-00-00"), (22, 1, 1, "2030-05-00"))
    assert shop.ids("t PARTITION (p202401)") == [*JANUARY, 21, 22]
    shop.rotate()
    shop.check(cold=[*JANUARY, 21, 22])
    shop.rotate("2024-04-01", keep_cold="2 months")
    db.run("DELETE FROM twin WHERE id <= 5")
    shop.check(cold=[*range(6, 11), 21, 22])
    shop.coldbase.run("status", shop.config(keep_cold="2 months"), "--now=2024-04-01")
    shop.run("restore", "--partition=p202401")
    shop.check(cold=range(6, 11))


def test_partitions_are_added_before_maxvalue_and_take_their_rows_from_it(shop):
    shop.create(partitioning=WITH_MAXVALUE)
    shop.insert((21, 1, 1, "2024-05-31"), (22, 1, 1, "2024-07-01"), (23, 1, 1, "2099-01-01"))
    shop.coldbase.run(*shop.rotation("2024-07-01"), "--execute", "--lock-wait=60")
    assert list(shop.partitions()) == ["p202406", "p202407", "p202408", "pmax"]
    assert shop.ids("t PARTITION (p202407)") == [22]
    assert shop.ids("t PARTITION (pmax)") == [23]
    shop.check(cold=range(1, 22))


def test_a_clock_change_gives_one_plan_with_unique_names_and_no_gap(
    new_server, policy, monkeypatch
):
    # Central European rules, spelled out so that no time zone files are needed.
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    server = new_server()
    coldbase = Coldbase(server.directory / "client.cnf")
    for unit, first, lengths in [
        ("day", datetime(2024, 3, 28), [24, 24, 23, 24]),
        ("day", datetime(2024, 10, 24), [24, 24, 25, 24]),
        ("hour", datetime(2024, 3, 30, 23), [1, 1, 1, 1]),
        ("hour", datetime(2024, 10, 26, 23), [1, 1, 1, 1]),
    ]:
        step = timedelta(**{f"{unit}s": 1})
        naming = "p%Y%m%d" + ("%H" if unit == "hour" else "")
        partitions = ", ".join(
            f"PARTITION {start:{naming}} VALUES LESS THAN (UNIX_TIMESTAMP('{start + step}'))"
            for start in (first - step, first, first + step)
        )
        with server.fresh_database() as db:
            shop = Shop(db, coldbase, policy).create(
                "id INT, at TIMESTAMP NOT NULL, PRIMARY KEY (id, at)",
                f"PARTITION BY RANGE (UNIX_TIMESTAMP(at)) ({partitions})",
                [(1, first - step), (2, first)],
            )
            line = shop.rotation(first + step, keep_hot=f"1 {unit}", ahead=f"3 {unit}s")
            west, east = (
                coldbase.attempt(*line, "--json", environment={"TZ": zone})
                for zone in ("EST5EDT,M3.2.0,M11.1.0", "JST-9")
            )
            assert west == east
            assert coldbase.attempt(*line, "--execute", environment={"TZ": "UTC0"}).status == 0
            found = shop.partitions()
            assert list(found)[2:] == steps(west, "add_partition")
            bounds = [int(bound) for bound in found.values()]
            assert [(b - a) / 3600 for a, b in itertools.pairwise(bounds)] == lengths
            for name, start in zip(list(found)[1:], bounds, strict=False):
                assert name.startswith(
                    db.value("SELECT FROM_UNIXTIME(%s)", [start]).strftime(naming)
                )
            shop.check(cold=[1])


def test_four_months_without_rotation_and_an_unpartitioned_table_in_the_policy(shop, db, coldbase):
    shop.create()
    db.run(f"CREATE TABLE plain ({COLUMNS})")
    keys = {"keep_hot": "6 months", "ahead": "1 month"}
    config = shop.policy({"name": f"{db.database}.plain", **keys}, name=shop.name, **keys)
    now = "--now=2024-08-15"
    assert coldbase.attempt("status", config, now, shop.name).status == 1

    message = shop.refusal("rotate", config, now, "--execute")
    assert f"{db.database}.plain: error: the table is not partitioned" in message
    assert list(shop.partitions()) == [f"p20240{month}" for month in range(2, 10)]
    shop.check(cold=JANUARY)
    coldbase.run("status", config, now, shop.name)


def test_a_key_that_is_cold_already_keeps_its_partition_hot(shop, db):
    shop.create().rotate()
    db.run("INSERT INTO t VALUES (%s, 9, 999, %s)", [ROWS[0][0], ROWS[0][3]])
    message = refused_rotation(shop, "2024-04-01")
    assert "t_cold has a row with" in message
    assert db.rows("SELECT price FROM t_all WHERE id = 1 ORDER BY 1") == [(101,), (999,)]
    db.run("DELETE FROM t WHERE id = 1")
    shop.rotate("2024-04-01")
    shop.check(cold=range(1, 11))


def test_retiring_a_partition_fires_no_trigger_and_keeps_it(shop, db):
    shop.create().insert((500, 1, 1, "2024-01-31"))
    db.run("CREATE TABLE audit (id INT)")
    db.run("CREATE TRIGGER gone AFTER DELETE ON t FOR EACH ROW INSERT INTO audit VALUES (OLD.id)")
    shop.rotate()
    shop.change("DELETE FROM {t} WHERE id = 20")
    assert shop.ids("audit") == [20]
    shop.change("INSERT INTO {t} (user_id, at) VALUES (1, '2024-03-01')")
    shop.check(cold=[*JANUARY, 500])
