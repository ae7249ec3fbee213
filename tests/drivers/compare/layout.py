"""The layout that a round tries, and the table and column options that go with it."""

from dataclasses import dataclass
from random import Random

from drivers.compare.column_types import Family, Type

Options = dict[str, str]


@dataclass(frozen=True)
class Layout:
    cells: bool
    share_partitioned: float
    max_boundaries: int  # The most boundaries between the partitions of a table.
    changes: tuple[int, int]  # The fewest and the most DDL statements after each phase of a round.
    tiered: bool = False  # The tables are tiered InnoDB tables, and not HBASE tables.


PACKED = Layout(cells=False, share_partitioned=0.25, max_boundaries=3, changes=(1, 3))
# Each partition has one or two HBase tables, and making or deleting one takes about a second.
CELLS = Layout(cells=True, share_partitioned=0.08, max_boundaries=1, changes=(0, 1))
TIERED = Layout(cells=False, share_partitioned=0.4, max_boundaries=3, changes=(1, 3), tiered=True)
LAYOUTS = {"packed": PACKED, "cells": CELLS, "tiered": TIERED}

# Each option's chance, and its values.
_FOR_COLUMNS = {
    "STORAGE_TYPE": (0.15, ["'BINARY'", "'STRING'"]),
    "FAMILY": (0.15, ["'a'", "'z'"]),
}
_FOR_TABLES = {
    "STORAGE_TYPE": (0.3, ["'BINARY'"]),
    "FAMILY": (0.15, ["'a'", "'m'"]),
    "SALT_BUCKETS": (0.2, ["2", "3"]),
    "VERSIONS": (0.3, ["2", "100"]),
    "TTL": (0.25, ["86400", "31536000"]),
    "BLOOMFILTER": (0.15, ["NONE", "ROWCOL"]),
    "DATA_BLOCK_ENCODING": (0.15, ["PREFIX", "FAST_DIFF", "ROW_INDEX_V1"]),
}


def _draw(rng: Random, choices: dict[str, tuple[float, list[str]]]) -> Options:
    return {
        name: rng.choice(values)
        for name, (chance, values) in choices.items()
        if rng.random() < chance
    }


def column_options(rng: Random, kind: Type) -> Options:
    options = _draw(rng, _FOR_COLUMNS)
    if kind.family is not Family.INTEGER and kind.sql not in ("FLOAT", "DOUBLE"):
        options.pop("STORAGE_TYPE", None)
    return options


def table_options(rng: Random) -> Options:
    return {"LAYOUT": "CELLS"} | _draw(rng, _FOR_TABLES)


def options_sql(options: Options) -> str:
    """Writes the options in an executable comment, which `without_options` disables for InnoDB."""
    terms = " ".join(f"{name}={value}" for name, value in options.items())
    return f" /*! {terms} */" if terms else ""


def without_options(sql: str) -> str:
    return sql.replace(" /*! ", " /* ")
