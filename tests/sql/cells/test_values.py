"""Cells are readable, can be written by others, and give every value back exactly."""

import struct

import pytest

from harness import edge_values, row_keys
from harness.cell_tables import CELLS, CellTwins, hbase_table
from harness.twins import ORACLE, SUBJECT

pytestmark = pytest.mark.store("hbase")

ZONE = "+02:00"
BINARY = "STORAGE_TYPE='BINARY'"
UUID = "ffffffff-0000-1000-8000-000000000001"
# A column's type, a value in ZONE, and its cell.
FORMS = [
    ("INT", "-42", b"-42"),
    ("BIGINT", -(2**63), b"-9223372036854775808"),
    ("BIGINT UNSIGNED", 2**64 - 1, b"18446744073709551615"),
    ("BOOLEAN", "TRUE", b"1"),
    ("BIT(9)", "b'100000001'", b"257"),
    ("YEAR", "2016", b"2016"),
    ("DECIMAL(6,3)", "2.55", b"2.550"),
    ("DECIMAL(10,8)", "-0.0000001", b"-0.00000010"),
    ("DECIMAL(30,0)", "100", b"100"),
    ("DOUBLE", "5", b"5.0"),
    ("DOUBLE", "0.001", b"0.001"),
    ("DOUBLE", "0.0001", b"1.0E-4"),
    ("DOUBLE", "9999999", b"9999999.0"),
    ("DOUBLE", "-1e7", b"-1.0E7"),
    ("DOUBLE", "0.30000000000000004e0", b"0.30000000000000004"),
    ("FLOAT", "0.1", b"0.1"),
    ("FLOAT", "1234567", b"1234567.0"),
    ("FLOAT", "-1e-60", b"-0.0"),
    ("DATE", "'2016-01-13'", b"2016-01-13"),
    ("DATE", "'0000-00-00'", b"0000-00-00"),
    ("TIME", "'05:00:50'", b"05:00:50"),
    ("TIME(2)", "'-838:00:00.5'", b"-838:00:00.50"),
    ("DATETIME", "'2016-01-13 05:00:50'", b"2016-01-13 05:00:50"),
    ("DATETIME(3)", "'2016-01-13 05:00:50.12'", b"2016-01-13 05:00:50.120"),
    ("TIMESTAMP(1)", "'2016-01-13 01:00:50.5'", b"2016-01-12 23:00:50.5"),
    ("VARCHAR(9)", "'é😀 '", "é😀 ".encode()),
    ("VARCHAR(9)", "''", b""),
    ("CHAR(9)", "'a'", b"a"),
    ("VARCHAR(9) CHARSET latin1", "'é'", "é".encode()),
    ("CHAR(9) CHARSET utf16", "'中'", "中".encode()),
    ("VARCHAR(9) CHARSET gbk", "x'a140'", b"\xff\xa1\x40"),
    ("TEXT COMPRESSED", "REPEAT('ab', 200)", b"ab" * 200),
    ("JSON", """'{"a":  1}'""", b'{"a":  1}'),
    ("ENUM('x','é') CHARSET latin1", "'é'", "é".encode()),
    ("SET('x','y','z')", "'z,x'", b"x,z"),
    ("UUID", f"'{UUID}'", UUID.encode()),
    ("INET4", "'10.0.0.1'", b"10.0.0.1"),
    ("INET6", "'2001:db8::1'", b"2001:db8::1"),
    ("VARBINARY(9)", "x'ff0041'", b"\xff\0A"),
    ("BINARY(3)", "'a'", b"a\0\0"),
    ("BLOB", "x'ff'", b"\xff"),
    ("POINT", "POINT(1, 2)", struct.pack("<IBIdd", 0, 1, 1, 1, 2)),
    (f"TINYINT {BINARY}", "-2", b"\xfe"),
    (f"SMALLINT {BINARY}", "258", b"\1\2"),
    (f"MEDIUMINT {BINARY}", "-2", b"\xff\xff\xff\xfe"),
    (f"INT UNSIGNED {BINARY}", 2**32 - 2, b"\xff\xff\xff\xfe"),
    (f"BIGINT {BINARY}", "-2", struct.pack(">q", -2)),
    (f"FLOAT {BINARY}", "-1.5", struct.pack(">f", -1.5)),
    (f"DOUBLE {BINARY}", "0.1", struct.pack(">d", 0.1)),
]
each_form = pytest.mark.parametrize(
    "place", range(len(FORMS)), ids=[kind.replace(" ", "_") for kind, _, _ in FORMS]
)


