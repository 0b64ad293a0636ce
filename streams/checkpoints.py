"""Checkpoints of desks, kept as a cache in the log's own topic `snapshots`.

A partition has one manifest, which names each desk's latest checkpoint and its list of earlier
ones. The manifest is written last, so a save that is cut short changes nothing.
"""

import logging
from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple

from cramjam import zstd
from pydantic import TypeAdapter

from ..processors.fold import FOLD_VERSION
from .log import Log, Partition

_FORMAT = 2
_MANIFEST_KEY = "manifest"
_CHUNK_BYTES = 512 * 1024

_logger = logging.getLogger(__name__)


class Blob(NamedTuple):
    """Compressed bytes, stored in chunks under `key` and their number."""

    key: str
    offsets: list[int]
    checksum: str


class Checkpoint(NamedTuple):
    """A desk as it stood after the fact at `position`."""

    position: int
    clock: int
    work: int
    size_bytes: int
    blob: Blob
    was_rewound: bool = False  # a void has taken its clock back


class Saved(NamedTuple):
    """What a manifest holds of one desk. `history` lists the checkpoints that are kept for good."""

    first: int  # the position of its first fact
    latest: Checkpoint
    last_kept: Checkpoint | None
    history: Blob | None
    # The log keeps only a key's latest record. Two sets of keys take turns, so that a save which
    # is cut short leaves the one before it whole.
    slot: int


class Head(NamedTuple):
    """The last derived event that the log holds for a desk."""

    fold_version: int
    seq: int
    crc: int
    first_offset: int  # none of this version's events of the desk lies before this


@dataclass
class Manifest:
    """Its desks hold every fact before `facts_end`, and its heads end at `derived_end`."""

    facts_end: int = 0
    desks: dict[str, Saved] = field(default_factory=dict)
    derived_end: int = 0
    heads: dict[str, Head] = field(default_factory=dict)


_MANIFEST = TypeAdapter(Manifest)
_HISTORY = TypeAdapter(list[Checkpoint])


def write_manifest(log: Log, partition: Partition, manifest: Manifest) -> None:
    body = _MANIFEST.dump_json(manifest)
    log.write(("snapshots", partition), [(_MANIFEST_KEY, _checksum(body, partition) + body)])


def read_manifest(log: Log, partition: Partition) -> Manifest:
    """Reads the latest manifest. A damaged or outdated one reads as that of an empty log."""
    stored = log.latest(("snapshots", partition), _MANIFEST_KEY) or b""
    if stored[:32] != _checksum(stored[32:], partition):
        return Manifest()
    manifest = _MANIFEST.validate_json(stored[32:])
    # After a restore from backups of different ages, a manifest can be ahead of the log.
    last = max((saved.latest.position for saved in manifest.desks.values()), default=-1)
    if max(manifest.facts_end, last + 1) > log.end(("facts", partition)):
        return Manifest()
    return manifest if manifest.derived_end <= log.end(("derived", partition)) else Manifest()


def write_history(log: Log, partition: Partition, key: str, history: list[Checkpoint]) -> Blob:
    return write_blob(log, partition, key, _HISTORY.dump_json(history))


def read_history(log: Log, partition: Partition, saved: Saved | None) -> list[Checkpoint]:
    """Lists the checkpoints that a desk keeps for good, oldest first."""
    if saved is None or saved.history is None:
        return []
    try:
        return _HISTORY.validate_json(read_blob(log, partition, saved.history))
    except ValueError as error:
        _logger.warning("Doing without the checkpoints in %r: %s", saved.history.key, error)
        return []


def write_blob(log: Log, partition: Partition, key: str, data: bytes) -> Blob:
    packed = bytes(zstd.compress(data, level=1))
    chunks = [
        (f"{key}/{number}", packed[start : start + _CHUNK_BYTES])
        for number, start in enumerate(range(0, len(packed), _CHUNK_BYTES))
    ]
    return Blob(key, log.write(("snapshots", partition), chunks), sha256(packed).hexdigest())


def read_blob(log: Log, partition: Partition, blob: Blob) -> bytes:
    """Raises ValueError if a chunk is missing or damaged."""
    wanted = set(blob.offsets)
    records = log.scan(("snapshots", partition), min(wanted), max(wanted) + 1)
    packed = b"".join(payload for offset, _, payload in records if offset in wanted)
    if sha256(packed).hexdigest() != blob.checksum:
        raise ValueError("its checksum is wrong")
    return bytes(zstd.decompress(packed))


def erase_blob(log: Log, partition: Partition, blob: Blob) -> None:
    empty = [(f"{blob.key}/{number}", b"") for number in range(len(blob.offsets))]
    log.write(("snapshots", partition), empty)


def _checksum(body: bytes, partition: Partition) -> bytes:
    """It also fails for another version, or another partition."""
    return sha256(f"{_FORMAT} {FOLD_VERSION} {partition} ".encode() + body).digest()
