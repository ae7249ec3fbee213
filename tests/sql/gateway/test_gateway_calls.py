"""What the gateway does beyond the stock server, or in its own way."""

import functools
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import waiting
from sandbox.gateway import HOST, module

INTERFACE = Path(__file__).parents[3] / "src/gateway/gateway.thrift"


def refusal(call, *arguments, **options):
    with pytest.raises(module("thriftpy2.thrift").TException) as caught:
        call(*arguments, **options)
    message = caught.value.message
    return f"{caught.typename}: {message if isinstance(message, str) else message.decode()}"


def own_client(gateway):
    interface = module("thriftpy2").load(str(INTERFACE), module_name="gateway_thrift")
    return module("thriftpy2.rpc").make_client(interface.Hbase, HOST, gateway.port, timeout=120_000)


def changes(gateway, name):
    """Every call that changes a table that is there."""
    client, types = gateway.connect().client, module("Hbase_thrift")
    put = types.Mutation(column="f:q", value="v")
    whole = (client.enableTable, client.disableTable, client.deleteTable, client.majorCompact)
    return [
        *((call, name) for call in whole),
        (own_client(gateway).truncateTable, name, False),
        (client.mutateRow, name, "a", [put], {}),
        (client.mutateRows, name, [types.BatchMutation("a", [put])], {}),
        (client.deleteAll, name, "a", "f", {}),
        (client.deleteAllRow, name, "a", {}),
        (client.atomicIncrement, name, "a", "f:n", 1),
        (client.incrementRows, [types.TIncrement(name, "a", "f:n", 1)]),
        (client.append, types.TAppend(name, "a", ["f:q"], ["v"])),
        (client.checkAndPut, name, "a", "f:q", "a", put, {}),
    ]


def test_read_only(new_gateway, table):
    gateway = new_gateway("--read-only")
    for change in [*changes(gateway, table), (gateway.connect().create_table, "t", {"f": {}})]:
        assert refusal(*change) == "IOError: this gateway was started with --read-only"
    assert gateway.connect().table(table).row("a") == {b"f:q": b"a"}


def reads(gateway, name):
    connection = gateway.connect()
    table = connection.table(name)
    return [
        (table.row, "a"),
        (table.rows, ["a", "b"]),
        (table.cells, "a", "f:q"),
        (list, table.scan()),
        (table.families,),
        (table.regions,),
        (connection.is_table_enabled, name),
    ]


def test_coldbases_tables_are_hidden_and_never_changed(gateway, new_gateway, new_server, hbase):
    space = f"guarded_{secrets.token_hex(4)}"

    def listed(gateway):
        names = [
            *gateway.connect().tables(),
            *own_client(gateway).getTableNamesWithIsTableEnabled(),
        ]
        return {name.decode() for name in names if name.startswith(space.encode())}

    server = new_server(f"--hbase-namespace={space}", hbase_uri=hbase.uri)
    with server.fresh_database() as db:
        db.run(
            "CREATE TABLE t (id INT PRIMARY KEY, word VARCHAR(9), KEY (word))"
            f" ENGINE=HBASE LAYOUT=CELLS HBASE_TABLE='{space}:t' SELECT 1 id, 'one' word"
        )
        assert listed(gateway) == set()
        assert listed(new_gateway(f"--expose-table={space}:t")) == {f"{space}:t"}
        exposing = new_gateway("--expose-table=*")
        cells, store = listed(exposing), {f"{space}:blocks", f"{space}:journal"}
        assert len(cells) == 2
        for through, hidden in ((gateway, cells | store), (exposing, store)):
            for name in hidden:
                for read in reads(through, name):
                    assert "Coldbase's own" in refusal(*read)
        for name in cells | store:
            for change in changes(exposing, name):
                assert "Coldbase's own" in refusal(*change)
        [(_, row)] = exposing.connect().table(f"{space}:t").scan()
        assert b"one" in row.values()
        assert db.rows("SELECT * FROM t") == [(1, "one")]


def test_truncate(gateway):
    connection, name = gateway.connect(), f"emptied_{secrets.token_hex(4)}"
    assert "TableNotFoundException" in refusal(own_client(gateway).truncateTable, name, False)
    connection.create_table(name, {"f": {"max_versions": 7}})
    table = connection.table(name)
    for disabled in (False, True):
        table.put("r", {"f:q": "v"})
        if disabled:
            connection.disable_table(name)
            assert "disabled" in refusal(table.put, "r", {"f:q": "v"})
        own_client(gateway).truncateTable(name, disabled)
        assert list(table.scan()) == []
    assert table.families()[b"f"]["max_versions"] == 7
    connection.compact_table(table.regions()[0]["name"])
    assert own_client(gateway).getTableNamesWithIsTableEnabled()[name.encode()]


