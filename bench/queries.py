"""Times queries on each engine's copy, and checks that the answers agree."""

import random
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from pymysql.cursors import SSCursor

from bench.datasets import Dataset
from bench.engines import HBASE, STORING_ENGINES, Engine
from sandbox.errors import SandboxError
from sandbox.session import Row, Session

SCANS = 7
LOOKUPS = 500
COLD_RUNS = 50

SCAN = "`SUM(a * b)`"
NEWEST = "one owner's newest 20"
BY_KEY = "by primary key"


@dataclass(frozen=True)
class Query:
    title: str
    sql: str  # With {table}, and a %s for each value of an argument row.
    arguments: Sequence[Row]


@dataclass(frozen=True)
class Cold:
    seconds: float
    requests: float


def workload(db: Session, dataset: Dataset) -> list[Query]:
    days = db.rows(f"SELECT DATE(create_time) FROM {dataset.table} ORDER BY RAND(1) LIMIT {SCANS}")
    once = [()] * SCANS
    return [
        Query(SCAN, f"SELECT SUM({dataset.amount} * {dataset.rate}) FROM {{table}}", once),
        Query("`SUM(a)`", f"SELECT SUM({dataset.amount}) FROM {{table}}", once),
        Query("`COUNT(*)` by country", "SELECT country, COUNT(*) FROM {table} GROUP BY 1", once),
        Query(
            "one day's rows",
            "SELECT * FROM {table} WHERE create_time >= %s AND create_time < %s",
            [(day, day + timedelta(days=1)) for (day,) in days],
        ),
        *lookups(db, dataset, dataset.table),
    ]


def lookups(db: Session, dataset: Dataset, table: str) -> list[Query]:
    owner, key = dataset.owner, ", ".join(dataset.key)
    owners = db.rows(f"SELECT DISTINCT {owner} FROM {table} WHERE {owner} IS NOT NULL ORDER BY 1")
    return [
        Query(
            NEWEST,
            f"SELECT * FROM {{table}} WHERE {owner} = %s"
            f" ORDER BY create_time DESC, {dataset.key[0]} DESC LIMIT 20",
            random.Random(1).choices(owners or [(0,)], k=LOOKUPS),
        ),
        Query(
            BY_KEY,
            "SELECT * FROM {table} WHERE " + " AND ".join(f"{part} = %s" for part in dataset.key),
            db.rows(f"SELECT {key} FROM {table} ORDER BY RAND(1) LIMIT {LOOKUPS}"),
        ),
    ]


def warm_seconds(db: Session, query: Query, source: str) -> dict[Engine, float]:
    expected = _answers(db, query, source)
    for engine in STORING_ENGINES:
        # This pass also warms the engine's caches.
        if _answers(db, query, engine.table) != expected:
            raise SandboxError(f"{engine.name} and InnoDB answer differently to: {query.sql}")
    # The engines take turns, so that a slow moment of the machine affects all of them alike.
    times: dict[Engine, list[float]] = {engine: [] for engine in STORING_ENGINES}
    for row in query.arguments:
        for engine in STORING_ENGINES:
            times[engine].append(seconds(db, query.sql.format(table=engine.table), row))
    return {engine: statistics.median(times[engine]) for engine in STORING_ENGINES}


def repeated_seconds(db: Session, query: Query, table: str) -> float:
    """Times the second of two runs of each query, which is warm however small the cache is."""
    sql = query.sql.format(table=table)
    times = []
    for row in query.arguments[:COLD_RUNS]:
        seconds(db, sql, row)
        times.append(seconds(db, sql, row))
    return statistics.median(times)


def cold(db: Session, query: Query, table: str) -> Cold:
    """Times the query with the engine's cache emptied before each run. HBase's cache stays warm."""
    times, requests = [], []
    for row in query.arguments[:COLD_RUNS]:
        empty_cache(db)
        before = status(db, "requests")
        times.append(seconds(db, query.sql.format(table=table), row))
        requests.append(status(db, "requests") - before)
    return Cold(statistics.median(times), statistics.median(requests))


def empty_cache(db: Session) -> None:
    size = db.value("SELECT @@hbase_cache_size")
    db.run("SET GLOBAL hbase_cache_size = 0")
    left = status(db, "cache_bytes")
    db.run("SET GLOBAL hbase_cache_size = %s", [size])
    if left:
        raise SandboxError("the engine's cache could not be emptied")


def round_trip_seconds(db: Session) -> float:
    """Measures one round trip to the store.

    This is the time that a lookup in a table of one row takes with no cache, beyond its time with
    the cache, for each request that it then makes. It leaves the engine's cache empty.
    """
    db.run(f"CREATE OR REPLACE TABLE one_row (id INT PRIMARY KEY) ENGINE={HBASE.name}")
    db.run("SET STATEMENT hbase_commit_to_blocks = ON FOR INSERT INTO one_row VALUES (1)")
    sql = "SELECT id FROM one_row WHERE id = 1"
    cached = statistics.median(seconds(db, sql) for _ in range(LOOKUPS))
    size = db.value("SELECT @@hbase_cache_size")
    db.run("SET GLOBAL hbase_cache_size = 0")
    before = status(db, "requests")
    uncached = statistics.median(seconds(db, sql) for _ in range(LOOKUPS))
    requests = (status(db, "requests") - before) // LOOKUPS
    db.run("SET GLOBAL hbase_cache_size = %s", [size])
    return (uncached - cached) / requests


def status(db: Session, name: str) -> int:
    [(_, value)] = db.rows("SHOW GLOBAL STATUS LIKE %s", [f"Hbase_{name}"])
    return int(value)


def seconds(db: Session, sql: str, arguments: Row = ()) -> float:
    """Times a statement until its last row has arrived, without parsing the rows.

    Parsing rows in Python takes longer than InnoDB's whole query, and would hide the differences
    between engines.
    """
    cursor = db.connection.cursor(SSCursor)
    statement = cursor.mogrify(sql, arguments or None)
    start = time.perf_counter()
    cursor.execute(statement)
    cursor.close()
    return time.perf_counter() - start


def _answers(db: Session, query: Query, table: str) -> list[list[Row]]:
    sql = query.sql.format(table=table)
    return [db.rows(sql, row) for row in dict.fromkeys(query.arguments)]
