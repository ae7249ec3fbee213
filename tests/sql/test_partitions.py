"""Partitioned tables answer as InnoDB's do, and many partitions cost few requests."""

import pytest

from harness import figures, waiting
from harness.twins import ORACLE, SUBJECT, Twins

pytestmark = pytest.mark.store("embedded")

COLUMNS = "id INT AUTO_INCREMENT PRIMARY KEY, n INT, KEY (n)"
RANGE = (
    "RANGE (id) (PARTITION a VALUES LESS THAN (10), PARTITION b VALUES LESS THAN (20),"
    " PARTITION c VALUES LESS THAN (99))"
)
LIST = (
    "LIST (id % 4) (PARTITION a VALUES IN (0), PARTITION b VALUES IN (1, 2),"
    " PARTITION c VALUES IN (3))"
)
HASH = "HASH (id) (PARTITION a, PARTITION b, PARTITION c)"
BY_NUMBER = (
    "RANGE (id) SUBPARTITION BY HASH (id) SUBPARTITIONS 2"
    " (PARTITION a VALUES LESS THAN (10), PARTITION b VALUES LESS THAN (99))"
)
BY_NAME = (
    "RANGE (id) SUBPARTITION BY HASH (id)"
    " (PARTITION a VALUES LESS THAN (10) (SUBPARTITION `s 1`, SUBPARTITION `ü#SP#`),"
    " PARTITION b VALUES LESS THAN (99) (SUBPARTITION s3, SUBPARTITION `s-4`))"
)
SPLIT = (
    "REORGANIZE PARTITION b INTO"
    " (PARTITION b VALUES LESS THAN (15), PARTITION d VALUES LESS THAN (20))"
)
CHANGES = [
    (RANGE, "ADD PARTITION (PARTITION d VALUES LESS THAN MAXVALUE)"),
    (RANGE, "DROP PARTITION a"),
    (RANGE, "TRUNCATE PARTITION b"),
    (RANGE, SPLIT),
    (RANGE, "REORGANIZE PARTITION a, b INTO (PARTITION ab VALUES LESS THAN (20))"),
    (RANGE, "REMOVE PARTITIONING"),
    (LIST, "ADD PARTITION (PARTITION d VALUES IN (7))"),
    (LIST, "DROP PARTITION b"),
    (LIST, "REORGANIZE PARTITION b INTO (PARTITION x VALUES IN (1), PARTITION y VALUES IN (2))"),
    (HASH, "ADD PARTITION PARTITIONS 2"),
    (HASH, "COALESCE PARTITION 1"),
    (HASH, "REBUILD PARTITION a"),
    (HASH, "TRUNCATE PARTITION ALL"),
    (HASH, "ADD extra INT DEFAULT 7 FIRST"),
]
MANY = 120
# Far below one for each partition, with room for what the background does meanwhile.
FEW_REQUESTS = MANY // 4


def partitioned_twins(db, scheme):
    twins = Twins(db, COLUMNS)
    twins.run(f"ALTER TABLE {{t}} PARTITION BY {scheme}")
    twins.run("INSERT INTO {t} SELECT seq, seq % 7 FROM seq_1_to_30")
    return twins


def compare(twins):
    """Also asserts that the store holds the table's partitions and nothing else."""
    twins.rows("SELECT * FROM {t} ORDER BY id DESC")
    twins.rows("SELECT id, n FROM {t} FORCE INDEX (n) WHERE n BETWEEN 2 AND 4 ORDER BY n, id")
    partitions = twins.rows(
        "SELECT partition_name FROM information_schema.partitions"
        " WHERE table_schema = DATABASE() AND table_name = '{t}' ORDER BY 1"
    )
    expected = []
    for (name,) in partitions:
        rows = twins.rows(
            f"SELECT id FROM {{t}} {f'PARTITION ({name})' if name else ''} ORDER BY 1"
        )
        expected.append((name, len(rows)))
    stored = figures.stored_tables(twins.db)
    assert [(table["PARTITION_NAME"], table["TABLE_ROWS"]) for table in stored] == expected


@pytest.mark.parametrize("scheme", [RANGE, LIST, HASH], ids=["RANGE", "LIST", "HASH"])
def test_rows_move_between_partitions(db, scheme):
    twins = partitioned_twins(db, scheme)
    twins.run("INSERT INTO {t} (n) VALUES (3), (4)")
    twins.run("UPDATE {t} SET id = id + 41 WHERE n = 3")
    twins.run("DELETE FROM {t} WHERE n = 5")
    twins.run("REPLACE INTO {t} VALUES (1, 2), (5, 2)")
    assert twins.attempt("INSERT INTO {t} VALUES (90, 1), (12, 1), (2, 1)") == 1062
    compare(twins)


@pytest.mark.parametrize(
    ("scheme", "change"), CHANGES, ids=[f"{scheme[:5]} {change[:30]}" for scheme, change in CHANGES]
)
def test_changing_the_partitions(db, scheme, change):
    twins = partitioned_twins(db, scheme)
    twins.run(f"ALTER TABLE {{t}} {change}")
    compare(twins)
    twins.run("REPLACE INTO {t} (id, n) VALUES (16, 3), (43, 3)")
    compare(twins)


