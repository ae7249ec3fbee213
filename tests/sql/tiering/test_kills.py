"""Whatever is killed at whichever step, each row is in the view once, then and after a new run.

Writers and readers run throughout. COLDBASE_SOAK=N, above 1, kills the command and the server at
every step of every move on both stores and into cells, and the server at N random moments of each.
"""

import itertools
import os
import random
import re
import signal
import threading
import time
from contextlib import contextmanager

import pytest

from harness import scenes
from harness.tables import status
from harness.tap import CUT, Tap, is_change, once_at
from sandbox.command import finish
from sandbox.servers import SCRIPTS

SOAK = int(os.environ.get("COLDBASE_SOAK", "1"))


def steps(**points_by_file):
    return [
        f"{file}/{point}" for file, points in points_by_file.items() for point in points.split()
    ]


# A step is FILE/POINT. After " then " comes the point at which the next run is killed in its turn.
DROP_STAGE = "fenced stage-hidden stage-dropped"
ROTATE = steps(
    archived_table="gate-made",
    rotate="added",
    partitions="pinned exchanged",
    copy="chunk-copied",
    retire="begun frozen copied compared admitted",
    stage=f"stage-made stage-shown {DROP_STAGE}",
)
ROTATE_TWICE = [
    "stage/stage-shown then stage/stage-hidden then archived_table/discarding",
    "partitions/exchanged then retire/copied then retire/admitted then stage/stage-dropped",
]
ARCHIVE = steps(archived_table="gate-made", archive="begun copied compared deleted admitted")
ARCHIVE_TWICE = ["archive/copied:2 then archived_table/discarding then archive/deleted"]
WITHDRAW = steps(cold_removal="begun relabelled received handed fenced deleted")
WITHDRAW_TWICE = [
    "cold_removal/received then cold_removal/discarding "
    "then cold_removal/handed then cold_removal/deleted"
]
UNSTAGE = steps(restore="received handed", stage=DROP_STAGE)
SWAP = steps(whole_table="stage-made copied compared swapped stage-dropped", copy="chunk-copied")
SWAP_TWICE = ["whole_table/compared then whole_table/swapped then whole_table/stage-dropped"]

# The scene, whether its table has a key, and its steps.
MOVES = {
    "rotate list": (scenes.RotateList, True, ROTATE + ROTATE_TWICE),
    "rotate range": (scenes.RotateRange, True, ROTATE + ROTATE_TWICE),
    "rotate keyless": (scenes.RotateRange, False, ROTATE + ROTATE_TWICE),
    "archive": (scenes.Archive, True, ARCHIVE + ARCHIVE_TWICE),
    "archive keyless": (scenes.Archive, False, ARCHIVE + ARCHIVE_TWICE),
    "restore partition": (scenes.RestorePartition, True, WITHDRAW + WITHDRAW_TWICE),
    "restore rows": (scenes.RestoreRows, True, WITHDRAW + WITHDRAW_TWICE),
    "restore keyless": (scenes.RestoreRows, False, WITHDRAW + WITHDRAW_TWICE),
    "restore staged": (scenes.RestoreStaged, True, UNSTAGE),
    "expire": (scenes.Expire, True, WITHDRAW + WITHDRAW_TWICE),
    "table out": (scenes.TableOut, True, SWAP + SWAP_TWICE),
    "table back": (scenes.TableBack, True, SWAP + SWAP_TWICE),
}


@contextmanager
def playing(move, server, directory, design=None):
    kind, keyed, _ = MOVES[move]
    with kind(server, directory, keyed, design) as scene:
        yield scene
    print(f"{move}: {dict(scene.traffic.counts)}")


def kill_at_each(scene, all_steps, and_the_server=False):
    for step in all_steps:
        print(step)
        # Archiving takes 256 rows in its first chunk.
        scene.advance(rows=600 if ":2" in step else 12)
        for point in step.split(" then "):
            scene.kill_at(point.partition("/")[2])
            if and_the_server:
                scene.crash_server()
            scene.carry_on()
        scene.finish()


def test_the_steps_are_all_the_crash_points():
    in_source = {
        f"{path.stem}/{point}"
        for path in (SCRIPTS.parent / "src" / "tiering").rglob("*.cc")
        # Those of a history replica are tried in tests/sql/history.
        if path.stem not in ("purge", "history_setup")
        # These are tried in test_takeover.py, test_expiry.py and test_relink.py.
        and path.stem not in ("takeover", "set_aside", "merge_rows", "relink")
        # These are tried in tests/sql/tiered.
        and path.stem not in ("batches", "conversion")
        for point in re.findall(r'CrashPoint\("(.*?)"\)', path.read_text())
    }
    used = {
        point.partition(":")[0]
        for _, _, all_steps in MOVES.values()
        for step in all_steps
        for point in step.split(" then ")
    }
    assert used == in_source


