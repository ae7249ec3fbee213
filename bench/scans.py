"""Times a scan of a CELLS table through SQL, and by HBase's Java client reading the same cells."""

import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sandbox.errors import SandboxError
from sandbox.servers import HBase
from sandbox.session import Session

WARM_UPS = 2
_JAVA_SCANNER = Path(__file__).parent / "java/ScanCells.java"


@dataclass(frozen=True)
class Scan:
    title: str
    select: str
    # The input line for ScanCells.java. The first totals of its reply match those of `select`.
    request: str


SCANS = (
    Scan(
        "an aggregate of all nine columns",
        "SUM(line_id), SUM(LENGTH(invoice_no)), SUM(LENGTH(stock_code)), SUM(LENGTH(description)),"
        " SUM(quantity), MAX(create_time) + 0, SUM(unit_price) * 1000, SUM(customer_id),"
        " SUM(LENGTH(country))",
        "family line_id=sum invoice_no=length stock_code=length description=length quantity=sum"
        " create_time=max unit_price=sum customer_id=sum country=length",
    ),
    # The engine also fetches the cell of the key's first column, because every row has that cell.
    # So the Java client is told to fetch line_id too.
    Scan("`SUM(quantity)`", "SUM(quantity)", "columns quantity=sum line_id=none"),
)

# A reader runs a scan, and returns its seconds and its totals.
Reader = Callable[[Scan], tuple[float, list[int]]]


def sql_reader(db: Session, table: str) -> Reader:
    def read(scan: Scan) -> tuple[float, list[int]]:
        start = time.perf_counter()
        [totals] = db.rows(f"SELECT {scan.select} FROM {table}")
        return time.perf_counter() - start, [int(total or 0) for total in totals]

    return read


@contextmanager
def java_reader(hbase: HBase, hbase_table: str) -> Iterator[Reader]:
    """One JVM serves every scan, so that its compiled code and its connection are kept."""
    line = hbase.command_line("java", str(_JAVA_SCANNER), hbase_table)
    pipe = subprocess.PIPE
    with subprocess.Popen(line, stdin=pipe, stdout=pipe, text=True) as java:

        def read(scan: Scan) -> tuple[float, list[int]]:
            assert java.stdin
            assert java.stdout
            print(scan.request, file=java.stdin, flush=True)
            if not (words := java.stdout.readline().split()):
                raise SandboxError("the Java client's scan failed; see above")
            return float(words[0]), [int(word) for word in words[1:]]

        try:
            yield read
        finally:
            java.kill()


def median_seconds(
    scan: Scan, expected: list[int], readers: dict[str, Reader], count: int
) -> dict[str, float]:
    """The readers take turns, so that a slow spell of the machine falls on both."""
    times: dict[str, list[float]] = {name: [] for name in readers}
    for _ in range(WARM_UPS + count):
        for name, read in readers.items():
            seconds, totals = read(scan)
            if totals[: len(expected)] != expected:
                raise SandboxError(f"for {scan.title}, {name} gives {totals}, not {expected}")
            times[name].append(seconds)
    return {name: statistics.median(seconds[WARM_UPS:]) for name, seconds in times.items()}
