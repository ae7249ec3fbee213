"""`coldbase gateway` beside the stock Thrift server, on one HBase."""

import contextlib
import multiprocessing
import random
import resource
import selectors
import statistics
import time
from collections.abc import Callable, Generator
from pathlib import Path

from bench.report import milliseconds, table
from sandbox import program, sizes
from sandbox.errors import SandboxError
from sandbox.gateway import Gateway, StockServer, ThriftServer, request
from sandbox.servers import HBase

TABLE = "thrift_bench"
ROWS = 50_000
COLUMNS = [f"f:column{number}" for number in range(10)]
SCAN_ROWS, PAGE_ROWS = 5000, 1000
CLIENTS = 16
IDLE_CLIENTS = 10_000
SECONDS, WARM_UP_SECONDS = 3, 20
TIMEOUT_SECONDS = 5
# The size of a row in Thrift's binary protocol. It is constant, because all keys, all column names
# and all values have the same length.
ROW_BYTES = 25 + len(COLUMNS) * 52
REPLY_BYTES = 21  # The size of a reply, without the call's name and the rows.

# One client's calls. The generator yields a request, the size of the expected reply and the number
# of rows in that reply. It is then sent the reply.
Exchanges = Generator[tuple[bytes, int, int], bytes, None]


def key(number: int) -> bytes:
    return b"row%05d" % number


def get_exchanges() -> Exchanges:
    template = request("getRowWithColumns", tableName=TABLE, row=key(0))
    while True:
        row = key(random.randrange(ROWS))
        size = REPLY_BYTES + len("getRowWithColumns") + ROW_BYTES
        _check(row in (yield template.replace(key(0), row), size, 1))


def scan_exchanges() -> Exchanges:
    while True:
        first = random.randrange(ROWS - SCAN_ROWS)
        bounds = {"startRow": key(first), "stopRow": key(first + SCAN_ROWS)}
        opened = yield request("scannerOpenWithStop", tableName=TABLE, **bounds), 39, 0
        scanner = int.from_bytes(opened[-5:-1])
        fetch = request("scannerGetList", id=scanner, nbRows=PAGE_ROWS)
        for start in range(first, first + SCAN_ROWS, PAGE_ROWS):
            size = REPLY_BYTES + len("scannerGetList") + PAGE_ROWS * ROW_BYTES
            _check(key(start + PAGE_ROWS - 1) in (yield fetch, size, PAGE_ROWS)[-2 * ROW_BYTES :])
        yield request("scannerClose", id=scanner), 25, 0


def _check(right: bool) -> None:
    if not right:
        raise SandboxError("a Thrift server gave a wrong answer, or none")


def raw_client_rate(server: ThriftServer, scans: bool, seconds: float) -> float:
    """Returns rows per second for clients that decode no rows, and so leave the cores free."""
    with contextlib.ExitStack() as stack:
        waiting = stack.enter_context(selectors.DefaultSelector())
        for _ in range(CLIENTS):
            client, exchanges = (
                stack.enter_context(server.socket()),
                (scan_exchanges if scans else get_exchanges)(),
            )
            call, size, count = next(exchanges)
            client.sendall(call)
            waiting.register(
                client, selectors.EVENT_READ, [client, exchanges, size, count, bytearray()]
            )
        rows, start = 0, time.perf_counter()
        while waiting.get_map():
            ready = waiting.select(60)
            _check(bool(ready))
            for entry, _ in ready:
                client, exchanges, size, count, reply = entry.data
                reply += (piece := client.recv(size))
                _check(bool(piece) and len(reply) <= size)
                if len(reply) < size:
                    continue
                rows += count
                call, *entry.data[2:4] = exchanges.send(reply)
                reply.clear()
                if time.perf_counter() < start + seconds or b"scannerClose" in call:
                    client.sendall(call)
                else:
                    waiting.unregister(client)
        return rows / (time.perf_counter() - start)


def happybase_rate(server: ThriftServer, scans: bool, seconds: float) -> float:
    rows = multiprocessing.Value("q", 0)

    def work() -> None:
        random.seed()
        own, done = server.connect().table(TABLE), 0
        while time.perf_counter() < start + seconds:
            first = random.randrange(ROWS - SCAN_ROWS)
            if scans:
                done += sum(1 for _ in own.scan(key(first), key(first + SCAN_ROWS)))
            else:
                done += len(own.row(key(first))) // len(COLUMNS)
        with rows.get_lock():
            rows.value += done

    start = time.perf_counter()
    clients = [multiprocessing.get_context("fork").Process(target=work) for _ in range(CLIENTS)]
    for client in clients:
        client.start()
    for client in clients:
        client.join()
        _check(client.exitcode == 0)
    return float(rows.value) / (time.perf_counter() - start)


def measure_with_idle_clients(server: ThriftServer) -> list[str]:
    with contextlib.ExitStack() as stack:
        try:
            for _ in range(IDLE_CLIENTS):
                stack.enter_context(server.socket(TIMEOUT_SECONDS))
            time.sleep(1)
            start = time.perf_counter()
            client = stack.enter_context(server.socket(TIMEOUT_SECONDS))
            client.sendall(next(get_exchanges())[0])
            served = client.recv(1)
            wait = milliseconds(time.perf_counter() - start) if served else "hung up on"
        except OSError:
            wait = "not served"
        return [wait, str(server.status("Threads")), sizes.readable(server.status("VmRSS") * 1024)]


def load(server: ThriftServer) -> None:
    connection = server.connect()
    connection.create_table(TABLE, {"f": {"block_cache_enabled": True}})
    rng = random.Random(1)
    with connection.table(TABLE).batch(batch_size=5000) as batch:
        for number in range(ROWS):
            batch.put(key(number), {column: rng.randbytes(10).hex() for column in COLUMNS})


def compare(scratch: Path, rounds: int) -> str:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    program.progress("Starting HBase and both Thrift servers")
    with (
        HBase(scratch / "hbase") as hbase,
        StockServer(scratch / "stock.log", hbase) as stock,
        Gateway(scratch / "gateway.log", hbase.uri) as ours,
    ):
        load(ours)
        for scans in (False, True):
            for server in (stock, ours):
                raw_client_rate(server, scans, WARM_UP_SECONDS / (3 if scans else 1))
        kinds: dict[str, Callable[[ThriftServer, bool, float], float]]
        kinds = {"light clients": raw_client_rate, "happybase": happybase_rate}
        lines = []
        for clients, rate in kinds.items():
            for scans in (False, True):
                title = f"{'scanned rows' if scans else 'gets'} a second, {clients}"
                program.progress(f"Measuring {title}")
                turns = [[rate(s, scans, SECONDS) for s in (stock, ours)] for _ in range(rounds)]
                theirs, own = map(statistics.median, zip(*turns, strict=True))
                lines.append([title, f"{theirs:,.0f}", f"{own:,.0f} ({own / theirs:.2f}×)"])
        titles = [f"a new client's first get, beside {IDLE_CLIENTS:,} idle ones"]
        titles += ["threads then", "resident memory then"]
        lines += map(
            list,
            zip(
                titles,
                measure_with_idle_clients(stock),
                measure_with_idle_clients(ours),
                strict=True,
            ),
        )
    return table(["", "stock server", "`coldbase gateway`"], lines)
