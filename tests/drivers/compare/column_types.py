"""Column types, each with its edge values and a series of ordinary ones.

A column is compared only with values that it can hold. The server rounds or cuts any other to
search an index, but not to test a row, so the answer would depend on the plan.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from random import Random


class Family(Enum):
    INTEGER = auto()
    TEXT = auto()
    BYTES = auto()
    CHOICE = auto()  # ENUM and SET sort by member number, but compare as strings.
    SHAPE = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Type:
    sql: str
    family: Family
    edges: Sequence[str]  # SQL expressions.
    series: str  # An SQL expression of `{n}`, a number from 0.
    length: int = 0  # A string's length, which is also its longest key prefix.
    large: bool = False  # A BLOB or TEXT: a key holds only its prefix or its hash.
    indexable: bool = True
    collation: str = ""

    @property
    def shortest_prefix(self) -> int:
        # In these collations 'ß' equals 'ss'. A prefix of one letter gives the two values different
        # index entries, and every engine then misses one of them.
        return 2 if any(name in self.collation for name in ("german2", "unicode", "_ai_")) else 1


def _quoted(*texts: str) -> list[str]:
    return [f"'{text}'" for text in texts]


def integer(rng: Random) -> Type:
    sizes = {"TINYINT": 8, "SMALLINT": 16, "MEDIUMINT": 24, "INT": 32, "BIGINT": 64}
    name, bits = rng.choice(list(sizes.items()))
    half = 1 << (bits - 1)
    if rng.random() < 0.4:
        name, edges = f"{name} UNSIGNED", [0, 1, 255, half - 1, half, 2 * half - 2, 2 * half - 1]
    else:
        edges = [-half, -half + 1, -2, -1, 0, 1, half - 2, half - 1]
    step = rng.choice([1, 1, 1, 10, 65537])
    return Type(name, Family.INTEGER, [str(edge) for edge in edges], f"{{n}} * {step} % {half}")


def _bit(rng: Random) -> Type:
    bits = rng.choice([1, 7, 8, 9, 24, 33, 64])
    edges = [0, 1, 1 << (bits // 2), 1 << (bits - 1), (1 << bits) - 1]
    return Type(f"BIT({bits})", Family.OTHER, [str(e) for e in edges], f"{{n}} & {edges[-1]}")


def _floating(rng: Random) -> Type:
    # No negative zero: an ALTER that copies turns it into zero, and one that does not keeps it.
    name, least, greatest = rng.choice(
        [
            ("FLOAT", "1.401298464324817e-45", "3.4028234663852886e38"),
            ("DOUBLE", "5e-324", "1.7976931348623157e308"),
        ]
    )
    edges = ["0e0", "1e0", "-1e0", "16777216e0", least, f"-{least}", greatest, f"-{greatest}"]
    return Type(name, Family.OTHER, edges, "{n} / 4e0 - 2")


def _decimal(rng: Random) -> Type:
    digits, scale = rng.choice([(1, 0), (5, 2), (10, 2), (12, 3), (18, 9), (19, 0), (65, 30)])
    most = "9" * (digits - scale) + "." + "9" * scale
    least = "0." + "1".zfill(scale) if scale else "2"
    edges = ["0", "1", "-1", most, f"-{most}", least, f"-{least}"]
    series = f"{{n}} % {10 ** min(digits - scale, 9)}{' * 0.25' if scale else ''}"
    return Type(f"DECIMAL({digits},{scale})", Family.OTHER, edges, series)


def _date(rng: Random) -> Type:
    if rng.random() < 0.3:
        return Type("YEAR", Family.OTHER, ["0", "1901", "2000", "2155"], "1901 + {n} % 255")
    edges = _quoted("0000-00-00", "0001-01-01", "2030-05-00", "2024-02-29", "9999-12-31")
    return Type("DATE", Family.OTHER, edges, "DATE'2023-12-25' + INTERVAL {n} DAY")


def _time_type(rng: Random) -> Type:
    digits = rng.choice([0, 0, 1, 3, 6])
    parts = ["", "." + "9" * digits, "." + "1".zfill(digits)] if digits else [""]
    name = rng.choice(["TIME", "DATETIME", "TIMESTAMP"])
    if name == "TIME":
        wholes = ["-838:59:59", "-00:00:01", "00:00:00", "24:00:00", "838:59:59"]
        edges = [f"TIME'{whole}{part}'" for whole in wholes for part in parts]
        series = "SEC_TO_TIME({n} % 80000 * 37)"
    elif name == "DATETIME":
        wholes = ["0001-01-01 00:00:00", "2024-02-29 12:00:00", "9999-12-31 23:59:59"]
        edges = _quoted("0000-00-00 00:00:00", *(w + part for w in wholes for part in parts))
        series = "TIMESTAMP'2023-12-31 20:00:00' + INTERVAL {n} * 1801 SECOND"
    else:
        wholes = ["1", "1729989000", "2147483647"]
        edges = ["'0000-00-00 00:00:00'"]
        edges += [f"FROM_UNIXTIME({whole}{part})" for whole in wholes for part in parts]
        series = "FROM_UNIXTIME(1704052800 + {n} % 200000 * 1801)"
    return Type(f"{name}({digits})", Family.OTHER, edges, series)


def _choice(rng: Random) -> Type:
    name, count = rng.choice([("ENUM", 3), ("ENUM", 3), ("ENUM", 260), ("SET", 8), ("SET", 64)])
    members = [f"m{number}" for number in range(count, 0, -1)]
    edges = [members[0], members[1], members[-1]]
    if name == "SET":
        edges += ["", ",".join(members), f"{members[0]},{members[-1]}"]
    sql = f"{name}({','.join(_quoted(*members))})"
    return Type(sql, Family.CHOICE, _quoted(*edges), f"CONCAT('m', 1 + {{n}} % {count})")


# By character set: the letters beyond ASCII that values use, and the collations.
CHARSETS = {
    "ascii": ("", ["general_ci", "bin"]),
    "latin1": ("éÉßä", ["swedish_ci", "german2_ci", "general_cs", "bin", "swedish_nopad_ci"]),
    "utf8mb3": ("éÉßä中", ["general_ci", "unicode_ci", "bin"]),
    "utf8mb4": (
        "éÉßä中😀",
        [
            *("general_ci", "general_nopad_ci", "bin", "nopad_bin", "unicode_ci"),
            *("unicode_520_ci", "uca1400_ai_ci", "uca1400_as_cs", "uca1400_nopad_ai_ci"),
        ],
    ),
    "ucs2": ("éÉß中", ["general_ci", "bin"]),
    "utf16": ("éß中😀", ["general_ci", "unicode_ci"]),
    "utf32": ("éß中😀", ["general_ci", "bin"]),
    "gbk": ("é中", ["chinese_ci", "bin"]),
    "sjis": ("中", ["japanese_ci"]),
}
_WORDS = ["", " ", "a", "A", "a ", "a\0", "a\t", "a b", " a", "ab", "aB", "e", "ss", "z", "%", "_"]


def _string_series(length: int) -> str:
    return f"LEFT(CONCAT({{n}}, REPEAT('-item', {{n}} % 4)), {min(length, 30)})"


def text(rng: Random) -> Type:
    charset = "utf8mb4" if rng.random() < 0.4 else rng.choice(list(CHARSETS))
    letters, collations = CHARSETS[charset]
    collation = f"{charset}_{rng.choice(collations)}"
    shapes = [("VARCHAR", length) for length in (3, 8, 20, 20, 70, 300)]
    shapes += [("TINYTEXT", 60), ("TEXT", 2000), ("MEDIUMTEXT", 20000), ("LONGTEXT", 300)]
    if "uca1400_nopad" not in collation:  # docs/types.md says why no key takes such a CHAR.
        shapes += [("CHAR", 1), ("CHAR", 5), ("CHAR", 40)]
    name, length = rng.choice(shapes)
    large = name.endswith("TEXT")
    words = [*_WORDS, *letters, *(f"a{letter}" for letter in letters)]
    edges = [
        "'" + word.replace("\0", r"\0").replace("\t", r"\t") + "'"
        for word in words
        if len(word) <= length
    ]
    # A sort compares only the start of each value, so two long values could tie. There is therefore
    # only one long value.
    edges.append(f"REPEAT('y', {length})")
    sql = f"{name if large else f'{name}({length})'} COLLATE {collation}"
    return Type(sql, Family.TEXT, edges, _string_series(length), length, large, collation=collation)


def binary(rng: Random) -> Type:
    shapes = [("BINARY", 4), ("BINARY", 20), ("VARBINARY", 4), ("VARBINARY", 300)]
    shapes += [("TINYBLOB", 255), ("BLOB", 9000), ("MEDIUMBLOB", 70000), ("LONGBLOB", 300)]
    name, length = rng.choice(shapes)
    large = name.endswith("BLOB")
    hexes = ["", "00", "0000", "0001", "20", "61", "6100", "6120", "610062", "ff", "ffffffff"]
    series = f"BINARY {_string_series(length)}"
    if name == "BINARY":
        hexes = [digits.ljust(2 * length, "0") for digits in hexes]
        series = f"CAST({series} AS BINARY({length}))"
    edges = [*(f"X'{digits}'" for digits in hexes), f"REPEAT(X'80', {length})"]
    return Type(name if large else f"{name}({length})", Family.BYTES, edges, series, length, large)


def _address(rng: Random) -> Type:
    uuids = [
        f"{first:08x}-0000-{version}000-8000-{last:012x}"
        for version in (1, 4)
        for first, last in [(1, 0x2020), (2, 1), (0xFFFFFFFF, 0)]
    ]
    name, edges, series = rng.choice(
        [
            ("INET4", ["0.0.0.0", "1.0.0.32", "128.0.0.0", "255.255.255.255"], "INET_NTOA({n})"),
            ("INET6", ["::", "::20", "1::", "::ffff:1.2.3.4", "ffff::ffff"], "UNHEX(MD5({n}))"),
            ("UUID", ["0" * 32, "f" * 32, *uuids], "INSERT(MD5({n}), 13, 5, '10008')"),
        ]
    )
    return Type(name, Family.OTHER, _quoted(*edges), f"CAST({series} AS {name})")


def _unusual(rng: Random) -> Type:
    shapes = ["POINT(0 0)", "POINT(1 -1)", "LINESTRING(0 0, 1 1)", "POLYGON((0 0, 0 1, 1 1, 0 0))"]
    geometries = [f"ST_GeomFromText('{shape}')" for shape in shapes]
    documents = _quoted("null", "[]", '{"a": "é"}', '{"a":  1}', '{"A": 1}')
    packed = ["''", "'a'", "'a '", "REPEAT('ab', 127)"]
    return rng.choice(
        [
            Type("GEOMETRY", Family.SHAPE, geometries, "POINT({n}, 1)", indexable=False),
            Type("JSON", Family.TEXT, documents, "CONCAT('[', {n}, ']')", 9, large=True),
            Type("CHAR(0)", Family.TEXT, ["''"], "''", indexable=False),
            *(
                Type(f"{name} COMPRESSED", family, packed, "REPEAT({n}, 30)", indexable=False)
                for name, family in [("VARCHAR(255)", Family.TEXT), ("BLOB", Family.BYTES)]
            ),
        ]
    )


_MAKERS: list[Callable[[Random], Type]] = [
    *(integer, integer, _bit, _floating, _decimal, _date, _time_type, _time_type, _choice),
    *(text, text, text, text, binary, binary, _address, _unusual),
]


def any_type(rng: Random) -> Type:
    return rng.choice(_MAKERS)(rng)


def counter(sql: str, limit: int) -> Type:
    """Whole numbers from 0 to below `limit`."""
    return Type(sql, Family.INTEGER, ["0", "1", str(limit - 1)], f"{{n}} % {limit}")
