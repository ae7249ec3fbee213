"""RENAME, TRUNCATE, ALTER and DROP keep the rows, and leave no HBase table behind."""

import pytest

from harness import waiting
from harness.cell_tables import CELLS, CellTwins, hbase_table, problems, regions
from harness.tables import names, status
from harness.twins import SUBJECT

pytestmark = pytest.mark.store("hbase")

DUPLICATE_KEY = 1062
ROWS = [(1, 10, "a"), (2, 20, "a"), (3, 300, None)]


def make(db, options="", keys=""):
    columns = f"id INT AUTO_INCREMENT PRIMARY KEY, n INT, word VARCHAR(9) {keys}"
    db.run(f"CREATE TABLE t ({columns}) {CELLS} {options}")
    db.run_many("INSERT INTO t VALUES (%s, %s, %s)", ROWS)


def rows(db, table="t"):
    return db.rows(f"SELECT * FROM {table} ORDER BY id")


def tables_like(shell, table):
    """That HBase table, and those whose names begin with its name."""
    namespace, _, start = table.partition(":")
    return {f"{namespace}:{found}" for found in shell.tables(namespace) if found.startswith(start)}


def until_only(shell, start, *tables):
    waiting.until(lambda: tables_like(shell, start) == set(tables), f"only {tables} are left")


def test_a_renamed_table_keeps_its_hbase_table(server, db, shell):
    make(db)
    first = f"{server.namespace}:{db.database}.t"
    cells = shell.cells(first)
    with server.fresh_database() as other:
        db.run(f"RENAME TABLE t TO {other.database}.moved")
        assert (hbase_table(other, "moved"), rows(other, "moved")) == (first, ROWS)
        db.run(f"CREATE TABLE t LIKE {other.database}.moved")
        assert (hbase_table(db, "t"), rows(db)) == (f"{first}-2", [])
        assert shell.cells(first) == cells
        db.run(f"DROP DATABASE {other.database}")
    until_only(shell, first, f"{first}-2")


def test_truncate_and_drop_take_the_index_table_along(db, shell, name):
    make(db, f"HBASE_TABLE='{name}' VERSIONS=4 SPLITS='2'", ", UNIQUE (n)")
    splits = shell.splits(name)
    db.run("TRUNCATE t")
    assert (rows(db), shell.cells(name), shell.cells(f"{name}.index")) == ([], [], [])
    assert (shell.describe(name)["cf"]["VERSIONS"], shell.splits(name)) == ("4", splits)
    db.run("INSERT INTO t (n) VALUES (20)")
    assert db.rows("SELECT * FROM t WHERE n = 20") == [(1, 20, None)]
    assert len(shell.scan(name)) == status(db, "t")["Rows"] == 1
    db.run("DROP TABLE t")
    assert tables_like(shell, name) == set()


def test_a_copy_keeps_the_name_that_was_chosen(db, shell, name):
    make(db, f"HBASE_TABLE='{name}'")
    db.run("ALTER TABLE t CHANGE word label TEXT FAMILY='more', ADD UNIQUE (n)")
    assert rows(db) == ROWS
    assert next(iter(shell.scan(name).values())) == {
        "cf:id": b"1",
        "cf:n": b"10",
        "more:label": b"a",
    }
    assert db.error("INSERT INTO t (n) VALUES (20)")[0] == DUPLICATE_KEY
    until_only(shell, name, name, f"{name}.index")

    db.run(f"ALTER TABLE t DROP KEY n, HBASE_TABLE='{name}_new'")
    assert (rows(db), len(shell.scan(f"{name}_new"))) == (ROWS, 3)
    until_only(shell, name, f"{name}_new")
    assert "HBASE_TABLE" in db.error("ALTER TABLE t MODIFY label TEXT, LAYOUT=PACKED")[1]

    db.run("ALTER TABLE t ENGINE=InnoDB")
    assert rows(db) == ROWS
    until_only(shell, name)


def test_a_copy_keeps_the_default_name(server, db, shell):
    make(db)
    table = hbase_table(db, "t")
    db.run("ALTER TABLE t ADD more INT NOT NULL DEFAULT 7, RENAME COLUMN n TO m")
    assert rows(db) == [(*row, 7) for row in ROWS]
    assert list(shell.scan(table).values())[2] == {"cf:id": b"3", "cf:m": b"300", "cf:more": b"7"}
    until_only(shell, f"{server.namespace}:{db.database}", table)


