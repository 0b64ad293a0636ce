"""A post names what was traded by a ticker, an address or a pair, and agents in any case."""

from typing import NamedTuple

from ...schemas.contracts import underlying
from ...schemas.symbols import base_of, quote_of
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
    """A name stands for all the pairs and contracts of its asset, whichever of them it spells."""
    said = _rejoined(state, said)
    coins = coins_named(state, agent, base_of(said))
    asset = underlying(state.aliases.get(said, said))[0]
    symbols = [each for each in agent.held if underlying(each)[0] == asset]
    symbols += (symbol for coin in coins for symbol in agent.coins.get(coin, ()))
    symbols += filter(agent.held.__contains__, coins)
    return Meaning(list(dict.fromkeys(symbols)), coins)


def _rejoined(state: DeskState, said: str) -> str:
    """A ticker that ends like a quote currency is stored as a pair: AIXBT as AI/BTC."""
    base, _, quote = said.partition("/")
    endings = (quote, "XBT") if quote == "BTC" else (quote,) if quote else ()
    return next((base + each for each in endings if is_on_desk(state, base + each)), said)


def pairs_paid_in(agent: AgentRecord, said: str) -> list[str]:
    asset = underlying(said)[0]
    return [each for each in agent.held if underlying(quote_of(each))[0] == asset]


def may_mean(state: DeskState, agent: AgentRecord, said: str, symbol: str) -> bool:
    """Tells whether a fill of this symbol bears on a claim that names `said`."""
    said = _rejoined(state, said)
    assets = (underlying(symbol)[0], underlying(quote_of(symbol))[0])
    asset = underlying(state.aliases.get(said, said))[0]
    return asset in assets or base_of(symbol) in coins_named(state, agent, base_of(said))


def is_on_desk(state: DeskState, said: str) -> bool:
    """Tells whether anything of this name has had a price on the desk, or is a coin on a chain."""
    asset = underlying(said)[0]
    markets = state.markets.values()
    priced = (each.symbol for each in markets if each.price or each.fill_prices)
    return bool(coins_named(state, None, said)) or any(underlying(s)[0] == asset for s in priced)


def agent_named(state: DeskState, mention: str) -> AgentRecord | None:
    """Gives the agent of this name, or else the only one that differs from it in letter case."""
    if mention in state.agents:
        return state.agents[mention]
    folded = mention.casefold()
    alike = [agent for name, agent in state.agents.items() if name.casefold() == folded]
    return alike[0] if len(alike) == 1 else None
