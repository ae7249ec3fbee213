"""KILL and max_statement_time stop a stored program, whichever of its statements they meet."""

from concurrent.futures import ThreadPoolExecutor

import pymysql
import pytest

from harness.waiting import until

pytestmark = pytest.mark.store("embedded")

INTERRUPTED, TIMED_OUT = 1317, 1969
# Each is one call to the engine.
LOOKUPS = {
    "least": "SELECT MIN(id) INTO @v FROM t",
    "greatest": "SELECT MAX(id) INTO @v FROM t",
}


@pytest.fixture
def server(new_server):
    """With no cache and whole blocks, each lookup spends milliseconds inside the engine."""
    return new_server("--hbase-cache-size=0", "--hbase-page-size=4M")


def looping(db, statement):
    """Runs for some seconds unless it is stopped.

    With any engine, the server forgets a request to stop that comes just as a statement ends. So
    nearly all of the loop's time must be spent before the engine's last check, and a test asks
    twice.
    """
    db.run("CREATE TABLE t (id INT, pad VARBINARY(900), PRIMARY KEY (id, pad)) ENGINE=HBASE")
    db.run("SET hbase_commit_to_blocks = ON")
    # Every run has keys at both ends, so a lookup decodes a block of each.
    for run in range(3):
        pad = f"CONCAT({run}, RANDOM_BYTES(400))"
        db.run(f"INSERT INTO t SELECT seq, HEX({pad}) FROM seq_1_to_1500")
    db.run("BEGIN")
    return f"""BEGIN NOT ATOMIC
        DECLARE deadline DATETIME(3) DEFAULT SYSDATE(3) + INTERVAL 3 SECOND;
        WHILE SYSDATE(3) < deadline DO
            {statement};
        END WHILE;
    END"""


def error_of(db, sql):
    try:
        db.run(sql)
    except pymysql.DatabaseError as error:
        return error.args[0]
    return None


def times_out(db, program):
    limited = f"SET STATEMENT max_statement_time = 0.1 FOR {program}"
    return TIMED_OUT in (error_of(db, limited) for _ in range(2))


@pytest.mark.parametrize("lookup", LOOKUPS)
def test_max_statement_time_stops_a_loop(db, lookup):
    assert times_out(db, looping(db, LOOKUPS[lookup]))


def test_max_statement_time_stops_a_loop_of_inserts(db):
    db.run("SET @id = 0")
    slow_value = "LENGTH(SHA2(REPEAT('x', 4000000), 512))"
    assert times_out(db, looping(db, f"INSERT INTO t VALUES (@id := @id - 1, {slow_value})"))


def test_kill_query_stops_a_loop(db, server):
    program = looping(db, LOOKUPS["least"])
    thread = db.connection.thread_id()
    running = "SELECT 1 FROM information_schema.processlist WHERE id = %s AND info LIKE %s"

    def kill():
        outcome = pool.submit(error_of, db, program)
        until(lambda: other.rows(running, [thread, "SELECT MIN%"]), "the loop runs")
        other.run(f"KILL QUERY {thread}")
        return outcome.result()

    with ThreadPoolExecutor(1) as pool, server.connect() as other:
        assert INTERRUPTED in (kill() for _ in range(2))
