"""Every column type with its edge values, and those that Coldbase writes otherwise than Sqoop."""

from dataclasses import dataclass
from enum import Enum


class Reason(Enum):
    """Why a cell is not Sqoop's. Each value says what Sqoop does."""

    FAILS = "fails on a BIGINT UNSIGNED near 2^64, and on a TIME below 0 or from 25 hours"
    CLIPPED = "turns a BIGINT UNSIGNED of 2^63 into 2^63 - 1"
    BOOLEAN = "writes true or false for any TINYINT(1), and for a BIT of several bits"
    SIX_DIGITS = "keeps six digits of a FLOAT"
    OLD_JAVA = "on Java 17, writes some FLOATs and DOUBLEs with more digits than they need"
    OTHER_DAY = "moves a date that Java's calendar lacks to another day"
    TIME_CUT = "drops a TIME's fraction, and its 24th hour"
    REPLACED = "replaces the bytes of latin1 that Windows-1252 leaves out"
    BLOB = "drops BLOBs"
    NULL_ROW = "drops a row that is NULL but for its key"


@dataclass(frozen=True)
class Differs:
    reason: Reason
    literal: str
    cell: str  # Coldbase's.


Value = str | Differs  # An SQL literal, either way.


def _as_written(reason: Reason, *literals: str) -> list[Value]:
    return [Differs(reason, literal, literal.strip("'")) for literal in literals]


def _integers(name: str, bits: int) -> dict[str, list[Value]]:
    half = 2 ** (bits - 1)
    return {
        name: [str(n) for n in (-half, -1, 0, half - 1)],
        f"{name} UNSIGNED": [str(n) for n in (0, half - 1, half, 2 * half - 1)],
    }


_NUMBERS: dict[str, list[Value]] = {
    **_integers("TINYINT", 8),
    **_integers("SMALLINT", 16),
    **_integers("MEDIUMINT", 24),
    **_integers("INT", 32),
    **_integers("BIGINT", 64),
    "BIGINT UNSIGNED": [
        "0",
        str(2**63 - 1),
        *_as_written(Reason.CLIPPED, str(2**63)),
        *_as_written(Reason.FAILS, str(2**64 - 1)),
    ],
    "TINYINT(1)": ["0", "1", *_as_written(Reason.BOOLEAN, "2", "-1", "-128")],
    "TINYINT(1) UNSIGNED": ["0", "1", *_as_written(Reason.BOOLEAN, "255")],
    "INT(6) ZEROFILL": ["0", "42", "4294967295"],
    "DECIMAL(8,2) ZEROFILL": ["0", "1.5"],
    "DOUBLE ZEROFILL": ["1.5"],
    "BIT(1)": ["0", "1"],
    "BIT(8)": _as_written(Reason.BOOLEAN, "0", "1", "48", "255"),
    "BIT(64)": _as_written(Reason.BOOLEAN, "0", "1", "256", str(2**64 - 1)),
    "DECIMAL(10,6)": ["0", "0.000001"],
    "DECIMAL(20,8)": ["0", "0.0000001", "-0.00000001", "0.000001", "1.5", "999999999999.99999999"],
    "DECIMAL(65,0)": ["0", "1000", "9" * 65, "-" + "9" * 65],
    "DECIMAL(65,30)": ["0", "0." + "0" * 29 + "1"],
    "FLOAT": [
        *("0", "5", "0.1", "0.001", "0.0009", "999999", "1e7", "-1.5e-7", "1e23", "1.4e-45"),
        *(f"1.25e{power}" for power in (-37, -20, -10, -3, 4, 9, 30, 38)),
        *_as_written(Reason.SIX_DIGITS, "1.2345678", "123456.79", "9999999.0", "1.6777216E7"),
        *_as_written(Reason.SIX_DIGITS, "3.4028233E38"),
        *_as_written(Reason.OLD_JAVA, "1.0E15", "1.0E16"),
    ],
    "FLOAT(10,2)": ["0.01", "1.5", "12345678"],
    "DOUBLE": [
        *("0", "5", "0.1", "0.001", "0.0009", "9999999", "1e7", "-1.5e-7", "0.30000000000000004"),
        *("4.9e-324", "2.2250738585072014e-308", "1.7976931348623157e308", "9007199254740992"),
        *(f"1.234567890123e{power}" for power in (-300, -100, -16, -4, -3, 6, 7, 15, 100, 300)),
        *_as_written(Reason.OLD_JAVA, "1.0E23", "2.0E23", "8.41E21", "2.82879384806159E17"),
    ],
    "DOUBLE(20,4)": ["0.0001", "1.5", "1e15"],
}

