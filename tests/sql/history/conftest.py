"""One primary and its history replica, which tests must leave replicating."""

import pytest

from harness.history_pair import running_pair


@pytest.fixture(scope="session")
def shared_pair(tmp_path_factory, hbase):
    options = ["--hbase-history-follow-deletes=%.cart, %.follows\\_%"]
    options += ["--replicate-wild-ignore-table=%.scratch", "--hbase-history-overwrite=%.child"]
    with running_pair(tmp_path_factory, hbase.uri, *options) as both:
        both.set_up()
        yield both


@pytest.fixture
def pair(shared_pair):
    yield shared_pair
    try:
        shared_pair.catch_up()
    except AssertionError:
        # The next test should not fail for this one.
        with shared_pair.primary.connect() as db:
            position = db.value("SELECT @@gtid_binlog_pos")
        skip = f"SET GLOBAL gtid_slave_pos = '{position}'"
        shared_pair.on_replica("STOP SLAVE", skip, "START SLAVE")
        raise


@pytest.fixture
def db(pair):
    """A session on the primary, in a fresh database."""
    with pair.primary.fresh_database() as session:
        yield session
