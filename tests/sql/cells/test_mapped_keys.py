"""Whatever a mapped key's encoding does to its order, queries answer as on InnoDB.

COLDBASE_SOAK=N tries N more seeds.
"""

import os
import random

import pytest

from harness import figures
from harness.cell_tables import CellTwins

pytestmark = pytest.mark.store("hbase")

SEEDS = range(1 + int(os.environ.get("COLDBASE_SOAK", "0")))
SEPARATOR = "_"
LETTERS = "aaAAbBáÄeéEsßzZ  \t\0_-^`~09"


def text(letters=LETTERS):
    return lambda rng: "".join(rng.choices(letters, k=rng.choice([1, 1, 2, 2, 3])))


def raw(rng):
    return bytes(rng.choices(b"\0\1 A^_`ab\x7f\x80\xfe\xff\xff", k=rng.randint(1, 3)))


def number(least, most):
    edges = [least, most, 0, 9, 10, 95, 100, 256, 24415]
    return lambda rng: rng.choice([rng.choice(edges), rng.randint(max(least, -20), 20)])


def day(rng):
    return f"{rng.choice([999, 2016, 2017]):04}-{rng.choice([1, 10]):02}-{rng.randint(8, 12):02}"


def moment(rng):
    return f"{day(rng)} {rng.choice(['00', '09', '23'])}:00:00.{rng.choice('05')}"


def price(rng):
    return rng.randint(-30, 30) / 2


def varchar(collation, letters=LETTERS):
    return f"VARCHAR(4) COLLATE {collation}", ":key", text(letters)


# A column's type, its entry, and a source of values.
PARTS = {
    "bytes": ("VARBINARY(4)", ":key", raw),
    "nopad": varchar("utf8mb4_nopad_bin", LETTERS + "中😀"),
    "bin": varchar("utf8mb4_bin", LETTERS + "中"),
    "latin_bin": varchar("latin1_bin", LETTERS + "€ÿ"),
    "general": varchar("utf8mb4_general_ci", LETTERS + "ſ中"),
    "unicode": varchar("utf8mb4_unicode_ci", LETTERS + "ａ\u0301"),
    "uca1400": varchar("utf8mb4_uca1400_ai_ci", LETTERS + "ａ\u0301lL·"),
    "swedish": varchar("latin1_swedish_ci", LETTERS + "üy["),
    "unsigned": ("INT UNSIGNED", ":key#b", number(0, 2**32 - 1)),
    "signed": ("BIGINT", ":key#b", number(-(2**63), 2**63 - 1)),
    "digits": ("INT", ":key", number(-(2**31), 2**31 - 1)),
    "zerofill": ("INT(3) ZEROFILL", ":key", number(0, 2**32 - 1)),
    "decimal": ("DECIMAL(5,2)", ":key", price),
    "double": ("DOUBLE", ":key#b", price),
    "date": ("DATE", ":key", day),
    "datetime": ("DATETIME(1)", ":key", moment),
    "qualifier": ("VARCHAR(4) COLLATE utf8mb4_general_ci", ":qualifier", text()),
}
KEYS = [
    *([name] for name in PARTS if name != "qualifier"),
    ["bytes", "bytes"],
    ["nopad", "signed"],
    ["unsigned", "signed"],
    ["general", "date"],
    ["digits", "bin"],
    ["date", "digits", "general"],
    ["bin", "qualifier"],
]


