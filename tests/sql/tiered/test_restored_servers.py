"""A restored or cloned server sees the rows of its own moment, or says that they are gone."""

import pytest

from harness import figures, store_command, tiered
from harness.copies import copy_of, take_over
from harness.server import unique_name
from harness.tiered_twins import TieredTwins, create_orders
from harness.waiting import until

READ_ONLY = 1290


def until_collected(db, generations):
    until(lambda: figures.engine_status(db).get("tables") == str(generations), "the rest is gone")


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


@pytest.mark.store("hbase")
@pytest.mark.parametrize("restored", [False, True])
def test_a_clone_that_has_joined_the_store_and_its_original_keep_their_own_rows(
    new_server, hbase_uri, restored
):
    original = new_server(hbase_uri=hbase_uri)
    with original.fresh_database() as db:
        for name in ["originals", "clones"]:
            create_orders(db, name=name)
    original.stop()
    if restored:
        source = store_command.of(original, "from")
        original.namespace = unique_name("restored")
        store_command.run("copy", *source, *store_command.of(original, "to"), "--execute")
        original.options.append(f"--hbase-namespace={original.namespace}")
        original.start()
        assert original.connect(db.database).value("SELECT COUNT(note) FROM clones") == 120
        original.stop()
    original.options.append("--hbase-shared")
    clone = copy_of(original, new_server)
    original.start()
    clone.connect().run("SET GLOBAL hbase_takeover = COPY")
    clone.restart()
    first, second = original.connect(db.database), clone.connect(db.database)
    # No table is opened, and yet each server comes to have a generation of its own for each.
    until_collected(second, generations=6 if restored else 4)

    for session, dropped in [(first, "clones"), (second, "originals")]:
        session.run("SET GLOBAL hbase_drop_retention = 0, GLOBAL hbase_orphan_retention = 0")
        session.run(f"DROP TABLE {dropped}")
    until_collected(second, generations=4 if restored else 2)
    assert first.records("CHECK TABLE originals")[-1]["Msg_text"] == "OK"
    assert second.records("CHECK TABLE clones")[-1]["Msg_text"] == "OK"
