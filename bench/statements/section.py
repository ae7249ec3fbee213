"""Loads the tables, gives the server its memory, and runs the kinds and the commands in order."""

import itertools
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from bench import figures, moves
from bench.figures import Figure, Ratio, Series
from bench.report import table as markdown_table
from bench.statements import commands, tables
from bench.statements.arguments import Arguments, on_table
from bench.statements.kinds import KINDS, Kind, Method
from bench.statements.methods import Timer
from bench.statements.sources import SHAPES, Source
from bench.statements.tables import Table
from sandbox import program, sizes
from sandbox.errors import SandboxError
from sandbox.servers import MariaDb
from sandbox.session import Session

KIND_NAMES = (*(kind.name for kind in KINDS), *commands.NAMES)
# The server starts with these and a large buffer pool, which it has again whenever it loads.
SERVER_OPTIONS = (
    "--innodb-flush-method=O_DIRECT",
    "--innodb-buffer-pool-load-at-startup=OFF",
)
NOTES = (
    "In brackets: the ratio to InnoDB's time. Times are medians. Requests to the store and the"
    " bytes fetched from it are means for one statement, and include the engine's background work."
    " Where the engine counted or summed rows itself, the cell says “pushed down”. The tiered table"
    " has two hot months. A command is timed as a whole process, beside the SQL that does its work"
    " with a second InnoDB table. All answers are compared with InnoDB's."
)

# For each row's title, the figure of each table that has one.
Results = dict[str, dict[Table, Figure]]


@dataclass(frozen=True)
class Plan:
    datasets: Sequence[str]
    sizes: Sequence[str]
    types: Sequence[str]
    kinds: Sequence[str]
    scale: int
    rounds: int
    limit_seconds: float


def compare(server: MariaDb, plan: Plan, scratch: Path) -> Iterator[str]:
    """Yields each part of the report as soon as it is measured. The server has the orders."""
    ratios = []
    for dataset in plan.datasets:
        benchmark = _Benchmark(server, plan, dataset, scratch)
        for size in plan.sizes:
            heading = f"{SHAPES[dataset].dataset.title}, {tables.SIZE_TITLES[size]}"
            for part in benchmark.run(size):
                if isinstance(part, str):
                    yield part
                    continue
                yield _markdown(heading, part)
                ratios += [
                    Ratio(f"{heading}, {table.label}: {title}", figure, row[table.baseline])
                    for title, row in part.items()
                    for table, figure in row.items()
                    if table.baseline in row
                ]
    yield figures.worst(ratios)
    yield NOTES


def _markdown(heading: str, results: Results) -> str:
    columns = list(dict.fromkeys(table for row in results.values() for table in row))
    columns.sort(key=lambda table: table is not commands.BASELINE)

    def cell(row: Mapping[Table, Figure], table: Table) -> str:
        if table not in row:
            return ""
        if not table.baseline:
            return row[table].time()
        return figures.cell(row[table], row.get(table.baseline))

    return markdown_table(
        [heading, *(table.label for table in columns)],
        ([title, *(cell(row, table) for table in columns)] for title, row in results.items()),
    )


