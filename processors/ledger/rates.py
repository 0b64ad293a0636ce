"""The ledger prices one asset in another by the latest tick or fill."""

from decimal import Decimal

from ...schemas.amounts import exact
from ...schemas.contracts import DOLLARS
from ...schemas.trading import Fill
from ..core.state import DeskState
from ..core.step import FoldStep
from ..market.records import Market

_EVERYONE = ""  # no agent has this name
_HIGHEST = Decimal("1e18")  # as of any price, so that what it converts can still be stored


def note_price(step: FoldStep, fill: Fill) -> None:
    """A self-reported fill sets a price only for its own agent's books."""
    prices = step.market(fill.symbol).fill_prices
    whose = fill.agent if fill.self_reported else _EVERYONE
    if fill.price and (whose not in prices or prices[whose][0] <= step.at):
        prices[whose] = (step.at, fill.price)


def latest_fill(market: Market, agent: str) -> tuple[int, Decimal] | None:
    own, shared = market.fill_prices.get(agent), market.fill_prices.get(_EVERYONE)
    return own if own and (shared is None or own[0] >= shared[0]) else shared


def rate(state: DeskState, agent: str, asset: str, currency: str) -> Decimal | None:
    """Gives the price of an asset in a currency, by their own pair or else by way of a dollar."""
    for by_way_of in (currency, *DOLLARS):
        there = _direct(state, agent, asset, by_way_of)
        back = there and _direct(state, agent, by_way_of, currency)
        if there and back and there * back <= _HIGHEST:
            return there * back
    return None


def confirmed_rate(state: DeskState, asset: str, currency: str) -> Decimal | None:
    return rate(state, _EVERYONE, asset, currency)


def _direct(state: DeskState, agent: str, asset: str, currency: str) -> Decimal | None:
    if asset == currency:
        return Decimal(1)
    found: list[tuple[int, Decimal]] = []
    for base, quote in ((asset, currency), (currency, asset)):
        # A desk that trades perpetuals may know an asset's price only from its perpetual.
        for symbol in (f"{base}/{quote}", f"{base}/{quote}:{quote}", f"{base}/{quote}:{base}"):
            market = state.markets.get(state.aliases.get(symbol, symbol))
            if market is not None:
                tick = None if market.price is None else (market.priced_at, exact(market.price))
                for at, price in filter(None, (tick, latest_fill(market, agent))):
                    found.append((at, price if base == asset else 1 / price))
    return max(found, key=lambda each: each[0])[1] if found else None
