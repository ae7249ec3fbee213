"""ZooKeeper, two masters and two RegionServers, which can be killed and started one by one."""

import contextlib
import os
import select
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

from drivers.soak.proxy import HIDDEN_HOST, Proxy
from sandbox.servers import HBase

REGIONS_PROGRAM = Path(__file__).with_name("Regions.java")


class Process:
    """A pidfd, which unlike a pid is never reused. The caller need not be the parent."""

    def __init__(self, pid: int) -> None:
        self._handle = os.pidfd_open(pid)

    def __del__(self) -> None:
        os.close(self._handle)

    def runs(self) -> bool:
        return not select.select([self._handle], [], [], 0)[0]

    def send(self, number: signal.Signals) -> None:
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(self._handle, number)

    def kill(self) -> None:
        self.send(signal.SIGKILL)
        select.select([self._handle], [], [])

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self.send(signal.SIGSTOP)
        try:
            yield
        finally:
            self.send(signal.SIGCONT)


class Daemon:
    """One of HBase's processes, with its pid file and log where scripts/hbase has them."""

    def __init__(self, directory: Path, name: str, command: list[str]) -> None:
        self.name = name
        self.command = command
        self.process: Process | None = None
        self._pid_file = directory / f"{name}.pid"
        self._log = directory / f"{name}.log"
        self._log_start = 0
        self._child: subprocess.Popen[bytes] | None = None

    @classmethod
    def started_by(cls, hbase: HBase, name: str) -> "Daemon":
        pid = hbase.pid(name)
        command = Path(f"/proc/{pid}/cmdline").read_text().split("\0")[:-1]
        daemon = cls(hbase.directory, name, command)
        daemon.process = Process(pid)
        return daemon

    def clone(self, name: str, **properties: object) -> "Daemon":
        """Returns a daemon with the same command line, not yet started.

        Each of `properties` replaces a Java property: `master_port` sets coldbase.master.port.
        """
        directory = self._log.parent
        command = self.command
        for key, value in (properties | {"pid": directory / f"{name}.pid"}).items():
            option = f"-Dcoldbase.{key.replace('_', '.')}="
            command = [f"{option}{value}" if word.startswith(option) else word for word in command]
        return Daemon(directory, name, command)

    def runs(self) -> bool:
        return self.process is not None and self.process.runs()

    def start(self) -> None:
        """Call it on the main thread: the process ends with the thread that started it."""
        self.kill()
        with self._log.open("ab") as log:
            self._log_start = log.tell()
            self._child = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", *self.command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.process = Process(self._child.pid)
        self._pid_file.write_text(f"{self._child.pid}\n")

    def kill(self) -> None:
        if self.process:
            self.process.kill()
        if self._child:
            self._child.wait()

    def has_logged(self, words: str) -> bool:
        """Whether it runs, and has said this since it started."""
        if not self.runs():
            return False
        with self._log.open("rb") as log:
            log.seek(self._log_start)
            return words.encode() in log.read()


class Cluster:
    def __init__(self, hbase: HBase, proxy: Proxy) -> None:
        """`hbase` runs with one RegionServer. Call `start_missing` to start the rest."""
        self.hbase = hbase
        self.zookeeper = Daemon.started_by(hbase, "zookeeper")
        # HDFS is paused but never killed, because all of HBase would abort without its only
        # DataNode.
        self.hdfs = Daemon.started_by(hbase, "hdfs") if hbase.hdfs else None
        master = Daemon.started_by(hbase, "master")
        first = Daemon.started_by(hbase, "regionserver-1")
        # The file lists the ports of ZooKeeper and the master, and then ports reserved for
        # RegionServers. The third of those is free for the second master.
        ports = [int(port) for port in (hbase.directory / "ports").read_text().split()[2:5]]

        first.kill()
        first.command.insert(-1, f"-Dhbase.regionserver.ipc.address={HIDDEN_HOST}")
        self.region_servers = [first, first.clone("regionserver-2", regionserver_port=ports[1])]
        self.masters = [master, master.clone("master-2", master_port=ports[2])]
        self.daemons = [self.zookeeper, *self.masters, *self.region_servers]
        for port in ports[:2]:
            proxy.listen(port)

    def active_master(self) -> Daemon | None:
        ready = "Master has completed initialization"
        return next((master for master in self.masters if master.has_logged(ready)), None)

    def start_missing(self) -> bool:
        """Starts each process that is not running, and returns whether the cluster is ready.

        A process may have exited by itself, for example after losing its ZooKeeper session.
        """
        for daemon in self.daemons:
            if not daemon.runs():
                daemon.start()
        active = self.active_master()
        return (
            active is not None
            and all(m is active or m.has_logged("Adding backup master") for m in self.masters)
            and all(server.has_logged("Serving as") for server in self.region_servers)
        )


@contextlib.contextmanager
def cluster_behind(proxy: Proxy, directory: Path, *, hdfs: bool) -> Iterator[Cluster]:
    with HBase(directory, region_servers=1, hdfs=hdfs) as hbase:
        cluster = Cluster(hbase, proxy)
        try:
            yield cluster
        finally:
            for daemon in cluster.daemons:
                daemon.kill()
