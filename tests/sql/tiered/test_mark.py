"""The mark of a tiered table: who gets it, who sees it, and what happens without the plugin."""

import re

import pytest

from harness import tiered
from harness.tiered_twins import SHAPES, TieredTwins, create_orders

pytestmark = pytest.mark.store("embedded")
TIER = "ALTER TABLE t ADD CONSTRAINT coldbase_tiered CHECK (coldbase_tiered())"


@pytest.mark.parametrize("shape", SHAPES)
def test_tiering_is_instant_and_copies_are_plain(db, shape):
    create_orders(db, shape, cold=None)
    db.run(f"{TIER}, ALGORITHM=INSTANT")
    tiered.move(db, "t")
    definition = db.rows("SHOW CREATE TABLE t")[0][1]
    assert "ENGINE=InnoDB" in definition
    assert "coldbase_tiered(" not in definition
    db.run("CREATE TABLE alike LIKE t")
    db.run("ALTER TABLE alike ADD extra INT")
    assert (tiered.status(db, "alike"), db.value("SELECT COUNT(*) FROM alike")) == (None, 0)
    db.run("DROP TABLE alike")
    assert db.value("SELECT COUNT(*) FROM t") == 120


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        ("(id INT)", "PRIMARY KEY"),
        ("(id INT KEY) ENGINE=Aria", "InnoDB"),
        ("(id DOUBLE AUTO_INCREMENT KEY)", "AUTO_INCREMENT"),
        ("(id INT KEY) WITH SYSTEM VERSIONING", "versioning"),
        ("(id INT KEY, a TEXT, FULLTEXT words (a))", "`words`"),
        ("(id INT KEY, a TEXT, UNIQUE long_one (a))", "`long_one`"),
        ("(id INT KEY, a INT AS (id) VIRTUAL, KEY computed (a))", "`computed`"),
        ("(id INT KEY, a INT, CONSTRAINT own FOREIGN KEY (a) REFERENCES t (id))", "`own`"),
    ],
)
def test_a_table_that_cannot_be_tiered_is_refused(db, definition, cause):
    db.run(f"CREATE TABLE t {definition}")
    assert cause in db.error(TIER)[1]
    assert tiered.status(db, "t") is None


def test_the_mark_cannot_be_forged(db):
    create_orders(db, name="victim")
    db.run("CREATE TABLE t (id INT KEY)")
    for statement in [
        "CREATE TABLE u (id INT KEY, CONSTRAINT coldbase_tiered CHECK (coldbase_tiered()))",
        "ALTER TABLE t ADD CONSTRAINT coldbase_tiered CHECK (coldbase_tiered(17))",
        "ALTER TABLE t ADD CONSTRAINT other_name CHECK (coldbase_tiered())",
        "ALTER TABLE t ADD a INT DEFAULT (coldbase_tiered())",
        f"{TIER}, ADD a INT",
        "SELECT coldbase_tiered()",
    ]:
        assert "coldbase tier" in db.error(statement)[1]


def test_the_side_table_cannot_be_dropped(new_server):
    server = new_server()
    twins = TieredTwins(server.fresh_database())
    twins.db.error("DROP TABLE mysql.coldbase_tiers")
    twins.db.run("DROP TABLE IF EXISTS mysql.coldbase_tiers")
    server.restart()
    twins.db = server.connect(twins.db.database)
    twins.check_stored()


def test_the_mark_and_the_moves_stay_out_of_the_binary_log(new_server):
    db = new_server("--log-bin").fresh_database()
    create_orders(db, cold=None)
    assert "coldbase tier" in db.error(TIER)[1]
    position = db.value("SELECT @@gtid_binlog_pos")
    tiered.tier(db, "t")
    assert [tiered.move(db, "t", to=tier) for tier in ("cold", "hot")] == [120, 120]
    assert "coldbase untier" in db.error("ALTER TABLE t DROP CONSTRAINT coldbase_tiered")[1]
    tiered.untier(db, "t")
    assert db.value("SELECT @@gtid_binlog_pos") == position


@pytest.mark.parametrize("plugin", ["hbase", "hbase-tables", "coldbase-tiered"])
def test_without_the_plugin_the_table_does_not_open(new_server, plugin):
    server = new_server()
    db = server.fresh_database()
    twins = TieredTwins(db)
    server.restart(f"--plugin-{plugin}=OFF")
    with server.connect(db.database) as without:
        for statement in ["SELECT COUNT(*) FROM t", "INSERT INTO t (id) VALUES (1)"]:
            assert re.search("HBASE|coldbase_tiered", without.error(statement)[1])
    server.restart(f"--plugin-{plugin}=ON")
    twins.db = server.connect(db.database)
    twins.check_stored()
