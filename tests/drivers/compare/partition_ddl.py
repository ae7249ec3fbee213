"""Statements that change a table's partitions."""

from drivers.compare import queries
from drivers.compare.context import Context
from drivers.compare.schema import GROUPS, Partitioning, Table


def _alter(ctx: Context, table: Table, verb: str, rest: str) -> bool:
    sql = f"ALTER TABLE {table.name} {verb.upper()} PARTITION {rest}"
    return ctx.run_ddl(f"partition {verb}", sql)


def _repartition(ctx: Context, table: Table) -> None:
    if table.partitioning and ctx.chance(0.3):
        if ctx.run_ddl("partition remove", f"ALTER TABLE {table.name} REMOVE PARTITIONING"):
            table.partitioning = None
    elif table.can_be_partitioned:
        chosen = ctx.generator.partitioning()
        if ctx.run_ddl("partition by", f"ALTER TABLE {table.name} {chosen.definition()}"):
            table.partitioning = chosen


def _exchange(ctx: Context, table: Table, name: str) -> None:
    ctx.run_ddl("create like", f"CREATE TABLE spare LIKE {table.name}")
    ctx.run_ddl("partition remove", "ALTER TABLE spare REMOVE PARTITIONING")
    for _ in range(ctx.rng.randint(1, 2)):
        ctx.mover.keep_hot(table, name)  # A partition with cold rows is refused.
        _alter(ctx, table, "exchange", f"{name} WITH TABLE spare")
        ctx.run("select all", "SELECT * FROM spare")
        queries.compare_all_rows(ctx, table)
    ctx.run_ddl("drop table", "DROP TABLE spare")


def _resize_hash(ctx: Context, table: Table, layout: Partitioning) -> None:
    if len(layout.groups) > 2:
        if _alter(ctx, table, "coalesce", "1"):
            layout.groups.pop()
    elif _alter(ctx, table, "add", "PARTITIONS 2"):
        layout.groups += [[], []]


def _add_or_drop(ctx: Context, table: Table, layout: Partitioning) -> None:
    missing = sorted(set(range(GROUPS)).difference(*layout.groups))
    if missing:
        if _alter(ctx, table, "add", layout.listed([missing])):
            layout.groups.append(missing)
    elif _alter(ctx, table, "drop", layout.names()[-1]):
        layout.groups.pop()


def _reorganize(ctx: Context, table: Table, layout: Partitioning) -> None:
    start = ctx.rng.randrange(len(layout.groups))
    old = slice(start, start + ctx.rng.randint(1, 2))
    numbers = [number for group in layout.groups[old] for number in group]
    cut = ctx.rng.randrange(len(numbers))
    new = [group for group in (numbers[:cut], numbers[cut:]) if group]
    if _alter(
        ctx, table, "reorganize", f"{', '.join(layout.names()[old])} INTO {layout.listed(new)}"
    ):
        layout.groups[old] = new


def change(ctx: Context, table: Table) -> None:
    layout, roll = table.partitioning, ctx.rng.random()
    if layout is None or roll < 0.15:
        _repartition(ctx, table)
        return
    # InnoDB cannot open a table whose old and new partitions hold its unique keys in other orders.
    if table.unique_keys_altered and sum(k.unique and not k.primary for k in table.keys) > 1:
        ctx.run_ddl("alter table", f"ALTER TABLE {table.name} FORCE, ALGORITHM=COPY")
    if roll < 0.3:
        _alter(ctx, table, "truncate", ctx.rng.choice(layout.names()))
    elif roll < 0.35:
        _alter(ctx, table, "rebuild", ctx.rng.choice(layout.names()))
    elif roll < 0.5:
        _exchange(ctx, table, ctx.rng.choice(layout.names()))
    elif layout.method not in ("RANGE", "LIST"):
        _resize_hash(ctx, table, layout)
    elif roll < 0.75:
        _add_or_drop(ctx, table, layout)
    else:
        _reorganize(ctx, table, layout)
