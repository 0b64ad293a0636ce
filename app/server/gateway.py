"""The desks as one caller may use them, whether it comes by HTTP or by MCP.

An answer comes from this process's fold as soon as its fact is durable. The fold is pure, so a
worker elsewhere can only write the same events, and a decision need not wait for it.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

from pydantic import BaseModel

from ...analysis.explain import (
    Explanation,
    SignalExplanation,
    TradeExplanation,
    VoidExplanation,
    explain,
)
from ...processors.core import signals
from ...processors.core.state import DeskState
from ...processors.market.ticks import Novelty
from ...schemas import codec, ids, limits, times
from ...schemas.base import Fact
from ...schemas.clock import now
from ...schemas.decisions import Decision
from ...schemas.errors import BadFact, BadInput, Unavailable
from ...schemas.fields import Side
from ...sinks.clickhouse.history import first_time
from ...streams.log import LogDown
from ...streams.submit import Receipt
from ...streams.watched import STALL_S
from ..runtime.command_lines import for_desk
from ..runtime.errors import Conflict, NotFound, Undecided
from ..runtime.pipeline import state_of
from ..runtime.service import Service
from . import access, disclosure
from .rate_limit import is_urgent
from .stalls import unless_stalled
from .tokens import Caller

T = TypeVar("T")

WAIT_S = 60.0  # longer than a review may take under the default policy

_WRITERS = 32
_REVIEW_POLL_S = 0.05
_EXIT_STALL_S = 1.5  # A client lets an exit pass on a 503, but may wait a minute for one.

_logger = logging.getLogger(__name__)


class Rejection(BaseModel):
    id: str
    reason: str
    message: str


class Acknowledgement(BaseModel):
    """Every fact is durable. A rejected one is in the log too, but it changed nothing."""

    model_config = {"title": "Receipt"}

    ids: list[str]
    appended: int
    duplicates: int
    rejected: int
    rejections: list[Rejection]


class Gateway:
    def __init__(self, service: Service) -> None:
        self.pipeline = service.pipeline
        self.log = service.log
        self.stopping = service.stopping
        # Threads of their own, so that reads which wait for a sink hold up no decision.
        self._writers = ThreadPoolExecutor(_WRITERS, "writer")
        self._seen_desks: set[str] = set()

    async def post(
        self, caller: Caller, desk: str, batch: Callable[[], Sequence[Any]]
    ) -> Acknowledgement:
        """Appends JSON objects as facts. `batch` parses them, away from the event loop."""
        return _acknowledged(await self._run(lambda: self._submit(caller, desk, batch())))

    async def report(self, caller: Caller, desk: str, given: Mapping[str, Any]) -> Acknowledgement:
        """Appends one fact, which may leave out its time and id. A rejection is raised."""
        return _acknowledged(await self._run(lambda: self._submit_one(caller, desk, given)))

    async def check(
        self, caller: Caller, desk: str, given: Mapping[str, Any], wait_s: float = WAIT_S
    ) -> Decision:
        """The decision that stands on a signal, which is appended unless it is there already."""
        if given.get("kind", "signal") != "signal":
            raise BadInput("a check takes a signal; leave `kind` out, or post this as a fact")

        def ask() -> tuple[str, Decision | None]:
            receipt = self._submit_one(caller, desk, {**given, "kind": "signal"})
            self.warn_if_unlimited(desk)
            (signal,) = receipt.ids
            made = [e for e in receipt.events if type(e) is Decision and e.signal == signal]
            return signal, made[-1] if made else self._standing_decision(desk, signal)

        give_up = time.monotonic() + wait_s
        stall_s = _EXIT_STALL_S if given.get("intent") in ("exit", "stop") else STALL_S
        signal, decision = await self._run(ask, stall_s)
        while decision is None:
            if self.stopping.is_set():
                raise Unavailable("the server is stopping; ask again with the same id")
            if outage := self.log.outage():  # Neither a verdict nor its timeout can be written.
                raise LogDown(str(outage))
            if time.monotonic() >= give_up:
                raise Undecided(
                    f"signal {signal!r} still waits for the advisor's verdict; "
                    "do not trade on it, or ask again with the same id"
                )
            await asyncio.sleep(_REVIEW_POLL_S)
            decision = await self._run(lambda: self._standing_decision(desk, signal), stall_s)
        access.require_agent(caller, decision.agent)
        return cast(Decision, disclosure.visible(caller, decision))

    async def is_urgent(
        self, caller: Caller, desk: str, batch: Callable[[], Sequence[Any]]
    ) -> bool:
        def judge() -> bool:
            given = batch()
            with self.pipeline.desks.get(desk) as view:
                return is_urgent(caller, given, view.state)

        return await self._run(judge)

    def warn_if_unlimited(self, desk: str) -> None:
        """Says once, the first time that it is called for a desk, if nothing bounds its orders."""
        if desk in self._seen_desks:
            return
        with self.pipeline.desks.get(desk) as view:
            state = view.state
            policies = [
                state.policy,
                *(each.policy for each in state.agents.values() if each.policy),
            ]
            is_limited = state.policy.desk_limits.is_set or any(p.limits.is_set for p in policies)
            if not (is_limited or desk in self._seen_desks):
                remedy = "`hotstove init --agent NAME --cash AMOUNT --currency ASSET` sets some"
                _logger.warning(
                    "Desk %r has no limits, so an order of any size can pass. %s.",
                    desk,
                    for_desk(remedy, self.pipeline.settings, desk),
                )
            self._seen_desks.add(desk)

    def state(self, caller: Caller, desk: str, at: int | None = None) -> dict[str, Any]:
        access.require_trader(caller)
        if at is not None:
            access.require_owner(caller)  # It folds part of the log again.
            return self.pipeline.view_at(desk, at, state_of)
        state = self.pipeline.state(desk)
        return state if caller.role == "owner" else disclosure.own_state(state, caller.name)

    def context(
        self, caller: Caller, desk: str, agent: str, symbol: str | None, side: Side | None
    ) -> dict[str, Any]:
        access.require_agent(caller, agent)
        return self.pipeline.context(desk, agent, symbol, side, may_be_new=caller.role == "agent")

    def explain(self, caller: Caller, desk: str, id: str) -> Explanation:
        access.require_trader(caller)
        found = self.pipeline.audited(desk).call(explain, desk, id)
        if found is None:
            raise NotFound(f"desk {desk!r} has no decision or claim {id!r}; check its id")
        if caller.role == "owner":
            return found
        if isinstance(found, VoidExplanation):
            for fact in (fact for each in found.voids for fact in each.facts or [{}]):
                access.require_agent(caller, fact.get("agent", ""))
        elif isinstance(found, SignalExplanation):
            subject = found.signal or found.decision
            access.require_agent(caller, subject.agent if subject else "")
        elif isinstance(found, TradeExplanation):
            access.require_agent(caller, found.agent)
        return disclosure.told_to(caller.name, found)

    async def _run(self, work: Callable[[], T], stall_s: float = STALL_S) -> T:
        self.log.require_answering()
        async with unless_stalled(self.log, stall_s):
            return await asyncio.get_running_loop().run_in_executor(self._writers, work)

    def _submit(self, caller: Caller, desk: str, given: Sequence[Any]) -> Receipt:
        """Raises `BadFact`, and appends nothing, if one of the JSON objects is refused."""
        facts: list[Fact] = []
        indexes: list[int] = []  # of each fact's object, since a post may state several
        arrival = now()
        for index, stated in enumerate(given):
            try:
                for fact in access.admitted(caller, stated):
                    _require_not_future(fact, arrival)
                    facts.append(fact)
                    indexes.append(index)
            except BadInput as error:
                raise BadFact(index, error) from None

        def vet(fact: Fact, novelty: Novelty, state: DeskState) -> None:
            access.require_own_signal(caller, fact, state)
            access.require_own_prices(caller, fact, state)
            if novelty == "conflict":
                raise _conflict(fact)

        try:
            return self.pipeline.submit(
                desk, facts, vet, "agent" if caller.role == "agent" else "owner"
            )
        except BadFact as error:
            raise BadFact(indexes[error.index], error.cause) from None

    def _submit_one(self, caller: Caller, desk: str, given: Mapping[str, Any]) -> Receipt:
        if given.get("time") is not None:
            return self._submit_dated(caller, desk, given)
        if given.get("id") is None:
            given = {**given, "id": ids.random_id(given["kind"])}
        try:
            return self._submit_dated(caller, desk, {**given, "time": times.to_iso(now())})
        except Conflict:
            # A retry differs from its first try in just the time that we gave it.
            if (first := self._first_time(desk, given["kind"], given["id"])) is None:
                raise
            return self._submit_dated(caller, desk, {**given, "time": times.to_iso(first)})

    def _submit_dated(self, caller: Caller, desk: str, given: Mapping[str, Any]) -> Receipt:
        try:
            receipt = self._submit(caller, desk, [given])
        except BadFact as error:
            raise error.cause from None
        for rejected in receipt.rejections:
            refusal = Conflict if rejected.reason == "conflict" else BadInput
            raise refusal(f"the desk rejected this {rejected.fact_kind}: {rejected.message}")
        return receipt

    def _first_time(self, desk: str, kind: str, id: str) -> int | None:
        if kind != "signal":
            return self.pipeline.audited(desk).call(first_time, desk, kind, id)
        with self.pipeline.desks.get(desk) as view:
            known = signals.find(view.state, id)
        return known.time if known else None

    def _standing_decision(self, desk: str, signal: str) -> Decision | None:
        """Gives the signal's latest decision, or None while its review is open."""
        with self.pipeline.desks.get(desk) as view:
            known = signals.find(view.state, signal)
            if known is None:
                raise Conflict(f"signal {signal!r} is too old to ask about again; use a new id")
            if (seq := known.decision_seq) is None:
                return None
            if recent := view.events_from(seq):
                return cast(Decision, codec.decode(recent[0]))
        self.pipeline.catch_up(desk)
        return cast(Decision, next(self.pipeline.derived(desk, seq - 1)))


def _require_not_future(fact: Fact, arrival: int) -> None:
    if max(fact.time, fact.received or 0) > arrival + limits.FUTURE_S * times.SECOND:
        raise BadInput(
            f"this {fact.kind} is dated over 5 minutes after the server's time, "
            f"{times.to_iso(arrival)}; check the sender's clock and time zone"
        )


def _conflict(fact: Fact) -> Conflict:
    if ids.is_bar(fact):
        return Conflict(f"the bar {fact.identity()} was sent with other values; send a bar once")
    return Conflict(
        f"the id {fact.identity()!r} is taken by a fact with other content; "
        "repeat a fact exactly, and give a new fact a new id"
    )


def _acknowledged(receipt: Receipt) -> Acknowledgement:
    rejections = receipt.rejections
    return Acknowledgement(
        ids=receipt.ids,
        appended=receipt.appended,
        duplicates=receipt.duplicates,
        rejected=len(rejections),
        rejections=[Rejection(id=r.cause, reason=r.reason, message=r.message) for r in rejections],
    )
