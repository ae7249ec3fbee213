"""A wrong clock or policy deletes nothing unasked, and rows that have expired can come back."""

import re
from datetime import date, timedelta

import pytest

from harness import tables
from harness.shop import Shop, steps

pytestmark = pytest.mark.store("embedded")

APRIL = "2024-04-01"


@pytest.fixture
def shop(db, coldbase, policy):
    return Shop(db, coldbase, policy).create()


def confirmation(refusal):
    return re.search(r"--confirm-expiry \S+", refusal).group().split()


@pytest.mark.parametrize("first_run", [True, False])
@pytest.mark.parametrize(
    ("now", "keep_cold"),
    [("2032-04-01", "7 years"), ("2024-09-01", "2 months")],
    ids=["clock", "policy"],
)
def test_an_expiry_that_jumps_needs_confirming(shop, now, keep_cold, first_run):
    if not first_run:
        shop.rotate(APRIL, keep_cold="7 years")
    line = [*shop.rotation(now, keep_cold=keep_cold, period="1 year"), "--execute"]
    outcome = shop.coldbase.attempt(*line)
    assert shop.ids("t_all") == list(range(1, 21))
    assert outcome.status == 1
    shop.db.run("INSERT INTO t VALUES (21, 1, 1, %s)", [now])
    assert "--confirm-expiry" in shop.refusal(*line, "--confirm-expiry=2024-01-01")
    shop.coldbase.run(*line, *confirmation(outcome.errors))
    assert shop.ids("t_all") == [21]


def test_the_servers_own_clock_may_be_the_wrong_one(shop, db, tmp_path):
    shop.rotate(APRIL, keep_cold="20 years")
    # Every session of this account sees the server's clock in 2037.
    db.run(f"GRANT ALL ON {db.database}.* TO {db.database}@localhost IDENTIFIED BY 'secret'")
    db.run("SET GLOBAL init_connect = 'SET timestamp = UNIX_TIMESTAMP(''2037-01-01'')'")
    try:
        config = shop.config(keep_cold="12 years", period="1 year")
        outcome = shop.coldbase.attempt(
            "rotate", config, "--execute", f"-u{db.database}", "-psecret"
        )
    finally:
        db.run("SET GLOBAL init_connect = ''")
    assert shop.ids("t_all") == list(range(1, 21))
    assert "ahead of this machine's clock" in outcome.errors


def test_a_time_in_the_future_does_not_empty_a_young_table(db, coldbase, policy):
    db.run("CREATE TABLE t (id INT PRIMARY KEY, at DATE) SELECT 1 id, CURDATE() at")
    config = policy(name=f"{db.database}.t", where="TRUE", time_column="at", keep_cold="100 days")
    outcome = coldbase.attempt(
        "rotate", config, f"--now={date.today() + timedelta(days=110)}", "--execute"
    )
    assert db.value("SELECT COUNT(*) FROM t_all") == 1
    assert "--confirm-expiry" in outcome.errors


@pytest.mark.parametrize(
    "keys",
    [{}, {"keep_cold": "20 years"}, {"where": "TRUE", "time_column": "at"}],
    ids=["partitions", "with-keep-cold", "rows"],
)
def test_a_time_in_the_future_moves_no_row_until_it_is_confirmed(shop, keys):
    now = date.today() + timedelta(days=800)
    if "where" in keys:
        config = shop.policy(name=shop.name, keep_hot="1 month", **keys)
    else:
        config = shop.config(period="1 year", **keys)
    line = ["rotate", config, f"--now={now}", "--execute"]
    outcome = shop.coldbase.attempt(*line)
    assert shop.ids("t") == list(range(1, 21))
    assert outcome.status == 1
    shop.coldbase.run(*line, *confirmation(outcome.errors))
    shop.check(cold=range(1, 21))


def test_a_time_in_the_future_leaves_the_present_periods_table_hot(db, coldbase, policy):
    name = f"log_{date.today():%Y%m}"
    db.run(f"CREATE TABLE {name} (id INT PRIMARY KEY)")
    config = policy(name=f"{db.database}.log_%Y%m", keep_hot="1 month")
    now = date.today() + timedelta(days=365)
    outcome = coldbase.attempt("rotate", config, f"--now={now}", "--execute")
    assert tables.status(db, name)["Engine"] == "InnoDB"
    assert "ahead of this machine's clock" in outcome.errors


def test_monthly_runs_and_a_late_old_row_need_no_confirming(shop):
    shop.rotate(APRIL, keep_cold="6 months")
    assert steps(shop.rotate("2024-08-01", keep_cold="6 months"), "expire")
    shop.insert((21, 1, 1, "2001-01-01"))
    assert steps(shop.rotate("2024-09-01", keep_cold="6 months"), "expire")
    shop.db.run("DELETE FROM twin WHERE at < '2024-03-01'")
    shop.check(cold=range(11, 21))


