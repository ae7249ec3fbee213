"""What the generator knows of a table, and how that is written in SQL."""

from dataclasses import dataclass, field
from random import Random

from drivers.compare.column_types import Family, Type
from drivers.compare.layout import Options, options_sql

GROUPS = 12  # The values of `grp`.


@dataclass(eq=False)
class Column:
    name: str
    type: Type
    cardinality: int  # How many values of the type's series it takes.
    nullable: bool = False
    invisible: bool = False
    default: str = ""
    source: "Column | None" = None  # Of a generated column.
    formula: str = ""  # With `{}` for the source.
    stored: bool = True
    options: Options = field(default_factory=dict)

    def definition(self) -> str:
        words = [self.name, self.type.sql]
        if self.source:
            words.append(f"AS ({self.formula.format(self.source.name)})")
            words.append("STORED" if self.stored else "VIRTUAL")
        else:
            words.append("NULL" if self.nullable else "NOT NULL")
        if self.default:
            words.append(f"DEFAULT ({self.default})")
        return " ".join([*words, "INVISIBLE"] if self.invisible else words) + options_sql(
            self.options
        )

    @property
    def has_computed_default(self) -> bool:
        """Whether the server evaluates the default for each new row, and does not just copy it."""
        blob = any(word in self.type.sql for word in ("BLOB", "TEXT", "JSON", "GEOMETRY"))
        return bool(self.default) and (blob or "FROM_UNIXTIME" in self.default)

    def value(self, rng: Random) -> str:
        if rng.random() < 0.3:
            return rng.choice(self.type.edges)
        return f"({self.type.series.format(n=int(rng.random() * self.cardinality))})"

    def value_or_null(self, rng: Random) -> str:
        return "NULL" if self.nullable and rng.random() < 0.15 else self.value(rng)

    def shown(self, alias: str = "") -> str:
        """The value, or a digest where it may be long."""
        return f"CRC32({alias}{self.name})" if self.type.length > 300 else alias + self.name

    def canonical(self, expression: str) -> str:
        """Wraps the expression so that values which compare equal give the same result.

        In a GROUP BY or DISTINCT, the server may return any one of the equal values, such as 'a' or
        'A'.
        """
        if self.type.family is Family.TEXT:
            return f"CRC32(WEIGHT_STRING({expression} AS CHAR(12)))"
        return f"CRC32({expression})" if self.type.length > 300 else expression


@dataclass
class Part:
    column: Column
    prefix: int = 0
    descending: bool = False

    def definition(self) -> str:
        prefix = f"({self.prefix})" if self.prefix else ""
        return f"{self.column.name}{prefix}{' DESC' if self.descending else ''}"


@dataclass(eq=False)
class Key:
    name: str
    parts: list[Part]
    unique: bool = False
    hashed: bool = False

    @property
    def primary(self) -> bool:
        return self.name == "`PRIMARY`"

    @property
    def columns(self) -> list[Column]:
        return [part.column for part in self.parts]

    def definition(self) -> str:
        parts = ", ".join(part.definition() for part in self.parts)
        if self.primary:
            return f"PRIMARY KEY ({parts})"
        start = "UNIQUE KEY" if self.unique else "KEY"
        return f"{start} {self.name} ({parts}){' USING HASH' if self.hashed else ''}"


@dataclass
class Partitioning:
    """By `grp`. Under RANGE and LIST, partition `pN` is the one whose greatest value is N."""

    method: str
    groups: list[list[int]]

    def names(self) -> list[str]:
        if self.method in ("RANGE", "LIST"):
            return [f"p{max(group)}" for group in self.groups]
        return [f"p{number}" for number in range(len(self.groups))]

    def listed(self, groups: list[list[int]]) -> str:
        def bound(group: list[int]) -> str:
            if self.method == "RANGE":
                return f"LESS THAN ({max(group) + 1})"
            return f"IN ({', '.join(map(str, group))})"

        return f"({', '.join(f'PARTITION p{max(g)} VALUES {bound(g)}' for g in groups)})"

    def definition(self) -> str:
        if self.method in ("RANGE", "LIST"):
            return f"PARTITION BY {self.method} (grp) {self.listed(self.groups)}"
        return f"PARTITION BY {self.method} (grp) PARTITIONS {len(self.groups)}"


@dataclass(eq=False)
class Table:
    """Beside its other columns, a table has `tag` and `grp`, and may have `serial`.

    No two rows have the same `tag`, though no key says so: it gives any table a total order.
    `grp` has few values. `serial` is AUTO_INCREMENT; because its gaps may differ, it is invisible
    and only its order is compared.
    """

    name: str
    size: int  # The number of rows to keep it near.
    tag: Column
    grp: Column
    serial: Column | None
    columns: list[Column]  # All but `serial`.
    keys: list[Key] = field(default_factory=list)
    partitioning: Partitioning | None = None
    temporary: bool = False
    tiered: bool = False
    options: Options = field(default_factory=dict)  # Empty under the packed layout.
    triggers: list[str] = field(default_factory=list)
    altered: bool = False
    unique_keys_altered: bool = False

    @property
    def primary(self) -> Key | None:
        return next((key for key in self.keys if key.primary), None)

    @property
    def writable(self) -> list[Column]:
        return [c for c in self.columns if not c.source and c is not self.tag]

    @property
    def searchable(self) -> list[Key]:
        return [key for key in self.keys if not key.hashed and key.columns[0] is not self.serial]

    @property
    def hashed(self) -> bool:
        return any(key.hashed for key in self.keys)

    @property
    def can_be_partitioned(self) -> bool:
        shapes = any(column.type.family is Family.SHAPE for column in self.columns)
        keys_fit = all(self.grp in key.columns for key in self.keys if key.unique)
        # Under index_merge, the server gives a partition's virtual BLOB the value of another row.
        blobs = any(column.type.large and not column.stored for column in self.columns)
        return keys_fit and not (shapes or blobs or self.hashed or self.temporary)

    def in_unique_key(self, column: Column) -> bool:
        return any(column in (c, c.source) for k in self.keys if k.unique for c in k.columns)

    def definition(self) -> str:
        items = [column.definition() for column in self.columns]
        if self.serial:
            items.append(f"serial {self.serial.type.sql} NOT NULL AUTO_INCREMENT INVISIBLE")
        items += [key.definition() for key in self.keys]
        start = "CREATE TEMPORARY TABLE" if self.temporary else "CREATE TABLE"
        end = f" {self.partitioning.definition()}" if self.partitioning else ""
        return f"{start} {self.name} ({', '.join(items)}){options_sql(self.options)}{end}"
