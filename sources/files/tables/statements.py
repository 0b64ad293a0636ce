"""Makes one table of a statement's sections. MetaTrader's keep their shape in any language."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise

from ....schemas.contracts import FIAT
from ..cells.headings import plain_name
from ..cells.numbers import infer_decimal_mark, looks_like_number, to_decimal
from ..figures import Total
from ..formats.table import Line, Table
from ..summary import BadLine, FileSummary

_TRADES_SECTION = (
    *("DataDiscriminator", "Currency", "Symbol", "Date/Time", "Quantity", "T. Price", "Proceeds"),
    *("Comm/Fee", "Fee currency", "Realized P/L", "TradeID"),
)
_DEALS = "Time,Deal,Symbol,Type,Direction,Volume,Price,Commission,Fee,Swap,Profit,Currency"
_POSITIONS = (
    "Open time,Symbol,Type,Lots,Entry price,S/L,T/P,Close time,Exit price,Commission,Taxes,Swap,"
    "Profit,Currency"
)
# These are the columns of the open time, the symbol, the type and the lots, by version.
_PLACES = {4: (1, 4, 2, 3), 5: (0, 2, 3, 4)}
_TOTALS: dict[int, dict[str, Total]] = {
    4: {"Closed P/L:": "net_profit", "Total Trades:": "closed_trades"},
    5: {"Total Net Profit:": "net_profit"},  # Its Total Trades counts each partial exit.
}
_CURRENCY = re.compile(r"\w:\s([A-Z]{3,4})$|\d\s\(([A-Z]{3,4}),")
_DATE = re.compile(r"\d{1,4}[-./]\d\d?[-./]\d")


def one_table(table: Table, summary: FileSummary) -> Table:
    """Gives any other table back as it is."""
    is_page = table.format in ("HTML", "spreadsheet")  # A tester's report lists its inputs first.
    top = [] if table.columns else list(islice(table.lines(), 2000 if is_page else 50))
    if any(len(cells) > 2 and cells[1].lower() == "header" for _, cells in top[:3]):
        return replace(table, lines=partial(_trades_section, table))
    currency = ""
    for line, cells in top:
        if version := _version(cells, table):
            lines = partial(_positions, table, line, version, currency, summary)
            return replace(
                table, format=f"MetaTrader {version} statement, {table.format}", lines=lines
            )
        if _heads_orders(cells):
            return replace(table, lines=partial(_tester_deals, table, currency, summary))
        if found := next(filter(None, map(_CURRENCY.search, cells)), None):
            currency = found[1] or found[2]
        elif len(filled := list(filter(None, cells))) == 2 and filled[1] in FIAT:
            currency = filled[1]
    return table


def _trades_section(table: Table) -> Iterator[Line]:
    """At Interactive Brokers a line starts with its section, and says if it is a header."""
    yield 0, list(_TRADES_SECTION)
    wanted, header, fee_currency = list(map(plain_name, _TRADES_SECTION)), list[str](), ""
    for line, cells in table.lines():
        start = list(map(plain_name, cells[:2]))
        if start == ["trades", "header"]:
            # The commission of a currency trade is in the account's own currency.
            fee_currency = next((cell[8:] for cell in cells if cell.startswith("Comm in ")), "")
            header = [re.sub("^commin.*", "commfee", plain_name(cell)) for cell in cells]
        elif start == ["trades", "data"]:
            if any(cells[len(header) :]) or len(cells) < len(list(filter(None, header))):
                raise BadLine(line, "this row does not fit its header; export the statement again")
            row = dict(zip(header, cells, strict=False))
            row.setdefault("proceeds", row.get("notionalvalue", ""))  # as futures have it
            row["feecurrency"] = fee_currency or row.get("currency", "")
            yield line, [row.get(name, "") for name in wanted]


def _is_header(cells: list[str]) -> bool:
    return sum(map(bool, cells)) >= 8 and not any(map(str.isdigit, "".join(cells)))


def _version(cells: list[str], table: Table) -> int | None:
    """The closed trades are headed by Price twice, and in version 5 by Time twice."""
    width = sum(map(bool, cells))
    if width not in (13, 14) or not _is_header(cells) or cells[5] != cells[9]:
        return None
    if table.format.startswith("CSV") and plain_name(cells[width - 1]) != "profit":
        return None  # Somebody has added columns, so only the headings tell what they hold.
    return 5 if cells[0] == cells[8] else 4 if plain_name(cells[6]) == "sl" else None


def _heads_orders(cells: list[str]) -> bool:
    """Version 5's tester lists no positions, but orders and then deals."""
    names = list(map(plain_name, cells[:10])) if len(cells) > 10 and _is_header(cells) else []
    return [name for name in names if name][6:8] == ["sl", "tp"] and names[0] != ""


def _tester_deals(table: Table, currency: str, summary: FileSummary) -> Iterator[Line]:
    yield 0, _DEALS.split(",")
    width = 0
    for line, cells in table.lines():
        if _is_header(cells):
            width = sum(map(bool, cells))
        elif width in (13, 14) and _DATE.match(cells[0]) and len(cells) >= width - 1:
            commission, *fee, swap, profit = cells[8 : width - 2]
            yield line, [*cells[:7], commission, "".join(fee), swap, profit, currency]
        else:
            _note_totals(cells, 5, summary)


def _positions(
    table: Table, start: int, version: int, currency: str, summary: FileSummary
) -> Iterator[Line]:
    yield start, _POSITIONS.split(",")
    rows = (row for row in table.lines() if row[0] >= start)
    closed = section = [cell for cell in next(rows)[1] if cell]
    for line, given in rows:
        cells = given + [""] * (len(section) - len(given))
        time, symbol, kind, lots = (cells[at] for at in _PLACES[version])
        is_order = kind.lower().startswith(("buy", "sell"))
        symbol = symbol.upper() if symbol.islower() else symbol
        if _is_header(given):
            section = given
        elif not (is_order or (_DATE.match(time) and kind)):
            _note_totals(cells, version, summary)
        elif closed[-1] not in section:
            continue  # These orders are working, or have become the positions above.
        elif not is_order:
            yield line, [time, "", kind, *[""] * 9, cells[section.index(closed[-1])], currency]
        elif section[: len(closed)] == closed:
            commission, *taxes, swap, profit = cells[10 : len(closed)]
            money = [commission, "".join(taxes), swap, profit, currency]
            yield line, [time, symbol, kind, lots, *cells[5:10], *money]
        elif section[6] == closed[6]:
            yield line, [time, symbol, kind, lots, *cells[5:8], *[""] * 6, currency]


def _note_totals(cells: list[str], version: int, summary: FileSummary) -> None:
    for label, figure in pairwise(filter(None, cells)):
        if label in _TOTALS[version] and looks_like_number(figure):
            mark = infer_decimal_mark([(0, figure)], None)
            summary.totals[_TOTALS[version][label]] = to_decimal(figure, mark)
