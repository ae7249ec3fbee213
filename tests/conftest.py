"""Fixtures that start real servers, and stop them again."""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness.server import Server
from sandbox.orders import Orders
from sandbox.servers import HBase


@pytest.fixture(scope="session")
def hbase(tmp_path_factory):
    """The HBase that all tests share. To stop or kill one, use `new_hbase`."""
    if running := os.environ.get("COLDBASE_TEST_HBASE_DIR"):
        yield HBase(Path(running))
    else:
        with HBase(tmp_path_factory.mktemp("hbase")) as own:
            yield own


@pytest.fixture(scope="session")
def orders(tmp_path_factory):
    """`orders.load(db)` makes order_line in InnoDB, with 30,000 made-up rows."""
    return Orders(tmp_path_factory.mktemp("orders"), None, 30_000)


@pytest.fixture
def new_hbase(tmp_path_factory):
    """`new_hbase(region_servers=None)` starts an HBase for this test alone."""
    with ExitStack() as stack:
        yield lambda region_servers=None: stack.enter_context(
            HBase(tmp_path_factory.mktemp("hbase"), region_servers)
        )


@pytest.fixture
def new_server(tmp_path_factory, request):
    """`new_server(*options, hbase_uri="")` starts a MariaDB for this test alone."""
    servers = []
    earlier_failures = request.session.testsfailed

    with ExitStack() as stack:

        def start(*options, hbase_uri=""):
            servers.append(Server(tmp_path_factory.mktemp("mariadb"), hbase_uri, options))
            return stack.enter_context(servers[-1])

        yield start
        reports = [server.crash_report() for server in servers]
    # A crash on the way down counts too.
    reports += [server.crash_report() for server in servers]
    if any(reports):
        pytest.fail("\n".join(filter(None, reports)), pytrace=False)
    # Each takes over 100 MB, so only a failed test keeps its servers' data.
    if request.session.testsfailed == earlier_failures:
        for server in servers:
            shutil.rmtree(server.datadir, ignore_errors=True)
