"""A copy of the hot server, or one that has gone back in time, costs no cold row."""

import re
import shutil
import signal
from contextlib import ExitStack

import pytest

from harness.replica import Replica
from harness.server import Server
from harness.shop import Shop, steps
from sandbox.command import Coldbase
from sandbox.mysql import MySql

pytestmark = pytest.mark.store("embedded")

HOT_OPTIONS = ["--plugin-hbase=OFF", "--innodb-log-file-size=8M"]
HOT_TABLES = ["t", "t_cold_gate", "coldbase_ledger", "t_cold_stage"]


class Hot:
    """Table t on one hot server, with its cold table on `cold`."""

    def __init__(self, server, cold_server, cold):
        self.server, self.cold_server, self.cold = server, cold_server, cold
        self.name = f"{cold.database}.t"
        self.coldbase = Coldbase(
            server.directory / "client.cnf",
            f"--cold-defaults-file={cold_server.directory / 'client.cnf'}",
        )

    def create(self):
        with self.server.connect() as db:
            db.run(f"CREATE DATABASE {self.cold.database}")
        self.run("CREATE TABLE t (id INT PRIMARY KEY, n INT, at DATE DEFAULT '2024-01-01')")
        self.run("INSERT t (id, n) VALUES " + ",".join(f"({n}, {n})" for n in range(1, 31)))
        return self

    def run(self, statement):
        with self.server.connect(self.cold.database) as db:
            return db.rows(statement)

    def attempt(self, command, *flags, crash_at=""):
        return self.coldbase.attempt(
            command, self.name, *flags, "--execute", environment={"COLDBASE_CRASH_AT": crash_at}
        )

    def call(self, command, *flags):
        return self.coldbase.run(command, self.name, *flags, "--execute")

    def cold_ids(self):
        return [n for (n,) in self.cold.rows("SELECT id FROM t_cold ORDER BY id")]

    def check(self, ids=range(1, 31)):
        page = self.coldbase.run("page", self.name, "--json", "--limit=100", "--time-column=at")
        assert sorted(row["id"] for row in page.json()["rows"]) == list(ids)
        self.coldbase.run("verify", self.name)

    def check_locked_out(self):
        before = self.cold.rows("SELECT *, coldbase_batch FROM t_cold ORDER BY id")
        for line in (["archive", "--where=TRUE"], ["restore", "--where=TRUE"]):
            outcome = self.attempt(*line)
            assert self.cold.rows("SELECT *, coldbase_batch FROM t_cold ORDER BY id") == before
            assert outcome.status == 1
            assert "coldbase takeover" in outcome.errors
            assert "DELETE" not in outcome.errors


class Backup:
    """The hot side's rows. The tables are kept, so it stays the same server when they go back."""

    def __init__(self, db, tables=HOT_TABLES):
        names = {name for (name,) in db.rows("SHOW TABLES")}
        self.tables = [name for name in tables if name in names]
        self.db = db
        for name in self.tables:
            db.run(f"CREATE TABLE saved_{name} AS SELECT * FROM {name}")

    def restore(self):
        for name in self.tables:
            self.db.run(f"DELETE FROM {name}")
            self.db.run(f"INSERT {name} SELECT * FROM saved_{name}")


@pytest.fixture(scope="module")
def hot_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("mariadb"), "", HOT_OPTIONS) as own:
        yield own


@pytest.fixture
def hot(hot_server, server, db):
    return Hot(hot_server, server, db).create()


@pytest.fixture
def clone(tmp_path_factory):
    """`clone(hot)` stops its server, copies the files as `cp -a` does, and starts both."""
    with ExitStack() as stack:

        def copy(hot):
            original, directory = hot.server, tmp_path_factory.mktemp("clone")
            original.stop()
            shutil.copytree(original.directory / "data", directory / "data")
            for name in ("password", "mysql-version"):
                if (original.directory / name).exists():
                    shutil.copy(original.directory / name, directory)
            original.start()
            if isinstance(original, MySql):
                (directory / "mysql-port").touch()  # The script picks a free one.
                twin = MySql(directory, original.options)
            else:
                (directory / "port").touch()
                twin = Server(directory, "", original.options)
            stack.callback(shutil.rmtree, directory / "data")
            return Hot(stack.enter_context(twin), hot.cold_server, hot.cold)

        yield copy


