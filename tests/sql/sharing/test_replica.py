"""A replica on its primary's store changes nothing there, however far it lags."""

import pytest

from harness.replica import Replica
from harness.server import Server
from harness.tables import names
from harness.waiting import until

BY_HASH = " PARTITION BY HASH (id) PARTITIONS 2"
shapes = pytest.mark.parametrize("shape", ["", BY_HASH], ids=["plain", "partitioned"])


@pytest.fixture(scope="module")
def servers(hbase, tmp_path_factory):
    options = ["--hbase-shared", "--log-bin", "--server-id=11"]
    with Server(tmp_path_factory.mktemp("mariadb"), hbase.uri, options) as primary:
        options = [*primary.options, "--server-id=12"]
        with Server(tmp_path_factory.mktemp("mariadb"), hbase.uri, options) as second:
            yield primary, second


@pytest.fixture
def replica(servers):
    following = Replica(servers[1], servers[0])
    following.follow()
    yield following
    assert [server.crash_report() for server in servers] == [None, None]
    following.leave()


@pytest.fixture
def db(replica):
    with replica.primary.fresh_database() as session:
        replica.catch_up()
        replica.session.run(f"USE {session.database}")
        yield session


def everything(db):
    return {name: sorted(db.rows(f"SELECT * FROM {name}")) for name in names(db)}


@shapes
@pytest.mark.parametrize("log_format", ["ROW", "MIXED"])
def test_nothing_is_applied_twice(db, replica, shape, log_format):
    db.run(f"SET binlog_format = {log_format}")
    db.run(f"CREATE TABLE cold (id INT, n INT) ENGINE=HBASE{shape}")
    db.run("CREATE TABLE hot (id INT) ENGINE=InnoDB")
    for statement in (
        "BEGIN",
        "INSERT INTO cold VALUES (1, 0), (2, 0), (3, 0)",
        "INSERT INTO hot VALUES (1)",
        "COMMIT",
        "UPDATE cold SET n = n + 1",
        "DELETE FROM cold LIMIT 1",
        "CREATE TABLE copy ENGINE=HBASE SELECT * FROM cold",
    ):
        db.run(statement)
    expected = everything(db)
    replica.catch_up()
    assert everything(db) == everything(replica.session) == expected
    assert [n for _, n in expected["cold"]] == [1, 1]


@shapes
@pytest.mark.parametrize("lags", [True, False])
@pytest.mark.parametrize(
    "changes",
    [
        "DROP TABLE t; CREATE TABLE t (id INT, n INT) ENGINE=HBASE",
        "DROP TABLE t; CREATE TABLE t (id INT) ENGINE=InnoDB",
        "CREATE OR REPLACE TABLE t (id BIGINT) ENGINE=HBASE",
        "TRUNCATE t",
        "ALTER TABLE t ADD n INT; ALTER TABLE t DROP n; ALTER TABLE t ADD word TEXT",
        "ALTER TABLE t ADD INDEX (id)",
        "RENAME TABLE t TO old; CREATE TABLE t LIKE old",
        "ALTER TABLE t ENGINE=InnoDB",
        "ALTER TABLE t ENGINE=InnoDB; INSERT INTO t VALUES (4); ALTER TABLE t ENGINE=HBASE",
        "ALTER TABLE t PARTITION BY HASH (id) PARTITIONS 3; ALTER TABLE t COALESCE PARTITION 1",
        "DROP DATABASE {0}; CREATE DATABASE {0}; USE {0}; CREATE TABLE t (id INT) ENGINE=HBASE",
    ],
)
def test_ddl_leaves_newer_tables_alone(db, replica, shape, lags, changes):
    db.run(f"CREATE TABLE t (id INT) ENGINE=HBASE{shape}")
    db.run("INSERT INTO t VALUES (1)")
    replica.catch_up()
    assert everything(replica.session) == {"t": [(1,)]}
    if lags:
        replica.session.run("STOP SLAVE SQL_THREAD")
    for statement in ["INSERT INTO t VALUES (2)", *changes.split(";"), "INSERT t (id) VALUES (3)"]:
        db.run(statement.format(db.database))
        if not lags:
            replica.catch_up()
    expected = everything(db)
    replica.resume()
    replica.catch_up()
    assert everything(db) == expected
    assert everything(replica.session) == expected


