"""Reads the words for buying and selling."""

import re
from functools import lru_cache

from ...schemas.fields import Side

# "Long" and "Short" alone are not here: they name a position, and do not say if it grew.
_BUY = re.compile(
    r"b|bot|bought|kauf|compra|achat|买入|(?:advanced? trade |limit |market )?buy(?: to \w+)?"
    r"|open long|(?:.*: )?close short|short > long|liquidat\w+ .*short"
)
_SELL = re.compile(
    r"s|sld|sold|verkauf|venta|vente|卖出|(?:advanced? trade |limit |market )?sell(?: to \w+)?"
    r"|sell short|open short|(?:.*: )?close long|long > short|liquidat\w+ .*long"
)
_LEVERAGED = re.compile(r"long|short|to (?:open|cover)", re.IGNORECASE)


@lru_cache(maxsize=256)
def side_of(cell: str) -> Side | None:
    words = " ".join(cell[:60].lower().replace("_", " ").split())
    return "buy" if _BUY.fullmatch(words) else "sell" if _SELL.fullmatch(words) else None


def is_leveraged(cell: str) -> bool:
    """Tells whether the words come from a market in which one can sell first."""
    return _LEVERAGED.search(cell) is not None
