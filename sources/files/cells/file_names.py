"""Reads what a file's name says about rows that do not say it themselves."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import tzinfo
from itertools import pairwise

from ....schemas.symbols import base_of, normal_symbol
from .clock import to_zone
from .intervals import to_seconds

# Capitals mark a symbol. In small letters only a well-known base does: not prices_usd.csv.
_WELL_KNOWN = {
    *("BTC", "ETH", "SOL", "BNB", "XRP", "ADA", "DOGE", "LTC", "DOT", "AVAX", "BCH", "TRX"),
    *("XLM", "XMR", "SHIB", "EUR", "GBP", "USD", "AUD", "NZD", "XAU", "XAG"),
}
_NO_ASSETS = {
    *("BINANCE", "KRAKEN", "COINBASE", "BITSTAMP", "BYBIT", "KUCOIN", "OKX", "BITFINEX", "GEMINI"),
    *("BARS", "CANDLES", "KLINES", "OHLC", "OHLCV", "PRICE", "PRICES", "TICKS", "TRADES", "FILLS"),
    *("DAILY", "HOURLY", "EXPORT", "HISTORY", "SAMPLE", "TEST", "FILE", "INPUT", "SPOT", "CSV"),
}
_PERPETUAL = re.compile(r"([A-Z0-9]+)_([A-Z]+)_([A-Z]+)-\w+-futures\b")
_ZONE = re.compile(r"\(((?:UTC|GMT)[-+\d:]*)\)")
_TICKER = re.compile(r"([A-Z]{1,6})(?:[-_ ](?:\d+[a-zA-Z]{0,3}|[MHDW]\d+))*(?:\.[a-z]{2,7})+")
_INTERVAL = re.compile(
    r"(?<![A-Za-z\d])(?:(\d{1,3}(?:s|min|m|h|H|d|D|w|W))|([MHDW])(\d\d?))(?![A-Za-z\d])"
)


def symbol_in(names: Sequence[str]) -> str | None:
    """Finds the one symbol in the innermost name that has any."""
    for name in names:
        if perpetual := _PERPETUAL.match(name):
            return normal_symbol("{}/{}:{}".format(*perpetual.groups()))
        if pairs := _pairs(re.findall(r"[A-Za-z0-9]+", name)):
            return pairs.pop() if len(pairs) == 1 else None
        ticker = _TICKER.fullmatch(name)
        if ticker and ticker[1] not in {*_NO_ASSETS, "DATA"}:
            return ticker[1]
    return None


def _pairs(words: list[str]) -> set[str]:
    # MetaTrader appends the minutes of a bar: EURUSD60.
    joined = [word.rstrip("0123456789") for word in words]
    apart = [f"{one}/{other}" for one, other in pairwise(words)]
    return _symbols(joined) or _symbols(apart)


def _symbols(candidates: list[str]) -> set[str]:
    found = set()
    for candidate in candidates:
        # An unknown quote leaves the text as it was, here in small letters.
        symbol = normal_symbol(candidate.lower())
        base = base_of(symbol)
        marked = candidate.isupper() and not base.isdigit() and base not in _NO_ASSETS
        if "/" in symbol and symbol.isupper() and (marked or base in _WELL_KNOWN):
            found.add(symbol)
    return found


def zone_in(names: Sequence[str]) -> tzinfo | None:
    """Binance and OKX name the zone there, and Binance writes six hours west as (UTC--6)."""
    for name in names:
        if found := _ZONE.search(name):
            with suppress(ValueError):
                return to_zone(found[1].replace("--", "-"))
    return None


def interval_in(names: Sequence[str]) -> int | None:
    for name in names:
        if found := _INTERVAL.search(name):
            spelled = found[1] or found[3] + found[2]
            return to_seconds(spelled.lower()) if spelled[0] != "0" else None
    return None
