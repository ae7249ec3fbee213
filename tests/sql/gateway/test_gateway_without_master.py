"""Only the master can say whose a table is, so the gateway is careful while the master is down."""

import time

import pytest

from sandbox.servers import HBase

# A write needs an approval that expired less than ten seconds ago.
TOO_OLD_FOR_A_WRITE_S = 11.5


def test_a_read_does_not_revive_the_right_to_write(new_gateway, tmp_path):
    with HBase(tmp_path / "hbase", region_servers=1) as cluster:
        connection = new_gateway(uri=cluster.uri).connect()
        connection.create_table("t", {"f": {}})
        table = new_gateway("--timeout=2", uri=cluster.uri).connect().table("t")
        table.put("a", {"f:q": "1"})
        cluster.kill9("master")
        time.sleep(TOO_OLD_FOR_A_WRITE_S)
        assert table.row("a") == {b"f:q": b"1"}
        with pytest.raises(Exception, match=r"(?i)master"):
            table.put("a", {"f:q": "2"})
        assert table.row("a") == {b"f:q": b"1"}
