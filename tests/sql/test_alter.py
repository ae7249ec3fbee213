"""ALTERs that rewrite no rows, table maintenance, dumps, huge values and temporary tables."""

import random
import sqlite3
import subprocess
from base64 import b64encode
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import pytest

from harness import figures, waiting
from harness.tables import order_digest
from harness.twins import ORACLE, SUBJECT, Twins

pytestmark = pytest.mark.store("embedded")

NEEDS_A_COPY = (1845, 1846)
COLUMNS = "id INT PRIMARY KEY, a INT, b VARCHAR(40), UNIQUE KEY by_a (a), KEY by_b (b)"
FILL = "INSERT INTO {t} SELECT seq, -seq, MD5(seq) FROM seq_1_to_20000"
INSTANT = [
    "ADD c INT",
    "ADD d VARCHAR(9) NOT NULL DEFAULT 'old' FIRST",
    "ALTER d SET DEFAULT 'new'",
    "ADD e DECIMAL(20, 3) DEFAULT 1.5 AFTER id, ADD f TEXT DEFAULT 'text'",
    "ADD g INT AS (id + 1) VIRTUAL",
    "RENAME COLUMN b TO name",
    "RENAME INDEX by_b TO by_name",
    "DROP INDEX by_a",
    "COMMENT 'archived'",
    "MODIFY name VARCHAR(300)",
    "ADD h ENUM('x', 'y') NOT NULL DEFAULT 'y', ADD i SET('x', 'y') DEFAULT 'x,y'",
    "MODIFY h ENUM('x', 'y', 'z') NOT NULL DEFAULT 'z', MODIFY i SET('x', 'y', 'z') DEFAULT 'z'",
    "MODIFY d VARCHAR(9) NULL",
    "DROP c, DROP g",
    "DROP e, ADD e DECIMAL(20, 3) DEFAULT 2.5 AFTER id",
    "MODIFY a INT FIRST",
]
# Well above a journal entry with a definition, and well below FILL's rows.
FEW_BYTES = 10_000


def check(db, table):
    return [row[2:] for row in db.rows(f"CHECK TABLE {table}")]


def test_instant_alters_write_no_blocks_and_survive(new_server):
    server = new_server()
    db = server.fresh_database()
    twins = Twins(db, COLUMNS)
    twins.run(FILL)
    # Or the background would write FILL's memory tables while the bytes are counted.
    db.run(f"OPTIMIZE TABLE {SUBJECT}")
    for number, change in enumerate(INSTANT, 100_000):
        with figures.growth(db) as grown:
            assert db.run(f"ALTER TABLE {SUBJECT} {change}, ALGORITHM=INSTANT") == 0
            db.run(f"ALTER TABLE {ORACLE} {change}")
            twins.run(f"INSERT INTO {{t}} (id, a) VALUES ({number}, {number})")
        assert grown["bytes_written"] < FEW_BYTES, change
        twins.run(f"UPDATE {{t}} SET a = a - 50000 WHERE id = {number % 100 + 1}")

    def compare():
        twins.rows("SELECT * FROM {t} WHERE id < 20 OR id > 19990 ORDER BY id")
        twins.rows("SELECT * FROM {t} FORCE INDEX (by_name) WHERE name < '01' ORDER BY name")
        twins.checksum()
        assert check(twins.db, SUBJECT) == [("status", "OK")]

    compare()
    for stop in (server.kill9, server.stop):
        # The table is not opened between this and the stop.
        twins.run(f"ALTER TABLE {{t}} ADD before_{stop.__name__} INT DEFAULT 7")
        stop()
        server.start()
        twins.db = server.connect(db.database)
        compare()
    twins.db.run(f"OPTIMIZE TABLE {SUBJECT}")
    compare()


@pytest.mark.parametrize(
    "change",
    [
        "ADD c INT DEFAULT (a + 1)",
        "MODIFY a BIGINT",
        "MODIFY a INT NOT NULL",
        "MODIFY b VARCHAR(35)",
        "MODIFY b VARCHAR(50) COLLATE latin1_bin",
        "DROP id",
        "DROP PRIMARY KEY, ADD PRIMARY KEY (id DESC)",
        "ADD c INT AUTO_INCREMENT UNIQUE",
        "ADD c INT AS (a + 1) VIRTUAL, ADD KEY (c)",
        "ADD UNIQUE (b) USING HASH",
    ],
)
def test_other_alters_say_that_they_copy(db, change):
    twins = Twins(db, COLUMNS)
    twins.run(FILL + " LIMIT 50")
    assert db.error(f"ALTER TABLE {SUBJECT} {change}, ALGORITHM=INPLACE")[0] in NEEDS_A_COPY
    twins.run(f"ALTER TABLE {{t}} {change}, ALGORITHM=COPY")
    twins.rows("SELECT * FROM {t} ORDER BY a")


