"""A server finds the tables of another, and follows what that does to them."""

import pytest

from harness.tables import names

PLAIN = ""
BY_RANGE = (
    " PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (10),"
    " PARTITION high VALUES LESS THAN (100))"
)
SUBPARTITIONED = (
    " PARTITION BY RANGE (id) SUBPARTITION BY HASH (id) SUBPARTITIONS 2"
    " (PARTITION low VALUES LESS THAN (10), PARTITION high VALUES LESS THAN (100))"
)
ROWS = [(1, "one"), (20, "twenty")]
shapes = pytest.mark.parametrize("shape", [PLAIN, BY_RANGE], ids=["plain", "partitioned"])


def make(db, shape=PLAIN, name="t"):
    db.run(f"CREATE TABLE {name} (id INT PRIMARY KEY, word VARCHAR(20)) ENGINE=HBASE{shape}")
    db.run_many(f"INSERT INTO {name} VALUES (%s, %s)", ROWS)


def seen(db, name="t"):
    return db.rows(f"SHOW CREATE TABLE {name}"), db.rows(f"SELECT * FROM {name} ORDER BY id")


@pytest.mark.parametrize("shape", [PLAIN, BY_RANGE, SUBPARTITIONED, " LAYOUT=CELLS"])
def test_a_table_is_found(a, b, shape):
    make(a, shape)
    assert names(b) == ["t"]
    assert seen(b) == seen(a)
    assert b.rows("SELECT * FROM t ORDER BY id") == ROWS


def test_a_new_server_makes_the_database_that_a_query_names(a, join):
    make(a, BY_RANGE, "`odd-näme.x`")
    with join("--hbase-shared").connect() as new:
        assert new.rows(f"SELECT * FROM {a.database}.`odd-näme.x` ORDER BY id") == ROWS
        assert new.rows(f"SHOW TABLES FROM {a.database}") == [("odd-näme.x",)]


def test_a_server_that_does_not_share_refuses_the_store(a, join):
    make(a)
    with join().fresh_database() as stranger:
        assert "hbase_shared" in stranger.error("CREATE TABLE t (id INT) ENGINE=HBASE")[1]


@shapes
@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE t ADD COLUMN more INT DEFAULT 7",
        "ALTER TABLE t ADD INDEX (word)",
        "ALTER TABLE t RENAME COLUMN word TO name",
        "ALTER TABLE t ALTER word SET DEFAULT 'none'",
        "ALTER TABLE t COMMENT 'old'",
        "ALTER TABLE t MODIFY word VARCHAR(3000)",
        "ALTER TABLE t FORCE",
        "OPTIMIZE TABLE t",
        "TRUNCATE t",
        "ALTER TABLE t PARTITION BY HASH (id) PARTITIONS 3",
        "CREATE OR REPLACE TABLE t (id BIGINT) ENGINE=HBASE SELECT 5 AS id",
    ],
)
def test_a_change_is_followed(a, b, shape, change):
    make(a, shape)
    seen(b)
    a.run(change)
    assert seen(b) == seen(a)
    b.run("INSERT INTO t (id) VALUES (7)")
    assert seen(a) == seen(b)


@pytest.mark.parametrize(
    ("change", "ids"),
    [
        ("ADD PARTITION (PARTITION top VALUES LESS THAN MAXVALUE)", [1, 20]),
        ("DROP PARTITION low", [20]),
        ("TRUNCATE PARTITION high", [1]),
        ("REBUILD PARTITION high", [1, 20]),
        ("REORGANIZE PARTITION low, high INTO (PARTITION one VALUES LESS THAN (100))", [1, 20]),
        ("REMOVE PARTITIONING", [1, 20]),
        ("EXCHANGE PARTITION high WITH TABLE other", [1, 50]),
        ("CONVERT PARTITION high TO TABLE apart", [1]),
        ("CONVERT TABLE top TO PARTITION top VALUES LESS THAN MAXVALUE", [1, 20, 500]),
    ],
)
def test_a_change_of_partitions_is_followed(a, b, change, ids):
    make(a, BY_RANGE)
    for name, only in (("other", 50), ("top", 500)):
        a.run(f"CREATE TABLE {name} (id INT PRIMARY KEY, word VARCHAR(20)) ENGINE=HBASE")
        a.run(f"INSERT INTO {name} VALUES ({only}, '')")
        seen(b, name)
    seen(b)
    a.run(f"ALTER TABLE t {change}")
    assert names(b) == names(a)
    for name in names(a):
        assert seen(b, name) == seen(a, name)
    b.run("INSERT INTO t VALUES (7, '')")
    assert a.rows("SELECT id FROM t ORDER BY id") == [(id_,) for id_ in sorted([7, *ids])]


@shapes
@pytest.mark.parametrize("change", ["RENAME TABLE t TO u", "ALTER TABLE t RENAME u, FORCE"])
def test_a_rename_is_followed(a, b, shape, change):
    make(a, shape)
    seen(b)
    a.run(change)
    assert b.error("SELECT * FROM t")[0] == 1146
    assert names(b) == ["u"]
    assert seen(b, "u") == seen(a, "u")


@shapes
def test_a_server_swaps_two_tables_that_it_has_never_opened(a, b, shape):
    make(a, shape)
    a.run("CREATE TABLE u (id BIGINT) ENGINE=HBASE SELECT 9 AS id")
    b.run("RENAME TABLE t TO spare, u TO t, spare TO u")
    for db in a, b:
        assert names(db) == ["t", "u"]
        assert db.rows("SELECT * FROM t") == [(9,)]
        assert db.rows("SELECT * FROM u ORDER BY id") == ROWS


