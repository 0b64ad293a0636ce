"""The exchanges' spellings of a pair are brought to BASE/QUOTE.

These tables decide what a stored fact means, so they are part of the log format.
"""

import re
from functools import lru_cache

from .addresses import is_coin, normal_coin

# Longest first, so that BTCFDUSD is not read as BTCFD/USD.
_QUOTES = (
    *("FDUSD", "USDT", "USDC", "BUSD", "TUSD"),
    *("USD", "EUR", "GBP", "JPY", "CHF", "CAD", "AUD", "TRY", "BRL", "KRW"),
    *("DAI", "BTC", "XBT", "ETH", "BNB", "SOL"),
)
# Pairs that also end like a longer quote: DOTUSD is not DO/TUSD.
_LONG_QUOTE_BASES = frozenset({"BTC", "ETH", "BNB", "SOL", "XRP", "ADA", "LTC", "DOGE", "LINK"})
_AMBIGUOUS_QUOTES = frozenset({"BUSD", "TUSD"})
_WRAPPED = {
    **dict.fromkeys(("WBTC", "CBBTC", "TBTC", "RENBTC", "BTCB"), "BTC"),
    **dict.fromkeys(("WETH", "STETH", "WSTETH", "CBETH", "RETH", "WBETH", "WEETH"), "ETH"),
    **dict.fromkeys(("WSOL", "MSOL", "JITOSOL", "BNSOL"), "SOL"),
    "WBNB": "BNB",
    "WAVAX": "AVAX",
    "WMATIC": "MATIC",
    "WPOL": "POL",
    "WTRX": "TRX",
}
_NATIVE = {"WSOL": "SOL", "WETH": "ETH", "WBNB": "BNB", "WAVAX": "AVAX", "WPOL": "POL"}
_COINS = frozenset({*_QUOTES, *_WRAPPED, "PYUSD", "RLUSD", "CRVUSD"})
_ALIASES = {"XBT": "BTC", "XXBT": "BTC", "XDG": "DOGE", "XXDG": "DOGE"}
_KRAKEN = re.compile(
    r"X(XBT|ETH|LTC|XRP|XLM|XMR|ZEC|ETC|XDG|REP|MLN)(?:Z(USD|EUR|GBP|JPY|CAD|AUD)|X(XBT|ETH))"
)
_SEPARATED = re.compile(r"([A-Z0-9]+)[-_/]([A-Z0-9]+)(:[A-Z0-9-]+)?")
_JOINED = re.compile(r"[A-Z0-9]{5,20}")

UNKNOWN_QUOTE = "QUOTE"


def normal_asset(text: str) -> str:
    """Gives the asset in capitals, under the name that pairs give it: `xbt` is `BTC`."""
    if is_coin(text):
        return normal_coin(text)
    return _ALIASES.get(text.upper(), text.upper())


def is_major(asset: str) -> bool:
    """Tells whether this name is a well-known currency's, which no coin's ticker can take."""
    return asset in _COINS


def _pair(base: str, quote: str) -> str:
    return f"{normal_asset(base)}/{normal_asset(quote)}"


@lru_cache(maxsize=4096)
def normal_symbol(text: str) -> str:
    """Spells `BTCUSDT`, `btc-usdt` and `XXBTZEUR` as pairs, and leaves anything else alone."""
    base, slash, quote = text.partition("/")
    if is_coin(base) or is_coin(quote):
        return _pair(base, _NATIVE.get(quote.upper(), quote)) if slash else normal_coin(base)
    upper = text.upper() if text.isascii() else text
    if found := _SEPARATED.fullmatch(upper):
        known = found[2] in _QUOTES and len(found[1]) <= 20
        return _pair(found[1], found[2]) + (found[3] or "") if known else text
    if found := _KRAKEN.fullmatch(upper):
        return _pair(found[1], found[2] or found[3])
    if upper in _COINS or not _JOINED.fullmatch(upper):
        return text
    for quote in _QUOTES:
        base = upper.removesuffix(quote)
        if quote in _AMBIGUOUS_QUOTES and base not in _LONG_QUOTE_BASES:
            continue
        if base != upper and len(base) >= 2:
            return _pair(base, quote)
    return text


def base_of(symbol: str) -> str:
    return symbol.partition("/")[0]


@lru_cache(maxsize=4096)
def quote_of(symbol: str) -> str:
    """Gives the currency that the symbol's prices are in, or `QUOTE` if it names none."""
    return symbol.partition("/")[2].partition(":")[0] or UNKNOWN_QUOTE


def unwrapped(asset: str) -> str:
    """Gives the asset in capitals, with a wrapped coin as its base: `weth` is `ETH`."""
    return _WRAPPED.get(asset.upper(), asset.upper())
