"""Starts the servers that each section needs, and runs the sections in order."""

import argparse
import os
import secrets
import sys
from contextlib import ExitStack
from pathlib import Path

from bench import (
    cells,
    chart,
    comparison,
    distance,
    flags,
    growth,
    imports,
    movers,
    moves,
    rotation,
    thrift,
    tiered,
)
from bench.datasets import DATASETS
from bench.engines import innodb_options, server_options
from bench.flags import (
    CELLS_SECTION,
    DISTANCE_SECTION,
    GATEWAY_SECTION,
    GROWTH_SECTION,
    IMPORT_SECTION,
    LONG_SECTIONS,
    PEER_SECTIONS,
    STATEMENTS_SECTION,
    TIERED_SECTION,
    TPCH_SECTION,
    USUAL_SECTIONS,
)
from bench.statements import section as statements
from bench.tpch import section as tpch
from sandbox import program
from sandbox.orders import MADE_UP_ROWS, Orders
from sandbox.servers import HBase, MariaDb, PhoenixHBase
from sandbox.session import Session


def describe(db: Session, options: argparse.Namespace, rows: int) -> str:
    data = f"`{options.data.name}`" if options.data else "made-up orders"
    repeats = f", repeated {options.scale} times" if options.scale > 1 else ""
    cluster = f"`{options.hbase_uri}`" if options.hbase_uri else "a real HBase on the same machine"
    store = "the embedded store" if options.embedded else cluster
    return (
        f"{rows:,} rows of {data}{repeats}. MariaDB {db.value('SELECT VERSION()').split('-')[0]}, "
        f"{len(os.sched_getaffinity(0))} cores. HBASE uses {store}."
    )


def compare_movers(benchmark: rotation.Rotation, tools: list[str]) -> str:
    timings = {}
    for mover in movers.MOVERS:
        if mover.tool in tools:
            program.progress(f"Moving old rows with {mover.label}")
            timings[mover] = benchmark.time(mover)
    return rotation.markdown(timings)


def measure_packed(options: argparse.Namespace, orders: Orders, scratch: Path) -> None:
    settings = server_options(orders.tsv_bytes * options.scale)
    with (
        program.chosen_server(scratch, options, "bench", settings) as server,
        server.connect() as db,
    ):
        rows = load(db, orders) * options.scale
        benchmark = rotation.Rotation(server, db, options.scale, scratch)
        parts = [describe(db, options, rows)]
        if datasets := [dataset for dataset in DATASETS if dataset.section in options.only]:
            moves.multiply_rows(db, options.scale)
            results = [comparison.compare(db, server.pid, s, options.rounds) for s in datasets]
            parts += map(comparison.markdown, results)
            if options.chart:
                options.chart.write_text(chart.svg({r.dataset.title: r.gains() for r in results}))
        if tools := [tool for tool in movers.TOOLS if tool in options.only]:
            parts.append(compare_movers(benchmark, tools))
    print(*parts, sep="\n\n", end="\n\n", flush=True)


def measure_long(section: str, options: argparse.Namespace, orders: Orders, scratch: Path) -> None:
    """Runs one of LONG_SECTIONS on new servers, with the engine's default settings."""
    scratch.mkdir()
    settings = innodb_options(orders.tsv_bytes)
    with ExitStack() as stack:
        if section == DISTANCE_SECTION:
            uri, proxy = stack.enter_context(distance.proxied_cluster(scratch))
            server = stack.enter_context(MariaDb(scratch / "mariadb", uri, settings))
        else:
            server = stack.enter_context(program.chosen_server(scratch, options, "bench", settings))
        db = stack.enter_context(server.connect())
        load(db, orders)
        if section == DISTANCE_SECTION:
            text = distance.compare(db, server.pid, proxy, options.delays)
        elif section == GROWTH_SECTION:
            text = growth.by_rows(db, server.pid, options.growth)
        else:
            db.close()
            text = growth.by_tables(server, options.tables)
    print(text, end="\n\n", flush=True)


