"""Filtering and totalling inside the engine give InnoDB's rows, types, errors and warnings."""

import os
import re
from collections import Counter
from random import Random

import pymysql
import pytest

from drivers.compare.pair import NAMED_ZONE, load_named_zone

pytestmark = pytest.mark.store("embedded")

TRUNCATED = 1292
ROWS = 6_000
QUERIES = 250 * int(os.environ.get("COLDBASE_SOAK", "1"))
# The clocks of the named zone go back in the middle of the rows.
FIRST_MOMENT = 1_729_990_800 - ROWS * 300

# Each has its type, its value in row `seq`, and constants that are not among its values.
COLUMNS = {
    "id": ("INT PRIMARY KEY", "seq * 2", ["-1", "700.5", "'4001'", "5e3", "'12abc'", "NULL"]),
    "tenant": ("TINYINT NOT NULL", "seq % 7 - 3", ["0.5", "1/3", "-128", "300"]),
    "huge": (
        "BIGINT UNSIGNED",
        "18446744073709551615.0 - NULLIF(seq % 900, 5)",
        ["-1", "1.8446744073709552e19"],
    ),
    "low": ("BIGINT", "-9223372036854775807.0 + seq DIV 3", ["~0", "'-9223372036854775000'"]),
    "price": ("DECIMAL(10, 3)", "NULLIF(seq % 41, 7) / 8 - 2", ["1/3", "0.1255", "'x'", "1e0"]),
    "money": ("DECIMAL(18, 9)", "(seq - 3000) * 299999.000000007", ["0", "1e8"]),
    "wide": ("DECIMAL(30, 2)", "seq % 13 * 1e25", ["1"]),
    "ratio": ("FLOAT", "seq / 7", ["100 / 7", "428.57144", "-0e0"]),
    "at": (
        "DATETIME(2)",
        "IF(seq % 1500, '2023-12-20' + INTERVAL seq * 600.25 SECOND, 0)",
        ["'2024-01-01'", "20240110", "DATE '2024-01-05'", "'soon'", "'2024-00-00'", "0"],
    ),
    "day": (
        "DATE",
        "IF(seq BETWEEN 4000 AND 4900, NULL, '2020-01-01' + INTERVAL seq DIV 100 DAY)",
        ["'2020-01-09 10:00'", "TIMESTAMP '2020-02-01 00:00:01'", "200115"],
    ),
    "stamp": (
        "TIMESTAMP(1) NULL",
        f"FROM_UNIXTIME({FIRST_MOMENT} + seq * 600)",
        ["'2024-10-27 02:30'", "FROM_UNIXTIME(1729992600)", "'1970-01-01'", "'2040-01-01'"],
    ),
    "span": ("TIME", "SEC_TO_TIME(seq % 50 * 4000 - 90000)", ["'1:0'", "10000"]),
    "country": (
        "VARCHAR(9) COLLATE utf8mb4_unicode_ci",
        "ELT(1 + seq * seq % 9, 'ss', 'ß', 'x', 'SS', 'é', 'y', 'z', NULL, 'E ')",
        ["'e'", "'SS '", "''", "BINARY 'ss'", "'ß' COLLATE utf8mb4_bin", "0"],
    ),
    "code": ("CHAR(3) CHARSET latin1 NOT NULL", "CONV(seq DIV 9 % 500, 10, 36)", ["'a'", "1"]),
    "state": ("ENUM('b', 'a', '1')", "ELT(1 + seq % 4, 'a', 'b', '1')", ["1", "'A'"]),
    "flags": ("BIT(3)", "seq % 5", ["1", "b'10'"]),
}
# It makes blocks of a few hundred rows.
BALLAST = ("TEXT", "REPEAT('.', 3000)", [])
KEYS = "KEY by_tenant (tenant, day DESC, price), KEY by_country (country, at)"
SUMMED = ["tenant", "huge", "low", "price", "money", "wide", "id", "state", "price * tenant"]

SHAPES = {
    "one run": ("", []),
    "partitions": (" PARTITION BY HASH (id DIV 2000) PARTITIONS 3", []),
    "overlapping runs": (
        "",
        [
            "SET hbase_commit_to_blocks = ON",
            "UPDATE {t} SET tenant = 1, price = -price, country = 'x' WHERE id % 10 = 0",
            "ALTER TABLE {t} ADD late INT DEFAULT 4",
            "DELETE FROM {t} WHERE id % 14 = 0 OR id BETWEEN 3001 AND 3900",
            "SET hbase_commit_to_blocks = OFF",
            "UPDATE {t} SET day = '2020-01-09', late = NULL WHERE id % 110 = 0",
        ],
    ),
    "layers": (
        "",
        [
            "DELETE FROM {t} WHERE id BETWEEN 2001 AND 2600 OR id % 1202 = 0",
            "UPDATE {t} SET at = '2030-01-01', price = -price WHERE id BETWEEN 5000 AND 7500",
            "ALTER TABLE {t} ADD late INT DEFAULT 4",
            "UPDATE {t} SET day = '2020-01-09', late = NULL, country = 'É' WHERE id % 1402 = 0",
            "BEGIN",
            "DELETE FROM {t} WHERE id % 2006 = 0",
            "INSERT INTO {t} (id, tenant, code, low) VALUES (4001, 1, '', 0), (99999, 9, 'a', 9)",
        ],
    ),
}


