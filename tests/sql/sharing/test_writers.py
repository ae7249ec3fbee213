"""Several servers write to one table."""

from concurrent.futures import ThreadPoolExecutor

import pymysql
import pytest

from harness.waiting import until

CONFLICT, DUPLICATE, CHANGED, TIMEOUT = 1213, 1062, 1412, 1205
BY_HASH = " PARTITION BY HASH (id) PARTITIONS 3"


def insist(db, statement):
    while True:
        try:
            return db.run(statement)
        except pymysql.OperationalError as error:
            if error.args[0] != CONFLICT:
                raise


def on_both(a, b, work):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(work, (a, b)))


@pytest.mark.parametrize("layout", ["PACKED", "CELLS"])
def test_the_next_transaction_sees_a_commit(a, b, layout):
    a.run(f"CREATE TABLE t (id INT PRIMARY KEY, n INT) ENGINE=HBASE LAYOUT={layout}")
    a.run("INSERT INTO t VALUES (1, 0)")
    for n in range(1, 30):
        writer, reader = (a, b) if n % 3 else (b, a)
        writer.run("UPDATE t SET n = n + 1")
        assert reader.value("SELECT n FROM t") == n


def test_a_snapshot_stays(a, b):
    a.run("CREATE TABLE t ENGINE=HBASE SELECT 1 AS n")
    b.run("BEGIN")
    assert b.value("SELECT n FROM t") == 1
    a.run("UPDATE t SET n = 2")
    assert b.value("SELECT n FROM t") == 1
    b.run("COMMIT")
    assert b.value("SELECT n FROM t") == 2


def test_the_query_cache_is_not_stale(a, join):
    a.run("CREATE TABLE t ENGINE=HBASE SELECT 1 AS n")
    with join("--hbase-shared", "--query-cache-type=ON", "--query-cache-size=1M").connect() as b:
        for n in (1, 2):
            a.run(f"UPDATE t SET n = {n}")
            assert b.value(f"SELECT n FROM {a.database}.t") == n


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("INSERT INTO t VALUES (2, 20)", "INSERT INTO t VALUES (2, 21)"),
        ("INSERT INTO t VALUES (2, 20)", "INSERT INTO t VALUES (3, 20)"),
        ("UPDATE t SET code = 20", "INSERT INTO t VALUES (3, 20)"),
        ("UPDATE t SET code = code + 1", "UPDATE t SET code = code + 2"),
        ("DELETE FROM t", "UPDATE t SET code = 12"),
    ],
)
def test_the_second_commit_of_a_key_fails(a, b, first, second):
    a.run("CREATE TABLE t (id INT PRIMARY KEY, code INT UNIQUE) ENGINE=HBASE")
    a.run("INSERT INTO t VALUES (1, 10)")
    b.run("BEGIN")
    b.run(second)
    a.run(first)
    rows = a.rows("SELECT * FROM t ORDER BY id")
    assert b.error("COMMIT")[0] == CONFLICT
    assert b.rows("SELECT * FROM t ORDER BY id") == rows


def test_a_hashed_key_stays_unique(a, b):
    a.run("CREATE TABLE t (id INT PRIMARY KEY, words TEXT UNIQUE) ENGINE=HBASE")
    b.run("BEGIN")
    b.run("INSERT INTO t VALUES (1, 'same')")
    a.run("INSERT INTO t VALUES (2, 'same')")
    assert b.error("COMMIT")[0] == CONFLICT


def test_auto_increment_in_a_transaction_passes_a_new_value(a, b):
    a.run("CREATE TABLE t (id INT AUTO_INCREMENT, KEY (id)) ENGINE=HBASE")
    for _ in range(3):
        b.run("INSERT INTO t VALUES (NULL)")
    b.run("BEGIN")
    b.run("INSERT INTO t VALUES (NULL)")
    taken = b.value("SELECT LAST_INSERT_ID()") + 1
    a.run(f"INSERT INTO t VALUES ({taken})")
    b.run("INSERT INTO t VALUES (NULL)")
    assert b.value("SELECT LAST_INSERT_ID()") > taken


def test_a_committed_key_is_a_duplicate(a, b):
    a.run("CREATE TABLE t (id INT PRIMARY KEY, code INT UNIQUE) ENGINE=HBASE")
    b.run("INSERT INTO t VALUES (1, 10)")
    a.run("INSERT INTO t VALUES (2, 20)")
    assert b.error("INSERT INTO t VALUES (3, 20)")[0] == DUPLICATE


