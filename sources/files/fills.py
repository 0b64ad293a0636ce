"""Reads tables of a trader's own trades."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from ...schemas.amounts import EXACT, ZERO, plain
from ...schemas.base import Fact
from ...schemas.errors import BadInput
from ...schemas.fields import Side
from ...schemas.instruments import Instrument
from ...schemas.symbols import UNKNOWN_QUOTE, base_of, normal_asset, normal_symbol, quote_of
from ...schemas.times import SECOND
from ...schemas.trading import Fill, Funding
from .columns import note_of
from .figures import Figure
from .fill_notes import FillNotes
from .multipliers import Multipliers
from .numbers import cell_at, is_missing
from .reading import PassOver, Reading, at_line, split_by_quote
from .repeats import whole_id
from .row_types import RowTypes, side_column
from .sides import is_leveraged
from .summary import BadLine, shown

_DEFAULT_AGENT = "me"
_TRADE_IDS_KEPT = 500_000
_FIGURES: tuple[tuple[str, Figure], ...] = (
    ("profit", "profit"),
    ("net_profit", "net_profit"),
    ("net_total", "net_proceeds"),
    ("running_total", "running_total"),
    ("balance", "balance"),
)
_TRADE_ID = re.compile(r"(?!0x|0$)[^+]{1,60}")  # not a hash, and not rounded to 1.7E+15
_UNIT = re.compile(r"(?<=[\d\s])[A-Za-z]{2,12}$")
_ASSET = re.compile(r"[A-Z][A-Z0-9]{1,11}")
_CURRENCY = re.compile(r"[A-Z]{3,5}")
_IN_CONTRACTS = re.compile(r"lots?|cont(?:racts?)?|张", re.IGNORECASE)
_OKX_CONTRACT = re.compile(r"\w+-USD[TC]?-(?:SWAP|\d{6})")
_NOT_IN_COINS = (
    "sizes are in lots or contracts, and not in the asset traded; convert them, and keep only "
    "the columns time, symbol, side, quantity, price and fee"
)


def read_fills(reading: Reading) -> Iterator[tuple[int, Fact]]:
    sheet = reading.sheet
    twice = min(sheet.names.count("time"), sheet.names.count("price")) > 1
    opens_and_closes = twice or (sheet.has("start") and sheet.has("end"))
    if sheet.has("round_trip") or opens_and_closes or sheet.has("close"):
        raise BadInput(
            "its rows are whole positions, from entry to exit; export the trade history instead, "
            "with one row for each fill"
        )
    if sheet.has("account_ledger"):
        raise BadInput(
            "this is an account's ledger, where one trade has a row for each asset; export the "
            "trade history instead, with one row for each fill"
        )
    reading.summary.spot = not sheet.has("derivative")
    rows = _FillRows(reading)
    clock = reading.clock()
    for line, cells in sheet.data_among(sheet.table_rows(), reading.summary):
        try:
            rows.check_moves_books(cells)
            time = clock.read(reading.timing.text(cells))
            for fact in rows.to_facts(line, time, cells):
                yield line, fact
            reading.summary.count_row(time, fact.__dict__["symbol"])
        except PassOver as reason:
            reading.summary.warn(f"left out: {reason}", line)
            reading.summary.left_out.append(line)
        except ValueError as error:
            raise at_line(line, error) from None
    reading.finish(clock)
    rows.check_fee_signs()


class _FillRows:
    def __init__(self, reading: Reading) -> None:
        sheet = reading.sheet
        self._reading = reading
        self._side = reading.note("side", side_column(sheet))
        self._price = reading.needed("price", sheet.column("price"))
        self._quantity = reading.needed("quantity", sheet.column("executed", "quantity"))
        self._total = reading.numeric("total", self._total_column())
        self._fee = reading.numeric("fee", sheet.column("fee"))
        self._funding, self._multiplier = (
            reading.numeric(role, sheet.column(role)) for role in ("funding", "multiplier")
        )
        self._fee_asset, self._tx, self._agent, self._currency = (
            reading.note(role, sheet.column(role))
            for role in ("fee_asset", "tx", "agent", "currency")
        )
        self._types = RowTypes(reading, self._side, self._quantity, self._price)
        stated = {figure: reading.note(role, sheet.column(role)) for role, figure in _FIGURES}
        self._stated: dict[Figure, int | None] = {**stated, "proceeds": self._total}
        self._multipliers = Multipliers(reading.summary)
        self._has_trade_ids = self._tx is not None and bool(
            re.search("trade|exec|fill|^tid", sheet.names[self._tx])
        )
        self._trade_ids: set[int] = set()
        self._unit, self._quote = sheet.column("quantity_unit"), sheet.column("quote")
        self._order = sheet.column("own")
        self._symbol_of = self._symbols()
        self._notes = FillNotes(reading)
        known, given = sheet.layout.negative_fees, reading.options.negative_fees
        # A reshaped table has the signs of its fees put right already.
        self._negative_fees = known if known and sheet.layout.reshape else given or known
        self._fee_signs: Counter[bool] = Counter()
        self._first_negative_fee: int | None = None
        self._check_columns()

    def _symbols(self) -> Callable[[list[str]], str]:
        """Bitstamp names no pair, but the units of the amount and of the rate spell it."""
        reading = self._reading
        if reading.symbol_column() is None and any(map(self._units, reading.sheet.sample)):
            return lambda cells: self._units(cells) or reading.symbols()(cells)
        return reading.symbols()

    def _units(self, cells: list[str]) -> str | None:
        base, quote = (
            found[0] if (found := _UNIT.search(cells[number])) else cell_at(cells, unit)
            for number, unit in ((self._quantity, self._unit), (self._price, self._quote))
        )
        spelled = base != quote and _ASSET.fullmatch(base) and _CURRENCY.fullmatch(quote)
        return f"{base}/{quote}" if spelled else None

    def _pair_of(self, cells: list[str]) -> str:
        """AVAXBUSD may be AVAX/BUSD or AVAXB/USD, and the units of the row's amounts tell which."""
        given = self._symbol_of(cells)
        if given.upper().endswith(("BUSD", "TUSD")):
            base = self._unit_in(cells, self._quantity) or cell_at(cells, self._unit)
            quotes = [given.upper().removeprefix(base.upper()), cell_at(cells, self._quote)]
            quotes += [self._unit_in(cells, at) for at in (self._price, self._total, self._fee)]
            quotes.append(cell_at(cells, self._fee_asset))
            given = split_by_quote(given, quotes)
        return normal_symbol(given)

    def _unit_in(self, cells: list[str], column: int | None) -> str:
        if column is None:
            return ""
        found = _UNIT.search(cells[column])
        return found[0] if found else self._headed_asset(column)

    def _total_column(self) -> int | None:
        """Amount is the total beside Executed, but the ordered quantity in a list of orders."""
        sheet = self._reading.sheet
        totals = (at for at in sheet.candidates("total") if at != self._quantity)
        return next(
            (at for at in totals if sheet.names[at] != "amount" or not sheet.has("status")), None
        )

    def _check_columns(self) -> None:
        sheet, summary = self._reading.sheet, self._reading.summary
        if self._side is None and not any("-" in v for v in sheet.values(self._quantity)):
            raise sheet.lacks("side", "no column says buy or sell")
        marks = (value for at in sheet.candidates("contracts") for value in sheet.values(at))
        in_lots = _IN_CONTRACTS.fullmatch(note_of(sheet.header[self._quantity]))
        if self._multiplier is None and (set(marks) - {"1"} or in_lots):
            raise BadInput(_NOT_IN_COINS)
        if self._fee is None:
            summary.warn("no column named fee or commission was found, so P&L leaves fees out")
        for at, name in enumerate(sheet.names):
            read = (self._fee, self._fee_asset, self._total, self._funding)
            if re.search(r"fee|commission", name) and "rate" not in name and at not in read:
                summary.warn(f"the column {shown(sheet.header[at])} is not counted as a fee")

    def to_facts(self, line: int, time: int, cells: list[str]) -> Iterator[Fact]:
        """Gives a row's fill or funding, after the facts that must come before it."""
        symbol, notes = self._pair_of(cells), self._notes.of_row(line, cells)
        agent = self._reading.options.agent or cell_at(cells, self._agent) or _DEFAULT_AGENT
        whose: dict[str, Any] = {"agent": agent, "symbol": symbol}
        whose["position_side"] = notes.pop("position_side", None)
        if self._types.is_funding(cells):
            self._state(line, cells, symbol, "balance")
            yield Funding(time=time, amount=self._funding_of(cells), **whose)
            return
        quantity = self._quantity_of(cells, symbol)
        price = self._price_of(cells, symbol)
        side = self._side_of(cells, quantity)
        fee, fee_asset = self._fee_of(line, cells, symbol)
        if fee_asset is None and side == "buy" and "spotpairs" in self._reading.sheet.names:
            fee_asset = base_of(symbol)  # Bybit charges in the asset received, and does not say so.
        if ":" in symbol or "PERP" in symbol.upper():
            self._reading.summary.spot = False
        fill = Fill(
            time=time,
            side=side,
            quantity=quantity.copy_abs(),
            price=price,
            fee=fee,
            fee_asset=fee_asset,
            tx=whole_id(cell_at(cells, self._tx)) or None,
            **whose,
            **notes,
        )
        self._check_is_new(fill, cells)
        if instrument := self._instrument_of(fill, cells):
            yield instrument
        if funding := self._number(cells, self._funding, symbol):
            yield Funding(time=time - 1, amount=funding, **whose)  # while the trade is still open
        self._state(line, cells, symbol, *self._stated)
        yield fill

    def _state(self, line: int, cells: list[str], symbol: str, *figures: Figure) -> None:
        unrealized = cell_at(cells, self._side).lower() in self._reading.sheet.layout.unrealized
        for figure in figures:
            try:
                number = self._number(cells, self._stated[figure], symbol)
            except ValueError:
                self._reading.summary.warn(f"its {figure.replace('_', ' ')} cannot be read", line)
                continue
            if number is not None and not (unrealized and figure == "profit"):
                self._reading.summary.stated[figure] = number

    def _number(self, cells: list[str], column: int | None, symbol: str = "") -> Decimal | None:
        if column is None or is_missing(cells[column]):
            return None
        return self._amount(cells, column, symbol)[0]

    def _funding_of(self, cells: list[str]) -> Decimal:
        """Gives what was received, from the first column that a payment may stand in."""
        figures: tuple[Figure, ...] = ("profit", "net_profit", "net_proceeds")
        for column in (self._funding, *(self._stated[figure] for figure in figures)):
            if amount := self._number(cells, column):
                return amount
        if fee := self._number(cells, self._fee):
            return fee if self._negative_fees == "cost" else -fee
        # Beside a price, an amount is that of the position.
        is_amount = self._reading.sheet.names[self._quantity] == "amount"
        column = self._quantity if self._total is None and is_amount else self._total
        return ZERO if self._number(cells, self._price) else self._number(cells, column) or ZERO

    def _check_is_new(self, fill: Fill, cells: list[str]) -> None:
        """Two exports may have been pasted into one. Equal fills may share any other kind of id."""
        if not (self._has_trade_ids and fill.tx and _TRADE_ID.fullmatch(fill.tx)):
            return
        order = cell_at(cells, self._order)
        trade = (fill.agent, fill.symbol, fill.side, fill.tx, order, fill.quantity, fill.price)
        if (key := hash((*trade, fill.time // SECOND))) in self._trade_ids:
            raise PassOver("an earlier row is the same fill, with the same trade id")
        if len(self._trade_ids) < _TRADE_IDS_KEPT:
            self._trade_ids.add(key)

    def check_moves_books(self, cells: list[str]) -> None:
        if not (self._types.is_funding(cells) and self._funding_of(cells)):
            self._types.check_is_fill(cells)

    def _quantity_of(self, cells: list[str], symbol: str) -> Decimal:
        quantity, unit = self._amount(cells, self._quantity, symbol)
        is_sized = unit or cell_at(cells, self._unit) or cell_at(cells, self._multiplier)
        if _OKX_CONTRACT.fullmatch(symbol) and not is_sized:
            raise ValueError(_NOT_IN_COINS)
        unit = unit or normal_asset(
            cell_at(cells, self._unit) or self._headed_asset(self._quantity)
        )
        base = base_of(symbol).upper()
        if unit and not (unit == base if "/" in symbol else base.startswith(unit)):
            raise ValueError(
                f"the quantity is in {shown(unit)} and not in the asset traded; convert it"
            )
        return quantity

    def _price_of(self, cells: list[str], symbol: str) -> Decimal:
        price, unit = self._amount(cells, self._price, symbol)
        if unit and quote_of(symbol) not in (unit, UNKNOWN_QUOTE):
            raise ValueError(f"the price is in {shown(unit)}, but the pair is {symbol}; convert it")
        return price

    def _headed_asset(self, column: int) -> str:
        note = note_of(self._reading.sheet.header[column])
        return note if _ASSET.fullmatch(note) else ""

    def _side_of(self, cells: list[str], quantity: Decimal) -> Side:
        if self._side is None:
            return "sell" if quantity < 0 else "buy"
        side = self._types.side_of(cells)
        if side is None:
            raise ValueError(f"side: {shown(cells[self._side])} is neither buy nor sell; write one")
        if side == "buy" and quantity < 0:
            raise ValueError("a buy has a negative quantity; correct its side or its sign")
        if is_leveraged(cells[self._side]):
            self._reading.summary.spot = False
        return side

    def _amount(self, cells: list[str], column: int, symbol: str) -> tuple[Decimal, str | None]:
        """Reads a number and its unit. The base is tried first, since 101INCH is ten 1INCH."""
        cell, base = cells[column], base_of(symbol).upper()
        found = _UNIT.search(cell)
        unit = base if cell.upper().endswith(base) and not base.isdigit() else found and found[0]
        if not unit or len(unit) == len(cell):
            return self._reading.amount(cell, column), None
        return self._reading.amount(cell[: -len(unit)].strip(), column), normal_asset(unit)

    def _fee_of(self, line: int, cells: list[str], symbol: str) -> tuple[Decimal, str | None]:
        if self._fee is None or is_missing(cells[self._fee]):
            return ZERO, None
        fee, unit = self._amount(cells, self._fee, symbol)
        if fee:
            self._fee_signs[fee < 0] += 1
        if fee < 0 and self._first_negative_fee is None:
            self._first_negative_fee = line
        asset = unit or cell_at(cells, self._fee_asset) or self._headed_asset(self._fee)
        if self._negative_fees == "cost":
            fee = fee.copy_negate()
        return fee, normal_asset(asset) or None

    def _instrument_of(self, fill: Fill, cells: list[str]) -> Instrument | None:
        """Also catches a sum of money that was taken for a quantity."""
        sizes, symbol, instrument = self._multipliers, fill.symbol, None
        total = self._number(cells, self._total, symbol)
        worth = EXACT.multiply(fill.quantity, fill.price)
        if symbol not in sizes.known and worth:
            size = self._number(cells, self._multiplier)
            in_coins = self._unit_in(cells, self._quantity) or cell_at(cells, self._unit)
            if size in (None, 0, 1) and total and abs(total) != fill.quantity and not in_coins:
                size = sizes.infer(symbol, worth, total, fill.fee) or size
            currency = cell_at(cells, self._currency).upper()
            instrument = sizes.instrument(fill.time, symbol, size or None, currency, fill.fee_asset)
        if total is None or self._total is None or sizes.fits(symbol, worth, total, fill.fee):
            return instrument
        header, worth = self._reading.sheet.header, worth * sizes.known.get(symbol, 1)
        quantity, price, stated = (
            shown(header[at]) for at in (self._quantity, self._price, self._total)
        )
        raise ValueError(
            f"{quantity} times {price} is {plain(worth)}, but {stated} is "
            f"{plain(total)}; correct the row, or name the right columns with --column"
        )

    def check_fee_signs(self) -> None:
        mostly_negative = self._fee_signs[True] > self._fee_signs[False]
        if mostly_negative and self._negative_fees is None:
            raise BadLine(
                self._first_negative_fee or 0,
                "most fees are negative, which some exchanges write for a cost and others for a "
                "rebate; give --negative-fees cost or --negative-fees rebate",
            )