def fill(db, partitions="", changes=()):
    columns = COLUMNS | {"ballast": BALLAST}
    definition = ", ".join(f"{name} {column[0]}" for name, column in columns.items())
    values = ", ".join(column[1] for column in columns.values())
    db.run("SET time_zone = '+00:00', sql_mode = 'NO_UNSIGNED_SUBTRACTION'")
    db.run(f"CREATE TABLE hot ({definition}, {KEYS}) ENGINE=InnoDB CHARSET utf8mb4{partitions}")
    db.run(f"INSERT INTO hot SELECT {values} FROM seq_1_to_{ROWS}")
    db.run(f"CREATE TABLE cold ({definition}, {KEYS}) ENGINE=HBASE CHARSET utf8mb4{partitions}")
    db.run("INSERT INTO cold SELECT * FROM hot")
    db.run("OPTIMIZE TABLE cold")
    for change in changes:
        for statement in dict.fromkeys(change.format(t=table) for table in ("hot", "cold")):
            db.run(statement)
    db.run("SET sql_mode = DEFAULT")


def savings(db):
    status = dict(db.rows("SHOW GLOBAL STATUS LIKE 'Hbase%'"))
    names = ("blocks_skipped", "rows_filtered", "rows_bundled")
    return Counter({name: int(status[f"Hbase_{name}"]) for name in names})


def outcome(db, sql):
    with db.connection.cursor() as cursor:
        try:
            cursor.execute(sql)
        except pymysql.Error as error:
            return error.args[0], set()
        rows, types = cursor.fetchall(), cursor.description
    return (rows, types), {warning[1] for warning in db.rows("SHOW WARNINGS")}


class Queries:
    def __init__(self, db, seed):
        self.rng = Random(seed)
        self.names = [name for (name, *_) in db.rows("DESCRIBE hot") if name != "ballast"]
        listed = ", ".join(f"QUOTE({name}{' + 0' * (name == 'flags')})" for name in self.names)
        samples = zip(*db.rows(f"SELECT {listed} FROM hot WHERE id % 38 = 0"), strict=True)
        self.values = dict(zip(self.names, samples, strict=True))

    def constant(self, name, odd):
        if odd and name in COLUMNS and self.rng.random() < 0.25:
            return self.rng.choice(COLUMNS[name][2])
        value = self.rng.choice(self.values[name])
        value = value.decode() if isinstance(value, bytes) else value
        number = name in ("id", "tenant", "huge", "low", "price", "money", "ratio", "flags")
        return value.strip("'") if number and self.rng.random() < 0.8 else value

    def predicate(self, names, odd):
        name = self.rng.choice(names)
        a, b, c = (self.constant(name, odd) for _ in range(3))
        sign, no = self.rng.choice(["=", "<", "<=", ">", ">=", "<>", "<=>"]), self.some("NOT ", 0.2)
        forms = [f"{name} {sign} {a}"] * 3 + [f"{a} {sign} {name}", f"{name} IS {no}NULL"]
        forms += [f"{name} {no}BETWEEN {a} AND {b}", f"{name} {no}IN ({a}, {b}, {c})"]
        forms += [f"{name} {no}LIKE '{self.rng.choice(['s%', '_', '2%'])}'"] * odd
        return self.rng.choice([*forms, f"LENGTH({name}) % 2 = 0"])

    def where(self, names, odd, depth=2):
        if depth == 0 or self.rng.random() < 0.5:
            return self.predicate(names, odd)
        joint = self.rng.choice([" AND ", " AND ", " OR "])
        return f"({joint.join(self.where(names, odd, depth - 1) for _ in range(2))})"

    def some(self, text, chance):
        return text if self.rng.random() < chance else ""

    def total(self, names):
        name = self.rng.choice(names)
        summed = self.rng.choice([one for one in SUMMED if one.split()[0] in names])
        rare = [f"COUNT(DISTINCT {name})", f"AVG({summed})", f"SUM({summed}) / COUNT(*)"]
        usual = ["COUNT(*)", f"SUM({summed})", f"COUNT({name})", f"MIN({name})", f"MAX({name})"]
        return self.rng.choice([*usual * 3, *rare, f"CONCAT(SUM({summed}))"])

    def query(self):
        """The index is forced, so that both engines meet the rows in one order."""
        index, names, odd = self.rng.choice(
            [("USE INDEX ()", self.names, True)] * 3
            + [("FORCE INDEX (PRIMARY)", ["id", "id", "price", "stamp", "code"], False)]
            + [("FORCE INDEX (by_tenant)", ["tenant", "tenant", "day", "price", "id"], False)]
        )
        source = f"FROM {{t}} t {index}" + self.some(f" WHERE {self.where(names, odd)}", 0.8)
        totals = ", ".join(self.total(names) for _ in range(self.rng.randint(1, 3)))
        groups = [name for name in names if name not in ("id", "ratio", "stamp")]
        groups = ", ".join(
            self.rng.sample([*groups, f"LEFT({groups[0]}, 1)"], self.rng.randint(1, 2))
        )
        hint, rollup = self.some("SQL_BIG_RESULT ", 0.1), self.some(" WITH ROLLUP", 0.05)
        if "country" in groups and (hint or rollup or "DISTINCT" in totals):
            groups = "tenant"  # After a sort, any spelling may stand for its group.
        having = self.some(" HAVING COUNT(*) > 9", 0.2)
        return self.rng.choice(
            [
                f"SELECT {totals} {source}",
                f"SELECT {hint}{groups}, {totals} {source} GROUP BY {groups}{rollup}{having}",
                f"SELECT {totals} {source} GROUP BY {groups} ORDER BY COUNT(*), MIN(id) LIMIT 5",
                f"SELECT COUNT(*), SUM(CRC32(CONCAT(id, code))) {source}",
                f"SELECT id, code {source} ORDER BY {self.rng.choice(['id', 'code, id'])} LIMIT 9",
                f"SELECT seq, (SELECT SUM(id) {source}{' AND' if 'WHERE' in source else ' WHERE'}"
                " tenant < seq) n FROM seq_1_to_3",
            ]
        )


