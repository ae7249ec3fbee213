"""A server that replicates from another."""

from contextlib import suppress

import pymysql

from harness.waiting import until


def address_of(server):
    return f"127.0.0.1:{(server.directory / 'port').read_text().strip()}"


def password_of(server):
    return (server.directory / "password").read_text()


class Replica:
    """Follows the primary from now on. It has the primary's account too, as real replicas do."""

    def __init__(self, server, primary):
        self.server, self.primary = server, primary
        self.option_file = server.directory / "client.cnf"
        self.session = server.connect()
        self.session.run("ALTER USER root@'127.0.0.1' IDENTIFIED BY %s", [password_of(primary)])

    def follow(self):
        host, port = address_of(self.primary).split(":")
        self.session.run(
            """CHANGE MASTER TO MASTER_HOST = %s, MASTER_PORT = %s, MASTER_USER = 'root',
            MASTER_PASSWORD = %s, MASTER_LOG_FILE = %s, MASTER_LOG_POS = %s""",
            [host, int(port), password_of(self.primary), *self._end_of_log()],
        )
        self.resume()

    def resume(self):
        self.session.run("START SLAVE")
        until(lambda: self.status()["Slave_IO_Running"] == "Yes", "the replica is connected")

    def leave(self):
        self.session.run("STOP SLAVE")
        self.session.run("RESET SLAVE ALL")
        # The primary lists a replica until it next writes to it.
        with self.primary.connect() as session:
            sql = "SELECT id FROM information_schema.processlist WHERE command = 'Binlog Dump'"
            for (thread,) in session.rows(sql):
                with suppress(pymysql.DatabaseError):
                    session.run(f"KILL {thread}")
            until(lambda: not session.rows("SHOW SLAVE HOSTS"), "the primary has no replica")

    def status(self):
        return self.session.records("SHOW SLAVE STATUS")[0]

    def catch_up(self):
        waited = self.session.value("SELECT MASTER_POS_WAIT(%s, %s, 60)", self._end_of_log())
        assert waited not in (None, -1), self.status()["Last_Error"]

    def _end_of_log(self):
        with self.primary.connect() as session:
            return session.rows("SHOW MASTER STATUS")[0][:2]
