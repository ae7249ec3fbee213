"""Transactions of one server. A test that takes `pair` must pass on InnoDB as well."""

from concurrent.futures import ThreadPoolExecutor, wait

import pymysql
import pytest

from harness import figures, waiting

pytestmark = pytest.mark.store("embedded")

DUPLICATE, TIMEOUT, DEADLOCK, UNSUPPORTED, INTERRUPTED = 1062, 1205, 1213, 1235, 1317
REDEFINED = 1412
START = [(1, 10), (2, 20), (3, 30)]


@pytest.fixture(params=["HBASE", "InnoDB"])
def pair(request, server, db):
    """Two sessions, and a table `t` that holds START."""
    db.run(f"CREATE TABLE t (id INT PRIMARY KEY, n INT, KEY (n)) ENGINE={request.param}")
    db.run_many("INSERT INTO t VALUES (%s, %s)", START)
    with server.connect(db.database) as other:
        for session in (db, other):
            session.run("SET innodb_snapshot_isolation = OFF")  # It is ON in MariaDB 11.8.
        yield db, other


def contents(db):
    rows = db.rows("SELECT id, n FROM t FORCE INDEX (PRIMARY) ORDER BY id")
    assert sorted(db.rows("SELECT id, n FROM t FORCE INDEX (n) WHERE n > -1")) == rows
    return rows


def is_locked(db, key):
    """Leaves no lock behind, unless `db` is in a transaction."""
    return not db.rows("SELECT id FROM t WHERE id = %s FOR UPDATE SKIP LOCKED", [key])


@pytest.mark.parametrize("end", ["COMMIT", "ROLLBACK"])
def test_changes_are_private_until_the_end(pair, end):
    db, other = pair
    changed = [(2, 21), (4, 40), (5, 30)]
    db.run("BEGIN")
    db.run("DELETE FROM t WHERE id = 1")
    db.run("UPDATE t SET n = 21 WHERE id = 2")
    db.run("UPDATE t SET id = 5 WHERE id = 3")
    db.run("INSERT INTO t VALUES (4, 40)")
    assert (contents(db), contents(other)) == (changed, START)
    db.run(end)
    assert contents(db) == contents(other) == (changed if end == "COMMIT" else START)


def test_a_disconnect_rolls_back_and_unlocks(pair):
    db, other = pair
    other.run("BEGIN")
    other.run("DELETE FROM t")
    other.close()
    assert db.rows("SELECT * FROM t ORDER BY id FOR UPDATE") == START


def test_a_failed_statement_undoes_only_itself(pair):
    db, other = pair
    db.run("BEGIN")
    db.run("INSERT INTO t VALUES (13, 0)")
    assert db.error("INSERT INTO t VALUES (5, 0), (6, 0), (1, 0)")[0] == DUPLICATE
    assert db.error("UPDATE t SET id = id + 10 ORDER BY id")[0] == DUPLICATE
    db.run("COMMIT")
    assert contents(other) == [*START, (13, 0)]


def test_savepoints(pair):
    db, other = pair
    db.run("BEGIN")
    db.run("SAVEPOINT untouched")
    db.run("DELETE FROM t")
    db.run("ROLLBACK TO untouched")
    for name, value in [("a", 11), ("b", 12), ("c", 13)]:
        db.run("UPDATE t SET n = %s WHERE id = 1", [value])
        db.run(f"SAVEPOINT {name}")
    db.run("RELEASE SAVEPOINT c")
    for name, value in [("b", 12), ("b", 12), ("a", 11)]:
        db.run("INSERT INTO t VALUES (4, 40)")
        db.run(f"ROLLBACK TO {name}")
        assert contents(db) == [(1, value), *START[1:]]
    db.run("COMMIT")
    assert contents(other) == [(1, 11), *START[1:]]


