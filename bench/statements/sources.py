"""The rows that are measured: a seed table, repeated with other ids and earlier dates."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from bench import access_log
from bench.datasets import LOG, ORDERS, Dataset
from sandbox.errors import SandboxError
from sandbox.session import Session

SEED_DATABASE = "bench"
# Python makes the log's rows slowly, so it makes only these, and SQL repeats them.
LOG_SEED_ROWS = 50_000
FEWEST_MONTHS = 5


@dataclass(frozen=True)
class Shape:
    """The columns that the statements name, besides those in `dataset`."""

    dataset: Dataset
    index: str
    text: str
    pattern: str  # For LIKE on `text`.
    spare: str  # A column that can be dropped.

    @property
    def id(self) -> str:
        return self.dataset.key[0]


SHAPES = {
    "orders": Shape(ORDERS, "by_customer", "description", "%HEART%", "stock_code"),
    "log": Shape(LOG, "by_user", "url", "%heart%", "address"),
}


class Source:
    """`scale` times as many rows as order_line has."""

    def __init__(self, db: Session, shape: Shape, scale: int) -> None:
        self.shape = shape
        self.seed = f"{SEED_DATABASE}.{shape.dataset.table}"
        db.run(f"USE {SEED_DATABASE}")
        order_lines = db.value("SELECT COUNT(*) FROM order_line")
        if shape.dataset is LOG:
            access_log.create(db, LOG_SEED_ROWS)
        self.columns: list[str] = [name for name, *_ in db.rows(f"SHOW COLUMNS FROM {self.seed}")]
        [(seed_rows, first_id, last_id, first, last)] = db.rows(
            f"SELECT COUNT(*), MIN({shape.id}), MAX({shape.id}), MIN(create_time), MAX(create_time)"
            f" FROM {self.seed}"
        )
        self._copies = round(order_lines * scale / seed_rows)
        self._ids = last_id - first_id + 1
        self._days = (last.date() - first.date()).days + 1
        self.rows: int = seed_rows * self._copies
        self.last_id: int = last_id + self._ids * (self._copies - 1)
        # The copies lie before the seed, because the commands refuse times in the future.
        self.last_time: datetime = last
        first -= timedelta(days=self._days * (self._copies - 1))
        # The first day of each month that has rows, and of the month after those.
        self.months = [
            date(number // 12, number % 12 + 1, 1)
            for number in range(
                first.year * 12 + first.month - 1,
                last.year * 12 + last.month + 1,
            )
        ]
        if len(self.months) <= FEWEST_MONTHS:
            raise SandboxError(
                f"the section statements needs orders of at least {FEWEST_MONTHS} months;"
                " raise --scale"
            )
        # The last two months stay hot.
        self.first_hot = self.months[-3]

    def create(self, db: Session, name: str, engine: str, partitioned: bool) -> None:
        db.run(f"CREATE TABLE {name} LIKE {self.seed}")
        changes = f"ENGINE={engine}"
        if partitioned:
            partitions = ", ".join(
                f"PARTITION p{start:%Y%m} VALUES LESS THAN ('{end}')"
                for start, end in zip(self.months, self.months[1:], strict=False)
            )
            changes += (
                f", DROP PRIMARY KEY, ADD PRIMARY KEY ({self.shape.id}, create_time)"
                f" PARTITION BY RANGE COLUMNS (create_time) ({partitions})"
            )
        db.run(f"ALTER TABLE {name} {changes}")

    def fill(self, db: Session, name: str, condition: str = "TRUE") -> None:
        shifted = {
            self.shape.id: f"{self.shape.id} + CAST(seq AS SIGNED) * {self._ids}",
            "create_time": f"create_time - INTERVAL ({self._copies - 1} - seq) * {self._days} DAY",
            # The seed of the log has only some of the users.
            "user_id": f"(user_id + seq * 7919) % {access_log.USERS}",
        }
        values = ", ".join(f"{shifted.get(column, column)} AS {column}" for column in self.columns)
        # Without the two checks, InnoDB loads an empty table by sorting, which is much faster.
        db.run(
            "SET STATEMENT join_cache_level = 0, unique_checks = 0, foreign_key_checks = 0 FOR"
            f" INSERT INTO {name} SELECT STRAIGHT_JOIN * FROM"
            f" (SELECT {values} FROM seq_0_to_{self._copies - 1} STRAIGHT_JOIN {self.seed}) copies"
            f" WHERE {condition}"
        )
