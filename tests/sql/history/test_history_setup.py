"""`coldbase history`, and the example that uses it."""

import signal
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from harness.examples import EXAMPLES, run
from harness.history_pair import running_pair
from harness.replica import address_of
from harness.shop import BY_MONTH, COLUMNS, ROWS, steps
from sandbox.command import Coldbase

ODD = """CREATE TABLE `odd\n) one` (id INT PRIMARY KEY,
    mail VARCHAR(20) UNIQUE COMMENT 'it''s \\\\',
    body TEXT, ratio FLOAT, twice INT AS (id * 2), up INT, FULLTEXT (body), UNIQUE (body),
    FOREIGN KEY (up) REFERENCES `odd\n) one` (id) ON UPDATE CASCADE) COLLATE latin1_bin"""


def refusal(coldbase, *line):
    outcome = coldbase.attempt(*line)
    assert outcome.status == 1, outcome
    return outcome.output + outcome.errors


def insert_until(pair, database, done):
    with pair.primary.connect(database) as db:
        while not done.wait(0.005):
            db.run("INSERT INTO t VALUES (NULL, 1, 1, '2024-04-04')")


def test_setup_under_load_and_after_kills(tmp_path_factory, tmp_path):
    setup = ("history", "setup", "--execute")
    options = ("--performance-schema=ON", "--hbase-history-overwrite=a.b, %.odd%")
    with (
        running_pair(tmp_path_factory, "", *options) as pair,
        pair.primary.fresh_database() as db,
    ):
        db.run(f"CREATE TABLE t ({COLUMNS}) {BY_MONTH}")
        db.run_many("INSERT INTO t VALUES (%s, %s, %s, %s)", ROWS)
        db.run(ODD)
        odd = "INSERT INTO `odd\n) one` (id, mail, body, ratio) VALUES (%s, 'a', 'é', 1.2345678)"
        db.run(odd, [1])
        db.run("CREATE SEQUENCE numbers")
        assert "run `coldbase history setup`" in refusal(pair.coldbase, "history", "check")

        db.run("CREATE TABLE loose (id INT) ENGINE=MyISAM")
        assert f"replicate_ignore_table={db.database}.loose" in refusal(pair.coldbase, *setup)
        db.run("DROP TABLE loose")
        db.run("CREATE TABLE line (up INT REFERENCES `odd\n) one` (id) ON DELETE SET NULL)")
        assert f"wrong values in {db.database}.line," in refusal(pair.coldbase, *setup)
        db.run("DROP TABLE line")
        db.run("SET GLOBAL binlog_format = MIXED")
        assert "binlog_format=ROW" in refusal(pair.coldbase, *setup)
        db.run("SET GLOBAL binlog_format = ROW")
        assert len(steps(pair.coldbase.run("history", "setup", "--json"), "copy_table")) == 2
        with pair.replica.connect() as copy:
            assert (db.database,) not in copy.rows("SHOW DATABASES")

        cold = f"--cold-defaults-file={pair.replica.directory / 'client.cnf'}"
        by_socket = Coldbase(pair.primary.directory / "client.cnf", cold)
        assert "--replication-defaults-file" in refusal(by_socket, *setup)
        db.run("CREATE USER link@'127.0.0.1' IDENTIFIED BY 'a\\'secret'")
        host, port = address_of(pair.primary).split(":")
        link = tmp_path / "link.cnf"
        link.write_text(f'[client]\nhost={host}\nport={port}\nuser=link\npassword="a\'secret"\n')
        setup += (f"--replication-defaults-file={link}",)

        done = Event()
        with ThreadPoolExecutor() as pool:
            load = pool.submit(insert_until, pair, db.database, done)
            try:
                for point in ("copied:2", "renamed"):
                    killed = by_socket.attempt(*setup, environment={"COLDBASE_CRASH_AT": point})
                    assert killed.status == -signal.SIGKILL, killed
                denied = refusal(by_socket, *setup)
                assert ("denied" in denied, "secret" in denied) == (True, False)
                db.run("GRANT REPLICATION SLAVE ON *.* TO link@'127.0.0.1'")
                by_socket.run(*setup)
            finally:
                done.set()
            load.result()
        assert "Nothing to do" in by_socket.run(*setup).output
        pair.assert_same(db)
        pair.assert_same(db, "`odd\n) one`")
        db.run("DELETE FROM `odd\n) one`")
        db.run(odd, [db.value("SELECT NEXTVAL(numbers) + 1")])
        checks = pair.coldbase.run("history", "check", "--json").json()["checks"]
        assert "the replica misses the changes that cascade" in checks[-1]["text"]
        db.run("DROP TABLE `odd\n) one`")
        assert pair.ids(db, "`odd\n) one`") == [1, 2]

        pair.on_replica(f"ALTER TABLE {db.database}.t ENGINE=InnoDB")
        assert f"no HBASE table for {db.database}.t" in refusal(pair.coldbase, "history", "check")


def test_a_server_without_the_settings_is_told_them(pair, new_server):
    cold = f"--cold-defaults-file={new_server('--server-id=5').directory / 'client.cnf'}"
    coldbase = Coldbase(pair.primary.directory / "client.cnf", cold)
    assert "hbase_history=ON; read_only=ON; " in refusal(coldbase, "history", "setup", "--execute")


def test_the_example_runs(hbase, tmp_path):
    result = run(EXAMPLES / "history-replica", tmp_path / "scratch", "--hbase-uri", hbase.uri)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.splitlines()[-1] == "Checked: the orders: 60"


def test_history_is_not_turned_off_by_a_lost_option(new_server):
    server = new_server("--hbase-history")
    server.restart("--hbase-history=OFF")
    with server.connect() as db:
        assert db.value("SELECT @@hbase_history") == 1
    (server.datadir / "coldbase.history").unlink()
    server.restart()
    with server.connect() as db:
        assert db.value("SELECT @@hbase_history") == 0