def test_rollback_covers_rows_that_are_already_in_blocks(new_server, hbase_uri):
    db = new_server("--hbase-write-buffer-size=64K", hbase_uri=hbase_uri).fresh_database()
    db.run("CREATE TABLE t (id INT PRIMARY KEY, n INT, KEY (n)) ENGINE=HBASE")
    db.run("BEGIN")
    db.run("INSERT INTO t SELECT seq, 1 FROM seq_1_to_5000")
    db.run("SAVEPOINT loaded")
    with figures.growth(db) as grown:
        db.run("UPDATE t SET n = 2")
    assert grown["bytes_written"] > 0
    db.run("ROLLBACK TO loaded")
    assert db.error("INSERT INTO t SELECT 20000 - seq, 3 FROM seq_1_to_15000")[0] == DUPLICATE
    db.run("COMMIT")
    assert contents(db) == [(key, 1) for key in range(1, 5001)]


@pytest.mark.parametrize(("level", "seen"), [("READ COMMITTED", 11), ("REPEATABLE READ", 10)])
def test_what_a_second_read_sees(pair, level, seen):
    db, other = pair
    db.run(f"SET TRANSACTION ISOLATION LEVEL {level}")
    db.run("BEGIN")
    assert contents(db) == START
    other.run("UPDATE t SET n = 11 WHERE id = 1")
    assert contents(db) == [(1, seen), *START[1:]]
    assert db.value("SELECT n FROM t WHERE id = 1 FOR UPDATE") == 11


@pytest.mark.parametrize(
    ("start", "seen"), [("BEGIN", []), ("START TRANSACTION WITH CONSISTENT SNAPSHOT", START)]
)
def test_when_the_snapshot_is_taken(pair, start, seen):
    db, other = pair
    db.run(start)
    other.run("DELETE FROM t")
    assert contents(db) == seen


@pytest.mark.parametrize(
    ("theirs", "ours", "first_rows"),
    [
        ("UPDATE t SET n = 11 WHERE id = 1", "UPDATE t SET n = n + 1 WHERE id = 1", [(1, 12)]),
        ("UPDATE t SET n = 11 WHERE id = 1", "DELETE FROM t WHERE id = 1", []),
        ("DELETE FROM t WHERE id = 1", "INSERT INTO t VALUES (1, 12)", [(1, 12)]),
        ("DELETE FROM t WHERE id = 1", "UPDATE t SET n = 12 WHERE id = 1", [(1, 10)]),
    ],
)
def test_writing_a_row_that_changed_since_the_snapshot(pair, theirs, ours, first_rows):
    db, other = pair
    db.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
    other.run(theirs)
    db.run(ours)
    assert contents(db) == first_rows + START[1:]


def test_a_waiting_update_builds_on_what_the_holder_commits(pair):
    db, other = pair
    update = "UPDATE t SET n = n + 1 WHERE id = 1"
    db.run("BEGIN")
    db.run("SELECT * FROM t WHERE id = 1 FOR UPDATE")
    with ThreadPoolExecutor() as pool:
        waiter = pool.submit(other.run, update)
        waiting.until_running(db, other, update)
        db.run("UPDATE t SET n = 100 WHERE id = 1")
        db.run("COMMIT")
        assert waiter.result() == 1
    assert contents(db)[0] == (1, 101)


def test_nowait_and_skip_locked(pair):
    db, other = pair
    db.run("BEGIN")
    db.run("SELECT * FROM t WHERE id = 1 LOCK IN SHARE MODE")
    db.run("SELECT * FROM t WHERE id = 2 FOR UPDATE")
    assert other.error("SELECT * FROM t WHERE id = 1 FOR UPDATE NOWAIT")[0] == TIMEOUT
    assert other.error("SELECT * FROM t WHERE id = 2 LOCK IN SHARE MODE NOWAIT")[0] == TIMEOUT
    scan = "SELECT * FROM t FORCE INDEX (PRIMARY) ORDER BY id"
    assert other.rows(f"{scan} FOR UPDATE SKIP LOCKED") == [(3, 30)]
    assert other.rows(f"{scan} DESC LOCK IN SHARE MODE SKIP LOCKED") == [(3, 30), (1, 10)]
    assert contents(other) == START


