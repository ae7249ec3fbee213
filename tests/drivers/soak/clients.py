"""What all clients share: their connections, the errors that they expect, and the run's state."""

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
# This only keeps a run from hanging. It is not a requirement on speed.
WAIT_LIMIT_SECONDS = 300
POLL_SECONDS = 0.1

CANNOT_CONNECT = 2003
CONNECTION_LOST = {2006, 2013}
IN_DOUBT = {1180, *CONNECTION_LOST}
# These errors mean that the statement had no effect: a lock wait timeout, a conflict, an
# unavailable store, a changed table definition, and a failure to connect.
REFUSED = {1205, 1213, 1297, 1412, CANNOT_CONNECT}

T = TypeVar("T")


def code_of(error: pymysql.Error) -> int:
    """Returns the error's code, or raises AuditError if no injected fault explains the error."""
    code = error.args[0]
    if code in REFUSED | IN_DOUBT or (code == 1296 and "snapshot too old" in error.args[1]):
        return int(code)
    raise AuditError(f"an error that no fault explains: {error}") from error


class RunState:
    """The servers, the threads, the counts of events, and the first failure of a run."""

    def __init__(self, servers: Sequence[MariaDb]) -> None:
        self.servers = servers
        self.stopping = threading.Event()
        self.counts: Counter[str] = Counter()
        self._failure: BaseException | None = None
        self._lock = threading.Lock()
        self._threads: list[threading.Thread] = []

    def count_event(self, event: str, count: int = 1) -> None:
        with self._lock:
            self.counts[event] += count

    def spawn(self, name: str, work: Callable[[], None]) -> threading.Thread:
        """Starts a thread. If `work` raises, all threads stop and `check` raises that error."""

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
        deadline = time.monotonic() + WAIT_LIMIT_SECONDS
        while not holds():
            self.check()
            if time.monotonic() > deadline:
                raise AuditError(f"waited {WAIT_LIMIT_SECONDS} seconds in vain for {what}")
            time.sleep(POLL_SECONDS)
        self.check()

    def stop(self) -> None:
        self.stopping.set()
        self.wait_until("the clients to end", lambda: not any(t.is_alive() for t in self._threads))


class Client:
    """Repeats `step` until the run stops. It mostly uses the server numbered `home`."""

    longest_rest_seconds = 0.0

    def __init__(self, state: RunState, home: int, seed: float) -> None:
        self.state = state
        self.home = home
        self.other_server = (home + 1) % len(state.servers)
        self.random = random.Random(seed)
        self._sessions: dict[int, Session] = {}

    def step(self) -> None:
        raise NotImplementedError

    def audit(self) -> None:
        """Makes the final check, after all clients and faults have stopped. Raises AuditError."""

    def work(self) -> None:
        while not self.state.stopping.wait(self.random.uniform(0, self.longest_rest_seconds)):
            try:
                self.step()
            except pymysql.Error as error:
                self.recover(error)
        self.disconnect()

    def on(self, server: int) -> Session:
        if server not in self._sessions:
            try:
                self._sessions[server] = self.state.servers[server].connect(DATABASE)
            except (KeyError, pymysql.OperationalError) as error:
                # The KeyError comes from reading client.cnf while a restart rewrites it.
                raise pymysql.OperationalError(CANNOT_CONNECT, str(error)) from error
        return self._sessions[server]

    def disconnect(self) -> None:
        while self._sessions:
            self._sessions.popitem()[1].close()

    def recover(self, error: pymysql.Error) -> int:
        """Ends any transaction, and returns the error's code."""
        code = code_of(error)
        self.state.count_event(f"error {code}")
        for server, session in list(self._sessions.items()):
            try:
                session.run("ROLLBACK")
            except pymysql.Error:
                self._sessions.pop(server).close()
        # Some errors are immediate for as long as their fault lasts, so pause before the next
        # attempt.
        time.sleep(POLL_SECONDS)
        return code

    def retry(self, attempt: Callable[[], T]) -> T:
        """Repeats `attempt` until it succeeds, as long as injected faults explain its errors."""
        deadline = time.monotonic() + WAIT_LIMIT_SECONDS
        while True:
            try:
                return attempt()
            except pymysql.Error as error:
                self.recover(error)
                self.state.check()
                if time.monotonic() > deadline:
                    raise AuditError(f"an error does not pass: {error}") from error
