"""MAPPING takes Hive's syntax, and SQL changes no cell that it does not map."""

import json
import struct
import time
from datetime import datetime

import pytest

from harness.cell_tables import CELLS
from harness.tables import names

pytestmark = pytest.mark.store("hbase")

DUPLICATE_KEY = 1062
BINARY = "STORAGE_TYPE='BINARY'"
KEY = "k VARCHAR(20) COLLATE utf8mb4_nopad_bin PRIMARY KEY"


def rows(db, table="t"):
    return db.rows(f"SELECT * FROM {table} ORDER BY k")


def objects(db):
    return {k: text and json.loads(text) for k, text in db.rows("SELECT k, j FROM t")}


def test_the_shell_and_sql_share_a_table(db, family):
    family.put({"ann": {"name": "Ann", "age": 31}, "bob": {"name": "Bob"}})
    db.run(family.definition(f"{KEY}, name TEXT, age INT", ":key,f:name,f:age"))
    assert rows(db) == [("ann", "Ann", 31), ("bob", "Bob", None)]
    assert db.error("INSERT INTO t VALUES ('bob', '', 1)")[0] == DUPLICATE_KEY
    db.run("INSERT INTO t VALUES ('cé', 'Cé', 5)")
    db.run("UPDATE t SET name = NULL, age = age + 1 WHERE k = 'ann'")
    db.run("DELETE FROM t WHERE name = 'Bob'")
    assert family.scan() == {
        b"ann": {"age": b"32"},
        "cé".encode(): {"name": "Cé".encode(), "age": b"5"},
    }
    family.put({"dan": {"age": 1}})
    assert db.value("SELECT COUNT(*) FROM t") == 3


def test_without_external_the_hbase_table_comes_and_goes(db, shell, namespace, name):
    db.run("CREATE TABLE t (k INT PRIMARY KEY, a TEXT, b INT) ENGINE=InnoDB")
    db.run("INSERT INTO t VALUES (98, 'val_98', 1)")
    db.run(
        f"ALTER TABLE t {CELLS} HBASE_TABLE='{name}' MAPPING=':key,cf1:val,cf2:b'"
        " VERSIONS=2 SPLITS='5'"
    )
    assert shell.scan(name) == {b"98": {"cf1:val": b"val_98", "cf2:b": b"1"}}
    versions = {family: design["VERSIONS"] for family, design in shell.describe(name).items()}
    assert (versions, shell.splits(name)) == ({"cf1": "2", "cf2": "2"}, [b"5"])

    external = f"EXTERNAL=YES HBASE_TABLE='{name}' MAPPING=':key,cf2:b'"
    db.run(f"CREATE TABLE second ({KEY}, b INT) {CELLS} {external}")
    db.run("UPDATE second SET b = 2")
    db.run("ALTER TABLE t ADD c INT, MAPPING=':key,cf1:val,cf2:b,cf3:c'")
    db.run("UPDATE t SET c = b + 1")
    assert rows(db) == [(98, "val_98", 2, 3)]
    db.run("DROP TABLE second")
    db.run("DROP TABLE t")
    assert name.partition(":")[2] not in shell.tables(namespace)


@pytest.mark.parametrize(
    ("columns", "mapping", "more", "key", "cell"),
    [
        ("k INT PRIMARY KEY, v INT", "f:v", "", b"1", b"2"),
        ("v INT, k INT PRIMARY KEY", "f:v,:key", "", b"1", b"2"),
        ("k INT PRIMARY KEY, v INT", " :key , f:v ", "", b"1", b"2"),
        ("k INT PRIMARY KEY, x INT AS (v + 1), v INT", ":key,f:v", "", b"1", b"2"),
        ("k INT PRIMARY KEY, v SMALLINT", ":key#b,f:v#b", "", b"\0\0\0\1", b"\0\2"),
        ("k INT PRIMARY KEY, v SMALLINT", ":key#string,f:v#bin", "", b"1", b"\0\2"),
        ("k INT PRIMARY KEY, v SMALLINT", ":key#s,f:v#-", BINARY, b"1", b"\0\2"),
        ("k TINYINT PRIMARY KEY, v INT", ":key,f:v#s", BINARY, b"\1", b"2"),
        ("k INT PRIMARY KEY, v TEXT", ":key,f:v#b", "", b"1", b"2"),
        ("k INT(3) ZEROFILL PRIMARY KEY, v DOUBLE", ":key,f:v", "", b"001", b"2.0"),
        ("k VARBINARY(9) PRIMARY KEY, v BLOB", ":key,f:v", "", b"1", b"Mg=="),
        ("k VARBINARY(9) PRIMARY KEY, v BLOB", ":key,f:v#b", "", b"1", b"2"),
        ("k INT, v DOUBLE", ":key,f:v#b", "", b"1", struct.pack(">d", 2)),
    ],
)
def test_entries(db, family, columns, mapping, more, key, cell):
    db.run(family.definition(columns, mapping, more))
    db.run("INSERT INTO t (k, v) VALUES (1, 2)")
    assert family.scan() == {key: {"v": cell}}
    assert db.rows("SELECT k + 0, v + 0 FROM t") == [(1, 2)]


