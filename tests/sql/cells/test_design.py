"""Table options become HBase's own design, as the stock shell shows it."""

from pathlib import Path

import pytest

from harness import row_keys
from harness.cell_tables import CELLS, hbase_table, regions
from harness.hbase_shell import literal, unescaped

pytestmark = pytest.mark.store("hbase")

DEFAULTS = {
    "VERSIONS": "1",
    "MIN_VERSIONS": "0",
    "TTL": "FOREVER",
    "COMPRESSION": "NONE",
    "BLOCKCACHE": "true",
    "IN_MEMORY": "false",
    "BLOOMFILTER": "ROW",
    "DATA_BLOCK_ENCODING": "NONE",
}
CHOSEN = {
    "VERSIONS": "5",
    "MIN_VERSIONS": "2",
    "TTL": "2592000",
    "COMPRESSION": "SNAPPY",
    "BLOCKCACHE": "false",
    "IN_MEMORY": "true",
    "BLOOMFILTER": "ROWCOL",
    "DATA_BLOCK_ENCODING": "FAST_DIFF",
}


def design(shell, table):
    return {
        name: {option: family[option].split()[0] for option in DEFAULTS}
        for name, family in shell.describe(table).items()
    }


@pytest.fixture(scope="module")
def calls(scene, namespace):
    table = f"{namespace}:calls"
    scene.run(
        "CREATE TABLE calls (phone VARCHAR(20), started DATETIME, seconds INT NOT NULL,"
        " transcript TEXT FAMILY='bulky', PRIMARY KEY (phone, started), KEY (started, phone))"
        f" {CELLS} HBASE_TABLE='{table}' FAMILY='call' SPLITS='135,150,180' VERSIONS=5"
        " MIN_VERSIONS=2 TTL=2592000 compression=snappy BLOCKCACHE='false' IN_MEMORY=YES"
        " BLOOMFILTER=ROWCOL DATA_BLOCK_ENCODING='fast_diff'"
    )
    for phone in ("134", "135", "1500", "19"):
        scene.run("INSERT INTO calls VALUES (%s, '2016-01-13 05:00:50', 7, 'hello')", [phone])
    return table


def test_describe_shows_every_option(shell, calls):
    assert design(shell, calls) == {"call": CHOSEN, "bulky": CHOSEN}


def test_index_entries_last_as_long_as_rows(shell, calls):
    # With MIN_VERSIONS, rows never expire.
    [index] = design(shell, f"{calls}.index").values()
    assert index["TTL"] == "FOREVER" or int(index["MIN_VERSIONS"]) > 0


def test_each_column_is_in_its_family(shell, calls):
    assert next(iter(shell.scan(calls).values())) == {
        "bulky:transcript": b"hello",
        "call:phone": b"134",
        "call:seconds": b"7",
        "call:started": b"2016-01-13 05:00:50",
    }


def test_a_split_is_the_first_value_of_its_region(shell, calls):
    splits = shell.splits(calls)
    assert len(splits) == 3
    assert [sum(split <= key for split in splits) for key in shell.scan(calls)] == [0, 1, 2, 3]


def test_regions_are_listed_with_their_servers(scene, shell, calls):
    listed = regions(scene, "calls")
    assert list(listed[0]) == [
        *("TABLE_SCHEMA", "TABLE_NAME", "PARTITION_NAME", "SUBPARTITION_NAME", "HBASE_TABLE"),
        *("CONTENT", "REGION", "START_KEY", "END_KEY", "SERVER"),
    ]
    bounds = [b"", *shell.splits(calls), b""]
    assert [unescaped(region["START_KEY"]) for region in listed] == bounds[:-1]
    assert [unescaped(region["END_KEY"]) for region in listed] == bounds[1:]
    for region in listed:
        assert (region["HBASE_TABLE"], region["PARTITION_NAME"]) == (calls, None)
        row = literal(unescaped(region["REGION"]))
        assert f"value={region['SERVER']}\n" in shell.run(f"get 'hbase:meta', {row}, 'info:server'")
    assert hbase_table(scene, "calls", "index") == f"{calls}.index"


