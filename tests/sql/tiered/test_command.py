"""The `coldbase` command on a tiered table."""

import itertools
import shutil
import signal
import subprocess
import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest

from drivers import small_disk
from harness.server import Server
from harness.shop import BY_MONTH, COLUMNS, steps
from harness.tiered_shop import ALL, BY_LIST, JANUARY, TieredShop, actions
from sandbox.command import BINARY

embedded = pytest.mark.store("embedded")
BY_ROWS = {"time_column": "at", "ahead": None}
CONFIRM = "--confirm-expiry=2030-01-01"


@pytest.fixture
def shop(server, db, tmp_path):
    return TieredShop(server, db, tmp_path)


def states(status):
    return {period["name"]: period["state"] for period in status["periods"]}


def test_a_table_is_tiered_rotated_restored_and_made_plain_again(shop):
    shop.create()
    plan = shop.coldbase.run(*shop.rotation("2024-04-01"), "--json")
    assert not shop.is_tiered()
    assert shop.tables() == {"t", "twin"}
    done = shop.rotate("2024-04-01")
    expected = ["add_partition", "tier", *["retire_partition"] * 2, *["shrink_partition"] * 2]
    assert actions(plan) == actions(done) == expected
    assert list(shop.partitions()) == [f"p20240{n}" for n in range(1, 6)]
    shop.check(cold=range(1, 11))
    assert actions(shop.rotate("2024-04-01")) == []

    shop.run("restore", "--partition=p202401")
    shop.check(cold=range(6, 11))
    assert actions(shop.coldbase.run("untier", shop.name, "--json")) == ["restore_rows", "untier"]
    shop.check(cold=range(6, 11))
    shop.run("untier", "--batch-rows=2")
    assert not shop.is_tiered()
    assert shop.equals_twin()
    assert "coldbase_tiered" not in shop.db.rows("SHOW CREATE TABLE t")[0][1]
    assert actions(shop.run("untier")) == []


@embedded
def test_tier_moves_nothing_and_takes_a_copy_that_only_has_the_constraint(shop, db):
    shop.create()
    assert "would tier" in shop.coldbase.run("tier", shop.name).output
    assert not shop.is_tiered()
    assert actions(shop.run("tier")) == ["tier"]
    assert actions(shop.run("tier")) == []
    shop.check(cold=[])
    db.run("RENAME TABLE t TO original")
    db.run("CREATE TABLE t LIKE original")
    db.run("INSERT INTO t SELECT * FROM original")
    assert not shop.is_tiered()
    shop.run("tier")
    # Whether a table is tiered decides how it is rotated, whatever the policy says.
    shop.rotate(tiered=None)
    shop.check(cold=JANUARY)


@embedded
@pytest.mark.parametrize("remedy", ["policy", "rotate", "archive"])
@pytest.mark.parametrize("cause", ["reloaded", "untiered", "untiered and renamed"])
def test_a_table_that_was_tiered_gets_no_cold_table_by_mistake(shop, db, cause, remedy):
    shop.create()
    if cause == "reloaded":
        shop.run("tier")
        definition = db.rows("SHOW CREATE TABLE t")[0][1]
        db.run("DROP TABLE t")
        db.run(definition)
        db.run("INSERT INTO t SELECT * FROM twin")
    elif cause == "untiered":
        shop.rotate()
        shop.run("untier")
        db.run("ALTER TABLE t FORCE")
    else:
        db.run("RENAME TABLE t TO old")
        for command in ("tier", "untier"):
            shop.coldbase.run(command, f"{db.database}.old", "--execute")
        db.run("RENAME TABLE old TO t")
    archive = ("archive", shop.name, "--where=id <= 5")
    for line in [shop.rotation("2024-04-01", tiered=None), archive]:
        message = shop.refusal(*line, "--execute")
        assert f"coldbase tier {shop.name}" in message
        assert "--allow-cold-table" in message
    assert shop.equals_twin()
    assert "t_cold" not in shop.tables()
    # The application's inserts need the new partition, whatever becomes of the old rows.
    assert "p202405" in shop.partitions()
    assert "--allow-cold-table" in str(shop.status(tiered=None))
    if remedy == "policy":
        shop.rotate()
        shop.check(cold=JANUARY)
        return
    line = archive if remedy == "archive" else shop.rotation(tiered=None)
    shop.coldbase.run(*line, "--allow-cold-table", "--execute")
    assert shop.ids("t_cold") == list(JANUARY)
    shop.rotate("2024-04-01", tiered=None)
    assert shop.ids("t_cold") == list(range(1, 11))


