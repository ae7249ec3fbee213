"""SELECT statements whose answer does not depend on the plan."""

from collections.abc import Callable

from drivers.compare import clauses
from drivers.compare.column_types import Family
from drivers.compare.context import Context
from drivers.compare.schema import Column, Key, Table
from drivers.compare.statement import Match

_FEW_ROWS = 50


def _listed(table: Table, expressions: list[str]) -> str:
    return ", ".join(expressions) if table.size <= _FEW_ROWS else clauses.digest(expressions)


def _limit(ctx: Context) -> str:
    return f"LIMIT {ctx.rng.choice(['1', '3', '10', '30', '2, 5', '20, 5'])}"


def _leading(ctx: Context, table: Table, key: Key | None) -> list[Column]:
    if key is None:
        return [ctx.rng.choice(clauses.sortable(table.columns))]
    return clauses.key_columns(table, key)[: ctx.rng.randint(1, 3)]


def _lookup(ctx: Context, table: Table, key: Key | None) -> None:
    rng = ctx.rng
    columns = ", ".join(clauses.shown(rng, table))
    where = clauses.lookup(rng, table, rng.choice(table.keys) if table.keys else key)
    ctx.run("select lookup", f"SELECT {columns} FROM {table.name} WHERE {where}")


def _range(ctx: Context, table: Table, key: Key | None) -> None:
    rng = ctx.rng
    columns = _listed(table, clauses.shown(rng, table))
    source, where = clauses.source(rng, table, key), clauses.key_range(rng, table, key)
    ctx.run("select range", f"SELECT {columns} FROM {source} WHERE {where}")


def _filter(ctx: Context, table: Table, _: Key | None) -> None:
    columns = _listed(table, clauses.shown(ctx.rng, table))
    where = clauses.condition(ctx.rng, table)
    ctx.run("select filter", f"SELECT {columns} FROM {table.name} WHERE {where}")


def _ordered_sql(ctx: Context, table: Table, key: Key | None, source: str) -> str:
    rng = ctx.rng
    columns = ", ".join(["tag", *clauses.shown(rng, table)])
    where = f" WHERE {clauses.key_range(rng, table, key)}" if ctx.chance(0.75) else ""
    order = clauses.total_order(rng, table, key if ctx.chance(0.85) else None)
    return f"SELECT {columns} FROM {source}{where} ORDER BY {order} {_limit(ctx)}"


def _ordered(ctx: Context, table: Table, key: Key | None) -> None:
    sql = _ordered_sql(ctx, table, key, clauses.source_to_sort(ctx.rng, table, key))
    ctx.run("select ordered", sql, Match.ORDER)


def locking(ctx: Context) -> None:
    table = ctx.table()
    key = clauses.any_key(ctx.rng, table)
    # InnoDB's partitions are merged out of order when the index has a virtual column.
    source = clauses.source_to_sort if table.partitioning else clauses.source
    sql = _ordered_sql(ctx, table, key, source(ctx.rng, table, key))
    lock = ctx.rng.choice(["FOR UPDATE", "FOR UPDATE", "LOCK IN SHARE MODE"])
    ctx.run("select locking", f"{sql} {lock}", Match.ORDER)


def _index_only(ctx: Context, table: Table, key: Key | None) -> None:
    rng = ctx.rng
    columns = clauses.key_columns(table, key) if key else [table.tag]
    listed = _listed(table, [column.shown() for column in columns])
    where = f" WHERE {clauses.key_range(rng, table, key)}" if ctx.chance(0.7) else ""
    ctx.run("select index only", f"SELECT {listed} FROM {clauses.source(rng, table, key)}{where}")


def _ordered_with_ties(ctx: Context, table: Table, key: Key | None) -> None:
    """Shows only what it sorts by, so the order of ties makes no difference."""
    rng = ctx.rng
    columns = _leading(ctx, table, key)
    backwards = ctx.chance(0.5)
    descending = [part.column for part in key.parts if part.descending] if key else []
    order = ", ".join(c.name + " DESC" * ((c in descending) != backwards) for c in columns)
    listed = ", ".join(column.canonical(column.name) for column in columns)
    source, where = clauses.source_to_sort(rng, table, key), clauses.key_range(rng, table, key)
    sql = f"SELECT {listed} FROM {source} WHERE {where} ORDER BY {order} {_limit(ctx)}"
    ctx.run("select ordered with ties", sql, Match.ORDER)