def test_tables_per_period_still_move_but_are_dropped_only_when_confirmed(db, coldbase, policy):
    logs = ["log_202301", "log_202303", "log_202402"]
    for name in logs:
        db.run(f"CREATE TABLE {name} (id INT PRIMARY KEY) SELECT 1 id")
    config = policy(name=f"{db.database}.log_%Y%m", keep_hot="1 month", keep_cold="1 year")
    line = ["rotate", config, f"--now={APRIL}", "--execute"]
    outcome = coldbase.attempt(*line)
    assert set(logs) <= set(tables.names(db))
    assert [tables.status(db, name)["Engine"] for name in logs] == ["HBASE"] * 3
    assert outcome.status == 1
    coldbase.run(*line, *confirmation(outcome.errors))
    assert set(logs) & set(tables.names(db)) == {"log_202402"}


def undrop_removed(shop):
    """Undrops the tables with rows that have left t_cold, and returns their names."""
    listed = shop.coldbase.run("undrop", "--json").json()["dropped"]
    names = {f"{one['database']}.{one['table']}" for one in listed}
    names = sorted(name for name in names if name.startswith(f"{shop.name}_cold_removed_"))
    for name in names:
        shop.coldbase.run("undrop", name, "--execute")
    return names


@pytest.mark.parametrize("crash_at", ["", "handed", "set-aside", "deleted"])
def test_expired_rows_can_be_brought_back(shop, crash_at):
    shop.rotate(APRIL)
    line = [*shop.rotation(APRIL, keep_cold="2 months"), "--execute"]
    if crash_at:
        assert shop.coldbase.attempt(*line, environment={"COLDBASE_CRASH_AT": crash_at}).status < 0
    shop.coldbase.run(*line)
    assert shop.ids("t_all") == list(range(6, 21))
    for _ in range(2):  # The second time, every row is there already.
        [removed] = undrop_removed(shop)
        shop.run("reinstate", f"--from={removed}")
        shop.check(cold=range(1, 11))
    shop.run("restore", "--where=id = 1")
    shop.check(cold=range(2, 11))


def test_rows_without_a_key_come_back_once_and_a_wrong_clock_sets_no_precedent(shop, db):
    shop.change("ALTER TABLE {t} MODIFY id BIGINT NOT NULL, DROP PRIMARY KEY")
    shop.insert((1, 1, 101, "2024-01-11 12:00:00"))
    line = [*shop.rotation("2026-04-01", keep_cold="1 year", period="1 year"), "--execute"]
    shop.coldbase.run(*line, "--confirm-expiry=2025-04-01")
    assert shop.ids("t_all") == []
    for _ in range(2):
        [removed] = undrop_removed(shop)
        shop.run("reinstate", f"--from={removed}")
        shop.check()
    assert "--confirm-expiry" in shop.refusal(*line)


@pytest.mark.store("hbase")
def test_expired_cells_can_be_brought_back(shop):
    shop.rotate(APRIL, keep_cold="2 months", cold_options="LAYOUT=CELLS")
    [removed] = undrop_removed(shop)
    shop.run("reinstate", f"--from={removed}")
    shop.check(cold=range(1, 11))


@pytest.mark.store("hbase")
def test_the_rows_of_a_periods_table_of_cells_can_be_undropped(db, coldbase, policy):
    db.run("CREATE TABLE log_202302 (id INT PRIMARY KEY) SELECT seq id FROM seq_1_to_3")
    keys = {"keep_hot": "1 month", "keep_cold": "1 year", "cold_options": "LAYOUT=CELLS"}
    config = policy(name=f"{db.database}.log_%Y%m", **keys)
    coldbase.run("rotate", config, "--now=2024-03-01", "--execute")
    assert "log_202302" not in tables.names(db)
    coldbase.run("undrop", f"{db.database}.log_202302_cold_removed_2", "--execute")
    assert db.rows("SELECT id FROM log_202302_cold_removed_2") == [(1,), (2,), (3,)]


@pytest.mark.store("hbase")
def test_the_rows_of_a_restored_table_of_cells_can_be_undropped(db, coldbase, policy):
    db.run("CREATE TABLE log_202302 (id INT PRIMARY KEY) SELECT seq id FROM seq_1_to_3")
    config = policy(name=f"{db.database}.log_%Y%m", keep_hot="1 month", cold_options="LAYOUT=CELLS")
    coldbase.run("rotate", config, "--now=2024-03-01", "--execute")
    coldbase.run("restore", f"{db.database}.log_202302", "--execute")
    coldbase.run("undrop", f"{db.database}.log_202302_cold_removed_2", "--execute")
    assert db.rows("SELECT id FROM log_202302_cold_removed_2") == [(1,), (2,), (3,)]