class Statements:
    """About the columns k0, k1 and so on, and v."""

    def __init__(self, db, parts, seed):
        self.rng = random.Random(seed)
        self.db = db
        self.escape = db.connection.escape
        self.parts = parts
        self.names = [f"k{place}" for place in range(len(parts))]
        self.written = []
        self.spellings = {}

    def storable(self, place):
        while True:
            value = self.parts[place][2](self.rng)
            last = ":key" not in [entry[:4] for _, entry, _ in self.parts[place + 1 :]]
            if last or SEPARATOR not in str(value):
                return value

    def new_key(self):
        """It often shares its first parts with an earlier one."""
        shared = self.rng.randrange(len(self.parts)) if self.written else 0
        key = self.rng.choice(self.written)[:shared] if shared else []
        key += [self.storable(place) for place in range(shared, len(self.parts))]
        # Another spelling would be another row key, where InnoDB sees a duplicate.
        key = self.spellings.setdefault(tuple(map(self.weights, self.parts, key)), key)
        self.written.append(key)
        return key

    def weights(self, part, value):
        kind, _, collation = part[0].partition(" COLLATE ")
        if not kind.startswith("VARCHAR") or "nopad" in collation:
            return value
        converted = f"CONVERT(%s USING {collation.partition('_')[0]}) COLLATE {collation}"
        return self.db.value(f"SELECT WEIGHT_STRING({converted} AS CHAR(8))", [value])

    def row(self):
        return self.escape((*self.new_key(), self.rng.randrange(1000)))

    def value(self, key, place):
        value = key[place] if self.rng.random() < 0.7 else self.parts[place][2](self.rng)
        if "CHAR" in self.parts[place][0] and self.rng.random() < 0.3:
            return self.rng.choice([value.lower(), f"{value} ", value.replace("a", "A")])
        return value

    def equal(self, key, count):
        return [f"k{place} = {self.escape(self.value(key, place))}" for place in range(count)]

    def whole_key(self):
        return " AND ".join(self.equal(self.rng.choice(self.written), len(self.parts)))

    def condition(self):
        key, place = self.rng.choice(self.written), self.rng.randrange(len(self.parts))
        one, other = self.value(key, place), self.value(self.rng.choice(self.written), place)
        low, high = map(self.escape, sorted([one, other]))
        tests = [f"{sign} {self.escape(one)}" for sign in ("=", "=", "<", "<=", ">", ">=", "<>")]
        tests += [f"BETWEEN {low} AND {high}", f"IN ({low}, {high})"]
        if self.parts[place][0].startswith("VAR"):
            rest = b"%" if isinstance(one, bytes) else "%"
            tests += [f"LIKE {self.escape(one[:length] + rest)}" for length in (1, 1, 2)]
        return " AND ".join([*self.equal(key, place), f"k{place} {self.rng.choice(tests)}"])

    def query(self):
        where, key = self.condition(), ", ".join(self.names)
        backwards = ", ".join(f"{name} DESC" for name in self.names)
        same = " AND ".join(f"b.{name} = a.{name}" for name in self.names)
        # Which spelling stands for a group depends on the plan, so none is shown.
        return self.rng.choice(
            [
                f"SELECT * FROM {{t}} WHERE {self.whole_key()}",
                f"SELECT * FROM {{t}} FORCE INDEX (PRIMARY) WHERE {where} ORDER BY v, {key}",
                f"SELECT * FROM {{t}} WHERE {where} OR {self.condition()} ORDER BY {key}",
                f"SELECT {key} FROM {{t}} WHERE {where} ORDER BY {backwards}",
                f"SELECT v FROM {{t}} WHERE {where} ORDER BY {key} LIMIT 3",
                f"SELECT v FROM {{t}} ORDER BY {self.rng.choice([key, backwards])} LIMIT 3",
                f"SELECT COUNT(*), SUM(v) FROM {{t}} WHERE {where} GROUP BY k0",
                f"SELECT COUNT(*) FROM (SELECT DISTINCT k0 FROM {{t}} WHERE {where}) AS d",
                "SELECT COUNT(DISTINCT k0) FROM {t}",
                "SELECT SUM(v) FROM {t} WHERE k0 = (SELECT MIN(k0) FROM {t})",
                "SELECT SUM(v) FROM {t} WHERE k0 = (SELECT MAX(k0) FROM {t})",
                f"SELECT SUM(v) FROM {{t}} WHERE {self.names[-1]} ="
                f" (SELECT MAX({self.names[-1]}) FROM {{t}} WHERE {where})",
                f"SELECT SUM(a.v * b.v) FROM {{t}} a JOIN {{t}} b ON {same} WHERE a.v < 200",
                "SELECT SUM(a.v * b.v) FROM {t} a STRAIGHT_JOIN {t} b FORCE INDEX (PRIMARY)"
                " ON b.k0 = a.k0 WHERE a.v < 200",
            ]
        )

    def change(self):
        moved = ", ".join(f"k{n} = {self.escape(part)}" for n, part in enumerate(self.new_key()))
        return self.rng.choice(
            [
                f"INSERT INTO {{t}} VALUES {self.row()}",
                f"REPLACE INTO {{t}} VALUES {self.row()}, {self.row()}",
                f"INSERT INTO {{t}} VALUES {self.row()} ON DUPLICATE KEY UPDATE v = v + 1",
                f"UPDATE {{t}} SET v = v + 1 WHERE {self.condition()}",
                f"UPDATE {{t}} SET {moved} WHERE {self.whole_key()}",
                f"DELETE FROM {{t}} WHERE {self.whole_key()}",
                f"DELETE FROM {{t}} WHERE {self.condition()} AND v % 5 = 0",
            ]
        )


