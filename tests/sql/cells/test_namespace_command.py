"""`coldbase namespace`, checked against the stock shell."""

import socket
from types import SimpleNamespace

import pytest

from harness.hbase_command import HBaseCommand
from harness.server import unique_name

MAX_TABLES = "hbase.namespace.quota.maxtables"
ONLY_PLANNED = "Nothing was changed. Add --execute to do this.\n"


@pytest.fixture(scope="module")
def do(hbase):
    verbs = ["list", "create", "describe", "alter", "drop"]
    return SimpleNamespace(**{verb: HBaseCommand(hbase.uri, "namespace", verb) for verb in verbs})


def test_a_namespace_is_made_changed_and_dropped_only_with_execute(do, shell):
    name = unique_name("made")

    def listed():
        return name in do.list.run().output.splitlines()

    def properties():
        return do.describe.run(name, "--json").json()["properties"]

    create = [name, "--set", f"{MAX_TABLES}=2", "--set", "owner=a=b,c"]
    assert do.create.run(*create).output == (
        f"{name}: would create the namespace\n{name}: would set {MAX_TABLES}=2\n"
        f"{name}: would set owner=a=b,c\n{ONLY_PLANNED}"
    )
    assert not listed()
    assert do.create.run(*create, "--execute").output.startswith(f"{name}: done: create")
    assert name in do.list.run("--json").json()["namespaces"]
    assert f"{MAX_TABLES} => '2'" in shell.run(f"describe_namespace '{name}'")
    assert "already exists" in do.create.refusal(name)

    alter = [name, "--unset", MAX_TABLES, "--set", "team=x", "--json"]
    steps = [
        {"action": "set", "subject": "team", "value": "x"},
        {"action": "unset", "subject": MAX_TABLES, "value": None},
    ]
    assert do.alter.run(*alter).json() == {"ok": True, "executed": False, "steps": steps}
    assert properties() == {MAX_TABLES: "2", "owner": "a=b,c"}
    executed = do.alter.run(*alter, "--execute").json()
    assert executed == {"ok": True, "executed": True, "steps": steps}
    assert properties() == {"owner": "a=b,c", "team": "x"}
    assert do.alter.run(*alter[:-1], "--execute").output == "Nothing to do.\n"

    assert do.drop.run(name).output == f"{name}: would drop the namespace\n{ONLY_PLANNED}"
    assert listed()
    do.drop.run(name, "--execute")
    assert not listed()
    for command, flags in [(do.describe, []), (do.alter, ["--set=a=b"]), (do.drop, [])]:
        assert f"has no namespace {name}" in command.refusal(name, *flags)


def test_one_that_holds_a_table_is_not_dropped(do, shell):
    name = unique_name("full")
    shell.run(f"create_namespace '{name}', {{'a' => 'b'}}; create '{name}:kept', 'f'")
    for flags in [], ["--execute"]:
        assert "holds 1 table (kept); drop its tables first" in do.drop.refusal(name, *flags)
    outcome = do.drop.attempt(name, "--json")
    assert (outcome.status, outcome.json()["ok"]) == (1, False)
    assert do.describe.run(name).output == f"namespace: {name}\nproperty: a=b\ntable: kept\n"


@pytest.mark.parametrize("name", ["hbase", "default"])
def test_hbase_keeps_its_own(do, name):
    assert "part of HBase" in do.drop.refusal(name)


def test_properties_cannot_steer_the_terminal(do):
    name, value = unique_name("odd"), "\x1b[2J\n\x9b1mé"
    plan = do.create.run(name, f"--set=k={value}", "--execute").output
    as_json = do.describe.run(name, "--json")
    assert as_json.json()["properties"] == {"k": value}
    for output in plan, do.describe.run(name).output, as_json.output:
        assert not {"\x1b", "\x9b"} & set(output)
    assert len(plan.splitlines()) == 2
    do.drop.run(name, "--execute")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["a-b", "--set=k=v"], "letters, digits and _"),
        (["--set=k=v"], "namespace is required"),
        (["n"], "--set or --unset"),
        (["n", "--set=k"], "KEY=VALUE"),
        (["n", b"--set=k=\xff"], "UTF-8"),
        (["n", f"--set={MAX_TABLES}=many"], "whole number"),
        (["n", "--set=k=v", "--unset=k"], "same key"),
        (["n", "--set=k=v", "--timeout=0"], "--timeout"),
    ],
)
def test_wrong_usage(do, arguments, complaint):
    assert complaint in do.alter.refusal(*arguments, status=2)


def test_a_wrong_or_silent_cluster_is_named():
    assert "--hbase-uri" in HBaseCommand("nonsense", "namespace", "list").refusal(status=2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        command = HBaseCommand(f"hbase+rpc://{address}", "namespace", "list")
        assert address in command.refusal("--timeout=0.2")
