"""The procedures that the manual gives in prose work as they are described."""

from harness import store_command
from harness.copies import copy_of
from harness.manual_shop import command, ids, make_orders, make_shop
from harness.server import unique_name


def test_a_clone_that_is_given_its_own_tables_leaves_the_original_alone(new_server, hbase):
    """Follows "Keeping a copy beside the original" in failover.md."""
    original = new_server(hbase_uri=hbase.uri)
    make_shop(original)
    original.stop()
    clone = copy_of(original, new_server)
    original.start()
    clone.namespace = unique_name("test")
    source, target = store_command.of(original, "from"), store_command.of(clone, "to")
    store_command.run("copy", *source, *target, "--execute")
    clone.restart(f"--hbase-namespace={clone.namespace}")
    command(clone).run("restore", "shop.orders", "--where=id = 1", "--execute")
    for server, cold in ((clone, [2]), (original, [1, 2])):
        with server.connect("shop") as db:
            assert (ids(db, "orders_cold"), ids(db, "orders_all")) == (cold, [1, 2, 3])


def test_a_dropped_database_gets_its_cold_rows_back(new_server):
    """Follows "I dropped a table by mistake" in runbook.md."""
    server = new_server()
    make_shop(server)
    with server.connect() as db:
        db.run("DROP DATABASE shop")
        for table in ("order_line", "orders_cold", "coldbase_owners"):
            command(server).run("undrop", f"shop.{table}", "--execute")
        make_orders(db, "shop.orders")
        db.run("DELETE FROM shop.orders WHERE id = 1")
        command(server).run("takeover", "--execute")
        assert ids(db, "shop.orders_all") == [1, 2, 3]
    command(server).run("verify", "shop.orders")