@embedded
@pytest.mark.parametrize("command", ["tier", "untier"])
def test_a_wrong_table_name_is_explained(shop, db, command):
    shop.create()
    db.run("CREATE VIEW v AS SELECT 1")
    for names, status, words in [
        ([], 2, "table is required"),
        (["t"], 2, '"t" is not DATABASE.TABLE; give both names'),
        ([db.database, "t"], 2, "give both names"),
        ([f"{shop.name}.x"], 2, "in backticks"),
        ([shop.name, f"{db.database}.twin"], 2, f"coldbase {command} takes one table"),
        ([f"{db.database}.typo"], 1, f"'{db.database}.typo' doesn't exist"),
        (["typo.t"], 1, "Unknown database 'typo'"),
        ([f"{db.database}.v"], 1, "name a plain table"),
    ]:
        outcome = shop.coldbase.attempt(command, *names, "--execute")
        assert (outcome.status, words in outcome.errors) == (status, True), outcome.errors
    assert not shop.is_tiered()


@embedded
def test_status_shows_what_each_period_had_when_it_retired(shop):
    shop.create().rotate("2024-04-01")
    shop.change("DELETE FROM {t} WHERE id <= 4")
    status = shop.status("2024-04-01")
    assert [period["rows"] for period in status["periods"][:2]] == [5, 5]
    assert (status["hot_rows"], status["cold_rows"]) == (10, 6)
    shop.run("archive", "--where=id > 10")
    text = shop.coldbase.run("status", shop.config(), "--now=2024-04-01").output
    assert text.count("5 rows when retired") == 2
    assert "at least 6 rows" in text


@embedded
def test_slips_are_answered_with_their_remedy(shop, db):
    shop.create(f"{COLUMNS}, paid DATETIME", partitioning="", rows=[])
    db.run("INSERT INTO t (id, user_id, price, at) VALUES (1, 0, 0, '2024-01-01')")
    typo = subprocess.run([BINARY, "teir", shop.name], capture_output=True, text=True, check=False)
    assert "Unknown command: teir" in typo.stderr
    assert "secret" not in shop.coldbase.attempt("--pasword", "secret").errors
    assert "`time_column`" in shop.refusal(*shop.rotation())
    shop.run("tier")
    assert shop.status(**BY_ROWS)["reasons"] == ["rows are waiting, and none has moved yet"]
    assert "--where" in shop.refusal("restore", shop.name, "--partition=p1")
    assert actions(shop.run("release")) == []
    assert "no such hold" in shop.refusal("release", shop.name, "--where=id = 1")
    assert "--config" in shop.refusal("page", shop.name)
    assert "needs no relink" in shop.refusal("relink", shop.name, f"--from={db.database}.old")


@embedded
def test_what_cannot_be_tiered_is_refused_even_in_a_dry_run(shop, db):
    db.run("CREATE TABLE parent (id INT PRIMARY KEY)")
    for definition, word in [
        ("(id INT)", "primary key"),
        ("(id INT PRIMARY KEY) ENGINE=MyISAM", "MyISAM"),
        ("(id INT PRIMARY KEY, CONSTRAINT owner FOREIGN KEY (id) REFERENCES parent (id))", "owner"),
        ("(id INT PRIMARY KEY, s TEXT, FULLTEXT words (s))", "words"),
        ("(id INT PRIMARY KEY, s TEXT, UNIQUE long_key (s))", "long_key"),
        ("(id INT PRIMARY KEY, twice INT AS (id * 2), KEY (twice))", "twice"),
        ("(id INT PRIMARY KEY) WITH SYSTEM VERSIONING", "SYSTEM VERSIONED"),
    ]:
        db.run(f"CREATE OR REPLACE TABLE t {definition}")
        assert word in shop.refusal("tier", shop.name)


@embedded
@pytest.mark.parametrize("partitioning", [BY_MONTH, BY_LIST], ids=["range", "list"])
def test_late_and_changed_rows_move_again_and_fail_no_check(shop, partitioning):
    shop.create(partitioning=partitioning)
    assert shop.status()["reasons"] == [
        "the table should have been tiered",
        "p202401 should have retired",
    ]
    shop.rotate()
    shop.insert((21, 0, 0, "2024-01-20"))
    shop.change("UPDATE {t} SET price = 0 WHERE id = 2")
    shop.change("DELETE FROM {t} WHERE id = 3")
    shop.check(cold=[1, 4, 5])
    status = shop.status()
    assert (status["exit"], status["cold_rows"], status["waiting_rows"]) == (0, 3, 2)
    assert list(states(status).values()) == ["cold", "hot", "hot", "future"]
    assert actions(shop.rotate()) == ["retire_partition"]
    shop.check(cold=[1, 2, 4, 5, 21])
    assert shop.status()["periods"][0]["rows"] == 5
    assert "--accept" in shop.refusal("verify", shop.name, "--accept")


