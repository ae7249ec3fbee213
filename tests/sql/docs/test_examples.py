"""The manual's commands work as they are printed.

A new block needs a line in its page's walk below, or a reason in NOT_RUN.
"""

import re
import shlex
import shutil
from datetime import date
from urllib.parse import urlsplit

import pytest

from harness import figures, manual, packaged, store_command, tiered, waiting
from harness.copies import copy_of
from harness.history_pair import running_pair
from harness.manual import PAGES, ROOT, Reader
from harness.manual_shop import command, ids, make_orders, make_shop
from harness.replica import address_of, password_of
from harness.server import Server, unique_name
from sandbox import gateway

# A block is not run if each of its commands matches one of these.
NOT_RUN = {
    r"scripts/|examples/|build[\w-]*/bin/": "builds, tests, measures or starts its own servers",
    r"(sudo|git|rm) ": "changes the machine, the checkout or the download cache",
    r"export ": "prepares one of the above",
    r"kinit |coldbase .*server_principal=": "needs a KDC, as in tests/sql/security",
}
ONLY_SHOWN = ("", "text", "ini")
WALKS = {}


def walk(page):
    return lambda function: WALKS.setdefault(page, function)


def is_excused(block):
    lines = (" ".join(words) for words in manual.commands(block.text))
    return block.language == "sh" and all(re.match("|".join(NOT_RUN), line) for line in lines)


def to_run(blocks):
    return [b for b in blocks if b.language not in ONLY_SHOWN and not is_excused(b)]


@pytest.fixture(scope="module")
def own_server(hbase, tmp_path_factory):
    """`coldbase init` and `store copy` take all tables, so other tests' would be in the way."""
    with Server(tmp_path_factory.mktemp("mariadb"), hbase.uri, ["--hbase-shared"]) as server:
        yield server
        assert not server.crash_report()


def engine(db, table):
    return re.search(r"ENGINE=(\w+)", db.rows(f"SHOW CREATE TABLE {table}")[0][1])[1]


def make_monthly_orders(db):
    """1 and 2 are of January 2016, and 3 is of this month."""
    today = date.today()
    db.run(
        f"""CREATE TABLE ord_order (
            order_id INT, user_id INT NOT NULL, order_price INT, create_time DATETIME,
            PRIMARY KEY (order_id, create_time), KEY (user_id, create_time, order_id))
        PARTITION BY LIST (YEAR(create_time) * 100 + MONTH(create_time)) (
            PARTITION p201601 VALUES IN (201601),
            PARTITION p{today:%Y%m} VALUES IN ({today:%Y%m}))"""
    )
    rows = [(1, "2016-01-13"), (2, "2016-01-14"), (3, today)]
    db.run_many("INSERT INTO ord_order VALUES (%s, 7, 100, %s)", rows)


def move_and_back(reader, db):
    make_orders(db, "order_line")
    drops = "SELECT COUNT(*) FROM information_schema.HBASE_DROPPED"
    before = db.value(drops)
    output = reader.sql("ALTER TABLE order_line", "shop")
    assert (engine(db, "order_line"), ids(db, "order_line")) == ("InnoDB", [1, 2, 3])
    assert db.value(drops) == before + 1, "it has not been in HBase"
    return output


def provide_mariadb_backup(reader):
    """Puts mariadb-backup on the reader's path. It reads no option file of this machine."""
    program = shlex.quote(str(packaged.backup_program()))
    reader.write(
        "mariadb-backup",
        f"""#!/bin/sh
        if [ "$1" = --backup ]; then exec {program} --defaults-file=client.cnf "$@"; fi
        exec {program} --no-defaults "$@"
        """,
    )
    (reader.directory / "mariadb-backup").chmod(0o700)


@walk("README.md")
def readme(reader, db, _):
    move_and_back(reader, db)
    make_monthly_orders(db)
    db.run("RENAME TABLE ord_order TO orders")
    reader.write("policy.toml", reader.coldbase("init"))
    reader.sh("coldbase tier")
    assert (ids(db, "orders"), tiered.rows_in(db, "orders", "cold")) == ([1, 2, 3], 2)


