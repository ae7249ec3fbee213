"""The comparison's flags, and what it prints."""

import argparse
import sys
import time
from pathlib import Path

from drivers import compare
from drivers.compare import statement
from drivers.compare.layout import LAYOUTS
from drivers.compare.pair import SERVER_OPTIONS, DifferenceError, Pair
from drivers.compare.raw_connection import CONNECTION_LOST
from drivers.compare.rounds import Round
from drivers.compare.shrink import replay, shrink
from drivers.compare.tally import Tally
from sandbox import program
from sandbox.errors import SandboxError
from sandbox.servers import MariaDb

PROGRESS_EVERY = 50_000
SHRINK_SECONDS = 60


def show(server: MariaDb, difference: DifferenceError) -> None:
    print(difference, flush=True)
    if CONNECTION_LOST in difference.codes:
        print(server.error_log.read_text(errors="replace")[-8000:], flush=True)


def save(server: MariaDb, seed: int, layout: str, difference: DifferenceError) -> Path:
    path = Path(f"difference-{seed}.sql")
    tiered = LAYOUTS[layout].tiered
    origin = f"scripts/compare {'--tiered' if tiered else f'--layout {layout}'} --seed {seed}"
    title = f"The last statement is answered differently. From {origin}."
    statement.write_file(path, title, difference.history)
    program.progress(f"Wrote {path}; leaving out the statements that do not matter")
    statement.write_file(path, title, shrink(server, difference, SHRINK_SECONDS, tiered))
    return path


def generate(
    server: MariaDb, first_seed: int, statements: int, keep_going: bool, layout: str = "packed"
) -> None:
    tally, seed, started = Tally(), first_seed, time.monotonic()
    tiered = LAYOUTS[layout].tiered
    complaints: list[str] = []
    program.progress(f"Starting from seed {seed}")
    while (before := tally.total) < statements and (keep_going or not complaints):
        try:
            with Pair(server, tiered=tiered) as pair:
                Round(seed, pair, tally, LAYOUTS[layout]).play()
        except DifferenceError as difference:
            show(server, difference)
            path = save(server, seed, layout, difference)
            complaints.append(f"seed {seed} gives a difference; see --replay {path}")
        seed += 1
        if tally.total // PROGRESS_EVERY > before // PROGRESS_EVERY:
            program.progress(f"{tally.total:,} statements")
    # Otherwise the last round's HBase tables would stay in the cluster.
    Pair(server).empty_databases()
    print(tally.report(), end="\n\n")
    extent = (
        f"{tally.total:,} statements "
        f"(seeds {first_seed} to {seed - 1}, {time.monotonic() - started:.0f} s)"
    )
    moved = tally.moved_rows
    if tiered and not (moved["move to cold"] and moved["move to hot"] and tally.with_cold_rows):
        complaints.append("no rows moved both ways, or no statement met any; give more statements")
    if complaints:
        raise SandboxError("\n".join([f"in {extent}:", *complaints]))
    print(f"No difference in {extent}.")


def work(options: argparse.Namespace, scratch: Path) -> None:
    recorded = statement.read_file(options.replay) if options.replay else None
    with program.chosen_server(scratch, options, "compare", SERVER_OPTIONS) as server:
        if recorded is None:
            generate(server, options.seed, options.statements, options.keep_going, options.layout)
        elif difference := replay(server, recorded, options.layout == "tiered"):
            show(server, difference)
            raise SandboxError(f"statement {len(difference.history)} gives a difference")
        else:
            print(f"No difference in {len(recorded):,} statements.")


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/compare", description=compare.__doc__)
    parser.add_argument(
        "--statements",
        type=program.positive,
        default=100_000,
        metavar="N",
        help="run whole rounds until there were this many (default: %(default)s)",
    )
    program.add_seed_flag(parser, "of the first round; each further round takes the next")
    parser.add_argument(
        "--keep-going",
        action="store_true",
        help="after a difference, save it and go on with the next seed",
    )
    parser.add_argument(
        "--replay", type=Path, metavar="FILE", help="run the file that a difference left instead"
    )
    program.add_store_flags(parser)
    options = program.parse_with_layout(parser)
    return program.run("compare", lambda scratch: work(options, scratch))


if __name__ == "__main__":
    sys.exit(main())
