"""Reads the lists of individually explained differences, and of tests that are left out."""

import hashlib
from collections.abc import Container
from pathlib import Path

from drivers.compare.raw_connection import CONNECTION_LOST
from drivers.replay.player import Difference
from sandbox.errors import SandboxError


def name_of(test: str, difference: Difference) -> str:
    """Returns the name under which explained.txt lists a difference.

    The name has digests of the statement and of HBASE's answer, so an explanation covers no other
    answer.
    """
    answer = difference.actual
    return f"{test}:{_digest(difference.statement.sql)}:{_digest(answer[:3])}"


def is_explained(name: str, difference: Difference, explained: Container[str]) -> bool:
    """A `*` stands for any answer but an error. It is for times, traces and the like."""
    error = difference.actual.error
    if error == CONNECTION_LOST:
        return False
    return name in explained or (not error and f"{name.rpartition(':')[0]}:*" in explained)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:8]


def read_reasons(path: Path) -> dict[str, str]:
    """A paragraph is a reason, and then indented lines of the names that it applies to."""
    reasons: dict[str, str] = {}
    for paragraph in path.read_text().split("\n\n"):
        lines = [line for line in paragraph.splitlines() if not line.startswith("#")]
        reason = " ".join(line for line in lines if not line.startswith(" "))
        names = [name for line in lines if line.startswith(" ") for name in line.split()]
        if names and not reason:
            raise SandboxError(f"{path}: {names[0]} needs a reason")
        reasons |= dict.fromkeys(names, reason)
    return reasons
