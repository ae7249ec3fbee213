"""Values go to cold storage and come back bit for bit, on one server."""

import itertools
import os
from unittest import mock

import pytest

from harness.edge_values import (
    AUTUMN,
    BERLIN,
    LONG,
    MARIADB_SCALARS,
    MONTHS,
    NOW,
    ODD_ENUM,
    POLICY,
    SCALARS,
    SHAPES,
    WIDE_SET,
    create_keyed_table,
    create_wide_table,
    exact_reader,
    lenient,
    short_name,
)
from harness.server import Server

KEYS = SCALARS | MARIADB_SCALARS
# The first column of a key also bounds the search for a batch.
AWKWARD_KEYS = [
    "BIGINT UNSIGNED",
    "DECIMAL(65,0)",
    "FLOAT",
    "BIT(64)",
    "YEAR",
    "DATETIME(6)",
    "TIMESTAMP(6)",
    "TIME(6)",
    "VARCHAR(20) CHARSET gbk",
    "VARBINARY(300)",
    "INET6",
    "UUID",
    ODD_ENUM,
    WIDE_SET,
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """In a zone with daylight saving, which a server takes from its environment."""
    own = Server(tmp_path_factory.mktemp("mariadb"))
    with mock.patch.dict(os.environ, TZ=BERLIN):
        own.start()
    yield own
    report = own.crash_report()
    own.stop()
    assert not report


@pytest.fixture
def db(db):
    lenient(db)
    return db


@pytest.fixture
def round_trip(db, coldbase, policy):
    """Moves January of t by rotation, if it is partitioned, the rest by `archive`, and all back."""

    def run(**design):
        table = f"{db.database}.t"
        read = exact_reader(db, "t")
        rows = read(db, "t")
        partitioned = "PARTITION BY" in db.rows("SHOW CREATE TABLE t")[0][1]
        if partitioned:
            january = read(db, "t PARTITION (p202401)")
            coldbase.run("rotate", policy(name=table, **POLICY, **design), NOW, "--execute")
            assert read(db, "t_cold") == january
        coldbase.run("archive", table, "--where=TRUE", "--execute")
        assert (read(db, "t"), read(db, "t_cold")) == ([], rows)
        assert db.value("SELECT COUNT(*) FROM t_all") == len(rows) > 0
        coldbase.run("verify", table)
        coldbase.run("restore", table, "--where=TRUE", "--execute")
        assert (read(db, "t"), read(db, "t_cold")) == (rows, [])

    return run


def test_every_type_survives(db, round_trip):
    create_wide_table(db, KEYS | LONG | {"TEXT COMPRESSED": ["''", "REPEAT('ab', 999)"]}, MONTHS)
    round_trip()


def test_geometry_survives(db, round_trip):
    create_wide_table(db, SHAPES)
    round_trip()


def test_every_type_survives_without_a_key(db, round_trip):
    create_wide_table(db, KEYS | LONG, MONTHS)
    db.run("ALTER TABLE t DROP PRIMARY KEY")
    db.run("INSERT INTO t SELECT * FROM t")
    round_trip()


@pytest.mark.parametrize("key", AWKWARD_KEYS, ids=short_name)
def test_a_type_survives_at_the_head_of_a_key(db, round_trip, key):
    create_keyed_table(db, key, KEYS[key])
    round_trip()


@pytest.mark.parametrize("half", [0, 1])
def test_the_other_types_survive_inside_a_key(db, round_trip, half):
    """In two tables, because a key has at most 32 columns."""
    types = {key: KEYS[key] for key in list(KEYS)[half::2] if key not in AWKWARD_KEYS}
    columns = "".join(f"k{n} {key}, " for n, key in enumerate(types))
    names = "".join(f"k{n}, " for n in range(len(types)))
    db.run(f"CREATE TABLE t ({columns} day DATE, PRIMARY KEY ({names} day)) {MONTHS}")
    for n, month in itertools.product(range(max(map(len, types.values()))), (1, 2)):
        row = "".join(f"{values[n % len(values)]}, " for values in types.values())
        db.run(f"INSERT INTO t VALUES ({row} '2024-0{month}-10')")
    round_trip()


# The server compares one column with a list by other rules than it does several.
@pytest.mark.parametrize("key", ["FLOAT", "BIT(64)", "DATE", ODD_ENUM], ids=short_name)
def test_a_type_survives_as_the_whole_key(db, round_trip, key):
    db.run(f"CREATE TABLE t (k {key} PRIMARY KEY)")
    db.run("INSERT INTO t VALUES " + ",".join(f"({k})" for k in KEYS[key]))
    round_trip()


@pytest.mark.parametrize("key", ["name(3), day", "day, name DESC", "name(3) DESC, day DESC"])
def test_prefix_descending_and_case_insensitive_keys(db, round_trip, key):
    db.run(f"CREATE TABLE t (name VARCHAR(20), day DATE, PRIMARY KEY ({key})) {MONTHS}")
    # More than one chunk of `archive`, in an order that is not that of the bytes.
    db.run(
        """INSERT INTO t SELECT CONCAT(IF(seq % 2, LOWER(HEX(seq)), HEX(seq)), '-Tail '), day
        FROM seq_1_to_300, (SELECT '2024-01-10' AS day UNION SELECT '2024-02-10') AS days"""
    )
    round_trip()


def test_a_key_is_found_in_any_case_and_keeps_its_spelling(db, coldbase):
    db.run("CREATE TABLE t (name VARCHAR(9) PRIMARY KEY)")
    db.run("INSERT INTO t VALUES ('aB '), ('Éa')")
    coldbase.run("archive", f"{db.database}.t", "--where=TRUE", "--execute")
    assert db.value("SELECT name FROM t_all WHERE name = 'Ab'") == "aB "
    coldbase.run("restore", f"{db.database}.t", "--where=name = 'EA'", "--execute")
    assert db.value("SELECT name FROM t") == "Éa"


def test_id_0_and_generated_and_invisible_columns(db, round_trip):
    db.run(
        f"""CREATE TABLE t (id INT AUTO_INCREMENT, day DATE, n FLOAT,
        twice DOUBLE AS (n * 2) VIRTUAL, label VARCHAR(30) AS (CONCAT('é''', day)) STORED,
        mood VARCHAR(30) AS (CONCAT('😀', day)) VIRTUAL,
        hidden INT INVISIBLE DEFAULT 7, touched TIMESTAMP NULL DEFAULT NOW() ON UPDATE NOW(),
        PRIMARY KEY (id, day), KEY (twice), KEY (label)) {MONTHS}"""
    )
    db.run(
        """INSERT INTO t (id, day, n, hidden, touched) VALUES (0, '2024-01-10', 1234567, 1, NULL),
        (0, '2024-02-10', NULL, NULL, '2020-01-01'), (5, '0000-00-00', 0.1, 3, 0)"""
    )
    round_trip()


def test_blobs_of_5_mb(db, round_trip):
    db.run(f"CREATE TABLE t (day DATE PRIMARY KEY, body LONGBLOB) {MONTHS}")
    for day in ("2024-01-10", "2024-02-10"):
        # Each of these bytes needs an escape in a literal.
        db.run("INSERT INTO t VALUES (%s, REPEAT(x'00275c0a1a', 1 << 20))", [day])
    round_trip()


def test_a_condition_in_local_time_moves_every_row_of_the_repeated_hour(db, coldbase):
    db.run("CREATE TABLE t (at TIMESTAMP PRIMARY KEY)")
    # Chunks end within both passes through 02:00 to 03:00.
    db.run(
        "INSERT INTO t SELECT '2024-10-26 23:50:00' + INTERVAL seq * 8 SECOND FROM seq_0_to_1099"
    )
    read = exact_reader(db, "t")
    rows, early = read(db, "t"), read(db, "t WHERE at < '2024-10-27 02:10:00'")
    where = "--where=at < '2024-10-27 03:10:00'"
    coldbase.run("archive", f"{db.database}.t", where, "--execute")
    assert (read(db, "t_cold"), read(db, "t_all")) == (early, rows)
    coldbase.run("verify", f"{db.database}.t")
    coldbase.run("restore", f"{db.database}.t", where, "--execute")
    assert (read(db, "t"), read(db, "t_cold")) == (rows, [])


@pytest.mark.parametrize(
    ("column", "before", "after"),
    [
        ("FLOAT", 1234567, 1234568),
        ("TIMESTAMP", *AUTUMN),
        ("VARCHAR(9)", "''", "NULL"),
        ("VARCHAR(9)", "'ab'", "'AB '"),
        ("ENUM('', 'a')", "'invalid'", 1),
    ],
)
def test_verify_sees_a_change_that_prints_or_compares_alike(db, coldbase, column, before, after):
    db.run(f"CREATE TABLE t (id INT PRIMARY KEY, v {column} NULL)")
    db.run(f"INSERT INTO t VALUES (1, {before})")
    coldbase.run("archive", f"{db.database}.t", "--where=TRUE", "--execute")
    coldbase.run("verify", f"{db.database}.t")
    db.run(f"UPDATE t_cold SET v = {after}")
    outcome = coldbase.attempt("verify", f"{db.database}.t")
    assert outcome.status == 1
    assert "--accept" in outcome.errors