def _index_merge(ctx: Context, table: Table, key: Key | None) -> None:
    rng = ctx.rng
    keys = table.searchable
    if len(keys) < 2:
        _filter(ctx, table, key)
        return
    keys = rng.sample(keys, rng.randint(2, min(3, len(keys))))
    term = rng.choice([clauses.lookup, clauses.key_range])
    where = rng.choice([" OR ", " OR ", " AND "]).join(f"({term(rng, table, k)})" for k in keys)
    hint = f"FORCE INDEX ({', '.join(k.name for k in keys)})"
    columns = _listed(table, clauses.shown(rng, table))
    ctx.run("select index merge", f"SELECT {columns} FROM {table.name} {hint} WHERE {where}")


def _extremes(ctx: Context, column: Column) -> list[str]:
    # The server takes an ENUM's MIN and MAX by member number from an index, and otherwise as
    # strings. The answer would depend on the plan.
    if column.type.family is Family.CHOICE:
        return [f"COUNT({column.name})"]
    functions = ctx.rng.choice([["MIN"], ["MAX"], ["MIN", "MAX"]])
    # The MIN or MAX of a BIT column arrives as bytes if the plan has a temporary table, and
    # otherwise as digits. Adding 0 always gives digits.
    as_number = " + 0" if column.type.sql.startswith("BIT") else ""
    return [column.canonical(f"{function}({column.name}){as_number}") for function in functions]


def _min_max(ctx: Context, table: Table, key: Key | None) -> None:
    rng = ctx.rng
    *leading, last = _leading(ctx, table, key)
    terms = [f"{column.name} = {column.value(rng)}" for column in leading]
    if ctx.chance(0.4):
        terms.append(clauses.predicate(rng, last))
    where = f" WHERE {' AND '.join(terms)}" if terms else ""
    listed = ", ".join(_extremes(ctx, last))
    ctx.run("select min max", f"SELECT {listed} FROM {table.name}{where}")


def _grouped(ctx: Context, table: Table, key: Key | None) -> None:
    rng = ctx.rng
    columns = _leading(ctx, table, key)
    terms = []
    if len(columns) > 1 and ctx.chance(0.7):
        last = columns.pop()
        totals = _extremes(ctx, last)
        # One range only: with several, the server's loose scan repeats each group.
        if ctx.chance(0.3) and last.type.family is not Family.CHOICE:
            terms.append(f"{last.name} {rng.choice(['<', '<=', '>', '>='])} {last.value(rng)}")
    else:
        totals = ["COUNT(*)", rng.choice(["SUM(tag)", "MAX(tag)", "COUNT(DISTINCT grp)"])]
    listed = ", ".join([*(column.canonical(column.name) for column in columns), *totals])
    if ctx.chance(0.4):
        terms.append(clauses.predicate(rng, columns[0]))
    where = f" WHERE {' AND '.join(terms)}" if terms else ""
    groups = ", ".join(column.name for column in columns)
    sql = f"SELECT {listed} FROM {clauses.source_to_sort(rng, table, key)}{where} GROUP BY {groups}"
    ctx.run("select group by", sql)


def _totals(ctx: Context, table: Table, key: Key | None) -> None:
    """Selects aggregates of the kinds that are pushed down to the engine."""
    rng = ctx.rng
    totals = ["COUNT(*)"]
    for column in rng.choices(clauses.sortable(table.columns), k=rng.randint(0, 3)):
        exact = column.type.family is Family.INTEGER or column.type.sql.startswith("DECIMAL")
        # A sum that overflows depends on the order of the rows, which a move changes.
        if table.tiered and column.type.sql.startswith("DECIMAL(65"):
            exact = False
        if exact and ctx.chance(0.7):
            totals.append(f"SUM({column.name})")
        else:
            totals += rng.choice([[f"COUNT({column.name})"], _extremes(ctx, column)])
    groups = rng.sample(clauses.sortable(table.columns), rng.choice([0, 0, 1, 1, 2]))
    listed = ", ".join([*(column.canonical(column.name) for column in groups), *totals])
    sql = f"SELECT {listed} FROM {clauses.source_to_sort(rng, table, key)}"
    if ctx.chance(0.6):
        sql += f" WHERE {clauses.condition(rng, table)}"
    if groups:
        sql += f" GROUP BY {', '.join(column.name for column in groups)}"
    ctx.run("select totals", sql)


def _distinct(ctx: Context, table: Table, key: Key | None) -> None:
    rng = ctx.rng
    columns = _leading(ctx, table, key)
    names = ", ".join(column.name for column in columns)
    rest = clauses.source(rng, table, key)
    if ctx.chance(0.4):
        rest += f" WHERE {clauses.predicate(rng, rng.choice(columns))}"
    if ctx.chance(0.3):
        ctx.run("select distinct", f"SELECT COUNT(DISTINCT {names}) FROM {rest}")
    else:
        listed = _listed(table, [column.canonical(column.name) for column in columns])
        ctx.run("select distinct", f"SELECT {listed} FROM (SELECT DISTINCT {names} FROM {rest}) d")


