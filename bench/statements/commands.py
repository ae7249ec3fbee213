"""Times the commands on InnoDB tables that start with all rows hot.

A command's baseline is the SQL that would do its work with a second InnoDB table as the archive.
"""

import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bench import figures
from bench.figures import Counters, Figure
from bench.statements import tables
from bench.statements.sources import Source
from bench.statements.tables import PARTITIONED, PLAIN, TIERED, Table
from sandbox.command import Coldbase
from sandbox.errors import SandboxError
from sandbox.servers import MariaDb
from sandbox.session import Session

NAMES = ("tier", "archive", "rotate", "status", "page", "verify", "store-copy", "restore")
BASELINE = Table("by_sql", "SQL on InnoDB")
TABLES = {
    PLAIN: Table("hot_plain", "with a cold table", BASELINE),
    TIERED: Table("hot_tiered", "tiered", BASELINE),
    PARTITIONED: Table("hot_partitioned", "by month, with a cold table", BASELINE),
}


@dataclass(frozen=True)
class Step:
    name: str
    title: str
    words: list[str]  # With {table} for DB.TABLE.
    baseline: Sequence[str] = ()


def load(db: Session, source: Source, types: Sequence[str]) -> None:
    for table in (BASELINE, *(TABLES[name] for name in types)):
        source.create(db, table.name, "InnoDB", table is TABLES[PARTITIONED])
        source.fill(db, table.name)
        db.rows(f"ANALYZE TABLE {table.name}")
    source.create(db, "by_sql_archive", "InnoDB", partitioned=False)


class Commands:
    def __init__(self, server: MariaDb, db: Session, scratch: Path, limit_seconds: float) -> None:
        self._server, self._db, self._limit_seconds = server, db, limit_seconds
        self._policy = scratch / "policy.toml"
        self._backup = scratch / "backup"

    def steps(self, source: Source, names: Sequence[str]) -> list[Step]:
        """The steps that are named, and those that they depend on."""
        months, first_hot = source.months, source.first_hot
        first_third = f"create_time < '{months[len(months) // 3]}'"
        last_cold = f"create_time >= '{months[-4]}' AND create_time < '{first_hot}'"
        policy = [f"--config={self._policy}"]
        now = f"--now={months[-1]}"
        owner = source.shape.dataset.owner
        somebody = self._db.value(f"SELECT IFNULL(MIN({owner}), 0) FROM {BASELINE.name}")
        namespace = self._db.value("SELECT @@hbase_namespace")
        store = self._server.hbase_uri or self._server.datadir / "coldbase.sqlite"
        steps = [
            Step("tier", "`tier`", ["tier", "{table}", "--execute"]),
            Step(
                "archive",
                "`archive` of the first third",
                ["archive", "{table}", f"--where={first_third}", *policy, "--execute"],
                _move("by_sql", "by_sql_archive", first_third),
            ),
            Step(
                "rotate",
                "`rotate` of all but two months",
                ["rotate", *policy, now, "--execute"],
                _move("by_sql", "by_sql_archive", f"create_time < '{first_hot}'"),
            ),
            Step("status", "`status`", ["status", *policy, now]),
            Step("page", "`page`", ["page", "{table}", *policy, f"--key={owner}={somebody}"]),
            Step("verify", "`verify`", ["verify", "{table}"], ["CHECKSUM TABLE by_sql_archive"]),
            Step(
                "store-copy",
                "`store copy` to a file",
                [
                    *("store", "copy", f"--from={store}", f"--namespace={namespace}"),
                    *(f"--to={self._backup}", "--table={table}*", "--execute"),
                ],
                [f"SELECT * FROM by_sql_archive INTO OUTFILE '{self._backup}'"],
            ),
            Step(
                "restore",
                "`restore` of one month",
                ["restore", "{table}", f"--where={last_cold}", "--execute"],
                _move("by_sql_archive", "by_sql", last_cold),
            ),
        ]
        needed = {*names, "tier"}
        if needed - {"tier", "archive"}:
            needed.add("rotate")
        return [step for step in steps if step.name in needed]

    def run(self, table: Table, steps: Sequence[Step]) -> dict[str, Figure]:
        """Returns a figure for each step that applies, up to the first step that is stopped."""
        name = f"{self._db.value('SELECT DATABASE()')}.{table.name}"
        self._policy.write_text(
            f'[[table]]\nname = "{name}"\nkeep_hot = "2 months"\ntime_column = "create_time"\n'
        )
        expected = tables.digest(self._db, table.name)
        found = {}
        for step in steps:
            if table is BASELINE and step.baseline:
                found[step.name] = self._sql(step.baseline)
            elif table is not BASELINE and (step.name != "tier" or table is TABLES[TIERED]):
                found[step.name] = self._command([w.replace("{table}", name) for w in step.words])
            self._backup.unlink(missing_ok=True)
            if step.name in found and found[step.name].stopped:
                return found
        if table is not BASELINE:
            has_view = self._db.rows("SHOW TABLES LIKE %s", [f"{table.name}_all"])
            if tables.digest(self._db, table.name + ("_all" if has_view else "")) != expected:
                raise SandboxError(f"the commands have lost or changed rows of {name}")
        return found

    def _sql(self, statements: Sequence[str]) -> Figure:
        seconds = 0.0
        for sql in statements:
            figure = figures.run(self._db, [sql], self._limit_seconds, figures.with_answer).figure
            if figure.stopped:
                return figure
            seconds += figure.seconds
        return Figure(seconds)

    def _command(self, words: list[str]) -> Figure:
        before = Counters.read(self._db)
        start = time.perf_counter()
        with Coldbase(self._server.directory / "client.cnf").start(*words) as process:
            try:
                output, errors = process.communicate(timeout=self._limit_seconds)
                figure = Figure(time.perf_counter() - start)
            except subprocess.TimeoutExpired:
                figure = Figure(self._limit_seconds, stopped=True)
            finally:
                process.kill()
        if not figure.stopped and process.returncode != 0:
            raise SandboxError(f"coldbase {words[0]} exited {process.returncode}: {output}{errors}")
        used = Counters.read(self._db) - before
        return replace(figure, requests=used.requests, bytes_read=used.bytes_read)


def _move(source: str, target: str, condition: str) -> list[str]:
    return [
        f"INSERT INTO {target} SELECT * FROM {source} WHERE {condition}",
        f"DELETE FROM {source} WHERE {condition}",
    ]
