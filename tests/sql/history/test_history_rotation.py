"""With history = "replica", a row leaves the primary only once the replica is seen to have it."""

import signal

import pytest

from harness.replica import Replica
from harness.shop import Shop, steps
from harness.tap import Tap, once_at
from harness.waiting import until

ALL = list(range(1, 21))


@pytest.fixture
def policy(tmp_path):
    def write(**keys):
        lines = ['history = "replica"', "[[table]]", *(f'{k} = "{v}"' for k, v in keys.items())]
        (tmp_path / "policy.toml").write_text("\n".join(lines))
        return f"--config={tmp_path / 'policy.toml'}"

    return write


@pytest.fixture
def shop(pair, db, policy):
    return Shop(db, pair.coldbase, policy).create()


def archive(shop, condition="id <= 5"):
    return "archive", shop.name, f"--where={condition}", "--history=replica", "--execute"


def either(shop, command):
    """Each takes January's rows."""
    return (*shop.rotation(), "--execute") if command == "rotate" else archive(shop)


def check(pair, shop, hot):
    assert shop.ids("t") == hot
    pair.assert_same(shop.db, "t", "twin")
    tables = [("t",), ("twin",)]
    assert pair.kept(shop.db, "SHOW TABLES") == tables
    assert [row for row in shop.db.rows("SHOW TABLES") if row != ("coldbase_reserve",)] == tables


@pytest.fixture
def ordinary(pair, new_server):
    replica = Replica(new_server("--server-id=3", "--plugin-hbase=OFF"), pair.primary)
    with replica.session, pair.primary.connect() as db:
        replica.follow()
        yield replica
        replica.session.run("STOP SLAVE")

        def forgotten():
            db.run("FLUSH BINARY LOGS")  # The primary lists a replica until it next writes to it.
            return len(db.rows("SHOW SLAVE HOSTS")) == 1

        until(forgotten, "the primary has only its history replica")


def test_an_ordinary_replica_follows_and_the_history_replica_keeps(pair, policy, ordinary):
    with pair.primary.fresh_database() as db:
        shop = Shop(db, pair.coldbase, policy).create()
        before = shop.everything()
        assert steps(pair.coldbase.run(*shop.rotation(), "--json"), "retire_partition") == [
            "p202401"
        ]
        assert shop.everything() == before
        assert pair.coldbase.attempt("status", *shop.rotation()[1:]).status == 1

        for now, partition in (("2024-03-01", "p202401"), ("2024-04-01", "p202402")):
            assert steps(shop.rotate(now), "retire_partition") == [partition]
        pair.coldbase.run(*archive(shop, "id = 12"))
        shop.insert((None, 1, 1, "2024-05-05"))
        check(pair, shop, [11, *range(13, 22)])
        ordinary.catch_up()
        assert ordinary.session.rows(f"SELECT * FROM {shop.name}") == db.rows("SELECT * FROM t")
        pair.coldbase.run("status", *shop.rotation("2024-04-01")[1:])
        config = shop.config(keep_hot="100 years")
        assert "mariadb-backup" in pair.coldbase.run("doctor", config).output

        ordinary.session.run("STOP SLAVE")
        ordinary.session.run("SET GLOBAL replicate_events_marked_for_skip = FILTER_ON_SLAVE")
        ordinary.resume()
        assert "replicate_events_marked_for_skip" in shop.refusal(*archive(shop, "TRUE"))


def test_archive_keeps_rows_where_deletes_are_followed(pair, db):
    db.run("CREATE TABLE cart (id INT PRIMARY KEY) SELECT seq id FROM seq_1_to_2500")
    db.run("CREATE TABLE child (id INT REFERENCES cart (id) ON DELETE CASCADE) SELECT 7 id")
    line = ("archive", f"{db.database}.cart", "--where=id < 2500", "--history=replica", "--execute")
    assert "refer to 1 row" in pair.coldbase.attempt(*line).errors
    assert db.rows("SELECT id FROM cart") == [(7,), (2500,)]
    db.run("DELETE FROM cart WHERE id = 2500")
    assert pair.ids(db, "cart") == list(range(1, 2500))


