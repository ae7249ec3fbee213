"""What the command does to an application that is in its way, and the other way round."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from harness import scenes
from harness.tap import Tap, once_at
from harness.waiting import PATIENCE_SECONDS, until
from sandbox.command import finish

pytestmark = pytest.mark.store("embedded")

COPYING = r"^(SET STATEMENT .* FOR )?INSERT INTO \S*_cold(_copy)?` "


@pytest.fixture
def quiet(server, tmp_path):
    """`quiet(kind)` is a scene without traffic, whose first move is set up."""
    made = []

    def make(kind):
        made.append(kind(server, tmp_path))
        made[-1].advance()
        return made[-1]

    yield make
    for scene in made:
        scene.db.close()


def with_cap(scene, seconds):
    others = [word for word in scene.arguments if not word.startswith("--lock-wait")]
    return [*others, f"--lock-wait={seconds}"]


def until_waiting(db, statement):
    sql = (
        "SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() "
        "AND state LIKE 'Waiting for table%%' AND info LIKE %s"
    )
    until(lambda: db.rows(sql, [statement + "%"]), f"{statement} waits")


@pytest.mark.parametrize("kind", [scenes.RotateRange, scenes.Archive, scenes.TableOut])
def test_a_second_run_waits_for_the_first(server, tmp_path, kind):
    with kind(server, tmp_path) as scene:
        scene.advance()
        second = []

        def start_second():
            second.append(scene.coldbase.start(*scene.arguments))
            sql = "SELECT 1 FROM information_schema.processlist WHERE state = 'User lock'"
            until(lambda: scene.db.rows(sql), "the second run waits")

        with Tap(server, once_at(COPYING, start_second)) as coldbase:
            coldbase.run(*scene.arguments)
        assert finish(second[0]).status == 0
        scene.check_finished()


def test_an_idle_transaction_is_named_and_inserts_go_past_it(server, quiet):
    scene = quiet(scenes.RotateList)
    with server.connect(scene.database) as idle:
        idle.run("BEGIN")
        idle.run("SELECT * FROM t")
        command = scene.coldbase.start(*with_cap(scene, 1), "--lock-retries=1")
        until_waiting(scene.db, "LOCK TABLES")
        # Five times the cap, for a busy machine. The blocker outlasts it.
        scene.db.run("SET lock_wait_timeout = 5")
        scene.traffic.seed(scene.db, scenes.month(1), 1)
        outcome = finish(command)
        assert outcome.status > 0
        assert f"connection {idle.connection.thread_id()} " in outcome.errors
        assert scene.count_moving("t") == len(scene.moving)
    scene.finish()


@pytest.mark.parametrize(
    ("kind", "statement"),
    [
        (scenes.RotateList, "EXCHANGE PARTITION"),
        (scenes.Archive, COPYING),
        (scenes.TableOut, COPYING),
    ],
)
def test_a_frozen_command_frees_its_locks(server, quiet, kind, statement):
    scene = quiet(kind)
    freeze = once_at(statement, lambda: command.send_signal(signal.SIGSTOP))
    with Tap(server, freeze) as coldbase:
        command = coldbase.start(*with_cap(scene, 1))
        try:
            assert freeze.met.wait(PATIENCE_SECONDS)
            scene.db.run("SET lock_wait_timeout = 20, innodb_lock_wait_timeout = 20")
            scene.db.run(f"UPDATE {scene.table} SET version = version")
            scene.traffic.seed(scene.db, scenes.month(1), 2)
        finally:
            command.send_signal(signal.SIGCONT)
            outcome = finish(command)
    assert outcome.status >= 0
    scene.traffic.check(scene.db)
    scene.finish()


def test_a_split_that_is_too_big_for_the_cap_is_given_up(new_server, tmp_path):
    # Freed memory is overwritten, so that it shows if the server goes on to read some.
    with mock.patch.dict(os.environ, MALLOC_PERTURB_="165"):
        scene = scenes.RotateRange(new_server(), tmp_path)
    scene.advance()
    db = scene.db
    db.run(
        "INSERT INTO t (day, tag, version) SELECT %s, -seq, 0 FROM seq_1_to_200000",
        [scenes.FAR_AHEAD],
    )
    digest = "SELECT COUNT(*), SUM(CRC32(CONCAT_WS(',', id, day, tag, version))) FROM "
    expected = db.rows(digest + "t")

    def hold_during_the_split(statement):
        """As InnoDB's own threads may."""
        if "REORGANIZE" in statement:
            db.run("BACKUP LOCK t")
            held.append(True)
        elif held and statement == "UNLOCK TABLES":
            db.run("BACKUP UNLOCK")

    held = []
    with Tap(scene.server, hold_during_the_split) as coldbase:
        outcome = coldbase.attempt(*with_cap(scene, 0.1))
    assert outcome.status > 0
    assert "splitting pmax" in outcome.errors
    assert "--lock-wait" in outcome.errors
    assert scene.partitions() == ["p202002", "p202003", "pmax"]
    assert db.rows(digest + "t_all") == expected
    assert not list((scene.server.datadir / scene.database).glob("*#TMP#*"))
    scene.coldbase.run(*scene.arguments)
    scene.check_moved()
    assert db.rows(digest + "t_all") == expected


