"""A post names what was traded by a ticker, an address or a pair."""

from typing import NamedTuple

from ...schemas.symbols import base_of
from ..agents.records import AgentRecord
from ..chains.coins import coins_named
from ..core.state import DeskState


class Meaning(NamedTuple):
    """`symbols` are those of the agent's books that a name may mean, and `coins` the coins.

    It is ambiguous if it may mean several coins, and then it must cost no point.
    """

    symbols: list[str]
    coins: list[str]

    @property
    def is_ambiguous(self) -> bool:
        return len(self.coins) > 1


def meaning_of(state: DeskState, agent: AgentRecord, said: str) -> Meaning:
    """A bare asset stands for all its pairs, and so does any pair of a coin, which routers pick."""
    base = base_of(said)
    coins = coins_named(state, agent, base)
    known = dict.fromkeys([*agent.fills, *(trade.symbol for trade in agent.trades.values())])
    symbols = [each for each in known if said == each or said.upper() == base_of(each).upper()]
    symbols += (symbol for coin in coins for symbol in agent.coins.get(coin, ()))
    return Meaning(list(dict.fromkeys(symbols)), coins)
