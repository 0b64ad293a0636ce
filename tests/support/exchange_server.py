"""A simulated exchange on loopback that speaks Binance's public API, for real ccxt to read."""

import time

from support.loopback import LoopbackServer, Request, Response

BASES = ("BTC", "ETH", "PAXG")
_UNIT_MS = {"s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def _market(base: str, **more) -> dict:
    names = {"symbol": f"{base}USDT", "baseAsset": base, "quoteAsset": "USDT"}
    return {**names, "status": "TRADING", "filters": [], **more}


class ExchangeServer(LoopbackServer):
    """`close(market, start_ms)` prices each bar, or gives None where there is no bar.

    `replies` maps a path's last word to a Response, or to a function that may return one.
    """

    def __init__(self, close=lambda market, start_ms: 100.0, **replies):
        super().__init__(self._reply)
        self.close = close
        self.replies = replies

    def _reply(self, request: Request) -> Response:
        name = request.path.rpartition("/")[2]
        scripted = self.replies.get(name)
        if scripted := scripted(request) if callable(scripted) else scripted:
            return scripted
        if name == "exchangeInfo":
            return Response({"symbols": self._markets(request.path)})
        return Response(self._bars(**request.query) if name == "klines" else _usual(name, request))

    def _markets(self, path: str) -> list[dict]:
        if path.startswith("/fapi"):
            return [_market("BTC", contractType="PERPETUAL", marginAsset="USDT")]
        return [_market(base) for base in BASES] if path.startswith("/api") else []

    def _bars(self, symbol, interval, startTime, limit) -> list[list]:
        span = int(interval[:-1]) * _UNIT_MS[interval[-1]]
        bars = []
        for start in range(-(-int(startTime) // span) * span, now_ms() + 1, span):
            if (close := self.close(symbol, start)) is not None:
                prices = (close - 0.5, close + 1, close - 1, close, 7)
                bars.append([start, *map(str, prices), start + span - 1])
            if len(bars) == int(limit):
                break
        return bars


def trade(number: int, side: str, quantity: float, age_ms: int = 0) -> dict:
    """A trade at a price of 100."""
    return {
        "a": number,
        "p": "100",
        "q": str(quantity),
        "T": now_ms() - age_ms,
        "m": side == "sell",
    }


def _usual(name: str, request: Request) -> object:
    named = {"symbol": request.query["symbol"]}
    return {
        "24hr": {**named, "lastPrice": "100", "priceChangePercent": "5", "closeTime": now_ms()},
        "premiumIndex": {**named, "lastFundingRate": "0.0002", "time": now_ms()},
        "depth": {"bids": [["99.9", "2"], ["99", "1"]], "asks": [["100.1", "1"]]},
        "aggTrades": [trade(n, "buy" if n else "sell", 2000) for n in range(5)],
    }[name]
