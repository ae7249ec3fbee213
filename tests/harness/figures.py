"""Reads the engine's status counters and its tables in information_schema."""

from contextlib import contextmanager


def counters(db):
    """The status counters, by their names without `Hbase_`."""
    rows = db.rows(r"SHOW GLOBAL STATUS LIKE 'Hbase\_%'")
    return {name.removeprefix("Hbase_"): int(value) for name, value in rows if value.isdigit()}


def store_problem(db):
    """Why the server may not change its store. Empty if it may."""
    return db.rows("SHOW GLOBAL STATUS LIKE 'Hbase_store_problem'")[0][1]


@contextmanager
def growth(db):
    """Gives a dict, which after the block holds how much each counter grew in it."""
    before, grown = counters(db), {}
    yield grown
    grown.update({name: value - before[name] for name, value in counters(db).items()})


def engine_status(db):
    [(_, _, text)] = db.rows("SHOW ENGINE HBASE STATUS")
    return dict(line.split(": ", 1) for line in text.splitlines())


def stored_tables(db):
    """What the store holds for the session's database."""
    return db.records(
        "SELECT * FROM information_schema.hbase_tables WHERE table_schema = DATABASE()"
        " ORDER BY table_name, partition_name"
    )
