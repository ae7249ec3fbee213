"""Statements that change a table as a whole. The model follows only if they succeed."""

from collections.abc import Callable
from dataclasses import replace

from drivers.compare import column_types, inserts, partition_ddl, queries, triggers
from drivers.compare.column_types import Family
from drivers.compare.layout import spelled, table_options
from drivers.compare.scene import Scene
from drivers.compare.schema import Column, Table
from drivers.compare.statement import Match
from sandbox.errors import SandboxError


def create(scene: Scene, table: Table) -> None:
    kind = "create temporary" if table.temporary else "create table"
    answer = scene.run(kind, table.definition(), Match.CODE)
    if answer.error:
        raise SandboxError(f"both engines refuse {table.definition()}: {answer.message}")
    table.altered = table.unique_keys_altered = False
    inserts.load(scene, table, table.size)


def _alter(scene: Scene, table: Table, kind: str, change: str) -> bool:
    table.altered = True
    return scene.define(f"alter {kind}", f"ALTER TABLE {table.name} {change}")


def _place(scene: Scene, table: Table, column: Column) -> str:
    after = scene.rng.choice([other for other in table.columns if other is not column])
    return scene.rng.choice(["", "", " FIRST", f" AFTER {after.name}"])


def _free_column(scene: Scene, table: Table) -> Column | None:
    """One that no generated column, trigger or partition depends on."""
    needed = [table.tag, table.grp, *(column.source for column in table.columns)]
    columns = [column for column in table.columns if column not in needed]
    return scene.rng.choice(columns) if columns else None


def _add_column(scene: Scene, table: Table) -> None:
    if len(table.columns) >= 11:
        return
    if scene.chance(0.25):
        column, place = scene.designer.generated_column(table), ""
    else:
        column = scene.designer.column(table)
        place = _place(scene, table, column)
        # The empty value that old rows would get is neither a document nor a shape.
        if column.type.sql in ("JSON", "GEOMETRY") and not column.nullable:
            scene.designer.give_default(column)
    if _alter(scene, table, "add column", f"ADD COLUMN {column.definition()}{place}"):
        table.columns.append(column)


def _drop_column(scene: Scene, table: Table) -> None:
    column = _free_column(scene, table)
    if column is None or not _alter(scene, table, "drop column", f"DROP COLUMN {column.name}"):
        return
    table.unique_keys_altered |= table.in_unique_key(column)
    table.columns.remove(column)
    for key in table.keys:
        key.parts = [part for part in key.parts if part.column is not column]
    table.keys = [key for key in table.keys if key.parts]


def _rename_column(scene: Scene, table: Table) -> None:
    column, name = _free_column(scene, table), scene.designer.name("c")
    if column and _alter(scene, table, "rename column", f"RENAME COLUMN {column.name} TO {name}"):
        column.name = name


def _retyped(scene: Scene, table: Table, column: Column) -> Column:
    """Another type of its family, if the column's keys can stay as they are."""
    makers = {
        Family.INTEGER: column_types.integer,
        Family.TEXT: column_types.text,
        Family.BYTES: column_types.binary,
    }
    if column.type.family not in makers:
        return column
    kind = makers[column.type.family](scene.rng)
    for part in (part for key in table.keys for part in key.parts if part.column is column):
        if part.prefix:
            fits = kind.shortest_prefix <= part.prefix < kind.length
        else:
            fits = kind.length <= 70 and not kind.large
        if not fits:
            return column
    return replace(column, type=kind, default=kind.edges[0] if column.default else "")


def _modify_column(scene: Scene, table: Table) -> None:
    column = _free_column(scene, table)
    if column is None or column.source:
        return
    changed, roll = replace(column), scene.rng.random()
    if roll < 0.5:
        changed = _retyped(scene, table, column)
    elif roll < 0.75 and not (table.primary and column in table.primary.columns):
        changed.nullable = not column.nullable
        if column.nullable:
            scene.run("delete", f"DELETE FROM {table.name} WHERE {column.name} IS NULL")
    else:
        scene.designer.give_default(changed)
        changed.invisible = scene.chance(0.3)
    change = f"MODIFY {changed.definition()}{_place(scene, table, column)}"
    if _alter(scene, table, "modify column", change):
        vars(column).update(vars(changed))
        table.unique_keys_altered |= table.in_unique_key(column)


def _add_index(scene: Scene, table: Table) -> None:
    if len(table.keys) >= 6:
        return
    primary = not table.primary and scene.chance(0.4)
    key = scene.designer.primary_key(table) if primary else scene.designer.key(table)
    if _alter(scene, table, "add index", f"ADD {key.definition()}"):
        table.keys.append(key)
        table.unique_keys_altered |= key.unique


