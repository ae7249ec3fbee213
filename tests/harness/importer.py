"""`coldbase import` from a test's database into an empty column family, and what arrives there."""

import os
import subprocess

from harness.cell_tables import CELLS, hbase_table
from harness.server import unique_name
from sandbox.command import BINARY, finish


def empty_families(server):
    """Yields pairs of an HBase table and an unused family. A table for each test would be slow."""
    names = [f"f{number:02}" for number in range(48)]
    columns = ", ".join(f"{name} INT" for name in names)
    mapping = ",".join(f"{name}:value" for name in names)
    while True:
        with server.fresh_database() as db:
            db.run(
                f"CREATE TABLE t (id INT PRIMARY KEY, {columns}) {CELLS} MAPPING=':key,{mapping}'"
            )
            table = hbase_table(db, "t")
        yield from ((table, name) for name in names)


def start(*words, environment=None, **options):
    """The command, with no controlling terminal and none of the caller's HBase settings."""
    pipe = subprocess.PIPE
    usual = {"stdin": subprocess.DEVNULL, "stdout": pipe, "stderr": pipe}
    return subprocess.Popen(
        [BINARY, *map(str, words)],
        env=os.environ | {"HBASE_CONF_DIR": ""} | (environment or {}),
        start_new_session=True,
        encoding="utf-8",
        **(usual | options),
    )


class Importer:
    """`flags` go to every call, other than those set to None. `db` reads the result."""

    def __init__(self, server, db, target):
        self.db = db
        self.flags = {"--hbase-uri": server.hbase_uri}
        self.read_from(server, db.database)
        self.write_to(*target)

    def read_from(self, server, database, port_file="port"):
        port = (server.directory / port_file).read_text().strip()
        self.url = f"jdbc:mysql://127.0.0.1:{port}/{database}"
        password = (server.directory / "password").read_text()
        self.flags |= {"--connect": self.url, "--username": "root", "--password": password}

    def write_to(self, table, family):
        self.table, self.family = table, family
        self.flags |= {"--hbase-table": table, "--column-family": family}

    def with_parameters(self, parameters):
        self.flags["--connect"] = f"{self.url}?{parameters}"
        return self

    def as_account(self, privileges, password="secret"):
        user = unique_name("loader")
        self.db.run(
            f"GRANT {privileges} ON {self.db.database}.* TO {user}@'127.0.0.1' IDENTIFIED BY %s",
            [password],
        )
        self.flags |= {"--username": user, "--password": password}

    def start(self, *words, **options):
        given = [word for pair in self.flags.items() if pair[1] is not None for word in pair]
        return start("import", *given, *words, **options)

    def attempt(self, *words, **options):
        return finish(self.start(*words, **options))

    def run(self, *words, **options):
        """Runs an import that must succeed, and returns its --json output."""
        outcome = self.attempt(*words, "--json", **options)
        assert outcome.status == 0, outcome.errors
        return outcome.json()

    def refusal(self, *words, status=1, **options):
        outcome = self.attempt(*words, **options)
        assert (outcome.status, outcome.output) == (status, ""), outcome.errors
        return outcome.errors

    def map(self, columns, mapping):
        """The name of a new SQL table over the family, which `mapping` calls `f`."""
        name = unique_name("mapped")
        self.db.run(
            f"CREATE TABLE {name} ({columns}) {CELLS} EXTERNAL=YES HBASE_TABLE='{self.table}'"
            f" MAPPING='{mapping.replace('f:', self.family + ':')}'"
        )
        return name

    def cells(self):
        """{row key: {qualifier: value}}"""
        name = self.map(
            "k VARBINARY(2000), q VARBINARY(255), v LONGBLOB, PRIMARY KEY (k, q)",
            ":key,:qualifier,f:#b",
        )
        rows = {}
        for key, qualifier, value in self.db.rows(f"SELECT * FROM {name}"):
            rows.setdefault(key.decode(), {})[qualifier.decode()] = value.decode()
        return rows

    def ids(self):
        return sorted(map(int, self.cells()))

    def run_and_map(self, *words):
        """Runs an import, executes the CREATE TABLE that it prints, and returns the table name."""
        outcome = self.attempt(*words)
        assert outcome.status == 0, outcome.errors
        self.db.run(outcome.output)
        return f"`{self.table.partition(':')[2]}_hbase`"
