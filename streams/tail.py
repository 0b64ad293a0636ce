"""A moving place in several shards at once."""

from collections.abc import Callable, Iterator, Mapping

from .log import Log, Page, Partition, Shard


class Tail:
    """Follows one partition, or all there are and will be. `starts` gives each one's offsets."""

    def __init__(
        self, log: Log, starts: Callable[[Partition], Mapping[Shard, int]], only: Partition | None
    ) -> None:
        self._log = log
        self._starts = starts
        self._only = only
        self._known: set[Partition] = set()
        self._offsets: dict[Shard, int] = {}
        self._discover()

    def poll(self, wait_s: float) -> dict[Shard, Page]:
        self._discover()
        return self._advance(self._log.fetch(self._offsets, wait_s))

    def backlog(self) -> Iterator[dict[Shard, Page]]:
        """Pages, until every shard is read at least as far as it reaches now."""
        ends = self._ends()
        while behind := {s: self._offsets[s] for s in ends if self._offsets[s] < ends[s]}:
            yield self._advance(self._log.fetch(behind, wait_s=0.1))

    def lag(self) -> int:
        return sum(max(end - self._offsets[shard], 0) for shard, end in self._ends().items())

    def _ends(self) -> dict[Shard, int]:
        self._discover()
        return {shard: self._log.end(shard) for shard in list(self._offsets)}

    def _discover(self) -> None:
        for partition in self._log.partitions() if self._only is None else [self._only]:
            if partition not in self._known:
                self._offsets.update(self._starts(partition))
                self._known.add(partition)

    def _advance(self, pages: dict[Shard, Page]) -> dict[Shard, Page]:
        for shard, page in pages.items():
            # A fetch is bounded and fills up from the front, so whoever was served goes last.
            del self._offsets[shard]
            self._offsets[shard] = page.end
        return pages
