"""Snapshots: a checksummed, chunked cache of the fold's state, kept in the log itself.

Each desk's state is written as chunks, and then one manifest for the partition names them all.
A desk that has not changed keeps its old chunks, so an idle desk costs nothing.
"""

import json
import zlib
from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple

from ..processors.fold import FOLD_VERSION
from .log import Log, Partition

_FORMAT = 1
_MANIFEST_KEY = "manifest"
_CHUNK_BYTES = 512 * 1024


class Chunks(NamedTuple):
    offsets: list[int]
    checksum: str
    # The log keeps only a key's latest record. Two sets of keys take turns, so that a snapshot
    # which is cut short leaves the one before it whole.
    slot: int


class Saved(NamedTuple):
    """One desk in a snapshot."""

    first: int  # the positions of its first and last fact
    last: int
    facts: int
    digest: str
    chunks: Chunks


class Head(NamedTuple):
    """The last derived event that the log holds for a desk."""

    fold_version: int
    seq: int
    crc: int
    first_offset: int  # none of the desk's events lies before this


@dataclass
class Manifest:
    """A partition's desks as of `facts_end`, and its output as of `derived_end`."""

    facts_end: int = 0
    desks: dict[str, Saved] = field(default_factory=dict)
    derived_end: int = 0
    heads: dict[str, Head] = field(default_factory=dict)


def write_manifest(log: Log, partition: Partition, manifest: Manifest) -> None:
    body = json.dumps(vars(manifest)).encode()
    log.write(("snapshots", partition), [(_MANIFEST_KEY, _seal(body, partition) + body)])


def read_manifest(log: Log, partition: Partition) -> Manifest:
    """The latest manifest. For a damaged or outdated one, an empty one: the log's beginning."""
    sealed = log.latest(("snapshots", partition), _MANIFEST_KEY) or b""
    if sealed[:32] != _seal(sealed[32:], partition):
        return Manifest()
    stored = json.loads(sealed[32:])
    manifest = Manifest(
        stored["facts_end"],
        {desk: Saved._make([*s[:-1], Chunks(*s[-1])]) for desk, s in stored["desks"].items()},
        stored["derived_end"],
        {desk: Head(*head) for desk, head in stored["heads"].items()},
    )
    # After a restore from backups of different ages, a snapshot can be ahead of the log.
    if manifest.facts_end > log.end(("facts", partition)):
        return Manifest()
    return manifest if manifest.derived_end <= log.end(("derived", partition)) else Manifest()


def write_state(log: Log, desk: str, state: bytes, previous: Saved | None) -> Chunks:
    slot = 1 - previous.chunks.slot if previous else 0
    packed = zlib.compress(state, level=1)
    chunks = [
        (f"{desk}/{slot}/{number}", packed[start : start + _CHUNK_BYTES])
        for number, start in enumerate(range(0, len(packed), _CHUNK_BYTES))
    ]
    offsets = log.write(("snapshots", log.partition_of(desk)), chunks)
    return Chunks(offsets, sha256(packed).hexdigest(), slot)


def read_state(log: Log, desk: str, chunks: Chunks) -> bytes:
    """Raises ValueError if a chunk is missing or damaged."""
    wanted = set(chunks.offsets)
    records = log.scan(("snapshots", log.partition_of(desk)), min(wanted), max(wanted) + 1)
    packed = b"".join(payload for offset, _, payload in records if offset in wanted)
    if sha256(packed).hexdigest() != chunks.checksum:
        raise ValueError("its checksum is wrong")
    return zlib.decompress(packed)


def _seal(body: bytes, partition: Partition) -> bytes:
    """A checksum that also fails for another version, or another partition."""
    return sha256(f"{_FORMAT} {FOLD_VERSION} {partition} ".encode() + body).digest()
