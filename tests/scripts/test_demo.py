import dataclasses
import re

import pytest

from harness.scripts import processes_using, script
from sandbox import demo, made_up_orders
from sandbox.errors import SandboxError


@pytest.mark.parametrize("flags", [[], ["--hbase"]], ids=["embedded", "hbase"])
def test_the_demo_tiers_the_table_and_leaves_nothing(flags, tmp_path):
    result = script("demo", "--rows", "20000", *flags, TMPDIR=tmp_path)
    assert result.returncode == 0, result.stderr
    counts = re.findall(r"has 20,000 rows: ([\d,]+) hot and ([\d,]+) cold", result.stdout)
    [(hot, cold), changed] = [tuple(int(n.replace(",", "")) for n in pair) for pair in counts]
    assert (hot + cold, changed) == (20_000, (hot + 1, cold - 1))
    assert 0 < hot < 2_000
    before, after = re.findall(r"^Size \w+ +([\d.]+) MB  in InnoDB", result.stdout, re.MULTILINE)
    assert float(after) < float(before) / 2
    assert len(re.findall(r"^  United Kingdom ", result.stdout, re.MULTILINE)) == 2
    assert ("hbase+zk://" in result.stdout) == bool(flags)
    assert processes_using(tmp_path) == []
    assert list(tmp_path.iterdir()) == []


def test_a_missing_file_is_one_line_of_error(tmp_path):
    result = script("demo", tmp_path / "absent.tsv")
    assert result.returncode == 1
    assert result.stderr.endswith("absent.tsv: No such file or directory\n")
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize("change", [{"checksum": 2}, {"answer": []}])
def test_a_changed_table_fails_the_demo(change):
    before = demo.Observation(size=9, checksum=1, answer=[("Japan",)])
    with pytest.raises(SandboxError):
        demo.verify(before, dataclasses.replace(before, **change))


def test_made_up_orders_are_the_same_every_time():
    assert list(made_up_orders.order_lines(500)) == list(made_up_orders.order_lines(500))
