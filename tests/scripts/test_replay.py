"""The replay of MariaDB's `main` suite follows a test, and fails on a wrong answer."""

import subprocess
from collections import Counter

import pytest

from drivers.compare.raw_connection import CONNECTION_LOST, Answer, values
from drivers.replay.explanations import is_explained, name_of, read_reasons
from drivers.replay.player import Difference, play
from drivers.replay.recorder import Statement, record
from drivers.replay.rules import explain
from drivers.replay.server import FreshServer
from sandbox.servers import SCRIPTS

TEST = """
# A comment; with a semicolon
CREATE TABLE t (id INT PRIMARY KEY, v TEXT) ENGINE=MyISAM;
let $n = `SELECT 3`;
while ($n) {
  eval INSERT INTO t VALUES ($n, 'a;$n');
  dec $n;
}
--exec false
delimiter |;
CREATE PROCEDURE p() BEGIN SELECT 1; SELECT v FROM t ORDER BY id; END|
delimiter ;|
connect (other,localhost,root,,);
CALL p();
SELECT engine FROM information_schema.tables WHERE table_name = 't';
ALTER TABLE t ADD FULLTEXT (v);
DROP TABLE t;
"""


def answer(*rows, columns=(b"a",), **more):
    return Answer([bytes([len(row)]) + row for row in rows], columns=columns, **more)


@pytest.fixture
def server(tmp_path, monkeypatch):
    for name in ("MARIADB_BASE", "MARIADB_NAME"):
        show = f"source lib/common.sh; source lib/mariadb.sh; printf %s ${name}"
        monkeypatch.setenv(
            name, subprocess.check_output(["bash", "-c", show], cwd=SCRIPTS).decode()
        )
    (tmp_path / "std_data").mkdir()
    (tmp_path / "work").mkdir()
    return FreshServer(tmp_path / "work", tmp_path)


def test_a_replay_finds_a_changed_row(server, tmp_path):
    (tmp_path / "own.test").write_text(TEST)
    with server.with_default_engine("InnoDB"):
        steps = record(server, tmp_path / "own.test")
    [call] = [step for step in steps if isinstance(step, Statement) and step.sql == "CALL p()"]
    assert (call.session, call.place) == ("other", "own.test:14")
    assert [values(row) for row in call.answer.rows] == [[b"1"], [b"a;1"], [b"a;2"], [b"a;3"]]

    counts = Counter()
    with server.with_default_engine("HBASE"):
        assert list(play(server, steps[:-3], counts)) == []
        assert b"ENGINE=HBASE" in server.ask("default", "SHOW CREATE TABLE t").rows[0]
        server.ask("default", "UPDATE t SET v = 'wrong' WHERE id = 2")
        found = [difference.statement.sql for difference in play(server, steps[-3:], counts)]
    assert found == ["CHECKSUM TABLE t"]
    assert counts["refused: FULLTEXT indexes"] == 1


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT a FROM t",
        "SELECT a FROM t ORDER BY a LIMIT 2",
        "SELECT a FROM information_schema.global_status, t",
        "SELECT a FROM information_schema.tables JOIN t",
        "SELECT (SELECT a FROM t) FROM information_schema.processlist",
        "SELECT a FROM t WHERE a IN (SELECT 1 FROM mysql.innodb_table_stats)",
        "SHOW CREATE TABLE t",
    ],
)
def test_no_rule_explains_a_wrong_row(sql):
    statement = Statement("default", sql, "", answer(b"1", b"2"))
    refused = answer(error=1235, message="foreign keys are not supported")
    for wrong in (answer(b"1"), answer(b"1", b"3"), answer(b"1", b"2", b"2"), refused):
        assert explain(statement, wrong) is None


def test_the_order_of_rows_counts_where_it_is_asked_for():
    for sql, explained in [("SELECT a FROM t", True), ("SELECT a FROM t ORDER BY a", False)]:
        statement = Statement("default", sql, "", answer(b"1", b"2"))
        assert bool(explain(statement, answer(b"2", b"1"))) == explained


def test_an_explanation_covers_only_its_own_answer(tmp_path):
    statement = Statement("default", "SELECT a FROM t", "", answer(b"1"))
    seen, other, crash = (
        Difference(statement, actual)
        for actual in (answer(b"2"), answer(b"3"), answer(error=CONNECTION_LOST))
    )
    (tmp_path / "list").write_text(f"Why.\n  {name_of('t', seen)} {name_of('t', crash)}\n")
    reasons = read_reasons(tmp_path / "list")
    verdicts = [is_explained(name_of("t", one), one, reasons) for one in (seen, other, crash)]
    assert verdicts == [True, False, False]
