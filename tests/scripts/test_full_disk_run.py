"""A few rounds of scripts/full-disk, and proof that its checks notice harm."""

import pytest

from drivers import small_disk
from drivers.full_disk import kinds, trials
from harness.scripts import processes_using, script
from sandbox.errors import AuditError


def test_a_few_rounds_do_no_harm(tmp_path, hbase):
    result = script(
        "full-disk",
        *("--rounds=12", "--seed=1", f"--hbase-uri={hbase.uri}"),
        "--kinds=rotate-first,archive,restore-partition,alter-force-*,alter-to-hbase-plain",
        TMPDIR=tmp_path,
    )
    if not small_disk.can_mount():
        assert result.returncode == 1
        assert small_disk.NEEDS_ROOT in result.stderr
        pytest.skip(small_disk.NEEDS_ROOT)
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("12 rounds: no table and no row is lost")
    assert processes_using(tmp_path) == []


def test_the_checks_notice_harm(new_server, tmp_path):
    server = new_server()
    by_name = {kind.name: kind for kind in kinds.KINDS}
    for number, (name, harm) in enumerate(
        [
            ("alter-force-plain", "DROP TABLE t"),
            ("alter-force-plain", "DELETE FROM t LIMIT 1"),
            ("archive", "DELETE FROM t_cold LIMIT 1"),
            ("archive", "INSERT INTO t SELECT id, at, n, note FROM t_cold LIMIT 1"),
        ]
    ):
        trial = trials.prepare(server, f"harmed_{number}", by_name[name], tmp_path)
        assert trial.attempt() is None
        wanted = trial.state()
        trial.check(None, wanted)
        with server.connect(trial.database) as db:
            db.run(harm)
        with pytest.raises(AuditError):
            trial.check("the disk is full", wanted)
