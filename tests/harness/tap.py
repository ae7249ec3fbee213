"""A proxy between the `coldbase` command and its server, which sees each statement first."""

import contextlib
import re
import socket
import tempfile
import threading
from pathlib import Path

from sandbox.command import Coldbase

COM_QUERY = b"\x03"
CUT = "cut"

_CHANGE = re.compile(
    r"(SET STATEMENT .*? FOR )?(ALTER|COMMIT|CREATE|DELETE|DROP|INSERT|RENAME|UPDATE)\b"
)


def is_change(statement):
    """Whether it changes more than the temporary table with which the command tries the store."""
    return bool(_CHANGE.match(statement)) and "coldbase_probe" not in statement


class Tap:
    """`watch(statement)` runs before the server gets the statement, which waits meanwhile.

    If it returns CUT, the server still gets it, but that connection breaks before the answer.
    What it raises is raised again when the `with` block ends.
    """

    def __init__(self, server, watch):
        self._watch = watch
        with server.connect() as db:
            self._upstream = db.value("SELECT @@socket")
        # The path of a socket has to be short.
        self._directory = tempfile.TemporaryDirectory(prefix="coldbase-tap.", dir="/tmp")
        path = Path(self._directory.name) / "socket"
        self._listener = socket.create_server(str(path), family=socket.AF_UNIX)
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._relays = []
        self._errors = []
        # MariaDB 11.8 offers TLS by default, which would hide the statements.
        options = path.with_name("client.cnf")
        login = (server.directory / "client.cnf").read_text()
        options.write_text(login + "[client]\nskip-ssl-verify-server-cert\nskip-ssl\n")
        self._coldbase = Coldbase(options, f"--socket={path}")

    def __enter__(self):
        """Gives the command, connected through the tap."""
        self._acceptor.start()
        return self._coldbase

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        for relay in self._relays:
            relay.join()
        self._listener.close()
        self._directory.cleanup()
        if self._errors:
            raise self._errors[0]

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self._relays.append(
                    threading.Thread(target=self._relay, args=[client], daemon=True)
                )
                self._relays[-1].start()

    def _relay(self, client):
        with client, socket.socket(socket.AF_UNIX) as server, contextlib.suppress(OSError):
            server.connect(self._upstream)
            answers = threading.Thread(target=_pass_on, args=[server, client], daemon=True)
            answers.start()
            try:
                self._pass_statements(client, server)
            finally:
                _hang_up(server)
                answers.join()

    def _pass_statements(self, client, server):
        with client.makefile("rb") as packets:
            while len(header := packets.read(4)) == 4:
                body = packets.read(int.from_bytes(header[:3], "little"))
                is_statement = header[3] == 0 and body.startswith(COM_QUERY)
                cut = is_statement and self._ask(body[1:].decode(errors="replace")) == CUT
                if cut:
                    _hang_up(client)
                server.sendall(header + body)
                if cut:
                    return

    def _ask(self, statement):
        try:
            return self._watch(statement)
        except Exception as error:
            self._errors.append(error)
            return CUT


def _pass_on(server, client):
    with contextlib.suppress(OSError):
        while data := server.recv(1 << 16):
            client.sendall(data)
    _hang_up(client)


def _hang_up(end):
    with contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)


def once_at(pattern, action):
    """A `watch` that calls `action()` before the first statement that matches. It sets `met`."""

    def watch(statement):
        if watch.met.is_set() or not re.search(pattern, statement):
            return None
        watch.met.set()
        return action()

    watch.met = threading.Event()
    return watch
