"""Ordinary steps that, in an unlucky order, must not lose a cell or bring one back."""

import shutil
import time

import pytest

from harness import row_keys, waiting
from harness.cell_tables import CELLS, hbase_table, regions
from harness.server import unique_name

pytestmark = pytest.mark.store("hbase")

KEY = "id VARBINARY(20) PRIMARY KEY"
UNSUPPORTED = 1235
LOCK_TIMEOUT = 1205


def test_a_second_server_neither_hides_commits_nor_repeats_them(new_server, hbase_uri):
    options = [f"--hbase-namespace={unique_name('test')}", "--hbase-shared=ON"]
    first, second = (new_server(*options, hbase_uri=hbase_uri) for _ in range(2))
    with first.fresh_database() as db, second.connect() as other:
        db.run(f"CREATE TABLE t (id INT PRIMARY KEY, n INT) {CELLS}")
        other.run(f"CREATE DATABASE {db.database}")
        other.run(f"USE {db.database}")
        definition = f"data/{db.database}/t.frm"
        shutil.copy(first.directory / definition, second.directory / definition)
        assert other.rows("SELECT * FROM t") == []
        for n in (10, 20, 30):
            db.run(f"REPLACE INTO t VALUES (1, {n})")
            other.run("BEGIN")
            assert other.value("SELECT n FROM t") == n
            db.run("UPDATE t SET n = n + 1")
            assert other.value("SELECT n FROM t") == n + 1
            other.run("COMMIT")

        db.run("TRUNCATE t")
        # After this long, the second server takes the commits that it last saw for abandoned.
        other.run("SET GLOBAL hbase_timeout = 1")
        time.sleep(2)
        assert db.rows("SELECT * FROM t") == []


def test_a_future_cell_hides_no_write_to_another_table(new_server, hbase_uri, shell, family):
    with new_server(hbase_uri=hbase_uri).fresh_database() as db:
        db.run(family.definition(f"{KEY}, n INT", ":key,f:n", table="ahead"))
        db.run(f"CREATE TABLE t ({KEY}, n INT) {CELLS} MAPPING=':key,f:n'")
        family.put({"r": {"n": 1}}, int(time.time() + 200) * 1000)
        db.run("UPDATE ahead SET n = 2")
        db.run("INSERT INTO t VALUES ('r', 1)")
        shell.put(hbase_table(db, "t"), {"r": {"f:n": 2}})
        assert db.rows("SELECT ahead.n, t.n FROM ahead, t") == [(2, 2)]


def test_a_managed_mapping_is_not_moved_without_its_other_cells(db, shell, name):
    db.run(f"CREATE TABLE t ({KEY}, a INT) {CELLS} HBASE_TABLE='{name}' MAPPING=':key,f:a'")
    shell.put(name, {"r": {"f:a": 1, "f:b": 2}})
    assert db.error(f"ALTER TABLE t HBASE_TABLE='{name}_new'")[0] == UNSUPPORTED
    assert shell.scan(name) == {b"r": {"f:a": b"1", "f:b": b"2"}}


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE TABLE scratch LIKE t",
        "CREATE TEMPORARY TABLE scratch ({columns}) {cells} {options}",
        "ALTER TABLE plain {cells} {options}",
    ],
)
def test_no_table_becomes_external_in_passing(db, family, statement):
    columns, mapping = f"{KEY}, a INT", ":key,f:a"
    db.run(family.definition(columns, mapping))
    db.run(f"CREATE TABLE plain ({columns}) ENGINE=InnoDB SELECT 'r' AS id, 1 AS a")
    sql = statement.format(columns=columns, cells=CELLS, options=family.options(mapping))
    assert db.error(sql)[0] == UNSUPPORTED
    assert family.cells() == []


def test_a_longer_ttl_brings_nothing_back(db, shell):
    db.run(f"CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT) {CELLS} TTL=3")
    table = hbase_table(db, "t")
    db.run("INSERT INTO t VALUES (1, 5, 7), (2, 2, 2)")
    # Expired cells stay in a file, but would not be written to one.
    shell.run(f"flush '{table}'")
    waiting.until(lambda: not db.rows("SELECT * FROM t"), "the rows expire")
    # Its timestamp keeps this row alive, however long the ALTER takes.
    row = {row_keys.part("INT", 1): {"cf:id": 1, "cf:a": 6}}
    shell.put(table, row, int(time.time() + 200) * 1000)
    db.run("ALTER TABLE t TTL=1000")
    assert db.rows("SELECT * FROM t") == [(1, 6, None)]


@pytest.fixture(scope="module")
def plain(scene):
    scene.run(f"CREATE TABLE plain (id INT PRIMARY KEY, note VARCHAR(9)) {CELLS}")
    return hbase_table(scene, "plain")


def test_an_alter_keeps_the_settings_that_it_does_not_name(scene, shell, plain):
    shell.run(f"alter '{plain}', {{NAME => 'cf', VERSIONS => 10}}")
    scene.run("ALTER TABLE plain ADD more INT, IN_MEMORY=YES")
    family = shell.describe(plain)["cf"]
    assert (family["VERSIONS"], family["IN_MEMORY"]) == ("10", "true")


