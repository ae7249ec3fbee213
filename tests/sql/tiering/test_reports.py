"""`coldbase status`, `doctor` and `init`, policy files, exit codes and passwords."""

import re
import tomllib

import pytest

from harness import tables
from harness.server import unique_name
from harness.shop import BY_MONTH, COLUMNS, Shop, quoted, steps
from sandbox.command import Coldbase

pytestmark = pytest.mark.store("embedded")

PASSWORD = "sesame-Xq7"
DAY = 86_400


@pytest.fixture
def shop(db, coldbase, policy):
    return Shop(db, coldbase, policy)


@pytest.fixture
def account(db, server, tmp_path):
    """The option file of a new account with no privileges."""
    user = unique_name("user")
    db.run(f"CREATE USER {user}@localhost IDENTIFIED BY '{PASSWORD}'")
    path = tmp_path / "account.cnf"
    socket = db.value("SELECT @@socket")
    path.write_text(f'[client]\nuser={user}\npassword={PASSWORD}\nsocket="{socket}"\n')
    yield path
    db.run(f"DROP USER {user}@localhost")


def status(shop, *flags, now="2024-03-01", **keys):
    return shop.coldbase.attempt("status", shop.config(**keys), f"--now={now}", *flags)


def test_status_is_overdue_until_rotation_has_run(shop):
    before = shop.create().everything()
    late = status(shop)
    assert late.status == 1
    assert "p202401 should have retired" in late.output
    assert shop.everything() == before
    shop.rotate()
    good = status(shop)
    assert good.status == 0
    timeline = [line.split()[:3] for line in good.output.splitlines()[1:5]]
    assert timeline == [
        ["2024-01-01", "p202401", "cold"],
        ["2024-02-01", "p202402", "hot"],
        ["2024-03-01", "p202403", "hot"],
        ["2024-04-01", "p202404", "future"],
    ]
    assert re.search(r"headroom: +61 days", good.output)
    for keys, reason in [
        ({"ahead": "2 months"}, "p202405 should have been added"),
        ({"keep_cold": "40 days"}, "should have been deleted"),
    ]:
        late = status(shop, **keys)
        assert late.status == 1
        assert reason in late.output


def test_status_gives_the_same_figures_as_json_and_as_metrics(shop, db):
    shop.create().rotate()
    db.run("ANALYZE TABLE t")
    report = status(shop, "--json").json()
    [table] = report["tables"]
    assert report["ok"] is True
    assert (table["hot_rows"], table["cold_rows"], table["headroom_seconds"]) == (15, 5, 61 * DAY)
    assert 0 < table["cold_bytes"] < table["saved_bytes"] < table["hot_bytes"]
    assert table["periods"][0] == {
        "name": "p202401",
        "state": "cold",
        "start": "2024-01-01",
        "end": "2024-02-01",
        "rows": 5,
        "bytes": table["cold_bytes"],
    }
    samples = [line for line in status(shop, "--prometheus").output.splitlines() if line[0] != "#"]
    sample = re.compile(rf'coldbase_(\w+)\{{table="{shop.name}"\}} (-?\d+)')
    metrics = {found[1]: int(found[2]) for found in map(sample.fullmatch, samples)}
    for name in ("hot_rows", "hot_bytes", "cold_rows", "cold_bytes", "saved_bytes"):
        assert metrics[name] == table[name]
    assert metrics["rotation_overdue"] == 0

    late = status(shop, "--prometheus", now="2025-01-01")
    assert late.status == 1
    assert f'coldbase_rotation_overdue{{table="{shop.name}"}} 1\n' in late.output
    assert f'coldbase_headroom_seconds{{table="{shop.name}"}} 0\n' in late.output


def test_status_reports_a_missing_table_beside_the_others(shop, db, coldbase):
    shop.create().rotate()
    keys = {"keep_hot": "1 month", "ahead": "1 month"}
    config = shop.policy({"name": f'{db.database}.a"b', **keys}, name=shop.name, **keys)
    outcome = coldbase.attempt("status", config, "--now=2024-03-01", "--prometheus")
    assert outcome.status == 1
    assert f'coldbase_status_error{{table="{db.database}.a\\"b"}} 1\n' in outcome.output
    assert f'coldbase_cold_rows{{table="{shop.name}"}} 5\n' in outcome.output


