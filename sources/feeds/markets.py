"""These collectors read a market's price, funding and book, and crypto against gold."""

from typing import Any

from ...schemas.clock import now
from ...schemas.errors import Unavailable
from ...schemas.knowledge import Observation
from ...schemas.symbols import base_of, quote_of
from ...schemas.times import DAY, HOUR, MINUTE
from .bars import page_of_bars
from .exchange import Exchange
from .settings import FeedSettings

_STALE = 5 * MINUTE
_BOOK_LEVELS = 20
_MACRO_DAYS = 7
_MACRO_STALE = 3 * HOUR


async def reference_price(exchange: Exchange, symbol: str) -> list[Observation]:
    ticker = _fresh(await exchange.fetch("Ticker", symbol), "ticker")
    price, change_pct = ticker["last"], ticker["percentage"]
    if price is None or price <= 0:
        raise Unavailable("the ticker has no price")
    text, values = f"{symbol} trades at {price:.10g} on {exchange.name}", {"price": price}
    if change_pct is not None:
        text += f", {change_pct:+.1f}% in 24 hours"
        values["change_24h_pct"] = change_pct
    return [about(symbol, "intel_feed", f"reference:{symbol}", f"{text}.", values)]


async def funding(exchange: Exchange, symbol: str) -> list[Observation]:
    perpetual = symbol if ":" in symbol else f"{symbol}:{quote_of(symbol)}"
    rate = _fresh(await exchange.fetch("FundingRate", perpetual), "funding rate")["fundingRate"]
    if rate is None:
        raise Unavailable("the reply has no funding rate")
    payer = "longs pay shorts" if rate > 0 else "shorts pay longs" if rate < 0 else "nobody pays"
    text = f"Perpetual funding for {symbol} on {exchange.name} is {rate:+.4%}: {payer}."
    return [about(symbol, "intel_feed", f"funding:{symbol}", text, {"rate": rate})]


async def order_book(exchange: Exchange, symbol: str) -> list[Observation]:
    book = _fresh(await exchange.fetch("OrderBook", symbol), "order book")
    bids, asks = book["bids"][:_BOOK_LEVELS], book["asks"][:_BOOK_LEVELS]
    if not bids or not asks:
        raise Unavailable("a side of the order book is empty")
    bid, ask = bids[0][0], asks[0][0]
    if bid > ask or any(level[0] <= 0 or level[1] < 0 for level in bids + asks):
        raise Unavailable("the order book is crossed, or has a level below zero")
    buying, selling = (sum(level[1] for level in side) for side in (bids, asks))
    mid, imbalance = (bid + ask) / 2, (buying - selling) / (buying + selling)
    spread_pct = (ask - bid) / mid * 100
    text = (
        f"{symbol} order book on {exchange.name}: mid {mid:.10g}, spread {spread_pct:.3f}%, "
        f"imbalance {imbalance:+.2f} (+1 is all bids)."
    )
    values = {"mid": mid, "spread_pct": spread_pct, "imbalance": imbalance}
    return [about(symbol, "orderbook_feed", symbol, text, values)]


async def macro(exchange: Exchange, settings: FeedSettings) -> list[Observation]:
    crypto, gold = settings.feed_crypto_symbol, settings.feed_gold_symbol
    cryptos, golds = await _closes(exchange, crypto), await _closes(exchange, gold)
    ratios = {time: cryptos[time] / golds[time] for time in cryptos if time in golds}
    latest = max(ratios, default=0)
    earlier = latest - _MACRO_DAYS * DAY
    if now() - latest > _MACRO_STALE or earlier not in ratios:
        raise Unavailable(f"{crypto} and {gold} lack a current week of hourly bars")
    change_pct = round((ratios[latest] / ratios[earlier] - 1) * 100, 6)
    risk_off = change_pct <= -settings.feed_risk_off_pct
    text = (
        f"{'Risk-off' if risk_off else 'Risk-on'}: {base_of(crypto)} moved {change_pct:+.1f}% "
        f"against gold in {_MACRO_DAYS} days."
    )
    values = {"risk_off": float(risk_off), "against_gold_pct": change_pct}
    return [about(crypto, "macro_feed", "regime", text, values, category="regime")]


async def _closes(exchange: Exchange, symbol: str) -> dict[int, float]:
    closes: dict[int, float] = {}
    since, caught_up = now() - _MACRO_DAYS * DAY - _MACRO_STALE - 2 * HOUR, False
    while not caught_up:
        page = await page_of_bars(exchange, symbol, "1h", since)
        closes.update((bar.time, bar.price) for bar in page.bars)
        since, caught_up = page.through, page.caught_up
    return closes


def _fresh(reply: dict[str, Any], what: str) -> dict[str, Any]:
    """A frozen reply, written as new, would keep a gate deciding on an old market."""
    if reply.get("timestamp") and now() - reply["timestamp"] * 1000 > _STALE:
        raise Unavailable(f"the {what} is more than {_STALE // MINUTE} minutes old")
    return reply


def about(
    symbol: str,
    source: str,
    key: str,
    text: str,
    values: dict[str, float],
    category: str | None = None,
) -> Observation:
    return Observation(
        time=now(),
        source=source,
        key=key,
        text=text,
        category=category,
        tags=[base_of(symbol)],
        values=values,
    )