def test_booleans_are_words(db, family):
    family.put({"a": {"flag": "true", "bit": "false", "raw": b"\1"}})
    db.run(family.definition(f"{KEY}, a BOOLEAN, b BIT(1), c BOOLEAN", "f:flag,f:bit,f:raw#b"))
    db.run("INSERT INTO t VALUES ('b', FALSE, 1, FALSE)")
    assert rows(db) == [("a", 1, b"\0", 1), ("b", 0, b"\1", 0)]
    assert family.scan()[b"b"] == {"flag": b"false", "bit": b"true", "raw": b"\0"}
    db.run("INSERT INTO t (k, a) VALUES ('c', 7)")
    assert db.value("SELECT a FROM t WHERE k = 'c'") == 7


def test_what_sqoop_writes_is_read(db, family):
    family.put({"1": {"at": "2016-01-13 05:00:50.0", "fine": "2016-01-13 05:00:50.12"}})
    db.run(family.definition(f"{KEY}, at DATETIME, fine DATETIME(3)", ":key,f:at,f:fine"))
    moment = datetime(2016, 1, 13, 5, 0, 50)
    assert rows(db) == [("1", moment, moment.replace(microsecond=120000))]


@pytest.fixture(scope="module")
def unused(families):
    return next(families)


TWO = f"{KEY}, v INT"
PAIR = "a INT, b INT, v INT"


@pytest.mark.parametrize(
    ("columns", "mapping", "more", "word"),
    [
        (TWO, "", "", "MAPPING"),
        (KEY, ":key", "", "MAPPING"),
        (TWO, ":key,f:a,f:b", "", "3"),
        (f"{TWO}, w INT, x INT", ":key,f:a", "", "4"),
        (TWO, ":key,,f:v", "", "MAPPING"),
        (TWO, ":key,nocolon", "", "nocolon"),
        (TWO, ":key,f:a:b", "", ":a:b"),
        (TWO, ":key,:other", "", ":other"),
        (TWO, ":key,f:v#x", "", "#x"),
        (TWO, ":key,f:v#", "", "#"),
        (TWO, ":key,f:v#b#b", "", "#b#b"),
        (TWO, ":key,f:v#s:b", "", "#s:b"),
        (TWO, ":key,f:", "", "JSON"),
        (f"{KEY}, j JSON", ":key,f:#b", "", "#b"),
        (f"{KEY}, price DECIMAL(5,2)", ":key,f:v#b", "", "price"),
        (f"{KEY}, started DATETIME", ":key,f:v#b", "", "started"),
        (f"{TWO}, w INT", ":key,f:v,f:v", "", ":v"),
        (f"{TWO}, stamp INT", ":key,f:v,:timestamp", "", ":timestamp"),
        (f"{TWO}, s BIGINT, u BIGINT", ":key,f:v,:timestamp,:timestamp", "", ":timestamp"),
        (f"{PAIR}, PRIMARY KEY (a, b)", ":key,:key,f:v", "", "KEY_SEPARATOR"),
        (f"{PAIR}, PRIMARY KEY (b, a)", ":key,:key,f:v", "KEY_SEPARATOR='_'", "PRIMARY KEY"),
        (f"{PAIR}, PRIMARY KEY (a)", ":key,:key,f:v", "KEY_SEPARATOR='_'", "PRIMARY KEY"),
        ("k INT, v INT, PRIMARY KEY (k DESC)", ":key,f:v", "", "ascending"),
        ("k INT, v INT PRIMARY KEY", ":key,f:v", "", "PRIMARY KEY"),
        (f"{TWO}, KEY (v)", ":key,f:v", "", "index"),
        (f"{TWO} UNIQUE", ":key,f:v", "", "index"),
        (TWO, ":key,absent:v", "", "absent"),
        (TWO, ":key,f:v", "VERSIONS=3", "VERSIONS"),
        (TWO, ":key,f:v", "SPLITS='a'", "SPLITS"),
        (TWO, ":key,f:v", "HBASE_TABLE='no_such_table'", "no_such_table"),
    ],
)
def test_bad_mappings_are_refused(db, unused, columns, mapping, more, word):
    assert word in db.error(unused.definition(columns, mapping, more))[1]
    assert names(db) == []


