"""Loads each engine's tables on a server of its own, and runs the queries on both."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench import figures, moves
from bench.figures import Ratio
from bench.report import table
from bench.tpch import kit
from sandbox import program, sizes
from sandbox.servers import MariaDb
from sandbox.session import Session

LOADING_OPTIONS = ("--innodb-buffer-pool-size=2G", "--innodb-sort-buffer-size=64M")


@dataclass(frozen=True)
class Plan:
    scale: float
    queries: Sequence[int]
    rounds: int
    limit_seconds: float

    @property
    def database(self) -> str:
        return f"tpch_{self.scale:f}".rstrip("0").rstrip(".").replace(".", "_")


def compare(ours: MariaDb, innodb_folder: Path, plan: Plan, scratch: Path) -> Iterator[str]:
    """The server in `innodb_folder` keeps its tables, so a later run loads only what it lacks."""
    tools = kit.Kit()
    queries = {n: sql for n, sql in sorted(tools.queries().items()) if n in plan.queries}
    names = kit.tables_of(queries.values())
    with MariaDb(innodb_folder, "", LOADING_OPTIONS) as innodb:
        with _connect(ours, plan) as db, _connect(innodb, plan) as reference:
            for name in names:
                file = tools.generate(name, plan.scale, scratch)
                _load(reference, name, "InnoDB", file)
                _load(db, name, "HBASE", file)
                file.unlink()
            moves.wait_for_compaction(db, quiet_seconds=1)
        innodb.options = []
        innodb.start()
        ours.restart()
        with _connect(ours, plan) as db, _connect(innodb, plan) as reference:
            yield _describe(db, reference, names, plan)
            ratios = [_run(db, reference, f"Q{n}", sql, plan) for n, sql in queries.items()]
    yield table(
        [f"TPC-H at scale {plan.scale:g}", "InnoDB", "HBASE"],
        ([r.title, r.innodb.time(), figures.cell(r.ours, r.innodb)] for r in ratios),
    )
    yield _summarize(ratios, plan)


def _connect(server: MariaDb, plan: Plan) -> Session:
    with server.connect() as db:
        db.run(f"CREATE DATABASE IF NOT EXISTS {plan.database}")
    return server.connect(plan.database)


def _load(db: Session, name: str, engine: str, file: Path) -> None:
    """The table gets its name last, so that an interrupted load is never taken for a whole one."""
    if db.rows("SHOW TABLES LIKE %s", [name]):
        return
    program.progress(f"Loading {name} into {engine}")
    db.run(kit.create_table(name, "loading", engine))
    # Without the two checks, InnoDB loads an empty table by sorting, which is much faster.
    db.run(
        "SET STATEMENT unique_checks = 0, foreign_key_checks = 0 FOR LOAD DATA INFILE %s"
        r" INTO TABLE loading FIELDS TERMINATED BY '|' LINES TERMINATED BY '|\n'",
        [str(file)],
    )
    db.rows("ANALYZE TABLE loading")
    db.run(f"RENAME TABLE loading TO {name}")


def _describe(db: Session, reference: Session, names: Sequence[str], plan: Plan) -> str:
    ours, theirs = (sum(sizes.stored_bytes(s, name) for name in names) for s in (db, reference))
    return (
        f"TPC-H at scale {plan.scale:g}: {', '.join(names)}. With their indexes, these tables take"
        f" {sizes.readable(ours)} in HBASE and {sizes.readable(theirs)} in InnoDB. The engine's"
        f" cache has {sizes.readable(db.value('SELECT @@hbase_cache_size'))}, and InnoDB's buffer"
        f" pool has {sizes.readable(reference.value('SELECT @@innodb_buffer_pool_size'))}."
    )


def _run(db: Session, reference: Session, title: str, sql: str, plan: Plan) -> Ratio:
    innodb, ours = (
        figures.run(session, [sql] * plan.rounds, plan.limit_seconds, figures.with_answer)
        for session in (reference, db)
    )
    figures.check_answers(title, ours, innodb)
    program.progress(f"{title}: {figures.cell(ours.figure, innodb.figure)}")
    return Ratio(title, ours.figure, innodb.figure)


def _summarize(ratios: Sequence[Ratio], plan: Plan) -> str:
    worst = sorted(ratios, key=lambda ratio: ratio.value, reverse=True)[:5]
    return (
        f"In brackets: the ratio to InnoDB's time. Times are medians, with --rounds {plan.rounds}."
        " The geometric mean of the ratios is"
        f" {statistics.geometric_mean(ratio.value for ratio in ratios):.2f}, and the worst are"
        f" {', '.join(f'{ratio.title} ({ratio})' for ratio in worst)}."
        f" A query is stopped after {plan.limit_seconds:g} s, and then counts with that time."
        " Every query that both engines finished has the same answer on both."
    )
