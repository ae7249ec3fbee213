"""The smallest cases of differences from InnoDB that scripts/compare has found."""

from harness.twins import ORACLE, SUBJECT, Twins


def test_a_row_that_keeps_its_values_is_not_counted_as_changed(db):
    twins = Twins(db, "id INT PRIMARY KEY, c INT")
    twins.run("INSERT INTO {t} VALUES (1, 5), (2, 6)")
    assert twins.run("UPDATE {t} SET c = 5") == 1
    assert twins.run("REPLACE INTO {t} VALUES (1, 5)") == 1


def test_a_row_that_keeps_its_values_stays_out_of_an_older_snapshot(db, server):
    twins = Twins(db, "id INT PRIMARY KEY, c INT")
    db.run("SET innodb_snapshot_isolation = OFF")
    db.run("BEGIN")
    twins.rows("SELECT * FROM {t}")
    with server.connect(db.database) as other:
        for table in (ORACLE, SUBJECT):
            other.run(f"INSERT INTO {table} VALUES (1, 5), (2, 6)")
    twins.run("UPDATE {t} SET c = 5")
    assert twins.rows("SELECT * FROM {t}") == [(2, 5)]


def test_index_merge_on_a_prefix_of_a_virtual_column(db):
    columns = "id INT PRIMARY KEY, c VARCHAR(9), g VARCHAR(9) AS (c) VIRTUAL, n INT"
    twins = Twins(db, f"{columns}, KEY g (g(3)), KEY n (n)")
    twins.run("INSERT INTO {t} (id, c) VALUES (1, 'aaaa'), (2, 'bbbb'), (3, 'bbbb'), (4, 'cccc')")
    query = "SELECT id FROM {t} FORCE INDEX (g, n) WHERE g IN ('bbbb', 'd') OR n = 9"
    assert twins.plan(query)[0]["type"] == "index_merge"
    assert twins.rows(query) == [(2,), (3,)]


def partitioned_twins(db):
    twins = Twins(db, "id INT, grp INT, PRIMARY KEY (id, grp)")
    twins.run("ALTER TABLE {t} PARTITION BY HASH (grp) PARTITIONS 2")
    twins.run("INSERT INTO {t} VALUES (1, 0), (1, 1)")
    return twins


def test_a_partition_is_exchanged_with_a_table_made_like_it(db):
    twins = partitioned_twins(db)
    twins.run("CREATE TABLE {t}_spare LIKE {t}")
    twins.run("ALTER TABLE {t}_spare REMOVE PARTITIONING")
    twins.run("ALTER TABLE {t} EXCHANGE PARTITION p0 WITH TABLE {t}_spare")
    assert twins.rows("SELECT * FROM {t}_spare") == [(1, 0)]
    assert twins.rows("SELECT * FROM {t}") == [(1, 1)]


def test_a_row_that_moves_to_another_partition_meets_a_duplicate_there(db):
    assert partitioned_twins(db).attempt("UPDATE {t} SET grp = 1 WHERE grp = 0") == 1062
