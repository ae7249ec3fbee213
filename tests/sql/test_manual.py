"""The manual's lists are those of the plugin."""

import re
from pathlib import Path

import pytest

MANUAL = (Path(__file__).parents[2] / "docs/operating.md").read_text()
pytestmark = pytest.mark.store("embedded")


def test_variables_and_their_defaults(db):
    documented = dict(re.findall(r"^\| `(hbase_\w+)` \| `?([^`| ]*)`? ?\|", MANUAL, re.MULTILINE))
    real = db.rows(
        "SELECT LOWER(VARIABLE_NAME), DEFAULT_VALUE FROM information_schema.SYSTEM_VARIABLES"
        " WHERE VARIABLE_NAME LIKE 'HBASE%'"
    )
    assert documented == dict(real)


def test_status_variables(db):
    real = {name for name, _ in db.rows("SHOW GLOBAL STATUS LIKE 'Hbase%'")}
    assert real
    assert set(re.findall(r"`(Hbase_\w+)`", MANUAL)) == real
