"""Folds the same facts under several policies at once, and does the market's work only once."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from ..processors.core.state import DeskState
from ..processors.corrections.past import Past, Reread
from ..processors.fold import Fold
from ..processors.following import CannotFollow, Follower
from ..processors.ledger.instruments import resolved
from ..schemas.base import Derived, Fact
from ..schemas.market import Tick
from .obeying import ObeyingFold
from .runs import Run, whole_runs

Pinned = Mapping[str, Any]


def with_variants(facts: Iterable[Fact], pinned: Pinned, variants: Sequence[Pinned]) -> list[Run]:
    """Gives the run under `pinned`, and then under each variant, which must leave `market` alone.

    Only the first has excursions. The facts are read again for a variant that cannot follow it.
    """
    actual = Run()
    lead = ObeyingFold(pinned, Reread(facts), actual.add_unbraked)
    followers = _Followers(lead.real, variants)
    for event in lead.over(followers.given_first(enumerate(facts))):
        actual.add(event)
    actual.finish(lead)
    runs = followers.finish()
    if left := [place for place in range(len(variants)) if place not in runs]:
        runs.update(zip(left, whole_runs(facts, [variants[place] for place in left]), strict=True))
    return [actual, *(runs[place] for place in range(len(variants)))]


class _Variant(ObeyingFold):
    """Obeys its limits as any other, with followers for folds."""

    def __init__(self, lead: Fold, pinned: Pinned, twin: Run | None) -> None:
        self.run = Run(twin=twin)
        self._lead, self._followers = lead, list[Follower]()
        # A veto that stays off needs no memory.
        forgetful = {"veto.memory": 1} if pinned.get("veto.enabled") is False else {}
        super().__init__({**pinned, **forgetful}, None)

    def _new_fold(self, state: DeskState | None, past: Past | None) -> Fold:
        for real in self._followers:
            real.ignore_ticks()
        self._followers.append(Follower(self._lead, state, self._pinned))
        return self._followers[-1]

    @property
    def wanted(self) -> set[str]:
        return self._followers[-1].wanted

    def take_tick(self, tick: Tick, position: int) -> None:
        self._add(self._followers[-1].apply(tick, position))

    def catch_up(self, ticked: Collection[str], position: int) -> None:
        self._add([follower.catch_up(ticked, position) for follower in self._followers][-1])

    def take(self, fact: Fact, position: int) -> None:
        self._add(self.apply(fact, position))

    def _add(self, events: list[Derived]) -> None:
        for event in events:
            self.run.add(event)


class _Followers:
    def __init__(self, lead: Fold, variants: Sequence[Pinned]) -> None:
        self._state = lead.state
        self._variants: dict[int, _Variant] = {}
        for place, pinned in enumerate(variants):
            self._variants[place] = _Variant(lead, pinned, self._variants[0].run if place else None)
        self._ticked: set[str] = set()

    def given_first(self, entries: Iterable[tuple[int, Fact]]) -> Iterator[tuple[int, Fact]]:
        """Passes each entry on once the followers have had it. The lead must read no further."""
        state, ticked, wanted = self._state, self._ticked, set[str]()
        for entry in entries:
            position, fact = entry
            if type(fact) is Tick:
                symbol = (resolved(state, fact) if state.aliases or state.coins else fact).symbol
                ticked.add(symbol)
                if symbol in wanted:
                    for variant in self._variants.values():
                        if symbol in variant.wanted:
                            variant.take_tick(fact, position)
            else:
                self._catch_up(position, fact)
                wanted = set[str]().union(*(each.wanted for each in self._variants.values()))
            yield entry

    def finish(self) -> dict[int, Run]:
        """Gives the runs of those that could follow to the end, by their places."""
        self._catch_up(self._state.place, None)
        for variant in self._variants.values():
            variant.run.finish(variant)
        return {place: variant.run for place, variant in self._variants.items()}

    def _catch_up(self, position: int, fact: Fact | None) -> None:
        for place, variant in list(self._variants.items()):
            try:
                variant.catch_up(self._ticked, position)
                if fact is not None:
                    variant.take(fact, position)
            except CannotFollow:
                del self._variants[place]
        self._ticked.clear()
