"""Queries and changes on a tiered table answer as they do on a plain one."""

import pytest

from harness import figures, tiered
from harness.tiered_twins import OLD, SHAPES, TieredTwins, create_orders

pytestmark = pytest.mark.store("embedded")
EVERY_SHAPE = pytest.mark.parametrize("shape", SHAPES)
QUERIES = [
    "SELECT * FROM {t} ORDER BY id",
    "SELECT * FROM {t} ORDER BY id DESC LIMIT 70",
    "SELECT * FROM {t} WHERE id = 7",
    "SELECT * FROM {t} WHERE id IN (3, 59, 61, 500) ORDER BY id",
    "SELECT * FROM {t} WHERE code = 'C994'",
    "SELECT id FROM {t} FORCE INDEX (code) WHERE code BETWEEN 'c7' AND 'c9' ORDER BY code DESC",
    "SELECT * FROM {t} FORCE INDEX (customer) WHERE customer = 3 ORDER BY id DESC LIMIT 12",
    "SELECT * FROM {t} FORCE INDEX (customer) WHERE customer > 2 AND id MOD 2 ORDER BY id",
    "SELECT id FROM {t} WHERE customer = 1 OR code = 'c991' OR day = '2024-04-01' ORDER BY id",
    "SELECT MIN(id), MAX(id), MIN(code), MAX(code), MIN(day) FROM {t}",
    "SELECT COUNT(*), SUM(amount), COUNT(DISTINCT customer) FROM {t}",
    "SELECT customer, SUM(amount), MAX(id) FROM {t} WHERE day > '2024-01-20' GROUP BY customer",
    "SELECT customer, MIN(id), MAX(id) FROM {t} GROUP BY customer",
    "SELECT COUNT(DISTINCT customer) FROM {t} WHERE id = 9",
    "SELECT a.id, b.code FROM {t} a JOIN {t} b ON b.id = a.customer * 15 ORDER BY 1",
    "SELECT seq FROM seq_50_to_130 LEFT JOIN {t} o ON o.id = seq WHERE o.id IS NULL ORDER BY 1",
    "SELECT id FROM {t} WHERE customer IN (SELECT customer FROM {t} WHERE id < 3) ORDER BY note",
    "SELECT * FROM {t} WHERE id BETWEEN 55 AND 65 ORDER BY id FOR UPDATE",
    "SELECT * FROM {t} WHERE customer = 2 ORDER BY id LOCK IN SHARE MODE",
]
CHANGES = [
    "INSERT INTO {t} (code) VALUES ('new')",
    "INSERT INTO {t} (id, day) VALUES (5, '2024-01-05')",
    "INSERT INTO {t} (id, day, code) VALUES (900, '2024-01-02', 'C994')",
    "INSERT IGNORE INTO {t} (id, day) VALUES (5, '2024-01-05'), (700, '2024-01-05')",
    "REPLACE INTO {t} (id, day, code) VALUES (2, '2024-01-02', 'c991'), (8, '2024-01-08', NULL)",
    "INSERT INTO {t} (id, day) VALUES (6, '2024-01-06') ON DUPLICATE KEY UPDATE amount = -amount",
    "INSERT INTO {t} (id, day) SELECT id + 1000, day FROM {t} WHERE customer = 4",
    "UPDATE {t} SET amount = amount + 1",
    "UPDATE {t} SET amount = amount WHERE id < 9",
    "UPDATE {t} SET note = 'x' WHERE customer = 3",
    "UPDATE {t} SET customer = customer + 1 WHERE customer < 4",
    "UPDATE {t} SET id = id + 500 WHERE id BETWEEN 58 AND 62",
    "UPDATE {t} SET id = 10, day = '2024-01-10' WHERE id = 100",
    "UPDATE {t} SET id = 100, day = '2024-04-09' WHERE id = 10",
    "UPDATE IGNORE {t} SET id = id + 1, day = day + INTERVAL 1 DAY ORDER BY id LIMIT 5",
    "UPDATE {t} SET day = day + INTERVAL 45 DAY WHERE id BETWEEN 20 AND 30",
    "UPDATE {t} a JOIN {t} b ON a.id = b.id - 60 SET a.note = b.code",
    "DELETE FROM {t} WHERE customer = 5",
    "DELETE FROM {t} ORDER BY day LIMIT 65",
    "DELETE a FROM {t} a JOIN seq_1_to_80_step_3 ON a.id = seq",
    "DELETE FROM {t}",
]


