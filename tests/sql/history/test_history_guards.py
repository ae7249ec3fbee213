"""Replication stops where the replica would otherwise change or miss a row without a word."""

import pytest

from harness.history_pair import running_pair
from harness.tap import Tap, once_at

PARTED = "(id INT PRIMARY KEY, v TEXT) PARTITION BY RANGE (id) (PARTITION p VALUES LESS THAN (9))"


def run(db, script):
    for statement in script.split(";"):
        db.run(statement)


def on_copy(pair, db, query):
    with pair.replica.connect(db.database) as copy:
        return copy.rows(query)


@pytest.mark.parametrize(
    ("before", "value", "after"),
    [
        ("TIMESTAMP NULL", "NULL", "TIMESTAMP NOT NULL"),
        ("ENUM('1', '2', '3', '5')", "'2'", "ENUM('1', '3', '5')"),
        ("VARCHAR(9)", "'2'", "ENUM('new', 'paid')"),
        ("VARCHAR(9)", "'a '", "CHAR(9)"),
        ("VARBINARY(16)", "'a'", "BINARY(16)"),
        ("BINARY(2)", "'ab'", "BINARY(16)"),
        ("YEAR", "1950", "YEAR(2)"),
        ("INT", "0", "INT AUTO_INCREMENT"),
        ("INT AS (id * 10) STORED", "DEFAULT", "INT AS (id * 20) STORED"),
    ],
)
def test_a_new_type_that_would_change_a_kept_value(pair, db, before, value, after):
    db.run(f"CREATE TABLE t (id INT PRIMARY KEY, v {before}, KEY (v))")
    db.run(f"INSERT INTO t VALUES (1, {value})")
    kept = db.rows("SELECT * FROM t")
    run(db, f"DELETE FROM t; ALTER TABLE t MODIFY v {after}")
    error = pair.stopping_error()
    assert "could change the kept values of column `v`" in error
    assert on_copy(pair, db, "SELECT * FROM t") == kept
    pair.accept(error)


def test_trailing_spaces_that_a_narrower_type_would_cut(pair, db):
    run(db, "CREATE TABLE t (id INT PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, 'abc  ')")
    run(db, "DELETE FROM t; ALTER TABLE t MODIFY v VARCHAR(5); ALTER TABLE t MODIFY v TEXT")
    db.run("ALTER TABLE t MODIFY v VARCHAR(3)")
    error = pair.stopping_error()
    assert "cut a kept value short" in error
    assert on_copy(pair, db, "SELECT * FROM t") == [(1, "abc  ")]
    pair.accept(error)
    assert pair.kept(db, "SELECT * FROM t") == [(1, "abc")]


def test_a_compressed_value_tells_rows_apart(pair, db):
    db.run("CREATE TABLE t (id INT PRIMARY KEY, n INT, v TEXT COMPRESSED)")
    run(db, "INSERT INTO t VALUES (1, 0, REPEAT('kept', 99)); UPDATE t SET n = 1; DELETE FROM t")
    run(db, "SET sql_log_bin = 0; INSERT INTO t VALUES (1, 1, REPEAT('other', 99))")
    run(db, "SET sql_log_bin = 1; UPDATE t SET n = 2")
    error = pair.stopping_error()
    assert "differs from the one kept under its key" in error
    assert on_copy(pair, db, "SELECT * FROM t") == [(1, 1, "kept" * 99)]
    pair.accept(error)


def test_a_wider_type_needs_no_operator(pair, db):
    db.run("CREATE TABLE t (e ENUM('a', 'b'), c CHAR(2), t TIMESTAMP NULL, y YEAR)")
    db.run("INSERT INTO t VALUES ('b', 'x', NULL, 1950)")
    changes = ["e ENUM('new', 'b', 'a')", "c CHAR(9)", "t TIMESTAMP(3) NULL", "y YEAR NOT NULL"]
    db.run("ALTER TABLE t " + ", ".join(f"MODIFY {change}" for change in changes))
    pair.assert_same(db)


