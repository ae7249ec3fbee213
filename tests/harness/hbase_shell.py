"""The stock HBase shell, kept running, since its start costs far more than any command."""

import re
import subprocess
from datetime import UTC, datetime
from typing import NamedTuple

from sandbox.servers import SCRIPTS

DONE, FAILED = "-- done --", "-- failed --"
# Left alone, the shell would exit at the first command that fails.
LOOP = (
    f"puts; puts '{DONE}'; STDOUT.flush; while line = STDIN.gets; "
    f"begin; eval([line.chomp].pack('H*')); rescue Exception => e; puts '{FAILED}', e; end; "
    f"puts; puts '{DONE}'; STDOUT.flush; end"
)
# In the shell's output a backslash is always escaped, so an escape is never ambiguous.
ESCAPE = re.compile(rb"\\x([0-9A-F]{2})")
CELL = re.compile(r"^ (.*?) column=(.*?), timestamp=([^,]+), value=(.*)$", re.MULTILINE)


class Cell(NamedTuple):
    row: bytes
    column: str
    timestamp: int
    value: bytes


def as_bytes(value):
    return value if isinstance(value, bytes) else str(value).encode()


def literal(value):
    return '"{}"'.format("".join(f"\\x{byte:02X}" for byte in as_bytes(value)))


def unescaped(text):
    """The bytes that the shell, or HBASE_REGIONS, shows in this way."""
    return ESCAPE.sub(lambda match: bytes([int(match[1], 16)]), as_bytes(text))


def by_row(cells):
    rows = {}
    for cell in cells:
        rows.setdefault(cell.row, {})[cell.column] = cell.value
    return rows


def _milliseconds(text):
    if text.isdigit():
        return int(text)
    return round(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() * 1000)


class Shell:
    """Tables are named as 'namespace:name', and columns as 'family:qualifier'."""

    def __init__(self, hbase):
        self._process = subprocess.Popen(
            ["env", "TZ=UTC", SCRIPTS / "hbase", "shell", hbase.directory],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        self._exchange(LOOP)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()

    def run(self, commands):
        """Returns what they print."""
        output = self._exchange(commands.encode().hex())
        assert FAILED not in output, f"{commands[:500]}\n{output}"
        return output

    def _exchange(self, line):
        print(line, file=self._process.stdin, flush=True)
        lines = []
        for answer in self._process.stdout:
            if answer == f"{DONE}\n":
                return "".join(lines)
            lines.append(answer)
        raise AssertionError(f"the shell has exited:\n{''.join(lines)}")

    def put(self, table, rows, timestamp=None):
        """`rows` is {row key: {column: value}}."""
        when = "" if timestamp is None else f", {timestamp}"
        self.run(
            "\n".join(
                f"put '{table}', {literal(row)}, {literal(column)}, {literal(value)}{when}"
                for row, cells in rows.items()
                for column, value in cells.items()
            )
        )

    def cells(self, table, versions=1, only=None):
        """In HBase's order. `only` is a family or a column."""
        columns = f", COLUMNS => '{only}'" if only else ""
        output = self.run(f"scan '{table}', {{VERSIONS => {versions}{columns}}}")
        return [
            Cell(unescaped(row), unescaped(column).decode(), _milliseconds(when), unescaped(value))
            for row, column, when, value in CELL.findall(output)
        ]

    def scan(self, table):
        """{row key: {column: value}}, in HBase's order."""
        return by_row(self.cells(table))

    def describe(self, table):
        """{family: {attribute: value}}"""
        lines = re.findall(r"^\{NAME => .*", self.run(f"describe '{table}'"), re.MULTILINE)
        families = [dict(re.findall(r"(\w+) => '([^']*)'", line)) for line in lines]
        return {family["NAME"]: family for family in families}

    def splits(self, table):
        """Where each region but the first starts."""
        output = self.run(f"get_splits('{table}').each {{ |key| puts 'split=' + key }}")
        return sorted(map(unescaped, re.findall(r"^split=(.*)", output, re.MULTILINE)))

    def tables(self, namespace):
        """Without the namespace."""
        output = self.run(f"list '{namespace}:.*'")
        return set(re.findall(rf"^{namespace}:(\S+)", output, re.MULTILINE))