def mapped_twins(db, family, parts):
    columns = "".join(f"k{place} {kind}, " for place, (kind, _, _) in enumerate(parts))
    key = ", ".join(f"k{place}" for place in range(len(parts)))
    entries = [entry for _, entry, _ in parts]
    options = family.options(",".join([*entries, "f:" if ":qualifier" in entries else "f:v"]))
    if sum(entry.startswith(":key") for entry in entries) > 1:
        options += f" KEY_SEPARATOR='{SEPARATOR}'"
    return CellTwins(db, f"{columns}v INT NOT NULL, PRIMARY KEY ({key})", options)


@pytest.mark.parametrize("key", KEYS, ids="_".join)
def test_random_statements(db, family, key):
    parts = [PARTS[name] for name in key]
    twins = mapped_twins(db, family, parts)
    for seed in SEEDS:
        print("seed", seed)
        make = Statements(db, parts, seed)
        twins.run("DELETE FROM {t}")
        twins.run(f"INSERT IGNORE INTO {{t}} VALUES {', '.join(make.row() for _ in range(40))}")
        for start, end in [("DO 0", "DO 0"), ("BEGIN", "ROLLBACK"), ("BEGIN", "COMMIT")]:
            db.run(start)
            for _ in range(12):
                twins.attempt(make.change())
                twins.rows(make.query())
                twins.rows(make.query())
            db.run(end)
            assert twins.unordered("SELECT * FROM {t}")


WORD = "CONCAT(CHAR(97 + seq DIV 20 USING ascii), seq)"
DAY = "'2016-01-01' + INTERVAL seq DAY"


@pytest.mark.parametrize(
    ("part", "key", "one", "few", "in_order"),
    [
        ("bytes", WORD, "'c45'", "LIKE 'c%'", True),
        ("nopad", WORD, "'c45'", "LIKE 'c%'", True),
        ("unsigned", "seq", "45", "BETWEEN 40 AND 59", True),
        ("bin", WORD, "'c45'", "LIKE 'c%'", False),
        ("date", DAY, "'2016-02-02'", "BETWEEN '2016-02-01' AND '2016-02-20'", False),
        ("signed", "seq", "45", "BETWEEN 40 AND 59", False),
        ("general", WORD, "'c45'", "LIKE 'C%'", False),
        ("unicode", WORD, "'c45'", "LIKE 'C%'", False),
        ("swedish", WORD, "'c45'", "LIKE 'C%'", False),
        ("digits", "seq", "45", "= 45", False),
    ],
    ids=lambda value: value if value in PARTS else "",
)
def test_keys_bound_what_is_read(db, family, part, key, one, few, in_order):
    twins = mapped_twins(db, family, [PARTS[part]])
    twins.run(f"INSERT INTO {{t}} SELECT {key}, seq FROM seq_0_to_499")

    def least(counter, where):
        """Until the least count repeats, since background work counts too."""
        counts = []
        while len(counts) < 5 or (counts.count(min(counts)) < 5 and len(counts) < 200):
            with figures.growth(db) as grown:
                assert twins.unordered(f"SELECT * FROM {{t}} WHERE {where}")
            counts.append(grown[counter])
        return min(counts)

    # Only the first statement of a transaction may have to read the journal.
    db.run("BEGIN")
    assert least("rpcs", f"k0 = {one}") == 1
    db.run("COMMIT")
    assert least("bytes_read", f"k0 {few}") < least("bytes_read", "TRUE") / 5
    if in_order:
        for order in ("ASC", "DESC"):
            twins.rows_by_index("PRIMARY", f"SELECT * FROM {{t}} ORDER BY k0 {order} LIMIT 5")
