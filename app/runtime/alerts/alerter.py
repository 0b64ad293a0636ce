"""The alerter reads the log, and fills the outboxes. Of all that run, one leads."""

import logging
import threading
import time
from concurrent.futures import wait
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Literal

from ....schemas.base import Fact
from ....schemas.clock import now
from ....schemas.errors import HotstoveError
from ....streams import progress
from ....streams.facts import decoded
from ....streams.log import LogDown
from ....streams.reader import Reader
from ..pipeline import Pipeline
from .delivery import Delivery
from .endpoints import Endpoint, endpoints_of
from .kinds import ALERTS, Alert
from .liveness import PRESENT, is_live, live_events
from .outbox import Outbox
from .position import load_position, read_copies, save_position
from .silence import MAX_FEEDS, look_at_feeds

_ROUND_S = 0.25
_SAVE_S = 30.0
_RETRY_S = 5.0
_LAST_SEND_S = 0.5
_BACKLOG_FACTS = 1000

_logger = logging.getLogger(__name__)


class Alerter:
    """Making one checks the URLs. All that enters the log from then on will be told."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._endpoints = endpoints_of(pipeline.settings)
        with suppress(LogDown):
            load_position(pipeline.log)

    def run(self, stopping: threading.Event) -> None:
        """Runs until it is stopped. It raises only `LogDown`, since it must stop no decision."""
        while not stopping.is_set():
            try:
                self._stand_by(stopping)
            except LogDown:
                raise  # Going on, it would send again and again what it cannot note as sent.
            except Exception as error:
                trace = not isinstance(error, HotstoveError)
                _logger.warning(
                    "alerts: %s. Trying again in %.0f s.", error, _RETRY_S, exc_info=trace
                )
                stopping.wait(_RETRY_S)

    def _stand_by(self, stopping: threading.Event) -> None:
        with self._pipeline.log.compete_for("alerts") as leads:
            while not stopping.wait(_ROUND_S):
                if leads():
                    term = _Term(self._pipeline, self._endpoints)
                    while leads() and not stopping.is_set():
                        stopping.wait(0 if term.step() else _ROUND_S)
                    term.end()


class _Term:
    """It lasts while one process leads."""

    def __init__(self, pipeline: Pipeline, endpoints: list[Endpoint]) -> None:
        self._pipeline, self._log = pipeline, pipeline.log
        self._position = position = load_position(self._log)
        # A URL that has been corrected takes over what the one before it could not be sent.
        keys, known = [endpoint.key for endpoint in endpoints], position.outboxes
        orphans = [outbox for key, outbox in known.items() if key not in keys]
        left = max(orphans, key=lambda outbox: len(outbox.lines), default=Outbox())
        position.outboxes = {key: known.get(key) or deepcopy(left) for key in keys}
        self._deliveries = [Delivery(each, position.outboxes[each.key]) for each in endpoints]
        self._events = Reader(self._log, after=position.seqs)
        self._news = Reader.from_now(self._log, with_facts=True)
        self._since = now()
        self._looked_at: dict[str, float] = {}
        self._saved_at = time.monotonic()
        self._folded_at: int | None = None  # All that had come by then has its events.
        # So it writes before it sends. On a full disk, each process would else repeat a message.
        self._is_changed = True

    def step(self) -> bool:
        """Does one round, and says whether there is more to read."""
        is_behind = self._read_events()
        is_behind |= self._look_at_feeds()
        if time.monotonic() - self._saved_at > _SAVE_S:
            self._is_changed, moment = True, now()
            self._folded_at = None if progress.lag(self._log) else moment
        self._collect_and_save()
        for delivery in self._deliveries:
            delivery.send_if_due()
        return is_behind

    def end(self) -> None:
        """A message that is all but sent gets a moment, or the next leader would repeat it."""
        wait([each.sending for each in self._deliveries if each.sending], _LAST_SEND_S)
        self._collect_and_save()

    def _read_events(self) -> bool:
        position, batch = self._position, self._events.poll_batch()
        if not batch.events:
            if self._folded_at and not self._events.lag():
                position.horizon = max(position.horizon, self._folded_at - PRESENT)
                self._folded_at = None
            return False
        read_copies(self._log, position)
        events = (e for e in batch.only(*ALERTS).decoded_events() if ALERTS[type(e)](e))
        for event, at in live_events(self._log, events, position):
            self._add(event.desk, ALERTS[type(event)](event), at)
        position.seqs = self._events.seqs
        return True

    def _look_at_feeds(self) -> bool:
        """Heartbeats see to it that a live desk has facts, and so is looked at, in a silence."""
        position, facts = self._position, self._news.poll_batch().facts
        rested = time.monotonic() - self._pipeline.settings.heartbeat_s / 2
        self._looked_at = {desk: at for desk, at in self._looked_at.items() if at > rested}
        for desk, (at, payload) in {desk: (at, payload) for at, desk, payload in facts}.items():
            if desk in self._looked_at or not isinstance(fact := decoded(payload), Fact):
                continue
            read_copies(self._log, position)
            if not (live := partial(is_live, desk=desk, at=at, position=position))(fact):
                continue
            self._looked_at[desk] = time.monotonic()
            feeds = position.feeds.setdefault(desk, {})
            room, known = MAX_FEEDS - sum(map(len, position.feeds.values())), len(feeds)
            with self._pipeline.desks.get(desk) as view:
                alerts = list(look_at_feeds(view.state, feeds, self._since, live, room))
            self._is_changed |= len(feeds) != known
            for alert in alerts:
                self._add(desk, alert, now())
        return len(facts) > _BACKLOG_FACTS

    def _add(self, desk: str, alert: Alert | Literal[False], at: int) -> None:
        if alert:
            self._is_changed = True
            for outbox in self._position.outboxes.values():
                outbox.add(desk, alert, at)

    def _collect_and_save(self) -> None:
        for delivery in self._deliveries:
            self._is_changed |= delivery.collect()
        if self._is_changed:
            save_position(self._log, self._position)
            self._saved_at, self._is_changed = time.monotonic(), False