def test_status_tells_of_a_move_that_was_cut_short(shop, coldbase):
    shop.create()
    coldbase.attempt(*shop.rotation(), "--execute", environment={"COLDBASE_CRASH_AT": "copied"})
    # This waits until the server has let go of the dead run's lock.
    coldbase.run("verify", shop.name)
    cut = status(shop)
    assert cut.status == 1
    assert "cut short" in cut.output
    shop.rotate()
    assert status(shop).status == 0


def test_the_grants_that_doctor_prints_are_enough(shop, db, account, policy):
    shop.create()
    db.run("CREATE TABLE log_2023 AS SELECT * FROM twin")
    limited = Shop(db, Coldbase(account), policy)
    config = policy(
        {"name": f"{db.database}.log_%Y", "keep_hot": "1 month"},
        name=shop.name,
        keep_hot="1 month",
        keep_cold="1 year",
    )
    before = shop.everything()
    sick = limited.coldbase.attempt("doctor", config)
    assert sick.status == 1
    for statement in re.findall(r"run: (GRANT .*)", sick.output):
        db.run(statement)
    checks = limited.coldbase.run("doctor", config, "--json").json()["checks"]
    assert {"connection", "privileges", "engine", "HBase"} <= {one["check"] for one in checks}
    assert shop.everything() == before

    limited.coldbase.run("rotate", config, "--now=2024-04-01", "--execute")
    assert tables.status(db, "log_2023")["Engine"] == "HBASE"
    limited.coldbase.run("restore", f"{db.database}.log_2023", "--execute")
    limited.run("archive", "--where=id = 20")
    limited.run("restore", "--partition=p202402")
    limited.run("restore", "--where=id = 20")
    limited.run("release")
    limited.coldbase.run("page", shop.name)
    limited.check(cold=range(1, 6))
    db.run("DELETE FROM twin WHERE id = 1")
    limited.rotate("2024-04-12", keep_cold="3 months")
    limited.check(cold=range(2, 11))


def test_doctor_names_a_server_that_is_not_there_and_a_table_that_cannot_rotate(shop):
    # A short path, because the connector's message cuts a long one.
    away = shop.coldbase.attempt("doctor", "--socket=no-socket")
    assert away.status == 1
    assert re.match(r"FAILED +connection .*no-socket", away.output)
    shop.create(partitioning="")
    report = shop.coldbase.attempt("doctor", shop.config(), "--json").json()
    assert [one["check"] for one in report["checks"] if not one["ok"]] == [shop.name]


def test_doctor_warns_that_a_physical_backup_lacks_the_rows_in_hbase(server, coldbase):
    warning = r"backup +warning: mariadb-backup does not hold .* `coldbase store copy`"
    assert bool(re.search(warning, coldbase.run("doctor").output)) == (server.store == "hbase")


def test_init_prints_a_policy_that_works(shop, db, coldbase, tmp_path):
    shop.create()
    odd = 'o"dd.%Y\\'
    db.run(f"CREATE TABLE {quoted(odd)} ({COLUMNS}) {BY_MONTH}")
    db.run(f"INSERT INTO {quoted(odd)} SELECT * FROM t")
    db.run(f"CREATE TABLE hashed ({COLUMNS}) PARTITION BY HASH (id)")
    path = tmp_path / "init.toml"
    path.write_text(coldbase.run("init", db.database).output)
    assert len(tomllib.loads(path.read_text())["table"]) == 2
    assert f"# {db.database}.hashed: " in path.read_text()
    done = coldbase.run("rotate", f"--config={path}", "--now=2025-02-01", "--execute", "--json")
    assert steps(done, "retire_partition") == ["p202401", "p202401"]
    coldbase.run("status", f"--config={path}", "--now=2025-02-01")
    assert shop.ids("t") == shop.ids("twin")
    assert db.value("SET STATEMENT hbase_tier = COLD FOR SELECT COUNT(*) FROM t") == 5


def test_a_policy_from_windows_in_capitals_works(shop, coldbase, tmp_path):
    shop.create()
    path = tmp_path / "POLICY.TOML"
    text = f'# Orders\n[[table]]\nName = "{shop.name}"\nKEEP_HOT = "1 Month"\nahead = "2 MONTHS"\n'
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    coldbase.run("rotate", f"--config={path}", "--now=2024-03-01", "--execute")
    assert list(shop.partitions()) == ["p202402", "p202403", "p202404", "p202405"]
    shop.check(cold=range(1, 6))


