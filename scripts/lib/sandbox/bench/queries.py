"""Times warm queries on each engine's copy, and checks that the answers agree."""

import random
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass

from pymysql.cursors import SSCursor

from sandbox.bench.engines import ENGINES, HBASE, INNODB, Engine
from sandbox.errors import SandboxError
from sandbox.session import Row, Session

SCANS = 7
LOOKUPS = 500


@dataclass(frozen=True)
class Query:
    title: str
    sql: str  # With {table}, and a %s for each value of an argument row.
    arguments: Sequence[Row]


def workload(db: Session) -> list[Query]:
    customers = db.rows(
        "SELECT DISTINCT customer_id FROM order_line WHERE customer_id IS NOT NULL ORDER BY 1"
    )
    keys = db.rows(f"SELECT line_id, create_time FROM order_line ORDER BY RAND(1) LIMIT {LOOKUPS}")
    return [
        Query("`SUM(quantity)`", "SELECT SUM(quantity) FROM {table}", [()] * SCANS),
        Query(
            "a customer's newest 20",
            "SELECT * FROM {table} WHERE customer_id = %s"
            " ORDER BY create_time DESC, line_id DESC LIMIT 20",
            random.Random(1).choices(customers or [(0,)], k=LOOKUPS),
        ),
        Query(
            "by primary key", "SELECT * FROM {table} WHERE line_id = %s AND create_time = %s", keys
        ),
    ]


def median_seconds(db: Session, query: Query) -> dict[Engine, float]:
    medians = {}
    expected = _answers(db, query, "order_line")
    for engine in ENGINES:
        # This pass also warms the engine's caches.
        answers = _answers(db, query, engine.table)
        if engine.keeps_rows and answers != expected:
            raise SandboxError(f"{engine.name} and InnoDB answer differently to: {query.sql}")
        sql = query.sql.format(table=engine.table)
        medians[engine] = statistics.median(_seconds(db, sql, row) for row in query.arguments)
    return medians


def round_trip_seconds(db: Session) -> float:
    """A statement on an empty HBASE table only asks the store whether anything is new."""
    medians = {}
    for engine in (INNODB, HBASE):
        table = f"empty_{engine.name.lower()}"
        db.run(f"CREATE TABLE {table} (id INT PRIMARY KEY) ENGINE={engine.name}")
        sql = f"SELECT id FROM {table} WHERE id = %s"
        medians[engine] = statistics.median(_seconds(db, sql, (n,)) for n in range(LOOKUPS))
    return medians[HBASE] - medians[INNODB]


def _answers(db: Session, query: Query, table: str) -> list[list[Row]]:
    return [db.rows(query.sql.format(table=table), row) for row in query.arguments]


def _seconds(db: Session, sql: str, arguments: Row) -> float:
    """Until the answer arrives, which for these small ones is all at once.

    An unbuffered cursor returns then, before Python parses the rows. Parsing takes longer than
    InnoDB's whole query, and would hide the differences between engines.
    """
    with db.connection.cursor(SSCursor) as cursor:
        statement = cursor.mogrify(sql, arguments)
        start = time.perf_counter()
        cursor.execute(statement)
        return time.perf_counter() - start
