"""Sqoop's command line, the files that it names, and keeping passwords to themselves."""

import subprocess
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest

from harness.importer import start
from harness.waiting import until
from sandbox.command import finish

pytestmark = [pytest.mark.store("hbase"), pytest.mark.usefixtures("three_rows")]

SECRET = "hunter2 &é=%41#'"
# An encoding and a line end.
SAVED = [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]


def test_what_would_change_the_result_is_refused_by_name(importer):
    for words in (
        "--direct",
        "--hive-import",
        "--as-parquetfile",
        "--map-column-java id=String",
        "--merge-key id",
        "--connection-manager x",
        "--hbase-tabel x",
        "-libjars x",
        "-D sqoop.hbase.insert.put.transformer.class=x",
        "-D sqoop.hbase.add.row.key=maybe",
        "--num-mappers 0",
        "--incremental append",
        "--last-value 1",
        "--hbase-null-incremental-mode keep",
        "--hbase-splits a",
        "--hbase-compression rar --hbase-create-table",
        "--validate --allow-duplicate-keys",
        "--allow-duplicate-keys --hbase-null-incremental-mode delete",
        "--table other",
        "--query x",
        "--where",
    ):
        name = words.removeprefix("-D ").split()[0].partition("=")[0]
        complaint = importer.refusal("--table=t", *words.split(), status=2)
        assert name.removeprefix("--hbase-") in complaint.lower(), words
    assert "single quotes" in importer.refusal("--query=SELECT * FROM t WHERE ", status=2)
    assert importer.cells() == {}


def test_what_cannot_is_accepted(importer):
    importer.with_parameters("useUnicode=true&characterEncoding=UTF-8&useSSL=false&")
    result = importer.run(
        *("-D", "mapreduce.job.queuename=etl", "-Dyarn.app.mapreduce.am.resource.mb=512"),
        *("-Dorg.apache.sqoop.splitter.allow_text_splitter=true", "-table", "t", "-m", 2, "-z"),
        *("--driver", "com.mysql.jdbc.Driver", "--null-string", r"\\N", "--null-non-string", ""),
        *("--fields-terminated-by", "\t", "--fetch-size", -2147483648, "--hbase-bulkload"),
    )
    assert (result["rows"], result["readers"]) == (3, 2)
    assert "batched writes" in result["notes"][0]
    assert importer.cells() == {"1": {"v": "a"}, "2": {"v": "b"}, "3": {"v": "c"}}


def test_the_urls_parameters_count(db, importer, new_server):
    db.run("CREATE TABLE u (id INT PRIMARY KEY, b BOOLEAN, d DATE, at TIMESTAMP)")
    db.run("INSERT INTO u VALUES (1, TRUE, 0, FROM_UNIXTIME(3600))")
    importer.url = importer.url.replace("mysql", "mariadb")
    zone = quote("time_zone='+08:00'")
    importer.with_parameters(
        f"tinyInt1isBit=false&zeroDateTimeBehavior=ROUND&sessionVariables={zone}"
    ).run("--table=u")
    assert importer.cells() == {"1": {"b": "1", "d": "0001-01-01", "at": "1970-01-01 09:00:00.0"}}
    importer.with_parameters("zeroDateTimeBehavior=exception")
    assert "`d` has a zero date" in importer.refusal("--table=u")
    for parameter in ("maxRows=1", "tinyInt1isBit=2"):
        complaint = importer.with_parameters(parameter).refusal("--table=u", status=2)
        assert parameter.partition("=")[0] in complaint
    importer.read_from(new_server("--skip-ssl"), "mysql")
    for mode in ("required", "verify_identity"):
        complaint = importer.with_parameters(f"sslMode={mode}").refusal("--table=u")
        assert "TLS" in complaint


def test_each_way_of_giving_a_password(importer, tmp_path):
    importer.as_account("SELECT", SECRET)
    importer.run("--table=t")
    importer.flags["--password"] = None
    assert "Access denied" in importer.refusal("--table=t")

    file = tmp_path / "password"
    file.touch()
    assert "has no password" in importer.refusal("--password-file", file, status=2)
    for encoding, end in [("utf-8", ""), ("utf-8", "\n  \n"), *SAVED]:
        file.write_text(SECRET + end, encoding=encoding)
        importer.run("--table=t", f"--password-file=file://{file}")
    file.write_text(SECRET + "\n", encoding="utf-8")
    with file.open() as typed:
        importer.run("--table=t", "-P", stdin=typed)
    importer.with_parameters(f"password={quote(SECRET)}").run("--table=t")
    assert "on this machine" in importer.refusal("--password-file=hdfs:///a", status=2)