@embedded
def test_a_retired_partition_gives_its_space_back_once_no_snapshot_needs_it(shop, server, db):
    shop.create(f"{COLUMNS}, filler VARCHAR(2000)", rows=[])
    shop.change(
        "INSERT INTO {t} SELECT seq, 0, 0, '2024-01-02', REPEAT('x', 2000) FROM seq_1_to_2000"
    )
    file = server.datadir / db.database / "t#P#p202401.ibd"
    full = file.stat().st_size
    shop.run("tier")
    with server.connect(db.database) as reader:
        reader.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        first = shop.coldbase.run(*shop.rotation(), "--execute", "--lock-wait=0.1")
        assert "a later run frees" in first.errors
        assert reader.value("SELECT COUNT(*) FROM t") == 2000
    assert actions(shop.rotate()) == ["shrink_partition"]
    assert file.stat().st_size < full / 10
    shop.check(cold=range(1, 2001))


@embedded
def test_untier_waits_for_a_snapshot_that_still_needs_the_cold_rows(shop, server, db):
    shop.create().rotate()
    with server.connect(db.database) as reader:
        reader.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        assert "long transaction" in shop.refusal("untier", shop.name, "--execute", "--max-pause=0")
        assert reader.value("SELECT COUNT(*) FROM t") == 20
    assert actions(shop.run("untier")) == ["untier"]


@embedded
def test_a_killed_run_has_moved_whole_batches_and_the_next_goes_on(shop):
    shop.create()
    line = (*shop.rotation("2024-03-01"), "--execute", "--batch-rows=2")
    killed = shop.coldbase.attempt(*line, environment={"COLDBASE_CRASH_AT": "batch-done:2"})
    assert killed.status == -signal.SIGKILL
    shop.check(cold=[1, 2, 3, 4])
    assert shop.status()["reasons"] == ["p202401 should have retired"]
    assert actions(shop.rotate()) == ["retire_partition", "shrink_partition"]
    shop.check(cold=JANUARY)
    assert shop.status()["periods"][0]["rows"] == 5


@embedded
def test_a_locked_row_stays_hot_and_no_trigger_fires(shop, server, db):
    shop.create(partitioning="")
    db.run("CREATE TABLE fired (id INT)")
    db.run("CREATE TRIGGER gone AFTER DELETE ON t FOR EACH ROW INSERT INTO fired VALUES (OLD.id)")
    shop.run("tier")
    with server.connect(db.database) as other:
        other.run("BEGIN")
        other.run("SELECT * FROM t WHERE id = 4 AND at = '2024-01-14 12:00:00' FOR UPDATE")
        done = shop.run("archive", "--where=id <= 10 AND id <> 7", "--batch-rows=3")
    assert "1 row stayed hot" in done.errors
    shop.check(cold=[1, 2, 3, 5, 6, 8, 9, 10])
    assert db.rows("SELECT * FROM fired") == []


@embedded
def test_restored_rows_stay_hot_until_they_are_released(shop):
    shop.create().rotate("2024-04-01")
    shop.run("restore", "--partition=p202401")
    shop.run("restore", "--where=price = 202")
    shop.change("UPDATE {t} SET price = 0 WHERE id = 7")
    shop.rotate("2024-04-01")
    shop.run("archive", "--where=id <= 11")
    shop.check(cold=[6, 8, 9, 10, 11])
    status = shop.status("2024-04-01")
    assert (status["exit"], status["holds"]) == (0, ["p202401", "price = 202"])
    assert states(status)["p202401"] == "held"
    assert "restored already" in shop.run("restore", "--partition=p202401").errors
    assert "no cold rows" in shop.refusal("restore", shop.name, "--partition=p202404")
    assert "untier" in shop.refusal("restore", shop.name)

    shop.run("release", "--partition=p202401")
    shop.rotate("2024-04-01")
    shop.check(cold=[*JANUARY, 6, 8, 9, 10, 11])
    shop.run("release")
    shop.rotate("2024-04-01")
    shop.check(cold=range(1, 12))


