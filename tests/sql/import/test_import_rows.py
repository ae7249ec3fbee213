"""No row or value is lost without a word: row keys, NULLs, and --validate."""

import time

import pytest

from harness.waiting import until
from sandbox.command import finish

pytestmark = pytest.mark.store("hbase")

DELETE_NULLS = "--hbase-null-incremental-mode=delete"


def test_two_rows_with_one_key_stop_the_run_and_are_named(db, importer):
    db.run("CREATE TABLE t (id INT PRIMARY KEY, a VARCHAR(9), b VARCHAR(9))")
    db.run("INSERT INTO t SELECT seq, seq, 'x' FROM seq_2_to_99")
    db.run("INSERT INTO t VALUES (1, 'a_b', 'c'), (100, 'a', 'b_c')")
    for readers in ("-m1", "-m4"):
        complaint = importer.refusal("--table=t", "--hbase-row-key=a,b", readers)
        assert "(id='1') and (id='100') both have the row key 'a_b_c'" in complaint
        assert "--allow-duplicate-keys" in complaint
    assert importer.run("--table=t", "--hbase-row-key=a,b", "--allow-duplicate-keys")["rows"] == 100
    assert len(importer.cells()) == 99


def test_the_first_column_of_a_composite_primary_key_is_not_trusted(db, importer):
    db.run("CREATE TABLE t (id INT, line INT, v INT, PRIMARY KEY (id, line))")
    db.run("INSERT INTO t VALUES (1, 1, 5), (1, 2, 6)")
    assert "(id='1', line='1') and (id='1', line='2')" in importer.refusal("--table=t")
    query = "SELECT id, v FROM t WHERE $CONDITIONS"
    assert "(id='1', v='5') and (id='1', v='6')" in importer.refusal("-e", query, "--split-by=id")
    importer.run("--table=t", "--hbase-row-key=id,line")
    assert importer.cells() == {"1_1": {"v": "5"}, "1_2": {"v": "6"}}


def test_nor_is_the_primary_key_of_a_merge_table(db, importer):
    for name in "ab":
        db.run(f"CREATE TABLE {name} (id INT PRIMARY KEY) ENGINE=MyISAM SELECT 1 AS id")
    db.run("CREATE TABLE t (id INT PRIMARY KEY) ENGINE=MERGE UNION=(a, b)")
    assert "both have the row key '1'" in importer.refusal("--table=t")


def test_a_duplicate_is_found_though_the_source_has_changed_since(db, importer):
    db.run("CREATE TABLE t (id INT PRIMARY KEY, k CHAR(1))")
    db.run("INSERT INTO t VALUES (1, 'k'), (2, 'k')")
    gate = f"GET_LOCK('{db.database}', 60)"
    db.run(f"DO {gate}")
    query = f"SELECT id, k, {gate} + RELEASE_LOCK('{db.database}') AS n FROM t WHERE $CONDITIONS"
    running = importer.start("-e", query, "--hbase-row-key=k", "-m1")
    waiting = "SELECT 1 FROM information_schema.processlist WHERE db = %s AND state = 'User lock'"
    until(lambda: db.rows(waiting, [db.database]), "the reader has its snapshot")
    db.run("UPDATE t SET k = 'j' WHERE id = 1")
    db.run("DO RELEASE_ALL_LOCKS()")
    outcome = finish(running)
    assert outcome.status == 1
    assert "row key 'k'" in outcome.errors


@pytest.mark.parametrize(
    ("value", "complaint"),
    [("NULL", "has no `k` for its row key"), ("''", "0 bytes"), ("SPACE(32768)", "32768 bytes")],
)
def test_a_row_without_a_usable_key_stops_the_run(db, importer, value, complaint):
    db.run("CREATE TABLE t (id INT PRIMARY KEY, k TEXT)")
    db.run(f"INSERT INTO t VALUES (1, 'a'), (77, {value})")
    refusal = importer.refusal("--table=t", "--hbase-row-key=k")
    assert complaint in refusal
    assert "id='77'" in refusal


