"""Option files, with the mariadb client as the oracle.

Each program logs in with the same file, whose init-command records the account and the TLS version
of the session.
"""

import os
import socket
import subprocess
import threading
from contextlib import contextmanager

import pytest

from harness import packaged
from harness.certificates import self_signed
from harness.history_pair import running_pair
from harness.server import Server
from sandbox.command import BINARY
from sandbox.servers import client_options

PASSWORD = "s3 cr#t\\'"
WRITTEN = r'''"s3\scr#t\\\'"'''
RECORD = (
    "INSERT INTO logins.seen SELECT CURRENT_USER(), variable_value"
    " FROM information_schema.session_status WHERE variable_name = 'SSL_VERSION'"
)
REFUSED = set()


class Bench:
    def __init__(self, server, directory):
        self.server, self.directory = server, directory
        self.port = int(client_options(server.directory)["port"])
        self.db = server.connect()
        self.db.run("CREATE DATABASE logins")
        self.db.run("CREATE TABLE logins.seen (account TEXT, tls TEXT)")
        for user in ("first", "second"):
            self.db.run(f"GRANT ALL ON logins.* TO {user}@'%%' IDENTIFIED BY %s", [PASSWORD])
        self.errors = ""

    def file(self, lines="", name="my.cnf", port=None):
        path = self.directory / name
        path.write_text(
            f"[client]\nhost=127.0.0.1\nport={port or self.port}\nuser=first\npassword={WRITTEN}\n"
            f'init-command="{RECORD}"\n{lines.format(dir=self.directory)}\n'
        )
        return path

    def _logins(self, line, **options):
        self.db.run("DELETE FROM logins.seen")
        options = {"input": "", "start_new_session": True} | options
        self.errors = subprocess.run(line, capture_output=True, text=True, **options).stderr
        return {(user[:-2], tls) for user, tls in self.db.rows("SELECT * FROM logins.seen")}

    def client(self, *flags, **options):
        return self._logins([packaged.client(), *flags, "--execute=DO 1"], **options)

    def coldbase(self, *flags, **options):
        return self._logins([BINARY, *flags, "init", "logins"], **options)

    def both(self, *flags, **options):
        expected = self.client(*flags, **options)
        assert self.coldbase(*flags, **options) == expected, self.errors
        return expected


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    """Its server offers TLS, with the certificate server.pem."""
    directory = tmp_path_factory.mktemp("options")
    pem = self_signed(directory / "server.pem")
    self_signed(directory / "other.pem")
    (directory / "conf.d").mkdir()
    (directory / "conf.d/a.cnf").write_text("[client]\nuser=nobody\ntls-version=TLSv1.2\n")
    (directory / "conf.d/b.cnf").write_text("[Client] # capitals\nUSER = second # a comment\n")
    (directory / "conf.d/c.txt").write_text("[client]\nskip-ssl\n")
    options = [f"--ssl-cert={pem}", f"--ssl-key={pem.with_suffix('.key')}"]
    with Server(tmp_path_factory.mktemp("mariadb"), options=options) as server:
        yield Bench(server, directory)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("mariadb"), options=["--skip-ssl"]) as server:
        yield Bench(server, tmp_path_factory.mktemp("options"))


@pytest.mark.parametrize(
    "lines",
    [
        "",
        "ssl",
        "ssl=ON",
        "ssl=false",
        "skip-ssl",
        "disable_ssl",
        "skip-ssl=0",
        "loose-skip-ssl",
        "skip-ssl\nenable-ssl",
        "skip-ssl\nssl-ca={dir}/server.pem",
        "ssl-ca={dir}/other.pem\nskip-ssl",
        "ssl-ca={dir}/other.pem",
        "ssl-verify-server-cert",
        "loose-ssl_verify_server_cert=TRUE",
        "ssl-verify-server-cert\nssl-ca={dir}/server.pem",
        "ssl-verify-server-cert\nskip-ssl-verify-server-cert",
        "ssl-verify",
        "tls_version = 'TLSv1.2'",
        "max_allowed_packet=16M\nnet-buffer-length=1k\nconnect-timeout=1K",
        "max_allowed_packet=16Q",
        "compress\ndefault-character-set=latin1\nprotocol=tcp",
        "protocol=carrier-pigeon",
        "no-such-option",
        "loose-no-such-option=1",
        "skip-password",
        "port=seven",
        "[mysql]\nuser=second\nno-auto-rehash\nprompt=\\u>\\_\npager",
        "[mariadb-client]\nskip-ssl",
        "[client-mariadb]\nuser=second\n[client-server]\ntls-version=TLSv1.2",
        "[mysqldump]\nuser=second\nsingle-transaction\n[client_other]\nskip-ssl",
        "!include {dir}/conf.d/b.cnf",
        "!include {dir}/missing.cnf",
        "!includedir {dir}/conf.d",
        "!includedir {dir}/missing",
        "[client",
    ],
)
def test_a_file_means_what_it_does_to_the_client(bench, lines):
    bench.both(f"--defaults-file={bench.file(lines)}")
    assert "cr#t" not in bench.errors


def test_line_ends_and_byte_order_marks(bench):
    path = bench.file("user=second")
    text = path.read_text()
    path.write_text(text, newline="\r\n")
    assert bench.both(f"--defaults-file={path}") == {("second", "TLSv1.3")}
    path.write_text(text, encoding="utf-8-sig")
    assert bench.both(f"--defaults-file={path}") == REFUSED
    assert "byte order mark" in bench.errors


