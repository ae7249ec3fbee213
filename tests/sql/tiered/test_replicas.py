"""Tiering is local to a server: a replica has equal rows, whichever of the two is tiered."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pymysql
import pytest

from harness import tiered
from harness.pausing import paused
from harness.replica import Replica, password_of
from harness.server import Server, unique_name
from harness.waiting import until

LOGGING = ("--log-bin=binlog", "--log-slave-updates", "--innodb-flush-log-at-trx-commit=0")
COLUMNS = """id INT NOT NULL AUTO_INCREMENT, grp INT NOT NULL, code INT NOT NULL, n INT NOT NULL,
    note TEXT, PRIMARY KEY (id, grp), UNIQUE (code, grp), KEY (n)"""
BY_GROUP = """PARTITION BY LIST (grp)
    (PARTITION p0 VALUES IN (0), PARTITION p1 VALUES IN (1), PARTITION p2 VALUES IN (2))"""
FILL = "INSERT INTO {t} SELECT seq, seq % 3, seq, seq % 10, REPEAT('x', seq) FROM seq_1_to_300"

CHANGES = [
    "UPDATE {t} SET n = n + 1 WHERE id % 7 = 0",
    "UPDATE {t} SET id = id + 1000, grp = (grp + 1) % 3 WHERE id BETWEEN 20 AND 29",
    "UPDATE {t} SET note = 'first' ORDER BY id, grp LIMIT 5",
    "DELETE FROM {t} WHERE n = 3",
    "REPLACE INTO {t} VALUES (2000, 1, 40, 0, 'takes the code of row 40')",
    "INSERT INTO {t} VALUES (50, 2, 0, 0, '') ON DUPLICATE KEY UPDATE n = n + 100",
    "INSERT IGNORE INTO {t} VALUES (2001, 0, 60, 0, 'a duplicate'), (2002, 0, 2002, 0, 'new')",
    "INSERT INTO {t} SELECT id + 3000, grp, code + 3000, n, note FROM {t} WHERE n = 4",
    "UPDATE {t} a JOIN {t} b ON b.id = a.id + 3000 SET a.note = 'copied'",
    "BEGIN; DELETE FROM {t} WHERE n = 5; SAVEPOINT s; DELETE FROM {t}; ROLLBACK TO s; COMMIT",
    "XA START 'x'; UPDATE {t} SET n = -n WHERE n = 6; XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x'",
    "ALTER TABLE {t} ADD extra INT NOT NULL DEFAULT 7, ADD KEY (extra)",
    "UPDATE {t} SET extra = id WHERE id % 5 = 0",
    "ALTER TABLE {t} MODIFY n BIGINT NOT NULL, ALGORITHM=COPY",
    "RENAME TABLE {t} TO aside, aside TO {t}",
    f"ALTER TABLE {{t}} {BY_GROUP}",
    "DELETE FROM {t} PARTITION (p0) WHERE id % 2",
    "ALTER TABLE {t} TRUNCATE PARTITION p1",
    "ALTER TABLE {t} DROP PARTITION p2",
    "CREATE OR REPLACE TABLE copy LIKE {t}; INSERT INTO copy SELECT * FROM {t}",
    "TRUNCATE TABLE {t}; INSERT INTO {t} SELECT * FROM copy",
]
# The primary's settings, and the number of the replicas' parallel threads.
MODES = {
    "row": ("binlog_format = ROW", 0),
    "minimal": ("binlog_format = ROW, binlog_row_image = MINIMAL", 0),
    "mixed": ("binlog_format = MIXED", 0),
    "row-parallel": ("binlog_format = ROW", 4),
    "mixed-parallel": ("binlog_format = MIXED", 4),
}


class Group:
    """A primary and its replicas, with a session on each in one new database."""

    def __init__(self, primary, replicas, threads=0):
        self.primary, self.replicas = primary, replicas
        for replica in replicas:
            replica.session.run("STOP SLAVE")
            replica.session.run(f"SET GLOBAL slave_parallel_threads = {threads}")
            replica.follow()
        self.database = unique_name("db")
        with primary.connect() as db:
            db.run(f"CREATE DATABASE {self.database}")
        self.db = primary.connect(self.database)
        for table in ("t", "oracle"):
            self.db.run(f"CREATE TABLE {table} ({COLUMNS}) ENGINE=InnoDB")
            self.db.run(FILL.replace("{t}", table))
        self.catch_up()
        self.copies = [replica.server.connect(self.database) for replica in replicas]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for db in (self.db, *self.copies):
            db.close()

    def catch_up(self):
        for replica in self.replicas:
            replica.catch_up()

    def change(self, statements):
        for table in ("t", "oracle"):
            for statement in statements.split("; "):
                self.db.run(statement.replace("{t}", table))

    def check(self, context=""):
        self.catch_up()
        expected = self.db.rows("SELECT * FROM oracle ORDER BY id, grp")
        assert expected
        for number, db in enumerate([self.db, *self.copies]):
            assert db.rows("SELECT * FROM t ORDER BY id, grp") == expected, (number, context)


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """A primary, a replica with the plugin, and a replica without it."""
    options = [(), ("--read-only",), ("--plugin-hbase=OFF",)]
    first, second, third = (
        Server(tmp_path_factory.mktemp("mariadb"), "", [*LOGGING, f"--server-id={number}", *more])
        for number, more in enumerate(options, 1)
    )
    with first, second, third:
        yield first, [Replica(second, first), Replica(third, first)]
        assert not any(server.crash_report() for server in (first, second, third))


@pytest.mark.parametrize("primary_is_tiered", [True, False], ids=["tiered", "plain"])
@pytest.mark.parametrize("mode", MODES)
def test_replicas_follow_every_change_to_cold_rows(servers, mode, primary_is_tiered):
    settings, threads = MODES[mode]
    with Group(*servers, threads) as group:
        group.db.run(f"SET {settings}")
        # The two servers keep different rows cold.
        cold = {group.copies[0]: "id % 4 <> 1"} | (
            {group.db: "id % 5"} if primary_is_tiered else {}
        )
        for db in cold:
            tiered.tier(db, "t")
        for statements in CHANGES:
            position = group.db.rows("SHOW MASTER STATUS")
            for db, where in cold.items():
                tiered.move(db, "t", where)
                assert tiered.rows_in(db, "t", "cold") > 0
            assert group.db.rows("SHOW MASTER STATUS") == position
            group.change(statements)
            group.check(statements)


@contextmanager
def moving(server, database, moved):
    """Keeps moving rows to the cold part, and appends how many each move took to `moved`."""
    done = threading.Event()

    def work():
        with server.connect(database) as db:
            while not done.wait(0.02):
                moved.append(tiered.move(db, "t"))

    with ThreadPoolExecutor(1) as pool:
        mover = pool.submit(work)
        try:
            yield
        finally:
            done.set()
        mover.result()


def write(group, settings, seed):
    """Changes a few rows, so that the transactions conflict when a replica runs them at once."""
    chance = random.Random(seed)
    with group.primary.connect(group.database) as db:
        db.run(f"SET {settings}")
        for _ in range(150):
            row, number = chance.randint(1, 30), chance.randrange(1000)
            statement = chance.choice(
                [
                    f"UPDATE {{t}} SET n = (n * 3 + {number}) % 1000 WHERE id = {row}",
                    f"DELETE FROM {{t}} WHERE id = {row}",
                    f"REPLACE INTO {{t}} VALUES ({row}, {row % 3}, {row}, {number}, '')",
                ]
            )
            with transaction(db):
                # The lock on this row orders the two tables' changes alike.
                db.rows(f"SELECT * FROM oracle WHERE id = {row + 100} FOR UPDATE")
                for table in ("t", "oracle"):
                    db.run(statement.replace("{t}", table))


@contextmanager
def transaction(db):
    """A transaction that loses a deadlock is left undone."""
    db.run("BEGIN")
    try:
        yield
        db.run("COMMIT")
    except pymysql.OperationalError as error:
        if error.args[0] != 1213:
            raise


@pytest.mark.parametrize("mode", ["row-parallel", "mixed-parallel"])
def test_parallel_apply_keeps_equal_rows_while_both_servers_move_them(servers, mode):
    settings, threads = MODES[mode]
    with Group(*servers, threads) as group:
        for db in (group.db, group.copies[0]):
            tiered.tier(db, "t")
            tiered.move(db, "t")
        # With a backlog, the replica has transactions to run at the same time.
        replica, on_primary, on_replica = group.replicas[0], [], []
        replica.session.run("STOP SLAVE SQL_THREAD")
        with moving(group.primary, group.database, on_primary), ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda seed: write(group, settings, seed), range(4)))
            until(lambda: sum(on_primary), "the primary has moved changed rows")
        with moving(replica.server, group.database, on_replica):
            replica.resume()
            group.check()
            until(lambda: sum(on_replica), "the replica has moved changed rows")
        group.check()


def test_a_tiered_replica_takes_over_and_the_old_primary_follows_it(new_server):
    durable = "--innodb-flush-log-at-trx-commit=1"
    old, new = (new_server(*LOGGING, durable, f"--server-id={number}") for number in (1, 2))
    with Group(old, [Replica(new, old)]) as group:
        for db, where in [(group.db, "id % 2"), (group.copies[0], "id % 3")]:
            tiered.tier(db, "t")
            tiered.move(db, "t", where)
        for statements in CHANGES[:5]:
            group.change(statements)
        group.check()

        old.kill9()
        [promoted] = group.replicas
        promoted.session.run("STOP SLAVE")
        promoted.session.run("RESET SLAVE ALL")
        promoted.session.run("ALTER USER root@'127.0.0.1' IDENTIFIED BY %s", [password_of(new)])
        old.start()
        group.db.close()
        group.primary, group.replicas = new, [Replica(old, new)]
        group.db, group.copies = group.copies[0], [old.connect(group.database)]
        group.replicas[0].follow()
        for statements in CHANGES[5:]:
            group.change(statements)
            group.check(statements)
            for db in (group.db, *group.copies):
                tiered.move(db, "t")
                assert tiered.rows_in(db, "t", "hot") == 0


def test_a_tiered_replica_waits_out_an_outage(servers, new_server, new_hbase):
    primary, hbase = servers[0], new_hbase()
    options = ("--server-id=4", "--slave-transaction-retries=1", "--hbase-cache-size=0")
    replica = Replica(new_server(*options, hbase_uri=hbase.uri), primary)
    copying = "ALTER TABLE {t} MODIFY n BIGINT NOT NULL"
    for mode, change in [("row", CHANGES[0]), ("mixed-parallel", CHANGES[0]), ("row", copying)]:
        settings, threads = MODES[mode]
        with Group(primary, [replica], threads) as group:
            [copy] = group.copies
            group.db.run(f"SET {settings}")
            copy.run("SET GLOBAL hbase_timeout = DEFAULT")
            tiered.tier(copy, "t")
            tiered.move(copy, "t")
            copy.run("SET GLOBAL hbase_timeout = 1")
            with paused(hbase.pid()):
                # A new row needs no cold row, so it does not wait.
                group.change("INSERT INTO {t} VALUES (5000, 0, 5000, 0, 'new')")
                group.catch_up()
                group.change(change)
                time.sleep(3.5)  # The timeout passes more often than the replica would retry.
                status = replica.status()
                assert (status["Slave_SQL_Running"], status["Last_SQL_Error"]) == ("Yes", "")
                assert status["Exec_Master_Log_Pos"] < status["Read_Master_Log_Pos"]
                # An operator can stop a replica that is waiting.
                replica.session.run("STOP SLAVE")
                replica.resume()
            group.catch_up()
            copy.run("SET GLOBAL hbase_timeout = DEFAULT")
            group.check()
    replica.server.stop()
    hbase.kill9()  # An orderly stop would take longer than the test.


def test_a_copy_on_a_parallel_replica_does_not_hold_up_the_writes_inside_it(servers):
    primary, replicas = servers
    with Group(primary, replicas, threads=4) as group, ThreadPoolExecutor() as pool:
        tiered.tier(group.copies[0], "t")
        tiered.move(group.copies[0], "t", "id < 100")
        group.db.run("SET binlog_alter_two_phase = ON")
        group.db.run("INSERT INTO t SELECT seq, 0, seq, 0, '' FROM seq_1000_to_60000")
        # A parallel replica runs the start event early only on some of its threads.
        for number in range(3):
            alter = pool.submit(group.db.run, f"ALTER TABLE t ADD UNIQUE u{number} (grp, code, n)")
            with primary.connect(group.database) as writer:
                while not alter.done():
                    for table in ("t", "oracle"):
                        writer.run(f"UPDATE {table} SET n = n + 1 WHERE id = 200")
            alter.result()
        group.db.run("DELETE FROM t WHERE id >= 1000")
        group.check()
        assert "u2" in group.copies[0].rows("SHOW CREATE TABLE t")[0][1]
