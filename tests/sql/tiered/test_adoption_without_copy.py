"""A conversion takes over the cold table's runs, where they fit the tiered table."""

import pytest

from harness import figures, store_command, tiered
from harness.tiered_shop import TieredShop
from harness.waiting import until

ROWS = 6000
# The bodies do not compress.
COLD_BYTES = ROWS // 2 * 64
KEEP_NOTHING = ["--hbase-orphan-retention=0", "--hbase-drop-retention=0", "--hbase-reclaim-delay=0"]
COLUMNS = """id {} NOT NULL, code VARCHAR(20), user_id INT, body BINARY(64), at DATETIME NOT NULL,
    twice INT AS (2 * user_id),
    PRIMARY KEY (id), UNIQUE KEY (code), KEY by_user (user_id, at DESC)"""
BY_ROWS = {"time_column": "at", "ahead": None}


def archive(server, db, tmp_path, key="INT", **policy):
    """Moves the even ids to a cold table in two runs, and adds a column between them."""
    shop = TieredShop(server, db, tmp_path).create(COLUMNS.format(key), "", rows=())
    shop.change(
        "INSERT INTO {t} (id, code, user_id, body, at) SELECT seq, IF(seq MOD 9, CONCAT('c', seq),"
        " NULL), seq MOD 50, UNHEX(SHA2(seq, 512)),"
        f" '2024-01-10' + INTERVAL IF(seq MOD 2, 3, seq MOD 4 / 2) MONTH FROM seq_1_to_{ROWS}"
    )
    shop.rotate("2024-03-01", tiered=None, **BY_ROWS, **policy)
    shop.change("ALTER TABLE {t} ADD note INT NOT NULL DEFAULT 7 AFTER id")
    shop.rotate("2024-04-01", tiered=None, **BY_ROWS, **policy)
    assert db.value("SELECT COUNT(*) FROM t_cold") == ROWS // 2
    return shop


def convert(shop):
    """Returns how many bytes were written to the store."""
    shop.db.run("OPTIMIZE TABLE t_cold")  # Otherwise a flush of its memtable would count too.
    with figures.growth(shop.db) as grown:
        shop.run("tier")
    assert tiered.rows_in(shop.db, "t", "cold") == ROWS // 2
    return grown["bytes_written"]


def until_collected(db, generations):
    def is_done():
        status = figures.engine_status(db)
        others = len(figures.stored_tables(db))
        return int(status["tables"]) == others + generations and int(status["reclaimed_runs"]) > 0

    until(is_done, "the garbage is collected")


def check(shop):
    shop.check()
    for index, column in [("code", "code"), ("by_user", "user_id")]:
        query = f"SELECT id, note FROM {{}} FORCE INDEX ({index}) WHERE {column} <> '7' ORDER BY id"
        assert shop.db.rows(query.format("t")) == shop.db.rows(query.format("twin"))
    total = "SELECT SUM(note), SUM(user_id) FROM {} WHERE note > 3 AND user_id < 9"
    assert shop.db.rows(total.format("t")) == shop.db.rows(total.format("twin"))


@pytest.mark.parametrize("key", ["INT", "VARCHAR(9)"])
def test_the_rows_are_not_written_again_and_outlive_the_cold_table(
    new_server, hbase_uri, tmp_path, key
):
    server = new_server(*KEEP_NOTHING, hbase_uri=hbase_uri)
    db = server.fresh_database()
    shop = archive(server, db, tmp_path, key)
    with server.connect(db.database) as application:
        application.run("SELECT COUNT(*) FROM t")
        assert convert(shop) < COLD_BYTES / 10
        assert application.rows("SELECT user_id FROM t WHERE code = 'c2'") == [(2,)]
    until_collected(db, generations=1)
    check(shop)
    assert db.error("INSERT INTO t (id, code, at) VALUES (0, 'C2', NOW())")[0] == 1062

    shop.change("UPDATE {t} SET note = 4 WHERE id MOD 10 = 0")
    shop.change("DELETE FROM {t} WHERE user_id = 4")
    shop.change("ALTER TABLE {t} ADD more INT DEFAULT 1")
    shop.rotate("2024-06-01", **BY_ROWS)
    server.restart()
    shop.db = server.connect(db.database)
    assert tiered.rows_in(shop.db, "t", "hot") == 0
    check(shop)
    shop.change("ALTER TABLE {t} DROP body")
    check(shop)


@pytest.mark.store("embedded")
@pytest.mark.parametrize("policy", [{"cold_key": "at"}, {"cold_indexes": []}])
def test_a_cold_table_with_other_keys_is_written_anew(server, db, tmp_path, policy):
    shop = archive(server, db, tmp_path, **policy)
    assert convert(shop) > COLD_BYTES
    check(shop)


@pytest.mark.store("embedded")
def test_a_duplicate_among_the_cold_rows_changes_nothing(server, db, tmp_path):
    shop = archive(server, db, tmp_path)
    db.run("INSERT INTO t (id, code, at) VALUES (0, 'C2', '2024-02-01')")
    shop.rotate("2024-04-01", tiered=None, **BY_ROWS)
    assert "duplicate" in shop.refusal("tier", shop.name, "--execute")
    assert not shop.is_tiered()
    assert db.value("SELECT COUNT(*) FROM t_all") == ROWS + 1


@pytest.mark.store("embedded")
def test_the_source_and_the_tiered_table_go_their_own_ways(new_server, tmp_path):
    server = new_server(*KEEP_NOTHING)
    db = server.fresh_database()
    shop = archive(server, db, tmp_path)
    tiered.tier(db, "t")
    assert db.value("SELECT coldbase_adopt(DATABASE(), 't', 't_cold')") == ROWS // 2
    backup = tmp_path / "backup.sqlite"
    store_command.run("copy", *store_command.of(server, "from"), "--to", backup, "--execute")
    for name in ("t", "t_cold"):
        shown = store_command.run(
            "show", f"{db.database}.{name}", "--store", backup, "--limit=9999"
        )
        assert "c5998" in shown.output

    db.run("DELETE FROM t_cold WHERE id > 100")
    db.run("OPTIMIZE TABLE t_cold")
    assert shop.equals_twin()
    assert db.records("CHECK TABLE t")[-1]["Msg_text"] == "OK"
    db.run("TRUNCATE t")
    until_collected(db, generations=0)
    assert db.records("CHECK TABLE t_cold")[-1]["Msg_text"] == "OK"
    assert db.value("SELECT COUNT(*) FROM t_cold") == 50