def test_what_sqoop_drops_arrives(db, importer):
    db.run("CREATE TABLE t (id INT PRIMARY KEY, n BIGINT UNSIGNED, b MEDIUMBLOB)")
    db.run("INSERT INTO t VALUES (1, NULL, NULL), (2, ~0, ''), (3, NULL, REPEAT(x'00ff', 200000))")
    mapped = importer.run_and_map("--table=t", "--validate")
    assert db.rows(f"SELECT * FROM {mapped} ORDER BY id") == [
        (1, None, None),
        (2, 2**64 - 1, ""),
        (3, None, " ".join(["00 ff"] * 200_000)),
    ]


def test_an_invisible_column_arrives(db, importer):
    db.run("CREATE TABLE t (id INT PRIMARY KEY, v INT, hidden INT INVISIBLE DEFAULT 7)")
    db.run("INSERT INTO t VALUES (1, 2)")
    importer.run("--table=t")
    assert importer.cells() == {"1": {"v": "2", "hidden": "7"}}


def test_a_value_that_the_server_has_cut_stops_the_run(importer):
    importer.with_parameters("sessionVariables=group_concat_max_len=20")
    query = "SELECT 1 AS id, GROUP_CONCAT(seq) AS v FROM seq_1_to_99 WHERE $CONDITIONS"
    assert "was cut by" in importer.refusal("-e", query, "--hbase-row-key=id", "-m1")


@pytest.mark.parametrize(("rows", "words"), [(2000, "was cut by"), (66_000, "more warnings")])
def test_other_warnings_do_not_hide_a_cut(importer, rows, words):
    importer.with_parameters("sessionVariables=group_concat_max_len=20")
    cut = "(SELECT GROUP_CONCAT(s.seq + t.seq) FROM seq_1_to_99 s)"
    query = (
        f"SELECT seq AS id, IF(seq < {rows}, 1 / (seq - seq) + CONCAT(seq, 'x'), {cut}) AS v"
        f" FROM seq_1_to_{rows} t WHERE $CONDITIONS AND seq > {rows - 2} + CONCAT(seq * 0, 'x')"
    )
    assert words in importer.refusal("-e", query, "--hbase-row-key=id", "-m1")


def test_a_character_that_unicode_lacks_stops_the_run(db, importer):
    db.run("CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(9) CHARSET gbk)")
    db.run("INSERT INTO t VALUES (1, '?'), (2, x'a140')")
    assert "(id='2', " in importer.refusal("--table=t")


@pytest.mark.usefixtures("three_rows")
def test_null_leaves_an_old_cell_unless_it_is_to_delete_it(db, importer):
    assert importer.run("--table=t", "--validate")["validated"]
    db.run("UPDATE t SET v = IF(id = 2, NULL, 'new')")
    importer.run("--table=t")
    assert [importer.cells()[key]["v"] for key in "123"] == ["new", "b", "new"]
    assert "row '2' has 'b' for `v` in HBase, and none" in importer.refusal(
        "--table=t", "--validate"
    )

    mapped = importer.run_and_map("--table=t", "--validate", DELETE_NULLS)
    assert db.rows(f"SELECT * FROM {mapped}") == [(1, "new"), (2, None), (3, "new")]
    db.run("UPDATE t SET v = 'back'")
    importer.run("--table=t", "--validate", DELETE_NULLS)
    assert db.rows(f"SELECT * FROM {mapped}") == db.rows("SELECT * FROM t")


@pytest.mark.usefixtures("three_rows")
def test_validate_fails_where_a_cell_from_the_future_hides_the_import(db, importer):
    mapped = importer.map("id INT PRIMARY KEY, v TEXT, at BIGINT", ":key,f:v,:timestamp")
    db.run(f"INSERT INTO {mapped} VALUES (3, 'later', {int(time.time() + 240) * 1000})")
    complaint = importer.refusal("--table=t", "--validate")
    assert "row '3' has 'later' for `v` in HBase, and 'c' in the source" in complaint
