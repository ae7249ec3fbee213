"""Rare states in which a careless move would lose, hide or double rows."""

import pymysql
import pytest

from harness import waiting
from sandbox.command import Coldbase, finish

pytestmark = pytest.mark.store("embedded")

NOW = "--now=2025-03-01"
DEFINITION_CHANGED = 1412


class Table:
    """`t` has the ids to 300. The first 100 are in p2024, which has expired."""

    def __init__(self, db, coldbase, policy):
        self.db, self.coldbase, self.policy = db, coldbase, policy
        self.name = f"{db.database}.t"
        db.run(
            "CREATE TABLE t (id INT, d DATE, PRIMARY KEY (id, d)) PARTITION BY RANGE (YEAR(d))"
            " (PARTITION p2024 VALUES LESS THAN (2025), PARTITION p2025 VALUES LESS THAN (2026))"
        )
        db.run("INSERT t SELECT seq, IF(seq > 100, '2025-02-02', '2024-02-02') FROM seq_1_to_300")

    def rotate(self, crash_at=""):
        config = self.policy(name=self.name, keep_hot="1 month", ahead="0 days")
        return self.coldbase.attempt(
            "rotate", config, NOW, "--execute", environment={"COLDBASE_CRASH_AT": crash_at}
        )

    def call(self, command, *flags):
        return self.coldbase.attempt(command, self.name, *flags, "--execute")

    def check(self):
        assert self.db.rows("SELECT COUNT(*), COUNT(DISTINCT id) FROM t_all") == [(300, 300)]
        self.coldbase.run("verify", self.name)


@pytest.fixture
def t(db, coldbase, policy):
    return Table(db, coldbase, policy)


def assert_refused(outcome, words):
    assert outcome.status == 1
    assert words in outcome.errors


def test_a_partition_with_only_a_prepared_insert_is_not_empty(t, server, db):
    db.run("DELETE FROM t WHERE id <= 100")
    xid = f"'{db.database}'"
    with server.connect(db.database) as client:
        insert = "INSERT t VALUES (1, '2024-03-03')"
        for statement in (f"XA START {xid}", insert, f"XA END {xid}", f"XA PREPARE {xid}"):
            client.run(statement)
    outcome = t.rotate()
    db.run(f"XA COMMIT {xid}")
    assert_refused(outcome, "XA RECOVER")
    assert t.rotate().status == 0
    assert db.rows("SELECT id FROM t_cold") == [(1,)]


def test_the_cold_copy_is_kept_when_the_staging_table_is_gone(t, db):
    assert t.rotate(crash_at="compared").status < 0
    db.run("DROP TABLE t_cold_stage")
    assert_refused(t.rotate(), "t_cold_stage held partition p2024")
    assert_refused(t.coldbase.attempt("verify", t.name), "t_cold_stage held partition p2024")
    assert t.call("verify", "--accept").status == 0
    t.check()


def test_a_staged_partition_is_finished_before_other_rows_after_the_cold_table_was_dropped(t, db):
    assert t.rotate(crash_at="frozen").status < 0
    db.run("DROP TABLE t_cold")
    assert t.call("archive", "--where=id > 270").status == 0
    assert db.value("SELECT COUNT(*) FROM t_cold") == 130
    t.check()


def test_a_gate_lost_in_mid_copy_does_not_admit_half_a_batch(t, db):
    assert t.rotate(crash_at="copied").status < 0
    db.run("DELETE FROM t_cold WHERE id > 50")
    db.run("DROP TABLE t_cold_gate")
    assert t.call("verify", "--accept").status == 0
    t.check()
    assert t.rotate().status == 0
    assert db.value("SELECT COUNT(*) FROM t_cold") == 100
    t.check()


def test_rows_that_are_hot_again_are_not_accepted_as_cold(t, db):
    t.call("archive", "--where=id <= 10")
    # As if the hot server had gone back to before the move.
    db.run("INSERT t SELECT * FROM t_cold")
    db.run("UPDATE t_cold_gate SET last_batch = 0")
    db.run("DELETE FROM coldbase_ledger")
    assert_refused(t.call("verify", "--accept"), "is hot too")
    assert_refused(t.call("archive", "--where=id <= 20"), "coldbase takeover")
    assert t.call("takeover").status == 0
    assert t.call("archive", "--where=id <= 20").status == 0
    t.check()


