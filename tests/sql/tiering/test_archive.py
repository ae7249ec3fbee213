"""`coldbase archive`, and a policy's `where`: which rows move, and what refers to them."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.shop import Shop, steps
from harness.tap import Tap, once_at
from harness.waiting import until

pytestmark = pytest.mark.store("embedded")

LOCKING = "^SELECT COUNT.* FOR UPDATE"
COPYING_IN_SERVER = "INSERT INTO .*t_cold` .* SELECT "
COPYING_THROUGH_CLIENT = "^INSERT INTO .*t_cold` .* VALUES "


@pytest.fixture
def shop(db, coldbase, policy):
    return Shop(db, coldbase, policy)


def refused_archive(shop, condition, *flags):
    return shop.refusal("archive", shop.name, f"--where={condition}", "--execute", *flags)


def test_the_plan_counts_the_rows_and_changes_nothing(shop, coldbase):
    before = shop.create(partitioning="").everything()
    plan = coldbase.run("archive", shop.name, "--where=price < 203").output
    assert "would archive the rows where price < 203 (7 rows)" in plan
    assert shop.everything() == before


def test_only_rows_for_which_the_condition_is_true_move(shop):
    shop.create().insert((21, 1, None, "2024-01-01"))
    shop.run("archive", "--where=price < 103 OR price > 404 -- not a NULL price")
    shop.check(cold=[1, 2, 20])
    assert not steps(shop.run("archive", "--where=price < 103"), "archive_rows")
    shop.run("archive", "--where=at < NOW() - INTERVAL 1 MONTH", "--now=2024-03-01")
    shop.check(cold=[1, 2, 3, 4, 5, 20, 21])


@pytest.mark.parametrize(
    "key",
    ["PRIMARY KEY (id)", "PRIMARY KEY (tag DESC, id)", "UNIQUE KEY (id)", "KEY (tag)"],
)
def test_rows_move_in_chunks_under_any_key(shop, key):
    rows = [(n, "aBc"[n % 3] + str(n % 7)) for n in range(1500)]
    shop.create(f"id INT NOT NULL, tag VARCHAR(4) NOT NULL, {key}", "", rows)
    shop.run("archive", "--where=id % 5 <> 0")
    assert shop.db.value("SELECT last_batch FROM t_cold_gate") > 1
    shop.check(cold=[n for n in range(1500) if n % 5])


def create_even_ids(shop, count=20):
    shop.create("id INT PRIMARY KEY, done INT", "", [(2 * n, 1) for n in range(count)])
    return [2 * n for n in range(count)]


def archive_done_rows(server, shop, watch, *flags):
    with Tap(server, watch) as coldbase:
        return coldbase.attempt("archive", shop.name, "--where=done", "--execute", *flags)


def test_the_server_copies_a_range_of_rows_by_itself(server, shop):
    ids, statements = create_even_ids(shop, 1000), []
    assert archive_done_rows(server, shop, statements.append).status == 0
    assert any(re.search(COPYING_IN_SERVER, statement) for statement in statements)
    assert not any(re.search(COPYING_THROUGH_CLIENT, statement) for statement in statements)
    shop.check(cold=ids)


@pytest.mark.parametrize(
    ("moment", "change", "staying"),
    [
        (LOCKING, "UPDATE {t} SET done = 0 WHERE id = 6", [6]),
        (LOCKING, "UPDATE {t} SET done = 2 WHERE id = 6", []),
        (LOCKING, "UPDATE {t} SET id = 7, done = 0 WHERE id = 6", [7]),
        (LOCKING, "DELETE FROM {t} WHERE id = 6", []),
        (LOCKING, "INSERT INTO {t} VALUES (7, 0)", [7]),
        (COPYING_IN_SERVER, "INSERT INTO {t} VALUES (7, 0)", [7]),
        ("^DELETE .* FORCE INDEX", "INSERT INTO {t} VALUES (7, 0)", [7]),
    ],
)
def test_a_change_within_a_range_that_is_moving_is_kept(server, shop, moment, change, staying):
    create_even_ids(shop)
    watch = once_at(moment, lambda: shop.change(change))
    assert archive_done_rows(server, shop, watch, "--lock-wait=20").status == 0
    assert watch.met.is_set()
    assert shop.ids("t") == staying
    shop.check(cold=shop.ids("twin", "done"))


def test_a_locked_row_in_a_large_range_is_the_only_one_to_stay(server, shop, db):
    shop.create("id INT PRIMARY KEY, done INT", "", [])
    shop.change("INSERT INTO {t} SELECT seq, 1 FROM seq_1_to_40000")
    with server.connect(db.database) as other:
        other.run("BEGIN")
        other.run("UPDATE t SET done = 2 WHERE id = 30000")
        shop.run("archive", "--where=done", "--lock-wait=20")
    assert shop.ids("t") == [30000]
    shop.check()


def test_rows_stay_hot_if_every_copy_differs(server, shop, db):
    ids = create_even_ids(shop)

    def damage_the_copy(statement):
        if re.search("^SELECT .*t_cold` WHERE coldbase_batch = ", statement):
            db.run("UPDATE t_cold SET done = 9 LIMIT 1")

    outcome = archive_done_rows(server, shop, damage_the_copy, "--lock-wait=20")
    assert "differs" in outcome.errors
    assert shop.ids("t") == ids
    shop.check()


def test_the_copy_does_not_queue_behind_ddl_that_waits_for_the_chunk(server, shop, db):
    ids = create_even_ids(shop)
    with server.connect(db.database) as other, ThreadPoolExecutor() as pool:

        def lock_the_table():
            pool.submit(lambda: (other.run("LOCK TABLES t WRITE"), other.run("UNLOCK TABLES")))
            sql = "SELECT state FROM information_schema.processlist WHERE id = %s"
            thread = [other.connection.thread_id()]
            until(lambda: "Waiting" in (db.value(sql, thread) or ""), "LOCK TABLES waits")

        # With so long a --lock-wait, a copy that queued would outlast the test.
        watch = once_at(COPYING_IN_SERVER, lock_the_table)
        assert archive_done_rows(server, shop, watch, "--lock-wait=10000").status == 0
    assert watch.met.is_set()
    shop.check(cold=ids)


def test_equal_rows_of_a_table_without_a_key_all_move_and_come_back(shop):
    shop.create("id INT, note TEXT", "", [(1, "a"), (1, "a"), (2, None), (2, None), (3, "")])
    shop.run("archive", "--where=id < 3")
    shop.check(cold=[1, 1, 2, 2])
    shop.run("restore", "--where=note IS NULL")
    shop.check(cold=[1, 1])


def test_a_condition_that_is_not_one_changes_nothing(shop):
    before = shop.create(partitioning="").everything()
    for condition in ["colour = 1", "id = 1) OR (TRUE", "id = 1; DELETE FROM t", "id > 1 LIMIT 1"]:
        assert condition in refused_archive(shop, condition)
    assert shop.everything() == before


def test_a_condition_may_name_its_table_and_look_into_another(shop, db):
    shop.create(partitioning="")
    db.run("CREATE TABLE closed AS SELECT 3 AS id UNION SELECT 17")
    shop.run("archive", "--where=EXISTS (SELECT 1 FROM closed WHERE closed.id = t.id)")
    shop.check(cold=[3, 17])


def test_every_row_moves_the_last_included_and_its_id_is_not_reused(shop):
    shop.create(partitioning="").run("archive", "--where=TRUE")
    shop.change("INSERT INTO {t} (user_id, at) VALUES (1, '2024-05-01')")
    assert shop.ids("t") == [21]
    shop.check(cold=range(1, 21))


def test_a_policy_moves_rows_by_condition_and_age_and_expires_them(shop, db, coldbase, policy):
    shop.create(partitioning="")
    config = policy(
        name=shop.name,
        where="user_id = 0 OR price = 101",
        time_column="at",
        keep_hot="1 month",
        keep_cold="1 year",
    )
    assert coldbase.attempt("status", config, "--now=2024-03-13").status == 1
    coldbase.run("rotate", config, "--now=2024-03-13", "--execute")
    shop.check(cold=[1, 2, 4, 7])
    coldbase.run("status", config, "--now=2024-03-13")
    coldbase.run("rotate", config, "--now=2025-01-13", "--execute")
    db.run("DELETE FROM twin WHERE id IN (1, 2)")
    shop.check(cold=[4, 7, 9, 12, 14, 17, 19])


def test_archiving_by_hand_between_rotations(shop):
    shop.create().run("archive", "--where=user_id = 0")
    shop.rotate()
    shop.check(cold=[1, 2, 3, 4, 5, 7, 9, 12, 14, 17, 19])


@pytest.mark.parametrize("action", ["CASCADE", "SET NULL", "RESTRICT"])
def test_archiving_a_parent_never_touches_its_hot_children(shop, db, coldbase, action):
    shop.create("id INT PRIMARY KEY", "", [(1,), (2,), (3,)])
    db.run(
        "CREATE TABLE item (id INT PRIMARY KEY, parent INT,"
        f" CONSTRAINT owner FOREIGN KEY (parent) REFERENCES t (id) ON DELETE {action})"
    )
    items = [(10, 1), (11, 1), (30, 3)]
    db.run_many("INSERT INTO item VALUES (%s, %s)", items)
    message = refused_archive(shop, "id < 3")
    assert "item (foreign key owner)" in message
    assert db.rows("SELECT * FROM item ORDER BY id") == items
    shop.check(cold=[2])

    child = f"{db.database}.item"
    assert "foreign key" in coldbase.run("archive", child, "--where=parent < 3", "--execute").errors
    shop.run("archive", "--where=id < 3")
    assert db.rows("SELECT * FROM item_all ORDER BY id") == items
    shop.check(cold=[1, 2])

    assert "owner" in shop.refusal("restore", child, "--where=parent = 1", "--execute")
    shop.run("restore", "--where=id = 1")
    coldbase.run("restore", child, "--where=parent = 1", "--execute")
    assert db.rows("SELECT * FROM item ORDER BY id") == items


def test_a_row_stays_while_a_row_of_its_own_table_refers_to_it(shop):
    columns = "id INT PRIMARY KEY, reply_to INT"
    shop.create(columns, "", [(1, None), (2, 1), (3, None), (4, 3)])
    shop.db.run("ALTER TABLE t ADD FOREIGN KEY (reply_to) REFERENCES t (id) ON DELETE CASCADE")
    assert "must stay hot" in refused_archive(shop, "id < 4")
    assert shop.ids("t")[-2:] == [3, 4]
    shop.check()


def test_a_delete_trigger_is_named_and_fires_only_if_allowed(shop, db):
    shop.create(partitioning="")
    db.run("CREATE TABLE audit (id INT)")
    db.run("CREATE TRIGGER gone AFTER DELETE ON t FOR EACH ROW INSERT INTO audit VALUES (OLD.id)")
    before = shop.everything()
    message = refused_archive(shop, "id < 3")
    assert "gone" in message
    assert "--allow-triggers" in message
    assert shop.everything() == before
    shop.run("archive", "--where=id < 3", "--allow-triggers")
    assert shop.ids("audit") == [1, 2]
    shop.check(cold=[1, 2])


@pytest.mark.parametrize("flags", [[], ["--cold-key=price"]], ids=["same-key", "cold-key"])
def test_a_key_in_both_hot_and_cold_is_named_and_both_rows_survive(shop, db, flags):
    shop.create("id VARCHAR(9) PRIMARY KEY, price INT NOT NULL", "", [("ab", 1), ("cd", 2)])
    shop.run("archive", "--where=price = 1", *flags)
    db.run("INSERT INTO t VALUES ('AB ', 3)")
    assert "'AB" in refused_archive(shop, "TRUE")
    assert "'ab" in shop.refusal("restore", shop.name, "--where=TRUE", "--execute")
    assert db.rows("SELECT * FROM t_all ORDER BY price") == [("ab", 1), ("cd", 2), ("AB ", 3)]
    db.run("DELETE FROM t WHERE price = 3")
    shop.run("archive", "--where=TRUE")
    shop.check(cold=["ab", "cd"])


def test_a_value_of_another_unique_key_can_be_archived_twice(shop, db):
    shop.create("id INT PRIMARY KEY, mail VARCHAR(9)", "", [(1, "a")])
    db.run("ALTER TABLE t ADD UNIQUE (mail)")
    shop.run("archive", "--where=TRUE")
    shop.insert((2, "a"))
    shop.run("archive", "--where=TRUE")
    shop.check(cold=[1, 2])


def test_what_is_no_innodb_table_is_refused(shop, db):
    assert "exist" in refused_archive(shop, "TRUE")
    shop.create(partitioning="ENGINE=MyISAM")
    db.run("CREATE VIEW v AS SELECT * FROM twin")
    before = shop.everything()
    assert "MyISAM" in refused_archive(shop, "TRUE")
    assert "VIEW" in shop.refusal("archive", f"{db.database}.v", "--where=TRUE", "--execute")
    assert shop.everything() == before
