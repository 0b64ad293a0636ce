"""Tells what a row in a table of fills is: a buy, a sell, funding, or nothing to book."""

import re

from ...schemas.fields import Side
from .numbers import cell_at
from .reading import PassOver, Reading
from .sheet import Sheet
from .sides import side_of
from .summary import shown

_DETAILS = ("execution", "order", "trade")  # the finest first
_FILLED = re.compile(r"filled|fully filled|done|closed|completed?|executed|deal|success\w*|ok|")
_UNFILLED = re.compile(r"cancell?ed|rejected|expired|failed|new|open|pending")
_NO_TRADE = re.compile(
    r"(?:[a-z]+ ){0,2}(?:deposit|withdraw|send|receive|transfer|funding|(?:un)?staking|reward"
    r"|interest|dividend|airdrop|settlement|income|rebate|bonus)[a-z _]*"
)
_FUNDING = re.compile(r"funding(?:[ _](?:fee|payment|rate))?")
_NOT_ZERO = re.compile("[1-9]")


def side_column(sheet: Sheet) -> int | None:
    """A column headed Type may hold buy and sell, or limit and market: the values tell."""
    columns = sheet.candidates("side")
    worded = (at for at in columns if any(map(side_of, sheet.values(at))))
    named = (at for at in columns if sheet.names[at] in ("side", "dir", "direction"))
    return next(worded, next(named, sheet.column("is_buyer")))


class RowTypes:
    def __init__(self, reading: Reading, side: int | None, quantity: int, price: int) -> None:
        sheet = reading.sheet
        self._side, self._quantity, self._price = side, quantity, price
        self._types, self._words = sheet.candidates("side"), sheet.layout.words
        self._is_buyer, self._symbol = sheet.column("is_buyer"), reading.symbol_column()
        self._status = reading.note("status", sheet.column("status"))
        self._detail = reading.note("detail", sheet.column("detail"))
        details = {cell_at(cells, self._detail).lower() for cells in sheet.sample}
        self._finest = next((word for word in _DETAILS if word in details), None)
        self._says_filled, self._has_currencies = sheet.has("executed"), sheet.has("currency")

    def side_of(self, cells: list[str]) -> Side | None:
        cell = cell_at(cells, self._side)
        if self._side == self._is_buyer:
            cell = {"true": "buy", "false": "sell"}.get(cell.lower(), cell)
        return side_of(self._translated(cell))

    def is_funding(self, cells: list[str]) -> bool:
        return self._says(_FUNDING, cells) and self._has_symbol(cells)

    def check_is_fill(self, cells: list[str]) -> None:
        """Passes over a row that is none, which may have no time either."""
        if self._finest not in (None, cell_at(cells, self._detail).lower()):
            raise PassOver("it sums up or splits up other rows")
        if self._says(_NO_TRADE, cells):
            raise PassOver("a transfer or a payment is no trade; state balances as position facts")
        if self._has_currencies and not self._has_symbol(cells):
            raise PassOver("a row with no symbol is taken for an exchange of currencies")
        has_quantity = _NOT_ZERO.search(cells[self._quantity])
        is_priced = has_quantity and _NOT_ZERO.search(cells[self._price])
        if not is_priced and self._side is not None and self.side_of(cells) is None:
            raise PassOver("it is neither a buy nor a sell, and lacks a quantity or a price")
        status = cell_at(cells, self._status).lower()
        if not self._says_filled and _UNFILLED.fullmatch(status):
            raise PassOver("this order was not filled")
        if not (self._says_filled or _FILLED.fullmatch(status)):
            raise ValueError(
                f"the status {shown(status)} does not say how much was filled; "
                "export the trade history instead of the orders"
            )
        if self._status is not None and not has_quantity:
            raise PassOver("nothing of this order was filled")

    def _has_symbol(self, cells: list[str]) -> bool:
        return self._symbol is None or bool(cell_at(cells, self._symbol))

    def _says(self, pattern: re.Pattern[str], cells: list[str]) -> bool:
        return any(pattern.fullmatch(self._translated(cells[at])) for at in self._types)

    def _translated(self, cell: str) -> str:
        cell = cell.lower()
        return self._words.get(cell) or (cell if side_of(cell) else self._words.get("*", cell))
