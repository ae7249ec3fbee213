"""An unchanged Zabbix server works on history tables that are tiered and mostly cold.

Zabbix stores ninety days of one item's values, and all but the last week is moved while it runs.
After a restart, it must add up cold values rightly, merge a late value into a cold trend, and
delete the cold values that have expired.
"""

import argparse
import gzip
import json
import os
import random
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sandbox import program, tiered
from sandbox.command import Coldbase
from sandbox.errors import AuditError, SandboxError
from sandbox.servers import MariaDb, client_options
from sandbox.session import Session

DATABASE = "zabbix"
TABLES = [f"history{kind}" for kind in ("", "_uint", "_str", "_text", "_log")]
TABLES += ["trends", "trends_uint"]
HOST, SALES, TOTAL = 900_000, 900_001, 900_002
HOUR, DAY = 3600, 86_400
WAIT_SECONDS = 120
# Zabbix only receives values here, and contacts nothing.
IDLE_PROCESSES = ["Pollers", "PollersUnreachable", "Pingers", "Discoverers", "HTTPPollers"]


def free_address() -> tuple[str, int]:
    """Zabbix takes no port above 32767, which is where the kernel's own choices lie."""
    while True:
        address = "127.0.0.1", random.randrange(20_000, 32_768)
        with suppress(OSError), socket.create_server(address):
            return address


class Zabbix:
    def __init__(self, package: Path, server: MariaDb, directory: Path) -> None:
        self._server = server
        self._package = package
        self.log = directory / "zabbix.log"
        self.log.touch()
        self._address = free_address()
        login = client_options(server.directory)
        settings = {
            "DBName": DATABASE,
            "DBUser": login["user"],
            "DBPassword": login["password"],
            "DBSocket": login["socket"],
            "ListenIP": self._address[0],
            "ListenPort": self._address[1],
            "LogFile": self.log,
            "PidFile": directory / "zabbix.pid",
            "SocketDir": directory,
            "AllowRoot": 1,
            "AllowUnsupportedDBVersions": 1,  # Zabbix 6.0.14 is older than MariaDB 10.11.
        } | {f"Start{name}": 0 for name in IDLE_PROCESSES}
        config = directory / "zabbix.conf"
        config.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        self._command = [str(package / "usr/sbin/zabbix_server"), "--config", str(config)]

    def create_database(self) -> None:
        with self._server.connect() as db:
            db.run(f"CREATE DATABASE {DATABASE} COLLATE utf8mb4_bin")
        for name in ("schema", "images", "data"):
            path = self._package / f"usr/share/zabbix-server-mysql/{name}.sql.gz"
            client = self._server.command_line("sql", f"--database={DATABASE}")
            subprocess.run(client, input=gzip.decompress(path.read_bytes()), check=True)

    @contextmanager
    def running(self) -> Iterator[None]:
        line = [*self._command, "--foreground"]
        with subprocess.Popen(line, stdout=subprocess.DEVNULL) as process:
            try:
                self.wait_until("Zabbix listens", lambda: process.poll() or self._listens())
                if process.returncode:
                    raise SandboxError(f"Zabbix did not start:\n{self.log.read_text()[-3000:]}")
                yield
            finally:
                process.terminate()

    def send(self, values: dict[int, int]) -> None:
        """Sends values of the item `sales`, by their times, as zabbix_sender does."""
        data = [
            {"host": "shop", "key": "sales", "value": str(value), "clock": clock, "ns": 0}
            for clock, value in values.items()
        ]
        request = json.dumps({"request": "sender data", "data": data}).encode()
        with socket.create_connection(self._address) as link, link.makefile("rb") as reply:
            link.sendall(b"ZBXD\x01" + struct.pack("<Q", len(request)) + request)
            answer = reply.read()
        if f"processed: {len(values)}; failed: 0;".encode() not in answer:
            raise SandboxError(f"Zabbix refused values: {answer!r}")

    def run_housekeeper(self) -> None:
        line = [*self._command, "--runtime-control", "housekeeper_execute"]
        subprocess.run(line, stdout=subprocess.DEVNULL, check=True)
        self.wait_until("housekeeping", lambda: "housekeeper [deleted" in self.log.read_text())

    def wait_until(self, what: str, holds: Callable[[], object]) -> None:
        deadline = time.monotonic() + WAIT_SECONDS
        while not holds():
            if time.monotonic() > deadline:
                raise AuditError(f"waited in vain for: {what}\n{self.log.read_text()[-3000:]}")
            time.sleep(0.2)

    def _listens(self) -> bool:
        with socket.socket() as link:
            return link.connect_ex(self._address) == 0


