"""Copying a server's data directory, as an administrator would."""

import shutil
import subprocess

from harness import figures
from sandbox.command import Coldbase


def copy_of(original, new_server, *options):
    """A running server with a copy of the original's files, and the same settings."""
    copy = new_server(hbase_uri=original.hbase_uri)
    copy.stop()
    copy.namespace, copy.options = original.namespace, [*original.options, *options]
    shutil.rmtree(copy.datadir)
    subprocess.run(["cp", "-a", original.datadir, copy.datadir], check=True)
    shutil.copy(original.directory / "password", copy.directory)
    copy.start()
    return copy


def take_over(server, *flags):
    """Plans it, which must change nothing, and carries it out. Gives the plan and its reasons."""
    coldbase = Coldbase(server.directory / "client.cnf")
    plan = coldbase.run("takeover", *flags)
    with server.connect() as db:
        assert figures.store_problem(db)
    coldbase.run("takeover", *flags, "--execute")
    return plan.errors + plan.output
