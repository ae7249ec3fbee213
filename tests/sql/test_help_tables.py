"""HELP reads its tables without the steps that the optimizer takes for a query."""


def test_help_finds_a_topic_in_an_hbase_table(new_server):
    with new_server().connect("mysql") as db:
        db.run("INSERT INTO help_topic VALUES (1, 'thaw', 1, 'Melts.', '', '')")
        db.run("INSERT INTO help_topic VALUES (2, 'freeze', 1, 'Cools.', '', '')")
        db.run("SET sql_mode = ''")
        for engine in ("InnoDB", "HBASE"):
            db.run(f"ALTER TABLE help_topic ENGINE={engine}")
            assert db.rows("HELP 'thaw'") == [("thaw", "Melts.", "")], engine
