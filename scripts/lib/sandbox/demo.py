"""Moves a table of orders from InnoDB to ENGINE=HBASE, on private servers, and queries it there."""

import argparse
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from sandbox import order_file, program, sizes
from sandbox.errors import SandboxError
from sandbox.orders import MADE_UP_ROWS, Orders
from sandbox.session import Row, Session

MOVE = "ALTER TABLE order_line ENGINE=HBASE"
QUERY = """SELECT country, COUNT(*), SUM(quantity * unit_price) AS revenue
  FROM order_line GROUP BY country ORDER BY revenue DESC, country LIMIT 3"""


@dataclass(frozen=True)
class Observation:
    size: int
    checksum: int
    answer: list[Row]
    query_seconds: float


def observe(db: Session) -> Observation:
    # Reading every row for the checksum also warms the caches for the query.
    checksum = db.checksum("order_line")
    start = time.perf_counter()
    answer = db.rows(QUERY)
    seconds = time.perf_counter() - start
    return Observation(sizes.stored_bytes(db, "order_line"), checksum, answer, seconds)


def move(db: Session) -> float:
    """Returns the seconds that it took."""
    print(f"\n> {MOVE};", flush=True)
    start = time.perf_counter()
    db.run(MOVE)
    seconds = time.perf_counter() - start
    for level, _, message in db.warnings():
        print(f"{level}: {message}")
    return seconds


def verify(before: Observation, after: Observation) -> None:
    if after.checksum != before.checksum:
        raise SandboxError(
            f"the move changed CHECKSUM TABLE from {before.checksum} to {after.checksum}; "
            "this is a bug in Coldbase, please report it"
        )
    if after.answer != before.answer:
        raise SandboxError(
            f"InnoDB answered {before.answer} and HBASE {after.answer}; "
            "this is a bug in Coldbase, please report it"
        )


def report(rows: int, move_seconds: float, before: Observation, after: Observation) -> None:
    print(f"\nCHECKSUM TABLE is {after.checksum}, before and after.")
    print(f"\nSize before  {sizes.readable(before.size):>10}  InnoDB")
    share = after.size / before.size
    print(f"Size after   {sizes.readable(after.size):>10}  HBASE, {share:.1%} of that")
    print(f"Moved {rows:,} rows in {move_seconds:.2f} s: {rows / move_seconds:,.0f} rows/s")
    print(f"\n> {QUERY};")
    for engine, seen in (("InnoDB", before), ("HBASE", after)):
        print(f"\n{engine}, {seen.query_seconds * 1000:,.0f} ms")
        for country, lines, revenue in seen.answer:
            print(f"  {country:<20} {lines:>10,} {revenue:>18,}")


def tour(options: argparse.Namespace, scratch: Path) -> None:
    program.progress(f"Reading {options.file}" if options.file else "Making up a year of orders")
    orders = Orders(scratch, options.file, options.rows)
    with program.built_server(scratch, options.hbase) as server, server.connect() as db:
        db.run("CREATE DATABASE shop")
        db.run("USE shop")
        rows = orders.load(db)
        store = f"HBase at {server.hbase_uri}" if options.hbase else "the embedded store"
        print(f"\nMariaDB holds {rows:,} order lines in InnoDB. HBASE tables go to {store}.")
        before = observe(db)
        move_seconds = move(db)
        after = observe(db)
    verify(before, after)
    report(rows, move_seconds, before, after)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument(
        "--hbase", action="store_true", help="start a real HBase in place of the embedded store"
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--rows",
        type=program.positive,
        default=MADE_UP_ROWS,
        metavar="N",
        help="how many order lines to make up (default: %(default)s)",
    )
    source.add_argument("file", type=Path, nargs="?", metavar="FILE.tsv", help=order_file.HELP)
    options = parser.parse_args()
    return program.run("demo", lambda scratch: tour(options, scratch))


if __name__ == "__main__":
    sys.exit(main())