def test_what_is_not_served_is_refused_by_name(gateway, table):
    client, mutation = gateway.connect().client, module("Hbase_thrift").Mutation
    assert "getRegionInfo" in refusal(client.getRegionInfo, "r")
    assert "_ttl" in refusal(client.deleteAllRow, table, "a", {"_ttl": "1"})
    assert "hbase:meta" in refusal(client.getRow, "hbase:meta", "r", {})
    assert "family:qualifier" in refusal(client.mutateRow, table, "a", [mutation(column="f")], {})
    delete = mutation(isDelete=True, column="f:q")
    assert "cannot delete" in refusal(client.checkAndPut, table, "a", "f:q", "a", delete, {})
    for text, cause in [
        ("KeyOnlyFilter() and PageFilter(1)", "AND, OR or the end at byte 17"),
        ("PageFilter()", "write PageFilter(count)"),
        ("(" * 100_000, "more than 32 deep"),
        ("SKIP " * 100_000, "more than 32 deep"),
        (" " * 2_000_000, "at most 1048576 bytes"),
    ]:
        assert cause in refusal(list, gateway.connect().table(table).scan(filter=text))


def test_a_put_straight_after_a_delete_is_kept(gateway, table):
    client, mutation = gateway.connect().client, module("Hbase_thrift").Mutation
    for number in range(300):
        anew = [mutation(isDelete=True, column="f"), mutation(column="f:q", value=str(number))]
        client.mutateRow(table, "z", anew, {})
        assert [int(cell.value) for cell in client.get(table, "z", "f:q", {})] == [number]


def test_gets_that_share_a_call_keep_their_own_answers(gateway, table):
    def check(number):
        own, row = gateway.connect().table(table), f"shared{number}"
        for turn in range(60):
            value = f"{number}.{turn}".encode()
            own.put(row, {"f:q": value, "f:r": b"r"})
            assert own.row(row) == {b"f:q": value, b"f:r": b"r"}
            assert own.row(row, ["f:q"]) == {b"f:q": value}
            assert own.cells(row, "f:r", versions=1) == [b"r"]
            assert own.row(f"absent{number}") == {}
            if turn > 50:
                assert "absent" in refusal(own.row, row, ["absent:q"])
        own.delete(row)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(check, range(8)))


def test_each_increment_counts_once(gateway, table):
    def count(_):
        own = gateway.connect().table(table)
        return [own.counter_inc("y", "f:n") for _ in range(50)]

    with ThreadPoolExecutor(8) as pool:
        sums = [total for totals in pool.map(count, range(8)) for total in totals]
    assert sorted(sums) == list(range(1, 401))


def test_increments_that_fail_halfway_say_how_far_they_got(gateway, table):
    increment = module("Hbase_thrift").TIncrement
    increments = [increment(table, "x", column, 1) for column in ("f:n", "f:n", "absent:n", "f:n")]
    assert "the first 2 increments" in refusal(gateway.connect().client.incrementRows, increments)
    assert gateway.connect().table(table).counter_get("x", "f:n") == 2


def test_a_read_has_a_limit(gateway, table):
    own = gateway.connect().table(table)
    own.put("w", {"f:q": bytes(2**20)})
    assert "ask for fewer" in refusal(own.rows, ["absent"] * 2500 + ["w"] * 10_000)


def test_a_scan_that_fails_keeps_the_rows_that_it_had(gateway):
    connection, name = gateway.connect(), f"paused_{secrets.token_hex(4)}"
    connection.create_table(name, {"f": {}})
    for row in "abcd":
        connection.table(name).put(row, {"f:q": "v"})
    scan = module("Hbase_thrift").TScan(caching=2, filterString="KeyOnlyFilter()")
    scanner = connection.client.scannerOpenWithScan(name, scan, {})
    fetch = functools.partial(connection.client.scannerGetList, scanner)
    assert [row.row for row in fetch(1)] == [b"a"]
    connection.disable_table(name)
    assert "disabled" in refusal(fetch, 3)
    connection.enable_table(name)
    assert [row.row for row in fetch(9)] == [b"b", b"c", b"d"]


def test_whoever_hoards_scanners_loses_their_own(new_gateway, table):
    gateway = new_gateway("--max-scanners=5")
    modest, hoarder = gateway.connect(), gateway.connect()
    kept = modest.client.scannerOpen(table, "", [], {})
    hoard = [hoarder.client.scannerOpen(table, "", [], {}) for _ in range(20)]
    assert refusal(hoarder.client.scannerGet, hoard[15]).startswith("IllegalArgument: scanner ID")
    modest.close()
    for scanner in (kept, hoard[16]):
        assert [row.row for row in hoarder.client.scannerGet(scanner)] == [b"a"]


def test_an_unused_scanner_is_closed(new_gateway, table):
    client = new_gateway("--scanner-timeout=1").connect().client
    scanner = client.scannerOpen(table, "", [], {})

    def closed():
        time.sleep(1.5)
        try:
            client.scannerGetList(scanner, 0)
        except module("Hbase_thrift").IllegalArgument:
            return True
        return False

    waiting.until(closed, "the scanner is closed")