def key(number):
    return row_keys.part("INT", number)


@pytest.fixture(scope="module")
def forms(scene, shell):
    """SQL writes row 1 and an empty row 3, and the shell row 2. Gives the shell's scan."""
    columns = ", ".join(f"c{place} {kind} NULL" for place, (kind, _, _) in enumerate(FORMS))
    scene.run(f"SET time_zone = '{ZONE}'")
    scene.run(f"CREATE TABLE forms (id INT PRIMARY KEY, {columns}) {CELLS}")
    scene.run(f"INSERT INTO forms VALUES (1, {', '.join(str(value) for _, value, _ in FORMS)})")
    scene.run("INSERT INTO forms (id) VALUES (3)")
    table = hbase_table(scene, "forms")
    cells = {f"cf:c{place}": cell for place, (_, _, cell) in enumerate(FORMS)}
    shell.put(table, {key(2): {"cf:id": 2, **cells}})
    return shell.scan(table)


@each_form
def test_the_shell_reads_what_sql_wrote(forms, place):
    assert forms[key(1)][f"cf:c{place}"] == FORMS[place][2]


@each_form
@pytest.mark.usefixtures("forms")
def test_sql_reads_what_the_shell_wrote(scene, place):
    kind, value, _ = FORMS[place]
    scene.run(f"CREATE OR REPLACE TEMPORARY TABLE plain (c{place} {kind.removesuffix(BINARY)})")
    scene.run(f"INSERT INTO plain VALUES ({value})")
    shown = edge_values.exact_form(f"c{place}", kind.lower())
    expected = scene.value(f"SELECT {shown} FROM plain")
    assert scene.rows(f"SELECT {shown} FROM forms") == [(expected,), (expected,), (None,)]


def test_null_is_no_cell(forms):
    assert forms[key(3)] == {"cf:id": b"3"}


@pytest.fixture(scope="module")
def strict(scene):
    scene.run(
        f"CREATE TABLE strict (id INT PRIMARY KEY, needed INT NOT NULL, tiny TINYINT, packed INT"
        f" {BINARY}, price DECIMAL(4,2), ratio DOUBLE, day DATE, word VARCHAR(3), latin TEXT"
        " CHARSET latin1, size ENUM('s','m'), doubled BIGINT AS (needed * 2) VIRTUAL,"
        f" tripled BIGINT AS (needed * 3) STORED) {CELLS}"
    )
    return hbase_table(scene, "strict")


MISFITS = [
    ("tiny", "oops"),
    ("tiny", "128"),
    ("tiny", ""),
    ("tiny", "1.5"),
    ("packed", "12"),
    ("price", "100.00"),
    ("price", "1.005"),
    ("ratio", "NaN"),
    ("ratio", "1x"),
    ("day", "2016-13-01"),
    ("day", "2016-01-13 05:00:50"),
    ("word", "four"),
    ("word", b"a\xc3"),
    ("latin", "中"),
    ("size", "xl"),
]


@pytest.mark.parametrize(("column", "cell"), MISFITS)
def test_a_cell_that_does_not_fit_is_an_error(scene, shell, strict, column, cell):
    number = 100 + MISFITS.index((column, cell))
    shell.put(strict, {key(number): {"cf:id": number, "cf:needed": 1, f"cf:{column}": cell}})
    assert column in scene.error(f"SELECT {column} FROM strict WHERE id = {number}")[1]
    assert scene.value(f"SELECT needed FROM strict WHERE id = {number}") == 1


