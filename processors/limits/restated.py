"""Says how a halt or a trip stands, where a restatement has changed that with no new event."""

from ...schemas.halts import LimitState, TradingState
from ..core.state import DeskState
from . import halts, trips

_WHY = "its past was corrected"


def trading_state(state: DeskState, agent: str | None) -> TradingState:
    holder = state if agent is None else state.agents.get(agent)
    if holder is None or holder.halt is None:
        return halts.resumed(agent, "a correction", _WHY)
    return halts.halted(agent, holder.halt)


def limit_state(state: DeskState, agent: str | None, key: str) -> LimitState:
    holder = state if agent is None else state.agents.get(agent)
    trip = holder.limits.trips.get(key.partition(".")[2]) if holder else None
    return trips.tripped(agent, key, trip) if trip else trips.cleared(agent, key, _WHY)