@pytest.mark.parametrize("shape", SHAPES)
def test_generated_queries(db, shape):
    load_named_zone(db)
    fill(db, *SHAPES[shape])
    db.run(f"SET time_zone = '{NAMED_ZONE}'")
    before, queries = savings(db), Queries(db, shape)
    for _ in range(QUERIES):
        sql = queries.query()
        found, warnings = outcome(db, sql.format(t="cold"))
        expected, possible = outcome(db, sql.format(t="hot"))
        # As with an index, a malformed constant warns though no row reaches it, and a row that is
        # left out does not.
        possible |= {TRUNCATED} if re.search("'(soon|x|12abc)'", sql) else set()
        assert (found, warnings - possible) == (expected, set()), sql
    db.run("ROLLBACK")
    assert len(savings(db) - before) == 3


def test_what_is_left_to_the_engine(db):
    fill(db)
    db.run("CREATE FUNCTION noted(n INT) RETURNS INT RETURN (@n := @n + 1)")
    cases = {
        "SELECT id FROM {t} USE INDEX () WHERE day = '2020-02-03'": "blocks_skipped rows_filtered",
        "SELECT id FROM {t} WHERE stamp > 20241115 ORDER BY low": "blocks_skipped rows_filtered",
        "SELECT id FROM {t} WHERE code LIKE '1_' AND ratio * 2 > 1": "rows_filtered",
        "SELECT SUM(price), MAX(at), COUNT(country) FROM {t}": "rows_bundled",
        "SELECT country, COUNT(*) FROM {t} USE INDEX () GROUP BY 1": "rows_bundled",
        "SELECT country, COUNT(*) FROM {t} FORCE INDEX (by_country) GROUP BY 1": "rows_bundled",
        "SELECT COUNT(*) FROM {t} WHERE tenant = 1": "rows_bundled",
        "SELECT SUM(low) FROM {t} WHERE id IN (2, 4) OR id BETWEEN 9 AND 20": "rows_bundled",
        "SELECT SUM(ratio), SUM(price * tenant) FROM {t}": "",
        "SELECT MAX(@n := @n + 1), @n FROM {t} WHERE (@n := @n + 1) AND code = '1'": "",
        "SELECT noted(id) FROM {t} WHERE noted(id) AND code = '1'": "",
        "SELECT id FROM {t} WHERE RAND(1) < 0.5 AND code = '1'": "",
        "SELECT COUNT(*) FROM {t} WHERE code = '1' FOR UPDATE": "",
        "SET STATEMENT hbase_pushdown = OFF FOR SELECT COUNT(*) FROM {t} WHERE code = '1'": "",
    }
    for sql, expected in cases.items():
        before, answers = savings(db), []
        for table in ("hot", "cold"):
            db.run("SET @n = 0")
            answers.append(db.rows(sql.format(t=table)))
        assert answers[0] == answers[1] != [], sql
        assert sorted(savings(db) - before) == expected.split(), sql


