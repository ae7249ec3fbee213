"""A connection that leaves rows as the bytes that the server sent.

Decoding them would cost more than the server takes to find them, and could hide a difference.
"""

import socket
from contextlib import suppress
from typing import Any, NamedTuple

from sandbox.servers import MariaDb

CONNECTION_LOST = 2013
_TIMEOUT_SECONDS = 120
_QUERY, _RESET = b"\x03", b"\x1f"
_OK, _NULL, _END, _ERROR = 0x00, 0xFB, 0xFE, 0xFF
_LENGTH_BYTES = {0xFC: 2, 0xFD: 3, 0xFE: 8}
_MORE_RESULTS = 8
_LARGEST_PACKET = 0xFFFFFF


class Answer(NamedTuple):
    rows: list[bytes]  # Of all result sets, if a procedure sends several.
    affected: int = 0
    error: int = 0
    message: str = ""
    columns: tuple[bytes, ...] = ()  # The names in the last result set.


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


def _column_name(definition: bytes) -> bytes:
    at = 0
    for _ in ("catalog", "database", "table's alias", "table"):
        at = sum(_length(definition, at))
    size, at = _length(definition, at)
    return definition[at : at + size]


def _failure(packet: bytes) -> Answer:
    code = int.from_bytes(packet[1:3], "little")
    return Answer([], error=code, message=packet[9:].decode(errors="replace"))


class RawConnection:
    """Logs in through PyMySQL, and then speaks the protocol itself. Statements are below 16 MiB."""

    def __init__(self, server: MariaDb, database: str | None, **options: Any) -> None:
        """`options` are those of pymysql.connect."""
        self._session = server.connect(database, defer_connect=True, **options)
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.connect(str(self._session.connection.unix_socket))
        self._session.connection.connect(self._socket)
        self._socket.settimeout(_TIMEOUT_SECONDS)
        self._input = self._socket.makefile("rb")

    def close(self) -> None:
        self._input.close()
        self._session.close()

    def ask(self, sql: str | bytes) -> Answer:
        self.send(sql)
        return self.receive()

    def send(self, sql: str | bytes) -> None:
        """Starts a statement, whose answer `receive` gives."""
        self._send(_QUERY + (sql.encode() if isinstance(sql, str) else sql))

    def receive(self) -> Answer:
        try:
            return self._answer()
        except OSError as error:
            return Answer([], error=CONNECTION_LOST, message=f"no answer: {error}")

    def reset(self) -> None:
        """Releases locks and temporary tables. Unlike `close`, it waits for the server."""
        self._send(_RESET)
        self.receive()

    def _send(self, command: bytes) -> None:
        with suppress(ConnectionError):  # `receive` reports that the connection is lost.
            self._socket.sendall(len(command).to_bytes(4, "little") + command)

    def _answer(self) -> Answer:
        rows: list[bytes] = []
        columns: tuple[bytes, ...] = ()
        affected, status = 0, _MORE_RESULTS
        while status & _MORE_RESULTS:
            packet = self._packet()
            if packet[0] == _OK:
                affected, at = _length(packet, 1)
                status = packet[_length(packet, at)[1]]
                continue
            if packet[0] != _ERROR:
                columns = tuple(_column_name(self._packet()) for _ in range(_length(packet, 0)[0]))
                self._packet()
                while (packet := self._packet())[0] < _END or len(packet) > _LARGEST_PACKET:
                    rows.append(packet)
            if packet[0] == _ERROR:
                return _failure(packet)
            status = packet[3]
        return Answer(rows, affected, columns=columns)

    def _packet(self) -> bytes:
        size = int.from_bytes(self._input.read(4)[:3], "little")
        packet = self._input.read(size)
        if not packet:
            raise ConnectionError("the server closed the connection")
        return packet + self._packet() if size == _LARGEST_PACKET else packet
