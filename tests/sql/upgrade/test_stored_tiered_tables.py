"""Tiered tables that an earlier build has stored. tests/fixtures/make.py made the fixtures."""

import tarfile
from pathlib import Path

import pytest

from fixtures import crashes, tiered_tables
from harness import tiered
from harness.tiered_twins import SHAPES

FIXTURES = sorted((Path(__file__).parents[2] / "fixtures").glob("tiered-*"))


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_they_open_whole_and_go_on_moving(fixture, new_server):
    server = new_server()
    server.stop()
    for leftover in [
        *server.datadir.glob("coldbase.*"),
        *tiered_tables.innodb_files(server.datadir),
    ]:
        leftover.unlink()
    with tarfile.open(fixture / "data.tar.xz") as archive:
        archive.extractall(server.datadir)
    server.start()
    with server.fresh_database() as oracle, server.connect(crashes.DATABASE) as db:
        tiered_tables.fill(oracle, moves=False)
        for name in SHAPES:
            assert tiered.rows_in(db, name, "cold") == 67
            assert (
                db.error(f"INSERT INTO {name} (day, code) VALUES ('2024-01-01', 'c997')")[0] == 1062
            )
            assert tiered.move(db, name) == 51
            for index in ("PRIMARY", "code", "customer"):
                query = f"SELECT * FROM {name} FORCE INDEX ({index}) ORDER BY id"
                assert db.rows(query) == oracle.rows(query)
            assert db.records(f"CHECK TABLE {name}")[-1]["Msg_text"] == "OK"