def test_a_not_null_column_needs_its_cell(scene, shell, strict):
    shell.put(strict, {key(50): {"cf:id": 50}})
    assert "needed" in scene.error("SELECT needed FROM strict WHERE id = 50")[1]


def test_only_a_stored_generated_column_has_a_cell(scene, shell, strict):
    scene.run("INSERT INTO strict (id, needed) VALUES (1, 5)")
    assert shell.scan(strict)[key(1)] == {"cf:id": b"1", "cf:needed": b"5", "cf:tripled": b"15"}
    assert scene.value("SELECT doubled FROM strict WHERE id = 1") == 10


def test_a_wrong_key_cell_never_changes_another_row(scene, shell, strict):
    scene.run("INSERT INTO strict (id, needed) VALUES (8, 8)")
    shell.put(strict, {key(7): {"cf:id": 8, "cf:needed": 7, "cf:tripled": 21}})
    for change in ("DELETE FROM strict", "UPDATE strict SET tiny = 1"):
        assert "row key" in scene.error(f"{change} WHERE id BETWEEN 6 AND 9 AND needed = 7")[1]
    assert scene.rows("SELECT needed, tiny FROM strict WHERE id = 8") == [(8, None)]


def test_a_cell_or_a_row_too_large_for_hbase_is_refused(db):
    names = [f"c{number}" for number in range(11)]
    db.run(f"CREATE TABLE t ({' LONGBLOB, '.join(names)} LONGBLOB) {CELLS}")
    most = 10 * 2**20 - 200
    assert "10 MiB" in db.error(f"INSERT INTO t SET c0 = REPEAT('x', {most + 200})")[1]
    every = ", ".join(f"{name} = REPEAT('x', {most})" for name in names)
    assert "100 MiB" in db.error(f"INSERT INTO t SET {every}")[1]
    db.run(f"INSERT INTO t SET c0 = REPEAT('x', {most})")
    assert db.value("SELECT LENGTH(c0) FROM t") == most


def test_edge_values_survive_every_layout(db):
    edge_values.lenient(db)
    types = edge_values.SCALARS | edge_values.MARIADB_SCALARS | edge_values.LONG
    edge_values.create_wide_table(db, types | edge_values.SHAPES, "ENGINE=InnoDB")
    read = edge_values.exact_reader(db, "t")
    expected = read(db, "t"), db.checksum("t")
    for change in (CELLS, "LAYOUT=PACKED", f"LAYOUT=CELLS {BINARY}"):
        db.run(f"ALTER TABLE t {change}")
        assert (read(db, "t"), db.checksum("t")) == expected, change
    db.run("ALTER TABLE t ENGINE=InnoDB")
    assert (read(db, "t"), db.checksum("t")) == expected


def test_every_character_set_keeps_its_bytes(db):
    sets = [name for name, *_ in db.rows("SHOW CHARACTER SET")]
    columns = ", ".join(f"in_{name} VARCHAR(4) CHARSET {name}" for name in sets)
    twins = CellTwins(db, f"id INT PRIMARY KEY, {columns}")
    characters = ", ".join(f"CHAR(seq USING {name})" for name in sets)
    # The last ones are UTF-8's surrogates, which MariaDB lets in.
    for codes in ("0_to_255", "256_to_65535_step_127", "15573120_to_15573122"):
        db.run(f"INSERT IGNORE INTO {ORACLE} SELECT seq, {characters} FROM seq_{codes}")
    db.run(f"INSERT INTO {SUBJECT} SELECT * FROM {ORACLE}")
    twins.rows(f"SELECT {', '.join(f'HEX(in_{name})' for name in sets)} FROM {{t}} ORDER BY id")
    twins.checksum()
