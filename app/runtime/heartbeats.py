"""Keeps the clock of a live desk moving while it is quiet, so that its timers fire."""

import logging
import time
from collections.abc import Callable

from ...processors.core.wording import clock_is_ahead
from ...schemas import codec
from ...schemas.clock import is_ahead, now
from ...schemas.market import Heartbeat
from ...schemas.rejections import Notice
from ...streams.progress import folded_end
from ...streams.reader import Reader
from .command_lines import for_desk
from .pipeline import Pipeline

_FAR_BEHIND_FACTS = 10_000
_WARN_EVERY_S = 600

_logger = logging.getLogger(__name__)


class Heartbeats:
    def __init__(self, pipeline: Pipeline, attends: Callable[[str], bool]) -> None:
        self._pipeline = pipeline
        self._attends = attends
        self._news = Reader.from_now(pipeline.log, with_facts=True)
        self._last_heard = dict.fromkeys(pipeline.desks.names(), time.monotonic())
        self._warned_at: dict[str, float] = {}

    def beat(self) -> None:
        """Sends a heartbeat to each live desk that has been quiet for `heartbeat_s`."""
        for batch in self._news.batches():
            self._last_heard |= dict.fromkeys(
                [desk for _, desk, _ in batch.facts], time.monotonic()
            )
            for _, desk, payload in batch.events:
                if payload.startswith(codec.head_of(Notice)):
                    self._check_clock(desk)
        quiet_before = time.monotonic() - self._pipeline.settings.heartbeat_s
        quiet = [desk for desk, at in self._last_heard.items() if at <= quiet_before]
        for desk in filter(self._attends, quiet):
            if self._is_far_behind(desk):
                continue
            self._check_clock(desk)
            with self._pipeline.desks.get(desk) as view:
                live, held = view.state.live, view.state.amendments.held
            if live or held:  # With no fact, it books the late ones that wait.
                self._pipeline.submit(desk, [Heartbeat(time=now())] if live else [])
            del self._last_heard[desk]  # Its next fact brings it back, be that a heartbeat.

    def _check_clock(self, desk: str) -> None:
        warned_at = self._warned_at.get(desk)
        if warned_at is not None and time.monotonic() - warned_at < _WARN_EVERY_S:
            return
        if self._attends(desk) and not self._is_far_behind(desk):
            with self._pipeline.desks.get(desk) as view:
                clock = view.state.clock
            if is_ahead(clock, now()):
                self._warned_at[desk] = time.monotonic()
                message = for_desk(clock_is_ahead(clock, now()), self._pipeline.settings, desk)
                _logger.error("On desk %r, %s", desk, message)

    def _is_far_behind(self, desk: str) -> bool:
        """To look at such a desk, this thread would run ahead of the worker with its backlog."""
        log = self._pipeline.log
        partition = log.partition_of(desk)
        return log.end(("facts", partition)) - folded_end(log, partition) > _FAR_BEHIND_FACTS