def test_an_older_snapshot_reads_through_an_instant_alter(server, db):
    db.run(f"CREATE TABLE t ({COLUMNS}) ENGINE=HBASE")
    db.run("INSERT INTO t VALUES (1, 1, 'x')")
    db.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
    with server.connect(db.database) as other:
        other.run("ALTER TABLE t ADD c INT DEFAULT 7 FIRST, DROP INDEX by_a, ALGORITHM=INSTANT")
        other.run("UPDATE t SET b = 'y', c = 8")
    assert db.rows("SELECT * FROM t FORCE INDEX (by_b) WHERE b > ''") == [(7, 1, 1, "x")]


@pytest.mark.parametrize("shape", ["", "PARTITION BY HASH (id) PARTITIONS 2"])
def test_a_column_becomes_nullable_under_rows_in_memory(new_server, shape):
    server = new_server()
    db = server.fresh_database()
    twins = Twins(db, "id INT PRIMARY KEY, n INT NOT NULL, s VARCHAR(9) NOT NULL, last INT")
    twins.run(f"ALTER TABLE {{t}} {shape}")
    twins.run("INSERT INTO {t} VALUES (1, 0, '', 1), (2, 5, 'five', NULL), (3, 6, 'six', 3)")
    with server.connect(db.database) as older:
        older.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        before = db.rows(f"SELECT * FROM {SUBJECT} ORDER BY id")
        db.run(f"ALTER TABLE {SUBJECT} MODIFY n INT, MODIFY s VARCHAR(9), ALGORITHM=INSTANT")
        db.run(f"ALTER TABLE {ORACLE} MODIFY n INT, MODIFY s VARCHAR(9)")
        twins.run("INSERT INTO {t} VALUES (4, NULL, NULL, 4), (5, 0, NULL, NULL), (6, NULL, '', 6)")
        twins.run("UPDATE {t} SET n = NULL WHERE id = 3")
        twins.run("ALTER TABLE {t} ADD later INT DEFAULT 7")
        assert older.rows(f"SELECT id, n, s, last FROM {SUBJECT} ORDER BY id") == before

    def compare():
        twins.rows("SELECT * FROM {t} ORDER BY id")
        twins.rows("SELECT COUNT(n), COUNT(s), MIN(n) FROM {t}")
        twins.rows("SELECT id FROM {t} WHERE n IS NULL ORDER BY id")
        assert check(twins.db, SUBJECT) == [("status", "OK")]

    compare()
    for stop in (server.kill9, server.stop):
        stop()
        server.start()
        twins.db = server.connect(db.database)
        compare()
    twins.db.run(f"OPTIMIZE TABLE {SUBJECT}")
    compare()


@pytest.mark.parametrize("purge", ["OPTIMIZE TABLE {t}", "ALTER TABLE {t} FORCE"])
def test_the_values_of_a_dropped_column_can_be_removed(db, purge):
    twins = Twins(db, "id VARCHAR(9) PRIMARY KEY, secret BINARY(32), n INT")
    twins.run("INSERT INTO {t} SELECT seq, UNHEX(SHA2(seq, 256)), seq FROM seq_1_to_20000")
    db.run(f"OPTIMIZE TABLE {SUBJECT}")
    twins.run("ALTER TABLE {t} DROP secret, ALGORITHM=INSTANT")
    [before] = figures.stored_tables(db)
    assert check(db, SUBJECT) == [("status", "OK")]
    db.run(purge.format(t=SUBJECT))
    [after] = figures.stored_tables(db)
    assert before["DATA_BYTES"] - after["DATA_BYTES"] > 20_000 * 31
    twins.checksum()
    assert check(db, SUBJECT) == [("status", "OK")]


def test_optimize_leaves_one_run_an_index(db):
    twins = Twins(db, COLUMNS)
    twins.run(FILL)
    twins.run("UPDATE {t} SET b = SHA(id) WHERE id % 2")
    twins.run("DELETE FROM {t} WHERE id % 100 = 0")
    [before] = figures.stored_tables(db)
    assert db.rows(f"OPTIMIZE TABLE {SUBJECT}")[-1][2:] == ("status", "OK")
    [after] = figures.stored_tables(db)
    assert before["MEMORY_BYTES"] > 0
    assert (after["RUNS"], after["MEMORY_BYTES"], after["TABLE_ROWS"]) == (3, 0, 19_800)
    twins.checksum()
    assert check(db, SUBJECT) == [("status", "OK")]


