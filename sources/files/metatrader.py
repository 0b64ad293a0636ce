"""Makes one table of a MetaTrader statement's sections. They keep their shape in any language."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise

from .columns import plain_name
from .figures import Total
from .numbers import infer_decimal_mark, looks_like_number, to_decimal
from .rows import Row, Table
from .summary import FileSummary

_HEADER = (
    "Open time,Symbol,Type,Lots,Entry price,S/L,T/P,Close time,Exit price,Commission,Taxes,Swap,"
    "Profit,Currency"
)
# These are the columns of the open time, the symbol, the type and the lots, by version.
_PLACES = {4: (1, 4, 2, 3), 5: (0, 2, 3, 4)}
_TOTALS: dict[int, dict[str, Total]] = {
    4: {"Closed P/L:": "net_profit", "Total Trades:": "closed_trades"},
    5: {"Total Net Profit:": "net_profit"},  # Its Total Trades counts each partial exit.
}
_TITLE_ROWS = 50
_CURRENCY = re.compile(r"\w: ([A-Z]{3,4})$|\d \(([A-Z]{3,4}),")
_DATE = re.compile(r"\d{1,4}[-./]\d\d?[-./]\d")


def flattened(table: Table, summary: FileSummary) -> Table:
    """Gives any other table back as it is."""
    currency = ""
    for line, cells in islice(table.rows(), _TITLE_ROWS) if table.columns is None else ():
        if version := _version(cells, table):
            rows = partial(_rows, table, line, version, currency, summary)
            return replace(
                table, format=f"MetaTrader {version} statement, {table.format}", rows=rows
            )
        if found := next(filter(None, map(_CURRENCY.search, cells)), None):
            currency = found[1] or found[2]
    return table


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


def _rows(
    table: Table, start: int, version: int, currency: str, summary: FileSummary
) -> Iterator[Row]:
    yield start, _HEADER.split(",")
    rows = (row for row in table.rows() if row[0] >= start)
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