def test_a_clone_made_during_a_move_deletes_nothing_until_it_takes_over(hot, clone):
    hot.call("archive", "--where=id <= 10")
    assert hot.attempt("archive", "--where=id <= 20", crash_at="copied").status == -signal.SIGKILL
    copy = clone(hot)
    hot.run("INSERT t (id, n) VALUES (31, 31)")
    hot.call("archive", "--where=id <= 20 OR id = 31")
    copy.check_locked_out()
    hot.check(range(1, 32))

    assert steps(copy.coldbase.run("takeover", hot.name, "--json"), "takeover")
    copy.check_locked_out()
    copy.call("takeover")
    copy.check(range(1, 32))
    assert not steps(copy.call("takeover", "--json"), "takeover")
    hot.check_locked_out()
    copy.call("archive", "--where=id <= 25")
    copy.check(range(1, 32))


def check_clone_at_rest(hot, clone):
    hot.call("archive", "--where=id <= 10")
    copy = clone(hot)
    copy.check_locked_out()
    assert copy.attempt("verify", "--accept").status == 1
    copy.check()
    hot.call("restore", "--where=id = 1")
    hot.check()


def test_a_clone_that_is_not_behind_is_refused_too_and_still_reads(hot, clone):
    check_clone_at_rest(hot, clone)


def test_status_fails_on_a_clone(hot, clone, policy):
    hot.call("archive", "--where=id <= 10")
    config = policy(name=hot.name, where="id <= 10")
    outcome = clone(hot).coldbase.attempt("status", config)
    assert outcome.status == 1
    assert "coldbase takeover" in outcome.output
    hot.coldbase.run("status", config)


def test_a_clone_of_mysql_is_refused(server, db, clone, tmp_path_factory):
    options = ["--innodb-flush-method=nosync", "--sync-binlog=0"]
    with MySql(tmp_path_factory.mktemp("mysql"), options) as mysql:
        check_clone_at_rest(Hot(mysql, server, db).create(), clone)


def test_a_crash_and_another_place_for_the_same_files_need_nothing(server, db, tmp_path):
    with Server(tmp_path / "before", "", HOT_OPTIONS) as first:
        hot = Hot(first, server, db).create()
        hot.call("archive", "--where=id <= 10")
        assert hot.attempt("archive", "--where=id <= 20", crash_at="copied").status < 0
        first.kill9()
    (tmp_path / "before").rename(tmp_path / "after")
    (tmp_path / "after/port").write_text("")
    with Server(tmp_path / "after", "", HOT_OPTIONS) as second:
        hot = Hot(second, server, db)
        hot.call("archive", "--where=id <= 20")
        hot.call("restore", "--where=id = 1")
        hot.check()
    shutil.rmtree(second.datadir)


def test_one_takeover_covers_every_table_of_a_promoted_replica(new_server, server, db):
    primary = new_server(*HOT_OPTIONS, "--log-bin=log", "--server-id=1")
    replica = Replica(new_server(*HOT_OPTIONS, "--server-id=2"), primary)
    replica.follow()
    hot = Hot(primary, server, db).create()
    long_name = "x" * 60
    hot.run(f"CREATE TABLE {long_name} (id INT PRIMARY KEY) SELECT id FROM t")
    lines = [["archive", f"{db.database}.{name}", "--execute"] for name in ("t", long_name)]
    for line in lines:
        hot.coldbase.run(*line, "--where=id <= 10")
    with replica.session:
        replica.catch_up()
        replica.session.run("STOP SLAVE")
    promoted = Hot(replica.server, server, db)
    promoted.check_locked_out()
    assert len(steps(promoted.coldbase.run("takeover", "--execute", "--json"), "takeover")) == 2
    for line in lines:
        promoted.coldbase.run(*line, "--where=id <= 20")
    promoted.check()


