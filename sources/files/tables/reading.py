"""Reads a table as rows whose cells go by role, such as the time, the symbol and the price."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC
from decimal import Decimal
from functools import cached_property
from typing import TypeVar

from pydantic import ValidationError

from ....schemas.amounts import ZERO, plain, rounded
from ....schemas.base import Fact
from ....schemas.errors import BadInput
from ....schemas.jsonl import describe
from ....schemas.symbols import normal_symbol
from ..cells.clock import Clock
from ..cells.dates import infer_date_order
from ..cells.file_names import symbol_in, zone_in
from ..cells.headings import NAMES, note_of
from ..cells.numbers import infer_decimal_mark, is_missing, split_unit, to_decimal, to_float
from ..figures import Facts, Stated
from ..formats.table import Line
from ..options import DateOrder, DecimalMark, Options
from ..summary import BadLine, FileSummary, shown
from .sheet import Sheet
from .time_columns import TimeColumn, stated_zone

_Read = TypeVar("_Read")
_VENUE_FIRST = re.compile(r"[A-Z_]+:([A-Z0-9]+)(?:\.P)?")


class PassOver(Exception):
    """This row states no fact. The message says why, and becomes a warning."""


@dataclass(slots=True)
class Row:
    """`row[role]` is a cell's text, and is empty where the column or the value is missing."""

    reading: "Reading"
    line: int
    cells: dict[str, str]

    def __getitem__(self, role: str) -> str:
        cell = self.cells.get(role, "")
        return "" if is_missing(cell) else cell

    def changed(self, **values: str | Decimal) -> "Row":
        """Gives a copy with other cells, whose numbers are spelled as the file's are."""
        mark = "," if self.reading.mark == "comma" else "."
        cells = {
            role: value if isinstance(value, str) else plain(rounded(value)).replace(".", mark)
            for role, value in values.items()
        }
        return Row(self.reading, self.line, self.cells | cells)

    @property
    def agent(self) -> str:
        return self.reading.options.agent or self["agent"] or "me"

    @property
    def symbol(self) -> str:
        """The file's own word comes first, then --symbol, then the file's name."""
        if "symbol" not in self.cells:
            return self.reading.file_symbol
        given, quote = self["symbol"], self.cells.get("quote")
        if not given:
            raise BadLine(self.line, "the symbol is missing; fill it in or remove the row")
        if quote and given.isalnum():
            given = split_by_quote(given, [quote])
            return given if "/" in normal_symbol(given) else f"{given}/{quote}"
        # TradingView writes BINANCE:BTCUSDT, and names the file of its bars without the colon.
        found = _VENUE_FIRST.fullmatch(given)
        return found[1] if found and "/" in normal_symbol(found[1]) else given

    def all(self, group: str) -> list[str]:
        return [self.cells[role] for role in self.reading.groups[group]]

    def time(self, clock: Clock, role: str = "time") -> int:
        try:
            return clock.read(self.cells[role])
        except ValueError as error:
            raise at_line(self.line, error) from None

    def number(self, role: str) -> float:
        return self._read(to_float, role, self.cells[role])

    def optional(self, role: str) -> float | None:
        return self.number(role) if self[role] else None

    def measure(self, role: str, base: str = "") -> tuple[Decimal, str]:
        """Reads an exact number that must be there, and any unit that follows it."""
        number, unit = split_unit(self.cells[role], base)
        return self._read(to_decimal, role, number), unit

    def stated(self, role: str, base: str = "") -> Decimal | None:
        return self.measure(role, base)[0] if self[role] else None

    def amount(self, role: str) -> Decimal:
        return self.stated(role) or ZERO

    def sum(self, group: str) -> Decimal:
        return sum(map(self.amount, self.reading.groups[group]), ZERO)

    def _read(self, to: Callable[[str, DecimalMark], _Read], role: str, text: str) -> _Read:
        mark = self.reading.mark
        try:
            return to(text, mark)
        except ValueError as error:
            cause = error if text else "the cell is empty; fill it in or remove the row"
            raise BadLine(self.line, f"{self.reading.heading(role)[:40]}: {cause}") from None


