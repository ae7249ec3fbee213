"""Times `coldbase import` and Sqoop on one command line, and checks the cells that each wrote."""

import secrets
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench import moves, report, timed
from drivers.sqoop import login
from sandbox import order_file, orders, program, sizes
from sandbox.command import BINARY
from sandbox.errors import SandboxError
from sandbox.mysql import MySql
from sandbox.servers import HBase, MariaDb
from sandbox.session import Row, Session

MARIADB = "mariadb"
MYSQL = "mysql"
SOURCES = (MARIADB, MYSQL)
COLDBASE = "`coldbase import`"
SQOOP = "Sqoop 1.4.7"
# The best number of mappers for Sqoop depends on the machine. Each number is tried, and Sqoop's
# fastest run is the baseline.
MAPPERS = (4, 8)
KEY, *CELL_COLUMNS = order_file.COLUMNS


@dataclass(frozen=True)
class Plan:
    mappers: Sequence[int]
    coldbase_rounds: int


@dataclass(frozen=True)
class Source:
    name: str
    flags: list[str]
    digest: Row


@dataclass(frozen=True)
class Run:
    source: str
    tool: str
    mappers: int
    seconds: float
    peak_rss_bytes: int


class ImportBenchmark:
    """Times the imports. `db` is a session on a server that has order_line and the engine.

    `peers` is the HBase on which Sqoop runs, or None to leave Sqoop out.
    """

    def __init__(
        self, db: Session, uri: str, peers: HBase | None, plan: Plan, scratch: Path
    ) -> None:
        self._plan = plan
        self._db, self._uri, self._peers, self._scratch = db, uri, peers, scratch
        if peers:
            # The first call downloads Sqoop, and that must not count towards a timed run.
            peers.sqoop("version")

    def from_mariadb(self, server: MariaDb) -> list[Run]:
        moves.wait_for_innodb(self._db)
        return self._compare(_source("MariaDB", self._db, server.directory))

    def from_mysql(self, options: Sequence[str]) -> list[Run]:
        program.progress("Starting MySQL (the first time, this downloads it)")
        file = str(self._scratch / "mysql.tsv")
        self._db.run("SELECT * FROM order_line INTO OUTFILE %s CHARACTER SET utf8mb4", [file])
        settings = [*options, "--skip-log-bin", f"--secure-file-priv={self._scratch}"]
        settings.append("--innodb-redo-log-capacity=512M")
        with MySql(self._scratch / "mysql", settings) as server:
            with server.connect() as db:
                db.run("CREATE DATABASE bench")
                db.run("USE bench")
                db.run(orders.CREATE_TABLE)
                db.run("LOAD DATA INFILE %s INTO TABLE order_line CHARACTER SET utf8mb4", [file])
                # This writes the dirty pages now, and not during a measurement.
                db.run("FLUSH TABLES order_line FOR EXPORT")
                db.run("UNLOCK TABLES")
                source = _source("MySQL", db, server.directory)
            return self._compare(source)

    def _compare(self, source: Source) -> list[Run]:
        runs = []
        for mappers in self._plan.mappers:
            line = [str(BINARY), "import", "--hbase-uri", self._uri]
            rounds = [
                self._run(source, COLDBASE, line, mappers)
                for _ in range(self._plan.coldbase_rounds)
            ]
            seconds, peaks = zip(*rounds, strict=True)
            runs.append(Run(source.name, COLDBASE, mappers, statistics.median(seconds), max(peaks)))
            if self._peers:
                line = self._peers.command_line("sqoop", "import")
                timing = self._run(source, SQOOP, line, mappers)
                runs.append(Run(source.name, SQOOP, mappers, *timing))
        return runs

    def _run(self, source: Source, tool: str, line: list[str], mappers: int) -> tuple[float, int]:
        program.progress(f"Importing from {source.name} with {tool}, -m {mappers}")
        # Sqoop's old client cannot create a table in HBase 2, so neither tool does.
        hbase_table = f"bench_{secrets.token_hex(5)}"
        self._db.run(
            f"CREATE TABLE imported ({KEY} VARBINARY(20) PRIMARY KEY,"
            f" {', '.join(f'{name} VARCHAR(64)' for name in CELL_COLUMNS)})"
            " ENGINE=HBASE LAYOUT=CELLS HBASE_TABLE=%s MAPPING=%s",
            [hbase_table, ",".join([":key", *(f"cf:{name}" for name in CELL_COLUMNS)])],
        )
        flags = ["--table", "order_line", "--split-by", KEY, "-m", str(mappers)]
        flags += ["--hbase-table", hbase_table, "--column-family", "cf", "--hbase-row-key", KEY]
        timing = timed.run([*line, *source.flags, *flags], self._scratch)
        if _digest(self._db, "imported", "create_time") != source.digest:
            raise SandboxError(f"{tool} has lost or changed some rows of {source.name}")
        self._db.run("DROP TABLE imported")
        return timing


def _source(product: str, db: Session, directory: Path) -> Source:
    return Source(
        f"{product} {db.value('SELECT VERSION()').split('-')[0]}",
        login.flags(directory, "bench"),
        _digest(db, "order_line", "CONCAT(create_time, '.0')"),
    )


def _digest(db: Session, table: str, create_time: str) -> Row:
    """Returns the row count and a checksum of every value's text.

    `create_time` is an SQL expression that gives that column as Java prints it.
    """
    values = (create_time if name == "create_time" else name for name in order_file.COLUMNS)
    texts = ", ".join(f"IFNULL({value}, '\\0')" for value in values)
    [digest] = db.rows(f"SELECT COUNT(*), SUM(CRC32(CONCAT_WS('\\t', {texts}))) FROM {table}")
    return digest


def markdown(runs: list[Run], rows: int, plan: Plan) -> str:
    lines = []
    for run in runs:
        sqoop = [each.seconds for each in runs if (each.source, each.tool) == (run.source, SQOOP)]
        ratio = f" ({min(sqoop) / run.seconds:.3g}×)" if sqoop else ""
        rate = f"{round(rows / run.seconds, -2):,.0f}{ratio}"
        memory = sizes.readable(run.peak_rss_bytes)
        lines.append([run.source, run.tool, str(run.mappers), f"{run.seconds:.1f}", rate, memory])
    notes = (
        "Times are those of the whole process, into an empty HBase table; Coldbase's are medians "
        f"of {plan.coldbase_rounds}. Every cell was read back, and their checksum was the source's."
    )
    if any(run.tool == SQOOP for run in runs):
        notes += " In brackets: the ratio to Sqoop's fastest run from that source."
    heads = ["from", "imported by", "`-m`", "seconds", "rows/s", "peak resident memory"]
    return report.table(heads, lines) + "\n\n" + notes
