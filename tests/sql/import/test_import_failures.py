"""A run that is cut short says so, and the next one completes it."""

import os
import pty
import re
import signal

import pytest

from harness.waiting import until
from sandbox.command import finish

pytestmark = pytest.mark.store("hbase")

ROWS = 4000


@pytest.fixture(autouse=True)
def several_batches(db):
    db.run(f"CREATE VIEW t AS SELECT seq AS id, RPAD(seq, 4000, '.') AS v FROM seq_1_to_{ROWS}")


def arrived(importer):
    mapped = importer.map("id INT PRIMARY KEY, v TEXT", ":key,f:v")
    return importer.db.value(f"SELECT COUNT(*) FROM {mapped} WHERE v = RPAD(id, 4000, '.')")


def start_and_stall(db, importer, **options):
    """The process, and its session, which waits near the end until `db` lets go of a lock."""
    db.run(f"DO GET_LOCK('{db.database}', 0)")
    where = f"--where=IF(id <> {ROWS - 9}, TRUE, GET_LOCK('{db.database}', 120))"
    running = importer.start("--table=t", "--hbase-row-key=id", "-m1", where, **options)
    waiting = "SELECT id FROM information_schema.processlist WHERE db = %s AND state = 'User lock'"
    until(lambda: db.rows(waiting, [db.database]), "the reader is near the end")
    return running, db.value(waiting, [db.database])


def test_a_killed_run_can_be_run_again(importer):
    flags = ("--table=t", "--hbase-row-key=id", "--incremental=append", "--check-column=id")
    killed = importer.attempt(*flags, environment={"COLDBASE_CRASH_AT": "cells-applying:12"})
    assert (killed.status, killed.output) == (-signal.SIGKILL, "")
    assert 0 < arrived(importer) < ROWS
    assert importer.run(*flags, "--validate")["last_value"] == str(ROWS)
    assert arrived(importer) == ROWS


def test_ctrl_c_stops_a_run_that_waits_for_the_server(db, importer):
    running, _ = start_and_stall(db, importer)
    running.send_signal(signal.SIGINT)
    try:
        running.wait(30)
    finally:
        db.run("DO RELEASE_ALL_LOCKS()")
        outcome = finish(running)
    assert (outcome.status, outcome.output) == (1, "")
    assert "interrupted" in outcome.errors
    importer.run("--table=t", "--hbase-row-key=id")
    assert arrived(importer) == ROWS


@pytest.mark.parametrize("what", ["CONNECTION", "QUERY"])
def test_a_source_that_breaks_off_fails_the_run(db, importer, what):
    running, session = start_and_stall(db, importer)
    db.run(f"KILL {what} {session}")
    outcome = finish(running)
    assert (outcome.status, outcome.output) == (1, ""), outcome.errors


def test_a_terminal_shows_progress(db, importer):
    screen, terminal = pty.openpty()
    running, _ = start_and_stall(db, importer, stderr=terminal)
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as reader:
        shown = b""
        while not re.search(rb"importing: [1-9][0-9,]* rows, ", shown):
            shown += reader.read(1)
        db.run("DO RELEASE_ALL_LOCKS()")
        outcome = finish(running)
    assert outcome.status == 0
    assert outcome.output.startswith("-- Imported 4,000 rows into ")
