"""A server that only reads, and a link to another namespace."""

import pytest

from harness.server import Server, unique_name
from harness.tables import names

READ_ONLY = 1290
BY_HASH = " PARTITION BY HASH (id) PARTITIONS 2"


def make(db, name="t", shape=""):
    db.run(f"CREATE TABLE {name} (id INT PRIMARY KEY) ENGINE=HBASE{shape} SELECT 1 AS id")


def test_a_read_only_server_follows_and_changes_nothing(a, join):
    shapes = {"plain": "", "parted": BY_HASH, "cells": " LAYOUT=CELLS"}
    for name, shape in shapes.items():
        make(a, name, shape)
    with join("--hbase-read-only").connect() as reader:
        reader.run(f"CREATE DATABASE {a.database}")
        reader.run(f"USE {a.database}")
        assert reader.error("CREATE TABLE new (id INT) ENGINE=HBASE")[0] == READ_ONLY
        for name in shapes:
            for change in (
                "INSERT INTO {} VALUES (2)",
                "UPDATE {} SET id = 2",
                "DELETE FROM {}",
                "TRUNCATE {}",
                "ALTER TABLE {} ADD x INT",
                "ALTER TABLE {} ADD INDEX (id)",
                "ALTER TABLE {} COMMENT 'x'",
                "ALTER TABLE {} ENGINE=InnoDB",
                "RENAME TABLE {} TO other",
                "DROP TABLE {}",
            ):
                assert reader.error(change.format(name))[0] == READ_ONLY, change.format(name)
                assert reader.rows(f"SELECT * FROM {name}") == [(1,)], change.format(name)
            a.run(f"INSERT INTO {name} VALUES (5)")
            assert reader.value(f"SELECT SUM(id) FROM {name}") == 6
        assert names(reader) == names(a) == sorted(shapes)
        reader.run("CREATE TABLE own ENGINE=InnoDB SELECT * FROM plain")
        assert reader.value("SELECT SUM(id) FROM own") == 6


@pytest.fixture(scope="module")
def other_business(hbase, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("mariadb"), hbase.uri) as server:
        yield server


@pytest.fixture
def audit(other_business):
    with other_business.fresh_database() as session:
        yield session


@pytest.fixture
def link(pair, a):
    """`link("t")` is the statement that links `l` to that table of `a`."""
    return lambda name: (
        f"CREATE TABLE l ENGINE=HBASE CONNECTION='{pair[0].namespace}/{a.database}/{name}'"
    )


@pytest.mark.parametrize("shape", ["", " LAYOUT=CELLS"])
def test_a_link_follows_its_table(a, audit, link, shape):
    make(a, shape=shape)
    audit.run(link("t"))
    assert audit.rows("SELECT * FROM l") == [(1,)]
    a.run("INSERT INTO t VALUES (2)")
    assert audit.rows("SELECT * FROM l ORDER BY id") == [(1,), (2,)]
    a.run("ALTER TABLE t ADD n INT DEFAULT 7")
    assert audit.rows("SELECT * FROM l WHERE id = 2") == [(2, 7)]
    audit.run("RENAME TABLE l TO m")
    assert audit.value("SELECT COUNT(*) FROM m") == 2
    audit.run("DROP TABLE m")
    assert a.value("SELECT COUNT(*) FROM t") == 2


def test_a_link_is_read_only(a, audit, link):
    make(a)
    audit.run(link("t"))
    for change in (
        "INSERT INTO l VALUES (2)",
        "DELETE FROM l",
        "TRUNCATE l",
        "ALTER TABLE l FORCE",
    ):
        audit.error(change)
        assert audit.rows("SELECT * FROM l") == a.rows("SELECT * FROM t") == [(1,)]
    audit.run("ALTER TABLE l ENGINE=InnoDB")
    assert audit.rows("SELECT * FROM l") == a.rows("SELECT * FROM t") == [(1,)]


def test_a_link_outlives_its_table_and_a_restart(other_business, a, audit, link):
    make(a)
    audit.run(link("t"))
    definition = audit.rows("SHOW CREATE TABLE l")[0][1]
    audit.run(definition.replace("`l`", "`restored`"))
    a.run("DROP TABLE t")
    assert "no HBASE table" in audit.error("SELECT * FROM l")[1]
    audit.run("DROP TABLE restored")
    a.run("CREATE TABLE t ENGINE=HBASE SELECT 'new' AS word")
    other_business.restart()
    with other_business.connect(audit.database) as again:
        assert again.rows("SELECT * FROM l") == [("new",)]


def test_links_that_are_refused(other_business, a, audit, link):
    make(a)
    make(a, "parted", BY_HASH)
    assert "no HBASE table" in audit.error(link("absent"))[1]
    assert "partitioned" in audit.error(link("parted"))[1]
    assert (
        "namespace/database/table" in audit.error("CREATE TABLE l ENGINE=HBASE CONNECTION='x'")[1]
    )
    assert "nowhere" in audit.error("CREATE TABLE l ENGINE=HBASE CONNECTION='nowhere/a/b'")[1]
    assert "leave them out" in audit.error(link("t").replace(" l ", " l (word TEXT) "))[1]
    user = unique_name("clerk")
    audit.run(f"CREATE USER {user}@localhost")
    audit.run(f"GRANT ALL ON {audit.database}.* TO {user}@localhost")
    with other_business.connect(audit.database, user=user, password="") as clerk:
        assert "FILE" in clerk.error(link("t"))[1]
        assert "FILE" in clerk.error(link("t").replace(" l ", " l (id INT PRIMARY KEY) "))[1]
        make(clerk, "own")
        clerk.error(link("t").replace("CREATE TABLE l ENGINE=HBASE", "ALTER TABLE own"))
    assert names(audit) == ["own"]
