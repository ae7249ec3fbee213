"""ALTER, RENAME, TRUNCATE and DROP cover both tiers."""

import pytest

from harness import tiered
from harness.tiered_twins import OLD, SHAPES, TieredTwins, create_orders

pytestmark = pytest.mark.store("embedded")
EVERY_SHAPE = pytest.mark.parametrize("shape", SHAPES)
MIGRATIONS = [
    "ADD extra INT NOT NULL DEFAULT 7 AFTER id",
    "ADD label VARCHAR(9) DEFAULT 'none', ADD twice INT AS (customer * 2) VIRTUAL",
    "RENAME COLUMN amount TO total, COMMENT 'renamed'",
    "MODIFY label VARCHAR(30) FIRST",
    "ADD INDEX by_total (total, label(2))",
    "DROP INDEX day",
    "DROP COLUMN extra",
    "MODIFY total DECIMAL(9, 2) NOT NULL",
    "MODIFY total DOUBLE",
    "ADD kept INT AS (customer + 1) STORED",
    "ADD CONSTRAINT positive CHECK (total > -1)",
    "ADD UNIQUE KEY by_day (day, customer)",
    "CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin",
    "DROP PRIMARY KEY, ADD PRIMARY KEY (day, id), ADD KEY id (id)",
    "ROW_FORMAT=COMPACT",
    "FORCE, ALGORITHM=COPY",
    "ENGINE=InnoDB",
    "PARTITION BY HASH (MONTH(day)) PARTITIONS 3",
]


@EVERY_SHAPE
def test_migrations_leave_cold_rows_cold(db, shape):
    twins = TieredTwins(db, shape)
    if shape == "plain":
        twins.run("ALTER TABLE {t} DROP KEY code")
    for number, change in enumerate(MIGRATIONS, 1):
        twins.run(f"UPDATE {{t}} SET note = 'changed' WHERE id = {number}")
        for name in ("t", "oracle"):
            db.run(f"ALTER TABLE {name} {change}")
        assert tiered.rows_in(db, "t", "cold") == 60 - number, change
        twins.check_stored()
    assert tiered.move(db, "t", OLD) == len(MIGRATIONS)
    twins.check_stored()


@pytest.mark.parametrize(
    "change",
    [
        "ADD UNIQUE (customer)",
        "ADD UNIQUE (amount)",
        "MODIFY code VARCHAR(20) NOT NULL",
        "MODIFY note VARCHAR(100)",
        "ADD CHECK (amount <> 125 OR customer > 9)",
        "ADD born DATE NOT NULL",
        "DROP KEY code PARTITION BY LIST (id DIV 61) (PARTITION hot VALUES IN (1))",
    ],
)
def test_an_alter_that_a_cold_row_does_not_fit_fails_and_changes_nothing(db, change):
    twins = TieredTwins(db, cold="FALSE")
    twins.run("UPDATE {t} SET code = NULL, amount = 125, note = REPEAT('x', 200) WHERE id = 1")
    twins.run("UPDATE {t} SET customer = id, note = '' WHERE id > 60")
    tiered.move(db, "t", OLD)
    db.run("SET sql_mode = TRADITIONAL")
    assert isinstance(twins.run(f"ALTER TABLE {{t}} {change}"), int)
    twins.check_stored()
    twins.run("DELETE FROM {t} WHERE id <= 60")
    if "born" not in change:
        assert not isinstance(twins.run(f"ALTER TABLE {{t}} ALGORITHM=COPY, {change}"), int)
    twins.check_stored()


def test_a_deleted_cold_row_does_not_keep_a_column_nullable(db):
    create_orders(db, cold="FALSE")
    db.run("UPDATE t SET customer = NULL WHERE id = 1")
    tiered.move(db, "t", OLD)
    db.run("DELETE FROM t WHERE id = 1")
    db.run("ALTER TABLE t MODIFY customer INT NOT NULL, ALGORITHM=INPLACE")
    assert tiered.rows_in(db, "t", "cold") == 59


