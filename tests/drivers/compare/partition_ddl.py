"""Statements that change a table's partitions."""

from drivers.compare import queries
from drivers.compare.scene import Scene
from drivers.compare.schema import GROUPS, Partitioning, Table


def _alter(scene: Scene, table: Table, verb: str, rest: str) -> bool:
    sql = f"ALTER TABLE {table.name} {verb.upper()} PARTITION {rest}"
    return scene.define(f"partition {verb}", sql)


def _repartition(scene: Scene, table: Table) -> None:
    if table.partitioning and scene.chance(0.3):
        if scene.define("partition remove", f"ALTER TABLE {table.name} REMOVE PARTITIONING"):
            table.partitioning = None
    elif table.can_be_partitioned:
        chosen = scene.designer.partitioning()
        if scene.define("partition by", f"ALTER TABLE {table.name} {chosen.definition()}"):
            table.partitioning = chosen


def _exchange(scene: Scene, table: Table, name: str) -> None:
    scene.define("create like", f"CREATE TABLE spare LIKE {table.name}")
    scene.define("partition remove", "ALTER TABLE spare REMOVE PARTITIONING")
    for _ in range(scene.rng.randint(1, 2)):
        _alter(scene, table, "exchange", f"{name} WITH TABLE spare")
        scene.run("select all", "SELECT * FROM spare")
        queries.everything(scene, table)
    scene.define("drop table", "DROP TABLE spare")


def _resize_hash(scene: Scene, table: Table, layout: Partitioning) -> None:
    if len(layout.groups) > 2:
        if _alter(scene, table, "coalesce", "1"):
            layout.groups.pop()
    elif _alter(scene, table, "add", "PARTITIONS 2"):
        layout.groups += [[], []]


def _add_or_drop(scene: Scene, table: Table, layout: Partitioning) -> None:
    missing = sorted(set(range(GROUPS)).difference(*layout.groups))
    if missing:
        if _alter(scene, table, "add", layout.listed([missing])):
            layout.groups.append(missing)
    elif _alter(scene, table, "drop", layout.names()[-1]):
        layout.groups.pop()


def _reorganize(scene: Scene, table: Table, layout: Partitioning) -> None:
    start = scene.rng.randrange(len(layout.groups))
    old = slice(start, start + scene.rng.randint(1, 2))
    numbers = [number for group in layout.groups[old] for number in group]
    cut = scene.rng.randrange(len(numbers))
    new = [group for group in (numbers[:cut], numbers[cut:]) if group]
    if _alter(
        scene, table, "reorganize", f"{', '.join(layout.names()[old])} INTO {layout.listed(new)}"
    ):
        layout.groups[old] = new


def change(scene: Scene, table: Table) -> None:
    layout, roll = table.partitioning, scene.rng.random()
    if layout is None or roll < 0.15:
        _repartition(scene, table)
        return
    # InnoDB cannot open a table whose old and new partitions hold its unique keys in other orders.
    if table.unique_keys_altered and sum(k.unique and not k.primary for k in table.keys) > 1:
        scene.define("alter table", f"ALTER TABLE {table.name} FORCE, ALGORITHM=COPY")
    if roll < 0.3:
        _alter(scene, table, "truncate", scene.rng.choice(layout.names()))
    elif roll < 0.35:
        _alter(scene, table, "rebuild", scene.rng.choice(layout.names()))
    elif roll < 0.5:
        _exchange(scene, table, scene.rng.choice(layout.names()))
    elif layout.method not in ("RANGE", "LIST"):
        _resize_hash(scene, table, layout)
    elif roll < 0.75:
        _add_or_drop(scene, table, layout)
    else:
        _reorganize(scene, table, layout)
