"""After an ALTER that InnoDB makes in place, both tiers have InnoDB's values and keys."""

import pytest

from harness import tiered
from harness.tiered_twins import OLD, TieredTwins

pytestmark = pytest.mark.store("embedded")


def test_rows_that_move_after_auto_increment_is_dropped_are_found(db):
    twins = TieredTwins(db, "partitioned", "id <= 30")
    twins.run("ALTER TABLE {t} MODIFY id INT NOT NULL")
    tiered.move(db, "t", OLD)
    assert twins.run("SELECT * FROM {t} WHERE id = 40")[0] == 1
    assert twins.run("INSERT INTO {t} (id, day) VALUES (40, '2024-02-09')") == 1062


@pytest.mark.parametrize("default", ["NULL", "5"])
@pytest.mark.parametrize("column", ["customer INT", "code VARCHAR(20)", "note TEXT"])
def test_nulls_are_replaced_alike_in_both_tiers(db, column, default):
    name = column.split()[0]
    twins = TieredTwins(db, cold="FALSE")
    db.run("SET sql_mode = ''")
    twins.run(f"ALTER TABLE {{t}} DROP KEY code, MODIFY {column} DEFAULT {default}")
    twins.run(f"UPDATE {{t}} SET {name} = NULL WHERE id IN (3, 100)")
    tiered.move(db, "t", OLD)
    twins.run(f"ALTER TABLE {{t}} MODIFY {column} NOT NULL")
    twins.check_stored()


def test_a_duplicate_among_the_cold_rows_of_a_partitioned_table_is_named(db):
    twins = TieredTwins(db, "partitioned", "FALSE")
    twins.run("UPDATE {t} SET day = '2024-01-01' WHERE id = 8")
    tiered.move(db, "t", OLD)
    code, message = db.error("ALTER TABLE t ADD UNIQUE KEY once (customer, day)")
    assert (code, "'once'" in message) == (1062, True)
    twins.check_stored()


@pytest.mark.parametrize("change", ["DO 0", "ALTER TABLE t ADD extra INT"])
def test_untiering_takes_no_row_from_an_older_snapshot(server, db, change):
    TieredTwins(db)
    with server.connect(db.database) as dump:
        dump.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        tiered.move(db, "t", to="hot")
        tiered.fold(db, "t")
        db.run(change)
        db.run("SET lock_wait_timeout = 0")
        assert db.error(f"ALTER TABLE t DROP CONSTRAINT {tiered.MARK}")[0] == 1205
    db.run("SET lock_wait_timeout = DEFAULT")
    tiered.untier(db, "t")
    assert db.value("SELECT COUNT(*) FROM t") == 120
