"""The harness is what turns a crashed server into a failed test."""

import os
import signal

import pytest

from harness.server import Server


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as started:
        yield started


def test_a_server_that_died_unasked_is_reported(server):
    assert server.crash_report() is None
    os.kill(server.pid, signal.SIGKILL)
    assert "MariaDB crashed" in server.crash_report()


def test_a_crash_is_reported_even_after_a_restart(server):
    os.kill(server.pid, signal.SIGSEGV)
    server.restart()
    assert "got signal 11" in server.crash_report()
    assert server.crash_report() is None


def test_kill9_is_no_crash_and_keeps_committed_rows(server):
    with server.fresh_database() as db:
        db.run("CREATE TABLE t ENGINE=InnoDB SELECT 7 AS n")
    server.kill9()
    assert server.crash_report() is None
    server.restart("--max-connections=33")
    with server.connect(db.database) as again:
        assert again.rows("SELECT n, @@max_connections FROM t") == [(7, 33)]


def test_expecting_an_error_fails_when_there_is_none(server):
    with server.fresh_database() as db:
        assert db.error("SELECT * FROM absent")[0] == 1146
        with pytest.raises(AssertionError, match="expected an error"):
            db.error("SELECT 1")
