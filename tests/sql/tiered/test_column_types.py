"""Every type keeps its awkward values in either tier, and its order as a key."""

import pytest

from harness import edge_values, tiered
from harness.edge_values import LONG, MARIADB_SCALARS, SCALARS, SHAPES, short_name
from harness.tiered_twins import outcome

pytestmark = pytest.mark.store("embedded")
KEY_TYPES = SCALARS | MARIADB_SCALARS


def test_values_survive_moves_rewrites_and_promotion(db):
    edge_values.lenient(db)
    edge_values.create_wide_table(db, KEY_TYPES | LONG | SHAPES)
    db.run("ALTER TABLE t ADD spare INT")
    read = edge_values.exact_reader(db, "t")
    expected = read(db, "t")
    tiered.tier(db, "t")
    assert tiered.move(db, "t") == len(expected)
    for change in [
        "ALTER TABLE t ADD extra INT FIRST",
        "ALTER TABLE t DROP extra",
        "ALTER TABLE t FORCE, ALGORITHM=COPY",
        "UPDATE t SET spare = 1 WHERE day = '2024-01-10'",
        "UPDATE t SET spare = NULL",
    ]:
        db.run(change)
        if "spare = 1" not in change:
            assert read(db, "t") == expected, change
    assert tiered.rows_in(db, "t", "cold") == len(expected) / 2
    tiered.move(db, "t", to="hot")
    assert read(db, "t") == expected


@pytest.mark.parametrize("key", KEY_TYPES, ids=short_name)
def test_keys_of_both_tiers_merge_and_stay_unique(db, key):
    edge_values.lenient(db)
    values = KEY_TYPES[key]
    rows = ", ".join(f"({n}, {value}, {value})" for n, value in enumerate(values))
    for name in ["t", "oracle"]:
        db.run(f"CREATE TABLE {name} (n INT, k {key} PRIMARY KEY, u {key}, UNIQUE KEY u (u DESC))")
        db.run(f"INSERT INTO {name} VALUES {rows}")
    tiered.tier(db, "t")
    tiered.move(db, "t", "n MOD 2 = 0")
    reads = [
        f"SELECT n FROM {{t}} FORCE INDEX ({index}) ORDER BY {column} {direction}"
        for index, column in [("PRIMARY", "k"), ("u", "u")]
        for direction in ["ASC", "DESC"]
    ]
    reads += [
        f"SELECT a.n, b.n FROM oracle a STRAIGHT_JOIN {{t}} b ON a.{column} = b.{column} ORDER BY 1"
        for column in "ku"
    ]
    changes = [
        f"INSERT IGNORE INTO {{t}} VALUES {rows}",
        "UPDATE {t} SET n = n + 100 ORDER BY n LIMIT 1",
        "DELETE FROM {t} WHERE n = 2",
    ]
    for statement in [*reads, *changes, *reads]:
        actual, expected = (outcome(db, statement.replace("{t}", t)) for t in ["t", "oracle"])
        assert actual == expected, statement
