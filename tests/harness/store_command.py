"""`coldbase store`, which needs no server."""

import os
import subprocess

from sandbox.command import BINARY, Outcome


def attempt(*arguments, crash_at=""):
    done = subprocess.run(
        [BINARY, "store", *map(str, arguments)],
        env=os.environ | {"COLDBASE_CRASH_AT": crash_at},
        capture_output=True,
        encoding="utf-8",
    )
    return Outcome(done.returncode, done.stdout, done.stderr)


def run(*arguments):
    outcome = attempt(*arguments)
    assert outcome.status == 0, outcome.errors
    return outcome


def refusal(*arguments):
    outcome = attempt(*arguments)
    assert (outcome.status, outcome.output) == (1, "")
    return outcome.errors


def of(server, flag="store"):
    """The flags that name the server's store: `flag` is store, from or to."""
    if not server.hbase_uri:
        return [f"--{flag}={server.datadir / 'coldbase.sqlite'}"]
    namespace = "namespace" if flag == "store" else f"{flag}-namespace"
    return [f"--{flag}={server.hbase_uri}", f"--{namespace}={server.namespace}"]
