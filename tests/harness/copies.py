"""Copying a server's data directory, as an administrator would."""

import shutil
import subprocess

from harness import figures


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


def take_over(db):
    assert figures.store_problem(db)
    db.run("SET GLOBAL hbase_takeover = MOVE")
    assert figures.store_problem(db) == ""
