"""The comparison's flags, and its report."""

import argparse
import sys
from collections import Counter
from pathlib import Path

from drivers import sqoop
from drivers.sqoop import cases, cells
from drivers.sqoop.values import Reason
from sandbox import program
from sandbox.errors import SandboxError
from sandbox.servers import MariaDb


def compare(options: argparse.Namespace, scratch: Path) -> None:
    if not options.no_build:
        program.build()
    with (
        program.own_hbase(scratch) as hbase,
        MariaDb(scratch / "mariadb", options=cases.SERVER_OPTIONS) as server,
        server.connect() as db,
    ):
        cases.create_tables(db)
        program.progress("Importing with Sqoop (the first time, this downloads it)")
        theirs = cells.by_sqoop(server, hbase)
        if options.record:
            cells.save(theirs, options.record)
        program.progress("Importing with coldbase")
        ours = cells.by_coldbase(server, hbase)
    if complaints := cells.complaints(theirs, ours):
        raise SandboxError("\n".join(["these cells are not as expected:", *complaints]))

    listed = Counter(reason for case in cases.CASES for reason, _ in case.differences.values())
    equal = sum(map(len, ours.values())) - listed.total()
    print(f"In {len(cases.CASES)} imports, {equal} cells are Sqoop's. These differ, as Sqoop")
    for reason in Reason:
        print(f"{listed[reason]:4}  {reason.value}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/compare-sqoop", description=sqoop.__doc__)
    parser.add_argument(
        "--record",
        type=Path,
        metavar="FILE",
        help="also keep Sqoop's cells, as the tests do in tests/fixtures/sqoop-cells.jsonl",
    )
    parser.add_argument("--no-build", action="store_true", help="compare what is built already")
    options = parser.parse_args()
    return program.run("compare-sqoop", lambda scratch: compare(options, scratch))


if __name__ == "__main__":
    sys.exit(main())
