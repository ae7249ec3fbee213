"""A round: the story that one seed tells, from empty databases.

There are two connections, but only one at a time holds locks, so that neither ever waits. The
second is there for its snapshot, so it stays idle under LAYOUT=CELLS.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from drivers.compare import changes, ddl, handler_walks, queries, triggers
from drivers.compare.layout import PACKED, Layout
from drivers.compare.pair import NAMED_ZONE, Pair
from drivers.compare.scene import Scene
from drivers.compare.statement import RESTART
from drivers.compare.tally import Tally

RESTART_EVERY = 16  # The server restarts in rounds whose seed is a multiple of this.

# The rows of the first table, and the chapters of a round with so many.
_SIZES = [(10, 8)] * 5 + [(40, 8)] * 10 + [(150, 6)] * 3 + [(1000, 2), (6000, 1)]
_SMALLEST_BUFFER = 1 << 16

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
        self._scene = Scene(seed, pair, tally, layout)
        self._restarts = seed % RESTART_EVERY == 0
        self._watching = False  # The second connection holds a snapshot.

    def play(self) -> None:
        scene = self._scene
        size, chapters = scene.rng.choice(_SIZES)
        self._set_buffers()
        scene.define("create table", triggers.CREATE_TRAIL)
        scene.define("create table", "CREATE TABLE ballast (id INT PRIMARY KEY, load_ MEDIUMBLOB)")
        for place, rows in enumerate([size, 30, scene.rng.choice([8, 30])]):
            scene.tables.append(scene.designer.table(rows, may_be_temporary=place == 2))
            ddl.create(scene, scene.tables[-1])
        for chapter in range(chapters):
            self._chapter()
            if self._restarts and chapter == chapters // 2:
                self._restart()
            for _ in range(scene.rng.randint(*scene.layout.changes)):
                ddl.any_change(scene)
        for table in scene.tables:
            queries.audit(scene, table)

    def _set_buffers(self) -> None:
        rng = self._scene.rng
        sizes = {
            "write_buffer": _SMALLEST_BUFFER * rng.choice([1, 1, 1, 64]),
            "memory_table": _SMALLEST_BUFFER * rng.choice([1, 1, 1, 8]),
            "cache": rng.choice([1 << 17, 1 << 26, 1 << 26, 1 << 26]),
        }
        terms = ", ".join(f"GLOBAL hbase_{name}_size = {size}" for name, size in sizes.items())
        self._scene.run("set", f"SET {terms}")

    def _restart(self) -> None:
        scene = self._scene
        scene.run("begin", "BEGIN")
        changes.any_change(scene)
        scene.submit(RESTART)
        self._set_buffers()
        for table in scene.tables:
            if table.temporary:
                scene.define("drop table", f"DROP TABLE IF EXISTS {table.name}")
                ddl.create(scene, table)
            queries.audit(scene, table)

    def _chapter(self) -> None:
        """Rows change and definitions do not. No transaction outlasts it."""
        scene = self._scene
        scene.run("set", f"SET {scene.rng.choice(_SETTINGS)}")
        for _ in range(3):
            for table in scene.tables:
                changes.restore_size(scene, table)
            if scene.chance(0.5) and not scene.layout.cells:
                self._start_watching()
            for _ in range(4):
                if scene.chance(0.8):
                    self._transaction()
                else:
                    self._steps(8)
            if self._watching:
                self._stop_watching()
        triggers.check_trail(scene)

    def _steps(self, count: int) -> None:
        scene = self._scene
        for _ in range(count):
            roll = scene.rng.random()
            if roll < 0.4:
                changes.any_change(scene)
            elif roll < 0.43:
                queries.locking(scene)
            elif roll < 0.445:
                handler_walks.walk(scene)
            elif roll < 0.453:
                self._overflow_buffers()
            elif roll < 0.65 and self._watching:
                with self._second_connection():
                    queries.any_query(scene)
            else:
                queries.any_query(scene)

    def _overflow_buffers(self) -> None:
        """Makes runs of the few rows that have changed, which then have to be merged."""
        filler = f"REPEAT('{self._scene.rng.randrange(10)}', {_SMALLEST_BUFFER})"
        self._scene.run("replace", f"REPLACE INTO ballast VALUES (1, {filler})")

    def _begin(self, start: str) -> None:
        # At that level InnoDB refuses some ways of handling a duplicate in a hashed key.
        if self._scene.chance(0.3) and not any(table.hashed for table in self._scene.tables):
            self._scene.run("set", "SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
        self._scene.run("begin", start)

    def _end(self) -> None:
        end = "commit" if self._scene.chance(0.8) else "rollback"
        self._scene.run(end, end.upper())

    def _transaction(self) -> None:
        scene = self._scene
        self._begin("BEGIN")
        names: list[str] = []  # Some are gone again, and naming those fails.
        for _ in range(scene.rng.randint(1, 8)):
            self._steps(scene.rng.randint(1, 10))
            roll = scene.rng.random()
            if roll < 0.3:
                names.append(f"s{scene.rng.randrange(3)}")
                scene.run("savepoint", f"SAVEPOINT {names[-1]}")
            elif roll < 0.65 and names:
                scene.run("savepoint rollback", f"ROLLBACK TO {scene.rng.choice(names)}")
            elif roll < 0.75 and names:
                scene.run("savepoint release", f"RELEASE SAVEPOINT {scene.rng.choice(names)}")
        self._end()

    @contextmanager
    def _second_connection(self) -> Iterator[None]:
        self._scene.connection = 1
        yield
        self._scene.connection = 0

    def _start_watching(self) -> None:
        scene = self._scene
        with self._second_connection():
            if scene.chance(0.5):
                self._begin("START TRANSACTION WITH CONSISTENT SNAPSHOT")
            else:
                # The snapshot dates from the first read, and some plans read nothing.
                self._begin("BEGIN")
                queries.everything(scene, scene.table())
        self._watching = True

    def _stop_watching(self) -> None:
        """The old transaction may write first. It then sees its changes amid its snapshot."""
        scene = self._scene
        with self._second_connection():
            if scene.chance(0.4):
                queries.locking(scene)
                for _ in range(scene.rng.randint(1, 5)):
                    changes.any_change(scene)
            # That mix can hold a unique value twice, and a lookup would stop at the first.
            for table in scene.reachable():
                queries.everything(scene, table)
            self._end()
        self._watching = False