@pytest.mark.parametrize(
    "changes",
    [
        "INSERT INTO hot SELECT * FROM cold; DELETE FROM cold",
        "CREATE TABLE copy ENGINE=InnoDB SELECT * FROM cold; DELETE FROM cold",
        "RENAME TABLE hot TO x, cold TO hot, x TO cold; INSERT INTO cold VALUES (6)",
        "CREATE OR REPLACE TABLE hot (id INT) ENGINE=HBASE; INSERT INTO hot VALUES (4)",
        "CREATE OR REPLACE TABLE hot ENGINE=HBASE SELECT * FROM cold",
        "CREATE TABLE t ENGINE=InnoDB SELECT 1; RENAME TABLE t TO old; CREATE TABLE t LIKE cold",
        "RENAME TABLE hot TO t; RENAME TABLE t TO old; CREATE TABLE t (id INT) ENGINE=HBASE",
    ],
)
def test_innodb_tables_stay_right_while_the_replica_lags_and_is_read(db, replica, changes):
    db.run("CREATE TABLE cold ENGINE=HBASE SELECT 1 AS id")
    db.run("CREATE TABLE hot ENGINE=InnoDB SELECT 9 AS id")
    replica.catch_up()
    replica.session.run("STOP SLAVE SQL_THREAD")
    for statement in changes.split(";"):
        db.run(statement)
    everything(replica.session)
    replica.resume()
    replica.catch_up()
    assert everything(replica.session) == everything(db)


def test_a_replica_stops_if_a_table_leaves_the_store_unlogged(new_server, hbase):
    primary = new_server("--log-bin", "--server-id=21", hbase_uri=hbase.uri)
    options = [f"--hbase-namespace={primary.namespace}", "--hbase-read-only", "--server-id=22"]
    replica = Replica(new_server(*options, hbase_uri=hbase.uri), primary)
    replica.follow()
    with primary.fresh_database() as db:
        db.run("CREATE TABLE t ENGINE=HBASE SELECT 1 AS id")
        db.run("ALTER TABLE t ENGINE=InnoDB")
    until(lambda: replica.status()["Slave_SQL_Running"] == "No", "the replica stops")
    assert "hbase_shared=ON" in replica.status()["Last_Error"]


def test_a_rename_to_a_name_that_the_replica_has_already_read(db, replica):
    db.run(f"CREATE TABLE t (id INT) ENGINE=HBASE{BY_HASH} SELECT 1 AS id")
    replica.catch_up()
    replica.session.run("STOP SLAVE SQL_THREAD")
    db.run("RENAME TABLE t TO old")
    db.run("CREATE TABLE t LIKE old")
    assert everything(replica.session) == {"old": [(1,)], "t": []}
    replica.resume()
    replica.catch_up()
    assert everything(replica.session) == everything(db) == {"old": [(1,)], "t": []}


def test_a_table_that_moves_to_hbase_leaves_the_replicas_disk(db, replica):
    db.run("CREATE TABLE t ENGINE=InnoDB SELECT 1 AS id")
    db.run("ALTER TABLE t ENGINE=HBASE")
    db.run("INSERT INTO t VALUES (2)")
    replica.catch_up()
    assert everything(db) == everything(replica.session) == {"t": [(1,), (2,)]}
    assert not list((replica.server.datadir / db.database).glob("*.ibd"))


def test_a_replica_with_a_store_of_its_own_stops_rather_than_skip(servers, new_server, hbase):
    replica = Replica(
        new_server("--hbase-shared", "--server-id=13", hbase_uri=hbase.uri), servers[0]
    )
    replica.follow()
    with servers[0].fresh_database() as db:
        db.run("CREATE TABLE t (id INT) ENGINE=HBASE")
        db.run("INSERT INTO t VALUES (1)")
        until(lambda: replica.status()["Slave_SQL_Running"] == "No", "the replica stops")
        assert "hbase_replica_changes" in replica.status()["Last_Error"]
        replica.server.restart("--hbase-replica-changes=APPLY")
        replica.session = replica.server.connect(db.database)
        replica.catch_up()
        assert replica.session.rows("SELECT * FROM t") == [(1,)]
