"""The whale feed tells which way a market's large public trades lean."""

from dataclasses import dataclass

from ...schemas.clock import now
from ...schemas.errors import Unavailable
from ...schemas.knowledge import Observation
from ...schemas.symbols import quote_of
from ...schemas.times import HOUR
from .exchange import Exchange
from .markets import about

_TRADES_ASKED = 1000
TRADES_KEPT = 10_000
# One large trade leans all the way, and that alone would make the whale gate refuse.
_FEWEST_TRADES = 5


@dataclass(frozen=True, order=True)
class _LargeTrade:
    time: int
    id: str
    side: str
    cost: float


class Whales:
    """Gathers the last hour's large trades, since one request shows only the latest few."""

    def __init__(self, exchange: Exchange, symbol: str, size: float) -> None:
        self._exchange = exchange
        self._symbol = symbol
        self._size = size
        self._seen: list[_LargeTrade] = []

    async def collect(self) -> list[Observation]:
        trades = await self._exchange.fetch("Trades", self._symbol, None, _TRADES_ASKED)
        whole = [t for t in trades if t["timestamp"] and t["cost"] and t["side"] in ("buy", "sell")]
        if not whole:
            raise Unavailable("the reply has no trade with a time, a side and a cost")
        large = {
            _LargeTrade(trade["timestamp"] * 1000, str(trade["id"]), trade["side"], trade["cost"])
            for trade in whole
            if trade["cost"] >= self._size
        }
        since = now() - HOUR
        self._seen = sorted(t for t in large.union(self._seen) if t.time >= since)[-TRADES_KEPT:]
        what = (
            f"trades of {self._size:,.10g} {quote_of(self._symbol)} or more "
            f"seen on {self._exchange.name}"
        )
        sizes = [trade.cost if trade.side == "buy" else -trade.cost for trade in self._seen]
        return [leaning(self._symbol, what, sizes)]


def leaning(symbol: str, what: str, sizes: list[float]) -> Observation:
    """Tells which way the last hour's large trades lean. A sale's size is negative."""
    text, values = f"{len(sizes)} {symbol} {what} in the last hour", {"trades": float(len(sizes))}
    if len(sizes) < _FEWEST_TRADES:
        text += ": too few to lean."
    else:
        total, bought = sum(map(abs, sizes)), sum(size for size in sizes if size > 0)
        values["lean"] = 2 * bought / total - 1
        text += f": {bought / total:.0%} of their value was buying."
    return about(symbol, "whale_feed", symbol, text, values)
