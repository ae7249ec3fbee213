import stat
import subprocess
from pathlib import Path

import pymysql
import pytest

from harness.scripts import listening_hosts, processes_using, script
from sandbox.session import Session


@pytest.fixture
def directory(request, tmp_path):
    path = tmp_path / getattr(request, "param", "server")
    yield path
    script("mariadb", "down", path)


def up(directory, *arguments):
    result = script("mariadb", "up", directory, *arguments)
    assert result.returncode == 0, result.stderr


def sql(directory, statements):
    result = script("mariadb", "sql", directory, "-N", "-e", statements)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@pytest.mark.parametrize(
    "directory", ["a b #é", "x" * 120], ids=["odd name", "too long for a socket"], indirect=True
)
def test_a_restart_keeps_port_and_rows_and_down_leaves_nothing(directory):
    up(directory)
    port = sql(directory, "CREATE DATABASE d; CREATE TABLE d.t SELECT 7; SELECT @@port")
    up(directory)
    assert sql(directory, "SELECT *, @@port FROM d.t") == f"7\t{port}"
    assert processes_using(directory) == [int((directory / "pid").read_text())]
    socket = Path(sql(directory, "SELECT @@socket"))

    assert script("mariadb", "down", directory).returncode == 0
    assert processes_using(directory) == []
    assert socket.parent == directory or not socket.parent.exists()
    assert "is not running" in script("mariadb", "sql", directory).stderr


def test_a_restart_keeps_the_uri_until_told_otherwise(directory, hbase):
    up(directory, "--hbase-uri", hbase.uri, "--", "--hbase-namespace=restart_keeps_uri")
    up(directory, "--", "--hbase-namespace=restart_keeps_uri")
    assert sql(directory, "SELECT @@hbase_uri") == hbase.uri
    up(directory, "--hbase-uri", "")
    assert sql(directory, "SELECT @@hbase_uri") == ""


def test_the_port_is_on_loopback_and_needs_the_private_password(new_server):
    server = new_server()
    assert listening_hosts(server.pid) == {"127.0.0.1"}
    for secret in ("client.cnf", "password", "data"):
        assert stat.S_IMODE((server.directory / secret).stat().st_mode) & 0o077 == 0
    with server.connect() as db:
        address = {"host": "127.0.0.1", "port": db.value("SELECT @@port")}
    server.connect(unix_socket=None, **address).close()
    for user in ("root", "visitor"):
        with pytest.raises(pymysql.OperationalError, match="Access denied"):
            Session(user=user, **address)


def test_an_engine_that_cannot_load_fails_up(directory, tmp_path):
    plugin = tmp_path / "build/plugin/ha_hbase.so"
    plugin.parent.mkdir(parents=True)
    plugin.write_text("no library")
    result = script("mariadb", "up", directory, COLDBASE_BUILD_DIR=tmp_path / "build")
    assert result.returncode == 1
    assert "ha_hbase.so" in result.stderr
    assert processes_using(directory) == []


def test_a_stale_pid_file_does_not_stop_another_process(new_server):
    server = new_server()
    server.kill9()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        for action in (server.stop, server.start):
            (server.directory / "pid").write_text(f"{bystander.pid}\n")
            action()
            assert bystander.poll() is None
