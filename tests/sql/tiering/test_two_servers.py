"""The hot table on MySQL, and the cold one on a MariaDB."""

import secrets
import signal
import tomllib

import pytest

from harness.edge_values import (
    LONG,
    MONTHS,
    NOW,
    ODD_ENUM,
    POLICY,
    SCALARS,
    SHAPES,
    WIDE_SET,
    create_keyed_table,
    create_wide_table,
    exact_reader,
    lenient,
    short_name,
)
from sandbox.command import Coldbase
from sandbox.mysql import MySql

pytestmark = pytest.mark.store("embedded")

LISTS = ",".join(f"PARTITION p20240{n} VALUES IN (20240{n})" for n in range(1, 5))
RANGES = "".join(
    f"PARTITION p20240{n} VALUES LESS THAN (TO_DAYS('2024-0{n + 1}-01')), " for n in range(1, 5)
)
CATCH_ALL = "PARTITION rest VALUES LESS THAN MAXVALUE"
SCHEMES = {
    "LIST": f"PARTITION BY LIST (YEAR(day) * 100 + MONTH(day)) ({LISTS})",
    "TO_DAYS": f"PARTITION BY RANGE (TO_DAYS(day)) ({RANGES}{CATCH_ALL})",
    "COLUMNS": MONTHS,
}
# The highest ids are in the oldest month, and days are shared.
ORDERS = {9: "01-05", 8: "01-05", 7: "01-31", 4: "02-01", 3: "02-01", 2: "03-09"}
NEWEST_FIRST = [2, 4, 3, 7, 9, 8]


class Pair:
    """Table t of one database, on both servers."""

    def __init__(self, hot_server, cold_server, cold, policy):
        self.hot_server, self.cold, self.database = hot_server, cold, cold.database
        self.table = f"{self.database}.t"
        self.policy = lambda **keys: policy(name=self.table, **(POLICY | keys))
        self.hot_file = hot_server.directory / "client.cnf"
        self.cold_file = cold_server.directory / "client.cnf"
        self.coldbase = Coldbase(self.hot_file, f"--cold-defaults-file={self.cold_file}")
        with hot_server.connect() as session:
            session.run(f"CREATE DATABASE {self.database}")
        self.connect()
        lenient(cold)

    def connect(self):
        self.hot = self.hot_server.connect(self.database)
        lenient(self.hot)

    def create_orders(self, partitioning=MONTHS):
        self.hot.run(
            f"""CREATE TABLE t (id INT AUTO_INCREMENT, day DATE, buyer VARCHAR(9) DEFAULT 'Zoë',
            PRIMARY KEY (id, day), KEY (buyer, day)) {partitioning}"""
        )
        rows = [(number, f"2024-{day}") for number, day in ORDERS.items()]
        self.hot.run_many("INSERT INTO t (id, day) VALUES (%s, %s)", rows)

    def rotate(self, now=NOW, **keys):
        return self.coldbase.run("rotate", self.policy(**keys), now, "--execute")

    def change(self, command, *flags):
        return self.coldbase.run(command, self.table, *flags, "--execute")

    def places(self):
        """The hot ids and the cold ones."""
        return [
            [number for (number,) in session.rows(f"SELECT id FROM {table} ORDER BY id")]
            for session, table in ((self.hot, "t"), (self.cold, "t_cold"))
        ]

    def partitions(self):
        sql = """SELECT partition_name FROM information_schema.partitions
            WHERE table_schema = DATABASE() AND table_name = 't'"""
        return {name for (name,) in self.hot.rows(sql)}

    def paged(self, *flags, limit=100):
        ids, cursor = [], []
        while True:
            line = ["page", self.table, "--json", f"--limit={limit}", *flags, *cursor]
            page = self.coldbase.run(*line).json()
            ids += [row["id"] for row in page["rows"]]
            if not page["next"]:
                return ids
            cursor = [f"--cursor={page['next']}"]

    def round_trip(self, partitioned=True):
        """Moves January by rotation and the rest by `archive`, and then all of it back."""
        read = exact_reader(self.hot, "t")
        rows = read(self.hot, "t")
        if partitioned:
            january = read(self.hot, "t PARTITION (p202401)")
            self.rotate()
            assert read(self.cold, "t_cold") == january
        self.change("archive", "--where=TRUE")
        assert (read(self.hot, "t"), read(self.cold, "t_cold")) == ([], rows)
        self.coldbase.run("verify", self.table)
        self.change("restore", "--where=TRUE")
        assert (read(self.hot, "t"), read(self.cold, "t_cold")) == (rows, [])


