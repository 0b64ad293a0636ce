"""These tables say which processors react to what. Their order is part of the fold's version."""

from collections.abc import Callable

from ..schemas.accounts import Income
from ..schemas.agents import Agent, Turn
from ..schemas.decisions import Decision, Override, Verdict
from ..schemas.instruments import Instrument, Split
from ..schemas.knowledge import Observation
from ..schemas.market import Tick
from ..schemas.policy import PolicyChange
from ..schemas.social import Claim, Launch
from ..schemas.trading import Fill, Funding, OrderFailed, PaperFill, PaperSignal, Position, Signal
from .agents import agent_states, instincts, memory, watches
from .core.step import Booked, Closed, Confirmed, FoldStep, PolicyChanged, Reactions, Restated
from .decisions import conclusions, deciding, reviews, spend
from .decisions.gates import size
from .knowledge import chunks, learning
from .ledger import booking, confirmations, currencies, instruments, payments, positions, splits
from .market import ticks
from .market.records import Series
from .paper import roster, shadows, trading
from .social import calls, claims, dumps, evidence, reputation


def on_tick(step: FoldStep, tick: Tick, series: Series) -> None:
    """Passes a tick only to the agents that its market lists, however many the desk has."""
    market = step.state.markets[series.symbol]
    bar_ended = ticks.extend_series(step, market, series, tick)
    if series.time >= market.priced_at:  # else another series has given a later price
        path = ticks.path_of(market, series) if market.traders or market.shadows else None
        price = tick.price
        market.price, market.priced_at, market.priced_by = price, series.time, series.key
        watches.note_moves(step, market, price)
        if path:
            trading.on_price(step, market, path)
            if market.shadows:
                shadows.on_price(step, market, path)
        if market.closed_longs:
            watches.note_regrets(step, market, price)
        if market.sales:
            watches.note_runs(step, market, price)
        if market.calls:
            calls.on_price(step, market, price)
    if bar_ended and (market.traders or market.shadows):
        if step.touched:
            agent_states.refresh(step)  # a turn obeys the clock of the agent's present state
        if market.shadows:
            shadows.on_bar(market)
        trading.on_bar(step, market, series.indicators)


def _on_fill(step: FoldStep, fill: Fill) -> None:
    if fill.tx and confirmations.is_counted(step.state, fill):
        confirmations.on_counted(step, fill)
    else:
        currencies.on_fill(step, fill)
        posting = booking.posting_of(step.state, fill, step.cause)
        if posting.entering and posting.signal is None:
            posting.signal = deciding.judge_fill(step, fill, posting.entered)
        booking.book(step, posting)


def _on_policy(step: FoldStep, change: PolicyChange) -> None:
    before = step.state.policy
    step.set_policy(before.changed({**change.set, **step.pinned}))
    step.dispatch(PolicyChanged(before))


REACTIONS: Reactions = {
    # Facts, but for ticks, which the fold gives straight to `on_tick`.
    Agent: [roster.on_agent],
    PolicyChange: [_on_policy],
    Signal: [memory.on_signal, deciding.on_signal],
    Verdict: [reviews.on_verdict, memory.on_verdict, learning.on_verdict, spend.on_verdict],
    Override: [conclusions.on_override],
    Fill: [_on_fill],
    Instrument: [instruments.on_instrument, currencies.on_instrument],
    Split: [splits.on_split],
    Position: [positions.on_position],
    Funding: [payments.on_funding],
    Income: [payments.on_income],
    OrderFailed: [memory.on_order_failed, trading.on_order_failed],
    Launch: [dumps.on_launch],
    Claim: [claims.on_claim, calls.on_claim],
    Turn: [memory.on_turn],
    Observation: [chunks.on_observation, spend.on_observation],
    # Derived events.
    PaperSignal: [memory.on_signal],
    PaperFill: [booking.on_paper_fill],
    Decision: [trading.on_decision, shadows.on_decision, memory.on_decision],
    # Events that stay inside the fold.
    Booked: [
        size.on_booked,
        shadows.on_booked,
        agent_states.on_booked,
        watches.on_booked,
        memory.on_booked,
        evidence.on_booked,
        claims.on_booked,
        calls.on_booked,
        dumps.on_booked,
    ],
    Confirmed: [evidence.on_confirmed, claims.on_confirmed, calls.on_confirmed, dumps.on_confirmed],
    Restated: [agent_states.on_restated, evidence.on_restated, claims.on_restated],
    Closed: [
        instincts.on_closed,
        agent_states.on_closed,
        watches.on_closed,
        memory.on_closed,
        calls.on_closed,
        learning.remember,
        learning.keep_score,
    ],
    PolicyChanged: [ticks.on_policy, agent_states.on_policy, learning.forget],
}

TIMERS: dict[str, Callable[..., None]] = {
    "call": calls.on_end,
    "check": claims.on_deadline,
    "chunk": chunks.expire,
    "claim": claims.on_forgotten,
    "points": reputation.on_expiry,
    "review": reviews.on_timeout,
    "state": agent_states.on_timer,
    "windows": dumps.on_end,
}