def test_other_cells_and_versions_are_left_alone(db, shell, family):
    for stamp in (1000, 2000):
        family.put({row: {"v": stamp, "w": stamp, "other": stamp} for row in "ab"}, stamp)
    family.put({"c": {"other": 1}})
    before, design = family.cells(), shell.describe(family.table)
    db.run(family.definition(f"{TWO}, w INT", ":key,f:v,f:w"))
    assert rows(db) == [("a", 2000, 2000), ("b", 2000, 2000)]

    db.run("UPDATE t SET v = 3 WHERE k = 'a'")
    assert family.cells()[2].value == b"3"
    assert [cell for cell in family.cells() if cell.value != b"3"] == before
    db.run("DELETE FROM t WHERE k = 'a'")
    left = [cell for cell in before if cell.row != b"a" or cell.column == "other"]
    assert (family.cells(), rows(db)) == (left, [("b", 2000, 2000)])

    assert "EXTERNAL" in db.error("TRUNCATE t")[1]
    for statement in (
        "ALTER TABLE t FORCE",
        f"ALTER TABLE t DROP w, MODIFY v BIGINT, {family.options(':key,f:other')}",
        "RENAME TABLE t TO u",
        family.definition("k VARCHAR(9), v BIGINT", ":key,f:other"),
        "DROP TABLE u",
    ):
        db.run(statement)
        assert family.cells() == left, statement
    assert rows(db) == [("a", 2000), ("b", 2000), ("c", 1)]
    db.run("ALTER TABLE t ENGINE=InnoDB")
    assert rows(db) == [("a", 2000), ("b", 2000), ("c", 1)]
    db.run(family.definition(TWO, ":key,f:v", table="u"))
    db.run(f"DROP DATABASE {db.database}")
    assert (family.cells(), shell.describe(family.table)) == (left, design)


def test_an_alter_to_external_is_refused_and_writes_nothing(db, family):
    family.put({"b": {"v": 20}})
    db.run(f"CREATE TABLE t ({TWO}) ENGINE=InnoDB")
    db.run("INSERT INTO t VALUES ('a', 1)")
    assert "by ALTER" in db.error(f"ALTER TABLE t {CELLS} {family.options(':key,f:v')}")[1]
    assert (rows(db), family.scan()) == ([("a", 1)], {b"b": {"v": b"20"}})


def test_a_row_of_nulls_is_a_row(db, family):
    db.run(family.definition(f"{TWO}, w INT", ":key,f:v,f:w"))
    db.run("INSERT INTO t VALUES ('a', NULL, NULL), ('b', 1, NULL), ('c', NULL, 1)")
    db.run("UPDATE t SET v = NULL WHERE k = 'b'")
    assert family.scan() == {b"a": {"#row": b""}, b"b": {"#row": b""}, b"c": {"w": b"1"}}
    assert db.rows("SELECT k, v FROM t") == [("a", None), ("b", None), ("c", None)]
    assert db.rows("SELECT v FROM t WHERE k = 'c'") == [(None,)]
    db.run("UPDATE t SET v = 2 WHERE k = 'a'")
    db.run("DELETE FROM t")
    assert family.cells() == []


