"""The spelling of a symbol tells some of its terms, or that it is a contract of unknown size."""

import re
from functools import lru_cache
from typing import NamedTuple

from .addresses import is_coin
from .symbols import UNKNOWN_QUOTE, base_of, normal_asset, normal_symbol, quote_of, unwrapped

FIAT = frozenset(
    {"USD", "EUR", "GBP", "JPY", "CHF", "CAD", "AUD", "NZD", "TRY", "BRL", "KRW", "HKD", "SGD"}
    | {"SEK", "NOK", "DKK", "PLN", "INR", "CNY", "CNH", "TWD", "MXN", "ZAR"}
)
DOLLARS = ("USDT", "USD", "USDC")

_OPTION_SHARES = 100
# The OCC's code, with or without its padding, and the short one of brokers' platforms.
_OCC = re.compile(r"(O:)?[A-Z][A-Z0-9.]{0,5} *\d{6}[CP]\d{8}|\.[A-Z]{1,6}\d{6}[CP][\d.]+")
_UNIFIED = re.compile(r"[^/:]+/[^/:]+:(?P<settle>[A-Z0-9]+)(?P<expiry>-\d{6}.*)?")
_DAY = r"\d{1,2}(JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)\d\d"
_COIN_MARGINED = tuple(
    re.compile(pattern)
    for pattern in (
        r"([A-Z0-9]+)USD_(?:PERP|\d{6})",  # Binance
        r"([A-Z0-9]+)-USD-(?:SWAP|\d{6})",  # OKX
        r"(BTC|ETH)-PERPETUAL",  # Deribit
        r"[PF]I_([A-Z]+)USD(?:_\d{6})?",  # Kraken
    )
)
# A root, a month's letter and one digit also spell shares such as ABEV3, so the root must be known.
_ROOTS = (
    "M?ES|M?NQ|M?YM|RTY|M2K|NKD|VX|M?CL|NG|RB|HO|M?GC|SIL?|HG|PL|Z[BNFTCSWLM]|UB|M?6[EJBACSN]|"
    "BTC|MBT|ETH|MET|FDAX|FESX|FGBL"
)
_CONTRACT = re.compile(
    "|".join(
        (
            r"\.?/[A-Z0-9]{1,4}\b.*|/[A-Z0-9]{5,8}(:[A-Z]+)?",  # /ES, /ESM25:XCME
            rf"([A-Z_]+:)?(({_ROOTS})[FGHJKMNQUVXZ]\d\d?|[A-Z0-9]{{1,4}}[FGHJKMNQUVXZ]20\d\d)",
            r"[A-Z0-9][A-Z]{1,2}[FGHJKMNQUVXZ]2[1-9]|[A-Z]{3,4}USD[HMUZ]\d\d",  # KCH25, BTCUSDM25
            r"[A-Z0-9]+=F|[A-Z0-9_:]+\d!|[A-Z0-9]{1,4} \d\d-\d\d",  # ES=F, ES1!, ES 06-25
            r"[A-Z0-9]+-USD[TC]-SWAP",  # OKX counts these in contracts
            rf"[A-Z0-9_/-]+[-_ ](2\d[01]\d[0-3]\d|{_DAY})([- ][\d.]+[- ][CP](-[A-Z]+)?)?",
            r"[A-Z.]+ \d\d/\d\d/\d{4} [\d.]+ [CP]",
        )
    )
)
_UNDERLYING = re.compile(
    r"(?:(?:(?P<scale>10{3,6})|(?P<kilo>k))(?=[A-Z]{2}))?(?P<name>.+?)"
    r"(?P<suffix>[-_]?PERP|-SWAP|\.P)?"
)


class Terms(NamedTuple):
    """Prices are in `quote`, and profits in `currency`. An unknown size has no multiplier."""

    base: str
    quote: str
    currency: str
    multiplier: int | None
    inverse: bool = False
    derivative: bool = True


def spelled_terms(symbol: str) -> Terms:
    upper = symbol.upper()
    if _OCC.fullmatch(upper):
        return Terms(symbol, "USD", "USD", _OPTION_SHARES)
    if found := _UNIFIED.fullmatch(upper):
        return _unified(symbol, normal_asset(found["settle"]), found["expiry"])
    for pattern in _COIN_MARGINED:
        if found := pattern.fullmatch(upper):
            base = normal_asset(found[1])
            return Terms(base, "USD", base, None, inverse=True)
    if _CONTRACT.fullmatch(upper):
        return Terms(symbol, UNKNOWN_QUOTE, UNKNOWN_QUOTE, None)
    return Terms(base_of(symbol), quote_of(symbol), quote_of(symbol), 1, derivative=False)


def _unified(symbol: str, settle: str, expiry: str | None) -> Terms:
    """Reads CCXT's BASE/QUOTE:SETTLE, which an expiry, a strike and a right may follow."""
    base, quote = base_of(symbol), quote_of(symbol)
    if settle == normal_asset(base):
        if expiry and expiry.endswith(("-C", "-P")):  # its premium is quoted in the coin
            return Terms(base, base, base, None)
        return Terms(base, quote, base, None, inverse=True)
    if settle == normal_asset(quote):
        return Terms(base, quote, quote, None if expiry else 1)
    linear = not expiry and "USD" in settle and "USD" in quote
    return Terms(base, quote, settle, 1 if linear else None)


@lru_cache(maxsize=4096)
def underlying(symbol: str) -> tuple[str, int]:
    """Gives the asset that people name for a symbol, and how many of it one unit is.

    `WBTC/USDC`, `BTC-PERP` and `BTCUSDT.P` are BTC, and `1000PEPE/USDT` is 1,000 PEPE.
    """
    base = spelled_terms(symbol).base
    if is_coin(base):
        return base, 1
    found = _UNDERLYING.fullmatch(base)
    if found is None:
        return base.upper(), 1
    name = base_of(normal_symbol(found["name"])) if found["suffix"] else found["name"]
    return unwrapped(normal_asset(name)), 1000 if found["kilo"] else int(found["scale"] or 1)
