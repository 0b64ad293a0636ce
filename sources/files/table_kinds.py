"""Tells what a table holds from its columns, and reads it as that."""

from collections.abc import Iterator, Sequence

from ...schemas.base import Fact
from ...schemas.errors import BadInput
from ..fear_greed import fear_greed
from .bar_store import Bars
from .columns import plain_name
from .fills import read_fills
from .metatrader import flattened
from .options import Options
from .reading import Reading
from .reshaping import reshaped, statement_trades
from .row_types import side_column
from .rows import Table
from .sheet import Sheet, find_sheet
from .summary import FileKind, FileSummary, shown
from .ticks import read_ticks
from .timing import Timing, find_timing
from .trade_tables import as_trade_table, read_trades


def read_table(
    table: Table, names: Sequence[str], options: Options, summary: FileSummary
) -> Iterator[tuple[int, Fact]] | Bars:
    summary.line_word = table.line_word
    table = flattened(table, summary)
    sheet = find_sheet(statement_trades(table), dict(options.columns))
    if plain := reshaped(sheet, options.decimal):
        sheet = find_sheet(plain, sheet.given)
    for role, heading in options.columns:
        if plain_name(heading) not in sheet.names:
            summary.warn(f"--column {role} is not used, since no column is named {shown(heading)}")
    summary.format = table.format + (", no header" if sheet.guessed else "")
    if above := len(sheet.preamble) - (not sheet.guessed):
        summary.format += f", {above} title row{'s' * (above > 1)}"
    if next(sheet.rows(), None) is None:
        raise BadInput("it has a header but no rows; export a span of time that has some")
    if trades := as_trade_table(sheet):
        return read_trades(trades, names, options, summary)
    start, time, end = (find_timing(sheet, role) for role in ("start", "time", "end"))
    timing = start or time or end or _unreadable_timing(sheet)
    summary.kind = _kind(sheet, timing, options, summary)
    if summary.kind != "bars":
        timing = time or timing
    reading = Reading(sheet, timing, names, options, summary)
    if summary.kind == "bars":
        from .bars import BarTable  # pyarrow is slow to import

        return BarTable(reading, end).batches
    readers = {"ticks": read_ticks, "fills": read_fills, "observations": _read_index}
    return readers[summary.kind](reading)


def _unreadable_timing(sheet: Sheet) -> Timing:
    """Picks the column that ought to hold the time, so that its first bad cell is named."""
    column = sheet.column("start", "time", "end")
    if column is None:
        raise sheet.lacks("time", "no column gives the time")
    if any("e+" in value.lower() for value in sheet.values(column)):
        raise BadInput(
            f"a spreadsheet has rounded the times to values like {shown(sheet.values(column)[0])}; "
            "use the file as it was exported"
        )
    return Timing(column)


def _kind(sheet: Sheet, timing: Timing, options: Options, summary: FileSummary) -> FileKind:
    if (sheet.has("index") and not sheet.has("close")) or (
        sheet.has("mood") and "value" in sheet.names
    ):
        return "observations"
    if sheet.has("high") and sheet.has("low"):
        return "bars"
    if side_column(sheet) is not None or sheet.has("fee") or sheet.has("round_trip"):
        return options.kind or _whose_trades(sheet, options, summary)
    if sheet.has("close") or sheet.has("open"):
        return "bars"
    if not (sheet.has("price") or (sheet.has("bid") and sheet.has("ask"))):
        raise sheet.lacks("price", "no column gives a price")
    # A price with only a date is that day's close, and is not known before the day ends.
    daily = sheet.has("price") and timing.whole_days(sheet) and not sheet.guessed
    return options.kind or ("bars" if daily and len(set(timing.sample(sheet))) > 1 else "ticks")


def _whose_trades(sheet: Sheet, options: Options, summary: FileSummary) -> FileKind:
    """Public trades have a side too, but only one's own have a fee, an order or a profit."""
    if any(map(sheet.has, ("fee", "own", "derivative", "agent", "status", "round_trip"))):
        return "fills"
    if sheet.has("tape"):
        return "ticks"
    if sheet.has("symbol") or options.agent:
        summary.warn("read as your own trades; if they are the market's, give --kind ticks")
        return "fills"
    summary.warn("read as the market's trades; if they are your own, give --kind fills")
    return "ticks"


def _read_index(reading: Reading) -> Iterator[tuple[int, Fact]]:
    sheet = reading.sheet
    named = sheet.column("index")
    column = reading.needed("index", sheet.names.index("value") if named is None else named)
    mood = sheet.column("mood")

    def to_observation(line: int, time: int, cells: list[str]) -> Fact:
        label = "" if mood is None else cells[mood][:20]
        return fear_greed(time, reading.number(cells, column), label)

    return reading.facts(to_observation)
