"""ADD INDEX writes only the new index, while other sessions go on writing."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from harness import figures, waiting
from harness.twins import ORACLE, SUBJECT, Twins

DUPLICATE, TABLE_CHANGED = 1062, 1412
COLUMNS = "id INT, grp INT NOT NULL, n INT NOT NULL, word VARCHAR(40), body TEXT"
FILL = "INSERT INTO {t} SELECT seq, seq % 4, -seq, CONCAT('w', seq), SHA(seq) FROM seq_1_to_3000"
SHAPES = {
    "plain": "ADD PRIMARY KEY (id)",
    "partitioned": "ADD PRIMARY KEY (id, grp) PARTITION BY HASH (grp) PARTITIONS 3",
    "text key": "MODIFY word VARCHAR(40) NOT NULL, ADD PRIMARY KEY (word(9) DESC, id)",
    "no key": "MODIFY n INT NULL",  # Or a new unique key would become the primary key.
}
ONLINE = "ALGORITHM=NOCOPY, LOCK=NONE"


def filled(db, shape="plain"):
    twins = Twins(db, COLUMNS)
    twins.run(f"ALTER TABLE {{t}} {SHAPES[shape]}")
    twins.run(FILL)
    return twins


def assert_whole(twins):
    twins.rows("SELECT * FROM {t} ORDER BY id")
    assert twins.db.records(f"CHECK TABLE {SUBJECT}")[-1]["Msg_text"] == "OK"


def until_blocked(db, session, stage="Waiting for table metadata lock"):
    sql = "SELECT state FROM information_schema.processlist WHERE id = %s"
    waiting.until(lambda: db.value(sql, [session.connection.thread_id()]) == stage, stage)


@contextmanager
def writer_during(server, db, change, begin="BEGIN"):
    """Gives a session whose open transaction the ALTER waits for, after it has built its indexes.

    Also gives the ALTER's future.
    """
    with (
        ThreadPoolExecutor() as pool,
        server.connect(db.database) as altering,
        server.connect(db.database) as gate,
        server.connect(db.database) as writer,
    ):
        # The writer queues behind the ALTER's first lock, and gets in when that is weakened.
        gate.run("BEGIN")
        gate.run(f"SELECT 1 FROM {SUBJECT} LIMIT 1")
        alter = pool.submit(altering.run, f"ALTER TABLE {SUBJECT} {change}, {ONLINE}")
        until_blocked(db, altering)
        writer.run(begin)
        first_write = pool.submit(writer.run, f"DELETE FROM {SUBJECT} WHERE id = 0")
        until_blocked(db, writer)
        gate.run("COMMIT")
        first_write.result()
        until_blocked(db, altering)
        yield writer, alter


@pytest.mark.store("embedded")
@pytest.mark.parametrize("shape", SHAPES)
def test_new_indexes_read_as_in_innodb(db, shape):
    twins = filled(db, shape)
    twins.run("UPDATE {t} SET word = UPPER(word), body = NULL WHERE id % 7 = 0")
    twins.run("DELETE FROM {t} WHERE id % 11 = 0")
    for change, order in [
        ("ADD UNIQUE k (word, grp)", "word"),
        ("DROP KEY k, ADD KEY k (n DESC, body(5)), ADD KEY other (word(9), n)", "n DESC"),
        ("DROP body", "n DESC"),
        ("MODIFY n INT NULL", "n DESC"),
        ("DROP KEY k, ADD added CHAR(3) DEFAULT 'old', ADD KEY k (added, id)", "added, id"),
    ]:
        assert db.run(f"ALTER TABLE {SUBJECT} {change}, {ONLINE}") == 0
        db.run(f"ALTER TABLE {ORACLE} {change}")
        twins.run("UPDATE {t} SET n = n - 5000, word = CONCAT(word, 'x') WHERE id % 100 = 1")
        twins.rows_by_index("k", f"SELECT * FROM {{t}} FORCE INDEX (k) ORDER BY {order}")
        assert_whole(twins)


@pytest.mark.store("embedded")
def test_only_the_index_is_written(new_server):
    db = new_server("--hbase-write-buffer-size=1M").fresh_database()
    twins = Twins(db, "id INT PRIMARY KEY, n INT, body BINARY(64)")
    twins.run("INSERT INTO {t} SELECT seq, -seq, UNHEX(SHA2(seq, 512)) FROM seq_1_to_30000")
    db.run(f"OPTIMIZE TABLE {SUBJECT}")
    assert "NOCOPY" in db.error(f"ALTER TABLE {SUBJECT} ADD KEY (n), ALGORITHM=INSTANT")[1]
    with figures.growth(db) as grown:
        twins.run("CREATE UNIQUE INDEX k ON {t} (n)")
    assert grown["bytes_written"] < 30_000 * 64 / 20
    assert twins.attempt("INSERT INTO {t} VALUES (0, -5, '')") == DUPLICATE
    assert_whole(twins)
    # The two rows are sorted into different runs.
    twins.run("ALTER TABLE {t} DROP KEY k")
    twins.run("UPDATE {t} SET n = -1 WHERE id = 30000")
    assert twins.attempt("ALTER TABLE {t} ADD UNIQUE k (n)") == DUPLICATE


@pytest.mark.store("embedded")
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("key", ["n, grp", "word(9), grp"])
def test_a_duplicate_gives_the_error_of_innodb(db, shape, key):
    twins = filled(db, shape)
    twins.run("UPDATE {t} SET n = 1, word = 'same' WHERE id IN (6, 2002)")
    assert twins.attempt(f"ALTER TABLE {{t}} ADD KEY (id, n), ADD UNIQUE k ({key})") == DUPLICATE
    assert_whole(twins)
    twins.run(f"ALTER IGNORE TABLE {{t}} ADD UNIQUE k ({key})")
    assert twins.rows("SELECT COUNT(*) FROM {t}") == [(2999,)]


@pytest.mark.parametrize("shape", ["plain", "partitioned", "no key"])
def test_changes_during_the_build_reach_the_index(server, db, shape):
    twins = filled(db, shape)
    change = "ADD UNIQUE k (n, grp), ADD KEY by_word (word)"
    with writer_during(server, db, change) as (writer, alter):
        for write in [
            "UPDATE {t} SET n = IF(id = 4, -8, -4) WHERE id IN (4, 8)",
            "UPDATE {t} SET word = UPPER(word) WHERE id % 3 = 0",
            "UPDATE {t} SET id = id + 5000, word = NULL WHERE id % 10 = 1",
            "DELETE FROM {t} WHERE id % 10 = 2",
            "INSERT INTO {t} VALUES (9002, 2, -2, 'takes a deleted value', '')",
        ]:
            writer.run(write.format(t=SUBJECT))
            db.run(write.format(t=ORACLE))
        writer.run("COMMIT")
        alter.result()
    db.run(f"ALTER TABLE {ORACLE} {change}")
    twins.rows_by_index("k", "SELECT n, id FROM {t} FORCE INDEX (k) ORDER BY n")
    assert_whole(twins)


@pytest.mark.store("embedded")
@pytest.mark.parametrize("shape", ["plain", "partitioned"])
def test_a_duplicate_that_is_written_during_the_build_fails_the_alter(server, db, shape):
    twins = filled(db, shape)
    insert = "INSERT INTO {t} VALUES (9000, 2, -6, '', '')"
    with writer_during(server, db, "ADD UNIQUE k (n, grp)") as (writer, alter):
        writer.run(insert.format(t=SUBJECT))
        writer.run("COMMIT")
        error = alter.exception()
    db.run(insert.format(t=ORACLE))
    assert error.args == db.error(f"ALTER TABLE {ORACLE} ADD UNIQUE k (n, grp)")
    twins.run("DELETE FROM {t} WHERE id = 6")
    twins.run("ALTER TABLE {t} ADD UNIQUE k (n, grp)")
    assert_whole(twins)


@pytest.mark.store("embedded")
def test_the_alter_waits_for_a_transaction_that_is_prepared_during_the_build(server, db):
    filled(db)
    with writer_during(server, db, "ADD KEY k (n)", "XA START 'late'") as (writer, alter):
        writer.run(f"INSERT INTO {SUBJECT} VALUES (9000, 0, 77, '', '')")
        writer.run("XA END 'late'")
        writer.run("XA PREPARE 'late'")
        waiting.disconnect(db, writer)
        committing = (
            "SELECT 1 FROM information_schema.processlist WHERE state LIKE 'Committing al%'"
        )
        waiting.until(lambda: db.rows(committing), "the ALTER has shut writers out")
        db.run("XA COMMIT 'late'")
        alter.result()
    assert db.rows(f"SELECT id FROM {SUBJECT} FORCE INDEX (k) WHERE n = 77") == [(9000,)]


@pytest.mark.store("embedded")
def test_an_older_snapshot_cannot_use_a_new_index(server, db):
    twins = filled(db)
    twins.run("ALTER TABLE {t} ADD KEY k (word)")
    with server.connect(db.database) as older:
        older.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        twins.run("ALTER TABLE {t} DROP KEY k")
        twins.run("UPDATE {t} SET n = id")
        twins.run("ALTER TABLE {t} ADD KEY k (n)")
        twins.db = older
        assert twins.attempt("SELECT id FROM {t} FORCE INDEX (k) WHERE n = -5") == TABLE_CHANGED
        assert twins.rows("SELECT n FROM {t} WHERE id = 5") == [(-5,)]


@pytest.mark.parametrize("shape", ["plain", "partitioned"])
def test_writers_go_on_through_flushes_and_compactions(new_server, hbase_uri, shape):
    server = new_server(
        "--hbase-memory-table-size=1M", "--hbase-write-buffer-size=1M", hbase_uri=hbase_uri
    )
    twins = filled(server.fresh_database(), shape)
    done = []

    def write(seed):
        rng, history = random.Random(seed), []
        with server.connect(twins.db.database) as session:
            while not done:
                low = rng.randrange(3000)
                rows = f"id BETWEEN {low} AND {low + rng.choice([2, 900])} AND id % 2 = {seed}"
                new = 4000 + 2 * len(history) + seed
                history.append(
                    rng.choice(
                        [
                            f"UPDATE {{t}} SET n = n - 10000, word = SHA(word) WHERE {rows}",
                            f"DELETE FROM {{t}} WHERE id = {low - low % 2 + seed}",
                            f"INSERT INTO {{t}} VALUES ({new}, {new % 4}, {new}, 'new', '')",
                        ]
                    )
                )
                session.run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
                session.run(history[-1].format(t=SUBJECT))
        return history

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, seed) for seed in (0, 1)]
        try:
            for number in range(8):
                keys = f"ADD UNIQUE u{number} (n, grp), ADD KEY k{number} (word)"
                twins.db.run(f"ALTER TABLE {SUBJECT} {keys}, {ONLINE}")
        finally:
            done.append(True)
        for writer in writers:
            for statement in writer.result():
                twins.db.run(statement.format(t=ORACLE))
    assert_whole(twins)
