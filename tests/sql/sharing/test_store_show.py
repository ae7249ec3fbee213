"""`coldbase store show` reads rows with no MariaDB, and prints what InnoDB would."""

import json
import struct

import pytest

from harness import store_command
from harness.cell_tables import CELLS
from harness.edge_values import LONG, SCALARS, lenient

# MariaDB pads these with zeros, or gives their bytes.
AS_NUMBERS = ("BIT", "YEAR", "INT(8) ZEROFILL")
TYPES = SCALARS | LONG
# Its value 0 has no label, so it has no text.
TYPES.pop(next(name for name in TYPES if name.startswith("ENUM('z'")))


def shown(server, db, table, *flags):
    name = f"{db.database}.{table}"
    return json.loads(
        store_command.run("show", name, *store_command.of(server), "--json", *flags).output
    )


def as_number(column_type, text):
    number = float(text)
    return struct.pack("f", number) if column_type.startswith("FLOAT") else number


def check_column(db, number, column_type, values):
    column = f"c{number}"
    if column_type.startswith(("FLOAT", "DOUBLE")):
        exact = db.rows(f"SELECT CAST({column} AS DOUBLE) FROM oracle ORDER BY id")
        for value, (wanted,) in zip(values, exact, strict=True):
            assert (value is None) == (wanted is None), column_type
            assert value is None or as_number(column_type, value) == as_number(column_type, wanted)
        return
    text = f"{column} + 0" if column_type.startswith(AS_NUMBERS) else column
    rows = db.rows(f"SELECT CONVERT({text} USING utf8mb4), HEX({column}) FROM oracle ORDER BY id")
    may_be_bytes = any(word in column_type for word in ("BINARY", "BLOB", ") CHARSET"))
    for value, (wanted, digits) in zip(values, rows, strict=True):
        if may_be_bytes and value is not None and value.startswith("0x"):
            assert value == f"0x{digits.lower()}", column_type
        else:
            assert value == wanted, column_type


@pytest.mark.store("hbase")
@pytest.mark.parametrize("engine", ["ENGINE=HBASE", CELLS])
def test_every_type_is_shown_as_innodb_has_it(server, db, engine):
    lenient(db)
    columns = ", ".join(f"c{number} {name} NULL" for number, name in enumerate(TYPES))
    db.run(f"CREATE TABLE oracle (id INT PRIMARY KEY, {columns}) ENGINE=InnoDB")
    for row in range(9):
        values = [str(some[row]) if row < len(some) else "NULL" for some in TYPES.values()]
        db.run(f"INSERT INTO oracle VALUES ({row}, {', '.join(values)})")
    db.run(f"CREATE TABLE t (id INT PRIMARY KEY, {columns}) {engine}")
    db.run("INSERT INTO t SELECT * FROM oracle")
    ids, *others = zip(*shown(server, db, "t")["rows"], strict=True)
    assert ids == tuple("012345678")
    for number, (column_type, values) in enumerate(zip(TYPES, others, strict=True)):
        check_column(db, number, column_type, values)


def test_a_backup_shows_columns_as_they_are_after_instant_alters(server, db, tmp_path):
    for statement in (
        "CREATE TABLE t (id INT PRIMARY KEY, a VARCHAR(9) COLLATE latin1_bin NOT NULL,"
        " v INT AS (id * 2) VIRTUAL) ENGINE=HBASE PARTITION BY HASH (id) PARTITIONS 2",
        "INSERT INTO t (id, a) VALUES (1, 'one'), (2, 'two'), (3, 'three'), (4, 'four')",
        "ALTER TABLE t ADD gone INT DEFAULT 7 FIRST",
        "ALTER TABLE t DROP gone, ADD d DECIMAL(4,1) DEFAULT -1.5 AFTER id, ADD KEY (a)",
        "ALTER TABLE t RENAME COLUMN a TO word",
        "DELETE FROM t WHERE id = 4",
    ):
        db.run(statement)
    backup, name = tmp_path / "backup.sqlite", f"{db.database}.t"
    source = store_command.of(server, "from")
    store_command.run("copy", *source, f"--to={backup}", f"--table={name}", "--execute")
    assert store_command.run("show", name, f"--store={backup}", "--limit=2").output == (
        "COLUMN  TYPE     NULL  COLLATION\n"
        "id      int      NO\n"
        "d       decimal  YES\n"
        "word    varchar  NO    latin1_bin\n"
        "\n"
        "id  d     word\n"
        "2   -1.5  two\n"
        "1   -1.5  one\n"
    )
    assert shown(server, db, "t", "--limit=0")["rows"] == []


@pytest.mark.store("hbase")
def test_a_mapped_table_shows_values_and_not_their_cells(server, db):
    db.run(
        "CREATE TABLE t (id INT PRIMARY KEY, n BIGINT, bytes VARBINARY(9), note TEXT)"
        f" {CELLS} MAPPING=':key,f:n#b,f:bytes,f:note'"
    )
    db.run("INSERT INTO t VALUES (7, -2, x'00ff', 'é')")
    assert shown(server, db, "t")["rows"] == [["7", "-2", "0x00ff", "é"]]


def test_a_value_cannot_steer_the_terminal(server, db):
    db.run("CREATE TABLE t (a TEXT CHARSET utf8mb4) ENGINE=HBASE")
    db.run("INSERT INTO t VALUES (%s)", ["\x1b[2J\n\x9b"])
    output = store_command.run("show", f"{db.database}.t", *store_command.of(server)).output
    assert output.splitlines()[-1] == r"\x1b[2J\n\u009b"


def test_a_missing_table_is_named(server, db):
    db.run("CREATE TABLE t (a INT) ENGINE=HBASE")
    errors = store_command.refusal("show", "no.such", *store_command.of(server))
    assert "the store has no table no.such" in errors


@pytest.mark.store("embedded")
def test_types_have_the_names_that_innodb_gives_them(server, db):
    types = [*TYPES, "TINYTEXT", "TEXT", "MEDIUMTEXT", "LONGTEXT", "JSON", "TEXT COMPRESSED"]
    types += ["BLOB", "BINARY(3)", "VARBINARY(3)", "VARBINARY(3) COMPRESSED", "POINT"]
    columns = ", ".join(f"c{number} {name} NULL" for number, name in enumerate(types))
    db.run(f"CREATE TABLE oracle ({columns}) ENGINE=InnoDB")
    db.run(f"CREATE TABLE t ({columns}) ENGINE=HBASE")
    wanted = db.rows(
        "SELECT data_type FROM information_schema.columns"
        " WHERE table_schema = DATABASE() AND table_name = 'oracle' ORDER BY ordinal_position"
    )
    found = [column["type"] for column in shown(server, db, "t")["columns"]]
    assert [name.removesuffix(" unsigned") for name in found] == [name for (name,) in wanted]