def in_ci(*moves):
    return pytest.mark.parametrize("move", MOVES if SOAK > 1 else moves)


def share(move, turn, turns):
    """Outside a soak, moves that run the same code take turns at its steps."""
    return MOVES[move][2] if SOAK > 1 else MOVES[move][2][turn::turns]


TURNS = {
    "rotate range": (0, 3),
    "rotate keyless": (2, 3),
    "rotate list": (1, 3),
    "restore partition": (0, 2),
    "restore rows": (1, 2),
    "restore keyless": (2, 4),
    "expire": (1, 2),
    "table back": (1, 2),
    "archive keyless": (1, 2),
}


@pytest.mark.store("embedded")
@pytest.mark.parametrize("move", MOVES)
def test_the_command_is_killed_at_each_step(server, tmp_path, move):
    with playing(move, server, tmp_path) as scene:
        kill_at_each(scene, share(move, *TURNS.get(move, (0, 1))))


@pytest.mark.store("hbase")
@in_ci("rotate list", "archive")
def test_the_command_is_killed_at_each_step_on_hbase(server, tmp_path, move):
    with playing(move, server, tmp_path) as scene:
        kill_at_each(scene, share(move, 0, 3 if move == "rotate list" else 2))


@pytest.fixture(params=["unlogged", "logged"] if SOAK > 1 else ["unlogged"])
def victim(request, hbase_uri, new_server):
    """The server to kill. With a binary log, recovery takes another path."""
    if request.param == "logged":
        return new_server("--log-bin", "--server-id=1", "--sync-binlog=1", hbase_uri=hbase_uri)
    return request.getfixturevalue("server")


@in_ci("rotate range")
def test_the_server_is_killed_at_each_step(victim, tmp_path, move):
    step = "partitions/exchanged" if victim.store == "embedded" else "retire/admitted"
    with playing(move, victim, tmp_path) as scene:
        kill_at_each(scene, MOVES[move][2] if SOAK > 1 else [step], and_the_server=True)


@contextmanager
def playing_in_cells(move, server, directory):
    with playing(move, server, directory, scenes.IN_CELLS) as scene:
        yield scene
    with server.connect(scene.database) as db:
        assert "CELLS" in status(db, "t_cold")["Create_options"]
        db.run(f"DROP DATABASE {scene.database}")


# A whole table that moves has no cold table.
WITH_COLD_TABLE = [move for move in MOVES if not move.startswith("table")]


@pytest.mark.store("hbase")
@pytest.mark.parametrize("move", WITH_COLD_TABLE if SOAK > 1 else ["rotate list", "restore rows"])
def test_the_command_is_killed_at_each_step_with_cold_cells(server, tmp_path, move):
    few = {"rotate list": ["retire/copied"], "restore rows": ["cold_removal/relabelled"]}
    with playing_in_cells(move, server, tmp_path) as scene:
        kill_at_each(scene, MOVES[move][2] if SOAK > 1 else few[move])


@pytest.mark.store("hbase")
@pytest.mark.parametrize("move", WITH_COLD_TABLE if SOAK > 1 else ["rotate list"])
def test_the_server_is_killed_at_each_step_with_cold_cells(victim, tmp_path, move):
    with playing_in_cells(move, victim, tmp_path) as scene:
        kill_at_each(scene, MOVES[move][2] if SOAK > 1 else ["retire/admitted"], True)
        if SOAK > 1:
            kill_inside_statements(scene)


def changes_of_a_move(scene):
    """Makes two moves, and gives the changes that the second sends. The first creates tables."""
    scene.advance()
    scene.finish()
    scene.advance()
    statements = []
    with Tap(scene.server, statements.append) as coldbase:
        coldbase.run(*scene.arguments)
    return [statement for statement in statements if is_change(statement)]


def at_change(number, action, counts=is_change):
    """A tap's `watch` that calls `action` before that one of the changes, counted from 0."""
    numbers = itertools.count()

    def watch(statement):
        if counts(statement) and next(numbers) == number:
            print(statement[:100])
            watch.met.set()
            return action()
        return None

    watch.met = threading.Event()
    return watch


