"""A history replica keeps its rows even if the hook that shows it each statement does not fire."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness.scripts import BUILD_DIR
from harness.server import Server
from sandbox import history
from sandbox.errors import ScriptError

PLUGIN = "other_instrumentation"
PARTITIONS = """PARTITION BY RANGE (id)
    (PARTITION old VALUES LESS THAN (2), PARTITION new VALUES LESS THAN (9))"""


@pytest.fixture(scope="module")
def plugins(tmp_path_factory):
    """A plugin directory with the engine, and a plugin that displaces its hook."""
    directory = tmp_path_factory.mktemp("plugins")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    headers = cache / "coldbase/mariadb/root/usr/include/mariadb/server"
    source = Path(__file__).with_name(f"{PLUGIN}.c")
    flags = ["-shared", "-fPIC", "-DMYSQL_DYNAMIC_PLUGIN", f"-I{headers}"]
    subprocess.run(["cc", *flags, source, "-o", directory / f"{PLUGIN}.so"], check=True)
    (directory / "ha_hbase.so").symlink_to(BUILD_DIR / "plugin/ha_hbase.so")
    return directory


@contextmanager
def hook_displaced(pair, plugins):
    link = pair.replica.directory / "plugin" / f"{PLUGIN}.so"
    link.unlink(missing_ok=True)
    link.symlink_to(plugins / link.name)
    pair.on_replica(f"INSTALL SONAME '{PLUGIN}'")
    try:
        yield
    finally:
        pair.on_replica("STOP SLAVE", f"UNINSTALL SONAME '{PLUGIN}'", "START SLAVE")


@pytest.mark.parametrize(
    ("partitions", "statement"),
    [
        ("", "DROP TABLE t"),
        ("", "TRUNCATE t"),
        ("", "DROP DATABASE {database}"),
        ("", "CREATE OR REPLACE TABLE t (id INT PRIMARY KEY, v INT)"),
        ("", "ALTER TABLE t MODIFY v BIGINT"),
        ("", "ALTER TABLE t ENGINE=InnoDB"),
        (PARTITIONS, "DROP TABLE t"),
        (PARTITIONS, "ALTER TABLE t DROP PARTITION old"),
        (PARTITIONS, "ALTER TABLE t TRUNCATE PARTITION old"),
    ],
    ids=lambda text: "partitioned" if text == PARTITIONS else text,
)
def test_the_handler_refuses_a_statement_that_the_hook_missed(
    pair, db, plugins, partitions, statement
):
    db.run("CREATE TABLE t (id INT PRIMARY KEY, v INT)")
    pair.catch_up()
    if partitions:
        partition = f"ALTER TABLE t {partitions}"
        db.run(f"SET STATEMENT sql_log_bin = 0 FOR {partition}")
        pair.on_replica(partition, database=db.database)
    with hook_displaced(pair, plugins):
        db.run("INSERT INTO t VALUES (1, 10), (2, 20)")
        db.run(statement.format(database=db.database))
        assert "did not show it this statement" in pair.stopping_error()
        with pair.replica.connect(db.database) as copy:
            assert copy.rows("SELECT * FROM t") == [(1, 10), (2, 20)]
    pair.catch_up()


def test_the_server_does_not_start_without_the_hook(tmp_path, plugins):
    options = [f"--plugin-dir={plugins}", f"--plugin-load-add={PLUGIN}"]
    server = Server(tmp_path / "replica", "", [*history.replica_options(), *options])
    with pytest.raises(ScriptError, match="does not let the engine see replicated"), server:
        pass
    assert not server.crash_report()
