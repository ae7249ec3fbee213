"""Checks that the server's memory stays within the manual's bound, and ends level.

The server has as many malloc arenas as on a machine with 32 cores. A pool of connections make large
updates in turn, and some of them then keep a snapshot open. While they all stay connected, sysbench
runs oltp_read_write.
"""

import argparse
import os
import statistics
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench.sysbench import CLIENTS, Sysbench
from sandbox import program
from sandbox.errors import AuditError
from sandbox.servers import MariaDb
from sandbox.session import Session

MIB = 1 << 20
MANY_ARENAS = {"MALLOC_ARENA_MAX": "256"}
PERIODS = 12
ROWS = 200_000
SNAPSHOT_EVERY = 5
# The last third of the load may take this much more memory than the middle third.
LEVEL = 1.1
CHECKSUM = "SELECT COUNT(*), SUM(k) FROM big"


def resident_bytes(server: MariaDb) -> int:
    status = Path(f"/proc/{server.pid}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) * 1024


def bound_bytes(db: Session, connections: int, statements: int) -> int:
    """The sum of docs/operating.md, "Memory", for statements that all write."""
    cache, memtables, buffer = db.rows(
        "SELECT @@hbase_cache_size, @@hbase_memory_table_size, @@hbase_write_buffer_size"
    )[0]
    shared = cache + 4 * memtables + 1.5 * min(statements, 4) * buffer + 64 * MIB
    return int(shared + connections * MIB + statements * (32 * MIB + buffer / 32))


@contextmanager
def watching(server: MariaDb) -> Iterator[list[int]]:
    """Gives a list, which grows by a sample of the resident memory ten times a second."""
    samples = [resident_bytes(server)]
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            samples.append(resident_bytes(server))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()


def report(phase: str, samples: list[int], bound: int) -> None:
    print(
        f"{phase}: at most {max(samples) / MIB:,.0f} MiB, {samples[-1] / MIB:,.0f} MiB at the end;"
        f" the bound is {bound / MIB:,.0f} MiB.",
        flush=True,
    )
    if max(samples) > bound:
        raise AuditError("the server took more memory than the manual allows")


def use_pool(pool: list[Session], rows: int) -> list[tuple[Session, object]]:
    """Returns the connections that keep a snapshot, each with the answer that it must give."""
    snapshots: list[tuple[Session, object]] = []
    for number, db in enumerate(pool):
        first = number * rows % ROWS
        db.run(f"UPDATE big SET k = k + 1 WHERE id > {first} AND id <= {first + rows}")
        # Small commits go to the memtables, which is what a snapshot can pin.
        for _ in range(10):
            db.run("UPDATE wide SET k = k + 1")
        db.run(f"UPDATE big SET k = k + 1 WHERE id = {number + 1}")
        if number % SNAPSHOT_EVERY == 0:
            db.run("BEGIN")
            snapshots.append((db, answers(db)))
    return snapshots


def answers(db: Session) -> object:
    return db.rows(CHECKSUM), db.rows("SELECT SUM(k), SUM(LENGTH(c)) FROM wide")


def run_sysbench(server: MariaDb, seconds: int, bound: int) -> None:
    sysbench = Sysbench(server, "oltp_read_write", "HBASE", ROWS // 2)
    with watching(server) as samples:
        periods = sysbench.run(seconds, PERIODS)
    print("| transactions/s | resident MiB |\n| --- | --- |")
    for period in periods:
        print(f"| {period.transactions_per_second:,.0f} | {period.resident_mb * 1e6 / MIB:,.0f} |")
    report("sysbench", samples, bound)
    third = len(samples) // 3
    middle, last = statistics.mean(samples[third:-third]), statistics.mean(samples[-third:])
    print(f"The last third took {last / middle:.2f} times the memory of the middle third.")
    if last > LEVEL * middle:
        raise AuditError("the memory has not levelled off; a short run may end before it can")


def check(server: MariaDb, options: argparse.Namespace) -> None:
    with server.connect() as db, ExitStack() as stack:
        start = resident_bytes(server)
        print(f"At its start the server takes {start / MIB:,.0f} MiB.")
        db.run("CREATE DATABASE pool")
        db.run("USE pool")
        db.run("CREATE TABLE big (id INT PRIMARY KEY, k INT, c CHAR(128), KEY (k)) ENGINE=HBASE")
        db.run(f"INSERT INTO big SELECT seq, CRC32(seq) >> 8, SHA2(seq, 512) FROM seq_1_to_{ROWS}")
        db.run("CREATE TABLE wide (id INT PRIMARY KEY, k INT, c TEXT) ENGINE=HBASE")
        db.run("INSERT INTO wide SELECT seq, 0, REPEAT('x', 2000) FROM seq_1_to_100")
        pool = [stack.enter_context(server.connect("pool")) for _ in range(options.connections)]
        program.progress(f"Updating {options.rows:,} rows on each of {len(pool)} connections")
        with watching(server) as samples:
            snapshots = use_pool(pool, options.rows)
        report("The pool", samples, start + bound_bytes(db, len(pool), 1))
        program.progress(f"Running oltp_read_write for {options.seconds} seconds")
        run_sysbench(server, options.seconds, start + bound_bytes(db, len(pool) + CLIENTS, CLIENTS))
        if any(answers(reader) != expected for reader, expected in snapshots):
            raise AuditError("an idle snapshot has changed its answer")
        print(f"All {len(snapshots)} idle snapshots still give their answers.")


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/memory", description=__doc__)
    parser.add_argument("--seconds", type=program.positive, default=3600, help="of sysbench")
    parser.add_argument("--connections", type=program.positive, default=300, help="in the pool")
    parser.add_argument("--rows", type=program.positive, default=ROWS, help="that each updates")
    parser.add_argument("--embedded", action="store_true", help="use the embedded store")
    options = parser.parse_args()
    os.environ.update(MANY_ARENAS)
    settings = [f"--max-connections={options.connections + 2 * CLIENTS}"]

    def work(scratch: Path) -> None:
        with program.built_server(scratch, not options.embedded, settings) as server:
            check(server, options)

    return program.run("memory", work)


if __name__ == "__main__":
    sys.exit(main())
