"""PARTITION (p), and the DDL of partitions, on a tiered table."""

import pytest

from harness import tiered
from harness.tiered_twins import TieredTwins

pytestmark = pytest.mark.store("embedded")


@pytest.fixture
def twins(db):
    """January and February are cold, but for two promoted rows."""
    made = TieredTwins(db, "partitioned")
    made.run("UPDATE {t} SET amount = 0 WHERE id IN (5, 40)")
    return made


@pytest.mark.parametrize("named", ["jan", "feb", "feb, apr", "mar"])
def test_statements_on_named_partitions(twins, named):
    table = f"{{t}} PARTITION ({named})"
    twins.run(f"SELECT COUNT(*), SUM(amount), MIN(id) FROM {table}")
    twins.run(f"SELECT * FROM {table} WHERE id IN (3, 35, 70) ORDER BY id")
    twins.run(f"INSERT INTO {table} (id, day) VALUES (3, '2024-01-03')")
    twins.run(f"UPDATE {table} SET day = '2024-02-10' WHERE customer = 1")
    twins.run(f"DELETE FROM {table} WHERE customer = 2")
    twins.check_stored()


@pytest.mark.parametrize(
    ("change", "cold"),
    [
        ("DROP PARTITION jan", 28),
        ("DROP PARTITION feb, apr", 30),
        ("TRUNCATE PARTITION feb", 30),
        ("TRUNCATE PARTITION mar", 58),
        ("TRUNCATE PARTITION ALL", 0),
        ("REBUILD PARTITION jan", 58),
        ("ADD PARTITION (PARTITION later VALUES LESS THAN MAXVALUE)", 58),
        (
            "REORGANIZE PARTITION jan, feb INTO"
            " (PARTITION winter VALUES LESS THAN (TO_DAYS('2024-03-01')))",
            58,
        ),
        ("REMOVE PARTITIONING", 58),
    ],
)
def test_partition_ddl_covers_cold_rows(db, twins, change, cold):
    for name in ("t", "oracle"):
        db.run(f"ALTER TABLE {name} {change}")
    assert tiered.rows_in(db, "t", "cold") == cold
    twins.check_stored()
    twins.run("INSERT INTO {t} (id, day) VALUES (3, '2024-01-03')")
    tiered.move(db, "t")
    twins.check_stored()


def test_exchange_and_convert_need_a_partition_without_cold_rows(db, twins):
    for name in ("t", "oracle"):
        db.run(f"CREATE TABLE {name}_swap LIKE {name}")
        db.run(f"ALTER TABLE {name}_swap REMOVE PARTITIONING")
    for change in ["EXCHANGE PARTITION jan WITH TABLE t_swap", "CONVERT PARTITION jan TO TABLE j"]:
        assert "has cold rows" in db.error(f"ALTER TABLE t {change}")[1]
    for change in [
        "EXCHANGE PARTITION mar WITH TABLE {t}_swap",
        "CONVERT PARTITION apr TO TABLE {t}_apr",
        "CONVERT TABLE {t}_apr TO PARTITION later VALUES LESS THAN MAXVALUE",
    ]:
        assert not isinstance(twins.run(f"ALTER TABLE {{t}} {change}"), int)
        twins.check_stored()
    twins.run("SELECT * FROM {t}_swap")
    assert tiered.rows_in(db, "t", "cold") == 58


def test_a_tiered_table_does_not_become_a_partition(db, twins):
    db.run("CREATE TABLE swap LIKE oracle")
    db.run("ALTER TABLE swap REMOVE PARTITIONING")
    tiered.tier(db, "swap")
    for change in [
        "EXCHANGE PARTITION mar WITH TABLE swap",
        "CONVERT TABLE swap TO PARTITION later VALUES LESS THAN MAXVALUE",
    ]:
        assert "cannot become a partition" in db.error(f"ALTER TABLE oracle {change}")[1]


def test_partition_ddl_under_lock_tables(db, twins):
    db.run("LOCK TABLES t WRITE, oracle WRITE")
    assert "LOCK TABLES" in db.error("ALTER TABLE t TRUNCATE PARTITION jan")[1]
    twins.run("ALTER TABLE {t} DROP PARTITION jan")
    twins.check()
    db.run("UNLOCK TABLES")
    twins.check_stored()


