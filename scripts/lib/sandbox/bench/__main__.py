"""The benchmark's flags, and the order of its steps."""

import argparse
import os
import sys
from pathlib import Path

from sandbox import bench, order_file, program, sizes
from sandbox.bench import moves, queries, report
from sandbox.bench.engines import ENGINES, INNODB, Engine, server_options
from sandbox.errors import SandboxError
from sandbox.orders import Orders
from sandbox.session import Session

ROUNDS = 3
MEMORY_SETTINGS = ("hbase_write_buffer_size", "hbase_cache_size")


def time_moves(db: Session, server_pid: int) -> dict[Engine, list[moves.Move]]:
    timed: dict[Engine, list[moves.Move]] = {engine: [] for engine in ENGINES}
    for number in range(1, ROUNDS + 1):
        program.progress(f"Moving the table to each engine, round {number} of {ROUNDS}")
        # HBASE goes first: memory that the others had freed would hide its growth.
        for engine in reversed(ENGINES):
            timed[engine].append(moves.move(db, server_pid, engine))
    return timed


def check_copies(db: Session) -> None:
    expected = db.checksum("order_line")
    for engine in ENGINES:
        db.run(f"ANALYZE TABLE {engine.table}")
        if engine.keeps_rows and (found := db.checksum(engine.table)) != expected:
            raise SandboxError(f"CHECKSUM TABLE is {found} on {engine.name}, not {expected}")


def describe(db: Session, options: argparse.Namespace, rows: int) -> str:
    data = f"`{options.data.name}`" if options.data else "made-up orders"
    repeats = f", repeated {options.scale} times" if options.scale > 1 else ""
    store = "the embedded store" if options.embedded else "a real HBase on the same machine"
    return (
        f"{rows:,} rows of {data}{repeats}. MariaDB {db.value('SELECT VERSION()').split('-')[0]}, "
        f"{len(os.sched_getaffinity(0))} cores. HBASE uses {store}."
    )


def measure(options: argparse.Namespace, scratch: Path) -> None:
    orders = Orders(scratch, options.data)
    settings = server_options(orders.tsv_bytes * options.scale)
    with (
        program.built_server(scratch, not options.embedded, settings) as server,
        server.connect() as db,
    ):
        db.run("CREATE DATABASE bench")
        db.run("USE bench")
        rows = orders.load(db) * options.scale
        moves.multiply_rows(db, options.scale)
        timed_moves = time_moves(db, server.pid)
        program.progress("Checking the copies and timing queries")
        check_copies(db)
        moves.settle(db)
        results = report.Results(
            setting=describe(db, options, rows),
            rows=rows,
            moves=timed_moves,
            stored_bytes={
                engine: sizes.stored_bytes(db, engine.table)
                for engine in ENGINES
                if engine.keeps_rows
            },
            innodb_used_bytes=sizes.reported_bytes(db, INNODB.table),
            query_seconds={
                query.title: queries.median_seconds(db, query) for query in queries.workload(db)
            },
            round_trip_seconds=queries.round_trip_seconds(db),
            memory_settings={name: db.value(f"SELECT @@{name}") for name in MEMORY_SETTINGS},
        )
    print(report.markdown(results))


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=bench.__doc__)
    parser.add_argument("--data", type=Path, metavar="FILE", help=order_file.HELP)
    parser.add_argument(
        "--embedded", action="store_true", help="use the embedded store in place of a real HBase"
    )
    parser.add_argument(
        "--scale", type=program.positive, default=1, metavar="N", help="repeat the rows N times"
    )
    options = parser.parse_args()
    return program.run("bench", lambda scratch: measure(options, scratch))


if __name__ == "__main__":
    sys.exit(main())
