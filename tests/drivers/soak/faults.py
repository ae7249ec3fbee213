"""The faults. One thread injects them into HBase, and another into MariaDB and its network."""

import random
import time
from collections import Counter
from collections.abc import Callable
from functools import partial

from drivers.soak.clients import RunState
from drivers.soak.cluster import REGIONS_PROGRAM, Cluster, Daemon, Process
from drivers.soak.proxy import NetworkFault, Proxy
from sandbox import program
from sandbox.errors import AuditError

TIMEOUT_SECONDS = 3  # The servers' hbase_timeout. Faults last both less and more than this.
LONGEST_FAULT_SECONDS = 5
# ZooKeeper ends the session of a process that is silent for 10 seconds, and a third of that time
# may have passed before a pause begins. HDFS then locks the process out of its write-ahead log. A
# local disk does not, so the process could wake and acknowledge writes that are lost. On a local
# disk, a master or RegionServer is therefore killed after any longer pause.
LONGEST_SAFE_PAUSE_SECONDS = 6
SHARE_OF_ENDLESS_PAUSES = 0.25
ENDLESS_PAUSE_SECONDS = 15

Fault = Callable[[], bool]  # Returns False if the fault could not be injected.


class FaultInjector:
    """Injects its faults in shuffled rounds, each only after both servers have committed again."""

    def __init__(self, state: RunState, seed: float) -> None:
        self.state = state
        self.random = random.Random(seed)
        self.done: Counter[str] = Counter()

    def faults(self) -> dict[str, Fault]:
        raise NotImplementedError

    def is_healthy(self) -> bool:
        raise NotImplementedError

    def length(self) -> float:
        return self.random.uniform(0.2, LONGEST_FAULT_SECONDS)

    def run(self, enough: Callable[[], bool], longest_rest_seconds: float) -> None:
        """Runs until there has been one fault of each kind and `enough` returns true."""
        faults = self.faults()
        while True:
            for name in self.random.sample(sorted(faults), len(faults)):
                self.state.stopping.wait(self.random.uniform(0, longest_rest_seconds))
                self.await_recovery()
                if enough() and len(self.done) == len(faults):
                    return
                program.progress(f"{time.strftime('%T')} {name}")
                self._inject(name, faults[name])

    def _inject(self, name: str, fault: Fault) -> None:
        self.state.wait_until(f"a chance to {name}", lambda: self.is_healthy() and fault())
        self.done[name] += 1

    def await_recovery(self) -> None:
        events = [f"transfers on server {n + 1}" for n in range(len(self.state.servers))]
        before = [self.state.counts[event] for event in events]
        self.state.wait_until(
            "a commit on each server",
            lambda: (
                self.is_healthy()
                and all(
                    self.state.counts[event] > n for event, n in zip(events, before, strict=True)
                )
            ),
        )


class HBaseFaults(FaultInjector):
    def __init__(self, state: RunState, seed: float, cluster: Cluster, namespace: str) -> None:
        super().__init__(state, seed)
        self._cluster = cluster
        self._namespace = namespace

    def is_healthy(self) -> bool:
        return self._cluster.start_missing()

    def faults(self) -> dict[str, Fault]:
        cluster = self._cluster
        victims: dict[str, Callable[[], Daemon | None]] = {
            "ZooKeeper": lambda: cluster.zookeeper,
            "the active master": cluster.active_master,
            "a RegionServer": lambda: self.random.choice(cluster.region_servers),
        }
        return {
            **{f"kill {name}": partial(self._kill, pick) for name, pick in victims.items()},
            **{f"pause {name}": partial(self._pause, pick) for name, pick in victims.items()},
            **({"pause HDFS": partial(self._pause, lambda: cluster.hdfs)} if cluster.hdfs else {}),
            **{
                f"{verb} a region": partial(self._change_region, verb) for verb in ("split", "move")
            },
        }

    def _kill(self, pick: Callable[[], Daemon | None]) -> bool:
        if not (daemon := pick()):
            return False
        daemon.kill()
        time.sleep(self.length())
        return True

    def _pause(self, pick: Callable[[], Daemon | None]) -> bool:
        if not (daemon := pick()) or not daemon.process:
            return False
        cluster = self._cluster
        has_session = daemon not in (cluster.zookeeper, cluster.hdfs)
        endless = has_session and self.random.random() < SHARE_OF_ENDLESS_PAUSES
        start = time.monotonic()
        with daemon.process.paused():
            time.sleep(ENDLESS_PAUSE_SECONDS if endless else self.length())
            expired = has_session and time.monotonic() - start > LONGEST_SAFE_PAUSE_SECONDS
            if expired and not cluster.hdfs:
                daemon.kill()
        if expired and cluster.hdfs:
            self.state.count_event("processes that woke after losing their session")
        return True

    def _change_region(self, verb: str) -> bool:
        seed = str(self.random.getrandbits(48))
        return bool(self._cluster.hbase.java(REGIONS_PROGRAM, verb, self._namespace, seed))


class MariaDbFaults(FaultInjector):
    def __init__(self, state: RunState, seed: float, proxy: Proxy) -> None:
        super().__init__(state, seed)
        self._proxy = proxy
        self._processes = [Process(server.pid) for server in state.servers]

    def is_healthy(self) -> bool:
        for number, process in enumerate(self._processes, 1):
            if not process.runs():
                raise AuditError(f"server {number} has crashed")
        return True

    def faults(self) -> dict[str, Fault]:
        numbers = range(len(self._processes))
        return {
            **{f"kill server {n + 1}": partial(self._kill, n) for n in numbers},
            **{f"pause server {n + 1}": partial(self._pause, n) for n in numbers},
            **{
                t.name.lower().replace("_", " "): partial(self._disturb_network, t)
                for t in NetworkFault
            },
        }

    def _kill(self, number: int) -> bool:
        server = self.state.servers[number]
        server.kill9()
        time.sleep(self.length())
        server.start()
        self._processes[number] = Process(server.pid)
        return True

    def _pause(self, number: int) -> bool:
        with self._processes[number].paused():
            time.sleep(self.length())
        return True

    def _disturb_network(self, fault: NetworkFault) -> bool:
        with self._proxy.injecting(fault, self.random.choice([0.05, 0.3, 1])) as injected:
            time.sleep(self.length())
        return injected.is_set()
