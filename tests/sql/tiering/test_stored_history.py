"""A history that an earlier build made still works. Never make a released fixture again."""

import re
from pathlib import Path

import pytest

from harness.scripts import script

pytestmark = pytest.mark.store("embedded")

ROOT = Path(__file__).parents[3]
FIXTURES = sorted((ROOT / "tests/fixtures").glob("ledger-*.sql"))


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_a_dumped_history_verifies_and_goes_on(fixture, server, db, coldbase, policy):
    loaded = script("mariadb", "sql", server.directory, db.database, "-e", f"source {fixture}")
    assert (loaded.returncode, loaded.stderr) == (0, "")
    name = f"{db.database}.t"
    assert "(5 rows)" in coldbase.run("verify", name).output

    config = policy(name=name, keep_hot="1 month", ahead="0 days")
    coldbase.run("rotate", config, "--now=2024-05-01", "--execute")
    assert db.rows("SELECT id FROM t") == [(1,)]
    coldbase.run("restore", name, "--where=TRUE", "--execute")
    coldbase.run("verify", name)
    assert db.rows("SELECT id, f * 1e0 FROM t ORDER BY id") == [(n, 0.5 + n) for n in range(1, 9)]


def test_the_manuals_query_pages_over_hot_and_cold(db, coldbase):
    db.run(
        "CREATE TABLE ord_order (order_id INT PRIMARY KEY, user_id INT NOT NULL, order_price INT,"
        " create_time DATETIME NOT NULL, KEY (user_id, create_time, order_id))"
        " SELECT seq order_id, 1 user_id, seq order_price,"
        " TIMESTAMP'2016-01-01 00:00:00' + INTERVAL seq DIV 3 DAY create_time FROM seq_1_to_9"
    )
    coldbase.run("archive", f"{db.database}.ord_order", "--where=order_id % 2", "--execute")
    manual = (ROOT / "docs/rotating.md").read_text()
    [query] = re.findall(r"```sql\n(\(SELECT.*?)```", manual, re.DOTALL)
    seen, time, last = [], "9999-01-01", 0
    while page := db.rows(query.replace("?", "%s"), (1, time, time, last) * 3):
        seen += [row[0] for row in page]
        last, _, time = page[-1]
    assert seen == list(range(9, 0, -1))