def test_a_misfit_names_its_row_and_column(db, family):
    family.put({"ann": {"v": 1}, "bob": {"v": "oops"}})
    db.run(family.definition(f"{KEY}, age INT", ":key,f:v"))
    for statement in ("SELECT * FROM t", "SELECT age FROM t WHERE k = 'bob'"):
        message = db.error(statement)[1]
        assert [word for word in ("bob", "age", "oops") if word not in message] == []
    assert db.value("SELECT age FROM t WHERE k = 'ann'") == 1
    assert db.rows("SELECT k FROM t") == [("ann",), ("bob",)]


@pytest.mark.parametrize("key", ["007_a", "7", "+7_a", "x_a", "7_toolong"])
def test_a_row_key_must_be_what_its_columns_would_write(db, family, key):
    family.put({key: {"v": 1}})
    columns = "a INT, b VARCHAR(3), v INT, PRIMARY KEY (a, b)"
    db.run(family.definition(columns, ":key,:key,f:v", "KEY_SEPARATOR='_'"))
    assert key in db.error("SELECT * FROM t")[1]


def test_only_the_last_part_may_hold_the_separator(db, family):
    columns = "a VARCHAR(9), b VARCHAR(9), v INT, PRIMARY KEY (a, b)"
    db.run(family.definition(columns, ":key,:key,f:v", "KEY_SEPARATOR='__'"))
    db.run("INSERT INTO t VALUES ('a', 'b__c', 1), ('a', '_d', 2)")
    for a, b in [("a__b", "c"), ("x_", "d")]:
        assert "separator" in db.error("INSERT INTO t VALUES (%s, %s, 3)", [a, b])[1].lower()
    assert "separator" in db.error("UPDATE t SET a = 'x__y' WHERE v = 1")[1].lower()
    for where in ("a = 'a__b' AND b = 'c'", "a = 'a_' AND b = 'd'", "a = 'a__b'"):
        assert db.run(f"DELETE FROM t WHERE {where}") == 0
    assert family.scan() == {b"a___d": {"v": b"2"}, b"a__b__c": {"v": b"1"}}


def test_a_key_is_not_null_or_empty_or_too_long(db, family):
    db.run(family.definition("k LONGTEXT, v INT", ":key,f:v"))
    for key, word in [(None, "null"), ("", "empty"), ("x" * 32768, "32")]:
        assert word in db.error("INSERT INTO t VALUES (%s, 1)", [key])[1].lower()
    db.run("INSERT INTO t VALUES (REPEAT('x', 32767), 1)")
    assert db.rows("SELECT LENGTH(k) FROM t") == [(32767,)]


def test_without_a_primary_key(db, family):
    family.put({"a": {"v": 1}, "b": {"v": 2}})
    db.run(family.definition("k TEXT, v INT", ":key,f:v"))
    db.run("UPDATE t SET v = v + 10 WHERE k = 'A'")
    db.run("DELETE FROM t WHERE v = 2")
    assert "PRIMARY KEY" in db.error("UPDATE t SET k = 'c'")[1]
    assert family.scan() == {b"a": {"v": b"11"}}


def test_without_a_primary_key_a_sort_finds_the_longest_row_key(db, family):
    longest = "😀" * 63 + "abc"
    family.put({longest: {"v": 1}, "z": {"v": 2}})
    db.run(family.definition("k TINYTEXT CHARSET utf8mb4, v INT", ":key,f:v"))
    db.run("UPDATE t SET v = 3 - v ORDER BY v")
    assert family.scan() == {longest.encode(): {"v": b"2"}, b"z": {"v": b"1"}}


def test_spellings_that_others_wrote_are_rows_of_their_own(db, family):
    family.put({"ANN": {"v": 1}, "ann": {"v": 2}, "ánn": {"v": 3}, "Bob": {"v": 4}})
    db.run(family.definition("k VARCHAR(9) PRIMARY KEY, v INT", ":key,f:v"))
    assert db.value("SELECT SUM(v) FROM t WHERE k LIKE 'a%'") == 6
    for key, v in [("ANN", 1), ("ann", 2), ("ánn", 3), ("bOB", 4)]:
        assert db.value("SELECT v FROM t WHERE k = %s", [key]) == v
    db.run("UPDATE t SET v = v + 10")
    db.run("DELETE FROM t WHERE v = 12")
    assert sorted(db.rows("SELECT * FROM t")) == [("ANN", 11), ("Bob", 14), ("ánn", 13)]


