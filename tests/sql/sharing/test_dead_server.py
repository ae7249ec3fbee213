"""A server that dies holds what it was changing, until it is back or released."""

import pytest

from harness import store_command as store
from harness.tables import names

TIMEOUT = 1205
BY_HASH = " PARTITION BY HASH (id) PARTITIONS 2"


def held(server):
    return store.run("list", *store.of(server), "--json").json()["held"]


def release(server, *flags):
    return ["release", *store.of(server), "--server", held(server)[0]["server"], *flags]


@pytest.fixture(autouse=True)
def impatient(b):
    b.run("SET hbase_lock_wait_timeout = 1")


@pytest.mark.parametrize(
    ("point", "shape"),
    [("committing", ""), ("name-applied", ""), ("describing", ""), ("describing", BY_HASH)],
)
def test_an_alter_ends_when_its_server_is_back(pair, a, b, point, shape):
    a.run(f"CREATE TABLE t (id INT KEY) ENGINE=HBASE{shape} SELECT seq AS id FROM seq_1_to_30000")
    pair[0].crash_at(point, lambda db: db.run("ALTER TABLE t ADD x INT, FORCE"), a.database)
    assert b.error("INSERT INTO t (id) VALUES (0)")[0] == TIMEOUT
    assert b.error("DROP TABLE t")[0] == TIMEOUT
    pair[0].start()
    b.run("SET hbase_lock_wait_timeout = 60")
    b.run("INSERT INTO t (id) VALUES (0)")
    with pair[0].connect(a.database) as back:
        assert back.rows("SHOW CREATE TABLE t") == b.rows("SHOW CREATE TABLE t")
        assert back.value("SELECT COUNT(*) FROM t") == 30001


def test_a_table_is_released(pair, a, b, join):
    a.run("CREATE TABLE t (id INT KEY) ENGINE=HBASE SELECT seq AS id FROM seq_1_to_30000")
    gone = join("--hbase-shared")
    gone.crash_at("committing", lambda db: db.run(f"ALTER TABLE {a.database}.t ADD x INT, FORCE"))
    assert b.value("SELECT COUNT(*) FROM t") == 30000
    assert b.error("INSERT INTO t VALUES (0)")[0] == TIMEOUT
    assert "coldbase store" in str(b.warnings())
    flags = release(pair[0])
    assert "--execute" in store.run(*flags).output
    assert b.error("INSERT INTO t VALUES (0)")[0] == TIMEOUT
    store.run(*flags, "--execute")
    b.run("INSERT INTO t VALUES (0)")
    assert (names(a), a.value("SELECT COUNT(*) FROM t")) == (["t"], 30001)


@pytest.mark.parametrize(("outcome", "expected"), [("commit", 12), ("rollback", 11)])
def test_a_prepared_transaction_is_released(pair, a, b, join, outcome, expected):
    a.run("CREATE TABLE t ENGINE=HBASE SELECT 1 AS n")
    gone = join("--hbase-shared")
    with gone.connect() as db:
        db.run("XA START 'x'")
        db.run(f"UPDATE {a.database}.t SET n = 2")
        db.run("XA END 'x'")
        db.run("XA PREPARE 'x'")
        gone.kill9()
    assert b.error("UPDATE t SET n = n + 10")[0] in (TIMEOUT, 1213)
    [server] = [found["server"] for found in held(pair[0]) if found["kind"] == "prepared"]
    flags = ["release", *store.of(pair[0]), "--server", server, "--execute"]
    assert "--prepared" in store.refusal(*flags)
    store.run(*flags, "--prepared", outcome)
    b.run("UPDATE t SET n = n + 10")
    assert a.value("SELECT n FROM t") == expected
