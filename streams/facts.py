"""Reading facts back."""

from collections.abc import Iterator

from ..schemas import codec
from ..schemas.base import Fact
from .log import STRAY_DESK, Log
from .snapshots import read_manifest


def desks(log: Log) -> list[str]:
    """The names of all desks that have a fact."""
    names: set[str] = set()
    for partition in log.partitions():
        manifest = read_manifest(log, partition)
        names.update(manifest.desks)
        names.update(desk for _, desk, _ in log.scan(("facts", partition), manifest.facts_end))
    return sorted(name for name in names if not name.startswith(STRAY_DESK))


def read_payloads(
    log: Log, desk: str, after: int = -1, end: int | None = None
) -> Iterator[tuple[int, bytes]]:
    """A desk's messages as (position, bytes), past `after` and before `end`."""
    partition = log.partition_of(desk)
    start = after + 1
    if start == 0:  # other desks may fill much of the partition before this one begins
        manifest = read_manifest(log, partition)
        start = manifest.desks[desk].first if desk in manifest.desks else manifest.facts_end
    for position, key, payload in log.scan(("facts", partition), start, end):
        if key == desk:
            yield position, payload


def read_facts(
    log: Log, desk: str, after: int = -1, end: int | None = None
) -> Iterator[tuple[int, Fact]]:
    """A desk's facts as (position, fact). Garbage is left out: it has its `rejected` event."""
    for position, payload in read_payloads(log, desk, after, end):
        if (fact := fact_in(desk, payload)) is not None:
            yield position, fact


def fact_in(desk: str, payload: bytes) -> Fact | None:
    try:
        return decode_for(desk, payload)
    except codec.Undecodable:
        return None


def decode_for(desk: str, payload: bytes) -> Fact:
    if desk.startswith(STRAY_DESK):
        raise codec.Undecodable(
            "the message's key names no desk of this partition; "
            "key it by its desk, and partition by murmur2 as Kafka's Java client does"
        )
    return codec.decode_fact(payload)
