"""A few rounds of scripts/kill-test, and proof that its audit notices each kind of harm."""

import re

import pytest

from drivers import binary_log
from drivers.transfers import DATABASE, Bank
from harness.scripts import script
from sandbox.errors import AuditError


def test_kills_under_load_lose_nothing(hbase_uri):
    store = ["--hbase-uri", hbase_uri] if hbase_uri else ["--embedded"]
    result = script("kill-test", "--kills", "3", "--seed", "1", *store)
    assert result.returncode == 0, result.stderr
    assert re.match(r"3 kills: all [1-9][\d,]* acknowledged commits are there", result.stdout)


@pytest.mark.store("hbase")
def test_kills_leave_no_row_of_cells_apart_from_its_index(hbase_uri):
    flags = ["--layout", "cells", "--hbase-uri", hbase_uri]
    result = script("kill-test", "--kills", "2", "--seed", "1", *flags)
    assert result.returncode == 0, result.stderr
    assert re.match(r"2 kills: all [1-9][\d,]* acknowledged commits are there", result.stdout)


def test_cells_are_refused_on_the_embedded_store():
    result = script("kill-test", "--layout", "cells", "--embedded")
    assert result.returncode == 2
    assert "needs a real HBase" in result.stderr


def test_kills_with_no_binary_log_lose_nothing():
    result = script("kill-test", "--kills", "3", "--seed", "1", "--embedded", "--no-binary-log")
    assert result.returncode == 0, result.stderr


def test_the_audit_notices_harm(new_server):
    bank = Bank(new_server(*binary_log.OPTIONS), seed=1)
    bank.kill_under_load()
    bank.audit()
    done = min(bank.acknowledged)
    harms = {
        "lost transfers": f"UPDATE transfer SET id = -id WHERE ABS(id) = {done}",
        "half a commit": "UPDATE savings SET balance = balance ^ 1 LIMIT 1",
        "unlike their accounts": "UPDATE receipt SET payer = -1 - payer ORDER BY id LIMIT 1",
        "unlike the binary log": "SET STATEMENT sql_log_bin = 0 FOR"
        f" UPDATE transfer SET payer = payee, payee = payer, amount = -amount WHERE id = {done}",
    }
    with bank.server.connect(DATABASE) as db:
        db.run("SET sql_mode = 'SIMULTANEOUS_ASSIGNMENT'")
        # Each statement is its own inverse.
        for complaint, harm in harms.items():
            db.run(harm)
            with pytest.raises(AuditError, match=complaint):
                bank.audit()
            db.run(harm)
            bank.audit()
        db.run("INSERT INTO transfer VALUES (0, 1, 2, 0)")
        with pytest.raises(AuditError, match="never committed"):
            bank.audit()
