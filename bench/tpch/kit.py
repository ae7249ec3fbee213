"""TPC-H's tables, data and queries. The data and the queries come from packages on PyPI."""

import json
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from sandbox.errors import SandboxError
from sandbox.servers import SCRIPTS

QUERY_NUMBERS = range(1, 23)
SMALLEST_SCALE = 0.01
_MONEY = "DECIMAL(15, 2)"
# Every column is NOT NULL. Besides the primary keys, each foreign key has an index.
_TABLES = {
    "region": ("r_regionkey INT; r_name CHAR(25); r_comment VARCHAR(152)", "r_regionkey"),
    "nation": (
        "n_nationkey INT; n_name CHAR(25); n_regionkey INT; n_comment VARCHAR(152)",
        "n_nationkey; n_regionkey",
    ),
    "supplier": (
        "s_suppkey INT; s_name CHAR(25); s_address VARCHAR(40); s_nationkey INT; s_phone CHAR(15);"
        f" s_acctbal {_MONEY}; s_comment VARCHAR(101)",
        "s_suppkey; s_nationkey",
    ),
    "customer": (
        "c_custkey INT; c_name VARCHAR(25); c_address VARCHAR(40); c_nationkey INT;"
        f" c_phone CHAR(15); c_acctbal {_MONEY}; c_mktsegment CHAR(10); c_comment VARCHAR(117)",
        "c_custkey; c_nationkey",
    ),
    "part": (
        "p_partkey INT; p_name VARCHAR(55); p_mfgr CHAR(25); p_brand CHAR(10); p_type VARCHAR(25);"
        f" p_size INT; p_container CHAR(10); p_retailprice {_MONEY}; p_comment VARCHAR(23)",
        "p_partkey",
    ),
    "partsupp": (
        f"ps_partkey INT; ps_suppkey INT; ps_availqty INT; ps_supplycost {_MONEY};"
        " ps_comment VARCHAR(199)",
        "ps_partkey, ps_suppkey; ps_suppkey",
    ),
    "orders": (
        f"o_orderkey INT; o_custkey INT; o_orderstatus CHAR(1); o_totalprice {_MONEY};"
        " o_orderdate DATE; o_orderpriority CHAR(15); o_clerk CHAR(15); o_shippriority INT;"
        " o_comment VARCHAR(79)",
        "o_orderkey; o_custkey",
    ),
    "lineitem": (
        f"l_orderkey INT; l_partkey INT; l_suppkey INT; l_linenumber INT; l_quantity {_MONEY};"
        f" l_extendedprice {_MONEY}; l_discount {_MONEY}; l_tax {_MONEY}; l_returnflag CHAR(1);"
        " l_linestatus CHAR(1); l_shipdate DATE; l_commitdate DATE; l_receiptdate DATE;"
        " l_shipinstruct CHAR(25); l_shipmode CHAR(10); l_comment VARCHAR(44)",
        "l_orderkey, l_linenumber; l_partkey, l_suppkey; l_suppkey",
    ),
}
_PRINT_QUERIES = """
import json, pathlib, duckdb, duckdb_extension_tpch
[extension] = pathlib.Path(duckdb_extension_tpch.__path__[0]).rglob("tpch.duckdb_extension")
duckdb.load_extension(str(extension))
print(json.dumps(duckdb.sql("FROM tpch_queries()").fetchall()))
"""


def create_table(table: str, name: str, engine: str) -> str:
    columns, keys = (text.split("; ") for text in _TABLES[table])
    parts = [f"{column} NOT NULL" for column in columns]
    parts += [f"PRIMARY KEY ({keys[0]})", *(f"KEY ({key})" for key in keys[1:])]
    return f"CREATE OR REPLACE TABLE {name} ({', '.join(parts)}) ENGINE={engine}"


def tables_of(queries: Iterable[str]) -> list[str]:
    words = set(re.findall(r"\w+", " ".join(queries)))
    return [table for table in _TABLES if table in words]


class Kit:
    def __init__(self) -> None:
        self._bin = Path(_output([SCRIPTS / "lib/tpch"]).strip()) / "bin"

    def queries(self) -> dict[int, str]:
        queries = dict(json.loads(_output([self._bin / "python", "-c", _PRINT_QUERIES])))
        # MariaDB 10.11 takes no list of column names after a derived table.
        named = re.sub(r"count\(o_orderkey\)", r"\g<0> AS c_count", queries[13])
        queries[13] = re.sub(r"\(c_custkey,\s*c_count\)", "", named)
        return queries

    def generate(self, table: str, scale: float, folder: Path) -> Path:
        """Returns a file whose lines end each field with a bar."""
        flags = [f"--scale-factor={scale}", f"--tables={table}", f"--output-dir={folder}"]
        _output([self._bin / "tpchgen-cli", *flags])
        return folder / f"{table}.tbl"


def _output(line: list[str | Path]) -> str:
    result = subprocess.run(line, stdout=subprocess.PIPE, text=True)
    if result.returncode != 0:
        raise SandboxError(f"{Path(line[0]).name} exited {result.returncode}; see above")
    return result.stdout
