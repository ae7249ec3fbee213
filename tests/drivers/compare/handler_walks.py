"""HANDLER statements."""

from drivers.compare import clauses
from drivers.compare.context import Context
from drivers.compare.schema import Table
from drivers.compare.statement import Match


def _has_defined_walks(table: Table) -> bool:
    # Without a primary key, nothing fixes the order of equal entries.
    ties = table.primary is None
    # HANDLER shows `serial`, and a key's hash or not, depending on how the table was last used.
    hidden_columns = table.serial is not None or table.hashed
    # The server's merge of partitions cannot turn round, and a walk backwards can crash InnoDB.
    return not (ties or hidden_columns or table.partitioning)


def walk(ctx: Context) -> None:
    """Steps forwards and backwards in an index.

    The walk stops at either end of the index, because the result of a further step is undefined.
    """
    rng = ctx.rng
    table = ctx.table()
    key = clauses.any_key(rng, table)
    # A tiered table refuses HANDLER.
    if key is None or table.tiered or not _has_defined_walks(table):
        return
    columns = key.columns[: rng.randint(1, len(key.parts))]
    values = ", ".join(column.value(rng) for column in columns)
    step = rng.choice(
        ["FIRST", "LAST", *(f"{op} ({values})" for op in ("=", "<", "<=", ">", ">="))]
    )
    ctx.run("handler open", f"HANDLER {table.name} OPEN AS h")
    for _ in range(rng.randint(1, 6)):
        limit = rng.choice([1, 1, 2, 5])
        sql = f"HANDLER h READ {key.name} {step} LIMIT {limit}"
        if len(ctx.run("handler read", sql, Match.ORDER).rows) < limit:
            break
        step = rng.choice(["NEXT", "PREV"])
    ctx.run("handler close", "HANDLER h CLOSE")
