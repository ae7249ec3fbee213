"""However the rows are shared among readers, each is read once."""

import threading

import pytest

from harness.edge_values import lenient

pytestmark = pytest.mark.store("hbase")

ROWS = 400
ALL = list(range(1, ROWS + 1))
SPLITS = {
    "INT": "n - 200",
    "BIGINT": "IF(n = 1, -9223372036854775808, IF(n = 2, 9223372036854775807, n))",
    "BIGINT UNSIGNED": "IF(n % 2, ~0 - n + 1, n)",
    "TINYINT": "n % 256 - 128",
    "YEAR": "IF(n % 5, 1901 + n % 255, 0)",
    "DECIMAL(65,30)": "(n - 200) / 8",
    "FLOAT": "16777216 + 2 * n",
    "DOUBLE": "POW(-5, n)",
    "DATE": "ELT(n % 4 + 1, '0000-00-00', '2024-02-30', '2024-05-00', MAKEDATE(2024, n))",
    "DATETIME(6)": "'2024-01-01' + INTERVAL n MICROSECOND",
    "VARCHAR(9) COLLATE utf8mb4_general_ci": r"""CONCAT(ELT(n % 9 + 1,
        'a', 'A', 'ä', 'Z', '\'', '\\', '😀', 'a ', 'a\t'), REPEAT('b', n % 2))""",
    "VARCHAR(9) COLLATE latin1_german2_ci": "ELT(n % 6 + 1, 'ä', 'AE', 'ß', 'ss', 'z', '')",
    "VARBINARY(9)": "CHAR(n % 256, 0)",
    "UUID": "MD5(n)",
}


def fill(db, column_type="INT", value="n"):
    lenient(db)
    db.run(f"CREATE TABLE t (id INT PRIMARY KEY, s {column_type}, KEY (s))")
    db.run(
        f"INSERT INTO t SELECT n, IF(n % 11, {value}, NULL)"
        f" FROM (SELECT CAST(seq AS SIGNED) AS n FROM seq_1_to_{ROWS}) numbers"
    )


def read_once(importer, *flags, wanted=ALL):
    result = importer.run("--hbase-row-key=id", *flags)
    assert result["rows"] == len(wanted)
    assert importer.ids() == wanted
    return result


@pytest.mark.parametrize("column_type", SPLITS)
def test_ranges_take_in_every_value_and_null(db, importer, column_type):
    fill(db, column_type, SPLITS[column_type])
    flags = ("--table=t", "--split-by=s", "-m16", "-Dsqoop.hbase.add.row.key=true")
    assert read_once(importer, *flags)["readers"] > 1


@pytest.mark.parametrize("column_type", ["INT", "VARCHAR(9)", "DATE"])
def test_a_split_column_with_no_rows_or_only_nulls(db, importer, column_type):
    fill(db, column_type, "NULL")
    flags = ("--table=t", "--split-by=s", "-Dsqoop.hbase.add.row.key=true")
    read_once(importer, *flags, "--where=id < 0", wanted=[])
    read_once(importer, *flags)
    db.run("DELETE FROM t")
    assert importer.run("--table=t")["rows"] == 0


def test_a_boundary_query_selects_no_rows(db, importer):
    fill(db, value="1")
    result = read_once(importer, "--table=t", "-m99", "--boundary-query=SELECT 100, 200")
    assert result["readers"] == 16
    for odd in ("SELECT 9, 1", "SELECT NULL, NULL", "SELECT 'a', 'z'"):
        assert importer.run("--table=t", "--boundary-query", odd)["rows"] == ROWS
    assert "one row of two values" in importer.refusal("--table=t", "--boundary-query=SELECT 1")


def test_where_and_columns_choose(db, importer):
    fill(db)
    db.run("ALTER TABLE t ADD other INT DEFAULT 5")
    flags = ("--columns=id, s", "--where=id = 1 OR id = 400 -- the ends")
    assert importer.run("--table=t", *flags)["readers"] == 4
    assert importer.cells() == {"1": {"s": "1"}, "400": {"s": "400"}}


def test_a_query_gives_the_rows_that_it_gives_alone(db, importer):
    fill(db)
    several = [
        "SELECT id, s FROM t WHERE $CONDITIONS;",
        "SELECT t.id, u.seq FROM t LEFT JOIN seq_1_to_9 u ON u.seq = t.s WHERE s AND $CONDITIONS",
    ]
    one = [
        "SELECT id, s FROM t WHERE id < 9 OR id > 390 AND $CONDITIONS",
        "SELECT id, s FROM t WHERE $CONDITIONS ORDER BY id LIMIT 7",
        "SELECT id, COUNT(*) AS s FROM t WHERE $CONDITIONS GROUP BY id % 3",
        "SELECT id, s FROM t WHERE $CONDITIONS UNION ALL SELECT 0, 0",
        "SELECT id + 1 AS id, s FROM t WHERE $CONDITIONS",
        "SELECT id, s FROM t WHERE id < 9 -- and $CONDITIONS",
    ]
    for query in several + one:
        result = importer.run("--query", query, "--split-by=id")
        wanted = len(db.rows(query.replace("$CONDITIONS", "TRUE")))
        assert (result["rows"], result["readers"]) == (wanted, 4 if query in several else 1), query


def test_rows_that_a_writer_moves_between_ranges_are_read_once(server, db, importer):
    fill(db)
    stop, moves = threading.Event(), []

    def move():
        with server.connect(db.database) as writer:
            while not stop.wait(0.002):
                moves.append(writer.run(f"UPDATE t SET s = {ROWS} - s WHERE id <= 20"))

    writer = threading.Thread(target=move)
    writer.start()
    try:
        flags = ("--table=t", "--split-by=s", "--hbase-row-key=id", "-m16")
        results = [importer.run(*flags) for _ in range(6)]
    finally:
        stop.set()
        writer.join()
    assert sum(moves) > 0
    assert {result["rows"] for result in results} == {ROWS}
    assert max(result["readers"] for result in results) == 16


def test_an_open_transaction_leaves_one_reader(server, db, importer):
    fill(db, value="1")
    with server.connect(db.database) as writer:
        writer.run("BEGIN")
        writer.run("DELETE FROM t WHERE id = 1")
        result = read_once(importer, "--table=t")
    assert result["readers"] == 1
    assert "LOCK TABLES" in result["notes"][0]


def test_select_is_the_only_privilege_needed(db, importer):
    fill(db, value="1")
    importer.as_account("SELECT")
    result = read_once(importer, "--table=t", "--validate")
    assert result["readers"] == 1
    assert "LOCK TABLES" in result["notes"][0]
    importer.as_account("SELECT, LOCK TABLES")
    assert read_once(importer, "--table=t")["readers"] == 4


def test_the_source_cannot_be_changed(db, importer):
    fill(db)
    assert "READ ONLY" in importer.refusal("--table=t", "--boundary-query=DELETE FROM t")
    assert db.value("SELECT COUNT(*) FROM t") == ROWS


@pytest.mark.parametrize("source", ["--table=t", "--query=SELECT * FROM t WHERE $CONDITIONS"])
def test_a_table_without_snapshots_has_one_reader(db, importer, source):
    db.run("CREATE TABLE t (id INT PRIMARY KEY, v INT) ENGINE=MyISAM")
    db.run("INSERT INTO t SELECT seq, seq FROM seq_1_to_100")
    result = importer.run(source, "--split-by=v", "--hbase-row-key=id", "-m4")
    assert (result["rows"], result["readers"]) == (100, 1)
    assert "MyISAM has no snapshots" in result["notes"][0]
