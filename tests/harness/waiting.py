"""Waiting for what another session or a background thread does."""

import time

PATIENCE_SECONDS = 60


def until(condition, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.02)


def until_running(db, other, statement):
    """Until the session `other` is seen inside `statement`."""
    sql = "SELECT info FROM information_schema.processlist WHERE id = %s"
    until(lambda: db.value(sql, [other.connection.thread_id()]) == statement, f"{statement} runs")


def disconnect(db, other):
    """Closes `other`, and returns once the server has let go of it."""
    thread = other.connection.thread_id()
    other.close()
    sql = "SELECT id FROM information_schema.processlist WHERE id = %s"
    until(lambda: not db.rows(sql, [thread]), "the connection has ended")