@pytest.mark.parametrize("lost", ["t_cold_gate", "coldbase_ledger", "t_cold_gate, coldbase_ledger"])
def test_the_advice_for_rows_that_are_hot_again_loses_none(t, db, lost):
    t.call("archive", "--where=id <= 10")
    t.call("archive", "--where=id <= 20")
    # As if the hot server had gone back to before the second move, when it had only half its rows.
    db.run("INSERT t SELECT * FROM t_cold WHERE id > 15")
    second = db.value("SELECT last_batch FROM t_cold_gate")
    db.run("UPDATE t_cold_gate SET last_batch = (SELECT MIN(coldbase_batch) FROM t_cold)")
    db.run(f"DELETE FROM coldbase_ledger WHERE entry >= {second}")
    db.run(f"DROP TABLE {lost}")
    advice = t.call("verify", "--accept").errors
    assert "delete" not in advice.lower()
    assert f"`coldbase takeover {t.name} --execute`" in advice
    t.coldbase.run("takeover", t.name)
    notes = t.coldbase.run("takeover", t.name, "--execute").errors
    if f"`coldbase verify {t.name} --accept --execute`" in notes:
        assert t.call("verify", "--accept").status == 0
    t.check()


def test_an_old_snapshot_fails_once_a_partition_emptied_by_archive_is_dropped(t, server, db):
    t.call("archive", "--where=FALSE")
    with server.connect(db.database) as old:
        old.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        assert t.call("archive", "--where=id <= 100").status == 0
        assert t.rotate().status == 0
        assert old.error("SELECT COUNT(*) FROM t_all")[0] == DEFINITION_CHANGED


def test_a_locking_read_in_a_pinned_transaction_finds_moved_rows(t, server, db):
    t.call("archive", "--where=FALSE")
    with server.connect(db.database) as old:
        old.run("SET innodb_snapshot_isolation = OFF")  # Or InnoDB refuses the read.
        old.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        assert t.call("archive", "--where=id <= 100").status == 0
        old.run("SET @n = (SELECT COUNT(*) FROM t_all)")
        assert old.rows("SELECT @n, COUNT(*) FROM t_all") == [(300, 300)]


def test_restore_finds_its_rows_after_the_key_has_changed_its_order(t, db):
    t.call("archive", "--where=id BETWEEN 5 AND 60")
    for table in ("t", "t_cold"):
        db.run(f"ALTER TABLE {table} MODIFY id VARCHAR(9) NOT NULL")
    assert t.call("restore", "--where=TRUE").status == 0
    assert db.value("SELECT COUNT(*) FROM t") == 300


def test_a_restored_row_stays_held_when_it_is_changed(t, db):
    db.run("ALTER TABLE t ADD n INT DEFAULT 1")
    t.rotate()
    assert t.call("restore", "--where=n = 1 AND id = 7").status == 0
    db.run("UPDATE t SET n = 2 WHERE id = 7")
    assert t.rotate().status == 0
    assert db.value("SELECT n FROM t WHERE id = 7") == 2


def test_keep_cold_leaves_rows_that_moved_before_their_time_column_came(t, db, coldbase, policy):
    t.call("archive", "--where=id <= 50")
    db.run("ALTER TABLE t ADD made DATETIME NOT NULL DEFAULT '1970-01-01'")
    db.run("UPDATE t SET made = NOW()")
    config = policy(name=t.name, where="id <= 50", time_column="made", keep_cold="7 years")
    answer = "--cold-value=made=1970-01-01"
    assert "leaves 50 rows" in coldbase.run("rotate", config, answer, "--execute").errors
    t.check()


