"""Folds a stretch of the past again, with its facts in their new order and some left out."""

from collections import defaultdict, deque
from collections.abc import Iterable

from ...schemas.base import Derived, Fact
from ...schemas.codec import Undecodable
from ...schemas.corrections import Void
from ...schemas.trading import PaperFill, PaperSignal
from ..agents import agent_states
from ..applying import Rules
from ..decisions.conclusions import repeat_decision
from ..paper.trading import repeat_actions
from .past import Entry
from .records import Places
from .timeline import Timeline


class Refold:
    """`events` are those from the slot `since` on, but for the ones that are on record."""

    def __init__(
        self, rules: Rules, timeline: Timeline, voided: Places, first: int, since: int
    ) -> None:
        self._is_voided = voided.holds
        self.events: list[tuple[int, Derived]] = []
        self.cost = 0  # the facts from `since` on that took effect
        self._rules, self._timeline, self._since = rules, timeline, since
        self._lead_in: int | None = 0  # counts the facts before `since`, until that is reached
        self._moves = deque(sorted(m for m in timeline.arranged.moves.values() if m.slot >= first))
        self._originals = {a.place: a.fact for a in timeline.arrivals if a.place >= first}
        self._transcript = timeline.transcript
        self._decided = defaultdict(list)
        for ruling in self._transcript.rulings.values():
            if ruling.decision is not None and ruling.place >= first:
                self._decided[ruling.place].append(ruling.decision)

    def run(self, entries: Iterable[Entry]) -> None:
        step, arranged, moves = self._rules.step, self._timeline.arranged, self._moves
        step.transcript, self._transcript.repeating = self._transcript, True
        for place, fact in entries:
            while moves and moves[0].slot <= place:
                self._fold_moved()
            self._begin(place, place)
            if type(fact) is Undecodable:
                self._rules.reject(str(fact), place)
            elif place in arranged.moves or self._is_voided(place) or type(fact) is Void:
                step.begin(None, place, step.state.clock)
            elif place in arranged.replaced:
                step.begin(None, place, step.state.clock)
                self._rules.remember(self._originals[place])
            else:
                self._apply(fact, place, None)  # type: ignore[arg-type]
            self._repeat_the_rest(place)
            self._end(place)
        while moves:
            self._fold_moved()
        self._transcript.repeating = False

    def _fold_moved(self) -> None:
        move, state = self._moves.popleft(), self._rules.state
        self._begin(move.slot, move.place)
        original = self._originals[move.place]
        is_new = original.identity() not in state.ids
        if is_new:
            self._apply(move.fact, move.place, move.at or state.clock)
        else:
            self._apply(original, move.place, None)
        if is_new and move.fact is not original and original.identity() in state.ids:
            self._rules.remember(original)  # so that it is a repeat when it is sent again
        self._end(move.slot)

    def _begin(self, slot: int, place: int) -> None:
        if self._lead_in is not None:
            self._lead_in += 1
            if slot >= self._since:
                self._timeline.offer(self._since, self._rules.state, self._lead_in)
                self._lead_in = None
        self._transcript.place = place
        self._transcript.due = list(self._transcript.paper.get(place, ()))

    def _apply(self, fact: Fact, place: int, at: int | None) -> None:
        if self._rules.apply(fact, place, at) and self._lead_in is None:
            self.cost += 1

    def _repeat_the_rest(self, place: int) -> None:
        """Decisions and paper trades stand, even if what led to them no longer does."""
        step = self._rules.step
        for decision in self._decided.get(place, ()):
            if decision.is_override:
                if self._is_voided(place):
                    repeat_decision(step, decision)
            elif decision.signal in step.state.reviews:
                repeat_decision(step, decision)
        if self._transcript.due:
            repeat_actions(step, on_bar=False)
            repeat_actions(step, on_bar=True)
        if step.touched:
            agent_states.refresh(step)

    def _end(self, slot: int) -> None:
        for event in self._rules.step.derived if self._lead_in is None else ():
            ruling = self._transcript.ruling_of(event)
            if not (isinstance(event, PaperSignal | PaperFill) or (ruling and ruling.seq)):
                self.events.append((slot, event))
