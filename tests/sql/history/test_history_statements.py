"""Nothing that is done on the primary removes or overwrites a row that the replica keeps."""

import pytest

PLAIN = "(id INT AUTO_INCREMENT PRIMARY KEY, note VARCHAR(20), price DECIMAL(8, 2))"
PARTS = """PARTITION BY RANGE (id) (PARTITION p0 VALUES LESS THAN (3) ENGINE=InnoDB,
    PARTITION p1 VALUES LESS THAN (100) ENGINE=InnoDB)"""
ROWS = [(1, "a longer note", 1.25), (2, "two", 2.5), (3, "three", 3), (4, "four", 4)]


@pytest.fixture
def t(db):
    for table, partitions in (("t", PARTS), ("twin", "")):
        db.run(f"CREATE TABLE {table} {PLAIN} ENGINE=InnoDB {partitions}")
        db.run_many(f"INSERT INTO {table} VALUES (%s, %s, %s)", ROWS)


def run(db, script):
    for statement in script.split(";"):
        db.run(statement.format(db=db.database, plain=PLAIN))


def engines(pair, db):
    query = "SELECT table_name, engine FROM information_schema.tables WHERE table_schema = SCHEMA()"
    return dict(pair.kept(db, query))


@pytest.mark.parametrize(
    "script",
    [
        "DROP TABLE t",
        "SET STATEMENT foreign_key_checks = 0 FOR DROP TABLE IF EXISTS nothing, t",
        "EXECUTE IMMEDIATE '/* old */ drop table t'",
        "TRUNCATE t",
        "DELETE FROM t",
        "ALTER TABLE t DROP PARTITION p0",
        "ALTER TABLE t TRUNCATE PARTITION ALL",
        "ALTER TABLE t DROP PARTITION p0; ALTER TABLE t REMOVE PARTITIONING",
        "CREATE TABLE s {plain}; ALTER TABLE t EXCHANGE PARTITION p0 WITH TABLE s; DROP TABLE s",
        "ALTER TABLE t CONVERT PARTITION p0 TO TABLE s; INSERT INTO s (id) VALUES (9)",
        "ALTER TABLE t ENGINE=InnoDB",
        "ALTER TABLE t ENGINE=InnoDB, ADD INDEX (note), ALGORITHM=INPLACE, LOCK=NONE",
        "ALTER TABLE t ENGINE=MyISAM PARTITION BY HASH (id) PARTITIONS 2; OPTIMIZE TABLE t",
        "REPAIR TABLE t, twin",
        "ALTER TABLE t ENABLE KEYS",
        "CREATE TABLE IF NOT EXISTS t (other INT)",
        "CREATE TABLE IF NOT EXISTS t SELECT 1 AS id",
        "CREATE TABLE IF NOT EXISTS t LIKE twin",
        "DROP TABLE t; CREATE VIEW t AS SELECT 1; RENAME TABLE twin TO u, u TO twin; DROP VIEW t",
        "CREATE VIEW v AS SELECT 1; RENAME TABLE v TO w",
        "SET binlog_alter_two_phase = ON; ALTER TABLE t DROP PARTITION p0",
        "SET binlog_alter_two_phase = ON; ALTER TABLE t ENGINE=InnoDB, ADD INDEX (note)",
    ],
)
def test_every_row_stays(pair, db, t, script):
    run(db, script)
    pair.assert_same(db, "t", "twin")
    assert set(engines(pair, db).values()) == {"HBASE"}


@pytest.mark.parametrize(
    "script",
    [
        "DROP TABLE t; CREATE TABLE t {plain}",
        "DROP TABLE t; CREATE TABLE IF NOT EXISTS t {plain}",
        "CREATE OR REPLACE TABLE t {plain}",
        "CREATE OR REPLACE TABLE t LIKE twin",
        "CREATE OR REPLACE TABLE t (id INT PRIMARY KEY) SELECT * FROM twin WHERE id = 1; "
        "RENAME TABLE t TO u; CREATE TABLE t {plain}",
        "DROP TABLE t; CREATE TABLE u {plain}; RENAME TABLE u TO v, v TO t",
        "DROP TABLE t; CREATE TABLE u {plain}; ALTER TABLE u RENAME TO t",
    ],
)
def test_a_name_that_is_used_again_sets_the_kept_table_aside(pair, db, t, script):
    run(db, script)
    db.run("INSERT INTO t VALUES (1, 'new', 0)")
    pair.assert_same(db)
    pair.assert_same(db, "t_kept_1", "twin")


def test_a_database_is_dropped_and_made_again(pair, db, t):
    rows = db.rows("SELECT * FROM t")
    run(db, "DROP DATABASE {db}")
    assert pair.kept(db, "SELECT * FROM t") == rows
    for number, create in enumerate(["CREATE", "CREATE OR REPLACE"], 1):
        run(db, create + " DATABASE {db} CHARACTER SET latin1; USE {db}; CREATE TABLE t {plain}")
        db.run("INSERT INTO t VALUES (1, 'é', %s)", [number])
        pair.assert_same(db)
    assert pair.kept(db, "SELECT * FROM t_kept_1") == rows
    assert pair.kept(db, "SELECT price FROM t_kept_2") == [(1,)]


