"""Files with rows in them are for their owner alone."""

import os
import stat

import pytest

from harness import store_command

pytestmark = pytest.mark.store("embedded")


def modes(file):
    return {
        path.name.removeprefix(file.name): stat.S_IMODE(path.stat().st_mode)
        for path in file.parent.glob(f"{file.name}*")
    }


def test_a_store_and_its_copies_are_private_from_the_start(server, db, tmp_path):
    db.run("CREATE TABLE t (id INT PRIMARY KEY) ENGINE=HBASE SELECT 1 AS id")
    line = "copy", *store_command.of(server, "from"), f"--table={db.database}.t", "--execute"
    usual = os.umask(0)
    try:
        store_command.run(*line, f"--to={tmp_path / 'whole.sqlite'}")
        store_command.attempt(*line, f"--to={tmp_path / 'cut.sqlite'}", crash_at="copy-staged")
    finally:
        os.umask(usual)
    assert modes(tmp_path / "whole.sqlite") == {"": 0o600}
    with_side_files = {"": 0o600, "-wal": 0o600, "-shm": 0o600}
    assert modes(tmp_path / "cut.sqlite") == with_side_files
    assert set(modes(server.datadir / "coldbase.sqlite").values()) == {0o600}
