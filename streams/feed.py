"""Facts and derived events for a read model, resumed from the place that it stored itself."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..schemas.base import Derived, Fact
from .facts import fact_in
from .log import STRAY_DESK, Log, Page, Partition, Shard
from .reader import Sequencer
from .snapshots import read_manifest
from .tail import Tail


class Batch(NamedTuple):
    facts: list[tuple[str, int, Fact]]  # desk, position, fact
    derived: list[Derived]


class Feed:
    """Gives bounded batches, in each desk's order. For one thread at a time.

    `seqs` and `positions` hold each desk's last stored event and fact; without `positions` no
    facts are read. A batch is given once: if storing it fails, retry it or make a new feed.
    """

    def __init__(
        self,
        log: Log,
        seqs: Mapping[str, int],
        positions: Mapping[str, int] | None = None,
        desk: str | None = None,
    ) -> None:
        self._log = log
        self._desk = desk
        self._with_facts = positions is not None
        self._positions = dict(positions or {})
        self._sequencer = Sequencer(seqs, desk)
        self._tail = Tail(log, self._starts, None if desk is None else log.partition_of(desk))

    def poll(self, wait_s: float = 0) -> Batch:
        """The next batch, which may be empty. If nothing is new, waits for up to `wait_s`."""
        return self._batch(self._tail.poll(wait_s))

    def backlog(self) -> Iterator[Batch]:
        """Batches, until everything that the log holds now has been given."""
        return (batch for batch in map(self._batch, self._tail.backlog()) if any(batch))

    def lag(self) -> int:
        """About how many records have not been given yet."""
        return self._tail.lag()

    def _starts(self, partition: Partition) -> dict[Shard, int]:
        manifest = read_manifest(self._log, partition)
        starts: dict[Shard, int] = {("derived", partition): self._sequencer.start(manifest)}
        if self._with_facts:
            starts["facts", partition] = min(
                (
                    max(self._positions.get(desk, -1) + 1, saved.first)
                    for desk, saved in manifest.desks.items()
                    if self._wants(desk, saved.last) and not desk.startswith(STRAY_DESK)
                ),
                default=manifest.facts_end,
            )
        return starts

    def _wants(self, desk: str, position: int) -> bool:
        return self._desk in (None, desk) and position > self._positions.get(desk, -1)

    def _batch(self, pages: dict[Shard, Page]) -> Batch:
        batch = Batch([], [])
        for (topic, _), page in pages.items():
            if topic == "derived":
                batch.derived.extend(self._sequencer.events(page.records))
                continue
            for position, desk, payload in page.records:
                if self._wants(desk, position) and (fact := fact_in(desk, payload)) is not None:
                    batch.facts.append((desk, position, fact))
        return batch
