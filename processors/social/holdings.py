"""Each change of a holding is noted, so that a claim meets the holdings of its own time."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable
from decimal import Decimal

from ...schemas.accounts import Transfer
from ...schemas.addresses import is_coin
from ...schemas.amounts import ZERO
from ...schemas.instruments import Split
from ...schemas.times import SECOND
from ..agents.records import AgentRecord
from ..core.state import DeskState
from ..core.step import FoldStep
from .records import MAX_HELD, MAX_RECORDED_FILLS, Holding

_FLAT = Holding(-1, ZERO, ZERO, ZERO)


def oldest_evidence(state: DeskState) -> int:
    """A claim may come as late as its points would last."""
    return state.clock - (state.policy.claims.window_s + state.policy.reputation.window_s) * SECOND


def note(step: FoldStep, agent: AgentRecord, symbols: Iterable[str]) -> None:
    """What it never bought of a coin stands under the coin's own name."""
    oldest = oldest_evidence(step.state)
    for symbol in symbols:
        long, short = agent.unbought.get(symbol, ZERO), ZERO
        for trade in agent.trades_in(symbol):
            if trade.side == "buy":
                long += trade.quantity
            else:
                short += trade.quantity
        past = agent.held.setdefault(symbol, deque())
        at = max(step.at, past[-1].at) if past else step.at
        past.append(Holding(at, long, short, agent.unconfirmed.get(symbol, ZERO)))
        while len(past) > MAX_RECORDED_FILLS or (len(past) > 1 and past[1].at < oldest):
            past.popleft()


def on_transfer(step: FoldStep, fact: Transfer) -> None:
    if is_coin(fact.asset):
        agent = step.agent(fact.agent)
        # Anyone can send it any number of coins.
        has_room = fact.asset in agent.held or len(agent.held) < MAX_HELD
        note(step, agent, [*[fact.asset] * has_room, *agent.coins.get(fact.asset, ())])


def on_split(step: FoldStep, split: Split) -> None:
    for agent in step.state.agents.values():
        if split.symbol in agent.held:
            note(step, agent, [split.symbol])


def confirm(agent: AgentRecord, symbol: str, since: int, change: Decimal) -> None:
    """Takes a fill that a feed has confirmed out of the self-reported part, from its time on."""
    for holding in reversed(agent.held.get(symbol, ())):
        if holding.at < since or not holding.unconfirmed:
            break
        holding.unconfirmed -= change


def moments(
    agent: AgentRecord, symbols: list[str], start: int, end: int
) -> list[dict[str, Holding]]:
    """Lists the holdings of these symbols at `start`, and after each change up to `end`."""
    held, changes = {}, []
    for symbol in symbols:
        past = list(agent.held.get(symbol, ()))
        first, last = (bisect_right(past, at, key=lambda each: each.at) for at in (start, end))
        held[symbol] = past[first - 1] if first else _FLAT
        changes += [(symbol, holding) for holding in past[first:last]]
    found = [held]
    for symbol, holding in sorted(changes, key=lambda change: change[1].at):
        found.append(found[-1] | {symbol: holding})
    return found
