"""Keeps moving the rows of tiered tables, through SQL and through a command that it kills."""

import random
import subprocess
from collections import Counter
from collections.abc import Sequence

import pymysql

from sandbox import tiered
from sandbox.command import Coldbase, finish
from sandbox.errors import AuditError
from sandbox.servers import MariaDb
from sandbox.session import Session

SHARE_OF_PROMOTIONS = 0.15
SHARE_OF_FOLDS = 0.15


class RestlessMover:
    """Each table has an integer column `id`."""

    def __init__(self, server: MariaDb, database: str, tables: Sequence[str], seed: float) -> None:
        self.counts: Counter[str] = Counter()
        self._coldbase = Coldbase(server.directory / "client.cnf")
        self._database = database
        self._tables = tables
        self._random = random.Random(seed)
        # This follows the time that the command takes, so that most of its runs are killed.
        self._longest_command_seconds = 0.5

    def move_in_sql(self, db: Session) -> None:
        """Makes one move. Raises PyMySQL's error if the server has died."""
        table, where = self._choose_rows()
        roll = self._random.random()
        if roll < SHARE_OF_FOLDS:
            self._move(db, table, "FALSE", "cold")
        else:
            self._move(db, table, where, "hot" if roll > 1 - SHARE_OF_PROMOTIONS else "cold")

    def archive(self, db: Session) -> None:
        """Runs the command once, and mostly kills it. It may run beside `move_in_sql`."""
        table, where = self._choose_rows()
        name = f"{self._database}.{table}"
        command = self._coldbase.start("archive", name, "--where", where, "--execute")
        try:
            command.wait(self._random.uniform(0, self._longest_command_seconds))
        except subprocess.TimeoutExpired:
            command.kill()
        outcome = finish(command)
        db.run("DO 1")  # The run does not count if the server has died meanwhile.
        # The command gives up if this class's own moves come first ten times in a row.
        if outcome.status > 0 and "(error 1412)" not in outcome.errors:
            raise AuditError(f"coldbase archive {name} failed: {outcome.errors}")
        self.counts["killed" if outcome.status < 0 else "archived"] += 1
        self._longest_command_seconds *= 1.03 if outcome.status else 0.85

    def report(self) -> str:
        counts = self.counts
        return (
            f"{counts['moves']:,} moves in SQL made {counts['cold']:,} rows cold and"
            f" {counts['hot']:,} hot, and {counts['gave way']:,} more gave way to the clients.\n"
            f"coldbase archive was killed {counts['killed']:,} times,"
            f" and ran to its end {counts['archived']:,} times."
        )

    def _move(self, db: Session, table: str, where: str, to: str) -> None:
        try:
            self.counts[to] += tiered.move_once(db, table, where, to)
            self.counts["moves"] += 1
        except pymysql.DatabaseError as error:
            if error.args[0] not in tiered.PICK_AGAIN:
                raise
            self.counts["gave way"] += 1

    def _choose_rows(self) -> tuple[str, str]:
        every = self._random.randint(1, 4)
        where = f"ABS(id) MOD {every} = {self._random.randrange(every)}"
        return self._random.choice(self._tables), where
