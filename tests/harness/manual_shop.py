"""The tables that the manual's examples and procedures are tried on."""

from sandbox.command import Coldbase


def ids(db, table):
    return sorted(row[0] for row in db.rows(f"SELECT * FROM {table}"))


def make_orders(db, table="orders", options=""):
    """1 and 2 are done, and 2 and 3 are user 7's."""
    db.run(f"CREATE TABLE {table} (id INT PRIMARY KEY, user_id INT, status TEXT) {options}")
    db.run(f"INSERT INTO {table} VALUES (1, 6, 'done'), (2, 7, 'done'), (3, 7, 'open')")


def make_shop(server):
    """Makes the tables that the backup page and the runbook use. Orders 1 and 2 are cold."""
    with server.connect() as db:
        db.run("CREATE DATABASE shop")
        make_orders(db, "shop.orders")
        make_orders(db, "shop.order_line", "ENGINE=HBASE")
    command(server).run("archive", "shop.orders", "--where=id <= 2", "--execute")


def command(server):
    return Coldbase(server.directory / "client.cnf")
