"""Kerberos and access rules, on an HBase that offers every protection and has no TLS.

COLDBASE_TEST_HBASE_VERSION=2.5 runs them on that version.
"""

import os
from functools import partial

import pymysql
import pytest

from harness.cell_tables import CELLS
from harness.hbase_command import HBaseCommand
from harness.importer import Importer, start
from harness.pausing import paused
from harness.secured import REALM, Relay, SecuredHBase, changed, lister, write_and_read
from harness.server import Server
from harness.waiting import until
from sandbox.command import finish

PROTECTIONS = ["authentication", "integrity", "privacy"]
SPACE = "tenant"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    version = os.environ.get("COLDBASE_TEST_HBASE_VERSION", "2.6")
    options = ["--kerberos", ",".join(PROTECTIONS), "--version", version]
    with SecuredHBase(tmp_path_factory.mktemp("hbase"), *options).in_use() as running:
        yield running


@pytest.fixture(scope="module")
def users(cluster):
    """Their URIs. None has a global right."""
    grants = [f"{SPACE},writer=RWC,reader=R,neighbour=R", "own,writer=RWC", "next,neighbour=RWC"]
    cluster.java("Grant.java", *grants)
    names = ["writer", "reader", "neighbour", "stranger"]
    return {name: changed(cluster.uri, keytab=cluster.add_user(name)) for name in names}


@pytest.fixture(scope="module")
def tenant(users, tmp_path_factory):
    """The writer's server, under privacy, and a session in the database that it has filled."""
    options = [f"--hbase-namespace={SPACE}", "--hbase-shared"]
    server = Server(tmp_path_factory.mktemp("mariadb"), users["writer"], options)
    with server, write_and_read(server) as db:
        yield server, db
        assert not server.crash_report()


def join(new_server, uri, *options):
    return new_server(f"--hbase-namespace={SPACE}", *options, hbase_uri=uri)


def test_a_tenant_needs_no_global_rights(tenant):
    _, db = tenant
    db.run(f"CREATE TABLE t (id INT PRIMARY KEY, v INT, KEY (v)) {CELLS}")
    db.run("INSERT INTO t VALUES (1, 2)")
    db.run("ALTER TABLE t VERSIONS=3")
    assert db.records("OPTIMIZE TABLE t")[-1]["Msg_text"] == "OK"
    assert db.rows("SELECT id FROM t WHERE v = 2") == [(1,)]
    db.run("DROP TABLE t")
    assert db.warnings() == []


@pytest.mark.parametrize("protection", PROTECTIONS)
def test_a_user_who_may_only_read_runs_a_read_only_server(tenant, users, new_server, protection):
    _, db = tenant
    uri = changed(users["reader"], protection=protection)
    with join(new_server, uri, "--hbase-read-only").connect() as reader:
        for table in "packed", "cells":
            db.run(f"UPDATE {table} SET v = %s WHERE id = 1", [protection])
            assert reader.rows(f"SELECT v FROM {db.database}.{table} WHERE id = 1") == [
                (protection.encode(),)
            ]
            assert reader.checksum(f"{db.database}.{table}") == db.checksum(table)


def test_missing_rights_are_an_error_and_never_an_empty_table(tenant, users, new_server):
    _, db = tenant
    db.run(f"CREATE TABLE hidden (id INT PRIMARY KEY) {CELLS} HBASE_TABLE='own:hidden'")
    db.run("INSERT INTO hidden VALUES (1)")
    with join(new_server, users["reader"], "--hbase-read-only").connect() as reader:
        assert "AccessDenied" in reader.error(f"SELECT * FROM {db.database}.hidden")[1]
    with join(new_server, users["reader"], "--hbase-shared").fresh_database() as reader:
        assert "AccessDenied" in reader.error("CREATE TABLE t (id INT) ENGINE=HBASE")[1]


def test_no_key_shows_anywhere(tenant, cluster):
    server, db = tenant
    # A keytab's entry ends in its key and a four-byte version.
    key = (cluster.secrets / "writer.keytab").read_bytes()[-20:-4]
    definitions = repr([db.rows(f"SHOW CREATE TABLE {name}") for name in ("packed", "cells")])
    assert "keytab" not in definitions
    shown = repr([db.rows("SHOW VARIABLES LIKE 'hbase%'"), db.rows("SHOW ENGINE HBASE STATUS")])
    for text in shown.encode(), server.error_log.read_bytes():
        assert key not in text
        assert key.hex().encode() not in text.lower()
    assert not (cluster.secrets / "tickets").exists()


