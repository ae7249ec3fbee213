"""A round: start the work, fill the disk, free it again, and check the tables."""

import contextlib
import itertools
import random
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path

import pymysql

from drivers.full_disk.kinds import Kind
from drivers.full_disk.trials import State, Trial, prepare
from drivers.small_disk import SmallDisk
from sandbox.errors import AuditError, SandboxError
from sandbox.servers import MariaDb

LEFT_KILOBYTES = (0, 0, 0, 1, 2, 4, 8, 16, 64, 200)
RESTART_SHARE = 0.15
KEPT_FULL_SHARE = 0.3


@dataclass(frozen=True)
class Baseline:
    """The duration and the result of the work on a disk that has room."""

    seconds: float
    result: State


@dataclass(frozen=True)
class Plan:
    kind: Kind
    moment: float  # When the disk fills, as a share of the baseline's duration.
    left_kilobytes: int
    kept_full: bool
    restart: bool

    @staticmethod
    def draw(kind: Kind, chance: random.Random) -> "Plan":
        return Plan(
            kind,
            moment=max(0, chance.uniform(-0.1, 1)),
            left_kilobytes=chance.choice(LEFT_KILOBYTES),
            kept_full=chance.random() < KEPT_FULL_SHARE,
            restart=chance.random() < RESTART_SHARE,
        )

    def __str__(self) -> str:
        how = "kept full" if self.kept_full else "filled"
        return f"{self.kind.name}, {how} to {self.left_kilobytes} KB at {self.moment:.0%}"


@dataclass
class Rounds:
    server: MariaDb
    disk: SmallDisk
    scratch: Path
    wait_seconds: float
    baselines: dict[str, Baseline]
    events: Counter[str]
    _numbers: "itertools.count[int]" = field(default_factory=itertools.count)

    def run(self, plan: Plan) -> None:
        """Runs one round, and raises AuditError if a check fails."""
        baseline = self._measure_baseline(plan.kind)
        trial = self._prepare(plan.kind)
        error = self._attempt_on_full_disk(trial, plan, baseline.seconds)
        self.events["ended with an error" if error else "succeeded"] += 1
        if self.server.pid and not self._answers():
            self.events["the server stopped itself"] += 1
            self.server.start()
        elif plan.restart or not self.server.pid:
            self.events["checked after a restart"] += 1
            self.server.start()
        try:
            trial.check(error, baseline.result)
            trial.drop()
        except (SandboxError, pymysql.Error) as failure:
            self.server.start()
            raise AuditError(f"{failure}\n  {trial.database} had ended with: {error}") from failure

    def _prepare(self, kind: Kind) -> Trial:
        return prepare(self.server, f"trial_{next(self._numbers)}", kind, self.scratch)

    def _measure_baseline(self, kind: Kind) -> Baseline:
        if kind.name not in self.baselines:
            trial = self._prepare(kind)
            start = time.monotonic()
            if error := trial.attempt():
                raise SandboxError(f"{kind.name} fails on a disk with room: {error}")
            self.baselines[kind.name] = Baseline(time.monotonic() - start, trial.state())
            trial.drop()
        return self.baselines[kind.name]

    def _attempt_on_full_disk(self, trial: Trial, plan: Plan, seconds: float) -> str | None:
        left = 1024 * plan.left_kilobytes
        with ThreadPoolExecutor(1) as pool, contextlib.ExitStack() as full:
            full.callback(self.disk.free)
            work = pool.submit(trial.attempt)
            time.sleep(plan.moment * seconds)
            if plan.kept_full:
                full.enter_context(self.disk.kept_full(left))
            else:
                self.disk.fill(left)
            wait([work], 0.5 + 2 * seconds)
            full.close()
            return self._finish(work, seconds)

    def _finish(self, work: Future[str | None], seconds: float) -> str | None:
        # When the binary log is full, the server sleeps for a minute before it tries again.
        if not wait([work], self.wait_seconds + seconds).done:
            self.events["the server was killed while it waited for space"] += 1
            with contextlib.suppress(ProcessLookupError):
                self.server.kill9()
        return work.result()

    def _answers(self) -> bool:
        try:
            self.server.connect(read_timeout=10).close()
        except pymysql.OperationalError:
            return False
        return True
