"""Runs a sysbench test on a private server, and reads its reports."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sandbox.errors import SandboxError
from sandbox.servers import MariaDb, client_options

CLIENTS = 16
DEADLOCK = 1213
REPORT = re.compile(r"\[ \d+s \].* tps: ([\d.]+) .*lat \(ms,95%\): ([\d.]+) err/s: ([\d.]+)")


@dataclass(frozen=True)
class Period:
    transactions_per_second: float
    p95_ms: float
    deadlocks_per_second: float
    resident_mb: float
    cache_mb: float
    memtables_mb: float


class Sysbench:
    """One sysbench test on one engine, in a database of its own. Any error but a deadlock fails."""

    def __init__(
        self, server: MariaDb, test: str, engine: str, rows: int, database: str = ""
    ) -> None:
        self._server = server
        database = database or f"{test}_{engine}".lower()
        with server.connect() as db:
            db.run(f"CREATE DATABASE {database}")
            # An account of its own keeps root's password off the command line.
            db.run("CREATE USER IF NOT EXISTS sbtest@localhost IDENTIFIED BY 'sbtest'")
            db.run(f"GRANT ALL ON {database}.* TO sbtest@localhost")
        socket = client_options(server.directory)["socket"]
        self._command = [
            *("sysbench", test, f"--mysql-socket={socket}", "--mysql-password=sbtest"),
            *(f"--mysql-db={database}", f"--mysql-storage-engine={engine}"),
            *(f"--table-size={rows}", f"--mysql-ignore-errors={DEADLOCK}"),
        ]
        list(self._lines("prepare"))

    def run(self, seconds: int, periods: int, *more_flags: str) -> list[Period]:
        length = max(seconds // periods, 1)
        # Run for one second longer, so that sysbench reports the last period before it ends.
        flags = (f"--time={length * periods + 1}", f"--report-interval={length}")
        return [
            Period(float(found[1]), float(found[2]), float(found[3]), *self._memory_mb())
            for line in self._lines(f"--threads={CLIENTS}", *flags, *more_flags, "run")
            if (found := REPORT.match(line))
        ]

    def _memory_mb(self) -> tuple[float, float, float]:
        """The server's resident memory, and the parts of it that the engine's settings bound."""
        status = Path(f"/proc/{self._server.pid}/status").read_text()
        with self._server.connect() as db:
            engine = {row[0]: row[1] for row in db.rows("SHOW GLOBAL STATUS LIKE 'Hbase%bytes'")}
        return (
            int(status.split("VmRSS:")[1].split()[0]) * 1024 / 1e6,
            int(engine["Hbase_cache_bytes"]) / 1e6,
            int(engine["Hbase_memory_table_bytes"]) / 1e6,
        )

    def _lines(self, *arguments: str) -> Iterator[str]:
        command = [*self._command, *arguments]
        output = []
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdout=pipe, stderr=subprocess.STDOUT, text=True) as tool:
            for line in tool.stdout or ():
                output.append(line)
                yield line
        if tool.returncode != 0:
            raise SandboxError("sysbench failed:\n" + "".join(output[-10:]))
