"""Puts the advisor between a desk's reviews and its log, live or as files are written."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256

from ...advisor.desk import DeskAdvisor
from ...advisor.digest import Notes
from ...advisor.endpoint import Endpoint
from ...processors.core.state import DeskState
from ...processors.fold import Fold
from ...schemas.base import Fact
from ...schemas.clock import now
from ...schemas.decisions import Review
from ...schemas.errors import Unavailable
from ...sinks.qdrant.brief import Brief
from ...streams.desk import desk_now
from ...streams.reader import Reader, last_seq
from ..settings import Settings
from .logs import named_for_log
from .ownership import try_lock
from .pipeline import Pipeline, Written, prepared

_CALLS_AT_ONCE = 8
_WATCH_S = 0.1
_RETRY_S = 2.0
_TAKEOVER_CHECK_S = 0.5
_DIGEST_CHECK_S = 60

_logger = logging.getLogger(__name__)


def check_advisor(settings: Settings) -> None:
    """Raises `BadInput` unless the settings name a model whose caps can hold."""
    Endpoint(settings)


def advise(pipeline: Pipeline, stopping: threading.Event, attends: Callable[[str], bool]) -> None:
    """Answers the reviews of the desks that it attends, and digests them, until it is stopped."""
    # The endpoint closes first. That cancels its calls, whose reviews wait for the next start.
    with ThreadPoolExecutor(_CALLS_AT_ONCE) as pool, Endpoint(pipeline.settings) as endpoint:
        watch = _Watch(pipeline, endpoint, pool, stopping, attends)
        while not stopping.is_set():
            _through_outages(watch.step, stopping)


def write_advised(pipeline: Pipeline, desk: str, facts: Iterable[Fact]) -> Written:
    """Writes facts, and after any that derives a review, waits for its verdict.

    A scout folds ahead of the log to learn which facts those are.
    """
    with ExitStack() as held:
        while not _claim(pipeline.settings, desk, held):
            time.sleep(_WATCH_S)
        advisor = DeskAdvisor(desk, held.enter_context(Endpoint(pipeline.settings)))
        scout, remaining = desk_now(pipeline.log, desk).fold, iter(facts)
        if scout.state.reviews and not scout.state.live:  # left by a run that was interrupted
            scout = _answer_in_turn(pipeline, advisor, scout)
        written, spans = 0, list[range]()
        while True:
            count, where = pipeline.write(desk, _up_to_a_review(scout, remaining))
            if not count:
                return written, spans
            written += count
            spans += where
            if scout.state.reviews:
                scout = _answer_in_turn(pipeline, advisor, scout)


def _up_to_a_review(scout: Fold, facts: Iterator[Fact]) -> Iterator[Fact]:
    for fact in facts:
        stamped = prepared(fact).model_copy(update={"received": fact.received or now()})
        scout.apply(stamped, position=0)
        yield stamped
        if scout.state.reviews:
            return


def _answer_in_turn(pipeline: Pipeline, advisor: DeskAdvisor, scout: Fold) -> Fold:
    """Answers the reviews as the log has them, and returns a scout that is level with it."""
    desk = scout.desk
    with pipeline.reading(desk) as view:
        advisor.follow(view.fold.state)
        reviews = [pending.review for pending in view.fold.state.reviews.values()]
        notes = advisor.notes(view.fold.state)
    # Read first, so that no verdict depends on how long Qdrant took to catch up.
    briefs = [_brief(pipeline, review) for review in reviews]
    for review in reviews:
        _record(pipeline, scout, [advisor.verdict(review, partial(briefs.pop, 0))])
    if notes:
        _record(pipeline, scout, advisor.digest(notes))
    with pipeline.reading(desk) as view:
        is_level = view.fold.state.seq == scout.state.seq  # Others may write to the desk too.
    return scout if is_level else desk_now(pipeline.log, desk).fold


def _record(pipeline: Pipeline, scout: Fold, answers: Sequence[Fact]) -> None:
    for answer in answers:
        stamped = answer.model_copy(update={"received": now()})
        (position,) = pipeline.submit(scout.desk, [stamped])
        scout.apply(stamped, position)


@dataclass
class _Attended:
    advisor: DeskAdvisor
    since: int
    asked: set[str] = field(default_factory=set)  # among the desk's pending reviews


class _Watch:
    """Learns from the derived events which desks to look at, and from their state what to do."""

    def __init__(
        self,
        pipeline: Pipeline,
        endpoint: Endpoint,
        pool: ThreadPoolExecutor,
        stopping: threading.Event,
        attends: Callable[[str], bool],
    ) -> None:
        self._pipeline = pipeline
        self._endpoint = endpoint
        self._pool = pool
        self._stopping = stopping
        self._attends = attends
        self._started = now()
        seqs = {desk: last_seq(pipeline.log, desk) for desk in pipeline.desks()}
        self._reader = Reader(pipeline.log, after=seqs)
        self._look_at_s = dict.fromkeys(seqs, 0.0)
        self._desks: dict[str, _Attended] = {}
        self._calls: list[Future[None]] = []

    def step(self) -> None:
        for call in [call for call in self._calls if call.done()]:
            self._calls.remove(call)
            call.result()
        for desk in [desk for desk, at in self._look_at_s.items() if at <= time.monotonic()]:
            wait_s = self._look_at(desk)
            del self._look_at_s[desk]  # It goes to the back, so a busy desk starves no other.
            if wait_s is not None:
                self._look_at_s[desk] = time.monotonic() + wait_s
        for event in self._reader.poll(_WATCH_S):
            if type(event) is Review:
                self._look_at_s[event.desk] = 0
            else:
                self._look_at_s.setdefault(event.desk, time.monotonic() + _RETRY_S)

    def _look_at(self, desk: str) -> float | None:
        """Starts the calls that are due, and says how soon to look again, if at all."""
        if desk not in self._desks:
            self._desks[desk] = _Attended(DeskAdvisor(desk, self._endpoint), self._started)
        if not self._attends(desk):
            self._desks[desk].since = now()
            return _TAKEOVER_CHECK_S
        with self._pipeline.reading(desk) as view:
            return self._attend(desk, self._desks[desk], view.fold.state)

    def _attend(self, desk: str, attended: _Attended, state: DeskState) -> float | None:
        advisor, asked = attended.advisor, attended.asked
        advisor.follow(state)
        asked.intersection_update(state.reviews)
        for signal, pending in state.reviews.items():
            # One that ran out of time while unattended is left to the next heartbeat to refuse.
            if signal in asked or (state.live and pending.review.deadline < attended.since):
                continue
            if len(self._calls) >= _CALLS_AT_ONCE or self._is_claimed(desk):
                return 0
            asked.add(signal)
            self._calls.append(self._pool.submit(self._answer, advisor, pending.review))
        if not state.live:
            return None
        if len(self._calls) < _CALLS_AT_ONCE and (notes := advisor.notes(state)):
            self._calls.append(self._pool.submit(self._digest, desk, advisor, notes))
        return min(state.policy.knowledge.digest_sec, _DIGEST_CHECK_S)

    def _is_claimed(self, desk: str) -> bool:
        with ExitStack() as held:
            return not _claim(self._pipeline.settings, desk, held)

    def _answer(self, advisor: DeskAdvisor, review: Review) -> None:
        self._submit(
            review.desk, [advisor.verdict(review, partial(_brief, self._pipeline, review))]
        )

    def _digest(self, desk: str, advisor: DeskAdvisor, notes: Notes) -> None:
        if facts := advisor.digest(notes):
            self._submit(desk, facts)

    def _submit(self, desk: str, facts: Sequence[Fact]) -> None:
        _through_outages(partial(self._pipeline.submit, desk, facts), self._stopping)


def _brief(pipeline: Pipeline, review: Review) -> Brief:
    return pipeline.brief(
        review.desk, review.symbol, review.chain, review.text, at=review, agent=review.agent
    )


def _through_outages(work: Callable[[], object], stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            work()
            return
        except Unavailable as error:
            _logger.warning("advisor: %s. Trying again in %.0f s.", error, _RETRY_S)
            stopping.wait(_RETRY_S)


def _claim(settings: Settings, desk: str, held: ExitStack) -> bool:
    """Takes the lock by which `write_advised` keeps others from answering a desk's reviews."""
    name = named_for_log(settings, f"advising-{sha256(desk.encode()).hexdigest()[:16]}")
    return try_lock(settings.data, name, held)
