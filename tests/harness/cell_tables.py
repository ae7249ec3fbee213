"""Tables with LAYOUT=CELLS, and the HBase tables behind them."""

import re

from harness.hbase_shell import by_row
from harness.server import unique_name
from harness.twins import ORACLE, SUBJECT, Twins

CELLS = "ENGINE=HBASE LAYOUT=CELLS"


def regions(db, table, content="rows"):
    return db.records(
        "SELECT * FROM information_schema.hbase_regions"
        " WHERE table_schema = DATABASE() AND table_name = %s AND content = %s",
        [table, content],
    )


def hbase_table(db, table, content="rows"):
    [name] = {region["HBASE_TABLE"] for region in regions(db, table, content)}
    return name


def problems(db, table):
    """What CHECK TABLE has to say, other than OK."""
    return [text for *_, text in db.rows(f"CHECK TABLE {table}") if text != "OK"]


class CellTwins(Twins):
    """Like Twins, but the HBASE table has LAYOUT=CELLS and `options`."""

    def __init__(self, db, columns, options="", partitioning=""):
        self.db = db
        db.run(f"CREATE TABLE {ORACLE} ({columns}) ENGINE=InnoDB STATS_PERSISTENT=0 {partitioning}")
        db.run(f"CREATE TABLE {SUBJECT} ({columns}) {CELLS} {options} {partitioning}")

    def unordered(self, sql):
        return self._agreed(sql, lambda statement: sorted(self.db.rows(statement), key=repr))


class Family:
    """An empty column family that stands in for an HBase table which another program made.

    Creating an HBase table for each test would be slow, so many tests share one table, each with a
    family of its own. A test's mapping calls the family `f`, and the methods here name columns by
    their qualifiers alone.
    """

    def __init__(self, shell, table, name):
        self.shell, self.table, self.name = shell, table, name

    @classmethod
    def supply(cls, shell, namespace):
        while True:
            table = f"{namespace}:{unique_name('outside')}"
            names = [f"f{number:02}" for number in range(32)]
            families = ", ".join(f"{{NAME => '{name}', VERSIONS => 100}}" for name in names)
            shell.run(f"create '{table}', {families}, SPLITS => ['b']")
            yield from (cls(shell, table, name) for name in names)

    def options(self, mapping):
        mapping = re.sub(r"\bf:", f"{self.name}:", mapping)
        return f"EXTERNAL=YES HBASE_TABLE='{self.table}' MAPPING='{mapping}'"

    def definition(self, columns, mapping, more="", table="t"):
        return f"CREATE TABLE {table} ({columns}) {CELLS} {self.options(mapping)} {more}"

    def put(self, rows, timestamp=None):
        qualified = {
            row: {f"{self.name}:{qualifier}": value for qualifier, value in cells.items()}
            for row, cells in rows.items()
        }
        self.shell.put(self.table, qualified, timestamp)

    def cells(self, versions=100):
        found = self.shell.cells(self.table, versions, self.name)
        return [cell._replace(column=cell.column.partition(":")[2]) for cell in found]

    def scan(self):
        return by_row(self.cells(versions=1))