def _join(ctx: Context, table: Table, _: Key | None) -> None:
    rng = ctx.rng
    other = ctx.join_partner(table)
    ours, theirs = clauses.join_columns(rng, table, other)
    key = next((key for key in other.searchable if key.columns[0] is theirs), None)
    join = rng.choice(["JOIN", "STRAIGHT_JOIN", "LEFT JOIN"])
    on = f"b.{theirs.name} {rng.choice(['=', '=', '=', '=', '<=>'])} a.{ours.name}"
    if ctx.chance(0.3):
        on += f" AND {clauses.condition(rng, other, 'b.')}"
    listed = clauses.digest(["a.tag", "b.tag", *clauses.shown(rng, other, "b.")])
    tables = f"{table.name} a {join} {clauses.source(rng, other, key, 'b')} ON {on}"
    where = clauses.narrow_condition(rng, table, "a.")
    ctx.run("select join", f"SELECT {listed} FROM {tables} WHERE {where}")


def subquery(ctx: Context, table: Table, other: Table, alias: str) -> str:
    """A condition on `table` that reads `other`."""
    rng = ctx.rng
    ours, theirs = clauses.join_columns(rng, table, other)
    outer, inner = alias + ours.name, f"s.{theirs.name}"
    rest = f"FROM {other.name} s WHERE {clauses.condition(rng, other, 's.')}"
    negation = rng.choice(["", "", "NOT "])
    # If MariaDB reads the subquery of a NOT IN by an index on a prefix, InnoDB's answer lacks rows.
    by_prefix = any(p.prefix and p.column is theirs for key in other.keys for p in key.parts)
    return rng.choice(
        [
            f"{outer} {'' if by_prefix else negation}IN (SELECT {inner} {rest})",
            f"{negation}EXISTS (SELECT 1 {rest} AND {inner} = {outer})",
            f"{alias}grp > (SELECT COUNT(*) {rest} AND {inner} = {outer})",
        ]
    )


def _nested(ctx: Context, table: Table, _: Key | None) -> None:
    where = clauses.narrow_condition(ctx.rng, table, "a.")
    where += f" AND {subquery(ctx, table, ctx.join_partner(table), 'a.')}"
    ctx.run(
        "select subquery", f"SELECT {_listed(table, ['a.tag'])} FROM {table.name} a WHERE {where}"
    )


def _union(ctx: Context, table: Table, _: Key | None) -> None:
    arms = [
        f"SELECT tag, grp FROM {t.name} WHERE {clauses.narrow_condition(ctx.rng, t)}"
        for t in (table, ctx.join_partner(table))
    ]
    operator = ctx.rng.choice([" UNION ", " UNION ALL ", " EXCEPT "])
    ctx.run("select union", operator.join(arms) + " ORDER BY 1, 2 LIMIT 30", Match.ORDER)


def compare_all_rows(ctx: Context, table: Table) -> int:
    """Compares all rows, and returns how many there are."""
    listed = ", ".join(column.shown() for column in table.columns)
    return len(ctx.run("select all", f"SELECT {listed} FROM {table.name} USE INDEX ()").rows)


def audit(ctx: Context, table: Table) -> None:
    """Compares all rows, and every entry of every index."""
    compare_all_rows(ctx, table)
    for key in table.searchable:
        listed = clauses.digest([column.name for column in clauses.key_columns(table, key)])
        ctx.run("select index only", f"SELECT {listed} FROM {table.name} FORCE INDEX ({key.name})")
    if table.serial:
        ctx.run("select by serial", f"SELECT tag FROM {table.name} ORDER BY serial", Match.ORDER)
    # CHECKSUM TABLE does not read generated columns, yet sums whatever lies in their place.
    elif not table.hashed and not any(column.source for column in table.columns):
        ctx.run("checksum", f"CHECKSUM TABLE {table.name}", Match.VERDICT)


_QUERIES: list[Callable[[Context, Table, Key | None], None]] = [
    *[_lookup, _ordered] * 4,
    *[_range, _index_only, _min_max, _totals] * 2,
    *(_filter, _ordered_with_ties, _index_merge, _grouped, _distinct, _join, _nested, _union),
]


def any_query(ctx: Context) -> None:
    table = ctx.table()
    ctx.rng.choice(_QUERIES)(ctx, table, clauses.any_key(ctx.rng, table))
