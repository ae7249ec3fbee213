"""`coldbase gateway` and the stock Thrift server as objects, and clients for both."""

import functools
import importlib
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, Self

from sandbox.command import BINARY
from sandbox.errors import SandboxError
from sandbox.servers import SCRIPTS, HBase

HOST = "127.0.0.1"
START_SECONDS = 180
ANSWER_SECONDS = 120
BINARY_CALL = 0x80010001


@functools.cache
def module(name: str) -> Any:
    """Imports happybase, Hbase_thrift or a part of thriftpy2. The first call may download them."""
    if name == "happybase":
        sys.path.append(subprocess.check_output([SCRIPTS / "lib/happybase"], text=True).strip())
    else:
        module("happybase")
    return importlib.import_module(name)


def request(method: str, **arguments: object) -> bytes:
    """A call in the binary protocol."""
    struct_type = getattr(module("Hbase_thrift").Hbase, f"{method}_args")
    body: bytes = module("thriftpy2.utils").serialize(struct_type(**arguments))
    return struct.pack(f">Ii{len(method)}si", BINARY_CALL, len(method), method.encode(), 0) + body


class ThriftServer:
    """As a context manager it starts, then stops."""

    port: int
    process: subprocess.Popen[str]

    def __init__(self, log: Path) -> None:
        self.log = log
        # A happybase connection closes when it is garbage collected, even while its client is in
        # use. So every connection is kept here.
        self._connections: list[Any] = []

    def __enter__(self) -> Self:
        raise NotImplementedError

    def __exit__(self, *_: object) -> None:
        with self.process:
            self.process.kill()

    def connect(self, **options: object) -> Any:
        """`options` are those of happybase.Connection."""
        kind = module("happybase").Connection
        self._connections.append(kind(HOST, self.port, timeout=ANSWER_SECONDS * 1000, **options))
        return self._connections[-1]

    def socket(self, timeout: float = ANSWER_SECONDS) -> socket.socket:
        return socket.create_connection((HOST, self.port), timeout)

    def status(self, name: str) -> int:
        """Returns a field of the process's /proc status, such as Threads, or VmRSS in KiB."""
        text = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(text.partition(f"\n{name}:")[2].split()[0])

    def _launch(self, line: list[str]) -> None:
        with self.log.open("w") as log:
            self.process = subprocess.Popen(line, stdout=subprocess.PIPE, stderr=log, text=True)

    def _fail(self) -> SandboxError:
        self.__exit__()
        return SandboxError(f"the Thrift server did not start: {self.log.read_text()[-2000:]}")


class Gateway(ThriftServer):
    def __init__(self, log: Path, uri: str, *flags: object) -> None:
        super().__init__(log)
        self._line = [str(w) for w in (BINARY, "gateway", f"--hbase-uri={uri}", "--port=0", *flags)]

    def __enter__(self) -> Self:
        self._launch(self._line)
        assert self.process.stdout
        if not (listening := self.process.stdout.readline()):
            raise self._fail()
        self.port = int(listening.rpartition(":")[2])
        return self


class StockServer(ThriftServer):
    def __init__(self, log: Path, hbase: HBase) -> None:
        super().__init__(log)
        self._hbase = hbase

    def __enter__(self) -> Self:
        with socket.create_server((HOST, 0)) as free:
            self.port = free.getsockname()[1]
        self._launch(self._hbase.command_line("thrift", str(self.port)))
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                self.socket().close()
                return self
            except ConnectionRefusedError:
                time.sleep(0.2)
        raise self._fail()
