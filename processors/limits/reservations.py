"""An allowed order reserves its room until it fills, fails, is overruled or expires.

Everything here follows from decisions as they were concluded, so a restatement repeats it.

A reservation holds from the start of a review, and limits are checked again at the verdict. A fill
that names no signal draws on the oldest order of its symbol and side that it could be part of. A
rest within `slippage_pct` is given up.
"""

from collections.abc import Iterator
from decimal import Decimal

from ...schemas.amounts import ZERO
from ...schemas.decisions import Decision, Review
from ...schemas.times import HOUR, SECOND
from ...schemas.trading import Fill, OpenOrders, OrderFailed
from ..agents.records import AgentRecord
from ..core import signals
from ..core.policies import policy_of
from ..core.state import DeskState
from ..core.step import FoldStep
from ..decisions.records import SignalRecord
from .records import MAX_RESERVATIONS, Allowance, Reservation
from .scopes import is_limited

_MAX_ENTRIES = 100_000  # the highest `entries_per_hour`


def open_orders(state: DeskState, agent: AgentRecord) -> Iterator[tuple[str, Reservation]]:
    """Gives the agent's reservations that have not expired, oldest first."""
    for signal, order in agent.limits.reserved.items():
        if order.until is None:
            trader = state.markets[order.symbol].traders.get(agent.name)
            if trader is not None and signal in (trader.order, trader.pending):
                yield signal, order
        elif state.clock <= order.until:
            yield signal, order


def matching(state: DeskState, agent: AgentRecord, fill: Fill, *, enters: bool) -> str | None:
    """Finds the allowed order that a fill carries out though it names none, as a feed's cannot."""
    if fill.unasked:
        return None
    found = {
        signal: order.entry != enters
        for signal, order in open_orders(state, agent)
        if (order.side, order.position_side) == (fill.side, fill.position_side)
        and signals.asks_for(state, order.symbol, fill.symbol)
        and signal not in state.reviews
        and (enters or not order.entry or _has_yet_to_close(signals.find(state, signal)))
    }
    return min(found, key=found.__getitem__, default=None)


def _has_yet_to_close(flip: SignalRecord | None) -> bool:
    return flip is not None and flip.reducing > (flip.allowance.traded if flip.allowance else ZERO)


def entries_of(state: DeskState, agent: AgentRecord) -> dict[str, int]:
    """Gives the agent's entries of the last hour, and their times."""
    return {name: at for name, at in agent.limits.entries.items() if at > state.clock - HOUR}


def count_entry(state: DeskState, agent: AgentRecord, signal: str, at: int) -> None:
    entries = agent.limits.entries
    entries.setdefault(signal, at)
    while entries and (
        len(entries) > _MAX_ENTRIES or next(iter(entries.values())) <= state.clock - HOUR
    ):
        del entries[next(iter(entries))]


def on_review(step: FoldStep, review: Review) -> None:
    signal, agent = step.state.reviews[review.signal].signal, step.agent(review.agent)
    if is_limited(step.state, agent):
        _reserve(step.state, agent, signal, review.size, signal.entry, review.deadline + 1)


def on_decision(step: FoldStep, decision: Decision) -> None:
    state, agent = step.state, step.agent(decision.agent)
    signal = state.signals[decision.signal]
    if signal.advisory:
        return
    allowance = signal.allowance = signal.allowance or Allowance()
    allowance.size, allowance.until = decision.size, None
    allowance.entry = decision.entry and decision.refused_by is None
    agent.limits.reserved.pop(signal.id, None)
    if not (allowance.entry or allowance.entered):
        agent.limits.entries.pop(signal.id, None)
    if decision.allowed and is_limited(state, agent):
        allowance.until = state.clock + policy_of(state, agent).limits.reserve_s * SECOND
        _reserve(state, agent, signal, decision.size, allowance.entry, allowance.until)


def _reserve(
    state: DeskState,
    agent: AgentRecord,
    signal: SignalRecord,
    size: Decimal | None,
    entry: bool,
    until: int,
) -> None:
    reserved = agent.limits.reserved = dict(open_orders(state, agent))
    if entry:
        count_entry(state, agent, signal.id, state.clock)
    elif len(reserved) >= MAX_RESERVATIONS // 2:
        return  # A flood of exits must leave room to record entries.
    _hold(state, agent, signal, size, entry, until)


def _hold(
    state: DeskState,
    agent: AgentRecord,
    signal: SignalRecord,
    size: Decimal | None,
    entry: bool,
    until: int,
) -> None:
    order = Reservation(
        *(signal.symbol, signal.side, signal.position_side, size, size or ZERO, entry),
        until=None if signal.paper else until,
    )
    agent.limits.reserved[signal.id] = order
    if signal.allowance and signal.allowance.traded:
        draw(state, agent, signal.id, signal.allowance.traded)


def draw(
    state: DeskState, agent: AgentRecord, signal: str, notional: Decimal, lot: Decimal = ZERO
) -> None:
    """Takes a fill off its reservation. A rest within the slippage, or under a lot, is given up."""
    order = agent.limits.reserved.get(signal)
    if order is not None:
        order.left -= notional
        slippage = (order.size or ZERO) * policy_of(state, agent).limits.slippage_pct / 100
        if order.left <= slippage or order.left < lot:
            del agent.limits.reserved[signal]


def on_order_failed(step: FoldStep, failure: OrderFailed) -> None:
    signal = signals.find(step.state, failure.signal)
    if signal is None or signal.allowance is None:
        return  # One that still waits for its verdict may yet be allowed.
    if step.agent(signal.agent).limits.reserved.pop(signal.id, None):
        signal.allowance.until = min(step.at, signal.allowance.until or step.at)


def on_open_orders(step: FoldStep, fact: OpenOrders) -> None:
    """Renews reservations. One that had ended takes room again, but its fills stay breaches."""
    state, agent = step.state, step.agent(fact.agent)
    until = step.at + policy_of(state, agent).limits.reserve_s * SECOND
    reserved = agent.limits.reserved = dict(open_orders(state, agent))
    for name in fact.signals:
        signal = signals.find(state, name)
        allowance = signal.allowance if signal and signal.agent == agent.name else None
        if signal and allowance and allowance.entry and allowance.until is not None:
            if step.at < allowance.until:
                allowance.until = max(allowance.until, until)
            if name not in reserved and len(reserved) < MAX_RESERVATIONS:
                _hold(state, agent, signal, allowance.size, True, until)
        if (order := reserved.get(name)) and order.until is not None:
            order.until = max(order.until, until)
