"""A user's TSV is loaded exactly, or refused with the line that is wrong."""

import lzma
from datetime import datetime
from decimal import Decimal

import pytest

from harness.server import Server
from sandbox.errors import SandboxError
from sandbox.order_file import COLUMNS
from sandbox.orders import Orders

CLEAN = (
    '0\tA1\tS1\t7" FRAME \t6\t2024-02-29 08:26:00\t2.55\t17\tTürkiye\n'
    "2\tC2\tS\\\\2\t\\N\t-1\t2024-03-01 09:00:00\t0.001\t\\N\tJapan\n"
)
ROWS = [
    (0, "A1", "S1", '7" FRAME ', 6, datetime(2024, 2, 29, 8, 26), Decimal("2.55"), 17, "Türkiye"),
    (2, "C2", "S\\2", None, -1, datetime(2024, 3, 1, 9), Decimal("0.001"), None, "Japan"),
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("mariadb")) as started:
        yield started


@pytest.fixture
def load(server, tmp_path):
    def load_file(content, name="mine.tsv"):
        (tmp_path / name).write_bytes(content)
        with server.fresh_database() as db:
            Orders(tmp_path, tmp_path / name).load(db)
            return db.rows("SELECT * FROM order_line ORDER BY line_id")

    return load_file


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(CLEAN, id="clean"),
        pytest.param("\ufeff" + CLEAN.replace("\n", "\r\n"), id="BOM and CRLF"),
        pytest.param(CLEAN.rstrip("\n"), id="no last line end"),
        pytest.param("\t".join(COLUMNS) + "\n\n" + CLEAN + "\n", id="header and blank lines"),
        pytest.param(
            CLEAN.replace("2.55", "2.55000").replace(" 09:00:00", "T09:00"), id="spelling"
        ),
    ],
)
def test_harmless_differences_give_the_same_rows(load, text):
    assert load(text.encode()) == ROWS


def test_xz_is_unpacked_and_a_cut_one_refused(load):
    packed = lzma.compress(CLEAN.encode())
    assert load(packed, "mine.tsv.xz") == ROWS
    with pytest.raises(SandboxError, match=r"not a whole \.xz file"):
        load(packed[:-20], "mine.tsv.xz")


@pytest.mark.parametrize(
    ("good", "bad", "complaint"),
    [
        ("\t-1\t", "\t1.5\t", "quantity is '1.5'"),
        ("\t-1\t", "\t3000000000\t", "Out of range value for column 'quantity'"),
        ("0.001", "0.0015", "unit_price is '0.0015'"),
        ("2024-03-01", "01/03/24", "create_time is '01/03/24"),
        ("2024-03-01", "2023-02-29", "Incorrect datetime value"),
        ("\tJapan", "", "expected 9 fields"),
        ("Japan", "Japan\\", "country is 'Japan\\'"),
        ("Japan", '"Japan"', "no quotes around it"),
        ("Japan", "J" * 33, "Data too long for column 'country'"),
        ("Japan", "J" * 32 + " ", "Data truncated for column 'country'"),
        ("Japan", "\\N", "NULL supplied to NOT NULL column 'country'"),
        ("Japan", "Espa\udcf1a", "not UTF-8"),
        (CLEAN.splitlines()[1], CLEAN.splitlines()[0], "Duplicate entry"),
    ],
)
def test_a_bad_value_names_its_line(load, good, bad, complaint):
    # The blank line makes line numbers differ from row numbers.
    text = "\n" + CLEAN.replace(good, bad)
    with pytest.raises(SandboxError, match=r"mine\.tsv, line 3: ") as raised:
        load(text.encode(errors="surrogateescape"))
    assert complaint in str(raised.value)


def test_an_empty_file_is_refused(load):
    with pytest.raises(SandboxError, match="has no rows"):
        load(b"\n")
