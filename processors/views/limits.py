"""Shows halts, and the room that is left under each limit."""

from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal, localcontext
from typing import Any

from ...schemas.amounts import EXACT, ZERO, plain
from ...schemas.policy import LimitsPolicy
from ...schemas.times import LATEST, to_iso
from ..agents.records import AgentRecord
from ..core.state import DeskState
from ..ledger.account import peak_of
from ..limits import exposure, reservations
from ..limits.halts import why_halted
from ..limits.losses import cooldown_of, loss_pct
from ..limits.records import HaltRecord
from ..limits.scopes import NoPrice, Scope, agent_scope, desk_scope

_SHOWN = Decimal("1e-8")


def halt_view(halt: HaltRecord | None) -> dict[str, Any] | None:
    if halt is None:
        return None
    return {"by": halt.by, "reason": halt.reason, "since": to_iso(halt.since)}


def trading_view(state: DeskState, agent: str | None) -> dict[str, Any]:
    why = why_halted(state, state.agents.get(agent or ""))
    message = why or f"{agent or 'the desk'} is not halted"
    return {"agent": agent, "halted": why is not None, "message": message}


def limits_view(state: DeskState, agent: AgentRecord | None) -> dict[str, dict[str, Any]]:
    """Describes each limit that is set on an agent, or with none on the desk, by its policy key.

    `bound`, `used` and `room` are in the limit's own unit. The last two are null where a limit
    uses nothing up, or lacks a price.
    """
    if agent is None and not (state.policy.desk_limits.is_set or state.limits.trips):
        return {}
    scope = desk_scope(state) if agent is None else agent_scope(state, agent)
    bounds = scope.bounds.in_force()
    if isinstance(scope.bounds, LimitsPolicy) and (cooldown := cooldown_of(scope.bounds)):
        bounds["cooldown_losses"], bounds["cooldown_s"] = cooldown
    with localcontext(EXACT):
        return {scope.key(name): _limit(scope, name, bound) for name, bound in bounds.items()}


def _limit(scope: Scope, name: str, bound: Any) -> dict[str, Any]:
    used = room = None
    trip = scope.trips.get(name)
    if not isinstance(bound, str | bool):
        bound = Decimal(str(bound))
        with suppress(NoPrice):
            used = _USED[name](scope) if name in _USED else None
        if trip or used is not None:
            room = ZERO if trip else max(bound - (used or ZERO), ZERO)
    return {
        "bound": plain(bound) if isinstance(bound, Decimal) else bound,
        "used": _figure(used),
        "room": _figure(room),
        "tripped": trip is not None,
        "until": to_iso(min(trip.until, LATEST)) if trip and trip.until else None,
    }


def _figure(value: Decimal | int | None) -> str | None:
    return None if value is None else plain(Decimal(value).quantize(_SHOWN))


def _largest_position(scope: Scope) -> Decimal:
    found = exposure.commitments(scope)
    symbols = {place.symbol for place in found}
    return max((exposure.total(scope, found, symbol) for symbol in symbols), default=ZERO)


def _leverage(scope: Scope, unit: int = 1) -> Decimal | None:
    used, equity = exposure.total(scope, exposure.commitments(scope)), scope.balance.capital
    return unit * used / equity if equity > 0 else None


def _drawdown(scope: Scope) -> Decimal:
    peak = peak_of(scope.state, scope.agents[0]) if scope.name else scope.state.limits.peak
    equity = scope.balance.equity
    return ZERO if peak is None else loss_pct(peak, equity)


_USED: dict[str, Callable[[Scope], Decimal | int | None]] = {
    "max_position": _largest_position,
    "max_exposure_pct": lambda scope: _leverage(scope, 100),
    "max_leverage": _leverage,
    "max_open_trades": lambda scope: len(exposure.commitments(scope)),
    "daily_loss_pct": lambda scope: loss_pct(scope.balance.day_start, scope.balance.equity),
    "drawdown_pct": _drawdown,
    "entries_per_hour": lambda scope: sum(
        len(reservations.entries_of(scope.state, agent)) for agent in scope.agents
    ),
    "cooldown_losses": lambda scope: max(-scope.agents[0].streak, 0),
}