@pytest.mark.parametrize(("level", "kept"), [("READ COMMITTED", False), ("REPEATABLE READ", True)])
def test_locks_on_rows_that_an_update_passed_over(pair, level, kept):
    db, other = pair
    db.run(f"SET TRANSACTION ISOLATION LEVEL {level}")
    db.run("BEGIN")
    db.run("UPDATE t SET n = 0 WHERE n + 0 = 20")
    assert [is_locked(other, key) for key in (1, 2, 3)] == [kept, True, kept]


def test_a_deadlock_rolls_back_one_side_whole(pair):
    def finish(session, key):
        session.run("UPDATE t SET n = n + 1 WHERE id = %s", [key])
        session.run("COMMIT")

    for session, key in zip(pair, (1, 2), strict=True):
        session.run("BEGIN")
        session.run("UPDATE t SET n = n + 1 WHERE id = %s", [key])
    with ThreadPoolExecutor() as pool:
        sides = [pool.submit(finish, *side) for side in zip(pair, (2, 1), strict=True)]
    assert [side.exception().args[0] for side in sides if side.exception()] == [DEADLOCK]
    assert contents(pair[0]) == contents(pair[1]) == [(1, 11), (2, 21), (3, 30)]


def test_a_timeout_undoes_only_the_statement(pair):
    db, other = pair
    other.run("BEGIN")
    other.run("INSERT INTO t VALUES (5, 0)")
    db.run("SET hbase_lock_wait_timeout = 1, innodb_lock_wait_timeout = 1")
    db.run("BEGIN")
    db.run("DELETE FROM t WHERE id = 1")
    assert db.error("INSERT INTO t VALUES (4, 40), (5, 50)")[0] == TIMEOUT
    db.run("COMMIT")
    assert contents(db) == START[1:]


def test_kill_ends_a_lock_wait(pair):
    db, other = pair
    delete = "DELETE FROM t"
    db.run("BEGIN")
    db.run("SELECT * FROM t WHERE id = 3 FOR UPDATE")
    other.run("SET hbase_lock_wait_timeout = 120, innodb_lock_wait_timeout = 120")
    with ThreadPoolExecutor() as pool:
        waiter = pool.submit(other.error, delete)
        waiting.until_running(db, other, delete)
        db.run(f"KILL QUERY {other.connection.thread_id()}")
        assert waiter.result(waiting.PATIENCE_SECONDS)[0] == INTERRUPTED
    assert contents(other) == START


def test_serializable_is_refused_by_name(db):
    db.run("CREATE TABLE t (id INT PRIMARY KEY) ENGINE=HBASE")
    db.run("SET SESSION TRANSACTION ISOLATION LEVEL SERIALIZABLE")
    db.run("BEGIN")
    code, message = db.error("SELECT * FROM t")
    assert (code, "SERIALIZABLE" in message) == (UNSUPPORTED, True)


@pytest.mark.store("hbase")
def test_commits_that_wait_together_share_a_journal_write(server, db):
    clients, commits = 16, 25
    db.run("CREATE TABLE t (client INT, n INT, PRIMARY KEY (client, n)) ENGINE=HBASE")

    def insert(client):
        with server.connect(db.database) as session:
            session.run(f"FOR n IN 1..{commits} DO INSERT INTO t VALUES ({client}, n); END FOR")

    with figures.growth(db) as grown, ThreadPoolExecutor(clients) as pool:
        list(pool.map(insert, range(clients)))
    assert db.value("SELECT COUNT(*) FROM t") == clients * commits
    assert 0 < grown["journal_writes"] < clients * commits


