"""What the programs share: flags, servers, messages, clean-up and exit status."""

import argparse
import secrets
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pymysql

from sandbox.errors import SandboxError
from sandbox.servers import SCRIPTS, HBase, MariaDb


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def positive(text: str) -> int:
    """An argparse type."""
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def add_seed_flag(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument(
        "--seed",
        type=positive,
        default=1 + secrets.randbelow(10**9),
        metavar="S",
        help=f"{meaning} (default: at random)",
    )


def add_store_flags(parser: argparse.ArgumentParser) -> None:
    """Adds the flags that `chosen_server` reads."""
    store = parser.add_mutually_exclusive_group()
    store.add_argument(
        "--embedded", action="store_true", help="use the embedded store in place of a real HBase"
    )
    store.add_argument("--hbase-uri", metavar="URI", help="use this cluster, and start none")


def parse_with_layout(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Adds --layout and --tiered to a parser that has the store's flags, and parses the line."""
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument(
        "--layout",
        choices=["packed", "cells"],
        default="packed",
        help="of the HBASE tables (default: %(default)s)",
    )
    kind.add_argument(
        "--tiered",
        dest="layout",
        action="store_const",
        const="tiered",
        help="use tiered InnoDB tables in place of HBASE tables, and keep moving their rows",
    )
    flags = parser.parse_args()
    if flags.layout == "cells" and flags.embedded:
        parser.error("--layout cells needs a real HBase; leave out --embedded")
    return flags


def build() -> None:
    if subprocess.run([SCRIPTS / "build"]).returncode != 0:
        raise SandboxError("the build failed; see above")


@contextmanager
def own_hbase(scratch: Path, kind: type[HBase] = HBase) -> Iterator[HBase]:
    progress("Starting HBase (the first time, this downloads it)")
    with kind(scratch / "hbase") as hbase:
        yield hbase


@contextmanager
def chosen_server(
    scratch: Path, flags: argparse.Namespace, name: str, options: Sequence[str]
) -> Iterator[MariaDb]:
    """Runs MariaDB on the store that the flags choose, in a new namespace called after `name`."""
    with ExitStack() as stack:
        uri, namespace = flags.hbase_uri or "", f"{name}_{secrets.token_hex(5)}"
        if uri:
            progress(f"Using the namespace {namespace}, which stays in the cluster")
        elif not flags.embedded:
            uri = stack.enter_context(own_hbase(scratch)).uri
        settings = [*options, f"--hbase-namespace={namespace}"]
        yield stack.enter_context(MariaDb(scratch / "mariadb", uri, settings))


@contextmanager
def built_server(scratch: Path, on_hbase: bool, options: Sequence[str] = ()) -> Iterator[MariaDb]:
    """Builds the engine, and runs MariaDB with it, on a real HBase if asked."""
    build()
    with ExitStack() as stack:
        uri = ""
        if on_hbase:
            uri = stack.enter_context(own_hbase(scratch)).uri
        yield stack.enter_context(MariaDb(scratch / "mariadb", uri, options))


def run(name: str, work: Callable[[Path], None]) -> int:
    """Gives `work` a scratch directory, and returns the exit status."""
    # By default these signals end Python at once, which would leave the servers running.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory(prefix=f"coldbase-{name}.") as scratch:
            work(Path(scratch))
    except (SandboxError, OSError, pymysql.Error) as error:
        progress(f"{name}: {error}")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
