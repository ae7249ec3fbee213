"""A table for the `coldbase` command to work on, with a reference copy named `twin`.

The command never touches the copy, so the hot and cold rows together must always equal it.
"""

from collections import Counter

COLUMNS = """
    id BIGINT NOT NULL AUTO_INCREMENT, user_id INT NOT NULL, price INT, at DATETIME NOT NULL,
    PRIMARY KEY (id, at), KEY by_user (user_id, at)"""
MONTHS = (1, 2, 3, 4)
BY_MONTH = "PARTITION BY RANGE COLUMNS (at) ({})".format(
    ", ".join(f"PARTITION p20240{n} VALUES LESS THAN ('2024-0{n + 1}-01')" for n in MONTHS)
)
ROWS = [
    (5 * (month - 1) + n, n % 2, 100 * month + n, f"2024-0{month}-1{n} 12:00:00")
    for month in MONTHS
    for n in range(1, 6)
]


def quoted(name):
    return "`" + name.replace("`", "``") + "`"


def steps(outcome, action):
    """Returns the `subject` of each step with that action in a command's JSON output."""
    return [
        step["subject"]
        for table in outcome.json()["tables"]
        for step in table["steps"]
        if step["action"] == action
    ]


class Shop:
    """By default `t` has five rows in each of the first four months of 2024, with ids 1 to 20."""

    def __init__(self, db, coldbase, policy):
        self.db, self.coldbase, self.policy = db, coldbase, policy
        self.name = f"{db.database}.t"

    def create(self, columns=COLUMNS, partitioning=BY_MONTH, rows=ROWS):
        self.db.run(f"CREATE TABLE t ({columns}) {partitioning}")
        self.db.run(f"CREATE TABLE twin ({columns})")
        self.insert(*rows)
        return self

    def insert(self, *rows):
        for table in ("t", "twin") if rows else ():
            self.db.run_many(
                f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(rows[0]))})", rows
            )

    def change(self, statement):
        """Runs it on the table and on the twin, in the place of {t}."""
        for table in ("t", "twin"):
            self.db.run(statement.format(t=table))

    def config(self, **keys):
        return self.policy(**{"name": self.name, "keep_hot": "1 month", "ahead": "1 month"} | keys)

    def rotation(self, now="2024-03-01", **keys):
        """A command line. The default retires January, and finds no partition to add."""
        return "rotate", self.config(**keys), f"--now={now}"

    def rotate(self, now="2024-03-01", **keys):
        return self.coldbase.run(*self.rotation(now, **keys), "--execute", "--json")

    def run(self, command, *flags):
        return self.coldbase.run(command, self.name, *flags, "--execute", "--json")

    def refusal(self, *line):
        """What a command says that must exit with 1."""
        outcome = self.coldbase.attempt(*line)
        assert outcome.status == 1, outcome
        return outcome.errors

    def partitions(self, table="t"):
        """Their bounds, by name and in order."""
        return dict(
            self.db.rows(
                "SELECT partition_name, partition_description FROM information_schema.partitions"
                " WHERE table_schema = DATABASE() AND table_name = %s"
                " ORDER BY partition_ordinal_position",
                [table],
            )
        )

    def ids(self, table, condition="TRUE"):
        return [n for (n,) in self.db.rows(f"SELECT id FROM {table} WHERE {condition} ORDER BY id")]

    def everything(self):
        """The definition and rows of each table and view."""
        return {
            name: (
                self.db.rows(f"SHOW CREATE TABLE {quoted(name)}"),
                Counter(self.db.rows(f"SELECT * FROM {quoted(name)}")),
            )
            for (name,) in self.db.rows("SHOW TABLES")
        }

    def check(self, cold=None):
        """The view equals the twin, the ids in `cold` are the cold ones, and they verify."""
        rows = self.db.rows
        assert Counter(rows("SELECT * FROM t_all")) == Counter(rows("SELECT * FROM twin"))
        if cold is not None:
            assert self.ids("t_cold") == list(cold)
        self.coldbase.run("verify", self.name)