@pytest.fixture(scope="module")
def kept(scene, namespace):
    table = f"{namespace}:kept"
    make(scene, f"HBASE_TABLE='{table}'", ", KEY by_n (n)")
    return table


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ("ADD UNIQUE (word)", "Duplicate"),
        ("MODIFY n TINYINT", "Out of range"),
        ("DROP PRIMARY KEY, DROP id, ADD PRIMARY KEY (word)", "Duplicate"),
        ("ENGINE=InnoDB, ADD UNIQUE (word)", "Duplicate"),
        ("HBASE_TABLE='no_such_namespace:t'", "no_such_namespace"),
        ("HBASE_TABLE='{taken}'", "{taken}"),
        ("SPLITS='oops'", "oops"),
        ("MIN_VERSIONS=5", "MIN_VERSIONS"),
        # The test cluster lacks this codec.
        ("COMPRESSION=LZ4", "LZ4"),
        ("COMPRESSION=LZ4, FORCE", "COMPRESSION"),
        ("ADD huge LONGBLOB DEFAULT (REPEAT('x', 11000000))", "10"),
        ("PARTITION BY HASH (id) PARTITIONS 2", "HBASE_TABLE"),
    ],
)
def test_a_failed_alter_changes_nothing(scene, shell, kept, taken, change, word):
    def state():
        stored = shell.cells(kept), shell.cells(f"{kept}.index"), shell.describe(kept)
        return scene.rows("SHOW CREATE TABLE t"), names(scene), tables_like(shell, kept), stored

    before = state()
    message = scene.error(f"ALTER TABLE t {change.format(taken=taken)}")[1]
    assert word.format(taken=taken).lower() in message.lower()
    assert (rows(scene), state()) == (ROWS, before)


@pytest.fixture(scope="module")
def taken(families):
    return next(families).table


@pytest.mark.parametrize(
    "change",
    ["ALTER n SET DEFAULT 5", "COMMENT 'calls'", "RENAME KEY by_n TO other", "AUTO_INCREMENT=100"],
)
def test_some_alters_touch_no_cell(scene, shell, kept, change):
    before = shell.cells(kept), shell.cells(f"{kept}.index")
    scene.run(f"ALTER TABLE t {change}")
    assert (shell.cells(kept), shell.cells(f"{kept}.index")) == before
    assert (rows(scene), problems(scene, "t")) == (ROWS, [])


def test_force_rebuilds_an_index_that_others_have_outdated(db, shell):
    make(db, keys=", KEY (n)")
    table = hbase_table(db, "t")
    shell.put(table, {b"\x80\0\0\1": {"cf:n": 11}, b"\x80\0\0\x09": {"cf:id": 9, "cf:n": 11}})
    assert problems(db, "t")
    assert db.rows("SELECT * FROM t FORCE INDEX (n) WHERE n = 10") == []
    db.run("ALTER TABLE t FORCE")
    assert db.rows("SELECT id FROM t FORCE INDEX (n) WHERE n = 11") == [(1,), (9,)]
    assert problems(db, "t") == []


def test_each_partition_has_its_own_hbase_table(server, db, shell):
    ranges = "PARTITION low VALUES LESS THAN (10), PARTITION high VALUES LESS THAN (30)"
    twins = CellTwins(db, "id INT PRIMARY KEY, n INT", "", f"PARTITION BY RANGE (id) ({ranges})")

    def check(sizes):
        twins.rows("SELECT * FROM {t} ORDER BY id DESC")
        tables = {row["PARTITION_NAME"]: row["HBASE_TABLE"] for row in regions(db, SUBJECT)}
        assert {part: len(shell.scan(table)) for part, table in tables.items()} == sizes
        until_only(shell, f"{server.namespace}:{db.database}", *tables.values())

    twins.run("INSERT INTO {t} SELECT seq, seq FROM seq_0_to_24")
    twins.run("UPDATE {t} SET id = 29 WHERE id = 0")
    check({"low": 9, "high": 16})
    twins.run(
        "ALTER TABLE {t} REORGANIZE PARTITION high INTO"
        " (PARTITION middle VALUES LESS THAN (20), PARTITION high VALUES LESS THAN (30))"
    )
    check({"low": 9, "middle": 10, "high": 6})
    twins.run("ALTER TABLE {t} DROP PARTITION low")
    check({"middle": 10, "high": 6})


def test_a_temporary_table_goes_with_its_session(server, db, shell):
    before = shell.tables(server.namespace)
    other = server.connect(db.database)
    other.run(f"CREATE TEMPORARY TABLE t (id INT PRIMARY KEY, n INT) {CELLS}")
    other.run("INSERT INTO t VALUES (2, 2), (1, NULL)")
    assert rows(other) == [(1, None), (2, 2)]
    waiting.disconnect(db, other)
    waiting.until(lambda: shell.tables(server.namespace) <= before, "its HBase table is gone")


def test_any_name_will_do_under_the_default_layout(db, shell):
    db.run("SET hbase_default_layout = CELLS")
    db.run("CREATE TABLE `通话 a:b` ENGINE=HBASE AS SELECT 1 AS `名: x`")
    db.run("SET hbase_default_layout = PACKED")
    db.run("FLUSH TABLES `通话 a:b`")
    assert db.rows("SELECT * FROM `通话 a:b`") == [(1,)]
    [row] = shell.scan(hbase_table(db, "通话 a:b")).values()
    assert row["cf:名: x"] == b"1"
