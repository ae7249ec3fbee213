"""`coldbase tier` on a table that has a cold table."""

import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.shop import BY_MONTH
from harness.tiered_shop import BY_LIST, JANUARY, TieredShop, actions

embedded = pytest.mark.store("embedded")


@pytest.fixture
def shop(server, db, tmp_path):
    return TieredShop(server, db, tmp_path)


def check_converted(shop, cold):
    shop.check(cold=cold)
    assert shop.equals_twin("t_all")
    assert shop.ids("t_cold_rows") == shop.ids("t_moving_rows") == []
    assert not {"t_cold", "t_cold_gate", "coldbase_owners"} & shop.tables()


@pytest.mark.parametrize("partitioning", [BY_MONTH, BY_LIST], ids=["range", "list"])
def test_the_cold_table_becomes_the_cold_part_under_a_reader(shop, server, db, partitioning):
    shop.create(partitioning=partitioning).rotate("2024-04-01", tiered=None)
    shop.run("restore", "--where=id = 7")
    assert "coldbase tier" in shop.refusal(*shop.rotation("2024-04-01"), "--execute")
    before = shop.everything()
    plan = shop.coldbase.run("tier", shop.name, "--json")
    assert shop.everything() == before
    assert "sees the old rows" in plan.errors

    stop = threading.Event()

    def read():
        with server.connect(db.database) as reader:
            counts = set()
            while not stop.is_set():
                counts.add(reader.rows("SELECT COUNT(*), SUM(id) FROM t_all")[0])
            return counts

    with ThreadPoolExecutor() as pool:
        counts = pool.submit(read)
        try:
            done = shop.run("tier")
        finally:
            stop.set()
    assert counts.result() == {(20, 210)}
    assert actions(done) == actions(plan)
    assert actions(done)[-3:] == ["tier", "adopt", "drop_table"]
    check_converted(shop, [*JANUARY, 6, 8, 9, 10])

    shop.change("UPDATE {t} SET price = 0 WHERE id = 1")
    shop.rotate("2024-05-01")
    check_converted(shop, [n for n in range(1, 16) if n != 7])
    assert shop.status("2024-05-01")["holds"] == ["id = 7"]


@embedded
@pytest.mark.parametrize("point", ["marked", "adopting", "adopted", "dropping:2"])
def test_a_killed_conversion_shows_each_row_once_and_is_resumed(shop, point):
    shop.create().rotate(tiered=None)
    line = ("tier", shop.name, "--execute")
    killed = shop.coldbase.attempt(*line, environment={"COLDBASE_CRASH_AT": point})
    assert killed.status == -signal.SIGKILL
    assert shop.equals_twin("t_all")
    adopted = point not in {"marked", "adopting"}
    if adopted:
        shop.change("DELETE FROM {t} WHERE id = 1")
        assert shop.equals_twin("t_all")
    assert "coldbase tier" in shop.refusal(*shop.rotation(tiered=None), "--execute")
    shop.run("tier")
    check_converted(shop, JANUARY[adopted:])


@embedded
def test_an_older_snapshot_keeps_its_cold_table(shop, server, db):
    shop.create().rotate(tiered=None)
    with server.connect(db.database) as reader:
        reader.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        assert "long transaction" in shop.refusal("tier", shop.name, "--execute", "--max-pause=0")
        assert reader.value("SELECT COUNT(*) FROM t_all") == 20
    shop.run("tier")
    check_converted(shop, JANUARY)


@embedded
def test_a_key_in_both_tables_or_a_lost_row_leaves_everything_as_it_was(shop, db):
    shop.create().rotate(tiered=None)
    shop.insert((21, 0, 0, "2024-03-03"))
    db.run("INSERT INTO t SELECT * FROM twin WHERE id = 1")
    assert re.search("1062|uplicate", shop.refusal("tier", shop.name, "--execute"))
    assert not shop.is_tiered()
    assert shop.ids("t_all", "id = 1") == [1, 1]
    db.run("DELETE FROM t WHERE id = 1")
    db.run("DELETE FROM t_cold WHERE id = 2")
    assert "coldbase verify" in shop.refusal("tier", shop.name, "--execute")
    assert not shop.is_tiered()


@embedded
def test_the_view_follows_the_table_through_a_new_column_and_back_to_a_cold_table(shop):
    shop.create().rotate(tiered=None, cold_key="user_id")
    shop.run("tier")
    shop.change("ALTER TABLE {t} ADD note INT DEFAULT 7, DROP price")
    status = shop.status()
    assert status["exit"] == 1
    assert "t_all is broken" in str(status)
    assert "--where" in shop.refusal("restore", shop.name, "--partition=p202401")
    assert actions(shop.rotate()) == ["create_view"]
    assert shop.status()["exit"] == 0
    check_converted(shop, JANUARY)
    shop.run("untier")
    shop.coldbase.run(*shop.rotation("2024-04-01", tiered=None), "--allow-cold-table", "--execute")
    assert shop.ids("t_cold") == list(range(1, 11))
    assert shop.equals_twin("t_all")


@embedded
def test_the_table_of_owners_goes_with_the_last_cold_table(shop, db):
    shop.create()
    db.run("CREATE TABLE u LIKE t")
    db.run("INSERT INTO u SELECT * FROM t")
    other = f"{db.database}.u"
    for name in (shop.name, other):
        shop.rotate(name=name, tiered=None)
    shop.run("tier")
    assert db.rows("SELECT archive_id FROM coldbase_owners") == db.rows(
        "SELECT archive_id FROM u_cold_gate"
    )
    shop.rotate("2024-04-01", name=other, tiered=None)
    shop.coldbase.run("tier", other, "--execute")
    assert not db.rows("SHOW TABLE STATUS WHERE engine = 'HBASE'")


@embedded
def test_a_failed_conversion_leaves_each_hold_once(shop, db):
    shop.create().rotate("2024-04-01", tiered=None)
    shop.run("restore", "--where=id = 7")
    shop.run("restore", "--where=id = 8")
    db.run("INSERT INTO t SELECT * FROM twin WHERE id = 1")
    shop.refusal("tier", shop.name, "--execute")
    db.run("DELETE FROM t WHERE id = 1")
    shop.run("release", "--where=id = 8")
    shop.rotate("2024-04-01", tiered=None)
    line = ("tier", shop.name, "--execute")
    shop.coldbase.attempt(*line, environment={"COLDBASE_CRASH_AT": "adopting"})
    shop.run("tier")
    assert shop.status("2024-04-01")["holds"] == ["id = 7"]


@embedded
def test_a_column_that_only_the_cold_table_has_is_not_dropped_unasked(shop, db):
    shop.create().rotate(tiered=None)
    shop.change("ALTER TABLE {t} DROP price")
    assert "`price`" in shop.refusal("tier", shop.name, "--execute")
    assert not shop.is_tiered()
    db.run("ALTER TABLE t_cold DROP price")
    shop.run("verify", "--accept")
    shop.run("tier")
    check_converted(shop, JANUARY)
