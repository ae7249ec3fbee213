"""Generates random tables, columns and keys."""

from itertools import count, pairwise
from random import Random

from drivers.compare import column_types
from drivers.compare.column_types import Family, Type, counter
from drivers.compare.layout import Layout, column_options, table_options
from drivers.compare.schema import GROUPS, Column, Key, Part, Partitioning, Table


class SchemaGenerator:
    """Draws all columns from a few types, so that any two tables have columns to join on."""

    def __init__(self, rng: Random, layout: Layout) -> None:
        self._rng = rng
        self._layout = layout
        self._types = [column_types.integer(rng), *(column_types.any_type(rng) for _ in range(5))]
        self._numbers = count(1)

    def name(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def table(self, size: int, may_be_temporary: bool) -> Table:
        rng = self._rng
        tag = Column("tag", counter("INT", 1 << 30), size * 4)
        grp = Column("grp", counter("TINYINT", GROUPS), GROUPS)
        serial = None
        if rng.random() < 0.2:
            serial = Column("serial", counter(rng.choice(["INT", "BIGINT UNSIGNED"]), 2), 0)
        table = Table(self.name("t"), size, tag, grp, serial, [tag, grp])
        if self._layout.cells:
            table.options = table_options(rng)
        for _ in range(rng.randint(1, 6)):
            table.columns.append(self.column(table))
        rng.shuffle(table.columns)
        for _ in range(rng.choice([0, 0, 1, 2])):
            table.columns.append(self.generated_column(table))
        if rng.random() < self._layout.share_partitioned and table.can_be_partitioned:
            table.partitioning = self.partitioning()
            # The server takes no engine's column options in a partitioned table.
            for column in table.columns:
                column.options = {}
        elif may_be_temporary and not self._layout.tiered:
            table.temporary = rng.random() < 0.25
        self._add_keys(table)
        return table

    def column(self, table: Table) -> Column:
        rng = self._rng
        cardinality = rng.choice([3, 15, table.size, table.size * 3])
        kinds = [k for k in self._types if not (table.partitioning and k.family is Family.SHAPE)]
        column = Column(self.name("c"), rng.choice(kinds), cardinality, rng.random() < 0.5)
        column.invisible = rng.random() < 0.1
        if column.invisible or rng.random() < 0.3:
            self.give_default(column)
        if table.options and not table.partitioning:
            column.options = column_options(rng, column.type)
        return column

    def give_default(self, column: Column) -> None:
        column.default = self._rng.choice(column.type.edges[:3])

    def generated_column(self, table: Table) -> Column:
        rng = self._rng
        # The server will not store or index what depends on the time zone or on CHAR's padding.
        source = rng.choice(
            [c for c in table.writable if not c.type.sql.startswith(("TIMESTAMP", "CHAR"))]
        )
        choices: list[tuple[str, Type]] = [("CRC32({}) % 40", counter("INT", 40))]
        if source.type.indexable:
            choices.append(("{}", source.type))
        if source.type.family is Family.TEXT and source.type.collation:
            choices.append(("LEFT({}, 2)", source.type))
        formula, kind = rng.choice(choices)
        column = Column(self.name("g"), kind, source.cardinality, nullable=True)
        column.source, column.formula, column.stored = source, formula, rng.random() < 0.4
        if table.partitioning and kind.large:  # See Table.can_be_partitioned.
            column.stored = True
        column.invisible = rng.random() < 0.1
        return column

    def key(self, table: Table) -> Key:
        rng = self._rng
        unique = rng.random() < 0.25
        columns = [c for c in table.columns if c.type.indexable and (c.stored or not c.type.large)]
        # A tiered table may have no index on a virtual column, and no hashed key.
        tiered = self._layout.tiered
        key = Key(
            self.name("k"), self._parts([c for c in columns if c.stored or not tiered]), unique
        )
        if unique and not (table.partitioning or tiered) and rng.random() < 0.3:
            key.hashed = True
            key.parts = [Part(column) for column in key.columns]
        return self._complete_unique_key(table, key)

    def primary_key(self, table: Table) -> Key:
        # In a temporary table, InnoDB loses a row on ROLLBACK if its primary key was deleted and
        # reused. So such a table always has a primary key whose values are never reused.
        if table.temporary:
            return Key("`PRIMARY`", [Part(table.tag, descending=self._rng.random() < 0.25)], True)
        columns = [c for c in table.columns if c.type.indexable and not c.nullable]
        return self._complete_unique_key(table, Key("`PRIMARY`", self._parts(columns), unique=True))

    def partitioning(self) -> Partitioning:
        rng = self._rng
        method = rng.choice(["RANGE", "RANGE", "LIST", "LIST", "HASH", "LINEAR HASH", "KEY"])
        numbers = list(range(GROUPS))
        if method == "LIST":
            rng.shuffle(numbers)
        inner = rng.sample(range(1, GROUPS), rng.randint(1, self._layout.max_boundaries))
        cuts = [0, *sorted(inner), GROUPS]
        return Partitioning(method, [numbers[start:end] for start, end in pairwise(cuts)])

    def _add_keys(self, table: Table) -> None:
        rng = self._rng
        if table.serial:
            primary = rng.random() < 0.6
            key = Key("`PRIMARY`" if primary else "by_serial", [Part(table.serial)], primary)
            table.keys.append(self._complete_unique_key(table, key))
        share_with_primary = 1 if table.temporary else 0.95 if self._layout.tiered else 0.75
        if not table.primary and rng.random() < share_with_primary:
            table.keys.append(self.primary_key(table))
        table.keys += [self.key(table) for _ in range(rng.choice([0, 1, 2, 2, 3, 4]))]

    def _parts(self, columns: list[Column]) -> list[Part]:
        rng = self._rng
        parts = []
        for column in rng.sample(columns, min(len(columns), rng.choice([1, 1, 2, 2, 3]))):
            part = Part(column, descending=rng.random() < 0.25)
            kind = column.type
            # In an old snapshot, InnoDB compares a virtual column's prefix with its whole value.
            if kind.large or (kind.length > 1 and column.stored and rng.random() < 0.3):
                part.prefix = min(kind.length - 1, rng.choice([kind.shortest_prefix, 2, 3, 10]))
            parts.append(part)
        # A key holds 3,072 bytes, and a character may take four.
        while sum(part.prefix or part.column.type.length for part in parts) > 700:
            parts.pop()
        return parts

    def _complete_unique_key(self, table: Table, key: Key) -> Key:
        """Adds the parts that a unique key needs.

        In a partitioned table it must include the partitioning column. It must also have enough
        distinct values for the table's rows.
        """
        if key.unique and table.partitioning and table.grp not in key.columns:
            key.parts.insert(self._rng.randint(1, len(key.parts)), Part(table.grp))
        too_few_values = all(column.cardinality < table.size for column in key.columns)
        if key.unique and too_few_values and table.serial not in key.columns:
            candidates = [
                c for c in table.writable if c.cardinality >= table.size and not c.nullable
            ]
            candidates = [c for c in candidates if c.type.indexable and c.type.length <= 70]
            candidates = [c for c in candidates if not c.type.large and c not in key.columns]
            key.parts.append(Part(self._rng.choice(candidates) if candidates else table.tag))
        return key