def test_a_long_and_odd_name_is_set_aside(pair, db):
    name = "é`." + "long" * 13
    quoted = "`" + name.replace("`", "``") + "`"
    for n in (1, 2):
        db.run(f"CREATE OR REPLACE TABLE {quoted} SELECT {n} AS id")
    assert set(engines(pair, db)) == {name, name[:38] + "_kept_1"}
    assert pair.ids(db, quoted) == [2]


def test_later_tables_lose_what_would_get_in_the_way(pair, db):
    run(
        db,
        """CREATE TABLE parent (id INT PRIMARY KEY) ENGINE=MyISAM;
        ALTER TABLE parent ENGINE=InnoDB;
        CREATE SEQUENCE numbers;
        CREATE TABLE t (id INT PRIMARY KEY DEFAULT NEXTVAL(numbers), mail VARCHAR(20) UNIQUE,
            body TEXT, parent INT, FULLTEXT words (body), UNIQUE whole (body),
            CONSTRAINT up FOREIGN KEY (parent) REFERENCES parent (id)) PAGE_COMPRESSED=1;
        CREATE TRIGGER shout BEFORE INSERT ON t FOR EACH ROW SET NEW.body = UPPER(NEW.body);
        CREATE USER {db}; GRANT SELECT ON t TO {db};
        INSERT INTO t (mail, body) VALUES ('a@b', 'first'); DELETE FROM t;
        INSERT INTO t (mail, body) VALUES ('a@b', 'first');
        ALTER TABLE t DROP FOREIGN KEY up; DROP INDEX words ON t;
        ALTER TABLE t ADD CHECK (id > 1), ADD extra INT DEFAULT 7, MODIFY mail VARCHAR(40);
        ALTER TABLE t ADD FOREIGN KEY (parent) REFERENCES parent (id);
        CREATE UNIQUE INDEX once ON t (extra);
        UPDATE t SET mail = 'c@d'""",
    )
    assert pair.kept(db, "SELECT id, mail, body, extra FROM t ORDER BY id") == [
        (1, "a@b", "FIRST", 7),
        (2, "c@d", "FIRST", 7),
    ]
    assert engines(pair, db) == {"parent": "HBASE", "t": "HBASE", "numbers": "InnoDB"}


def test_the_setting_chooses_where_deletes_are_followed(pair, db):
    for table in ("cart", "follows_too", "followsXtoo", "scratch"):
        run(db, f"CREATE TABLE {table} {{plain}}; INSERT INTO {table} (id) VALUES (1), (2), (3)")
        run(db, f"DELETE FROM {table} WHERE id = 1; SET skip_replication = ON")
        run(db, f"DELETE FROM {table} WHERE id = 2; SET skip_replication = OFF")
    db.run("INSERT INTO cart (id) VALUES (1)")
    assert pair.ids(db, "cart") == pair.ids(db, "followsXtoo") == [1, 2, 3]
    assert pair.ids(db, "follows_too") == [2, 3]
    assert "scratch" not in engines(pair, db)


@pytest.mark.parametrize("mode", ["STRICT", "IDEMPOTENT"])
@pytest.mark.parametrize(
    "script",
    [
        "TRUNCATE t; INSERT INTO t (note) VALUES ('new')",
        "DELETE FROM t WHERE id < 4; UPDATE t SET id = 1",
    ],
)
def test_a_key_that_is_used_again_stops_it(pair, db, t, script, mode):
    pair.on_replica(f"SET GLOBAL slave_exec_mode = {mode}")
    run(db, script)
    error = pair.stopping_error()
    pair.on_replica("SET GLOBAL slave_exec_mode = STRICT")
    assert "has used the key '1' again" in error
    check = pair.coldbase.attempt("history", "check")
    assert (check.status, "has used the key '1' again" in check.output) == (1, True)
    pair.on_replica(
        "CREATE TABLE former LIKE t",
        "INSERT INTO former SELECT * FROM t WHERE id = 1",
        "DELETE FROM t WHERE id = 1",
        "START SLAVE",
        database=db.database,
    )
    assert pair.kept(db, "SELECT * FROM former") == db.rows("SELECT * FROM twin WHERE id = 1")
    assert pair.kept(db, "SELECT * FROM t WHERE id = 1") == db.rows("SELECT * FROM t")


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("ALTER TABLE t DROP COLUMN note", "remove the kept values of column `note`"),
        ("ALTER TABLE t MODIFY price DECIMAL(8, 1)", "change the kept values of column `price`"),
        ("ALTER TABLE t MODIFY price INT", "change the kept values of column `price`"),
        ("SET binlog_format = STATEMENT; UPDATE t SET price = 0", "binlog_format=ROW"),
        ("SET binlog_format = STATEMENT; UPDATE t, twin SET t.price = 0", "binlog_format=ROW"),
    ],
)
def test_a_loss_of_kept_values_waits_for_the_operator(pair, db, t, script, reason):
    db.run("DELETE FROM t WHERE id < 3")
    run(db, script)
    error = pair.stopping_error()
    assert reason in error
    with pair.replica.connect(db.database) as copy:
        assert copy.rows("SELECT * FROM t") == db.rows("SELECT * FROM twin")
    pair.accept(error)
    assert pair.kept(db, "SELECT * FROM t WHERE id >= 3") == db.rows("SELECT * FROM t")
    assert pair.ids(db) == [1, 2, 3, 4]


