"""What a read fetches from the store, and what the cache keeps, counted in requests and bytes."""

import pytest

from harness import figures

ROWS = 100_000
NUMBERS = [f"n{number}" for number in range(8)]


@pytest.fixture
def db(new_server):
    """A table whose columns of numbers take about 2 bytes a row each."""
    db = new_server().fresh_database()
    columns = ", ".join(f"{name} INT NOT NULL" for name in NUMBERS)
    values = ", ".join(f"CONV(LEFT(MD5(CONCAT('{name}', seq)), 4), 16, 10)" for name in NUMBERS)
    db.run(f"CREATE TABLE oracle (id INT PRIMARY KEY, {columns}, note TEXT, KEY (n7))")
    db.run(f"INSERT INTO oracle SELECT seq, {values}, MD5(seq % 999) FROM seq_1_to_{ROWS}")
    db.run("CREATE TABLE t LIKE oracle")
    db.run("ALTER TABLE t ENGINE=HBASE")
    db.run("INSERT INTO t SELECT * FROM oracle")
    empty_cache(db)
    return db


def empty_cache(db, size="DEFAULT"):
    db.run("SET GLOBAL hbase_cache_size = 0")
    db.run(f"SET GLOBAL hbase_cache_size = {size}")


def cost(db, sql):
    """Returns how the counters grow while the query gives InnoDB's answer."""
    with figures.growth(db) as grown:
        found = db.rows(sql.format(t="t"))
    assert found == db.rows(sql.format(t="oracle")), sql
    return grown


def test_a_read_fetches_only_its_columns_and_keeps_them(db):
    column_bytes = 2 * ROWS
    two = "SELECT SUM(n1 * n5) FROM {t}"
    assert 2 * column_bytes < cost(db, two)["bytes_read"] < 2.1 * column_bytes
    three = "SELECT SUM(n1 * n2 * n5) FROM {t}"
    assert column_bytes < cost(db, three)["bytes_read"] < 1.1 * column_bytes
    assert cost(db, two)["cache_misses"] == 0

    # The head and all columns of a block come in one request.
    requests = []
    for key in (20_000, 50_000, 80_000):
        empty_cache(db)
        cost(db, "SELECT id FROM {t} WHERE id = 1")
        requests.append(cost(db, f"SELECT * FROM {{t}} WHERE id = {key}")["requests"])
    assert min(requests) == min(
        cost(db, "SELECT id FROM {t} WHERE id = 1")["requests"] + 1 for _ in range(3)
    )


def test_the_cache_keeps_a_table_that_fits_only_while_it_is_compressed(db):
    db.run("ALTER TABLE oracle DROP KEY n7")
    db.run("ALTER TABLE t DROP KEY n7")
    for table in ("oracle", "t"):
        db.run(f"UPDATE {table} SET note = CONCAT(REPEAT('.', 100), id * 7919 % 100000)")
    db.run("OPTIMIZE TABLE t")
    empty_cache(db, 2 << 20)  # The notes take 10 MB when they are decoded.
    scan = "SELECT SUM(CRC32(note)) FROM {t}"
    assert cost(db, scan)["cache_misses"] > 0
    assert cost(db, scan)["cache_misses"] == 0
    assert figures.counters(db)["cache_bytes"] <= 2 << 20


def test_a_long_scan_leaves_the_cache_to_other_reads(db):
    empty_cache(db, 1 << 20)
    lookup = "SELECT n0 FROM {t} WHERE id = 99999"
    cost(db, lookup)
    scan = f"SELECT SUM({' + '.join(NUMBERS)}) FROM {{t}} WHERE id < 90000"
    assert cost(db, scan)["bytes_read"] > 1 << 20
    assert cost(db, lookup)["cache_misses"] == 0


@pytest.mark.parametrize("end", ["COMMIT", "DO 0"])
def test_changed_rows_and_added_columns_keep_the_pushdown(db, end):
    for table in ("oracle", "t"):
        added = "ADD late INT DEFAULT 4, ADD tag CHAR(2), ADD kind TEXT DEFAULT 'a'"
        db.run(f"ALTER TABLE {table} {added}")
    db.run("BEGIN")
    for table in ("oracle", "t"):
        db.run(f"UPDATE {table} SET n1 = n1 + 1, late = 5, tag = 'x' WHERE id % 5 = 0")
        db.run(f"DELETE FROM {table} WHERE id % 101 = 0")
    db.run(end)
    for sql in ("SUM(n1) FROM {t}", "tag, kind, COUNT(tag), SUM(late) FROM {t} GROUP BY 1, 2"):
        assert cost(db, f"SELECT {sql}")["rows_bundled"] > 0.75 * ROWS
    for where in ("late = 5", "tag IS NOT NULL", "kind > 'a'"):
        assert cost(db, f"SELECT id FROM {{t}} WHERE {where}")["rows_filtered"] > 0.75 * ROWS


def test_a_limit_does_not_filter_the_runs_beyond_it(db):
    for table in ("oracle", "t"):
        later = f"SELECT id + {ROWS}, {', '.join(NUMBERS)}, '' FROM oracle WHERE id <= {ROWS}"
        db.run(f"INSERT INTO {table} {later}")
    sql = "SELECT id FROM {t} WHERE note > '' ORDER BY id LIMIT 1"
    assert cost(db, sql)["rows_filtered"] < 1000


def test_many_keys_share_requests(db):
    keys = ", ".join(str(key * 7919 % ROWS) for key in range(500))
    in_list = f"SELECT n1, n2 FROM {{t}} WHERE id IN ({keys}) ORDER BY id"
    db.run(f"CREATE TABLE picks SELECT seq * 7919 % {ROWS + 99} AS id FROM seq_1_to_2000")
    join = "SELECT COUNT(*), SUM(n1) FROM picks LEFT JOIN {t} t USING (id)"
    assert cost(db, in_list)["cache_misses"] < 3

    # The cache holds less than the column, and the keys come in no order.
    empty_cache(db, 150_000)
    assert cost(db, join)["requests"] > 200
    db.run("SET join_cache_level = 6")
    assert "BKA" in str(db.rows(f"EXPLAIN {join.format(t='t')}"))
    assert cost(db, join)["requests"] < 20


def test_a_group_by_scans_the_table_in_place_of_looking_up_every_row(db):
    assert cost(db, "SELECT n7, SUM(n1 * n2) FROM {t} GROUP BY n7")["cache_hits"] < 100
