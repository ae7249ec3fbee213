"""DDL on one server, while the other has outdated files or an open transaction."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.tables import names
from harness.waiting import until

BAD_DATABASE = 1049


def by_range(bound):
    return (
        f"PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN ({bound}),"
        " PARTITION high VALUES LESS THAN (100))"
    )


def test_an_open_table_follows_an_exchange_although_its_own_server_altered_last(a, b):
    a.run(f"CREATE TABLE t (id INT KEY) ENGINE=HBASE {by_range(10)} SELECT 1 AS id")
    a.run("CREATE TABLE u (id INT KEY) ENGINE=HBASE SELECT 2 AS id")
    assert b.rows("SELECT * FROM u") == [(2,)]
    a.run("ALTER TABLE t EXCHANGE PARTITION low WITH TABLE u")
    b.run("ALTER TABLE t DROP PARTITION high")
    b.run("INSERT INTO u VALUES (50)")
    for db in a, b:
        assert db.rows("SELECT * FROM u ORDER BY id") == [(1,), (50,)]
        assert db.rows("SELECT * FROM t") == [(2,)]


def test_a_table_that_was_never_opened_is_not_renamed_into_a_missing_database(a, b):
    a.run("CREATE TABLE t (id INT KEY) ENGINE=HBASE SELECT 1 AS id")
    assert b.error("RENAME TABLE t TO u, u TO no_such_database.t")[0] == BAD_DATABASE
    for db in a, b:
        assert names(db) == ["t"]


@pytest.mark.parametrize("shape", ["", by_range(10)], ids=["plain", "partitioned"])
@pytest.mark.parametrize("source", ["SELECT * FROM t", "LIKE t"])
@pytest.mark.parametrize("guard", ["", "IF NOT EXISTS"])
def test_a_table_is_created_from_one_that_another_server_has_altered(a, b, shape, source, guard):
    a.run(f"CREATE TABLE t (id INT KEY) ENGINE=HBASE {shape} SELECT 1 AS id")
    b.rows("SELECT * FROM t")
    a.run("ALTER TABLE t ADD x INT DEFAULT 7")
    b.run(f"CREATE TABLE {guard} copy {source}")
    assert b.rows("SELECT id, x FROM copy") == ([] if "LIKE" in source else [(1, 7)])


@pytest.mark.parametrize(
    "comment", ["/* update */", "-- delete\n", f"# {'long ' * 500}\n"], ids=len
)
def test_a_dropped_tables_name_is_free_for_a_statement_with_a_comment(a, b, comment):
    a.run("CREATE TABLE t (id INT KEY) ENGINE=HBASE")
    b.rows("SELECT * FROM t")
    a.run("DROP TABLE t")
    b.run(f"{comment} CREATE TABLE IF NOT EXISTS t ENGINE=HBASE SELECT 5 AS id")
    assert a.rows("SELECT * FROM t") == [(5,)]


def test_a_create_that_cannot_discover_its_source_does_not_report_success(a, b):
    a.run(f"CREATE TABLE t (id INT KEY) ENGINE=HBASE {by_range(10)} SELECT 1 AS id")
    a.run("CREATE TABLE u (id INT KEY) ENGINE=HBASE SELECT 2 AS id")
    b.rows("SELECT * FROM u")
    a.run("ALTER TABLE t EXCHANGE PARTITION low WITH TABLE u")
    create = "CREATE TABLE IF NOT EXISTS copy SELECT * FROM u"
    assert "SELECT from it once" in b.error(create)[1]
    b.rows("SELECT * FROM u")
    b.run(create)
    assert b.rows("SELECT * FROM copy") == [(1,)]


def test_a_transaction_fails_although_its_own_server_altered_the_table_last(pair, a, b):
    """Its row would land in a partition whose range does not include it."""
    a.run(f"CREATE TABLE t (id INT KEY) ENGINE=HBASE {by_range(10)}")
    a.run("CREATE TABLE u (id INT KEY) ENGINE=HBASE")
    b.run("BEGIN")
    b.run("INSERT INTO u VALUES (50)")
    a.run("ALTER TABLE t EXCHANGE PARTITION low WITH TABLE u")
    with pair[1].connect(a.database) as other:
        other.run("ALTER TABLE t DROP PARTITION high")
    assert "retry" in b.error("COMMIT")[1]
    assert a.rows("SELECT * FROM t") == []


def count_waiting(db):
    """A query of information_schema would run the eviction, which takes metadata locks itself."""
    return sum("metadata lock" in (row["State"] or "") for row in db.records("SHOW PROCESSLIST"))


def insert_behind_a_swap(server, db, ids):
    def run(statement):
        with server.connect(db.database) as session:
            session.run(statement)

    db.run("BEGIN")
    db.rows("SELECT * FROM t")
    with ThreadPoolExecutor(len(ids) + 1) as pool:
        try:
            runs = [pool.submit(run, "RENAME TABLE t TO old, fresh TO t")]
            until(lambda: count_waiting(db), "the rename waits")
            runs += [pool.submit(run, f"INSERT INTO t VALUES ({id_})") for id_ in ids]
            until(lambda: count_waiting(db) == len(runs), "the inserts wait")
        finally:
            db.run("COMMIT")
        for statement in runs:
            statement.result()


def test_statements_that_wait_for_a_swap_find_a_table_that_was_never_opened(pair, a, b):
    """They may start before the engine has ended the RENAME, as about one round in four does."""
    ids = range(8)
    a.run("CREATE TABLE t (id INT KEY) ENGINE=HBASE")
    for _ in range(12):
        a.run(f"CREATE TABLE fresh (id INT KEY) ENGINE=HBASE {by_range(4)}")
        insert_behind_a_swap(pair[1], b, ids)
        assert a.rows("SELECT * FROM t ORDER BY id") == [(id_,) for id_ in ids]
        a.run("DROP TABLE old")


@pytest.mark.parametrize("point", ["ddl-begun", "created"])
def test_the_file_of_a_dropped_table_does_not_mislead_recovery(pair, a, b, point):
    """The file is under the new name. The eviction reads only the start of a statement."""
    for id_, table in enumerate(["t", "u"]):
        a.run(f"CREATE TABLE {table} (id INT KEY) ENGINE=HBASE SELECT {id_} AS id")
        b.rows(f"SELECT * FROM {table}")

    def work(session):
        a.run("DROP TABLE u")
        session.run(f"/*!{' ' * 2000}*/ ALTER TABLE t FORCE, RENAME u")

    pair[1].crash_at(point, work, a.database)
    pair[1].start()
    with pair[1].connect(a.database) as restarted:
        for db in restarted, a:
            found = {table: db.rows(f"SELECT * FROM {table}") for table in names(db)}
            assert found == {"t": [(0,)]}
