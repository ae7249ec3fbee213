"""The engines that are compared, and the server that holds them all."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Engine:
    name: str
    label: str
    stores_rows: bool = True
    # Session variables that are ON during the ALTER.
    load_switches: tuple[str, ...] = ()

    @property
    def table(self) -> str:
        return f"copy_{self.name.lower()}"


INNODB = Engine("InnoDB", "InnoDB")
BLACKHOLE = Engine("BLACKHOLE", "BLACKHOLE (stores nothing)", stores_rows=False)
MYROCKS = Engine(
    "ROCKSDB",
    "MyRocks (zstd, bulk load)",
    load_switches=("rocksdb_bulk_load_allow_sk", "rocksdb_bulk_load"),
)
HBASE = Engine("HBASE", "HBASE")
ENGINES = (INNODB, BLACKHOLE, MYROCKS, HBASE)
STORING_ENGINES = tuple(engine for engine in ENGINES if engine.stores_rows)

# InnoDB holds the rows up to four times: the original, two ALTERs' sources and a target. Each
# copy takes about twice the bytes of the TSV.
BUFFER_POOL_BYTES_PER_TSV_BYTE = 8
# The widest rows, those of the access log, are about four times as long as an order line.
WIDEST_TO_ORDERS = 4


def pool_bytes(tsv_bytes: int) -> int:
    return 2**27 + tsv_bytes * BUFFER_POOL_BYTES_PER_TSV_BYTE


def innodb_options(tsv_bytes: int) -> list[str]:
    buffer_pool_mib = pool_bytes(tsv_bytes) // 2**20
    return [
        f"--innodb-buffer-pool-size={buffer_pool_mib}M",
        # At the default of 200 pages a second, flushing between measurements takes minutes.
        "--innodb-io-capacity=20000",
    ]


def server_options(tsv_bytes: int) -> list[str]:
    return [
        *innodb_options(tsv_bytes * WIDEST_TO_ORDERS),
        f"--rocksdb-block-cache-size={pool_bytes(tsv_bytes)}",
        f"--hbase-cache-size={pool_bytes(tsv_bytes)}",
        "--plugin-load-add=ha_blackhole",
        "--plugin-load-add=ha_rocksdb",
        "--rocksdb-default-cf-options=compression=kZSTD;bottommost_compression=kZSTD",
    ]
