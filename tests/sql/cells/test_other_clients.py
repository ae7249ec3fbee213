"""What other HBase clients write is not lost to an ALTER, and does not hide SQL's writes."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import row_keys, waiting
from harness.cell_tables import CELLS, hbase_table
from harness.hbase_shell import literal

pytestmark = pytest.mark.store("hbase")

NOT_SUPPORTED = 1235
COPIES = [
    "ALTER TABLE {} ADD INDEX (n)",
    "CREATE INDEX by_n ON {} (n)",
    "ALTER TABLE {} FORCE",
    "ALTER TABLE {} MODIFY n BIGINT, ORDER BY n",
    "ALTER TABLE {} ENGINE=InnoDB",
    "ALTER TABLE {} LAYOUT=PACKED, VERSIONS=DEFAULT",
]


def key(id_):
    return row_keys.part("INT", id_)


def in_seconds(seconds):
    return int((time.time() + seconds) * 1000)


def assert_refused(db, shell, table, statements, why):
    before = shell.cells(table, versions=10)
    for statement in statements:
        code, message = db.error(statement)
        assert (code, why in message, "INSERT ... SELECT" in message) == (NOT_SUPPORTED, True, True)
    assert shell.cells(table, versions=10) == before


def test_a_copy_is_refused_until_it_would_lose_no_cell(db, shell):
    db.run(f"CREATE TABLE t (id INT PRIMARY KEY, n INT) {CELLS} VERSIONS=3")
    db.run("INSERT INTO t VALUES (1, 1), (2, 2)")
    table, copies = hbase_table(db, "t"), [statement.format("t") for statement in COPIES]
    shell.put(table, {key(2): {"cf:theirs": "kept"}})
    assert_refused(db, shell, table, copies, "theirs")
    shell.run(f"deleteall '{table}', {literal(key(2))}, 'cf:theirs'")
    shell.put(table, {key(1): {"cf:n": 5}})
    assert_refused(db, shell, table, copies, "VERSIONS=1")
    db.run("ALTER TABLE t VERSIONS=1")
    db.run(copies[0])
    assert db.rows("SELECT * FROM t FORCE INDEX (n) WHERE n > 0") == [(2, 2), (1, 5)]


def test_a_copy_of_a_partition_or_of_a_mapped_table_is_refused_too(db, shell):
    db.run(f"CREATE TABLE p (id INT PRIMARY KEY, n INT) {CELLS} PARTITION BY HASH (id)")
    db.run(f"CREATE TABLE m (id VARBINARY(9) PRIMARY KEY, n INT) {CELLS} MAPPING=':key,cf:n'")
    for name, statement in [("p", "REBUILD PARTITION p0"), ("p", "FORCE"), ("m", "ENGINE=InnoDB")]:
        table = hbase_table(db, name)
        shell.put(table, {"their row": {"cf:theirs": "kept"}})
        assert_refused(db, shell, table, [f"ALTER TABLE {name} {statement}"], "theirs")


@pytest.mark.parametrize(("options", "behind_s"), [("", 0), ("TTL=1000", 0), ("TTL=1000", 600)])
def test_a_copy_fails_if_another_client_writes_meanwhile(server, db, shell, options, behind_s):
    db.run(f"CREATE TABLE t (id INT PRIMARY KEY, n INT) {CELLS} {options}")
    db.run("INSERT INTO t VALUES (1, 1)")
    table = hbase_table(db, "t")
    waits = "SELECT id FROM information_schema.processlist WHERE state LIKE '%metadata lock'"
    with ThreadPoolExecutor() as pool, server.connect(db.database) as reader:
        reader.run("BEGIN")
        reader.rows("SELECT * FROM t")
        altering = pool.submit(db.error, "ALTER TABLE t ADD INDEX (n)")
        waiting.until(lambda: reader.rows(waits), "the rows are copied")
        when = int((time.time() - behind_s) * 1000)
        shell.put(table, {key(2): {"cf:id": 2, "cf:n": 2}}, when)
        reader.run("COMMIT")
        assert "another client" in altering.result()[1]
    assert db.rows("SELECT * FROM t") == [(1, 1), (2, 2)]


def test_cells_that_expire_during_a_copy_are_not_taken_for_a_write(server, db, shell):
    db.run(f"CREATE TABLE t (id INT PRIMARY KEY, n INT) {CELLS} TTL=1000")
    db.run("INSERT INTO t VALUES (1, 1)")
    table = hbase_table(db, "t")
    waits = "SELECT id FROM information_schema.processlist WHERE state LIKE '%metadata lock'"
    shell.put(table, {key(2): {"cf:id": 2, "cf:n": 2}}, int((time.time() - 995) * 1000))
    with ThreadPoolExecutor() as pool, server.connect(db.database) as reader:
        reader.run("BEGIN")
        reader.rows("SELECT * FROM t")
        altering = pool.submit(db.run, "ALTER TABLE t ENGINE=InnoDB")
        waiting.until(lambda: reader.rows(waits), "the rows are copied")
        waiting.until(lambda: key(2) not in shell.scan(table), "the row has expired")
        reader.run("COMMIT")
        altering.result()
    assert (1, 1) in db.rows("SELECT * FROM t")


@pytest.mark.parametrize(
    "change", ["DELETE FROM t WHERE id = 1", "UPDATE t SET id = 3 WHERE id = 1"]
)
def test_removing_a_row_leaves_the_cells_of_other_clients(db, shell, change):
    columns = "(id INT PRIMARY KEY, n INT, m INT, KEY (n))"
    db.run(f"CREATE TABLE t {columns} {CELLS}")
    db.run(f"CREATE TABLE twin {columns} ENGINE=InnoDB")
    table = hbase_table(db, "t")

    def on_both(statement):
        db.run(statement)
        db.run(statement.replace(" t ", " twin "))
        for query in ("* FROM {} ORDER BY id", "m FROM {} ORDER BY id", "* FROM {} WHERE id = 1"):
            assert db.rows("SELECT " + query.format("t")) == db.rows(
                "SELECT " + query.format("twin")
            )

    on_both("INSERT INTO t VALUES (1, 1, 1), (2, 2, 2)")
    shell.put(table, {key(1): {"cf:theirs": "kept"}})
    on_both(change)
    assert list(shell.scan(table)[key(1)]) == ["cf:theirs"]
    assert db.rows("CHECK TABLE t")[-1][-1] == "OK"
    on_both("INSERT INTO t VALUES (1, NULL, NULL)")


class Ahead:
    """A client whose clock is ahead, and by more at each write than SQL has had to catch up."""

    def __init__(self, shell, table):
        self._shell, self._table, self._seconds = shell, table, 10

    def _timestamp(self):
        self._seconds += 3
        return in_seconds(self._seconds)

    def delete(self, row, column=None):
        which = f"'{column}'" if column else "nil"
        self._shell.run(f"deleteall '{self._table}', {literal(row)}, {which}, {self._timestamp()}")

    def put(self, row, column, value):
        self._shell.put(self._table, {row: {column: value}}, self._timestamp())


@pytest.mark.parametrize("mapped", [False, True], ids=["native", "mapped"])
def test_no_marker_or_cell_that_is_ahead_hides_a_write(db, shell, mapped):
    mapping = "MAPPING=':key,cf:n,cf:m'" if mapped else ""
    db.run(f"CREATE TABLE t (id INT PRIMARY KEY, n INT, m INT) {CELLS} {mapping}")
    row = str if mapped else key
    other = Ahead(shell, hbase_table(db, "t"))

    other.delete(row(1))
    db.run("INSERT INTO t VALUES (1, 1, NULL)")
    assert db.rows("SELECT * FROM t") == [(1, 1, None)]

    other.delete(row(1), "cf:m")
    db.run("UPDATE t SET m = 2")
    assert db.rows("SELECT * FROM t") == [(1, 1, 2)]

    other.delete(row(2))
    db.run("UPDATE t SET id = 2")
    assert db.rows("SELECT * FROM t") == [(2, 1, 2)]

    # The cell arrives after the statement has read the row.
    db.run("BEGIN")
    db.run("DELETE FROM t")
    other.put(row(2), "cf:n", 7)
    db.run("COMMIT")
    assert db.rows("SELECT * FROM t") == []

    other.delete(row(57))
    db.run("INSERT INTO t SELECT seq, seq, seq FROM seq_1_to_100")
    assert db.value("SELECT COUNT(n) FROM t") == 100


def test_a_write_that_cannot_be_made_visible_fails(db, shell):
    db.run(f"CREATE TABLE t (id INT PRIMARY KEY) {CELLS}")
    shell.run(f"deleteall '{hbase_table(db, 't')}', {literal(key(50))}, nil, {in_seconds(3600)}")
    assert "ahead" in db.error("INSERT INTO t VALUES (50)")[1]
    assert db.run("INSERT INTO t SELECT seq FROM seq_1_to_100 WHERE seq != 50") == 99
    db.run("OPTIMIZE TABLE t")
    db.run("INSERT INTO t VALUES (50)")
    assert db.value("SELECT COUNT(id) FROM t") == 100


def test_two_mappings_cannot_change_one_cell_in_one_transaction(db, family):
    for table, mapping in [("a", ":key,f:n"), ("b", ":key,f:n"), ("c", ":key,f:other")]:
        db.run(family.definition("id VARBINARY(9) PRIMARY KEY, n INT", mapping, table=table))
    db.run("INSERT INTO a VALUES ('x', 0), ('y', 0)")
    db.run("BEGIN")
    db.run("UPDATE a SET n = n + 1 WHERE id = 'x'")
    db.run("UPDATE b SET n = n + 1 WHERE id = 'x'")
    assert "commit in between" in db.error("COMMIT")[1]
    db.run("BEGIN")
    db.run("UPDATE a SET n = n + 1 WHERE id = 'x'")
    db.run("UPDATE b SET n = n + 2 WHERE id = 'y'")
    db.run("INSERT INTO c VALUES ('x', 3)")
    db.run("COMMIT")
    assert db.rows("SELECT * FROM a") == [(b"x", 1), (b"y", 2)]