@EVERY_SHAPE
@pytest.mark.parametrize("cold", [OLD, "id MOD 3 = 0", "TRUE"])
def test_queries(db, shape, cold):
    twins = TieredTwins(db, shape, cold)
    assert tiered.rows_in(db, "t", "cold") == db.value(f"SELECT COUNT(*) FROM oracle WHERE {cold}")
    for change in ["DO 0", "UPDATE {t} SET amount = 0, customer = 3 WHERE id MOD 9 = 0"]:
        twins.run(change)
        for query in QUERIES:
            assert not isinstance(twins.run(query), int), query
    assert db.checksum("t") == db.checksum("oracle")


@EVERY_SHAPE
@pytest.mark.parametrize("isolation", ["REPEATABLE READ", "READ COMMITTED"])
def test_changes(db, shape, isolation):
    twins = TieredTwins(db, shape)
    db.run(f"SET SESSION TRANSACTION ISOLATION LEVEL {isolation}")
    for change in CHANGES:
        db.run("BEGIN")
        twins.run(change)
        twins.check()
        db.run("ROLLBACK")
    assert tiered.rows_in(db, "t", "cold") == 60
    for change in CHANGES[1:-1]:
        twins.run(change)
        tiered.move(db, "t", OLD)
        twins.check_stored()


def test_a_duplicate_names_its_key_and_value(db):
    create_orders(db)
    assert db.error("INSERT INTO t (code) VALUES ('c994')") == (
        1062,
        "Duplicate entry 'c994' for key 'code'",
    )
    assert "'100' for key 'PRIMARY'" in db.error("UPDATE t SET id = 100 WHERE id = 1")[1]


def test_triggers_fire_for_changes_and_not_for_moves(db):
    create_orders(db, cold="FALSE")
    db.run("CREATE TABLE log (what CHAR(6), id INT) ENGINE=InnoDB")
    for event, row in [("INSERT", "NEW"), ("UPDATE", "OLD"), ("DELETE", "OLD")]:
        db.run(
            f"CREATE TRIGGER on_{event} AFTER {event} ON t FOR EACH ROW"
            f" INSERT INTO log VALUES ('{event}', {row}.id)"
        )
    tiered.move(db, "t", OLD)
    db.run("UPDATE t SET amount = 0 WHERE id = 1")
    db.run("DELETE FROM t WHERE id = 2")
    tiered.move(db, "t", "TRUE", "hot")
    assert db.rows("SELECT * FROM log") == [("UPDATE", 1), ("DELETE", 2)]


@EVERY_SHAPE
def test_prepared_statements_and_locked_tables(db, shape):
    twins = TieredTwins(db, shape)
    for name in ("t", "oracle"):
        db.run(f"PREPARE of_{name} FROM 'SELECT COUNT(*), SUM(id) FROM {name} WHERE day >= ?'")
    db.run("LOCK TABLES t WRITE, oracle WRITE")
    for day in ("2024-04-01", "2024-01-15", "2024-04-20", "2024-02-01"):
        twins.run(f"DELETE FROM {{t}} WHERE day = '{day}'")
        twins.run(f"EXECUTE of_{{t}} USING '{day}'")
    db.run("UNLOCK TABLES")


@EVERY_SHAPE
def test_auto_increment_stays_above_the_cold_rows(db, shape):
    create_orders(db, shape, cold="TRUE")
    db.run("ALTER TABLE t AUTO_INCREMENT = 1")
    db.run("ALTER TABLE t " + ("FORCE" if shape == "plain" else "REBUILD PARTITION ALL"))
    db.run("INSERT INTO t () VALUES ()")
    assert db.value("SELECT LAST_INSERT_ID()") == 121


def test_a_load_without_checks_does_not_take_the_table_for_empty(db):
    create_orders(db, cold="TRUE")
    db.run("OPTIMIZE TABLE t")
    db.run("SET unique_checks = 0, foreign_key_checks = 0")
    db.run("BEGIN")
    db.run("INSERT INTO t (id) VALUES (200)")
    assert db.error("INSERT INTO t (id) VALUES (201), (7)")[0] == 1062
    db.run("COMMIT")
    assert db.rows("SELECT id FROM t WHERE id > 120") == [(200,)]
    assert db.value("SELECT @@unique_checks") == 0


def test_a_sum_is_computed_in_the_blocks(db):
    create_orders(db)
    before = figures.counters(db)["rows_bundled"]
    assert db.value("SELECT SUM(amount) FROM t") == 9075
    assert figures.counters(db)["rows_bundled"] > before


@pytest.mark.parametrize("key", ["seq", "CONCAT(seq, REPEAT('.', 200))"], ids=["short", "long"])
def test_a_sum_in_the_blocks_leaves_out_changed_rows(db, key):
    for table in ("oracle", "t"):
        db.run(f"CREATE TABLE {table} (id VARBINARY(250) PRIMARY KEY, n INT) ENGINE=InnoDB")
        db.run(f"INSERT INTO {table} SELECT {key}, seq FROM seq_1_to_3000")
    tiered.tier(db, "t")
    tiered.move(db, "t")
    for table in ("oracle", "t"):
        db.run(f"UPDATE {table} SET n = -n WHERE n % 5 = 0")
        db.run(f"DELETE FROM {table} WHERE n % 7 = 0")
    sql = "SELECT COUNT(*), SUM(n), MIN(n), MAX(n) FROM {}"
    with figures.growth(db) as grown:
        assert db.rows(sql.format("t")) == db.rows(sql.format("oracle"))
    assert grown["rows_bundled"] > 2000