def test_a_row_with_wrong_key_cells_does_not_stand_for_another(scene, shell, plain):
    scene.run("INSERT INTO plain (id, note) VALUES (1, 'real')")
    shell.put(plain, {"0001": {"cf:id": 1, "cf:note": "stray"}})
    for change in ("DELETE FROM plain", "UPDATE plain SET note = 'new'"):
        for order in ("", "ORDER BY note"):
            assert "0001" in scene.error(f"{change} WHERE note = 'stray' {order}")[1]
    assert scene.value("SELECT note FROM plain WHERE id = 1") == "real"


def test_a_commit_that_hbase_refuses_ends_with_both_tables(db, shell, name):
    shell.run(f"create '{name}', 'f'")
    external = f"{CELLS} EXTERNAL=YES HBASE_TABLE='{name}' MAPPING=':key,f:a'"
    db.run(f"CREATE TABLE t ({KEY}, a INT) {external}")
    db.run("XA START 'x'")
    for statement in ("INSERT INTO t VALUES ('old', 1)", "XA END 'x'", "XA PREPARE 'x'"):
        db.run(statement)
    shell.run(f"disable '{name}'")
    db.run("XA COMMIT 'x'")
    # Strict mode would make an error of the warning that the old table is behind.
    db.run("CREATE OR REPLACE TABLE t (id INT) ENGINE=InnoDB")
    assert [level for level, *_ in db.warnings()] == ["Warning"]
    shell.run(f"drop '{name}'")
    db.run(f"CREATE TABLE u ({KEY}, a INT) {CELLS} HBASE_TABLE='{name}' MAPPING=':key,f:a'")
    assert db.rows("SELECT * FROM u") == []


def test_the_regions_view_skips_a_table_that_is_disabled_or_gone(db, shell, name):
    shell.run(f"create '{name}', 'f'")
    external = f"{CELLS} EXTERNAL=YES HBASE_TABLE='{name}' MAPPING=':key,f:a'"
    db.run(f"CREATE TABLE t ({KEY}, a INT) {external}")
    db.run(f"CREATE TABLE u ({KEY}) {CELLS}")
    assert len(regions(db, "t")) == 1
    for command in ("disable", "drop"):
        shell.run(f"{command} '{name}'")
        assert not regions(db, "t")
        assert len(regions(db, "u")) == 1


def test_changing_one_member_keeps_what_others_put_meanwhile(db, family):
    db.run(family.definition(f"{KEY}, j JSON", ":key,f:"))
    family.put({"r": {"a": 1, "gone": 1}})
    db.run("BEGIN")
    db.run("UPDATE t SET j = JSON_SET(j, '$.c', 3)")
    db.run("UPDATE t SET j = JSON_REMOVE(j, '$.gone')")
    family.put({"r": {"a": 50, "b": 2}})
    db.run("COMMIT")
    assert family.scan() == {b"r": {"a": b"50", "b": b"2", "c": b"3"}}


@pytest.fixture
def marked(db, family):
    """A row whose cell `b` has been deleted, long after the row's own timestamp."""
    db.run(family.definition(f"{KEY}, a INT, b INT, at BIGINT", ":key,f:a,f:b,:timestamp"))
    db.run("INSERT INTO t VALUES ('r', 1, 1, 500)")
    db.run("UPDATE t SET b = NULL")


@pytest.mark.usefixtures("marked")
def test_a_timestamp_that_was_set_earlier_in_the_transaction_is_checked(db):
    db.run("BEGIN")
    db.run("UPDATE t SET at = 1000")
    assert "hide" in db.error("UPDATE t SET b = 9")[1]
    db.run("COMMIT")
    assert db.rows("SELECT a, b, at FROM t") == [(1, None, 1000)]


@pytest.mark.usefixtures("marked")
def test_a_hidden_write_is_refused_even_if_the_error_is_handled(db):
    db.run("DELETE FROM t")
    db.run(
        "CREATE FUNCTION attempt() RETURNS INT BEGIN"
        " DECLARE CONTINUE HANDLER FOR SQLEXCEPTION RETURN 0;"
        " INSERT INTO t VALUES ('r', 2, 9, 1000); RETURN 1; END"
    )
    db.run("BEGIN")
    assert db.value("SELECT attempt()") == 0
    assert db.rows("SELECT * FROM t") == []


def test_a_search_for_another_spelling_waits_for_its_lock(server, db, family):
    db.run(family.definition("id VARCHAR(9) PRIMARY KEY, n INT", ":key,f:n"))
    db.run("INSERT INTO t VALUES ('a', 0)")
    db.run("BEGIN")
    db.run("UPDATE t SET n = 1")
    with server.connect(db.database) as other:
        other.run("SET tx_isolation = 'READ-COMMITTED'")
        other.run("SET hbase_lock_wait_timeout = 1, max_statement_time = 20")
        assert other.error("UPDATE t SET n = 2 WHERE id = 'A'")[0] == LOCK_TIMEOUT
