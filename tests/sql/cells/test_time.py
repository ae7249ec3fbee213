"""Cells have timestamps: versions, expiry, and writers whose clocks are ahead."""

import time

import pytest

from harness import row_keys, waiting
from harness.cell_tables import CELLS, hbase_table, problems

pytestmark = pytest.mark.store("hbase")


def in_seconds(seconds):
    return int((time.time() + seconds) * 1000)


@pytest.fixture(scope="module")
def versioned(scene):
    scene.run(f"CREATE TABLE t (id INT PRIMARY KEY, n INT, note TEXT) {CELLS} VERSIONS=3")
    return hbase_table(scene, "t")


@pytest.fixture
def history(shell, versioned):
    def of(id_, column):
        cells = shell.cells(versioned, versions=10, only=f"cf:{column}")
        return [cell.value for cell in cells if cell.row == row_keys.part("INT", id_)]

    return of


def test_an_update_adds_a_version_to_the_cells_that_change(scene, history):
    scene.run("INSERT INTO t VALUES (1, 0, 'first')")
    for _ in range(4):
        scene.run("UPDATE t SET n = n + 1 WHERE id = 1")
    assert (history(1, "n"), history(1, "note")) == ([b"4", b"3", b"2"], [b"first"])
    assert scene.rows("SELECT * FROM t WHERE id = 1") == [(1, 4, "first")]


def test_no_old_version_shows_through(scene, history):
    scene.run("INSERT INTO t VALUES (2, 1, 'a')")
    scene.run("UPDATE t SET n = 2, note = 'b' WHERE id = 2")
    scene.run("UPDATE t SET n = NULL WHERE id = 2")
    assert (scene.rows("SELECT * FROM t WHERE id = 2"), history(2, "n")) == ([(2, None, "b")], [])
    scene.run("REPLACE INTO t VALUES (2, 3, NULL)")
    assert scene.rows("SELECT * FROM t WHERE id = 2") == [(2, 3, None)]
    for statement in ("BEGIN", "DELETE FROM t WHERE id = 2", "INSERT INTO t (id) VALUES (2)"):
        scene.run(statement)
    scene.run("COMMIT")
    assert scene.rows("SELECT * FROM t WHERE id = 2") == [(2, None, None)]
    scene.run("DELETE FROM t WHERE id = 2")
    assert history(2, "id") == []


def test_a_cell_gets_the_time_of_its_commit(scene, shell, versioned):
    before = in_seconds(0)
    scene.run("INSERT INTO t VALUES (3, 3, 'c')")
    [stamp] = {cell.timestamp for cell in shell.cells(versioned) if cell.row[-1] == 3}
    assert before <= stamp < in_seconds(10)


def test_a_row_far_in_the_future_is_not_changed(scene, shell, versioned):
    shell.put(versioned, {row_keys.part("INT", 4): {"cf:id": 4, "cf:n": 1}}, in_seconds(3600))
    for statement in ("UPDATE t SET n = 2 WHERE id = 4", "DELETE FROM t WHERE id = 4"):
        assert "ahead" in scene.error(statement)[1]
    assert scene.value("SELECT n FROM t WHERE id = 4") == 1


def test_a_row_a_little_ahead_is_changed_at_once(new_server, hbase_uri, shell):
    # On a server of its own, since this may move the time of later commits.
    with new_server(hbase_uri=hbase_uri).fresh_database() as db:
        db.run(f"CREATE TABLE t (id INT PRIMARY KEY, n INT, m INT) {CELLS}")
        db.run("INSERT INTO t VALUES (1, 0, 0)")
        table = hbase_table(db, "t")
        for seconds, statement, rows in [
            (100, "UPDATE t SET n = 2", [(1, 2, 0)]),
            (120, "UPDATE t SET n = NULL", [(1, None, 0)]),
            (140, "REPLACE INTO t VALUES (1, 3, 3)", [(1, 3, 3)]),
            (160, "DELETE FROM t", []),
        ]:
            shell.put(table, {row_keys.part("INT", 1): {"cf:n": 1}}, in_seconds(seconds))
            db.run(statement)
            assert db.rows("SELECT * FROM t") == rows, statement
        assert shell.cells(table) == []
        db.run("INSERT INTO t VALUES (1, 4, 4)")
        assert db.rows("SELECT * FROM t") == [(1, 4, 4)]


def test_a_row_and_its_index_entries_expire_together(db, shell):
    db.run(
        "CREATE TABLE t (id INT PRIMARY KEY, u INT UNIQUE, n INT, note TEXT FAMILY='b', KEY (n))"
        f" {CELLS} TTL=1000"
    )
    table = hbase_table(db, "t")
    db.run("INSERT INTO t VALUES (1, 1, 1, 'old'), (2, 2, 2, 'old')")
    time.sleep(1)
    db.run("UPDATE t SET note = 'new' WHERE id = 2")
    cells = shell.cells(table) + shell.cells(f"{table}.index")
    [old], [new] = ({cell.timestamp for cell in cells if cell.row[-1] == id_} for id_ in (1, 2))
    assert old < new

    def all_gone():
        before = set(db.rows("SELECT * FROM t"))
        indexed = [db.rows(f"SELECT id FROM t FORCE INDEX ({c}) WHERE {c} > 0") for c in "un"]
        after = set(db.rows("SELECT * FROM t"))
        assert before <= {(1, 1, 1, "old"), (2, 2, 2, "new")}
        for ids in indexed:
            assert {row[:1] for row in after} <= set(ids) <= {row[:1] for row in before}
        return not before

    db.run("ALTER TABLE t TTL=4")
    waiting.until(all_gone, "the rows have expired")
    assert (shell.cells(table), shell.cells(f"{table}.index"), problems(db, "t")) == ([], [], [])
    assert db.value("SELECT COUNT(*) FROM t") == 0
    assert db.run("INSERT INTO t VALUES (1, 2, 0, ''), (3, 1, 0, '')") == 2
