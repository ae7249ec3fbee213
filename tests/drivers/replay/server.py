"""A MariaDB that starts in a moment, with an empty data directory each time."""

import contextlib
import os
import shutil
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import pymysql
from pymysql.constants import CLIENT

from drivers.compare.raw_connection import CONNECTION_LOST, Answer, RawConnection
from sandbox.errors import SandboxError
from sandbox.servers import MariaDb
from sandbox.session import Session

# The tests name their files from here, which the server takes as relative to its data directory.
VAR_DIRECTORY = "../.."
# Both engines get one clock and the same random numbers.
TIMESTAMP = "1700000000"
_NEW_SESSION = f"SET timestamp = {TIMESTAMP}, rand_seed1 = 1, rand_seed2 = 2"

_SMALL = [
    "--innodb-buffer-pool-size=16M",
    "--innodb-log-file-size=8M",
    "--innodb-log-buffer-size=2M",
    "--innodb-undo-tablespaces=0",
    "--aria-pagecache-buffer-size=8M",
    "--key-buffer-size=1M",
]
_OPTIONS = [
    *_SMALL,
    "--skip-networking",
    "--character-set-server=latin1",
    "--default-time-zone=+03:00",
    "--local-infile=0",
    # In memory, rows that tie in a sort are ordered by their addresses, which no two runs share.
    "--tmp-memory-table-size=0",
    # Only one statement runs at a time, so one that waits for a lock will never get it.
    "--lock-wait-timeout=1",
    "--innodb-lock-wait-timeout=1",
    # No background threads, whose locks would fail a statement now and then.
    "--innodb-force-recovery=2",
    "--innodb-stats-persistent=0",
    "--innodb-buffer-pool-load-at-startup=0",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-doublewrite=0",
    "--innodb-use-native-aio=0",
    "--debug-no-sync",
]
_HBASE_OPTIONS = [
    "--plugin-maturity=experimental",
    "--plugin-load-add=ha_hbase",
    "--plugin-hbase=FORCE",
    "--hbase-lock-wait-timeout=0",
    "--hbase-sync=0",
]


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


class FreshServer(MariaDb):
    """As a context manager, it runs with `options`. No statement reaches the network, or a file
    outside `directory`."""

    def __init__(self, directory: Path, suite: Path) -> None:
        super().__init__(directory)
        self.datadir = directory / "mysqld.1" / "data"
        self._socket = directory / "socket"
        self._seed = MariaDb(directory / "seed", options=_SMALL)
        self._sessions: dict[str, RawConnection] = {}
        with self._seed, self._seed.connect() as root:
            root.run("CREATE DATABASE test CHARACTER SET latin1")
            root.run(_NEW_SESSION)
            root.run("DROP USER root@'127.0.0.1'")
            root.run("SET PASSWORD = ''")
            root.run("UPDATE mysql.proxies_priv SET Timestamp = NOW()")
        _remove(self._seed.datadir.glob("coldbase*"))
        shutil.copytree(suite / "std_data", directory / "std_data")
        self._lasting = set(directory.iterdir())

    def with_default_engine(self, engine: str) -> Self:
        self.options = [*_OPTIONS, f"--default-storage-engine={engine}"]
        if engine == "HBASE":
            self.options += _HBASE_OPTIONS
        return self

    def start(self) -> None:
        _remove(set(self.directory.iterdir()) - self._lasting)
        temporary = self.directory / "tmp"
        temporary.mkdir()
        shutil.copytree(self._seed.datadir, self.datadir)
        base = os.environ["MARIADB_BASE"]
        command = [
            f"{base}/sbin/mariadbd",
            "--no-defaults",
            *(["--user=root"] if os.geteuid() == 0 else []),
            f"--basedir={base}",
            f"--lc-messages-dir={base}/share/{os.environ['MARIADB_NAME']}",
            f"--plugin-dir={self._seed.directory}/plugin",
            f"--datadir={self.datadir}",
            f"--tmpdir={temporary}",
            f"--socket={self._socket}",
            f"--secure-file-priv={self.directory}",
            *self.options,
        ]
        with self.error_log.open("wb") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        while not self.open("default", "root", "", "test"):
            if self._process.poll() is not None:
                raise SandboxError(f"MariaDB did not start:\n{self.error_log.read_text()[-2000:]}")
            time.sleep(0.02)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self._socket.unlink(missing_ok=True)
        while self._sessions:
            self._sessions.popitem()[1].close()

    def connect(self, database: str | None = None, **options: Any) -> Session:
        return Session(database=database, unix_socket=str(self._socket), **options)

    def open(self, name: str, user: str, password: str, database: str) -> bool:
        """Makes a session of that name, unless the server refuses the login."""
        self.close(name)
        with contextlib.suppress(OSError, pymysql.Error, UnicodeError):
            self._sessions[name] = RawConnection(
                self,
                database or None,
                user=user,
                password=password,
                charset="latin1",
                autocommit=None,
                local_infile=False,
                client_flag=CLIENT.MULTI_STATEMENTS,
            )
            self.ask(name, _NEW_SESSION)
        return self.is_open(name)

    def is_open(self, name: str) -> bool:
        return name in self._sessions

    def close(self, name: str) -> None:
        if session := self._sessions.pop(name, None):
            session.reset()
            session.close()

    def ask(self, name: str, sql: str) -> Answer:
        if not self.is_open(name):
            return Answer([], error=CONNECTION_LOST, message="the login was refused")
        return self._sessions[name].ask(sql.encode("latin-1"))
