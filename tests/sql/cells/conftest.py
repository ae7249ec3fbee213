"""HBase tables are slow to make, so a module's tests often share them, in a `scene`."""

import pytest

from harness.cell_tables import Family
from harness.hbase_shell import Shell
from harness.server import Server, unique_name


@pytest.fixture(scope="session")
def shell(hbase):
    with Shell(hbase) as running:
        yield running


@pytest.fixture(scope="session")
def namespace(shell):
    """One that is not a store's."""
    name = unique_name("users")
    shell.run(f"create_namespace '{name}'")
    return name


@pytest.fixture
def name(namespace):
    """For an HBase table that is not there yet."""
    return f"{namespace}:{unique_name('table')}"


@pytest.fixture(scope="session")
def families(shell, namespace):
    return Family.supply(shell, namespace)


@pytest.fixture
def family(families):
    return next(families)


@pytest.fixture(scope="module")
def scene(hbase, shared_servers, tmp_path_factory):
    """As `db` on HBase, but for a whole module. Its `server` is the shared one."""
    if hbase.uri not in shared_servers:
        shared_servers[hbase.uri] = Server(tmp_path_factory.mktemp("mariadb"), hbase.uri)
    server = shared_servers[hbase.uri]
    if not server.pid:
        server.start()
    with server.fresh_database() as session:
        session.server = server
        yield session
