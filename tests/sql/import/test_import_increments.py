"""Run after run, --incremental misses nothing."""

import pytest

from harness.waiting import until
from sandbox.command import finish

pytestmark = pytest.mark.store("hbase")

APPEND = ("--table=t", "--incremental=append", "--check-column=id")
MODIFIED = ("--table=t", "--incremental=lastmodified", "--check-column=at")


def counts(result):
    return result["rows"], result["last_value"]


def at_time(importer, db, now):
    """Stops the source's clock."""
    seconds = db.value("SELECT UNIX_TIMESTAMP(%s)", [now])
    return importer.with_parameters(f"sessionVariables=timestamp={seconds}")


def create(db, at_type, *times):
    db.run(
        f"CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, at {at_type} NULL, v INT DEFAULT 1)"
    )
    db.run_many("INSERT INTO t (at) VALUES (%s)", [[time] for time in times])


def test_append_takes_what_is_above_the_last_value(db, importer):
    db.run("CREATE TABLE t (id BIGINT UNSIGNED PRIMARY KEY, v INT DEFAULT 1)")
    assert counts(importer.run(*APPEND)) == (0, None)
    db.run("INSERT INTO t (id) VALUES (1), (2), (~0 - 1)")
    assert counts(importer.run(*APPEND, "--last-value=1")) == (2, str(2**64 - 2))
    db.run("INSERT INTO t (id) VALUES (~0)")
    printed = importer.attempt(*APPEND, "--last-value", 2**64 - 2).output
    assert printed.startswith("-- Imported 1 row into ")
    assert f"--last-value '{2**64 - 1}'" in printed
    assert importer.ids() == [2, 2**64 - 2, 2**64 - 1]
    db.run("DELETE FROM t WHERE id > 2")
    assert counts(importer.run(*APPEND, "--last-value=9")) == (0, "9")


@pytest.mark.usefixtures("three_rows")
def test_append_does_not_step_over_rows_that_where_holds_back(importer):
    assert counts(importer.run(*APPEND, "--where=id < 3")) == (2, "2")


@pytest.mark.parametrize("mode", [APPEND, MODIFIED], ids=["append", "lastmodified"])
def test_a_row_that_commits_late_is_waited_for(server, db, importer, mode):
    create(db, "DATETIME")
    insert = "INSERT INTO t (at) VALUES (NOW() - INTERVAL 1 MINUTE)"
    begun = "SHOW GLOBAL STATUS LIKE 'Com_begin'"
    with server.connect(db.database) as slow, server.connect(db.database) as later:
        slow.run("BEGIN")
        slow.run(insert)
        db.run(insert)
        slow_id = slow.value("SELECT CONNECTION_ID()")
        assert f"connection {slow_id} is still open" in importer.refusal(*mode, "--timeout=1")

        before = db.rows(begun)
        running = importer.start(*mode, "--json")
        until(lambda: db.rows(begun) != before, "the import has fixed its range")
        # The application does not wait for the import.
        later.run("SET lock_wait_timeout = 0")
        later.run("INSERT INTO t (at) VALUES (NOW() + INTERVAL 1 DAY)")
        slow.run("COMMIT")
        assert finish(running).json()["rows"] == 2
    assert importer.ids() == [1, 2]


@pytest.mark.usefixtures("three_rows")
def test_an_account_that_cannot_see_transactions_needs_an_overlap(importer):
    importer.as_account("SELECT")
    assert "grant it PROCESS, or give --overlap" in importer.refusal(*APPEND)
    assert counts(importer.run(*APPEND, "--overlap=10")) == (3, "3")