@shapes
def test_two_tables_swap_names(a, b, shape):
    make(a, shape)
    a.run("CREATE TABLE u (id BIGINT) ENGINE=HBASE SELECT 9 AS id")
    seen(b), seen(b, "u")
    a.run("RENAME TABLE t TO spare, u TO t, spare TO u")
    assert (b.rows("SELECT * FROM t"), b.rows("SELECT * FROM u ORDER BY id")) == ([(9,)], ROWS)


@shapes
@pytest.mark.parametrize("change", ["DROP TABLE t", "ALTER TABLE t ENGINE=InnoDB"])
@pytest.mark.parametrize("engine", ["HBASE", "InnoDB"])
def test_a_name_that_the_table_has_left_is_free(a, b, shape, change, engine):
    make(a, shape)
    seen(b)
    a.run(change)
    assert names(b) == []
    b.run(f"CREATE TABLE t (id BIGINT) ENGINE={engine} SELECT 9 AS id")
    assert b.rows("SELECT * FROM t") == [(9,)]
    if "ALTER" in change:
        assert a.rows("SELECT * FROM t ORDER BY id") == ROWS


@shapes
@pytest.mark.parametrize("has_read", [True, False])
@pytest.mark.parametrize(
    "change", ["DROP TABLE t", "RENAME TABLE t TO u", "ALTER TABLE t ADD x INT", "TRUNCATE t"]
)
def test_a_server_changes_a_table_that_it_did_not_make(a, b, shape, has_read, change):
    make(a, shape)
    if has_read:
        seen(b)
        a.run("ALTER TABLE t PARTITION BY HASH (id) PARTITIONS 3")
    b.run(change)
    expected = {"DROP": [], "RENAME": ["u"]}.get(change.split()[0], ["t"])
    assert names(a) == names(b) == expected
    for name in expected:
        assert seen(a, name) == seen(b, name)
        assert a.value(f"SELECT COUNT(*) FROM {name}") == (0 if "TRUNCATE" in change else 2)


@shapes
def test_a_name_is_taken_once(a, b, shape):
    make(a, shape)
    make(a, name="u")
    assert b.error("CREATE TABLE t (x INT) ENGINE=HBASE")[0] == 1050
    assert b.error("RENAME TABLE u TO t")[0] == 1050
    b.run("CREATE TABLE IF NOT EXISTS t (x INT) ENGINE=HBASE")
    assert seen(b) == seen(a)


def test_a_local_table_hides_a_shared_one(a, b):
    b.run("CREATE TABLE t ENGINE=InnoDB SELECT 9 AS id")
    make(a)
    assert "already has a table" in b.error("ALTER TABLE t ENGINE=HBASE")[1]
    assert b.rows("SELECT * FROM t") == [(9,)]
    b.run("DROP TABLE t")
    assert seen(b) == seen(a)


def test_drop_database_reaches_the_tables_of_others(a, b):
    make(a)
    make(a, BY_RANGE, "u")
    b.run(f"DROP DATABASE {a.database}")
    assert names(a) == []
    a.run(f"DROP DATABASE {a.database}")


@shapes
def test_a_table_is_handed_over_without_a_copy(pair, a, b, shape):
    make(a, shape)
    with pair[1].fresh_database() as other:
        b.run(f"RENAME TABLE t TO {other.database}.t")
        assert a.rows(f"SELECT * FROM {other.database}.t ORDER BY id") == ROWS
    assert names(a) == []


def test_a_swap_does_not_bring_back_an_outdated_definition(a, b):
    make(a)
    make(a, BY_RANGE, "u")
    seen(b), seen(b, "u")
    a.run("ALTER TABLE t ADD x INT")
    a.run("ALTER TABLE u PARTITION BY HASH (id) PARTITIONS 3")
    b.run("RENAME TABLE t TO spare, u TO t, spare TO u")
    for db in (a, b):
        assert db.rows("SELECT * FROM t ORDER BY id") == ROWS
        assert db.rows("SELECT id, x FROM u ORDER BY id") == [(1, None), (20, None)]


def test_drop_sequence_spares_a_table(a, b):
    make(a)
    b.run("DROP SEQUENCE IF EXISTS t")
    assert names(a) == ["t"]


def test_a_dropped_tables_trigger_goes_too(a, b):
    make(a)
    b.run("CREATE TRIGGER blank BEFORE INSERT ON t FOR EACH ROW SET NEW.word = ''")
    a.run("DROP TABLE t")
    make(b)
    assert a.rows("SELECT * FROM t ORDER BY id") == ROWS


def test_a_session_does_not_wait_for_its_own_handler(a, b):
    make(a)
    b.run("HANDLER t OPEN")
    a.run("ALTER TABLE t ADD x INT")
    assert "HANDLER" in b.error("SELECT * FROM t")[1]
    b.run("HANDLER t CLOSE")
    assert seen(b) == seen(a)


def test_temporary_tables_stay_private(a, b):
    a.run("CREATE TEMPORARY TABLE t ENGINE=HBASE SELECT 1 AS id")
    b.run("CREATE TEMPORARY TABLE t ENGINE=HBASE SELECT 2 AS id")
    assert (a.value("SELECT * FROM t"), b.value("SELECT * FROM t")) == (1, 2)
    b.run("DROP TABLE t")
    assert names(b) == []
    assert a.value("SELECT * FROM t") == 1
