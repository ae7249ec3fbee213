"""Tools that copy a tiered table through SQL get all of its rows."""

import subprocess
from pathlib import Path

import pytest

from harness import tiered
from harness.tiered_twins import SHAPES, TieredTwins, create_orders

pytestmark = pytest.mark.store("embedded")
ALL_ROWS = "SELECT * FROM {} ORDER BY id"


def run_client(server, program, *arguments, text=None):
    with server.connect() as db:
        path = Path(db.value("SELECT @@basedir"), "bin", program)
    line = [path, f"--defaults-file={server.directory / 'client.cnf'}", *arguments]
    return subprocess.run(line, input=text, stdout=subprocess.PIPE, check=True).stdout


def test_a_dump_loads_with_and_without_the_plugin(server, db, new_server):
    for shape in SHAPES:
        create_orders(db, shape, shape)
        db.run(f"UPDATE {shape} SET amount = 0 WHERE id = 2")
        db.run(f"DELETE FROM {shape} WHERE id = 3")
    without = new_server("--plugin-hbase=OFF")
    for locking in ["--lock-tables", "--lock-all-tables", "--single-transaction"]:
        dump = run_client(server, "mariadb-dump", locking, db.database)
        for target in [server, without]:
            with target.fresh_database() as loaded:
                run_client(target, "mariadb", loaded.database, text=dump)
                for shape in SHAPES:
                    assert loaded.rows(ALL_ROWS.format(shape)) == db.rows(ALL_ROWS.format(shape))


def test_a_dump_loads_over_the_table_that_it_came_from(server, db):
    twins = TieredTwins(db)
    dump = run_client(server, "mariadb-dump", db.database, "t")
    run_client(server, "mariadb", db.database, text=dump)
    assert tiered.status(db, "t") is None
    twins.check_stored()


@pytest.mark.parametrize("shape", SHAPES)
def test_the_steps_of_pt_online_schema_change(db, shape):
    twins = TieredTwins(db, shape)
    columns = ["id", "day", "code", "customer", "amount", "note"]
    names, values = ", ".join(columns), ", ".join(f"NEW.{name}" for name in columns)
    replace = f"REPLACE INTO copy ({names}) VALUES ({values})"
    delete = "DELETE IGNORE FROM copy WHERE id <=> OLD.id"
    db.run(db.rows("SHOW CREATE TABLE t")[0][1].replace("`t`", "`copy`", 1))
    db.run("ALTER TABLE copy ADD extra INT DEFAULT 7")
    triggers = {"INSERT": replace, "DELETE": delete, "UPDATE": f"BEGIN {delete}; {replace}; END"}
    for event, body in triggers.items():
        db.run(f"CREATE TRIGGER after_{event} AFTER {event} ON t FOR EACH ROW {body}")

    for start in range(0, 160, 40):
        db.run(
            f"INSERT LOW_PRIORITY IGNORE INTO copy ({names}) SELECT {names} FROM t FORCE INDEX"
            f" (PRIMARY) WHERE id >= {start} AND id < {start + 40} LOCK IN SHARE MODE"
        )
        twins.run(f"UPDATE {{t}} SET amount = {start} WHERE id MOD 11 = {start // 40}")
        twins.run(f"DELETE FROM {{t}} WHERE id MOD 17 = {start // 40}")
        twins.run("INSERT INTO {t} (customer) VALUES (1)")
        tiered.move(db, "t", f"id < {start + 50}")
    db.run("RENAME TABLE t TO replaced, copy TO t")
    db.run("DROP TABLE replaced")
    db.run("ALTER TABLE oracle ADD extra INT DEFAULT 7")
    twins.check_stored()
