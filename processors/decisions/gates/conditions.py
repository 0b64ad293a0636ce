"""Gates 4 to 8 judge what the feeds report. Without fresh data each abstains."""

from ....schemas.amounts import ZERO, exact
from ....schemas.times import SECOND
from ...core.policies import policy_of
from ...core.step import FoldStep
from ...core.wording import number
from ...knowledge.chunks import chunk_of
from .question import Finding, GateQuestion, abstain, judge


def _values(step: FoldStep, source: str, key: str, stale_s: int | None = None) -> dict[str, float]:
    chunk = chunk_of(step.state, source, key)
    if chunk is None:
        return {}
    stale = stale_s is not None and step.state.clock - chunk.known_at > stale_s * SECOND
    return {} if stale else chunk.values


def _against(question: GateQuestion, lean: float) -> float:
    """Tells how far a lean towards buying goes against the trade."""
    return -lean if question.signal.side == "buy" else lean


def wallet(step: FoldStep, question: GateQuestion) -> Finding:
    policy = policy_of(step.state, question.agent).wallet
    values = _values(step, "wallet", question.agent.name)
    needs = {"balance": max(policy.min_balance, question.size or ZERO), "gas": policy.min_gas}
    known = {name: values[name] for name in needs if name in values}
    if not known:
        return abstain("no wallet on record")
    short = [
        f"{name} is {number(has)}, and {number(needs[name])} is needed"
        for name, has in known.items()
        if exact(has) < needs[name]
    ]
    if not short and known.get("balance", 1) <= 0:
        short = ["the wallet is empty"]
    return judge(bool(short), "; ".join(short) or "the wallet covers it", **known)


def reference_price(step: FoldStep, question: GateQuestion) -> Finding:
    policy, signal = policy_of(step.state, question.agent).reference_price, question.signal
    reference = _values(step, "intel_feed", f"reference:{signal.symbol}", policy.stale_s).get(
        "price"
    )
    if reference is None or reference < 1e-18:
        return abstain("no fresh reference price")
    if signal.price is None:
        return abstain("the signal has no price")
    off_pct = abs(exact(signal.price) - exact(reference)) * 100 / exact(reference)
    return judge(
        off_pct > policy.max_off_pct,
        f"the price {number(signal.price)} is {off_pct:.2f}% off the reference {number(reference)}",
        reference=reference,
        off_pct=float(off_pct),
    )


def order_book(step: FoldStep, question: GateQuestion) -> Finding:
    policy = policy_of(step.state, question.agent).order_book
    values = _values(step, "orderbook_feed", question.signal.symbol, policy.stale_s)
    known = {name: values[name] for name in ("spread_pct", "imbalance") if name in values}
    if not known:
        return abstain("no fresh order book")
    spread_pct, imbalance = known.get("spread_pct"), known.get("imbalance")
    if spread_pct is not None and exact(spread_pct) > policy.max_spread_pct:
        return judge(True, f"the spread of {number(spread_pct)}% is too wide", **known)
    if imbalance is not None and _against(question, imbalance) >= policy.imbalance:
        return judge(True, f"the book leans {number(imbalance)}, against the trade", **known)
    return judge(False, "the book does not stand in the way", **known)


def macro(step: FoldStep, question: GateQuestion) -> Finding:
    risk_off = _values(step, "macro_feed", "regime").get("risk_off")
    if risk_off is None:
        return abstain("no macro regime on record")
    detail = f"the macro regime is risk-{'off' if risk_off > 0 else 'on'}"
    return judge(risk_off > 0 and question.signal.side == "buy", detail, risk_off=risk_off)


def whale(step: FoldStep, question: GateQuestion) -> Finding:
    policy = policy_of(step.state, question.agent).whale
    lean = _values(step, "whale_feed", question.signal.symbol).get("lean")
    if lean is None:
        return abstain("no large transfers on record")
    refuse = _against(question, lean) >= policy.lean
    detail = f"large transfers lean {number(lean)}" + (", against the trade" if refuse else "")
    return judge(refuse, detail, lean=lean)
