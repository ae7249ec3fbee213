"""A statement that names its partitions opens only those, and must not read the others."""

import pytest

pytestmark = pytest.mark.store("embedded")

PARTITIONS = """PARTITION BY RANGE (id)
    (PARTITION p0 VALUES LESS THAN (15), PARTITION p1 VALUES LESS THAN MAXVALUE)"""


@pytest.fixture
def tables(db):
    for table, engine in (("hot", "InnoDB"), ("cold", "HBASE")):
        columns = "id INT PRIMARY KEY, a INT, b INT, filler CHAR(32), KEY (a), KEY (b)"
        db.run(f"CREATE TABLE {table} ({columns}) ENGINE={engine} {PARTITIONS}")
        db.run(f"INSERT INTO {table} SELECT seq, seq % 100, seq % 100, 'x' FROM seq_1_to_5000")


@pytest.mark.usefixtures("tables")
@pytest.mark.parametrize(
    "statement",
    [
        "SELECT * FROM {t} PARTITION (p1) WHERE a = 30 AND b = 30",
        "SELECT * FROM {t} PARTITION (p1) WHERE a = 10 OR b = 20",
        "DELETE FROM {t} PARTITION (p1) WHERE a = 10 OR b = 20 RETURNING id",
    ],
)
def test_a_merge_of_indexes(db, statement):
    assert db.records("EXPLAIN " + statement.format(t="cold"))[0]["type"] == "index_merge"
    db.run("FLUSH TABLES hot, cold")
    assert sorted(db.rows(statement.format(t="cold"))) == sorted(db.rows(statement.format(t="hot")))
    assert db.checksum("cold") == db.checksum("hot")