def test_a_family_is_a_json_object(db, family):
    family.put({"a": {"x": 1, 'q"é': "\\\n😀", "v": 5}, "b": {"v": 6}})
    db.run(family.definition(f"{KEY}, j JSON, v INT", ":key,f:,f:v"))
    found = objects(db)
    assert found["a"] == {"x": "1", 'q"é': "\\\n😀"}
    assert not found["b"]
    db.run("UPDATE t SET j = JSON_SET(JSON_REMOVE(j, '$.x'), '$.y', 2.5) WHERE k = 'a'")
    db.run("""INSERT INTO t VALUES ('c', '{"n": null, "s": "\\\\u00e9", "t": true}', NULL)""")
    db.run("INSERT INTO t VALUES ('d', '{}', NULL)")
    assert family.scan() == {
        b"a": {'q"é': "\\\n😀".encode(), "v": b"5", "y": b"2.5"},
        b"b": {"v": b"6"},
        b"c": {"s": "é".encode(), "t": b"true"},
        b"d": {"#row": b""},
    }
    assert not objects(db)["d"]
    for text in ("[1]", '"a"', '{"v": 1}'):
        db.error("INSERT INTO t VALUES ('e', %s, NULL)", [text])
    db.run("DELETE FROM t")
    assert family.cells() == []


@pytest.mark.parametrize(("more", "prefix"), [("", "tag_"), ("HIDE_PREFIX=YES", "")])
def test_a_prefix_keeps_to_its_cells(db, family, more, prefix):
    family.put({"a": {"tag_x": 1, "tag": 2, "tagz": 3}, "b": {"other": 4}})
    db.run(family.definition(f"{KEY}, j JSON", ":key,f:tag_.*", more))
    assert objects(db) == {"a": {f"{prefix}x": "1"}}
    assert db.rows("SELECT k FROM t") == [("a",)]
    db.run(f"UPDATE t SET j = JSON_OBJECT('{prefix}y', 5)")
    assert family.scan()[b"a"] == {"tag": b"2", "tag_y": b"5", "tagz": b"3"}
    if prefix:
        assert prefix in db.error("UPDATE t SET j = JSON_OBJECT('tagz', 0)")[1]
    db.run("DELETE FROM t")
    assert family.scan() == {b"a": {"tag": b"2", "tagz": b"3"}, b"b": {"other": b"4"}}


def test_binary_json_values_are_hexadecimal(db, family):
    family.put({"a": {"x": b"\0\xff"}})
    db.run(family.definition(f"{KEY}, j JSON", ":key,f:#s:b"))
    assert objects(db)["a"]["x"].lower() == "00ff"
    db.run("UPDATE t SET j = JSON_SET(j, '$.y', '80aB')")
    assert "hexadecimal" in db.error("UPDATE t SET j = JSON_SET(j, '$.z', 'xyz')")[1]
    assert family.scan() == {b"a": {"x": b"\0\xff", "y": b"\x80\xab"}}
    db.run(family.definition(f"{KEY}, j JSON", ":key,f:", table="as_text"))
    assert "#s:b" in db.error("SELECT * FROM as_text")[1]


@pytest.mark.parametrize(
    ("kind", "read", "written"),
    [
        ("BIGINT", 2500, 86_400_123),
        ("DATETIME(3)", datetime(1970, 1, 1, 0, 0, 2, 500000), "1970-01-02 00:00:00.123"),
        ("TIMESTAMP(3) NULL", datetime(1970, 1, 1, 2, 0, 2, 500000), "1970-01-02 02:00:00.123"),
    ],
)
def test_timestamp_is_that_of_the_newest_mapped_cell(db, family, kind, read, written):
    for stamp, column in [(1000, "v"), (2500, "w"), (9000, "other")]:
        family.put({"a": {column: 1}}, stamp)
    db.run("SET time_zone = '+02:00'")
    db.run(family.definition(f"{TWO}, w INT, stamp {kind}", ":key,f:v,f:w,:timestamp"))
    assert db.rows("SELECT v, stamp FROM t") == [(1, read)]
    db.run("UPDATE t SET stamp = %s", [written])
    db.run("INSERT INTO t VALUES ('b', 1, 1, %s)", [written])
    assert [cell.timestamp for cell in family.cells(versions=1)] == [9000] + [86_400_123] * 4