def _drop_index(scene: Scene, table: Table) -> None:
    keys = [key for key in table.keys if table.serial not in key.columns]
    if keys and _alter(
        scene, table, "drop index", f"DROP KEY {(key := scene.rng.choice(keys)).name}"
    ):
        table.keys.remove(key)
        table.unique_keys_altered |= key.unique


def _rename_index(scene: Scene, table: Table) -> None:
    if keys := [key for key in table.keys if not key.primary]:
        key, name = scene.rng.choice(keys), scene.designer.name("k")
        if _alter(scene, table, "rename index", f"RENAME KEY {key.name} TO {name}"):
            key.name = name


def _replace_index(scene: Scene, table: Table) -> None:
    """Several changes in one statement, with an old name for a new key."""
    if keys := [key for key in table.keys if table.serial not in key.columns]:
        old, designer = scene.rng.choice(keys), scene.designer
        new = designer.primary_key(table) if old.primary else designer.key(table)
        new.name = old.name
        if _alter(scene, table, "replace index", f"DROP KEY {old.name}, ADD {new.definition()}"):
            table.keys[table.keys.index(old)] = new
            table.unique_keys_altered |= old.unique or new.unique


def _alter_table(scene: Scene, table: Table) -> None:
    changes = ["FORCE", "FORCE, ALGORITHM=COPY", f"COMMENT '{scene.designer.name('note')}'"]
    if table.serial:
        changes += ["AUTO_INCREMENT = 1", f"AUTO_INCREMENT = {scene.next_serial()}"]
    _alter(scene, table, "table", scene.rng.choice(changes))


def _change_layout(scene: Scene, table: Table) -> None:
    """From cells to packed, or to cells with other options."""
    options = {} if table.options and scene.chance(0.3) else table_options(scene.rng)
    terms = dict.fromkeys(table.options, "DEFAULT") | {"LAYOUT": "PACKED"} | options
    bared = [] if options else [column for column in table.columns if column.options]
    changes = [f"MODIFY {replace(column, options={}).definition()}" for column in bared]
    if _alter(scene, table, "layout", ", ".join([*changes, f"COMMENT ''{spelled(terms)}"])):
        table.options = options
        for column in bared:
            column.options = {}
            table.unique_keys_altered |= table.in_unique_key(column)


def _rename(scene: Scene, table: Table) -> None:
    triggers.drop_all(scene, table)  # Their bodies may name it.
    name = scene.designer.name("t")
    forms = [f"RENAME TABLE {table.name} TO {name}", f"ALTER TABLE {table.name} RENAME TO {name}"]
    if scene.define("rename table", scene.rng.choice(forms)):
        table.name = name


def _truncate(scene: Scene, table: Table) -> None:
    scene.define("truncate", f"TRUNCATE TABLE {table.name}")


def _recreate(scene: Scene, table: Table) -> None:
    scene.define("drop table", f"DROP TABLE {table.name}")
    place = scene.tables.index(table)
    successor = scene.designer.table(table.size, may_be_temporary=place == 2)
    successor.name = table.name
    scene.tables[place] = successor
    create(scene, successor)


def _copy(scene: Scene, table: Table) -> None:
    names = ", ".join(column.name for column in table.columns)
    start = f"CREATE TABLE spare{spelled(table.options)}"
    scene.run("create from select", f"{start} AS SELECT {names} FROM {table.name}")
    scene.run("select all", "SELECT * FROM spare")
    scene.define("drop table", "DROP TABLE spare")


def _maintain(scene: Scene, table: Table) -> None:
    verb = scene.rng.choice(["analyze", "optimize", "check"])
    scene.run(verb, f"{verb.upper()} TABLE {table.name}", Match.VERDICT)
    # InnoDB optimizes by an ALTER, and any ALTER turns a short hashed key into an ordinary one.
    table.unique_keys_altered |= verb == "optimize" and table.hashed


_CHANGES: list[Callable[[Scene, Table], None]] = [
    *[_add_column, _modify_column, _add_index, triggers.add] * 2,
    *[_maintain, partition_ddl.change] * 4,
    *(_drop_column, _rename_column, _drop_index, _rename_index, _replace_index),
    *(_alter_table, _rename, _truncate, _recreate, _copy),
]
_CHANGES_OF_CELLS = [*_CHANGES, *[_change_layout] * 8]


def any_change(scene: Scene) -> None:
    place = scene.rng.randrange(len(scene.tables))
    changes = _CHANGES_OF_CELLS if scene.layout.cells else _CHANGES
    scene.rng.choice(changes)(scene, scene.tables[place])
    queries.audit(scene, scene.tables[place])
