"""Reads a desk's facts back from the log."""

from collections.abc import Iterable, Iterator

from ..processors.fold import Entry
from ..schemas import codec
from ..schemas.base import Fact
from .checkpoints import read_manifest
from .log import STRAY_DESK, Log, Record

_STRAY = (
    "the message's key names no desk of this partition; "
    "key it by its desk, and partition by murmur2 as Kafka's Java client does"
)


def entries(desk: str, records: Iterable[Record], start: int = 0) -> Iterator[Entry]:
    """Decodes those of a partition's records that belong to a desk, from `start` on."""
    is_stray = desk.startswith(STRAY_DESK)
    for position, key, payload in records:
        if key == desk and position >= start:
            yield position, codec.Undecodable(_STRAY) if is_stray else decoded(payload)


def decoded(payload: bytes) -> Fact | codec.Undecodable:
    try:
        return codec.decode_fact(payload)
    except codec.Undecodable as error:
        return error


def read_facts(
    log: Log, desk: str, after: int = -1, end: int | None = None
) -> Iterator[tuple[int, Fact]]:
    """Gives a desk's facts with their positions. Garbage is left out: it has a `rejected` event."""
    partition, start = log.partition_of(desk), after + 1
    if start == 0:  # other desks may fill much of the partition before this one begins
        manifest = read_manifest(log, partition)
        start = manifest.desks[desk].first if desk in manifest.desks else manifest.facts_end
    for position, fact in entries(desk, log.scan(("facts", partition), start, end)):
        if not isinstance(fact, codec.Undecodable):
            yield position, fact
