"""A damaged or missing block is an error that names the table, and never wrong rows."""

import sqlite3
from contextlib import closing

import pymysql
import pytest

from harness.tables import files

# For the HBase shell: sets `table`, and `row` to its largest block. The first cell is the head.
FIND_BLOCK = (
    "api = org.apache.hadoop.hbase; "
    "connection = api.client.ConnectionFactory.createConnection(api.HBaseConfiguration.create); "
    "table = connection.getTable(api.TableName.valueOf('{namespace}:blocks')); "
    "row = table.getScanner(api.client.Scan.new)"
    ".max_by {{ |found| found.rawCells.sum(&:getValueLength) }}; "
)
CHANGE_BLOCK = {
    "flipped": "bytes = row.value; bytes[bytes.length / 2] ^= 1; table.put("
    "api.client.Put.new(row.getRow).addColumn('c'.to_java_bytes, 'v'.to_java_bytes, bytes))",
    "deleted": "table.delete(api.client.Delete.new(row.getRow))",
}
CAUSES = {"flipped": "checksum", "deleted": "missing"}
HEAD_KEY_BYTES = 18


def damage_embedded(server, damage, key_bytes=HEAD_KEY_BYTES):
    """Damages the largest column, or with the default `key_bytes` the head of its block."""
    with closing(sqlite3.connect(server.datadir / "coldbase.sqlite")) as store, store:
        [(key,)] = store.execute("SELECT key FROM blocks ORDER BY LENGTH(bytes) DESC LIMIT 1")
        key = key[:key_bytes]
        [(block,)] = store.execute("SELECT bytes FROM blocks WHERE key = ?", [key])
        if damage == "deleted":
            store.execute("DELETE FROM blocks WHERE key = ?", [key])
        else:
            flipped = bytearray(block)
            flipped[len(block) // 2] ^= 1
            store.execute("UPDATE blocks SET bytes = ? WHERE key = ?", [flipped, key])


def damage_hbase(hbase, servers):
    hbase.shell(
        "\n".join(
            FIND_BLOCK.format(namespace=server.namespace) + CHANGE_BLOCK[damage]
            for damage, server in servers.items()
        )
    )


def check_errors(server, cause, sample):
    with server.connect("shop") as db:
        for statement in [
            "SELECT SUM(quantity) FROM order_line",
            "SELECT * FROM order_line ORDER BY line_id DESC",
            "SELECT * FROM order_line ORDER BY description LIMIT 1",
            "SELECT MAX(country) FROM order_line FORCE INDEX (by_customer) WHERE customer_id > 0",
            "INSERT IGNORE INTO spared SELECT quantity FROM order_line",
            "ALTER TABLE order_line ENGINE=InnoDB",
            "ALTER IGNORE TABLE order_line FORCE",
        ]:
            _, message = db.error(statement)
            assert "`shop`.`order_line`" in message, statement
            assert cause in message, statement
        with pytest.raises(pymysql.OperationalError, match="order_line"):
            db.checksum("order_line")

        failures = []
        for row in sample:
            try:
                assert db.rows("SELECT * FROM order_line WHERE line_id = %s", [row[0]]) == [row]
            except pymysql.DatabaseError as error:
                failures.append(error.args[1])
        assert 0 < len(failures) < len(sample)
        assert all(cause in message for message in failures)

        assert db.rows("SELECT * FROM spared") == [(1,)]
        assert files(server, "shop") == ["order_line.frm", "spared.frm"]
        db.run("DROP TABLE order_line")


def test_a_flipped_bit_and_a_deleted_block(new_server, hbase_uri, orders, request):
    # One test for both, because the HBase shell is slow to start.
    servers = {damage: new_server(hbase_uri=hbase_uri) for damage in CAUSES}
    for server in servers.values():
        with server.connect() as db:
            db.run("CREATE DATABASE shop")
            db.run("USE shop")
            orders.load(db)
            sample = db.rows("SELECT * FROM order_line WHERE line_id MOD 500 = 0")
            db.run("ALTER TABLE order_line ENGINE=HBASE")
            db.run("CREATE TABLE spared ENGINE=HBASE SELECT 1 AS id")
        server.stop()

    if hbase_uri:
        damage_hbase(request.getfixturevalue("hbase"), servers)
    else:
        for damage, server in servers.items():
            damage_embedded(server, damage)

    for damage, server in servers.items():
        server.start()
        check_errors(server, CAUSES[damage], sample)


@pytest.mark.store("embedded")
@pytest.mark.parametrize("damage", CAUSES)
def test_a_damaged_column_fails_only_what_reads_it(new_server, damage):
    server = new_server()
    db = server.fresh_database()
    db.run("CREATE TABLE t (id INT PRIMARY KEY, n INT, note TEXT) ENGINE=HBASE")
    db.run("INSERT INTO t SELECT seq, CRC32(seq) % 99, MD5(seq) FROM seq_1_to_9000")
    db.run("OPTIMIZE TABLE t")
    total = db.value("SELECT SUM(n) FROM t")
    server.stop()
    damage_embedded(server, damage, key_bytes=None)
    server.start()
    with server.connect(db.database) as again:
        assert again.value("SELECT SUM(n) FROM t") == total
        assert CAUSES[damage] in again.error("SELECT * FROM t WHERE id = 5")[1]
        again.run("SET join_cache_level = 6")
        join = "SELECT COUNT(note) FROM seq_1_to_99 LEFT JOIN t ON id = seq"
        assert "BKA" in str(again.rows(f"EXPLAIN {join}"))
        assert CAUSES[damage] in again.error(join)[1]
        assert CAUSES[damage] in str(again.rows("CHECK TABLE t"))
        assert CAUSES[damage] in again.error("ALTER TABLE t ENGINE=InnoDB")[1]
