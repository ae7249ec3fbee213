"""Times tiered tables beside plain InnoDB copies of their rows, with warm caches."""

import random
import statistics
from collections.abc import Sequence
from datetime import date

from bench import queries
from bench.moves import wait_for_innodb
from bench.queries import Query
from bench.report import milliseconds, table
from bench.sysbench import CLIENTS, Sysbench
from sandbox import program, tiered
from sandbox.errors import SandboxError
from sandbox.servers import HBase, MariaDb
from sandbox.session import Row, Session

# Waiting for the disk at each commit would hide what a tiered table adds to an insert.
SERVER_OPTIONS = ("--innodb-flush-log-at-trx-commit=0",)
KINDS = ("plain", "tiered")
HOT_MONTHS = 2
MOVED_AT_ONCE = 100_000
SYSBENCH_SECONDS = 8
COLD_ROWS_PER_HOT_ROW = 5
LOOPED_LOOKUPS = 2000


def compare(server: MariaDb, db: Session, rounds: int, own_hbase: HBase | None) -> str:
    """`db` has the table order_line. `own_hbase` is stopped for the last measurement."""
    months = [
        day
        for (day,) in db.rows(
            "SELECT DISTINCT DATE(create_time) - INTERVAL DAY(create_time) - 1 DAY"
            " FROM order_line ORDER BY 1"
        )
    ]
    if len(months) <= HOT_MONTHS:
        raise SandboxError(f"the section tiered needs orders of more than {HOT_MONTHS} months")
    first_hot = months[-HOT_MONTHS]
    db.run(
        "CREATE TABLE customer (id INT PRIMARY KEY) ENGINE=InnoDB"
        " SELECT DISTINCT customer_id AS id FROM order_line WHERE customer_id IS NOT NULL"
    )
    workload = _workload(db, first_hot)
    columns = []
    for partitioning in ("", _by_month(months)):
        program.progress(
            f"Measuring a tiered table {'with' if partitioning else 'without'} partitions"
        )
        _copy_orders(db, partitioning, first_hot)
        columns.append([_cells(_seconds(db, query, rounds)) for query in workload])
    parts = [
        f"{len(months) - HOT_MONTHS} of {len(months)} months are cold, which is"
        f" {tiered.rows_in(db, 'tiered', 'cold'):,} rows."
        f" One round trip to the store takes {milliseconds(queries.round_trip_seconds(db))}.",
        table(
            ["median time", "InnoDB", "tiered", "InnoDB, by month", "tiered, by month"],
            ([q.title, *a, *b] for q, a, b in zip(workload, *columns, strict=True)),
        ),
    ]
    hot_rows = tiered.rows_in(db, "tiered", "hot")
    return "\n\n".join([*parts, _compare_sysbench(server, hot_rows, rounds, own_hbase)])


def _by_month(months: Sequence[date]) -> str:
    bounds = [*(f"'{month}'" for month in months[1:]), "MAXVALUE"]
    listed = ", ".join(f"PARTITION p{n} VALUES LESS THAN ({end})" for n, end in enumerate(bounds))
    return f"PARTITION BY RANGE COLUMNS (create_time) ({listed})"


def _copy_orders(db: Session, partitioning: str, first_hot: date) -> None:
    for kind in KINDS:
        db.run(f"CREATE OR REPLACE TABLE {kind} LIKE order_line")
        db.run(f"ALTER TABLE {kind} {partitioning}")
        db.run(f"INSERT INTO {kind} SELECT * FROM order_line")
    _tier(db, "tiered", f"create_time < '{first_hot}'")
    _rebuild(db, "plain")


def _tier(db: Session, name: str, cold: str) -> None:
    tiered.tier(db, name)
    while tiered.move_once(db, name, cold, "cold", MOVED_AT_ONCE):
        pass
    _rebuild(db, name)


def _rebuild(db: Session, name: str) -> None:
    """A move leaves empty pages behind. The plain copy is rebuilt too, so that both are compact."""
    db.rows(f"OPTIMIZE TABLE {name}")
    wait_for_innodb(db)


