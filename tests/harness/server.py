"""A MariaDB under test: it hands out fresh databases, and notices when it has crashed."""

import os
import re
import secrets
import select
from pathlib import Path
from unittest import mock

import pymysql

from sandbox.servers import MariaDb

# What MariaDB's signal handler and the sanitizers write.
CRASH = re.compile(r"got signal \d+|Sanitizer:|runtime error:|terminate called")
CONNECTION_LOST = (2006, 2013)


def unique_name(prefix):
    return f"{prefix}_{secrets.token_hex(5)}"


class Server(MariaDb):
    """On HBase it has a namespace of its own, unless `options` name another."""

    def __init__(self, directory: Path, hbase_uri="", options=()):
        self.namespace = unique_name("test")
        super().__init__(directory, hbase_uri, [f"--hbase-namespace={self.namespace}", *options])
        self._checked_log_bytes = 0

    @property
    def store(self):
        return "hbase" if self.hbase_uri else "embedded"

    def fresh_database(self):
        """A session in a new database. Its `database` gives the name, for `connect`."""
        session = self.connect()
        session.database = unique_name("db")
        session.run(f"CREATE DATABASE {session.database}")
        session.run(f"USE {session.database}")
        return session

    def crash_at(self, point, work, database=None):
        """Restarts, and has `work(session)` run into the crash point. The server stays down."""
        with mock.patch.dict(os.environ, COLDBASE_CRASH_AT=point):
            self.start()
        logged = self.error_log.stat().st_size
        process = os.pidfd_open(self.pid)
        try:
            with self.connect(database) as session:
                work(session)
        except pymysql.OperationalError as error:
            if error.args[0] not in CONNECTION_LOST:
                raise
        finally:
            # A background thread may be the one that gets there.
            ended = select.select([process], [], [], 20)[0]
            os.close(process)
        assert ended, f"the server never reached {point}"
        self.pid = 0
        assert f"stopping at crash point {point}\n".encode() in self.error_log.read_bytes()[logged:]

    def crash_report(self):
        """The log of a crash since the last call, or None. `stop` and `kill9` are no crashes."""
        died = self.pid != 0 and not self._answers()
        log = self.error_log.read_bytes() if self.error_log.exists() else b""
        news = log[self._checked_log_bytes :].decode(errors="replace")
        self._checked_log_bytes = len(log)
        if died or CRASH.search(news):
            return f"MariaDB crashed. From {self.error_log}:\n{news[-12000:]}"
        return None

    def _answers(self):
        try:
            self.connect(read_timeout=60).close()
        except pymysql.OperationalError:
            return False
        return True
