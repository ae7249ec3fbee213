"""One statement or command in a database of its own, and the checks of what it leaves."""

import re
from dataclasses import dataclass
from pathlib import Path

import pymysql

from drivers.full_disk.kinds import Command, Kind, Statement
from sandbox.command import Coldbase
from sandbox.errors import AuditError
from sandbox.servers import MariaDb
from sandbox.session import Row, Session

# The command's error must say that the disk is full, unless it has lost the server.
CLEAR_ERROR = re.compile(r"out of disk space|\(error (2002|2006|2013)\)")


@dataclass(frozen=True)
class Table:
    definition: str
    rows: list[Row]


State = dict[str, Table]


def read_table(db: Session, name: str) -> Table:
    definition = db.rows(f"SHOW CREATE TABLE `{name}`")[0][1]
    # A statement that fails may still use up ids, so AUTO_INCREMENT is not compared.
    definition = re.sub(r" AUTO_INCREMENT=\d+", "", definition)
    return Table(definition, sorted(db.rows(f"SELECT * FROM `{name}`")))


def describe(state: State) -> str:
    return ", ".join(f"{name} ({len(t.rows)} rows)" for name, t in state.items()) or "no table"


class Trial:
    def __init__(self, server: MariaDb, database: str, setup: list[str]) -> None:
        self.server = server
        self.database = database
        with server.connect() as db:
            db.run(f"CREATE DATABASE {database}")
            db.run(f"USE {database}")
            for statement in setup:
                db.run(statement)
        self.before = self.state()

    def attempt(self) -> str | None:
        """Does the work, and returns its error if it fails."""
        raise NotImplementedError

    def state(self) -> State:
        raise NotImplementedError

    def check(self, error: str | None, wanted: State) -> None:
        """Checks what an attempt left, then finishes the work, which must lead to `wanted`."""
        raise NotImplementedError

    def drop(self) -> None:
        with self.server.connect() as db:
            db.run(f"DROP DATABASE {self.database}")

    def _repeat(self) -> None:
        if error := self.attempt():
            raise AuditError(f"it fails again, though there is room: {error}")

    def _require(self, wanted: State) -> None:
        if (found := self.state()) != wanted:
            raise AuditError(f"it left {describe(found)}, which differs from {describe(wanted)}")


class StatementTrial(Trial):
    def __init__(self, server: MariaDb, database: str, kind: Statement) -> None:
        super().__init__(server, database, kind.setup)
        self._sql = kind.sql

    def attempt(self) -> str | None:
        try:
            with self.server.connect(self.database) as db:
                # OPTIMIZE TABLE reports a failure in its rows.
                errors = [row[3] for row in db.rows(self._sql) if row[2].lower() == "error"]
        except pymysql.Error as error:
            return str(error)
        return "; ".join(errors) or None

    def state(self) -> State:
        with self.server.connect(self.database) as db:
            return {name: read_table(db, name) for (name,) in db.rows("SHOW TABLES")}

    def check(self, error: str | None, wanted: State) -> None:
        if error and self.state() == self.before:
            self._repeat()
        self._require(wanted)


class CommandTrial(Trial):
    def __init__(self, server: MariaDb, database: str, kind: Command, scratch: Path) -> None:
        self._kind = kind
        super().__init__(server, database, kind.setup)
        self._coldbase = Coldbase(server.directory / "client.cnf")
        self._policy = scratch / "policy.toml"
        self._policy.write_text(f"[[table]]\n{kind.policy.format(db=database)}\n")
        if kind.earlier:
            self._coldbase.run(*self._arguments(kind.earlier))

    def _arguments(self, line: list[str]) -> list[str]:
        config = f"--config={self._policy}"
        return [*(word.format(db=self.database, config=config) for word in line), "--execute"]

    def attempt(self) -> str | None:
        outcome = self._coldbase.attempt(*self._arguments(self._kind.line))
        return f"exit {outcome.status}: {outcome.errors.strip()}" if outcome.status else None

    def state(self) -> State:
        """The table, and as `all` the rows that a reader of its whole history finds."""
        name = self._kind.table
        with self.server.connect(self.database) as db:
            hot = read_table(db, name)
            has_view = (f"{name}_all",) in db.rows("SHOW TABLES")
            rows = read_table(db, f"{name}_all").rows if has_view else hot.rows
        return {name: hot, "all": Table("", rows)}

    def check(self, error: str | None, wanted: State) -> None:
        if (found := self.state())["all"] != self.before["all"]:
            raise AuditError(f"rows are lost, doubled or changed: {describe(found)}")
        if error:
            self._repeat()
        self._require(wanted)
        if error and not CLEAR_ERROR.search(error):
            raise AuditError("its error does not say that the disk is full")
        verified = self._coldbase.attempt("verify", f"{self.database}.{self._kind.table}")
        # A table that is back in InnoDB has no cold rows to verify.
        if verified.status != 0 and self._kind.name != "restore-table":
            raise AuditError(f"verify fails: {verified.output}{verified.errors}")


def prepare(server: MariaDb, database: str, kind: Kind, scratch: Path) -> Trial:
    if isinstance(kind, Statement):
        return StatementTrial(server, database, kind)
    return CommandTrial(server, database, kind, scratch)
