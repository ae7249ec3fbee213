"""A server of an earlier build was killed with work half done. This build recovers all of it.

tests/fixtures/make.py made the fixtures, and tests/fixtures/crashes.py says what is in them.
"""

import contextlib
import os
import shutil
import signal
import sqlite3
import tarfile
from pathlib import Path
from unittest import mock

import pytest

from fixtures import crashes
from harness import figures
from harness import store_command as store
from harness.copies import take_over
from harness.tables import names
from harness.waiting import until
from sandbox.errors import ScriptError

TESTS = Path(__file__).parents[2]
# Only the release that began this statement can finish it.
HALF_ALTERED = TESTS / "fixtures" / "crashed-1-alter"
FIXTURES = sorted(set((TESTS / "fixtures").glob("crashed-*")) - {HALF_ALTERED})
OLDEST = TESTS / "fixtures" / "crashed-1-instant-alter"
# These stopped with nothing left to do but to store the new definition and release the DDL lock.
LOCKED = [OLDEST, TESTS / "fixtures" / "crashed-1-add-partition"]
STORE_POINTS = [
    "upgrade-checked",
    "upgrade-barrier-written",
    "checkpoint-written",
    "checkpoint-published",
]


def crash_of(fixture):
    return crashes.CRASHES[fixture.name.split("-", 2)[2]]


def unpack(fixture, directory):
    with tarfile.open(fixture / "data.tar.xz") as archive:
        archive.extractall(directory)


def stopped_server_with(fixture, new_server):
    server = new_server()
    server.stop()
    for leftover in server.datadir.glob("coldbase.*"):
        leftover.unlink()
    unpack(fixture, server.datadir)
    return server


def contents(file):
    """A memtable's size is left out, since a checkpoint drops the old versions of its rows."""
    listing = store.run("list", "--store", file, "--json").json()
    return [table | {"bytes": 0} for table in listing["tables"]], listing["held"]


def named(fixtures):
    return pytest.mark.parametrize("fixture", fixtures, ids=lambda path: path.name)


@named([path for path in FIXTURES if not crash_of(path).cells])
def test_the_owner_recovers_an_embedded_store(fixture, new_server):
    server = stopped_server_with(fixture, new_server)
    server.start()
    crashes.check_recovered(server, crash_of(fixture))


@named([path for path in FIXTURES if crash_of(path).cells])
def test_a_restored_server_recovers_a_namespace(fixture, new_server, hbase):
    server = stopped_server_with(fixture, new_server)
    server.hbase_uri, server.namespace = hbase.uri, fixture.name.replace("-", "_")
    program = str(TESTS / "sql" / "Namespace.java")
    hbase.java(program, "load", server.namespace, str(fixture / "cells.txt"))
    server.restart(f"--hbase-namespace={server.namespace}")

    # The unpacked files are a copy of the owner's, so the server must not upgrade the store.
    with server.connect() as db:
        if store.run("upgrade", *store.of(server), "--json").json()["needed"]:
            assert "coldbase store upgrade" in db.error("SELECT * FROM fixture.t")[1]
            assert store.run("upgrade", *store.of(server), "--json", "--execute").json()["needed"]
        until(lambda: "takeover" in figures.store_problem(db), "the server has opened the store")
        assert db.value("SELECT COUNT(*) FROM fixture.cells WHERE n > 1000") == 50
    take_over(server)
    crashes.check_recovered(server, crash_of(fixture))


def kill_while_starting(server, point):
    with mock.patch.dict(os.environ, COLDBASE_CRASH_AT=point), contextlib.suppress(ScriptError):
        server.start()
    reached = f"stopping at crash point {point}\n"
    until(lambda: reached in server.error_log.read_text(), f"the server reaches {point}")
    server.stop()
    # The upgrade runs beside the server's start. If the kill came while MariaDB was creating
    # tc.log, that file has no header yet, and MariaDB refuses to start with it.
    log = server.datadir / "tc.log"
    if log.exists() and not any(log.read_bytes()):
        log.unlink()


@pytest.mark.parametrize(
    "point", [*(f"upgrade-file-written:{n}" for n in range(1, 5)), *STORE_POINTS]
)
def test_a_server_that_is_killed_in_the_upgrade_finishes_it(point, new_server):
    server = stopped_server_with(OLDEST, new_server)
    kill_while_starting(server, point)
    server.start()
    crashes.check_recovered(server, crash_of(OLDEST))