def test_a_snapshot_reads_through_an_instant_alter(server, db):
    twins = TieredTwins(db)
    with server.connect(db.database) as other:
        other.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        twins.run("DELETE FROM {t} WHERE id < 9")
        twins.run("ALTER TABLE {t} ADD extra INT DEFAULT 3, ALGORITHM=INSTANT")
        twins.check(other)


@EVERY_SHAPE
def test_rename_optimize_and_truncate(db, shape):
    twins = TieredTwins(db, shape)
    db.run("RENAME TABLE t TO u")
    db.run("ALTER TABLE u RENAME TO v, ALGORITHM=COPY")
    db.run("ALTER TABLE v ADD extra INT, RENAME TO t")
    db.run("ALTER TABLE t DROP extra")
    db.run("OPTIMIZE TABLE t")
    db.run("SET STATEMENT alter_algorithm = COPY FOR OPTIMIZE TABLE t")
    db.run("REPAIR TABLE t")
    assert tiered.rows_in(db, "t", "cold") == 60
    twins.check_stored()
    for locks in ["UNLOCK TABLES", "LOCK TABLES t WRITE, oracle WRITE"]:
        db.run(locks)
        twins.run("TRUNCATE {t}")
        twins.run("INSERT INTO {t} (code) VALUES ('c994')")
        twins.check()
        db.run("UNLOCK TABLES")
        assert tiered.move(db, "t") == 1
        twins.check_stored()


@pytest.mark.parametrize("engine", ["Aria", "HBASE"])
def test_another_engine_gets_every_row(db, engine):
    twins = TieredTwins(db)
    db.run(f"ALTER TABLE t ENGINE={engine}")
    db.run("ALTER TABLE t ENGINE=InnoDB")
    assert tiered.status(db, "t") is None
    twins.check()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("ALTER TABLE t DROP CONSTRAINT coldbase_tiered", "coldbase untier"),
        ("ALTER IGNORE TABLE t ADD UNIQUE (customer)", "IGNORE"),
        ("ALTER TABLE t DROP id, ADD n INT AUTO_INCREMENT PRIMARY KEY", "numbering"),
        ("ALTER TABLE t MODIFY id INT, DROP PRIMARY KEY", "PRIMARY KEY"),
        ("ALTER TABLE t ADD FULLTEXT (note)", "FULLTEXT"),
        ("ALTER TABLE t ADD SYSTEM VERSIONING", "versioning"),
        ("ALTER TABLE t ADD CONSTRAINT up FOREIGN KEY (customer) REFERENCES oracle (id)", "`up`"),
        ("ALTER TABLE oracle ADD CONSTRAINT down FOREIGN KEY (id) REFERENCES t (id)", "`down`"),
        ("CREATE TABLE c (id INT, CONSTRAINT made FOREIGN KEY (id) REFERENCES t (id))", "`made`"),
    ],
)
def test_refusals_name_their_cause(db, change, cause):
    twins = TieredTwins(db)
    assert cause in db.error(change)[1]
    assert db.rows("SHOW TABLES") == [("oracle",), ("t",)]
    twins.check_stored()
    assert tiered.move(db, "t") == 60


@pytest.mark.parametrize("point", ["tier-built", "tier-proposing", "tier-proposed"])
def test_a_crash_in_ddl_leaves_both_parts_agreeing(new_server, point):
    server = new_server()
    db = server.fresh_database()
    twins = TieredTwins(db)
    for change in ["ADD extra INT DEFAULT 1", "DROP note", "MODIFY amount DOUBLE"]:
        server.crash_at(point, lambda s, c=change: s.run(f"ALTER TABLE t {c}"), db.database)
        server.start()
        twins.db = server.connect(db.database)
        twins.check_stored()
        twins.run(f"ALTER TABLE {{t}} {change}")
    server.kill9()
    server.start()
    twins.db = server.connect(db.database)
    twins.check_stored()
    assert tiered.rows_in(twins.db, "t", "cold") == 60
