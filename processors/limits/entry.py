"""An entry is judged beside what its scope holds and has reserved."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from ..agents.records import AgentRecord
from ..core.wording import money
from ..decisions.records import SignalRecord
from ..ledger.records import Contract, StatedPlan
from . import exposure
from .exposure import Commitment, Place
from .scopes import Scope


@dataclass
class Entry:
    scope: Scope
    agent: AgentRecord
    signal: SignalRecord
    plan: StatedPlan
    contract: Contract

    @cached_property
    def _commitments(self) -> dict[Place, Commitment]:
        return exposure.commitments(self.scope, self.signal)

    @property
    def _place(self) -> Place:
        return Place(self.agent.name, self.signal.symbol, self.signal.position_side)

    @property
    def own(self) -> Commitment | None:
        return self._commitments.get(self._place)

    @cached_property
    def others(self) -> dict[Place, Commitment]:
        return {place: each for place, each in self._commitments.items() if place != self._place}

    @property
    def reach(self) -> Decimal:
        """Gives how far its position may lie on its side before this entry adds to it."""
        own, side = self.own or Commitment(), self.signal.side
        against = -own.held if side == "buy" else own.held
        return own.reach(side) + max(against, self.signal.reducing)

    def money(self, amount: Decimal) -> str:
        return money(amount, self.scope.currency)