def test_a_packed_table_lists_the_regions_of_the_blocks(server, db):
    db.run("CREATE TABLE t (id INT) ENGINE=HBASE")
    assert hbase_table(db, "t", "blocks") == f"{server.namespace}:blocks"


def test_optimize_writes_every_family_of_every_region(scene, hbase, namespace, calls):
    def files(table):
        folder = Path(hbase.directory, "data/data", namespace, table)
        return [path for path in folder.glob("[0-9a-f]*/[a-z]*/[0-9a-f]*") if path.suffix == ""]

    before = scene.checksum("calls")
    assert scene.rows("OPTIMIZE TABLE calls")[-1][2:] == ("status", "OK")
    assert len({path.parent for path in files("calls")}) == 4 * 2
    assert files("calls.index")
    assert scene.checksum("calls") == before


def test_options_change_in_place(server, db, shell):
    db.run(f"CREATE TABLE t (id INT PRIMARY KEY) {CELLS}")
    db.run("INSERT INTO t VALUES (1)")
    table = f"{server.namespace}:{db.database}.t"
    assert design(shell, table) == {"cf": DEFAULTS}
    cells = shell.cells(table)
    for options, shown in [
        (
            "COMPRESSION=ZSTD VERSIONS=3 BLOOMFILTER=NONE DATA_BLOCK_ENCODING=ROW_INDEX_V1",
            {
                "COMPRESSION": "ZSTD",
                "VERSIONS": "3",
                "BLOOMFILTER": "NONE",
                "DATA_BLOCK_ENCODING": "ROW_INDEX_V1",
            },
        ),
        (
            "COMPRESSION=GZIP VERSIONS=DEFAULT BLOOMFILTER=DEFAULT DATA_BLOCK_ENCODING=PREFIX",
            {"COMPRESSION": "GZ", "DATA_BLOCK_ENCODING": "PREFIX"},
        ),
    ]:
        db.run(f"ALTER TABLE t {options}")
        assert design(shell, table) == {"cf": DEFAULTS | shown}
        assert shell.cells(table) == cells


@pytest.mark.parametrize("algorithm", ["HexStringSplit", "DecimalStringSplit", "UniformSplit"])
def test_numregions_splits_as_the_shell_does(db, shell, algorithm):
    db.run(
        f"CREATE TABLE t (k VARBINARY(9) PRIMARY KEY) {CELLS} NUMREGIONS=7 SPLITALGO={algorithm}"
    )
    # What the shell's `create` calls, without the cost of a second table.
    output = shell.run(
        "api = org.apache.hadoop.hbase; api.util.RegionSplitter.newSplitAlgoInstance("
        f"api.HBaseConfiguration.create, '{algorithm}').split(7)"
        ".each { |key| puts String.from_java_bytes(key).unpack('H*') }"
    )
    assert shell.splits(hbase_table(db, "t")) == list(map(bytes.fromhex, output.split()))


def test_splits_are_values_or_bytes_in_any_order(db, shell):
    db.run(rf"CREATE TABLE t (id INT PRIMARY KEY) {CELLS} SPLITS='1000,-5, \\x90a,20,20,'")
    values = [row_keys.part("INT", number) for number in (-5, 20, 1000)]
    assert shell.splits(hbase_table(db, "t")) == [*values, b"\x90a"]


def test_a_splits_file_may_come_from_windows(db, shell, tmp_path):
    file = tmp_path / "splits.txt"
    file.write_bytes("\ufeff10\r\n\r\n20\r\n\\x90\r\n30".encode())
    db.run(f"CREATE TABLE t (id INT PRIMARY KEY) {CELLS} SPLITS_FILE='{file}'")
    expected = [*(row_keys.part("INT", number) for number in (10, 20, 30)), b"\x90"]
    assert shell.splits(hbase_table(db, "t")) == expected

    file.unlink()
    db.run("FLUSH TABLES t")
    db.run("INSERT INTO t VALUES (1)")
    db.run("TRUNCATE t")
    assert shell.splits(hbase_table(db, "t")) == expected
