"""After kill -9 at any step, a CELLS table is the old one or the new one, in SQL and in HBase.

COLDBASE_SOAK=N, above 1, kills each kind of statement at every crash point that it comes to.
"""

import os
import select
import time
from typing import NamedTuple
from unittest import mock

import pymysql
import pytest

from harness.server import CONNECTION_LOST, Server, unique_name
from harness.tables import files, names, status
from harness.waiting import until

SOAK = int(os.environ.get("COLDBASE_SOAK", "1"))

COLUMNS = "id INT PRIMARY KEY, u INT, k INT, body VARCHAR(200), UNIQUE (u), KEY (k)"
INDEXES = ["u", "k"]
CELLS = "ENGINE=HBASE LAYOUT=CELLS"
NAMED = CELLS + " HBASE_TABLE='{namespace}:{database}.named'"
ADD_COLUMN = "ALTER TABLE {t} ADD COLUMN more INT DEFAULT 7"


def fill(first, last):
    rows = f"SELECT seq, -seq, seq % 7, REPEAT(MD5(seq), 4) FROM seq_{first}_to_{last}"
    return "INSERT INTO {t} (id, u, k, body) " + rows


class Work(NamedTuple):
    """Statements, and the table's options before and after them. None is no table."""

    before: str | None
    after: str | None
    statements: list[str]
    points: list[str]


APPLYING = ["cells-applying", "cells-rows-applied", "cells-applied"]
COMMITTING = ["committing", "committed", *APPLYING]
NAMING = ["naming", "name-queued", "name-applied"]
TO_CELLS = ["created", "committed", *NAMING, "cells-created", *APPLYING]
FROM_CELLS = [*NAMING, "cells-deleted"]
TRANSACTION = [
    "BEGIN",
    "DELETE FROM {t} WHERE id <= 20",
    "UPDATE {t} SET u = u + 20, k = k + 1 WHERE id > 20 ORDER BY id",
    fill(301, 320),
    "COMMIT",
]
WORKS = {
    "commit": Work(CELLS, CELLS, TRANSACTION, COMMITTING),
    "load": Work(CELLS, CELLS, [fill(301, 30_000)], ["blocks-written", *COMMITTING]),
}
for kind, cells in [("", CELLS), (" named", NAMED)]:
    WORKS |= {
        f"create{kind}": Work(
            None, cells, [f"CREATE TABLE {{t}} ({COLUMNS}) {cells}"], ["created", "cells-created"]
        ),
        f"drop{kind}": Work(cells, None, ["DROP TABLE {t}"], FROM_CELLS),
        f"truncate{kind}": Work(
            cells, cells, ["TRUNCATE TABLE {t}"], ["cells-deleted", "cells-created"]
        ),
        f"alter{kind}": Work(cells, cells, [ADD_COLUMN], [*TO_CELLS, "cells-deleted"]),
    }
    # One of the two goes by way of InnoDB, and the other stays in the engine.
    other, back = ("ENGINE=InnoDB", "ENGINE=InnoDB") if kind else ("ENGINE=HBASE", "LAYOUT=PACKED")
    WORKS |= {
        f"to cells{kind}": Work(other, cells, [f"ALTER TABLE {{t}} {cells}"], TO_CELLS),
        f"from cells{kind}": Work(cells, other, [f"ALTER TABLE {{t}} {back}"], FROM_CELLS),
    }

IN_CI = [
    ("commit", "cells-rows-applied"),
    ("truncate", "cells-deleted"),
    ("alter named", "cells-deleted"),
]


@pytest.fixture(scope="module")
def victim(hbase, tmp_path_factory):
    options = ["--hbase-write-buffer-size=1M"]
    with Server(tmp_path_factory.mktemp("mariadb"), hbase.uri, options) as server:
        yield server
        assert server.crash_report() is None


def is_applied(db):
    sql = (
        "SELECT 1 FROM information_schema.hbase_tables"
        " WHERE table_schema = DATABASE() AND (runs OR memory_bytes)"
    )
    return not db.rows(sql)


def contents(db, table):
    """As its rows and each of its indexes give them."""
    if table not in names(db):
        return None
    rows = sorted(db.rows(f"SELECT * FROM {table} USE INDEX ()"))
    entries = [
        db.rows(f"SELECT {index}, id FROM {table} FORCE INDEX ({index}) ORDER BY {index}, id")
        for index in INDEXES
    ]
    return rows, entries


