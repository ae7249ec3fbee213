"""The bytes that a table of the current database takes, with its indexes."""

from pathlib import Path

from sandbox.session import Session

THE_TABLE = "WHERE table_schema = DATABASE() AND table_name = %s"


def reported_bytes(db: Session, table: str) -> int:
    sql = f"SELECT data_length + index_length FROM information_schema.tables {THE_TABLE}"
    return int(db.value(sql, [table]))


def stored_bytes(db: Session, table: str) -> int:
    """The size of the table's files where it has files of its own, else what its engine reports."""
    [(engine, datadir, database)] = db.rows(
        f"SELECT engine, @@datadir, table_schema FROM information_schema.tables {THE_TABLE}",
        [table],
    )
    if engine == "InnoDB":
        return Path(datadir, database, f"{table}.ibd").stat().st_size
    if engine == "ROCKSDB":
        return sum(Path(datadir, "#rocksdb", name).stat().st_size for name in _sst_files(db, table))
    return reported_bytes(db, table)


def _sst_files(db: Session, table: str) -> list[str]:
    db.run("SET GLOBAL rocksdb_force_flush_memtable_now = ON")
    rows = db.rows(
        "SELECT DISTINCT sst_name FROM information_schema.rocksdb_ddl"
        " JOIN information_schema.rocksdb_index_file_map USING (column_family, index_number)"
        f" {THE_TABLE}",
        [table],
    )
    return [name for (name,) in rows]


def readable(size: float) -> str:
    return f"{size / 1e6:,.2f} MB" if size >= 1e5 else f"{size / 1e3:,.1f} kB"
