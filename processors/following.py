"""A follower folds the same facts as its lead under another policy, and skips most of the ticks.

A tick bears on a decision or a P&L in two ways. It moves the symbol's price and indicators, which
are the same under both policies, so the follower borrows those from its lead. And it may end a
shadow or, under limits, move an account, so the follower folds the ticks of those symbols itself.

Its decisions and its trades' results are those of a whole fold. Its excursions and its other
events are not. Where more would differ, it raises `CannotFollow`.
"""

from collections.abc import Collection, Iterable, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

from ..schemas.agents import Agent
from ..schemas.base import Derived, Fact
from ..schemas.corrections import Void
from ..schemas.decisions import Decision
from ..schemas.instruments import Split
from ..schemas.market import Heartbeat, Tick
from ..schemas.policy import PolicyChange
from ..schemas.social import Claim, Launch
from ..schemas.trading import Fill
from .core.state import DeskState
from .corrections.past import Reread
from .fold import Fold
from .ledger.instruments import resolved
from .ledger.swaps import is_swap
from .limits.scopes import is_limited
from .market.records import Series, siblings_of

# A void folds the past again, a split rewrites prices, and reputation follows every tick.
_BEYOND_FOLLOWING = (Void, Split, Claim, Launch)


class CannotFollow(Exception):
    """These facts need a whole fold."""


class Follower(Fold):
    """Takes each fact just before its lead does. Both must have the same `market` policy.

    Give it the ticks of the symbols in `wanted`, and call `catch_up` before any other fact.
    """

    def __init__(
        self, lead: Fold, state: DeskState | None = None, pinned: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(lead.desk, state, pinned, Reread(()))
        self._restater.rules.stop_narrating()
        self.wanted: set[str] = set()
        self._lead, self._step = lead.state, self._restater.rules.step
        self._needed: set[str] = set()  # the wanted symbols, less those that only price them
        self._is_limited = self._has_limits()
        self._takes_ticks = True
        self.state.pairs = lead.state.pairs
        self._choose(self.state.markets)

    def ignore_ticks(self) -> None:
        """From now on only its bookings are of use, which no tick changes."""
        self._takes_ticks = self._step.values_accounts = False
        self._needed, self.wanted = set(), set()

    def catch_up(self, ticked: Collection[str], position: int) -> list[Derived]:
        """Borrows the markets that have had ticks since the last call, and the lead's time."""
        state = self.state
        # Any pair may come to give a rate between two currencies.
        needs_rates = state.converting or state.policy.desk_limits.is_set
        if ticked and needs_rates and self._is_limited and self._takes_ticks:
            raise CannotFollow
        for symbol in ticked:
            if symbol not in self.wanted and (lent := self._lead.markets.get(symbol)):
                own = self._step.market(symbol)
                own.price, own.priced_at, own.priced_by = lent.price, lent.priced_at, lent.priced_by
                own.series, own.lead = lent.series, lent.lead
        return self._keep_time(position)

    def apply(self, fact: Fact, position: int) -> list[Derived]:
        if type(fact) is Tick:
            events = self._keep_time(position) if fact.time < self._lead.clock else []
            events = events + super().apply(fact, position)
            if events:
                self._choose(())
            return events
        is_on_paper = type(fact) is Agent and fact.strategy is not None
        if is_on_paper or type(fact) in _BEYOND_FOLLOWING or self.reach(fact) is not None:
            raise CannotFollow
        if type(fact) is Fill and is_swap(fact):  # Its value rests on the ticks of two other pairs.
            raise CannotFollow
        events = super().apply(fact, position)
        if type(fact) is PolicyChange and not self._is_limited and self._has_limits():
            accounts = (agent.account for agent in self.state.agents.values())
            if self.state.order.holdings or any(account.first_paid for account in accounts):
                raise CannotFollow  # A limit needs the peak that the skipped ticks made.
            self._is_limited = True
        if not self._is_limited and self.state.order.holdings:
            self._step.values_accounts = False
        named = [event.symbol for event in events if type(event) is Decision]
        if symbol := resolved(self.state, fact).__dict__.get("symbol"):
            named.append(symbol)
        self._choose(named)
        return events

    def _has_limits(self) -> bool:
        state = self.state
        is_set = state.policy.limits.is_set or state.policy.desk_limits.is_set
        return is_set or any(is_limited(state, agent) for agent in state.agents.values())

    def _keep_time(self, position: int) -> list[Derived]:
        state, clock = self.state, self._lead.clock
        if state.timer_queue and state.timer_queue[0][0] < clock:
            return super().apply(Heartbeat(time=clock, received=clock), position)
        state.clock = max(state.clock, clock)
        return []

    def _choose(self, named: Iterable[str]) -> None:
        """Works out whose ticks it needs, among those that it did and these."""
        if not self._takes_ticks:
            return
        markets = self.state.markets
        # A review that times out opens a shadow.
        needed = {pending.signal.symbol for pending in self.state.reviews.values()}
        for symbol in self._needed.union(named):
            market = markets.get(symbol)
            if market and (market.shadows or (self._is_limited and market.holders)):
                needed.add(symbol)
        if needed == self._needed:
            return
        wanted = needed.union(*map(siblings_of, needed))
        for market in filter(None, map(markets.get, wanted - self.wanted)):
            market.series = {key: _copied(series) for key, series in market.series.items()}
        self._needed, self.wanted = needed, wanted


def _copied(series: Series) -> Series:
    bars = series.indicators
    return replace(
        series,
        tied=dict(series.tied),
        indicators=replace(bars, closes=bars.closes[:], highs=bars.highs[:]),
        jump=deepcopy(series.jump),
        warned=dict(series.warned),
    )
