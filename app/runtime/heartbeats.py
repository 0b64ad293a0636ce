"""Keeps the clock of a live desk moving while it is quiet, so that its timers fire."""

import time
from collections.abc import Callable

from ...schemas.clock import now
from ...schemas.market import Heartbeat
from ...streams.progress import folded_end
from ...streams.reader import Reader
from .pipeline import Pipeline

_FAR_BEHIND_FACTS = 10_000


class Heartbeats:
    def __init__(self, pipeline: Pipeline, attends: Callable[[str], bool]) -> None:
        self._pipeline = pipeline
        self._attends = attends
        self._news = Reader.from_now(pipeline.log, with_facts=True)
        self._last_heard = dict.fromkeys(pipeline.desks.names(), time.monotonic())

    def beat(self) -> None:
        """Sends a heartbeat to each live desk that has been quiet for `heartbeat_s`."""
        for batch in self._news.batches():
            self._last_heard |= dict.fromkeys(
                [desk for _, desk, _ in batch.facts], time.monotonic()
            )
        quiet_before = time.monotonic() - self._pipeline.settings.heartbeat_s
        quiet = [desk for desk, at in self._last_heard.items() if at <= quiet_before]
        for desk in filter(self._attends, quiet):
            if self._is_far_behind(desk):
                continue
            with self._pipeline.desks.get(desk) as view:
                live = view.state.live
            if live:
                self._pipeline.submit(desk, [Heartbeat(time=now())])
            del self._last_heard[desk]  # Its next fact brings it back, be that a heartbeat.

    def _is_far_behind(self, desk: str) -> bool:
        """To look at such a desk, this thread would run ahead of the worker with its backlog."""
        log = self._pipeline.log
        partition = log.partition_of(desk)
        return log.end(("facts", partition)) - folded_end(log, partition) > _FAR_BEHIND_FACTS