def test_timestamp_is_now_unless_it_is_set(db, family):
    db.run(family.definition(f"{TWO}, stamp BIGINT", ":key,f:v,:timestamp"))
    start = int(time.time() * 1000)
    db.run("INSERT INTO t VALUES ('a', 1, NULL), ('b', 1, 1000)")
    db.run("UPDATE t SET v = 2 WHERE k = 'b'")
    assert db.rows("SELECT v FROM t WHERE stamp >= %s", [start]) == [(1,), (2,)]


def test_a_write_that_hbase_would_hide_is_refused(db, family):
    db.run(family.definition(f"{TWO}, stamp BIGINT", ":key,f:v,:timestamp"))
    db.run("INSERT INTO t VALUES ('a', 1, 5000), ('b', 1, 5000)")
    assert "timestamp" in db.error("UPDATE t SET v = 2, stamp = 4000 WHERE k = 'a'")[1]
    db.run("DELETE FROM t WHERE k = 'b'")
    assert "timestamp" in db.error("INSERT INTO t VALUES ('b', 2, 5000)")[1]
    assert "timestamp" in db.error("INSERT INTO t VALUES ('c', 2, -1)")[1]
    assert rows(db) == [("a", 1, 5000)]


def test_a_cell_far_in_the_future_is_read_but_not_changed(db, family):
    family.put({"a": {"v": 1}}, int(time.time() + 3600) * 1000)
    db.run(family.definition(TWO, ":key,f:v"))
    for statement in ("UPDATE t SET v = 2", "DELETE FROM t", "REPLACE INTO t VALUES ('a', 2)"):
        assert "ahead" in db.error(statement)[1]
    assert rows(db) == [("a", 1)]


def test_an_update_through_one_mapping_keeps_the_rows_of_another(db, family):
    db.run(family.definition(TWO, ":key,f:v"))
    db.run(family.definition(TWO, ":key,f:w", table="u"))
    db.run("INSERT INTO t VALUES ('a', 1), ('b', NULL)")
    db.run("INSERT INTO u VALUES ('a', 2)")
    db.run("UPDATE u SET v = 3")
    db.run("DELETE FROM u WHERE k = 'a'")
    assert rows(db) == [("a", 1), ("b", None)]


@pytest.mark.parametrize("change", ["EXTERNAL=NO", "EXTERNAL=DEFAULT MAPPING=DEFAULT"])
def test_an_alter_does_not_take_an_external_table_over(db, family, change):
    family.put({"a": {"v": 1, "other": 2}})
    before = family.cells()
    db.run(family.definition(TWO, ":key,f:v"))
    assert "EXTERNAL" in db.error(f"ALTER TABLE t {change}")[1]
    db.run("DROP TABLE t")
    assert family.cells() == before


def test_a_change_of_database_needs_a_statement_of_its_own(server, db, family):
    family.put({"a": {"v": 1, "other": 2}})
    before = family.cells()
    db.run(family.definition(TWO, ":key,f:v"))
    with server.fresh_database() as other:
        alter = f"ALTER TABLE t COMMENT 'moved', RENAME {other.database}.t"
        assert "use RENAME TABLE" in db.error(alter)[1]
        db.run(f"RENAME TABLE t TO {other.database}.t")
        assert rows(other) == [("a", 1)]
    assert family.cells() == before


def test_an_alter_never_gives_a_column_the_cell_of_another(db, family):
    db.run(family.definition(f"{TWO}, w INT", ":key,f:v,f:w"))
    db.run("INSERT INTO t VALUES ('a', 10, 20)")
    for change in ("MODIFY v INT AFTER w", "DROP v, ADD x INT"):
        assert "MAPPING" in db.error(f"ALTER TABLE t {change}")[1]
    db.run(f"ALTER TABLE t MODIFY v INT AFTER w, {family.options(':key,f:w,f:v')}")
    db.run("ALTER TABLE t RENAME COLUMN w TO x")
    assert db.rows("SELECT v, x FROM t") == [(10, 20)]
