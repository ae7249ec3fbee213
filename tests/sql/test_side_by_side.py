"""A short run of scripts/compare's generator, and proof that it notices a difference."""

import pytest

from drivers.compare import __main__ as command
from drivers.compare.layout import CELLS
from drivers.compare.pair import DATABASES, NAMED_ZONE, SERVER_OPTIONS, DifferenceError, Pair
from drivers.compare.rounds import RESTART_EVERY, Round
from drivers.compare.shrink import replay, shrink
from drivers.compare.statement import Match, Statement, read_file, write_file
from drivers.compare.tally import Tally
from harness.scripts import script
from sandbox.errors import SandboxError

STATEMENTS = {"embedded": 15_000, "hbase": 8_000}
CELLS_SEED = 4

# Statements go to both engines word for word, but this is 0 on one and 1 on the other.
ON_HBASE = f"(DATABASE() = '{DATABASES['HBASE']}')"
SETUP = [
    Statement("create table", "CREATE TABLE t (id INT PRIMARY KEY, c VARCHAR(9))", Match.CODE),
    Statement("insert", "INSERT INTO t VALUES (0, 'a'), (1, 'a'), (2, NULL)"),
]

on_one_store = pytest.mark.store("embedded")


def test_generated_statements_get_innodbs_answers(new_server, hbase_uri):
    server = new_server(*SERVER_OPTIONS, hbase_uri=hbase_uri)
    tally, seed = Tally(), RESTART_EVERY
    while tally.total < STATEMENTS[server.store]:
        print(f"To repeat this round: scripts/compare --seed {seed} --statements 1")
        with Pair(server) as pair:
            Round(seed, pair, tally).play()
        seed += 1

    # Agreement is worth little if rows stay in memory, or statements fail or find nothing.
    assert tally.kinds["restart"] > 0
    with server.connect() as db:
        status = dict(db.rows("SHOW GLOBAL STATUS LIKE 'Hbase%'"))
    for work in ("flushes", "merges", "rows_filtered", "rows_bundled"):
        assert int(status[f"Hbase_{work}"]) > 0, work
    assert tally.failed.total() < tally.total / 10
    assert {1048, 1062} <= tally.errors.keys()
    for kind, count in tally.kinds.items():
        if kind.startswith(("select", "insert", "replace", "update", "delete")) and count > 50:
            assert tally.with_rows[kind] > count / 10, kind


@pytest.mark.store("hbase")
def test_generated_statements_get_innodbs_answers_from_cells(new_server, hbase_uri):
    server = new_server(*SERVER_OPTIONS, hbase_uri=hbase_uri)
    tally = Tally()
    print(f"To repeat: scripts/compare --layout cells --seed {CELLS_SEED} --statements 1")
    with Pair(server) as pair:
        Round(CELLS_SEED, pair, tally, CELLS).play()
    with server.connect() as db:
        sql = "SELECT create_options FROM information_schema.tables WHERE table_schema = %s"
        assert any("CELLS" in options for (options,) in db.rows(sql, [DATABASES["HBASE"]]))
    pair.empty_databases()

    assert tally.total > 1000
    assert tally.kinds["alter layout"] > tally.failed["alter layout"] == 0
    assert tally.failed.total() < tally.total / 10


@pytest.mark.store("hbase")
def test_cells_are_read_backwards_past_an_empty_range(server):
    table = "t (id INT PRIMARY KEY, k INT NOT NULL, KEY (k)) /*! LAYOUT=CELLS */"
    with Pair(server) as pair:
        pair.run(Statement("create table", f"CREATE TABLE {table}", Match.CODE))
        pair.run(Statement("insert", "INSERT INTO t VALUES (1, 1), (2, 2), (3, 5)"))
        for index, column in [("k", "k"), ("`PRIMARY`", "id")]:
            rest = f"WHERE {column} NOT IN (2, 9) ORDER BY {column} DESC LIMIT 2"
            sql = f"SELECT * FROM t FORCE INDEX ({index}) {rest}"
            assert len(pair.run(Statement("select", sql, Match.ORDER)).rows) == 2
    pair.empty_databases()


