"""The examples that need a cluster. They check their own results, in SQL and in the stock shell."""

import pytest

from harness.examples import EXAMPLES, run


@pytest.mark.parametrize(
    "name", ["call-records", "orders-in-cells", "microblog", "hive-mappings", "many-businesses"]
)
def test_the_example_runs(name, hbase, tmp_path):
    result = run(EXAMPLES / name, tmp_path / "scratch", "--hbase-dir", hbase.directory)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.splitlines()[-1].startswith("Checked: ")


@pytest.mark.parametrize(
    ("flag", "status", "complaint"),
    [("--hbase-uri", 2, "needs --hbase-dir"), ("--hbase-dir", 1, "holds no HBase")],
)
def test_an_example_says_what_its_shell_needs(tmp_path, flag, status, complaint):
    result = run(EXAMPLES / "microblog", tmp_path / "scratch", flag, tmp_path)
    assert result.returncode == status
    assert complaint in result.stderr
