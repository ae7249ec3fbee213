"""The benchmark's flags, and the order of its steps."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from sandbox import bench, order_file, program, sizes
from sandbox.bench import movers, moves, queries, report
from sandbox.bench.engines import ENGINES, INNODB, Engine, server_options
from sandbox.bench.rotation import Rotation
from sandbox.errors import SandboxError
from sandbox.orders import Orders
from sandbox.servers import SCRIPTS
from sandbox.session import Session

ENGINES_SECTION = "engines"
SECTIONS = (ENGINES_SECTION, *movers.TOOLS)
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
    cluster = f"`{options.hbase_uri}`" if options.hbase_uri else "a real HBase on the same machine"
    store = "the embedded store" if options.embedded else cluster
    return (
        f"{rows:,} rows of {data}{repeats}. MariaDB {db.value('SELECT VERSION()').split('-')[0]}, "
        f"{len(os.sched_getaffinity(0))} cores. HBASE uses {store}."
    )


def compare_engines(db: Session, server_pid: int, rows: int) -> report.Results:
    timed_moves = time_moves(db, server_pid)
    program.progress("Checking the copies and timing queries")
    check_copies(db)
    moves.settle(db)
    return report.Results(
        rows=rows,
        moves=timed_moves,
        stored_bytes={
            engine: sizes.stored_bytes(db, engine.table) for engine in ENGINES if engine.keeps_rows
        },
        innodb_used_bytes=sizes.reported_bytes(db, INNODB.table),
        query_seconds={
            query.title: queries.median_seconds(db, query) for query in queries.workload(db)
        },
        round_trip_seconds=queries.round_trip_seconds(db),
        memory_settings={name: db.value(f"SELECT @@{name}") for name in MEMORY_SETTINGS},
    )


def compare_movers(rotation: Rotation, tools: list[str]) -> str:
    timings = {}
    for mover in movers.MOVERS:
        if mover.tool in tools:
            program.progress(f"Moving old rows with {mover.label}")
            timings[mover] = rotation.time(mover)
    return report.rotation_markdown(timings)


def measure(options: argparse.Namespace, scratch: Path) -> None:
    orders = Orders(scratch, options.data)
    if tools := [tool for tool in movers.TOOLS if tool in options.only]:
        movers.install(tools)
    if not options.no_build and subprocess.run([SCRIPTS / "build"]).returncode != 0:
        raise SandboxError("the build failed; see above")
    settings = server_options(orders.tsv_bytes * options.scale)
    with (
        program.chosen_server(scratch, options, "bench", settings) as server,
        server.connect() as db,
    ):
        db.run("CREATE DATABASE bench")
        db.run("USE bench")
        rows = orders.load(db) * options.scale
        rotation = Rotation(server, db, options.scale, scratch)
        parts = [describe(db, options, rows)]
        if ENGINES_SECTION in options.only:
            moves.multiply_rows(db, options.scale)
            parts.append(report.markdown(compare_engines(db, server.pid, rows)))
        if tools:
            parts.append(compare_movers(rotation, tools))
    print("\n\n".join(parts))


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=bench.__doc__)
    parser.add_argument("--data", type=Path, metavar="FILE", help=order_file.HELP)
    program.add_store_flags(parser)
    parser.add_argument(
        "--scale", type=program.positive, default=1, metavar="N", help="repeat the rows N times"
    )
    parser.add_argument(
        "--only",
        nargs="+",
        choices=SECTIONS,
        default=SECTIONS,
        metavar="SECTION",
        help=f"run only some of: {', '.join(SECTIONS)}",
    )
    parser.add_argument("--no-build", action="store_true", help="measure what is built already")
    options = parser.parse_args()
    return program.run("bench", lambda scratch: measure(options, scratch))


if __name__ == "__main__":
    sys.exit(main())
