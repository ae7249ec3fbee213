"""coldbase_adopt, which makes another table's rows cold rows."""

import pytest

from harness import tiered
from harness.tiered_twins import OLD, SHAPES, TieredTwins

pytestmark = pytest.mark.store("embedded")
ADOPT = "SELECT coldbase_adopt(DATABASE(), 't', 'old')"


def split(db, shape="plain"):
    """Takes the old rows out of `t`, into a table with other columns and no keys."""
    twins = TieredTwins(db, shape, cold="id = 1")
    db.run(
        "CREATE TABLE old ENGINE=HBASE SELECT 7 AS batch, note, amount, customer, code, day, id"
        f" FROM t WHERE {OLD} AND id > 1"
    )
    db.run(f"DELETE FROM t WHERE {OLD} AND id > 1")
    return twins


@pytest.mark.parametrize("shape", SHAPES)
def test_adopted_rows_appear_at_once_and_outlive_their_source(server, db, shape):
    twins = split(db, shape)
    with server.connect(db.database) as earlier:
        earlier.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        assert db.value(ADOPT) == 59
        assert earlier.value("SELECT COUNT(*) FROM t") == 61
    assert "duplicate" in db.error(ADOPT)[1]
    db.run("DROP TABLE old")
    assert tiered.rows_in(db, "t", "cold") == 60
    assert twins.run("INSERT INTO {t} (day, code) VALUES ('2024-01-02', 'c994')") == 1062
    twins.check_stored()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("UPDATE old SET id = 120, day = '2024-04-29' WHERE id = 2", "duplicate"),
        ("UPDATE old SET code = 'C640', day = '2024-04-29' WHERE id = 2", "duplicate"),
        ("UPDATE old SET code = 'c997', day = '2024-01-01' WHERE id = 2", "duplicate"),
        ("UPDATE old SET code = 'same', day = '2024-01-09' WHERE id < 4", "duplicate"),
        ("UPDATE old SET day = '2030-01-01' WHERE id = 2", "no partition"),
        ("ALTER TABLE old DROP note", "`note`"),
        ("ALTER TABLE old MODIFY amount DECIMAL(9, 3)", "`amount`"),
        ("ALTER TABLE old MODIFY amount DECIMAL(10, 2)", "`amount`"),
    ],
)
def test_rows_that_do_not_fit_change_nothing(db, change, cause):
    split(db, "partitioned")
    db.run(change)
    assert cause in db.error(ADOPT)[1]
    assert db.value("SELECT COUNT(*) FROM t") == 61


def test_an_open_transaction_that_has_written_holds_it_off(server, db):
    split(db)
    with server.connect(db.database) as writer:
        writer.run("BEGIN")
        writer.run("INSERT INTO t (id) VALUES (2)")
        assert db.error(ADOPT)[0] == 1205
        writer.run("COMMIT")
    assert "duplicate" in db.error(ADOPT)[1]


def test_another_table_is_emptied_in_the_same_commit_or_not_at_all(server, db):
    split(db)
    db.run("CREATE TABLE gate (id INT KEY) SELECT 1 AS id")
    adopt = "SELECT coldbase_adopt(DATABASE(), 't', 'old', '{}')"
    assert "plain InnoDB" in db.error(adopt.format("old"))[1]
    assert db.error(adopt.format("missing"))[0] == 1146
    both = "SELECT (SELECT COUNT(*) FROM t), (SELECT COUNT(*) FROM gate)"
    with server.connect(db.database) as other:
        other.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        other.run("SELECT * FROM gate LOCK IN SHARE MODE")
        assert db.error(adopt.format("gate"))[0] == 1205
        assert db.rows(both) == [(61, 1)]
        other.run("COMMIT")
        other.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        assert db.value(adopt.format("gate")) == 59
        assert other.rows(both) == [(61, 1)]
    assert db.rows(both) == [(120, 0)]


@pytest.mark.parametrize("key", ["", ", PRIMARY KEY (id)"], ids=["rewritten", "shared"])
def test_a_float_with_more_digits_than_its_scale_is_not_rounded(db, key):
    db.run("CREATE TABLE t (id INT KEY, f FLOAT(12, 1))")
    db.run(f"CREATE TABLE old (id INT NOT NULL, f FLOAT{key}) ENGINE=HBASE")
    db.run("INSERT INTO old VALUES (1, 1.125)")
    db.run("ALTER TABLE old MODIFY f FLOAT(12, 1)")
    assert db.value("SELECT CAST(f AS DOUBLE) FROM old") == 1.125
    tiered.tier(db, "t")
    assert db.value(ADOPT) == 1
    assert db.value("SELECT CAST(f AS DOUBLE) FROM t") == 1.125
