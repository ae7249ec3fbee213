"""A restored or cloned server sees the rows of its own moment, or says that they are gone."""

import pytest

from harness import figures, tiered
from harness.copies import copy_of, take_over
from harness.tiered_twins import TieredTwins, create_orders
from harness.waiting import until

READ_ONLY = 1290


def until_collected(db, generations):
    until(lambda: int(figures.engine_status(db)["tables"]) == generations, "the rest is collected")


@pytest.mark.store("hbase")
def test_a_copy_keeps_its_own_moment_and_can_replace_the_original(new_server, hbase_uri):
    original = new_server(hbase_uri=hbase_uri)
    with original.fresh_database() as db:
        twins = TieredTwins(db)
        twins.run("DELETE FROM {t} WHERE id = 3")
        for name in ["dropped", "kept"]:
            create_orders(db, name=name)
    original.stop()
    copy = copy_of(original, new_server)
    original.start()
    later, twins.db = original.connect(db.database), copy.connect(db.database)

    later.run("DELETE FROM t WHERE id < 30")
    tiered.move(later, "t")
    later.run("ALTER TABLE t DROP note")
    later.run("DROP TABLE dropped")
    twins.run("UPDATE {t} SET amount = 0 WHERE id = 4")
    twins.db.run("DROP TABLE kept")
    assert twins.db.error("SELECT coldbase_move(DATABASE(), 't', 'cold')")[0] == READ_ONLY
    assert twins.db.value("SELECT COUNT(note) FROM dropped") == 120
    twins.check_stored()

    later.run("SET GLOBAL hbase_drop_retention = 0")
    until_collected(later, generations=4)
    assert later.value("SELECT COUNT(note) FROM kept") == 120
    original.stop()

    take_over(copy)
    assert "restored or cloned" in twins.db.error("SELECT COUNT(note) FROM dropped")[1]
    twins.db.run("SET GLOBAL hbase_orphan_retention = 0, GLOBAL hbase_drop_retention = 0")
    until_collected(twins.db, generations=1)
    twins.check_stored()
    assert tiered.move(twins.db, "t") == 61
    twins.check_stored()