@pytest.mark.parametrize(
    "unseen",
    [
        "SET sql_log_bin = 0; INSERT INTO t VALUES (1, 'other'); SET sql_log_bin = 1",
        f"CREATE TABLE u {PARTED}; INSERT INTO u VALUES (1, 'other');"
        "CREATE TABLE s (id INT PRIMARY KEY, v TEXT);"
        "ALTER TABLE u EXCHANGE PARTITION p WITH TABLE s;"
        "ALTER TABLE t EXCHANGE PARTITION p WITH TABLE s",
    ],
    ids=["unlogged", "exchanged"],
)
def test_another_row_under_a_kept_key(pair, db, unseen):
    run(db, f"CREATE TABLE t {PARTED}; INSERT INTO t VALUES (1, 'kept'); DELETE FROM t")
    run(db, f"{unseen}; UPDATE t SET v = 'changed'")
    error = pair.stopping_error()
    assert "differs from the one kept under its key" in error
    assert on_copy(pair, db, "SELECT * FROM t") == [(1, "kept")]
    pair.accept(error)
    pair.assert_same(db)


def test_a_listed_table_is_overwritten_after_a_cascade(pair, db):
    run(db, "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
    db.run(
        "CREATE TABLE child (id INT PRIMARY KEY, n INT, t INT REFERENCES t (id) ON DELETE SET NULL)"
    )
    run(db, "INSERT INTO child VALUES (1, 1, 1); DELETE FROM t; UPDATE child SET n = 2")
    pair.assert_same(db, "child")


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE line (id INT PRIMARY KEY, t INT REFERENCES t (id) ON UPDATE CASCADE)",
        "CREATE TABLE line (id INT PRIMARY KEY, t INT);"
        " ALTER TABLE line ADD FOREIGN KEY (t) REFERENCES t (id) ON DELETE SET NULL",
    ],
    ids=["create", "alter"],
)
def test_a_cascade_that_would_leave_wrong_values_is_refused(pair, db, script):
    run(db, f"CREATE TABLE t (id INT PRIMARY KEY); {script}")
    try:
        error = pair.stopping_error()
        assert "a new foreign key cascades" in error
        pair.accept(error)
        checked = pair.coldbase.attempt("history", "check")
        assert checked.status == 1
        assert f"would keep wrong values in {db.database}.line" in checked.output
    finally:
        db.run("DROP TABLE line")


@pytest.mark.parametrize(
    "change",
    ["ALTER TABLE t EXCHANGE PARTITION p WITH TABLE scratch", "RENAME TABLE t TO u, scratch TO t"],
)
def test_rows_from_a_table_that_is_left_out(pair, db, change):
    run(db, f"CREATE TABLE t {PARTED}; CREATE TABLE scratch (id INT PRIMARY KEY, v TEXT); {change}")
    error = pair.stopping_error()
    assert "a table that a filter leaves out" in error
    pair.accept(error)
    db.run("DROP TABLE IF EXISTS u")


def test_names_in_lower_case_a_swap_during_setup_and_a_filtered_log(tmp_path_factory, hbase):
    with (
        running_pair(tmp_path_factory, hbase.uri, both=["--lower-case-table-names=1"]) as pair,
        pair.primary.connect() as db,
    ):
        run(db, "CREATE DATABASE Shop; USE Shop; CREATE TABLE t SELECT 1 id; CREATE TABLE u LIKE t")
        db.run("GRANT REPLICATION SLAVE ON *.* TO link@'127.0.0.1' IDENTIFIED BY 'x'")
        swap = once_at("BINLOG_GTID_POS", lambda: db.run("RENAME TABLE t TO x, u TO t, x TO u"))
        with Tap(pair.primary, swap) as coldbase:
            cold, link = pair.replica.directory / "client.cnf", pair.primary.directory / "link.cnf"
            port = (pair.primary.directory / "port").read_text()
            link.write_text(f"[client]\nhost=127.0.0.1\nuser=link\npassword=x\nport={port}")
            files = [f"--cold-defaults-file={cold}", f"--replication-defaults-file={link}"]
            setup = coldbase.attempt("history", "setup", "--execute", *files)
        assert "altered meanwhile" in setup.errors
        pair.set_up()

        db.run("CREATE OR REPLACE DATABASE Shop")
        db.database = "shop"
        assert pair.ids(db, "u") == [1]

        pair.replica.stop()
        pair.replica.options.append("--binlog-do-db=other")
        pair.replica.start()
        run(db, "CREATE TABLE shop.v (id INT); INSERT INTO shop.v VALUES (1)")
        assert "no binlog_do_db" in pair.stopping_error()
