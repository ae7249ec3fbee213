"""The command on a hot server whose disk is full, or fills up under it."""

from contextlib import contextmanager

import pytest

from drivers import binary_log, small_disk
from drivers.small_disk import SmallDisk
from harness import waiting
from harness.server import Server
from harness.shop import BY_MONTH, Shop
from sandbox.command import Coldbase, finish

pytestmark = pytest.mark.store("embedded")

JANUARY = range(1, 6)
WITH_MAXVALUE = BY_MONTH[:-1] + ", PARTITION pmax VALUES LESS THAN (MAXVALUE))"
# Each is a partitioning, and the policy keys with which the first lock is for that statement.
CHANGES = {
    "add": (BY_MONTH, {"keep_hot": "1 year", "ahead": "2 months"}),
    "split": (WITH_MAXVALUE, {"keep_hot": "1 year", "ahead": "2 months"}),
    "retire": (BY_MONTH, {}),
}


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    if not small_disk.can_mount():
        pytest.skip(small_disk.NEEDS_ROOT)
    with SmallDisk(tmp_path_factory.mktemp("disk")) as mounted:
        yield mounted


@pytest.fixture(scope="module", params=["unlogged", "logged"])
def small_server(request, disk, hbase):
    options = [*small_disk.SERVER_OPTIONS, *(binary_log.OPTIONS * (request.param == "logged"))]
    # By default InnoDB's system tablespace grows by 64 MB, which is more than these tests free.
    options.append("--innodb-autoextend-increment=1")
    with Server(disk.server_directory(request.param), hbase.uri, options) as own:
        yield own


@pytest.fixture
def cramped(small_server, disk, policy):
    """A Shop on the small disk."""
    with small_server.fresh_database() as session:
        yield Shop(session, Coldbase(small_server.directory / "client.cnf"), policy)
    disk.free()
    if report := small_server.crash_report():
        small_server.start()
        pytest.fail(report, pytrace=False)


@contextmanager
def rotation_waiting_for_its_lock(server, shop, keys):
    """Yields the command and its session's id. The lock is granted when the block ends."""
    waiter = (
        "SELECT id FROM information_schema.processlist WHERE db = DATABASE()"
        " AND info LIKE 'LOCK TABLES%' AND state = 'Waiting for table metadata lock'"
    )
    with server.connect(shop.db.database) as reader:
        reader.run("BEGIN")
        reader.run("SELECT * FROM t")
        command = shop.coldbase.start(*shop.rotation(**keys), "--execute", "--lock-wait=60")
        waiting.until(lambda: shop.db.rows(waiter), "it waits for the table")
        yield command, shop.db.value(waiter)


def outcome_with_disk_full(command, disk):
    """The command must end by itself. Then the space is freed."""
    waiting.until(lambda: command.poll() is not None, "it ends")
    disk.free()
    return finish(command)


def reserves(db):
    return [name for (name,) in db.rows("SHOW TABLES LIKE 'coldbase_reserve%'")]


@pytest.mark.parametrize("change", CHANGES)
def test_a_disk_that_fills_while_rotate_waits_for_its_lock(small_server, disk, cramped, change):
    partitioning, keys = CHANGES[change]
    cramped.create(partitioning=partitioning)
    with rotation_waiting_for_its_lock(small_server, cramped, keys) as (command, _):
        disk.fill(leave_bytes=1024)
    outcome = outcome_with_disk_full(command, disk)

    # The space that was reserved for the statement is enough for it.
    partitions = cramped.partitions()
    assert "p202405" in partitions if keys else "p202401" not in partitions, outcome
    assert outcome.status == 0 or "out of disk space" in outcome.errors
    cramped.rotate(**keys)
    cramped.check(cold=[] if keys else JANUARY)
    assert reserves(cramped.db) == ["coldbase_reserve"]


@pytest.mark.parametrize("change", CHANGES)
def test_a_table_keeps_its_definition_if_the_new_one_cannot_be_written(
    server, db, coldbase, policy, change
):
    """As when another writer takes the released space, for just that one write."""
    partitioning, keys = CHANGES[change]
    shop = Shop(db, coldbase, policy).create(partitioning=partitioning)
    before = shop.partitions()
    with rotation_waiting_for_its_lock(server, shop, keys) as (command, session_id):
        shadow_file = server.datadir / db.database / f"#sql-shadow-{session_id:x}-t.frm"
        shadow_file.symlink_to("/dev/full")
    outcome = finish(command)

    assert not shadow_file.is_symlink(), "the server never tried the write"
    assert db.rows("SHOW TABLES LIKE 't'"), outcome
    # Adding is tried again in the same run, after the moves.
    if not keys:
        assert outcome.status == 1
        assert "could not write its new definition" in outcome.errors
        assert shop.partitions() == before
        shop.rotate()
    assert shop.partitions() != before
    shop.check(cold=[] if keys else JANUARY)


def test_rotate_frees_a_disk_that_has_no_byte_left(small_server, disk, cramped):
    cramped.create()
    cramped.change(
        "INSERT INTO {t} SELECT seq, seq, 0, '2024-02-20' FROM seq_100_to_15000",
    )
    cramped.rotate()
    # The server's DDL log starts empty, so that even DROP TABLE needs space.
    small_server.start()
    cramped.db.connection.ping(reconnect=True)
    cramped.db.run(f"USE {cramped.db.database}")
    disk.fill()

    outcome = cramped.rotate("2024-04-01")
    assert "coldbase_reserve" in outcome.output + outcome.errors
    assert list(cramped.partitions()) == ["p202403", "p202404", "p202405"]
    assert reserves(cramped.db) == ["coldbase_reserve"]
    disk.free()
    cramped.check(cold=[*range(1, 11), *range(100, 15001)])


@pytest.mark.parametrize("change", CHANGES)
def test_without_any_space_rotate_changes_nothing_and_says_why(disk, cramped, change):
    partitioning, keys = CHANGES[change]
    before = cramped.create(partitioning=partitioning).everything()
    disk.fill()
    command = cramped.coldbase.start(*cramped.rotation(**keys), "--execute")
    outcome = outcome_with_disk_full(command, disk)
    assert outcome.status == 1
    assert "out of disk space" in outcome.errors
    assert cramped.everything() == before


@pytest.mark.parametrize("command", ["archive", "restore"])
def test_moving_rows_on_a_full_disk_ends_with_the_old_state_or_the_new(disk, cramped, command):
    cramped.create(partitioning="")
    cramped.change("INSERT INTO {t} SELECT seq, seq, 0, '2024-02-20' FROM seq_100_to_2000")
    cramped.run("archive", "--where=id > 1000")
    disk.fill()
    process = cramped.coldbase.start(command, cramped.name, "--where=id > 10", "--execute")
    outcome = outcome_with_disk_full(process, disk)
    assert outcome.status == 0 or "out of disk space" in outcome.errors
    assert cramped.ids("t_all") == cramped.ids("twin")
    cramped.run(command, "--where=id > 10")
    cramped.check(cold=cramped.ids("twin", "id > 10") if command == "archive" else [])
