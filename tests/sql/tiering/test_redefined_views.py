"""A view that was redefined to leave out rows does not pass for Coldbase's."""

import pytest

from harness.shop import Shop

pytestmark = pytest.mark.store("embedded")


@pytest.mark.parametrize("view", ["t_all", "t_cold_rows", "t_moving_rows"])
def test_status_and_rotate_fail_until_a_redefined_view_is_gone(db, coldbase, policy, view):
    shop = Shop(db, coldbase, policy).create()
    shop.rotate()
    status = ["status", *shop.rotation()[1:]]
    coldbase.run(*status)
    db.run(f"CREATE OR REPLACE VIEW {view} AS SELECT * FROM t")
    outcome = coldbase.attempt(*status)
    assert outcome.status == 1
    assert f"{view} is not Coldbase's view" in outcome.output
    assert f"{view} is not Coldbase's view" in shop.refusal(*shop.rotation(), "--execute")
    db.run(f"RENAME TABLE {view} TO mine")
    shop.rotate()
    shop.check(cold=range(1, 6))
