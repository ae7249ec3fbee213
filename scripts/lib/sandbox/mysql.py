"""scripts/mysql as an object. As a context manager it starts, then stops."""

import ssl
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sandbox.servers import ScriptedServer
from sandbox.session import Session


class MySql(ScriptedServer):
    script = "mysql"

    def __init__(self, directory: Path, options: Sequence[str] = ()) -> None:
        super().__init__(directory)
        self.options = list(options)

    def start(self) -> None:
        """Starts or restarts it."""
        self._call("up", "--", *self.options)

    def connect(self, database: str | None = None, **options: Any) -> Session:
        """A session as root. `options` are those of pymysql.connect."""
        # Unlike Python 3.13's default context, this one takes the certificate that MySQL makes.
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        tls.check_hostname = False
        tls.load_verify_locations(self.directory / "data" / "ca.pem")
        login = {
            "user": "root",
            "password": (self.directory / "password").read_text(),
            "host": "127.0.0.1",
            "port": int((self.directory / "mysql-port").read_text()),
            # Without TLS, PyMySQL needs a further package for MySQL's default authentication.
            "ssl": tls,
        }
        return Session(database=database, **(login | options))
