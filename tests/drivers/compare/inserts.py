"""INSERT and REPLACE. Rows always arrive in a fixed order."""

from drivers.compare import clauses
from drivers.compare.column_types import Family
from drivers.compare.scene import Scene
from drivers.compare.schema import Column, Table
from drivers.compare.statement import Match


def _form(scene: Scene, table: Table) -> tuple[str, str, str]:
    """The kind of statement, its first words and its last."""
    rng = scene.rng
    roll = rng.random()
    if roll < 0.4:
        return "insert", "INSERT", ""
    # Which duplicate is met first follows the order in which InnoDB happened to build the indexes.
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


def _value(scene: Scene, column: Column) -> str:
    """Now and then, one that does not fit."""
    if scene.chance(0.99):
        return column.value_or_null(scene.rng)
    if column.default:
        return "DEFAULT"
    if column.type.family is Family.INTEGER and column.name != "grp":
        return "1e30"
    return "NULL"


def _may_be_left_out(table: Table, column: Column) -> bool:
    # After an ALTER, a temporary table of any engine no longer fills in its computed defaults.
    forgotten = table.temporary and table.altered and column.has_computed_default
    return bool(column.default) and not forgotten


def insert_values(scene: Scene, table: Table) -> None:
    rng = scene.rng
    kind, start, end = _form(scene, table)
    columns = [c for c in table.writable if not _may_be_left_out(table, c) or scene.chance(0.8)]
    count = rng.choice([1, 1, 1, 1, 2, 3, 6])
    first = scene.take_tags(count)
    names = ["tag", *(column.name for column in columns)]
    rows = [[str(first + n), *(_value(scene, c) for c in columns)] for n in range(count)]
    jumps = table.serial is not None and scene.chance(0.05)
    if jumps:
        names.append("serial")
        for row in rows:
            row.append(rng.choice(["NULL", "0", str(scene.next_serial())]))
    listed = ", ".join(f"({', '.join(row)})" for row in rows)
    sql = f"{start} INTO {table.name} ({', '.join(names)}) VALUES {listed}{end}"
    if not scene.run(kind, sql).error and table.serial and kind == "insert" and not jumps:
        sql = f"SELECT tag FROM {table.name} WHERE serial >= LAST_INSERT_ID() ORDER BY serial"
        scene.run("select by serial", sql, Match.ORDER)


def insert_select(scene: Scene, table: Table) -> None:
    rng = scene.rng
    origin = scene.table()
    kind, start, end = _form(scene, table)
    count = rng.choice([2, 5, 20])
    values = [f"{scene.take_tags(count) - 1} + ROW_NUMBER() OVER (ORDER BY o.tag)"]
    for column in table.writable:
        alike = [c for c in origin.columns if c.type.sql == column.type.sql]
        copied = alike and scene.chance(0.8)
        values.append(f"o.{rng.choice(alike).name}" if copied else column.value(rng))
    names = ", ".join(["tag", *(column.name for column in table.writable)])
    rows = f"FROM {origin.name} o WHERE {clauses.condition(rng, origin, 'o.')}"
    select = f"SELECT {', '.join(values)} {rows} ORDER BY o.tag LIMIT {count}"
    scene.run(f"{kind} from select", f"{start} INTO {table.name} ({names}) {select}{end}")


def load(scene: Scene, table: Table, count: int) -> None:
    """Adds up to `count` rows in one statement. A plain INSERT comes first, for the bulk path."""
    rng = scene.rng
    values = [f"{scene.take_tags(count) - 1} + seq"]
    for column in table.writable:
        salt = rng.randrange(1000)
        numbers = [f"(seq + {salt})", f"CRC32(seq + {salt})", f"(seq DIV 8 + {salt})"]
        number = numbers[0] if table.in_unique_key(column) else rng.choice(numbers)
        value = column.type.series.format(n=f"({number} % {column.spread})")
        values.append(f"IF(seq % 7 = {salt % 7}, NULL, {value})" if column.nullable else value)
    names = ", ".join(["tag", *(column.name for column in table.writable)])
    rest = (
        f"INTO {table.name} ({names}) SELECT {', '.join(values)} FROM seq_1_to_{count} ORDER BY seq"
    )
    if scene.run("load", f"INSERT {rest}").error:
        scene.run("load ignore", f"INSERT IGNORE {rest}")
