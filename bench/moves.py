"""Times ALTER TABLE from InnoDB to each engine, and watches the server's memory and disk."""

import re
import time
from dataclasses import dataclass
from pathlib import Path

from bench import queries
from bench.engines import Engine
from sandbox.session import Session

FLUSH_WAIT_SECONDS = 120
NEGLIGIBLE_PAGES = 256
# An idle server still renews its lease, which writes less than this.
IDLE_BYTES = 1000


@dataclass(frozen=True)
class Move:
    seconds: float
    rss_growth_bytes: int
    disk_bytes: int


def multiply_rows(db: Session, scale: int) -> None:
    if scale > 1:
        db.run(repeat_history(db, "order_line", 1, scale))


def repeat_history(db: Session, target: str, first: int, end: int) -> str:
    """Returns an INSERT of copies `first` to `end - 1` of order_line into `target`.

    Each copy has later ids and dates than the copy before it.
    """
    [(ids, days)] = db.rows(
        "SELECT MAX(line_id) - MIN(line_id) + 1,"
        " DATEDIFF(MAX(create_time), MIN(create_time)) + 1 FROM order_line"
    )
    return (
        f"SET STATEMENT join_cache_level = 0 FOR INSERT INTO {target}"
        f" SELECT STRAIGHT_JOIN line_id + seq * {ids}, invoice_no, stock_code, description,"
        f" quantity, create_time + INTERVAL seq * {days} DAY, unit_price, customer_id, country"
        f" FROM seq_{first}_to_{end - 1}, order_line"
    )


def move(db: Session, server_pid: int, engine: Engine, source: str) -> Move:
    """Leaves a copy of `source` in `engine.table`."""
    db.run(f"DROP TABLE IF EXISTS {engine.table}")
    db.run(f"CREATE TABLE {engine.table} LIKE {source}")
    db.run(f"INSERT INTO {engine.table} SELECT * FROM {source}")
    wait_for_innodb(db)
    return measure_statements(
        db,
        server_pid,
        *(f"SET {switch} = ON" for switch in engine.load_switches),
        f"ALTER TABLE {engine.table} ENGINE={engine.name}, ALGORITHM=COPY",
        *(f"SET {switch} = OFF" for switch in reversed(engine.load_switches)),
    )


def measure_statements(db: Session, server_pid: int, *statements: str) -> Move:
    process = Path("/proc", str(server_pid))
    # Writing 5 resets VmHWM, the kernel's record of the peak resident memory.
    (process / "clear_refs").write_text("5")
    rss_kib = _counter(process / "status", "VmRSS")
    written = _counter(process / "io", "write_bytes")
    start = time.perf_counter()
    for statement in statements:
        db.run(statement)
    return Move(
        seconds=time.perf_counter() - start,
        rss_growth_bytes=1024 * max(0, _counter(process / "status", "VmHWM") - rss_kib),
        disk_bytes=_counter(process / "io", "write_bytes") - written,
    )


def wait_for_innodb(db: Session) -> None:
    """Waits for InnoDB's purge and flushing, which would otherwise slow the next measurement."""
    db.run("SET GLOBAL innodb_max_purge_lag_wait = 0")
    db.run("SET GLOBAL innodb_max_dirty_pages_pct = 0")
    deadline = time.monotonic() + FLUSH_WAIT_SECONDS
    while _dirty_pages(db) > NEGLIGIBLE_PAGES and time.monotonic() < deadline:
        time.sleep(0.05)
    db.run("SET GLOBAL innodb_max_dirty_pages_pct = DEFAULT")


def wait_for_compaction(db: Session, quiet_seconds: float) -> None:
    while True:
        before = queries.status(db, "bytes_written")
        time.sleep(quiet_seconds)
        if queries.status(db, "bytes_written") - before < IDLE_BYTES:
            return


def _dirty_pages(db: Session) -> int:
    [(_, pages)] = db.rows("SHOW GLOBAL STATUS LIKE 'Innodb_buffer_pool_pages_dirty'")
    return int(pages)


def _counter(path: Path, name: str) -> int:
    [value] = re.findall(rf"^{name}:\s*(\d+)", path.read_text(), re.MULTILINE)
    return int(value)
