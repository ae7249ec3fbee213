"""A namespace that an earlier build wrote opens whole, and so does its backup.

Never make a released fixture again. For each, a server ran `tables.sql` with its comments opened
in the database `fixture`, dropped one more table, and stopped. Namespace.java then saved
`cells.txt`, and `coldbase store copy` wrote `backup.sqlite`.
"""

import shutil
from pathlib import Path

import pytest

from harness import store_command as store
from harness.cell_tables import problems
from harness.edge_values import exact_reader, lenient
from harness.server import unique_name
from harness.tables import names, status

HERE = Path(__file__).parent
FIXTURES = sorted((HERE.parent / "fixtures").glob("namespace-*"))

pytestmark = pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)


def test_a_new_server_reads_the_namespace(fixture, hbase, new_server):
    namespace = fixture.name.replace("-", "_")
    hbase.java(str(HERE / "Namespace.java"), "load", namespace, str(fixture / "cells.txt"))
    store.run("upgrade", "--store", hbase.uri, "--namespace", namespace, "--execute")
    server = new_server(f"--hbase-namespace={namespace}", "--hbase-shared", hbase_uri=hbase.uri)
    check_tables(server, fixture)


def test_the_backup_is_restored(fixture, hbase, new_server, tmp_path):
    backup, namespace = shutil.copy(fixture / "backup.sqlite", tmp_path), unique_name("restored")
    store.run("copy", "--from", backup, "--to", hbase.uri, "--namespace", namespace, "--execute")
    check_tables(new_server(f"--hbase-namespace={namespace}", hbase_uri=hbase.uri), fixture)


def check_tables(server, fixture):
    with server.fresh_database() as oracle, server.connect() as stored:
        for line in (fixture / "tables.sql").read_text().splitlines()[1:]:
            oracle.run(line)
        lenient(stored)
        stored.run("CREATE DATABASE IF NOT EXISTS fixture")
        stored.run("USE fixture")
        assert names(stored) == names(oracle)

        for table in names(oracle):
            assert status(stored, table)["Engine"] == "HBASE"
            read = exact_reader(oracle, table)
            assert read(stored, table) == read(oracle, table), table
            assert problems(stored, table) == []
            check_keys(stored, oracle, table)


def check_keys(stored, oracle, table):
    """Keys that this build makes find the entries that the earlier one wrote."""
    twin = f"{oracle.database}.{table}"
    for key in oracle.records(f"SHOW INDEX FROM {table} WHERE seq_in_index = 1"):
        if key["Index_type"] != "HASH":
            query = (
                f"SELECT COUNT(*) FROM {twin} a STRAIGHT_JOIN {table} b"
                f" FORCE INDEX (`{key['Key_name']}`) USING ({key['Column_name']})"
            )
            assert stored.value(query) == oracle.value(query) > 0, query
    assert stored.run(f"INSERT IGNORE INTO {table} SELECT * FROM {twin}") == oracle.run(
        f"INSERT IGNORE INTO {table} SELECT * FROM {twin}"
    )
