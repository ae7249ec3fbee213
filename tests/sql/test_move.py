"""Moving a table's rows into the engine, by every way there is, and back out."""

import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from harness.tables import files, names, order_digest, status
from sandbox.sizes import reported_bytes, stored_bytes

DUPLICATE = 1062
NEEDS_A_LOCK = 1846
QUERIES = [
    "SELECT country, SUM(quantity * unit_price), COUNT(customer_id) FROM order_line"
    " GROUP BY country ORDER BY country",
    "SELECT * FROM order_line WHERE line_id BETWEEN 8100 AND 8300 ORDER BY line_id DESC",
    "SELECT * FROM order_line WHERE customer_id = (SELECT MIN(customer_id) FROM order_line)"
    " ORDER BY create_time DESC, line_id DESC LIMIT 20",
    "SELECT COUNT(*) FROM order_line WHERE description IS NULL",
]


def answers(db):
    return order_digest(db), [db.rows(query) for query in QUERIES]


def make_empty_copy(db, table):
    db.run(f"CREATE TABLE {table} LIKE order_line")
    db.run(f"ALTER TABLE {table} ENGINE=HBASE")


def process_figure(server, file, name):
    lines = Path(f"/proc/{server.pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))


@pytest.fixture
def small_buffer(server):
    """Makes a load write many runs."""
    with server.connect() as admin:
        before = admin.value("SELECT @@hbase_write_buffer_size")
        admin.run("SET GLOBAL hbase_write_buffer_size = 262144")
        yield
        admin.run("SET GLOBAL hbase_write_buffer_size = %s", [before])


def test_there_and_back_across_restarts(new_server, hbase_uri, orders):
    server = new_server(hbase_uri=hbase_uri)
    with server.fresh_database() as db:
        database = db.database
        rows = orders.load(db)
        expected = answers(db)
        assert db.run("ALTER TABLE order_line ENGINE=HBASE") == rows
        assert files(server, database) == ["order_line.frm"]
        assert answers(db) == expected

    server.restart()
    with server.connect(database) as db:
        assert status(db, "order_line")["Engine"] == "HBASE"
        assert answers(db) == expected

    server.kill9()
    server.start()
    with server.connect(database) as db:
        assert db.run("ALTER TABLE order_line ENGINE=InnoDB") == rows
        assert files(server, database) == ["order_line.frm", "order_line.ibd"]
        assert answers(db) == expected
    assert (server.datadir / "coldbase.sqlite").exists() == (server.store == "embedded")


def test_the_table_takes_a_twelfth_of_the_space(db, orders):
    orders.load(db)
    before = stored_bytes(db, "order_line")
    db.run("ALTER TABLE order_line ENGINE=HBASE")
    assert 0 < reported_bytes(db, "order_line") <= before / 12


@pytest.mark.store("hbase")
def test_a_large_move_needs_little_memory_and_no_disk(new_server, hbase_uri):
    server = new_server(
        "--hbase-write-buffer-size=4M",
        "--hbase-cache-size=4M",
        "--innodb-buffer-pool-size=16M",
        hbase_uri=hbase_uri,
    )
    if "libasan" in Path(f"/proc/{server.pid}/maps").read_text():
        pytest.skip("the sanitizer keeps freed memory")
    rows, row_bytes = 240_000, 1000
    with server.fresh_database() as db:
        database = db.database
        db.run(
            "CREATE TABLE t (id INT PRIMARY KEY, body BLOB) ENGINE=InnoDB"
            f" SELECT seq id, RANDOM_BYTES({row_bytes}) body FROM seq_1_to_{rows}"
        )
    server.restart()
    with server.connect(database) as db:
        checksum = db.checksum("t")
        peak_kib = process_figure(server, "status", "VmHWM")
        written = process_figure(server, "io", "write_bytes")
        db.run("ALTER TABLE t ENGINE=HBASE")
        assert (process_figure(server, "status", "VmHWM") - peak_kib) * 1024 < rows * row_bytes / 2
        assert process_figure(server, "io", "write_bytes") - written < rows * row_bytes / 50
        assert db.checksum("t") == checksum
        db.run("DROP TABLE t")


def test_only_the_embedded_store_notes_that_rows_stay_on_this_disk(server, db):
    def notes():
        return [level for level, _, text in db.warnings() if "stay on this server's disk" in text]

    expected = ["Note"] if server.store == "embedded" else []
    db.run("CREATE TABLE made (id INT) ENGINE=HBASE")
    assert notes() == expected
    db.run("CREATE TABLE moved (id INT) ENGINE=InnoDB")
    db.run("ALTER TABLE moved ENGINE=HBASE")
    assert notes() == expected


@pytest.mark.parametrize("setup", ["SET autocommit = 0", "LOCK TABLES t WRITE"])
def test_a_move_is_committed_whatever_the_session_was_doing(server, db, setup):
    db.run("CREATE TABLE t (id INT PRIMARY KEY) ENGINE=InnoDB SELECT seq id FROM seq_1_to_100")
    with server.connect(db.database) as mover:
        mover.run(setup)
        mover.run("ALTER TABLE t ENGINE=HBASE")
        mover.run("ROLLBACK")
    assert status(db, "t")["Engine"] == "HBASE"
    assert db.value("SELECT SUM(id) FROM t") == 5050


@pytest.mark.usefixtures("small_buffer")
def test_every_kind_of_load_brings_every_row(db, orders, tmp_path):
    rows = orders.load(db)
    dump = str(tmp_path / "dump.tsv")
    db.run("SELECT * FROM order_line INTO OUTFILE %s", [dump])
    loads = {
        "loaded": f"LOAD DATA INFILE '{dump}' INTO TABLE loaded",
        "sent": f"LOAD DATA LOCAL INFILE '{dump}' INTO TABLE sent",
        "shuffled": "INSERT INTO shuffled SELECT * FROM order_line ORDER BY CRC32(line_id)",
    }
    for table, load in loads.items():
        make_empty_copy(db, table)
        assert db.run(load) == rows
    assert db.run("CREATE TABLE created ENGINE=HBASE SELECT * FROM loaded") == rows
    tables = [*loads, "created"]
    expected = db.checksum("order_line")
    assert {table: db.checksum(table) for table in tables} == dict.fromkeys(tables, expected)


@pytest.mark.usefixtures("small_buffer")
def test_a_table_copied_into_itself_doubles(db):
    db.run("CREATE TABLE t (id INT PRIMARY KEY) ENGINE=HBASE SELECT seq id FROM seq_1_to_20000")
    assert db.run("INSERT INTO t SELECT id + 20000 FROM t") == 20_000
    assert db.rows("SELECT COUNT(*), MAX(id) FROM t") == [(40_000, 40_000)]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("(1, 'x')", "Duplicate entry '1' for key 'PRIMARY'"),
        ("(2, 'AB ')", "Duplicate entry 'AB ' for key 'code'"),
        ("(2, 'x'), (3, 'y'), (2, 'z')", "Duplicate entry '2' for key 'PRIMARY'"),
        ("(2, NULL), (3, NULL), (4, 'x'), (5, 'x')", "Duplicate entry 'x' for key 'code'"),
    ],
)
def test_a_duplicate_fails_the_whole_insert(db, values, message):
    db.run("CREATE TABLE t (id INT PRIMARY KEY, code VARCHAR(8) UNIQUE) ENGINE=HBASE")
    db.run("INSERT INTO t VALUES (1, 'ab')")
    assert db.error(f"INSERT INTO t VALUES {values}") == (DUPLICATE, message)
    assert db.rows("SELECT * FROM t") == [(1, "ab")]