@pytest.mark.parametrize("command", ["rotate", "archive"])
@pytest.mark.parametrize("damage", ["DELETE FROM t WHERE id = 3", "UPDATE t SET price = 0"])
def test_rows_stay_if_the_replica_differs(pair, db, shop, command, damage):
    pair.catch_up()
    pair.on_replica(damage, database=db.database)
    assert "the history replica lacks the row with" in shop.refusal(*either(shop, command))
    assert shop.ids("t") == ALL


def test_with_the_replica_stopped_partitions_are_added_and_rows_stay(pair, shop):
    pair.on_replica("STOP SLAVE SQL_THREAD")
    try:
        assert "not replicating" in shop.refusal(*shop.rotation("2024-04-01"), "--execute")
    finally:
        pair.on_replica("START SLAVE")
    assert "p202405" in shop.partitions()
    check(pair, shop, ALL)


def through_tap(pair, line, pattern, action):
    watch = once_at(pattern, action)
    with Tap(pair.primary, watch) as coldbase:
        cold = f"--cold-defaults-file={pair.replica.directory / 'client.cnf'}"
        outcome = coldbase.attempt(*line, cold)
    assert watch.met.is_set()
    return outcome


def test_a_late_row_is_looked_for_too(pair, db, shop):
    def insert_unlogged():
        db.run("SET sql_log_bin = 0")
        db.run("INSERT INTO t VALUES (99, 1, 1, '2024-01-20')")
        db.run("SET sql_log_bin = 1")

    outcome = through_tap(pair, either(shop, "rotate"), "REMOVE PARTITIONING", insert_unlogged)
    assert (outcome.status, "t_cold_stage" in outcome.errors) == (1, True)
    assert shop.ids("t_cold_stage") == [1, 2, 3, 4, 5, 99]
    pair.on_replica("INSERT INTO t VALUES (99, 1, 1, '2024-01-20')", database=db.database)
    db.run("INSERT INTO twin VALUES (99, 1, 1, '2024-01-20')")
    shop.rotate()
    check(pair, shop, ALL[5:])


@pytest.mark.parametrize(
    ("command", "moment", "hot"),
    [("rotate", "REMOVE PARTITIONING", ALL[5:]), ("archive", "SKIP LOCKED", [2, *ALL[5:]])],
)
def test_a_change_after_the_comparison_is_not_lost(pair, shop, command, moment, hot):
    def change():
        shop.change("UPDATE {t} SET price = -1 WHERE id = 2")

    assert through_tap(pair, either(shop, command), moment, change).status == 0
    check(pair, shop, hot)


@pytest.mark.parametrize("point", ["stage-made", "exchanged", "frozen", "compared", "deleted"])
def test_a_run_that_is_killed_is_finished_by_the_next(pair, shop, point):
    line = either(shop, "archive" if point == "deleted" else "rotate")
    killed = pair.coldbase.attempt(*line, environment={"COLDBASE_CRASH_AT": point})
    assert killed.status == -signal.SIGKILL
    pair.coldbase.run(*line)
    check(pair, shop, ALL[5:])


def test_what_does_not_go_with_a_history_replica_is_refused(pair, db, shop, tmp_path):
    assert "no cold table" in shop.refusal(*shop.rotation(keep_cold="5 years"))
    assert 'takes "replica"' in shop.refusal(*shop.rotation(history="elsewhere"))
    assert "query the history replica" in shop.refusal("restore", shop.name, shop.config())
    mixed = tmp_path / "mixed.toml"
    table = '[[table]]\nname = "a.{}"\nkeep_hot = "1 day"\n'
    mixed.write_text(table.format("b") + table.format("c") + 'history = "replica"')
    assert "every [[table]] or none" in shop.refusal("rotate", f"--config={mixed}")
    db.run("CREATE TABLE keyless SELECT 1 AS id")
    line = ("archive", f"{db.database}.keyless", *archive(shop)[2:])
    assert "needs a primary key" in shop.refusal(*line)


@pytest.mark.parametrize("keys", [{}, {"where": "TRUE", "time_column": "at"}], ids=str)
def test_a_purge_that_jumps_needs_confirming(pair, shop, keys):
    config = shop.policy(name=shop.name, keep_hot="1 month", **keys)
    line = ["rotate", config, "--now=2025-04-01", "--execute"]
    outcome = pair.coldbase.attempt(*line)
    check(pair, shop, ALL)
    assert "--confirm-expiry 2025-03-01" in outcome.errors
    pair.coldbase.run(*line, "--confirm-expiry=2025-03-01")
    check(pair, shop, [])
