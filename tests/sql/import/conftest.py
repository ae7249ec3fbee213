"""Each test imports into a column family of its own."""

import pytest

from harness.importer import Importer, empty_families


@pytest.fixture(scope="session")
def supplies():
    return {}


@pytest.fixture
def targets(server, supplies):
    """`next(targets)` is an HBase table and an empty family of it."""
    return supplies.setdefault(server, empty_families(server))


@pytest.fixture
def importer(server, db, targets):
    return Importer(server, db, next(targets))


@pytest.fixture
def three_rows(db):
    db.run("CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(9))")
    db.run("INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')")
