"""An agent remembers its past as memory lines, a mood, scars and a tape of recent activity."""

from decimal import Decimal
from typing import Literal

from ...schemas.agents import Memory, Turn
from ...schemas.decisions import Decision, Verdict
from ...schemas.trading import OrderFailed, PaperFill, PaperSignal, Signal
from ..chains.launches import launch_of
from ..core import signals
from ..core.policies import policy_of
from ..core.step import Booked, Closed, FoldStep
from ..core.wording import TRADED, moment, number, one_line
from .agent_states import summary_of
from .records import TAPE_LINES, AgentRecord, Line, OutcomeSummary

_MOOD_CHARS = 80


def _write(
    step: FoldStep,
    agent: AgentRecord,
    topic: Literal["turn", "trade", "dev_buy", "refusal", "order_failed"],
    text: str,
) -> None:
    line = f"{moment(step.at)} {text}"
    most = policy_of(step.state, agent).memory.lines
    _append(agent.lines, Line(step.at, line, topic == "refusal"), most)
    step.emit(Memory(agent=agent.name, topic=topic, line=line))


def _tape(step: FoldStep, agent: AgentRecord, text: str, *, is_attempt: bool = True) -> None:
    _append(agent.tape, Line(step.at, text, is_attempt), TAPE_LINES)


def _append(lines: list[Line], line: Line, most: int) -> None:
    lines.append(line)
    for oldest in [each for each in lines if each.is_attempt is line.is_attempt][:-most]:
        lines.remove(oldest)


def _because(action: str, why: str | None) -> str:
    return f"{action}, because {why}" if why else action


def on_turn(step: FoldStep, turn: Turn) -> None:
    agent = step.agent(turn.agent)
    agent.mood = one_line(turn.mood, _MOOD_CHARS) or agent.mood
    _write(step, agent, "turn", _because(one_line(turn.did), one_line(turn.why)))


def on_signal(step: FoldStep, signal: Signal | PaperSignal) -> None:
    _tape(step, step.agent(signal.agent), f"signal to {signal.side} {signal.symbol}")


def on_verdict(step: FoldStep, verdict: Verdict) -> None:
    signal = step.state.signals[verdict.signal]
    said = f"{verdict.action}, confidence {number(verdict.confidence)}"
    _tape(step, step.agent(signal.agent), f"verdict on {signal.symbol}: {said}")


def on_decision(step: FoldStep, decision: Decision) -> None:
    if decision.refused_by is not None and not decision.advisory:
        agent, wish = step.agent(decision.agent), f"{decision.side} {decision.symbol}"
        why = step.state.signals[decision.signal].origin.rationale
        _tape(step, agent, f"refused to {wish} ({decision.refused_by})")
        _write(step, agent, "refusal", f"{_because(f'wanted to {wish}', why)}; {decision.summary}")


def on_order_failed(step: FoldStep, failure: OrderFailed) -> None:
    signal = signals.find(step.state, failure.signal)
    if signal is not None:
        attempt = _because(f"tried to {signal.side} {signal.symbol}", signal.origin.rationale)
        text = f"{attempt}; the order failed: {one_line(failure.reason)}"
        _write(step, step.agent(signal.agent), "order_failed", text)


def on_booked(step: FoldStep, booked: Booked) -> None:
    fill, agent = booked.fill, booked.agent
    action = f"{TRADED[fill.side]} {number(fill.quantity)} {fill.symbol} at {number(fill.price)}"
    _tape(step, agent, action, is_attempt=False)
    launch = launch_of(step.state, fill.symbol)
    if fill.side == "buy" and launch is not None and launch.agent == agent.name:
        _write(step, agent, "dev_buy", f"{action}, a dev buy of its own launch")
    elif type(fill) is PaperFill:
        signal = signals.find(step.state, fill.signal)
        _write(step, agent, "trade", _because(action, signal.origin.rationale if signal else None))


def _ranked(results: list[OutcomeSummary]) -> list[OutcomeSummary]:
    """Sorts the worst first: by P&L, or by return where the currencies differ."""
    if len({result.currency for result in results}) == 1:
        return sorted(results, key=lambda result: result.pnl)
    return sorted(results, key=lambda result: result.pnl / (result.cost or Decimal(1)))


def on_closed(step: FoldStep, closed: Closed) -> None:
    agent, outcome = closed.agent, closed.outcome
    if outcome.shadow:
        return
    if outcome.pnl < 0:
        losses = _ranked([*agent.worst, summary_of(closed)])
        agent.worst = losses[: policy_of(step.state, agent).memory.worst_losses]
    elif outcome.pnl > 0:
        agent.best = _ranked([summary_of(closed), *filter(None, [agent.best])])[-1]
