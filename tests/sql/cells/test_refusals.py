"""Bad options and missing privileges are refused by name, and leave nothing behind."""

import pytest

from harness.cell_tables import CELLS, hbase_table
from harness.server import unique_name
from harness.tables import names

pytestmark = pytest.mark.store("hbase")

CREATE = "CREATE TABLE n (id INT PRIMARY KEY, v INT)"
GOOD = [
    "HBASE_TABLE='t'",
    "FAMILY='f'",
    "STORAGE_TYPE=STRING",
    "VERSIONS=1",
    "MIN_VERSIONS=0",
    "TTL=FOREVER",
    "COMPRESSION=NONE",
    "BLOCKCACHE=YES",
    "IN_MEMORY=NO",
    "BLOOMFILTER=ROW",
    "DATA_BLOCK_ENCODING=NONE",
    "SPLITS='5'",
    "SPLITS_FILE='splits.txt'",
    "NUMREGIONS=2",
    "SPLITALGO=UniformSplit",
    "SALT_BUCKETS=2",
    "MAPPING=':key,f:v'",
    "EXTERNAL=YES",
    "KEY_SEPARATOR='_'",
    "HIDE_PREFIX=YES",
]
# The message must name the first option.
BAD = [
    *(f"HBASE_TABLE='{name}'" for name in ("", "a b", "a:b:c", "ns:", ":t", "-t", "a/b")),
    *(f"FAMILY='{name}'" for name in ("", "a:b", ".a", "a/b")),
    "STORAGE_TYPE=HEX",
    *(f"VERSIONS={value}" for value in (0, "'many'", 2**31)),
    "MIN_VERSIONS=2",
    "MIN_VERSIONS=4 VERSIONS=3 TTL=60",
    *(f"TTL={value}" for value in (0, "'-1'", "'1 day'", "''", 2**31)),
    "COMPRESSION=BROTLI",
    "BLOCKCACHE=MAYBE",
    "IN_MEMORY=2",
    "BLOOMFILTER=CELL",
    "DATA_BLOCK_ENCODING=FAST",
    "SPLITS=''",
    "SPLITS=','",
    "NUMREGIONS=4",
    "SPLITALGO=UniformSplit",
    *(f"NUMREGIONS={count} SPLITALGO=UniformSplit" for count in (1, 10_001)),
    "SPLITALGO=Random NUMREGIONS=4",
    *(f"SALT_BUCKETS={count}" for count in (0, 1, 257)),
    "SALT_BUCKETS=2 SPLITS='5'",
    "SPLITS='5' NUMREGIONS=2 SPLITALGO=UniformSplit",
    "SPLITS_FILE='splits.txt' SPLITS='5'",
    "SALT_BUCKETS=2 MAPPING=':key,f:v'",
    "FAMILY='f' MAPPING=':key,f:v'",
    "EXTERNAL=YES",
    "KEY_SEPARATOR='_'",
    "HIDE_PREFIX=YES",
]


@pytest.fixture
def refused(scene):
    """The message of a statement that must fail, and create no table."""

    def attempt(statement, session=scene):
        before = names(scene)
        try:
            message = session.error(statement)[1]
            assert names(scene) == before
        finally:
            scene.run("DROP TABLE IF EXISTS n")
        return message

    return attempt


@pytest.fixture(scope="module")
def packed(scene):
    scene.run("CREATE TABLE packed (id INT PRIMARY KEY, v INT) ENGINE=HBASE")


@pytest.mark.parametrize("option", GOOD)
@pytest.mark.usefixtures("packed")
def test_every_option_is_an_error_when_packed(refused, option):
    for statement in (f"{CREATE} ENGINE=HBASE", "ALTER TABLE packed"):
        message = refused(f"{statement} {option}")
        assert option.partition("=")[0] in message
        assert "LAYOUT=CELLS" in message


@pytest.mark.parametrize("option", ["FAMILY='f'", "STORAGE_TYPE='BINARY'"])
@pytest.mark.usefixtures("packed")
def test_so_is_that_of_a_column(refused, option):
    for statement in (
        f"CREATE TABLE n (v INT {option}) ENGINE=HBASE",
        f"ALTER TABLE packed MODIFY v INT {option}",
        f"ALTER TABLE packed ADD w INT {option}",
    ):
        assert option.partition("=")[0] in refused(statement)


@pytest.mark.parametrize("options", BAD)
def test_bad_values(refused, options):
    assert options.partition("=")[0] in refused(f"{CREATE} {CELLS} {options}").upper()


@pytest.mark.parametrize(
    ("content", "word"),
    [(b"", "empty"), (b"1\noops\n", "oops"), (b"1\n" * (2**19 + 1), "1 MiB")],
    ids=["empty", "misfit", "large"],
)
def test_bad_splits_files(refused, tmp_path, content, word):
    (tmp_path / "splits").write_bytes(content)
    assert word in refused(f"{CREATE} {CELLS} SPLITS_FILE='{tmp_path}/splits'")


@pytest.mark.parametrize("split", ["oops", "1.5", "2147483648"])
def test_a_split_must_fit_the_key(refused, split):
    assert f"'{split}'" in refused(f"{CREATE} {CELLS} SPLITS='1,{split}'")


def test_the_splits_file_must_exist(refused):
    assert "no-such-file" in refused(f"{CREATE} {CELLS} SPLITS_FILE='no-such-file'")


