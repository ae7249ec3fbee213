"""A few rounds of scripts/kill-test on tiered tables."""

import re

import pytest

from harness.scripts import script


@pytest.mark.store("hbase")
def test_kills_under_load_and_moves_lose_nothing(hbase_uri):
    flags = ["--tiered", "--hbase-uri", hbase_uri]
    result = script("kill-test", "--kills", "4", "--seed", "1", *flags)
    assert result.returncode == 0, result.stderr
    assert re.match(r"4 kills: all [1-9][\d,]* acknowledged commits are there", result.stdout)
