"""Every column type holds its edge values, and sorts them in keys, exactly as on InnoDB."""

import random
from dataclasses import dataclass

import pytest

from harness.twins import ORACLE, SUBJECT, Twins

DUPLICATE_KEY = 1062


@dataclass
class Type:
    sql: str
    values: list[str]  # SQL expressions. Some are equal as keys.
    part: str | None = "c"  # How a key names the column; None if it cannot be in one.
    old_temporal: bool = False

    @property
    def name(self):
        words = self.sql.split("'")[0].replace(" ", "_")
        prefix = self.part[1:] if self.part else ""
        return ("old_" if self.old_temporal else "") + words + (f"_key{prefix}" if prefix else "")


def quoted(*texts):
    return [f"'{text}'" for text in texts]


def hexes(*texts):
    return [f"X'{text}'" for text in texts]


def integers():
    sizes = {"TINYINT": 8, "SMALLINT": 16, "MEDIUMINT": 24, "INT": 32, "BIGINT": 64}
    for name, bits in sizes.items():
        half = 1 << (bits - 1)
        signed = {-half, -half + 1, -(half >> 7), -1, 0, 1, half >> 7, half - 1}
        unsigned = {0, 1, 255, half >> 7, half - 1, half, 2 * half - 1}
        yield Type(name, [str(number) for number in sorted(signed)])
        yield Type(f"{name} UNSIGNED", [str(number) for number in sorted(unsigned)])
    for bits in (1, 7, 9, 24, 33, 64):
        numbers = {0, 1, 1 << (bits // 2), 1 << (bits - 1), (1 << bits) - 1}
        yield Type(f"BIT({bits})", [f"b'{number:b}'" for number in sorted(numbers)])


def fractions():
    # A negative number too small for a FLOAT is stored as negative zero.
    floats = ["-1e-60", "0", "1", "-1", "1e-45", "-1e-45", "1234567", "1234568"]
    yield Type("FLOAT", [*floats, "3.4028234e38", "-3.4028234e38"])
    greatest = "1.7976931348623157e308"
    yield Type("DOUBLE", ["0", "1", "5e-324", "-5e-324", greatest, f"-{greatest}"])
    yield Type("DOUBLE(10,2) UNSIGNED", ["0", "0.01", "1.5", "99999999.99"])
    for digits, scale in [(1, 0), (5, 2), (10, 2), (12, 3), (15, 0), (18, 9), (19, 0), (65, 30)]:
        most = "9" * (digits - scale) + "." + "9" * scale
        least = "0." + "0" * (scale - 1) + "1" if scale else "2"
        yield Type(f"DECIMAL({digits},{scale})", ["0", "1", "-1", most, least, f"-{most}"])


def temporals():
    yield Type("YEAR", ["0", "1901", "2000", "2028", "2155"])
    dates = ["0000-00-00", "0001-01-01", "2030-05-00", "2024-02-29", "9999-12-31"]
    yield Type("DATE", quoted(*dates))
    moments = {
        "TIME": ["-838:59:59", "-00:00:01", "-00:00:00", "00:00:00", "24:00:00", "838:59:59"],
        "DATETIME": [f"{date} 23:59:59" for date in dates],
        "TIMESTAMP": ["1970-01-01 00:00:01", "2024-10-27 00:30:00", "2038-01-19 03:14:07"],
    }
    for name, wholes in moments.items():
        for digits in (0, 1, 3, 6):
            parts = {"", "." + "9" * digits, "." + "1".zfill(digits)} if digits else {""}
            values = quoted(*(whole + part for whole in wholes for part in sorted(parts)))
            yield Type(f"{name}({digits})", ["0", *values])
            yield Type(f"{name}({digits})", ["0", *values], old_temporal=True)


def choices():
    for kind, count in [("ENUM", 3), ("ENUM", 300), ("SET", 8), ("SET", 24), ("SET", 64)]:
        # Members sort by their place, which here is the opposite of their spelling.
        members = [f"m{number:03}" for number in range(count, 0, -1)]
        values = [members[0], members[1], members[count // 2], members[-1]]
        if kind == "SET":
            values += ["", ",".join(members)]
        yield Type(f"{kind}/*{count}*/({','.join(quoted(*members))})", quoted(*values))


def strings():
    binary = hexes("", "00", "0000", "0001", "20", "61", "6100", "6120", "610062", "ff", "ffffffff")
    yield Type("BINARY(4)", binary)
    yield Type("BINARY(20)", binary, "c(2)")
    yield Type("VARBINARY(4)", binary)
    yield Type("VARBINARY(300)", [*binary, "REPEAT(X'ff', 256)", "REPEAT(X'00', 300)"])
    yield Type("VARBINARY(255)", [*binary, "REPEAT('a', 255)"], "c(2)")
    text = quoted("", " ", "a", "A", "a ", "a\\0", "a\\t", "a b", " a", "ab", "é", "éé", "ééééé")
    for charset in ("latin1", "utf8mb4", "ucs2", "utf16le", "utf32", "gbk"):
        yield Type(f"CHAR(5) CHARSET {charset}", text)
    for kind in ("CHAR(255)", "VARCHAR(70)", "TINYTEXT", "LONGTEXT"):
        yield Type(kind, [*text, "'😀😀😀'", "REPEAT('😀', 63)"], "c(2)")
    yield Type("VARCHAR(5)", text)
    yield Type("VARCHAR(700)", [*text, "REPEAT('😀', 700)", "REPEAT(' ', 700)"])
    for kind in ("CHAR(0)", "BINARY(0)", "VARCHAR(0)"):
        yield Type(kind, ["''"], None)
    for kind, size in [("TINYBLOB", 255), ("BLOB", 65535), ("MEDIUMBLOB", 70000)]:
        yield Type(kind, [*binary, f"REPEAT(X'80', {size})"], "c(3)")
    yield Type("LONGBLOB", [*binary, "REPEAT(X'80', 70000)"], "c(3)")
    yield Type("JSON", quoted("null", "[]", '{"a": "é"}', '{"a":  1}', '{"A": 1}'), "c(4)")
    for kind in ("VARCHAR(255) COMPRESSED CHARSET latin1", "TEXT COMPRESSED", "BLOB COMPRESSED"):
        yield Type(kind, [*text, "REPEAT('ab', 127)"], None)


def others():
    shapes = ["POINT(0 0)", "POINT(1 -1)", "LINESTRING(0 0, 1 1)", "POLYGON((0 0, 0 1, 1 1, 0 0))"]
    yield Type("GEOMETRY", [f"ST_GeomFromText('{shape}')" for shape in shapes], "c(24)")
    yield Type("INET4", quoted("0.0.0.0", "0.0.1.0", "1.0.0.32", "128.0.0.0", "255.255.255.255"))
    yield Type("INET6", quoted("::", "::1", "::20", "1::", "::ffff:1.2.3.4", "ffff::ffff"))
    # Time-based UUIDs sort from their last group, the others from their first.
    uuids = [
        f"{first:08x}-0000-{version}000-8000-{last:012x}"
        for version in (1, 4, 7)
        for first, last in [(1, 0x2020), (2, 1), (0xFFFFFFFF, 0)]
    ]
    yield Type("UUID", quoted("0" * 32, "f" * 32, *uuids))


FAMILIES = [integers, fractions, temporals, choices, strings, others]
KEY_TYPES = [kind for family in FAMILIES for kind in family() if kind.part]
each_key_type = pytest.mark.parametrize("kind", KEY_TYPES, ids=lambda kind: kind.name)


def create(db, kind, columns):
    """The setting that chooses a column's temporal form is global, so it is put back at once."""
    db.run("SET time_zone = '+00:00'")
    db.run(f"SET GLOBAL mysql56_temporal_format = {int(not kind.old_temporal)}")
    try:
        return Twins(db, columns)
    finally:
        db.run("SET GLOBAL mysql56_temporal_format = DEFAULT")


def numbered(values):
    """Rows of (id, value), in an order that is not that of the values."""
    shuffled = random.Random(1).sample(values, len(values))
    return [f"({number}, {value})" for number, value in enumerate(shuffled)]


def exact(kind, column="c"):
    """An expression that shows every bit of the value."""
    if kind.sql.startswith(("FLOAT", "DOUBLE")):
        return f"CONCAT(CAST({column} AS DOUBLE), ' ', ATAN2({column}, -1))"
    return f"HEX(CONCAT({column}))"


def check_order(twins, kind, index):
    shown = f"SELECT id, {exact(kind)} FROM {{t}} FORCE INDEX ({index})"
    twins.rows_by_index(index, f"{shown} ORDER BY c")
    twins.rows_by_index(index, f"{shown} ORDER BY c DESC")


def check_duplicates(twins, values):
    errors = [twins.attempt(f"INSERT INTO {{t}} VALUES {row}") for row in numbered(values * 2)]
    assert set(errors) == {0, DUPLICATE_KEY}


def check_nulls(twins, index):
    query = f"SELECT id FROM {{t}} FORCE INDEX ({index}) WHERE c IS NULL"
    assert len(twins.rows_by_index(index, query)) == 2


def check_searches(twins, kind, index):
    """A prefix gives no order, so its searches are compared after sorting."""
    shown = f"SELECT id, {exact(kind)} FROM {{t}} FORCE INDEX ({index})"
    orders = ["c", "c DESC"] if kind.part == "c" else ["id + 0"]
    found = 0
    for value in kind.values:
        for operator in ("=", "<", ">="):
            for order in orders:
                found += len(twins.rows(f"{shown} WHERE c {operator} {value} ORDER BY {order}"))
    assert found > 0
    [plan] = twins.plan(f"{shown} WHERE c IN ({kind.values[0]}, {kind.values[-1]})")
    assert plan["key"] == index
    assert plan["type"] in ("range", "ref", "const")


@pytest.mark.parametrize("family", FAMILIES)
def test_values_survive_a_move_there_and_back(db, family):
    kinds = [kind for kind in family() if not kind.old_temporal]
    columns = ", ".join(f"c{number} {kind.sql} NULL" for number, kind in enumerate(kinds))
    twins = create(db, kinds[0], f"id INT PRIMARY KEY, {columns}")
    for row in range(max(len(kind.values) for kind in kinds) + 1):
        values = [kind.values[row] if row < len(kind.values) else "NULL" for kind in kinds]
        twins.run(f"INSERT INTO {{t}} VALUES ({row}, {', '.join(values)})")
    shown = ", ".join(exact(kind, f"c{number}") for number, kind in enumerate(kinds))
    query = f"SELECT {shown} FROM {{t}} ORDER BY id"
    twins.rows(query)
    twins.checksum()

    # Any ALTER that copies makes the server turn a negative zero into zero.
    db.run(f"ALTER TABLE {ORACLE} FORCE, ALGORITHM=COPY")
    before = db.rows(query.replace("{t}", ORACLE)), db.checksum(ORACLE)
    db.run(f"ALTER TABLE {ORACLE} ENGINE=HBASE")
    db.run(f"ALTER TABLE {SUBJECT} ENGINE=InnoDB")
    assert (twins.rows(query), twins.checksum()) == before
    db.run(f"ALTER TABLE {ORACLE} ENGINE=InnoDB")
    assert (twins.rows(query), twins.checksum()) == before


@each_key_type
def test_secondary_keys(db, kind):
    keys = f"KEY up ({kind.part}), KEY down ({kind.part} DESC)"
    twins = create(db, kind, f"id INT PRIMARY KEY, c {kind.sql} NULL, {keys}")
    twins.run(f"INSERT INTO {{t}} VALUES {', '.join(numbered([*kind.values, 'NULL'] * 2))}")
    twins.checksum()
    twins.rows("SELECT HEX(MIN(c)), HEX(MAX(c)) FROM {t}")
    for index in ("up", "down"):
        if kind.part == "c":
            check_order(twins, kind, index)
        check_searches(twins, kind, index)
        check_nulls(twins, index)
        join = f"{{t}} a STRAIGHT_JOIN {{t}} b FORCE INDEX ({index}) ON b.c = a.c"
        twins.rows_by_index(index, f"SELECT COUNT(*), SUM(a.id * b.id) FROM {join}")


@each_key_type
def test_primary_key(db, kind):
    twins = create(db, kind, f"id INT, c {kind.sql} NOT NULL, PRIMARY KEY ({kind.part})")
    check_duplicates(twins, kind.values)
    twins.checksum()
    twins.rows(f"SELECT id, {exact(kind)} FROM {{t}}")
    check_searches(twins, kind, "PRIMARY")


@each_key_type
def test_unique_key(db, kind):
    twins = create(db, kind, f"id INT PRIMARY KEY, c {kind.sql} NULL, UNIQUE k ({kind.part})")
    check_duplicates(twins, [*kind.values, "NULL"])
    check_nulls(twins, "k")


def test_negative_zero_is_kept_and_is_the_same_key_as_zero(db):
    twins = Twins(db, "c FLOAT PRIMARY KEY")
    twins.run("INSERT INTO {t} VALUES (-1e-60)")
    assert twins.attempt("INSERT INTO {t} VALUES (0)") == DUPLICATE_KEY
    assert twins.rows("SELECT ATAN2(c, -1) < 0 FROM {t} WHERE c = 0") == [(1,)]


def test_null_is_neither_empty_nor_the_default(db):
    twins = Twins(
        db, "id INT PRIMARY KEY, n INT DEFAULT 7, c CHAR(3) DEFAULT 'x', v VARCHAR(9) DEFAULT 'y'"
    )
    twins.run("INSERT INTO {t} VALUES (1, 0, '', ''), (2, NULL, NULL, NULL)")
    assert twins.rows("SELECT * FROM {t}") == [(1, 0, "", ""), (2, None, None, None)]
    checksum = twins.checksum()
    # This mode also sums the bytes that lie under a NULL.
    db.run("SET old_mode = 'COMPAT_5_1_CHECKSUM'")
    assert twins.checksum() != checksum


def test_parts_of_a_key_do_not_run_together(db):
    twins = Twins(db, "a VARBINARY(9), b VARCHAR(9), PRIMARY KEY (a, b)")
    pairs = r"('a_b', 'c'), ('a', 'b_c'), ('a\0', 'b'), ('a', '\0b'), ('ab', ''), ('', 'ab')"
    twins.run(f"INSERT INTO {{t}} VALUES {pairs}")
    assert len(twins.rows_by_index("PRIMARY", "SELECT * FROM {t} ORDER BY a, b")) == 6
    assert len(twins.rows_by_index("PRIMARY", "SELECT * FROM {t} WHERE a = 'a'")) == 2


def test_a_timestamp_is_an_instant_in_any_time_zone(db):
    twins = Twins(db, "c TIMESTAMP(6) PRIMARY KEY")
    for zone in ("+02:00", "+01:00"):
        db.run(f"SET time_zone = '{zone}'")
        twins.run("INSERT INTO {t} VALUES ('2024-10-27 02:30:00.000001')")
    db.run("SET time_zone = '+00:00'")
    assert twins.rows("SELECT HOUR(c), MICROSECOND(c) FROM {t}") == [(0, 1), (1, 1)]
