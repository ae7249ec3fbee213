"""Creating, renaming, emptying and dropping tables, and what is refused."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.tables import files, names, status
from harness.waiting import until

NO_SUCH_TABLE = 1146
NOT_SUPPORTED = 1235


def make(db, table, *ids):
    db.run(f"CREATE TABLE {table} (id INT PRIMARY KEY) ENGINE=HBASE")
    db.run_many(f"INSERT INTO {table.replace('%', '%%')} VALUES (%s)", [[id_] for id_ in ids])


def ids(db, table):
    return [id_ for (id_,) in db.rows(f"SELECT id FROM {table} ORDER BY id")]


def next_id(db, table):
    return db.value(f"INSERT INTO {table} VALUES (NULL) RETURNING id")


@pytest.mark.parametrize(
    "removal",
    [
        ["DROP TABLE t"],
        ["RENAME TABLE t TO other"],
        ["ALTER TABLE t ENGINE=InnoDB", "DROP TABLE t"],
        ["DROP DATABASE {db}", "CREATE DATABASE {db}", "USE {db}"],
    ],
    ids=lambda statements: statements[0],
)
def test_a_name_can_be_used_again(db, removal):
    make(db, "t", 1)
    for statement in removal:
        db.run(statement.format(db=db.database))
    assert db.error("SELECT * FROM t")[0] == NO_SUCH_TABLE
    make(db, "t", 2)
    assert ids(db, "t") == [2]


def test_create_leaves_an_existing_table_alone_unless_it_replaces_it(db):
    make(db, "t", 1)
    assert db.error("CREATE TABLE t (id INT) ENGINE=HBASE")[0] == 1050
    db.run("CREATE TABLE IF NOT EXISTS t (id INT) ENGINE=HBASE")
    db.run("CREATE TABLE twin LIKE t")
    assert (ids(db, "t"), ids(db, "twin"), status(db, "twin")["Engine"]) == ([1], [], "HBASE")
    db.run("CREATE OR REPLACE TABLE t ENGINE=HBASE SELECT 2 AS id")
    assert ids(db, "t") == [2]


@pytest.mark.parametrize("other_engine", ["HBASE", "InnoDB"])
def test_rename_swaps_two_tables(db, other_engine):
    make(db, "a", 1)
    db.run(f"CREATE TABLE b ENGINE={other_engine} SELECT 2 AS id")
    db.run("RENAME TABLE a TO spare, b TO a, spare TO b")
    assert (names(db), ids(db, "a"), ids(db, "b")) == (["a", "b"], [2], [1])


@pytest.mark.parametrize(
    "change",
    ["FORCE", "REORGANIZE PARTITION low, high INTO (PARTITION low VALUES LESS THAN (100))"],
    ids=["copy", "merge"],
)
def test_renaming_a_temporary_table_spares_ddl_on_the_table_that_it_hides(server, db, change):
    make(db, "a", 2)
    db.run(
        "CREATE TABLE t (id INT KEY) ENGINE=HBASE PARTITION BY RANGE (id)"
        " (PARTITION low VALUES LESS THAN (10), PARTITION high VALUES LESS THAN (100))"
    )
    db.run("INSERT INTO t VALUES (1), (50)")
    with (
        server.connect(db.database) as altering,
        server.connect(db.database) as renaming,
        ThreadPoolExecutor() as pool,
    ):
        renaming.run("CREATE TEMPORARY TABLE t (id INT) ENGINE=InnoDB")
        db.run("BEGIN")
        db.rows("SELECT * FROM t")
        alter = pool.submit(altering.run, f"ALTER TABLE t {change}")
        try:
            until(lambda: "metadata lock" in str(db.rows("SHOW PROCESSLIST")), "the ALTER waits")
            renaming.run("RENAME TABLE t TO scratch, a TO b")
        finally:
            db.run("COMMIT")
        failure = alter.exception()
    assert (ids(db, "t"), ids(db, "b"), failure) == ([1, 50], [2], None)


@pytest.mark.parametrize("last", ["absent TO c", "spare TO a"])
def test_a_failed_rename_takes_back_its_earlier_steps(db, last):
    make(db, "a", 1)
    make(db, "b", 2)
    db.error(f"RENAME TABLE a TO spare, b TO a, {last}")
    assert (names(db), ids(db, "a"), ids(db, "b")) == (["a", "b"], [1], [2])
    make(db, "spare")


@pytest.mark.parametrize(
    "rename", ["RENAME TABLE t TO", "ALTER TABLE t RENAME", "ALTER TABLE t ADD extra INT, RENAME"]
)
def test_a_table_renamed_into_another_database_outlives_its_first(server, db, rename):
    with server.fresh_database() as old:
        make(old, "t", 1, 2)
        old.run(f"{rename} {db.database}.u")
        old.run(f"DROP DATABASE {old.database}")
    assert ids(db, "u") == [1, 2]


@pytest.mark.parametrize("engine", ["InnoDB", "HBASE"])
def test_a_swap_is_taken_back_if_the_last_step_names_a_missing_database(db, engine):
    for id_, table in enumerate(["t", "u"]):
        db.run(f"CREATE TABLE {table} (id INT KEY) ENGINE={engine} SELECT {id_} AS id")
    db.error("RENAME TABLE t TO spare, u TO t, spare TO u, u TO no_such_database.u")
    assert (names(db), ids(db, "t"), ids(db, "u")) == (["t", "u"], [0], [1])


@pytest.mark.parametrize("engine", ["InnoDB", "HBASE"])
@pytest.mark.parametrize("partitioning", ["", "PARTITION BY HASH (id) PARTITIONS 2"])
def test_a_copy_from_an_encoded_name_to_a_new_name_harms_no_table(db, engine, partitioning):
    """MariaDB drops the original by a name that it has not encoded, and so leaves it in place."""
    make(db, "other", 3)
    for table in ["`a-b`", f"`{db.database}/other`"]:
        db.run(f"CREATE TABLE {table} (id INT KEY) ENGINE={engine} {partitioning}")
        db.run(f"INSERT INTO {table} VALUES (1), (2)")
        db.run(f"ALTER TABLE {table} MODIFY id BIGINT, RENAME u")
        assert (ids(db, "u"), ids(db, "other")) == ([1, 2], [3])
        db.run(f"DROP TABLE IF EXISTS {table}, u")
    assert names(db) == ["other"]


def test_a_partition_cannot_be_converted_to_a_table_of_its_own_tables_name(db):
    db.run(
        "CREATE TABLE t (id INT KEY) ENGINE=HBASE PARTITION BY RANGE (id)"
        " (PARTITION a VALUES LESS THAN (2), PARTITION b VALUES LESS THAN (3))"
    )
    db.run("INSERT INTO t VALUES (1), (2)")
    assert "exists" in db.error("ALTER TABLE t CONVERT PARTITION a TO TABLE t")[1]
    assert ids(db, "t") == [1, 2]


def test_drop_database_spares_one_whose_name_begins_alike(db):
    longer = f"{db.database}_2"
    db.run(f"CREATE DATABASE {longer}")
    make(db, "t", 1)
    make(db, f"{longer}.t", 2)
    db.run(f"DROP DATABASE {db.database}")
    assert ids(db, f"{longer}.t") == [2]


def test_odd_names_are_tables_of_their_own(db):
    odd = ["t", "T", "a/b", "a.b", "a b", "a@002fb", "#sql-1", "t#P#p0", "../t", "заказ", "x" * 64]
    for number, name in enumerate(odd):
        make(db, f"`{name}`", number)
        db.run(f"ALTER TABLE `{name}` FORCE")
    db.run("FLUSH TABLES")
    for number, name in enumerate(odd):
        assert ids(db, f"`{name}`") == [number]
        db.run(f"DROP TABLE `{name}`")
    assert names(db) == []


def test_truncate_empties_every_index_and_restarts_the_ids(db):
    db.run("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, code INT UNIQUE) ENGINE=HBASE")
    db.run("INSERT INTO t (code) SELECT seq FROM seq_1_to_30000")
    db.run("INSERT INTO t (code) VALUES (0)")
    db.run("TRUNCATE t")
    assert (status(db, "t")["Rows"], status(db, "t")["Auto_increment"]) == (0, 1)
    db.run("INSERT INTO t (code) VALUES (7), (0)")
    assert db.rows("SELECT * FROM t ORDER BY code") == [(2, 0), (1, 7)]


def test_an_id_is_never_handed_out_twice(new_server, hbase_uri):
    server = new_server(hbase_uri=hbase_uri)
    with server.fresh_database() as db:
        database = db.database
        db.run("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY) ENGINE=InnoDB")
        db.run("INSERT INTO t VALUES (1), (50)")
        db.run("DELETE FROM t WHERE id = 50")
        db.run("ALTER TABLE t ENGINE=HBASE")
        assert [next_id(db, "t") for _ in range(3)] == [51, 52, 53]
        db.run("DELETE FROM t")

    server.restart()
    with server.connect(database) as db:
        assert next_id(db, "t") == 54
        db.run("INSERT INTO t VALUES (1000)")
        db.run("DELETE FROM t")

    server.kill9()
    server.start()
    with server.connect(database) as db:
        last = next_id(db, "t")
        assert last > 1000
        db.run("DELETE FROM t")
        db.run("ALTER TABLE t ENGINE=InnoDB")
        assert next_id(db, "t") == last + 1


@pytest.mark.store("embedded")
@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("CREATE TABLE n (id INT, FOREIGN KEY (id) REFERENCES t (id)) ENGINE=HBASE", "foreign key"),
        ("CREATE TABLE n (id INT REFERENCES t (id)) ENGINE=HBASE", "foreign key"),
        ("ALTER TABLE t ADD FOREIGN KEY (id) REFERENCES t (id)", "foreign key"),
        ("CREATE TABLE n (words TEXT, FULLTEXT (words)) ENGINE=HBASE", "FULLTEXT"),
        ("CREATE TABLE n (place POINT NOT NULL, SPATIAL (place)) ENGINE=HBASE", "SPATIAL"),
        ("CREATE TABLE n (id INT) ENGINE=HBASE LAYOUT=CELLS", "hbase_uri"),
        ("ALTER TABLE t LAYOUT=CELLS", "hbase_uri"),
        ("CREATE TABLE n (id INT) ENGINE=HBASE ENCRYPTED=YES", "ENCRYPTED"),
        (
            "SET STATEMENT sql_mode = 'IGNORE_BAD_TABLE_OPTIONS' FOR ALTER TABLE t ENCRYPTED=YES",
            "ENCRYPTED",
        ),
    ],
)
def test_what_is_not_built_is_refused_by_name(server, db, statement, name):
    make(db, "t", 1)
    assert name in db.error(statement)[1]
    assert (files(server, db.database), ids(db, "t")) == (["t.frm"], [1])


@pytest.mark.store("embedded")
@pytest.mark.parametrize("table", ["parent", "child"])
def test_a_move_never_drops_a_foreign_key(db, table):
    db.run("CREATE TABLE parent (id INT PRIMARY KEY) ENGINE=InnoDB")
    db.run("CREATE TABLE child (id INT REFERENCES parent (id)) ENGINE=InnoDB")
    assert "foreign key" in db.error(f"ALTER TABLE {table} ENGINE=HBASE")[1]
    assert status(db, table)["Engine"] == "InnoDB"


@pytest.mark.store("embedded")
def test_serializable_is_refused_except_for_a_lone_select(db):
    make(db, "t", 1)
    db.run("SET SESSION TRANSACTION ISOLATION LEVEL SERIALIZABLE")
    assert ids(db, "t") == [1]
    db.run("BEGIN")
    code, message = db.error("SELECT * FROM t")
    assert code == NOT_SUPPORTED
    assert "SERIALIZABLE" in message


@pytest.mark.store("hbase")
def test_a_second_server_cannot_take_the_first_ones_tables(new_server, server, db):
    make(db, "t", 1)
    second = new_server(f"--hbase-namespace={server.namespace}", hbase_uri=server.hbase_uri)

    with second.connect() as other:
        other.run(f"CREATE DATABASE {db.database}")
        other.run(f"USE {db.database}")
        other.run("DROP TABLE IF EXISTS t")
        assert (
            "hbase_shared=ON" in other.error("CREATE OR REPLACE TABLE t (id INT) ENGINE=HBASE")[1]
        )
        other.run("CREATE TABLE t ENGINE=InnoDB SELECT 2 AS id")
        assert "hbase_shared=ON" in other.error("ALTER TABLE t ENGINE=HBASE")[1]
        assert ids(other, "t") == [2]
        other.run(f"DROP DATABASE {db.database}")
    assert ids(db, "t") == [1]


@pytest.mark.store("hbase")
def test_a_server_pointed_at_another_store_gives_an_error(new_server, hbase_uri):
    server = new_server(hbase_uri=hbase_uri)
    with server.fresh_database() as db:
        database = db.database
        make(db, "t", 1)

    server.hbase_uri = ""
    server.restart()
    with server.connect(database) as db:
        for statement in [
            "SELECT * FROM t",
            "INSERT INTO t VALUES (2)",
            "ALTER TABLE t ENGINE=InnoDB",
            "RENAME TABLE t TO u",
        ]:
            assert "hbase_uri" in db.error(statement)[1]

    server.hbase_uri = hbase_uri
    server.restart()
    with server.connect(database) as db:
        assert ids(db, "t") == [1]


@pytest.mark.store("embedded")
@pytest.mark.parametrize("partitioning", ["", "PARTITION BY HASH (id) PARTITIONS 2"])
def test_repair_changes_nothing(db, partitioning):
    db.run(f"CREATE TABLE t (id INT PRIMARY KEY) ENGINE=HBASE {partitioning}")
    db.run("INSERT INTO t VALUES (1)")
    said = " ".join(text for *_, text in db.rows("REPAIR TABLE t"))
    assert "support" in said or said == "OK"
    assert ids(db, "t") == [1]
