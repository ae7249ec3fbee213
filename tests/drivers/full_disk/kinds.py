"""The statements and commands during which the disk is filled, each with the tables it needs."""

from dataclasses import dataclass

ROWS = 400
COLUMNS = (
    "id INT NOT NULL AUTO_INCREMENT, at DATE NOT NULL, n INT, note VARCHAR(200),"
    " PRIMARY KEY (id, at), KEY by_n (n)"
)
CATCH_ALL = "PARTITION rest VALUES LESS THAN (MAXVALUE)"


@dataclass(frozen=True)
class Statement:
    """Afterwards, the database must be as it was before, or as the statement leaves it."""

    name: str
    setup: list[str]
    sql: str


@dataclass(frozen=True)
class Command:
    """Afterwards, `table` with its cold rows must have the same rows as before.

    `earlier` and `line` are arguments of `coldbase`, in which {db} is the database and {config}
    the flag for `policy`.
    """

    name: str
    setup: list[str]
    line: list[str]
    earlier: list[str] | None = None
    policy: str = 'name = "{db}.t"\nkeep_hot = "1 month"\nahead = "3 months"'
    table: str = "t"


Kind = Statement | Command


def month(number: int) -> str:
    return f"PARTITION p20240{number} VALUES LESS THAN ('2024-0{number + 1}-01')"


def by_month(*more: str) -> str:
    return f"PARTITION BY RANGE COLUMNS (at) ({', '.join([*map(month, (1, 2, 3, 4)), *more])})"


def table(engine: str, partitioning: str = "", name: str = "t") -> list[str]:
    """Makes a table with rows in each of the first four months of 2024."""
    return [
        f"CREATE TABLE {name} ({COLUMNS}) ENGINE={engine} {partitioning}",
        f"INSERT INTO {name} SELECT seq, '2024-01-10' + INTERVAL (seq - 1) DIV {ROWS // 4} MONTH,"
        f" seq MOD 7, SHA2(seq, 512) FROM seq_1_to_{ROWS}",
    ]


def _table_statements(shape: str, partitioning: str) -> list[Statement]:
    cold = table("HBASE", partitioning)
    statements = {
        "alter-to-innodb": "ALTER TABLE t ENGINE=InnoDB",
        "alter-force": "ALTER TABLE t FORCE",
        "alter-copy": "ALTER TABLE t MODIFY n BIGINT, ALGORITHM=COPY",
        "alter-add-column": "ALTER TABLE t ADD extra INT DEFAULT 5",
        "alter-drop-column": "ALTER TABLE t DROP note",
        "alter-rename-column": "ALTER TABLE t RENAME COLUMN note TO remark",
        "alter-add-index": "ALTER TABLE t ADD KEY by_at (at)",
        "alter-drop-index": "ALTER TABLE t DROP KEY by_n",
        "alter-and-rename": "ALTER TABLE t MODIFY n BIGINT, RENAME TO u",
        "alter-instant-rename": "ALTER TABLE t ADD extra INT, RENAME TO u",
        "alter-auto-increment": "ALTER TABLE t AUTO_INCREMENT=5000, COMMENT='raised'",
        "optimize": "OPTIMIZE TABLE t",
        "rename": "RENAME TABLE t TO u",
        "truncate": "TRUNCATE TABLE t",
        "drop": "DROP TABLE t",
        "create": f"CREATE TABLE u ({COLUMNS}) ENGINE=HBASE {partitioning}",
        "create-select": f"CREATE TABLE u ({COLUMNS}) ENGINE=HBASE {partitioning} SELECT * FROM t",
        "create-like": "CREATE TABLE u LIKE t",
        "commit-small": "UPDATE t SET n = 9 WHERE id < 5",
        "commit-large": "INSERT INTO t SELECT 1000 + seq, '2024-02-02', 1, SHA2(seq, 512)"
        " FROM seq_1_to_5000",
    }
    return [
        Statement(
            f"alter-to-hbase-{shape}", table("InnoDB", partitioning), "ALTER TABLE t ENGINE=HBASE"
        ),
        *(Statement(f"{name}-{shape}", cold, sql) for name, sql in statements.items()),
    ]


def _partition_statements() -> list[Statement]:
    partitioned = table("HBASE", by_month())
    with_other = [*partitioned, f"CREATE TABLE u ({COLUMNS}) ENGINE=HBASE"]
    hashed = table("HBASE", "PARTITION BY HASH (id) PARTITIONS 3")
    changes = {
        "add-hash": (hashed, "ADD PARTITION PARTITIONS 2"),
        "coalesce": (hashed, "COALESCE PARTITION 1"),
        "rehash": (partitioned, "PARTITION BY HASH (id) PARTITIONS 3"),
        "add": (partitioned, f"ADD PARTITION ({month(5)})"),
        "drop": (partitioned, "DROP PARTITION p202401"),
        "truncate": (partitioned, "TRUNCATE PARTITION p202401"),
        "rebuild": (partitioned, "REBUILD PARTITION p202401"),
        "reorganize": (partitioned, f"REORGANIZE PARTITION p202401, p202402 INTO ({month(2)})"),
        "exchange": (with_other, "EXCHANGE PARTITION p202401 WITH TABLE u"),
        "to-table": (partitioned, "CONVERT PARTITION p202401 TO TABLE u"),
        "from-table": (with_other, f"CONVERT TABLE u TO {month(5)}"),
        "remove": (partitioned, "REMOVE PARTITIONING"),
        "by": (table("HBASE"), by_month()),
    }
    return [
        Statement(f"partition-{name}", setup, f"ALTER TABLE t {change}")
        for name, (setup, change) in changes.items()
    ]


def _commands() -> list[Command]:
    rotate = ["rotate", "{config}", "--now=2024-03-01"]
    archive = ["archive", "{db}.t", "--where=n < 3"]
    plain, partitioned = table("InnoDB"), table("InnoDB", by_month())
    trigger = [
        "CREATE TABLE log (id INT)",
        "CREATE TRIGGER note AFTER UPDATE ON t FOR EACH ROW INSERT INTO log VALUES (NEW.id)",
    ]
    name = "t_202401"
    period = table("InnoDB", name=name)
    periods = 'name = "{db}.t_%Y%m"\nkeep_hot = "1 month"'
    return [
        Command("rotate-first", partitioned, rotate),
        Command("rotate-again", partitioned, [*rotate[:2], "--now=2024-04-01"], rotate),
        Command("rotate-split", table("InnoDB", by_month(CATCH_ALL)), rotate),
        Command("rotate-trigger", [*partitioned, *trigger], rotate),
        Command("rotate-table", period, rotate, policy=periods, table=name),
        Command("archive", plain, archive),
        Command("restore-rows", plain, ["restore", "{db}.t", "--where=n = 1"], archive),
        Command(
            "restore-partition", partitioned, ["restore", "{db}.t", "--partition=p202401"], rotate
        ),
        Command("restore-table", period, ["restore", "{db}." + name], rotate, periods, name),
    ]


KINDS: list[Kind] = [
    *_commands(),
    *_table_statements("plain", ""),
    *_table_statements("partitioned", by_month()),
    Statement(
        "rename-swap",
        [*table("HBASE"), *table("InnoDB", name="u")],
        "RENAME TABLE t TO v, u TO t, v TO u",
    ),
    Statement(
        "commit-two-engines",
        [*table("HBASE"), *table("InnoDB", name="u")],
        "UPDATE t JOIN u USING (id) SET t.n = 9, u.n = 9",
    ),
    *_partition_statements(),
]