@pytest.mark.store("embedded")
def test_a_load_that_fails_inside_a_trigger_spares_the_outer_statement(db):
    db.run("CREATE TABLE t (id INT PRIMARY KEY) ENGINE=HBASE")
    db.run("CREATE TABLE seen LIKE t")
    db.run(
        "CREATE TRIGGER note AFTER INSERT ON t FOR EACH ROW BEGIN"
        f" DECLARE CONTINUE HANDLER FOR {DUPLICATE} BEGIN END; INSERT INTO seen SELECT 1; END"
    )
    db.run("INSERT INTO t VALUES (1), (2), (3)")
    assert db.rows("SELECT * FROM t") == [(1,), (2,), (3,)]


@pytest.mark.usefixtures("small_buffer")
@pytest.mark.parametrize("key", ["PRIMARY KEY (code)", "PRIMARY KEY (id), UNIQUE (code)"])
def test_a_late_duplicate_among_random_keys_fails_every_kind_of_load(server, db, tmp_path, key):
    codes = random.Random(1).sample(range(10**9), 30_000)
    codes[29_000] = codes[15_000]
    dump = tmp_path / "rows.tsv"
    dump.write_text("".join(f"{number}\t{code}\n" for number, code in enumerate(codes)))
    db.run("CREATE TABLE source (id INT PRIMARY KEY, code INT NOT NULL) ENGINE=InnoDB")
    db.run("LOAD DATA INFILE %s INTO TABLE source", [str(dump)])
    checksum = db.checksum("source")
    columns = f"(id INT NOT NULL, code INT NOT NULL, {key}) ENGINE=HBASE"
    db.run(f"CREATE TABLE t {columns}")

    name = "code" if "UNIQUE" in key else "PRIMARY"
    for load in [
        f"LOAD DATA INFILE '{dump}' INTO TABLE t",
        "INSERT INTO t SELECT * FROM source",
        f"CREATE TABLE created {columns} SELECT * FROM source",
        f"ALTER TABLE source ENGINE=HBASE, DROP PRIMARY KEY, ADD {key.replace(', ', ', ADD ')}",
    ]:
        assert db.error(load) == (DUPLICATE, f"Duplicate entry '{codes[15_000]}' for key '{name}'")
    assert db.value("SELECT COUNT(*) FROM t") == 0
    assert files(server, db.database) == ["source.frm", "source.ibd", "t.frm"]
    assert db.checksum("source") == checksum

    assert db.run("INSERT IGNORE INTO t SELECT * FROM source") == 29_999
    assert db.value("SELECT id FROM t WHERE code = %s", [codes[15_000]]) == 15_000


