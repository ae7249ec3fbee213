"""A command that lists its tables does not pass over those that the account cannot see."""

import re

import pytest

from harness.history_pair import running_pair
from harness.shop import Shop, steps
from sandbox.command import Coldbase

pytestmark = pytest.mark.store("embedded")

LOGIN = ("-ulimited", "-psecret")


def create_account(db, privileges):
    for host in ("localhost", "127.0.0.1"):
        db.run(f"GRANT {privileges} ON *.* TO limited@'{host}' IDENTIFIED BY 'secret'")


def refusal(coldbase, *line):
    outcome = coldbase.attempt(*line)
    assert outcome.status == 1, outcome
    return outcome.output + outcome.errors


def grant_as_advised(db, message):
    db.run(re.search(r"GRANT SELECT ON \*\.\* TO \S+", message)[0])


@pytest.fixture
def shop(new_server, policy):
    """January is cold, the server has no record of that move, and the account sees no database."""
    server = new_server()
    with server.fresh_database() as db:
        shop = Shop(db, Coldbase(server.directory / "client.cnf"), policy).create()
        shop.rotate()
        db.run("DROP TABLE t_cold_gate, coldbase_ledger")
        create_account(db, "SUPER, PROCESS")
        yield shop


def test_a_takeover_needs_the_tables_named_or_visible(shop):
    db, coldbase = shop.db, shop.coldbase
    for flags in ([], ["--execute"], [shop.config(), "--execute"]):
        assert "name the tables" in refusal(coldbase, "takeover", *flags, *LOGIN)
    for command in ("verify", "status", "doctor"):
        refusal(coldbase, command, shop.config(), *LOGIN)
    assert "name the databases" in coldbase.run("init", *LOGIN).errors

    db.run(f"GRANT ALL ON {db.database}.* TO limited@localhost")
    assert steps(coldbase.run("takeover", shop.name, "--json", *LOGIN), "takeover")
    assert coldbase.run("init", db.database, *LOGIN).errors == ""
    grant_as_advised(db, refusal(coldbase, "takeover", *LOGIN))
    assert steps(coldbase.run("takeover", "--execute", "--json", *LOGIN), "takeover")
    shop.check(cold=range(1, 6))


def test_a_role_can_make_the_tables_visible(shop):
    shop.db.run("CREATE ROLE reader")
    shop.db.run("GRANT ALL ON *.* TO reader")
    shop.db.run("GRANT reader TO limited@localhost")
    shop.db.run("SET DEFAULT ROLE reader FOR limited@localhost")
    assert steps(shop.coldbase.run("takeover", "--json", *LOGIN), "takeover")


def test_the_cold_server_must_show_its_tables_too(shop, new_server, tmp_path):
    login = tmp_path / "cold.cnf"
    socket = shop.db.value("SELECT @@socket")
    login.write_text(f'[client]\nuser=limited\npassword=secret\nsocket="{socket}"\n')
    hot = Coldbase(new_server().directory / "client.cnf", f"--cold-defaults-file={login}")
    assert "the cold server may hide tables" in refusal(hot, "takeover", "--execute")


def test_a_history_replica_is_set_up_and_checked_for_every_table(tmp_path_factory):
    with running_pair(tmp_path_factory, "") as pair, pair.primary.fresh_database() as db:
        db.run(r"CREATE TABLE parent (id INT KEY) COMMENT 'it''s \\ ON UPDATE CASCADE'")
        db.run("CREATE TABLE child (`it's` INT REFERENCES parent (id) ON UPDATE CASCADE)")
        create_account(db, "BINLOG MONITOR")
        setup = ("history", "setup", *LOGIN)
        assert "lacks SELECT on *.*" in refusal(pair.coldbase, "history", "check", *LOGIN)
        grant_as_advised(db, refusal(pair.coldbase, *setup))
        assert f"wrong values in {db.database}.child," in refusal(pair.coldbase, *setup)
        db.run("DROP TABLE child")
        assert len(steps(pair.coldbase.run(*setup, "--json"), "copy_table")) == 1
