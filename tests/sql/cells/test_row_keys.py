"""Any client can build a row key from the manual, and row keys sort as InnoDB sorts."""

import pytest

from harness import edge_values, row_keys
from harness.cell_tables import CELLS, CellTwins, hbase_table
from harness.twins import SUBJECT

pytestmark = pytest.mark.store("hbase")


def members(kind, count):
    return "{}({})".format(kind, ",".join(f"'m{number}'" for number in range(count)))


BITS = edge_values.INTEGER_BITS
NUMBERS = {
    **{name: [0, -(2 ** (n - 1)), -1, 1, 2 ** (n - 1) - 1] for name, n in BITS.items()},
    **{f"{name} UNSIGNED": [1, 0, 2 ** (n - 1), 2**n - 1] for name, n in BITS.items()},
    **{f"BIT({n})": [0, 1, 2**n - 1] for n in (2, 9, 33, 64)},
    **{members("ENUM", n): [1, 2, n] for n in (3, 300)},
    **{members("SET", n): [0, 1, 2**n - 1] for n in (8, 17, 33)},
    "FLOAT": [0.0, 1.5, -1.5, 2.0**-149, -(2.0**127)],
    "DOUBLE": [0.0, 0.1, -0.1, 5e-324, -1.7976931348623157e308],
    "DECIMAL(5,2)": ["0", "2.55", "-2.55", "999.99", "-0.01"],
    "DECIMAL(4,4)": ["0", "0.9999", "-0.0001"],
    "DECIMAL(18,9)": ["0", "123456789.000000001", "-1"],
    "DECIMAL(19,0)": ["0", "1", "-1", "9" * 19],
    "DECIMAL(65,30)": ["0", "256.000000001", f"-{'9' * 35}.{'9' * 30}"],
    "YEAR": [2024, 0, 1901, 2155],
    "INET4": ["0.0.0.0", "10.0.1.255", "255.255.255.255"],
}
BYTES = [b"a", b"", b"\0\1", b"\1", b"a\0b", b"\2", b"\xff\xff\xff"]
WORDS = ["Ab", "", "a", "a b", " a", "b ", "~!_9"]
OTHERS = {
    "DATE": ["2016-01-13", "0000-00-00", "2024-05-00", "9999-12-31"],
    "DATETIME": ["2016-01-13 05:00:50", "0000-00-00 00:00:00", "9999-12-31 23:59:59"],
    "TIMESTAMP": ["2016-01-13 05:00:50", "1970-01-01 00:00:01", "2038-01-19 03:14:07"],
    "TIME": ["00:00:00", "-838:59:59", "-00:00:01", "838:59:59"],
    **{
        f"{name}({digits})": [f"{whole}.{end}" for end in ("0", "9" * digits, "1".zfill(digits))]
        for name, whole in [
            ("DATETIME", "2016-01-13 05:00:50"),
            ("TIMESTAMP", "2016-01-13 05:00:50"),
            ("TIME", "-01:02:03"),
        ]
        for digits in (1, 3, 6)
    },
    "TIME(2)": ["00:00:00", "-00:00:00.01", "00:00:00.01", "24:00:00.50"],
    "INET6": ["::", "::1", "2001:db8::100", "ffff::ffff"],
    "UUID": [value.strip("'") for value in edge_values.MARIADB_SCALARS["UUID"]],
    "BINARY(3)": BYTES,
    "VARBINARY(9)": [*BYTES, b"a\0", b"\0"],
    "VARCHAR(9) COLLATE utf8mb4_nopad_bin": [*WORDS, "b", "é😀", "a\0", "a\1"],
    "VARCHAR(9) COLLATE utf8mb4_bin": WORDS,
    "VARCHAR(9) COLLATE utf8mb4_general_ci": WORDS,
    "VARCHAR(9) COLLATE latin1_swedish_ci": WORDS,
    "VARCHAR(9) COLLATE ascii_bin": WORDS,
    "CHAR(9) COLLATE utf8mb3_general_ci": WORDS,
    "CHAR(9) COLLATE utf16_bin": WORDS,
}
# The bytes of one weight in WEIGHT_STRING.
WEIGHT_BYTES = {
    "latin1_swedish_ci": 1,
    "utf8mb4_bin": 3,
    "utf8mb4_general_ci": 2,
    "utf8mb4_general_nopad_ci": 2,
    "utf8mb4_unicode_ci": 2,
}


def one_change_each(types):
    """A row of each type's first value, and one more for each other value."""
    first = [values[0] for values in types.values()]
    yield first
    for place, values in enumerate(types.values()):
        yield from ([*first[:place], value, *first[place + 1 :]] for value in values[1:])