def test_overlap_catches_a_late_commit(server, db, importer):
    db.run("CREATE TABLE t (id INT UNSIGNED PRIMARY KEY, v INT DEFAULT 1)")
    with server.connect(db.database) as slow:
        slow.run("BEGIN")
        slow.run("INSERT INTO t (id) VALUES (10)")
        db.run("INSERT INTO t (id) VALUES (9), (11)")
        assert counts(importer.run(*APPEND, "-m1", "--overlap=2")) == (2, "11")
        slow.run("COMMIT")
    assert counts(importer.run(*APPEND, "--last-value=11")) == (0, "11")
    assert counts(importer.run(*APPEND, "--last-value=11", "--overlap=2")) == (2, "11")
    assert importer.ids() == [9, 10, 11]
    assert counts(importer.run(*APPEND, "--last-value=11", "--overlap=99")) == (3, "11")


def test_lastmodified_takes_from_the_last_value_to_before_now(db, importer):
    times = ("04:59:59.999999", "05:00:00", "05:59:59.999999", "06:00:00")
    create(db, "DATETIME(6)", *(f"2016-01-13 {time}" for time in times))
    at_time(importer, db, "2016-01-13 06:00:00.5")
    result = importer.run(*MODIFIED, "--last-value=2016-01-13 05:00:00")
    assert counts(result) == (2, "2016-01-13 06:00:00.0")
    assert importer.ids() == [2, 3]

    at_time(importer, db, "2016-01-13 07:00:00")
    again = (*MODIFIED, "--last-value", result["last_value"])
    assert counts(importer.run(*again)) == (1, "2016-01-13 07:00:00.0")
    assert importer.ids() == [2, 3, 4]
    assert importer.run(*again, "--overlap=3600")["rows"] == 3


def test_lastmodified_by_a_date_takes_the_rest_of_that_day(db, importer):
    create(db, "DATE", "2016-01-13")
    last = at_time(importer, db, "2016-01-13 12:00:00").run(*MODIFIED)["last_value"]
    db.run("INSERT INTO t (at) VALUES ('2016-01-13')")
    at_time(importer, db, "2016-01-14 12:00:00").run(*MODIFIED, "--last-value", last)
    assert importer.ids() == [1, 2]


def test_the_first_run_takes_rows_that_were_never_modified(db, importer):
    create(db, "TIMESTAMP", "2016-01-13", None)
    last = importer.run(*MODIFIED)["last_value"]
    assert importer.ids() == [1, 2]
    assert "`at` is NULL" in importer.run(*MODIFIED, "--last-value", last)["notes"][0]


@pytest.mark.usefixtures("three_rows")
def test_a_query_is_narrowed_by_its_own_column(importer):
    flags = (*APPEND[1:], "--split-by=id", "--last-value=1", "--query")
    assert counts(importer.run(*flags, "SELECT * FROM t WHERE $CONDITIONS")) == (2, "3")
    # $CONDITIONS would compare the table's id with the greatest of these.
    renumbered = "SELECT id + 100 AS id, v FROM t WHERE $CONDITIONS"
    assert "--check-column" in importer.refusal(*flags, renumbered)


def test_a_last_value_is_never_read_as_something_else(db, importer):
    create(db, "DATETIME", "2016-01-13")
    for value in ("1 OR 1", "0x10", "1,000", "null"):
        assert "is no number" in importer.refusal(*APPEND, "--last-value", value)
    for value in ("13/01/2016", "2016-13-01", "2016-01-13' OR '1", "2016-01-13 05:00:00+08:00"):
        assert "is no time" in importer.refusal(*MODIFIED, "--last-value", value)
    assert "a date or a time" in importer.refusal(*MODIFIED[:2], "--check-column=v")
    assert importer.cells() == {}


@pytest.mark.usefixtures("three_rows")
def test_a_query_with_a_limit_goes_on_where_it_stopped(importer):
    query = "SELECT * FROM t WHERE $CONDITIONS ORDER BY id LIMIT 2"
    flags = (*APPEND[1:], "--split-by=id", "--query", query)
    assert counts(importer.run(*flags)) == (2, "2")
    assert counts(importer.run(*flags, "--last-value=2")) == (1, "3")
