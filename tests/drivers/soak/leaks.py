"""Compares the blocks that HBase's own client finds with those that have a reason to be there."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from drivers.soak.cluster import REGIONS_PROGRAM
from sandbox.errors import AuditError
from sandbox.servers import HBase
from sandbox.session import Session

# docs/format.md has the layout of block keys and of the root.
CHECKPOINT = ord("C")
UNCOMPRESSED = 0
# Reclaiming is background work, and has no end that shows. It is over once nothing changes.
QUIET_SECONDS = 60


@dataclass(frozen=True)
class Census:
    generation: int
    runs: frozenset[int]
    # Checkpoint parts that the root does not name, with the generation that each was meant for.
    stray_parts: frozenset[tuple[int, int]]


def _varints(data: bytes) -> Iterator[int]:
    number = shift = 0
    for byte in data:
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield number
            number = shift = 0


def take_census(hbase: HBase, namespace: str) -> Census:
    root, *keys = map(bytes.fromhex, hbase.java(REGIONS_PROGRAM, "keys", namespace).split())
    payload = root[2:-8]
    if payload[0] != UNCOMPRESSED:
        raise AuditError("the root is compressed")
    _members, _store, generation, *rest = _varints(payload[1:])
    blocks = {(key[8], int.from_bytes(key[:8]), int.from_bytes(key[9:15])) for key in keys}
    return Census(
        generation,
        frozenset(owner for space, owner, _ in blocks if space != CHECKPOINT),
        frozenset(
            (owner, n) for space, owner, n in blocks if space == CHECKPOINT and owner not in rest
        ),
    )


def require_no_leak(hbase: HBase, namespace: str, db: Session, swept_generation: int) -> int:
    """Waits until HBase has the runs of the tables and no others. Returns their number.

    Nothing may be keeping drops or replaced runs, and a sweep must have begun since the root had
    `swept_generation`.
    """
    last, deadline = None, 0.0
    while True:
        census = take_census(hbase, namespace)
        needed = int(db.value("SELECT IFNULL(SUM(runs), 0) FROM information_schema.hbase_tables"))
        parts = sum(generation < swept_generation for _, generation in census.stray_parts)
        if len(census.runs) == needed and not parts:
            return needed
        if census != last:
            last, deadline = census, time.monotonic() + QUIET_SECONDS
        elif time.monotonic() > deadline:
            raise AuditError(
                f"leaked blocks: HBase has {len(census.runs)} runs where the tables have {needed},"
                f" and {parts} parts of old checkpoints"
            )