def test_import_and_map(tenant, users, cluster):
    server, db = tenant
    db.run("CREATE TABLE source (id INT PRIMARY KEY, v VARCHAR(9)) SELECT 1 AS id, 'a' AS v")
    importer = Importer(server, db, (f"{SPACE}:imported", "f"))
    importer.run("--table", "source", "--hbase-create-table")
    assert importer.cells() == {"1": {"v": "a"}}
    assert "f:v" in HBaseCommand(users["writer"], "map").run(importer.table).output
    assert "AccessDenied" in HBaseCommand(users["stranger"], "map").refusal(importer.table)


def test_import_takes_kerberos_from_the_cluster_s_own_settings(tenant, cluster, tmp_path):
    server, db = tenant
    port = cluster.uri.partition("/hbase?")[0].rpartition(":")[2]
    properties = {
        "hbase.zookeeper.quorum": f"localhost:{port}",
        "hbase.security.authentication": "kerberos",
        "hbase.rpc.protection": "privacy",
        "hbase.regionserver.kerberos.principal": f"hbase/_HOST@{REALM}",
        "hbase.client.keytab.file": cluster.secrets / "writer.keytab",
    }
    lines = [f'<property name="{name}" value="{value}"/>' for name, value in properties.items()]
    (tmp_path / "hbase-site.xml").write_text(f"<configuration>{''.join(lines)}</configuration>")
    db.run("CREATE TABLE sited (id INT PRIMARY KEY, v VARCHAR(9)) SELECT 2 AS id, 'b' AS v")
    importer = Importer(server, db, (f"{SPACE}:sited_import", "f"))
    importer.flags["--hbase-uri"] = None
    folder = {"HBASE_CONF_DIR": str(tmp_path)}
    flags = ["--table", "sited", "--hbase-create-table"]
    assert "requires Kerberos" in importer.refusal(*flags, environment=folder)
    zookeeper = f"-Dzookeeper.server.principal=zookeeper/_HOST@{REALM}"
    importer.run(zookeeper, *flags, environment=folder)
    assert importer.cells() == {"2": {"v": "b"}}


def test_reading_is_enough_for_a_backup_and_a_link(tenant, users, new_server, tmp_path):
    _, db = tenant
    backup, uri = tmp_path / "backup.sqlite", users["neighbour"]
    table = f"{db.database}.packed"
    for source, target, space in (uri, backup, SPACE), (backup, uri, "next"):
        flags = ["--from", source, "--to", target, "--namespace", space, "--table", table]
        outcome = finish(start("store", "copy", *flags, "--execute"))
        assert outcome.status == 0, outcome.errors
    server = new_server("--hbase-namespace=next", "--hbase-shared", hbase_uri=uri)
    with server.fresh_database() as neighbour:
        assert neighbour.checksum(table) == db.checksum("packed")
        neighbour.run(f"CREATE TABLE link ENGINE=HBASE CONNECTION='{SPACE}/{db.database}/packed'")
        assert neighbour.checksum("link") == db.checksum("packed")
    denied = finish(start("store", "list", "--store", users["stranger"], "--namespace", SPACE))
    assert (denied.status, "AccessDenied" in denied.errors) == (1, True)


@pytest.mark.parametrize("protection", [*PROTECTIONS, None])
def test_only_privacy_hides_the_calls_and_it_is_the_default(cluster, protection):
    with Relay(changed(cluster.rpc_uri, protection=protection)) as relay:
        assert "default" in lister(relay.uri).run().output
    assert (b"GetActiveMaster" in relay.sent) == (protection in ("authentication", "integrity"))


def test_integrity_notices_a_changed_reply(cluster):
    uri = changed(cluster.rpc_uri, protection="integrity")
    with Relay(uri, lambda data: data.replace(b"localhost", b"LOCALHOST")) as relay:
        assert "failed Kerberos's check" in lister(relay.uri).refusal("--timeout=2")


