"""Derived events, each once and in order, though the log may hold any of them many times."""

import logging
import time
from array import array
from collections.abc import Iterable, Iterator, Mapping
from typing import Self

from ..processors.fold import FOLD_VERSION
from ..schemas import codec
from ..schemas.base import Derived
from ..schemas.errors import HotstoveError
from .log import Log, Page, Partition, Record, Shard
from .output import Output, other_version
from .snapshots import Manifest, read_manifest
from .tail import Tail

_logger = logging.getLogger(__name__)

_REMEMBERED = 1_000_000  # a desk's latest events, against which its duplicates are compared


class BrokenSequence(HotstoveError):
    """An event is missing or damaged, or the log holds two different events under one `seq`."""


class Sequencer:
    """Lets each desk's next event through, drops its duplicates, and stops on anything else."""

    def __init__(self, after: Mapping[str, int], desk: str | None) -> None:
        self.seqs = dict(after)
        self._desk = desk
        self._hashes: dict[str, array[int]] = {}

    def start(self, manifest: Manifest) -> int:
        """An offset before which the manifest's partition holds nothing that is still wanted."""
        # Each event takes an offset, so the one after `seq` lies at least `seq` past the first.
        return min(
            (
                head.first_offset + seq
                for desk, head in manifest.heads.items()
                if self._desk in (None, desk) and (seq := self.seqs.get(desk, 0)) < head.seq
            ),
            default=manifest.derived_end,
        )

    def admit(self, records: Iterable[Record]) -> Iterator[bytes]:
        for offset, desk, payload in records:
            if self._desk is not None and desk != self._desk:
                continue
            try:
                seq, _, version = codec.stamp_of(payload)
            except codec.Undecodable as error:
                # If this took the place of an event, the gap will show.
                _logger.warning("Skipping offset %d of the derived events: %s", offset, error)
                continue
            if version > FOLD_VERSION:
                raise other_version(desk, version)
            if version == FOLD_VERSION and self._is_next(desk, seq, hash(payload)):
                yield payload

    def events(self, records: Iterable[Record]) -> Iterator[Derived]:
        for payload in self.admit(records):
            try:
                yield codec.decode_derived(payload)
            except codec.Undecodable as error:
                raise BrokenSequence(
                    f"event {codec.stamp_of(payload)[0]} is damaged in the log ({error}); "
                    "`hotstove replay --verify` says what it should be"
                ) from None

    def _is_next(self, desk: str, seq: int, content: int) -> bool:
        last = self.seqs.get(desk, 0)
        hashes = self._hashes.get(desk) or self._hashes.setdefault(desk, array("q"))
        if seq > last + 1:
            raise BrokenSequence(
                f"event {last + 1} of desk {desk!r} is missing: the log goes on with event {seq}"
            )
        if seq <= last:
            if last - seq < len(hashes) and hashes[seq - last - 1] != content:
                raise BrokenSequence(f"the log holds two different events {seq} of desk {desk!r}")
            return False
        self.seqs[desk] = seq
        hashes.append(content)
        if len(hashes) >= 2 * _REMEMBERED:
            del hashes[:_REMEMBERED]
        return True


class Reader:
    """Reads one desk or all of them. For one thread at a time.

    `after` is the last `seq` already handled: a number for one desk, or a mapping by desk. To
    resume, store each event's `seq` together with whatever you made of the event.
    """

    def __init__(self, log: Log, desk: str | None = None, after: int | Mapping[str, int] = 0):
        if isinstance(after, int):
            if after and desk is None:
                raise ValueError("each desk has its own seq: give `after` as a mapping by desk")
            after = {} if desk is None else {desk: after}
        self._log = log
        self._sequencer = Sequencer(after, desk)
        self._tail = Tail(log, self._starts, None if desk is None else log.partition_of(desk))

    @classmethod
    def from_now(cls, log: Log, desk: str) -> Self:
        """A reader of only those events that are not in the log yet."""
        return cls(log, desk, last_seq(log, desk))

    def poll(self, wait_s: float = 0) -> list[Derived]:
        """The next events. If there are none, waits up to `wait_s` for some."""
        deadline = time.monotonic() + wait_s
        while True:
            pages = self._tail.poll(deadline - time.monotonic())
            events = list(self._decoded(pages))
            if events or (not pages and time.monotonic() >= deadline):
                return events

    def backlog(self) -> Iterator[Derived]:
        """The events that the log holds now."""
        for pages in self._tail.backlog():
            yield from self._decoded(pages)

    def __iter__(self) -> Iterator[Derived]:
        """The events that the log holds, and then each new one, for ever."""
        while True:
            yield from self._decoded(self._tail.poll(wait_s=1))

    def _starts(self, partition: Partition) -> dict[Shard, int]:
        return {("derived", partition): self._sequencer.start(read_manifest(self._log, partition))}

    def _decoded(self, pages: dict[Shard, Page]) -> Iterator[Derived]:
        for page in pages.values():
            yield from self._sequencer.events(page.records)


def last_seq(log: Log, desk: str) -> int:
    """The `seq` of the desk's latest stored event, or 0."""
    partition = log.partition_of(desk)
    return Output(log, partition, read_manifest(log, partition)).seq(desk)