@pytest.fixture(scope="module")
def mysql(tmp_path_factory):
    # A commit need not survive a power cut here, and the two servers' zones should differ.
    options = ["--innodb-flush-method=nosync", "--sync-binlog=0", "--default-time-zone=+08:00"]
    with MySql(tmp_path_factory.mktemp("mysql"), options) as own:
        yield own


@pytest.fixture
def pair(mysql, server, db, policy):
    both = Pair(mysql, server, db, policy)
    yield both
    both.hot.close()


def test_mysql_is_refused_as_the_primary_of_a_history_replica(pair):
    outcome = pair.coldbase.attempt("history", "setup", "--execute")
    assert outcome.status == 1
    assert "cannot replicate from MySQL" in outcome.errors
    assert "`coldbase rotate` across two servers" in outcome.errors


def test_multi_primary_group_replication_is_refused(pair):
    pair.create_orders()
    partitions = pair.partitions()
    pair.hot.run("INSTALL PLUGIN group_replication SONAME 'group_replication.so'")
    try:
        pair.hot.run("SET GLOBAL group_replication_group_name = UUID()")
        pair.hot.run("SET GLOBAL group_replication_single_primary_mode = OFF")
        for line in (
            ["rotate", pair.policy(), "--now=2024-04-15"],
            ["archive", pair.table, "--where=TRUE"],
            ["restore", pair.table, "--where=TRUE"],
        ):
            outcome = pair.coldbase.attempt(*line, "--execute")
            assert outcome.status == 1
            assert "multi-primary Group Replication" in outcome.errors
        assert pair.partitions() == partitions
        assert pair.hot.rows("SHOW TABLES") == [("t",)]

        pair.hot.run("SET GLOBAL group_replication_single_primary_mode = ON")
        pair.rotate()
    finally:
        pair.hot.run("UNINSTALL PLUGIN group_replication")


def check_life_cycle(pair):
    later = "--now=2024-04-15"
    assert pair.coldbase.attempt("status", pair.policy(), later).status == 1
    pair.rotate(later)
    assert pair.places() == [[2], [3, 4, 7, 8, 9]]
    assert pair.partitions() - {"rest"} == {"p202403", "p202404", "p202405"}
    [status] = pair.coldbase.run("status", pair.policy(), later, "--json").json()["tables"]
    assert status["cold_rows"] == 5
    assert pair.paged("--key=buyer=ZOE", limit=2) == NEWEST_FIRST

    pair.change("restore", "--partition=p202401")
    pair.rotate(later)
    assert pair.places() == [[2, 7, 8, 9], [3, 4]]
    pair.change("release", "--partition=p202401")
    pair.rotate(later)
    assert pair.places() == [[2], [3, 4, 7, 8, 9]]
    pair.coldbase.run("verify", pair.table)
    assert {name for (name,) in pair.hot.rows("SHOW TABLES")} == {
        "t",
        "t_cold_gate",
        "coldbase_ledger",
        "coldbase_reserve",
    }
    assert pair.cold.rows("SHOW TABLES") == [("coldbase_owners",), ("t_cold",)]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_partitions_rotate_and_come_back(pair, scheme):
    pair.create_orders(SCHEMES[scheme])
    check_life_cycle(pair)


def test_the_hot_server_may_be_a_mariadb_without_the_engine(new_server, server, db, policy):
    pair = Pair(new_server("--plugin-hbase=OFF"), server, db, policy)
    with pair.hot:
        pair.create_orders()
        check_life_cycle(pair)


