"""The kinds of statement. Each can run by itself, or after any of those listed before it."""

from dataclasses import dataclass
from enum import Enum, auto

ROWS_AT_ONCE = 1000
VALUES_AT_ONCE = 100
LOOKUPS_AT_ONCE = 5000


class Method(Enum):
    # One series warms the caches and gives the answers. A second, with other rows, is timed.
    READ = auto()
    # Each statement runs twice, and the second run is timed.
    CACHED = auto()
    # Only statements that have to fetch from the store are timed.
    UNCACHED = auto()
    # The engine's cache is emptied first.
    EMPTY_CACHE = auto()
    # The number of changed rows is compared with InnoDB's.
    WRITE = auto()
    DDL = auto()


@dataclass(frozen=True)
class Kind:
    """In the SQL, {t} is the table, and `Arguments` explains the other fields."""

    name: str
    title: str
    method: Method
    sql: str
    # The statements that a series has for each of --rounds.
    count: int = 1
    # These run once before the series, and are not timed.
    prepare: tuple[str, ...] = ()

    def length(self, rounds: int) -> int:
        """DDL cannot be repeated, and the cache is empty only for one statement."""
        return 1 if self.method in (Method.DDL, Method.EMPTY_CACHE) else self.count * rounds

    @property
    def changes_rows(self) -> bool:
        return bool(self.prepare) or self.method in (Method.WRITE, Method.DDL)


_ROW = "{id} = {row_id} AND create_time = '{row_time}'"
_LOOKUP = f"SELECT * FROM {{t}} WHERE {_ROW}"
_SUM = "SELECT SUM({a}) FROM {t}"
_PRODUCTS = "SELECT SUM({a} * {b}) FROM {t}"
_INTO = "INTO {t} ({columns})"


def _read(name: str, title: str, sql: str, count: int = 1, *prepare: str) -> Kind:
    return Kind(name, title, Method.READ, sql, count, prepare)


def _write(name: str, title: str, sql: str, count: int = 30) -> Kind:
    return Kind(name, title, Method.WRITE, sql, count)


def _alter(name: str, title: str, clause: str, *prepare: str) -> Kind:
    return Kind(name, title, Method.DDL, f"ALTER TABLE {{t}} {clause}", prepare=prepare)


