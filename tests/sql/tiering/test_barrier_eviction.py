"""A snapshot barrier still holds after InnoDB has evicted tables from its cache."""

import re

import pytest

from harness import scenes, waiting
from harness.traffic import rows_unless_too_old

pytestmark = pytest.mark.store("embedded")


def cached_bytes(db):
    [(_, _, status)] = db.rows("SHOW ENGINE INNODB STATUS")
    return int(re.search(r"Dictionary memory allocated (\d+)", status)[1])


def crowd_out(db):
    """Has a cache of 400 tables evict whichever of its present ones it may."""
    db.run("FLUSH TABLES")
    sizes = []
    for number in range(500):
        if number in (0, 100):
            sizes.append(cached_bytes(db))
        db.run(f"CREATE TABLE other{number} (n INT) ENGINE=InnoDB")
    size_with_450 = sizes[0] + 4.5 * (sizes[1] - sizes[0])
    waiting.until(lambda: cached_bytes(db) < size_with_450, "InnoDB has evicted tables")


def test_an_old_snapshot_is_refused_on_a_server_with_many_tables(new_server, tmp_path):
    server = new_server("--table-definition-cache=400", "--innodb-file-per-table=OFF")
    scene = scenes.RestoreRows(server, tmp_path)
    with scene.db as db, server.connect(scene.database) as reader:
        db.run("CREATE TABLE witness ENGINE=InnoDB SELECT 1 AS n")
        scene.advance()
        reader.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        scene.coldbase.run(*scene.arguments)
        db.run("ALTER TABLE witness FORCE, ALGORITHM=INPLACE")
        crowd_out(db)

        assert rows_unless_too_old(reader, "SELECT n FROM witness") == [(1,)]
        assert rows_unless_too_old(reader, f"SELECT id FROM {scene.view}") is None