def test_no_mistake_shows_the_password(importer, tmp_path):
    (tmp_path / "options").write_text("--password hunter2\n")
    importer.flags |= {"--username": None, "--password": None}
    outcomes = [
        importer.attempt("--table=t", "--json", *words)
        for words in (
            ["--password", "hunter2"],
            ["--password", "a", "hunter2"],
            ["--password", "a", "--password", "hunter2"],
            ["--pasword=hunter2"],
            ["-phunter2"],
            ["-P", "hunter2"],
            ["--username", "--password=hunter2"],
            ["-Ddb.password=hunter2"],
            ["--options-file", tmp_path / "options"],
        )
    ]
    for url in (
        f"{importer.url}?user=a&password=hunter2",
        f"{importer.url}?user=a;password=hunter2",
        f"{importer.url}?user=a&password=a&hunter2",
        f"{importer.url}&password=hunter2",
        importer.url.replace("//", "//a:hunter2@"),
    ):
        importer.flags["--connect"] = url
        outcomes.append(importer.attempt("--table=t", "--json"))
    assert [o for o in outcomes if o.status == 0 or "hunter2" in o.output + o.errors] == []


def test_other_users_cannot_read_the_password_from_the_process(importer):
    importer.flags["--password"] = "hunter2"
    importer.with_parameters("password=hunter2")
    # It waits for the file, which comes after the passwords.
    running = importer.start(
        "--password=hunter2", "--options-file=/dev/stdin", stdin=subprocess.PIPE
    )
    line = Path(f"/proc/{running.pid}/cmdline")
    try:
        until(lambda: b"--username" in line.read_bytes(), "the command has started")
        until(lambda: b"hunter2" not in line.read_bytes(), "the password is hidden")
        assert running.poll() is None
    finally:
        finish(running)


@pytest.mark.parametrize(("encoding", "end"), SAVED)
def test_an_options_file_and_hbase_site_as_editors_save_them(importer, tmp_path, encoding, end):
    cluster = urlsplit(importer.flags.pop("--hbase-uri"))
    site = f"""<?xml version="1.0"?>
        <?xml-stylesheet type="text/xsl" href="configuration.xsl"?>
        <configuration>
          <property><name>hbase.zookeeper.quorum</name><value>
            ${{host}}
          </value></property>
          <!-- <property><name>hbase.zookeeper.quorum</name><value/></property> -->
          <property><name>host</name><value>{cluster.hostname}</value></property>
          <property>
            <name>hbase.zookeeper.property.clientPort</name><value>{cluster.port}</value>
          </property>
        </configuration>"""
    lines = ["# Nightly", "import", "", *(word for pair in importer.flags.items() for word in pair)]
    lines += ["  --query  ", '\'SELECT id, "é" AS v \\', "  FROM t WHERE $CONDITIONS'"]
    (tmp_path / "hbase-site.xml").write_text(site, encoding=encoding, newline=end)
    (tmp_path / "options").write_text("\n".join(lines), encoding=encoding, newline=end)
    words = ("--options-file", tmp_path / "options", "--split-by", "id")
    outcome = finish(start(*words, environment={"HBASE_CONF_DIR": str(tmp_path)}))
    assert outcome.status == 0, outcome.errors
    assert importer.cells() == {key: {"v": "é"} for key in "123"}


def test_hbase_is_named_by_settings_or_not_at_all(importer, tmp_path):
    cluster = urlsplit(importer.flags.pop("--hbase-uri"))
    assert "no HBase is named" in importer.refusal("--table=t", status=2)
    flags = ("--table=t", f"-Dhbase.zookeeper.quorum={cluster.netloc}")
    assert importer.run(*flags)["rows"] == 3

    folder = {"HBASE_CONF_DIR": str(tmp_path)}
    assert "hbase-site.xml" in importer.refusal(*flags, status=2, environment=folder)
    kerberos = "<name>hbase.security.authentication</name><value>kerberos</value>"
    for text, complaint in (
        ("<configuration>", "cannot read"),
        (f"<configuration><property>{kerberos}</property></configuration>", "Kerberos"),
    ):
        (tmp_path / "hbase-site.xml").write_text(text)
        assert complaint in importer.refusal(*flags, status=2, environment=folder)
