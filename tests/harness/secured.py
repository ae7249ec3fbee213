"""An HBase with its own KDC and certificates, and ways to see what its clients send."""

import contextlib
import os
import socket
import subprocess
import threading
from unittest import mock

from harness.cell_tables import CELLS
from harness.hbase_command import HBaseCommand
from sandbox.servers import HBase

REALM = "COLDBASE.TEST"


class SecuredHBase(HBase):
    """`options` are those of `scripts/hbase up`. Its `uri` logs in as a superuser."""

    def __init__(self, directory, *options):
        super().__init__(directory)
        self._options = list(options)
        self.secrets = directory / "secrets"

    @contextlib.contextmanager
    def in_use(self):
        """Runs it. Meanwhile, new processes know its KDC and no other, and have no ticket."""
        settings = str(self.secrets / "krb5.conf")
        environment = {
            "KRB5_CONFIG": settings,
            "KRB5_KDC_PROFILE": settings,
            "KRB5CCNAME": f"FILE:{self.secrets}/tickets",
        }
        with mock.patch.dict(os.environ, environment), self:
            yield self

    def tool(self, path, *arguments):
        line = [self.secrets / "tools" / path, *arguments]
        subprocess.run(line, check=True, capture_output=True)

    def add_user(self, name, *options):
        """Gives its keytab. `options` are those of addprinc."""
        self.tool("sbin/kadmin.local", "addprinc", "-randkey", "+requires_preauth", *options, name)
        return self.new_key(name, self.secrets / f"{name.replace('/', '-')}.keytab")

    def new_key(self, name, keytab):
        self.tool("sbin/kadmin.local", "ktadd", "-k", keytab, name)
        return keytab

    def kinit(self, name, keytab, cache, *options):
        self.tool("bin/kinit", "-k", "-t", keytab, "-c", cache, *options, name)

    def tickets_issued(self, name, service="krbtgt"):
        lines = (self.directory / "kdc.log").read_text().splitlines()
        return sum("ISSUE" in line and f" {name}@{REALM} for {service}/" in line for line in lines)


def changed(uri, **parameters):
    """The URI with those parameters. None removes one."""
    address, _, query = uri.partition("?")
    merged = dict(pair.split("=", 1) for pair in query.split("&") if pair) | parameters
    query = "&".join(f"{name}={value}" for name, value in merged.items() if value is not None)
    return f"{address}?{query}" if query else address


def lister(uri):
    """The cheapest command that logs in."""
    return HBaseCommand(uri, "namespace", "list")


def write_and_read(server):
    """Checks small and large calls and replies in both layouts. Leaves `packed` and `cells`."""
    db = server.fresh_database()
    db.run("CREATE TABLE hot (id INT PRIMARY KEY, v MEDIUMBLOB) ENGINE=InnoDB")
    sizes = [0, 1, 65_535, 65_536, 3_000_000, *range(500)]
    db.run_many("INSERT INTO hot VALUES (%s, %s)", list(enumerate(map(os.urandom, sizes))))
    db.run("SET GLOBAL hbase_cache_size = 0")
    for name, options in ("packed", "ENGINE=HBASE"), ("cells", CELLS):
        db.run(f"CREATE TABLE {name} (id INT PRIMARY KEY, v MEDIUMBLOB) {options}")
        db.run(f"INSERT INTO {name} SELECT * FROM hot")
        assert db.checksum(name) == db.checksum("hot")
    return db


class Relay:
    """A proxy in front of the master. Its `uri` sends the calls that find servers through it.

    `alter(bytes)` returns what the client gets in place of each piece that the master sends.
    """

    def __init__(self, rpc_uri, alter=bytes):
        address = rpc_uri.partition("?")[0]
        host, _, port = address.rpartition(":")
        self._master = ("127.0.0.1", int(port))
        self._alter = alter
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.uri = rpc_uri.replace(address, f"{host}:{self._listener.getsockname()[1]}")
        self.sent = bytearray()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._relay, args=[client], daemon=True).start()

    def _relay(self, client):
        with client, socket.create_connection(self._master) as master:
            replies = threading.Thread(target=_pump, args=[master, client, self._alter])
            replies.start()
            _pump(client, master, self._record)
            replies.join()

    def _record(self, data):
        self.sent += data
        return data


def _pump(source, target, through):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(through(data))
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)
