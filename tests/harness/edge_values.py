"""The awkward values of each column type, and a way to read them that hides no difference."""

import re

INTEGER_BITS = {"TINYINT": 8, "SMALLINT": 16, "MEDIUMINT": 24, "INT": 32, "BIGINT": 64}
EVERY_BYTE = f"x'{bytes(range(256)).hex()}'"
# In Berlin, both are 02:30 on the last Sunday of October.
AUTUMN = ["'2024-10-27 00:30:00'", "'2024-10-27 01:30:00'"]
# A rule needs neither the system's zone files nor the server's zone tables.
BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"
ODD_DATES = ["'0000-00-00'", "'2024-05-00'", "'2024-02-30'", "'0001-01-01'", "'9999-12-31'"]
ODD_ENUM = "ENUM('z','','2','1','it''s','a:b','中')"
WIDE_SET = "SET({})".format(",".join(f"'m{n}'" for n in range(64)))

# Literals for a session made `lenient`. Within a type they all differ, also as keys.
SCALARS = {
    **{name: [-(2 ** (n - 1)), -1, 0, 2 ** (n - 1) - 1] for name, n in INTEGER_BITS.items()},
    **{f"{name} UNSIGNED": [0, 2**n - 2, 2**n - 1] for name, n in INTEGER_BITS.items()},
    "INT(8) ZEROFILL": [0, 10, 4294967295],
    "DECIMAL(65,30)": [f"{sign}{'9' * 35}.{'9' * 30}" for sign in "+-"] + [f"0.{'0' * 29}1", 0],
    "DECIMAL(65,0)": ["9" * 65, "9" * 64 + "8", 100],
    "FLOAT": [1234567, 1234568, 0.1, "3.402823466e38", "-3.402823466e38", "1.4e-45", 0],
    "FLOAT(7,3)": [0.1, 9999.999, -1234.567],
    "DOUBLE": [0.1, "0.30000000000000004e0", "1.7976931348623157e308", "5e-324", "-1e15", 0],
    "DOUBLE(20,5)": [0.1, "123456789012345.67891", -0.00001],
    "BIT(1)": [0, 1],
    "BIT(64)": [0, 39, 2**63, 2**64 - 2, 2**64 - 1],
    "YEAR": [0, 1901, 2000, 2155],
    "DATE": ODD_DATES,
    "DATETIME(6)": [*ODD_DATES, "'9999-12-31 23:59:59.999999'", "'2024-03-31 02:30:00.000010'"],
    "TIMESTAMP": [0, "'1970-01-01 00:00:01'", *AUTUMN, "'2038-01-19 03:14:07'"],
    "TIMESTAMP(6)": [0, *AUTUMN, "'2024-10-27 01:30:00.000001'", "'2038-01-19 03:14:07.999999'"],
    "TIME(6)": ["'-838:59:59'", "'-00:00:00.000001'", 0, "'24:00:00'", "'838:59:59'"],
    "CHAR(4)": ["''", "' a'", "'😀😀😀😀'", "'NULL'"],
    "VARCHAR(20)": ["''", "'a '", r"'a\0b'", r"'\'\"\\%_'", r"'\r\n\t\Z'", "'😀'", r"'\\N'"],
    "VARCHAR(300) CHARSET latin1": ["x'e9'", "x'81'", "x'c3a9'", EVERY_BYTE],
    # The second byte of some characters is a backslash or a backtick.
    "VARCHAR(20) CHARSET gbk": ["x'bf5c'", "x'bf5c27'", "x'd6d0cec4'", "x'8160'", "x'a140'"],
    "VARCHAR(20) CHARSET sjis": ["x'955c'", "x'815f'", "x'5c'"],
    "VARCHAR(20) CHARSET utf16": ["''", "x'0027005c'", "x'd83dde00'", "x'5c27'"],
    "CHAR(3) CHARSET utf32": ["''", "x'0001f600'", "x'00000027'"],
    "VARCHAR(20) CHARSET utf8mb3": ["'é'", "'中'"],
    "BINARY(3)": ["''", "x'000001'", "'a'", "'a  '", "x'ffffff'"],
    "VARBINARY(300)": ["''", "x'00'", "x'0000'", "' '", "x'bf27'", EVERY_BYTE],
    # A value that is not in the list is stored as number 0, and prints like the member ''.
    ODD_ENUM: ["'invalid'", 1, 2, 3, 4, 5, 6, 7],
    "ENUM('b','a') CHARSET utf16": [1, 2],
    "SET('z','2','1','é')": [0, 1, 2, 4, 15],
    WIDE_SET: [1, 2**62 + 1, 2**63, 2**64 - 1],
}
MARIADB_SCALARS = {
    "INET4": ["'0.0.0.0'", "'9.0.0.1'", "'10.0.0.1'", "'255.255.255.255'"],
    "INET6": ["'::'", "'::ffff:1.2.3.4'", "'::1.2.3.4'", "'2001:db8::1'", f"x'{'ff' * 16}'"],
    "UUID": [
        "'00000000-0000-0000-0000-000000000000'",
        "'ffffffff-0000-1000-8000-000000000001'",
        "'00000000-0000-1000-8000-000000000002'",
        "'018f6b2e-7c3a-7def-8123-456789abcdef'",
        "'ffffffff-ffff-ffff-ffff-ffffffffffff'",
    ],
}
LONG = {
    **{f"{size}TEXT": ["''", "' '", "REPEAT('😀', 63)"] for size in ("TINY", "", "MEDIUM", "LONG")},
    **{f"{size}BLOB": ["''", "x'00275cff'"] for size in ("TINY", "", "MEDIUM", "LONG")},
    "JSON": [
        "'null'",
        "'\"\"'",
        r"""'{"b": [1, 1.0, 1e300, 0.1, 18446744073709551615], "a": "😀\\u0000\\"\\\\"}'""",
    ],
}
# Neither server partitions a table that has one of these.
SHAPES = {
    "GEOMETRY": ["ST_GeomFromText('POINT(0.1 1e-300)')", "ST_GeomFromText('POINT(1 2)', 4326)"],
    "POINT": ["POINT(-0e0, 0.30000000000000004e0)"],
    "LINESTRING": ["ST_GeomFromText('LINESTRING(0 0, 1 1)')"],
    "POLYGON": ["ST_GeomFromText('POLYGON((0 0, 1 0, 1 1, 0 0))')"],
    "MULTIPOINT": ["ST_GeomFromText('MULTIPOINT(0 0, 1 1)')"],
    "MULTILINESTRING": ["ST_GeomFromText('MULTILINESTRING((0 0, 1 1))')"],
    "MULTIPOLYGON": ["ST_GeomFromText('MULTIPOLYGON(((0 0, 1 0, 1 1, 0 0)))')"],
    "GEOMETRYCOLLECTION": ["ST_GeomFromText('GEOMETRYCOLLECTION(POINT(1 1))')"],
}