@pytest.mark.usefixtures("small_buffer")
@pytest.mark.parametrize(
    ("source", "target"), [("InnoDB", "HBASE"), ("HBASE", "HBASE"), ("HBASE", "InnoDB")]
)
def test_a_failing_last_row_leaves_the_source_whole(server, db, orders, source, target):
    rows = orders.load(db)
    db.run("UPDATE order_line SET quantity = 100000 WHERE line_id = %s", [rows])
    db.run(f"ALTER TABLE order_line ENGINE={source}")
    before = order_digest(db), files(server, db.database)

    _, message = db.error(
        f"ALTER TABLE order_line ENGINE={target}, MODIFY quantity SMALLINT NOT NULL, ALGORITHM=COPY"
    )
    assert message == f"Out of range value for column 'quantity' at row {rows}"
    assert status(db, "order_line")["Engine"] == source
    assert (order_digest(db), files(server, db.database)) == before
    assert db.run(f"ALTER TABLE order_line ENGINE={target}") == rows
    assert names(db) == ["order_line"]


def test_table_status_tells_the_truth(db, orders):
    rows = orders.load(db)
    make_empty_copy(db, "t")
    empty = status(db, "t")
    assert (empty["Rows"], empty["Data_length"], empty["Index_length"]) == (0, 0, 0)

    db.run("ALTER TABLE order_line ENGINE=HBASE")
    full = status(db, "order_line")
    assert (full["Rows"], full["Auto_increment"]) == (rows, rows + 1)
    assert 0 < full["Index_length"] < full["Data_length"]
    assert full["Avg_row_length"] == full["Data_length"] // rows


@pytest.mark.store("embedded")
def test_reported_bytes_are_those_in_the_store(new_server, hbase_uri, orders):
    server = new_server(hbase_uri=hbase_uri)
    with server.fresh_database() as db:
        orders.load(db)
        db.run("ALTER TABLE order_line ENGINE=HBASE")
        reported = reported_bytes(db, "order_line")
    server.stop()
    with closing(sqlite3.connect(server.datadir / "coldbase.sqlite")) as store:
        [(stored,)] = store.execute("SELECT SUM(LENGTH(bytes)) FROM blocks")
    assert reported == pytest.approx(stored, rel=0.01)


def test_the_optimizer_gets_real_statistics(db, orders):
    rows = orders.load(db)
    db.run("ALTER TABLE order_line ENGINE=HBASE")
    customers = db.value("SELECT COUNT(DISTINCT customer_id) FROM order_line")
    [by_customer] = db.records("SHOW INDEX FROM order_line WHERE column_name = 'customer_id'")
    assert customers / 2 <= by_customer["Cardinality"] <= customers * 2

    [(customer,)] = db.rows("SELECT customer_id FROM order_line WHERE line_id = 1")
    for condition, key in [
        ("line_id BETWEEN 5000 AND 8000", "PRIMARY"),
        (f"customer_id = {customer}", "by_customer"),
    ]:
        [plan] = db.records(f"EXPLAIN SELECT * FROM order_line WHERE {condition}")
        count = db.value(f"SELECT COUNT(*) FROM order_line WHERE {condition}")
        assert plan["key"] == key
        assert 0 < count / 2 <= int(plan["rows"]) <= count * 2

    [plan] = db.records("EXPLAIN SELECT * FROM order_line WHERE customer_id > 0")
    assert (plan["type"], int(plan["rows"])) == ("ALL", rows)


@pytest.mark.store("embedded")
@pytest.mark.parametrize(("source", "target"), [("InnoDB", "HBASE"), ("HBASE", "InnoDB")])
def test_writes_during_a_move_arrive_once(server, db, source, target):
    db.run(f"CREATE TABLE t (n INT) ENGINE={source} PARTITION BY HASH (n) PARTITIONS 4")
    rows = db.run("INSERT INTO t SELECT seq FROM seq_1_to_100000")
    alter = f"ALTER TABLE t ENGINE={target}"
    assert db.error(f"{alter}, LOCK=NONE")[0] == NEEDS_A_LOCK
    with server.connect(db.database) as other, ThreadPoolExecutor() as pool:
        moving = pool.submit(other.run, alter)
        while not moving.done():
            rows += db.run("INSERT INTO t VALUES (%s)", [rows + 1])
        moving.result()
    assert db.rows("SELECT COUNT(*), COUNT(DISTINCT n) FROM t") == [(rows, rows)]
