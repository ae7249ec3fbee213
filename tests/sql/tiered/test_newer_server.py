"""What MariaDB 11.8 does differently with a tiered table."""

import pytest

from harness import tiered
from harness.replica import Replica
from harness.tiered_twins import OLD, TieredTwins, create_orders
from harness.waiting import disconnect

pytestmark = pytest.mark.store("embedded")
LOCK_TIMEOUT = 1205


@pytest.fixture(autouse=True)
def _only_newer(newer):
    if not newer:
        pytest.skip("MariaDB 10.11 lacks the feature")


def check_intersection(twins):
    """InnoDB would intersect the two indexes, which takes a second cursor."""
    query = "SELECT id FROM {t} FORCE INDEX (a, b) WHERE a = 3 AND b = 4 ORDER BY id + 0"
    assert "intersect" in twins.db.records(f"EXPLAIN {query.format(t='oracle')}")[0]["Extra"]
    assert twins.run(query)[0] > 0


def twins_to_intersect(db, shape):
    twins = TieredTwins(db, shape, "FALSE")
    twins.run("ALTER TABLE {t} ADD a INT, ADD b INT, ADD KEY (a), ADD KEY (b)")
    twins.run("INSERT INTO {t} (a, b) SELECT seq MOD 31, seq MOD 37 FROM seq_1_to_5000")
    db.run("ANALYZE TABLE t, oracle")
    return twins


def test_plans_stay_possible_after_a_snapshot_deletes_a_moved_row(server, db):
    twins = twins_to_intersect(db, "plain")
    db.run("SET innodb_snapshot_isolation = OFF")
    db.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
    with server.connect(db.database) as other:
        tiered.move(other, "t", OLD)
    twins.run("DELETE FROM {t} WHERE id = 5")
    check_intersection(twins)


def test_plans_stay_possible_after_more_partitions_are_opened(db):
    twins = twins_to_intersect(db, "partitioned")
    tiered.move(db, "t", OLD)
    db.run("FLUSH TABLES t")
    twins.run("SELECT COUNT(*) FROM {t} PARTITION (jan)")
    check_intersection(twins)


@pytest.mark.parametrize("lock", ["", "FOR UPDATE"])
@pytest.mark.parametrize("order", ["customer, id", "customer DESC, id DESC", "id + 0"])
def test_an_index_condition_on_partitions(db, order, lock):
    twins = TieredTwins(db, "partitioned", "id MOD 3 = 0")
    query = "SELECT * FROM {t} FORCE INDEX (customer) WHERE customer IN (1, 2, 5) AND id MOD 2"
    assert "index condition" in db.records(f"EXPLAIN {query.format(t='t')}")[0]["Extra"]
    assert twins.run(f"{query} ORDER BY {order} {lock}")[0] == 26


@pytest.mark.parametrize("change", ["MODIFY amount DOUBLE", "ENGINE=Aria"])
@pytest.mark.parametrize("row", [5, 100])
def test_a_copy_does_not_pass_over_a_prepared_transaction(server, db, change, row):
    create_orders(db)
    other = server.connect(db.database)
    update = f"UPDATE t SET amount = 0 WHERE id = {row}"
    for sql in ["XA START 'x'", update, "XA END 'x'", "XA PREPARE 'x'"]:
        other.run(sql)
    disconnect(db, other)
    db.run("SET innodb_lock_wait_timeout = 1, lock_wait_timeout = 1")
    try:
        assert db.error(f"ALTER TABLE t {change}")[0] == LOCK_TIMEOUT
    finally:
        db.run("XA COMMIT 'x'")
    db.run(f"ALTER TABLE t {change}")
    assert db.rows("SELECT id FROM t WHERE amount = 0") == [(row,)]


@pytest.mark.parametrize("change", ["MODIFY amount DOUBLE", "ENGINE=Aria"])
def test_an_online_copy_is_refused(db, change):
    twins = TieredTwins(db)
    assert "LOCK=SHARED" in db.error(f"ALTER TABLE t {change}, LOCK=NONE")[1]
    twins.check_stored()


def test_a_replica_follows_an_online_copy(new_server):
    primary = new_server("--log-bin", "--server-id=1")
    replica = Replica(new_server("--server-id=2"), primary)
    copy = replica.session
    replica.follow()
    db = primary.fresh_database()
    create_orders(db, cold=None)
    replica.catch_up()
    copy.run(f"USE {db.database}")
    tiered.tier(copy, "t")
    tiered.move(copy, "t", OLD)
    for change in ["MODIFY amount DOUBLE", "FORCE, ALGORITHM=COPY"]:
        db.run(f"ALTER TABLE t {change}, LOCK=NONE")
        replica.catch_up()
    assert copy.rows("SELECT * FROM t ORDER BY id") == db.rows("SELECT * FROM t ORDER BY id")
    assert tiered.rows_in(copy, "t", "cold") == 60


def test_vector_indexes_are_refused(db):
    db.run("CREATE TABLE t (id INT KEY, v VECTOR(2) NOT NULL, VECTOR KEY near (v))")
    db.run("INSERT INTO t VALUES (1, VEC_FromText('[1, 2]'))")
    mark = "ALTER TABLE t ADD CONSTRAINT coldbase_tiered CHECK (coldbase_tiered())"
    assert "VECTOR" in db.error(mark)[1]
    db.run("ALTER TABLE t DROP KEY near")
    tiered.tier(db, "t")
    assert tiered.move(db, "t") == 1
    assert "VECTOR" in db.error("ALTER TABLE t ADD VECTOR KEY (v)")[1]
    assert db.rows("SELECT VEC_ToText(v) FROM t") == [("[1,2]",)]
