"""HBase on a real HDFS: what is synced, and which clusters may be given the only copy of a row."""

import random

import pytest

from harness import store_command, tiered
from harness.cell_tables import CELLS, hbase_table
from harness.figures import growth
from harness.history_pair import running_pair
from harness.importer import Importer
from harness.server import Server, unique_name
from harness.shop import Shop
from sandbox.command import Coldbase
from sandbox.servers import HBase

# What HBase and HDFS use if nobody says otherwise.
DEFAULTS = {
    "dfs.datanode.synconclose": "false",
    "hbase.wal.hsync": "false",
    "hbase.regionserver.wal.max.splitters": "2",
}
ADVICE = [
    "dfs.datanode.synconclose=true",
    "hbase.wal.hsync=true",
    "hbase.regionserver.wal.max.splitters=1",
]
OVERRIDE = "hbase_allow_unsafe_cluster"
# HBase's log skips the fsync from 64 KiB on, unless the request for it wins a race.
SIZES = [100, 40_000, 60_000, 65_000, 66_000, 100_000, 200_000, 1_500_000]
ROUNDS = 6


@pytest.fixture(scope="module")
def stock_cluster(tmp_path_factory):
    with HBase(tmp_path_factory.mktemp("hbase"), hdfs=True, settings=DEFAULTS) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def server(stock_cluster, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("mariadb"), stock_cluster.uri) as running:
        yield running
        assert not running.crash_report()


def noise(size):
    return random.randbytes(size)


def assert_refused(message):
    for words in [*ADVICE, f"{OVERRIDE}=ON"]:
        assert words in message


def cluster_finding(coldbase, *flags):
    checks = coldbase.attempt("doctor", *flags, "--json").json()["checks"]
    [finding] = [one for one in checks if one["check"] == "cluster"]
    return finding


@pytest.mark.parametrize("to_blocks", [False, True])
def test_every_acknowledged_commit_was_synced(stock_cluster, db, to_blocks):
    db.run("SET hbase_commit_to_blocks = %s", [to_blocks])
    unsynced = []
    for number, size in enumerate(SIZES * ROUNDS):
        # A new table gives the engine nothing to compact, and so no other reason for an fsync.
        db.run(f"CREATE TABLE t{number} (id INT PRIMARY KEY, v LONGBLOB) ENGINE=HBASE")
        before = stock_cluster.fsync_count()
        with growth(db) as grown:
            db.run(f"INSERT INTO t{number} VALUES (1, %s)", [noise(size)])
        # The blocks may be on another RegionServer than the journal, so they need their own.
        if stock_cluster.fsync_count() - before < grown["journal_writes"] + to_blocks:
            unsynced.append(size)
        assert grown["journal_writes"] > 0
    assert unsynced == []


def test_a_large_commit_takes_no_more_calls_than_a_small_one(db):
    db.run("CREATE TABLE t (id INT PRIMARY KEY, v LONGBLOB) ENGINE=HBASE")

    def calls(key, size):
        with growth(db) as grown:
            db.run("INSERT INTO t VALUES (%s, %s)", [key, noise(size)])
        return grown["rpcs"]

    # The least of a few, since the engine also calls HBase in the background.
    assert min(calls(n, 100_000) for n in range(3)) == min(calls(n, 10) for n in range(3, 6))


@pytest.mark.parametrize(("rows", "size"), [(1, 200_000), (200, 1_000)])
def test_cells_are_synced_before_the_journal_forgets_them(stock_cluster, db, rows, size):
    db.run(f"CREATE TABLE t (id INT PRIMARY KEY, v LONGBLOB) {CELLS}")
    written = {}
    for start in range(0, rows * ROUNDS, rows):
        new = {key: noise(size) for key in range(start, start + rows)}
        before = stock_cluster.fsync_count()
        db.run("BEGIN")
        db.run_many("INSERT INTO t VALUES (%s, %s)", list(new.items()))
        with growth(db) as grown:
            db.run("COMMIT")
        assert stock_cluster.fsync_count() - before > grown["journal_writes"] > 0
        written |= new
    assert dict(db.rows("SELECT * FROM t")) == written


@pytest.mark.parametrize(("rows", "size"), [(1, 200_000), (200, 1_000)])
def test_an_import_is_synced(stock_cluster, server, db, rows, size):
    db.run(f"CREATE TABLE target (id INT PRIMARY KEY, v INT) {CELLS} MAPPING=':key,f:v'")
    importer = Importer(server, db, (hbase_table(db, "target"), "f"))
    db.run("CREATE TABLE t (id INT PRIMARY KEY, v LONGTEXT)")
    db.run(f"INSERT INTO t SELECT seq, REPEAT('x', {size}) FROM seq_1_to_{rows}")
    for _ in range(ROUNDS):
        before = stock_cluster.fsync_count()
        importer.run("--table", "t", "--num-mappers", 1)
        assert stock_cluster.fsync_count() > before
    assert importer.cells() == {str(n + 1): {"v": "x" * size} for n in range(rows)}


