"""Takes one fact through the rules, in the order in which it is given."""

from collections.abc import Mapping
from typing import Any, Literal

from ..schemas.base import Derived, Fact
from ..schemas.corrections import Void
from ..schemas.limits import FUTURE_S
from ..schemas.market import Heartbeat, Tick
from ..schemas.policy import PolicyChange
from ..schemas.rejections import Notice, Rejected
from ..schemas.times import SECOND
from .agents import agent_states
from .core.state import MAX_IDS, DeskState
from .core.step import FoldStep
from .core.timers import next_timer
from .core.wording import clock_is_ahead
from .knowledge import seeds
from .ledger.instruments import resolved
from .market import ticks
from .market.ticks import Novelty
from .validation import objection
from .wiring import REACTIONS, TIMERS, UNNARRATED, on_tick

_FUTURE = FUTURE_S * SECOND
_Objection = tuple[Literal["future", "conflict", "senseless", "unknown_instrument"], str]


class Rules:
    """The events of the latest fact are in `step.derived`."""

    def __init__(self, desk: str, state: DeskState, pinned: Mapping[str, Any]) -> None:
        self.state = state
        if pinned:
            state.policy = state.policy.changed(pinned)
        self.step = FoldStep(desk, state, REACTIONS, pinned)

    def stop_narrating(self) -> None:
        """Leaves out the work that no decision or trade of an outside bot rests on."""
        self.step.narrates, self.step.reactions = False, UNNARRATED

    def reject(self, message: str, position: int) -> list[Derived]:
        """Records that the bytes at this place in the log are no fact."""
        self.step.begin(None, position, self.state.clock)
        self.step.emit(Rejected(reason="undecodable", fact_kind=None, message=message))
        return self.step.derived

    def novelty(self, fact: Fact) -> Novelty:
        state = self.state
        if type(fact) is Tick:
            return ticks.novelty(state, resolved(state, fact))
        content = (state.amendments.voids if type(fact) is Void else state.ids).get(fact.identity())
        if content is None:
            return "new"
        return "duplicate" if content == fact.content_hash() else "conflict"

    def remember(self, fact: Fact) -> None:
        ids = self.state.ids
        ids[fact.identity()] = fact.content_hash()
        if len(ids) > MAX_IDS:
            ids.popitem(last=False)

    def apply(self, fact: Fact, position: int, at: int | None = None) -> bool:
        """Tells whether the fact took effect. It does so at its own time, unless `at` is given."""
        step, state = self.step, self.state
        time, received = fact.time, fact.received or 0
        if at is None:
            at = time if time < received else received
        step.begin(fact, position, at)
        if (state.aliases or state.coins) and type(fact) is Tick:
            fact = resolved(state, fact)

        # 1. A fact counts once, and one that is turned down changes nothing.
        # Nearly all facts are the next tick of a known series, which needs no further check.
        series = ticks.series_of(state, fact) if type(fact) is Tick else None
        if not (series and series.time < time == at) and not self._admit(fact):
            return False

        # 2. The timers that the clock passes fire first, in time order.
        queue = state.timer_queue
        if at > state.clock:
            if queue and queue[0][0] < at:
                self._fire_timers(at)
            state.clock, state.live = at, received - at <= _FUTURE
            state.told_ahead = False
        elif received + _FUTURE < state.clock:
            self._warn_of_clock(fact)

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
        return True

    def _warn_of_clock(self, fact: Fact) -> None:
        """Warns once, when a fact of the present arrives well before the desk's own time."""
        state, received = self.state, fact.received or 0
        if received - fact.time <= _FUTURE < state.clock - received and not state.told_ahead:
            state.told_ahead = True
            message = clock_is_ahead(state.clock, received)
            self.step.emit(Notice(code="clock_ahead", agent=None, symbol=None, message=message))

    def _admit(self, fact: Fact) -> bool:
        step, novelty = self.step, self.novelty(fact)
        if novelty == "duplicate":
            return False
        if refusal := self.objection(fact, novelty):
            step.emit(Rejected(reason=refusal[0], fact_kind=fact.kind, message=refusal[1]))
            return False
        if type(fact) is not Tick and type(fact) is not Heartbeat:
            self.remember(fact)
        elif novelty == "late":
            self._warn_of_clock(fact)
        return novelty == "new"

    def objection(self, fact: Fact, novelty: Novelty) -> _Objection | None:
        return self.fault(fact, novelty) or objection(self.state, fact)

    def fault(self, fact: Fact, novelty: Novelty) -> _Objection | None:
        """Says what is wrong with a fact, whatever the books hold."""
        if fact.received is None:
            return "senseless", "it has no `received` time; its writer must stamp one"
        if fact.time > fact.received + _FUTURE:
            return "future", "it is dated over 5 minutes after it was received; check the clock"
        if novelty == "conflict":
            return "conflict", "its id was used for other content; give a new fact a new id"
        return None

    def _fire_timers(self, before: int) -> None:
        step, state = self.step, self.state
        at = step.at
        while timer := next_timer(state, before):
            due, (kind, *names) = timer
            # A window includes its end, so its timer fires one microsecond later.
            step.at = state.clock = max(state.clock, due + 1)
            TIMERS[kind](step, *names)
            agent_states.refresh(step)
        step.at = at
