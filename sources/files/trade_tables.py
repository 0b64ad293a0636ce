"""Tells a table with a row for each trade, and finds the times of its entries and exits."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ...schemas.base import Fact
from ...schemas.errors import BadInput
from .moments import guess_moment
from .options import Options
from .reading import Reading
from .rows import Row
from .sheet import Sheet, find_sheet
from .summary import BadLine, FileSummary
from .timing import Timing, find_timing
from .trade_facts import trade_facts
from .trade_rows import CURRENCIES, TradeRows, way_column

_UNIT_LAST = re.compile(r"(.+) ([A-Za-z]{3,5})")
_LEG = re.compile(r"(entry|exit) (long|short)", re.IGNORECASE)
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(?::[\d.]+)?(?: ?[ap]m)?", re.IGNORECASE)
_PRICE_LIKE = re.compile(r"price|px|rate$")


def as_trade_table(given: Sheet) -> Sheet | None:
    """Gives the sheet with one row for each trade, or None if it holds something else."""
    if given.guessed or (given.has("high") and given.has("low")):
        return None
    sheet = replace(given, header=list(map(_with_unit_as_note, given.header)))
    kind, number = sheet.column("side"), sheet.column("trade_number")
    if kind is not None and number is not None and any(map(_LEG.fullmatch, sheet.values(kind))):
        if not sheet.has("price"):
            raise sheet.lacks("price", "no column gives the price")
        table = replace(sheet.table, rows=partial(_joined_legs, sheet, kind, number), columns=None)
        return find_sheet(table, sheet.given)
    has_result = sheet.has("trade_pnl")
    if sheet.has("entry_price") and sheet.has("exit_price"):
        is_trade = has_result or sheet.has("round_trip") or way_column(sheet) is not None
        return sheet if is_trade else None
    has_prices = any(map(sheet.has, ("price", "close"))) or any(
        map(_PRICE_LIKE.search, sheet.names)
    )
    return sheet if has_result and not has_prices else None


def _with_unit_as_note(heading: str) -> str:
    found = _UNIT_LAST.fullmatch(heading)
    is_unit = found and found[2].upper() in CURRENCIES
    return f"{found[1]} ({found[2].upper()})" if found and is_unit else heading


def _joined_legs(sheet: Sheet, kind: int, number: int) -> Iterator[Row]:
    """TradingView gives a trade's entry and its exit a row each, and the exit's has the result."""
    legs = [sheet.column(role) for role in ("time", "price")]
    legs.append(sheet.names.index("signal") if "signal" in sheet.names else None)
    kept = [at for at in range(len(sheet.header)) if at not in legs]
    ends = ["Entry time", "Entry price", "Tag", "Exit time", "Exit price", "Exit reason", "Status"]
    yield 0, ends + [sheet.header[at] for at in kept]
    waiting: dict[str, Row] = {}
    for line, cells in sheet.rows():
        if cells[number] not in waiting:
            waiting[cells[number]] = line, cells
            continue
        entry, exit = sorted((waiting.pop(cells[number])[1], cells), key=lambda r: r[kind].lower())
        if (entry[kind].lower(), exit[kind].lower()[:4]) != (
            "entry" + exit[kind].lower()[4:],
            "exit",
        ):
            raise BadLine(line, "a trade needs one entry and one exit; export the list again")
        both = ["" if at is None else row[at] for row in (entry, exit) for at in legs]
        status = "open" if "Open" in both[3:] else ""
        yield line, [*both, status, *(exit[at] or entry[at] for at in kept)]
    for line, cells in waiting.values():
        if not cells[kind].lower().startswith("entry"):
            raise BadLine(line, "this exit has no entry; export the list again")
        yield line, [*[""] * 6, "open", *(cells[at] for at in kept)]


def read_trades(
    sheet: Sheet, names: Sequence[str], options: Options, summary: FileSummary
) -> Iterator[tuple[int, Fact]]:
    summary.kind = "trades"
    summary.format += f", {sheet.layout.name}" * (sheet.layout.name not in summary.format)
    general = find_timing(sheet, "time")
    entries, exits = (_timing(sheet, role, general) for role in ("entry_time", "exit_time"))
    if exits is None and entries is None:
        exits = general
    elif exits is not None and entries is None and general and general.column != exits.column:
        entries = general
    if exits is None:
        raise BadInput("no column gives the time of the exit; name it with --column exit_time=NAME")
    if entries is None or sheet.layout.late_entries:
        summary.warn(
            "it does not say when its trades began, so each is entered at or near its exit. Their "
            "P&L is right, but what the veto makes of them proves nothing; fills would tell it more"
        )
    reading = Reading(sheet, exits, names, options, summary)
    return trade_facts(reading, TradeRows(reading, entries))


def _timing(sheet: Sheet, role: str, general: Timing | None) -> Timing | None:
    """A journal may part a date from its time of day, and give one date for entry and exit."""
    columns = [(at, sheet.values(at)) for at in sheet.candidates(role)]
    clock = next((at for at, cells in columns if any(map(_TIME_OF_DAY.fullmatch, cells))), None)
    dated = (at for at, cells in columns if at != clock and any(map(guess_moment, cells)))
    date = next(dated, general.column if general and clock is not None else None)
    return None if date is None else Timing(date, clock)
