"""What other sessions and other HBase clients see of a transaction."""

import random
from concurrent.futures import ThreadPoolExecutor

import pymysql
import pytest

from harness import waiting
from harness.cell_tables import CELLS, hbase_table, problems

pytestmark = pytest.mark.store("hbase")

DUPLICATE_KEY, TIMEOUT, DEADLOCK = 1062, 1205, 1213
BEFORE, AFTER = [(1, 1)], [(1, 5), (2, 1)]


@pytest.fixture(scope="module")
def table(scene):
    scene.run(
        "CREATE TABLE t (id INT PRIMARY KEY, u INT UNIQUE, n INT, twin INT FAMILY='other', KEY (n))"
        f" {CELLS}"
    )
    for name, engine in [("hot", "InnoDB"), ("packed", "HBASE")]:
        scene.run(f"CREATE TABLE {name} (id INT PRIMARY KEY, u INT UNIQUE) ENGINE={engine}")
    return hbase_table(scene, "t")


@pytest.fixture
def connect(scene, table):
    for name in ("t", "hot", "packed"):
        scene.run(f"DELETE FROM {name}")
        scene.run(f"INSERT INTO {name} (id, u) VALUES (1, 1)")
    return lambda: scene.server.connect(scene.database)


@pytest.fixture
def writer(connect):
    with connect() as session:
        yield session


@pytest.fixture
def seen(scene, shell, table):
    """The rows, on which all three tables, the index and the shell must agree."""

    def look():
        found = [(int(row["cf:id"]), int(row["cf:u"])) for row in shell.scan(table).values()]
        for source in ("t IGNORE INDEX (u)", "t FORCE INDEX (u)", "hot", "packed"):
            assert sorted(scene.rows(f"SELECT id, u FROM {source} WHERE u > 0")) == found, source
        assert len(shell.cells(f"{table}.index")) == 2 * len(found)
        return found

    return look


def change(db):
    for name in ("t", "hot", "packed"):
        db.run(f"UPDATE {name} SET u = 5")
        db.run(f"INSERT INTO {name} (id, u) VALUES (2, 1)")


@pytest.mark.parametrize(("end", "rows"), [("COMMIT", AFTER), ("ROLLBACK", BEFORE)])
def test_two_engines_end_together(writer, seen, end, rows):
    writer.run("BEGIN")
    change(writer)
    assert seen() == BEFORE
    writer.run(end)
    assert seen() == rows


@pytest.mark.parametrize(("end", "rows"), [("COMMIT", AFTER), ("ROLLBACK", BEFORE)])
def test_a_prepared_transaction_shows_only_once_committed(scene, writer, seen, end, rows):
    writer.run("XA START 'cells'")
    change(writer)
    writer.run("XA END 'cells'")
    writer.run("XA PREPARE 'cells'")
    waiting.disconnect(scene, writer)
    try:
        assert seen() == BEFORE
    finally:
        scene.run(f"XA {end} 'cells'")
    assert seen() == rows


def test_a_failed_statement_leaves_no_cell(writer, seen):
    assert writer.error("INSERT INTO t (id, u) VALUES (7, 7), (8, 1)")[0] == DUPLICATE_KEY
    assert seen() == BEFORE


def test_asking_for_a_snapshot_gives_a_warning(scene, writer):
    writer.run("BEGIN")
    assert (writer.value("SELECT u FROM t"), writer.warnings()) == (1, [])
    writer.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
    change(scene)
    assert (writer.rows("SELECT * FROM packed"), writer.warnings()) == (BEFORE, [])
    assert writer.rows("SELECT id, u FROM t ORDER BY id") == AFTER
    [(_, _, text)] = writer.warnings()
    assert "snapshot" in text.lower()


def test_a_statement_sees_every_earlier_commit(scene, writer):
    writer.run("BEGIN")
    for u in (2, 3):
        scene.run(f"UPDATE t SET u = {u}")
        assert writer.rows("SELECT id, u FROM t WHERE id = 1") == [(1, u)]


def test_a_locked_row_keeps_writers_waiting(scene, writer):
    writer.run("BEGIN")
    writer.rows("SELECT * FROM t WHERE u = 1 FOR UPDATE")
    hurried = "SET STATEMENT hbase_lock_wait_timeout = 0 FOR"
    assert scene.error(f"{hurried} DELETE FROM t WHERE id = 1")[0] == TIMEOUT


def test_changes_within_a_millisecond_keep_their_order(writer):
    for n in range(30):
        writer.run("DELETE FROM t")
        writer.run(f"INSERT INTO t VALUES (1, 1, {n}, NULLIF({n % 2}, 0))")
        assert writer.rows("SELECT n, twin FROM t WHERE u = 1") == [(n, n % 2 or None)]


def test_no_increment_is_lost(scene, connect):
    def count(_):
        with connect() as db:
            for _ in range(40):
                db.run("UPDATE t SET n = IFNULL(n, 0) + 1 WHERE u = 1")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(4)))
    assert scene.rows("SELECT n FROM t FORCE INDEX (n) WHERE n > 0") == [(160,)]


def test_rows_stay_whole_and_keys_unique_under_many_writers(scene, connect):
    def write(seed):
        rng = random.Random(seed)
        with connect() as db:
            for _ in range(100):
                id_, u, n = rng.randrange(12), rng.randrange(8), rng.randrange(1000)
                statements = [
                    f"INSERT INTO t VALUES ({id_}, {u}, {n}, {n})",
                    f"REPLACE INTO t VALUES ({id_}, {u}, {n}, {n})",
                    f"UPDATE t SET u = {u}, n = {n}, twin = {n} WHERE id = {id_}",
                    f"UPDATE t SET id = {id_}, n = NULL, twin = NULL WHERE u = {u}",
                    f"DELETE FROM t WHERE u = {u}",
                ]
                try:
                    db.run(rng.choice(statements))
                except pymysql.DatabaseError as error:
                    if error.args[0] not in (DUPLICATE_KEY, DEADLOCK):
                        raise

    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, seed) for seed in range(4)]
        while not all(writer.done() for writer in writers):
            for index in ("PRIMARY", "u", "n"):
                column = "id" if index == "PRIMARY" else index
                query = f"SELECT n, twin FROM t FORCE INDEX ({index}) WHERE {column} >= 0"
                assert [(n, twin) for n, twin in scene.rows(query) if n != twin] == []
        for writer in writers:
            writer.result()
    values = scene.rows("SELECT u FROM t IGNORE INDEX (u, n)")
    assert len(values) == len(set(values)) > 0
    assert problems(scene, "t") == []


# Last, since the markers of its deleted rows would slow every other scan.
def test_a_transaction_larger_than_its_buffer(scene, writer):
    totals = "SELECT COUNT(*), SUM(n) FROM t FORCE INDEX (n) WHERE n >= 0"
    writer.run("SET GLOBAL hbase_write_buffer_size = 65536")
    try:
        writer.run("BEGIN")
        writer.run("INSERT INTO t SELECT seq, -seq, 1, 1 FROM seq_2_to_4001")
        writer.run("UPDATE t SET n = 2 WHERE id % 2 = 0")
        assert scene.rows(totals) == [(0, None)]
        writer.run("COMMIT")
    finally:
        writer.run("SET GLOBAL hbase_write_buffer_size = DEFAULT")
    assert (scene.rows(totals), problems(scene, "t")) == ([(4000, 6000)], [])
