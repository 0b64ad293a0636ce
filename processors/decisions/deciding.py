"""Every signal gets one decision: the gates run in order, and the first refusal ends the run.

The ledger or the signal's `intent` tells what is an exit, whose plan is never looked at. While the
advisor is on, a stop opens nothing beyond flat. An entry fill with no signal that is over 5 minutes
behind the desk's clock is judged by the owner's rules alone, of which only an enforced one refuses
it.
"""

from decimal import Decimal
from functools import lru_cache

from ...schemas.addresses import is_coin
from ...schemas.amounts import ZERO, exact
from ...schemas.decisions import GateResult
from ...schemas.limits import FUTURE_S
from ...schemas.symbols import base_of
from ...schemas.times import SECOND
from ...schemas.trading import Fill, PaperSignal, Signal
from ..core import signals
from ..core.policies import policy_of
from ..core.state import DeskState
from ..core.step import FoldStep
from ..core.thresholds import reaches
from ..core.wording import one_line
from ..ledger import accounting, holdings
from ..ledger.holdings import exits_hedge, reducible
from ..ledger.instruments import contract_of
from ..ledger.records import Contract, Origin, StatedPlan
from ..limits import exits, reservations
from ..limits.scopes import is_braked
from ..market.prices import price_of
from ..paper.records import Plan
from . import reviews
from .conclusions import emit_decision
from .features import features_of
from .gates import conditions, keys, size, veto
from .gates.limits import limit
from .gates.plan import wrong_plan
from .gates.question import GateQuestion, abstain
from .gates.rules import rule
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
    regime = asked.regime or veto.fresh_regime(step, asked.agent, asked.symbol)
    decide(step, asked, _record(step, asked, step.cause, regime), asked.chain)


def decide_paper(step: FoldStep, asked: PaperSignal, plan: Plan | None) -> None:
    """Derives a paper agent's signal, and decides on it. An entry has a plan."""
    step.emit(asked)
    regime = veto.fresh_regime(step, asked.agent, asked.symbol) if plan else []
    signal = _record(step, asked, asked.id, regime)
    signal.paper, signal.plan = True, plan
    decide(step, asked, signal, None)


