"""Measures how far a history replica falls behind a primary that runs sysbench's oltp_insert."""

import argparse
import os
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.sysbench import Sysbench
from sandbox import history, program
from sandbox.errors import SandboxError
from sandbox.servers import MariaDb
from sandbox.session import Session

TABLE = "oltp_insert_innodb.sbtest1"
TIMEOUT_SECONDS = 600
PERIODS = 6


def lag_seconds(primary: Session, replica: Session) -> float:
    """The time that the replica needs to reach where the primary is now."""
    position = primary.value("SELECT @@gtid_binlog_pos")
    began = time.monotonic()
    if replica.value("SELECT MASTER_GTID_WAIT(%s, %s)", [position, TIMEOUT_SECONDS]) != 0:
        raise SandboxError("the replica has stopped, or is far behind")
    return time.monotonic() - began


def digest(db: Session) -> tuple[int, int]:
    return db.rows(f"SELECT COUNT(*), SUM(CRC32(CONCAT_WS(',', id, k, c, pad))) FROM {TABLE}")[0]


def follow(options: argparse.Namespace, primary: MariaDb, replica: MariaDb) -> None:
    inserts = Sysbench(primary, "oltp_insert", "InnoDB", 1)
    history.command_for(primary, replica).run("history", "setup", "--execute")
    program.progress(f"Inserting {options.rate:,} rows a second for {options.seconds} seconds")
    load_before = os.getloadavg()[0]
    lags = []
    with primary.connect() as source, replica.connect() as copy, ThreadPoolExecutor() as pool:
        running = pool.submit(inserts.run, options.seconds, PERIODS, f"--rate={options.rate}")
        while not running.done():
            lags.append(lag_seconds(source, copy))
            time.sleep(0.25)
        rate = statistics.mean(period.transactions_per_second for period in running.result())
        last = lag_seconds(source, copy)
        if (found := digest(copy)) != digest(source):
            raise SandboxError("the replica's rows differ from the primary's")
    print(f"The primary committed {rate:,.0f} rows a second, and the replica has all {found[0]:,}.")
    print(
        f"Its lag in {len(lags)} samples: median {statistics.median(lags):.2f} s, "
        f"longest {max(lags):.2f} s, and {last:.2f} s after the last insert."
    )
    print(
        f"Load average on {os.cpu_count()} cores: {load_before:.1f} before, "
        f"{os.getloadavg()[0]:.1f} at the end."
    )


def measure(options: argparse.Namespace, scratch: Path) -> None:
    with (
        program.chosen_server(scratch, options, "history", history.replica_options()) as replica,
        MariaDb(scratch / "primary", "", history.PRIMARY_OPTIONS) as primary,
    ):
        follow(options, primary, replica)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/replica-lag", description=__doc__)
    parser.add_argument("--seconds", type=program.positive, default=120, help="of inserting")
    parser.add_argument("--rate", type=program.positive, default=2000, help="rows a second")
    program.add_store_flags(parser)
    options = parser.parse_args()
    return program.run("replica-lag", lambda scratch: measure(options, scratch))


if __name__ == "__main__":
    sys.exit(main())
