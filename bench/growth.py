"""How the engine's times and memory follow the number of rows, and the number of tables."""

import statistics
import time
from collections.abc import Sequence

from bench import moves, queries
from bench.datasets import ORDERS
from bench.report import milliseconds, table
from sandbox import program, sizes
from sandbox.errors import SandboxError
from sandbox.servers import MariaDb
from sandbox.session import Session

QUIET_SECONDS = 3
COMMITS = 1000
STARTS = 3


def by_rows(db: Session, server_pid: int, scales: Sequence[int]) -> str:
    [(lines, quantity)] = db.rows("SELECT COUNT(*), SUM(quantity) FROM order_line")
    rows = []
    # The first load only warms HBase's JVM.
    for scale in (1, *scales):
        program.progress(f"Loading the orders {scale} times")
        db.run("CREATE OR REPLACE TABLE grown LIKE order_line")
        db.run("ALTER TABLE grown ENGINE=HBASE")
        load = moves.measure_statements(db, server_pid, moves.repeat_history(db, "grown", 0, scale))
        found = db.rows("SELECT COUNT(country), SUM(quantity) FROM grown")
        if found != [(lines * scale, quantity * scale)]:
            raise SandboxError(f"the table of {scale} times the orders has other rows: {found}")
        moves.wait_for_compaction(db, QUIET_SECONDS)
        row = [
            f"{lines * scale:,}",
            sizes.readable(sizes.reported_bytes(db, "grown")),
            f"{load.seconds / (lines * scale) * 1e6:.2f} µs",
            sizes.readable(load.rss_growth_bytes),
        ]
        for query in queries.lookups(db, ORDERS, "grown"):
            cold = queries.cold(db, query, "grown")
            row.append(milliseconds(queries.repeated_seconds(db, query, "grown")))
            row.append(f"{milliseconds(cold.seconds)}, {cold.requests:.0f} requests")
        rows.append(row)
    heads = ["rows", "size", "load time of a row", "growth of resident memory"]
    for title in (queries.NEWEST, queries.BY_KEY):
        heads += [title, "the same, cache empty"]
    return table(heads, rows[1:])


def by_tables(server: MariaDb, count: int) -> str:
    with server.connect("bench") as db:
        db.run("CREATE TABLE busy (id SERIAL, body TEXT) ENGINE=HBASE")
        _commit_seconds(db)  # Warms HBase's JVM.
    rows = [["1", *_commit_and_start(server)]]
    program.progress(f"Creating {count:,} tables")
    with server.connect("bench") as db:
        for number in range(1, count):
            db.run(f"CREATE TABLE idle_{number} (id INT PRIMARY KEY) ENGINE=HBASE SELECT 1 id")
    rows.append([f"{count:,}", *_commit_and_start(server)])
    heads = ["tables", "a commit, median", "mean", "from start-up to the first row"]
    return table(heads, rows)


def _commit_and_start(server: MariaDb) -> list[str]:
    with server.connect("bench") as db:
        moves.wait_for_compaction(db, QUIET_SECONDS)
        commits = _commit_seconds(db)
    starts = []
    for _ in range(STARTS):
        server.stop()
        start = time.perf_counter()
        server.start()
        with server.connect("bench") as db:
            db.value("SELECT MAX(id) FROM busy")
        starts.append(time.perf_counter() - start)
    figures = statistics.median(commits), statistics.mean(commits), statistics.median(starts)
    return [milliseconds(figure) for figure in figures]


def _commit_seconds(db: Session) -> list[float]:
    return [queries.seconds(db, "INSERT INTO busy (body) VALUES ('x')") for _ in range(COMMITS)]