def test_a_store_copy_syncs_large_blocks_as_it_does_small_ones(stock_cluster, new_server):
    def fewest_syncs(size):
        source = new_server("--hbase-commit-to-blocks")
        with source.fresh_database() as db:
            for number in range(ROUNDS):
                db.run(f"CREATE TABLE t{number} (id INT PRIMARY KEY, v LONGBLOB) ENGINE=HBASE")
                db.run(f"INSERT INTO t{number} VALUES (1, %s)", [noise(size)])
        # Twice, since another server's background work may add an fsync.
        counts = []
        for _ in range(2):
            target = [f"--to={stock_cluster.uri}", f"--to-namespace={unique_name('copy')}"]
            before = stock_cluster.fsync_count()
            store_command.run("copy", *store_command.of(source, "from"), *target, "--execute")
            counts.append(stock_cluster.fsync_count() - before)
        return min(counts)

    assert fewest_syncs(200_000) >= fewest_syncs(100) >= ROUNDS


def test_no_hot_row_is_dropped_on_an_unsafe_cluster(db, coldbase, policy):
    shop = Shop(db, coldbase, policy).create()
    db.run("CREATE TABLE log_202401 (id INT PRIMARY KEY) SELECT 1 AS id")

    assert_refused(shop.refusal(*shop.rotation("2024-05-01"), "--execute"))
    assert "p202405" in shop.partitions(), "future partitions are added all the same"
    assert_refused(shop.refusal("archive", shop.name, "--where=id < 3", "--execute"))
    assert shop.ids("t") == shop.ids("twin")

    by_name = policy(name=f"{db.database}.log_%Y%m", keep_hot="1 month")
    assert_refused(shop.refusal("rotate", by_name, "--now=2024-05-01", "--execute"))
    for table in ("t", "log_202401"):
        assert_refused(db.error(f"ALTER TABLE {table} ENGINE=HBASE")[1])
        assert "ENGINE=InnoDB" in db.rows(f"SHOW CREATE TABLE {table}")[0][1]
    tiered.tier(db, "log_202401")
    db.run("SELECT coldbase_pick(id) FROM log_202401")
    assert_refused(db.error("SELECT coldbase_move(DATABASE(), 'log_202401', 'cold')")[1])

    finding = cluster_finding(coldbase, shop.config())
    assert not finding["ok"]
    assert_refused(finding["text"])


def test_the_override_allows_moves_and_rows_come_back_without_it(db, coldbase, policy):
    shop = Shop(db, coldbase, policy).create()
    db.run("CREATE TABLE whole (id INT PRIMARY KEY) SELECT 1 AS id")
    db.run(f"SET GLOBAL {OVERRIDE} = ON")
    try:
        shop.rotate()
        db.run("ALTER TABLE whole ENGINE=HBASE")
        finding = cluster_finding(coldbase, shop.config())
    finally:
        db.run(f"SET GLOBAL {OVERRIDE} = OFF")
    assert finding["ok"]
    assert finding["text"].startswith(f"warning: {OVERRIDE}")

    shop.check(cold=range(1, 6))
    shop.run("restore", "--partition=p202401")
    assert shop.ids("t") == shop.ids("twin")
    db.run("ALTER TABLE whole ADD INDEX (id), ALGORITHM=COPY")
    db.run("ALTER TABLE whole ENGINE=InnoDB")
    assert shop.ids("whole") == [1]


def test_a_primary_keeps_rows_whose_history_replica_is_unsafe(
    stock_cluster, tmp_path_factory, tmp_path, policy
):
    def with_replica(**keys):
        flag = policy(**keys)
        file = tmp_path / "policy.toml"
        file.write_text('history = "replica"\n' + file.read_text())
        return flag

    with running_pair(tmp_path_factory, stock_cluster.uri) as pair:
        pair.set_up()
        with pair.primary.fresh_database() as db:
            shop = Shop(db, pair.coldbase, with_replica).create()
            assert_refused(shop.refusal(*shop.rotation(), "--execute"))
            archive = "archive", shop.name, "--where=id < 3", "--history=replica", "--execute"
            assert_refused(shop.refusal(*archive))
            assert shop.ids("t") == shop.ids("twin") == pair.ids(db)
            assert not cluster_finding(pair.coldbase, shop.config())["ok"]


def test_a_safe_cluster_needs_no_override(tmp_path, new_server, policy):
    with HBase(tmp_path / "hbase", hdfs=True) as cluster:
        own = new_server(hbase_uri=cluster.uri)
        with own.fresh_database() as db:
            shop = Shop(db, Coldbase(own.directory / "client.cnf"), policy).create()
            shop.rotate()
            shop.check(cold=range(1, 6))
            assert db.value("SELECT verdict FROM information_schema.HBASE_CLUSTER") == "safe"
        own.stop()


def test_a_cluster_that_hides_its_settings_gets_a_warning(hbase, new_server, policy):
    own = new_server(hbase_uri=hbase.uri)
    with own.fresh_database() as db:
        shop = Shop(db, Coldbase(own.directory / "client.cnf"), policy).create()
        finding = cluster_finding(shop.coldbase, shop.config())
    assert finding["ok"]
    for words in ["warning: ", "its web UI is off", *ADVICE]:
        assert words in finding["text"]
