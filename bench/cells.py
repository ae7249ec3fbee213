"""LAYOUT=CELLS on one HBase with its peers: Phoenix for loading, the Java client for scanning."""

import secrets
import statistics
import time
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path

from bench import moves, report, scans
from sandbox import program
from sandbox.errors import SandboxError
from sandbox.servers import HBase
from sandbox.session import Row, Session

TABLE = "orders_cells"
SCANS_PER_ROUND = 3
PHOENIX_COMMIT_ROWS = 5000
_PHOENIX_LOADER = Path(__file__).parent / "java/PhoenixLoad.java"
# These are HBase's defaults, in a syntax that both Coldbase and Phoenix accept. Without them,
# Phoenix would turn on FAST_DIFF.
FAMILY_OPTIONS = "COMPRESSION='NONE', DATA_BLOCK_ENCODING='NONE', BLOOMFILTER='ROW', VERSIONS=1"
SQL = "SQL"
JAVA = "HBase's Java client"


def compare(db: Session, rows: int, rounds: int, peers: HBase | None, scratch: Path) -> list[str]:
    """Returns the results as blocks of Markdown.

    `peers` is the HBase on which Phoenix and the Java client run, or None to leave them out.
    """
    hbase_table = f"bench_{secrets.token_hex(5)}"
    expected = _digest(db, "order_line")
    loads = []
    for number in range(1, rounds + 1):
        program.progress(f"Loading a CELLS table, round {number} of {rounds}")
        loads.append(_load(db, hbase_table))
        _check("the CELLS table", _digest(db, TABLE), expected)
    program.progress("Timing scans")
    scan_seconds = _scan(db, hbase_table, peers, rounds * SCANS_PER_ROUND)
    # Phoenix runs last, with the CELLS table dropped, so that HBase has its whole heap free and its
    # JIT compiler is already warm.
    db.run(f"DROP TABLE {TABLE}")
    phoenix = _load_phoenix(db, peers, scratch, expected) if peers else {}
    return [
        _loads_markdown(rows, loads, phoenix),
        _scans_markdown(scan_seconds, rounds * SCANS_PER_ROUND),
    ]


def _digest(db: Session, table: str) -> Row:
    """Returns the number of rows, their total price, and the number of index entries."""
    [totals] = db.rows(f"SELECT COUNT(*), SUM(quantity * unit_price) FROM {table}")
    return (*totals, db.value(f"SELECT SUM(1) FROM {table} FORCE INDEX (by_customer)"))


def _check(name: str, found: Row, expected: Row) -> None:
    if found != expected:
        raise SandboxError(f"the rows, sum and index entries of {name} are {found}, not {expected}")


def _load(db: Session, hbase_table: str) -> float:
    db.run(f"DROP TABLE IF EXISTS {TABLE}")
    db.run(f"CREATE TABLE {TABLE} LIKE order_line")
    db.run(f"INSERT INTO {TABLE} SELECT * FROM order_line")
    moves.wait_for_innodb(db)
    start = time.perf_counter()
    db.run(
        f"ALTER TABLE {TABLE} ENGINE=HBASE LAYOUT=CELLS HBASE_TABLE=%s, {FAMILY_OPTIONS}",
        [hbase_table],
    )
    return time.perf_counter() - start


def _load_phoenix(db: Session, hbase: HBase, scratch: Path, expected: Row) -> dict[str, float]:
    """Returns the load time in seconds with Phoenix's default settings, and with tuned ones."""
    file = str(scratch / "phoenix.tsv")
    db.run(
        "SELECT line_id, HEX(invoice_no), HEX(stock_code), HEX(description), quantity, create_time,"
        " unit_price, customer_id, HEX(country) FROM order_line"
        " INTO OUTFILE %s FIELDS ESCAPED BY ''",
        [file],
    )
    times = {}
    for settings in ("default", "tuned"):
        program.progress(f"Loading a Phoenix table, with {settings} settings")
        arguments = (file, str(PHOENIX_COMMIT_ROWS), FAMILY_OPTIONS, settings)
        seconds, *found = hbase.java(_PHOENIX_LOADER, *arguments).split()
        _check("Phoenix's table", tuple(map(Decimal, found)), expected)
        times[settings] = float(seconds)
    return times


def _scan(
    db: Session, hbase_table: str, peers: HBase | None, count: int
) -> dict[str, dict[str, float]]:
    """Returns the median seconds of each scan, keyed by the scan's title and then by the reader."""
    # Flush and compact now, so that HBase does not do so during some of the timed scans.
    db.run(f"OPTIMIZE TABLE {TABLE}")
    innodb = scans.sql_reader(db, "order_line")
    with ExitStack() as stack:
        readers = {SQL: scans.sql_reader(db, TABLE)}
        if peers:
            readers[JAVA] = stack.enter_context(scans.java_reader(peers, hbase_table))
        return {
            scan.title: scans.median_seconds(scan, innodb(scan)[1], readers, count)
            for scan in scans.SCANS
        }


def _loads_markdown(rows: int, loads: list[float], phoenix: dict[str, float]) -> str:
    def cells(name: str, seconds: float) -> list[str]:
        return [name, f"{seconds:.1f}", f"{round(rows / seconds, -2):,.0f}"]

    ours = statistics.median(loads)
    lines = [cells("`ALTER TABLE … LAYOUT=CELLS`", ours)]
    for settings, seconds in phoenix.items():
        lines.append(cells(f"Phoenix 5.2, {settings}", seconds))
        lines[-1][-1] += f" (1/{seconds / ours:.3g})"
    notes = (
        f"The ALTER's time is the median of {', '.join(f'{s:.1f}' for s in loads)} s, and includes "
        f"creating its HBase tables. The families have `{FAMILY_OPTIONS}`. Rows, their sum and "
        "index entries were counted afterwards."
    )
    if phoenix:
        notes += (
            " Phoenix ran once each way, warmed up, on the same HBase 2.5, with a global "
            "index. Its time is that of JDBC upserts from memory, committed every "
            f"{PHOENIX_COMMIT_ROWS:,} rows."
        )
    return report.table(["loaded with its index by", "seconds", "rows/s"], lines) + "\n\n" + notes


def _scans_markdown(seconds: dict[str, dict[str, float]], count: int) -> str:
    heads = ["scan", *next(iter(seconds.values()))]
    lines = []
    for title, by_reader in seconds.items():
        lines.append([title, *(f"{each:.3f} s" for each in by_reader.values())])
        if JAVA in by_reader:
            lines[-1].append(f"{by_reader[JAVA] / by_reader[SQL]:.3g}×")
    if JAVA in heads:
        heads.append("SQL's speed")
    notes = (
        f"Medians of {count} scans after {scans.WARM_UPS} to warm up, on the compacted "
        "table. Every answer was InnoDB's."
    )
    return report.table(heads, lines) + "\n\n" + notes
