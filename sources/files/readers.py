"""Tells from its content what a file is and what it holds, and hands it to its reader."""

import re

from ...schemas.errors import BadInput
from .cells.headings import plain_name
from .fact_lines import read_fact_lines
from .figures import Facts
from .formats.delimited import delimited_table
from .formats.html_rows import html_table
from .formats.inputs import HEAD_BYTES, Input, is_backtest_result
from .formats.json_rows import json_table
from .formats.table import Table
from .formats.text import open_text
from .freqtrade.backtest import read_backtest_result
from .freqtrade.database import read_database
from .market.bar_store import Bars
from .market.ticks import read_index, read_ticks
from .options import Options
from .replies import Replies, holds_replies
from .summary import FileKind, FileSummary, shown
from .tables.reading import Reading
from .tables.sheet import Sheet, find_sheet
from .tables.statements import one_table
from .tables.time_columns import TimeColumn, find_time_column, unreadable_time_column
from .trades.closed import as_trade_table, read_trades
from .trades.fills import read_fills
from .trades.row_types import side_column

_COLUMNAR = {b"PAR1": "Parquet", b"ARROW1": "Feather"}
_SQLITE = b"SQLite format 3\0"
_HTML = re.compile(r"<(?:!doctype|!--|\?xml|html|head|meta|body|div|style|table)\b", re.IGNORECASE)
_JSON_START = re.compile(r'\{|\[\s*(?:[\[\]{"\d]|$)')
# Not a row: pandas' default, one object with an object for each column.
_ROW_TO_A_LINE = re.compile(r'\[[^\[\]{}]+\]|\{(?!"[^"]*":\s*\{"\d)[^\[\]]*\}')
_BAR_ROW = re.compile(r'"(?:close|c)"\s*:|^\[(?:[^,]*,){4}', re.IGNORECASE)
_FACT_DOCUMENT = re.compile(r'(?:\[\s*\{|\{\s*\n)[^{}]*"kind"\s*:')
_ROW_READERS = {"ticks": read_ticks, "fills": read_fills, "observations": read_index}


def read_file(source: Input, options: Options, summary: FileSummary) -> Facts | Bars | Replies:
    """Gives a file's bars or its facts. `summary` is complete at their end."""
    magic = source.head(len(_SQLITE))
    if magic == _SQLITE:
        return read_database(source, options, summary)
    if source.is_sheet:
        return _read_table(delimited_table(source), options, summary)
    for start, format in _COLUMNAR.items():
        if magic.startswith(start):
            from .formats.columnar import columnar_table  # pyarrow is slow to import

            return _read_table(columnar_table(source, format), options, summary)
    with open_text(source) as text:
        head = text.read(HEAD_BYTES).lstrip("\ufeff").lstrip()
    if "\0" in head[:400]:
        raise BadInput(
            "this is not text, a spreadsheet, Parquet, Feather, gzip or zip; "
            "export the data as CSV in UTF-8"
        )
    if _HTML.match(head):
        return _read_table(html_table(source), options, summary)
    if is_backtest_result(head):
        return read_backtest_result(source, options, summary)
    if holds_replies(head):
        return Replies(source, options, summary)
    if _FACT_DOCUMENT.match(head):
        raise BadInput(
            "facts go one to a line, with no array around them; `jq -c` rewrites them so"
        )
    if _holds_facts(head, source):
        return read_fact_lines(source, options, summary)
    return _read_table(_text_table(head, source), options, summary)


def _holds_facts(head: str, source: Input) -> bool:
    """Damaged facts count too, so that the fault is told as one of a fact, with its line."""
    lines = head.split("\n", 100)[:100]
    if any(line.startswith("{") and '"kind"' in line for line in lines):
        return True
    first = lines[0].strip()
    if _ROW_TO_A_LINE.fullmatch(first):
        return not _BAR_ROW.search(first)
    if source.path == "-":
        return not re.match(r"\[|[^{].*[,;\t]", first)
    return any(name.lower().endswith((".jsonl", ".ndjson")) for name in source.names)


def _text_table(head: str, source: Input) -> Table:
    if not head:
        raise BadInput("it is empty; export it again")
    if not _JSON_START.match(head):
        return delimited_table(source)
    first = head.partition("\n")[0].strip()
    return json_table(source, one_to_a_line=bool(_ROW_TO_A_LINE.fullmatch(first)))


def _read_table(table: Table, options: Options, summary: FileSummary) -> Facts | Bars:
    summary.line_word = table.line_word
    sheet = find_sheet(one_table(table, summary), dict(options.columns))
    for role, heading in options.columns:
        if plain_name(heading) not in sheet.names:
            summary.warn(f"--column {role} is not used, since no column is named {shown(heading)}")
    summary.format = sheet.table.format + (", no header" if sheet.guessed else "")
    if above := len(sheet.preamble) - (not sheet.guessed):
        summary.format += f", {above} title row{'s' * (above > 1)}"
    if next(sheet.data(), None) is None:
        raise BadInput("it has a header but no rows; export a span of time that has some")
    if trades := as_trade_table(sheet):
        return read_trades(trades, options, summary)
    start, time, end = (find_time_column(sheet, role) for role in ("start", "time", "end"))
    first = start or time or end or unreadable_time_column(sheet)
    summary.kind = _kind(sheet, first, options, summary)
    if summary.kind == "bars":
        from .market.bars import BarTable  # pyarrow is slow to import

        return BarTable(Reading(sheet, first, options, summary), end).batches
    return _ROW_READERS[summary.kind](Reading(sheet, time or first, options, summary))


def _kind(sheet: Sheet, time: TimeColumn, options: Options, summary: FileSummary) -> FileKind:
    if (sheet.has("index") and not sheet.has("close")) or (
        sheet.has("mood") and "value" in sheet.names
    ):
        return "observations"
    if sheet.layout.shape:
        return "fills"
    if sheet.has("high") and sheet.has("low"):
        return "bars"
    if side_column(sheet) is not None or sheet.has("fee") or sheet.has("round_trip"):
        return options.kind or _whose_trades(sheet, options, summary)
    if sheet.has("close") or sheet.has("open"):
        return "bars"
    if not (sheet.has("price") or (sheet.has("bid") and sheet.has("ask"))):
        raise sheet.lacks("price", "no column gives a price")
    # A price with only a date is that day's close, and is not known before the day ends.
    daily = sheet.has("price") and time.whole_days(sheet) and not sheet.guessed
    return options.kind or ("bars" if daily and len(set(time.sample(sheet))) > 1 else "ticks")


def _whose_trades(sheet: Sheet, options: Options, summary: FileSummary) -> FileKind:
    """Public trades have a side too, but only one's own have a fee, an order or a profit."""
    if any(map(sheet.has, ("fee", "order", "derivative", "agent", "status", "round_trip"))):
        return "fills"
    if sheet.has("tape"):
        return "ticks"
    if sheet.has("symbol") or options.agent:
        summary.warn("read as your own trades; if they are the market's, give --kind ticks")
        return "fills"
    summary.warn("read as the market's trades; if they are your own, give --kind fills")
    return "ticks"
