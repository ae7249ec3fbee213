"""What all clients share: their connections, the errors that they expect, and the verdict."""

import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

import pymysql

from sandbox.errors import AuditError, SandboxError
from sandbox.servers import MariaDb
from sandbox.session import Session

DATABASE = "soak"
# Ends a wait for something that must happen. It measures nothing.
PATIENCE_SECONDS = 300
POLL_SECONDS = 0.1

CANNOT_CONNECT = 2003
CONNECTION_LOST = {2006, 2013}
IN_DOUBT = {1180, *CONNECTION_LOST}
# A lock's timeout, a conflict, a store that is away, and a table that has changed.
REFUSED = {1205, 1213, 1297, 1412, CANNOT_CONNECT}

T = TypeVar("T")


def code_of(error: pymysql.Error) -> int:
    """Raises AuditError for an error that no fault explains."""
    code = error.args[0]
    if code in REFUSED | IN_DOUBT or (code == 1296 and "snapshot too old" in error.args[1]):
        return int(code)
    raise AuditError(f"an error that no fault explains: {error}") from error


class Stage:
    """The servers, and what has been seen to happen on them."""

    def __init__(self, servers: Sequence[MariaDb]) -> None:
        self.servers = servers
        self.stopping = threading.Event()
        self.tally: Counter[str] = Counter()
        self._failure: BaseException | None = None
        self._lock = threading.Lock()
        self._threads: list[threading.Thread] = []

    def note(self, event: str, count: int = 1) -> None:
        with self._lock:
            self.tally[event] += count

    def spawn(self, name: str, work: Callable[[], None]) -> threading.Thread:
        """What `work` raises stops the others, and is raised again by `check`."""

        def run() -> None:
            try:
                work()
            except BaseException as error:
                if isinstance(error, SandboxError) and error is not self._failure:
                    error.args = (f"{name}: {error}",)
                self.fail(error)

        thread = threading.Thread(target=run, name=name, daemon=True)
        self._threads.append(thread)
        thread.start()
        return thread

    def fail(self, error: BaseException) -> None:
        """Stops every thread. Only the first failure is kept."""
        self._failure = self._failure or error
        self.stopping.set()

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def wait_until(self, what: str, holds: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not holds():
            self.check()
            if time.monotonic() > deadline:
                raise AuditError(f"waited {PATIENCE_SECONDS} seconds in vain for {what}")
            time.sleep(POLL_SECONDS)
        self.check()

    def stop(self) -> None:
        self.stopping.set()
        self.wait_until("the clients to end", lambda: not any(t.is_alive() for t in self._threads))


class Client:
    """Repeats `step` until the stage stops. It mostly uses the server numbered `home`."""

    longest_rest_seconds = 0.0

    def __init__(self, stage: Stage, home: int, seed: float) -> None:
        self.stage = stage
        self.home = home
        self.away = (home + 1) % len(stage.servers)
        self.random = random.Random(seed)
        self._sessions: dict[int, Session] = {}

    def step(self) -> None:
        raise NotImplementedError

    def audit(self) -> None:
        """A last look, once all is quiet. Raises AuditError."""

    def work(self) -> None:
        while not self.stage.stopping.wait(self.random.uniform(0, self.longest_rest_seconds)):
            try:
                self.step()
            except pymysql.Error as error:
                self.recover(error)
        self.disconnect()

    def on(self, server: int) -> Session:
        if server not in self._sessions:
            try:
                self._sessions[server] = self.stage.servers[server].connect(DATABASE)
            except (KeyError, pymysql.OperationalError) as error:
                # The KeyError is of an option file that a restart is writing.
                raise pymysql.OperationalError(CANNOT_CONNECT, str(error)) from error
        return self._sessions[server]

    def disconnect(self) -> None:
        while self._sessions:
            self._sessions.popitem()[1].close()

    def recover(self, error: pymysql.Error) -> int:
        """Ends any transaction, and returns the error's code."""
        code = code_of(error)
        self.stage.note(f"error {code}")
        for server, session in list(self._sessions.items()):
            try:
                session.run("ROLLBACK")
            except pymysql.Error:
                self._sessions.pop(server).close()
        # Some errors come at once, for as long as their fault lasts.
        time.sleep(POLL_SECONDS)
        return code

    def insist(self, attempt: Callable[[], T]) -> T:
        """Repeats it until no fault is in its way."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                return attempt()
            except pymysql.Error as error:
                self.recover(error)
                self.stage.check()
                if time.monotonic() > deadline:
                    raise AuditError(f"an error does not pass: {error}") from error
