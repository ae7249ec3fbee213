"""The ways of timing a kind of statement on one table."""

import statistics
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from bench import figures, queries
from bench.figures import Counters, Figure, Series
from bench.report import milliseconds
from bench.statements.kinds import Method
from sandbox.errors import SandboxError
from sandbox.session import Session

# After this many lookups in a row that fetched nothing, the engine's cache is emptied.
HITS_BEFORE_EMPTYING = 3


@dataclass(frozen=True)
class Timer:
    db: Session
    server_pid: int
    limit_seconds: float

    def measure(self, method: Method, warming: list[str], timed: list[str], ours: bool) -> Series:
        """Only READ and UNCACHED use `warming`. `ours` is false for an InnoDB table."""
        match method:
            case Method.READ | Method.UNCACHED:
                first = self._run(warming, figures.with_answer)
                if first.figure.stopped:
                    return first
                if method is Method.UNCACHED and ours:
                    with self._default_cache_size():
                        return replace(first, figure=self._uncached(timed))
                return replace(first, figure=self._run(timed, figures.without_answer).figure)
            case Method.CACHED:
                return self._cached(timed)
            case Method.EMPTY_CACHE:
                queries.empty_cache(self.db)
                return self._run(timed, figures.with_answer)
            case Method.WRITE:
                return self._run(timed, figures.with_answer)
            case Method.DDL:
                return self._run(timed, self._ddl)

    def _run(self, statements: list[str], runner: figures.Runner) -> Series:
        return figures.run(self.db, statements, self.limit_seconds, runner)

    def _ddl(self, db: Session, sql: str) -> tuple[float, object]:
        """The engines word their answers to DDL differently, so only errors are looked for."""
        seconds, answer = figures.with_answer(db, sql)
        if isinstance(answer, Counter) and seconds < self.limit_seconds:
            for _, _, level, message in answer:
                if level.lower() == "error":
                    raise SandboxError(f"{sql}: {message}")
        return seconds, None

    def _cached(self, statements: list[str]) -> Series:
        used = []

        def second_run(db: Session, sql: str) -> tuple[float, object]:
            _, answer = figures.with_answer(db, sql)
            seconds = queries.seconds(db, sql)
            # Reading the counters slows the statement after it, so they are read for a third run.
            before = Counters.read(db)
            queries.seconds(db, sql)
            used.append(Counters.read(db) - before)
            return seconds, answer

        series = self._run(statements, second_run)
        if series.figure.stopped:
            return series
        figure = replace(
            series.figure,
            requests=statistics.mean(counters.requests for counters in used),
            bytes_read=statistics.mean(counters.bytes_read for counters in used),
        )
        return replace(series, figure=figure)

    @contextmanager
    def _default_cache_size(self) -> Iterator[None]:
        """A cache that is smaller than a block would keep nothing, not even for the next lookup."""
        size = self.db.value("SELECT @@hbase_cache_size")
        self.db.run("SET GLOBAL hbase_cache_size = DEFAULT")
        yield
        self.db.run("SET GLOBAL hbase_cache_size = %s", [size])

    def _uncached(self, statements: list[str]) -> Figure:
        """Gives medians, because a few of the lookups have to fetch directory blocks too."""
        misses = []
        hits = HITS_BEFORE_EMPTYING
        deadline = time.monotonic() + self.limit_seconds
        for sql in statements:
            if hits == HITS_BEFORE_EMPTYING:
                queries.empty_cache(self.db)
                hits = 0
            seconds, cpu, used = self._with_cpu(sql)
            hits = 0 if used.bytes_read else hits + 1
            if used.bytes_read:
                _, cached_cpu, _ = self._with_cpu(sql)
                misses.append((seconds, cpu - cached_cpu, used.requests, used.bytes_read))
            if misses and time.monotonic() > deadline:
                break
        if not misses:
            raise SandboxError("no lookup fetched from the store, although the cache was emptied")
        seconds, cpu, requests, fetched = map(statistics.median, zip(*misses, strict=True))
        remark = f"{milliseconds(cpu)} more CPU than when cached"
        return Figure(seconds, requests=requests, bytes_read=fetched, remark=remark)

    def _with_cpu(self, sql: str) -> tuple[float, float, Counters]:
        before = Counters.read(self.db)
        started = self._cpu_nanoseconds()
        seconds = queries.seconds(self.db, sql)
        cpu = sum(n - started.get(thread, 0) for thread, n in self._cpu_nanoseconds().items())
        return seconds, cpu / 1e9, Counters.read(self.db) - before

    def _cpu_nanoseconds(self) -> dict[str, int]:
        """The time for which each of the server's threads has run."""
        # The kernel brings a thread's figure up to date when the thread goes to sleep.
        time.sleep(0.001)
        times = {}
        for thread in Path(f"/proc/{self.server_pid}/task").iterdir():
            try:
                times[thread.name] = int((thread / "schedstat").read_text().split()[0])
            except (FileNotFoundError, ProcessLookupError):
                continue  # The thread has just ended.
        return times