# By a column `day`. With POLICY, at NOW, p202401 has expired and p202402 has not.
MONTHS = """PARTITION BY RANGE COLUMNS (day) (
    PARTITION p202401 VALUES LESS THAN ('2024-02-01'),
    PARTITION p202402 VALUES LESS THAN ('2024-03-01'),
    PARTITION p202403 VALUES LESS THAN ('2024-04-01'),
    PARTITION p202404 VALUES LESS THAN ('2024-05-01'))"""
POLICY = {"keep_hot": "1 month", "ahead": "1 month"}
NOW = "--now=2024-03-15"


def short_name(column_type):
    return column_type.partition("('")[0]


def lenient(session):
    session.run("SET time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO'")


def create_wide_table(session, types, partitioning=""):
    """Makes t, with a column of each type. Two months each get every value, and a row of NULLs."""
    columns = "".join(f"c{n} {name} NULL, " for n, name in enumerate(types))
    session.run(f"CREATE TABLE t (id INT, day DATE, {columns}PRIMARY KEY (id, day)) {partitioning}")
    for n in range(max(map(len, types.values())) + 1):
        row = ",".join(str(values[n]) if n < len(values) else "NULL" for values in types.values())
        session.run(f"INSERT INTO t VALUES ({n}, '2024-01-10', {row}), ({n}, '2024-02-10', {row})")


def create_keyed_table(session, key, values):
    """Makes t, whose key starts with a column of that type. Two months each get every value."""
    session.run(f"CREATE TABLE t (k {key}, day DATE, PRIMARY KEY (k, day)) {MONTHS}")
    rows = ",".join(f"({value}, '2024-01-10'), ({value}, '2024-02-10')" for value in values)
    session.run(f"INSERT INTO t VALUES {rows}")


def exact_form(name, column_type):
    if re.match("float|double", column_type):
        return f"CAST({name} AS DOUBLE)"
    if re.match("enum|set", column_type):
        return f"CONCAT(CAST({name} AS UNSIGNED), HEX({name}))"
    return f"HEX(CAST({name} AS BINARY))"


def exact_reader(session, table):
    """`read(session, source)` gives the source's rows, in the columns that `table` has now."""
    columns = [row[:2] for row in session.rows(f"SHOW COLUMNS FROM {table}")]
    select = ", ".join(f"{exact_form(name, kind)} AS {name}" for name, kind in columns)

    def read(session, source):
        return sorted(session.records(f"SELECT {select} FROM {source}"), key=repr)

    return read
