"""The fold turns a desk's state and one fact into events, with no clock, network or disk."""

from collections.abc import Iterable, Iterator, Mapping
from contextvars import Context
from decimal import setcontext
from typing import Any, Literal

from ..schemas.amounts import EXACT
from ..schemas.base import Derived, Fact
from ..schemas.codec import Undecodable
from ..schemas.limits import FUTURE_S
from ..schemas.market import Heartbeat, Tick
from ..schemas.policy import PolicyChange
from ..schemas.rejections import Rejected
from ..schemas.times import SECOND
from .agents import agent_states
from .core.state import MAX_IDS, DeskState
from .core.step import FOLD_VERSION, FoldStep
from .core.timers import next_timer
from .knowledge import seeds
from .ledger.instruments import resolved
from .market import ticks
from .market.ticks import Novelty
from .validation import objection
from .wiring import REACTIONS, TIMERS, on_tick

__all__ = ["FOLD_VERSION", "Fold"]

_FUTURE = FUTURE_S * SECOND
# Rules run in a copy of this, so the caller's decimal precision neither matters nor changes.
_EXACT_DECIMALS = Context()
_EXACT_DECIMALS.run(setcontext, EXACT.copy())
Entry = tuple[int, Fact | Undecodable]  # a position in the log, and what the message there holds
_Objection = tuple[Literal["future", "conflict", "senseless", "unknown_instrument"], str]


class Fold:
    """Folds one desk. `pinned` policy keys win over every policy fact: that is a what-if."""

    def __init__(
        self, desk: str, state: DeskState | None = None, pinned: Mapping[str, Any] | None = None
    ) -> None:
        self.desk = desk
        self.state = state or DeskState()
        if pinned:
            self.state.policy = self.state.policy.changed(pinned)
        self._step = FoldStep(desk, self.state, REACTIONS, pinned or {})

    def apply(self, fact: Fact, position: int) -> list[Derived]:
        """Applies the fact at this place in the log, and gives the events that follow from it."""
        _EXACT_DECIMALS.copy().run(self._apply, fact, position)
        return self._step.derived

    def over(
        self, entries: Iterable[Entry]
    ) -> Iterator[tuple[int, Fact | Undecodable, list[Derived]]]:
        """Folds entries one at a time, and yields each with the events that it caused."""
        step, run, apply = self._step, _EXACT_DECIMALS.copy().run, self._apply
        for position, fact in entries:
            if type(fact) is Undecodable:
                self.reject(str(fact), position)
            else:
                run(apply, fact, position)  # type: ignore[arg-type]
            yield position, fact, step.derived

    def reject(self, message: str, position: int) -> list[Derived]:
        """Records that the bytes at this place in the log are no fact."""
        self._step.begin(None, position, self.state.clock)
        self._step.emit(Rejected(reason="undecodable", fact_kind=None, message=message))
        return self._step.derived

    def novelty(self, fact: Fact) -> Novelty:
        """Tells whether the desk has seen this fact. Only the log knows if a late tick repeats."""
        if type(fact) is Tick:
            return ticks.novelty(self.state, resolved(self.state, fact))
        content = self.state.ids.get(fact.identity())
        if content is None:
            return "new"
        return "duplicate" if content == fact.content_hash() else "conflict"

    def moves_clock_past(self, fact: Fact, time: int) -> bool:
        """Tells whether applying the fact would take the desk's clock beyond this time."""
        if min(fact.time, fact.received or 0) <= time or self.novelty(fact) != "new":
            return False
        return self._objection(fact, "new") is None

    def _apply(self, fact: Fact, position: int) -> None:
        step, state = self._step, self.state
        time, received = fact.time, fact.received or 0
        at = time if time < received else received
        step.begin(fact, position, at)
        if state.aliases and type(fact) is Tick:
            fact = resolved(state, fact)

        # 1. A fact counts once, and one that is turned down changes nothing.
        # Nearly all facts are the next tick of a known series, which needs no further check.
        series = ticks.series_of(state, fact) if type(fact) is Tick else None
        if not (series and series.time < time == at) and not self._admit(fact):
            return

        # 2. The timers that the clock passes fire first, in time order.
        queue = state.timer_queue
        if at > state.clock:
            if queue and queue[0][0] < at:
                self._fire_timers(at)
            state.clock, state.live = at, received - at <= _FUTURE

        # 3. Then the fact. A late one may have set timers that are already past.
        if not state.seeded and type(fact) is not PolicyChange:
            seeds.write_seeds(step)
        if type(fact) is Tick:
            on_tick(step, fact, series or ticks.new_series(step, fact))
        else:
            step.dispatch(resolved(state, fact))
        if step.touched:
            agent_states.refresh(step)
        if queue and queue[0][0] < state.clock:
            self._fire_timers(state.clock)

    def _admit(self, fact: Fact) -> bool:
        step, novelty = self._step, self.novelty(fact)
        if novelty == "duplicate":
            return False
        if refusal := self._objection(fact, novelty):
            step.emit(Rejected(reason=refusal[0], fact_kind=fact.kind, message=refusal[1]))
            return False
        if type(fact) is not Tick and type(fact) is not Heartbeat:
            self.state.ids[step.cause] = fact.content_hash()
            if len(self.state.ids) > MAX_IDS:
                self.state.ids.popitem(last=False)
        return novelty == "new"

    def _objection(self, fact: Fact, novelty: Novelty) -> _Objection | None:
        if fact.received is None:
            return "senseless", "it has no `received` time; its writer must stamp one"
        if fact.time > fact.received + _FUTURE:
            return "future", "it is dated over 5 minutes after it was received; check the clock"
        if novelty == "conflict":
            return "conflict", "its id was used for other content; give a new fact a new id"
        return objection(self.state, fact)

    def _fire_timers(self, before: int) -> None:
        step, state = self._step, self.state
        at = step.at
        while timer := next_timer(state, before):
            due, (kind, *names) = timer
            # A window includes its end, so its timer fires one microsecond later.
            step.at = state.clock = max(state.clock, due + 1)
            TIMERS[kind](step, *names)
            agent_states.refresh(step)
        step.at = at
