import secrets
from contextlib import ExitStack

import pytest

from sandbox.gateway import Gateway


@pytest.fixture(scope="module")
def gateway(hbase, tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("gateway") / "log", hbase.uri) as server:
        yield server
        assert server.process.poll() is None, server.log.read_text()


@pytest.fixture
def new_gateway(hbase, tmp_path):
    """`new_gateway(*flags)` starts one for this test alone."""
    with ExitStack() as stack:
        yield lambda *flags, uri=hbase.uri: stack.enter_context(
            Gateway(tmp_path / secrets.token_hex(4), uri, *flags)
        )


@pytest.fixture(scope="module")
def table(gateway):
    """The name of one with the family f, whose rows `a` to `e` have f:q."""
    name = f"gateway_{secrets.token_hex(4)}"
    connection = gateway.connect()
    connection.create_table(name, {"f": {}})
    for row in "abcde":
        connection.table(name).put(row, {"f:q": row})
    yield name
    connection.delete_table(name, disable=True)
