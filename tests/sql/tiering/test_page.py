"""`coldbase page`, against ORDER BY on the twin."""

import re
import signal

import pytest

from harness.shop import COLUMNS, Shop
from harness.waiting import until

pytestmark = pytest.mark.store("embedded")

# Ids do not rise with time, and three rows share each second.
TIED = [
    (1 + n * 7 % 25, 1 if n % 8 else 2, n, f"2024-0{1 + n // 6}-13 0{n // 3 % 2}:00:00")
    for n in range(24)
]
DESIGNS = [{}, {"cold_key": ["user_id", "at DESC"], "cold_indexes": []}]
USER = "--key=user_id=1"


@pytest.fixture
def shop(db, coldbase, policy):
    return Shop(db, coldbase, policy)


def page(shop, *flags):
    return shop.coldbase.run("page", shop.name, "--json", *flags).json()


def ids(*pages):
    return [row["id"] for one in pages for row in one["rows"]]


def walk(shop, start, direction, *flags):
    pages = [start]
    while cursor := pages[-1][direction]:
        assert len(pages) < 50, "the pages go round in a circle"
        pages.append(page(shop, f"--cursor={cursor}", *flags))
    return pages


def all_pages(shop, *flags):
    return walk(shop, page(shop, *flags), "next", *flags)


def newest_first(shop, condition="user_id = 1"):
    query = f"SELECT id FROM twin WHERE {condition} ORDER BY at DESC, id DESC"
    return [n for (n,) in shop.db.rows(query)]


@pytest.mark.parametrize("design", DESIGNS, ids=["index", "cold_key"])
def test_pages_cross_the_boundary_with_tied_times_forwards_and_back(shop, design):
    shop.create(rows=TIED).rotate("2024-04-01", **design)
    shop.run("archive", "--where=price IN (13, 22)")
    pages = all_pages(shop, USER, "--limit=4")
    assert ids(*pages) == newest_first(shop)
    assert [len(one["rows"]) for one in pages] == [4, 4, 4, 4, 4, 1]
    assert walk(shop, pages[-1], "previous", USER, "--limit=4") == pages[::-1]


def test_a_full_last_page_has_no_next_and_an_unknown_key_has_no_rows(shop):
    shop.create(rows=TIED).rotate()
    full = page(shop, "--key=user_id=2", "--limit=3")
    assert (ids(full), full["next"], full["previous"]) == (
        newest_first(shop, "user_id = 2"),
        None,
        None,
    )
    assert page(shop, "--key=user_id=3")["rows"] == []
    assert page(shop, "--key=id=8")["rows"] == [
        {"id": 8, "user_id": 1, "price": 1, "at": "2024-01-13 00:00:00"}
    ]


def test_from_is_included_and_to_is_not(shop):
    shop.create(rows=TIED).rotate()
    start, end = "2024-01-13 01:00:00", "2024-03-13 01:00:00"
    pages = all_pages(shop, USER, "--limit=5", f"--from={start}", f"--to={end}")
    assert ids(*pages) == newest_first(shop, f"user_id = 1 AND at >= '{start}' AND at < '{end}'")


def test_moves_between_two_pages_leave_no_gap_and_no_repeat(shop):
    shop.create(rows=TIED)
    pages = [page(shop, USER, "--limit=4")]
    for move in [
        lambda: shop.rotate("2024-05-01"),
        lambda: shop.run("restore", "--partition=p202402"),
        lambda: shop.run("archive", "--where=TRUE"),
    ]:
        move()
        pages.append(page(shop, USER, "--limit=4", f"--cursor={pages[-1]['next']}"))
    pages += walk(shop, pages.pop(), "next", USER, "--limit=4")
    assert ids(*pages) == newest_first(shop)


@pytest.mark.parametrize("point", ["exchanged", "copied", "admitted"])
def test_a_partition_that_is_on_its_way_shows_once(shop, coldbase, point):
    shop.create(rows=TIED)
    line = (*shop.rotation(), "--execute")
    stopped = coldbase.attempt(*line, environment={"COLDBASE_CRASH_AT": point})
    assert stopped.status == -signal.SIGKILL
    assert len(shop.ids("t_cold_stage")) == 6
    assert ids(*all_pages(shop, USER, "--limit=9")) == newest_first(shop)


