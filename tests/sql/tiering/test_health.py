"""`coldbase status` fails, in every format, when something is wrong that a rotation relies on."""

import pytest

from harness.copies import copy_of
from harness.shop import Shop
from harness.tap import Tap
from sandbox.command import Coldbase

pytestmark = pytest.mark.store("embedded")

NOW = "--now=2024-04-01"


@pytest.fixture
def shop(db, coldbase, policy):
    """January and February are cold."""
    shop = Shop(db, coldbase, policy).create()
    shop.rotate("2024-04-01")
    return shop


def assert_failing(coldbase, config, reason):
    text, as_json, gauges = (
        coldbase.attempt("status", config, NOW, *flag)
        for flag in ([], ["--json"], ["--prometheus"])
    )
    assert (text.status, as_json.status, gauges.status) == (1, 1, 1), text.output
    assert reason in text.output
    assert ": error\n" in text.output
    assert as_json.json()["ok"] is False
    assert reason in as_json.json()["tables"][0]["error"]
    [gauge] = [line for line in gauges.output.splitlines() if line.startswith("coldbase_status_e")]
    assert gauge.endswith(" 1")


@pytest.mark.parametrize(
    ("mishap", "reason"),
    [
        ("DELETE FROM t_cold WHERE id = 3", "has 9 of 10 rows"),
        ("TRUNCATE t_cold", "has 0 of 10 rows"),
        ("DELETE FROM coldbase_ledger", "the ledger knows of 0"),
        ("DROP TABLE t_cold_gate", "t_cold_gate is missing"),
        ("UPDATE t_cold_gate SET last_batch = 1", "does not agree"),
        ("ALTER TABLE t DROP price", "t_all is broken"),
        ("DROP VIEW t_moving_rows", "t_all is broken"),
        ("ALTER TABLE t ADD fx CHAR(36) DEFAULT (UUID())", "the next rotation cannot run"),
        ("ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (id, at, user_id)", "key has changed"),
    ],
)
def test_status_fails_with_the_reason(shop, db, coldbase, mishap, reason):
    coldbase.run("status", shop.config(), NOW)
    db.run(mishap)
    assert_failing(coldbase, shop.config(), reason)


def test_a_page_is_not_shown_with_rows_missing(shop, db, coldbase):
    db.run("DELETE FROM t_cold WHERE id = 3")
    assert "cold rows are missing" in shop.refusal("page", shop.name)
    shop.run("verify", "--accept")
    coldbase.run("page", shop.name)
    coldbase.run("status", shop.config(), NOW)


def test_status_fails_on_a_server_that_takes_no_writes(shop, db, coldbase):
    db.run("SET GLOBAL read_only = ON")
    try:
        assert_failing(coldbase, shop.config(), "read_only")
    finally:
        db.run("SET GLOBAL read_only = OFF")


def test_status_fails_while_the_disk_reserve_is_used_up(shop, db, coldbase):
    db.run("DROP TABLE IF EXISTS coldbase_reserve")
    outcome = coldbase.attempt("status", shop.config(), NOW)
    assert outcome.status == 1
    assert "coldbase_reserve should hold disk space" in outcome.output
    shop.rotate("2024-04-01")
    coldbase.run("status", shop.config(), NOW)


def test_status_fails_when_a_table_per_period_has_lost_rows(db, coldbase, policy):
    db.run("CREATE TABLE log_2022 (id INT PRIMARY KEY) SELECT seq id FROM seq_1_to_9")
    config = policy(name=f"{db.database}.log_%Y", keep_hot="1 month")
    coldbase.run("rotate", config, NOW, "--execute")
    coldbase.run("status", config, NOW)
    db.run("DELETE FROM log_2022 WHERE id = 1")
    assert_failing(coldbase, config, "has 8 of 9 rows")


@pytest.mark.store("hbase")
def test_status_fails_when_a_batch_of_cells_is_gone(db, server, coldbase, policy):
    shop = Shop(db, coldbase, policy).create()
    shop.rotate("2024-04-01", cold_options="LAYOUT=CELLS")
    statements = []
    with Tap(server, statements.append) as tapped:
        tapped.run("status", shop.config(), NOW)
    reads = [one for one in statements if ".`t_cold`" in one]
    assert reads
    assert all("LIMIT" in one for one in reads)
    db.run("DELETE FROM t_cold WHERE id <= 5")
    assert_failing(coldbase, shop.config(), "p202401) has 0 rows, not 5")


@pytest.mark.store("hbase")
def test_status_fails_on_a_copy_of_the_server(new_server, hbase_uri, policy):
    original = new_server(hbase_uri=hbase_uri)
    with original.fresh_database() as db:
        shop = Shop(db, Coldbase(original.directory / "client.cnf"), policy).create()
        shop.rotate("2024-04-01")
    copy = Coldbase(copy_of(original, new_server).directory / "client.cnf")
    assert_failing(copy, shop.config(), "the engine may not write to its store")
    shop.coldbase.run("status", shop.config(), NOW)


def test_the_gauges_fail_when_the_server_is_not_there(shop, coldbase):
    outcome = coldbase.attempt("status", shop.config(), "--prometheus", "--socket=no-socket")
    assert outcome.status == 1
    assert f'coldbase_status_error{{table="{shop.name}"}} 1\n' in outcome.output


def test_accept_says_what_it_knows_and_what_it_cannot_tell_before_it_accepts(shop, db):
    db.run("DELETE FROM t_cold WHERE id = 1")
    db.run("UPDATE t_cold SET price = 0 WHERE id IN (2, 7)")
    planned = shop.coldbase.run("verify", shop.name, "--accept", "--json")
    for outcome in (planned, shop.run("verify", "--accept")):
        january, february = outcome.json()["tables"][0]["notes"]
        assert "p202401) has 4 rows, not 5" in january
        assert "`id` from 1 to 5" in january
        assert "cannot tell whether any of the 4 rows there now changed as well" in january
        assert "p202402) has other contents" in february


def test_status_writes_nothing_to_the_binary_log(new_server, policy):
    server = new_server("--log-bin=log", "--server-id=1")
    coldbase = Coldbase(server.directory / "client.cnf")
    with server.connect() as db:
        db.run("CREATE DATABASE shop")
        db.run("CREATE TABLE shop.t (id INT PRIMARY KEY)")
        before = db.value("SELECT @@gtid_binlog_pos")
        coldbase.run("status", policy(name="shop.t", where="id < 0"))
        assert db.value("SELECT @@gtid_binlog_pos") == before
