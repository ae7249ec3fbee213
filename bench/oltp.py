"""Runs sysbench on the HBASE engine: a long mixed load, then single-row inserts beside InnoDB."""

import argparse
import statistics
import sys
from pathlib import Path

from bench.sysbench import CLIENTS, Sysbench
from sandbox import program
from sandbox.servers import MariaDb

INSERT_ROUNDS = 3
INSERT_SECONDS = 8
PERIODS = 10


def compare_inserts(server: MariaDb) -> None:
    tests = {name: Sysbench(server, "oltp_insert", name, 1) for name in ("InnoDB", "HBASE")}
    rates: dict[str, list[float]] = {name: [] for name in tests}
    for number in range(1, INSERT_ROUNDS + 1):
        program.progress(f"Inserting single rows, round {number} of {INSERT_ROUNDS}")
        for name, test in tests.items():
            rates[name].append(test.run(INSERT_SECONDS, 1)[0].transactions_per_second)
    innodb, hbase = (statistics.median(rates[name]) for name in tests)
    print(
        f"{CLIENTS} clients inserting single rows: InnoDB {innodb:,.0f} a second, "
        f"HBASE {hbase:,.0f} ({hbase / innodb:.2f}×).\n"
    )


def mixed_load(server: MariaDb, seconds: int, rows: int) -> None:
    program.progress(f"Running oltp_read_write for {seconds} seconds")
    periods = Sysbench(server, "oltp_read_write", "HBASE", rows).run(seconds, PERIODS)
    print(f"`oltp_read_write` on {rows:,} rows, {CLIENTS} clients, by tenth of {seconds} s:\n")
    print("| transactions/s | 95th percentile | deadlocks/s | resident | cache | memory tables |")
    print("| --- | --- | --- | --- | --- | --- |")
    for period in periods:
        print(
            f"| {period.transactions_per_second:,.0f} | {period.p95_ms:.0f} ms "
            f"| {period.deadlocks_per_second:.2f} | {period.resident_mb:.0f} MB "
            f"| {period.cache_mb:.0f} MB | {period.memtables_mb:.0f} MB |"
        )


def measure(options: argparse.Namespace, scratch: Path) -> None:
    with program.built_server(scratch, True, ["--innodb-flush-log-at-trx-commit=1"]) as server:
        mixed_load(server, options.seconds, options.rows)
        print()
        compare_inserts(server)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/oltp", description=__doc__)
    parser.add_argument("--seconds", type=program.positive, default=300, help="of the mixed load")
    parser.add_argument("--rows", type=program.positive, default=100_000, help="in its table")
    options = parser.parse_args()
    return program.run("oltp", lambda scratch: measure(options, scratch))


if __name__ == "__main__":
    sys.exit(main())
