"""The HBase table that an import makes or finds."""

from pathlib import Path

import pytest

from harness.cell_tables import CELLS, hbase_table, regions
from harness.hbase_shell import unescaped
from harness.server import unique_name

pytestmark = [pytest.mark.store("hbase"), pytest.mark.usefixtures("three_rows")]

CREATE = ("--table=t", "--hbase-create-table")


@pytest.fixture
def newcomer(server, importer):
    importer.write_to(f"{server.namespace}:{unique_name('new')}", "cf")
    return importer


def splits(importer):
    mapped = importer.map("id INT PRIMARY KEY, v TEXT", ":key,f:v")
    return [unescaped(region["START_KEY"]) for region in regions(importer.db, mapped)][1:]


def test_a_table_is_made_as_asked_and_fails_the_run_once_it_is_disabled(hbase, newcomer):
    assert "add --hbase-create-table" in newcomer.refusal("--table=t")
    newcomer.run(*CREATE, "--hbase-compression=gzip", r"--hbase-splits=2,3\xFF", "--validate")
    assert splits(newcomer) == [b"2", b"3\xff"]
    notes = newcomer.run(*CREATE, "--hbase-compression=none", "--hbase-splits=9")["notes"]
    assert [note.split()[-1] for note in notes] == ["regions", "compression"]

    newcomer.write_to(newcomer.table, "more")
    assert "has no family more" in newcomer.refusal("--table=t")
    newcomer.run(*CREATE)
    assert newcomer.ids() == [1, 2, 3]

    families = hbase.java(str(Path(__file__).with_name("Disable.java")), newcomer.table)
    assert families.split() == ["cf=GZ", "more=NONE"]
    assert "disabled" in newcomer.refusal("--table=t", "--timeout=2")


def test_splits_come_from_a_file_that_windows_saved(newcomer, tmp_path):
    (tmp_path / "splits").write_text("3\r\n2 \r\n\r\n", encoding="utf-16")
    newcomer.run(*CREATE, "--hbase-splits-file", tmp_path / "splits")
    assert splits(newcomer) == [b"2", b"3"]


def test_splits_come_from_an_algorithm(newcomer):
    newcomer.run(*CREATE, "--hbase-numregions=2", "--hbase-splitalgo=HexStringSplit")
    assert splits(newcomer) == [b"80000000"]


def test_a_missing_namespace_is_not_made(importer):
    importer.write_to(f"{unique_name('absent')}:t", "cf")
    assert "coldbase namespace create" in importer.refusal(*CREATE)


def test_coldbases_own_tables_are_refused(db, importer):
    db.run(f"CREATE TABLE cells (id INT PRIMARY KEY) {CELLS}")
    db.run("CREATE TABLE packed (id INT PRIMARY KEY) ENGINE=HBASE")
    own = {
        region["HBASE_TABLE"]
        for region in db.records(
            "SELECT * FROM information_schema.hbase_regions WHERE table_schema = DATABASE()"
        )
    }
    assert own > {hbase_table(db, "cells")}
    for table in own:
        importer.write_to(table, "cf")
        assert "Coldbase's own" in importer.refusal(*CREATE)


def test_a_cell_that_is_too_large_fails_the_run_here_or_in_hbase(db, importer):
    db.run("CREATE TABLE large (id INT PRIMARY KEY, v LONGTEXT) ENGINE=Aria")
    db.run("INSERT INTO large VALUES (1, REPEAT('x', 11 << 20))")
    assert "column `v` of row '1'" in importer.refusal("--table=large")
    assert "exceeds" in importer.refusal("--table=large", "-Dhbase.client.keyvalue.maxsize=0")
