"""Tiers a table of orders on private servers, moves its old rows, and shows that all remain."""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

from sandbox import order_file, program, sizes, tiered
from sandbox.command import Coldbase
from sandbox.errors import SandboxError
from sandbox.orders import MADE_UP_ROWS, Orders
from sandbox.session import Row, Session

POLICY = """[[table]]
name = "shop.order_line"
time_column = "create_time"
keep_hot = "1 month"
"""
QUERY = """SELECT country, COUNT(*), SUM(quantity * unit_price) AS revenue
  FROM order_line GROUP BY country ORDER BY revenue DESC, country LIMIT 3"""
CHANGE = "UPDATE order_line SET description = 'RETURNED' ORDER BY create_time, line_id LIMIT 1"


@dataclass(frozen=True)
class Observation:
    size: int
    checksum: int
    answer: list[Row]


def observe(db: Session) -> Observation:
    size = sizes.stored_bytes(db, "order_line")
    return Observation(size, db.checksum("order_line"), db.rows(QUERY))


def move_old_rows(db: Session, coldbase: Coldbase, policy: Path) -> None:
    """Rotates as of the newest order, so that the last month stays hot however old the data is."""
    day = db.value("SELECT DATE(LEAST(MAX(create_time), NOW())) FROM order_line")
    policy.write_text(POLICY)
    print(f"\n$ cat {policy.name}\n{POLICY}", end="")
    for words in (["tier", "shop.order_line"], ["rotate", "--config", policy, "--now", day]):
        shown = " ".join(word.name if isinstance(word, Path) else str(word) for word in words)
        print(f"\n$ coldbase {shown} --execute", flush=True)
        print(coldbase.run(*words, "--execute").output, end="")
    print("\n> OPTIMIZE TABLE order_line;    -- gives the freed space back to the disk", flush=True)
    db.run("OPTIMIZE TABLE order_line")


def verify(before: Observation, after: Observation) -> None:
    if after.checksum != before.checksum:
        raise SandboxError(
            f"the move changed CHECKSUM TABLE from {before.checksum} to {after.checksum}; "
            "this is a bug in Coldbase, please report it"
        )
    if after.answer != before.answer:
        raise SandboxError(
            f"the answer was {before.answer} before the move and {after.answer} after it; "
            "this is a bug in Coldbase, please report it"
        )


def describe_rows(db: Session) -> str:
    total = db.value("SELECT COUNT(*) FROM order_line")
    hot, cold = (tiered.rows_in(db, "order_line", tier) for tier in ("hot", "cold"))
    return f"order_line has {total:,} rows: {hot:,} hot and {cold:,} cold."


def report(db: Session, before: Observation, after: Observation) -> None:
    print(f"\n{describe_rows(db)}")
    print(f"CHECKSUM TABLE is {after.checksum}, before and after.")
    status = tiered.status(db, "order_line")
    if status is None:
        raise SandboxError("the table is not tiered; this is a bug in Coldbase, please report it")
    print(f"\nSize before  {sizes.readable(before.size):>10}  in InnoDB")
    print(f"Size after   {sizes.readable(after.size):>10}  in InnoDB")
    print(f"             {sizes.readable(status['cold_bytes']):>10}  in the store")
    print(f"\n> {QUERY};")
    for moment, seen in (("Before", before), ("After", after)):
        print(f"\n{moment}")
        for country, lines, revenue in seen.answer:
            print(f"  {country:<20} {lines:>10,} {revenue:>18,}")


def change_the_oldest_row(db: Session) -> None:
    print(f"\n> {CHANGE};", flush=True)
    db.run(CHANGE)
    print(f"A cold row becomes hot when it is changed. Now {describe_rows(db)}")


def tour(options: argparse.Namespace, scratch: Path) -> None:
    program.progress(f"Reading {options.file}" if options.file else "Making up a year of orders")
    orders = Orders(scratch, options.file, options.rows)
    with program.built_server(scratch, options.hbase) as server, server.connect() as db:
        db.run("CREATE DATABASE shop")
        db.run("USE shop")
        rows = orders.load(db)
        store = f"HBase at {server.hbase_uri}" if options.hbase else "the embedded store"
        print(f"\nMariaDB holds {rows:,} order lines in InnoDB. Cold rows go to {store}.")
        before = observe(db)
        move_old_rows(db, Coldbase(server.directory / "client.cnf"), scratch / "policy.toml")
        after = observe(db)
        verify(before, after)
        report(db, before, after)
        change_the_oldest_row(db)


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
