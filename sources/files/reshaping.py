"""Rewrites the exports in which a fill is not one row, as tables in which it is."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from functools import cache
from itertools import chain, islice

from ...schemas.amounts import ZERO, plain, rounded
from ...schemas.symbols import normal_symbol
from .columns import plain_name
from .numbers import infer_decimal_mark, is_missing, to_decimal
from .options import DecimalMark
from .rows import Row, Table
from .sheet import Sheet
from .summary import BadLine, shown

_CONVERTED = re.compile(r"Converted \S+ (\w+) to (\S+) (\w+)")
_DOLLARS = ("USD", "USDC", "USDT")
_STATEMENT = (
    *("DataDiscriminator", "Currency", "Symbol", "Date/Time", "Quantity", "T. Price", "Proceeds"),
    *("Comm/Fee", "Fee currency", "Realized P/L", "TradeID"),
)


class _Cells(dict[str, str]):
    """Holds one row by the plain names of its columns."""

    line: int
    mark: Callable[[], DecimalMark]

    def number(self, name: str) -> Decimal:
        try:
            return ZERO if is_missing(self.get(name, "")) else to_decimal(self[name], self.mark())
        except ValueError as error:
            raise BadLine(self.line, f"{name}: {error}") from None


_Changed = dict[str, str | Decimal]
_Changes = Iterator[tuple[_Cells, _Changed]]
_Rows = Callable[[], Iterator[_Cells]]


def statement_trades(table: Table) -> Table:
    """Takes the trades out of an Interactive Brokers statement, which holds many tables."""
    starts = (cells[:2] for _, cells in islice(table.rows(), 3))
    if not any(start in (["Statement", "Header"], ["Trades", "Header"]) for start in starts):
        return table

    def rows() -> Iterator[Row]:
        yield 0, list(_STATEMENT)
        header: list[str] = []
        for line, cells in table.rows():
            if cells[:2] == ["Trades", "Header"]:
                header = cells
            elif cells[:2] == ["Trades", "Data"]:
                row = dict(zip(header, cells, strict=False))
                # The commission of a currency trade is in the account's own currency.
                fee = next((name for name in row if name.startswith("Comm in ")), "Comm/Fee")
                row["Comm/Fee"] = row.get(fee, "")
                row["Fee currency"] = fee[8:] or row.get("Currency", "")
                yield line, [row.get(name, "") for name in _STATEMENT]

    return replace(table, rows=rows, columns=None)


def reshaped(sheet: Sheet, given_mark: DecimalMark | None) -> Table | None:
    """Gives the table with each row changed as its layout says, or None if it stays as it is."""
    if sheet.layout.reshape is None:
        return None
    changes_of, added = _RESHAPES[sheet.layout.reshape]
    header = [*sheet.header, *(name for name in added.split() if name not in sheet.names)]
    names, prices = list(map(plain_name, header)), sheet.candidates("price", "quantity")

    @cache
    def mark() -> DecimalMark:
        cells = ((line, row[at]) for line, row in sheet.rows() for at in prices)
        return given_mark or infer_decimal_mark(cells, sheet.table.separator)

    def given() -> Iterator[_Cells]:
        for line, cells in sheet.rows():
            row = _Cells(zip(sheet.names, cells, strict=True))
            row.line, row.mark = line, mark
            yield row

    def spelled(value: str | Decimal) -> str:
        if isinstance(value, str):
            return value
        return plain(rounded(value)).replace(".", "," if mark() == "comma" else ".")

    def rows() -> Iterator[Row]:
        yield from sheet.top[: len(sheet.preamble) - 1]
        yield 0, header
        for row, changes in changes_of(given):
            yield row.line, [spelled(changes.get(name, row.get(name, ""))) for name in names]

    return replace(sheet.table, rows=rows, columns=None)


def _nested_fills(rows: _Rows) -> _Changes:
    """An order's fills stand under it, below a header of their own, and take its place."""
    order: _Cells | None = None
    header: list[str] = []
    for row in rows():
        cells = list(row.values())
        if cells[0]:
            if order is not None and not header:
                yield order, {}
            order, header = row, []
        elif order is not None and not header:
            header = list(map(plain_name, cells))
        else:
            fill = dict(zip(header, cells, strict=False))
            if order is None or not {"date", "tradingprice", "filled"} <= set(fill):
                raise BadLine(row.line, "this fill stands under no order; export the file again")
            yield row, {**order, **fill, "avgtradingprice": fill["tradingprice"]}
    if order is not None and not header:
        yield order, {}


def _conversions(rows: _Rows) -> _Changes:
    """A conversion is a sale and a purchase for the same money. Dollar coins count as dollars."""
    sales = {row["notes"] for row in rows() if _converted(row)[0] == row["asset"]}
    is_signed = any(_is_conversion(row) and "-" in row["quantitytransacted"] for row in rows())
    for row in rows():
        sold, received, bought = _converted(row)
        quote = row.get("pricecurrency") or row.get("spotpricecurrency")
        cash = _DOLLARS if quote == "USD" else (quote,)
        price = next((name for name in row if name.endswith("priceattransaction")), "")
        fee_column = "fees" if "fees" in row else "feesandorspread"
        half: _Changed = {"subtotal": "", "total": ""}
        if not _is_conversion(row) or bought == f"{sold}2" or sold == f"{bought}2":
            yield row, {}  # ETH2 is only staked ETH.
        elif not sold and is_signed:  # With no note, each coin has a row of its own.
            side = "Sell" if "-" in row["quantitytransacted"] else "Buy"
            if row["asset"] not in cash:
                yield row, half | {"transactiontype": side, fee_column: abs(row.number(fee_column))}
        elif row["asset"] == sold and received:
            worth = abs(row.number("quantitytransacted")) * row.number(price)
            fee = worth - received if bought in cash else abs(row.number(fee_column))
            if bought not in cash and not fee and row.number("total") and row.number("subtotal"):
                fee = abs(row.number("total")) - abs(row.number("subtotal"))
            half[fee_column] = fee = max(fee, ZERO)
            if sold not in cash:
                yield row, half | {"transactiontype": "Sell"}
                half[fee_column] = ZERO
            half |= {"asset": bought, "quantitytransacted": received}
            if bought not in cash:
                yield row, half | {"transactiontype": "Buy", price: (worth - fee) / received}
        elif row["notes"] not in sales:  # Else the row of the coin that was sold tells both halves.
            raise BadLine(row.line, "its note must read like 'Converted 1 ETH to 0.05 BTC'")