def kill_inside_statements(scene):
    changes = len(changes_of_a_move(scene))
    for _ in range(SOAK):
        scene.advance()
        watch = at_change(random.randrange(changes), lambda: None)
        with Tap(scene.server, watch) as coldbase, coldbase.start(*scene.arguments) as command:
            while command.poll() is None and not watch.met.wait(0.01):
                pass
            # Statements take from a tenth of a millisecond to tens of them.
            time.sleep(10 ** random.uniform(-4, -1.5))
            scene.crash_server()
            assert command.wait() >= 0
        scene.carry_on()
        scene.finish()


@in_ci("archive")
def test_the_server_is_killed_inside_a_statement(victim, tmp_path, move):
    with playing(move, victim, tmp_path) as scene:
        kill_inside_statements(scene)


@pytest.mark.store("embedded")
@in_ci("rotate range", "table out")
def test_the_connection_breaks_just_after_each_change_is_sent(server, tmp_path, move):
    def counts(statement):
        is_ddl = statement.startswith(("ALTER", "COMMIT", "CREATE", "DROP", "RENAME"))
        return is_change(statement) and (is_ddl or SOAK > 1)

    with playing(move, server, tmp_path) as scene:
        for number in range(sum(map(counts, changes_of_a_move(scene)))):
            scene.advance()
            watch = at_change(number, lambda: CUT, counts)
            with Tap(server, watch) as coldbase:
                outcome = coldbase.attempt(*scene.arguments)
            assert outcome.status > 0 or not watch.met.is_set(), outcome
            scene.carry_on()
            scene.finish()


@pytest.mark.store("embedded")
@pytest.mark.parametrize("point", ["pinned", "exchanged", "stage-dropped"])
def test_ids_are_not_reused_when_the_highest_have_left(server, tmp_path, point):
    scene = scenes.RotateList(server, tmp_path)
    with scene.db:
        scene.advance()
        highest = scene.db.value("SELECT MAX(id) FROM t")
        scene.kill_at(point)
        scene.finish()
        scene.db.run("FLUSH TABLES t")
        scene.db.run("INSERT INTO t SET day = %s, tag = 0, version = 0", [scenes.month(1)])
        assert scene.db.connection.insert_id() > highest


@pytest.mark.store("embedded")
def test_the_id_of_a_row_that_changed_its_partition_is_not_reused(server, tmp_path):
    scene = scenes.RotateList(server, tmp_path)
    with scene.db as db:
        scene.advance()
        # A new partition starts with the table's counter, so the row has to come later.
        scene.kill_at("added")
        insert = "INSERT INTO t SET day = %s, tag = 0, version = 0"
        db.run(insert, [scenes.month(0)])
        highest = db.connection.insert_id()
        db.run("UPDATE t SET day = %s WHERE id = %s", [scenes.month(1), highest])
        scene.coldbase.run(*scene.arguments)
        db.run(insert, [scenes.month(2)])
        assert db.connection.insert_id() > highest


@pytest.mark.store("embedded")
def test_a_copy_of_several_chunks_goes_on_after_a_kill_and_after_ctrl_c(server, tmp_path):
    scene = scenes.RotateList(server, tmp_path)
    with scene.db as db:
        scene.advance()
        db.run(
            "INSERT INTO t (day, tag, version) SELECT %s, -seq, seq FROM seq_1_to_210000",
            [scenes.month(0)],
        )
        digest = "SELECT COUNT(*), SUM(CRC32(CONCAT_WS(',', id, day, tag, version))) FROM "
        expected = db.rows(digest + "t")
        copied = "SELECT COUNT(*) FROM t_cold"

        scene.kill_at("chunk-copied")
        after_the_kill = db.value(copied)
        assert db.rows(digest + "t_all") == expected

        interrupt = once_at("^INSERT INTO .*t_cold` ", lambda: command.send_signal(signal.SIGINT))
        with Tap(server, interrupt) as coldbase:
            command = coldbase.start(*scene.arguments)
            outcome = finish(command)
        assert outcome.status > 0
        assert "interrupted" in outcome.errors.lower()
        assert 0 < after_the_kill <= db.value(copied) < expected[0][0]
        assert db.rows(digest + "t_all") == expected

        statements = []
        with Tap(server, statements.append) as coldbase:
            coldbase.run(*scene.arguments)
        assert not [one for one in statements if one.startswith("DELETE")], "it started again"
        assert db.rows(digest + "t_all") == db.rows(digest + "t_cold") == expected
        scene.coldbase.run("verify", scene.name)
        scene.check_tidy()