def test_a_column_too_short_for_a_kept_value_stops_it(pair, db, t):
    run(db, "DELETE FROM t WHERE id = 1; SET sql_mode = ''")
    db.run("ALTER IGNORE TABLE t MODIFY note VARCHAR(5)")
    assert "'note'" in pair.stopping_error()
    with pair.replica.connect(db.database) as copy:
        assert copy.rows("SELECT * FROM t") == db.rows("SELECT * FROM twin")
    # An index of the operator's must not pass for the statement's work.
    remedy = ["UPDATE t SET note = 'short' WHERE id = 1", "CREATE INDEX own ON t (price)"]
    pair.on_replica(*remedy, "START SLAVE", database=db.database)
    assert "varchar(5)" in pair.kept(db, "SHOW CREATE TABLE t")[0][1]


def test_times_may_gain_digits_and_not_lose_them(pair, db):
    run(db, "CREATE TABLE t (id INT PRIMARY KEY, at DATE); INSERT INTO t VALUES (1, '2024-01-02')")
    run(db, "ALTER TABLE t MODIFY at DATETIME(3), MODIFY id BIGINT")
    run(db, "ALTER TABLE t CHANGE at moment DATETIME(3) NOT NULL")
    pair.assert_same(db)
    db.run("ALTER TABLE t MODIFY moment DATETIME(2)")
    pair.accept(pair.stopping_error())
    pair.assert_same(db)


@pytest.mark.parametrize(
    "change",
    [
        "EXCHANGE PARTITION p1 WITH TABLE s",
        "CONVERT TABLE s TO PARTITION p2 VALUES LESS THAN (200)",
    ],
)
def test_rows_that_come_in_as_a_partition_stop_it(pair, db, t, change):
    new = 50 if "EXCHANGE" in change else 150
    run(db, f"CREATE TABLE s {{plain}}; INSERT INTO s (id) VALUES ({new}); ALTER TABLE t {change}")
    assert "Move them from" in pair.stopping_error()
    remedy = ["INSERT INTO t SELECT * FROM s", "DELETE FROM s", "START SLAVE"]
    pair.on_replica(*remedy, database=db.database)
    assert pair.ids(db) == [1, 2, 3, 4, new]


def test_a_rename_that_may_not_have_happened_stops_it(pair, db, t):
    run(db, "DROP TABLE t; RENAME TABLE IF EXISTS t TO twin; UPDATE twin SET price = 0")
    assert "cannot tell whether" in pair.stopping_error()
    pair.on_replica("SET GLOBAL sql_slave_skip_counter = 1", "START SLAVE")
    pair.assert_same(db, "twin")
    assert pair.kept(db, "SELECT COUNT(*) FROM t WHERE price > 0") == [(4,)]


def test_transactions_on_one_row_are_applied_in_order(pair, db):
    run(db, "CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 0)")
    pair.on_replica("STOP SLAVE SQL_THREAD")
    for _ in range(200):
        db.run("UPDATE t SET n = n + 1")
    pair.on_replica("START SLAVE")
    assert pair.kept(db, "SELECT n FROM t") == [(200,)]


def test_a_table_without_a_key_sees_the_transaction_before(pair, db):
    db.run("CREATE TABLE t (n INT)")
    pair.on_replica("STOP SLAVE SQL_THREAD")
    for n in range(50):
        run(db, f"INSERT INTO t VALUES (-1); UPDATE t SET n = {n} WHERE n = -1")
    pair.on_replica("START SLAVE")
    pair.assert_same(db)


def test_savepoints_xa_and_a_table_without_a_key(pair, db):
    run(
        db,
        """CREATE TABLE t (id INT, note TEXT); BEGIN; INSERT INTO t VALUES (1, 'a'), (1, 'a');
        SAVEPOINT s; INSERT INTO t VALUES (2, 'b'); ROLLBACK TO s; COMMIT;
        XA START 'x'; UPDATE t SET note = 'c' LIMIT 1; XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x';
        XA START 'y'; UPDATE t SET note = 'd'; XA END 'y'; XA PREPARE 'y'; XA ROLLBACK 'y'""",
    )
    pair.assert_same(db)