def _is_conversion(row: _Cells) -> bool:
    return row["transactiontype"].lower() == "convert"


def _converted(row: _Cells) -> tuple[str, Decimal, str]:
    if _is_conversion(row) and (found := _CONVERTED.match(row["notes"])):
        with suppress(ValueError):
            return found[1], to_decimal(found[2], "point"), found[3]
    return "", ZERO, ""


def _ledger_legs(rows: _Rows) -> _Changes:
    """A spot trade has a row for each of its two assets, and a contract's trade has one."""
    spot = {row["contract"] for row in rows() if _is_leg(row)}
    waiting: dict[tuple[object, ...], list[_Cells]] = defaultdict(list)
    for row in rows():
        symbol, asset = normal_symbol(row["contract"]), row["currency"]
        if not _is_leg(row):
            inverse = symbol == f"{asset}/USD"
            apart = "/" in symbol and (inverse or row["contract"] in spot)
            terms: _Changed = {
                "contract": f"{symbol}:{asset}" if apart else symbol,
                "multiplier": "1" if inverse else "",
                "walletbalance": "" if spot else row["walletbalance"],
            }
            if row["type"].lower().startswith(("settlement", "funding")):
                yield row, terms | {"type": "funding", "funding": -_ledger_fee(row)}
            else:
                yield row, terms | {"feepaid": _ledger_fee(row), "funding": ""}
            continue
        key = (symbol, row["time"], row["direction"].lower(), row.number("filledprice"))
        others = [other for other in waiting[key] if other["currency"] != asset]
        if not others:
            waiting[key].append(row)
            continue
        waiting[key].remove(others[0])
        base, quote = sorted((row, others[0]), key=lambda leg: not _is_base(leg))
        charged = quote if _ledger_fee(quote) else base
        if _ledger_fee(base) and _ledger_fee(quote):
            raise BadLine(row.line, "both rows of this trade have a fee; move it into one of them")
        pair: _Changed = {
            "contract": f"{base['currency']}/{quote['currency']}",
            "total": quote["quantity"],
        }
        pair |= {"feepaid": _ledger_fee(charged), "currency": charged["currency"]}
        yield base, pair | {"cashflow": "", "walletbalance": ""}
        if not waiting[key]:
            del waiting[key]
    for row in chain.from_iterable(waiting.values()):
        raise BadLine(row.line, "this trade lacks the row of its other asset; export all assets")


def _is_leg(row: _Cells) -> bool:
    is_trade = row["type"].lower() == "trade" and row["direction"].lower() in ("buy", "sell")
    moves_asset = abs(row.number("cashflow")) == abs(row.number("quantity")) != 0
    return is_trade and moves_asset and is_missing(row.get("action", ""))


def _is_base(leg: _Cells) -> bool:
    return (leg.number("cashflow") > 0) == (leg["direction"].lower() == "buy")


def _ledger_fee(row: _Cells) -> Decimal:
    """Some of Bybit's ledgers write a cost below zero and some above, but the change is plain."""
    return row.number("cashflow") - row.number("change")


def _fee_records(rows: _Rows) -> _Changes:
    """hummingbot writes a fee as a record, of a rate and of flat amounts."""
    for row in rows():
        text, fees = row["tradefee"][:1000], defaultdict[str, Decimal](Decimal)
        worth, asset = row.number("amount") * row.number("price"), row["quoteasset"]
        try:
            record = json.loads(text) if text.startswith('{"') else ast.literal_eval(text)
            if record.get("fee_type") == "DeductedFromReturns" and row["tradetype"] == "BUY":
                worth, asset = row.number("amount"), row["baseasset"]
            fees[asset] += worth * to_decimal(str(record["percent"]), "point")
            for flat in record["flat_fees"]:
                paid_in = str(flat.get("token") or flat["asset"])
                fees[paid_in] += to_decimal(str(flat["amount"]), "point")
        except (ValueError, SyntaxError, LookupError, TypeError, AttributeError, RecursionError):
            raise BadLine(row.line, f"the fee {shown(text)} cannot be read; correct it") from None
        paid = [(name, amount) for name, amount in fees.items() if amount] or [(asset, ZERO)]
        if len(paid) > 1:
            raise BadLine(row.line, "its fee is in several assets; convert it into one")
        yield row, {"feeasset": paid[0][0], "tradefee": paid[0][1]}


# Each is a function, and the columns that it adds.
_RESHAPES: dict[str, tuple[Callable[[_Rows], _Changes], str]] = {
    "nested fills": (_nested_fills, "fee"),
    "conversions": (_conversions, ""),
    "ledger legs": (_ledger_legs, "total multiplier"),
    "fee records": (_fee_records, "feeasset"),
}
