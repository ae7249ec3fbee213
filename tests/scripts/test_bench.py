from harness.scripts import processes_using, script
from sandbox import made_up_orders


def test_the_benchmark_compares_every_engine(tmp_path):
    data = tmp_path / "orders.tsv"
    data.write_text("\n".join(made_up_orders.order_lines(2000)), encoding="utf-8")
    result = script("bench", "--embedded", "--data", data, "--scale", "2", TMPDIR=tmp_path)
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("4,000 rows of `orders.tsv`")
    table = [line.split(" | ") for line in result.stdout.splitlines() if line.startswith("|")]
    assert [row[0].split()[1] for row in table[2:]] == ["InnoDB", "BLACKHOLE", "MyRocks", "HBASE"]
    assert all("×)" in cell for row in table[-2:] for cell in row[1:])
    assert processes_using(tmp_path) == []