def test_rows_restored_after_a_backup_can_be_got_back(hot, server, db):
    hot.call("archive", "--where=id <= 10")
    with hot.server.connect(db.database) as session:
        backup = Backup(session)
        hot.call("restore", "--where=id <= 3")
        backup.restore()
    hot.check_locked_out()
    assert "lacks 3 rows" in hot.attempt("takeover").errors
    cold = Coldbase(server.directory / "client.cnf")
    [removed] = re.findall(rf"{hot.name}_cold_removed_\d+", cold.run("undrop").output)
    cold.run("undrop", removed, "--execute")
    hot.call("reinstate", f"--from={removed}")
    hot.call("verify", "--accept")
    hot.check()


@pytest.mark.parametrize("points", [[], ["claimed", "set-aside", "copied", "admitted"]], ids=len)
def test_a_server_that_went_back_in_time_keeps_every_version_of_a_row(db, coldbase, policy, points):
    shop = Shop(db, coldbase, policy).create()
    shop.rotate()
    backup = Backup(db)
    shop.insert((21, 1, 1, "2024-03-03"))
    db.run("UPDATE t SET price = -1 WHERE id = 12")
    shop.run("archive", "--where=id IN (11, 12, 21)")
    backup.restore()
    refusal = shop.refusal("archive", shop.name, "--where=TRUE", "--execute")
    assert "DELETE" not in refusal
    for point in points:
        killed = coldbase.attempt(
            "takeover", shop.name, "--execute", environment={"COLDBASE_CRASH_AT": point}
        )
        assert killed.status == -signal.SIGKILL, point
        assert "takeover" in shop.refusal("archive", shop.name, "--where=TRUE", "--execute")
    assert "t_cold_unmatched keeps 1 row" in shop.refusal("takeover", shop.name, "--execute")
    assert db.rows("SELECT id, price FROM t_cold_unmatched") == [(12, -1)]
    shop.check(cold=[1, 2, 3, 4, 5, 21])
    assert "a takeover left 1 row" in coldbase.run("verify", shop.name).errors
    shop.run("archive", "--where=TRUE")
    shop.check(cold=range(1, 22))


def move_later_rows_and_go_back(shop, backup, condition):
    """Row 21 is then only cold, and its id is the next that the hot table would hand out."""
    shop.insert((21, 1, 1, "2024-03-03"))
    shop.run("archive", f"--where={condition}")
    backup.restore()
    shop.db.run("ALTER TABLE t AUTO_INCREMENT = 21, ALGORITHM = COPY")


@pytest.mark.parametrize("repair", [["takeover"], ["verify", "--accept"]], ids=" ".join)
def test_a_restored_server_does_not_hand_out_the_id_of_a_cold_row(db, coldbase, policy, repair):
    shop = Shop(db, coldbase, policy).create()
    shop.rotate()
    move_later_rows_and_go_back(shop, Backup(db), "id = 21")
    shop.run(*repair)
    shop.change("INSERT {t} (user_id, at) VALUES (1, '2024-03-04')")
    shop.check(cold=[1, 2, 3, 4, 5, 21])


@pytest.mark.parametrize("command", ["archive", "restore"])
def test_verify_sends_a_restored_server_to_takeover(db, coldbase, policy, command):
    shop = Shop(db, coldbase, policy).create()
    shop.rotate()
    backup = Backup(db)
    shop.run(command, "--where=id IN (1, 11)")
    backup.restore()
    refusal = shop.refusal("verify", shop.name)
    assert f"coldbase takeover {shop.name}" in refusal
    assert "--accept" not in refusal


def test_a_table_that_was_restored_without_the_ledger_is_taken_over(db, coldbase, policy):
    shop = Shop(db, coldbase, policy).create()
    shop.rotate()
    move_later_rows_and_go_back(shop, Backup(db, ["t", "t_cold_gate"]), "id IN (11, 21)")
    shop.run("takeover")
    shop.check(cold=[1, 2, 3, 4, 5, 21])