@embedded
def test_expiry_drops_whole_partitions_and_deletes_the_rest_and_can_be_undone(shop, db):
    shop.create()
    keys = {"keep_cold": "2 months"}
    message = shop.refusal(*shop.rotation("2024-04-13", **keys), "--execute")
    assert "would delete 7 rows" in message
    assert "--confirm-expiry 2024-02-13" in message
    shop.check(cold=range(1, 11))
    assert "should have been deleted" in shop.status("2024-04-13", **keys)["reasons"][0]
    line = (*shop.rotation("2024-04-13", **keys), CONFIRM, "--json", "--batch-rows=1")
    plan = shop.coldbase.run(*line)
    assert actions(plan) == ["drop_partition", "expire"]
    assert [step["rows"] for step in plan.json()["tables"][0]["steps"]] == [5, 2]
    done = shop.coldbase.run(*line, "--execute")
    assert [step["rows"] for step in done.json()["tables"][0]["steps"]] == [5, 2]
    assert "p202401" not in shop.partitions()
    assert shop.ids("t") == list(range(8, 21))
    assert shop.status("2024-04-13", **keys)["exit"] == 0
    # The next day's expiry is a regular one.
    shop.rotate("2024-04-14", **keys)
    assert shop.ids("t") == list(range(9, 21))

    for day in (20240213, 20240214):
        shop.coldbase.run("undrop", f"{shop.name}_cold_removed_{day}", "--execute")
    db.run("INSERT INTO t SELECT * FROM t_cold_removed_20240213")
    message = shop.refusal("reinstate", shop.name, f"--from={shop.name}_cold_removed_20240214")
    db.run(message.split("run: ")[1].splitlines()[0])
    shop.check(cold=[9, 10])


@embedded
def test_expiry_spares_zero_dates_and_held_rows_and_asks_before_firing_triggers(shop, db):
    shop.create().insert((21, 0, 0, "0000-00-00"))
    shop.rotate("2024-05-01")
    shop.run("restore", "--where=id = 7")
    shop.run("restore", "--partition=p202403")
    db.run("CREATE TRIGGER gone AFTER DELETE ON t FOR EACH ROW SET @n = 1")
    line = (*shop.rotation("2024-06-01", keep_cold="2 months"), CONFIRM, "--execute", "--json")
    assert "--allow-triggers" in shop.refusal(*line)
    assert steps(shop.coldbase.run(*line, "--allow-triggers"), "drop_partition") == []
    assert shop.ids("t") == [7, *range(11, 22)]


@embedded
def test_rows_move_and_expire_while_the_application_changes_them(shop, server, db):
    shop.create(partitioning="", rows=[])
    shop.change(
        "INSERT INTO {t} SELECT seq, 0, 0, '2024-01-01' + INTERVAL seq HOUR FROM seq_1_to_2000"
    )
    stop = threading.Event()

    def write():
        with server.connect(db.database) as writer:
            for n in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
                for table in ("t", "twin"):
                    writer.run(f"UPDATE {table} SET price = price + 1 WHERE id = {n * 37 % 2000}")

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        try:
            line = shop.rotation("2024-04-01", keep_cold="2 months", **BY_ROWS)
            shop.coldbase.run(*line, "--execute", "--batch-rows=500")
        finally:
            stop.set()
    writing.result()
    # The rows that changed after the expiry's copy have waited for this run.
    shop.coldbase.run(*line, "--execute")
    db.run("DELETE FROM twin WHERE at < '2024-02-01'")
    shop.check()
    assert shop.cold_ids()


@embedded
def test_a_table_without_partitions_moves_and_expires_by_its_condition(shop, db):
    shop.create(partitioning="")
    keys = BY_ROWS | {"where": "user_id = 1 -- odd"}
    shop.rotate("2024-04-01", **keys)
    shop.check(cold=[1, 3, 5, 6, 8, 10])
    status = shop.status("2024-04-01", **keys)
    assert (status["exit"], status["cold_rows"], status["waiting_rows"]) == (0, 6, 0)
    shop.rotate("2024-04-01", keep_cold="2 months", **keys)
    db.run("DELETE FROM twin WHERE id IN (1, 3, 5)")
    shop.check(cold=[6, 8, 10])
    assert "cold_" in shop.refusal(*shop.rotation(tiered=None, cold_key="user_id", **keys))


@embedded
def test_pages_run_through_both_tiers(shop):
    shop.create().rotate("2024-04-01")
    seen, cursor = [], []
    while True:
        page = shop.coldbase.run(
            "page", shop.name, "--key=user_id=1", "--limit=5", "--json", *cursor
        ).json()
        seen += [row["id"] for row in page["rows"]]
        if not page["next"]:
            break
        cursor = [f"--cursor={page['next']}"]
    assert seen == shop.ids("twin", "user_id = 1")[::-1]


