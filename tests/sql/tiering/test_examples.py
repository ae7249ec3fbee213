"""The examples check their own results. Here they run, and their checks are shown to bite."""

import shlex
import shutil
import subprocess

import pytest

from harness.examples import EXAMPLES, run
from harness.shop import Shop
from sandbox.command import BINARY
from sandbox.servers import SCRIPTS


@pytest.mark.parametrize("name", ["disk-alarm", "monthly-orders", "completed-orders"])
def test_the_example_runs(name, hbase_uri, tmp_path):
    flags = ["--hbase-uri", hbase_uri] if hbase_uri else []
    result = run(EXAMPLES / name, tmp_path / "scratch", *flags)
    assert result.returncode == 0, result.stdout + result.stderr
    assert f"HBASE tables in {hbase_uri or 'the embedded store'}" in result.stderr
    assert result.stdout.splitlines()[-1].startswith("Checked: ")


def test_an_example_fails_if_one_value_differs(tmp_path):
    (tmp_path / "scripts").symlink_to(SCRIPTS)
    example = shutil.copytree(EXAMPLES, tmp_path / "examples") / "disk-alarm"
    with (example / "logs.sql").open("a") as sql:
        sql.write("UPDATE copy_2024 SET bytes = bytes + 1 WHERE id = 77;\n")
    result = run(example, tmp_path / "scratch")
    assert result.returncode == 1
    assert "access_log_2024 differs" in result.stderr


@pytest.mark.store("embedded")
def test_the_timer_runs_a_command_that_rotates(server, db, coldbase, policy, tmp_path):
    service = (EXAMPLES.parent / "packaging/coldbase-rotate.service").read_text()
    line = service.partition("ExecStart=")[2].splitlines()[0]

    shop = Shop(db, coldbase, policy).create(partitioning="")
    policy(name=shop.name, where="id < 3")
    shutil.copy(server.directory / "client.cnf", tmp_path)
    flags = [word.replace("/etc/coldbase", str(tmp_path)) for word in shlex.split(line)[1:]]
    subprocess.run([BINARY, *flags], check=True)
    shop.check(cold=[1, 2])