def test_with_the_store_away_the_hot_table_is_still_served(new_server, tmp_path):
    server = new_server()
    scene = scenes.RotateList(server, tmp_path)
    scene.advance()
    scene.kill_at("copied")
    staged = scene.moving
    scene.advance()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server.hbase_uri = f"hbase+rpc://127.0.0.1:{closed.getsockname()[1]}"
        server.options.append("--hbase-timeout=1")
        scene.crash_server()

        assert scene.coldbase.attempt(*scene.arguments).status > 0
        assert scene.partitions() == ["p202002", "p202003", "p202004", "p202005"]
        scene.coldbase.run("restore", scene.name, "--partition=p202001", *scenes.EXECUTE)
        assert scene.coldbase.attempt(*scene.arguments).status > 0
        assert not scene.db.rows("SHOW TABLES LIKE 't_cold_stage'")
        scene.moving += staged
        assert scene.count_moving("t") == len(scene.moving)

    server.hbase_uri = ""
    server.options.pop()
    scene.crash_server()
    with scene.db:
        scene.coldbase.run("release", scene.name, *scenes.EXECUTE)
        scene.finish()


@pytest.mark.parametrize("kind", [scenes.Archive, scenes.RotateList])
def test_a_column_that_is_added_during_a_move_loses_no_value(server, quiet, kind):
    scene = quiet(kind)

    def add_column():
        scene.db.run("ALTER TABLE t ADD note INT")
        scene.db.run("UPDATE t SET note = 7 * tag")

    # By then the command has read the table's definition and made the cold table after it.
    watch = once_at("(?s)FORCE INDEX .* LIMIT 256|^CREATE TABLE .*_stage", add_column)
    with Tap(server, watch) as coldbase:
        coldbase.attempt(*scene.arguments)
    assert watch.met.is_set()
    scene.finish()
    assert scene.db.value("SELECT SUM(note <=> 7 * tag) FROM t_all") == 12


@pytest.mark.parametrize("statement", [COPYING, "^RENAME TABLE"])
def test_a_write_to_a_table_per_period_during_its_move_is_kept(server, quiet, statement):
    scene = quiet(scenes.TableOut)
    with server.connect(scene.database) as writer, ThreadPoolExecutor() as pool:
        writes = []

        def write():
            writes.append(pool.submit(scene.traffic.seed, writer, scenes.month(0), 2))
            sql = "SELECT state FROM information_schema.processlist WHERE id = %s"
            thread = [writer.connection.thread_id()]
            until(
                lambda: writes[0].done() or "Waiting" in (scene.db.value(sql, thread) or ""),
                "the writer has come to the table",
            )

        with Tap(server, once_at(statement, write)) as coldbase:
            coldbase.run(*scene.arguments)
        writes[0].result()
    scene.traffic.check(scene.db)
    scene.check_moved()


def test_archiving_goes_on_after_it_has_lost_a_deadlock(server, tmp_path):
    scene = scenes.Archive(server, tmp_path, keyed=False)
    with scene.db as db, server.connect(scene.database) as other:
        scene.advance()
        db.run("CREATE TABLE ballast (n INT PRIMARY KEY)")
        # InnoDB rolls back the transaction that has changed less.
        other.run("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
        other.run("BEGIN")
        other.run("INSERT INTO ballast SELECT seq FROM seq_1_to_100")
        other.run("SELECT id FROM t WHERE id = 9 LOCK IN SHARE MODE")
        command = scene.coldbase.start(*scene.arguments)
        waiting = (
            "SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() "
            "AND info LIKE 'SET STATEMENT%RETURNING%' AND time_ms > 200"
        )
        until(lambda: db.rows(waiting), "the DELETE waits")
        other.run("SELECT * FROM t WHERE id = 9 FOR UPDATE")
        other.run("COMMIT")
        outcome = finish(command)
        assert outcome.status == 0, outcome
        scene.check_finished()
