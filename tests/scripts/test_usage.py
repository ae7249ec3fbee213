import re
import subprocess

import pytest

from harness.scripts import BUILD_DIR, script


@pytest.mark.parametrize(
    "name",
    [
        "bench",
        "build",
        "clean-root",
        "compare",
        "compare-sqoop",
        "demo",
        "full-disk",
        "fuzz",
        "hbase",
        "kill-test",
        "mariadb",
        "memory",
        "mysql",
        "oltp",
        "package",
        "reference",
        "replica-lag",
        "soak",
        "suites",
        "test",
        "zabbix",
    ],
)
def test_help_names_the_script(name):
    result = script(name, "--help")
    assert result.returncode == 0
    assert f"scripts/{name}" in result.stdout


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("bench --scale 0", "above 0"),
        ("bench --scale 0.5", "only tpch takes a fraction"),
        ("bench --only cells --embedded", "need a real HBase"),
        ("bench --only import --hbase-uri hbase+zk://127.0.0.1:1", "add --no-peers"),
        ("build fast", "unexpected argument: fast"),
        ("demo --rows 5 orders.tsv", "not allowed with"),
        ("full-disk --kinds sort", "no kind matches 'sort'"),
        ("hbase", "expected up, shell, java, sqoop, thrift or down"),
        ("hbase up", "needs a directory"),
        ("hbase up --region-servers 2", "needs a directory"),
        ("hbase up DIR --region-servers 0", "from 1 to 9"),
        ("hbase up DIR --region-servers", "from 1 to 9"),
        ("hbase up DIR --kerberos on", "takes authentication"),
        ("hbase up DIR --version 2.5 --tls", "has no TLS"),
        ("hbase down DIR now", "unexpected arguments: now"),
        ("hbase java DIR Missing.java", "needs a .java file"),
        ("hbase sqoop DIR", "needs a tool"),
        ("mariadb start DIR", "expected up, sql or down"),
        ("mariadb up DIR --hbase-uri", "needs a value"),
        ("mariadb up DIR --log-bin", "server options go after --"),
        ("mysql start DIR", "expected up, sql or down"),
        ("mysql up DIR --log-bin", "server options go after --"),
        ("suites rpl.rpl_sp", "no suite named rpl"),
        ("test everything", "no stage named everything"),
    ],
)
def test_wrong_usage_exits_2_and_creates_nothing(line, complaint, tmp_path):
    directory = tmp_path / "server"
    result = script(*(directory if word == "DIR" else word for word in line.split()))
    assert result.returncode == 2
    assert complaint in result.stderr
    assert not directory.exists()


@pytest.mark.parametrize("name", ["hbase", "mariadb", "mysql"])
def test_a_directory_with_other_files_is_left_alone(name, tmp_path):
    (tmp_path / "notes.txt").touch()
    for command, complaint in [("up", "holds other files"), ("down", "holds no ")]:
        result = script(name, command, tmp_path)
        assert result.returncode == 1
        assert complaint in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("arguments", "status", "output"),
    [
        (["--version"], 0, r"^coldbase \d+\.\d+\.\d+$"),
        (["--help"], 0, "Usage: coldbase"),
        (["--frobnicate"], 2, "--frobnicate"),
        ([], 2, "Usage: coldbase"),
        (["rotate", "--lock-wait=nan"], 2, "--lock-wait: it is not a number"),
        (["rotate", "--max-lag=NaN"], 2, "--max-lag: it is not a number"),
        (["archive", "a.b", "--where", "-price > 0", "--frobnicate"], 2, "expected: --frobnicate"),
    ],
)
def test_coldbase_exit_status(arguments, status, output):
    command = [BUILD_DIR / "bin/coldbase", *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == status
    assert re.search(output, result.stderr if status else result.stdout)
