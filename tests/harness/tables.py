"""What there is to see of a table in the session's database."""


def status(db, table):
    [found] = db.records("SHOW TABLE STATUS WHERE name = %s", [table])
    return found


def names(db):
    return sorted(name for (name,) in db.rows("SHOW TABLES"))


def files(server, database):
    return sorted(
        path.name for path in (server.datadir / database).iterdir() if path.name != "db.opt"
    )


def order_digest(db):
    """Of order_line's rows, and of what its secondary index holds."""
    return db.checksum("order_line"), db.rows(
        "SELECT COUNT(*), SUM(CRC32(CONCAT_WS(',', customer_id, create_time, line_id)))"
        " FROM order_line FORCE INDEX (by_customer) WHERE customer_id > 0 OR customer_id IS NULL"
    )
