"""After RENAME TABLE, a run refuses until the history is with its table again."""

import re

import pytest

from harness import tables
from harness.shop import Shop

pytestmark = pytest.mark.store("embedded")


@pytest.fixture(autouse=True)
def no_history_is_left(db):
    """A history without its table would look like a rename to the tests that follow."""
    yield
    db.run(f"DROP DATABASE {db.database}")


def archived(db, coldbase, name, first=1):
    """A table with 100 rows, of which 50 are cold."""
    db.run(f"CREATE TABLE `{name}` (id INT PRIMARY KEY, n INT)")
    db.run(f"INSERT `{name}` SELECT seq, 0 FROM seq_{first}_to_{first + 99}")
    coldbase.run("archive", f"{db.database}.{name}", "--where=id % 2", "--execute")


def archive(coldbase, name):
    return coldbase.attempt("archive", name, "--where=id % 10 = 0", "--execute")


def advice(outcome):
    """The commands that move the history, and that leave it."""
    assert outcome.status == 1
    return [[*line.split(), "--execute"] for line in re.findall("`coldbase (.*?)`", outcome.errors)]


def check(db, coldbase, name, first=1):
    assert archive(coldbase, name).status == 0
    quoted = ".".join(f"`{part}`" for part in f"{name}_all".split("."))
    assert db.rows(f"SELECT id FROM {quoted} ORDER BY id") == [(first + n,) for n in range(100)]
    coldbase.run("verify", name)


@pytest.mark.parametrize("since", ["", "ALTER TABLE t2 ADD m INT, FORCE", "CREATE TABLE t LIKE t2"])
def test_the_history_follows_a_rename(db, coldbase, since):
    archived(db, coldbase, "t")
    db.run("RENAME TABLE t TO t2")
    db.run(since or "DO 0")
    name = f"{db.database}.t2"
    follow, _ = advice(archive(coldbase, name))
    assert "t2_cold" not in tables.names(db)
    assert coldbase.attempt(*follow, environment={"COLDBASE_CRASH_AT": "cold-renamed"}).status < 0
    coldbase.run(*follow)
    check(db, coldbase, name)
    assert not [table for table in tables.names(db) if table.startswith("t_")]


def test_the_history_follows_into_another_database(server, db, coldbase):
    archived(db, coldbase, "é-表")
    with server.fresh_database() as other:
        name = f"{other.database}.é-表"
        db.run(f"RENAME TABLE `é-表` TO {other.database}.`é-表`")
        coldbase.run(*advice(archive(coldbase, name))[0])
        check(db, coldbase, name)
        coldbase.run("restore", name, "--where=TRUE", "--execute")
        assert other.value("SELECT COUNT(*) FROM `é-表`") == 100
    assert db.value("SELECT COUNT(*) FROM coldbase_ledger") == 0


def test_histories_follow_a_swap_of_names(db, coldbase):
    archived(db, coldbase, "a")
    archived(db, coldbase, "b", first=101)
    db.run("RENAME TABLE a TO swap, b TO a, swap TO b")
    follow, _ = advice(archive(coldbase, f"{db.database}.a"))
    assert archive(coldbase, f"{db.database}.b").status == 1
    coldbase.run(*follow)
    assert coldbase.attempt(*follow).status == 1
    check(db, coldbase, f"{db.database}.a", first=101)
    check(db, coldbase, f"{db.database}.b")


@pytest.mark.parametrize("old", ["_t_old", "_t_del", "dropped", "t_2024"])
def test_the_history_stays_with_a_copy_that_replaces_the_table(db, coldbase, old):
    archived(db, coldbase, "t")
    db.run("CREATE TABLE _t_new LIKE t")
    db.run("INSERT _t_new SELECT * FROM t")
    db.run(f"RENAME TABLE t TO {old}, _t_new TO t")
    db.run("DROP TABLE IF EXISTS dropped")
    name = f"{db.database}.t"
    if old == "t_2024":
        coldbase.run(*advice(archive(coldbase, name))[1])
    check(db, coldbase, name)


def test_a_new_table_can_be_told_from_one_that_was_dropped(db, coldbase):
    archived(db, coldbase, "t")
    db.run("CREATE TABLE u (id INT PRIMARY KEY, n INT) SELECT seq id FROM seq_201_to_300")
    db.run("DROP TABLE t")
    coldbase.run(*advice(archive(coldbase, f"{db.database}.u"))[1])
    check(db, coldbase, f"{db.database}.u", first=201)


def test_no_partition_leaves_during_an_online_schema_change(db, coldbase, policy):
    shop = Shop(db, coldbase, policy).create()
    db.run("CREATE TABLE _t_new LIKE t")
    db.run("INSERT _t_new SELECT * FROM t")
    outcome = coldbase.attempt(*shop.rotation(), "--execute")
    db.run("RENAME TABLE t TO _t_old, _t_new TO t")
    shop.check(cold=[])
    assert "online schema change" in outcome.errors
    shop.rotate()
    shop.check(cold=range(1, 6))
