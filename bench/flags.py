"""The benchmark's sections and flags."""

import argparse
import math
from pathlib import Path

import bench
from bench import imports, movers
from bench.datasets import DATASETS
from bench.statements import section, sources, tables
from bench.tpch.kit import QUERY_NUMBERS, SMALLEST_SCALE
from sandbox import order_file, program

USUAL_SECTIONS = (*(dataset.section for dataset in DATASETS), *movers.TOOLS)
GROWTH_SECTION = "growth"
TABLES_SECTION = "tables"
DISTANCE_SECTION = "distance"
GATEWAY_SECTION = "gateway"
TIERED_SECTION = "tiered"
STATEMENTS_SECTION = "statements"
TPCH_SECTION = "tpch"
# These take minutes, so they run only when named.
LONG_SECTIONS = (GROWTH_SECTION, TABLES_SECTION, DISTANCE_SECTION)
CELLS_SECTION = "cells"
IMPORT_SECTION = "import"
# These download Phoenix or Sqoop and take minutes, so they run only when named.
PEER_SECTIONS = (CELLS_SECTION, IMPORT_SECTION)
SECTIONS = (
    *USUAL_SECTIONS,
    *LONG_SECTIONS,
    *PEER_SECTIONS,
    TIERED_SECTION,
    STATEMENTS_SECTION,
    TPCH_SECTION,
    GATEWAY_SECTION,
)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=bench.__doc__)
    parser.add_argument("--data", type=Path, metavar="FILE", help=order_file.HELP)
    program.add_store_flags(parser)
    parser.add_argument(
        "--scale",
        type=_positive_number,
        default=1,
        metavar="N",
        help="repeat the rows N times; for tpch, the scale factor, which may be a fraction",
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
        choices=SECTIONS,
        default=USUAL_SECTIONS,
        metavar="SECTION",
        help=f"run only some of {', '.join(USUAL_SECTIONS)}, or what is otherwise left out: "
        "growth (more rows), tables (more tables), distance (slower round trips), "
        "cells (LAYOUT=CELLS beside Phoenix and HBase's Java client), import (beside Sqoop), "
        "tiered (tiered tables beside InnoDB), statements (every kind of statement and command, "
        "with a small and a large cache), tpch (TPC-H), gateway (beside the stock Thrift server)",
    )
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the gains there, as SVG")
    parser.add_argument("--no-build", action="store_true", help="measure what is built already")
    _add_flags_of_long_and_peer_sections(parser)
    _add_flags_of_statements_and_tpch(parser)
    options = parser.parse_args()
    _check(parser, options)
    return options


def _add_flags_of_long_and_peer_sections(parser: argparse.ArgumentParser) -> None:
    for flag, default, meaning in [
        ("--growth", [1, 10, 100], "how many times growth repeats the rows"),
        ("--delays", [1, 10], "the milliseconds that distance adds"),
    ]:
        parser.add_argument(
            flag,
            nargs="+",
            type=program.positive,
            default=default,
            metavar="N",
            help=f"{meaning} (default: %(default)s)",
        )
    parser.add_argument(
        "--tables",
        type=program.positive,
        default=10_000,
        metavar="N",
        help="how many the section tables creates (default: %(default)s)",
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


def _add_flags_of_statements_and_tpch(parser: argparse.ArgumentParser) -> None:
    for flag, choices, meaning in [
        ("--datasets", tuple(sources.SHAPES), "the rows that statements uses"),
        ("--table-types", tables.TYPES, "the tables that statements measures"),
        (
            "--sizes",
            tuple(tables.SIZE_TITLES),
            "for statements, a table of a tenth of the cache, or of ten times the cache",
        ),
        ("--kinds", section.KIND_NAMES, "the statements and commands that statements times"),
    ]:
        parser.add_argument(
            flag,
            nargs="+",
            choices=choices,
            default=choices,
            metavar="NAME",
            help=f"{meaning}: {', '.join(choices)} (default: all)",
        )
    parser.add_argument(
        "--queries",
        nargs="+",
        type=int,
        choices=QUERY_NUMBERS,
        default=QUERY_NUMBERS,
        metavar="N",
        help="the queries that tpch runs (default: all 22)",
    )
    parser.add_argument(
        "--keep-innodb",
        type=Path,
        metavar="DIR",
        help="keep InnoDB's TPC-H tables there, and use those that an earlier run has left",
    )
    parser.add_argument(
        "--time-limit",
        type=_positive_number,
        default=60,
        metavar="SECONDS",
        help="when statements and tpch stop a statement or a command (default: %(default)s)",
    )


def _positive_number(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = 0
    if not 0 < number < math.inf:
        raise argparse.ArgumentTypeError(f"expected a number above 0, not {text!r}")
    return int(number) if number.is_integer() else number


def _check(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    if isinstance(options.scale, float) and set(options.only) != {TPCH_SECTION}:
        parser.error("only tpch takes a fraction as --scale; give a whole number")
    if options.scale < SMALLEST_SCALE:
        parser.error(
            f"TPC-H's generator repeats keys in so few rows; give --scale {SMALLEST_SCALE}"
        )
    for name in {DISTANCE_SECTION, GATEWAY_SECTION} & set(options.only):
        if options.embedded or options.hbase_uri:
            parser.error(f"{name} starts its own HBase; leave out --embedded and --hbase-uri")
    if set(PEER_SECTIONS) & set(options.only):
        if options.embedded:
            parser.error("cells and import need a real HBase; leave out --embedded")
        if options.hbase_uri and not options.no_peers:
            parser.error("the peers run only on the benchmark's own HBase; add --no-peers")
