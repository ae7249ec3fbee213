"""`coldbase map`: its statement runs as printed, and reads what the stock shell has put."""

import json
import struct
import unicodedata
from datetime import date, datetime
from decimal import Decimal

import pytest

from harness.cell_tables import CELLS, hbase_table
from harness.hbase_command import HBaseCommand
from harness.hbase_shell import literal
from harness.server import unique_name

# For each qualifier: the type, and two cells with the values that SQL gives for them.
TYPED = {
    "count": ("BIGINT", ("-42", -42), ("9223372036854775807", 2**63 - 1)),
    "agent": ("TEXT", ("007", "007"), ("8", "8")),
    "huge": ("DECIMAL(38,0)", ("1", 1), (str(2**64), 2**64)),
    "price": ("DECIMAL(38,2)", ("2.50", Decimal("2.5")), ("-3", -3)),
    "ratio": ("DOUBLE", ("5.0", 5.0), ("1.0E-4", 0.0001)),
    "paid": ("BOOLEAN", ("true", 1), ("false", 0)),
    "day": ("DATE", ("2016-02-29", date(2016, 2, 29)), ("9999-12-31", date(9999, 12, 31))),
    "sqoop": (
        "DATETIME(6)",
        ("2016-01-13 05:00:50.0", datetime(2016, 1, 13, 5, 0, 50)),
        ("2016-01-13 05:00:50.12", datetime(2016, 1, 13, 5, 0, 50, 120000)),
    ),
    "int": ("INT", (struct.pack(">i", -2), -2), (b"abcd", 0x61626364)),
    "long": ("BIGINT", (struct.pack(">q", 7), 7), (struct.pack(">q", -1), -1)),
    "bytes": ("BLOB", (b"\xff\x00\x01", b"\xff\x00\x01"), (b"", b"")),
    "words": ("TEXT", ("张三 😀\n", "张三 😀\n"), ("", "")),
    "essay": ("LONGTEXT", ("e" * 17000, "e" * 17000), ("1", "1")),
}


@pytest.fixture(scope="module")
def command(hbase):
    return HBaseCommand(hbase.uri, "map")


def create(shell, name, families, splits=()):
    described = [f"{{NAME => {literal(family)}}}" for family in families]
    if splits:
        described.append(f"SPLITS => {list(splits)}")
    shell.run(f"create '{name}', {', '.join(described)}")


def put_exactly(shell, name, key, cells):
    """The shell's own `put` takes what follows a colon in a qualifier for the name of a format."""

    def java(value):
        return f"{literal(value)}.to_java_bytes"

    lines = [f"change = org.apache.hadoop.hbase.client.Put.new({java(key)})"]
    lines += [f"change.addColumn({', '.join(map(java, cell))})" for cell in cells]
    shell.run("\n".join([*lines, f"get_table('{name}').table.put(change)"]))


def mapped(scene, command, name, *flags):
    """Runs the statement. Returns the JSON, and the rows by key."""
    table = unique_name("mapped")
    answer = command.run(name, f"--name={table}", "--json", *flags).json()
    scene.run(answer["statement"])
    assert [warning for warning in scene.warnings() if warning[0] != "Note"] == []
    answer["types"] = {column["name"]: column["type"] for column in answer["columns"]}
    columns = ", ".join("`{}`".format(column.replace("`", "``")) for column in answer["types"])
    rows = scene.records(f"SELECT {columns} FROM {table}")
    return answer, {row.pop("row_key"): row for row in rows}


def test_types_hold_every_sampled_cell(scene, command, shell, name):
    create(shell, name, ["info", "unused"])
    cells = {
        key: {f"info:{qualifier}": case[i][0] for qualifier, case in TYPED.items()}
        for i, key in [(1, "a"), (2, "A ")]
    }
    shell.put(name, cells | {"é": {"info:#row": ""}})
    answer, rows = mapped(scene, command, name)

    assert answer["types"] == {
        "row_key": "VARCHAR(255) COLLATE utf8mb4_nopad_bin",
        **{qualifier: case[0] for qualifier, case in TYPED.items()},
        "unused": "JSON",
    }
    for row in rows.values():
        assert json.loads(row.pop("unused") or "{}") == {}
    for i, key in [(1, "a"), (2, "A ")]:
        assert rows[key] == {qualifier: case[i][1] for qualifier, case in TYPED.items()}

    printed = command.run(name).output
    assert printed.startswith(f"-- Sampled 3 rows of {name}, which is all that it has.\n")
    scene.run(printed)
    assert scene.value(f"SELECT paid FROM {name.partition(':')[2]} WHERE row_key = 'a'") == 1


