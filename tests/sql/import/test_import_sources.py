"""Other servers as the source: one with TLS and summer time, and MySQL."""

import os
from unittest import mock

import pytest

from harness.certificates import self_signed
from harness.edge_values import BERLIN, LONG, SCALARS, SHAPES, create_wide_table, lenient
from harness.server import Server
from sandbox.mysql import MySql

pytestmark = pytest.mark.store("hbase")

# In Berlin, 02:00 for the first of two times.
AUTUMN = 1729987200


@pytest.fixture(scope="module")
def berlin(tmp_path_factory):
    pem = self_signed(tmp_path_factory.mktemp("tls") / "server.pem")
    options = [f"--ssl-cert={pem}", f"--ssl-key={pem.with_suffix('.key')}"]
    own = Server(tmp_path_factory.mktemp("mariadb"), options=options)
    own.certificate = pem
    with mock.patch.dict(os.environ, TZ=BERLIN):
        own.start()
    yield own
    own.stop()


@pytest.fixture
def source(berlin, importer):
    """Its table has a row for every ten seconds of the hour that comes twice."""
    with berlin.fresh_database() as session:
        importer.read_from(berlin, session.database)
        lenient(session)
        session.run("CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP NULL, KEY (at))")
        session.run(
            f"INSERT INTO t SELECT seq, FROM_UNIXTIME({AUTUMN} + 10 * seq) FROM seq_0_to_719"
        )
        yield session


@pytest.mark.usefixtures("source")
def test_readers_miss_nothing_when_the_clocks_go_back(importer):
    assert importer.run("--table=t", "--split-by=at", "--hbase-row-key=id")["rows"] == 720


@pytest.mark.usefixtures("source")
def test_nor_do_incremental_runs(importer):
    last = []
    for minutes in (30, 90, 150):
        importer.with_parameters(f"sessionVariables=timestamp={AUTUMN + 60 * minutes}")
        result = importer.run("--table=t", "--incremental=lastmodified", "--check-column=at", *last)
        last = ["--last-value", result["last_value"]]
    assert importer.ids() == list(range(720))


@pytest.mark.usefixtures("source")
def test_tls_is_used_and_verified_as_the_url_says(berlin, importer, tmp_path):
    query = """SELECT 1 AS id, variable_value <> '' AS tls FROM information_schema.session_status
        WHERE variable_name = 'SSL_CIPHER' AND $CONDITIONS"""
    flags = ("--query", query, "--hbase-row-key=id", "-m1")
    for parameters, used in (
        ("", "1"),
        ("useSSL=false", "0"),
        ("sslMode=REQUIRED", "1"),
        ("sslMode=disabled", "0"),
        (f"sslMode=VERIFY_IDENTITY&serverSslCert={berlin.certificate}", "1"),
    ):
        importer.with_parameters(parameters).run(*flags)
        assert importer.cells() == {"1": {"tls": used}}, parameters
    other = f"sslMode=VERIFY_CA&serverSslCert={self_signed(tmp_path / 'other.pem')}"
    assert "certificate" in importer.with_parameters(other).refusal(*flags)
    for parameters in ("sslMode=verify-full", "useSSL=true&verifyServerCertificate=true"):
        assert "certificate" in importer.with_parameters(parameters).refusal(*flags)


@pytest.mark.usefixtures("source")
def test_no_parameter_that_restricts_the_login_is_ignored(importer):
    query = """SELECT 1 AS id, variable_value AS tls FROM information_schema.session_status
        WHERE variable_name = 'SSL_VERSION' AND $CONDITIONS"""
    flags = ("--query", query, "--hbase-row-key=id", "-m1")
    importer.with_parameters("enabledTLSProtocols=TLSv1.2").run(*flags)
    assert importer.cells() == {"1": {"tls": "TLSv1.2"}}
    importer.with_parameters("allowPublicKeyRetrieval=false")
    assert "sslMode=REQUIRED" in importer.refusal(*flags, status=2)


@pytest.fixture(scope="module")
def mysql(tmp_path_factory):
    options = ["--innodb-flush-method=nosync", "--sync-binlog=0"]
    with MySql(tmp_path_factory.mktemp("mysql"), options) as own:
        yield own


@pytest.fixture
def theirs(mysql, db):
    with mysql.connect() as session:
        session.run(f"CREATE DATABASE {db.database}")
        session.run(f"USE {db.database}")
        yield session


def test_mysql_gives_the_cells_that_mariadb_gives(mysql, theirs, db, importer, targets):
    # MySQL rewrites JSON, and has its own order of a geographic point's axes.
    types = SCALARS | LONG | SHAPES | {"JSON": ['\'{"a": "😀"}\''], "GEOMETRY": ["POINT(1, 2)"]}
    types["VARCHAR(20) CHARSET gbk"] = ["x'bf5c27'", "x'd6d0cec4'"]
    for session in (db, theirs):
        lenient(session)
        create_wide_table(session, types)
    flags = ("--table=t", "--hbase-row-key=id,day", "--validate")
    zone = "sessionVariables=time_zone='+00:00'"
    importer.with_parameters(zone).run(*flags)
    wanted = importer.cells()

    importer.write_to(*next(targets))
    importer.read_from(mysql, db.database, "mysql-port")
    mapped = importer.with_parameters(zone).run_and_map(*flags)
    assert importer.cells() == wanted
    assert len(db.rows(f"SELECT * FROM {mapped}")) == theirs.value("SELECT COUNT(*) FROM t")


def test_mysql_takes_a_login_that_requires_tls(mysql, theirs, db, importer):
    theirs.run("CREATE TABLE t (id INT PRIMARY KEY, v INT) SELECT 1 AS id, 2 AS v")
    importer.read_from(mysql, db.database, "mysql-port")
    assert importer.with_parameters("sslMode=REQUIRED").run("--table=t")["rows"] == 1


def test_mysql_is_read_in_ranges_and_increments(mysql, theirs, db, importer):
    theirs.run("CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(9), at DATETIME, KEY (s), KEY (at))")
    names = ["a", "A", "ä", "ß", "ss", "😀", None]
    rows = [(n, names[n % 7], f"2016-01-{n % 31 + 1}") for n in range(100)]
    theirs.run_many("INSERT INTO t VALUES (%s, %s, %s)", rows)
    importer.read_from(mysql, db.database, "mysql-port")
    for column in ("id", "s", "at"):
        result = importer.run("--table=t", "--hbase-row-key=id", "--split-by", column)
        assert (result["rows"], result["readers"]) == (100, 4)
    increment = ("--incremental=lastmodified", "--check-column=at", "--last-value=2016-01-31")
    assert importer.with_parameters("useSSL=false").run("--table=t", *increment)["rows"] == 3
    assert "(id='0') and (id='31')" in importer.refusal(
        "--table=t", "--hbase-row-key=at", "--where=id IN (0, 31)"
    )
