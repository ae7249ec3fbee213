"""Fills MariaDB's disk at random moments of rotate, archive, restore and every kind of DDL.

The data directory is on a small loop mount, so this needs root. The rounds are shared between both
stores, with and without a binary log. After each round the space is freed, and sometimes the server
is restarted. No table and no row may then be lost or doubled, and the work must succeed when it is
repeated.
"""

import argparse
import fnmatch
import random
import secrets
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from drivers import binary_log, small_disk
from drivers.full_disk.kinds import KINDS, Kind
from drivers.full_disk.rounds import Baseline, Plan, Rounds
from drivers.small_disk import SmallDisk
from sandbox import program
from sandbox.errors import AuditError, SandboxError
from sandbox.servers import MariaDb


def kinds_matching(patterns: str) -> list[Kind]:
    """An argparse type."""
    chosen: list[Kind] = []
    for pattern in patterns.split(","):
        found = [kind for kind in KINDS if fnmatch.fnmatchcase(kind.name, pattern)]
        if not found:
            raise argparse.ArgumentTypeError(f"no kind matches {pattern!r}; see --list")
        chosen += found
    return chosen


def shuffled_for_ever(kinds: list[Kind], chance: random.Random) -> Iterator[Kind]:
    while True:
        yield from chance.sample(kinds, len(kinds))


@contextmanager
def server_on_small_disk(
    directory: Path, uri: str, logged: bool
) -> Iterator[tuple[MariaDb, SmallDisk]]:
    options = [
        *small_disk.SERVER_OPTIONS,
        *(binary_log.OPTIONS if logged else []),
        f"--hbase-namespace=full_disk_{secrets.token_hex(5)}",
    ]
    with (
        SmallDisk(directory, 512) as disk,
        MariaDb(disk.server_directory(), uri, options) as server,
    ):
        yield server, disk


def run_rounds(flags: argparse.Namespace, scratch: Path, uris: list[str]) -> int:
    """Returns the number of rounds that failed a check."""
    chance = random.Random(flags.seed)
    kinds = shuffled_for_ever(flags.kinds, chance)
    logs = {"off": [False], "on": [True], "both": [False, True]}[flags.binlog]
    setups = [(uri, logged) for uri in uris for logged in logs][: flags.rounds]
    baselines: dict[str, dict[str, Baseline]] = {uri: {} for uri in uris}
    events: Counter[str] = Counter()
    failed = 0
    for index, (uri, logged) in enumerate(setups):
        name = ("hbase" if uri else "embedded") + ("-binlog" if logged else "")
        count = len(range(index, flags.rounds, len(setups)))
        program.progress(f"{name}: {count} rounds")
        with server_on_small_disk(scratch / name, uri, logged) as (server, disk):
            rounds = Rounds(server, disk, scratch, flags.wait, baselines[uri], events)
            for _ in range(count):
                plan = Plan.draw(next(kinds), chance)
                try:
                    rounds.run(plan)
                except AuditError as failure:
                    failed += 1
                    program.progress(f"{name}: {plan}: {failure}")
    if not failed:
        print(f"{flags.rounds} rounds: no table and no row is lost or doubled.")
    print("".join(f"\n{count:>6}  {event}" for event, count in sorted(events.items())))
    return failed


def work(flags: argparse.Namespace, scratch: Path) -> None:
    if not small_disk.can_mount():
        raise SandboxError(small_disk.NEEDS_ROOT)
    program.progress(f"Seed {flags.seed}")
    with ExitStack() as stack:
        uris = [] if flags.store == "hbase" else [""]
        if flags.store != "embedded":
            uris.append(flags.hbase_uri or stack.enter_context(program.own_hbase(scratch)).uri)
        try:
            if failed := run_rounds(flags, scratch, uris):
                raise AuditError(f"{failed} of {flags.rounds} rounds did harm")
        except Exception:
            kept = Path(tempfile.mkdtemp(prefix="coldbase-full-disk-failed."))
            for log in scratch.glob("*/mariadb.log"):
                shutil.copy(log, kept / f"{log.parent.name}.log")
            program.progress(f"The servers' logs are kept in {kept}")
            raise


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/full-disk", description=__doc__)
    parser.add_argument(
        "--rounds", type=program.positive, default=500, metavar="N", help="(default: %(default)s)"
    )
    parser.add_argument(
        "--kinds",
        type=kinds_matching,
        default=KINDS,
        metavar="PATTERNS",
        help="only these kinds of work, as in 'rotate-*,alter-*-plain' (default: all)",
    )
    parser.add_argument("--list", action="store_true", help="print the kinds, and do nothing else")
    parser.add_argument("--store", choices=["embedded", "hbase", "both"], default="both")
    parser.add_argument("--binlog", choices=["off", "on", "both"], default="both")
    parser.add_argument("--hbase-uri", metavar="URI", help="use this cluster, and start none")
    parser.add_argument(
        "--wait",
        type=program.positive,
        default=1,
        metavar="SECONDS",
        help="kill a server that still waits for space this long after it was freed; MariaDB tries"
        " again after 60 (default: %(default)s)",
    )
    program.add_seed_flag(parser, "of the kinds, the moments and the space that is left")
    flags = parser.parse_args()
    if flags.list:
        print("\n".join(kind.name for kind in flags.kinds))
        return 0
    return program.run("full-disk", lambda scratch: work(flags, scratch))


if __name__ == "__main__":
    sys.exit(main())