def test_odd_names_are_read_and_stay_text(scene, command, shell, name):
    spelled = ["it's", "x`; DROP TABLE y; --", "*/ a", "ROW_KEY", "Name", "name", "É", "é", "e"]
    spelled += ["n" * 63 + " 1", "n" * 63 + " 2", "名" * 70]
    # From 32 columns on, MariaDB finds their names in another way.
    spelled += [f"c{number}" for number in range(32)]
    unspelled = ["", "a,b", "a:b", "a#b", " a", "a ", "a.*", "a\\'", "😀", "a\nb", "\x9b", "\u202e"]
    binary = {b"\xff\x00": b"\xfe", b"\x1b[2J": b"text"}
    create(shell, name, ["f", "g'", "raw", "宽", "no,entry"])
    cells = [("f", qualifier, f"of {qualifier}") for qualifier in spelled + unspelled]
    cells += [("raw", qualifier, value) for qualifier, value in binary.items()]
    cells += [("宽", number, number) for number in range(201)]
    put_exactly(shell, name, "k", [*cells, ("g'", "name", "of g"), ("no,entry", "q", "unread")])
    answer, rows = mapped(scene, command, name)

    row = rows["k"]
    assert json.loads(row.pop("f")) == {qualifier: f"of {qualifier}" for qualifier in unspelled}
    assert json.loads(row.pop("宽")) == {str(number): str(number) for number in range(201)}
    raw = json.loads(row.pop("raw"))
    assert {bytes.fromhex(key): bytes.fromhex(value) for key, value in raw.items()} == binary
    assert sorted(row.values()) == sorted(f"of {qualifier}" for qualifier in [*spelled, "g"])
    assert (row["Name"], row["f_name"], row["g'_name"]) == ("of Name", "of name", "of g")
    assert "-- The family 'no,entry' is left out" in answer["statement"]
    controls = {c for c in answer["statement"] if unicodedata.category(c).startswith("C")}
    assert controls == {"\n"}


def test_the_key_grows_with_the_row_keys(scene, command, shell, name):
    create(shell, name, ["f"])
    answer, rows = mapped(scene, command, name)
    assert (answer["sampled_rows"], list(answer["types"]), rows) == (0, ["row_key", "f"], {})

    for key, expected in [
        ("é" * 384, "VARCHAR(768) COLLATE utf8mb4_nopad_bin"),
        (b"\xff\x00", "VARBINARY(1536)"),
        (b"k" * 3072, "VARBINARY(3072)"),
        (b"k" * 3073, "VARBINARY(32767) NOT NULL"),
    ]:
        shell.put(name, {key: {"f:length": len(key)}})
        answer, rows = mapped(scene, command, name)
        assert answer["types"]["row_key"] == expected
        assert rows[key] == {"length": len(key)}


def test_the_sample_comes_from_all_over_the_table(command, shell, name):
    create(shell, name, ["f"], splits="bcd")
    keys = [f"a{number}" for number in range(10)] + ["c0", "d0", "d1", "d2", "d3"]
    shell.put(name, {key: {f"f:{key}": 1} for key in keys})

    def sampled(rows):
        answer = command.run(name, f"--sample={rows}", "--json").json()
        seen = [column["name"] for column in answer["columns"][1:]]
        assert answer["sampled_rows"] == len(seen)
        assert answer["whole_table"] == (seen == keys)
        return seen

    assert sampled(1) == ["a0"]
    assert sampled(2) == ["a0", "c0"]
    assert sampled(4) == ["a0", "c0", "d0", "d1"]
    assert sampled(14) == [key for key in keys if key != "a9"]
    assert sampled(15) == sampled(1000) == keys

    shell.run(f"disable '{name}'")
    assert "it is disabled; enable it" in command.refusal(name)


def test_coldbase_and_hbase_keep_their_own_tables(scene, command, shell):
    scene.run(f"CREATE TABLE own (id INT PRIMARY KEY, v INT, KEY (v)) {CELLS}")
    rows = hbase_table(scene, "own")
    for table in rows, f"{rows}.index":
        assert "LAYOUT=CELLS; query that table" in command.refusal(table)
    space = scene.server.namespace
    store = [table for table in shell.tables(space) if "." not in table]
    assert store
    for table in store:
        assert "part of a Coldbase store" in command.refusal(f"{space}:{table}")
    assert "HBase's own" in command.refusal("hbase:meta")


def test_a_missing_table_fails_and_a_wrong_flag_is_wrong_usage(command, name):
    assert "no such table" in command.refusal(name)
    for arguments, complaint in [
        (["a b"], "cannot name an HBase table"),
        ([name, "--sample=0"], "--sample"),
        ([name, "--name=a.b.c"], "DB.TABLE"),
        ([name, "--name=a\nb"], "printable"),
        ([name, "--name", "n" * 65], "1 to 64"),
    ]:
        assert complaint in command.refusal(*arguments, status=2)
