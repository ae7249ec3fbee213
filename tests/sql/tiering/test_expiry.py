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