def test_rows_are_archived_restored_and_verified(pair):
    pair.create_orders("")
    pair.change("archive", "--where=day < '2024-03-01' AND id <> 8")
    assert pair.places() == [[2, 8], [3, 4, 7, 9]]
    assert pair.paged("--from=2024-01-06", "--to=2024-03-01") == [4, 3, 7]
    pair.change("restore", "--where=id = 7")
    pair.change("archive", "--where=id > 2")
    assert pair.places() == [[2, 7], [3, 4, 8, 9]]
    pair.change("release")
    pair.change("archive", "--where=id > 2")
    assert pair.places() == [[2], [3, 4, 7, 8, 9]]
    pair.coldbase.run("verify", pair.table)
    pair.cold.run("UPDATE t_cold SET buyer = 'Zoe' WHERE id = 3")
    assert pair.coldbase.attempt("verify", pair.table).status == 1


def test_a_condition_means_the_same_rows_on_both_servers(pair):
    pair.hot.run("CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP)")
    pair.hot.run("INSERT INTO t VALUES (1, '2024-01-31 12:00:00'), (2, '2024-01-31 20:00:00')")
    pair.change("archive", "--where=TRUE")
    pair.change("restore", "--where=at < '2024-02-01'")
    assert pair.places() == [[1], [2]]


def test_the_policy_from_init_passes_doctor_and_rotates(pair, tmp_path):
    pair.create_orders(SCHEMES["LIST"])
    printed = Coldbase(pair.hot_file).run("init", pair.database).output
    assert [table["name"] for table in tomllib.loads(printed)["table"]] == [pair.table]
    path = tmp_path / "init.toml"
    path.write_text(f'cold_defaults_file = "{pair.cold_file}"\n{printed}')
    assert Coldbase(pair.hot_file).run("doctor", f"--config={path}", "--json").json()["ok"]
    Coldbase(pair.hot_file).run("rotate", f"--config={path}", "--now=2025-06-01", "--execute")
    assert pair.places() == [[], sorted(ORDERS)]


def test_an_account_with_what_doctor_asks_for_can_rotate(pair, tmp_path):
    pair.create_orders()
    password = secrets.token_hex(8)
    # It has never logged in, so the server asks for the whole of its default authentication.
    pair.hot.run(f"CREATE USER {pair.database}@'127.0.0.1' IDENTIFIED BY '{password}'")
    account = tmp_path / "account.cnf"
    account.write_text(
        f"{pair.hot_file.read_text()}[client]\nuser={pair.database}\npassword={password}\n"
    )
    pair.coldbase = Coldbase(account, f"--cold-defaults-file={pair.cold_file}")
    checks = pair.coldbase.attempt("doctor", pair.policy(), "--json").json()["checks"]
    for check in checks:
        if "run: GRANT" in check["text"]:
            pair.hot.run(check["text"].partition("run: ")[2])
    pair.coldbase.run("doctor", pair.policy())
    pair.rotate()
    assert pair.places() == [[2, 3, 4], [7, 8, 9]]


def test_every_type_survives(pair):
    create_wide_table(pair.hot, SCALARS | LONG, MONTHS)
    pair.round_trip()


def test_geometry_survives(pair):
    create_wide_table(pair.hot, SHAPES)
    pair.round_trip(partitioned=False)


@pytest.mark.parametrize("key", ["FLOAT", "TIMESTAMP(6)", ODD_ENUM, WIDE_SET], ids=short_name)
def test_awkward_keys_survive(pair, key):
    create_keyed_table(pair.hot, key, SCALARS[key])
    pair.round_trip()


def test_generated_and_invisible_columns_survive(pair):
    pair.hot.run(
        f"""CREATE TABLE t (id INT AUTO_INCREMENT, day DATE, doc JSON,
        name VARCHAR(9) AS (doc->>'$.name') VIRTUAL, tags JSON AS (doc->'$.tags') STORED,
        hidden INT INVISIBLE DEFAULT 7, PRIMARY KEY (id, day), KEY (name), KEY ((hidden + 1)),
        KEY ((CAST(doc->'$.tags' AS UNSIGNED ARRAY)))) {MONTHS}"""
    )
    pair.hot.run(
        """INSERT INTO t (id, day, doc, hidden) VALUES (0, '2024-01-10', NULL, 1),
        (1, '2024-01-10', '{"name": "é", "tags": [1, 2]}', NULL),
        (2, '2024-02-10', '{"name": "😀", "tags": []}', 3)"""
    )
    pair.round_trip()


