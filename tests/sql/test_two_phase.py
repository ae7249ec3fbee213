"""XA, and commits that HBASE shares with InnoDB and the binary log, through kills and outages."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from drivers import binary_log
from harness import figures, waiting
from harness.server import Server

TIMEOUT = 1205
CHANGES = ["INSERT INTO cold VALUES (2, 2)", "INSERT INTO hot VALUES (2, 2)"]
BEFORE, AFTER = [(1, 1)], [(1, 1), (2, 2)]
OUTCOMES = {"COMMIT": AFTER, "ROLLBACK": BEFORE}
CRASH_OUTCOMES = {"committing": BEFORE, "prepared": BEFORE, "deciding": AFTER, "decided": AFTER}


@pytest.fixture(scope="module")
def logging_servers():
    servers = {}
    yield servers
    for server in servers.values():
        server.stop()


@pytest.fixture
def server(hbase_uri, logging_servers, tmp_path_factory):
    """As the shared one, but with an empty binary log."""
    if hbase_uri not in logging_servers:
        directory = tmp_path_factory.mktemp("mariadb")
        logging_servers[hbase_uri] = Server(directory, hbase_uri, binary_log.OPTIONS)
    server = logging_servers[hbase_uri]
    if not server.pid:
        server.start()
    with server.connect() as db:
        db.run("RESET MASTER")
    yield server
    report = server.crash_report()
    assert not report, report
    with server.connect() as db:
        for name in prepared(db):
            db.run("XA ROLLBACK %s", [name])


@pytest.fixture
def db(server):
    with server.fresh_database() as db:
        for table, engine in [("cold", "HBASE"), ("hot", "InnoDB")]:
            db.run(f"CREATE TABLE {table} (id INT PRIMARY KEY, n INT UNIQUE) ENGINE={engine}")
            db.run(f"INSERT INTO {table} VALUES (1, 1)")
        yield db


def run(db, *statements):
    for statement in statements:
        db.run(statement)


def commit(db):
    run(db, "BEGIN", *CHANGES, "COMMIT")


def prepare(db, changes=CHANGES):
    run(db, "XA START 'x'", *changes, "XA END 'x'", "XA PREPARE 'x'")


def prepare_and_leave(server, db, changes=CHANGES):
    other = server.connect(db.database)
    prepare(other, changes)
    waiting.disconnect(db, other)


def prepared(db):
    return [row[-1].decode() for row in db.rows("XA RECOVER")]


def assert_settled(db, rows):
    tables = [db.rows(f"SELECT * FROM {name} ORDER BY id FOR UPDATE") for name in ("cold", "hot")]
    assert tables == [rows, rows]
    assert prepared(db) == []
    assert figures.engine_status(db)["prepared transactions"] == "0"


@pytest.mark.store("embedded")
@pytest.mark.parametrize("end", OUTCOMES)
@pytest.mark.parametrize("between", ["nothing", "disconnect", "restart", "kill9"])
def test_a_prepared_transaction_waits_for_its_outcome(server, db, between, end):
    if between == "nothing":
        prepare(db)
    else:
        prepare_and_leave(server, db)
    if between == "kill9":
        server.kill9()
    database = db.database
    if between in ("restart", "kill9"):
        server.start()
        db = server.connect(database)
    with server.connect(database) as reader:
        assert prepared(reader) == ["x"]
        assert reader.rows("SELECT * FROM cold") == BEFORE
    db.run(f"XA {end} 'x'")
    assert_settled(db, OUTCOMES[end])


@pytest.mark.store("embedded")
def test_xa_commit_in_one_phase(db):
    run(db, "XA START 'x'", *CHANGES, "XA END 'x'", "XA COMMIT 'x' ONE PHASE")
    assert_settled(db, AFTER)


@pytest.mark.store("hbase")
@pytest.mark.parametrize("killed", [False, True])
def test_prepared_keys_block_writers_and_ddl(server, db, killed):
    prepare_and_leave(server, db)
    if killed:
        server.kill9()
        server.start()
    with server.connect(db.database) as other:
        other.run("SET hbase_lock_wait_timeout = 0")
        for statement in [
            "INSERT INTO cold VALUES (2, 9)",
            "INSERT INTO cold VALUES (9, 2)",
            "UPDATE cold SET n = 2 WHERE id = 1",
            "TRUNCATE cold",
            "DROP TABLE cold",
            "ALTER TABLE cold ADD extra INT",
            "ALTER TABLE cold ENGINE=InnoDB",
        ]:
            assert other.error(statement)[0] == TIMEOUT, statement
        run(other, "INSERT INTO cold VALUES (3, 3)", "DELETE FROM cold WHERE id = 3")
        other.run("XA COMMIT 'x'")
        assert_settled(other, AFTER)


@pytest.mark.store("embedded")
def test_an_alter_waits_and_then_copies_the_prepared_rows(server, db):
    alter = "ALTER TABLE cold ENGINE=InnoDB"
    prepare_and_leave(server, db)
    with server.connect(db.database) as other, ThreadPoolExecutor() as pool:
        altering = pool.submit(other.run, alter)
        waiting.until_running(db, other, alter)
        db.run("XA COMMIT 'x'")
        altering.result()
    assert_settled(db, AFTER)


@pytest.mark.store("embedded")
@pytest.mark.parametrize("partitioning", ["", "PARTITION BY HASH (id) PARTITIONS 2"])
def test_a_move_from_innodb_waits_for_its_prepared_rows(server, db, partitioning):
    def is_waiting():
        db.run("DO SLEEP(0.15)")  # InnoDB renews this view only after a pause.
        return db.rows("SELECT 1 FROM information_schema.innodb_trx WHERE trx_state = 'LOCK WAIT'")

    db.run(f"ALTER TABLE hot DROP KEY n {partitioning}")
    prepare_and_leave(server, db)
    with server.connect(db.database) as other, ThreadPoolExecutor() as pool:
        moving = pool.submit(other.run, "ALTER TABLE hot ENGINE=HBASE")
        waiting.until(is_waiting, "the move waits for the transaction")
        db.run("XA COMMIT 'x'")
        moving.result()
    assert_settled(db, AFTER)


@pytest.mark.store("embedded")
def test_a_truncate_that_times_out_empties_no_partition(server, db):
    db.run("ALTER TABLE cold DROP KEY n PARTITION BY HASH (id) PARTITIONS 3")
    prepare_and_leave(server, db)
    db.run("SET hbase_lock_wait_timeout = 0")
    assert db.error("TRUNCATE cold")[0] == TIMEOUT
    db.run("XA COMMIT 'x'")
    assert_settled(db, AFTER)


@pytest.mark.store("embedded")
def test_a_drop_held_up_by_one_partition_is_all_or_nothing(server, db):
    db.run("ALTER TABLE cold DROP KEY n PARTITION BY HASH (id) PARTITIONS 3")
    prepare_and_leave(server, db)
    db.run("SET hbase_lock_wait_timeout = 0")
    db.run(f"BEGIN NOT ATOMIC DECLARE EXIT HANDLER FOR {TIMEOUT} DO 0; DROP TABLE cold; END")
    db.run("XA COMMIT 'x'")
    if db.rows("SHOW TABLES LIKE 'cold'"):
        assert_settled(db, AFTER)
    else:
        assert figures.stored_tables(db) == []


@pytest.mark.store("embedded")
@pytest.mark.parametrize(("written", "key"), [("cold", 2), ("spare", 4), ("spare", 11)])
def test_an_exchange_misplaces_no_prepared_row(server, db, written, key):
    db.run("ALTER TABLE cold DROP KEY n")
    run(db, "CREATE TABLE spare LIKE cold", "INSERT INTO spare VALUES (3, 3)")
    db.run(
        "ALTER TABLE cold PARTITION BY RANGE (id)"
        " (PARTITION low VALUES LESS THAN (10), PARTITION high VALUES LESS THAN MAXVALUE)"
    )
    prepare_and_leave(server, db, [f"INSERT INTO {written} VALUES ({key}, 0)"])
    db.run("SET hbase_lock_wait_timeout = 0")
    assert db.error("ALTER TABLE cold EXCHANGE PARTITION low WITH TABLE spare")[0] == TIMEOUT
    db.run("XA COMMIT 'x'")
    expected = {"cold": [(1,)], "spare": [(3,)]}
    expected[written].append((key,))
    assert {name: db.rows(f"SELECT id FROM {name} ORDER BY id") for name in expected} == expected


@pytest.mark.store("hbase")
def test_a_prepared_load_keeps_its_blocks_through_a_kill(server, db):
    prepare_and_leave(server, db, ["INSERT INTO cold SELECT seq, seq FROM seq_2_to_100000"])
    server.kill9()
    server.start()
    with server.connect(db.database) as after:
        assert after.rows("SELECT * FROM cold") == BEFORE
        assert figures.engine_status(after)["runs being written"] != "0"
        after.run("XA COMMIT 'x'")
        assert after.value("SELECT SUM(n) FROM cold") == sum(range(100_001))


def assert_recovered(server, database, rows):
    with server.connect(database) as after:
        assert_settled(after, rows)
    logged = binary_log.BinaryLog(server).tables()
    assert logged["cold"] == logged["hot"] == {key: (n,) for key, n in rows}


@pytest.mark.store("embedded")
@pytest.mark.parametrize("point", CRASH_OUTCOMES)
def test_after_a_kill_in_a_commit_the_binary_log_decides(server, db, point):
    server.crash_at(point, commit, db.database)
    server.start()
    assert_recovered(server, db.database, CRASH_OUTCOMES[point])


@pytest.mark.store("hbase")
@pytest.mark.parametrize("point", ["prepared", "deciding"])
def test_the_decision_outlasts_a_start_while_the_store_is_away(server, db, hbase_uri, point):
    server.crash_at(point, commit, db.database)
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        server.hbase_uri = f"hbase+rpc://127.0.0.1:{refusing.getsockname()[1]}"
        try:
            server.start()
            with server.connect(db.database) as away:
                assert away.rows("SELECT * FROM hot ORDER BY id") == CRASH_OUTCOMES[point]
            server.kill9()
        finally:
            server.hbase_uri = hbase_uri
    server.start()
    assert_recovered(server, db.database, CRASH_OUTCOMES[point])


@pytest.mark.parametrize("point", ["prepared", "deciding", "decided"])
def test_both_engines_agree_after_a_kill_with_no_binary_log(new_server, point):
    server = new_server()
    with server.fresh_database() as db:
        for table, engine in [("cold", "HBASE"), ("hot", "InnoDB")]:
            db.run(f"CREATE TABLE {table} (id INT PRIMARY KEY) ENGINE={engine} SELECT 1 id, 1 n")
    server.crash_at(point, commit, db.database)
    server.start()
    with server.connect(db.database) as after:
        assert_settled(after, CRASH_OUTCOMES[point])


@pytest.mark.store("embedded")
@pytest.mark.parametrize(("point", "rows"), [("committing", BEFORE), ("decided", AFTER)])
def test_xa_recover_lists_only_what_can_still_go_either_way(server, db, point, rows):
    def work(session):
        prepare(session, CHANGES[:1])
        session.run("XA COMMIT 'x'")

    server.crash_at(point, work, db.database)
    server.start()
    with server.connect(db.database) as after:
        assert after.rows("SELECT * FROM cold ORDER BY id") == rows
        assert prepared(after) == []


@pytest.mark.store("hbase")
def test_what_innodb_shows_of_a_commit_hbase_shows_too(server, db):
    def count_up():
        with server.connect(db.database) as writer:
            for _ in range(50):
                # The engine that joins last is the first to hear of the decision.
                updates = [f"UPDATE {table} SET n = n + 1" for table in ("hot", "cold")]
                run(writer, "BEGIN", *updates, "COMMIT")

    with ThreadPoolExecutor() as pool:
        counting = pool.submit(count_up)
        while not counting.done():
            assert db.value("SELECT n FROM hot") <= db.value("SELECT n FROM cold")
        counting.result()
