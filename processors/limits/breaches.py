"""Each fill draws on what its decision allowed. A live entry beyond that is a breach."""

from decimal import Decimal
from typing import Literal

from ...schemas.amounts import ZERO
from ...schemas.halts import Breach
from ...schemas.limits import FUTURE_S
from ...schemas.times import SECOND
from ...schemas.trading import Fill
from ..core import signals
from ..core.policies import policy_of
from ..core.step import Booked, FoldStep
from ..core.wording import TRADED, moment, money
from ..decisions.records import SignalRecord
from ..ledger.accounting import notional_of
from ..ledger.instruments import contract_of
from . import reservations
from .records import Allowance
from .scopes import is_braked, is_limited

_Reason = Literal["refused", "oversized", "expired", "unasked"]


def on_booked(step: FoldStep, booked: Booked) -> None:
    state, agent, fill = step.state, booked.agent, booked.fill
    if not (agent.limits.reserved or is_braked(state, agent)):
        return
    signal = signals.for_fill(state, fill, booked.id)
    order = signal.id if signal and not signal.advisory else None
    if order is None and type(fill) is Fill:
        order = reservations.matching(state, agent, fill, enters=bool(booked.entered))
        signal = signals.find(state, order)
    contract = contract_of(state, fill.symbol, agent.name)
    notional = notional_of(contract, fill.quantity, fill.price or Decimal(1))
    allowance = None
    if signal is not None:
        allowance = signal.allowance = signal.allowance or Allowance()
        allowance.traded += notional
        allowance.entered += booked.entered
    if order is not None:
        lot = notional_of(contract, contract.lot or ZERO, fill.price)
        reservations.draw(state, agent, order, notional, lot)
    if not booked.entered:
        return
    if is_limited(state, agent) and (allowance is None or allowance.entered == booked.entered):
        reservations.count_entry(state, agent, order or booked.id, step.at)
    # A history is imported long after its time. A report that is merely late names its order.
    is_live = type(fill) is Fill and (
        (fill.received or 0) - fill.time <= FUTURE_S * SECOND or bool(signal and signal.live)
    )
    is_forgotten = order is not None and signal is None  # Only its reservation is still known.
    if is_live and not is_forgotten and is_braked(state, agent):
        _judge(step, booked, signal, contract.quote)


def _judge(step: FoldStep, booked: Booked, signal: SignalRecord | None, quote: str) -> None:
    fill, allowance = booked.fill, signal and signal.allowance
    slippage = policy_of(step.state, booked.agent).limits.slippage_pct / 100
    reason: _Reason
    size, allowed = booked.entered, ZERO
    if signal is None or not allowance:
        reason, why = "unasked", "without asking"
    elif signal.decision_seq is None:
        reason, why = "unasked", f"before signal {signal.id} was decided"
    elif not allowance.entry:
        if allowance.entered <= (allowance.size or ZERO) * slippage:
            return
        size = allowance.entered
        if signal.origin.refused_by:
            reason, why = "refused", f"though {signal.id} was refused ({signal.origin.refused_by})"
        else:
            reason, why = "oversized", f"on the exit {signal.id}, unless the books missed a fill"
    elif allowance.size is not None and allowance.traded > allowance.size * (1 + slippage):
        reason, size, allowed = "oversized", allowance.traded, allowance.size
        why = f"where {signal.id} allowed {money(allowed, quote)}"
    elif allowance.until is not None and step.at > allowance.until:
        reason = "expired"
        why = f"after the room for {signal.id} was given up at {moment(allowance.until)}"
    else:
        return
    step.emit(
        Breach(
            agent=fill.agent,
            symbol=fill.symbol,
            side=fill.side,
            fill=booked.id,
            signal=signal.id if signal else None,
            reason=reason,
            size=size,
            allowed_size=allowed,
            message=f"{fill.agent} {TRADED[fill.side]} {money(size, quote)} of {fill.symbol} {why}",
        )
    )
