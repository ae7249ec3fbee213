from harness.scripts import listening_hosts, processes_using, script
from sandbox.servers import HBase


def test_rows_and_addresses_outlive_a_kill_and_down_leaves_nothing(tmp_path):
    with HBase(tmp_path / "with space") as hbase:
        addresses = hbase.uri, hbase.rpc_uri
        assert listening_hosts(hbase.pid()) == {"127.0.0.1"}
        hbase.shell("create 't', 'f'\nput 't', 'row', 'f:q', 'kept'")
        hbase.kill9()
        hbase.start()
        assert (hbase.uri, hbase.rpc_uri) == addresses
        assert "value=kept" in hbase.shell("get 't', 'row'")
        assert processes_using(hbase.directory) == [hbase.pid()]
    assert processes_using(hbase.directory) == []
    assert "is not running" in script("hbase", "shell", hbase.directory).stderr


def test_every_process_of_the_shared_hbase_is_on_loopback(hbase):
    names = [path.stem for path in hbase.directory.glob("*.pid")]
    assert "master" in names
    for name in names:
        assert listening_hosts(hbase.pid(name)) == {"127.0.0.1"}, name