@walk("docs/tiered-tables.md")
def tiered_tables(reader, db, _):
    make_orders(db)
    db.run("ALTER TABLE orders ADD create_time DATETIME NOT NULL DEFAULT NOW()")
    db.run("UPDATE orders SET create_time = '2016-01-13' WHERE id = 1")
    reader.write("policy.toml", reader.take("toml", "shop.orders"))
    reader.sh("coldbase tier")
    assert reader.sql("COUNT(*)").split() == ["3", "2", "1"]

    reader.places["/tmp"] = reader.directory
    reader.sql("INTO OUTFILE")
    assert db.rows("SELECT * FROM orders_hot") == db.rows("SELECT * FROM orders WHERE id > 1")

    picked, moved, status = reader.sql("coldbase_pick").splitlines()
    assert (picked, moved, '"cold_rows": 2' in status) == ("1", "1", True)
    reader.sh("coldbase untier")
    assert (ids(db, "orders"), tiered.status(db, "orders")) == ([1, 2, 3], None)


@walk("docs/installing.md")
def installing(reader, *_):
    assert {line.split()[0] for line in reader.sh("coldbase doctor").splitlines()} == {"ok"}


@walk("docs/durability.md")
def durability(reader, *_):
    assert reader.sql("HBASE_CLUSTER").split("\t")[1] == "YES"


@walk("docs/moving.md")
def moving(reader, db, _):
    assert move_and_back(reader, db) == f"shop.order_line\t{db.checksum('order_line')}\n" * 2


@walk("docs/rotating.md")
def rotating(reader, db, _):
    make_monthly_orders(db)
    reader.sh("coldbase init")
    cold = db.rows("SET STATEMENT hbase_tier = COLD FOR SELECT order_id FROM ord_order")
    assert (ids(db, "ord_order"), sorted(cold)) == ([1, 2, 3], [(1,), (2,)])
    make_orders(db)
    assert "restore every cold row (2 rows)" in reader.sh("coldbase untier")
    assert ids(db, "orders") == [1, 2, 3]

    for statement in ("DROP DATABASE", "CREATE DATABASE", "USE"):
        db.run(f"{statement} shop")
    make_monthly_orders(db)
    make_orders(db)
    make_orders(db, "logs.access_201601")
    logs = '[[table]]\nname = "logs.access_%Y%m"\nkeep_hot = "1 month"\n'
    reader.write("policy.toml", reader.take("toml", "shop.ord_order") + logs)
    reader.coldbase("rotate --config policy.toml --execute")
    assert db.records("SHOW INDEX FROM ord_order_cold")[0]["Column_name"] == "user_id"
    assert engine(db, "logs.access_201601") == "HBASE"
    reader.sh("status = 'done'")
    assert ids(db, "orders") == [3]

    query = reader.take("sql", "UNION ALL").replace("?", "%s")
    assert [row[0] for row in db.rows(query, (7, "9999-01-01", "9999-01-01", 0) * 3)] == [3, 2]

    reader.sh("coldbase restore")
    assert (ids(db, "ord_order"), ids(db, "orders")) == ([1, 2, 3], [2, 3])
    reader.coldbase("rotate --config policy.toml --execute")
    assert (ids(db, "ord_order"), engine(db, "logs.access_201601")) == ([3], "InnoDB")

    db.run("RENAME TABLE orders TO sales")
    reader.sh("coldbase relink")
    assert ids(db, "sales_all") == [1, 2, 3]

    for statement in ("DROP DATABASE", "CREATE DATABASE", "USE"):
        db.run(f"{statement} shop")
    make_monthly_orders(db)
    table = '[[table]]\nname = "shop.ord_order"\nkeep_hot = "1 year"\nkeep_cold = "2 years"\n'
    reader.write("policy.toml", table)
    reader.coldbase(f"rotate --config policy.toml --confirm-expiry {date.today()} --execute")
    assert ids(db, "ord_order_all") == [3]
    reader.sh("coldbase reinstate")
    assert ids(db, "ord_order_all") == [1, 2, 3]