class Trial:
    """The work on `t`, in a fresh database. An InnoDB twin shows what it must come to."""

    def __init__(self, server, shell, work):
        self.server, self.shell, self.work = server, shell, work
        self.acknowledged = False
        if not server.pid:
            server.start()
        with server.fresh_database() as db:
            self.database = db.database
            self.old = None
            if work.before:
                for table, options in [("t", work.before), ("twin", "")]:
                    self.send(db, table, f"CREATE TABLE {{t}} ({COLUMNS}) {options}", fill(1, 300))
                self.old = contents(db, "twin")
            if not work.before:
                db.run(f"CREATE TABLE twin ({COLUMNS})")
            elif work.after in (work.before, None):
                self.send(db, "twin", *work.statements)
            self.new = contents(db, "twin")
            db.run("DROP TABLE IF EXISTS twin")

    def send(self, db, table, *statements):
        for sql in statements:
            db.run(sql.format(t=table, namespace=self.server.namespace, database=self.database))

    def kill_at(self, point):
        """Returns whether the work came to that point. The server runs again afterwards."""
        with mock.patch.dict(os.environ, COLDBASE_CRASH_AT=point):
            self.server.start()
        logged = self.server.error_log.stat().st_size
        process = os.pidfd_open(self.server.pid)
        try:
            with self.server.connect(self.database) as db:
                self.send(db, "t", *self.work.statements)
                self.acknowledged = True
        except pymysql.OperationalError as error:
            if error.args[0] not in CONNECTION_LOST:
                raise
        finally:
            # A background thread may be the one that gets there.
            select.select([process], [], [], 1 if self.acknowledged else 20)
            os.close(process)
        self.server.start()
        log = self.server.error_log.read_bytes()[logged:]
        reached = f"stopping at crash point {point}\n".encode() in log
        assert reached or self.acknowledged, log[-4000:]
        return reached

    def check(self, at_once):
        """Returns whether the work has taken effect. With `at_once`, SQL does not await HBase."""
        with self.server.connect(self.database) as db:
            options = self.options(db)
            early = contents(db, "t") if at_once else None
            self.await_hbase(db, options)
            found = contents(db, "t")
            assert not at_once or early == found
            is_new = (options, found) == (self.work.after, self.new)
            is_old = (options, found) == (self.work.before, self.old)
            assert is_new or (is_old and not self.acknowledged), (options, str(found)[:1000])
            assert not [name for name in files(self.server, self.database) if "#sql" in name]
            if options:
                assert [row[-1] for row in db.rows("CHECK TABLE t")] == ["OK"]
                assert options == "ENGINE=InnoDB" or status(db, "t")["Rows"] == len(found[0])
                self.check_counts(options, len(found[0]))
        return is_new

    def options(self, db):
        if "t" not in names(db):
            return None
        table = status(db, "t")
        if table["Engine"] == "HBASE" and "CELLS" in table["Create_options"]:
            return NAMED if "HBASE_TABLE" in table["Create_options"] else CELLS
        return f"ENGINE={table['Engine']}"

    def own_tables(self, options):
        """In HBase: that of the rows, and that of the indexes."""
        name = {CELLS: "t", NAMED: "named"}.get(options)
        return [f"{self.database}.{name}{end}" for end in ("", ".index") if name]

    def await_hbase(self, db, options):
        def listed():
            time.sleep(0.1)
            every = self.shell.tables(self.server.namespace)
            return sorted(name for name in every if self.database in name)

        try:
            until(lambda: listed() == self.own_tables(options), "no table is missing or left over")
        except AssertionError as error:
            raise AssertionError(f"{error}; {options} has {listed()}") from None
        if self.own_tables(options):
            until(lambda: is_applied(db), "HBase has every commit")

    def check_counts(self, options, rows):
        for name, each in zip(self.own_tables(options), (1, len(INDEXES)), strict=False):
            count = f"count '{self.server.namespace}:{name}', CACHE => 9999, INTERVAL => 99999"
            assert f"{rows * each} row(s)" in self.shell.run(count).splitlines()

    def finish(self, is_new):
        """The work can be done again, and the table can be written and dropped."""
        with self.server.connect(self.database) as db:
            if not is_new:
                self.send(db, "t", *self.work.statements)
                self.acknowledged = True
                self.check(at_once=True)
            if self.work.after:
                self.send(db, "t", fill(40_001, 40_002))
                assert not db.warnings()
            db.run(f"DROP DATABASE {self.database}")
            self.await_hbase(db, None)