def measure_beside_peers(
    section: str, options: argparse.Namespace, orders: Orders, scratch: Path
) -> None:
    """Runs one of PEER_SECTIONS on new servers.

    Phoenix needs its own version of HBase, and no section should start with a Java heap that an
    earlier section has filled.
    """
    scratch.mkdir()
    with ExitStack() as stack:
        uri, peers = options.hbase_uri, None
        if not uri:
            kind = PhoenixHBase if section == CELLS_SECTION else HBase
            hbase = stack.enter_context(program.own_hbase(scratch, kind))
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
            benchmark = imports.ImportBenchmark(db, uri, peers, plan, scratch)
            runs = benchmark.from_mariadb(server) if imports.MARIADB in options.sources else []
            runs += benchmark.from_mysql(settings) if imports.MYSQL in options.sources else []
            parts.append(imports.markdown(runs, rows, plan))
    print(*parts, sep="\n\n", end="\n\n", flush=True)


def measure_tiered(options: argparse.Namespace, orders: Orders, scratch: Path) -> None:
    """Runs on new servers, because it ends by stopping HBase, if that is the benchmark's own."""
    scratch.mkdir()
    with ExitStack() as stack:
        uri, hbase = options.hbase_uri or "", None
        if not uri and not options.embedded:
            hbase = stack.enter_context(program.own_hbase(scratch))
            uri = hbase.uri
        settings = [*innodb_options(orders.tsv_bytes * options.scale), *tiered.SERVER_OPTIONS]
        namespace = f"--hbase-namespace=bench_{secrets.token_hex(5)}"
        server = stack.enter_context(MariaDb(scratch / "mariadb", uri, [*settings, namespace]))
        db = stack.enter_context(server.connect())
        rows = load(db, orders) * options.scale
        moves.multiply_rows(db, options.scale)
        parts = [describe(db, options, rows), tiered.compare(server, db, options.rounds, hbase)]
        print(*parts, sep="\n\n", end="\n\n", flush=True)


def measure_statements(options: argparse.Namespace, orders: Orders, scratch: Path) -> None:
    scratch.mkdir()
    plan = statements.Plan(
        datasets=options.datasets,
        sizes=options.sizes,
        types=options.table_types,
        kinds=options.kinds,
        scale=options.scale,
        rounds=options.rounds,
        limit_seconds=options.time_limit,
    )
    settings = [*innodb_options(orders.tsv_bytes * options.scale), *statements.SERVER_OPTIONS]
    with program.chosen_server(scratch, options, "bench", settings) as server:
        with server.connect() as db:
            print(describe(db, options, load(db, orders) * options.scale), end="\n\n")
        for part in statements.compare(server, plan, scratch):
            print(part, end="\n\n", flush=True)


def measure_tpch(options: argparse.Namespace, scratch: Path) -> None:
    scratch.mkdir()
    plan = tpch.Plan(options.scale, options.queries, options.rounds, options.time_limit)
    with program.chosen_server(scratch, options, "bench", []) as server:
        for part in tpch.compare(server, options.keep_innodb or scratch / "innodb", plan, scratch):
            print(part, end="\n\n", flush=True)


def load(db: Session, orders: Orders) -> int:
    db.run("CREATE DATABASE bench")
    db.run("USE bench")
    return orders.load(db)


def measure(options: argparse.Namespace, scratch: Path) -> None:
    # Making the orders takes seconds, so they are made only for a section that uses them.
    needs_orders = set(options.only) - {TPCH_SECTION, GATEWAY_SECTION}
    orders = Orders(scratch, options.data, MADE_UP_ROWS if needs_orders else 1)
    if {IMPORT_SECTION, *movers.TOOLS} & set(options.only):
        movers.install(options.only)
    if not options.no_build:
        program.build()
    if set(USUAL_SECTIONS) & set(options.only):
        measure_packed(options, orders, scratch)
    for section in LONG_SECTIONS:
        if section in options.only:
            measure_long(section, options, orders, scratch / section)
    for section in PEER_SECTIONS:
        if section in options.only:
            measure_beside_peers(section, options, orders, scratch / section)
    if TIERED_SECTION in options.only:
        measure_tiered(options, orders, scratch / TIERED_SECTION)
    if STATEMENTS_SECTION in options.only:
        measure_statements(options, orders, scratch / STATEMENTS_SECTION)
    if TPCH_SECTION in options.only:
        measure_tpch(options, scratch / TPCH_SECTION)
    if GATEWAY_SECTION in options.only:
        print(thrift.compare(scratch, options.rounds))


def main() -> int:
    options = flags.parse()
    return program.run("bench", lambda scratch: measure(options, scratch))


if __name__ == "__main__":
    sys.exit(main())
