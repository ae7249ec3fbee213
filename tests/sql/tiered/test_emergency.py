"""Follows "If the engine cannot be loaded" in docs/tiered-tables.md, on a server with no plugin."""

import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pymysql
import pytest

from harness import manual, waiting
from harness.tiered_twins import OLD, SHAPES, TieredTwins

pytestmark = pytest.mark.store("embedded")
LEFT_OUT = ("--plugin-load-add", "--plugin-hbase", "--hbase-", "--datadir")


def command_line_of(server):
    return Path(f"/proc/{server.pid}/cmdline").read_text().split("\0")[:-1]


@contextmanager
def without_the_plugin(server, line, datadir):
    """A session on a server that takes the stopped server's place, and never loads ha_hbase."""
    plain = [word for word in line if not word.startswith(LEFT_OUT)]
    options = [f"--datadir={datadir}", "--skip-slave-start", "--event-scheduler=OFF"]

    def answers():
        assert process.poll() is None, server.error_log.read_text()
        try:
            server.connect().close()
        except pymysql.OperationalError:
            return False
        return True

    with subprocess.Popen([*plain, *options]) as process:
        try:
            waiting.until(answers, "the server has started")
            with server.connect() as db:
                assert not [row for row in db.rows("SHOW PLUGINS") if "HBASE" in row[0]]
                yield db
        finally:
            process.terminate()


def remove_the_mark(definition):
    [block] = [b.text for b in manual.blocks("docs/tiered-tables.md") if "perl" in b.text]
    [[_sudo, *words, _example]] = manual.commands(block)
    subprocess.run([*words, definition], check=True)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_copy_without_the_mark_shows_the_hot_rows(new_server, tmp_path, shape):
    server = new_server()
    twins = TieredTwins(server.fresh_database(), shape)
    database = twins.db.database
    twins.run("UPDATE {t} SET amount = 0 WHERE id = 5")
    twins.run("DELETE FROM {t} WHERE id IN (6, 100)")
    hot = twins.db.rows(f"SELECT * FROM oracle WHERE NOT ({OLD}) OR id = 5 ORDER BY id")
    assert len(hot) == 60
    line = command_line_of(server)
    server.kill9()
    copy = shutil.copytree(server.datadir, tmp_path / "rescue")
    query = f"SELECT * FROM {database}.t ORDER BY id"

    with without_the_plugin(server, line, copy) as db:
        assert "coldbase_tiered" in db.error(query)[1]
    remove_the_mark(copy / database / "t.frm")
    with without_the_plugin(server, line, copy) as db:
        assert db.rows(query) == hot
        assert db.records(f"CHECK TABLE {database}.t")[-1]["Msg_text"] == "OK"
    shutil.rmtree(copy)

    server.start()
    twins.db = server.connect(database)
    twins.check_stored()
