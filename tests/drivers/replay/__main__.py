"""The part of scripts/suites that replays `main`. The arguments are the directory of MariaDB's
tests, a directory for recordings, and the names of the tests, or none for all."""

import gzip
import hashlib
import pickle
import re
import sys
from collections import Counter
from pathlib import Path

from drivers.compare.raw_connection import CONNECTION_LOST, Answer, values
from drivers.replay.explanations import is_explained, name_of, read_reasons
from drivers.replay.player import Difference, play
from drivers.replay.recorder import Step, record
from drivers.replay.server import FreshServer
from sandbox.errors import SandboxError
from sandbox.program import progress, run
from sandbox.servers import SCRIPTS

_OURS = SCRIPTS.parent / "tests/suites/main"
_CREATES_TABLE = re.compile(rb"(?i)create\s+(?:or\s+replace\s+)?(?:temporary\s+)?table")
_NEEDS_MORE = re.compile(
    rb"(?m)^\W*source\s+include/"
    rb"(?:big_test|long_test|have_debug|have_debug_sync|windows|is_embedded|master-slave|rpl_init)\."
)
# A recording is good for as long as these files stay the same.
_RECORDED_BY = ["parser.py", "recorder.py", "server.py", "../compare/raw_connection.py"]
_SHOWN_ROWS = 5


def _suitable_tests(suite: Path) -> list[str]:
    left_out = read_reasons(_OURS / "excluded.txt")
    names = []
    for test in sorted(suite.glob("main/*.test")):
        text, result = test.read_bytes(), test.with_suffix(".result")
        if test.stem in left_out or not result.exists() or _NEEDS_MORE.search(text):
            continue
        if _CREATES_TABLE.search(text + result.read_bytes()):
            names.append(test.stem)
    return names


def _recording(server: FreshServer, test: Path, cache: Path) -> list[Step]:
    sources = b"".join((Path(__file__).parent / name).read_bytes() for name in _RECORDED_BY)
    path = cache / hashlib.sha256(sources).hexdigest()[:12] / test.stem
    if not path.exists():
        with server.with_default_engine("InnoDB"):
            steps = record(server, test)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_bytes(gzip.compress(pickle.dumps(steps), 1))
        partial.rename(path)
    kept: list[Step] = pickle.loads(gzip.decompress(path.read_bytes()))
    return kept


def _describe(engine: str, answer: Answer, other: Answer) -> str:
    if answer.error:
        return f"  {engine}: error {answer.error}, {answer.message}"
    rows = list((Counter(answer.rows) - Counter(other.rows)).elements()) or answer.rows
    shown = "".join(f"\n    {values(row)!s:.300}" for row in rows[:_SHOWN_ROWS])
    return f"  {engine}: {len(answer.rows)} rows, {answer.affected} affected{shown}"


def _show(key: str, difference: Difference, server: FreshServer) -> None:
    statement, actual = difference
    print(f"{key} at {statement.place}: {statement.sql!a:.1000}")
    print(_describe("InnoDB", statement.answer, actual))
    print(_describe("HBASE", actual, statement.answer), flush=True)
    if actual.error == CONNECTION_LOST:
        print(server.error_log.read_text(errors="replace")[-6000:])


def replay(scratch: Path, suite: Path, cache: Path, names: list[str]) -> None:
    explained = read_reasons(_OURS / "explained.txt")
    server = FreshServer(scratch, suite)
    counts: Counter[str] = Counter()
    failed = []
    for name in names:
        progress(f"main.{name}")
        steps = _recording(server, suite / "main" / f"{name}.test", cache)
        with server.with_default_engine("HBASE"):
            for difference in play(server, steps, counts):
                key = name_of(name, difference)
                if is_explained(key, difference, explained):
                    counts["explained in tests/suites/main/explained.txt"] += 1
                else:
                    counts["UNEXPLAINED"] += 1
                    failed.append(f"main.{name}")
                    _show(key, difference, server)
    print(f"\n{len(names)} tests")
    for outcome, count in counts.most_common():
        print(f"{count:9,}  {outcome}")
    if failed:
        raise SandboxError(f"unexplained differences in {' '.join(dict.fromkeys(failed))}")


def main() -> int:
    suite, cache, names = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]
    return run(
        "suites", lambda scratch: replay(scratch, suite, cache, names or _suitable_tests(suite))
    )


if __name__ == "__main__":
    sys.exit(main())