@walk("docs/failover.md")
def failover(reader, db, _):
    make_orders(db)
    reader.coldbase("archive shop.orders --where id=1 --execute")
    # The hot side goes back to before that move.
    db.run("UPDATE orders_cold_gate SET last_batch = 0")
    db.run("DELETE FROM coldbase_ledger")
    assert "Nothing was changed" in reader.sh("coldbase takeover")
    reader.sh("coldbase takeover --execute")
    assert ids(db, "orders_all") == [1, 2, 3]


@walk("docs/upgrading.md")
def upgrading(reader, _db, _):
    backup = shutil.copy(ROOT / "tests/fixtures/namespace-1/backup.sqlite", reader.directory)
    reader.places = {"URI": backup, "NAMESPACE": "coldbase"}
    output = reader.sh("coldbase store upgrade")
    assert "Would upgrade the store" in output
    assert "Upgraded the store" in output


@walk("docs/backup.md")
def backup(reader, _, fixture):
    uri = fixture("hbase").uri
    server = fixture("new_server")("--innodb-log-file-size=8M", hbase_uri=uri)
    make_shop(server)
    reader.use(server)
    provide_mariadb_backup(reader)
    reader.places = {
        "URI": uri,
        "NAMESPACE": server.namespace,
        "restored": unique_name("test"),
        "rescue": unique_name("test"),
        "/backup": reader.directory,
        "/tmp": reader.directory,
        "/var/lib/mysql": server.datadir,
    }
    assert reader.sql("@@hbase_uri").split() == [uri, server.namespace]
    reader.sh("mariadb-backup --backup")
    reader.sh("--to /backup/store.sqlite")
    assert "shop.orders_cold" in reader.sh("store list")
    assert "shop.orders_cold" in reader.sh("check.sqlite")
    assert "coldbase_batch" in reader.sh("store show")

    # The server is restored to a time before order 3 was moved.
    reader.coldbase("archive shop.orders --where id=3 --execute")
    server.stop()
    shutil.rmtree(server.datadir)
    reader.sh("--copy-back")
    server.start()
    reader.sh("coldbase takeover")
    reader.sh("coldbase verify")
    with server.connect("shop") as db:
        assert ids(db, "orders_all") == [1, 2, 3]

    server.stop()
    reader.sh("--namespace restored")
    server.namespace = reader.places["NAMESPACE"] = reader.places["restored"]
    server.restart(f"--hbase-namespace={server.namespace}")
    with server.connect("shop") as db:
        assert ids(db, "orders_all") == [1, 2, 3]
        reader.coldbase("verify shop.orders")
        restore_from_the_backup_file(reader, db)
        undrop(reader, db)

    embedded = fixture("new_server")()
    make_shop(embedded)
    embedded.stop()
    reader.places |= {"/var/lib/mysql": embedded.datadir, "NAMESPACE": embedded.namespace}
    reader.sh("coldbase.sqlite")
    embedded.hbase_uri = uri
    embedded.start()
    with embedded.connect("shop") as db:
        assert ids(db, "orders_all") == ids(db, "order_line") == [1, 2, 3]


def restore_from_the_backup_file(reader, db):
    db.run("DELETE FROM order_line WHERE id = 1")
    reader.sql("RENAME TABLE")
    reader.sh("--table shop.order_line")
    assert (ids(db, "order_line"), ids(db, "order_line_damaged")) == ([1, 2, 3], [2, 3])

    db.run("DELETE FROM orders_cold WHERE id = 1")
    reader.sh("--namespace rescue")
    reader.sql("CONNECTION=")
    assert ids(db, "orders_all") == [1, 2, 3]
    reader.coldbase("verify shop.orders")


def undrop(reader, db):
    def drop_order_line():
        db.run("DROP TABLE order_line")
        dropped = db.records("SELECT * FROM information_schema.HBASE_DROPPED")
        return max(row["DROP_ID"] for row in dropped)

    db.run("DELETE FROM order_line WHERE id = 1")
    reader.places["812"] = drop_order_line()
    make_orders(db, "order_line", "ENGINE=HBASE")
    drop_order_line()
    assert "shop.order_line" in reader.sh("coldbase undrop")
    assert (ids(db, "order_line"), ids(db, "order_line_before")) == ([1, 2, 3], [2, 3])
    db.run("DROP TABLE order_line_before")
    reader.places["812"] = drop_order_line()
    reader.sql("UNDROP=")
    assert ids(db, "order_line_before") == [1, 2, 3]


