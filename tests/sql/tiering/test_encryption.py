"""The rows of an encrypted table reach the store only if the user allows plaintext."""

import pytest

from harness.history_pair import running_pair
from harness.importer import Importer, empty_families
from harness.server import Server

ALLOW = "hbase_allow_plaintext"
SECRET = "sesame-Xq7"
COLUMNS = "(id INT PRIMARY KEY, secret VARCHAR(20))"
# The setting while the table is made, its options, and whether the setting then stays on.
ENCRYPTED = {
    "option": (None, "ENCRYPTED=YES", False),
    "default": ("innodb_encrypt_tables = ON", "", True),
    "forced": ("innodb_encrypt_tables = 'FORCE'", "", True),
    "former default": ("innodb_encrypt_tables = ON", "", False),
    "partition": (None, "PARTITION BY HASH (id) (PARTITION a, PARTITION b ENCRYPTED=YES)", False),
    "aria": ("aria_encrypt_tables = ON", "ENGINE=Aria", False),
}
DEFAULTS = "SET GLOBAL innodb_encrypt_tables = OFF, GLOBAL aria_encrypt_tables = OFF"


@pytest.fixture(scope="module")
def key_options(tmp_path_factory):
    keys = tmp_path_factory.mktemp("keys") / "keys.txt"
    keys.write_text(f"1;{'ab' * 32}\n")
    return ["--plugin-load-add=file_key_management", f"--file-key-management-filename={keys}"]


@pytest.fixture(scope="module")
def server(tmp_path_factory, key_options, hbase):
    with Server(tmp_path_factory.mktemp("mariadb"), hbase.uri, key_options) as own:
        yield own
        assert not own.crash_report()


@pytest.fixture
def db(server):
    with server.fresh_database() as session:
        yield session
        session.run(DEFAULTS)
        if session.rows("SHOW VARIABLES LIKE %s", [ALLOW]):
            session.run(f"SET GLOBAL {ALLOW} = OFF")


@pytest.fixture(scope="module")
def targets(server):
    return empty_families(server)


def create(db, how, name="t"):
    setting, options, stays = ENCRYPTED[how]
    if setting:
        db.run(f"SET GLOBAL {setting}")
    db.run(f"CREATE TABLE `{name}` {COLUMNS} {options}")
    db.run(f"INSERT INTO `{name}` VALUES (1, %s)", [SECRET])
    if not stays:
        db.run(DEFAULTS)


def stored_tables(db):
    sql = "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE()"
    return db.rows(sql + " AND engine = 'HBASE'")


@pytest.mark.parametrize("how", [how for how in ENCRYPTED if how != "aria"])
def test_archive_needs_leave_to_store_an_encrypted_table(db, coldbase, how):
    create(db, how, "t-é")
    line = ("archive", f"{db.database}.t-é", "--where=TRUE", "--execute")
    refusal = coldbase.attempt(*line)
    assert (refusal.status, stored_tables(db)) == (1, [])
    assert ALLOW in refusal.errors
    db.run(f"SET GLOBAL {ALLOW} = ON")
    coldbase.run(*line)
    assert db.value("SELECT secret FROM `t-é_cold`") == SECRET
    # Rows can always go back to where they are encrypted.
    db.run(DEFAULTS + f", GLOBAL {ALLOW} = OFF")
    coldbase.run("restore", *line[1:])
    assert db.value("SELECT secret FROM `t-é`") == SECRET


@pytest.mark.parametrize("how", ["former default", "aria"])
def test_an_encrypted_table_per_period_stays_hot(db, coldbase, policy, how):
    create(db, how, "log_2020")
    config = policy(name=f"{db.database}.log_%Y", keep_hot="1 month")
    refusal = coldbase.attempt("rotate", config, "--execute")
    assert (refusal.status, stored_tables(db)) == (1, [])
    assert ALLOW in refusal.errors
    assert ALLOW in coldbase.attempt("status", config).output


