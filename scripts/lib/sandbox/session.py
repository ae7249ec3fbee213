"""One SQL connection, with a method for each kind of answer."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import pymysql

Arguments = Sequence[Any] | Mapping[str, Any] | None
Row = tuple[Any, ...]


class Session:
    """Autocommit is on. Statements take PyMySQL's `%s` arguments, and raise its errors."""

    def __init__(self, **options: Any) -> None:
        defaults: dict[str, Any] = {"autocommit": True, "charset": "utf8mb4", "local_infile": True}
        self.connection = pymysql.connect(**(defaults | options))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self.connection.open:
            self.connection.close()

    def run(self, sql: str, args: Arguments = None) -> int:
        """Returns the number of rows affected."""
        with self.connection.cursor() as cursor:
            return int(cursor.execute(sql, args))

    def run_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        """Sends `INSERT ... VALUES (%s, ...)` as a few statements of many rows."""
        with self.connection.cursor() as cursor:
            cursor.executemany(sql, rows)

    def rows(self, sql: str, args: Arguments = None) -> list[Row]:
        with self.connection.cursor() as cursor:
            cursor.execute(sql, args)
            return list(cursor.fetchall())

    def records(self, sql: str, args: Arguments = None) -> list[dict[str, Any]]:
        """The rows, by column name."""
        with self.connection.cursor(pymysql.cursors.DictCursor) as cursor:
            cursor.execute(sql, args)
            return list(cursor.fetchall())

    def value(self, sql: str, args: Arguments = None) -> Any:
        """The answer of a query that gives one row of one column."""
        rows = self.rows(sql, args)
        if len(rows) != 1 or len(rows[0]) != 1:
            raise AssertionError(f"expected one value from {sql}, got {rows[:3]}")
        return rows[0][0]

    def error(self, sql: str, args: Arguments = None) -> tuple[int, str]:
        """The code and message of a statement that must fail."""
        try:
            self.run(sql, args)
        except pymysql.DatabaseError as error:
            code, message = error.args
            return code, message
        raise AssertionError(f"expected an error from {sql}")

    def warnings(self) -> list[Row]:
        """The last statement's (level, code, message) rows."""
        return self.rows("SHOW WARNINGS")

    def checksum(self, table: str) -> int:
        """CHECKSUM TABLE, which reports a failure as NULL; here it raises."""
        [(_, checksum)] = self.rows(f"CHECKSUM TABLE {table}")
        if checksum is None:
            _, code, message = self.warnings()[0]
            raise pymysql.OperationalError(code, message)
        return int(checksum)
