"""The example checks its own results, in the stock shell and in SQL."""

from harness.examples import EXAMPLES, run


def test_a_sqoop_command_line_gives_five_rows_and_three_pages(hbase, tmp_path):
    result = run(EXAMPLES / "sqoop-import", tmp_path / "scratch", "--hbase-dir", hbase.directory)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("\nChecked: ") == 4
