"""A store that an earlier build wrote opens whole. Never make a released fixture again.

Each was taken from a server that ran its `tables.sql`, was restarted, prepared the XA transaction
below, and was killed: so it has a checkpoint, and entries after it.
"""

import shutil
from pathlib import Path

import pytest

FIXTURES = sorted((Path(__file__).parents[1] / "fixtures").glob("format-*"))
PREPARED = "INSERT INTO keyless VALUES (100, 'xa')"


def server_with(fixture, new_server):
    server = new_server()
    server.stop()
    for leftover in server.datadir.glob("coldbase.*"):
        leftover.unlink()
    shutil.copytree(fixture / "data", server.datadir, dirs_exist_ok=True)
    server.start()
    return server


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_stored_tables_equal_innodbs(fixture, new_server):
    server = server_with(fixture, new_server)
    with server.fresh_database() as oracle, server.connect("fixture") as stored:
        for line in (fixture / "tables.sql").read_text().splitlines()[1:]:
            oracle.run(line)
        oracle.run(PREPARED)
        stored.run("XA COMMIT 'fixture'")

        for table in ("big", "typed", "keyless"):
            assert stored.records(f"SHOW TABLE STATUS LIKE '{table}'")[0]["Engine"] == "HBASE"
            assert stored.checksum(table) == oracle.checksum(table)
            assert stored.records(f"CHECK TABLE {table}")[-1]["Msg_text"] == "OK"
        assert stored.value("SELECT code FROM typed WHERE name = 'STRASSE 10'") == "A"
        assert stored.value("SELECT COUNT(*) FROM big FORCE INDEX (n) WHERE n = 39") == 999


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_a_crash_between_the_renames_of_a_tables_two_files_keeps_the_table(fixture, new_server):
    """The oldest store has no definitions, so the server's files are the only copy of them."""
    server = server_with(fixture, new_server)
    with server.connect() as db:
        db.run("XA COMMIT 'fixture'")
    server.crash_at("name-queued", lambda db: db.run("RENAME TABLE keyless TO other"), "fixture")
    # This is the server's next step, after which the engine has no crash point.
    folder = server.datadir / "fixture"
    (folder / "keyless.par").rename(folder / "other.par")
    server.start()
    with server.connect("fixture") as db:
        assert db.value("SELECT COUNT(n) FROM keyless") == 4