def test_a_table_that_is_not_encrypted_moves_freely_on_a_server_with_keys(db, coldbase):
    create(db, "option")
    db.run(f"CREATE TABLE plain {COLUMNS} SELECT 1 id")
    coldbase.run("archive", f"{db.database}.plain", "--where=TRUE", "--execute")
    assert db.value("SELECT id FROM plain_cold") == 1


@pytest.mark.parametrize("how", ["option", "former default", "aria"])
def test_import_needs_leave_to_copy_an_encrypted_table(db, server, targets, how):
    importer = Importer(server, db, next(targets))
    create(db, how)
    db.run("CREATE VIEW v AS SELECT id, CONCAT(secret) s FROM t")
    one_reader = ("--hbase-row-key", "id", "-m", "1")
    for source in (
        ("--table", "t"),
        ("--table", "v", *one_reader),
        ("--query", "SELECT id, CONCAT(secret) s FROM t WHERE $CONDITIONS", *one_reader),
    ):
        assert "--allow-plaintext" in importer.refusal(*source)
    assert importer.cells() == {}
    importer.run("--table", "t", "--allow-plaintext")
    assert importer.cells() == {"1": {"secret": SECRET}}


def test_a_history_replica_needs_leave_to_follow_an_encrypting_primary(
    tmp_path_factory, key_options
):
    with (
        running_pair(tmp_path_factory, "", both=key_options) as pair,
        pair.primary.fresh_database() as db,
    ):
        create(db, "default")
        refusal = pair.coldbase.attempt("history", "setup", "--execute")
        assert refusal.status == 1
        assert ALLOW in refusal.errors
        pair.on_replica(f"SET GLOBAL {ALLOW} = ON")
        pair.set_up()
        pair.assert_same(db)
        pair.coldbase.run("history", "check")
        pair.on_replica(f"SET GLOBAL {ALLOW} = OFF")
        assert ALLOW in pair.coldbase.attempt("history", "check").output


@pytest.mark.parametrize("how", ENCRYPTED)
def test_alter_needs_leave_to_move_an_encrypted_table(db, how):
    create(db, how)
    assert ALLOW in db.error("ALTER TABLE t ENGINE=HBASE")[1]
    assert (db.value("SELECT secret FROM t"), stored_tables(db)) == (SECRET, [])
    db.run(f"SET GLOBAL {ALLOW} = ON")
    db.run("ALTER TABLE t ENGINE=HBASE")
    assert (db.value("SELECT secret FROM t"), stored_tables(db)) == (SECRET, [("t",)])


@pytest.mark.parametrize("engine", ["innodb", "aria"])
def test_a_server_that_encrypts_by_default_makes_no_new_table_and_keeps_the_old(db, engine):
    db.run(f"CREATE TABLE old {COLUMNS} ENGINE=HBASE PARTITION BY HASH (id) PARTITIONS 2")
    db.run(f"CREATE TABLE plain {COLUMNS} ENCRYPTED=NO")
    db.run(f"SET GLOBAL {engine}_encrypt_tables = ON")
    for statement in (
        f"CREATE TABLE n {COLUMNS} ENGINE=HBASE",
        f"CREATE TEMPORARY TABLE n {COLUMNS} ENGINE=HBASE",
        "CREATE TABLE n ENGINE=HBASE SELECT 1 id",
        "CREATE TABLE n LIKE old",
    ):
        assert ALLOW in db.error(statement)[1]
    for statement in (
        "ALTER TABLE old ADD n INT",
        "ALTER TABLE old FORCE",
        "ALTER TABLE old ADD PARTITION PARTITIONS 1",
        "OPTIMIZE TABLE old",
        "TRUNCATE old",
        "ALTER TABLE plain ENGINE=HBASE",
    ):
        db.run(statement)
    assert sorted(stored_tables(db)) == [("old",), ("plain",)]
