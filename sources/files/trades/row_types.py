"""Tells what a row in a table of fills is: a buy, a sell, funding, or nothing to book."""

import re

from ....schemas.fields import Side
from ..cells.sides import side_of
from ..summary import shown
from ..tables.reading import PassOver, Reading, Row
from ..tables.sheet import Sheet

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
    found = sheet.worded(lambda cell: side_of(sheet.layout.meaning(cell)), "side")
    return sheet.column("is_buyer") if found is None else found


class RowTypes:
    def __init__(self, reading: Reading) -> None:
        sheet = reading.sheet
        reading.use("side", side_column(sheet))
        reading.find("status", "detail")
        reading.group("types", sheet.candidates("side"))
        details = set(map(str.lower, reading.values("detail")))
        self._finest = next((word for word in _DETAILS if word in details), None)
        self._says_filled, self._has_currencies = sheet.has("executed"), sheet.has("currency")
        self._words = dict(reading.layout.words)
        if reading.columns.get("side") in sheet.candidates("is_buyer"):
            self._words |= {"true": "buy", "false": "sell"}

    def side_of(self, row: Row) -> Side | None:
        return side_of(self._meaning(row["side"]))

    def is_funding(self, row: Row) -> bool:
        return self._says(_FUNDING, row) and _has_symbol(row)

    def check_is_fill(self, row: Row) -> None:
        """Passes over a row that is none, which may have no time either."""
        if self._finest not in (None, row["detail"].lower()):
            raise PassOver("it sums up or splits up other rows")
        if self._says(_NO_TRADE, row):
            raise PassOver("a transfer or a payment is no trade; state balances as position facts")
        if self._has_currencies and not _has_symbol(row):
            raise PassOver("a row with no symbol is taken for an exchange of currencies")
        has_quantity = _NOT_ZERO.search(row["quantity"])
        is_priced = has_quantity and _NOT_ZERO.search(row["price"])
        if not is_priced and "side" in row.cells and self.side_of(row) is None:
            raise PassOver("it is neither a buy nor a sell, and lacks a quantity or a price")
        status = row["status"].lower()
        if not self._says_filled and _UNFILLED.fullmatch(status):
            raise PassOver("this order was not filled")
        if not (self._says_filled or _FILLED.fullmatch(status)):
            raise ValueError(
                f"the status {shown(status)} does not say how much was filled; "
                "export the trade history instead of the orders"
            )
        if "status" in row.cells and not has_quantity:
            raise PassOver("nothing of this order was filled")

    def _says(self, pattern: re.Pattern[str], row: Row) -> bool:
        return any(pattern.fullmatch(self._meaning(cell)) for cell in row.all("types"))

    def _meaning(self, cell: str) -> str:
        """Among a layout's words, `*` stands for any that is no side."""
        cell = cell.lower()
        return self._words.get(cell) or (cell if side_of(cell) else self._words.get("*", cell))


def _has_symbol(row: Row) -> bool:
    return "symbol" not in row.cells or bool(row["symbol"])
