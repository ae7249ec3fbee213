"""Generates UPDATE and DELETE statements.

The engines may visit rows in different orders, so a statement without ORDER BY must have the same
result in every order.
"""

from collections.abc import Callable

from drivers.compare import clauses, inserts, queries
from drivers.compare.column_types import Family
from drivers.compare.context import Context
from drivers.compare.schema import GROUPS, Column, Table


def _step(table: Table, column: Column, alias: str) -> str:
    """Returns an expression that changes the column's value and cannot overflow.

    It mostly adds one, so that a row which is updated twice ends with a different value.
    """
    name = alias + column.name
    if column is table.grp:
        return f"({name} + 1) % {GROUPS}"
    return f"IF({name} < 100, {name} + 1, {name} DIV 2)"


def _assignments(
    ctx: Context, table: Table, ordered: bool, alias: str = "", joined_by: Column | None = None
) -> str:
    """Returns a SET list.

    Setting a unique column to a constant collides either in every row order or in none.
    Incrementing a unique column may collide in only some orders, so that needs an `ordered`
    statement.
    """
    rng = ctx.rng
    # The server updates a join's first table while it reads, and some plans then join by the new
    # value. So the join column is never assigned.
    barred = [joined_by, joined_by.source] if joined_by else []
    if table.partitioning and not ordered:
        # Changing `grp` could give one row no partition and another row a duplicate key, and the
        # error would depend on which row came first.
        barred.append(table.grp)
        # After a statement that needed no partition, InnoDB's scan to update its key misses rows.
        barred += [column for column in table.columns if table.in_unique_key(column)]
    columns = [column for column in table.writable if column not in barred]
    terms = []
    for column in rng.sample(columns, min(len(columns), rng.choice([1, 1, 2, 3]))):
        counts = column.type.family is Family.INTEGER and ctx.chance(0.6)
        if counts and (ordered or not table.in_unique_key(column)):
            value = _step(table, column, alias)
        else:
            value = column.value_or_null(rng)
        terms.append(f"{alias}{column.name} = {value}")
    return ", ".join(terms) or f"{alias}tag = {alias}tag"


def _where(ctx: Context, table: Table) -> str:
    where = clauses.narrow_condition(ctx.rng, table)
    if ctx.chance(0.1):
        where += f" AND {queries.subquery(ctx, table, ctx.join_partner(table), f'{table.name}.')}"
    return where


def _first_rows(ctx: Context, table: Table, most: int) -> str:
    if table.partitioning:
        # This read undoes the effect of a statement that needed no partition; see `_assignments`.
        # It mends only one handle of the table, so the mover must not take that one meanwhile.
        ctx.mover.rest(statements=2)
        ctx.run("select totals", f"SELECT COUNT(*) FROM {table.name}")
    key = clauses.any_key(ctx.rng, table)
    where = clauses.key_range(ctx.rng, table, key)
    order = clauses.total_order(ctx.rng, table, key)
    return f"WHERE {where} ORDER BY {order} LIMIT {ctx.rng.choice([1, 1, 2, most])}"


def _update(ctx: Context, table: Table) -> None:
    source = clauses.source(ctx.rng, table, clauses.any_key(ctx.rng, table))
    where = clauses.condition(ctx.rng, table) if ctx.chance(0.1) else _where(ctx, table)
    ctx.run("update", f"UPDATE {source} SET {_assignments(ctx, table, False)} WHERE {where}")


def _update_in_order(ctx: Context, table: Table) -> None:
    if table.serial and ctx.chance(0.05):
        sql = f"UPDATE {table.name} SET serial = {ctx.next_serial()} ORDER BY tag LIMIT 1"
        ctx.run("update of serial", sql)
        return
    kind = "update ignore" if ctx.chance(0.3) else "update"
    rest = f"SET {_assignments(ctx, table, True)} {_first_rows(ctx, table, 12)}"
    ctx.run(f"{kind} in order", f"{kind.upper()} {table.name} {rest}")


def _delete(ctx: Context, table: Table) -> None:
    if ctx.chance(0.01):
        ctx.run("delete all", f"DELETE FROM {table.name}")
        inserts.load(ctx, table, table.size)
        return
    returning = ""
    if ctx.chance(0.2):
        returning = f" RETURNING {', '.join(clauses.shown(ctx.rng, table))}"
    ctx.run("delete", f"DELETE FROM {table.name} WHERE {_where(ctx, table)}{returning}")


def _delete_in_order(ctx: Context, table: Table) -> None:
    ctx.run("delete in order", f"DELETE FROM {table.name} {_first_rows(ctx, table, 5)}")


def _change_joined(ctx: Context, table: Table) -> None:
    """Updates or deletes through a join.

    A row may join with several others in any order, so no new value comes from the other table.
    """
    rng = ctx.rng
    other = rng.choice([other for other in ctx.reachable() if other is not table])
    ours, theirs = clauses.join_columns(rng, table, other)
    join = rng.choice(["JOIN", "JOIN", "STRAIGHT_JOIN", "LEFT JOIN"])
    tables = f"{table.name} a {join} {other.name} b ON b.{theirs.name} = a.{ours.name}"
    where = clauses.narrow_condition(rng, table, "a.")
    targets = rng.choice([["a"], ["b"], ["a", "b"]])
    if ctx.chance(0.7):
        sides = {"a": (table, False, "a.", ours), "b": (other, False, "b.", theirs)}
        terms = ", ".join(_assignments(ctx, *sides[name]) for name in targets)
        ctx.run("update joined", f"UPDATE {tables} SET {terms} WHERE {where}")
    else:
        ctx.run("delete joined", f"DELETE {', '.join(targets)} FROM {tables} WHERE {where}")


_CHANGES: list[Callable[[Context, Table], None]] = [
    *[inserts.insert_values] * 9,
    *[_update, _update_in_order] * 3,
    *(inserts.insert_select, _delete, _delete_in_order, _change_joined),
]


def any_change(ctx: Context) -> None:
    ctx.rng.choice(_CHANGES)(ctx, ctx.table())


def restore_size(ctx: Context, table: Table) -> None:
    rows = queries.compare_all_rows(ctx, table)
    if rows < table.size * 0.7:
        inserts.load(ctx, table, table.size - rows)
    elif rows > table.size * 1.5:
        sql = f"DELETE FROM {table.name} ORDER BY CRC32(tag), tag LIMIT {rows - table.size}"
        ctx.run("delete in order", sql)
