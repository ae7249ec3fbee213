"""Finds leaked blocks, by comparing what HBase's own client finds with what the tables use."""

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
# Garbage collection runs in the background and does not report its end. It is taken to be over when
# nothing has changed for this long.
QUIET_SECONDS = 60


@dataclass(frozen=True)
class BlockInventory:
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


def take_inventory(hbase: HBase, namespace: str) -> BlockInventory:
    root, *keys = map(bytes.fromhex, hbase.java(REGIONS_PROGRAM, "keys", namespace).split())
    payload = root[2:-8]
    if payload[0] != UNCOMPRESSED:
        raise AuditError("the root is compressed")
    _members, _store, generation, *rest = _varints(payload[1:])
    blocks = {(key[8], int.from_bytes(key[:8]), int.from_bytes(key[9:15])) for key in keys}
    return BlockInventory(
        generation,
        frozenset(owner for space, owner, _ in blocks if space != CHECKPOINT),
        frozenset(
            (owner, n) for space, owner, n in blocks if space == CHECKPOINT and owner not in rest
        ),
    )


def require_no_leak(hbase: HBase, namespace: str, db: Session, swept_generation: int) -> int:
    """Waits until HBase has the runs of the tables and no others. Returns their number.

    The servers must retain neither dropped tables nor obsolete runs, and a sweep must have begun
    since the root had `swept_generation`.
    """
    last, deadline = None, 0.0
    while True:
        inventory = take_inventory(hbase, namespace)
        needed = int(db.value("SELECT IFNULL(SUM(runs), 0) FROM information_schema.hbase_tables"))
        parts = sum(generation < swept_generation for _, generation in inventory.stray_parts)
        if len(inventory.runs) == needed and not parts:
            return needed
        if inventory != last:
            last, deadline = inventory, time.monotonic() + QUIET_SECONDS
        elif time.monotonic() > deadline:
            raise AuditError(
                f"leaked blocks: HBase has {len(inventory.runs)} runs where the tables have"
                f" {needed}, and {parts} parts of old checkpoints"
            )
