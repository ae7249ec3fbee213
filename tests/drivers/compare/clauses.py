"""WHERE, ORDER BY and the other pieces that queries and changes are made of."""

from random import Random

from drivers.compare.column_types import Family
from drivers.compare.schema import Column, Key, Table

_PATTERNS = ["a%", "a_", "1%", "1_-%", "2%m", "%a", "_", "A%", "a b", "y%", "%"]

# The server's range for a pattern ends at U+FFFF, and these collations sort an emoji beyond that.
_MISSING_EMOJI = {
    "utf8mb4_unicode_ci": ("a%", "a_", "A%"),
    "utf16_unicode_ci": ("a%", "a_", "A%", "_", "%"),
    "utf32_bin": ("_", "%"),
}


def equality(rng: Random, column: Column, alias: str = "") -> str:
    name, roll = alias + column.name, rng.random()
    if column.nullable and roll < 0.12:
        return f"{name} IS NULL" if roll < 0.08 else f"{name} <=> {column.value_or_null(rng)}"
    if roll < 0.7:
        return f"{name} = {column.value(rng)}"
    return f"{name} IN ({', '.join(column.value(rng) for _ in range(rng.randint(2, 5)))})"


def predicate(rng: Random, column: Column, alias: str = "") -> str:
    name, roll, family = alias + column.name, rng.random(), column.type.family
    if family is Family.SHAPE:
        return f"{name} IS {rng.choice(['', 'NOT '])}NULL"
    if roll < 0.3 or family is Family.CHOICE:
        return equality(rng, column, alias)
    if roll < 0.45 and family in (Family.TEXT, Family.BYTES):
        # Under a binary collation the server's range for 'a%' starts at 'a', and misses 'a\t'.
        patterns = _PATTERNS[2:] if column.type.collation.endswith("_bin") else _PATTERNS
        pattern = rng.choice(patterns)
        if pattern in _MISSING_EMOJI.get(column.type.collation, ()):
            pattern = "2%"
        return f"{name} LIKE '{pattern}'"
    if roll < 0.75:
        return f"{name} {rng.choice(['<', '<=', '>', '>='])} {column.value(rng)}"
    low, high = column.value(rng), column.value(rng)
    # After an empty range has ruled out every partition, InnoDB's next UPDATE may change no row.
    if column.name == "grp" and roll < 0.93:
        low, high = f"LEAST({low}, {high}) - 1", f"GREATEST({low}, {high}) + 1"
    if roll < 0.85:
        return f"{name} BETWEEN {low} AND {high}"
    if roll < 0.93:
        return f"{name} > {low} AND {name} < {high}"
    return rng.choice([f"{name} <> {low}", f"{name} NOT IN ({low}, {high})", f"{name} IS NOT NULL"])


def key_columns(table: Table, key: Key) -> list[Column]:
    """Returns the columns of an index entry in order, stopping before `serial`.

    The values of `serial` may differ between the engines, so they cannot be compared.
    """
    columns = key.columns
    if primary := table.primary:
        columns += [column for column in primary.columns if column not in columns]
    return columns[: columns.index(table.serial)] if table.serial in columns else columns


def any_key(rng: Random, table: Table) -> Key | None:
    keys = table.searchable
    return rng.choice(keys) if keys else None


def key_range(rng: Random, table: Table, key: Key | None, alias: str = "") -> str:
    """Equalities on the first parts of the key, and any predicate on the next."""
    if key is None:
        return predicate(rng, rng.choice(table.columns), alias)
    *leading, last = key_columns(table, key)[: rng.choice([1, 1, 1, 2, 2, 3])]
    terms = [equality(rng, column, alias) for column in leading]
    return " AND ".join([*terms, predicate(rng, last, alias)])


def lookup(rng: Random, table: Table, key: Key | None, alias: str = "") -> str:
    columns = [c for c in key.columns if c is not table.serial] if key else []
    return " AND ".join(equality(rng, column, alias) for column in columns or [table.grp])


def condition(rng: Random, table: Table, alias: str = "") -> str:
    first, roll = key_range(rng, table, any_key(rng, table), alias), rng.random()
    if roll < 0.55:
        return first
    if roll < 0.7:
        return f"{first} AND {predicate(rng, rng.choice(table.columns), alias)}"
    if roll < 0.9:
        return f"({first} OR {key_range(rng, table, any_key(rng, table), alias)})"
    return predicate(rng, rng.choice(table.columns), alias)


def narrow_condition(rng: Random, table: Table, alias: str = "") -> str:
    """Returns a condition that few rows meet."""
    if rng.random() < 0.5:
        return lookup(rng, table, rng.choice(table.keys) if table.keys else None, alias)
    every = max(3, table.size // 8)
    return f"{condition(rng, table, alias)} AND {alias}tag % {every} = {rng.randrange(every)}"


def sortable(columns: list[Column]) -> list[Column]:
    return [column for column in columns if column.type.family is not Family.SHAPE]


def total_order(rng: Random, table: Table, key: Key | None) -> str:
    """An ORDER BY list without ties. If it can, it follows the key, forwards or backwards."""
    primary = table.primary
    parts = [*(key.parts if key else []), *(primary.parts if primary else [])]
    backwards = rng.random() < 0.5
    terms: dict[str, bool] = {}
    if not key and rng.random() < 0.5:
        terms[rng.choice(sortable(table.columns)).name] = backwards
    for part in parts:
        terms.setdefault(part.column.name, part.descending != backwards)
    if not primary or any(part.prefix for part in primary.parts):
        terms.setdefault("tag", backwards)
    return ", ".join(name + " DESC" * descending for name, descending in terms.items())


def source(rng: Random, table: Table, key: Key | None, alias: str = "") -> str:
    """The table in a FROM clause, often with a hint: few tables are large enough to need a key."""
    words = [table.name]
    if table.partitioning and rng.random() < 0.1:
        words.append(f"PARTITION ({rng.choice(table.partitioning.names())})")
    if alias:
        words.append(alias)
    if key and rng.random() < 0.6:
        words.append(f"FORCE INDEX ({key.name})")
    return " ".join(words)


def source_to_sort(rng: Random, table: Table, key: Key | None) -> str:
    """Like `source`, for a snapshot read that may be sorted. It avoids indexes on virtual columns.

    InnoDB computes a virtual column to check an outdated index entry. That overwrites the sort's
    list of columns to read, and rows go missing.
    """
    virtual = [k.name for k in table.keys if not all(column.stored for column in k.columns)]
    if virtual:
        return f"{table.name} IGNORE INDEX ({', '.join(virtual)})"
    return source(rng, table, key)


def shown(rng: Random, table: Table, alias: str = "") -> list[str]:
    columns = rng.sample(table.columns, rng.randint(1, min(4, len(table.columns))))
    return [column.shown(alias) for column in columns]


def digest(expressions: list[str]) -> str:
    """A select list of one row that depends on every value in every row."""
    row = ", ".join(f"IFNULL(CRC32({expression}), 'null')" for expression in expressions)
    return f"COUNT(*), SUM(CRC32(CONCAT_WS(',', {row})))"


def join_columns(rng: Random, left: Table, right: Table) -> tuple[Column, Column]:
    """Two columns of one type; the right one starts a key if there is such a pair."""
    pairs = [
        (ours, theirs)
        for ours in sortable(left.columns)
        for theirs in right.columns
        if ours.type.sql == theirs.type.sql
    ]
    starts = [key.parts[0].column for key in right.keys]
    indexed = [pair for pair in pairs if pair[1] in starts]
    return rng.choice(indexed if indexed and rng.random() < 0.85 else pairs)