@on_one_store
@pytest.mark.parametrize(
    ("sql", "match"),
    [
        (f"SELECT id FROM t WHERE id >= {ON_HBASE}", Match.ROWS),
        (f"SELECT c FROM t WHERE id >= {ON_HBASE}", Match.ROWS),
        (f"SELECT IF({ON_HBASE}, UPPER(c), c) FROM t", Match.ROWS),
        (f"SELECT IF({ON_HBASE}, IFNULL(c, ''), c) FROM t", Match.ROWS),
        (f"SELECT id FROM t ORDER BY id ^ {ON_HBASE}", Match.ORDER),
        (f"SELECT 'status', {ON_HBASE}", Match.VERDICT),
        (f"DELETE FROM t WHERE id > {ON_HBASE}", Match.ROWS),
        (f"INSERT INTO t VALUES (3 - {ON_HBASE}, '')", Match.CODE),
        (f"INSERT INTO t VALUES (IF({ON_HBASE}, NULL, 1), '')", Match.CODE),
    ],
    ids=["row", "repeat", "case", "null", "order", "verdict", "affected", "failure", "code"],
)
def test_a_planted_difference_is_noticed(server, sql, match):
    planted = Statement("planted", sql, match)
    assert replay(server, [*SETUP, planted]).history == [*SETUP, planted]


@on_one_store
def test_order_is_free_unless_it_is_fixed(server):
    shuffled = Statement("select", f"SELECT id FROM t ORDER BY id ^ {ON_HBASE}")
    assert replay(server, [*SETUP, shuffled]) is None


@on_one_store
def test_a_round_notices_lost_rows_and_leaves_a_short_file(new_server, hbase_uri, tmp_path):
    class LossyPair(Pair):
        def run(self, statement):
            answer = super().run(statement)
            if statement.kind == "load":
                table = statement.sql.split()[2]
                loss = f"DELETE FROM {table} WHERE {ON_HBASE} LIMIT 1"
                super().run(Statement("planted", loss, Match.CODE))
            return answer

    server = new_server(*SERVER_OPTIONS, hbase_uri=hbase_uri)
    with pytest.raises(DifferenceError) as found, LossyPair(server) as pair:
        Round(1, pair, Tally()).play()
    path = tmp_path / "difference.sql"
    write_file(path, "Planted", shrink(server, found.value, seconds=300))
    kinds = [statement.kind for statement in read_file(path)]
    assert kinds == ["create table", "load", "planted", "select all"]

    result = script("compare", "--embedded", "--replay", path)
    assert result.returncode == 1
    assert "statement 4 gives a difference" in result.stderr
    assert "1 of them only here" in result.stdout


@on_one_store
@pytest.mark.parametrize(("keep_going", "seeds"), [(False, [1]), (True, [1, 2, 3])])
def test_keep_going_saves_every_difference(server, monkeypatch, tmp_path, keep_going, seeds):
    class PlantedRound:
        def __init__(self, seed, pair, tally, layout):
            self._pair, self._tally = pair, tally

        def play(self):
            self._tally.add(SETUP[0], self._pair.run(SETUP[0]))
            self._pair.run(Statement("planted", f"SELECT {ON_HBASE}"))

    monkeypatch.setattr(command, "Round", PlantedRound)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SandboxError, match=f"seed {seeds[-1]} gives a difference"):
        command.generate(server, 1, 3, keep_going)
    saved = sorted(path.name for path in tmp_path.glob("*.sql"))
    assert saved == [f"difference-{seed}.sql" for seed in seeds]


@on_one_store
def test_the_named_zone_repeats_an_hour(server):
    with Pair(server) as pair:
        pair.run(Statement("set", f"SET time_zone = '{NAMED_ZONE}'"))
        # As text, since MariaDB 11.8 compares the moments themselves.
        times = "FROM_UNIXTIME(1729989000), FROM_UNIXTIME(1729992600)"
        sql = f"SELECT 1 FROM DUAL WHERE STRCMP({times}) = 0"
        assert pair.run(Statement("select", sql)).rows


def test_the_script_counts_statements_and_repeats_itself():
    runs = [script("compare", "--embedded", "--seed", "1", "--statements", "1") for _ in range(2)]
    assert [run.returncode for run in runs] == [0, 0], runs
    counts = [run.stdout.partition("\n\n")[0] for run in runs]
    assert "select lookup" in counts[0]
    assert counts[0] == counts[1]
    assert "(seeds 1 to 1," in runs[0].stdout
