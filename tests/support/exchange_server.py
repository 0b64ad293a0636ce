"""Simulated exchanges on loopback that speak their public APIs, for real ccxt to read."""

import time
from email.utils import formatdate

from support.loopback import LoopbackServer, Request, Response

BASES = ("BTC", "ETH", "PAXG")
HOUR_MS = 3_600_000
_UNIT_MS = {"s": 1000, "m": 60_000, "h": HOUR_MS, "d": 24 * HOUR_MS}


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def _market(base: str, **more) -> dict:
    names = {"symbol": f"{base}USDT", "baseAsset": base, "quoteAsset": "USDT"}
    return {**names, "status": "TRADING", "filters": [], **more}


def _span_ms(interval: str) -> int:
    return int(interval[:-1]) * _UNIT_MS[interval[-1].lower()]


class ExchangeServer(LoopbackServer):
    """Speaks as Binance. `close(market, start_ms)` prices each bar, or gives None for no bar.

    `replies` maps a path's last word to a Response, or to a function that may return one.
    Its clock runs `skew_ms` ahead.
    """

    name = "binance"
    skew_ms = 0

    def __init__(self, close=lambda market, start_ms: 100.0, **replies):
        super().__init__(self._reply)
        self.close = close
        self.replies = replies

    def now_ms(self) -> int:
        return now_ms() + self.skew_ms

    def date(self) -> str:
        return formatdate(self.now_ms() / 1000, usegmt=True)

    def _reply(self, request: Request) -> Response:
        name = request.path.rpartition("/")[2]
        scripted = self.replies.get(name)
        if scripted := scripted(request) if callable(scripted) else scripted:
            return scripted
        answer = self.answer(name, request)
        return answer if isinstance(answer, Response) else Response(answer)

    def answer(self, name: str, request: Request) -> object:
        query = request.query
        if name == "exchangeInfo":
            return {"symbols": self._markets(request.path)}
        if name == "klines":
            span, start = _span_ms(query["interval"]), int(query["startTime"])
            bars = self.bars(query["symbol"], span, start, limit=int(query["limit"]))
            return [[*bar, bar[0] + span - 1] for bar in bars]
        return _usual(name, request)

    def _markets(self, path: str) -> list[dict]:
        if path.startswith("/fapi"):
            return [_market("BTC", contractType="PERPETUAL", marginAsset="USDT")]
        return [_market(base) for base in BASES] if path.startswith("/api") else []

    def bars(self, market, span, first, last=2**62, limit=None) -> list[list]:
        """Each is a start and OHLCV as text. The one that is still forming is among them."""
        bars = []
        for start in range(-(-first // span) * span, min(last, self.now_ms()) + 1, span):
            if (close := self.close(market, start)) is not None:
                bars.append([start, *map(str, (close - 0.5, close + 1, close - 1, close, 7))])
            if len(bars) == limit:
                break
        return bars


class GateServer(ExchangeServer):
    """Refuses a start that is over 10,000 bars back."""

    name = "gate"

    def answer(self, name, request):
        if name != "candlesticks":
            is_listing = request.path.endswith("/spot/currency_pairs")
            return [{"id": "BTC_USDT", "trade_status": "tradable"}] if is_listing else []
        span = _span_ms(request.query["interval"])
        first, last = (int(request.query[end]) * 1000 for end in ("from", "to"))
        if first < self.now_ms() - 10_000 * span:
            why = "Candlestick too long ago. Maximum 10000 points ago are allowed"
            return Response({"label": "INVALID_PARAM_VALUE", "message": why}, status=400)
        return [
            [str(t // 1000), "700", c, h, low, o, v, str(t + span <= self.now_ms()).lower()]
            for t, o, h, low, c, v in self.bars("BTCUSDT", span, first, last)
        ]


class MexcServer(ExchangeServer):
    """Answers for a window, with at most `most` bars: the first, or with `keeps_last` the last."""

    name = "mexc"
    most = 500
    keeps_last = False

    def answer(self, name, request):
        query = request.query
        if name != "klines":
            return {"symbols": [_market("BTC", status="1")], "data": []}
        span, window = _span_ms(query["interval"]), (query["startTime"], query["endTime"])
        bars = self.bars(query["symbol"], span, int(window[0]), int(window[1]) - 1)
        bars = bars[: int(query["limit"])]
        return bars[-self.most :] if self.keeps_last else bars[: self.most]


class OkxServer(ExchangeServer):
    """Gives the newest bar first, and confirms each `lag_ms` after its end."""

    name = "okx"
    lag_ms = 0

    def answer(self, name, request):
        query, rows = request.query, []
        if name == "instruments" and query["instType"] == "SPOT":
            rows = [
                {"instType": "SPOT", "instId": "BTC-USDT", "baseCcy": "BTC", "quoteCcy": "USDT"}
            ]
        elif name == "instruments" and query["instType"] == "SWAP":
            terms = {"uly": "BTC-USDT", "settleCcy": "USDT", "ctType": "linear", "ctVal": "1"}
            rows = [{"instType": "SWAP", "instId": "BTC-USDT-SWAP", **terms}]
        elif name.endswith("candles"):
            span = _span_ms(query["bar"])
            bars = self.bars("BTCUSDT", span, int(query["before"]) + 1, int(query["after"]) - 1)
            confirmed = self.now_ms() - self.lag_ms - span
            rows = [[str(t), *bar, "700", "700", str(int(t <= confirmed))] for t, *bar in bars]
        return {"code": "0", "msg": "", "data": rows[::-1]}


class BybitServer(ExchangeServer):
    """Lists one perpetual, which pays funding every 8 hours. Its `tickers` must be scripted."""

    name = "bybit"

    def answer(self, name, request):
        terms = {"symbol": "BTCUSDT", "baseCoin": "BTC", "quoteCoin": "USDT", "settleCoin": "USDT"}
        terms |= {"contractType": "LinearPerpetual", "status": "Trading", "fundingInterval": 480}
        is_asked = request.query.get("category") == "linear" and "status" not in request.query
        return {"retCode": 0, "result": {"category": "linear", "list": [terms] * is_asked}}


class KrakenServer(ExchangeServer):
    """Keeps its latest 720 bars. Its ticker opens at midnight, at 104, and stands at 105."""

    name = "kraken"

    def answer(self, name, request):
        result = {}
        if name == "AssetPairs":
            names = {"altname": "XBTUSDT", "wsname": "XBT/USDT", "base": "XXBT", "quote": "USDT"}
            result = {"XBTUSDT": {**names, "status": "online"}}
        elif name == "Ticker":
            result = {"XBTUSDT": {"c": ["105", "1"], "o": "104"}}
        elif name == "OHLC":
            span = int(request.query["interval"]) * 60_000
            first = max(int(request.query["since"]) * 1000, self.now_ms() - 720 * span)
            bars = self.bars("BTCUSDT", span, first)
            result = {"XBTUSDT": [[t // 1000, *bar[:4], bar[3], bar[4], 3] for t, *bar in bars]}
        return {"error": [], "result": result}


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
    named = {"symbol": request.query.get("symbol")}
    return {
        "24hr": {**named, "lastPrice": "100", "priceChangePercent": "5", "closeTime": now_ms()},
        "premiumIndex": {**named, "lastFundingRate": "0.0002", "time": now_ms()},
        "fundingInfo": [],
        "fundingRate": [
            {**named, "fundingRate": "0.0001", "fundingTime": now_ms() - n * 8 * HOUR_MS - n}
            for n in (3, 2, 1)
        ],
        "depth": {"bids": [["99.9", "2"], ["99", "1"]], "asks": [["100.1", "1"]]},
        "aggTrades": [trade(n, "buy" if n else "sell", 2000) for n in range(5)],
    }[name]
