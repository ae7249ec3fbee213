"""A primary and its history replica."""

import re
from collections import Counter
from contextlib import contextmanager

from harness.server import Server
from harness.waiting import until
from sandbox import history


class Pair:
    def __init__(self, primary, replica):
        self.primary, self.replica = primary, replica
        self.coldbase = history.command_for(primary, replica)

    def set_up(self):
        return self.coldbase.run("history", "setup", "--execute", "--json")

    def status(self):
        with self.replica.connect() as db:
            return db.records("SHOW SLAVE STATUS")[0]

    def _wait_for_replica(self):
        """Waits until the replica has caught up or stopped. Returns whether it has caught up."""
        with self.primary.connect() as source, self.replica.connect() as db:
            position = source.value("SELECT @@gtid_binlog_pos")

            def arrived():
                return db.value("SELECT MASTER_GTID_WAIT(%s, 0.1)", [position]) == 0

            until(lambda: arrived() or self.status()["Slave_SQL_Running"] == "No", "it settles")
            return arrived()

    def catch_up(self):
        assert self._wait_for_replica(), self.status()["Last_SQL_Error"]

    def stopping_error(self):
        assert not self._wait_for_replica(), "the replica has not stopped"
        return self.status()["Last_SQL_Error"]

    def accept(self, error):
        """Runs the statements that the replica's error gives as the remedy."""
        self.on_replica(*re.search(r"then run: (.*); (START SLAVE)", error).groups())

    def on_replica(self, *statements, database=None):
        with self.replica.connect(database) as db:
            db.run("SET sql_log_bin = 0")
            for statement in statements:
                db.run(statement)

    def kept(self, db, query):
        """The replica's answer once it has caught up, in the database of the session `db`."""
        self.catch_up()
        with self.replica.connect(db.database) as copy:
            return copy.rows(query)

    def ids(self, db, table="t"):
        return [n for (n,) in self.kept(db, f"SELECT id FROM {table} ORDER BY id")]

    def assert_same(self, db, table="t", original=None):
        wanted = Counter(db.rows(f"SELECT * FROM {original or table}"))
        assert wanted
        assert Counter(self.kept(db, f"SELECT * FROM {table}")) == wanted


@contextmanager
def running_pair(tmp_path_factory, hbase_uri, *options, both=()):
    """Starts a primary and a replica, without running `coldbase history setup`.

    `options` go to the replica alone, and `both` to both servers.
    """
    primary_options = [*history.PRIMARY_OPTIONS, "--innodb-flush-log-at-trx-commit=2", *both]
    replica_options = [*history.replica_options(), "--slave-parallel-threads=8", *both, *options]
    with (
        Server(tmp_path_factory.mktemp("primary"), "", primary_options) as primary,
        Server(tmp_path_factory.mktemp("replica"), hbase_uri, replica_options) as replica,
    ):
        yield Pair(primary, replica)
        assert not replica.crash_report()