def add_items(db: Session) -> None:
    """Adds an item that receives values, and a disabled item that adds them up."""
    db.run("UPDATE hosts SET status = 1 WHERE status = 0")  # Disables the preset hosts.
    db.run("SET sql_mode = ''")  # The text columns have no defaults.
    db.run(f"INSERT INTO hosts (hostid, host, name) VALUES ({HOST}, 'shop', 'shop')")
    db.run(
        "INSERT INTO items (itemid, hostid, type, key_, value_type, history, delay, params, status)"
        f" VALUES ({SALES}, {HOST}, 2, 'sales', 3, '91d', '0', '', 0),"
        f" ({TOTAL}, {HOST}, 15, 'total', 0, '1d', '2s', 'sum(//sales, 100d)', 1)"
    )
    db.run(f"INSERT INTO item_rtdata (itemid) VALUES ({SALES}), ({TOTAL})")


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise AuditError(f"{what} should be {wanted!s:.200}, and is {found!s:.200}")
    print(f"Checked: {what}.", flush=True)


def try_zabbix(zabbix: Zabbix, db: Session, coldbase: Coldbase) -> None:
    def stored() -> dict[int, int]:
        return dict(db.rows(f"SELECT clock, value FROM history_uint WHERE itemid = {SALES}"))

    def send(more: dict[int, int]) -> None:
        values.update(more)
        zabbix.send(more)
        zabbix.wait_until("the values to be stored", lambda: stored() == values)

    now = int(time.time()) // HOUR * HOUR
    values: dict[int, int] = {}
    # The housekeeper deletes at most four hours of values in one run.
    expiry = now - 90 * DAY
    expired = {expiry - HOUR - 60 * n: n for n in range(60, 0, -1)}
    with zabbix.running():
        send(expired | {clock: clock % 997 for clock in range(expiry + 2 * HOUR, now, 300)})
        for table in TABLES:
            name = f"{DATABASE}.{table}"
            coldbase.run("tier", name, "--execute")
            coldbase.run("archive", name, "--where", f"clock < {now - 7 * DAY}", "--execute")
        expect("the history, after the move", stored(), values)
    for table in ("history_uint", "trends_uint"):
        hot, cold = (tiered.rows_in(db, table, tier) for tier in ("hot", "cold"))
        expect(f"that {table} is mostly cold ({cold:,} rows, and {hot:,} hot)", cold > hot, True)

    db.run(f"UPDATE items SET history = '90d' WHERE itemid = {SALES}")
    db.run(f"UPDATE items SET status = 0 WHERE itemid = {TOTAL}")
    late_hour = now - 30 * DAY
    with zabbix.running():
        totals = f"SELECT value FROM history WHERE itemid = {TOTAL} ORDER BY clock LIMIT 1"
        zabbix.wait_until("a calculated value", lambda: db.rows(totals))
        expect("Zabbix's sum of all values", db.value(totals), sum(values.values()))
        send({late_hour + 1: 5000})
        send({now: 1})
        zabbix.run_housekeeper()
    kept = {clock: value for clock, value in values.items() if clock not in expired}
    expect(f"the history, after housekeeping deleted {len(expired)} cold values", stored(), kept)
    trend = f"SELECT num, value_max FROM trends_uint WHERE itemid = {SALES} AND clock = {late_hour}"
    expect("the cold trend that got a late value", db.rows(trend), [(HOUR // 300 + 1, 5000)])
    failures = [line for line in zabbix.log.read_text().splitlines() if "query failed" in line]
    expect("that Zabbix logged no failed query", failures, [])


def work(options: argparse.Namespace, scratch: Path) -> None:
    with program.chosen_server(scratch, options, "zabbix", []) as server:
        zabbix = Zabbix(Path(os.environ["COLDBASE_ZABBIX_DIR"]), server, scratch)
        program.progress("Creating Zabbix's database")
        zabbix.create_database()
        with server.connect(DATABASE) as db:
            add_items(db)
            try_zabbix(zabbix, db, Coldbase(server.directory / "client.cnf"))


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/zabbix", description=__doc__)
    program.add_store_flags(parser)
    options = parser.parse_args()
    return program.run("zabbix", lambda scratch: work(options, scratch))


if __name__ == "__main__":
    sys.exit(main())