@pytest.mark.parametrize(
    ("types", "descending", "buckets"),
    [(NUMBERS, 0, None), (NUMBERS, 1, 3), (OTHERS, 0, 2), (OTHERS, 1, None)],
    ids=["numbers", "numbers_salted", "others_salted", "others"],
)
def test_every_type_in_both_directions(db, shell, types, descending, buckets):
    edge_values.lenient(db)
    down = [place % 2 == descending for place in range(len(types))]
    columns = ", ".join(f"c{place} {kind} NOT NULL" for place, kind in enumerate(types))
    key = ", ".join(f"c{place} {'DESC' if it else 'ASC'}" for place, it in enumerate(down))
    backwards = ", ".join(f"c{place} {'ASC' if it else 'DESC'}" for place, it in enumerate(down))
    salt = f"SALT_BUCKETS={buckets}" if buckets else ""
    twins = CellTwins(db, f"n INT, {columns}, PRIMARY KEY ({key})", salt)
    rows = list(one_change_each(types))
    values = ", ".join(db.connection.escape((n, *row)) for n, row in enumerate(rows))
    twins.run(f"INSERT INTO {{t}} VALUES {values}")

    def built(row):
        parts = map(row_keys.part, types, row)
        whole = b"".join(
            row_keys.inverted(part) if it else part for part, it in zip(parts, down, strict=True)
        )
        return row_keys.salted(whole, buckets) if buckets else whole

    stored = shell.cells(hbase_table(db, SUBJECT), only="cf:n")
    real = {int(cell.value): cell.row for cell in stored}
    assert real == dict(enumerate(map(built, rows)))
    for order in (key, backwards):
        twins.rows_by_index(
            "PRIMARY", f"SELECT n FROM {{t}} FORCE INDEX (PRIMARY) ORDER BY {order}"
        )


def test_text_of_any_kind_is_its_weights(db, shell):
    texts = ["a", "é", "ß", "a\t", "a \tb", "a  b ", "\0", "\1\x1d\x1e", "ÿ", "中", "한", "😀", ""]
    names = list(WEIGHT_BYTES)
    columns = ", ".join(f"{name} VARCHAR(9) COLLATE {name}" for name in names)
    db.run(f"CREATE TABLE t (n INT, {columns}, PRIMARY KEY (n, {', '.join(names)})) {CELLS}")
    rows = [(n, *[text] * len(names)) for n, text in enumerate(texts)]
    db.run(f"INSERT IGNORE INTO t VALUES {', '.join(map(db.connection.escape, rows))}")

    def part(collation, text):
        value = f"CONVERT(%s USING {collation.partition('_')[0]}) COLLATE {collation}"
        [(data, space)] = db.rows(
            f"SELECT WEIGHT_STRING({value}), WEIGHT_STRING({value})", [text, " "]
        )
        width = WEIGHT_BYTES[collation]
        weights = [int.from_bytes(data[at : at + width]) for at in range(0, len(data), width)]
        return row_keys.weighted_text(
            weights, -1 if "nopad" in collation else int.from_bytes(space)
        )

    assert list(shell.scan(hbase_table(db, "t"))) == [
        row_keys.part("INT", n) + b"".join(part(name, text) for name in names)
        for n, text in enumerate(texts)
    ]


def test_the_example_of_the_manual_and_its_index(db, shell):
    columns = "a VARCHAR(9) COLLATE utf8mb4_general_ci, b INT, c TINYINT"
    db.run(f"CREATE TABLE t ({columns}, PRIMARY KEY (a, b), KEY (c)) {CELLS}")
    db.run("INSERT INTO t VALUES ('Ab', 5, 7), ('c', 5, NULL)")
    first, second = b"AB\x1f\x00\x80\x00\x00\x05", b"C\x1f\x00\x80\x00\x00\x05"
    table = hbase_table(db, "t")
    assert list(shell.scan(table)) == [first, second]
    null, seven = shell.cells(f"{table}.index")
    assert (null.column, seven.column) == ("i:e", "i:e")
    number = null.row.removesuffix(b"\0" + second)
    assert seven.row == number + b"\1\x87" + first


def test_rows_without_a_key_get_one(db, shell):
    db.run(f"CREATE TABLE t (n INT) {CELLS}")
    db.run("INSERT INTO t VALUES (1), (1), (NULL)")
    rows = shell.scan(hbase_table(db, "t"))
    assert [len(key) for key in rows] == [8] * 3
    assert list(rows.values()) == [{"cf:#row": b"", "cf:n": b"1"}] * 2 + [{"cf:#row": b""}]
    assert db.run("UPDATE t SET n = NULL WHERE n = 1 LIMIT 1") == 1
    assert db.run("DELETE FROM t WHERE n IS NULL LIMIT 1") == 1
    assert db.rows("SELECT n FROM t ORDER BY n") == [(None,), (1,)]
