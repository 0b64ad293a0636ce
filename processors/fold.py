"""The fold turns a desk's state and one fact into events, with no clock, network or disk."""

from collections.abc import Iterable, Iterator, Mapping
from contextvars import Context
from decimal import setcontext
from typing import Any

from ..schemas.amounts import EXACT
from ..schemas.base import Derived, Fact
from ..schemas.codec import Undecodable
from ..schemas.corrections import Void
from ..schemas.market import Tick
from .core.state import DeskState
from .core.step import FOLD_VERSION
from .corrections.past import Entry, Past, Remembered, Tape
from .corrections.restating import Restater
from .ledger.order import ORDERED, reach_of
from .market.ticks import Novelty

__all__ = ["FOLD_VERSION", "Entry", "Fold"]

# Rules run in a copy of this, so the caller's decimal precision neither matters nor changes.
_EXACT_DECIMALS = Context()
_EXACT_DECIMALS.run(setcontext, EXACT.copy())


class Fold:
    """Folds one desk. `pinned` policy keys win over every policy fact: that is a what-if.

    A void or a late fact makes it read its `past`. Given none, it keeps what it folds on a `Tape`.
    """

    def __init__(
        self,
        desk: str,
        state: DeskState | None = None,
        pinned: Mapping[str, Any] | None = None,
        past: Past | None = None,
    ) -> None:
        self.desk = desk
        self.past = past or Tape(state)
        self.state = state or DeskState()
        self._tape = self.past if isinstance(self.past, Tape) else None
        self._restater = Restater(desk, self.state, pinned or {}, Remembered(self.past))

    def apply(self, fact: Fact, position: int) -> list[Derived]:
        """Applies the fact at this place in the log, and gives the events that follow from it."""
        return _EXACT_DECIMALS.copy().run(self._take, fact, position)

    def over(
        self, entries: Iterable[Entry]
    ) -> Iterator[tuple[int, Fact | Undecodable, list[Derived]]]:
        """Folds entries one at a time, and yields each with the events that it caused."""
        run, take = _EXACT_DECIMALS.copy().run, self._take
        for position, fact in entries:
            yield position, fact, run(take, fact, position)

    def reject(self, message: str, position: int) -> list[Derived]:
        """Records that the bytes at this place in the log are no fact."""
        return self._take(Undecodable(message), position)

    def finish(self) -> list[Derived]:
        """Books the late facts that still wait, at the end of facts that are in no log."""
        self.state.place += 1
        return _EXACT_DECIMALS.copy().run(self._restater.flush, self.state.place)

    def novelty(self, fact: Fact) -> Novelty:
        """Tells whether the desk has seen this fact. Only the log knows if a late tick repeats."""
        return self._restater.rules.novelty(fact)

    def reach(self, fact: Fact) -> int | None:
        """Gives a place before which the fact would restate nothing, or None if it is not late."""
        arrival = self._restater.arrival_of(fact) if type(fact) in ORDERED else None
        return arrival and _EXACT_DECIMALS.copy().run(reach_of, self.state.order, arrival)

    def moves_clock_past(self, fact: Fact, time: int) -> bool:
        """Tells whether applying the fact would take the desk's clock beyond this time."""
        if min(fact.time, fact.received or 0) <= time or self.novelty(fact) != "new":
            return False
        return type(fact) is not Void and self._restater.rules.objection(fact, "new") is None

    def _take(self, fact: Fact | Undecodable, position: int) -> list[Derived]:
        state, restater = self.state, self._restater
        state.place = position if position > state.place else state.place + 1
        if self._tape:
            self._tape.append((state.place, fact))
        # Nearly all facts are ticks on a desk that has nothing to restate.
        if type(fact) is Tick and not (restater.timeline or state.amendments.held):
            restater.rules.apply(fact, position)
            return restater.rules.step.derived
        events = restater.take(fact, position)
        restater.trim()
        return events
