"""With :qualifier, each cell or each version of one is a row."""

import pytest

from harness.cell_tables import CellTwins

pytestmark = pytest.mark.store("hbase")

DUPLICATE_KEY = 1062
CELL = "k VARBINARY(9), q VARBINARY(9), v VARCHAR(9), PRIMARY KEY (k, q)"
VERSION = "k VARBINARY(9), q VARBINARY(9), ts BIGINT, v VARCHAR(9), PRIMARY KEY (k, q, ts)"


def test_each_cell_is_a_row(db, family):
    family.put({"a": {"x": "old"}}, 1000)
    family.put({"a": {"x": 1, "y": 2, "": 0}, "b": {"x": 3}})
    db.run(family.definition(CELL, ":key,:qualifier,f:"))
    assert db.rows("SELECT * FROM t ORDER BY k, q") == [
        (b"a", b"", "0"),
        (b"a", b"x", "1"),
        (b"a", b"y", "2"),
        (b"b", b"x", "3"),
    ]
    assert db.error("INSERT INTO t VALUES ('a', 'y', '')")[0] == DUPLICATE_KEY
    assert "null" in db.error("INSERT INTO t VALUES ('a', 'n', NULL)")[1].lower()
    db.run("INSERT INTO t VALUES ('a', 'z', '4')")
    db.run("DELETE FROM t WHERE k = 'a' AND q <= 'x'")
    db.run("UPDATE t SET q = 'w', v = '5' WHERE k = 'b'")
    assert family.scan() == {b"a": {"y": b"2", "z": b"4"}, b"b": {"w": b"5"}}


def test_a_prefix_keeps_to_its_cells(db, family):
    family.put({"a": {"tag_x": 1, "tag": 2, "u": 3}})
    db.run(family.definition(CELL, ":key,:qualifier,f:tag_.*"))
    assert db.rows("SELECT * FROM t") == [(b"a", b"tag_x", "1")]
    assert db.rows("SELECT * FROM t WHERE k = 'a' AND q = 'u'") == []
    assert "tag_" in db.error("INSERT INTO t VALUES ('a', 'u', '')")[1]
    db.run("DELETE FROM t")
    assert family.scan() == {b"a": {"tag": b"2", "u": b"3"}}


@pytest.fixture
def versions(db, family):
    for stamp in (1000, 2000, 3000):
        family.put({"a": {"x": stamp}}, stamp)
    db.run(family.definition(VERSION, ":key,:qualifier,:timestamp,f:"))

    def agreed():
        stored = [(cell.timestamp, cell.value.decode()) for cell in family.cells()]
        assert db.rows("SELECT ts, v FROM t ORDER BY k, q, ts DESC") == stored
        return stored

    return agreed


def test_each_version_is_a_row(db, versions):
    assert versions() == [(3000, "3000"), (2000, "2000"), (1000, "1000")]
    assert db.error("INSERT INTO t VALUES ('a', 'x', 2000, '')")[0] == DUPLICATE_KEY
    db.run("INSERT INTO t VALUES ('a', 'x', 1500, 'between')")
    db.run("UPDATE t SET v = 'changed' WHERE ts = 1000")
    db.run("DELETE FROM t WHERE k = 'a' AND q = 'x' AND ts = 2000")
    db.run("UPDATE t SET ts = 4000 WHERE ts = 3000")
    assert versions() == [(4000, "3000"), (1500, "between"), (1000, "changed")]


def test_a_deleted_version_cannot_be_written_again(db, versions):
    db.run("DELETE FROM t WHERE ts = 2000")
    assert "timestamp" in db.error("INSERT INTO t VALUES ('a', 'x', 2000, 'hidden')")[1]
    db.run("REPLACE INTO t VALUES ('a', 'x', 3000, 'replaced')")
    for statement in ("BEGIN", "DELETE FROM t WHERE ts = 1000"):
        db.run(statement)
    db.run("INSERT INTO t VALUES ('a', 'x', 1000, 'back')")
    db.run("COMMIT")
    assert versions() == [(3000, "replaced"), (1000, "back")]


def test_nothing_is_written_below_what_the_shell_deleted(db, shell, family, versions):
    shell.run(f"deleteall '{family.table}', 'a', '{family.name}:x', 2500")
    assert "timestamp" in db.error("INSERT INTO t VALUES ('a', 'x', 2400, 'hidden')")[1]
    db.run("INSERT INTO t VALUES ('a', 'x', 2600, 'shown')")
    assert versions() == [(3000, "3000"), (2600, "shown")]


def test_versions_are_searched_as_on_innodb(db, family):
    twins = CellTwins(db, VERSION, family.options(":key,:qualifier,:timestamp,f:"))
    twins.run(
        "INSERT INTO {t} SELECT ELT(1 + seq % 3, 'a', 'ab', 'c'), seq % 11, 1000 + seq, seq"
        " FROM seq_1_to_200"
    )
    for where in (
        "TRUE",
        "k = 'a'",
        "k > 'a'",
        "k = 'ab' AND q = '1'",
        "k = 'ab' AND q LIKE '1%'",
        "k = 'c' AND q > '5'",
        "k = 'a' AND q = '3' AND ts > 1036",
        "k = 'a' AND q = '3' AND ts = 1036",
        "k IN ('a', 'c') AND q = '3' AND ts <= 1069",
        "ts BETWEEN 1010 AND 1020",
    ):
        for order in ("k, q, ts", "k DESC, q DESC, ts DESC", "k, q, ts DESC", "ts DESC LIMIT 3"):
            assert twins.rows(f"SELECT * FROM {{t}} WHERE {where} ORDER BY {order}")
    twins.rows("SELECT k, q, MAX(ts), COUNT(*) FROM {t} GROUP BY k, q")
    twins.rows("SELECT MIN(ts), MAX(ts) FROM {t} WHERE k = 'a' AND q = '3'")
    twins.run("DELETE FROM {t} WHERE ts % 2 = 0")
    twins.checksum()
