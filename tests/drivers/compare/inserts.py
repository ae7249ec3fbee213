"""INSERT and REPLACE. Rows always arrive in a fixed order."""

from drivers.compare import clauses
from drivers.compare.column_types import Family
from drivers.compare.context import Context
from drivers.compare.schema import Column, Table
from drivers.compare.statement import Match


def _form(ctx: Context, table: Table) -> tuple[str, str, str]:
    """Picks a form of insert. Returns its kind, the words before INTO, and any closing clause."""
    rng = ctx.rng
    roll = rng.random()
    if roll < 0.4:
        return "insert", "INSERT", ""
    # If a row collides in two unique keys, InnoDB finds first the key whose index it happened to
    # build first. After an ALTER that order is unknown, so only INSERT IGNORE is safe.
    if roll < 0.6 or (table.unique_keys_altered and sum(key.unique for key in table.keys) > 1):
        return "insert ignore", "INSERT IGNORE", ""
    if roll < 0.8:
        return "replace", "REPLACE", ""
    column = rng.choice(table.writable)
    value = rng.choice([f"VALUES({column.name})", column.value_or_null(rng)])
    return (
        "insert or update",
        "INSERT",
        f" ON DUPLICATE KEY UPDATE {table.name}.{column.name} = {value}",
    )


def _value(ctx: Context, column: Column) -> str:
    """Returns a value for the column. Now and then the value does not fit, to provoke an error."""
    if ctx.chance(0.99):
        return column.value_or_null(ctx.rng)
    if column.default:
        return "DEFAULT"
    if column.type.family is Family.INTEGER and column.name != "grp":
        return "1e30"
    return "NULL"


def _may_be_left_out(table: Table, column: Column) -> bool:
    # After an ALTER, a temporary table of any engine no longer fills in its computed defaults.
    forgotten = table.temporary and table.altered and column.has_computed_default
    return bool(column.default) and not forgotten


def insert_values(ctx: Context, table: Table) -> None:
    rng = ctx.rng
    kind, start, end = _form(ctx, table)
    columns = [c for c in table.writable if not _may_be_left_out(table, c) or ctx.chance(0.8)]
    count = rng.choice([1, 1, 1, 1, 2, 3, 6])
    first = ctx.take_tags(count)
    names = ["tag", *(column.name for column in columns)]
    rows = [[str(first + n), *(_value(ctx, c) for c in columns)] for n in range(count)]
    jumps = table.serial is not None and ctx.chance(0.05)
    if jumps:
        names.append("serial")
        for row in rows:
            row.append(rng.choice(["NULL", "0", str(ctx.next_serial())]))
    listed = ", ".join(f"({', '.join(row)})" for row in rows)
    sql = f"{start} INTO {table.name} ({', '.join(names)}) VALUES {listed}{end}"
    if not ctx.run(kind, sql).error and table.serial and kind == "insert" and not jumps:
        sql = f"SELECT tag FROM {table.name} WHERE serial >= LAST_INSERT_ID() ORDER BY serial"
        ctx.run("select by serial", sql, Match.ORDER)


def insert_select(ctx: Context, table: Table) -> None:
    rng = ctx.rng
    origin = ctx.table()
    kind, start, end = _form(ctx, table)
    count = rng.choice([2, 5, 20])
    values = [f"{ctx.take_tags(count) - 1} + ROW_NUMBER() OVER (ORDER BY o.tag)"]
    for column in table.writable:
        alike = [c for c in origin.columns if c.type.sql == column.type.sql]
        copied = alike and ctx.chance(0.8)
        values.append(f"o.{rng.choice(alike).name}" if copied else column.value(rng))
    names = ", ".join(["tag", *(column.name for column in table.writable)])
    rows = f"FROM {origin.name} o WHERE {clauses.condition(rng, origin, 'o.')}"
    select = f"SELECT {', '.join(values)} {rows} ORDER BY o.tag LIMIT {count}"
    ctx.run(f"{kind} from select", f"{start} INTO {table.name} ({names}) {select}{end}")


def load(ctx: Context, table: Table, count: int) -> None:
    """Adds up to `count` rows in one statement. A plain INSERT comes first, for the bulk path."""
    rng = ctx.rng
    values = [f"{ctx.take_tags(count) - 1} + seq"]
    for column in table.writable:
        salt = rng.randrange(1000)
        numbers = [f"(seq + {salt})", f"CRC32(seq + {salt})", f"(seq DIV 8 + {salt})"]
        number = numbers[0] if table.in_unique_key(column) else rng.choice(numbers)
        value = column.type.series.format(n=f"({number} % {column.cardinality})")
        values.append(f"IF(seq % 7 = {salt % 7}, NULL, {value})" if column.nullable else value)
    names = ", ".join(["tag", *(column.name for column in table.writable)])
    rest = (
        f"INTO {table.name} ({names}) SELECT {', '.join(values)} FROM seq_1_to_{count} ORDER BY seq"
    )
    if ctx.run("load", f"INSERT {rest}").error:
        ctx.run("load ignore", f"INSERT IGNORE {rest}")