def test_json_that_holds_sql_values_comes_back(pair):
    pair.hot.run("CREATE TABLE t (id INT PRIMARY KEY, doc JSON)")
    pair.hot.run(
        """INSERT INTO t VALUES (1, JSON_OBJECT('price', 10.50)),
        (2, JSON_ARRAY(12345678901234567890.123456789, DATE '2024-01-01', x'00ff')),
        (-1, JSON_ARRAY(1649349767465148.0)), (-2, JSON_ARRAY(0.0000000000000001)),
        (-3, JSON_ARRAY(123456789012345678901234567890))"""
    )
    # MySQL's parser gets the last digit of some doubles wrong.
    for n in range(3, 60):
        pair.hot.run(f"INSERT INTO t VALUES ({n}, JSON_ARRAY(RAND({n}) * 100))")
    pair.round_trip(partitioned=False)


def test_keys_that_the_cold_collation_takes_for_one_stay_apart(pair):
    # Unicode 9 has no Georgian capitals, and does not know U+0898 as an accent.
    names = ["a", "a ", "a  ", "a\u0898", "\u10d0", "\u1c90", "Éb", "B"]
    pair.hot.run(
        f"CREATE TABLE t (name VARCHAR(9), day DATE, id INT, PRIMARY KEY (name, day)) {MONTHS}"
    )
    rows = [(name, f"2024-0{month}-10") for month in (1, 2) for name in names]
    pair.hot.run_many("INSERT INTO t VALUES (%s, %s, %s)", [(*r, n) for n, r in enumerate(rows)])
    before = pair.paged()
    pair.rotate()
    assert pair.cold.value("SELECT COUNT(DISTINCT name) FROM t_cold") < len(names)
    assert pair.cold.value("SELECT name FROM t_cold WHERE name = 'eB'") == "Éb"
    assert pair.paged("--key=name=EB") == [14, 6]
    assert pair.paged(limit=1) == before
    pair.change("restore", "--partition=p202401")
    pair.change("release")
    pair.round_trip()


def test_a_column_that_was_added_instantly_does_not_stop_rotation(pair):
    pair.create_orders()
    pair.rotate()
    pair.hot.run("ALTER TABLE t ADD note VARCHAR(9) NOT NULL DEFAULT 'it''s é', ALGORITHM=INSTANT")
    pair.hot.run("ALTER TABLE t ADD doc JSON NOT NULL")
    pair.rotate()
    pair.hot.run("UPDATE t SET note = 'own' WHERE id = 4")
    pair.rotate("--now=2024-04-15")
    assert "p202402" not in pair.partitions()
    notes = dict(pair.cold.rows("SELECT id, note FROM t_cold"))
    assert notes == dict.fromkeys([3, 7, 8, 9], "it's é") | {4: "own"}
    kinds = "SELECT kind FROM coldbase_ledger WHERE partition_name = 'p202402'"
    assert pair.hot.value(kinds) == "rows"
    pair.coldbase.run("verify", pair.table)
    pair.change("restore", "--where=id <> 8")
    assert pair.places() == [[2, 3, 4, 7, 9], [8]]


def test_a_dropped_default_is_asked_for_and_a_time_default_is_not(pair):
    pair.create_orders()
    pair.rotate()
    pair.hot.run("ALTER TABLE t ADD made TIMESTAMP DEFAULT NOW(), ADD fx INT NOT NULL DEFAULT 1")
    pair.hot.run("ALTER TABLE t ALTER fx DROP DEFAULT")
    line = ("rotate", pair.policy(), NOW, "--execute")
    assert "--cold-value fx=" in pair.coldbase.attempt(*line).errors
    pair.coldbase.run(*line, "--cold-value=fx=1")
    values = "SELECT DISTINCT UNIX_TIMESTAMP(made), fx FROM "
    assert pair.cold.rows(values + "t_cold") == pair.hot.rows(values + "t")


def test_no_row_leaves_a_server_that_encrypts_by_default(pair):
    pair.create_orders()
    pair.hot.run("SET GLOBAL default_table_encryption = ON")
    try:
        outcome = pair.coldbase.attempt("rotate", pair.policy(), NOW, "--execute")
    finally:
        pair.hot.run("SET GLOBAL default_table_encryption = OFF")
    assert "hbase_allow_plaintext=ON in the option file of the cold server" in outcome.errors
    assert pair.cold.rows("SHOW TABLES") == []


