"""Two servers on one namespace. `a` and `b` are sessions on them, in a fresh database."""

import pytest

from harness.server import Server


@pytest.fixture(scope="session")
def pair_of_servers(hbase, tmp_path_factory):
    first = Server(tmp_path_factory.mktemp("mariadb"), hbase.uri, ["--hbase-shared"])
    second = Server(tmp_path_factory.mktemp("mariadb"), hbase.uri, first.options)
    second.namespace = first.namespace
    yield first, second
    first.stop()
    second.stop()


@pytest.fixture
def pair(pair_of_servers):
    for server in pair_of_servers:
        if not server.pid:
            server.start()
    yield pair_of_servers
    for server in pair_of_servers:
        if report := server.crash_report():
            server.stop()
            pytest.fail(report, pytrace=False)


@pytest.fixture
def a(pair):
    with pair[0].fresh_database() as session:
        yield session


@pytest.fixture
def b(pair, a):
    with pair[1].connect() as session:
        session.database = a.database
        session.run(f"CREATE DATABASE {a.database}")
        session.run(f"USE {a.database}")
        yield session


@pytest.fixture
def join(pair, new_server, hbase):
    """`join(*options)` starts one more server on the pair's namespace."""
    namespace = f"--hbase-namespace={pair[0].namespace}"
    return lambda *options: new_server(namespace, *options, hbase_uri=hbase.uri)
