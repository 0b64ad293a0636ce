"""These collectors read a market's price, funding and book, and crypto against gold."""

from contextlib import suppress
from typing import Any

from ...schemas.clock import now
from ...schemas.errors import BadInput, Unavailable
from ...schemas.knowledge import Observation
from ...schemas.symbols import base_of, quote_of
from ...schemas.times import DAY, HOUR, MINUTE
from .exchange import Exchange
from .pages import BarPages
from .settings import FeedSettings

_STALE = 5 * MINUTE
_BOOK_LEVELS = 20
_MACRO_DAYS = 7
_MACRO_STALE = 3 * HOUR
_FUNDING_HOURS = 8
# These document their ticker's change as over a rolling day. Others count from some midnight.
_ROLLING_TICKERS = ("binance", "bybit", "okx")


async def reference_price(exchange: Exchange, symbol: str) -> list[Observation]:
    ticker = _fresh(await exchange.fetch("Ticker", symbol), "ticker")
    price, change_pct = ticker["last"], None
    if price is None or price <= 0:
        raise Unavailable("the ticker has no price")
    if exchange.is_one_of(*_ROLLING_TICKERS):
        change_pct = ticker["percentage"]
    else:
        with suppress(Unavailable):  # A gate needs the price, with or without its change.
            if before := await _price_a_day_ago(exchange, symbol):
                change_pct = round((price / before - 1) * 100, 6)
    text, values = f"{symbol} trades at {price:.10g} on {exchange.name}", {"price": price}
    if change_pct is not None:
        text += f", {change_pct:+.1f}% in 24 hours"
        values["change_24h_pct"] = change_pct
    return [about(symbol, "intel_feed", f"reference:{symbol}", f"{text}.", values)]


async def _price_a_day_ago(exchange: Exchange, symbol: str) -> float | None:
    """Gives the close that lies nearest to that moment, or the last within an hour before it."""
    for interval in ("5m", "15m", "30m", "1h"):  # Kraken keeps too few shorter bars for a day.
        if interval in exchange.intervals:
            pages = BarPages(exchange, symbol, interval)
            latest = now() - DAY + pages.span // 2
            page = await pages.page(latest - HOUR - pages.span)
            return next((bar.price for bar in reversed(page.bars) if bar.time <= latest), None)
    return None


async def funding(exchange: Exchange, symbol: str) -> list[Observation]:
    perpetual = symbol if ":" in symbol else f"{symbol}:{quote_of(symbol)}"
    reply = _fresh(await exchange.fetch("FundingRate", perpetual), "funding rate")
    if reply["fundingRate"] is None:
        raise Unavailable("the reply has no funding rate")
    # For Bybit, ccxt gives the interval as it was when the markets were loaded.
    live = exchange.is_one_of("bybit") and reply["info"].get("fundingIntervalHour")
    hours = await _funding_hours(exchange, perpetual, f"{live}h" if live else reply.get("interval"))
    rate = reply["fundingRate"] * (_FUNDING_HOURS / hours)
    payer = "longs pay shorts" if rate > 0 else "shorts pay longs" if rate < 0 else "nobody pays"
    text = (
        f"Perpetual funding for {symbol} on {exchange.name} is {rate:+.4%} per "
        f"{_FUNDING_HOURS} hours, paid every {hours:g} h: {payer}."
    )
    return [about(symbol, "intel_feed", f"funding:{symbol}", text, {"rate": rate})]


async def _funding_hours(exchange: Exchange, perpetual: str, stated: str | None) -> float:
    if not stated and exchange.has("fetchFundingInterval"):
        # Binance lists only the markets whose terms it has changed.
        stated = (await exchange.fetch("FundingInterval", perpetual) or {}).get("interval")
    if stated:  # ccxt gives hours, or milliseconds for an interval that it has no name for.
        return float(stated[:-1]) if stated.endswith("h") else float(stated) * 1000 / HOUR
    if not exchange.has("fetchFundingRateHistory"):
        raise BadInput(f"{exchange.name} does not say how often it pays; use another exchange")
    paid = sorted(
        {row["timestamp"] for row in await exchange.fetch("FundingRateHistory", perpetual)}
    )
    if len(paid) < 2 or not (hours := round((paid[-1] - paid[-2]) * 1000 / HOUR)):
        raise Unavailable("neither the reply nor past payments tell the funding's interval")
    return float(hours)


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
    pages = BarPages(exchange, symbol, "1h")
    while not caught_up:
        page = await pages.page(since)
        closes.update((bar.time, bar.price) for bar in page.bars)
        since, caught_up = page.through, page.caught_up
    return closes


def _fresh(reply: dict[str, Any] | None, what: str) -> dict[str, Any]:
    """A frozen reply, written as new, would keep a gate deciding on an old market."""
    if not reply:
        raise Unavailable(f"the reply has no {what}")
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