class _Benchmark:
    """Measures one data set. Each load goes to a new database."""

    _numbers = itertools.count(1)

    def __init__(self, server: MariaDb, plan: Plan, dataset: str, scratch: Path) -> None:
        self._server, self._plan, self._scratch = server, plan, scratch
        self._loading_options = list(server.options)
        self._kinds = [kind for kind in KINDS if kind.name in plan.kinds]
        self._commands = [name for name in commands.NAMES if name in plan.kinds]
        # The commands need only one table, whose size decides the memory.
        self._tables = tables.with_baselines(plan.types) if self._kinds else []
        self._database = ""
        self._as_loaded = False
        self._stored: dict[Table, int] = {}
        self._narrow_bytes = 0
        with server.connect() as db:
            self._source = Source(db, SHAPES[dataset], plan.scale)

    def run(self, size: str) -> Iterator[str | Results]:
        if not self._as_loaded:
            self._load()
        stored = next(n for table, n in self._stored.items() if table.baseline)
        memory = tables.memory_options(int(stored * tables.CACHE_PER_STORED_BYTE[size]))
        with self._restarted(memory) as db:
            yield self._describe(db)
        if self._kinds:
            yield self._run_kinds(memory)
        if self._commands:
            yield self._run_commands(memory)
        self._restart([])

    def _restart(self, options: Sequence[str]) -> None:
        if self._server.options != (wanted := [*self._loading_options, *options]):
            self._server.options = wanted
            self._server.start()

    @contextmanager
    def _restarted(self, options: Sequence[str]) -> Iterator[Session]:
        self._restart(options)
        with self._server.connect(self._database or None) as db:
            yield db

    def _new_database(self, db: Session) -> None:
        if self._database:
            db.run(f"DROP DATABASE {self._database}")
        self._database = f"statements_{next(self._numbers)}"
        db.run(f"CREATE DATABASE {self._database}")
        db.run(f"USE {self._database}")

    def _load(self) -> None:
        source, dataset = self._source, self._source.shape.dataset
        with self._restarted([]) as db:
            self._new_database(db)
            # Otherwise a small table or partition would stay in the engine's memory.
            db.run("SET hbase_commit_to_blocks = ON")
            loaded = self._tables or [tables.OURS[tables.PLAIN]]
            for table in loaded:
                program.progress(f"Loading {source.rows:,} rows of {dataset.table}: {table.label}")
                tables.load(db, source, table)
            tables.create_sample(db, source, loaded[0])
            if any(kind.method is Method.EMPTY_CACHE for kind in self._kinds):
                db.run(
                    "CREATE TABLE narrow ENGINE=HBASE"
                    f" SELECT {dataset.amount}, {dataset.rate} FROM {loaded[0].name}"
                )
                self._narrow_bytes = sizes.reported_bytes(db, "narrow")
            moves.wait_for_compaction(db, quiet_seconds=1)
            self._stored = {table: tables.stored_bytes(db, table) for table in loaded}
        self._as_loaded = True

    def _describe(self, db: Session) -> str:
        [(cache, pool)] = db.rows("SELECT @@hbase_cache_size, @@innodb_buffer_pool_size")
        dataset = self._source.shape.dataset
        stored = "; ".join(f"{t.label} {sizes.readable(n)}" for t, n in self._stored.items())
        text = (
            f"{dataset.title}: {self._source.rows:,} rows. Stored sizes, without a tiered table's"
            f" hot rows: {stored}. The engine's cache has {sizes.readable(cache)}, and InnoDB's"
            f" buffer pool has {sizes.readable(pool)}, with O_DIRECT."
            f" `a` is {dataset.amount}, and `b` is {dataset.rate}."
        )
        if self._narrow_bytes:
            text += (
                f" A table of only those two columns takes {sizes.readable(self._narrow_bytes)}."
            )
        return text

    def _run_kinds(self, memory: Sequence[str]) -> Results:
        results: Results = {}
        waiting = list(self._kinds)
        while waiting:
            if not self._as_loaded:
                self._load()
            with self._restarted(memory) as db:
                arguments = Arguments(db, self._source)
                alike = True
                while waiting and alike:
                    kind = waiting.pop(0)
                    if kind.name == "truncate":
                        self._check_rows(db)
                    results[kind.title], alike = self._run_kind(db, kind, arguments)
                if alike:
                    self._check_rows(db)
        return results

    def _run_kind(
        self, db: Session, kind: Kind, arguments: Arguments
    ) -> tuple[dict[Table, Figure], bool]:
        """Also returns whether the tables still have the same rows, which a stop can prevent."""
        rng = random.Random(kind.name)
        count = kind.length(self._plan.rounds)
        prepare = [sql for text in kind.prepare for sql in arguments.statements(text, 1, rng)]
        timed = arguments.statements(kind.sql, count, rng)
        # One scan or join is enough to warm the caches.
        warming = arguments.statements(kind.sql, count if kind.count > 1 else 1, rng)
        timer = Timer(db, self._server.pid, self._plan.limit_seconds)
        found: dict[Table, Series] = {}
        # The tables share the caches, so they do not take turns statement by statement.
        for table in self._tables:
            name = table.name
            for sql in on_table(prepare, name):
                db.run(sql)
            ours = table.baseline is not None
            series = timer.measure(
                kind.method, on_table(warming, name), on_table(timed, name), ours
            )
            found[table] = series = self._with_remark(kind, series)
            if table.baseline:
                innodb = found[table.baseline]
                figures.check_answers(f"{kind.name} on {name}", series, innodb)
                cell = figures.cell(series.figure, innodb.figure)
                program.progress(f"{kind.name}, {table.label}: {cell}")
        self._as_loaded &= not kind.changes_rows
        cut_short = any(len(series.answers) < count for series in found.values())
        alike = not (cut_short and kind.method in (Method.WRITE, Method.DDL))
        return {table: series.figure for table, series in found.items()}, alike

    def _with_remark(self, kind: Kind, series: Series) -> Series:
        if kind.method is not Method.EMPTY_CACHE or series.figure.stopped:
            return series
        remark = f"{series.figure.bytes_read / self._narrow_bytes:.2f} times the columns' size"
        return replace(series, figure=replace(series.figure, remark=remark))

    def _check_rows(self, db: Session) -> None:
        if not self._as_loaded:
            expected = tables.digest(db, self._tables[0].name)
            for table in self._tables[1:]:
                if tables.digest(db, table.name) != expected:
                    raise SandboxError(
                        f"after the changes, {table.name} has other rows than InnoDB"
                    )

    def _run_commands(self, memory: Sequence[str]) -> Results:
        plan = self._plan
        program.progress("Loading the tables for the commands")
        with self._restarted([]) as db:
            self._new_database(db)
            self._as_loaded = False
            commands.load(db, self._source, plan.types)
        found = {}
        with self._restarted(memory) as db:
            runner = commands.Commands(self._server, db, self._scratch, plan.limit_seconds)
            steps = runner.steps(self._source, self._commands)
            ours = [table for name, table in commands.TABLES.items() if name in plan.types]
            for table in (commands.BASELINE, *ours):
                program.progress(f"Running the commands: {table.label}")
                found[table] = runner.run(table, steps)
        return {
            step.title: {t: row[step.name] for t, row in found.items() if step.name in row}
            for step in steps
        }
