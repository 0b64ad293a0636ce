"""Puts the advisor between a desk's log and its reviews and posts, live or as files are written."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from hashlib import sha256
from itertools import chain

from ...advisor.budget import DailyBudget
from ...advisor.desk import DeskAdvisor
from ...advisor.digest import Notes
from ...advisor.endpoint import Endpoint
from ...advisor.subjects import subject_of_market
from ...advisor.tools import Toolbox
from ...processors.core.state import DeskState
from ...schemas import codec, ids
from ...schemas.amounts import ZERO
from ...schemas.base import Fact
from ...schemas.clock import now
from ...schemas.decisions import ModelCharge, Outlook, Review
from ...schemas.errors import Unavailable
from ...schemas.social import Claim
from ...schemas.times import SECOND
from ...sinks.qdrant.brief import Brief
from ...sources.posts.quotes import claims_of
from ...streams.desk import Desk
from ...streams.reader import Reader
from ...streams.submit import Receipt
from ..settings import Settings
from .logs import named_for_log
from .ownership import try_lock
from .pipeline import Pipeline, prepared

_CALLS_AT_ONCE = 8
_READINGS_AT_ONCE = 2  # so that posts leave room for reviews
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


def submit_advised(pipeline: Pipeline, desk: str, facts: Iterable[Fact]) -> Iterator[Receipt]:
    """Works as `Pipeline.submit_all` does, but waits for the answer to each review and post.

    A private copy of the desk folds ahead of the log, to find the facts that derive a review.
    """
    with ExitStack() as held:
        while not _claim(pipeline.settings, desk, held):
            time.sleep(_WATCH_S)
        endpoint = held.enter_context(Endpoint(pipeline.settings))
        advisor = _advisor(pipeline, desk, endpoint, Toolbox.load())
        ahead, remaining = _private(pipeline, desk), iter(facts)
        if ahead.state.reviews and not ahead.state.live:  # left by a run that was interrupted
            ahead = _answer_in_turn(pipeline, advisor, ahead)
        for first in remaining:
            yield from pipeline.submit_all(desk, _up_to_a_review(ahead, chain([first], remaining)))
            if _is_asked(ahead.state):
                ahead = _answer_in_turn(pipeline, advisor, ahead)


def record_outlook(pipeline: Pipeline, desk: str, symbol: str) -> Outlook:
    """Has the model analyse a market as the desk knows it, and appends what it concluded."""
    with Endpoint(pipeline.settings) as endpoint:
        with pipeline.desks.get(desk) as view:
            market = subject_of_market(desk, view.state, symbol)
        advisor = _advisor(pipeline, desk, endpoint, Toolbox.load())
        # Read first, so that the model's time does not go on filling Qdrant.
        brief = pipeline.brief(desk, market.symbol)
        with pipeline.desks.get(desk) as view:
            advisor.follow(view.state)
        outlook = advisor.outlook(market, lambda: brief).model_copy(update={"received": now()})
    pipeline.command(desk, outlook, outlook.identity())
    return outlook


def _advisor(pipeline: Pipeline, desk: str, endpoint: Endpoint, toolbox: Toolbox) -> DeskAdvisor:
    def spent_usd(day: int) -> Decimal:
        with pipeline.desks.get(desk) as view:
            return view.state.model_spend.get(day, ZERO)

    def record(charge: ModelCharge) -> None:
        for rejection in pipeline.submit(desk, [charge]).rejections:
            raise Unavailable(f"the desk rejected its charge: {rejection.message}")

    return DeskAdvisor(desk, endpoint, toolbox, DailyBudget(spent_usd, record))


def _is_asked(state: DeskState) -> bool:
    return bool(state.reviews or (state.unread and state.policy.claims.read == "all"))


def _up_to_a_review(ahead: Desk, facts: Iterable[Fact]) -> Iterator[Fact]:
    for fact in facts:
        (stamped,) = ids.stamped([prepared(fact)], now())
        ahead.advance([(0, stamped)])
        yield stamped
        if _is_asked(ahead.state):
            return


def _answer_in_turn(pipeline: Pipeline, advisor: DeskAdvisor, ahead: Desk) -> Desk:
    """Answers the reviews as the log has them, and returns a private desk that is level with it."""
    desk = ahead.name

    def record(answers: Sequence[Fact]) -> None:
        stamped = list(ids.stamped(answers, now()))
        pipeline.submit(desk, stamped)
        ahead.advance((0, answer) for answer in stamped)

    with pipeline.desks.get(desk) as view:
        advisor.follow(view.state)
        reviews = [pending.review for pending in view.state.reviews.values()]
        posts = list(view.state.unread.values()) if view.state.policy.claims.read == "all" else []
        notes = advisor.notes(view.state) if reviews else None
    # Read first, so that no verdict depends on how long Qdrant took to catch up.
    briefs = [_brief(pipeline, review) for review in reviews]
    for review in reviews:
        record([advisor.verdict(review, partial(briefs.pop, 0))])
    for post in posts:
        record(_read(advisor, post))
    if notes:
        record(advisor.digest(notes))
    with pipeline.desks.get(desk) as view:
        is_level = view.state.seq == ahead.state.seq  # Others may write to the desk too.
    return ahead if is_level else _private(pipeline, desk)


def _read(advisor: DeskAdvisor, post: Claim) -> list[Fact]:
    """The reading goes first: a crash between the facts may lose a claim, and repeats no call."""
    reading = advisor.reading(post)
    return [reading, *claims_of(post, reading)]


def _private(pipeline: Pipeline, name: str) -> Desk:
    desk = pipeline.desks.load(name)
    desk.leave_log()
    return desk


@dataclass
class _Attended:
    advisor: DeskAdvisor
    since: int
    asked: set[str] = field(default_factory=set)  # among the desk's pending reviews
    read: set[str] = field(default_factory=set)  # among its unread posts


class _Watch:
    """Learns from the log which desks to look at, and from their state what to do."""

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
        self._toolbox = Toolbox.load()
        self._pool = pool
        self._stopping = stopping
        self._attends = attends
        self._started = now()
        self._reader = Reader.from_now(pipeline.log, with_facts=True)
        self._look_at_s = dict.fromkeys(pipeline.desks.names(), 0.0)
        self._desks: dict[str, _Attended] = {}
        self._calls: list[Future[None]] = []
        self._readings: list[Future[None]] = []  # among the calls

    def step(self) -> None:
        for call in [call for call in self._calls if call.done()]:
            self._calls.remove(call)
            call.result()
        for desk in [desk for desk, at in self._look_at_s.items() if at <= time.monotonic()]:
            wait_s = self._look_at(desk)
            del self._look_at_s[desk]  # It goes to the back, so a busy desk starves no other.
            if wait_s is not None:
                self._look_at_s[desk] = time.monotonic() + wait_s
        batch = self._reader.poll_batch(_WATCH_S)
        self._look_at_s.update({desk: 0 for _, desk, _ in batch.only(Claim).facts})
        for _, desk, event in batch.events:
            if codec.kind_of(event) == Review.kind:
                self._look_at_s[desk] = 0
            else:
                self._look_at_s.setdefault(desk, time.monotonic() + _RETRY_S)

    def _look_at(self, desk: str) -> float | None:
        """Starts the calls that are due, and says how soon to look again, if at all."""
        if desk not in self._desks:
            advisor = _advisor(self._pipeline, desk, self._endpoint, self._toolbox)
            self._desks[desk] = _Attended(advisor, self._started)
        if not self._attends(desk):
            self._desks[desk].since = now()
            return _TAKEOVER_CHECK_S
        with self._pipeline.desks.get(desk) as view:
            return self._attend(desk, self._desks[desk], view.state)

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
        if not self._start_readings(desk, attended, state):
            return _WATCH_S
        if not state.live:
            return None
        if len(self._calls) < _CALLS_AT_ONCE and (notes := advisor.notes(state)):
            self._calls.append(self._pool.submit(self._digest, desk, advisor, notes))
        return min(state.policy.knowledge.digest_sec, _DIGEST_CHECK_S)

    def _start_readings(self, desk: str, attended: _Attended, state: DeskState) -> bool:
        """Tells whether none is left to start. A post that arrived long ago is left unread."""
        attended.read.intersection_update(state.unread)
        self._readings = [call for call in self._readings if not call.done()]
        oldest = now() - state.policy.claims.read_s * SECOND
        for post_id, post in state.unread.items():
            if post_id in attended.read or (post.received or 0) < oldest:
                continue
            is_busy = len(self._readings) >= _READINGS_AT_ONCE or len(self._calls) >= _CALLS_AT_ONCE
            if is_busy or self._is_claimed(desk):
                return False
            attended.read.add(post_id)
            self._readings.append(self._pool.submit(self._read, desk, attended.advisor, post))
            self._calls.append(self._readings[-1])
        return True

    def _read(self, desk: str, advisor: DeskAdvisor, post: Claim) -> None:
        self._submit(desk, _read(advisor, post))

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
        except (Unavailable, OSError) as error:
            _logger.warning("advisor: %s. Trying again in %.0f s.", error, _RETRY_S)
            stopping.wait(_RETRY_S)


def _claim(settings: Settings, desk: str, held: ExitStack) -> bool:
    """Takes the lock by which `submit_advised` keeps others from answering a desk's reviews."""
    name = named_for_log(settings, f"advising-{sha256(desk.encode()).hexdigest()[:16]}")
    return try_lock(settings.data, name, held)
