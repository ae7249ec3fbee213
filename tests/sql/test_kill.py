"""KILL and max_statement_time stop a stored program, whichever of its statements they meet."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.waiting import until

pytestmark = pytest.mark.store("embedded")

INTERRUPTED, TIMED_OUT = 1317, 1969
ROWS = 100_000
# Each is one call to the engine, which has to pass all the deleted rows.
LOOKUPS = {
    "least": "SELECT MIN(id) INTO @v FROM t",
    "greatest": "SELECT MAX(id) INTO @v FROM t",
}


def looping(db, statement):
    """Runs for some seconds unless it is stopped."""
    db.run("CREATE TABLE t (id INT PRIMARY KEY, n INT) ENGINE=HBASE")
    db.run(f"INSERT INTO t SELECT seq, 0 FROM seq_1_to_{2 * ROWS + 1}")
    db.run("BEGIN")
    db.run(f"DELETE FROM t WHERE id <> {ROWS + 1}")
    return f"""BEGIN NOT ATOMIC
        DECLARE deadline DATETIME(3) DEFAULT SYSDATE(3) + INTERVAL 3 SECOND;
        WHILE SYSDATE(3) < deadline DO
            UPDATE t SET n = n + 1 WHERE id = {ROWS + 1};
            {statement};
        END WHILE;
    END"""


@pytest.mark.parametrize("lookup", LOOKUPS)
def test_max_statement_time_stops_a_loop(db, lookup):
    program = looping(db, LOOKUPS[lookup])
    assert db.error(f"SET STATEMENT max_statement_time = 0.1 FOR {program}")[0] == TIMED_OUT
    db.run("ROLLBACK")


def test_max_statement_time_stops_a_loop_of_inserts(db):
    db.run("SET @id = 0")
    slow_value = "LENGTH(SHA2(REPEAT('x', 4000000), 512))"
    program = looping(db, f"INSERT INTO t VALUES (@id := @id - 1, {slow_value})")
    assert db.error(f"SET STATEMENT max_statement_time = 0.1 FOR {program}")[0] == TIMED_OUT
    db.run("ROLLBACK")


def test_kill_query_stops_a_loop(db, server):
    program = looping(db, LOOKUPS["least"])
    thread = db.connection.thread_id()
    with ThreadPoolExecutor(1) as pool, server.connect() as other:
        outcome = pool.submit(db.error, program)
        running = "SELECT 1 FROM information_schema.processlist WHERE id = %s AND info LIKE %s"
        until(lambda: other.rows(running, [thread, "SELECT MIN%"]), "the loop runs")
        other.run(f"KILL QUERY {thread}")
        assert outcome.result()[0] == INTERRUPTED
    db.run("ROLLBACK")