@embedded
def test_init_asks_for_tiering_where_it_can_work(shop, db, tmp_path):
    shop.create()
    db.run(f"CREATE TABLE keyless (at DATETIME) {BY_MONTH}")
    db.run(f"CREATE TABLE with_cold ({COLUMNS}) {BY_MONTH}")
    shop.coldbase.run("archive", f"{db.database}.with_cold", "--where=id = 1", "--execute")
    path = tmp_path / "init.toml"
    path.write_text(shop.coldbase.run("init", db.database).output)
    tables = tomllib.loads(path.read_text())["table"]
    assert [table["name"] for table in tables if table.get("tiered")] == [shop.name]
    assert len(tables) == 3
    assert "cannot be tiered: it has no primary key" in path.read_text()
    shop.coldbase.run("doctor", f"--config={path}")


@embedded
def test_doctor_finds_a_store_that_is_too_old_for_the_table(new_server, tmp_path):
    server, older = new_server(), tmp_path / "older"
    shop = TieredShop(server, server.fresh_database(), tmp_path).create()
    shop.rotate()
    server.stop()
    older.mkdir()
    for file in server.datadir.glob("coldbase.sqlite*"):
        shutil.copy(file, older)
    server.start()
    shop.rotate("2024-04-01")
    shop.coldbase.run("doctor", shop.config())
    server.stop()
    for file in server.datadir.glob("coldbase.sqlite*"):
        file.unlink()
    shutil.copytree(older, server.datadir, dirs_exist_ok=True)
    server.start()
    outcome = shop.coldbase.attempt("doctor", shop.config())
    assert outcome.status == 1
    assert "the cold rows cannot be read" in outcome.output


@embedded
def test_untier_refuses_when_the_rows_would_not_fit_on_the_disk(store, tmp_path):
    if not small_disk.can_mount():
        pytest.skip(small_disk.NEEDS_ROOT)
    with (
        small_disk.SmallDisk(tmp_path) as disk,
        Server(disk.server_directory(), "", small_disk.SERVER_OPTIONS) as server,
        server.fresh_database() as db,
    ):
        shop = TieredShop(server, db, tmp_path).create()
        shop.run("tier")
        shop.run("archive", "--where=TRUE")
        disk.fill(leave_bytes=8_000_000)
        assert "MB free" in shop.refusal("untier", shop.name, "--execute")
        shop.check(cold=ALL)
        disk.free()
        shop.run("untier")
        assert shop.equals_twin()


@embedded
def test_space_counts_as_saved_only_once_the_file_has_shrunk(shop, db):
    keys = {"time_column": "at", "ahead": None}
    shop.create(partitioning="", rows=[])
    db.run("INSERT INTO t SELECT seq, 0, 0, '2024-01-01' FROM seq_1_to_20000")
    db.run("ANALYZE TABLE t")
    shop.rotate(**keys)
    before = shop.status(**keys)
    assert before["saved_bytes"] == 0 < before["reusable_bytes"]
    text = shop.coldbase.run("status", shop.config(**keys), "--now=2024-03-01").output
    assert "OPTIMIZE TABLE" in text
    db.run("OPTIMIZE TABLE t")
    after = shop.status(**keys)
    assert after["reusable_bytes"] == 0 < after["saved_bytes"]


@embedded
def test_the_old_name_of_a_renamed_table_leads_to_the_new_one(shop, db):
    shop.create().rotate()
    db.run("RENAME TABLE t TO orders")
    hint = f"renamed to {db.database}.orders"
    for tiered in (True, None):
        assert hint in shop.refusal(*shop.rotation(tiered=tiered), "--execute")
    assert hint in str(shop.status())
    assert "renamed" not in shop.refusal(*shop.rotation(name=f"{db.database}.never"))


@embedded
def test_status_after_untier_says_why_no_rows_move(shop):
    keys = {"time_column": "at", "ahead": None}
    shop.create(partitioning="").rotate(**keys)
    shop.run("untier")
    assert "none has moved" not in str(shop.status(**keys))
    status = str(shop.status(tiered=None, **keys))
    assert "none has moved" not in status
    assert "untiered, but is still in the policy" in status


@embedded
def test_root_is_not_told_of_a_session_that_it_cannot_see(shop, server, db):
    shop.create().rotate()
    with server.connect(db.database) as writer:
        for statement in ("XA START 'w'", "DELETE FROM t", "XA END 'w'", "XA PREPARE 'w'"):
            writer.run(statement)
    try:
        message = shop.refusal(
            "untier", shop.name, "--execute", "--lock-wait=1", "--lock-retries=1"
        )
    finally:
        db.run("XA ROLLBACK 'w'")
    assert "backing off" in message
    assert "cannot see" not in message
    assert "has locked a row" in message