@pytest.mark.parametrize(
    ("columns", "times"),
    [
        (
            "id INT PRIMARY KEY, at TIMESTAMP(6) NOT NULL",
            [f"2024-01-01 00:00:00.{n}" for n in "5094"],
        ),
        ("id INT PRIMARY KEY, at DATE", ["2024-01-01", None, "0000-00-00", None, "2024-01-00"]),
        ("id VARCHAR(5) PRIMARY KEY, at DATETIME", ["2024-01-01"] * 5),
    ],
    ids=["fractions", "null-and-zero", "text-id"],
)
def test_odd_times_and_ids_keep_the_servers_order(shop, columns, times):
    names = ["a", "B", "c'", "É", "_"] if "VARCHAR" in columns else range(9)
    shop.create(f"n INT, {columns}", "", list(zip(range(9), names, times, strict=False)))
    shop.run("archive", "--where=n % 2 = 0")
    pages = all_pages(shop, "--limit=1")
    assert ids(*pages) == newest_first(shop, "TRUE")
    assert walk(shop, pages[-1], "previous", "--limit=1") == pages[::-1]


def test_bounds_within_a_day_apply_to_a_date_column(shop):
    shop.create("id INT PRIMARY KEY, at DATE", "", [(n, f"2024-01-0{n}") for n in (1, 2, 3)])
    shop.run("archive", "--where=id < 3")
    found = page(shop, "--from=2024-01-01 12:00:00", "--to=2024-01-03 12:00:00")
    assert ids(found) == newest_first(shop, "at >= '2024-01-01 12:00' AND at < '2024-01-03 12:00'")


def test_a_damaged_or_foreign_cursor_and_a_wrong_key_are_refused(shop):
    shop.create(rows=TIED).rotate()
    good = page(shop, USER, "--limit=2")["next"]
    flipped = good[:-1] + ("1" if good[-1] == "0" else "0")
    for cursor in [flipped, good[:-2], good + "00", "not a cursor"]:
        assert "cursor is damaged" in shop.refusal("page", shop.name, USER, f"--cursor={cursor}")
    assert "another" in shop.refusal("page", shop.name, "--key=user_id=2", f"--cursor={good}")
    assert "colour" in shop.refusal("page", shop.name, "--key=colour=red")
    assert "takes a number" in shop.refusal("page", shop.name, "--key=user_id=1 OR TRUE")


def test_a_missing_index_is_named_and_the_named_one_is_enough(shop, db, coldbase):
    shop.create(COLUMNS.replace(", KEY by_user (user_id, at)", ""), rows=TIED).rotate()
    first = coldbase.run("page", shop.name, USER, "--limit=2")
    lines = first.output.splitlines()
    assert lines[0].split() == ["id", "user_id", "price", "at"]
    assert [int(line.split()[0]) for line in lines[1:3]] == newest_first(shop)[:2]
    assert lines[3].startswith("next: ")
    statements = re.findall("ALTER TABLE .*", first.errors)
    assert len(statements) == 2
    for statement in statements:
        db.run(statement)
    again = coldbase.run("page", shop.name, USER, "--limit=2")
    assert (again.output, again.errors) == (first.output, "")


@pytest.mark.parametrize("seconds_apart", [1000, 0], ids=["spread", "all-tied"])
@pytest.mark.parametrize("design", DESIGNS, ids=["index", "cold_key"])
def test_a_deep_page_reads_no_more_than_the_first(shop, db, design, seconds_apart):
    shop.create(rows=()).change(
        "INSERT INTO {t} SELECT seq, 1, 1, '2024-01-01' + INTERVAL seq > 1500 MONTH"
        f" + INTERVAL seq % 1300 * {seconds_apart} SECOND FROM seq_1_to_3000"
    )
    shop.rotate(**design)
    for note in page(shop, USER)["notes"]:
        db.run(re.search("ALTER TABLE .*", note)[0])

    def counter():
        # The server's sum can leave out a session that is just ending, such as the command's last.
        later = "SELECT id FROM information_schema.processlist WHERE id > CONNECTION_ID()"
        until(lambda: not db.rows(later), "the command's sessions have ended")
        pattern = "variable_name LIKE 'HANDLER_READ%' OR variable_name = 'HANDLER_ICP_ATTEMPTS'"
        return db.value(
            f"SELECT SUM(variable_value) FROM information_schema.global_status WHERE {pattern}"
        )

    def reads(*flags):
        before = counter()
        page(shop, "--limit=2", *flags)
        return counter() - before

    # Seeks in each partition, and merging the candidates. A sort or a skip would read hundreds.
    slack = 60
    first = reads(USER)
    # A page without rows shows what reading the catalog and these counters costs.
    assert first <= reads("--key=user_id=9") + slack
    hot = page(shop, USER, "--limit=1000")
    cold = page(shop, USER, "--limit=1000", f"--cursor={hot['next']}")
    for cursor in (hot["next"], cold["next"], cold["previous"]):
        assert reads(USER, f"--cursor={cursor}") <= first + slack