def _record(
    step: FoldStep, asked: Signal | PaperSignal, signal_id: str, regime: list[float]
) -> SignalRecord:
    instincts = signals.tagged_instincts(step.state, asked.agent, asked.text)
    signal = SignalRecord(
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
    if type(asked) is Signal:
        signal.live = (asked.received or 0) - asked.time <= FUTURE_S * SECOND
        signal.position_side, signal.origin.tags = asked.position_side, asked.tags or []
        stated = (
            asked.stop_loss,
            asked.take_profit,
            asked.max_hold_s,
            asked.leverage,
            asked.confidence,
        )
        if any(part is not None for part in stated):
            signal.origin.plan = StatedPlan(*stated)
    return signal


def decide(
    step: FoldStep, asked: Signal | PaperSignal, signal: SignalRecord, chain: str | None
) -> None:
    reducing, entering = _parts(step, signal)
    most = _most_closing(asked)
    if most is not None and signal.size and reducing and reducing > most:
        reducing, entering = most, signal.size - most
    signal.entry = entering != 0
    signal.size = entering if signal.entry else reducing
    signal.reducing = (reducing or ZERO) if signal.entry else ZERO
    question = GateQuestion(signal, step.agent(signal.agent), entering, asked.goal, asked.momentum)
    if signal.entry:
        origin = signal.origin
        origin.features = features_of(step, signal, origin.tags, origin.plan)
        refusal = _run_limits(step, question, origin.plan) or _run_gates(step, question)
        total = None if question.size is None else question.size + (reducing or ZERO)
    else:
        question.gates.append(_REDUCES)
        refusal, total = None, reducing

    gate = reviews.without_asking(step, signal) if refusal is None else None
    waits = refusal is None and gate is None
    if step.transcript:
        waits = step.transcript.waits(signal.id, waits, step.state.seq + 1)
    if waits:
        reviews.ask(step, question, total, chain, asked.text)
        return
    if gate is not None:
        question.gates.append(gate)
        refusal = gate.gate if gate.result == "refused" else None
    step.state.signals.add(signal)
    emit_decision(step, signal, total, question.gates, question.neighbours, refusal)


def _most_closing(asked: Signal | PaperSignal) -> Decimal | None:
    """The holding may be gone before an order fills, so its signal can decline to count on it."""
    if type(asked) is not Signal or asked.intent in ("exit", "stop") or asked.position_side:
        return None
    return asked.max_closing


def _parts(step: FoldStep, signal: SignalRecord) -> tuple[Decimal | None, Decimal | None]:
    """Gives the value of the part that reduces a position, and of the part beyond flat.

    None is a part whose size was not given.
    """
    state, size, symbol = step.state, signal.size, signal.symbol
    agent, cannot_flip = step.agent(signal.agent), exits_hedge(signal.side, signal.position_side)
    if signal.side == "sell" and is_coin(base_of(symbol)) and ":" not in symbol:
        cannot_flip |= not (signal.paper or signal.position_side)  # A wallet cannot sell short.
    held = reducible(state, agent, symbol, signal.side, signal.position_side, paper=signal.paper)
    is_called_exit = signal.intent in ("exit", "stop")
    if is_called_exit and is_braked(state, agent):
        if exits.adds_to_holding(state, agent, signal):
            return ZERO, size
        cannot_flip = True  # Our books may have missed a fill, so it passes whole, as reduce-only.
    as_declared = (size, ZERO) if cannot_flip or is_called_exit else (ZERO, size)
    if not held:
        return as_declared
    first, own = held[0], held[0].symbol == symbol
    contract = first.contract if own else contract_of(state, symbol, agent.name)
    price = exact(signal.price) if signal.price else own and accounting.average_price(first)
    if not price:  # nothing tells what the holding is worth in this pair
        return as_declared if first.dust else (size, ZERO)
    whole = accounting.notional_of(contract, sum((each.quantity for each in held), ZERO), price)
    if first.dust:  # its sale is an exit, but it makes no flip of an entry
        return (size, ZERO) if size is not None and size <= whole else as_declared
    if size is None:
        open_quantity = sum((each.quantity for each in held if not each.dust), ZERO)
        return accounting.notional_of(contract, open_quantity, price), ZERO
    quantity = accounting.quantity_for(contract, size, price)
    beyond = holdings.split(state, agent, held, quantity).beyond
    # A size is reckoned from a moving price, so it may miss by more than a fine lot.
    if beyond and not cannot_flip and reaches(beyond, first.peak, state.policy.ledger.dust_pct):
        return whole, size - whole
    return size, ZERO


def _run_limits(
    step: FoldStep,
    question: GateQuestion,
    plan: StatedPlan | None,
    contract: Contract | None = None,
) -> str | None:
    """Gives the reason, if a halt or a limit refused."""
    finding = limit(step, question.signal, question.size, plan, contract)
    if finding is None:
        return None
    question.gates.append(finding.gate)
    question.size = finding.size
    question.signal.codes += filter(None, [finding.code])
    return finding.refusal


def _run_rules(step: FoldStep, question: GateQuestion, *, is_late: bool = False) -> str | None:
    gate = rule(step, question, is_late=is_late)
    if gate is None:
        return None
    question.gates.append(gate)
    return gate.gate if gate.result == "refused" else None


def _run_gates(step: FoldStep, question: GateQuestion) -> str | None:
    """Gives the name of the gate that refused, if one did."""
    if wrong := wrong_plan(question.signal):
        question.gates.append(wrong)
        return wrong.gate
    if refusal := _run_rules(step, question):
        return refusal
    policy = policy_of(step.state, question.agent)
    for section, gate in _GATES.items():
        enabled = getattr(policy, section).enabled
        result, detail, values, code = gate(step, question) if enabled else abstain("switched off")
        if code is not None:
            question.signal.codes.append(code)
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


def advisory_signal(fill: Fill, fill_id: str, entered: Decimal) -> SignalRecord:
    """Gives the signal that an entry fill would have had, with no regime yet."""
    return SignalRecord(
        id=fill_id,
        time=fill.time,
        agent=fill.agent,
        symbol=fill.symbol,
        side=fill.side,
        size=entered,
        price=float(fill.price),
        intent="entry",
        origin=Origin(fill_id),
        advisory=True,
        position_side=fill.position_side,
        entry=True,
    )


def plan_of(fill: Fill) -> StatedPlan:
    return StatedPlan(stop_loss=fill.stop_loss, leverage=fill.leverage)


def is_too_late(state: DeskState, at: int) -> bool:
    return state.clock - at > FUTURE_S * SECOND


def judge_fill(step: FoldStep, fill: Fill, entered: Decimal, contract: Contract) -> SignalRecord:
    """An entry fill that carries out no known signal gets what the gates would have said."""
    state, agent = step.state, step.agent(fill.agent)
    signal = advisory_signal(fill, step.cause, entered)
    signal.origin.regime = veto.fresh_regime(step, fill.agent, fill.symbol, as_of=step.at)
    signal.origin.features = features_of(
        step, signal, fill.tags or [], plan_of(fill), fill.dated_by
    )
    question = GateQuestion(signal, agent, signal.size, ticket=fill.ticket)
    refusal = None
    if is_too_late(state, step.at):
        question.gates.append(_TOO_LATE)
        refusal = _run_rules(step, question, is_late=True)  # Its features hold no hindsight.
    else:
        if reservations.matching(state, agent, fill, enters=True) is None:  # else it has its room
            refusal = _run_limits(step, question, plan_of(fill), contract)
        refusal = refusal or _run_gates(step, question)
    state.signals.add(signal)
    emit_decision(step, signal, question.size, question.gates, question.neighbours, refusal)
    return signal
