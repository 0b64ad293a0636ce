"""Reads the cells of a table whose rows are whole trades, from entry to exit."""

import re
from collections.abc import Iterator
from decimal import Decimal

from ...schemas import times
from ...schemas.accounts import Transfer
from ...schemas.amounts import ZERO
from ...schemas.contracts import FIAT
from ...schemas.symbols import UNKNOWN_QUOTE, base_of, normal_symbol, quote_of
from .columns import note_of
from .fill_notes import FillNotes
from .numbers import is_missing
from .reading import PassOver, Reading, at_line
from .sheet import Sheet
from .summary import BadLine, shown
from .timing import Timing
from .trade_terms import ClosedTrade

CURRENCIES = FIAT | {"USDT", "USDC", "BUSD", "FDUSD", "BTC", "ETH"}

_WAYS = {
    **dict.fromkeys(("long", "l", "buy", "b", "close long", "exit long"), 1),
    **dict.fromkeys(("short", "s", "sell", "sell short", "close short", "exit short"), -1),
}
_TRANSFER = re.compile(r"balance|deposit|withdraw(?:al)?|transfer")
_UNFILLED = re.compile(r"(?:buy|sell) (?:limit|stop).*|cancell?ed|expired|rejected|pending")
_SIGNS = {"$": "USD", "€": "EUR", "£": "GBP", "₹": "INR"}
_UNIT = re.compile(r"(?<=\d) ?[A-Z]{3,5}$")
_OPEN = "this trade is still open; ingest the file again once it has closed"
_FIGURES = ("running_total", "balance")


def way_column(sheet: Sheet) -> int | None:
    words = sheet.layout.words
    columns = sheet.candidates("side", "trade_side")
    worded = (
        at
        for at in columns
        if any(words.get(cell, cell) in _WAYS for cell in map(str.lower, sheet.values(at)))
    )
    return next(
        worded, next((at for at in columns if sheet.names[at] in ("side", "direction")), None)
    )


