"""A connection that leaves rows as the bytes that the server sent.

Decoding them would cost more than the server takes to find them, and could hide a difference.
"""

import socket
from typing import NamedTuple

from sandbox.servers import MariaDb

CONNECTION_LOST = 2013
_PATIENCE_SECONDS = 120
_QUERY = b"\x03"
_OK, _NULL, _END, _ERROR = 0x00, 0xFB, 0xFE, 0xFF
_LENGTH_BYTES = {0xFC: 2, 0xFD: 3, 0xFE: 8}


class Answer(NamedTuple):
    rows: list[bytes]
    affected: int = 0
    error: int = 0
    message: str = ""


def _length(packet: bytes, at: int) -> tuple[int, int]:
    """A length-encoded integer, and where it ends."""
    size = _LENGTH_BYTES.get(packet[at])
    if size is None:
        return packet[at], at + 1
    return int.from_bytes(packet[at + 1 : at + 1 + size], "little"), at + 1 + size


def values(row: bytes) -> list[bytes | None]:
    found: list[bytes | None] = []
    at = 0
    while at < len(row):
        if row[at] == _NULL:
            found.append(None)
            at += 1
        else:
            size, at = _length(row, at)
            found.append(row[at : at + size])
            at += size
    return found


def _failure(packet: bytes) -> Answer:
    code = int.from_bytes(packet[1:3], "little")
    return Answer([], error=code, message=packet[9:].decode(errors="replace"))


class Wire:
    """PyMySQL logs in, and then stands aside. Statements and rows are below 16 MiB."""

    def __init__(self, server: MariaDb, database: str) -> None:
        self._session = server.connect(database, defer_connect=True)
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.connect(str(self._session.connection.unix_socket))
        self._session.connection.connect(self._socket)
        self._socket.settimeout(_PATIENCE_SECONDS)
        self._input = self._socket.makefile("rb")

    def close(self) -> None:
        self._input.close()
        self._session.close()

    def ask(self, sql: str) -> Answer:
        command = _QUERY + sql.encode()
        try:
            self._socket.sendall(len(command).to_bytes(4, "little") + command)
            return self._answer()
        except OSError as error:
            return Answer([], error=CONNECTION_LOST, message=f"no answer: {error}")

    def _answer(self) -> Answer:
        packet = self._packet()
        if packet[0] == _OK:
            return Answer([], affected=_length(packet, 1)[0])
        if packet[0] == _ERROR:
            return _failure(packet)
        columns, _ = _length(packet, 0)
        for _ in range(columns + 1):
            self._packet()
        rows = []
        while (packet := self._packet())[0] < _END:
            rows.append(packet)
        return _failure(packet) if packet[0] == _ERROR else Answer(rows)

    def _packet(self) -> bytes:
        packet = self._input.read(int.from_bytes(self._input.read(4)[:3], "little"))
        if not packet:
            raise ConnectionError("the server closed the connection")
        return packet
