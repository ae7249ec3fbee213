"""Generates DDL. The generator's model of a table is updated only if the statement succeeds."""

import re
from collections.abc import Callable
from dataclasses import replace

from drivers.compare import column_types, inserts, partition_ddl, queries, triggers
from drivers.compare.column_types import Family
from drivers.compare.context import Context
from drivers.compare.layout import options_sql, table_options
from drivers.compare.schema import Column, Table
from drivers.compare.statement import Match
from sandbox.errors import SandboxError


def create(ctx: Context, table: Table) -> None:
    kind = "create temporary" if table.temporary else "create table"
    answer = ctx.run(kind, table.definition(), Match.CODE)
    if answer.error:
        raise SandboxError(f"both engines refuse {table.definition()}: {answer.message}")
    table.altered = table.unique_keys_altered = False
    _tier_if_possible(ctx, table)
    inserts.load(ctx, table, table.size)


def _tier_if_possible(ctx: Context, table: Table) -> None:
    if ctx.layout.tiered and table.primary and not table.tiered:
        ctx.mover.tier(table)


def _untier(ctx: Context, table: Table) -> None:
    """Brings every row back to InnoDB. `any_change` then tiers the table anew."""
    ctx.mover.untier(table)
    queries.audit(ctx, table)


def _alter(ctx: Context, table: Table, kind: str, change: str) -> bool:
    table.altered = True
    return ctx.run_ddl(f"alter {kind}", f"ALTER TABLE {table.name} {change}")


def _position_clause(ctx: Context, table: Table, column: Column) -> str:
    after = ctx.rng.choice([other for other in table.columns if other is not column])
    return ctx.rng.choice(["", "", " FIRST", f" AFTER {after.name}"])


def _free_column(ctx: Context, table: Table) -> Column | None:
    """Picks a column that no generated column, trigger or partition depends on."""
    needed = [table.tag, table.grp, *(column.source for column in table.columns)]
    columns = [column for column in table.columns if column not in needed]
    return ctx.rng.choice(columns) if columns else None


def _add_column(ctx: Context, table: Table) -> None:
    if len(table.columns) >= 11:
        return
    if ctx.chance(0.25):
        column, place = ctx.generator.generated_column(table), ""
    else:
        column = ctx.generator.column(table)
        place = _position_clause(ctx, table, column)
        # Without a default, the existing rows would get an empty string, which is not valid JSON or
        # geometry.
        if column.type.sql in ("JSON", "GEOMETRY") and not column.nullable:
            ctx.generator.give_default(column)
    if _alter(ctx, table, "add column", f"ADD COLUMN {column.definition()}{place}"):
        table.columns.append(column)


def _drop_column(ctx: Context, table: Table) -> None:
    column = _free_column(ctx, table)
    if table.primary and table.primary.columns == [column]:
        ctx.mover.untier(table)  # A tiered table must keep a primary key.
    if column is None or not _alter(ctx, table, "drop column", f"DROP COLUMN {column.name}"):
        return
    table.unique_keys_altered |= table.in_unique_key(column)
    table.columns.remove(column)
    for key in table.keys:
        key.parts = [part for part in key.parts if part.column is not column]
    table.keys = [key for key in table.keys if key.parts]


def _rename_column(ctx: Context, table: Table) -> None:
    column, name = _free_column(ctx, table), ctx.generator.name("c")
    if column and _alter(ctx, table, "rename column", f"RENAME COLUMN {column.name} TO {name}"):
        column.name = name


def _retyped(ctx: Context, table: Table, column: Column) -> Column:
    """Returns the column with another type of its family, or unchanged if its keys forbid that."""
    makers = {
        Family.INTEGER: column_types.integer,
        Family.TEXT: column_types.text,
        Family.BYTES: column_types.binary,
    }
    if column.type.family not in makers:
        return column
    kind = makers[column.type.family](ctx.rng)
    for part in (part for key in table.keys for part in key.parts if part.column is column):
        if part.prefix:
            fits = kind.shortest_prefix <= part.prefix < kind.length
        else:
            fits = kind.length <= 70 and not kind.large
        if not fits:
            return column
    return replace(column, type=kind, default=kind.edges[0] if column.default else "")


def _widened(column: Column) -> Column:
    """Returns the column with a longer VARCHAR or with one more label, if its type has room."""
    sql = column.type.sql
    if sql.startswith(("VARCHAR", "VARBINARY")):
        sql = re.sub(r"\d+", lambda length: str(int(length[0]) + 7), sql, count=1)
    elif sql.startswith("ENUM") or (sql.startswith("SET") and sql.count(",") < 63):
        sql = f"{sql.removesuffix(')')},'added{sql.count(',')}')"
    return replace(column, type=replace(column.type, sql=sql))


def _modify_column(ctx: Context, table: Table) -> None:
    column = _free_column(ctx, table)
    if column is None or column.source:
        return
    changed, roll = replace(column), ctx.rng.random()
    if roll < 0.35:
        changed = _retyped(ctx, table, column)
    elif roll < 0.55:
        changed = _widened(column)
    elif roll < 0.8 and not (table.primary and column in table.primary.columns):
        changed.nullable = not column.nullable
        if column.nullable:
            ctx.run("delete", f"DELETE FROM {table.name} WHERE {column.name} IS NULL")
    else:
        ctx.generator.give_default(changed)
        changed.invisible = ctx.chance(0.3)
    change = f"MODIFY {changed.definition()}{_position_clause(ctx, table, column)}"
    if _alter(ctx, table, "modify column", change):
        vars(column).update(vars(changed))
        table.unique_keys_altered |= table.in_unique_key(column)