@pytest.mark.parametrize("statement", ["HANDLER t OPEN", "FLUSH TABLES t FOR EXPORT"])
def test_what_would_show_only_hot_rows_is_refused(db, statement):
    create_orders(db)
    assert db.error(statement)[0] == 1031


def test_only_a_plain_select_can_look_at_one_tier(db):
    create_orders(db)
    assert db.error("SET GLOBAL hbase_tier = HOT")[0] == 1231
    db.run("SET hbase_tier = HOT")
    assert db.value("SELECT COUNT(*) FROM t") == 60
    for statement in ["DELETE FROM t", "SELECT * FROM t FOR UPDATE", "ALTER TABLE t ENGINE=Aria"]:
        assert "SET hbase_tier=ALL" in db.error(statement)[1]


def test_a_deleted_cold_row_is_not_the_minimum_of_its_group(db):
    db.run("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, KEY (a, b))")
    db.run("INSERT INTO t SELECT seq, seq MOD 3, 20 FROM seq_1_to_9000")
    db.run("INSERT INTO t VALUES (9001, 9, NULL), (9002, 9, 5)")
    tiered.tier(db, "t")
    tiered.move(db, "t")
    db.run("DELETE FROM t WHERE id = 9002")
    db.run("ANALYZE TABLE t PERSISTENT FOR ALL")
    query = "SELECT a, MIN(b), MAX(b) FROM t GROUP BY a"
    assert "for group-by" in db.records(f"EXPLAIN {query}")[0]["Extra"]
    assert db.rows(query)[-1] == (9, None, None)


@pytest.mark.parametrize(
    "condition",
    [
        "id IN (SELECT id + 50 FROM t)",
        "EXISTS (SELECT 1 FROM t AS other WHERE other.id = t.id - 50)",
        "id NOT IN (SELECT id FROM (SELECT id FROM t WHERE id <= 50) AS first)",
        "id > (SELECT MIN(id) + 49 FROM t)",
        "id > cutoff()",
    ],
)
def test_a_subquery_can_see_all_rows_while_the_first_table_shows_one_tier(db, condition):
    TieredTwins(db)
    create_orders(db, name="u")
    db.run("CREATE FUNCTION cutoff() RETURNS INT RETURN (SELECT MIN(id) + 49 FROM u)")
    db.run(f"PREPARE q FROM 'SELECT COUNT(*) FROM (SELECT 1 FROM t WHERE {condition} LIMIT 999) x'")
    for tier, expected in [("FIRST_COLD", 10), ("FIRST_HOT", 60), ("FIRST_COLD", 10)]:
        assert db.value(f"SET STATEMENT hbase_tier = {tier} FOR EXECUTE q") == expected


@pytest.mark.parametrize("partitioning", ["", "PARTITION BY HASH (grp) PARTITIONS 3"])
def test_a_union_of_ranges_of_the_primary_key(db, partitioning):
    twins = TieredTwins(db)
    for table in ("t", "oracle"):
        db.run(
            f"CREATE OR REPLACE TABLE {table} (grp INT, id INT, code INT, n INT,"
            f" PRIMARY KEY (grp, id), KEY code (code)) {partitioning}"
            " SELECT seq MOD 50 AS grp, seq AS id, seq MOD 30 AS code, 0 AS n FROM seq_1_to_500"
        )
    tiered.tier(db, "t")
    tiered.move(db, "t", "id MOD 7 < 4")
    db.run("SET optimizer_switch = 'index_merge_sort_union=off'")
    source = "{t} FORCE INDEX (PRIMARY, code)"
    where = "WHERE grp >= 30 OR code <> 2 AND grp <= 35"
    plan = db.records(f"EXPLAIN SELECT * FROM {source.format(t='t')} {where}")[0]["Extra"]
    assert "union(PRIMARY,PRIMARY)" in plan
    for _ in range(2):
        for lock in ("", "FOR UPDATE", "LOCK IN SHARE MODE"):
            twins.run(f"SELECT * FROM {source} {where} ORDER BY id + 0 {lock}")
            twins.run(f"SELECT COUNT(*), SUM(n) FROM {source} {where} {lock}")
        assert twins.run(f"UPDATE {source} SET n = n + 1 {where}")[0] > 20
    twins.check_stored()
