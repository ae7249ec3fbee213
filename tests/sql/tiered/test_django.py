"""The Django example compares its own results with those on a plain InnoDB copy."""

import pytest

from harness.examples import EXAMPLES, run


@pytest.mark.store("hbase")
def test_an_unchanged_django_application_works_on_a_tiered_table(hbase_uri, tmp_path):
    result = run(EXAMPLES / "django-shop", tmp_path / "scratch", "--hbase-uri", hbase_uri)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Applying shop.0002_order_status... OK" in result.stdout
    assert "Orders: 19000" in result.stdout
    assert "Duplicate entry 'N3001'" in result.stdout
    assert result.stdout.splitlines()[-1].startswith("Checked: ")
