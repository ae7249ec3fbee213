"""The command tiers each server by itself, and logs only what changes the table's rows."""

import pytest

from harness.replica import Replica
from harness.server import Server
from harness.tiered_shop import BY_LIST, JANUARY, TieredShop, actions


@pytest.fixture(scope="module")
def replica(tmp_path_factory):
    def server(*options):
        return Server(tmp_path_factory.mktemp("mariadb"), "", ["--log-bin=log", *options])

    with server("--server-id=1") as primary, server("--server-id=2", "--read-only") as second:
        following = Replica(second, primary)
        with following.session:
            following.follow()
            yield following
        assert not primary.crash_report()
        assert not second.crash_report()


@pytest.fixture
def shops(replica, tmp_path):
    """The same shop on the primary and on the replica."""
    with replica.primary.fresh_database() as db:
        first = TieredShop(replica.primary, db, tmp_path).create(partitioning=BY_LIST)
        replica.catch_up()
        with replica.server.connect(db.database) as copy:
            copy.database = db.database
            second = TieredShop(replica.server, copy, tmp_path)
            yield first, second


def end_of_log(shop):
    return shop.db.rows("SHOW MASTER STATUS")[0][:2]


def test_tiering_and_moves_stay_out_of_the_binary_log(shops):
    primary, _ = shops
    before = end_of_log(primary)
    primary.run("tier")
    primary.run("archive", "--where=id <= 10")
    primary.status()
    primary.check(cold=range(1, 11))
    primary.run("untier")
    assert end_of_log(primary) == before


def test_the_holds_of_the_primary_reach_a_replica_that_is_tiered_later(shops, replica):
    primary, second = shops
    primary.run("tier")
    primary.run("archive", "--where=id <= 10")
    primary.run("restore", "--partition=p202401")
    replica.catch_up()
    second.rotate("2024-04-13")
    second.check(cold=range(6, 11))
    assert "release it there" in second.refusal("release", second.name, "--execute")
    primary.run("release")
    replica.catch_up()
    second.rotate("2024-04-13")
    second.check(cold=range(1, 11))


def test_a_replica_only_moves_and_gets_partitions_and_expiry_from_its_primary(shops, replica):
    primary, second = shops
    keys = {"keep_cold": "2 months"}
    primary.rotate()
    replica.catch_up()
    assert not second.is_tiered()
    assert list(second.ids("t")) == list(primary.ids("t"))

    before = end_of_log(second)
    done = second.rotate("2024-04-13", **keys)
    assert set(actions(done)) == {"tier", "retire_partition", "shrink_partition"}
    second.coldbase.run("doctor", second.config(), "--no-check-replicas")
    assert end_of_log(second) == before
    second.check(cold=range(1, 11))

    line = (*primary.rotation("2024-04-13", **keys), "--confirm-expiry=2024-02-13")
    primary.coldbase.run(*line, "--execute")
    primary.db.run("DELETE FROM twin WHERE id < 8")
    replica.catch_up()
    for shop in shops:
        shop.check(cold=[8, 9, 10])
        assert list(shop.partitions()) == [f"p20240{n}" for n in range(2, 6)]
        assert shop.status("2024-04-13", **keys)["exit"] == 0


def test_a_cold_table_is_converted_only_if_every_server_does_it(shops, replica):
    primary, _ = shops
    primary.rotate(tiered=None)
    replica.catch_up()
    for shop in shops:
        assert "--convert-everywhere" in shop.refusal("tier", shop.name, "--execute")
    for shop in shops:
        shop.run("tier", "--convert-everywhere")
        replica.catch_up()
    primary.change("UPDATE {t} SET price = 0 WHERE id = 1")
    replica.catch_up()
    for shop in shops:
        shop.check(cold=JANUARY[1:])
        assert shop.equals_twin("t_all")


@pytest.mark.parametrize("name", ["t_cold_removed_20240213", "saved"])
def test_expired_rows_come_back_without_stopping_a_replica(replica, tmp_path, name):
    with replica.primary.fresh_database() as db:
        shop = TieredShop(replica.primary, db, tmp_path)
        # AUTO_INCREMENT would make MIXED log the INSERT as rows anyway.
        shop.create("id INT PRIMARY KEY, user_id INT, price INT, at DATETIME", partitioning="")
        shop.change("ALTER TABLE {t} ADD twice INT AS (price * 2) STORED")
        line = shop.rotation("2024-04-13", keep_cold="2 months", time_column="at", ahead=None)
        shop.coldbase.run(*line, "--confirm-expiry=2030-01-01", "--execute")
        before, copy = end_of_log(shop), f"{db.database}.{name}"
        shop.coldbase.run(
            "undrop", f"{shop.name}_cold_removed_20240213", f"--as={copy}", "--execute"
        )
        assert end_of_log(shop) == before
        message = shop.refusal("reinstate", shop.name, f"--from={copy}")
        db.run("SET binlog_format = MIXED")
        db.run(message.split("run: ")[1].splitlines()[0])
        before = end_of_log(shop)
        db.run(message.split('"')[1])
        assert end_of_log(shop) == before
        assert name not in shop.tables()
        assert shop.equals_twin()
        replica.catch_up()
        rows = f"SELECT * FROM {shop.name} ORDER BY id"
        assert replica.session.rows(rows) == db.rows(rows)


def test_a_replica_that_is_untiered_and_tiered_again_keeps_both_kinds_of_hold(shops, replica):
    primary, second = shops
    second.rotate("2024-04-13")
    primary.rotate("2024-04-13")
    primary.run("restore", "--where=id = 7")
    replica.catch_up()
    second.run("restore", "--where=id = 8")
    second.run("untier")
    second.rotate("2024-04-13")
    second.check(cold=[*JANUARY, 6, 9, 10])
