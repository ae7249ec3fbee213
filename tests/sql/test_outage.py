"""With HBase stopped, its tables fail clearly, the others work, and nothing is lost."""

import itertools
from dataclasses import dataclass

import pymysql
import pytest

from harness.server import Server
from harness.tables import files, names, order_digest, status
from sandbox.command import Coldbase
from sandbox.servers import HBase

DATABASE = "shop"
STATEMENTS = [
    "SELECT SUM(quantity) FROM order_line",
    "INSERT INTO cold VALUES (2)",
    "ALTER TABLE hot ENGINE=HBASE",
    "ALTER TABLE order_line ENGINE=InnoDB",
    "CREATE TABLE other (id INT) ENGINE=HBASE",
    "DROP TABLE order_line",
    "RENAME TABLE hot TO warm, order_line TO other",
    "TRUNCATE order_line",
]
ARCHIVE = ["INSERT INTO cold VALUES (3)", "DELETE FROM hot"]


@dataclass
class Outage:
    hbase: HBase
    running: Server  # Has been up since before the outage.
    killed: Server  # Died between its ALTER's commit and rename, and started during the outage.
    digest: tuple
    hbase_is_up: bool = True


def fill(server, orders):
    """Returns the digest of order_line, which is still in InnoDB."""
    with server.connect() as db:
        db.run(f"CREATE DATABASE {DATABASE}")
        db.run(f"USE {DATABASE}")
        orders.load(db)
        db.run("CREATE TABLE hot ENGINE=InnoDB SELECT 1 AS id")
        db.run("CREATE TABLE cold (id INT PRIMARY KEY) ENGINE=HBASE SELECT 1 AS id")
        return order_digest(db)


def move(db):
    db.run("ALTER TABLE order_line ENGINE=HBASE")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, orders):
    with (
        HBase(tmp_path_factory.mktemp("hbase")) as hbase,
        Server(tmp_path_factory.mktemp("mariadb"), hbase.uri) as running,
        Server(tmp_path_factory.mktemp("mariadb"), hbase.uri) as killed,
    ):
        digest = fill(running, orders)
        with running.connect(DATABASE) as db:
            move(db)
        with running.connect() as db:
            db.run("CREATE DATABASE logs")
            db.run("CREATE TABLE logs.t (id INT PRIMARY KEY) SELECT 1 AS id")
        archive = ("archive", "logs.t", "--where=TRUE", "--execute")
        Coldbase(running.directory / "client.cnf").run(*archive)
        fill(killed, orders)
        killed.crash_at("naming", move, DATABASE)
        yield Outage(hbase, running, killed, digest)
        assert not running.crash_report()
        assert not killed.crash_report()


@pytest.fixture
def outage(cluster):
    if cluster.hbase_is_up:
        cluster.hbase.stop()
        cluster.hbase_is_up = False
        cluster.killed.restart("--hbase-timeout=1")
        set_timeout(cluster.running, 1)
    return cluster


def set_timeout(server, seconds):
    with server.connect() as db:
        db.run("SET GLOBAL hbase_timeout = %s", [seconds])


def assert_names_the_outage(message, hbase):
    assert hbase.uri.split("/")[2] in message
    assert "connection refused" in message.lower()


@pytest.mark.parametrize("statement", STATEMENTS)
def test_a_statement_fails_with_the_address_and_the_cause(outage, statement):
    with outage.running.connect(DATABASE) as db:
        assert_names_the_outage(db.error(statement)[1], outage.hbase)
        assert names(db) == ["cold", "hot", "order_line"]


@pytest.mark.parametrize("statement", ["SELECT * FROM order_line", "DROP TABLE order_line"])
def test_a_server_started_in_the_outage_says_the_same(outage, statement):
    with outage.killed.connect(DATABASE) as db:
        assert_names_the_outage(db.error(statement)[1], outage.hbase)


def test_status_fails_and_names_the_store(outage, tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text('[[table]]\nname = "logs.t"\nwhere = "TRUE"\n')
    coldbase = Coldbase(outage.running.directory / "client.cnf")
    outcome = coldbase.attempt("status", f"--config={policy}")
    assert outcome.status == 1
    assert f"{outage.hbase.uri}: cold storage is not writable" in outcome.output


@pytest.mark.parametrize("steps", itertools.permutations(ARCHIVE), ids=["insert", "delete"])
def test_a_failed_commit_keeps_the_rows_in_innodb(outage, steps):
    with outage.running.connect(DATABASE) as db:

        def archive():
            for statement in ["BEGIN", *steps, "COMMIT"]:
                db.run(statement)

        with pytest.raises(pymysql.DatabaseError, match="HBASE"):
            archive()
        db.run("ROLLBACK")
        assert db.rows("SELECT * FROM hot") == [(1,)]


@pytest.mark.parametrize("which", ["running", "killed"])
def test_innodb_keeps_working(outage, which):
    with getattr(outage, which).fresh_database() as db:
        for statement in [
            "CREATE TABLE a (id INT PRIMARY KEY) ENGINE=InnoDB",
            "START TRANSACTION WITH CONSISTENT SNAPSHOT",
            "INSERT INTO a VALUES (1), (2)",
            "COMMIT",
            "ALTER TABLE a ADD extra INT, ALGORITHM=COPY",
            "RENAME TABLE a TO b",
        ]:
            db.run(statement)
        assert db.value("SELECT SUM(id) FROM b") == 3
        db.run("DROP TABLE IF EXISTS absent")
        assert [(level, code) for level, code, _ in db.warnings()] == [("Note", 1051)]
        db.run(f"DROP DATABASE {db.database}")


def test_both_servers_recover_by_themselves(outage):
    with outage.running.connect(DATABASE) as first, outage.killed.connect(DATABASE) as second:
        for db in (first, second):
            db.error("SELECT * FROM cold")
        outage.hbase.start()
        outage.hbase_is_up = True
        for server, db in [(outage.running, first), (outage.killed, second)]:
            set_timeout(server, 60)
            assert order_digest(db) == outage.digest
            assert status(db, "order_line")["Engine"] == "HBASE"
            assert files(server, DATABASE) == ["cold.frm", "hot.frm", "hot.ibd", "order_line.frm"]
            assert db.rows("SELECT * FROM hot") == [(1,)]
            db.run("CREATE TABLE other ENGINE=HBASE SELECT * FROM hot")
            db.run("DROP TABLE other")