class TradeRows:
    """The reading's own timing is that of the exits."""

    def __init__(self, reading: Reading, entries: Timing | None) -> None:
        sheet = reading.sheet
        self._reading, self._entries = reading, entries
        self._symbol_of, self._notes = reading.symbols(), FillNotes(reading)
        self._way = reading.note("side", way_column(sheet))
        self._types = sheet.candidates("side", "status")
        self._agent = reading.note("agent", sheet.column("agent"))
        self._currency = reading.note("currency", sheet.column("currency", "trade_currency"))
        self._setup = sheet.column("trade_tags")
        sizes = sheet.candidates("quantity", "executed", "trade_size")
        sizes = [at for at in sizes if at != reading.symbol_column() and not _is_money(sheet, at)]
        self._columns = {"quantity": reading.numeric("quantity", next(iter(sizes), None))}
        for role in ("entry_price", "exit_price", "trade_pnl", "multiplier", *_FIGURES):
            self._columns[role] = reading.numeric(role, sheet.column(role))
        self._columns["take_profit"] = sheet.column("take_profit")
        self._fees = sheet.candidates("fee", "trade_fee")
        self._funding = sheet.candidates("funding", "trade_funding")
        for at in self._fees + self._funding:
            reading.numeric(sheet.names[at], at)
        reading.note("entry_time", entries.column if entries else None)
        self.entry_clock, self.exit_clock = reading.clock(), reading.clock()
        self._by_day = reading.timing.whole_days(sheet)
        self._signed = self._way is None and self._says_shorts()

    def _says_shorts(self) -> bool:
        sheet, column = self._reading.sheet, self._columns["quantity"]
        return column is not None and any("-" in cells[column] for _, cells in sheet.rows())

    def read(self) -> Iterator[tuple[int, ClosedTrade | Transfer]]:
        sheet, summary = self._reading.sheet, self._reading.summary
        for line, cells in sheet.data_among(sheet.table_rows(), summary):
            try:
                yield line, self._of_row(line, cells)
            except PassOver as reason:
                summary.warn(f"left out: {reason}", line)
            except ValueError as error:
                raise at_line(line, error) from None

    def _of_row(self, line: int, cells: list[str]) -> ClosedTrade | Transfer:
        types = [cells[at].lower() for at in self._types]
        agent = self._reading.options.agent or _cell(cells, self._agent) or "me"
        if any(map(_UNFILLED.fullmatch, types)):
            raise PassOver("this order was not filled")
        if kind := next(filter(_TRANSFER.fullmatch, types), None):
            return self._transfer(cells, kind, agent)
        if "open" in types:
            raise PassOver(_OPEN)
        number = {role: self._number(cells, self._columns[role]) for role in ("entry_price",)}
        way = self._way_of(cells, has_price=bool(number["entry_price"]))
        ended = _cell(cells, self._reading.timing.column)
        number |= {
            role: self._number(cells, self._columns[role]) for role in ("exit_price", "trade_pnl")
        }
        has_result = number["exit_price"] or number["trade_pnl"] is not None
        if not has_result or not (ended or number["exit_price"]):
            raise PassOver(_OPEN if number["entry_price"] else "it states no trade")
        quantity = self._number(cells, self._columns["quantity"])
        opened_at, closed_at = self._times(cells)
        trade = ClosedTrade(
            *(line, self._symbol(cells), opened_at, closed_at),
            way=way or (-1 if quantity and quantity < 0 else 1),
            quantity=quantity and abs(quantity),
            entry_price=number["entry_price"] or None,
            exit_price=number["exit_price"],
            pnl=number["trade_pnl"],
            fee=sum((self._number(cells, at) or ZERO for at in self._fees), ZERO),
            funding=sum((self._number(cells, at) or ZERO for at in self._funding), ZERO),
            multiplier=self._number(cells, self._columns["multiplier"]) or None,
            currency=self._currency_of(cells),
            agent=agent,
        )
        if not (way or self._signed) and trade.move < 0 < (trade.pnl or ZERO):
            cause = "it gained as its price fell, and no column says long or short"
            raise BadLine(line, f"{cause}; name one with --column side=NAME")
        for figure in _FIGURES:
            if (stated := self._number(cells, self._columns[figure])) is not None:
                trade.figures[figure] = stated
        self._add_notes(trade, cells)
        return trade

    def _way_of(self, cells: list[str], has_price: bool) -> int | None:
        if self._way is None:
            return None
        word = cells[self._way].lower()
        way = _WAYS.get(self._reading.sheet.layout.words.get(word, word))
        if way is None and has_price:
            raise ValueError(f"side: {shown(word)} is neither long nor short; write one")
        if way is None:
            raise PassOver(f"a row of the type {shown(word)} moves no position")
        return way

    def _times(self, cells: list[str]) -> tuple[int, int]:
        exits, entries = self._reading.timing, self._entries
        closed_at = self.exit_clock.read(exits.text(cells))
        opened_at = self.entry_clock.read(entries.text(cells)) if entries else closed_at
        if self._by_day:  # The result is not known before its day ends.
            closed_at += times.DAY - times.SECOND
        elif entries and entries.column == exits.column and closed_at < opened_at:
            closed_at += times.DAY  # One date serves both times of day.
        if closed_at < opened_at:
            raise ValueError("its exit comes before its entry; correct the row, or check --dates")
        return opened_at, closed_at

    def _symbol(self, cells: list[str]) -> str:
        symbol = normal_symbol(self._symbol_of(cells))
        is_inverse = quote_of(symbol) == self._reading.sheet.layout.inverse_quote
        return f"{symbol}:{base_of(symbol)}" if is_inverse and ":" not in symbol else symbol

    def _transfer(self, cells: list[str], kind: str, agent: str) -> Transfer:
        amounts = (self._number(cells, self._columns[role]) for role in ("trade_pnl", "quantity"))
        if not (amount := next(filter(None, amounts), None)):
            raise PassOver("this transfer states no amount")
        timing = self._reading.timing
        if self._entries and _cell(cells, self._entries.column):
            timing = self._entries
        return Transfer(
            time=self.entry_clock.read(timing.text(cells)),
            agent=agent,
            asset=self._currency_of(cells) or UNKNOWN_QUOTE,
            amount=-abs(amount) if kind.startswith("withdraw") else amount,
        )

    def _currency_of(self, cells: list[str]) -> str | None:
        column = self._columns["trade_pnl"]
        if column is None:
            return _cell(cells, self._currency) or None
        unit, note = _UNIT.search(cells[column]), note_of(self._reading.sheet.header[column])
        named = (unit[0].strip() if unit else "", note, _cell(cells, self._currency).upper())
        if currency := next((n for n in named if re.fullmatch("[A-Z]{3,5}", n)), None):
            return currency
        sign = next((name for sign, name in _SIGNS.items() if sign in cells[column] + note), None)
        # People write $ for any dollar, and for the coins that stand for one.
        return None if sign == "USD" and "USD" in quote_of(self._symbol_or_none(cells)) else sign

    def _symbol_or_none(self, cells: list[str]) -> str:
        try:
            return self._symbol(cells)
        except ValueError:
            return ""

    def _add_notes(self, trade: ClosedTrade, cells: list[str]) -> None:
        notes = trade.notes = self._notes.of_row(trade.line, cells)
        if "tags" not in notes and (setup := _cell(cells, self._setup)).isprintable() and setup:
            notes["tags"] = [setup[:100]]
        if reason := notes.get("reason"):
            notes["reason"] = self._reading.sheet.layout.words.get(reason.lower(), reason) or None
        if trade.entry_price is None or trade.exit_price is None:
            return
        stop, entry, exit = (
            notes.get("stop_loss"),
            float(trade.entry_price),
            float(trade.exit_price),
        )
        if not reason and stop and trade.way * (exit - stop) <= 0:
            notes["reason"] = "stop_loss"
        elif not reason and self._met_target(trade, cells):
            notes["reason"] = "take_profit"
        if stop and trade.way * (entry - stop) <= 0:  # It was moved there after the entry.
            del notes["stop_loss"]

    def _met_target(self, trade: ClosedTrade, cells: list[str]) -> bool:
        try:
            target = self._number(cells, self._columns["take_profit"])
        except ValueError:  # Journals write "2R" or "VWAP" there too.
            return False
        if not (target and trade.entry_price and trade.exit_price):
            return False
        return 0 < trade.way * (target - trade.entry_price) <= trade.move

    def _number(self, cells: list[str], column: int | None) -> Decimal | None:
        if column is None or is_missing(cells[column]):
            return None
        return self._reading.amount(_UNIT.sub("", cells[column]), column)


def _is_money(sheet: Sheet, column: int) -> bool:
    """Tells a size that is given as a sum of money, which is no quantity."""
    note = note_of(sheet.header[column])
    texts = note + "".join(sheet.values(column))
    return note in CURRENCIES - {"BTC", "ETH"} | {"value"} or any(sign in texts for sign in _SIGNS)


def _cell(cells: list[str], column: int | None) -> str:
    return "" if column is None or is_missing(cells[column]) else cells[column]