@pytest.mark.parametrize("key", ["PRIMARY KEY", "KEY"])
def test_no_cascade_runs_for_a_foreign_key_that_the_account_cannot_see(key, server, db):
    db.run(f"CREATE TABLE p (id INT, {key} (id)) SELECT seq id FROM seq_1_to_10")
    account = f"{db.database}@localhost"
    db.run(f"CREATE USER {account} IDENTIFIED BY 'secret'")
    db.run(f"GRANT ALL ON {db.database}.* TO {account}")
    with server.fresh_database() as other:
        other.run(
            f"CREATE TABLE c (id INT REFERENCES {db.database}.p (id) ON DELETE CASCADE)"
            " SELECT seq id FROM seq_1_to_10"
        )
        with pytest.raises(pymysql.IntegrityError):
            other.run("INSERT c VALUES (11)")
        limited = Coldbase(server.directory / "client.cnf", f"-u{db.database}", "-psecret")
        limited.run("archive", f"{db.database}.p", "--where=id <= 5", "--execute")
        assert db.value("SELECT COUNT(*) FROM p_cold") == 5
        assert other.value("SELECT COUNT(*) FROM c") == 10


def kill_at(t, point, command, *flags):
    killed = {"COLDBASE_CRASH_AT": point}
    assert t.coldbase.attempt(command, t.name, *flags, "--execute", environment=killed).status < 0


def test_a_stale_ledger_and_a_lost_gate_do_not_cost_the_rows_of_a_restore(t, db):
    t.call("archive", "--where=id <= 10")
    kill_at(t, "relabelled", "restore", "--where=id <= 5")
    db.run("DELETE FROM coldbase_ledger WHERE state = 'open'")
    db.run("DROP TABLE t_cold_gate")
    assert t.call("verify", "--accept").status == 0
    assert t.call("archive", "--where=id <= 20").status == 0
    t.check()


def test_a_stale_ledger_and_a_lost_gate_do_not_cost_a_finished_chunk(t, db):
    t.call("archive", "--where=id <= 10")
    db.run("UPDATE coldbase_ledger SET state = 'open', cold_rows = 0")
    db.run("DROP TABLE t_cold_gate")
    assert t.call("verify", "--accept").status == 0
    assert t.call("archive", "--where=id <= 20").status == 0
    t.check()


def test_rows_that_a_restore_has_handed_over_are_not_accepted_as_cold(t, db):
    t.call("archive", "--where=id <= 10")
    kill_at(t, "handed", "restore", "--where=id <= 5")
    db.run("DROP TABLE t_cold_gate, coldbase_ledger")
    assert_refused(t.call("verify", "--accept"), "is hot too")


def test_rows_without_a_key_are_accepted_only_on_the_users_word(t, db):
    db.run("ALTER TABLE t DROP PRIMARY KEY")
    t.call("archive", "--where=id <= 10")
    db.run("UPDATE t_cold_gate SET last_batch = 0")
    db.run("DELETE FROM coldbase_ledger")
    refusal = t.call("verify", "--accept")
    assert_refused(refusal, "without a key")
    db.run(refusal.errors.split("if not, run: ")[1].split(";")[0])
    assert t.call("verify", "--accept").status == 0
    t.check()


def test_the_next_run_pins_ids_above_a_partition_that_left_a_table_with_triggers(t, db):
    db.run("ALTER TABLE t MODIFY id INT AUTO_INCREMENT")
    db.run("CREATE TRIGGER x BEFORE INSERT ON t FOR EACH ROW SET @n = 1")
    assert t.rotate(crash_at="exchanged").status < 0
    # As if it had come between the pin and the exchange.
    db.run("INSERT t_cold_stage VALUES (500, '2024-03-03')")
    assert t.rotate().status == 0
    db.run("INSERT t (d) VALUES ('2025-02-03')")
    assert db.value("SELECT LAST_INSERT_ID()") == 501


def test_a_time_that_the_server_did_not_convert_is_not_guessed(server, db, coldbase):
    db.run("CREATE TABLE stamps (id INT PRIMARY KEY, at TIMESTAMP)")
    db.run("INSERT stamps VALUES (1, '2024-06-01')")
    db.run("LOCK TABLE stamps WRITE")
    before = db.value("SELECT MAX(id) FROM information_schema.processlist")
    command = coldbase.start("page", f"{db.database}.stamps")
    own = f"SELECT id, state FROM information_schema.processlist WHERE id > {before} ORDER BY id"
    waiting.until(lambda: "metadata lock" in str(db.rows(own)), "it waits for the table")
    db.run(f"KILL {db.rows(own)[2][0]}")  # Its third session only converts times.
    db.run("UNLOCK TABLES")
    assert_refused(finish(command), "cannot convert a time")