def test_no_increment_is_lost(a, b):
    a.run("CREATE TABLE t ENGINE=HBASE SELECT 0 AS n")
    on_both(a, b, lambda db: [insist(db, "UPDATE t SET n = n + 1") for _ in range(40)])
    assert a.value("SELECT n FROM t") == 80


def test_rows_without_a_key_stay_apart(a, b):
    a.run("CREATE TABLE t (n INT) ENGINE=HBASE")
    on_both(a, b, lambda db: [db.run("INSERT INTO t VALUES (1), (1)") for _ in range(30)])
    assert a.value("SELECT SUM(n) FROM t") == 120


@pytest.mark.parametrize("shape", ["", BY_HASH])
def test_auto_increment_exceeds_what_is_committed(a, b, shape):
    a.run(f"CREATE TABLE t (id BIGINT AUTO_INCREMENT PRIMARY KEY) ENGINE=HBASE{shape}")
    highest = 0
    for turn in range(12):
        db = a if turn % 3 else b
        if turn == 7:
            highest += 100_000
            b.run(f"INSERT INTO t VALUES ({highest})")
        db.run("INSERT INTO t VALUES (NULL)")
        assert db.value("SELECT LAST_INSERT_ID()") > highest
        highest = db.value("SELECT LAST_INSERT_ID()")


@pytest.mark.parametrize("shape", ["", BY_HASH])
def test_auto_increment_values_differ_even_without_a_unique_key(a, b, shape):
    a.run(f"CREATE TABLE t (id BIGINT AUTO_INCREMENT, KEY (id)) ENGINE=HBASE{shape}")
    on_both(a, b, lambda db: [insist(db, "INSERT INTO t VALUES (NULL), (NULL)") for _ in range(30)])
    assert a.rows("SELECT COUNT(*), COUNT(DISTINCT id) FROM t") == [(120, 120)]


def test_a_transaction_fails_on_a_table_that_was_altered(a, b):
    a.run("CREATE TABLE t (id INT PRIMARY KEY) ENGINE=HBASE")
    b.run("BEGIN")
    b.run("INSERT INTO t VALUES (1)")
    a.run("ALTER TABLE t ADD x INT DEFAULT 7, ADD INDEX (x)")
    assert b.error("COMMIT")[0] in (CONFLICT, CHANGED)
    b.run("INSERT INTO t (id) VALUES (2)")
    assert a.rows("SELECT * FROM t") == [(2, 7)]


def test_a_new_index_waits_for_another_servers_prepared_transaction(a, b):
    a.run("CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL, old INT) ENGINE=HBASE")
    for statement in ["XA START 'x'", "INSERT INTO t VALUES (1, 5, 0)", "XA END 'x'"]:
        b.run(statement)
    b.run("XA PREPARE 'x'")
    change = "ALTER TABLE t ADD UNIQUE k (n), MODIFY n INT NULL, DROP old, LOCK=NONE"
    try:
        assert a.error(f"SET STATEMENT hbase_lock_wait_timeout = 1 FOR {change}")[0] == 1205
    finally:
        b.run("XA COMMIT 'x'")
    a.run(change)
    assert b.error("INSERT INTO t VALUES (2, 5)")[0] == 1062
    b.run("INSERT INTO t VALUES (2, NULL)")
    for db in a, b:
        assert db.rows("SELECT * FROM t FORCE INDEX (k) ORDER BY n") == [(2, None), (1, 5)]


@pytest.mark.parametrize("shape", ["", BY_HASH])
def test_no_acknowledged_row_is_lost_to_an_alter(a, b, shape):
    a.run(f"CREATE TABLE t (id INT PRIMARY KEY) ENGINE=HBASE{shape}")
    written = []

    def alter():
        for n in range(4):
            count = len(written)
            until(lambda: len(written) > count, "a row is written")  # noqa: B023
            a.run(f"ALTER TABLE t ADD c{n} INT, ADD INDEX (c{n})")
        a.run("ALTER TABLE t ENGINE=InnoDB")

    with ThreadPoolExecutor() as pool:
        altering = pool.submit(alter)
        while not altering.done():
            try:
                b.run(f"INSERT INTO t (id) VALUES ({len(written)})")
                written.append((len(written),))
            except pymysql.DatabaseError as error:
                assert error.args[0] in (CONFLICT, CHANGED, 1146)  # noqa: PT017
        altering.result()
    assert a.rows("SELECT id FROM t ORDER BY id") == written
