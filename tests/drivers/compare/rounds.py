"""A round: all the statements that one seed generates, starting from empty databases.

A round creates three tables, and then alternates between a phase of transactions and some DDL.

There are two connections, but only one at a time holds locks, so neither ever waits. The second
connection tests reads from an old snapshot. CELLS tables have no snapshots, so it stays idle under
LAYOUT=CELLS.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from drivers.compare import changes, ddl, handler_walks, queries, triggers
from drivers.compare.context import Context
from drivers.compare.layout import PACKED, Layout
from drivers.compare.pair import NAMED_ZONE, Pair
from drivers.compare.statement import RESTART
from drivers.compare.tally import Tally

RESTART_EVERY = 16  # The server restarts in rounds whose seed is a multiple of this.

# Pairs of the first table's row count and the number of phases in a round of that size.
_SIZES = [(10, 8)] * 5 + [(40, 8)] * 10 + [(150, 6)] * 3 + [(1000, 2), (6000, 1)]
_SMALLEST_BUFFER = 1 << 16
# The phases take these in turn. The largest gives only whole blocks, as in format 1.
_PAGE_SIZES = (16, 1 << 22, 256, 1 << 14, 64)

# Not mrr or index_merge_sort_intersection: with either, the server loses rows of InnoDB tables.
_SETTINGS = [
    *(f"time_zone = '{zone}'" for zone in (NAMED_ZONE, "-09:30", "+05:45", "+13:00")),
    *(f"join_cache_level = {level}" for level in (0, 2, 6)),
    *(
        f"optimizer_switch = '{switch}={state}'"
        for switch in ("semijoin", "materialization")
        for state in ("on", "off")
    ),
    "max_length_for_sort_data = 4",  # A sort then fetches its rows by position.
    "max_length_for_sort_data = DEFAULT",
]


class Round:
    def __init__(self, seed: int, pair: Pair, tally: Tally, layout: Layout = PACKED) -> None:
        self._ctx = Context(seed, pair, tally, layout)
        self._seed = seed
        self._restarts = seed % RESTART_EVERY == 0
        self._snapshot_open = False  # The second connection holds a snapshot.

    def play(self) -> None:
        ctx = self._ctx
        size, phases = ctx.rng.choice(_SIZES)
        self._set_buffers()
        self._set_page_size(phases)
        ctx.run_ddl("create table", triggers.CREATE_TRAIL)
        ctx.run_ddl("create table", "CREATE TABLE ballast (id INT PRIMARY KEY, load_ MEDIUMBLOB)")
        for place, rows in enumerate([size, 30, ctx.rng.choice([8, 30])]):
            ctx.tables.append(ctx.generator.table(rows, may_be_temporary=place == 2))
            ddl.create(ctx, ctx.tables[-1])
        for phase in range(phases):
            self._set_page_size(phase)
            self._run_phase()
            if self._restarts and phase == phases // 2:
                self._restart()
            for _ in range(ctx.rng.randint(*ctx.layout.changes)):
                ddl.any_change(ctx)
        for table in ctx.tables:
            queries.audit(ctx, table)

    def _set_buffers(self) -> None:
        rng = self._ctx.rng
        sizes = {
            "write_buffer": _SMALLEST_BUFFER * rng.choice([1, 1, 1, 64]),
            "memory_table": _SMALLEST_BUFFER * rng.choice([1, 1, 1, 8]),
            "cache": rng.choice([1 << 13, 1 << 17, 1 << 26, 1 << 26]),
        }
        terms = ", ".join(f"GLOBAL hbase_{name}_size = {size}" for name, size in sizes.items())
        self._ctx.run("set", f"SET {terms}")

    def _set_page_size(self, phase: int) -> None:
        size = _PAGE_SIZES[(self._seed + phase) % len(_PAGE_SIZES)]
        self._ctx.run("set", f"SET GLOBAL hbase_page_size = {size}")

    def _restart(self) -> None:
        ctx = self._ctx
        ctx.run("begin", "BEGIN")
        changes.any_change(ctx)
        ctx.submit(RESTART)
        self._set_buffers()
        for table in ctx.tables:
            if table.temporary:
                ctx.run_ddl("drop table", f"DROP TABLE IF EXISTS {table.name}")
                ddl.create(ctx, table)
            queries.audit(ctx, table)

    def _run_phase(self) -> None:
        """Changes and queries rows, with no DDL. Every transaction ends before the phase does."""
        ctx = self._ctx
        ctx.run("set", f"SET {ctx.rng.choice(_SETTINGS)}")
        for _ in range(3):
            for table in ctx.tables:
                changes.restore_size(ctx, table)
            if ctx.chance(0.5) and not ctx.layout.cells:
                self._open_snapshot()
            for _ in range(4):
                if ctx.chance(0.8):
                    self._run_transaction()
                else:
                    self._run_statements(8)
            if self._snapshot_open:
                self._close_snapshot()
        triggers.check_trail(ctx)

    def _run_statements(self, count: int) -> None:
        ctx = self._ctx
        for _ in range(count):
            roll = ctx.rng.random()
            if roll < 0.4:
                changes.any_change(ctx)
            elif roll < 0.43:
                queries.locking(ctx)
            elif roll < 0.445:
                handler_walks.walk(ctx)
            elif roll < 0.453:
                self._overflow_buffers()
            elif roll < 0.65 and self._snapshot_open:
                with self._second_connection():
                    queries.any_query(ctx)
            else:
                queries.any_query(ctx)

    def _overflow_buffers(self) -> None:
        """Writes a large value, to flush the few changed rows into runs that need compaction."""
        filler = f"REPEAT('{self._ctx.rng.randrange(10)}', {_SMALLEST_BUFFER})"
        self._ctx.run("replace", f"REPLACE INTO ballast VALUES (1, {filler})")

    def _begin(self, start: str) -> None:
        # At READ COMMITTED, InnoDB refuses some ways of handling a duplicate in a hashed key.
        if self._ctx.chance(0.3) and not any(table.hashed for table in self._ctx.tables):
            self._ctx.run("set", "SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
        self._ctx.run("begin", start)

    def _end(self) -> None:
        end = "commit" if self._ctx.chance(0.8) else "rollback"
        self._ctx.run(end, end.upper())

    def _run_transaction(self) -> None:
        ctx = self._ctx
        self._begin("BEGIN")
        # Some savepoints no longer exist, and naming them must fail on both engines.
        names: list[str] = []
        for _ in range(ctx.rng.randint(1, 8)):
            self._run_statements(ctx.rng.randint(1, 10))
            roll = ctx.rng.random()
            if roll < 0.3:
                names.append(f"s{ctx.rng.randrange(3)}")
                ctx.run("savepoint", f"SAVEPOINT {names[-1]}")
            elif roll < 0.65 and names:
                ctx.run("savepoint rollback", f"ROLLBACK TO {ctx.rng.choice(names)}")
            elif roll < 0.75 and names:
                ctx.run("savepoint release", f"RELEASE SAVEPOINT {ctx.rng.choice(names)}")
        self._end()

    @contextmanager
    def _second_connection(self) -> Iterator[None]:
        self._ctx.connection = 1
        yield
        self._ctx.connection = 0

    def _open_snapshot(self) -> None:
        ctx = self._ctx
        with self._second_connection():
            if ctx.chance(0.5):
                self._begin("START TRANSACTION WITH CONSISTENT SNAPSHOT")
            else:
                # The snapshot dates from the first read, and some plans read nothing.
                self._begin("BEGIN")
                queries.compare_all_rows(ctx, ctx.table())
        self._snapshot_open = True

    def _close_snapshot(self) -> None:
        """Ends the second connection's transaction.

        The transaction may write first, and then sees its own changes on top of its old snapshot.
        """
        ctx = self._ctx
        with self._second_connection():
            if ctx.chance(0.4):
                queries.locking(ctx)
                for _ in range(ctx.rng.randint(1, 5)):
                    changes.any_change(ctx)
            # A snapshot with later changes on top can hold a unique value twice, and a lookup would
            # stop at the first match. So only full scans are compared.
            for table in ctx.reachable():
                queries.compare_all_rows(ctx, table)
            self._end()
        self._snapshot_open = False
