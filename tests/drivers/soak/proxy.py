"""A proxy in front of each RegionServer, which injects faults into the engine's calls only."""

import asyncio
import contextlib
import enum
import random
import threading
from collections.abc import Iterator
from typing import Self

# HBase tells its clients the first address, where the proxy is, and listens on the second.
ADVERTISED_HOST = "127.0.0.1"
HIDDEN_HOST = "127.0.0.2"

PREAMBLE_BYTES = 6
LENGTH_BYTES = 4
ENGINE_MARK = b"\x08coldbase"  # The engine's connection header contains this string.
# HBase skips the calls of a client that has disconnected, so the connection stays open for this
# long after a delayed request.
LINGER_SECONDS = 1


class NetworkFault(enum.Enum):
    DROP_REPLIES = enum.auto()
    CUT_BEFORE_REPLIES = enum.auto()
    DELAY_REPLIES = enum.auto()
    DELAY_REQUESTS = enum.auto()


async def _read_frame(reader: asyncio.StreamReader) -> bytes:
    length = await reader.readexactly(LENGTH_BYTES)
    return length + await reader.readexactly(int.from_bytes(length))


class Proxy:
    """Runs on a thread of its own, which the `with` block starts and stops."""

    def __init__(self, seed: int, longest_delay_seconds: float) -> None:
        self.latency_seconds = 0.0  # Added to every reply, without holding up the next.
        self._random = random.Random(seed)
        self._longest_delay_seconds = longest_delay_seconds
        self._fault: NetworkFault | None = None
        self._share = 0.0
        self._injected = threading.Event()
        self._listeners: list[asyncio.Server] = []
        self._links: set[asyncio.Task[None]] = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def listen(self, port: int) -> None:
        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            link = self._loop.create_task(self._relay(port, reader, writer))
            self._links.add(link)
            link.add_done_callback(self._links.discard)

        opening = asyncio.start_server(accept, ADVERTISED_HOST, port)
        self._listeners.append(asyncio.run_coroutine_threadsafe(opening, self._loop).result())

    @contextlib.contextmanager
    def injecting(self, fault: NetworkFault, share: float) -> Iterator[threading.Event]:
        """Injects the fault into that share of the calls. The first injection sets the event."""
        self._injected = threading.Event()
        self._share, self._fault = share, fault
        try:
            yield self._injected
        finally:
            self._fault = None

    def _should_inject(self, fault: NetworkFault) -> bool:
        if self._fault is not fault or self._random.random() >= self._share:
            return False
        self._injected.set()
        return True

    async def _delay(self) -> None:
        await asyncio.sleep(self._random.uniform(0, self._longest_delay_seconds))

    async def _relay(
        self, port: int, client: asyncio.StreamReader, to_client: asyncio.StreamWriter
    ) -> None:
        with contextlib.closing(to_client), contextlib.suppress(OSError, EOFError):
            server, to_server = await asyncio.open_connection(HIDDEN_HOST, port)
            with contextlib.closing(to_server):
                greeting = await client.readexactly(PREAMBLE_BYTES) + await _read_frame(client)
                to_server.write(greeting)
                is_engine = ENGINE_MARK in greeting
                await asyncio.gather(
                    self._carry_requests(client, to_server, is_engine),
                    self._carry_replies(server, to_client, is_engine),
                )

    async def _carry_requests(
        self, client: asyncio.StreamReader, server: asyncio.StreamWriter, is_engine: bool
    ) -> None:
        async def send_late(frame: bytes) -> None:
            await self._delay()
            if not server.is_closing():
                server.write(frame)
                await asyncio.sleep(LINGER_SECONDS)

        # Later requests overtake a late one.
        with contextlib.closing(server):
            async with asyncio.TaskGroup() as late:
                with contextlib.suppress(OSError, EOFError):
                    while True:
                        frame = await _read_frame(client)
                        if is_engine and self._should_inject(NetworkFault.DELAY_REQUESTS):
                            late.create_task(send_late(frame))
                        else:
                            server.write(frame)
                            await server.drain()

    async def _carry_replies(
        self, server: asyncio.StreamReader, client: asyncio.StreamWriter, is_engine: bool
    ) -> None:
        with contextlib.closing(client), contextlib.suppress(OSError, EOFError):
            while True:
                frame = await _read_frame(server)
                if is_engine and self._should_inject(NetworkFault.CUT_BEFORE_REPLIES):
                    return
                if is_engine and self._should_inject(NetworkFault.DROP_REPLIES):
                    continue
                if is_engine and self._should_inject(NetworkFault.DELAY_REPLIES):
                    await self._delay()
                if self.latency_seconds:
                    self._loop.call_later(self.latency_seconds, client.write, frame)
                else:
                    client.write(frame)
                await client.drain()

    async def _close(self) -> None:
        for listener in self._listeners:
            listener.close()
        for link in self._links:
            link.cancel()
        await asyncio.gather(*self._links, return_exceptions=True)
