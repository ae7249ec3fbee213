"""The same work with HBase further away: a proxy holds back each of the RegionServers' replies."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bench import moves, queries
from bench.datasets import ORDERS
from bench.engines import HBASE
from bench.report import milliseconds, table
from drivers.soak.cluster import cluster_behind
from drivers.soak.proxy import Proxy
from sandbox import program
from sandbox.errors import SandboxError
from sandbox.session import Session

START_SECONDS = 180


@contextmanager
def proxied_cluster(scratch: Path) -> Iterator[tuple[str, Proxy]]:
    program.progress("Starting HBase behind a proxy")
    with Proxy(1, 0) as proxy, cluster_behind(proxy, scratch / "hbase", hdfs=False) as cluster:
        deadline = time.monotonic() + START_SECONDS
        while not cluster.start_missing():
            if time.monotonic() > deadline:
                raise SandboxError(f"HBase did not start within {START_SECONDS} s")
            time.sleep(1)
        yield cluster.hbase.uri, proxy


def compare(db: Session, server_pid: int, proxy: Proxy, delays_ms: Sequence[int]) -> str:
    rows = db.value("SELECT COUNT(*) FROM order_line")
    chosen = (queries.SCAN, queries.NEWEST, queries.BY_KEY)
    workload = [query for query in queries.workload(db, ORDERS) if query.title in chosen]
    columns = []
    # The first pass only warms HBase's JVM.
    for delay in (0, 0, *delays_ms):
        program.progress(f"Measuring with {delay} ms added")
        proxy.latency_seconds = delay / 1000
        move = moves.move(db, server_pid, HBASE, ORDERS.table)
        column = {
            "one round trip": milliseconds(queries.round_trip_seconds(db)),
            "`ALTER TABLE`, rows/s": f"{round(rows / move.seconds, -3):,.0f}",
        }
        for query in workload:
            column[query.title] = milliseconds(queries.repeated_seconds(db, query, HBASE.table))
            cold = queries.cold(db, query, HBASE.table)
            column[f"{query.title}, cache empty"] = milliseconds(cold.seconds)
        columns.append(column)
    return table(
        ["added to each reply", *(f"{delay} ms" for delay in (0, *delays_ms))],
        ([title, *(column[title] for column in columns[1:])] for title in columns[0]),
    )