def _add_index(ctx: Context, table: Table) -> None:
    if len(table.keys) >= 6:
        return
    primary = not table.primary and ctx.chance(0.4)
    key = ctx.generator.primary_key(table) if primary else ctx.generator.key(table)
    if _alter(ctx, table, "add index", f"ADD {key.definition()}"):
        table.keys.append(key)
        table.unique_keys_altered |= key.unique


def _drop_index(ctx: Context, table: Table) -> None:
    keys = [key for key in table.keys if table.serial not in key.columns]
    if table.temporary:  # See SchemaGenerator.primary_key.
        keys = [key for key in keys if not key.primary]
    if not keys:
        return
    key = ctx.rng.choice(keys)
    if key.primary:
        ctx.mover.untier(table)  # A tiered table must keep a primary key.
    if _alter(ctx, table, "drop index", f"DROP KEY {key.name}"):
        table.keys.remove(key)
        table.unique_keys_altered |= key.unique


def _rename_index(ctx: Context, table: Table) -> None:
    if keys := [key for key in table.keys if not key.primary]:
        key, name = ctx.rng.choice(keys), ctx.generator.name("k")
        if _alter(ctx, table, "rename index", f"RENAME KEY {key.name} TO {name}"):
            key.name = name


def _replace_index(ctx: Context, table: Table) -> None:
    """Several changes in one statement, with an old name for a new key."""
    if keys := [key for key in table.keys if table.serial not in key.columns]:
        old, generator = ctx.rng.choice(keys), ctx.generator
        new = generator.primary_key(table) if old.primary else generator.key(table)
        new.name = old.name
        if _alter(ctx, table, "replace index", f"DROP KEY {old.name}, ADD {new.definition()}"):
            table.keys[table.keys.index(old)] = new
            table.unique_keys_altered |= old.unique or new.unique


def _alter_table(ctx: Context, table: Table) -> None:
    changes = ["FORCE", "FORCE, ALGORITHM=COPY", f"COMMENT '{ctx.generator.name('note')}'"]
    if table.serial:
        changes += ["AUTO_INCREMENT = 1", f"AUTO_INCREMENT = {ctx.next_serial()}"]
    _alter(ctx, table, "table", ctx.rng.choice(changes))


def _change_layout(ctx: Context, table: Table) -> None:
    """Changes a table to PACKED, or to CELLS with newly drawn options."""
    options = {} if table.options and ctx.chance(0.3) else table_options(ctx.rng)
    terms = dict.fromkeys(table.options, "DEFAULT") | {"LAYOUT": "PACKED"} | options
    stripped = [] if options else [column for column in table.columns if column.options]
    changes = [f"MODIFY {replace(column, options={}).definition()}" for column in stripped]
    if _alter(ctx, table, "layout", ", ".join([*changes, f"COMMENT ''{options_sql(terms)}"])):
        table.options = options
        for column in stripped:
            column.options = {}
            table.unique_keys_altered |= table.in_unique_key(column)


def _rename(ctx: Context, table: Table) -> None:
    triggers.drop_all(ctx, table)  # A trigger's body may refer to the table by its old name.
    name = ctx.generator.name("t")
    forms = [f"RENAME TABLE {table.name} TO {name}", f"ALTER TABLE {table.name} RENAME TO {name}"]
    if ctx.run_ddl("rename table", ctx.rng.choice(forms)):
        table.name = name


def _truncate(ctx: Context, table: Table) -> None:
    ctx.run_ddl("truncate", f"TRUNCATE TABLE {table.name}")


def _recreate(ctx: Context, table: Table) -> None:
    ctx.run_ddl("drop table", f"DROP TABLE {table.name}")
    place = ctx.tables.index(table)
    successor = ctx.generator.table(table.size, may_be_temporary=place == 2)
    successor.name = table.name
    ctx.tables[place] = successor
    create(ctx, successor)


def _copy(ctx: Context, table: Table) -> None:
    names = ", ".join(column.name for column in table.columns)
    start = f"CREATE TABLE spare{options_sql(table.options)}"
    ctx.run("create from select", f"{start} AS SELECT {names} FROM {table.name}")
    ctx.run("select all", "SELECT * FROM spare")
    ctx.run_ddl("drop table", "DROP TABLE spare")


def _maintain(ctx: Context, table: Table) -> None:
    verb = ctx.rng.choice(["analyze", "optimize", "check"])
    ctx.run(verb, f"{verb.upper()} TABLE {table.name}", Match.VERDICT)
    # InnoDB optimizes by an ALTER, and any ALTER turns a short hashed key into an ordinary one.
    table.altered |= verb == "optimize"
    table.unique_keys_altered |= verb == "optimize" and table.hashed


_CHANGES: list[Callable[[Context, Table], None]] = [
    *[_add_column, _modify_column, _add_index, triggers.add] * 2,
    *[_maintain, partition_ddl.change] * 4,
    *(_drop_column, _rename_column, _drop_index, _rename_index, _replace_index),
    *(_alter_table, _rename, _truncate, _recreate, _copy),
]
_CHANGES_OF_CELLS = [*_CHANGES, *[_change_layout] * 8]
_CHANGES_OF_TIERED = [*_CHANGES, _untier]


def any_change(ctx: Context) -> None:
    place = ctx.rng.randrange(len(ctx.tables))
    changes = _CHANGES_OF_CELLS if ctx.layout.cells else _CHANGES
    ctx.rng.choice(_CHANGES_OF_TIERED if ctx.layout.tiered else changes)(ctx, ctx.tables[place])
    _tier_if_possible(ctx, ctx.tables[place])
    queries.audit(ctx, ctx.tables[place])
