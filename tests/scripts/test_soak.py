"""The short form of scripts/soak, and proof that its clients notice each kind of harm."""

import re
import subprocess

import pytest

from drivers.soak import bank, ddl, leaks, loads
from drivers.soak.clients import DATABASE, RunState
from drivers.soak.workload import Workload
from harness.scripts import processes_using, script
from sandbox.errors import AuditError
from sandbox.servers import SCRIPTS

BUGS = sorted((SCRIPTS.parent / "tests/bugs").glob("*.patch"))


@pytest.mark.timeout(1800)
def test_one_fault_of_each_kind_does_no_harm(tmp_path):
    result = script("soak", "--short", "--hdfs", "--seed", "1", TMPDIR=tmp_path)
    assert result.returncode == 0, result.stderr
    assert re.match(r"\d+ faults in [\d.]+ minutes: no lost commit", result.stdout)
    assert len(re.findall(r"\d  (kill|pause) ", result.stdout)) == 11
    assert processes_using(tmp_path) == []


def test_the_checks_notice_harm(hbase, new_server, monkeypatch):
    first = new_server("--hbase-shared", hbase_uri=hbase.uri)
    state = RunState([first, new_server(*first.options, hbase_uri=hbase.uri)])
    workload = Workload(state, seed=1)
    client = {type(each): each for each in workload.clients}
    while not workload.transfer_log.acknowledged:
        client[bank.Payer].step()
    client[loads.Loader].step()
    client[ddl.Builder].step()
    workload.audit()

    with first.connect(DATABASE) as db:
        [(own,)] = db.rows("SHOW TABLES LIKE 'own%'")
        # Each statement is its own inverse.
        for complaint, harm, check in [
            ("stale read", "UPDATE transfer SET id = -id", client[bank.Reader].step),
            ("lost transfers", "UPDATE transfer SET id = -id", workload.audit),
            ("total is off", "UPDATE savings SET balance = -1 - balance", client[bank.Reader].step),
            ("half a commit", "UPDATE transfer SET amount = -amount", workload.audit),
            ("lost loads", "UPDATE cargo SET owner = -owner", workload.audit),
            ("half loads", "UPDATE cargo SET n = -n WHERE ABS(n) = 7", workload.audit),
        ]:
            db.run(harm)
            with pytest.raises(AuditError, match=complaint):
                check()
            client[bank.Reader].disconnect()
            db.run(harm)
            workload.audit()
        db.run(f"ALTER TABLE {own} ADD unasked INT")
        with pytest.raises(AuditError, match="unasked"):
            workload.audit()

        # The drop is kept for a day, and so are its blocks.
        workload.create_and_drop_table()
        monkeypatch.setattr(leaks, "QUIET_SECONDS", 0)
        with pytest.raises(AuditError, match="leaked blocks"):
            leaks.require_no_leak(hbase, first.namespace, db, swept_generation=0)


def test_the_planted_bugs_can_still_be_put_in():
    assert BUGS
    for bug in BUGS:
        subprocess.run(["git", "apply", "--check", bug], cwd=SCRIPTS.parent, check=True)
