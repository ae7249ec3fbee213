"""What a statement costs on a server that owns its store, and that the server misses no writer."""

import pytest

from harness import figures, waiting
from harness import store_command as store

pytestmark = pytest.mark.store("hbase")

TRIES = 8
TABLES = {"keyed": "id INT PRIMARY KEY", "counted": "id INT AUTO_INCREMENT PRIMARY KEY"}
COMMITS = [
    ["INSERT INTO keyed VALUES ({n}, {n})"],
    ["INSERT INTO counted (code) VALUES ({n})"],
    ["UPDATE keyed SET code = -code WHERE id = {n}"],
    ["UPDATE counted SET code = -code WHERE code = {n}"],
    ["REPLACE INTO keyed VALUES ({n}, {n})"],
    ["INSERT INTO keyed VALUES ({n}, 0) ON DUPLICATE KEY UPDATE code = -{n}"],
    ["DELETE FROM keyed WHERE id = {n}"],
    [
        "BEGIN",
        "SELECT * FROM counted WHERE code = -{n}",
        "DELETE FROM counted WHERE code = -{n}",
        "INSERT INTO keyed VALUES ({n}, {n})",
        "INSERT INTO counted (code) VALUES ({n})",
        "COMMIT",
    ],
]
READS = [
    ["SELECT * FROM keyed WHERE id = {n}"],
    ["SELECT * FROM keyed WHERE id = {n} FOR UPDATE"],
    ["UPDATE keyed SET code = 0 WHERE id = -{n}"],
    ["START TRANSACTION WITH CONSISTENT SNAPSHOT", "SELECT COUNT(*) FROM counted", "COMMIT"],
]


def cost(db, statements):
    """The least requests and RPCs of some runs, since work in the background counts too."""
    runs = []
    for n in range(1, TRIES + 1):
        with figures.growth(db) as grown:
            for statement in statements:
                db.run(statement.format(n=n))
        runs.append((grown["requests"], grown["rpcs"]))
    return min(runs)


def wait_for_read_lease(db):
    waiting.until(lambda: cost(db, ["SELECT * FROM t"]) == (0, 0), "a read needs no request")


@pytest.mark.parametrize(("options", "trips"), [([], 1), (["--log-bin"], 2)], ids=["plain", "log"])
def test_a_commit_costs_its_entries_and_a_read_nothing(new_server, hbase_uri, options, trips):
    with new_server(*options, hbase_uri=hbase_uri).fresh_database() as db:
        for name, key in TABLES.items():
            db.run(f"CREATE TABLE {name} ({key}, code INT UNIQUE) ENGINE=HBASE")
        assert [cost(db, commit) for commit in COMMITS] == [(trips, trips)] * len(COMMITS)
        assert [cost(db, read) for read in READS] == [(0, 0)] * len(READS)


def test_the_owner_sees_what_a_command_and_a_guest_write(new_server, hbase_uri, tmp_path):
    owner, backup = new_server(hbase_uri=hbase_uri), tmp_path / "backup.sqlite"
    with owner.fresh_database() as db:
        db.run("CREATE TABLE copied (id INT PRIMARY KEY) ENGINE=HBASE SELECT 7 id")
        store.run("copy", *store.of(owner, "from"), "--to", backup, "--execute")
        db.run("DROP TABLE copied")
        db.run("CREATE TABLE t (id INT PRIMARY KEY) ENGINE=HBASE")
        wait_for_read_lease(db)
        store.run("copy", "--from", backup, *store.of(owner, "to"), "--execute")
        assert db.rows("SELECT * FROM copied") == [(7,)]

    options = (f"--hbase-namespace={owner.namespace}", "--hbase-shared")
    with new_server(*options, hbase_uri=hbase_uri).connect() as guest:
        guest.run(f"CREATE DATABASE {db.database}")
        for rows in (1, 3):
            owner.restart()
            with owner.connect(db.database) as again:
                wait_for_read_lease(again)
                for count in (rows, rows + 1):
                    guest.run(f"INSERT INTO {db.database}.t VALUES ({count})")
                    assert again.value("SELECT COUNT(*) FROM t") == count