KINDS = (
    _read("lookup", "a random row by its key", _LOOKUP, 100),
    Kind("cached-row", "a cached row", Method.CACHED, _LOOKUP, 100),
    Kind("uncached-row", "a row that the engine has not cached", Method.UNCACHED, _LOOKUP, 100),
    _read("newest", "the newest 20 rows", "SELECT * FROM {t} ORDER BY {id} DESC LIMIT 20", 30),
    _read(
        "owner",
        "one owner's newest 20",
        "SELECT * FROM {t} WHERE {owner} = {row_owner}"
        " ORDER BY create_time DESC, {id} DESC LIMIT 20",
        30,
    ),
    _read(
        "join",
        f"a join by {LOOKUPS_AT_ONCE:,} random keys",
        "SELECT COUNT(*), SUM(t.{a}), SUM(LENGTH(t.{text})) FROM sample s STRAIGHT_JOIN {t} t"
        " ON t.{id} = s.{id} AND t.create_time = s.create_time"
        f" WHERE s.n >= {{sample_start}} AND s.n < {{sample_start}} + {LOOKUPS_AT_ONCE}",
    ),
    _read(
        "index-walk",
        f"an index walk that looks up {LOOKUPS_AT_ONCE:,} rows",
        "SELECT SUM({a}), SUM(LENGTH({text}))"
        " FROM (SELECT {a}, {text} FROM {t} FORCE INDEX ({index})"
        f" WHERE {{owner}} >= {{row_owner}} ORDER BY {{owner}}, create_time, {{id}}"
        f" LIMIT {LOOKUPS_AT_ONCE}) walk",
    ),
    _read(
        "key-range",
        f"a range of {ROWS_AT_ONCE:,} keys",
        f"SELECT * FROM {{t}} WHERE {{id}} >= {{row_id}} AND {{id}} < {{row_id}} + {ROWS_AT_ONCE}",
        3,
    ),
    _read(
        "day",
        "one day's rows",
        "SELECT * FROM {t} WHERE create_time >= DATE('{row_time}')"
        " AND create_time < DATE('{row_time}') + INTERVAL 1 DAY",
    ),
    _read("sum", "`SUM(a)`", _SUM),
    _read("sum-product", "`SUM(a * b)`", _PRODUCTS),
    Kind("two-columns", "`SUM(a * b)`, the engine's cache empty", Method.EMPTY_CACHE, _PRODUCTS),
    _read("group-by", "GROUP BY", "SELECT country, COUNT(*), AVG({a}) FROM {t} GROUP BY country"),
    _read("text-filter", "a text filter", "SELECT COUNT(*) FROM {t} WHERE {text} LIKE '{pattern}'"),
    _write("insert", "INSERT", f"INSERT {_INTO} VALUES {{new_row}}"),
    _write(
        "multi-insert",
        f"INSERT of {VALUES_AT_ONCE} rows",
        f"INSERT {_INTO} VALUES {{new_rows}}",
        10,
    ),
    _write(
        "insert-ignore",
        "INSERT IGNORE of an old row and a new row",
        f"INSERT IGNORE {_INTO} VALUES {{changed_row}}, {{new_row}}",
    ),
    _write("replace", "REPLACE", f"REPLACE {_INTO} VALUES {{changed_row}}"),
    _write(
        "upsert",
        "INSERT … ON DUPLICATE KEY UPDATE",
        f"INSERT {_INTO} VALUES {{changed_row}} ON DUPLICATE KEY UPDATE {{a}} = {{a}} + 1",
    ),
    _write("update", "UPDATE", f"UPDATE {{t}} SET {{a}} = {{a}} + 1 WHERE {_ROW}"),
    _write("delete", "DELETE", f"DELETE FROM {{t}} WHERE {_ROW}"),
    _write(
        "insert-select",
        f"INSERT … SELECT of {ROWS_AT_ONCE:,} rows",
        f"INSERT {_INTO} SELECT {{new_sample_row}} FROM sample ORDER BY n LIMIT {ROWS_AT_ONCE}",
        2,
    ),
    _write(
        "delete-oldest",
        f"DELETE … ORDER BY … LIMIT {VALUES_AT_ONCE}",
        f"DELETE FROM {{t}} ORDER BY {{id}} LIMIT {VALUES_AT_ONCE}",
        3,
    ),
    _read(
        "sum-changed",
        "`SUM(a)` after a fifth of the rows have changed",
        _SUM,
        1,
        "UPDATE {t} SET {a} = {a} + 1 WHERE {id} % 5 = 0",
    ),
    _read(
        "added-filter",
        "`SUM(a)` with a filter on an added column",
        f"{_SUM} WHERE flag = 0",
        1,
        "ALTER TABLE {t} ADD flag INT NOT NULL DEFAULT 0",
        f"UPDATE {{t}} SET flag = 1 ORDER BY {{id}} DESC LIMIT {VALUES_AT_ONCE}",
    ),
    _alter("add-column", "ADD COLUMN", "ADD note VARCHAR(100)"),
    _alter("drop-column", "DROP COLUMN", "DROP {spare}"),
    _alter("longer-varchar", "a longer VARCHAR", "MODIFY country VARCHAR(60) NOT NULL"),
    _alter(
        "enum-label",
        "a new ENUM label",
        "MODIFY state ENUM('new', 'paid', 'sent') NOT NULL DEFAULT 'new'",
        "ALTER TABLE {t} ADD state ENUM('new', 'paid') NOT NULL DEFAULT 'new'",
    ),
    _alter("nullable", "NOT NULL to NULL", "MODIFY {a} INT NULL"),
    _alter("add-index", "ADD INDEX", "ADD INDEX by_country (country, create_time)"),
    Kind("check", "CHECK TABLE", Method.DDL, "CHECK TABLE {t}"),
    Kind("optimize", "OPTIMIZE TABLE", Method.DDL, "OPTIMIZE TABLE {t}"),
    Kind("truncate", "TRUNCATE", Method.DDL, "TRUNCATE {t}"),
)
