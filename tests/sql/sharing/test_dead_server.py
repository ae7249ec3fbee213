"""A server that dies holds what it was changing, until it is back or released."""

import pytest

from harness import store_command as store
from harness.tables import names

TIMEOUT = 1205
BY_HASH = " PARTITION BY HASH (id) PARTITIONS 2"


def held(server):
    return store.run("list", *store.of(server), "--json").json()["held"]


def release(server, *flags):
    [holder] = {found["server"] for found in held(server) if found["kind"] == "ddl"}
    return ["release", *store.of(server), "--server", holder, *flags]


@pytest.fixture(autouse=True)
def impatient(b):
    b.run("SET hbase_lock_wait_timeout = 1")


@pytest.mark.parametrize(
    ("point", "shape"),
    [("committing", ""), ("name-queued", ""), ("describing", ""), ("describing", BY_HASH)],
)
def test_an_alter_ends_when_its_server_is_back(pair, a, b, point, shape):
    a.run(f"CREATE TABLE t (id INT KEY) ENGINE=HBASE{shape}")
    a.run("INSERT INTO t SELECT seq FROM seq_1_to_30000")
    pair[0].crash_at(point, lambda db: db.run("ALTER TABLE t ADD x INT, FORCE"), a.database)
    assert b.error("INSERT INTO t (id) VALUES (0)")[0] == TIMEOUT
    assert b.error("DROP TABLE t")[0] == TIMEOUT
    pair[0].start()
    b.run("SET hbase_lock_wait_timeout = 60")
    b.run("INSERT INTO t (id) VALUES (0)")
    with pair[0].connect(a.database) as back:
        assert back.rows("SHOW CREATE TABLE t") == b.rows("SHOW CREATE TABLE t")
        assert back.value("SELECT COUNT(*) FROM t") == 30001


def test_a_killed_create_spares_the_table_made_after_a_release(pair, a, b):
    create = f"CREATE TABLE t (id INT KEY) ENGINE=HBASE{BY_HASH}"
    pair[0].crash_at("created:2", lambda db: db.run(create), a.database)
    store.run(*release(pair[1], "--execute"))
    b.run(create)
    b.run("INSERT INTO t VALUES (1), (2)")
    pair[0].start()
    with pair[0].connect(a.database) as back:
        for db in (back, b):
            assert db.rows("SELECT * FROM t ORDER BY id") == [(1,), (2,)]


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


@pytest.mark.parametrize(
    ("point", "change", "shape"),
    [
        ("name-queued", "ADD x INT, FORCE", ""),
        ("name-queued:2", "ADD x INT, FORCE", ""),
        ("describing", "ADD x INT, FORCE", BY_HASH),
        ("describing", "ADD x INT, FORCE, RENAME {}.u", ""),
        ("describing", "ADD x INT", ""),
    ],
)
def test_a_half_switched_table_is_released_whole(pair, a, b, join, point, change, shape, tmp_path):
    a.run(f"CREATE TABLE t (id INT KEY) ENGINE=HBASE{shape}")
    a.run("INSERT INTO t SELECT seq FROM seq_1_to_100")
    gone = join("--hbase-shared")
    gone.crash_at(
        point, lambda db: db.run(f"ALTER TABLE {a.database}.t {change.format(a.database)}")
    )
    store.run(*release(pair[0], "--execute"))
    [name] = names(b)
    b.run(f"INSERT INTO {name} (id) VALUES (0)")
    flags = [*store.of(pair[0], "from"), f"--table={a.database}.*", f"--to={tmp_path}/backup"]
    copied = store.run("copy", *flags, "--execute", "--json").json()["tables"]
    assert [table["rows"] for table in copied] == [101]


def test_a_table_without_a_definition_is_only_given_up_on_request(pair, a, b, join):
    gone = join("--hbase-shared")
    with gone.connect() as db:
        db.run(f"CREATE DATABASE {a.database}")
        db.run(f"CREATE TABLE {a.database}.t ENGINE=InnoDB SELECT 1 AS id")
    gone.crash_at("describing", lambda db: db.run("ALTER TABLE t ENGINE=HBASE"), a.database)
    assert "--abandon" in store.refusal(*release(pair[0], "--execute"))
    store.run(*release(pair[0], "--abandon", "--execute"))
    b.run("CREATE TABLE t (id INT) ENGINE=HBASE")


def test_a_rename_of_several_tables_is_whole(pair, a, b):
    a.run("CREATE TABLE x ENGINE=HBASE SELECT 1 AS id")
    a.run("CREATE TABLE y ENGINE=HBASE SELECT 2 AS id")
    pair[0].crash_at("name-queued", lambda db: db.run("RENAME TABLE x TO old, y TO x"), a.database)
    assert b.error("SELECT * FROM x")[0] == TIMEOUT
    pair[0].start()
    b.run("SET hbase_lock_wait_timeout = 60")
    assert (b.value("SELECT * FROM x"), b.value("SELECT * FROM y")) == (1, 2)


def test_a_killed_rename_is_undone_for_a_table_that_the_server_never_opened(pair, a, b):
    b.run(f"CREATE TABLE x (id INT KEY) ENGINE=HBASE{BY_HASH}")
    b.run("INSERT INTO x VALUES (1), (2)")
    a.run("CREATE TABLE y ENGINE=HBASE SELECT 7 AS id")
    swap = "RENAME TABLE x TO old, y TO x"
    pair[0].crash_at("name-queued:2", lambda db: db.run(swap), a.database)
    pair[0].start()
    b.run("SET hbase_lock_wait_timeout = 60")
    assert (b.value("SELECT SUM(id) FROM x"), b.value("SELECT id FROM y")) == (3, 7)
    with pair[0].connect(a.database) as back:
        assert (names(back), back.value("SELECT SUM(id) FROM x")) == (["x", "y"], 3)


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