class Reading:
    """Reads one table. Its reader gives the columns their roles before it asks for a row.

    The roles in one of the `groups` are read together, as several columns of fees are.
    """

    def __init__(
        self, sheet: Sheet, time: TimeColumn, options: Options, summary: FileSummary
    ) -> None:
        self.sheet, self.options, self.summary = sheet, options, summary
        self.layout, self.names = sheet.layout, sheet.table.source.names
        self.columns: dict[str, int] = {}
        self.groups: dict[str, list[str]] = defaultdict(list)
        self.times = {"time": time}
        self._numeric: list[int] = []
        self._zone = stated_zone(sheet, time, options.zone) or options.zone or zone_in(self.names)
        self.use("time", time.column)
        self.use("time of day", time.of_day)
        self.use("symbol", sheet.symbol_column())
        self.find("quote", *(role for role in self.layout.columns if role not in NAMES))

    def use(self, role: str, column: int | None, *, numeric: bool = False) -> None:
        """Gives a column its role, and tells the user. The `numeric` settle the decimal mark."""
        if column is None:
            return
        self.columns[role] = column
        self._numeric += [column] * numeric
        heading = "" if self.sheet.guessed else self.sheet.header[column]
        self.summary.columns[role] = heading[:40] or f"column {column + 1}"
        is_open = heading and role not in self.layout.columns
        if is_open and self.sheet.names.count(self.sheet.names[column]) > 1:
            self.summary.warn(f"several columns are named {shown(heading)}; read the first")

    def find(self, *roles: str, numeric: bool = False) -> None:
        for role in roles:
            self.use(role, self.sheet.column(role), numeric=numeric)

    def need(self, role: str, column: int | None) -> None:
        if column is None:
            raise self.sheet.lacks(role, f"no column gives the {role}")
        self.use(role, column, numeric=True)

    def group(self, name: str, columns: list[int], *, numeric: bool = False) -> None:
        """A column that has no role yet goes by its heading."""
        roles = {column: role for role, column in self.columns.items()}
        for column in columns:
            self.groups[name].append(role := roles.get(column, self.sheet.header[column]))
            self.columns[role] = column
            if numeric:
                self.use(role, column, numeric=True)

    def heading(self, role: str) -> str:
        return self.sheet.header[self.columns[role]] if role in self.columns else role

    def note(self, role: str) -> str:
        return note_of(self.heading(role))

    def values(self, role: str) -> list[str]:
        return self.sheet.values(self.columns[role]) if role in self.columns else []

    @cached_property
    def mark(self) -> DecimalMark:
        cells = ((line, row[at]) for line, row in self.sheet.data() for at in self._numeric)
        # A file with no header came from a program, and not from a spreadsheet.
        separator = None if self.sheet.guessed else self.sheet.table.separator
        return self.options.decimal or infer_decimal_mark(cells, separator)

    @cached_property
    def file_symbol(self) -> str:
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
        return Clock(self._zone or UTC, self._date_order, repeats=self.summary.kind != "bars")

    def _date_order(self) -> DateOrder:
        cells = ((line, row[self.columns["time"]]) for line, row in self.sheet.data())
        return self.options.dates or infer_date_order(cells, self.names, self.summary)

    def row(self, line: int, cells: list[str]) -> Row:
        by_role = {role: cells[column] for role, column in self.columns.items()}
        for role, time in self.times.items():
            by_role[role] = time.text(cells)
        return Row(self, line, by_role)

    def rows(self, among: Iterable[Line] | None = None, *, warns: bool = True) -> Iterator[Row]:
        lines = self.sheet.data(among, self.summary if warns else None)
        return (self.row(line, cells) for line, cells in lines)

    def each(self, rows: Iterable[Row], read: Callable[[Row], _Read]) -> Iterator[_Read]:
        """Gives what `read` makes of each row that it does not pass over."""
        for row in rows:
            try:
                yield read(row)
            except PassOver as reason:
                self.summary.leave_out(row.line, str(reason))
            except ValueError as error:
                raise at_line(row.line, error) from None

    def facts(self, to_fact: Callable[[Row, int], Fact]) -> Facts:
        """Reads a whole table in which each row, with its time, makes one fact."""
        clock = self.clock()
        yield from self.facts_among(None, clock, to_fact)
        self.finish(clock)

    def facts_among(
        self, lines: Iterable[Line] | None, clock: Clock, to_fact: Callable[[Row, int], Fact]
    ) -> Facts:
        def read(row: Row) -> Stated:
            fact = to_fact(row, time := row.time(clock))
            self.summary.count_row(time, fact.__dict__.get("symbol"))
            return Stated(row.line, fact)

        return self.each(self.rows(lines), read)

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
