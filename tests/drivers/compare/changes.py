"""UPDATE and DELETE. Those without ORDER BY end the same way in whatever order rows are met."""

from collections.abc import Callable

from drivers.compare import clauses, inserts, queries
from drivers.compare.column_types import Family
from drivers.compare.scene import Scene
from drivers.compare.schema import GROUPS, Column, Table


def _step(table: Table, column: Column, alias: str) -> str:
    """Mostly upwards, so that a row which is met twice shows it. It cannot overflow."""
    name = alias + column.name
    if column is table.grp:
        return f"({name} + 1) % {GROUPS}"
    return f"IF({name} < 100, {name} + 1, {name} DIV 2)"


def _assignments(
    scene: Scene, table: Table, ordered: bool, alias: str = "", joined_by: Column | None = None
) -> str:
    """One value for a unique column collides in any order or in none. Counting up may not."""
    rng = scene.rng
    # The server changes a join's first table as it goes, and some plans then join by the new value.
    barred = [joined_by, joined_by.source] if joined_by else []
    if table.partitioning and not ordered:
        # A row with no partition and a duplicate could each be met first.
        barred.append(table.grp)
        # After a statement that needed no partition, InnoDB's scan to update its key misses rows.
        barred += [column for column in table.columns if table.in_unique_key(column)]
    columns = [column for column in table.writable if column not in barred]
    terms = []
    for column in rng.sample(columns, min(len(columns), rng.choice([1, 1, 2, 3]))):
        counts = column.type.family is Family.INTEGER and scene.chance(0.6)
        if counts and (ordered or not table.in_unique_key(column)):
            value = _step(table, column, alias)
        else:
            value = column.value_or_null(rng)
        terms.append(f"{alias}{column.name} = {value}")
    return ", ".join(terms) or f"{alias}tag = {alias}tag"


def _where(scene: Scene, table: Table) -> str:
    where = clauses.narrow_condition(scene.rng, table)
    if scene.chance(0.1):
        where += f" AND {queries.subquery(scene, table, scene.partner(table), f'{table.name}.')}"
    return where


def _first_rows(scene: Scene, table: Table, most: int) -> str:
    key = clauses.any_key(scene.rng, table)
    where = clauses.key_range(scene.rng, table, key)
    order = clauses.total_order(scene.rng, table, key)
    return f"WHERE {where} ORDER BY {order} LIMIT {scene.rng.choice([1, 1, 2, most])}"


def _update(scene: Scene, table: Table) -> None:
    source = clauses.source(scene.rng, table, clauses.any_key(scene.rng, table))
    where = clauses.condition(scene.rng, table) if scene.chance(0.1) else _where(scene, table)
    scene.run("update", f"UPDATE {source} SET {_assignments(scene, table, False)} WHERE {where}")


def _update_in_order(scene: Scene, table: Table) -> None:
    if table.serial and scene.chance(0.05):
        sql = f"UPDATE {table.name} SET serial = {scene.next_serial()} ORDER BY tag LIMIT 1"
        scene.run("update of serial", sql)
        return
    kind = "update ignore" if scene.chance(0.3) else "update"
    rest = f"SET {_assignments(scene, table, True)} {_first_rows(scene, table, 12)}"
    scene.run(f"{kind} in order", f"{kind.upper()} {table.name} {rest}")


def _delete(scene: Scene, table: Table) -> None:
    if scene.chance(0.01):
        scene.run("delete all", f"DELETE FROM {table.name}")
        inserts.load(scene, table, table.size)
        return
    returning = ""
    if scene.chance(0.2):
        returning = f" RETURNING {', '.join(clauses.shown(scene.rng, table))}"
    scene.run("delete", f"DELETE FROM {table.name} WHERE {_where(scene, table)}{returning}")


def _delete_in_order(scene: Scene, table: Table) -> None:
    scene.run("delete in order", f"DELETE FROM {table.name} {_first_rows(scene, table, 5)}")


def _change_joined(scene: Scene, table: Table) -> None:
    """A row may have several partners, so it takes no value from them."""
    rng = scene.rng
    other = rng.choice([other for other in scene.reachable() if other is not table])
    ours, theirs = clauses.join_columns(rng, table, other)
    join = rng.choice(["JOIN", "JOIN", "STRAIGHT_JOIN", "LEFT JOIN"])
    tables = f"{table.name} a {join} {other.name} b ON b.{theirs.name} = a.{ours.name}"
    where = clauses.narrow_condition(rng, table, "a.")
    targets = rng.choice([["a"], ["b"], ["a", "b"]])
    if scene.chance(0.7):
        sides = {"a": (table, False, "a.", ours), "b": (other, False, "b.", theirs)}
        terms = ", ".join(_assignments(scene, *sides[name]) for name in targets)
        scene.run("update joined", f"UPDATE {tables} SET {terms} WHERE {where}")
    else:
        scene.run("delete joined", f"DELETE {', '.join(targets)} FROM {tables} WHERE {where}")


_CHANGES: list[Callable[[Scene, Table], None]] = [
    *[inserts.insert_values] * 9,
    *[_update, _update_in_order] * 3,
    *(inserts.insert_select, _delete, _delete_in_order, _change_joined),
]


def any_change(scene: Scene) -> None:
    scene.rng.choice(_CHANGES)(scene, scene.table())


def restore_size(scene: Scene, table: Table) -> None:
    rows = queries.everything(scene, table)
    if rows < table.size * 0.7:
        inserts.load(scene, table, table.size - rows)
    elif rows > table.size * 1.5:
        sql = f"DELETE FROM {table.name} ORDER BY CRC32(tag), tag LIMIT {rows - table.size}"
        scene.run("delete in order", sql)
