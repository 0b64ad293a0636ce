"""Gate 9: a signal waits for the advisor's verdict, and a failure never passes as approval."""

from decimal import Decimal

from ...schemas.decisions import GateResult, Review, Verdict
from ...schemas.times import LATEST, SECOND
from ..core import signals
from ..core.policies import policy_of
from ..core.step import FoldStep
from ..core.timers import set_timer
from ..core.wording import number, one_line
from ..views.briefing import intel_score, tool_answers
from ..views.context import agent_context, prompt_text
from ..views.trades import Setup
from .conclusions import allow_after_wait, emit_decision, end_review
from .gates.question import GateQuestion
from .records import PendingReview, SignalRecord

_OFF = GateResult(gate="advisor", result="abstained", detail="switched off for this side")
_STOP = GateResult(gate="advisor", result="abstained", detail="a stop is never held back")
_STOP_AND_FLIP = GateResult(
    gate="advisor",
    result="refused",
    detail="a stop cannot wait for a verdict; ask again for the rest",
)


def without_asking(step: FoldStep, signal: SignalRecord) -> GateResult | None:
    """Gives the gate's result if it is known at once, or None if it needs a verdict."""
    policy = policy_of(step.state, signal.agent).advisor
    if not (policy.gate_buy if signal.side == "buy" else policy.gate_sell):
        return _OFF
    if signal.intent == "stop":
        return _STOP_AND_FLIP if signal.entry else _STOP
    return None


def ask(
    step: FoldStep,
    question: GateQuestion,
    size: Decimal | None,
    chain: str | None,
    text: str | None,
) -> None:
    state, signal = step.state, question.signal
    policy = policy_of(state, signal.agent).advisor
    score = intel_score(state) or 0.0
    adverse = max(0.0, -score if signal.side == "buy" else score)
    required = round(policy.min_confidence + policy.adverse_points * adverse, 6)
    deadline = min(state.clock + policy.timeout_s * SECOND, LATEST)
    review = Review(
        signal=signal.id,
        agent=signal.agent,
        symbol=signal.symbol,
        side=signal.side,
        size=size,
        price=signal.price,
        intent="entry" if signal.entry else "exit",
        chain=chain,
        text=text and one_line(text, 2000),
        required_confidence=required,
        deadline=deadline,
        context=prompt_text(agent_context(state, signal.agent, setup=_setup(signal))),
        tools=tool_answers(state, signal.symbol),
    )
    state.reviews[signal.id] = PendingReview(signal, question.gates, question.neighbours, review)
    set_timer(state, deadline, "review", signal.id)
    step.emit(review)


def _setup(signal: SignalRecord) -> Setup:
    """An exit is compared with trades on the side that it closes."""
    if signal.entry:
        return Setup(signal.symbol, signal.side, signal.origin.regime)
    return Setup(signal.symbol, "sell" if signal.side == "buy" else "buy")


def on_verdict(step: FoldStep, verdict: Verdict) -> None:
    """A verdict that nothing waits for decides nothing, but stays with its signal."""
    pending = end_review(step, verdict.signal)
    signal = step.state.signals[verdict.signal]
    origin = signal.origin
    origin.verdict = "error" if verdict.failure else verdict.action
    origin.confidence = verdict.confidence
    digests = (chunk.key for chunk in verdict.chunks if chunk.source == "digest")
    origin.digests = list(dict.fromkeys(digests))
    if verdict.action != "error":
        origin.rationale = one_line(verdict.rationale) or origin.rationale
        signals.activate(
            origin, signals.tagged_instincts(step.state, signal.agent, verdict.rationale)
        )
    if pending is None:
        return
    required = pending.review.required_confidence
    cause = one_line(verdict.failure or verdict.rationale)
    refusal: str | None
    if verdict.action == "error":
        refusal, detail = "advisor_error", f"the advisor failed: {cause or 'no cause was given'}"
    else:
        agrees = verdict.action == signal.side and verdict.confidence > required
        refusal = None if agrees and not verdict.failure else "advisor"
        detail = (
            f"the advisor said {verdict.action} with confidence {number(verdict.confidence)}, "
            f"and {signal.side} above {number(required)} is needed"
        ) + (f" ({cause})" if verdict.failure else "")
    values = {"confidence": verdict.confidence, "required_confidence": required}
    _conclude(step, pending, refusal, detail, values)


def on_timeout(step: FoldStep, signal_id: str) -> None:
    pending = end_review(step, signal_id)
    if pending is not None:
        _conclude(step, pending, "advisor_timeout", "no verdict came in time", {})


def _conclude(
    step: FoldStep,
    pending: PendingReview,
    refusal: str | None,
    detail: str,
    values: dict[str, float],
) -> None:
    gate = GateResult(
        gate="advisor", result="refused" if refusal else "passed", detail=detail, values=values
    )
    gates = [*pending.gates, gate]
    signal, size = pending.signal, pending.review.size
    if refusal is None:
        allow_after_wait(step, signal, size, gates, pending.neighbours)
    else:
        emit_decision(step, signal, size, gates, pending.neighbours, refusal)
