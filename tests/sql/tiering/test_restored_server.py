"""A server with its store in HBase gets an older data directory, or loses it."""

import re
import shutil
import subprocess

import pytest

from harness.copies import copy_of
from harness.shop import Shop
from sandbox.command import Coldbase

pytestmark = pytest.mark.store("hbase")


def shop_on(server, database, policy):
    db = server.connect(database)
    db.database = database
    return Shop(db, Coldbase(server.directory / "client.cnf"), policy)


def back_up(server):
    server.stop()
    subprocess.run(["cp", "-a", server.datadir, server.directory / "backup"], check=True)
    server.start()


def roll_back(server):
    server.stop()
    shutil.rmtree(server.datadir)
    (server.directory / "backup").rename(server.datadir)
    server.start()


def run_advice(shop, message, command):
    """Runs the command that the message gives in backticks, as it is printed."""
    [line] = re.findall(rf"`coldbase ({command} [^`]*)`", message)
    return shop.coldbase.run(*line.split())


@pytest.fixture
def own(new_server, hbase_uri, policy):
    server = new_server(hbase_uri=hbase_uri)
    with server.connect() as db:
        db.run("CREATE DATABASE shop")
    shop_on(server, "shop", policy).create()
    return server


def test_a_takeover_finds_a_cold_table_that_is_newer_than_the_backup(own, policy):
    back_up(own)
    shop = shop_on(own, "shop", policy)
    later = (21, 1, 1, "2024-03-03")
    shop.insert(later)
    shop.db.run("UPDATE t SET price = -1 WHERE id = 2")
    shop.run("archive", "--where=id <= 5 OR id > 20")
    roll_back(own)

    shop = shop_on(own, "shop", policy)
    assert "t_cold_unmatched keeps 1 row" in shop.refusal("takeover", "--execute")
    assert shop.db.rows("SELECT id, price FROM t_cold_unmatched") == [(2, -1)]
    shop.db.run("INSERT twin VALUES (%s, %s, %s, %s)", later)
    shop.check(cold=[21])


def test_rows_that_were_restored_after_the_backup_can_be_undropped(own, policy):
    shop_on(own, "shop", policy).rotate("2024-04-01")
    back_up(own)
    shop = shop_on(own, "shop", policy)
    shop.run("restore", "--where=id IN (1, 2, 3, 6, 7)")
    shop.run("release")
    shop.run("archive", "--where=id IN (6, 7)")
    roll_back(own)

    shop = shop_on(own, "shop", policy)
    message = shop.refusal("takeover", "--execute")
    [removed] = re.findall(r"shop.t_cold_removed_\d+", shop.coldbase.run("undrop").output)
    shop.coldbase.run("undrop", removed, "--execute")
    shop.run("reinstate", f"--from={removed}")
    run_advice(shop, message, "verify")
    shop.check(cold=range(1, 11))
    assert "lacks between 3 and 5 rows" in message


def test_a_page_on_a_clone_fails_once_the_original_has_taken_cold_rows(own, new_server, policy):
    shop = shop_on(own, "shop", policy)
    shop.rotate()
    own.stop()
    clone = shop_on(copy_of(own, new_server), "shop", policy)
    own.start()
    shop = shop_on(own, "shop", policy)
    page = ["page", shop.name, "--limit=100", "--json"]
    shop.run("archive", "--where=id IN (11, 12)")
    assert len(clone.coldbase.run(*page).json()["rows"]) == 20
    shop.run("restore", "--where=id IN (1, 2)")
    assert "cold rows are missing" in clone.refusal(*page)


def test_the_cold_rows_outlive_the_servers_disk(own, new_server, policy):
    shop_on(own, "shop", policy).rotate()
    own.stop()
    server = new_server(hbase_uri=own.hbase_uri)
    server.restart(f"--hbase-namespace={own.namespace}")
    coldbase = Coldbase(server.directory / "client.cnf")
    coldbase.run("takeover", "--execute")
    with server.connect() as db:
        db.run("CREATE DATABASE IF NOT EXISTS shop")
    shop = shop_on(server, "shop", policy).create(rows=[])
    coldbase.run("takeover", "--execute")
    assert shop.ids("t_all") == [1, 2, 3, 4, 5]
    coldbase.run("verify", shop.name)
