"""Stored tables whose name a later statement wants: they are kept, and never block that name."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import store_command as store
from harness import waiting
from harness.tables import names, status

CREATE = "CREATE TABLE t (id INT KEY) ENGINE=HBASE"
FILL = "INSERT INTO t SELECT seq FROM seq_1_to_30"


@pytest.mark.store("hbase")
@pytest.mark.parametrize("partitioning", ["", "PARTITION BY HASH (id) PARTITIONS 2"])
def test_undoing_a_create_spares_a_table_that_it_did_not_make(new_server, hbase_uri, partitioning):
    server = new_server(hbase_uri=hbase_uri)
    db = server.fresh_database()
    db.run(CREATE)
    db.run(FILL)
    server.stop()
    (server.datadir / db.database / "t.frm").unlink()
    # With neither its file nor its store in sight, the server takes the name for free.
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor() as pool:
        server.hbase_uri = f"hbase+rpc://127.0.0.1:{silent.getsockname()[1]}"
        server.start()
        pool.submit(server.connect(db.database).run, f"{CREATE} {partitioning}")
        log = server.datadir / "ddl_recovery.log"
        waiting.until(lambda: db.database.encode() in log.read_bytes(), "the CREATE has begun")
        server.kill9()
    server.hbase_uri = hbase_uri
    server.start()
    with server.connect(db.database) as after:
        assert after.value("SELECT COUNT(id) FROM t") == 30


@pytest.fixture
def orphaned(new_server):
    """A server and a session. Its store has a table `t` that is part of no SQL table."""
    server = new_server()
    with server.fresh_database() as db:
        db.run("CREATE TABLE good ENGINE=HBASE SELECT seq FROM seq_1_to_7")
    server.crash_at("created", lambda session: session.run(CREATE), db.database)
    for name in ("ddl_recovery.log", f"{db.database}/t.frm"):
        (server.datadir / name).unlink()
    server.start()
    with server.connect(db.database) as after:
        after.database = db.database
        assert names(after) == ["good"]
        yield server, after


@pytest.mark.parametrize(
    "statements",
    [[CREATE, FILL], [CREATE.replace("HBASE", "InnoDB"), FILL, "ALTER TABLE t ENGINE=HBASE"]],
    ids=["create", "move"],
)
def test_an_orphan_gives_up_its_name(orphaned, statements):
    server, db = orphaned
    for statement in statements:
        db.run(statement)
    assert (status(db, "t")["Engine"], db.value("SELECT COUNT(id) FROM t")) == ("HBASE", 30)
    assert "was in the way" in server.error_log.read_text()


def test_a_backup_names_an_orphan_and_copies_the_other_tables(orphaned, tmp_path):
    server, db = orphaned
    server.stop()
    backup = tmp_path / "backup.sqlite"
    errors = store.refusal("copy", *store.of(server, "from"), "--to", backup, "--execute")
    assert f"{db.database}.t" in errors
    [copied] = store.run("list", "--store", backup, "--json").json()["tables"]
    assert copied["rows"] == 7