def test_which_files_and_groups_are_read(bench):
    second = {("second", "TLSv1.3")}
    named = f"--defaults-file={bench.file('[client_b]' + os.linesep + 'user=second')}"
    assert bench.both(named, env=os.environ | {"MYSQL_GROUP_SUFFIX": "_b"}) == second
    assert bench.both(named, "--defaults-group-suffix=_b") == second
    assert bench.both("--defaults-file=/dev/stdin", input=bench.file("user=second").read_text())

    home = os.environ | {"HOME": str(bench.directory)}
    bench.file("user=second # a comment", name=".my.cnf")
    assert bench.both(env=home) == second
    extra = f"--defaults-extra-file={bench.directory / 'conf.d/a.cnf'}"
    assert bench.both(extra, env=home) == {("second", "TLSv1.2")}

    own_group = bench.file("[coldbase]\nuser=second")
    assert bench.coldbase(f"--defaults-file={own_group}") == second


def test_a_password_without_a_value_is_asked_for(bench):
    path = bench.file("password")
    assert bench.coldbase(f"--defaults-file={path}", input=f"{PASSWORD}\n")


@pytest.mark.parametrize(
    ("lines", "tls"),
    [
        ("ssl-mode=DISABLED", ""),
        ("ssl_mode=preferred", "TLSv1.3"),
        ("loose-ssl-mode=REQUIRED", "TLSv1.3"),
        ("ssl-mode=VERIFY_CA\nssl-ca={dir}/server.pem", "TLSv1.3"),
        ("ssl-mode=VERIFY_IDENTITY\nssl-ca={dir}/server.pem", "TLSv1.3"),
    ],
)
def test_ssl_mode_is_as_for_the_client_of_mysql(bench, lines, tls):
    assert bench.coldbase(f"--defaults-file={bench.file(lines)}") == {("first", tls)}, bench.errors


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [
        ("ssl-mode=VERIFY_CA\nssl-ca={dir}/other.pem", "certificate"),
        ("ssl-mode=VERIFY_IDENTITY\nssl-ca={dir}/other.pem", "certificate"),
        ("ssl-mode=VERIFY_CA\nssl-ca={dir}/absent.pem", "/absent.pem cannot be read"),
        ("ssl-mode=VERIFY_IDENTITY", "set ssl-ca"),
        ("ssl-mode=STRICT", "`ssl-mode`"),
        ("ssl-verify-server-cert=yes", "`ssl-verify-server-cert`"),
        ("loose-tls-ciphersuites=TLS_AES_256_GCM_SHA384", "`loose-tls-ciphersuites`"),
        ("tls-version=1.3", "TLS versions"),
        ("pasword=hunter2", "`pasword`"),
        ("password hunter2", "`password`"),
    ],
)
def test_what_cannot_be_honoured_is_refused(bench, lines, complaint):
    assert bench.coldbase(f"--defaults-file={bench.file(lines)}") == REFUSED
    assert complaint in bench.errors
    assert "hunter2" not in bench.errors


def test_a_file_that_anyone_may_change_is_refused(bench):
    path = bench.file(name="open.cnf")
    path.chmod(0o666)
    assert bench.coldbase(f"--defaults-file={path}") == REFUSED
    assert "chmod o-w" in bench.errors


@pytest.mark.parametrize("lines", ["", "ssl", "ssl-verify-server-cert"])
def test_a_server_without_tls_is_treated_as_by_the_client(plain, lines):
    plain.both(f"--defaults-file={plain.file(lines)}")


@contextmanager
def listener_with_greeting_of(port, plugins):
    """Sends that server's greeting to one client. Gives its own port, and what the client sent."""
    with socket.create_connection(("127.0.0.1", port)) as real:
        greeting = bytearray(real.recv(4096))
    if not plugins:
        # CLIENT_PLUGIN_AUTH is bit 3 of the upper half of the capabilities.
        greeting[greeting.index(0, 5) + 19] &= ~8
    received = []

    def serve():
        with listener.accept()[0] as client:
            client.sendall(greeting)
            received.append(client.recv(4096))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        thread = threading.Thread(target=serve)
        thread.start()
        yield listener.getsockname()[1], received
        thread.join()


@pytest.mark.parametrize("plugins", [True, False])
@pytest.mark.parametrize("lines", ["ssl-mode=REQUIRED", "ssl-verify-server-cert"])
def test_where_tls_is_required_a_server_without_it_is_sent_nothing(plain, lines, plugins):
    with listener_with_greeting_of(plain.port, plugins) as (port, received):
        plain.coldbase(f"--defaults-file={plain.file(lines, port=port)}")
    assert received == [b""]
    assert "offers no TLS" in plain.errors


def test_a_history_replica_reaches_its_primary_with_the_files_tls(bench, tmp_path_factory):
    pem = bench.directory / "server.pem"
    key = pem.with_suffix(".key")
    tls = f"--ssl-cert={pem}", f"--ssl-key={key}", f"--ssl-ca={pem}"
    with running_pair(tmp_path_factory, "", both=tls) as pair:
        with pair.primary.fresh_database() as db:
            db.run("CREATE TABLE t (id INT PRIMARY KEY)")
            db.run("GRANT REPLICATION SLAVE ON *.* TO link@'%' IDENTIFIED BY 'x' REQUIRE X509")
        port = client_options(pair.primary.directory)["port"]
        link = bench.directory / "link.cnf"
        login = f"[client]\nhost=127.0.0.1\nport={port}\nuser=link\npassword=x\n"
        login += f"ssl-ca={pem}\nssl-cert={pem}\nssl-key={key}\n"
        setup = "history", "setup", f"--replication-defaults-file={link}", "--execute"
        link.write_text(login + "tls-version=TLSv1.3\n")
        assert "tls-version" in pair.coldbase.attempt(*setup).errors
        link.write_text(login)
        pair.coldbase.run(*setup)
        pair.coldbase.run("history", "check")