@pytest.mark.parametrize("scheme", ["(customer)", "COLUMNS (customer)"])
def test_lists_are_reorganized_unless_a_value_is_left_out(db, scheme):
    twins = TieredTwins(db)
    twins.run(
        "ALTER TABLE {t} DROP KEY code, DROP PRIMARY KEY, ADD PRIMARY KEY (id, customer)"
        f" PARTITION BY LIST {scheme}"
        " (PARTITION a VALUES IN (0, 1, 2), PARTITION b VALUES IN (3, 4, 5, 6))"
    )
    split = (
        "ALTER TABLE {t} REORGANIZE PARTITION a INTO (PARTITION a VALUES IN (2), PARTITION c %s)"
    )
    assert "has cold rows" in db.error(split.format(t="t") % "VALUES IN (0, 7)")[1]
    for name in "t", "oracle":
        db.run(split.format(t=name) % "VALUES IN (1, 0)")
    assert twins.run("SELECT * FROM {t} PARTITION (c) ORDER BY id")[0] == 35
    twins.check_stored()


@pytest.mark.store("hbase")
@pytest.mark.parametrize("engine", ["InnoDB", "HBASE", "HBASE LAYOUT=CELLS"])
def test_adding_a_partition_may_change_the_order_of_the_keys(db, engine):
    db.run(
        "CREATE TABLE t (id INT KEY, a INT NOT NULL, b INT NOT NULL, UNIQUE a (a, id),"
        f" UNIQUE b (b, id)) ENGINE={engine}"
        " PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (100))"
    )
    db.run("INSERT INTO t SELECT seq, seq + 10, seq + 20 FROM seq_1_to_9")
    db.run("ALTER TABLE t MODIFY a INT NULL")
    if engine == "InnoDB":
        tiered.tier(db, "t")
        tiered.move(db, "t")
    db.run("ALTER TABLE t ADD PARTITION (PARTITION high VALUES LESS THAN MAXVALUE)")
    db.run("INSERT INTO t VALUES (100, 13, 23)")
    for change in "COMMENT 'first'", "ADD extra INT", "DROP KEY b, ADD UNIQUE b (b, id)":
        for key, value in ("a", 13), ("b", 23):
            query = f"SELECT id FROM t FORCE INDEX ({key}) WHERE {key} = {value} ORDER BY id"
            assert [row[0] for row in db.rows(query)] == [3, 100]
        assert db.records("CHECK TABLE t")[-1]["Msg_text"] == "OK"
        db.run(f"ALTER TABLE t {change}")


def test_subpartitions_and_lists(db):
    twins = TieredTwins(db)
    twins.run(
        "ALTER TABLE {t} DROP KEY code PARTITION BY LIST (id MOD 3) SUBPARTITION BY HASH (id)"
        " SUBPARTITIONS 2 (PARTITION a VALUES IN (0), PARTITION b VALUES IN (1, 2))"
    )
    twins.run("SELECT * FROM {t} PARTITION (asp1, b) ORDER BY id")
    reorganize = "ALTER TABLE t REORGANIZE PARTITION b INTO (PARTITION b VALUES IN (1))"
    assert "has cold rows" in db.error(reorganize)[1]
    for refused in "bsp0", "a, a":
        assert isinstance(twins.run(f"ALTER TABLE {{t}} TRUNCATE PARTITION {refused}"), int)
    twins.run("ALTER TABLE {t} DROP PARTITION a")
    assert tiered.rows_in(db, "t", "cold") == 40
    twins.check_stored()


@pytest.mark.parametrize("change", ["DROP PARTITION jan", "TRUNCATE PARTITION jan"])
def test_a_crash_before_the_server_acts_keeps_the_cold_rows(new_server, change):
    server = new_server()
    db = server.fresh_database()
    twins = TieredTwins(db, "partitioned")
    server.crash_at("tier-proposed", lambda s: s.run(f"ALTER TABLE t {change}"), db.database)
    server.start()
    twins.db = server.connect(db.database)
    twins.run("ALTER TABLE {t} ADD PARTITION (PARTITION later VALUES LESS THAN MAXVALUE)")
    twins.check_stored()


def test_a_drop_passes_over_the_name_of_a_subpartition(db):
    twins = TieredTwins(db)
    twins.run(
        "ALTER TABLE {t} DROP KEY code PARTITION BY LIST (id MOD 3) SUBPARTITION BY KEY (id)"
        " SUBPARTITIONS 2 (PARTITION gone VALUES IN (0), PARTITION kept VALUES IN (1, 2))"
    )
    twins.run("ALTER TABLE {t} DROP PARTITION IF EXISTS gone, keptsp0")
    assert twins.run("SELECT COUNT(*) FROM {t}")[1] == [(80,)]
    twins.check_stored()