def test_a_semi_join_counts_one_row(db):
    fill(db)
    db.run("CREATE TABLE one (id INT PRIMARY KEY) ENGINE=InnoDB SELECT seq id FROM seq_1_to_2")
    for way in ("firstmatch=on", "firstmatch=off"):
        db.run(f"SET optimizer_switch = 'materialization=off,loosescan=off,{way}'")
        sql = "SELECT COUNT(*) FROM one WHERE id = 1 AND id IN (SELECT tenant FROM cold)"
        assert db.value(sql) == 1


def test_a_sequence_moves_with_each_row(db):
    fill(db)
    db.run("CREATE SEQUENCE numbers ENGINE=InnoDB")
    assert db.value("SELECT MAX(NEXTVAL(numbers)) FROM cold") == ROWS


def test_constants_that_warn_or_change(db):
    fill(db)
    for test in ("at BETWEEN 'soon' AND 20240101", "price > 'x'", "id IN ('1x', 2)"):
        hot, cold = (outcome(db, f"SELECT COUNT(*) FROM {t} WHERE {test}") for t in ("hot", "cold"))
        assert cold == hot
        assert cold[1]

    for table in ("hot", "cold"):
        db.run(f"PREPARE {table} FROM 'SELECT SUM(price) FROM {table} WHERE at < ? AND code > ?'")
    for values in ("'2024-01-01', 'a'", "'2024-01-20', '3'", "NULL, ''", "20240120, 0"):
        assert db.rows(f"EXECUTE cold USING {values}") == db.rows(f"EXECUTE hot USING {values}")


def test_expressions_outside_the_allow_list(db):
    for table, engine in (("hot", "InnoDB"), ("cold", "HBASE")):
        db.run(f"CREATE TABLE {table} (f INT DEFAULT 7, g INT DEFAULT (f + 1)) ENGINE={engine}")
        db.run(f"INSERT INTO {table} SELECT seq % 9, seq % 4 FROM seq_1_to_900")
        db.run(f"OPTIMIZE TABLE {table}")
        db.run(f"CREATE VIEW {table}_counts AS SELECT f, COUNT(*) c FROM {table} GROUP BY f")
    for sql in (
        "SELECT * FROM {t}_counts WHERE CONCAT(DEFAULT(f), f) = '77'",
        "SELECT COUNT(*), SUM(g) FROM {t} WHERE f = DEFAULT(f)",
        "SELECT COUNT(*), SUM(f) FROM {t} WHERE DEFAULT(g) > 3",
        "SELECT DEFAULT(g) d, COUNT(*) FROM {t} GROUP BY d",
        "SELECT COUNT(VALUE(f)), MAX(DEFAULT(f)) FROM {t}",
        "SELECT COUNT(*) FROM {t} WHERE LAST_INSERT_ID(LAST_INSERT_ID() + 1) % 2",
    ):
        before, answers = savings(db), []
        for table in ("hot", "cold"):
            db.run("DO LAST_INSERT_ID(0)")
            answers.append(outcome(db, sql.format(t=table)))
        assert answers[0] == answers[1], sql
        assert not savings(db) - before, sql


def test_a_group_is_named_after_its_first_row_in_any_layer(db):
    db.run("CREATE TABLE t (id INT PRIMARY KEY, g VARCHAR(5), x INT) ENGINE=HBASE")
    db.run("INSERT INTO t VALUES (1, 'p', 0), (2, 'a', 0), (3, 'a', 0), (4, 'a', 0), (99, 'p', 9)")
    db.run("OPTIMIZE TABLE t")
    db.run("INSERT INTO t VALUES (50, 'A', 0)")
    assert db.rows("SELECT g, MAX(x) FROM t GROUP BY g") == [("a", 0), ("p", 9)]


def test_a_filtered_row_is_not_remembered_as_deleted(new_server):
    """The scan's first batch ends at row 256, which is the 128th entry that it steps over."""
    db = new_server().fresh_database()
    db.run("CREATE TABLE t (id INT PRIMARY KEY, k INT) ENGINE=HBASE")
    db.run("INSERT INTO t SELECT seq, seq = 900 FROM seq_1_to_1000")
    db.run("OPTIMIZE TABLE t")
    db.run("DELETE FROM t WHERE (id < 255 AND id % 2 = 1) OR id BETWEEN 257 AND 550")
    assert db.rows("SELECT id FROM t WHERE k = 1") == [(900,)]
    assert db.rows("SELECT id FROM t WHERE id < 552 ORDER BY id DESC LIMIT 2") == [(551,), (256,)]