_TIMES: dict[str, list[Value]] = {
    "DATE": [
        *("'2016-01-03'", "'0001-01-01'", "'9999-12-31'", "'0000-00-00'"),
        *_as_written(Reason.OTHER_DAY, "'2016-00-00'", "'0000-01-01'", "'1582-10-10'"),
    ],
    "TIME": [
        *("'00:00:00'", "'05:00:50'", "'23:59:59'"),
        *_as_written(Reason.TIME_CUT, "'24:30:00'"),
        *_as_written(Reason.FAILS, "'25:00:00'", "'838:59:59'", "'-00:00:01'"),
    ],
    "TIME(6)": ["'05:00:50'", *_as_written(Reason.TIME_CUT, "'05:00:50.12'", "'23:59:59.999999'")],
    "DATETIME": [
        *("'2016-01-13 05:00:50'", "'1000-01-01'", "'9999-12-31 23:59:59'", "'0000-00-00'"),
        *_as_written(Reason.OTHER_DAY, "'2016-02-00 01:02:03.0'", "'0000-00-00 01:02:03.0'"),
    ],
    "DATETIME(6)": [
        *(f"'1960-01-13 05:00:50.{digits}'" for digits in ("0", "12", "000001", "999999")),
        "'0000-00-00'",
    ],
    "TIMESTAMP NULL": ["'1970-01-01 08:00:01'", "'2038-01-19 11:14:07'", "'0000-00-00'"],
    "TIMESTAMP(3) NULL": ["'2016-01-13 05:00:50'", "'2016-01-13 05:00:50.12'", "'0000-00-00'"],
    "YEAR": ["0", "1901", "2155"],
}

_BYTES = "x'00ff41'"
_BLOB: list[Value] = [Differs(Reason.BLOB, "''", ""), Differs(Reason.BLOB, _BYTES, "00 ff 41")]
_STRINGS: dict[str, list[Value]] = {
    "CHAR(5)": ["''", "' a  '", "'é中😀'"],
    "CHAR(5) CHARSET latin1": ["'é€'"],
    "CHAR(5) CHARSET gbk": ["'中文'"],
    "VARCHAR(20)": ["''", "' a  '", "'é中😀'", "'null'", r"'a\0\n\t\\,'"],
    "VARCHAR(20) COLLATE utf8mb4_bin": ["'é'"],
    "VARCHAR(20) CHARSET latin1": ["'é€'", Differs(Reason.REPLACED, "x'81'", "\x81")],
    "VARCHAR(20) CHARSET gbk": ["'中文'"],
    "VARCHAR(20) CHARSET utf16": ["'é😀'"],
    "TINYTEXT": ["'é'"],
    "TEXT": ["''", "'é中😀'"],
    "TEXT CHARSET latin1": ["'é€'"],
    "TEXT CHARSET gbk": ["'中文'"],
    "MEDIUMTEXT": ["'é'"],
    "LONGTEXT": ["'é'"],
    "ENUM('a','é')": ["'é'", "0"],
    "SET('a','b','é')": ["''", "'a,é'"],
    "JSON": ["""'{"a": [1,  "é"]}'"""],
    "BINARY(4)": ["''", _BYTES],
    "VARBINARY(4)": ["''", _BYTES],
    "TINYBLOB": ["''", _BYTES],
    "BLOB": _BLOB,
    "MEDIUMBLOB": _BLOB,
    "LONGBLOB": _BLOB,
    "GEOMETRY": ["POINT(1, 2)"],
    "UUID": ["'123e4567-e89b-12d3-a456-426655440000'"],
    "INET4": ["'192.0.2.1'"],
    "INET6": ["'2001:db8::1'"],
}

BY_TYPE = _NUMBERS | _TIMES | _STRINGS
