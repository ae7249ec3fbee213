"""Scenarios for the tests that kill the command: one class for each kind of move.

A scenario repeats its move on one table, month after month, while clients read and write.
"""

import datetime
import json
import signal

from harness.traffic import ABSENT, WRITERS, Traffic
from harness.waiting import until
from sandbox.command import Coldbase

# The long lock wait keeps a slow machine from failing these tests.
EXECUTE = ["--execute", "--lock-wait=60"]
ARMS = ["t", "t_moving_rows", "t_cold_rows"]
FAR_AHEAD = datetime.date(2090, 1, 1)
# The hot key becomes a unique index, so there is an index table.
IN_CELLS = {"cold_options": "LAYOUT=CELLS", "cold_key": ["tag", "day DESC"]}


def month(number, day=1):
    return datetime.date(2020 + number // 12, number % 12 + 1, day)


def partition(number):
    return f"p{month(number):%Y%m}"


class Scene:
    """The base of the scenarios.

    `advance` prepares the next move, and sets `arguments` to the command line that makes the move.
    `finish` runs that command line and checks the result.
    """

    table, view, branches = "t", "t_all", ARMS
    writers = WRITERS

    def __init__(self, server, directory, keyed=True, design=None):
        """`design` has the policy's keys for the cold table."""
        self.server, self.directory, self.design = server, directory, design or {}
        self.coldbase = Coldbase(server.directory / "client.cnf")
        self.db = server.fresh_database()
        self.database = self.db.database
        self.name = f"{self.database}.{self.table}"
        self.traffic = Traffic(server, self.database, self.table, self.view, self.branches)
        self.traffic.days = [month(1, 5)]
        self.month = -1
        self.arguments = []
        self.moving = []  # Tags of rows that the move must take.
        self.db.run(
            f"CREATE TABLE {self.table} (id BIGINT NOT NULL AUTO_INCREMENT, day DATE NOT NULL, "
            "tag INT NOT NULL, version INT NOT NULL, "
            f"{'PRIMARY KEY (id, day)' if keyed else 'KEY (id)'}) {self.partitioning()}"
        )

    def __enter__(self):
        self.traffic.start(self.writers)
        return self

    def __exit__(self, failure, *_):
        try:
            self.traffic.stop()
            if not failure:
                self.traffic.check(self.db)
        finally:
            self.db.close()

    def partitioning(self):
        return ""

    def advance(self, rows=12):
        self.month += 1
        self.traffic.days = [month(self.month + n, 5) for n in (0, 0, 1, 2)]
        self.moving = self.traffic.seed(self.db, month(self.month, 5), rows)

    def policy(self, **keys):
        keys = {"name": self.name, "keep_hot": "1 month"} | self.design | keys
        path = self.directory / "policy.toml"
        lines = [f"{key} = {json.dumps(value)}\n" for key, value in keys.items()]
        path.write_text("".join(["[[table]]\n", *lines]))
        return f"--config={path}"

    def kill_at(self, point):
        outcome = self.coldbase.attempt(*self.arguments, environment={"COLDBASE_CRASH_AT": point})
        assert outcome.status == -signal.SIGKILL, f"it never came to {point}: {outcome}"

    def crash_server(self):
        with self.traffic.outage():
            self.server.kill9()
            self.db.close()
            self.server.start()
        self.db = self.server.connect(self.database)

    def carry_on(self):
        """Lets the clients write and checks their reads, as between two runs of the command."""
        self.traffic.let_write()
        self.traffic.check(self.db)

    def finish(self):
        self.coldbase.run(*self.arguments)
        self.check_finished()

    def check_finished(self):
        self.traffic.check(self.db)
        self.check_moved()
        self.coldbase.run("verify", self.name)
        tables = [name for (name,) in self.db.rows("SHOW TABLES")]
        assert not [name for name in tables if name.endswith(("_stage", "_copy", "_replaced"))]
        self.check_tidy()

    def check_moved(self):
        assert self.count_moving("t_cold_rows") == len(self.moving)

    def check_tidy(self):
        """Checks that the move left no unfinished batch in the ledger, and no hidden cold rows."""
        assert not self.db.rows("SELECT * FROM coldbase_ledger WHERE state IN ('open', 'stored')")
        if self.view != self.table:
            count = "SELECT COUNT(*) FROM "
            assert self.db.value(count + "t_cold") == self.db.value(count + "t_cold_rows")
        if self.design:
            assert [row[-1] for row in self.db.rows("CHECK TABLE t_cold")] == ["OK"]

    def count_moving(self, table):
        return self.db.value(f"SELECT COUNT(*) FROM {table} WHERE tag IN %s", [self.moving])

    def partitions(self):
        sql = (
            "SELECT partition_name FROM information_schema.partitions WHERE table_schema = "
            "DATABASE() AND table_name = 't' ORDER BY partition_ordinal_position"
        )
        return [name for (name,) in self.db.rows(sql)]


class RotateList(Scene):
    def partitioning(self):
        parts = [f"PARTITION {partition(n)} VALUES IN ({month(n):%Y%m})" for n in range(3)]
        return f"PARTITION BY LIST (YEAR(day) * 100 + MONTH(day)) ({', '.join(parts)})"

    def rotation(self, **keys):
        now = f"--now={month(self.month + 2)}"
        return ["rotate", self.policy(ahead="1 month", **keys), now, *EXECUTE]

    def advance(self, rows=12):
        super().advance(rows)
        self.arguments = self.rotation()

    def check_moved(self):
        super().check_moved()
        partitions = self.partitions()
        assert partition(self.month) not in partitions
        assert partition(self.month + 3) in partitions


class RotateRange(RotateList):
    """Each rotation splits a MAXVALUE partition that has rows."""

    def partitioning(self):
        parts = [
            f"PARTITION {partition(n)} VALUES LESS THAN (TO_DAYS('{month(n + 1)}'))"
            for n in range(3)
        ]
        parts.append("PARTITION pmax VALUES LESS THAN MAXVALUE")
        return f"PARTITION BY RANGE (TO_DAYS(day)) ({', '.join(parts)})"

    def advance(self, rows=12):
        self.traffic.seed(self.db, FAR_AHEAD, 1)
        super().advance(rows)
        self.traffic.seed(self.db, month(self.month + 3, 5), 1)


class Archive(Scene):
    def advance(self, rows=12):
        super().advance(rows)
        self.where = f"--where=day = '{month(self.month, 5)}'"
        self.arguments = ["archive", self.name, self.where, *EXECUTE]
        if self.design:
            self.arguments.append(self.policy())


class Restore:
    def check_moved(self):
        assert self.count_moving("t") == len(self.moving)


class RestoreRows(Restore, Archive):
    def advance(self, rows=12):
        super().advance(rows)
        self.coldbase.run(*self.arguments)
        self.arguments = ["restore", self.name, self.where, *EXECUTE]


class RestorePartition(Restore, RotateRange):
    def advance(self, rows=12):
        if self.month >= 0:
            # Held partitions would pile up, and each one slows every later ALTER.
            self.coldbase.run("release", self.name, "--execute")
            self.coldbase.run(*self.rotation())
        super().advance(rows)
        self.leave()
        self.arguments = ["restore", self.name, f"--partition={partition(self.month)}", *EXECUTE]

    def leave(self):
        self.coldbase.run(*self.arguments)


class RestoreStaged(RestorePartition):
    def leave(self):
        self.kill_at("copied")

    def check_tidy(self):
        # This restore does not touch the store, so the rows that were already copied stay there
        # until the next rotation.
        self.coldbase.run(*self.rotation())
        super().check_tidy()


class Expire(RotateList):
    """Deletes the month before the last one moved, because it has become older than keep_cold."""

    def advance(self, rows=12):
        for _ in range(2 if self.month < 0 else 1):
            super().advance(rows)
            self.coldbase.run(*self.arguments)
        self.arguments = self.rotation(keep_cold="2 months")
        self.expiring = self.traffic.model.tags(lambda day: day < month(self.month))
        assert self.expiring
        for tag in self.expiring:
            self.traffic.model.allow(tag, ABSENT)

    def check_moved(self):
        super().check_moved()
        assert not self.db.rows("SELECT * FROM t_cold WHERE day < %s", [month(self.month)])
        for tag in self.expiring:
            self.traffic.model.record_outcome(tag, [ABSENT])


class TableOut(Scene):
    """Moves a whole table of one period to HBASE.

    Such a move gives way to any concurrent writer, so the clients write only between runs.
    """

    table = view = "log_202001"
    branches = (table,)
    writers = 0
    engine = "HBASE"

    def rotation(self):
        policy = self.policy(name=f"{self.database}.log_%Y%m")
        return ["rotate", policy, f"--now={month(2)}", *EXECUTE]

    def restoration(self):
        return ["restore", self.name, *EXECUTE]

    def current_engine(self):
        return self.db.records("SHOW TABLE STATUS LIKE %s", [self.table])[0]["Engine"]

    def advance(self, rows=12):
        if self.month >= 0:
            if self.current_engine() == "HBASE":
                self.coldbase.run(*self.restoration())
            self.coldbase.run("release", self.name, "--execute")
        super().advance(rows)
        self.arguments = self.rotation()

    def carry_on(self):
        renaming = "SELECT 1 FROM information_schema.processlist WHERE info LIKE 'RENAME %'"
        until(lambda: not self.db.rows(renaming), "the dead run's last statement has ended")
        # `verify` would rightly report a write to a table that has arrived.
        if not self.engine == self.current_engine() == "HBASE":
            for _ in range(4):
                self.traffic.write(self.db)
        self.traffic.check(self.db)

    def check_moved(self):
        assert self.current_engine() == self.engine


class TableBack(TableOut):
    engine = "InnoDB"

    def advance(self, rows=12):
        super().advance(rows)
        self.coldbase.run(*self.arguments)
        self.arguments = self.restoration()
