"""The desks as one caller may use them.

Answers come from this process's own copy of the fold, as soon as the fact is durable. The fold is
pure, so a worker can only write the same events, and a decision need not wait for it.
"""

import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast

import anyio
from pydantic import BaseModel

from ...analysis.explain import ClaimExplanation, SignalExplanation, explain
from ...processors.decisions import signals
from ...schemas import codec, times
from ...schemas.clock import now
from ...schemas.decisions import Decision
from ...schemas.errors import BadInput, Unavailable
from ..runtime.errors import BadFact, Conflict, NotFound, Undecided
from ..runtime.service import Service
from . import access
from .batches import Appended, append_batch
from .tokens import Caller

T = TypeVar("T")

WAIT_S = 60.0  # longer than a review may take under the default policy

_WRITERS = 32
_REVIEW_POLL_S = 0.05


class Rejection(BaseModel):
    id: str
    reason: str
    message: str


class Receipt(BaseModel):
    """Every fact is durable. A rejected one is in the log too, but it changed nothing."""

    ids: list[str]
    appended: int
    duplicates: int
    rejected: int
    rejections: list[Rejection]


class Gateway:
    def __init__(self, service: Service) -> None:
        self.pipeline = service.pipeline
        self.stopping = service.stopping
        # Threads of their own, so that reads which wait for a sink hold up no decision.
        self._writers = anyio.CapacityLimiter(_WRITERS)

    async def post(self, caller: Caller, desk: str, batch: Callable[[], Sequence[Any]]) -> Receipt:
        """Appends JSON objects as facts. `batch` parses them, away from the event loop."""
        return _receipt(await self._run(lambda: append_batch(self.pipeline, caller, desk, batch())))

    async def report(self, caller: Caller, desk: str, given: Mapping[str, Any]) -> Receipt:
        """Appends one fact, which may leave out its time and id. A rejection is raised."""
        return _receipt(await self._run(lambda: self._append_one(caller, desk, given)))

    async def check(
        self, caller: Caller, desk: str, given: Mapping[str, Any], wait_s: float = WAIT_S
    ) -> Decision:
        """The decision that stands on a signal, which is appended unless it is there already."""
        if given.get("kind", "signal") != "signal":
            raise BadInput("a check takes a signal; leave `kind` out, or post this as a fact")

        def ask() -> tuple[str, Decision | None]:
            (signal,), positions, _ = self._append_one(caller, desk, {**given, "kind": "signal"})
            return signal, self._decision(desk, signal, max(positions, default=None))

        give_up = time.monotonic() + wait_s
        signal, decision = await self._run(ask)
        while decision is None:
            if self.stopping.is_set():
                raise Unavailable("the server is stopping; ask again with the same id")
            if time.monotonic() >= give_up:
                raise Undecided(
                    f"signal {signal!r} still waits for the advisor's verdict after {wait_s:g} s; "
                    "do not trade on it, or ask again with the same id"
                )
            await anyio.sleep(_REVIEW_POLL_S)
            decision = await self._run(lambda: self._decision(desk, signal))
        return decision

    def state(self, caller: Caller, desk: str, at: int | None = None) -> dict[str, Any]:
        access.require_trader(caller)
        if at is not None:
            access.require_owner(caller)  # It folds the whole log again.
        state = self.pipeline.state(desk, at)
        if caller.role == "agent":
            state["agents"] = {k: v for k, v in state["agents"].items() if k == caller.name}
        return state

    def context(self, caller: Caller, desk: str, agent: str) -> dict[str, Any]:
        access.require_agent(caller, agent)
        return self.pipeline.context(desk, agent, may_be_new=caller.role == "agent")

    def explain(self, caller: Caller, desk: str, id: str) -> SignalExplanation | ClaimExplanation:
        access.require_trader(caller)
        found = explain(self.pipeline.audited(desk), desk, id)
        if found is None:
            raise NotFound(f"desk {desk!r} has no decision or claim {id!r}; check its id")
        if caller.role == "owner":
            return found
        if isinstance(found, SignalExplanation):
            subject = found.signal or found.decision
            access.require_agent(caller, subject.agent if subject else "")
        # A claim and its check are public, and the fills behind them are not.
        own_fills = [fill for fill in found.fills if fill.agent == caller.name]
        return found.model_copy(update={"fills": own_fills})

    async def _run(self, work: Callable[[], T]) -> T:
        return await anyio.to_thread.run_sync(work, limiter=self._writers)

    def _append_one(self, caller: Caller, desk: str, given: Mapping[str, Any]) -> Appended:
        undated = given.get("time") is None
        if undated:
            given = {**given, "time": times.to_iso(now())}
            if given.get("id") is None:
                given["id"] = f"{given['kind']}-{uuid.uuid4().hex}"
        try:
            appended = append_batch(self.pipeline, caller, desk, [given])
        except BadFact as error:
            # A retry differs from its first try in just the time that we gave it.
            retry = undated and isinstance(error.cause, Conflict)
            if retry and (first := self._first_time(desk, given["kind"], given["id"])) is not None:
                return self._append_one(caller, desk, {**given, "time": times.to_iso(first)})
            raise error.cause from None
        for _, rejected in appended.rejections:
            refusal = Conflict if rejected.reason == "conflict" else BadInput
            raise refusal(f"the desk rejected this {rejected.fact_kind}: {rejected.message}")
        return appended

    def _first_time(self, desk: str, kind: str, id: str) -> int | None:
        if kind != "signal":
            stored = self.pipeline.audited(desk).events(desk, [kind], id=[id])
            return stored[0].time if stored else None
        with self.pipeline.reading(desk) as view:
            known = signals.find(view.fold.state, id)
        return known.time if known else None

    def _decision(self, desk: str, signal: str, position: int | None = None) -> Decision | None:
        """The signal's latest decision, or None while its review is open."""
        with self.pipeline.reading(desk, position) as view:
            known = signals.find(view.fold.state, signal)
            if known is None:
                raise Conflict(f"signal {signal!r} is too old to ask about again; use a new id")
            seq = known.decision_seq
            if seq is None:
                return None
            back = view.fold.state.seq - seq + 1
            if back <= len(view.recent):
                return cast(Decision, codec.decode(view.recent[-back]))
        self.pipeline.fold(desk)
        return cast(Decision, next(self.pipeline.derived(desk, seq - 1)))


def _receipt(appended: Appended) -> Receipt:
    ids, positions, rejections = appended
    return Receipt(
        ids=ids,
        appended=len(positions) - len(rejections),
        duplicates=len(ids) - len(positions),
        rejected=len(rejections),
        rejections=[Rejection(id=id, reason=r.reason, message=r.message) for id, r in rejections],
    )
