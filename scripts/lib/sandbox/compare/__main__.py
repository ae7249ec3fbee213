"""The comparison's flags, and what it prints."""

import argparse
import secrets
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from sandbox import compare, program
from sandbox.compare import statement
from sandbox.compare.pair import SERVER_OPTIONS, DifferenceError, Pair
from sandbox.compare.rounds import Round
from sandbox.compare.shrink import replay, shrink
from sandbox.compare.tally import Tally
from sandbox.compare.wire import CONNECTION_LOST
from sandbox.errors import SandboxError
from sandbox.servers import HBase, MariaDb

PROGRESS_EVERY = 50_000
SHRINK_SECONDS = 60


def show(server: MariaDb, difference: DifferenceError) -> None:
    print(difference, flush=True)
    if CONNECTION_LOST in difference.codes:
        print(server.error_log.read_text(errors="replace")[-8000:], flush=True)


def save(server: MariaDb, seed: int, difference: DifferenceError) -> Path:
    path = Path(f"difference-{seed}.sql")
    title = f"The last statement is answered differently. From scripts/compare --seed {seed}."
    statement.write_file(path, title, difference.history)
    program.progress(f"Wrote {path}; leaving out the statements that do not matter")
    statement.write_file(path, title, shrink(server, difference, SHRINK_SECONDS))
    return path


def generate(server: MariaDb, first_seed: int, statements: int) -> None:
    tally, seed, started = Tally(), first_seed, time.monotonic()
    program.progress(f"Starting from seed {seed}")
    while (before := tally.total) < statements:
        try:
            with Pair(server) as pair:
                Round(seed, pair, tally).play()
        except DifferenceError as difference:
            print(tally.report(), end="\n\n")
            show(server, difference)
            path = save(server, seed, difference)
            raise SandboxError(f"seed {seed} gives a difference; see --replay {path}") from None
        seed += 1
        if tally.total // PROGRESS_EVERY > before // PROGRESS_EVERY:
            program.progress(f"{tally.total:,} statements")
    print(tally.report(), end="\n\n")
    print(
        f"No difference in {tally.total:,} statements "
        f"(seeds {first_seed} to {seed - 1}, {time.monotonic() - started:.0f} s)."
    )


def work(options: argparse.Namespace, scratch: Path) -> None:
    recorded = statement.read_file(options.replay) if options.replay else None
    with ExitStack() as stack:
        uri, namespace = options.hbase_uri or "", f"compare_{secrets.token_hex(5)}"
        if uri:
            program.progress(f"Using the namespace {namespace}, which stays in the cluster")
        elif not options.embedded:
            program.progress("Starting HBase (the first time, this downloads it)")
            uri = stack.enter_context(HBase(scratch / "hbase")).uri
        settings = [*SERVER_OPTIONS, f"--hbase-namespace={namespace}"]
        server = stack.enter_context(MariaDb(scratch / "mariadb", uri, settings))
        if recorded is None:
            generate(server, options.seed, options.statements)
        elif difference := replay(server, recorded):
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
    parser.add_argument(
        "--seed",
        type=program.positive,
        default=1 + secrets.randbelow(10**9),
        metavar="S",
        help="of the first round; each further round takes the next (default: at random)",
    )
    parser.add_argument(
        "--replay", type=Path, metavar="FILE", help="run the file that a difference left instead"
    )
    store = parser.add_mutually_exclusive_group()
    store.add_argument(
        "--embedded", action="store_true", help="use the embedded store in place of a real HBase"
    )
    store.add_argument("--hbase-uri", metavar="URI", help="use this cluster, and start none")
    options = parser.parse_args()
    return program.run("compare", lambda scratch: work(options, scratch))


if __name__ == "__main__":
    sys.exit(main())