def test_a_backup_from_before_the_first_move_is_taken_over(db, coldbase, policy):
    shop = Shop(db, coldbase, policy).create()
    move_later_rows_and_go_back(shop, Backup(db), "id IN (11, 21)")
    db.run("DROP TABLE t_cold_gate, coldbase_ledger")
    db.run("DROP VIEW t_all, t_cold_rows, t_moving_rows")
    assert "coldbase takeover" in shop.refusal("verify", shop.name, "--accept", "--execute")
    coldbase.run("takeover", shop.name)
    assert ("t_cold_gate",) not in db.rows("SHOW TABLES")
    shop.run("takeover")
    shop.check(cold=[21])


def test_rows_are_not_reinstated_with_a_guess_for_a_newer_column(db, coldbase, policy):
    shop = Shop(db, coldbase, policy).create()
    shop.rotate()
    db.run("CREATE TABLE aside (coldbase_row SERIAL) ENGINE=HBASE SELECT * FROM t_cold")
    db.run("DELETE FROM t_cold")
    shop.run("verify", "--accept")
    shop.change("ALTER TABLE {t} ADD tax INT DEFAULT 19")
    source = f"--from={db.database}.aside"
    assert "older than column `tax`" in shop.refusal("reinstate", shop.name, source, "--execute")
    db.run("ALTER TABLE aside ADD tax INT DEFAULT 19")
    shop.run("reinstate", source)
    shop.check(cold=range(1, 6))


def test_a_backup_from_the_middle_of_a_partitions_move_is_taken_over(db, coldbase, policy):
    shop = Shop(db, coldbase, policy).create()
    line = [*shop.rotation(), "--execute"]
    assert coldbase.attempt(*line, environment={"COLDBASE_CRASH_AT": "copied"}).status < 0
    backup = Backup(db)
    db.run("CREATE TABLE stage_shape LIKE t_cold_stage")
    shop.insert((21, 1, 1, "2024-02-03"))
    shop.rotate("2024-04-01")
    db.run("RENAME TABLE stage_shape TO t_cold_stage")
    backup.restore()
    assert "takeover" in shop.refusal(*line)
    shop.run("takeover")
    shop.check(cold=[1, 2, 3, 4, 5, 21])


def test_a_history_without_an_owner_is_checked_before_anything_is_deleted(hot, db):
    hot.call("archive", "--where=id <= 10")
    assert hot.attempt("archive", "--where=id <= 20", crash_at="begun").status < 0
    with hot.server.connect(db.database) as session:
        backup = Backup(session)
        hot.call("archive", "--where=id <= 20")
        hot.call("archive", "--where=id <= 25")
        backup.restore()
    db.run("DROP TABLE IF EXISTS coldbase_owners")
    hot.check_locked_out()
    hot.call("takeover")
    hot.check()


def test_a_restore_is_refused_if_the_hot_log_cannot_be_flushed(db, coldbase, policy):
    shop = Shop(db, coldbase, policy).create()
    shop.rotate()
    account = f"{db.database}@localhost"
    db.run(f"GRANT ALL ON {db.database}.* TO {account} IDENTIFIED BY 'secret'")
    line = ["restore", shop.name, "--where=id = 1", "--execute", f"-u{db.database}", "-psecret"]
    before = db.value("SELECT @@innodb_flush_log_at_trx_commit")
    db.run("SET GLOBAL innodb_flush_log_at_trx_commit = 2")
    try:
        assert "grant RELOAD" in shop.refusal(*line)
        shop.check(cold=range(1, 6))
        db.run(f"GRANT RELOAD ON *.* TO {account}")
        coldbase.run(*line)
    finally:
        db.run(f"SET GLOBAL innodb_flush_log_at_trx_commit = {before}")
    shop.check(cold=range(2, 6))
