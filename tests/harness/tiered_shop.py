"""A Shop whose table the `coldbase` command tiers. The table itself must always equal its twin."""

import json
from collections import Counter

from harness.shop import Shop
from sandbox.command import Coldbase

ALL = range(1, 21)
JANUARY = range(1, 6)
BY_LIST = "PARTITION BY LIST (YEAR(at) * 100 + MONTH(at)) ({})".format(
    ", ".join(f"PARTITION p20240{n} VALUES IN (20240{n})" for n in (1, 2, 3, 4))
)


def actions(outcome):
    """The `action` of each step in a command's JSON output."""
    return [step["action"] for table in outcome.json()["tables"] for step in table["steps"]]


class TieredShop(Shop):
    """Its policies are written into `directory`, and have `tiered = true` unless they say no."""

    def __init__(self, server, db, directory):
        def policy(**keys):
            lines = [f"{k} = {json.dumps(v)}" for k, v in keys.items() if v is not None]
            path = directory / "policy.toml"
            path.write_text("\n".join(["[[table]]", *lines, ""]))
            return f"--config={path}"

        super().__init__(db, Coldbase(server.directory / "client.cnf"), policy)
        self.server = server

    def config(self, **keys):
        return super().config(**{"tiered": True} | keys)

    def is_tiered(self):
        return self.db.value("SELECT coldbase_tier_status(DATABASE(), 't')") is not None

    def cold_ids(self):
        if not self.is_tiered():
            return []
        sql = "SET STATEMENT hbase_tier = COLD FOR SELECT id FROM t ORDER BY id"
        return [n for (n,) in self.db.rows(sql)]

    def tables(self):
        return {name for (name,) in self.db.rows("SHOW TABLES")}

    def status(self, now="2024-03-01", **keys):
        """The table's part of the JSON output, with the exit status as `exit`."""
        outcome = self.coldbase.attempt("status", self.config(**keys), f"--now={now}", "--json")
        return outcome.json()["tables"][0] | {"exit": outcome.status}

    def equals_twin(self, table="t"):
        rows = self.db.rows
        return Counter(rows(f"SELECT * FROM {table}")) == Counter(rows("SELECT * FROM twin"))

    def check(self, cold=None):
        """The table equals the twin, the ids in `cold` are the cold ones, and they verify."""
        assert self.equals_twin()
        if cold is not None:
            assert self.cold_ids() == list(cold)
        self.coldbase.run("verify", self.name)
