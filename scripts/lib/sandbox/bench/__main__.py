"""The benchmark's flags, and the order of its steps."""

import argparse
import os
import secrets
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from sandbox import bench, order_file, program, sizes
from sandbox.bench import cells, imports, movers, moves, queries, report
from sandbox.bench.engines import ENGINES, INNODB, Engine, innodb_options, server_options
from sandbox.bench.rotation import Rotation
from sandbox.errors import SandboxError
from sandbox.orders import Orders
from sandbox.servers import SCRIPTS, HBase, MariaDb, PhoenixHBase
from sandbox.session import Session

ENGINES_SECTION = "engines"
USUAL_SECTIONS = (ENGINES_SECTION, *movers.TOOLS)
CELLS_SECTION = "cells"
IMPORT_SECTION = "import"
# These download Phoenix or Sqoop and take minutes, so they run only when named.
PEER_SECTIONS = (CELLS_SECTION, IMPORT_SECTION)
MEMORY_SETTINGS = ("hbase_write_buffer_size", "hbase_cache_size")


def time_moves(db: Session, server_pid: int, rounds: int) -> dict[Engine, list[moves.Move]]:
    timed: dict[Engine, list[moves.Move]] = {engine: [] for engine in ENGINES}
    for number in range(1, rounds + 1):
        program.progress(f"Moving the table to each engine, round {number} of {rounds}")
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


def compare_engines(db: Session, server_pid: int, rows: int, rounds: int) -> report.Results:
    timed_moves = time_moves(db, server_pid, rounds)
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


def measure_packed(options: argparse.Namespace, orders: Orders, scratch: Path) -> None:
    settings = server_options(orders.tsv_bytes * options.scale)
    with (
        program.chosen_server(scratch, options, "bench", settings) as server,
        server.connect() as db,
    ):
        rows = load(db, orders) * options.scale
        rotation = Rotation(server, db, options.scale, scratch)
        parts = [describe(db, options, rows)]
        if ENGINES_SECTION in options.only:
            moves.multiply_rows(db, options.scale)
            parts.append(report.markdown(compare_engines(db, server.pid, rows, options.rounds)))
        if tools := [tool for tool in movers.TOOLS if tool in options.only]:
            parts.append(compare_movers(rotation, tools))
    print(*parts, sep="\n\n", end="\n\n", flush=True)


def measure_beside_peers(
    section: str, options: argparse.Namespace, orders: Orders, scratch: Path
) -> None:
    """On servers of its own: Phoenix needs another HBase, and no section inherits a full heap."""
    scratch.mkdir()
    with ExitStack() as stack:
        uri, peers = options.hbase_uri, None
        if not uri:
            program.progress("Starting HBase (the first time, this downloads it)")
            kind = PhoenixHBase if section == CELLS_SECTION else HBase
            hbase = stack.enter_context(kind(scratch / "hbase"))
            uri, peers = hbase.uri, None if options.no_peers else hbase
        settings = innodb_options(orders.tsv_bytes * options.scale)
        namespace = f"--hbase-namespace=bench_{secrets.token_hex(5)}"
        server = stack.enter_context(MariaDb(scratch / "mariadb", uri, [*settings, namespace]))
        db = stack.enter_context(server.connect())
        rows = load(db, orders) * options.scale
        moves.multiply_rows(db, options.scale)
        parts = [describe(db, options, rows)]
        if section == CELLS_SECTION:
            parts += cells.compare(db, rows, options.rounds, peers, scratch)
        else:
            plan = imports.Plan(options.mappers, options.rounds)
            trial = imports.Trial(db, uri, peers, plan, scratch)
            runs = trial.from_mariadb(server) if imports.MARIADB in options.sources else []
            runs += trial.from_mysql(settings) if imports.MYSQL in options.sources else []
            parts.append(imports.markdown(runs, rows, plan))
    print(*parts, sep="\n\n", end="\n\n", flush=True)


def load(db: Session, orders: Orders) -> int:
    db.run("CREATE DATABASE bench")
    db.run("USE bench")
    return orders.load(db)


def measure(options: argparse.Namespace, scratch: Path) -> None:
    orders = Orders(scratch, options.data)
    if {IMPORT_SECTION, *movers.TOOLS} & set(options.only):
        movers.install(options.only)
    if not options.no_build and subprocess.run([SCRIPTS / "build"]).returncode != 0:
        raise SandboxError("the build failed; see above")
    if set(USUAL_SECTIONS) & set(options.only):
        measure_packed(options, orders, scratch)
    for section in PEER_SECTIONS:
        if section in options.only:
            measure_beside_peers(section, options, orders, scratch / section)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=bench.__doc__)
    parser.add_argument("--data", type=Path, metavar="FILE", help=order_file.HELP)
    program.add_store_flags(parser)
    parser.add_argument(
        "--scale", type=program.positive, default=1, metavar="N", help="repeat the rows N times"
    )
    parser.add_argument(
        "--rounds",
        type=program.positive,
        default=3,
        metavar="N",
        help="how often to repeat what is given as a median (default: 3)",
    )
    parser.add_argument(
        "--only",
        nargs="+",
        choices=USUAL_SECTIONS + PEER_SECTIONS,
        default=USUAL_SECTIONS,
        metavar="SECTION",
        help=f"run only some of {', '.join(USUAL_SECTIONS)}, or what is otherwise left out: "
        "cells (LAYOUT=CELLS beside Phoenix and HBase's Java client), import (beside Sqoop)",
    )
    parser.add_argument(
        "--no-peers", action="store_true", help="for cells and import, time only Coldbase"
    )
    parser.add_argument(
        "--sources",
        nargs="+",
        choices=imports.SOURCES,
        default=imports.SOURCES,
        help="the servers that import reads (default: both)",
    )
    parser.add_argument(
        "--mappers",
        nargs="+",
        type=program.positive,
        default=imports.MAPPERS,
        metavar="N",
        help="the values of -m that import tries (default: %(default)s)",
    )
    parser.add_argument("--no-build", action="store_true", help="measure what is built already")
    options = parser.parse_args()
    if set(PEER_SECTIONS) & set(options.only):
        if options.embedded:
            parser.error("cells and import need a real HBase; leave out --embedded")
        if options.hbase_uri and not options.no_peers:
            parser.error("the peers run only on the benchmark's own HBase; add --no-peers")
    return program.run("bench", lambda scratch: measure(options, scratch))


if __name__ == "__main__":
    sys.exit(main())