@pytest.mark.parametrize(("point", "rows"), [("committing", 0), ("committed", 8)])
def test_a_commit_over_tables_and_partitions_is_atomic(server, db, point, rows):
    db.run("CREATE TABLE a (id INT PRIMARY KEY) ENGINE=HBASE")
    db.run("CREATE TABLE b (id INT PRIMARY KEY) ENGINE=HBASE PARTITION BY HASH (id) PARTITIONS 4")

    def fill(session):
        session.run("BEGIN")
        session.run("INSERT INTO a SELECT seq FROM seq_1_to_8")
        session.run("INSERT INTO b SELECT id FROM a")
        session.run("COMMIT")

    server.crash_at(point, fill, db.database)
    server.start()
    with server.connect(db.database) as after:
        assert [after.value(f"SELECT COUNT(*) FROM {name}") for name in "ab"] == [rows, rows]


def test_a_table_without_snapshots_shows_new_commits_unless_one_was_asked_for(server, db):
    db.run("CREATE TABLE t (id INT PRIMARY KEY, n INT, s TEXT, KEY (n)) ENGINE=HBASE SNAPSHOTS=NO")
    query = "SELECT COUNT(s) FROM t FORCE INDEX (n) WHERE n > 0"
    with server.connect(db.database) as plain, server.connect(db.database) as pinned:
        plain.run("START TRANSACTION")
        pinned.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        assert (plain.value(query), pinned.value(query)) == (0, 0)
        db.run("INSERT INTO t VALUES (1, 1, 'a')")
        assert (plain.value(query), pinned.value(query)) == (1, 0)


@pytest.mark.parametrize(("setting", "runs"), [("OFF", 0), ("ON", 1)])
def test_commit_to_blocks_has_one_row_read_back_from_the_store(db, setting, runs):
    db.run("CREATE TABLE t (id INT PRIMARY KEY) ENGINE=HBASE")
    db.run(f"SET hbase_commit_to_blocks = {setting}")
    db.run("INSERT INTO t VALUES (1)")
    where = "WHERE TABLE_SCHEMA = DATABASE()"
    assert db.value(f"SELECT RUNS FROM information_schema.HBASE_TABLES {where}") == runs
    assert db.rows("SELECT id FROM t") == [(1,)]


def test_an_update_of_the_key_finds_its_rows_before_it_gets_strict(pair):
    db, _ = pair
    db.run("ALTER TABLE t ADD s VARCHAR(9) DEFAULT 'x'")
    db.run("UPDATE t SET s = '5' WHERE id = 2")
    assert db.run("UPDATE t SET id = id + 10 WHERE s = 5") == 1


def test_without_row_locks_a_writer_locks_the_table_but_not_its_readers(server, db):
    db.run("CREATE TABLE t (id INT PRIMARY KEY) ENGINE=HBASE")
    with server.connect(db.database) as other:
        db.run("SET hbase_row_locks = OFF")
        db.run("START TRANSACTION")
        db.run("INSERT INTO t VALUES (1)")
        other.run("SET hbase_lock_wait_timeout = 0")
        assert other.error("INSERT INTO t VALUES (2)")[0] == TIMEOUT
        assert other.rows("SELECT * FROM t") == []


@pytest.mark.parametrize(
    "change",
    ["ENGINE=HBASE, FORCE", "REORGANIZE PARTITION a INTO (PARTITION b VALUES LESS THAN MAXVALUE)"],
)
def test_a_snapshot_from_during_a_copy_never_finds_the_table_short(server, db, change):
    db.run(
        "CREATE TABLE t (id INT PRIMARY KEY) ENGINE=HBASE PARTITION BY RANGE (id)"
        " (PARTITION a VALUES LESS THAN MAXVALUE)"
    )
    db.run("INSERT INTO t SELECT seq FROM seq_1_to_200000")
    readers = [server.connect(db.database) for _ in range(40)]
    with ThreadPoolExecutor(1) as pool:
        altered = pool.submit(db.run, f"ALTER TABLE t {change}")
        for reader in readers:
            reader.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
            wait([altered], timeout=0.005)
        altered.result()
    for reader in readers:
        with reader:
            try:
                answer = reader.value("SELECT COUNT(*) FROM t")
            except pymysql.OperationalError as error:
                answer = error.args[0]
        assert answer in (200000, REDEFINED)
