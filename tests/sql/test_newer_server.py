"""What MariaDB 11.8 has, and 10.11 has not."""

import pytest

from harness.cell_tables import CellTwins
from harness.history_pair import running_pair
from harness.tables import files, status
from harness.twins import ORACLE, SUBJECT, Twins
from sandbox.command import Coldbase

NOT_SUPPORTED = 1235
CHANGED_SINCE_READ = 1020
INDEXED = "id INT PRIMARY KEY, v VECTOR(2) NOT NULL, VECTOR KEY near (v)"
FILL = "INSERT INTO {t} SELECT seq, VEC_FromText(CONCAT('[', seq, ', -0.5]')) FROM seq_1_to_20"
NEAREST = "SELECT id, v FROM {t} ORDER BY VEC_DISTANCE_EUCLIDEAN(v, VEC_FromText('[7.2, 0]'))"
LATE = ["2038-01-19 03:14:08", "2070-01-01 00:00:00.5", "2106-02-07 06:28:15.999999"]


@pytest.fixture(autouse=True)
def _only_newer(newer):
    if not newer:
        pytest.skip("MariaDB 10.11 lacks the feature")


@pytest.fixture(params=["packed", "cells"])
def twins_of(request, db):
    return lambda columns: (Twins if request.param == "packed" else CellTwins)(db, columns)


@pytest.mark.store("hbase")
def test_vector_columns_are_stored(twins_of):
    twins = twins_of("id INT PRIMARY KEY, v VECTOR(2)")
    twins.run(FILL)
    assert twins.rows(NEAREST + " LIMIT 3")[0][0] == 7
    twins.run("UPDATE {t} SET v = NULL WHERE id = 3")
    assert twins.rows("SELECT id FROM {t} WHERE v = VEC_FromText('[4, -0.5]')") == [(4,)]
    twins.checksum()


@pytest.mark.store("embedded")
def test_vector_indexes_are_refused(server, db):
    db.run(f"CREATE TABLE hot ({INDEXED}) ENGINE=InnoDB")
    db.run("CREATE TABLE cold (id INT PRIMARY KEY, v VECTOR(2) NOT NULL) ENGINE=HBASE")
    db.run(FILL.format(t="hot"))
    before = files(server, db.database)
    for statement in [
        f"CREATE TABLE t ({INDEXED}) ENGINE=HBASE",
        "ALTER TABLE hot ENGINE=HBASE",
        "ALTER TABLE cold ADD VECTOR KEY (v)",
    ]:
        code, message = db.error(statement)
        assert (code, "VECTOR indexes" in message) == (NOT_SUPPORTED, True), message
    assert files(server, db.database) == before
    assert db.run("ALTER TABLE hot DROP KEY near, ENGINE=HBASE") == 20


@pytest.mark.store("embedded")
def test_archived_vectors_come_back(server, db):
    db.run(f"CREATE TABLE t ({INDEXED}) ENGINE=InnoDB")
    db.run(FILL.format(t="t"))
    before, nearest = db.checksum("t"), db.rows(NEAREST.format(t="t"))
    coldbase = Coldbase(server.directory / "client.cnf")
    coldbase.run("archive", f"{db.database}.t", "--where=id < 15", "--execute")
    assert db.value("SELECT COUNT(*) FROM t_cold") == 14
    assert db.rows(NEAREST.format(t="t_all")) == nearest
    coldbase.run("restore", f"{db.database}.t", "--where=TRUE", "--execute")
    assert db.checksum("t") == before


@pytest.mark.store("embedded")
def test_a_history_replica_leaves_vector_indexes_out(tmp_path_factory):
    with running_pair(tmp_path_factory, "") as pair, pair.primary.fresh_database() as db:
        db.run(f"CREATE TABLE early ({INDEXED})")
        pair.set_up()
        db.run(f"CREATE TABLE late ({INDEXED})")
        for table in ("early", "late"):
            db.run(FILL.format(t=table))
            db.run(f"ALTER TABLE {table} DROP KEY near")
            db.run(f"CREATE VECTOR INDEX nearer ON {table} (v)")
            pair.assert_same(db, table)
            with pair.replica.connect(db.database) as copy:
                assert status(copy, table)["Engine"] == "HBASE"


@pytest.mark.store("hbase")
def test_timestamps_go_on_until_2106(db, twins_of):
    db.run("SET time_zone = '+00:00'")
    twins = twins_of("id INT PRIMARY KEY, at TIMESTAMP(6), KEY (at)")
    for number, moment in enumerate(["2038-01-19 03:14:07", *LATE]):
        twins.run(f"INSERT INTO {{t}} VALUES ({number}, '{moment}')")
    db.run(f"OPTIMIZE TABLE {SUBJECT}")
    for moment in LATE:
        for hint in ("FORCE", "IGNORE"):
            query = f"SELECT * FROM {{t}} {hint} INDEX (at) WHERE at >= '{moment}' ORDER BY at"
            assert twins.rows(query)
    twins.checksum()


@pytest.mark.store("embedded")
def test_a_change_goes_by_the_newest_row_where_innodb_now_refuses(server, db):
    """The difference that the manual names."""
    Twins(db, "id INT PRIMARY KEY, n INT").run("INSERT INTO {t} VALUES (1, 1)")
    with server.connect(db.database) as other:

        def overtaken(table):
            db.run("BEGIN")
            db.rows(f"SELECT * FROM {table}")
            other.run(f"UPDATE {table} SET n = n + 1")
            return f"UPDATE {table} SET n = n + 1"

        assert db.error(overtaken(ORACLE))[0] == CHANGED_SINCE_READ
        db.run(overtaken(SUBJECT))
        assert db.value(f"SELECT n FROM {SUBJECT}") == 3


@pytest.mark.store("embedded")
def test_its_own_0900_collations_stay_in_a_cold_table(server, db):
    db.run(
        "CREATE TABLE t (name VARCHAR(9) COLLATE utf8mb4_sv_0900_ai_ci PRIMARY KEY,"
        " code CHAR(2) COLLATE utf8mb4_0900_ai_ci)"
    )
    db.run("INSERT INTO t VALUES ('ä', 'a'), ('z', 'b'), ('a', 'c')")
    Coldbase(server.directory / "client.cnf").run(
        "archive", f"{db.database}.t", "--where=code < 'c'", "--execute"
    )
    assert db.rows("SELECT name FROM t_all ORDER BY name") == [("a",), ("z",), ("ä",)]
    assert db.rows("SHOW INDEX FROM t_cold WHERE key_name = 'PRIMARY'")
