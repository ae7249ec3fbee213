"""scripts/hbase and scripts/mariadb as objects. As context managers they start, then stop."""

import configparser
import contextlib
import os
import select
import signal
import socket
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from sandbox.errors import ScriptError
from sandbox.session import Session

SCRIPTS = Path(__file__).resolve().parents[2]
JAVA_PROGRAMS = SCRIPTS / "lib" / "hbase"


class ScriptedServer:
    script: str

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            # An interrupt can arrive just as the server has come up.
            with contextlib.suppress(ScriptError):
                self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        self._call("down")

    def command_line(self, command: str, *arguments: str) -> list[str]:
        return [str(SCRIPTS / self.script), command, str(self.directory), *arguments]

    def _call(self, command: str, *arguments: str, stdin: str = "") -> str:
        line = self.command_line(command, *arguments)
        pipe = subprocess.PIPE
        with subprocess.Popen(line, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as script:
            try:
                output, errors = script.communicate(stdin)
            except BaseException:
                # SIGTERM lets an interrupted `up` stop what it has started.
                script.terminate()
                script.communicate()
                raise
        if script.returncode != 0:
            raise ScriptError((output + errors).strip())
        return output


def client_options(directory: Path) -> dict[str, str]:
    """Returns the group [client] of a private server's client.cnf.

    Raises KeyError if a starting server is just rewriting that file.
    """
    file = configparser.ConfigParser(interpolation=None)
    file.read(directory / "client.cnf")
    return {name: value.strip('"') for name, value in file["client"].items()}


def _kill(pid: int) -> None:
    """Returns once the process, which is not our child, has let go of its ports and files."""
    handle = os.pidfd_open(pid)
    try:
        signal.pidfd_send_signal(handle, signal.SIGKILL)
        select.select([handle], [], [])
    finally:
        os.close(handle)


class HBase(ScriptedServer):
    """A private HBase, whose addresses stay the same across restarts."""

    script = "hbase"

    def __init__(
        self,
        directory: Path,
        region_servers: int | None = None,
        *,
        hdfs: bool = False,
        settings: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(directory)
        self.hdfs = hdfs
        self.settings = dict(settings or {})  # Changes apply at the next start.
        self._options = ["--region-servers", str(region_servers)] if region_servers else []
        self._options += ["--hdfs"] if hdfs else []

    @property
    def uri(self) -> str:
        return (self.directory / "uri").read_text().strip()

    @property
    def rpc_uri(self) -> str:
        return (self.directory / "rpc-uri").read_text().strip()

    def start(self) -> None:
        """Starts or restarts it, and returns when its tables are served."""
        settings = [word for pair in self.settings.items() for word in ("--set", "=".join(pair))]
        self._call("up", *self._options, *settings)

    def fsync_count(self) -> int:
        """How often the DataNode has synced a file since it started."""
        port = int((self.directory / "fsync-count-port").read_text())
        with socket.create_connection(("127.0.0.1", port)) as link, link.makefile() as answer:
            return int(answer.read())

    def pid(self, process: str = "master") -> int:
        """`process` is master, hdfs or, in a cluster, zookeeper or regionserver-N."""
        return int((self.directory / f"{process}.pid").read_text())

    def kill9(self, process: str = "master") -> None:
        _kill(self.pid(process))

    def shell(self, commands: str) -> str:
        """The stock shell's output. Each call starts a JVM, so send commands together."""
        return self._call("shell", stdin=commands + "\n")

    def java(self, program: str | Path, *arguments: str) -> str:
        """Runs a one-file Java program, and returns its output.

        A relative path is looked up in JAVA_PROGRAMS.
        """
        return self._call("java", str(JAVA_PROGRAMS / program), *arguments)

    def sqoop(self, *arguments: str) -> None:
        self._call("sqoop", *arguments)


class PhoenixHBase(HBase):
    """HBase 2.5, with Phoenix's jars."""

    def start(self) -> None:
        self._call("up", "--phoenix")


class MariaDb(ScriptedServer):
    """Changes to `hbase_uri` (empty for the embedded store) and `options` apply at next start."""

    script = "mariadb"

    def __init__(self, directory: Path, hbase_uri: str = "", options: Sequence[str] = ()) -> None:
        super().__init__(directory)
        self.hbase_uri = hbase_uri
        self.options = list(options)
        self.datadir = directory / "data"
        self.error_log = directory / "error.log"
        self.pid = 0  # It is 0 while the server is meant to be stopped.

    def start(self) -> None:
        self.pid = 0
        self._call("up", "--hbase-uri", self.hbase_uri, "--", *self.options)
        self.pid = int((self.directory / "pid").read_text())

    def stop(self) -> None:
        self.pid = 0
        super().stop()

    def restart(self, *more_options: str) -> None:
        """Stops the server cleanly and starts it. Of two values for an option, the last counts."""
        self.options += more_options
        self.start()

    def kill9(self) -> None:
        _kill(self.pid)
        self.pid = 0

    def connect(self, database: str | None = None, **options: Any) -> Session:
        """A session as root. `options` are those of pymysql.connect."""
        client = client_options(self.directory)
        login = {
            "user": client["user"],
            "password": client["password"],
            "unix_socket": client["socket"],
        }
        return Session(database=database, **(login | options))