def test_a_cluster_without_kerberos_is_refused(cluster, hbase):
    query = changed(cluster.rpc_uri, server_principal="hbase/localhost").partition("?")[2]
    with Relay(f"{hbase.rpc_uri}?{query}") as relay:
        assert "does not use Kerberos" in lister(relay.uri).refusal()
    assert b"GetActiveMaster" not in relay.sent
    uri = f"{hbase.uri}?{query}&zookeeper_principal=zookeeper/localhost"
    assert "take zookeeper_principal out" in lister(uri).refusal()


def test_each_mistake_is_named(cluster, tmp_path):
    stale = cluster.add_user("rekeyed")
    cluster.new_key("rekeyed", tmp_path / "newer.keytab")
    cluster.add_user("other/localhost")
    (tmp_path / "text").write_text("no keytab")
    for uri, complaint in [
        (cluster.rpc_uri.partition("?")[0], "add server_principal"),
        (changed(cluster.uri, zookeeper_principal=None), "requires Kerberos"),
        (changed(cluster.uri, keytab=None), "run kinit"),
        (changed(cluster.uri, keytab=tmp_path / "absent"), "cannot read the keytab"),
        (changed(cluster.uri, keytab=tmp_path / "text"), "cannot read the keytab"),
        (changed(cluster.uri, keytab=stale), "has its current key"),
        (changed(cluster.uri, principal="rekeyed"), "check the principal"),
        (changed(cluster.uri, server_principal="absent/_HOST"), "ticket for absent/localhost"),
        (changed(cluster.uri, server_principal="other/_HOST"), "check that it is other/localhost"),
        (changed(cluster.uri, zookeeper_principal="other/_HOST"), "check that it is other/"),
        (changed(cluster.rpc_uri, tls="on"), "TLS"),
        (changed(cluster.uri, zookeeper_tls="on"), "TLS"),
    ]:
        assert complaint in lister(uri).refusal("--timeout=2"), uri


def test_a_ticket_from_kinit_serves(cluster, monkeypatch, tmp_path):
    cache = tmp_path / "tickets"
    cluster.kinit("admin", cluster.secrets / "admin.keytab", cache)
    monkeypatch.setenv("KRB5CCNAME", f"FILE:{cache}")
    assert "default" in lister(changed(cluster.uri, keytab=None)).run().output


def finds(session, table):
    try:
        return session.rows(f"SELECT 1 FROM {table} LIMIT 1")
    except pymysql.DatabaseError:
        return False


def test_servers_outlive_their_tickets_and_follow_a_new_key(tenant, cluster, new_server):
    _, db = tenant
    # HBase takes both principals for the user `writer`.
    limits = ["-maxlife", "6s", "-maxrenewlife", "1h"]
    keytab = cluster.add_user("writer/keytab", *limits)
    cache = cluster.secrets / "renewable.tickets"
    logins = {
        "writer/keytab": changed(cluster.uri, keytab=keytab),
        "writer/cache": changed(cluster.uri, keytab=None, ticket_cache=cache),
    }
    servers = {name: join(new_server, uri, "--hbase-shared") for name, uri in logins.items()}
    # Only now, lest the ticket end before a slow server has started.
    cluster.kinit("writer/cache", cluster.add_user("writer/cache", *limits), cache, "-r", "1h")
    cells = f"{db.database}.cells"
    for server in servers.values():
        with server.connect() as session:
            until(partial(finds, session, cells), "the server has logged in")
    cluster.new_key("writer/keytab", keytab)

    # A ticket is replaced at half its life, so three more mean that the first has ended.
    wanted = {name: cluster.tickets_issued(name) + 3 for name in logins}
    until(lambda: all(cluster.tickets_issued(n) >= wanted[n] for n in logins), "renewals")
    for name, server in servers.items():
        before = cluster.tickets_issued(name, "hbase")
        with server.connect() as session:
            assert session.checksum(cells) == db.checksum("cells")
            # This takes a connection of a kind that the server has not had, and so a new login.
            assert session.records(f"OPTIMIZE TABLE {cells}")[-1]["Msg_text"] == "OK"
        assert cluster.tickets_issued(name, "hbase") > before


def test_a_silent_kdc_stops_only_new_logins(tenant, cluster):
    _, db = tenant
    with paused(cluster.pid("kdc")):
        assert "check the KDC" in lister(cluster.uri).refusal("--timeout=1")
        assert db.run("UPDATE packed SET v = 'without a KDC' WHERE id = 2") == 1
    lister(cluster.uri).run()
