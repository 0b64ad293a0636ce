"""Reads what the rows of every kind of table have: a time, a symbol and numbers."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC
from decimal import Decimal
from functools import cached_property
from typing import TypeVar

from pydantic import ValidationError

from ...schemas.base import Fact
from ...schemas.errors import BadInput
from ...schemas.jsonl import describe
from ...schemas.symbols import normal_symbol
from .dates import infer_date_order
from .file_names import symbol_in, zone_in
from .moments import Clock
from .numbers import infer_decimal_mark, is_missing, looks_like_number, to_decimal, to_float
from .options import DateOrder, DecimalMark, Options
from .rows import Row
from .sheet import Sheet
from .summary import BadLine, FileSummary, shown
from .timing import Timing, stated_zone

_Number = TypeVar("_Number", float, Decimal)
_ToFact = Callable[[int, int, list[str]], Fact]
_VENUE_FIRST = re.compile(r"[A-Z_]+:([A-Z0-9]+)(?:\.P)?")


class PassOver(Exception):
    """This row states no fact. The message says why, and becomes a warning."""


class Reading:
    """Reads one table. Every column that is asked for is noted in the summary."""

    def __init__(
        self,
        sheet: Sheet,
        timing: Timing,
        names: Sequence[str],
        options: Options,
        summary: FileSummary,
    ) -> None:
        self.sheet, self.timing, self.names = sheet, timing, names
        self.options, self.summary = options, summary
        self._zone = stated_zone(sheet, timing, options.zone) or options.zone or zone_in(names)
        self._numeric: list[int] = []
        self.note("time", timing.column)
        self.note("time of day", timing.of_day)

    def note(self, role: str, column: int | None) -> int | None:
        if column is not None:
            heading = "" if self.sheet.guessed else self.sheet.header[column]
            self.summary.columns[role] = heading[:40] or f"column {column + 1}"
            if heading and self.sheet.names.count(self.sheet.names[column]) > 1:
                self.summary.warn(f"several columns are named {shown(heading)}; read the first")
        return column

    def numeric(self, role: str, column: int | None) -> int | None:
        """Notes a column of numbers. All are noted before the first is read."""
        if column is not None:
            self._numeric.append(column)
        return self.note(role, column)

    def needed(self, role: str, column: int | None) -> int:
        if column is None:
            raise self.sheet.lacks(role, f"no column gives the {role}")
        self.numeric(role, column)
        return column

    @cached_property
    def mark(self) -> DecimalMark:
        cells = ((line, row[at]) for line, row in self.sheet.rows() for at in self._numeric)
        # A file with no header came from a program, and not from a spreadsheet.
        separator = None if self.sheet.guessed else self.sheet.table.separator
        return self.options.decimal or infer_decimal_mark(cells, separator)

    def number(self, cells: list[str], column: int) -> float:
        return self._read(to_float, cells[column], column)

    def optional(self, cells: list[str], column: int | None) -> float | None:
        if column is None or is_missing(cells[column]):
            return None
        return self._read(to_float, cells[column], column)

    def amount(self, text: str, column: int) -> Decimal:
        return self._read(to_decimal, text, column)

    def _read(self, to: Callable[[str, DecimalMark], _Number], text: str, column: int) -> _Number:
        mark = self.mark
        try:
            return to(text, mark)
        except ValueError as error:
            cause = error if text else "the cell is empty; fill it in or remove the row"
            raise ValueError(f"{self.sheet.header[column][:40]}: {cause}") from None

    def symbols(self) -> Callable[[list[str]], str]:
        """The file's own word comes first, then --symbol, then the file's name."""
        column = self.note("symbol", self.symbol_column())
        if column is None:
            symbol = self._file_symbol()
            return lambda cells: symbol
        quote = self.note("quote", self.sheet.column("quote"))

        def symbol_of(cells: list[str]) -> str:
            given = cells[column]
            if is_missing(given):
                raise ValueError("the symbol is missing; fill it in or remove the row")
            if quote is not None and cells[quote] and given.isalnum():
                given = split_by_quote(given, [cells[quote]])
                return given if "/" in normal_symbol(given) else f"{given}/{cells[quote]}"
            # TradingView writes BINANCE:BTCUSDT, and names the file of its bars without the colon.
            found = _VENUE_FIRST.fullmatch(given)
            return found[1] if found and "/" in normal_symbol(found[1]) else given

        return symbol_of

    def symbol_column(self) -> int | None:
        for column in self.sheet.candidates("symbol"):
            values = self.sheet.values(column)
            # CoinMarketCap writes a number under "name", and others write Bitcoin there.
            vague = self.sheet.names[column] in ("name", "column")
            if values and not (
                vague and any(looks_like_number(v) or not v.isupper() for v in values)
            ):
                return column
        return None

    def _file_symbol(self) -> str:
        tickers = sorted(self.sheet.tickers())
        if len(tickers) > 1:
            raise BadInput(f"it has columns for {len(tickers)} tickers; export each on its own")
        named, given = symbol_in(self.names), self.options.symbol
        if named and given and not tickers and normal_symbol(given) != named:
            self.summary.warn(f"its name says {named}, but it is read as --symbol says")
        symbol = tickers[0] if tickers else given or named
        if symbol is None:
            raise BadInput(
                "neither its rows nor its name give a symbol; give --symbol, like --symbol BTC/USDT"
            )
        return symbol

    def clock(self) -> Clock:
        repeats = self.summary.kind != "bars"
        return Clock(self._zone or UTC, self._date_order, repeats)

    def _date_order(self) -> DateOrder:
        cells = ((line, row[self.timing.column]) for line, row in self.sheet.rows())
        return self.options.dates or infer_date_order(cells, self.names, self.summary)

    def facts(self, to_fact: _ToFact) -> Iterator[tuple[int, Fact]]:
        """Gives what `to_fact` makes of the line, time and cells of each row of the table."""
        clock = self.clock()
        yield from self.facts_among(self.sheet.table_rows(), clock, to_fact)
        self.finish(clock)

    def facts_among(
        self, rows: Iterator[Row], clock: Clock, to_fact: _ToFact
    ) -> Iterator[tuple[int, Fact]]:
        for line, cells in self.sheet.data_among(rows, self.summary):
            try:
                time = clock.read(self.timing.text(cells))
                fact = to_fact(line, time, cells)
            except PassOver as reason:
                self.summary.warn(f"left out: {reason}", line)
                continue
            except ValueError as error:
                raise at_line(line, error) from None
            self.summary.count_row(time, fact.__dict__.get("symbol"))
            yield line, fact

    def finish(self, clock: Clock) -> None:
        """Completes the summary, once every row has been read."""
        summary, options, zone = self.summary, self.options, self._zone
        summary.newest_first = clock.descents > 3 * clock.ascents
        if clock.used_zone:
            summary.zone = str(zone) if zone else "UTC (assumed)"
        if clock.used_zone and zone is None and summary.kind in ("fills", "trades"):
            summary.warn("its times name no zone and are read as UTC; if they are local, give --tz")
        if options.zone and (not clock.used_zone or zone != options.zone):
            summary.warn("--tz is not used, since the file says what zone its times are in")
        if len({symbol.casefold() for symbol in summary.symbols}) < len(summary.symbols):
            summary.warn("some symbols differ only in letter case, and count as different markets")
        if options.symbol and summary.symbols - {normal_symbol(options.symbol)}:
            summary.warn("--symbol is not used, since the file names its own symbols")


def split_by_quote(symbol: str, units: Iterable[str]) -> str:
    """Splits a joined pair at BUSD or TUSD, if that is the first dollar among these units."""
    quote = next((unit for unit in map(str.upper, units) if unit in ("BUSD", "TUSD", "USD")), "")
    base = symbol.upper().removesuffix(quote)
    is_pair = len(quote) == 4 and symbol.isalnum() and 0 < len(base) < len(symbol)
    return f"{base}/{quote}" if is_pair else symbol


def at_line(line: int, error: ValueError) -> BadInput:
    if isinstance(error, BadInput):
        return error
    if isinstance(error, ValidationError):
        return BadLine(
            line, f"{describe(error).removeprefix('fields: ')}; correct or remove the row"
        )
    return BadLine(line, error)
