"""A namespace at its space quota is still read, and a DROP still frees space."""

import pymysql

from harness import waiting
from sandbox.servers import HBase

REFUSED = 1296
# HBase otherwise takes minutes to measure a namespace and to act on it.
PROMPT_QUOTAS = {"hbase.quota.enabled": "true"} | {
    f"hbase.{name}.{when}": "300"
    for name in (
        "regionserver.quotas.fs.utilization.chore",
        "regionserver.quotas.region.size.reporting.chore",
        "regionserver.quotas.policy.refresher.chore",
        "master.quotas.observer.chore",
    )
    for when in ("period", "delay")
}


def takes_writes(db):
    try:
        db.run("INSERT INTO probe VALUES (1)")
    except pymysql.DatabaseError:
        return False
    return True


def test_a_drop_frees_space_and_other_tables_are_read(new_server, tmp_path):
    with HBase(tmp_path / "hbase", settings=PROMPT_QUOTAS) as hbase:
        server = new_server(hbase_uri=hbase.uri)
        db = server.fresh_database()
        db.run("CREATE TABLE probe (n INT) ENGINE=HBASE")
        db.run("CREATE TABLE kept (id INT PRIMARY KEY) ENGINE=HBASE SELECT seq id FROM seq_1_to_9")
        db.run(
            "CREATE TABLE large (id INT PRIMARY KEY, body BINARY(64)) ENGINE=HBASE"
            " SELECT seq id, UNHEX(SHA2(seq, 512)) body FROM seq_1_to_60000"
        )
        blocks = f"'{server.namespace}:blocks'"
        hbase.shell(
            f"flush {blocks}\nset_quota TYPE => SPACE, NAMESPACE => '{server.namespace}',"
            " LIMIT => '2M', POLICY => NO_INSERTS"
        )
        waiting.until(lambda: not takes_writes(db), "the quota holds")

        db.run("DROP TABLE large")
        assert db.value("SELECT SUM(id) FROM kept") == 45
        server.restart()
        db = server.connect(db.database)
        assert db.value("SELECT SUM(id) FROM kept") == 45
        code, message = db.error("INSERT INTO kept VALUES (10)")
        assert (code, "hbase_drop_retention" in message) == (REFUSED, True)

        db.run("SET GLOBAL hbase_drop_retention = 0")
        waiting.until(
            lambda: "have been deleted" in server.error_log.read_text(), "blocks are deleted"
        )
        hbase.shell(f"flush {blocks}\nmajor_compact {blocks}")
        waiting.until(lambda: takes_writes(db), "the quota is met")
        assert db.rows("SHOW TABLES") == [("kept",), ("probe",)]
        server.stop()