def test_check_table_finds_a_flipped_bit(new_server):
    server = new_server()
    db = server.fresh_database()
    db.run(f"CREATE TABLE t ({COLUMNS}) ENGINE=HBASE")
    db.run(FILL.format(t="t"))
    assert check(db, "t") == [("status", "OK")]
    server.stop()
    with closing(sqlite3.connect(server.datadir / "coldbase.sqlite")) as store, store:
        [(key, block)] = store.execute("SELECT * FROM blocks ORDER BY LENGTH(bytes) DESC LIMIT 1")
        flipped = bytearray(block)
        flipped[len(block) // 2] ^= 1
        store.execute("UPDATE blocks SET bytes = ? WHERE key = ?", [flipped, key])
    server.start()
    report = check(server.connect(db.database), "t")
    assert report[-1] == ("error", "Corrupt")
    assert "checksum" in report[0][1]


def test_a_dump_restores_exactly(server, db, orders):
    orders.load(db)
    db.run("ALTER TABLE order_line ENGINE=HBASE")
    db.run(
        "CREATE TABLE parts (id INT AUTO_INCREMENT PRIMARY KEY, body BLOB) ENGINE=HBASE"
        " PARTITION BY HASH (id) PARTITIONS 3"
    )
    db.run("INSERT INTO parts SELECT seq, UNHEX(MD5(seq)) FROM seq_1_to_100")
    db.run("ALTER TABLE parts ADD added INT DEFAULT 7 FIRST")
    programs = Path(db.value("SELECT @@basedir"), "bin")
    login = f"--defaults-file={server.directory / 'client.cnf'}"

    def dump(database):
        options = ["--single-transaction", "--skip-comments"]
        return subprocess.check_output([programs / "mariadb-dump", login, *options, database])

    with server.fresh_database() as restored:
        dumped = dump(db.database)
        subprocess.run([programs / "mariadb", login, restored.database], input=dumped, check=True)
        assert dumped.count(b"ENGINE=HBASE") == 2
        assert dump(restored.database) == dumped
        assert order_digest(restored) == order_digest(db)
        assert restored.checksum("parts") == db.checksum("parts")


@pytest.mark.store("hbase")
def test_a_value_near_max_allowed_packet(server, db):
    db.run("CREATE TABLE t (id INT PRIMARY KEY, n INT, body LONGBLOB) ENGINE=HBASE")
    size = db.value("SELECT @@max_allowed_packet") - 1024
    body = random.Random(1).randbytes(size)
    middle = size // 2
    db.run("SET @head = FROM_BASE64(%s)", [b64encode(body[:middle]).decode()])
    db.run("SET @tail = FROM_BASE64(%s)", [b64encode(body[middle:]).decode()])
    db.run("INSERT INTO t VALUES (1, 1, CONCAT(@head, @tail))")
    db.run("UPDATE t SET n = 2")
    server.restart()
    with server.connect(db.database) as after:
        [(n, stored)] = after.rows("SELECT n, body FROM t")
    assert (n, sha256(stored).digest()) == (2, sha256(body).digest())


def test_temporary_tables_are_private_and_vanish(new_server):
    server = new_server()
    db = server.fresh_database()

    def stored():
        return db.value("SELECT COUNT(*) FROM information_schema.hbase_tables")

    sessions = [server.connect(db.database) for _ in range(2)]
    for number, session in enumerate(sessions):
        session.run("CREATE TEMPORARY TABLE t (id INT PRIMARY KEY) ENGINE=HBASE")
        session.run("INSERT INTO t VALUES (%s)", [number])
        session.run("ALTER TABLE t ADD n INT DEFAULT 7")
    assert [session.rows("SELECT * FROM t") for session in sessions] == [[(0, 7)], [(1, 7)]]
    assert stored() == 2
    sessions[0].close()
    waiting.until(lambda: stored() == 1, "a disconnect has dropped its table")
    server.kill9()
    server.start()
    db = server.connect()
    waiting.until(lambda: stored() == 0, "the killed session's table is dropped")


@pytest.mark.store("embedded")
@pytest.mark.parametrize(
    "partitioning",
    [
        "KEY (a, b) PARTITIONS 7",
        "KEY () PARTITIONS 7",
        "RANGE (a) SUBPARTITION BY KEY (a, b) SUBPARTITIONS 7 (PARTITION p VALUES LESS THAN (999))",
    ],
)
def test_rows_are_found_after_a_partitioning_column_has_moved(db, partitioning):
    columns = "a INT, b INT, c INT, PRIMARY KEY (a, b)"
    db.run(f"CREATE TABLE t ({columns}) ENGINE=HBASE PARTITION BY {partitioning}")
    db.run("INSERT INTO t SELECT seq, seq * 31, seq FROM seq_1_to_30")
    db.run("ALTER TABLE t MODIFY c INT FIRST, ALGORITHM=INSTANT")
    db.run("ALTER TABLE t MODIFY b INT NOT NULL FIRST")
    for a in range(1, 31):
        assert db.rows("SELECT c FROM t WHERE a = %s AND b = %s", [a, a * 31]) == [(a,)]


@pytest.mark.store("embedded")
@pytest.mark.parametrize("kind", ["VIRTUAL", "STORED"])
@pytest.mark.parametrize("change", ["ADD a INT DEFAULT 7", "CHANGE b a INT"])
def test_a_generated_column_follows_a_column_that_takes_anothers_name(db, kind, change):
    columns = f"id INT PRIMARY KEY, a INT, b INT, v INT AS (a + 1) {kind}, KEY (v)"
    db.run(f"CREATE TABLE t ({columns}) ENGINE=HBASE")
    db.run("INSERT INTO t (id, a, b) VALUES (1, 1, 7)")
    db.run(f"ALTER TABLE t DROP a, {change}")
    assert db.rows("SELECT id, v FROM t FORCE INDEX (v) WHERE v > 0") == [(1, 8)]