@pytest.mark.parametrize("point", STORE_POINTS)
def test_a_command_that_is_killed_in_the_upgrade_can_be_run_again(point, tmp_path):
    shutil.copy(TESTS / "fixtures" / "namespace-1" / "backup.sqlite", tmp_path / "coldbase.sqlite")
    flags = ["--store", tmp_path / "coldbase.sqlite", "--json"]
    before = contents(tmp_path / "coldbase.sqlite")
    assert store.attempt("upgrade", *flags, "--execute", crash_at=point).status == -signal.SIGKILL
    assert contents(tmp_path / "coldbase.sqlite") == before
    store.run("upgrade", *flags, "--execute")
    assert not store.run("upgrade", *flags).json()["needed"]
    assert contents(tmp_path / "coldbase.sqlite") == before


def test_an_upgrade_in_the_middle_of_ddl_is_refused_and_changes_nothing(new_server):
    server = stopped_server_with(HALF_ALTERED, new_server)
    files = [*server.datadir.glob("coldbase.*"), *server.datadir.glob(f"{crashes.DATABASE}/*")]
    before = {file: file.read_bytes() for file in [*files, server.datadir / "ddl_recovery.log"]}
    with pytest.raises(ScriptError, match="Start the server once with the previous release"):
        server.start()
    assert {file: file.read_bytes() for file in before} == before
    flags = ["upgrade", "--store", server.datadir / "coldbase.sqlite", "--execute"]
    assert "in the middle of DDL on fixture.t" in store.refusal(*flags)


@named(LOCKED)
def test_the_store_gets_the_definition_that_a_killed_server_had_yet_to_store(fixture, new_server):
    server = stopped_server_with(fixture, new_server)
    server.start()
    with server.connect(crashes.DATABASE) as db:
        db.run("SELECT * FROM t")
        tables, held = contents(server.datadir / "coldbase.sqlite")
        assert len(tables) == len(names(db))
    assert [holding["kind"] for holding in held] == ["prepared", "prepared"]


@named(LOCKED)
def test_a_sharing_server_of_this_release_ends_the_ddl_that_blocks_the_upgrade(fixture, new_server):
    server = stopped_server_with(fixture, new_server)
    upgrade = ["upgrade", *store.of(server), "--execute"]
    assert "in the middle of DDL" in store.refusal(*upgrade)
    server.restart("--hbase-shared")
    with server.connect() as db:
        until(lambda: "store upgrade" in figures.store_problem(db), "the server sees the store")
        store.run(*upgrade)
        until(lambda: not figures.store_problem(db), "the server has opened the store")
    crashes.check_recovered(server, crash_of(fixture))


def test_an_interrupted_upgrade_is_finished_despite_a_ddl_lock(new_server):
    server = stopped_server_with(OLDEST, new_server)
    kill_while_starting(server, "upgrade-barrier-written")
    # Without the server's report, the lock is like one that was taken just before the barrier.
    with contextlib.closing(sqlite3.connect(server.datadir / "coldbase.sqlite")) as file, file:
        file.execute("DELETE FROM journal WHERE CAST(name AS TEXT) LIKE 'ddl%'")
    store.run("upgrade", *store.of(server), "--execute")
    server.start()
    crashes.check_recovered(server, crash_of(OLDEST))


def test_a_copy_does_not_pass_over_a_table_that_is_under_a_work_name(tmp_path):
    unpack(HALF_ALTERED, tmp_path)
    copy = ["copy", "--from", tmp_path / "coldbase.sqlite", "--to", tmp_path / "backup.sqlite"]
    assert "altering fixture/t" in store.refusal(*copy, "--timeout=1", "--execute")
    store.run(*copy, "--table=fixture.parted", "--execute")


def test_commands_read_a_format_1_backup_without_changing_it(tmp_path):
    backup = Path(shutil.copy(TESTS / "fixtures" / "namespace-1" / "backup.sqlite", tmp_path))
    before, restored = backup.read_bytes(), tmp_path / "restored.sqlite"
    store.run("copy", "--from", backup, "--to", restored, "--execute")
    assert contents(restored) == contents(backup)
    assert len(contents(backup)[0]) == 7

    plan = store.run("upgrade", "--store", backup, "--json").json()
    assert (plan["executed"], plan["from_format"], plan["to_format"]) == (False, 1, 2)
    assert "--execute" in store.run("upgrade", "--store", backup).output
    assert backup.read_bytes() == before


def test_a_command_does_not_write_to_a_format_1_store(tmp_path):
    unpack(OLDEST, tmp_path)
    backup = shutil.copy(TESTS / "fixtures" / "namespace-1" / "backup.sqlite", tmp_path)
    copy = ["copy", "--from", backup, "--to", tmp_path / "coldbase.sqlite", "--execute"]
    assert "coldbase store upgrade" in store.refusal(*copy, "--table=fixture.hashed")


def test_a_store_that_is_not_there_is_not_made(tmp_path):
    store.refusal("upgrade", "--store", tmp_path / "absent.sqlite", "--execute")
    assert list(tmp_path.iterdir()) == []