def test_the_namespace_must_exist(refused):
    assert "no_such_ns" in refused(f"{CREATE} {CELLS} HBASE_TABLE='no_such_ns:t'")


@pytest.mark.parametrize("option", ["HBASE_TABLE='{}'", "MAPPING=':key,f:v'"])
def test_partitions_cannot_share_a_name_or_a_mapping(refused, name, option):
    statement = f"{CREATE} {CELLS} {option.format(name)} PARTITION BY HASH (id) PARTITIONS 2"
    assert option.partition("=")[0] in refused(statement)


def test_the_old_temporal_format(scene, refused):
    scene.run("SET GLOBAL mysql56_temporal_format = OFF")
    try:
        assert "started" in refused(f"CREATE TABLE n (started DATETIME(3)) {CELLS}")
    finally:
        scene.run("SET GLOBAL mysql56_temporal_format = DEFAULT")


@pytest.mark.parametrize(
    "statement",
    [
        f"{CREATE} {CELLS} {{}}",
        f"{CREATE} {CELLS} {{}} MAPPING=':key,f00:v'",
        f"CREATE TABLE n {CELLS} {{}} AS SELECT 1 AS id",
        "ALTER TABLE packed LAYOUT=CELLS {}",
    ],
)
@pytest.mark.usefixtures("packed")
def test_an_existing_hbase_table_is_not_taken_over(refused, family, statement):
    family.put({"row": {"v": "kept"}})
    assert "EXTERNAL" in refused(statement.format(f"HBASE_TABLE='{family.table}'"))
    assert family.scan() == {b"row": {"v": b"kept"}}


@pytest.fixture(scope="module")
def splits_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("splits") / "splits.txt"
    file.write_text("5\n")
    return file


@pytest.fixture(scope="module")
def named(scene, namespace):
    table = f"{namespace}:named"
    scene.run(
        f"CREATE TABLE named (id INT PRIMARY KEY, v INT UNIQUE) {CELLS} HBASE_TABLE='{table}'"
    )
    scene.run("INSERT INTO named VALUES (1, 1)")
    return table


def test_two_tables_cannot_own_one_hbase_table(scene, refused, named):
    assert named in refused("CREATE TABLE n LIKE named")
    assert named in refused(f"{CREATE} {CELLS} HBASE_TABLE='{named}.index'")
    assert scene.rows("SELECT * FROM named WHERE v = 1") == [(1, 1)]


def test_the_tables_of_coldbase_and_hbase_cannot_be_mapped(scene, shell, refused, named):
    store = scene.server.namespace
    own = [f"{store}:{table}" for table in shell.tables(store) if "." not in table]
    assert f"{store}:blocks" in own
    for table in [*own, "hbase:meta", named, f"{named}.index"]:
        family = next(iter(shell.describe(table)))
        options = f"EXTERNAL=YES HBASE_TABLE='{table}' MAPPING=':key,{family}:v'"
        assert "'s own" in refused(f"{CREATE} {CELLS} {options}")


@pytest.fixture(scope="module")
def user(scene):
    """A session that may do anything in the scene's database, and has no FILE privilege."""
    login = unique_name("user")
    scene.run(f"CREATE USER {login}@localhost")
    scene.run(f"GRANT ALL ON {scene.database}.* TO {login}@localhost")
    with scene.server.connect(scene.database, user=login, password="") as session:
        yield session
    scene.run(f"DROP USER {login}@localhost")


@pytest.mark.usefixtures("packed")
def test_naming_a_table_or_a_file_needs_the_file_privilege(user, refused, name, splits_file):
    for option in (f"HBASE_TABLE='{name}'", f"SPLITS_FILE='{splits_file}'"):
        for statement in (
            f"{CREATE} {CELLS}",
            f"CREATE TEMPORARY TABLE n (id INT PRIMARY KEY) {CELLS}",
            "ALTER TABLE packed LAYOUT=CELLS",
        ):
            assert "FILE privilege" in refused(f"{statement} {option}", user)


def test_a_mapping_is_not_copied_or_widened_without_it(scene, user, refused, family):
    scene.run(family.definition("id INT PRIMARY KEY, v INT", ":key,f:v", table="mapped"))
    user.run("INSERT INTO mapped VALUES (1, 1)")
    for statement in (
        "CREATE TABLE n LIKE mapped",
        f"ALTER TABLE mapped MAPPING=':key,{family.name}:secret'",
        f"ALTER TABLE mapped HBASE_TABLE='{family.table}_other'",
    ):
        assert "FILE privilege" in refused(statement, user), statement
    assert user.rows("SELECT * FROM mapped") == [(1, 1)]


def test_the_default_name_needs_no_privilege(scene, user):
    user.run(f"CREATE TABLE mine (id INT PRIMARY KEY) {CELLS}")
    assert hbase_table(scene, "mine") == f"{scene.server.namespace}:{scene.database}.mine"


def test_listing_regions_needs_the_process_privilege(user):
    assert "PROCESS" in user.error("SELECT * FROM information_schema.hbase_regions")[1]


def test_a_splits_file_obeys_secure_file_priv(new_server, hbase_uri, tmp_path, splits_file):
    (tmp_path / "link").symlink_to(splits_file)
    with new_server(f"--secure-file-priv={tmp_path}", hbase_uri=hbase_uri).fresh_database() as db:
        for path in (splits_file, tmp_path / "link"):
            message = db.error(f"{CREATE} {CELLS} SPLITS_FILE='{path}'")[1]
            assert "secure_file_priv" in message.replace("-", "_")