@walk("docs/runbook.md")
def runbook(reader, _, fixture):
    """Real outages and full disks have tests of their own, so here their remedies are only run."""
    new_server = fixture("new_server")
    server = new_server(hbase_uri=fixture("hbase").uri)
    make_shop(server)
    reader.use(server)
    reader.write("policy.toml", """[[table]]\nname = "shop.orders"\nwhere = "status = 'done'"\n""")
    assert "opened: yes" in reader.sql("SHOW ENGINE")
    reader.sh("coldbase doctor")
    with server.connect("shop") as db:
        free_disk_space(reader, db)
        for seconds in (2, 30):
            reader.sql(f"hbase_timeout = {seconds}")
            assert db.value("SELECT @@hbase_timeout") == seconds
        finish_a_killed_rotation(reader, db)
        accept_a_deleted_cold_row(reader, db)
        assert reader.sql("CHECK TABLE").split()[-1] == "OK"
        db.run("DROP TABLE order_line")
        assert "shop.order_line" in reader.sh("coldbase undrop")
        reader.sh("coldbase undrop shop.order_line")
        assert ids(db, "order_line") == [1, 2, 3]
        reinstate_expired_rows(reader, db)
    take_over_on_a_clone(reader, server, new_server)
    accept_an_older_store(reader, new_server())


def free_disk_space(reader, db):
    db.run("ALTER TABLE order_line ENGINE=InnoDB")
    reader.sql("ENGINE=HBASE")
    db.run("INSERT INTO orders VALUES (4, 7, 'done')")
    reader.sh("coldbase rotate")
    assert (engine(db, "order_line"), ids(db, "orders")) == ("HBASE", [3])

    make_orders(db, "old_log", "ENGINE=HBASE")
    reader.sql("DROP TABLE shop.old_log")
    waiting.until(
        lambda: not db.rows("SELECT * FROM information_schema.HBASE_DROPPED"), "nothing is kept"
    )
    reader.sql("hbase_reclaim_delay = 300")
    changed = db.rows(
        "SELECT VARIABLE_NAME FROM information_schema.SYSTEM_VARIABLES"
        " WHERE VARIABLE_NAME IN ('HBASE_DROP_RETENTION', 'HBASE_RECLAIM_DELAY')"
        " AND GLOBAL_VALUE <> DEFAULT_VALUE"
    )
    assert not changed


def finish_a_killed_rotation(reader, db):
    db.run("INSERT INTO orders VALUES (5, 7, 'done')")
    killed = command(reader.server).attempt(
        "rotate",
        f"--config={reader.directory / 'policy.toml'}",
        "--execute",
        environment={"COLDBASE_CRASH_AT": "copied"},
    )
    assert killed.status < 0
    assert ids(db, "orders_all") == [1, 2, 3, 4, 5]
    reader.sh("coldbase rotate")
    reader.sh("coldbase status")
    assert (ids(db, "orders"), ids(db, "orders_all")) == ([3], [1, 2, 3, 4, 5])


def accept_a_deleted_cold_row(reader, db):
    db.run("DELETE FROM orders_cold WHERE id = 1")
    failed = command(reader.server).attempt("verify", "shop.orders")
    assert failed.errors.startswith(reader.take("text", "batch 1").removesuffix(" …\n"))
    reader.sql("hbase_drop_retention = 604800")
    assert "Nothing was changed" in reader.sh("--accept")
    reader.sh("--accept --execute")
    reader.sh("coldbase verify")


def reinstate_expired_rows(reader, db):
    make_monthly_orders(db)
    table = '[[table]]\nname = "shop.ord_order"\nkeep_hot = "1 year"\nkeep_cold = "2 years"\n'
    reader.write("expiring.toml", table)
    reader.coldbase(f"rotate --config expiring.toml --confirm-expiry {date.today()} --execute")
    assert ids(db, "ord_order_all") == [3]
    [removed] = re.findall(r"shop\.ord_order_cold_removed_\d+", reader.coldbase("undrop"))
    reader.places = {"shop.orders_cold_removed_2": removed, "shop.orders": "shop.ord_order"}
    reader.sh("coldbase reinstate")
    assert ids(db, "ord_order_all") == [1, 2, 3]
    reader.coldbase("verify shop.ord_order")


