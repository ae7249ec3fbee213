"""The tables that are measured. Each has a column create_time, and no index starts with it."""

from collections.abc import Callable
from dataclasses import dataclass

from bench import access_log
from sandbox.session import Session


@dataclass(frozen=True)
class Dataset:
    section: str
    title: str
    table: str
    # Makes `table` in InnoDB, with as many rows as order_line.
    create: Callable[[Session], None]
    key: tuple[str, ...]
    amount: str = "quantity"
    rate: str = "unit_price"
    owner: str = "customer_id"  # The table has an index on (owner, create_time).


def _key_by_uuid(db: Session) -> None:
    db.run("CREATE TABLE uuid_line LIKE order_line")
    db.run(
        "ALTER TABLE uuid_line DROP PRIMARY KEY, DROP line_id,"
        " ADD line_id BINARY(16) PRIMARY KEY FIRST"
    )
    db.run(
        "INSERT INTO uuid_line SELECT UNHEX(MD5(line_id)), invoice_no, stock_code, description,"
        " quantity, create_time, unit_price, customer_id, country FROM order_line ORDER BY 1"
    )


ORDERS = Dataset("engines", "Orders", "order_line", lambda _: None, ("line_id", "create_time"))
LOG = Dataset(
    "log", "Access log", "access_log", access_log.create, ("id",), "bytes", "seconds", "user_id"
)
UUIDS = Dataset("uuid", "Random UUID keys", "uuid_line", _key_by_uuid, ("line_id",))
DATASETS = (ORDERS, LOG, UUIDS)
