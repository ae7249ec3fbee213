"""The CREATE TABLE that an import prints runs, and reads back what the source holds."""

import pytest

from harness.edge_values import LONG, MARIADB_SCALARS, SCALARS, SHAPES, lenient, short_name

pytestmark = pytest.mark.store("hbase")

TYPES = {
    **SCALARS,
    **MARIADB_SCALARS,
    **LONG,
    **SHAPES,
    "TINYINT(1)": [0, 1, 2, -128],
    "TINYINT(1) UNSIGNED": [0, 1, 255],
    "BIT(7)": [0, 1, 127],
    "DECIMAL(9,8) UNSIGNED ZEROFILL": [0, "0.00000010", 9],
    "TIME": ["'05:00:50'"],
    "DATETIME(3)": ["'2016-01-13 05:00:50.120'", "'2016-01-13 05:00:00'"],
    # Without the character that Unicode lacks.
    "VARCHAR(20) CHARSET gbk": ["x'bf5c'", "x'bf5c27'", "x'd6d0cec4'", "'?'"],
}


def comparable(name, column_type):
    """What to select from the source and from the mapped table."""
    if column_type in SHAPES or "BINARY" in column_type or "BLOB" in column_type:
        return f"HEX({name})", f"UPPER(REPLACE({name}, ' ', ''))"
    if column_type.startswith(("DATE", "TIMESTAMP")):
        return f"IF({name} + 0 = 0, NULL, CONCAT({name}))", f"CONCAT({name})"
    if column_type.startswith("FLOAT"):
        return (f"{name} * 1e0",) * 2
    return (f"{name} + 0" if column_type == "YEAR" else name,) * 2


@pytest.mark.parametrize("plain_decimals", ["true", "false"])
def test_every_type_comes_back(db, importer, plain_decimals):
    lenient(db)
    columns = ", ".join(f"c{n} {name} NULL" for n, name in enumerate(TYPES))
    db.run(f"CREATE TABLE t (id INT PRIMARY KEY, {columns})")
    for n in range(max(map(len, TYPES.values())) + 1):
        row = ",".join(str(values[n]) if n < len(values) else "NULL" for values in TYPES.values())
        db.run(f"INSERT INTO t VALUES ({n}, {row})")
    importer.with_parameters("sessionVariables=time_zone='+00:00'")
    setting = f"-Dsqoop.bigdecimal.format.string={plain_decimals}"
    mapped = importer.run_and_map("--table=t", "--validate", setting)

    found, wanted = {}, {}
    for n, column_type in enumerate(TYPES):
        theirs, ours = comparable(f"c{n}", column_type)
        name = f"c{n} {short_name(column_type)}"
        wanted[name] = db.rows(f"SELECT id, {theirs} FROM t ORDER BY id")
        found[name] = db.rows(f"SELECT id, {ours} FROM {mapped} ORDER BY id")
    assert found == wanted


KEYS = [
    ("a BIGINT UNSIGNED", "(0), (9), (10), (18446744073709551615)", None),
    ("a INT(5) ZEROFILL", "(0), (7)", None),
    ("a BOOLEAN", "(0), (1), (5)", None),
    ("a VARCHAR(9) COLLATE utf8mb4_nopad_bin", "('a'), ('A'), ('a '), ('_'), ('😀')", None),
    ("a INT, b DATE, c VARCHAR(9)", "(-1, '2016-01-13', 'x_y'), (1, '2016-01-13', '')", None),
    ("a DECIMAL(5,2), b TIME", "(-1.5, '-01:00:00')", [("-1.50", "-01:00:00")]),
    ("a INT, b DATETIME", "(1, '2016-01-13 05:00:50')", [(1, "2016-01-13 05:00:50.0")]),
    ("a VARCHAR(9), b INT", "('x_y', 1)", [("x_y_1",)]),
    ("a VARBINARY(2)", "(x'00ff')", [("00 ff",)]),
]


@pytest.mark.parametrize(("columns", "rows", "as_text"), KEYS, ids=[key[0] for key in KEYS])
def test_a_table_of_key_columns_alone_comes_back(db, importer, columns, rows, as_text):
    db.run(f"CREATE TABLE t ({columns})")
    db.run(f"INSERT INTO t VALUES {rows}")
    names = [name for name, *_ in db.rows("SHOW COLUMNS FROM t")]
    mapped = importer.run_and_map("--table=t", "--validate", "--hbase-row-key", ",".join(names))
    keys = [row[:-1] for row in db.rows(f"SELECT * FROM {mapped}")]
    assert sorted(keys) == sorted(as_text or db.rows("SELECT * FROM t"))

    parts = [name for name, *_ in db.rows(f"SHOW COLUMNS FROM {mapped}")][:-1]
    equal = " AND ".join(f"{part} = %s" for part in parts)
    for key in keys:
        assert db.value(f"SELECT COUNT(*) FROM {mapped} WHERE {equal}", key) == 1


def test_add_row_key_makes_cells_of_the_key_columns_too(db, importer):
    db.run("CREATE TABLE t (a INT, row_key VARCHAR(9), v INT)")
    db.run("INSERT INTO t VALUES (1, 'x', 7)")
    flags = ("--hbase-row-key=a,row_key", "-D", "sqoop.hbase.add.row.key=true")
    mapped = importer.run_and_map("--table=t", *flags)
    assert importer.cells() == {"1_x": {"a": "1", "row_key": "x", "v": "7"}}
    assert db.rows(f"SELECT * FROM {mapped}") == [("1_x", 1, "x", 7)]


def test_odd_names_stay_names(db, importer):
    spelled = ["select", "a b", "it's", 'q"', "b`t", "größe", "a.b", "x'); --", "$CONDITIONS"]
    unspelled = ["a,b", "a:b", "a#b", "a\\", "a.*", "a\nDROP TABLE t"]
    columns = ", ".join("`{}` FLOAT".format(n.replace("`", "``")) for n in spelled + unspelled)
    db.run(f"CREATE TABLE `o'd``d` (`i``d` INT PRIMARY KEY, {columns})")
    values = [float(n) for n in range(len(spelled + unspelled))]
    db.run(f"INSERT INTO `o'd``d` SELECT seq, {str(values)[1:-1]} FROM seq_1_to_8")
    increment = ("--incremental=append", "--check-column=i`d")
    mapped = importer.run_and_map("--table=o'd`d", "--validate", *increment)

    cells = dict(zip(spelled + unspelled, map(str, values), strict=True))
    assert importer.cells() == {str(n): cells for n in range(1, 9)}
    assert db.rows(f"SELECT * FROM {mapped} WHERE `i``d` = 3") == [(3, *values[: len(spelled)])]


def test_a_table_of_many_long_columns_fits_into_the_statement(db, importer):
    columns = ", ".join(f"c{n} VARCHAR(255) CHARSET latin1 DEFAULT '{n}'" for n in range(200))
    db.run(f"CREATE TABLE t (id INT PRIMARY KEY, {columns}) ENGINE=Aria")
    db.run("INSERT INTO t (id) VALUES (1)")
    mapped = importer.run_and_map("--table=t")
    assert db.rows(f"SELECT * FROM {mapped}") == db.rows("SELECT * FROM t")