def kill_and_check(server, shell, name, point, at_once):
    trial = Trial(server, shell, WORKS[name])
    reached = trial.kill_at(point)
    is_new = trial.check(at_once)
    print(f"{name}, {point}: {'killed' if reached else 'done'}, {'new' if is_new else 'old'}")
    if name in ("commit", "load") and point.startswith("cells-"):
        assert is_new, "HBase gets only what the journal has"
    trial.finish(is_new)
    return reached


STEPS = [(name, point) for name, work in WORKS.items() for point in work.points]


@pytest.mark.parametrize(("name", "point"), STEPS if SOAK > 1 else IN_CI)
def test_a_kill_at_each_step(victim, shell, name, point):
    assert kill_and_check(victim, shell, name, point, at_once=name == "commit")
    # An ALTER renames twice and drops once. A load has several batches.
    last = 3 if point in NAMING and name.startswith("alter") else 2
    for visit in range(2, last + 1) if SOAK > 1 and name != "commit" else ():
        if not kill_and_check(victim, shell, name, f"{point}:{visit}", at_once=True):
            break


@pytest.fixture
def impatient(victim):
    """A session whose server soon gives up on HBase."""
    if not victim.pid:
        victim.start()
    with victim.fresh_database() as db:
        yield db
        db.run("SET GLOBAL hbase_timeout = DEFAULT")
        db.run(f"DROP DATABASE {db.database}")


def commit_while_disabled(db, shell, table, statement):
    """Prepares first, since a commit that cannot read its HBase table fails."""
    for step in ("XA START 'x'", statement, "XA END 'x'", "XA PREPARE 'x'"):
        db.run(step)
    shell.run(f"disable '{table}'")
    db.run("SET GLOBAL hbase_timeout = 2")
    db.run("XA COMMIT 'x'")
    [(level, _, message)] = db.warnings()
    assert level == "Warning"
    assert table in message


def enable(db, shell, table):
    db.run("SET GLOBAL hbase_timeout = DEFAULT")
    shell.run(f"enable '{table}'")


def test_a_commit_waits_in_the_journal_for_a_disabled_table(victim, shell, impatient):
    db, table = impatient, f"{victim.namespace}:{impatient.database}.t"
    db.run(f"CREATE TABLE t (id INT PRIMARY KEY, k INT, KEY (k)) {CELLS}")
    with victim.connect(db.database) as late:
        late.run("BEGIN")
        late.run("INSERT INTO t VALUES (2, 10)")
        commit_while_disabled(db, shell, table, "INSERT INTO t VALUES (1, 10)")
        assert db.rows("SELECT * FROM t WHERE id = 1") == [(1, 10)]
        assert not is_applied(db)
        assert table in late.error("COMMIT")[1]

    enable(db, shell, table)
    until(lambda: is_applied(db), "HBase has the commit")
    assert list(shell.scan(table).values()) == [{"cf:id": b"1", "cf:k": b"10"}]
    db.run("INSERT INTO t VALUES (3, 10)")
    assert db.rows("SELECT id FROM t FORCE INDEX (k) WHERE k = 10 ORDER BY id") == [(1,), (3,)]


def test_a_waiting_commit_outlives_its_external_table_and_a_kill(victim, shell, impatient):
    db, table = impatient, f"{victim.namespace}:{unique_name('theirs')}"
    shell.run(f"create '{table}', 'cf'")
    db.run(
        f"CREATE TABLE t (id VARBINARY(9) PRIMARY KEY, v INT) {CELLS}"
        f" EXTERNAL=YES HBASE_TABLE='{table}' MAPPING=':key,cf:v'"
    )
    commit_while_disabled(db, shell, table, "INSERT INTO t VALUES ('a', 1)")
    db.run("DROP TABLE t")
    victim.kill9()
    victim.start()
    db.connection.ping(reconnect=True)

    enable(db, shell, table)
    until(lambda: shell.scan(table) == {b"a": {"cf:v": b"1"}}, "HBase has the commit")
    shell.run(f"disable '{table}'; drop '{table}'")
