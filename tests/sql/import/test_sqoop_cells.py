"""The fixture is what real Sqoop 1.4.7 wrote. `scripts/compare-sqoop --record` renews it."""

from pathlib import Path

from drivers.sqoop import cases, cells

RECORDED = Path(__file__).parents[2] / "fixtures" / "sqoop-cells.jsonl"


def test_the_cells_are_sqoops_except_where_it_loses_data(new_server, hbase):
    server = new_server(*cases.SERVER_OPTIONS)
    with server.connect() as db:
        cases.create_tables(db)
    assert cells.complaints(cells.load(RECORDED), cells.by_coldbase(server, hbase)) == []
