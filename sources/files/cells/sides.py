"""Reads the words for buying and selling."""

import re
from functools import lru_cache

from ....schemas.fields import PositionSide, Side

# "Long" and "Short" alone are not here: they name a position, and do not say if it grew.
_BUY = re.compile(
    r"b|bot|bought|kauf|compra|achat|买入|(?:advanced? trade |limit |market )?buy(?: to \w+)?"
    r"|open long|(?:.*: )?close short|short > long|liquidat\w+ .*short"
)
_SELL = re.compile(
    r"s|sld|sold|verkauf|venta|vente|卖出|(?:advanced? trade |limit |market )?sell(?: to \w+)?"
    r"|sell short|open short|(?:.*: )?close long|long > short|liquidat\w+ .*long"
)
_WAYS = {
    **dict.fromkeys(("long", "l", "buy", "b", "close long", "exit long"), 1),
    **dict.fromkeys(("short", "s", "sell", "sell short", "close short", "exit short"), -1),
}
_HOLDING = re.compile(r"(?:.*: )?(?:open|close|liquidat\w+)(?: .*)? (long|short)")
_REMARK = re.compile(r"(long|short) \(.*\)$")
_LEVERAGED = re.compile(r"long|short|to (?:open|cover)", re.IGNORECASE)


@lru_cache(maxsize=256)
def side_of(cell: str) -> Side | None:
    words = _words(cell)
    return "buy" if _BUY.fullmatch(words) else "sell" if _SELL.fullmatch(words) else None


def way_of(cell: str) -> int | None:
    """Reads the side of a whole trade: 1 for a long, and -1 for a short."""
    return _WAYS.get(cell.lower())


@lru_cache(maxsize=256)
def position_side_of(cell: str) -> PositionSide | None:
    """Finds the holding that words such as "Close Short" name."""
    found = _HOLDING.fullmatch(_words(cell))
    return None if found is None else "long" if found[1] == "long" else "short"


def _words(cell: str) -> str:
    """Leaves out a remark, as in "Open Long (Price Improved)"."""
    return " ".join(_REMARK.sub(r"\1", cell[:60].lower().replace("_", " ")).split())


def is_leveraged(cell: str) -> bool:
    """Tells whether the words come from a market in which one can sell first."""
    return _LEVERAGED.search(cell) is not None
