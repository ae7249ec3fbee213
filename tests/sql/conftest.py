"""A test that takes `db`, `server` or `hbase_uri` runs once on each store.

`@pytest.mark.store("hbase")` or `@pytest.mark.store("embedded")` keeps it to one.
"""

import pytest

from harness.server import Server

STORES = ["embedded", "hbase"]


def pytest_generate_tests(metafunc):
    if "store" in metafunc.fixturenames:
        only = metafunc.definition.get_closest_marker("store")
        metafunc.parametrize("store", only.args if only else STORES)


@pytest.fixture
def hbase_uri(store, request):
    """For a private server on each store: `new_server(hbase_uri=hbase_uri)`."""
    return request.getfixturevalue("hbase").uri if store == "hbase" else ""


@pytest.fixture(scope="session")
def shared_servers():
    """By `hbase_uri`; each starts when a test first needs it."""
    servers = {}
    yield servers
    for server in servers.values():
        server.stop()
    if reports := [report for server in servers.values() if (report := server.crash_report())]:
        pytest.fail("\n".join(reports), pytrace=False)


@pytest.fixture
def server(hbase_uri, shared_servers, tmp_path_factory):
    """The store's shared server. A test that changes its settings must change them back."""
    if hbase_uri not in shared_servers:
        shared_servers[hbase_uri] = Server(tmp_path_factory.mktemp("mariadb"), hbase_uri)
    shared = shared_servers[hbase_uri]
    if not shared.pid:
        shared.start()
    yield shared
    if report := shared.crash_report():
        shared.stop()
        pytest.fail(report, pytrace=False)


@pytest.fixture
def db(server):
    """A session in a fresh database. `server.connect(db.database)` opens another."""
    with server.fresh_database() as session:
        yield session


@pytest.fixture
def newer(db):
    """Whether the server is MariaDB 11.8, and not 10.11."""
    return not db.value("SELECT VERSION()").startswith("10.11.")