def take_over_on_a_clone(reader, original, new_server):
    original.stop()
    clone = copy_of(original, new_server)
    reader.use(clone)
    with clone.connect("shop") as db:
        code, message = db.error("DELETE FROM order_line")
        assert (code, "has been copied or moved" in message) == (1290, True)
        reader.sh("coldbase takeover")
        assert db.run("DELETE FROM order_line") == 3
    reader.coldbase("doctor")


def accept_an_older_store(reader, server):
    store, older = server.datadir / "coldbase.sqlite", reader.directory / "older.sqlite"
    make_shop(server)
    server.stop()
    shutil.copy(store, older)
    server.start()
    with server.connect("shop") as db:
        db.run("DELETE FROM order_line")
    server.stop()
    shutil.copy(older, store)
    server.start()
    reader.use(server)
    with server.connect("shop") as db:
        assert "has gone back in time" in db.error("SELECT * FROM order_line")[1]
        assert "accept an OLDER copy of the store" in reader.sh("coldbase takeover")
        assert (figures.store_problem(db), ids(db, "order_line")) == ("", [1, 2, 3])


@walk("docs/history.md")
def history(reader, _, fixture):
    options = reader.server_options("hbase_history_follow_deletes")
    with (
        running_pair(fixture("tmp_path_factory"), fixture("hbase").uri, *options) as pair,
        pair.primary.connect() as db,
    ):
        db.database = "shop"
        db.run("CREATE DATABASE shop")
        db.run("USE shop")
        make_monthly_orders(db)
        make_orders(db, "cart")
        db.run("CREATE USER link@'127.0.0.1' IDENTIFIED BY 'secret'")
        db.run("GRANT REPLICATION SLAVE ON *.* TO link@'127.0.0.1'")
        host, port = address_of(pair.primary).split(":")
        reader.write("link.cnf", f"[client]\nhost={host}\nport={port}\nuser=link\npassword=secret")
        reader.write("history.cnf", (pair.replica.directory / "client.cnf").read_text())
        reader.use(pair.primary)
        reader.sh("history setup")

        reader.write("policy.toml", reader.take("toml", "history"))
        reader.coldbase(f"rotate --config policy.toml --confirm-expiry {date.today()} --execute")
        db.run("DELETE FROM cart WHERE id = 1")
        assert (ids(db, "ord_order"), pair.ids(db, "cart")) == ([3], [2, 3])
        assert pair.kept(db, "SELECT COUNT(*) FROM ord_order") == [(3,)]

        db.run("ALTER TABLE cart DROP status")
        reader.places["0-1-4711"] = re.search(r"accept = '(.*?)'", pair.stopping_error())[1]
        reader.use(pair.replica)
        reader.sql("hbase_history_accept")
        pair.assert_same(db, "cart")


@walk("docs/sharing.md")
def sharing(reader, db, fixture):
    server = reader.server
    reader.places = {
        "hbase+zk://zk1,zk2,zk3/hbase": server.hbase_uri,
        "URI": server.hbase_uri,
        "NAMESPACE": server.namespace,
        "shop": server.namespace,
        "audit": unique_name("test"),
    }
    make_orders(db, "sales.orders", "ENGINE=HBASE")
    make_orders(db, "sales.log_1", "ENGINE=HBASE")
    make_orders(db, "sales.other", "ENGINE=HBASE")

    gone = fixture("new_server")(*reader.server_options("hbase_shared"))
    with gone.connect() as other:
        for statement in ("XA START 'x'", "DELETE FROM sales.orders", "XA END 'x'"):
            other.run(statement)
        other.run("XA PREPARE 'x'")
        gone.kill9()
    [held] = store_command.run("list", *store_command.of(server), "--json").json()["held"]
    reader.places["5f1c0e7a9b3d2468"] = held["server"]
    assert held["server"] in reader.sh("store list")
    reader.sh("store release")
    assert db.run("UPDATE sales.orders SET status = 'free'") == 3

    reader.sh("--to-namespace audit")
    audit = [f"--store={server.hbase_uri}", f"--namespace={reader.places['audit']}"]
    copied = store_command.run("list", *audit, "--json").json()["tables"]
    assert sorted(table["table"] for table in copied) == ["sales.log_1", "sales.orders"]

    # That copy stands for the other business's namespace.
    reader.places["shop"] = reader.places["audit"]
    reader.sql("CONNECTION=", "shop")
    assert ids(db, "their_orders") == [1, 2, 3]


