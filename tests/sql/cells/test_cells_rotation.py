"""A scan of cold cells has no snapshot. Yet whatever a move does meanwhile, each row comes once."""

import itertools
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from harness import scenes
from harness.waiting import until

pytestmark = pytest.mark.store("hbase")

SOAK = int(os.environ.get("COLDBASE_SOAK", "1"))
# Several batches of a commit, and of a scan.
ROWS = 12_000 if SOAK > 1 else 3_000
DESIGN = scenes.IN_CELLS | {"cold_indexes": [["version"], ["day"]]}

DIGEST = "COUNT(*), SUM(CRC32(CONCAT_WS(',', id, day, tag, version)))"
# Each takes another way through the cold table, and has one answer wherever the rows are.
QUERIES = [
    f"SELECT {DIGEST} FROM t_all",
    f"SELECT {DIGEST} FROM t_all WHERE version BETWEEN 100 AND 400",
    f"SELECT {DIGEST} FROM t_all WHERE id BETWEEN 100 AND 400",
    f"SELECT {DIGEST} FROM t_all WHERE version BETWEEN 1 AND 200 OR id BETWEEN 500 AND 700",
    "SELECT id FROM t_all WHERE tag BETWEEN 1 AND 300 ORDER BY tag DESC",
    "SELECT SUM(n) FROM ({}) counts".format(
        " UNION ALL ".join(f"SELECT COUNT(*) n FROM {arm}" for arm in scenes.ARMS)
    ),
]


@contextmanager
def readers(scene):
    """They run the QUERIES throughout the block."""
    expected = {query: scene.db.rows(query) for query in QUERIES}
    stop = threading.Event()

    def read(queries):
        with scene.server.connect(scene.database) as db:
            for number, query in enumerate(itertools.cycle(queries)):
                if stop.is_set() and number >= len(queries):
                    return number
                assert db.rows(query) == expected[query], query
        return 0

    with ThreadPoolExecutor() as pool:
        jobs = [
            pool.submit(read, queries) for queries in (QUERIES[:1], QUERIES[1:-1], QUERIES[-1:])
        ]
        try:
            yield
        finally:
            stop.set()
    print("reads:", [job.result() for job in jobs])


@pytest.mark.parametrize("keyed", [True, False] if SOAK > 1 else [False])
def test_readers_get_each_row_once_while_rows_come_and_go(server, tmp_path, keyed):
    scene = scenes.RotateList(server, tmp_path, keyed, DESIGN)
    with scene.db as db:
        db.run(
            f"INSERT INTO t (day, tag, version) SELECT %s, seq, seq FROM seq_1_to_{ROWS}",
            [scenes.month(0, 5)],
        )
        # Nothing is due yet, so this only makes the cold table and the views.
        scene.coldbase.run("archive", scene.name, "--where=FALSE", scene.policy(), *scenes.EXECUTE)
        scene.month = 0
        rotate = scene.rotation()
        half = [scene.name, "--where=tag % 2 = 0", *scenes.EXECUTE]

        def run(line, killed_at=None):
            scene.arguments = line
            if killed_at:
                scene.kill_at(killed_at)
            scene.coldbase.run(*line)

        with readers(scene):
            run(rotate)
            assert db.value("SELECT COUNT(*) FROM t_cold_rows") == ROWS
            # The second run takes the marks off the rows, and puts them on again.
            run(["restore", scene.name, "--partition=p202001", *scenes.EXECUTE], "relabelled")
            scene.coldbase.run("release", scene.name, "--execute")
            # Here it deletes a chunk that the gate has not let in.
            run(["archive", *half], "copied:2")
            assert db.value("SELECT COUNT(*) FROM t_cold_rows") == ROWS // 2
        scene.coldbase.run("verify", scene.name)
        scene.check_tidy()
        db.run(f"DROP DATABASE {scene.database}")


def test_a_count_is_right_while_a_restore_is_undone(server, shell, tmp_path):
    """Undoing it changes each row's batch, on which a keyless table has an index."""
    scene = scenes.RestoreRows(server, tmp_path, False, scenes.IN_CELLS | {"cold_indexes": []})
    with scene.db as db, server.connect(scene.database) as reader, ThreadPoolExecutor() as pool:
        scene.advance(rows=100)
        # HBase reads each region as of one moment. This parts the negative batches from the others.
        index = f"{server.namespace}:{scene.database}.t_cold.index"
        shell.run(f"split '{index}', \"\\x01\\x80\"")
        until(lambda: shell.splits(index), "the index has two regions")
        scene.kill_at("relabelled")

        def await_state(state):
            sql = (
                "SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND state = %s"
            )
            until(lambda: db.rows(sql, [state]), f"a session's state is {state}")

        db.run("DO GET_LOCK(DATABASE(), 0)")
        pause = "IF(ROWNUM() = 1, GET_LOCK(DATABASE(), 300), TRUE)"
        count = pool.submit(reader.value, f"SELECT COUNT(*) FROM t_cold_rows WHERE {pause}")
        try:
            await_state("User lock")
            restore = pool.submit(scene.coldbase.run, *scene.arguments)
            await_state("Waiting for table metadata lock")
        finally:
            db.run("DO RELEASE_LOCK(DATABASE())")
        restore.result()
        assert count.result() == 100
        scene.check_finished()
        db.run(f"DROP DATABASE {scene.database}")