@pytest.mark.parametrize("scheme", [BY_NUMBER, BY_NAME], ids=["by-number", "by-name"])
@pytest.mark.parametrize(
    "change",
    [
        "DROP PARTITION a",
        "DROP PARTITION b",
        "ADD PARTITION (PARTITION c VALUES LESS THAN (200))",
        "REORGANIZE PARTITION a, b INTO (PARTITION ab VALUES LESS THAN (99))",
        "REBUILD PARTITION a",
        "TRUNCATE PARTITION a",
    ],
)
def test_changing_partitions_that_have_subpartitions(db, scheme, change):
    twins = partitioned_twins(db, scheme)
    twins.run(f"ALTER TABLE {{t}} {change}")
    subpartitions = twins.rows(
        "SELECT subpartition_name FROM information_schema.partitions"
        " WHERE table_schema = DATABASE() AND table_name = '{t}' ORDER BY 1"
    )
    expected = {
        name: len(twins.rows(f"SELECT * FROM {{t}} PARTITION (`{name}`) ORDER BY id"))
        for (name,) in subpartitions
    }
    stored = figures.stored_tables(db)
    assert {table["SUBPARTITION_NAME"]: table["TABLE_ROWS"] for table in stored} == expected


def test_exchange_with_a_table_that_got_its_columns_another_way(db):
    twins = partitioned_twins(db, RANGE)
    twins.run("ALTER TABLE {t} ADD extra INT DEFAULT 7 AFTER id")
    for table in (ORACLE, SUBJECT):
        db.run(f"CREATE TABLE {table}_spare LIKE {table}")
        db.run(f"ALTER TABLE {table}_spare REMOVE PARTITIONING")
    exchange = "ALTER TABLE {t} EXCHANGE PARTITION b WITH TABLE {t}_spare"
    twins.run("INSERT INTO {t}_spare VALUES (11, 1, 2), (25, 3, 4)")
    assert twins.attempt(exchange) == 1737
    twins.run("DELETE FROM {t}_spare WHERE id = 25")
    twins.run(exchange)
    assert len(twins.rows("SELECT * FROM {t}_spare ORDER BY id")) == 10
    twins.run("DROP TABLE {t}_spare")
    compare(twins)


@pytest.mark.parametrize("point", ["committed", "naming:2"])
def test_a_kill_during_reorganize_keeps_every_row(server, db, point):
    db.run(f"CREATE TABLE t ({COLUMNS}) ENGINE=HBASE PARTITION BY {RANGE}")
    db.run("INSERT INTO t SELECT seq, seq FROM seq_1_to_30")
    server.crash_at(point, lambda session: session.run(f"ALTER TABLE t {SPLIT}"), db.database)
    server.start()
    with server.connect(db.database) as after:
        assert after.rows("SELECT * FROM t ORDER BY id") == [(key, key) for key in range(1, 31)]
        assert sum(table["TABLE_ROWS"] for table in figures.stored_tables(after)) == 30


@pytest.mark.parametrize(
    ("engine", "point"),
    [("InnoDB", "naming:1"), ("InnoDB", "naming:2"), ("HBASE", "naming:2"), ("HBASE", "naming:5")],
)
def test_a_kill_between_the_renames_of_a_copy(server, db, engine, point):
    db.run(f"CREATE TABLE t ({COLUMNS}) ENGINE={engine} PARTITION BY {RANGE}")
    db.run("INSERT INTO t SELECT seq, seq FROM seq_1_to_30")
    copy = "ALTER TABLE t ENGINE=HBASE, ALGORITHM=COPY"
    server.crash_at(point, lambda session: session.run(copy), db.database)
    server.start()
    with server.connect(db.database) as after:
        assert after.rows("SELECT * FROM t ORDER BY id") == [(key, key) for key in range(1, 31)]
        assert after.run(copy) == 30


def test_a_statement_over_many_partitions_makes_few_requests(new_server):
    server = new_server()
    db = server.fresh_database()
    database = db.database
    db.run(
        "CREATE TABLE t (id INT PRIMARY KEY, n INT, body CHAR(32), KEY (n)) ENGINE=HBASE"
        f" PARTITION BY HASH (id) PARTITIONS {MANY}"
    )
    requests = {}

    def measure(label, sql):
        with figures.growth(db) as grown:
            rows = db.rows(sql)
        requests[label] = grown["requests"]
        return rows

    def swept():
        """After a start, the background makes a request for each run: here, for each index."""
        return figures.counters(db)["requests"] > 2 * MANY

    fill = "INSERT INTO t SELECT seq * 7 + {}, seq, MD5(seq) FROM seq_1_to_{}"
    measure("small insert", fill.format(0, MANY))
    # A load would close the memory tables, and their flush in the background would count too.
    db.run("TRUNCATE TABLE t")
    measure("load", fill.format(1, 60_000))
    db.run("OPTIMIZE TABLE t")
    for label, sql, answer in [
        ("scan", "SELECT COUNT(body) FROM t", [(60_000,)]),
        ("index", "SELECT id FROM t WHERE n = 5000", [(35_001,)]),
        ("first", "SELECT id FROM t ORDER BY id LIMIT 1", [(8,)]),
        ("insert", fill.format(2, MANY), []),
    ]:
        server.restart()
        db = server.connect(database)
        db.run("SELECT 1 FROM t LIMIT 0")
        waiting.until(swept, "the store has been swept")
        assert measure(f"cold {label}", sql) == answer
        if answer:
            assert measure(f"warm {label}", sql) == answer
    assert {label: count for label, count in requests.items() if count > FEW_REQUESTS} == {}
