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
_TRADES_KEPT = 10_000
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
        self._seen = sorted(t for t in large.union(self._seen) if t.time >= since)[-_TRADES_KEPT:]
        return [self._observation()]

    def _observation(self) -> Observation:
        text = (
            f"{len(self._seen)} {self._symbol} trades of {self._size:,.10g} "
            f"{quote_of(self._symbol)} or more seen on {self._exchange.name} in the last hour"
        )
        values = {"trades": float(len(self._seen))}
        if len(self._seen) < _FEWEST_TRADES:
            text += ": too few to lean."
        else:
            total = sum(trade.cost for trade in self._seen)
            bought = sum(trade.cost for trade in self._seen if trade.side == "buy")
            values["lean"] = 2 * bought / total - 1
            text += f": {bought / total:.0%} of their value was buying."
        return about(self._symbol, "whale_feed", self._symbol, text, values)
