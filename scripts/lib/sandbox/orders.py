"""The order_line table, and loading it."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path

import pymysql

from sandbox import made_up_orders, order_file
from sandbox.errors import SandboxError
from sandbox.session import Session

CREATE_TABLE = """
    CREATE TABLE order_line (
      line_id BIGINT NOT NULL AUTO_INCREMENT,
      invoice_no VARCHAR(10) NOT NULL,
      stock_code VARCHAR(16) NOT NULL,
      description VARCHAR(64),
      quantity INT NOT NULL,
      create_time DATETIME NOT NULL,
      unit_price DECIMAL(10, 3) NOT NULL,
      customer_id INT,
      country VARCHAR(32) NOT NULL,
      PRIMARY KEY (line_id, create_time),
      KEY by_customer (customer_id, create_time)
    ) ENGINE=InnoDB CHARACTER SET utf8mb4"""
MADE_UP_ROWS = 500_000


class Orders:
    """The rows of `source`, or made-up ones. A misspelt file fails before any server runs."""

    def __init__(self, scratch: Path, source: Path | None, made_up_rows: int = MADE_UP_ROWS):
        self._source = source
        self._clean_copy = scratch / "orders.tsv"
        lines: Iterator[str]
        if source:
            lines = (line for _, line in order_file.numbered_lines(source))
        else:
            lines = made_up_orders.order_lines(made_up_rows)
        with self._clean_copy.open("w", encoding="utf-8") as copy:
            copy.writelines(f"{line}\n" for line in lines)
        self.tsv_bytes = self._clean_copy.stat().st_size
        if self.tsv_bytes == 0:
            raise SandboxError(f"{source} has no rows; give a file with at least one order line")

    def load(self, db: Session) -> int:
        """Creates order_line in InnoDB, and returns the number of its rows."""
        db.run(CREATE_TABLE)
        rows = 0
        # With LOCAL, the server would coerce bad values and skip duplicates.
        with contextlib.suppress(
            pymysql.DataError, pymysql.IntegrityError, pymysql.OperationalError
        ):
            rows = db.run(
                "SET STATEMENT sql_mode = 'TRADITIONAL,NO_AUTO_VALUE_ON_ZERO' FOR "
                "LOAD DATA INFILE %s INTO TABLE order_line CHARACTER SET utf8mb4",
                [str(self._clean_copy)],
            )
        if not rows or db.warnings():
            db.run("GET DIAGNOSTICS CONDITION 1 @row = ROW_NUMBER, @message = MESSAGE_TEXT")
            [(row, message)] = db.rows("SELECT @row, @message")
            raise SandboxError(f"{self._place(row)}: {message.removesuffix(f' at row {row}')}")
        return rows

    def _place(self, row: int) -> str:
        if not self._source or not row:
            return "loading order_line"
        lines = order_file.numbered_lines(self._source)
        number, _ = next(itertools.islice(lines, row - 1, None), (0, ""))
        return f"{self._source}, line {number}" if number else f"{self._source}, row {row}"
