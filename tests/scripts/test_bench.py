from xml.etree import ElementTree

import pytest

from bench.statements.commands import NAMES as COMMANDS
from bench.statements.kinds import KINDS
from harness.scripts import ON_DEBIAN_13, processes_using, script
from sandbox import made_up_orders


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "orders.tsv"
    path.write_text("\n".join(made_up_orders.order_lines(2000)), encoding="utf-8")
    return path


def tables(markdown):
    return [
        [line[2:-2].split(" | ") for line in part.splitlines()[2:]]
        for part in markdown.split("\n\n")
        if part.startswith("|")
    ]


@pytest.mark.skipif(ON_DEBIAN_13, reason="there the copy that pt-archiver makes fails the check")
def test_the_benchmark_compares_every_engine_and_every_mover(data, tmp_path):
    flags = ["--no-build", "--embedded", "--scale", "2", "--rounds", "1"]
    chart = tmp_path / "gains.svg"
    result = script("bench", *flags, "--data", data, "--chart", chart, TMPDIR=tmp_path)
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("4,000 rows of `orders.tsv`")
    *datasets, movers = tables(result.stdout)
    assert [len(figures) for figures in datasets] == [8, 8, 8]
    assert all("×)" in cell for figures in datasets for row in figures for cell in row[2:4])
    assert ElementTree.parse(chart).findall("{*}rect")

    names = [row[0].split("`")[1] for row in movers]
    assert names == ["pt-archiver", "pt-archiver", "coldbase archive", "coldbase rotate"]
    assert all("×)" in row[2] for row in movers)
    assert "Each moved the 4,000 rows" in result.stdout
    assert processes_using(tmp_path) == []


def test_cells_and_import_are_timed_and_checked_without_their_peers(data, hbase, tmp_path):
    flags = "--no-build --no-peers --only cells import --sources mariadb --mappers 2 --rounds 1"
    result = script(
        "bench", *flags.split(), "--hbase-uri", hbase.uri, "--data", data, TMPDIR=tmp_path
    )
    assert result.returncode == 0, result.stderr
    loads, scans, imports = tables(result.stdout)
    assert [row[0] for row in loads] == ["`ALTER TABLE … LAYOUT=CELLS`"]
    assert [row[0] for row in scans] == ["an aggregate of all nine columns", "`SUM(quantity)`"]
    [(source, tool, mappers, *_, memory)] = imports
    assert (source.split()[0], tool, mappers) == ("MariaDB", "`coldbase import`", "2")
    assert memory.endswith(" MB")
    assert processes_using(tmp_path) == []


def test_tiered_tables_are_timed_beside_innodb(data, tmp_path):
    flags = ["--no-build", "--embedded", "--only", "tiered", "--rounds", "1"]
    result = script("bench", *flags, "--data", data, TMPDIR=tmp_path)
    assert result.returncode == 0, result.stderr
    statements, [sysbench] = tables(result.stdout)
    assert len(statements) == 9
    assert all("×)" in row[2] and "×)" in row[4] for row in statements)
    assert "× the time)" in sysbench[2]
    assert processes_using(tmp_path) == []


def test_every_kind_of_statement_and_command_is_timed_beside_innodb(data, tmp_path):
    flags = "--no-build --embedded --only statements --datasets orders --sizes small --rounds 1"
    result = script("bench", *flags.split(), "--data", data, TMPDIR=tmp_path)
    assert result.returncode == 0, result.stderr
    statements, commands, worst = tables(result.stdout)
    assert len(statements) == len(KINDS)
    assert all("×)" in row[column] for row in statements for column in (2, 3, 5))
    assert [row[0].split("`")[1].replace(" ", "-") for row in commands] == list(COMMANDS)
    assert all("×)" in cell for row in commands if row[1] for cell in row[2:])
    ratios = [float(row[1].removesuffix("×").replace(",", "")) for row in worst]
    assert ratios == sorted(ratios, reverse=True)
    assert processes_using(tmp_path) == []


def test_a_statement_is_stopped_at_the_time_limit_and_the_next_kind_still_runs(data, tmp_path):
    flags = (
        "--no-build --embedded --only statements --datasets log --sizes large --table-types plain"
        " --kinds optimize truncate --time-limit 0.00001"
    )
    result = script("bench", *flags.split(), "--data", data, TMPDIR=tmp_path)
    assert result.returncode == 0, result.stderr
    statements, _ = tables(result.stdout)
    assert [row[0] for row in statements] == ["OPTIMIZE TABLE", "TRUNCATE"]
    assert all(cell.startswith("stopped at") for row in statements for cell in row[1:])


def test_tpch_runs_every_query_and_reuses_innodbs_tables(tmp_path):
    flags = ["--no-build", "--embedded", "--only", "tpch", "--scale", "0.01", "--rounds", "1"]
    flags += ["--keep-innodb", tmp_path / "kept"]
    first = script("bench", *flags, TMPDIR=tmp_path)
    assert first.returncode == 0, first.stderr
    [queries] = tables(first.stdout)
    assert [row[0] for row in queries] == [f"Q{n}" for n in range(1, 23)]
    assert all("×)" in row[2] for row in queries)

    second = script("bench", *flags, "--queries", "6", TMPDIR=tmp_path)
    assert second.returncode == 0, second.stderr
    loads = [line for line in second.stderr.splitlines() if line.startswith("Loading")]
    assert loads == ["Loading lineitem into HBASE"]
    assert processes_using(tmp_path) == []
