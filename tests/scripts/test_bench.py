from harness.scripts import processes_using, script
from sandbox import made_up_orders


def test_the_benchmark_compares_every_engine_and_every_mover(tmp_path):
    data = tmp_path / "orders.tsv"
    data.write_text("\n".join(made_up_orders.order_lines(2000)), encoding="utf-8")
    result = script(
        "bench", "--no-build", "--embedded", "--data", data, "--scale", "2", TMPDIR=tmp_path
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("4,000 rows of `orders.tsv`")
    engines, movers = (
        [line.split(" | ") for line in part.splitlines()[2:]]
        for part in result.stdout.split("\n\n")
        if part.startswith("|")
    )
    assert [row[0].split()[1] for row in engines] == ["InnoDB", "BLACKHOLE", "MyRocks", "HBASE"]
    assert all("×)" in cell for row in engines[-2:] for cell in row[1:])

    names = [row[0].split("`")[1] for row in movers]
    assert names == ["pt-archiver", "pt-archiver", "coldbase archive", "coldbase rotate"]
    assert all("×)" in row[2] for row in movers)
    assert "Each moved the 4,000 rows" in result.stdout
    assert processes_using(tmp_path) == []
