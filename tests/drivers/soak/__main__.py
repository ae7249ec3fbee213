"""Two MariaDB servers share a namespace on a cluster with a backup master and two RegionServers.

Clients move money, load rows and run DDL on both. Meanwhile every kind of process is killed and
paused, regions split and move, and a proxy drops and delays calls. No acknowledged commit may be
lost, none may show in part, no read may be stale, and in the end no block may be left over.
"""

import argparse
import random
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from drivers import binary_log
from drivers.soak import faults, leaks
from drivers.soak.clients import RunState
from drivers.soak.cluster import Cluster, cluster_behind
from drivers.soak.proxy import Proxy
from drivers.soak.workload import Workload
from sandbox import program
from sandbox.servers import MariaDb

NAMESPACE = "soak"
# Buffers are small and delays short, so that flushes, compaction and garbage collection run all the
# time.
SETTINGS = [
    f"--hbase-namespace={NAMESPACE}",
    "--hbase-shared=ON",
    f"--hbase-timeout={faults.TIMEOUT_SECONDS}",
    "--hbase-lock-wait-timeout=3",
    "--hbase-write-buffer-size=64K",
    "--hbase-memory-table-size=256K",
    "--hbase-cache-size=256K",
    "--hbase-page-size=1K",
    "--hbase-reclaim-delay=3",
    "--hbase-drop-retention=10",
    "--lock-wait-timeout=5",
]
# For the final check for leaks, garbage is collected at once. The long timeout keeps a busy machine
# from failing that check.
SETTINGS_AT_THE_END = [
    "--hbase-reclaim-delay=0",
    "--hbase-orphan-retention=0",
    "--hbase-drop-retention=0",
    "--hbase-timeout=300",
]


def inject_faults(
    options: argparse.Namespace, state: RunState, cluster: Cluster, proxy: Proxy
) -> Counter[str]:
    """Injects faults until there have been enough, and returns their counts by kind.

    Every process is running again when it returns.
    """
    chance = random.Random(options.seed)
    hbase = faults.HBaseFaults(state, chance.random(), cluster, NAMESPACE)
    mariadb = faults.MariaDbFaults(state, chance.random(), proxy)
    end = time.monotonic() + 60 * options.minutes
    stop_faults = threading.Event()

    def enough() -> bool:
        done = hbase.done.total() + mariadb.done.total()
        return bool(time.monotonic() >= end and done >= options.faults)

    mariadb_thread = state.spawn(
        "MariaDB faults", lambda: mariadb.run(stop_faults.is_set, options.rest)
    )
    try:
        hbase.run(enough, options.rest)
        stop_faults.set()
        state.wait_until(
            "the last fault", lambda: hbase.is_healthy() and not mariadb_thread.is_alive()
        )
    except BaseException as error:
        # The other thread may be starting a server, which must not outlive this program.
        state.fail(error)
        mariadb_thread.join()
        # If a server has crashed, report the crash, because it explains any other error.
        mariadb.is_healthy()
        raise
    state.stop()
    mariadb.is_healthy()
    return hbase.done + mariadb.done


def check_at_rest(state: RunState, cluster: Cluster, workload: Workload) -> None:
    workload.audit()
    workload.create_and_drop_table()
    # A server sweeps the store for orphaned blocks when it starts, and otherwise only once an hour.
    # So the servers are restarted before the check for leaks.
    generation = leaks.take_inventory(cluster.hbase, NAMESPACE).generation
    for server in state.servers:
        server.restart(*SETTINGS_AT_THE_END)
    workload.audit()
    with state.servers[0].connect() as db:
        runs = leaks.require_no_leak(cluster.hbase, NAMESPACE, db, generation)
        state.count_event("runs in HBase at the end, all in use", runs)
        workload.drop(db)
        leaks.require_no_leak(cluster.hbase, NAMESPACE, db, generation)


def soak(options: argparse.Namespace, scratch: Path) -> None:
    program.progress(f"Seed {options.seed}. Starting HBase (the first time, this downloads it)")
    with ExitStack() as stack:
        proxy = stack.enter_context(Proxy(options.seed, faults.LONGEST_FAULT_SECONDS))
        cluster = stack.enter_context(cluster_behind(proxy, scratch / "hbase", hdfs=options.hdfs))
        cluster.start_missing()
        # With a binary log a commit has two phases, and without one it has one.
        servers = [
            stack.enter_context(MariaDb(scratch / name, cluster.hbase.uri, [*SETTINGS, *more]))
            for name, more in [("server-1", binary_log.OPTIONS), ("server-2", [])]
        ]
        state = RunState(servers)
        state.wait_until("the cluster to start", cluster.start_missing)
        workload = Workload(state, options.seed)
        start = time.monotonic()
        workload.start()
        done = inject_faults(options, state, cluster, proxy)
        minutes = (time.monotonic() - start) / 60
        check_at_rest(state, cluster, workload)
    print(
        f"{done.total()} faults in {minutes:.1f} minutes:"
        " no lost commit, no half commit, no stale read and no leaked block."
    )
    for counts in (done, state.counts):
        print("".join(f"\n{count:>9,}  {name}" for name, count in sorted(counts.items())))


def work(options: argparse.Namespace, scratch: Path) -> None:
    try:
        soak(options, scratch)
    except Exception:
        kept = Path(tempfile.mkdtemp(prefix="coldbase-soak-failed."))
        for directory in scratch.iterdir():
            shutil.move(directory, kept)
        program.progress(f"The servers' logs and files are kept in {kept}")
        raise


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument(
        "--minutes",
        type=program.positive,
        default=30,
        metavar="N",
        help="go on for at least this long (default: %(default)s)",
    )
    parser.add_argument(
        "--faults",
        type=program.positive,
        default=100,
        metavar="N",
        help="and until there have been this many (default: %(default)s)",
    )
    parser.add_argument(
        "--rest",
        type=program.positive,
        default=8,
        metavar="SECONDS",
        help="the longest wait between faults, in which loads and DDL get to their ends"
        " (default: %(default)s)",
    )
    parser.add_argument(
        "--hdfs",
        action="store_true",
        help="run HBase on HDFS, where a process may wake from a pause that cost it its session",
    )
    parser.add_argument(
        "--short", action="store_true", help="instead, stop after one fault of each kind"
    )
    program.add_seed_flag(parser, "of the statements and the faults, though not of their timing")
    options = parser.parse_args()
    if options.short:
        options.minutes = options.faults = options.rest = 0
    return program.run("soak", lambda scratch: work(options, scratch))


if __name__ == "__main__":
    sys.exit(main())