def test_a_mistake_in_the_policy_names_its_line_and_stops_every_table(shop, db):
    before = shop.create().everything()
    for keys, word in [({"keep_hto": "1 month"}, "keep_hto"), ({"keep_hot": "1 moon"}, "moon")]:
        good = {"name": shop.name, "keep_hot": "1 month"}
        config = shop.policy(good, name=f"{db.database}.other", **keys)
        message = shop.refusal("rotate", config, "--execute")
        assert "policy.toml: line 6" in message
        assert word in message
    assert shop.everything() == before


def test_wrong_usage_exits_2_and_failure_exits_1(shop, coldbase, tmp_path):
    shop.create()
    for line in [
        ["rotate"],
        ["rotate", shop.config(), "--now=tomorrow"],
        ["rotate", shop.config(), "--now=2024-02-30"],
        ["rotate", shop.config(), "--lock-wait=0"],
        ["archive", shop.name],
        ["archive", shop.name, "--where", "", "--execute"],
        ["archive", "t", "--where=TRUE"],
        ["restore", shop.name, "--where", "", "--execute"],
        ["release", shop.name, "--partition", "", "--execute"],
        ["restore", shop.name, "--where=TRUE", "--partition=p202401"],
        ["page", shop.name, "--key=user_id"],
        ["page", shop.name, "--limit=0"],
        ["verify"],
        ["status", shop.config(), "--json", "--prometheus"],
    ]:
        outcome = coldbase.attempt(*line)
        assert (outcome.status, outcome.output) == (2, ""), line
        assert outcome.errors
    for line in [
        ["rotate", f"--config={tmp_path}/none.toml"],
        ["rotate", shop.config(), f"{shop.name}_unlisted"],
        ["verify", f"{shop.name}_missing"],
        ["page", f"{shop.name}_missing"],
        ["init", "no_such_database"],
    ]:
        outcome = coldbase.attempt(*line, "--json")
        assert (outcome.status, outcome.json()["ok"]) == (1, False), line


@pytest.mark.parametrize(
    ("written", "password"),
    [
        ("plain  # it's new", "plain"),
        ("plain#new", "plain"),
        ('"a # b"', "a # b"),
        (r'"a\"#b" # new', 'a"#b'),
        ("""'a"#b' # new""", 'a"#b'),
    ],
)
def test_an_option_file_has_comments_as_for_the_mariadb_client(db, tmp_path, written, password):
    user = unique_name("reader")
    db.run(f"GRANT SELECT ON {db.database}.* TO {user}@localhost IDENTIFIED BY %s", [password])
    path = tmp_path / "commented.cnf"
    path.write_text(
        f"[client] # all tools\nuser={user} # reads\npassword={written}\n"
        f'socket="{db.value("SELECT @@socket")}"\n'
    )
    Coldbase(path).run("init", db.database)


def test_a_password_is_never_shown(shop, account, tmp_path):
    shop.create()
    broken = tmp_path / "broken.cnf"
    broken.write_text(f"password={PASSWORD}\n[client\n")
    coldbase = Coldbase(account)
    outcomes = [Coldbase(broken).attempt("doctor")] + [
        coldbase.attempt(*line)
        for line in [
            ["doctor", shop.config()],
            ["rotate", shop.config(), "--json"],
            ["rotate", f"--config={account}"],
            ["doctor", f"-p{PASSWORD}x"],
            ["init", f"--password={PASSWORD}x"],
            ["init", f"--pasword={PASSWORD}"],
            ["page", shop.name, f"-p{PASSWORD}", "--frobnicate"],
            ["rotate", shop.config(), f"--cold-defaults-file={broken}"],
        ]
    ]
    for outcome in outcomes:
        assert outcome.status in (1, 2)
        assert PASSWORD not in outcome.output + outcome.errors


@pytest.mark.parametrize("crash_at", ["exchanged", "copied"])
def test_status_counts_the_rows_of_an_interrupted_move(shop, crash_at):
    shop.create()
    crash = {"COLDBASE_CRASH_AT": crash_at}
    shop.coldbase.attempt(*shop.rotation(), "--execute", environment=crash)
    periods = status(shop, "--json").json()["tables"][0]["periods"]
    moving = [(one["name"], one["rows"]) for one in periods if one["state"] == "moving"]
    assert moving == [("p202401", 5)]


def test_status_writes_both_counts_of_missing_rows_alike(shop, db):
    shop.create(rows=[(n, 1, 1, "2024-01-11") for n in range(1, 1201)]).rotate()
    db.run("DELETE FROM t_cold WHERE id = 1")
    assert "has 1,199 of 1,200 rows" in status(shop).output
