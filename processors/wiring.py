"""Which processors hear what, and in which order. The order is part of the fold's version."""

from collections.abc import Callable

from ..schemas.agents import Agent, Turn
from ..schemas.decisions import Decision, Override, Verdict
from ..schemas.knowledge import Observation
from ..schemas.market import Tick
from ..schemas.policy import PolicyChange
from ..schemas.social import Claim, Launch
from ..schemas.trading import Fill, Funding, OrderFailed, PaperFill, PaperSignal, Position, Signal
from .agents import instincts, memory, states, watches
from .core.step import Booked, Closed, PolicyChanged, Reactions, Restated, Step
from .decisions import conclusions as rulings
from .decisions import deciding as decisions
from .decisions import reviews, spend
from .decisions.gates import size
from .knowledge import chunks as knowledge
from .knowledge import learning
from .ledger import booking as ledger
from .market import ticks as market
from .paper import roster, shadows
from .paper import trading as paper
from .social import calls, claims, dumps, evidence, reputation


def _on_tick(step: Step, tick: Tick) -> None:
    """A tick reaches only the agents that its market lists, however many the desk has."""
    at, key = step.market(tick.symbol), market.series_key(tick)
    bars = market.extend_series(step, at, key, tick)
    if move := market.set_price(at, key, tick):
        watches.note_moves(step, at, move)
        if at.seats:
            paper.on_price(step, at, move)
        if at.shadows:
            shadows.on_price(step, at, move)
        if at.closed_longs:
            watches.note_regrets(step, at, move)
        if at.sales:
            watches.note_runs(step, at, move)
        if at.calls:
            calls.on_price(step, at, move)
    if bars is not None and (at.seats or at.shadows):
        if step.touched:
            states.settle(step)  # a turn obeys the clock of the state that the agent is in now
        shadows.on_bar(step, at, bars)
        paper.on_bar(step, at, bars)


def _on_policy(step: Step, change: PolicyChange) -> None:
    before = step.state.policy
    step.state.policy = before.changed({**change.set, **step.pinned})
    step.offer(PolicyChanged(before))


REACTIONS: Reactions = {
    # Facts.
    Agent: [roster.on_agent],
    PolicyChange: [_on_policy],
    Tick: [_on_tick],
    Signal: [memory.on_signal, decisions.on_signal],
    Verdict: [reviews.on_verdict, memory.on_verdict, learning.on_verdict, spend.on_verdict],
    Override: [rulings.on_override],
    Fill: [decisions.advise, ledger.on_fill],
    Position: [ledger.on_position],
    Funding: [ledger.on_funding],
    OrderFailed: [memory.on_order_failed, paper.on_order_failed],
    Launch: [dumps.on_launch],
    Claim: [claims.on_claim, calls.on_claim],
    Turn: [memory.on_turn],
    Observation: [knowledge.on_observation, spend.on_observation],
    # Derived events.
    PaperSignal: [memory.on_signal],
    PaperFill: [ledger.on_fill],
    Decision: [paper.on_decision, shadows.on_decision, memory.on_decision],
    # News that stays inside the fold.
    Booked: [
        size.on_booked,
        shadows.on_booked,
        states.on_booked,
        watches.on_booked,
        memory.on_booked,
        evidence.on_booked,
        claims.on_booked,
        calls.on_booked,
        dumps.on_booked,
    ],
    Restated: [states.on_restated, evidence.on_restated, claims.on_restated],
    Closed: [
        instincts.on_closed,
        states.on_closed,
        watches.on_closed,
        memory.on_closed,
        calls.on_closed,
        learning.remember,
        learning.keep_score,
    ],
    PolicyChanged: [market.on_policy, states.on_policy, learning.forget],
}

TIMERS: dict[str, Callable[..., None]] = {
    "call": calls.on_end,
    "check": claims.on_deadline,
    "chunk": knowledge.expire,
    "claim": claims.on_forgotten,
    "points": reputation.on_expiry,
    "review": reviews.on_timeout,
    "state": states.on_timer,
    "windows": dumps.on_end,
}