def _workload(db: Session, first_hot: date) -> list[Query]:
    def keys(comparison: str) -> list[Row]:
        return db.rows(
            f"SELECT line_id, create_time FROM order_line WHERE create_time {comparison} %s"
            f" ORDER BY RAND(1) LIMIT {queries.LOOKUPS}",
            [first_hot],
        )

    customers = random.Random(1).choices(db.rows("SELECT id FROM customer"), k=queries.LOOKUPS)
    [(newest_id, now)] = db.rows("SELECT MAX(line_id), MAX(create_time) FROM order_line")
    lookup = "SELECT * FROM {table} WHERE line_id = %s AND create_time = %s"
    return [
        Query("a hot row by its key", lookup, keys(">=")),
        Query(
            f"{LOOPED_LOOKUPS:,} hot lookups in a stored loop",
            f"BEGIN NOT ATOMIC FOR n IN 1..{LOOPED_LOOKUPS} DO SELECT quantity INTO @quantity"
            " FROM {table} WHERE line_id = %s AND create_time = %s; END FOR; END",
            db.rows(f"SELECT line_id, create_time FROM order_line WHERE line_id = {newest_id}") * 5,
        ),
        Query(
            "the newest 20 rows",
            "SELECT * FROM {table} ORDER BY line_id DESC LIMIT 20",
            [()] * queries.LOOKUPS,
        ),
        Query("a cold row by its key", lookup, keys("<")),
        Query(
            "a customer's newest 20",
            "SELECT * FROM {table} WHERE customer_id = %s"
            " ORDER BY create_time DESC, line_id DESC LIMIT 20",
            customers,
        ),
        Query(
            "a join on one customer",
            "SELECT COUNT(*), SUM(o.quantity) FROM customer c"
            " JOIN {table} o ON o.customer_id = c.id WHERE c.id = %s",
            customers,
        ),
        Query("`SUM(a)`", "SELECT SUM(quantity) FROM {table}", [()] * 3),
        Query("`SUM(a * b)`", "SELECT SUM(quantity * unit_price) FROM {table}", [()] * 3),
        Query(
            "an insert",
            "INSERT INTO {table} VALUES (NULL, '1', '1', 'A new line', 1, %s, 2.5, %s, 'France')",
            [(now, customer) for (customer,) in customers],
        ),
    ]


def _seconds(db: Session, query: Query, rounds: int) -> list[float]:
    """The median time of each of KINDS, once both have given the same answers."""
    statements = [query.sql.format(table=kind) for kind in KINDS]
    for row in dict.fromkeys(query.arguments):
        expected, actual = (db.rows(sql, row) for sql in statements)
        if actual != expected:
            raise SandboxError(f"the tiered table and InnoDB answer differently to: {query.sql}")
    times: dict[str, list[float]] = {sql: [] for sql in statements}
    # The tables take turns, and take turns at going first, which is slower.
    for number, row in enumerate([*query.arguments] * rounds):
        for sql in reversed(statements) if number % 2 else statements:
            times[sql].append(queries.seconds(db, sql, row))
    return [statistics.median(times[sql]) for sql in statements]


def _cells(seconds: list[float]) -> list[str]:
    plain, ours = seconds
    return [milliseconds(plain), f"{milliseconds(ours)} ({ours / plain:.2f}×)"]


def _compare_sysbench(server: MariaDb, hot_rows: int, rounds: int, own_hbase: HBase | None) -> str:
    program.progress("Running sysbench")
    tests = []
    for kind in KINDS:
        tests.append(Sysbench(server, "oltp_read_write", "InnoDB", hot_rows, f"sysbench_{kind}"))
        with server.connect(f"sysbench_{kind}") as db:
            # sysbench uses only positive ids, so these older rows are never asked for.
            db.run(
                "INSERT INTO sbtest1 SELECT id - CAST(seq + 1 AS SIGNED) * %s, k, c, pad"
                f" FROM seq_1_to_{COLD_ROWS_PER_HOT_ROW}, sbtest1 ORDER BY 1",
                [hot_rows],
            )
            if kind == "tiered":
                _tier(db, "sbtest1", "id < 0")
            else:
                _rebuild(db, "sbtest1")

    def row(title: str) -> list[str]:
        rates: dict[Sysbench, list[float]] = {test: [] for test in tests}
        for number in range(rounds):
            for test in reversed(tests) if number % 2 else tests:
                rates[test].append(test.run(SYSBENCH_SECONDS, 1)[0].transactions_per_second)
        plain, ours = (statistics.median(rates[test]) for test in tests)
        return [title, f"{plain:,.0f}", f"{ours:,.0f} ({plain / ours:.2f}× the time)"]

    rows = [row("with the store running")]
    if own_hbase:
        own_hbase.kill9()
        rows.append(row("with HBase stopped"))
    title = (
        f"sysbench `oltp_read_write` with {CLIENTS} clients on {hot_rows:,} hot rows,"
        f" in a table that also has {hot_rows * COLD_ROWS_PER_HOT_ROW:,} cold rows:"
    )
    return f"{title}\n\n{table(['transactions/s', 'InnoDB', 'tiered'], rows)}"
