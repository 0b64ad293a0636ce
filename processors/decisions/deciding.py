"""Every signal gets one decision: the gates run in order, and the first refusal ends the run."""

from decimal import Decimal
from functools import lru_cache

from ...schemas.amounts import ZERO, exact, rounded
from ...schemas.decisions import GateResult
from ...schemas.limits import FUTURE_S
from ...schemas.times import SECOND
from ...schemas.trading import Fill, PaperSignal, Signal
from ..core import signals
from ..core.step import FoldStep
from ..core.wording import one_line
from ..ledger import accounting, booking
from ..ledger.records import Origin
from ..market.prices import price_of, regime_of
from ..paper.records import Plan
from . import reviews
from .conclusions import emit_decision
from .gates import conditions, keys, size, veto
from .gates.question import GateQuestion, abstain
from .records import SignalRecord

# Each gate stands under the section of the policy whose `enabled` switches it.
_GATES = {
    "two_key": keys.two_key,
    "veto": veto.memory_veto,
    "size": size.size,
    "wallet": conditions.wallet,
    "reference_price": conditions.reference_price,
    "order_book": conditions.order_book,
    "macro": conditions.macro,
    "whale": conditions.whale,
}
_REDUCES = GateResult(
    gate="exit", result="passed", detail="it reduces a position, so gates 1 to 8 do not apply"
)
_TOO_LATE = GateResult(
    gate="history",
    result="abstained",
    detail="the fill is older than the desk's clock, so the gates would judge it with hindsight",
)


def on_signal(step: FoldStep, asked: Signal) -> None:
    regime = asked.regime or regime_of(step.state, asked.symbol)
    decide(step, asked, _record(step, asked, step.cause, regime), asked.chain)


def decide_paper(step: FoldStep, asked: PaperSignal, plan: Plan | None) -> None:
    """Derives a paper agent's signal, and decides on it. An entry has a plan."""
    step.emit(asked)
    signal = _record(step, asked, asked.id, regime_of(step.state, asked.symbol) if plan else [])
    signal.paper, signal.plan = True, plan
    decide(step, asked, signal, None)


def _record(
    step: FoldStep, asked: Signal | PaperSignal, signal_id: str, regime: list[float]
) -> SignalRecord:
    instincts = signals.tagged_instincts(step.state, asked.text)
    return SignalRecord(
        id=signal_id,
        time=asked.time,
        agent=asked.agent,
        symbol=asked.symbol,
        side=asked.side,
        size=asked.size,
        price=asked.price or price_of(step.state, asked.symbol),
        intent=asked.intent,
        origin=Origin(signal_id, regime, one_line(asked.text), instincts),
    )


def decide(
    step: FoldStep, asked: Signal | PaperSignal, signal: SignalRecord, chain: str | None
) -> None:
    reducing, entering = _parts(step, signal)
    signal.entry = entering != 0
    question = GateQuestion(signal, step.agent(signal.agent), entering, asked.goal, asked.momentum)
    if signal.entry:
        refusal = _run_gates(step, question)
        total = None if question.size is None else question.size + (reducing or ZERO)
    else:
        question.gates.append(_REDUCES)
        refusal, total = None, reducing
    signal.size = entering if signal.entry else reducing
    signal.reducing = (reducing or ZERO) if signal.entry else ZERO

    if refusal is None:
        gate = reviews.without_asking(step, signal)
        if gate is None:
            reviews.ask(step, question, total, chain, asked.text)
            return
        question.gates.append(gate)
        refusal = gate.gate if gate.result == "refused" else None
    signals.remember(step.state, signal)
    emit_decision(step, signal, total, question.gates, question.neighbours, refusal)


def _parts(step: FoldStep, signal: SignalRecord) -> tuple[Decimal | None, Decimal | None]:
    """Gives the value of the part that reduces a position, and of the part beyond flat.

    None is a part whose size was not given.
    """
    trade = step.agent(signal.agent).trades.get(signal.symbol)
    if trade is None or trade.side == signal.side:
        return (signal.size, ZERO) if signal.intent in ("exit", "stop") else (ZERO, signal.size)
    price = exact(signal.price) if signal.price else accounting.average_price(trade)
    whole = rounded(trade.quantity * price)
    if signal.size is None:
        return whole, ZERO
    beyond = price and booking.split(step.state, trade, signal.side, signal.size / price)[1]
    return (whole, signal.size - whole) if beyond else (signal.size, ZERO)


def _run_gates(step: FoldStep, question: GateQuestion) -> str | None:
    """Gives the name of the gate that refused, if one did."""
    for section, gate in _GATES.items():
        enabled = getattr(step.state.policy, section).enabled
        result, detail, values = gate(step, question) if enabled else abstain("switched off")
        question.gates.append(
            _abstention(gate.__name__, detail)
            if result == "abstained"
            else GateResult(gate=gate.__name__, result=result, detail=detail, values=values)
        )
        if result == "refused":
            return gate.__name__
    return None


@lru_cache(maxsize=256)
def _abstention(gate: str, detail: str) -> GateResult:
    return GateResult(gate=gate, result="abstained", detail=detail)


def judge_fill(step: FoldStep, fill: Fill) -> None:
    """An entry fill that carries out no known signal gets what the gates would have said."""
    state, agent = step.state, step.agent(fill.agent)
    quantity = booking.net_of_fees(state, fill).quantity
    entering = booking.split(state, agent.trades.get(fill.symbol), fill.side, quantity)[1]
    if not entering or signals.for_fill(state, fill, step.cause):
        return
    signal = SignalRecord(
        id=step.cause,
        time=fill.time,
        agent=fill.agent,
        symbol=fill.symbol,
        side=fill.side,
        size=rounded(entering * fill.price),
        price=float(fill.price),
        intent="entry",
        origin=Origin(step.cause, regime_of(state, fill.symbol, as_of=step.at)),
        advisory=True,
        entry=True,
    )
    question = GateQuestion(signal, agent, signal.size)
    refusal = None
    if state.clock - step.at > FUTURE_S * SECOND:
        question.gates.append(_TOO_LATE)
    else:
        refusal = _run_gates(step, question)
    signals.remember(state, signal)
    emit_decision(step, signal, question.size, question.gates, question.neighbours, refusal)