def test_ids_are_not_used_again_after_a_restart(pair):
    pair.create_orders()
    pair.rotate()
    pair.hot.close()
    pair.hot_server.start()
    pair.connect()
    pair.hot.run("INSERT INTO t (day) VALUES ('2024-03-10')")
    assert pair.hot.value("SELECT LAST_INSERT_ID()") > max(ORDERS)


@pytest.mark.parametrize(
    ("command", "points"),
    [
        ("rotate", ["stage-made", "exchanged", "copied", "admitted", "fenced"]),
        ("archive", ["copied", "deleted", "admitted"]),
        ("restore", ["relabelled", "received", "handed"]),
    ],
)
def test_page_shows_each_row_once_while_run_after_run_is_killed(pair, command, points):
    pair.create_orders()
    line = [pair.table, "--where=id > 5"]
    if command == "rotate":
        line = [pair.policy(), NOW]
    if command == "restore":
        pair.rotate()
    for point in points:
        crash = {"COLDBASE_CRASH_AT": point}
        outcome = pair.coldbase.attempt(command, *line, "--execute", environment=crash)
        assert outcome.status == -signal.SIGKILL, (point, outcome.errors)
        assert pair.paged() == NEWEST_FIRST, point
    pair.coldbase.run(command, *line, "--execute")
    assert pair.places() == (
        [sorted(ORDERS), []] if command == "restore" else [[2, 3, 4], [7, 8, 9]]
    )
    pair.coldbase.run("verify", pair.table)


def test_a_wrong_or_missing_cold_server_is_refused(pair, new_server, tmp_path):
    pair.create_orders()
    pair.rotate()
    other = new_server()
    other_file = other.directory / "client.cnf"

    def check(cold_file, complaint):
        flags = [f"--cold-defaults-file={cold_file}"] if cold_file else []
        for line in (
            ["rotate", pair.policy(), "--now=2024-04-15", "--execute"],
            ["archive", pair.table, "--where=TRUE", "--execute"],
            ["page", pair.table],
        ):
            outcome = Coldbase(pair.hot_file, *flags).attempt(*line)
            assert outcome.status != 0
            assert complaint in outcome.errors
        assert pair.places() == [[2, 3, 4], [7, 8, 9]]

    check(None, "--cold-defaults-file")
    check(tmp_path / "absent.cnf", "absent.cnf")
    check(pair.hot_file, "no HBASE engine")
    check(other_file, "t_cold is missing")
    with other.connect() as session:
        session.run(f"CREATE DATABASE IF NOT EXISTS {pair.database}")
        session.run(f"CREATE TABLE {pair.table} (id INT PRIMARY KEY, day DATE) SELECT 1 AS id")
    Coldbase(other_file).run("archive", pair.table, "--where=TRUE", "--execute")
    check(other_file, "belongs to another")
    wrong = Coldbase(pair.hot_file, f"--cold-defaults-file={other_file}")
    assert "belongs to another" in wrong.attempt("takeover", pair.table, "--execute").errors
    other.stop()
    check(other_file, "the cold server: cannot connect")


def test_no_output_holds_a_password(pair, server, tmp_path):
    pair.create_orders()
    wrong = secrets.token_hex(8)
    hidden = [
        wrong,
        *((one.directory / "password").read_text() for one in (pair.hot_server, server)),
    ]
    cold_file = tmp_path / "cold.cnf"
    cold_file.write_text(f"{pair.cold_file.read_text()}[client]\npassword={wrong}\n")
    lines = [
        ["rotate", pair.policy(), NOW, "--execute"],
        ["status", pair.policy(), NOW, "--json"],
        ["doctor", pair.policy()],
        ["page", pair.table],
    ]
    for coldbase, flags, works in [
        (pair.coldbase, [f"-p{hidden[1]}"], True),
        (pair.coldbase, [f"-p{wrong}"], False),
        (Coldbase(pair.hot_file), [f"--cold-defaults-file={cold_file}"], False),
    ]:
        for line in lines:
            outcome = coldbase.attempt(*line, *flags)
            assert (outcome.status == 0) == works, outcome
            assert not any(word in outcome.output + outcome.errors for word in hidden)
