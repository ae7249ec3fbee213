"""A short run of scripts/compare's generator on tiered tables, whose rows keep moving."""

import pytest

from drivers.compare import __main__ as command
from drivers.compare import mover
from drivers.compare.layout import TIERED
from drivers.compare.pair import SERVER_OPTIONS, Pair
from drivers.compare.rounds import RESTART_EVERY, Round
from drivers.compare.shrink import replay
from drivers.compare.statement import AWAIT_MOVER, MOVER, Match, Statement, read_file, write_file
from drivers.compare.tally import Tally
from sandbox.errors import SandboxError

STATEMENTS = {"embedded": 6_000, "hbase": 1}  # Whole rounds are run.


def test_generated_statements_get_innodbs_answers(new_server, hbase_uri):
    server = new_server(*SERVER_OPTIONS, hbase_uri=hbase_uri)
    tally, seed = Tally(), RESTART_EVERY
    while tally.total < STATEMENTS[server.store]:
        print(f"To repeat this round: scripts/compare --tiered --seed {seed} --statements 1")
        with Pair(server, tiered=True) as pair:
            Round(seed, pair, tally, TIERED).play()
        seed += 1

    # Agreement is worth little if the rows stay hot, or statements fail.
    assert tally.kinds["restart"] > 0
    assert tally.moved_rows["move to cold"] > 100
    assert tally.moved_rows["move to hot"] > 0
    assert tally.moves["fold"] > 0
    assert tally.with_cold_rows > tally.total / 3
    assert tally.failed.total() < tally.total / 10


@pytest.mark.store("embedded")
def test_a_run_in_which_no_row_moves_fails(new_server, hbase_uri, monkeypatch):
    monkeypatch.setattr(mover, "MOVES_PER_STATEMENT", 0)
    with pytest.raises(SandboxError, match="no rows moved"):
        command.generate(new_server(*SERVER_OPTIONS, hbase_uri=hbase_uri), 1, 1, False, "tiered")


@pytest.mark.store("embedded")
def test_a_move_that_fails_in_the_background_is_noticed(server, tmp_path):
    create = Statement("create table", "CREATE TABLE t (id INT PRIMARY KEY)", Match.CODE)
    not_tiered = Statement(
        "fold", "SELECT coldbase_move(DATABASE(), 't', 'cold')", Match.LATER, MOVER
    )
    history = [create, not_tiered, Statement("select", "SELECT * FROM t"), AWAIT_MOVER]
    write_file(tmp_path / "planted.sql", "Planted", history)
    assert replay(server, read_file(tmp_path / "planted.sql"), tiered=True).history == history
