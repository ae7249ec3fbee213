"""The same calls through the gateway and through HBase's own Thrift server."""

import secrets

import pytest

from harness import thrift_scenes
from harness.thrift_scenes import Notes
from sandbox.gateway import StockServer


@pytest.fixture(scope="module")
def stock(hbase, tmp_path_factory):
    with StockServer(tmp_path_factory.mktemp("stock") / "log", hbase) as server:
        yield server


@pytest.fixture(scope="module")
def three_regions(hbase, gateway):
    name = f"split_{secrets.token_hex(4)}"
    hbase.shell(f"create '{name}', {{NAME => 'f', VERSIONS => 3}}, 'g', SPLITS => ['r10', 'r20']")
    thrift_scenes.fill(gateway.connect(), name)
    yield name.encode()
    gateway.connect().delete_table(name, disable=True)


def assert_alike(ours, theirs):
    pairs = zip(ours.taken, theirs.taken, strict=True)
    shown = "{!s:.200}\n  ours: {!s:.300}\n  stock: {!s:.300}".format
    differences = [shown(*one, other[1]) for one, other in pairs if one != other]
    assert not differences, "\n".join(differences)
    assert any(isinstance(answer, list | dict) and answer for _, answer in ours.taken)


@pytest.mark.parametrize("scene", ["tables", "rows", "counters_and_conditions"])
def test_changes(gateway, stock, scene):
    notes, suffix = {"ours": Notes(gateway), "stock": Notes(stock)}, secrets.token_hex(4)
    for side, note in notes.items():
        name = f"{side}_{suffix}".encode()
        if scene != "tables":
            note.connection.create_table(name, {"f": {}, "g": {"max_versions": 2}})
        getattr(thrift_scenes, scene)(note, name)
    assert_alike(*notes.values())


@pytest.mark.parametrize("scene", ["scans", "filters", "hue"])
def test_reads(gateway, stock, three_regions, scene):
    notes = Notes(gateway), Notes(stock)
    for note in notes:
        getattr(thrift_scenes, scene)(note, three_regions)
    assert_alike(*notes)


@pytest.mark.parametrize("transport", ["buffered", "framed"])
@pytest.mark.parametrize("protocol", ["binary", "compact"])
def test_every_dialect_on_one_port(gateway, stock, three_regions, transport, protocol):
    notes = Notes(gateway), Notes(stock)
    notes[0].connection = gateway.connect(transport=transport, protocol=protocol)
    for note in notes:
        thrift_scenes.hue(note, three_regions)
    assert_alike(*notes)
