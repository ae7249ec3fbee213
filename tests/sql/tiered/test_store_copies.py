"""`coldbase store copy` and `store list` with tiered tables."""

import shutil
import sqlite3
from contextlib import closing

from harness import store_command as store
from harness import tiered
from harness.server import unique_name
from harness.tiered_twins import TieredTwins


def copy(*flags):
    return store.run("copy", *flags, "--execute", "--json").json()["tables"]


def test_a_later_copy_of_the_store_serves_an_earlier_copy_of_the_server(
    new_server, hbase_uri, tmp_path
):
    server, backup = new_server(hbase_uri=hbase_uri), tmp_path / "backup.sqlite"
    twins = TieredTwins(server.fresh_database(), cold="id < 30")
    database = twins.db.database
    tiered.move(twins.db, "t", "id < 50")
    twins.run("UPDATE {t} SET amount = 0 WHERE id = 5")
    server.stop()
    shutil.copytree(server.datadir, tmp_path / "data")
    server.start()
    with server.connect(database) as later:
        later.run("DELETE FROM t WHERE id < 20")
        tiered.move(later, "t", "id <= 100")
        assert later.error("ALTER TABLE t ADD UNIQUE (customer)")[0] == 1062
    [copied] = copy(*store.of(server, "from"), "--to", backup)
    assert (copied["kind"], copied["rows"]) == ("TIERED", 81)
    assert store.run("list", "--store", backup, "--json").json()["tables"] == [copied]
    shown = store.run("show", f"{database}.t", "--store", backup, "--limit=1").output
    assert "2024-01-20" in shown
    again = ["copy", *store.of(server, "from"), "--to", backup, "--execute"]
    assert "already has cold rows" in store.refusal(*again)

    server.stop()
    shutil.rmtree(server.datadir)
    ignored = shutil.ignore_patterns("coldbase.sqlite*")
    shutil.copytree(tmp_path / "data", server.datadir, ignore=ignored)
    server.namespace = unique_name("restored")
    copy("--from", backup, *store.of(server, "to"))
    server.restart(f"--hbase-namespace={server.namespace}")
    twins.db = server.connect(database)
    twins.check_stored()
    tiered.move(twins.db, "t", "id < 90")
    twins.check_stored()


def test_a_copy_leaves_out_only_the_damaged_generations(new_server, tmp_path):
    server, backup = new_server(), tmp_path / "backup.sqlite"
    source = server.datadir / "coldbase.sqlite"
    twins = TieredTwins(server.fresh_database(), cold="FALSE")
    database = twins.db.database
    twins.run("UPDATE {t} SET note = CONCAT(SHA2(id, 512), SHA2(-id, 512))")
    tiered.move(twins.db, "t")
    twins.run("ALTER TABLE {t} DROP note, FORCE")
    server.stop()
    # The largest block has the notes, which only the superseded generation still has.
    with closing(sqlite3.connect(source)) as file, file:
        file.execute(
            "UPDATE blocks SET bytes = zeroblob(length(bytes))"
            " WHERE length(bytes) = (SELECT max(length(bytes)) FROM blocks)"
        )
    message = store.refusal("copy", "--from", source, "--to", backup, "--execute")
    assert "copied 1 table, but not generation " in message
    assert f" of {database}.t: " in message

    for path in server.datadir.glob("coldbase.sqlite*"):
        path.unlink()
    shutil.move(backup, source)
    server.start()
    twins.db = server.connect(database)
    twins.check_stored()


def test_a_copy_lists_a_table_as_it_was_last(new_server, tmp_path):
    server, backup = new_server(), tmp_path / "backup.sqlite"
    db = server.fresh_database()
    TieredTwins(db, cold="TRUE")
    db.run("RENAME TABLE t TO renamed")
    db.run("DELETE FROM renamed WHERE id > 30")
    tiered.fold(db, "renamed")
    copy(*store.of(server, "from"), "--to", backup)
    [listed] = store.run("list", "--store", backup, "--json").json()["tables"]
    assert listed["rows"] == 30
    assert (
        "2024-01-30"
        in store.run("show", f"{db.database}.renamed", "--store", backup, "--limit=99").output
    )
