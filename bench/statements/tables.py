"""The copies of a source's rows, and the memory that the server has for them."""

from collections.abc import Sequence
from dataclasses import dataclass

from bench.statements.sources import Source
from sandbox import sizes, tiered
from sandbox.errors import SandboxError
from sandbox.session import Session

PLAIN, PARTITIONED, TIERED = TYPES = ("plain", "partitioned", "tiered")
# The cache's size, as a multiple of the table's stored size.
CACHE_PER_STORED_BYTE = {"small": 10, "large": 0.1}
SIZE_TITLES = {"small": "a tenth of the cache", "large": "ten times the cache"}
# InnoDB does not start with less.
SMALLEST_POOL_BYTES = 6 * 2**20
SAMPLED_ROWS = 20_000


@dataclass(frozen=True)
class Table:
    name: str
    label: str
    # The InnoDB table that this table is compared with. It is None for those tables themselves.
    baseline: "Table | None" = None


INNODB = Table("innodb_plain", "InnoDB")
INNODB_BY_MONTH = Table("innodb_partitioned", "InnoDB, by month")
OURS = {
    PLAIN: Table("hbase_plain", "HBASE", INNODB),
    TIERED: Table("tiered", "tiered", INNODB),
    PARTITIONED: Table("hbase_partitioned", "HBASE, by month", INNODB_BY_MONTH),
}


def with_baselines(types: Sequence[str]) -> list[Table]:
    """Each baseline comes before the tables that are compared with it."""
    ours = [table for name, table in OURS.items() if name in types]
    return list(dict.fromkeys(t for table in ours for t in (table.baseline, table) if t))


def load(db: Session, source: Source, table: Table) -> None:
    if table is OURS[TIERED]:
        _load_tiered(db, source, table.name)
    else:
        partitioned = INNODB_BY_MONTH in (table, table.baseline)
        source.create(db, table.name, "HBASE" if table.baseline else "InnoDB", partitioned)
        source.fill(db, table.name)
    db.rows(f"ANALYZE TABLE {table.name}")


def _load_tiered(db: Session, source: Source, name: str) -> None:
    """Adopting the cold rows is much faster than writing them to InnoDB and moving them."""
    for part, engine, comparison in [(name, "InnoDB", ">="), ("adopted", "HBASE", "<")]:
        source.create(db, part, engine, partitioned=False)
        source.fill(db, part, f"create_time {comparison} '{source.first_hot}'")
    tiered.tier(db, name)
    db.value("SELECT coldbase_adopt(DATABASE(), %s, 'adopted')", [name])
    db.run("DROP TABLE adopted")


def stored_bytes(db: Session, table: Table) -> int:
    """For a tiered table, this counts only the cold rows."""
    if table is not OURS[TIERED]:
        return sizes.reported_bytes(db, table.name)
    status = tiered.status(db, table.name)
    if not status or status["cold_bytes"] is None:
        raise SandboxError("the engine gives no size for the tiered table's cold rows")
    return int(status["cold_bytes"])


def memory_options(cache_bytes: int) -> list[str]:
    return [
        f"--hbase-cache-size={cache_bytes}",
        f"--innodb-buffer-pool-size={max(cache_bytes, SMALLEST_POOL_BYTES)}",
    ]


def create_sample(db: Session, source: Source, table: Table) -> None:
    """Makes the table `sample` of random rows, numbered by `n`. MyISAM uses neither cache."""
    db.run(
        "CREATE TABLE sample (n INT AUTO_INCREMENT PRIMARY KEY) ENGINE=MyISAM"
        f" SELECT * FROM {table.name} WHERE RAND(1) < %s ORDER BY MD5({source.shape.id})",
        [SAMPLED_ROWS / source.rows],
    )


def digest(db: Session, name: str) -> object:
    columns = ", ".join(column for column, *_ in db.rows(f"SHOW COLUMNS FROM {name}"))
    return db.rows(f"SELECT COUNT(*), SUM(CRC32(JSON_ARRAY({columns}))) FROM {name}")