@walk("docs/cells.md")
def cells(reader, db, _):
    reader.places["'calls'"] = f"'{reader.server.namespace}:calls'"
    reader.sql("CREATE TABLE calls", "shop")
    db.run("INSERT INTO calls VALUES ('13912345678', NOW(), 60, 'hello')")
    assert db.value("SELECT transcript FROM calls") == "hello"
    regions = db.records("SELECT * FROM information_schema.HBASE_REGIONS")
    assert sum(region["HBASE_TABLE"].endswith(":calls") for region in regions) == 4


@walk("docs/mapping.md")
def mapping(reader, db, _):
    reader.places["'user'"] = name = f"'{reader.server.namespace}:user'"
    db.run(
        "CREATE TABLE theirs (id VARBINARY(9) PRIMARY KEY, name TEXT, age TEXT) ENGINE=HBASE"
        f" LAYOUT=CELLS HBASE_TABLE={name} MAPPING=':key,info:name,info:age'"
    )
    db.run("INSERT INTO theirs VALUES ('u1', 'Ann', '30')")
    reader.sql("CREATE TABLE user", "shop")
    assert db.rows("SELECT * FROM user") == [("u1", "Ann", 30)]

    reader.sql("CREATE TABLE inbox", "shop")
    db.run("INSERT INTO inbox VALUES ('ann', 'bob', 1000, 'one'), ('ann', 'bob', 2000, 'two')")
    assert db.rows("SELECT post FROM inbox ORDER BY posted") == [("one",), ("two",)]


@walk("docs/import.md")
def importing(reader, db, _):
    server = reader.server
    make_orders(db)
    cluster = urlsplit(server.hbase_uri)
    reader.write(
        "hbase-site.xml",
        "<configuration><property><name>hbase.zookeeper.quorum</name>"
        f"<value>{cluster.netloc}</value></property></configuration>",
    )
    reader.write("loader.secret", password_of(server))
    reader.places = {
        "db1": address_of(server),
        "--username loader": "--username root",
        "--hbase-table orders": f"--hbase-table {server.namespace}:orders",
    }
    statement = reader.sh("coldbase import")
    db.run("USE sales")
    db.run(statement)
    [(table,)] = db.rows("SHOW TABLES")
    assert (engine(db, table), ids(db, table)) == ("HBASE", [1, 2, 3])


@walk("docs/gateway.md")
def serving(reader, db, _):
    make_orders(db, options="ENGINE=HBASE")
    reader.places = {"hbase+zk://zk1:2181/hbase": reader.server.hbase_uri, "9090": 0}
    with reader.start("coldbase gateway") as process:
        try:
            port = int(process.stdout.readline().rpartition(":")[2])
            client = gateway.module("happybase").Connection(gateway.HOST, port)
            assert f"{reader.server.namespace}:journal".encode() not in client.tables()
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.mark.parametrize("page", [p for p in PAGES if p in WALKS or to_run(manual.blocks(p))])
def test_every_block_runs(page, own_server, tmp_path, request):
    assert page in WALKS, "the page has blocks to run, and no walk"
    reader = Reader(manual.blocks(page), tmp_path, own_server)
    with own_server.connect() as db:
        for database in ("shop", "sales", "logs"):
            db.run(f"DROP DATABASE IF EXISTS {database}")
            db.run(f"CREATE DATABASE {database}")
        db.run("USE shop")
        WALKS[page](reader, db, request.getfixturevalue)
    assert to_run(reader.unread) == []
