"""Finds a table's header and its rows of data among titles and notes."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from ....schemas.errors import BadInput
from ..cells.headings import KNOWN_NAMES, NAMES, plain_name
from ..cells.numbers import is_missing, looks_like_number
from ..formats.table import Line, Table
from ..summary import BadLine, FileSummary, shown
from .headerless import guess_header
from .layouts import Layout, layout_headings, layout_of

_TITLE_ROWS = 50
_SAMPLE_ROWS = 200
_FILL_ROLES = ("time", "symbol", "side", "quantity", "price")
TOTALS = {"total", "totals", "total:", "subtotal", "grand total", "sum", "summe"}


@dataclass(frozen=True)
class Sheet:
    """Gives names to a table's columns. `top` holds its first rows, and `preamble` its titles.

    `given` holds the headings that the user named, by role.
    """

    table: Table
    top: list[Line]
    header: list[str]
    preamble: list[list[str]]
    sample: list[list[str]]
    guessed: bool = False
    given: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def names(self) -> list[str]:
        return [plain_name(heading) for heading in self.header]

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self.names, self.sample)

    @cached_property
    def chosen(self) -> dict[str, list[int]]:
        """Gives the columns of the roles that the user or else the layout has settled."""
        given = {role: self._headed(heading) for role, heading in self.given.items()}
        given = {role: columns for role, columns in given.items() if columns}
        taken = {at for columns in given.values() for at in columns}
        known = {
            role: [at for at in self._named(names.split()) if at not in taken]
            for role, names in self.layout.columns.items()
        }
        return known | given

    def _headed(self, heading: str) -> list[int]:
        exact = [at for at, own in enumerate(self.header) if own == heading]
        return (exact or self._named([plain_name(heading)]))[:1]

    def _named(self, names: Iterable[str]) -> list[int]:
        return [at for name in names for at, own in enumerate(self.names) if own == name]

    def candidates(self, *roles: str) -> list[int]:
        """Lists the columns that go by a name for one of these roles, best first."""
        taken = {at for columns in self.chosen.values() for at in columns}
        chosen = [at for role in roles for at in self.chosen.get(role, ())]
        names = (name for role in roles if role not in self.chosen for name in NAMES[role])
        return list(dict.fromkeys(chosen + [at for at in self._named(names) if at not in taken]))

    def column(self, *roles: str) -> int | None:
        """Picks the best column for a role, of those that are not empty throughout the sample."""
        found = self.candidates(*roles)
        return next((at for at in found if self.values(at)), found[0] if found else None)

    def filled(self, role: str) -> int | None:
        """Gives a role's column, unless it is empty wherever the others are not."""
        column = self.column(role)
        unused = column is not None and not self.values(column) and len(self.sample) > 1
        return (
            None if unused and any(map(self.values, self.candidates("close", "price"))) else column
        )

    def worded(self, read: Callable[[str], object], *roles: str) -> int | None:
        """A column headed Type may hold buy and sell, or limit and market: the values tell."""
        columns = self.candidates(*roles)
        worded = (at for at in columns if any(map(read, self.values(at))))
        named = [*self.chosen.get("side", ()), *self._named(("dir", "side", "direction"))]
        return next(worded, next((at for at in columns if at in named), None))

    def symbol_column(self) -> int | None:
        for column in self.candidates("symbol"):
            values = self.values(column)
            # CoinMarketCap writes a number under "name", and others write Bitcoin there.
            vague = self.names[column] in ("name", "column")
            if values and not (
                vague and any(looks_like_number(v) or not v.isupper() for v in values)
            ):
                return column
        return None

    def has(self, role: str) -> bool:
        return bool(self.candidates(role))

    def lacks(self, role: str, cause: str) -> BadInput:
        """Makes the refusal of a table whose layout is unknown, with the command that names it."""
        trades = self.has("side") or self.has("fee") or not (self.has("open") or self.has("close"))
        missing = [name for name in _FILL_ROLES if trades and not self.has(name)]
        missing = [name for name in missing if name != "quantity" or not self.has("executed")]
        return _unknown_layout(self.table, cause, self.header, [role, *missing], self.given)

    def values(self, column: int) -> list[str]:
        return [row[column] for row in self.sample if not is_missing(row[column])]

    def tickers(self) -> set[str]:
        """yfinance names the symbol of each column in a row of its own."""
        rows = (row for row in self.preamble if _is_ticker_row(row))
        return {cell for row in rows for cell in row[1:] if cell}

    def lines(self) -> Iterator[Line]:
        """Gives all lines below the preamble, and opens the file only for those beyond `top`."""
        yield from self.top[len(self.preamble) :]
        yield from islice(self.table.lines(), len(self.top), None)

    def data(
        self, among: Iterable[Line] | None = None, summary: FileSummary | None = None
    ) -> Iterator[Line]:
        """Gives rows with one cell for each column, and warns `summary` of those left out."""
        width = len(self.header)
        for line, cells in self.lines() if among is None else among:
            if cells in self.preamble or _is_remark(cells):
                if summary is not None:
                    summary.warn("passed over a comment, a total or a repeated heading", line)
            elif len(cells) == width:
                yield line, cells
            elif len(cells) > width and not any(cells[width:]):
                yield line, cells[:width]
            else:
                raise BadLine(
                    line,
                    f"this row has {len(cells)} cells and the table has {width} columns; complete "
                    "or remove it, and put quotes round any cell that holds the separator",
                )


def find_sheet(table: Table, given: Mapping[str, str]) -> Sheet:
    known = KNOWN_NAMES | layout_headings() | set(map(plain_name, given.values()))
    top = list(islice(table.lines(), _TITLE_ROWS + _SAMPLE_ROWS))
    rows = [cells for _, cells in top]
    start = next((at for at, row in enumerate(rows[:_TITLE_ROWS]) if _is_data(row)), len(rows))
    headings = [at for at, row in enumerate(rows[:_TITLE_ROWS]) if _known_names(row, known) >= 2]
    if not headings:
        return _without_header(table, top, rows, start)
    at = max(headings, key=lambda at: (at < start, _known_names(rows[at], known), -at))
    if start < at and len(rows[start]) >= len(_trimmed(rows[at])):
        raise BadLine(top[start][0], "this row of data stands above the header; move it below")
    header, start = _trimmed(rows[at]), at + 1
    while start < len(rows) and _continues_header(rows[start]):
        if _is_index_row(rows[start]):
            header = [rows[start][0], *header[1:]]
        start += 1
    return Sheet(table, top, header, rows[:start], _sample(rows, start, len(header)), given=given)


def _unknown_layout(
    table: Table, cause: str, header: list[str], roles: Iterable[str], given: Mapping[str, str]
) -> BadInput:
    named = {**given, **dict.fromkeys(roles, "NAME")}
    flags = (word for role, name in named.items() for word in ("--column", f"{role}={name}"))
    return BadInput(
        f"{cause} among {', '.join(map(shown, header[:20]))}; say which is which: "
        + shlex.join(["hotstove", "ingest", table.source.given, *flags])
    )


def _without_header(table: Table, top: list[Line], rows: list[list[str]], start: int) -> Sheet:
    if start < len(rows) and _numbers_the_columns(rows[start]):
        return _numbered(table, top, rows, start + 1)
    if start == len(rows):
        raise BadInput("no row holds a time and a price; export bars, trades or facts")
    width = len(_trimmed(rows[start]))
    for title in rows[:start]:
        if len(_trimmed(title)) == width and not _is_comment(title):
            raise _unknown_layout(table, "the headings are not known", title, _FILL_ROLES, {})
    sample = _sample(rows, start, width)
    return Sheet(table, top, guess_header(sample), rows[:start], sample, guessed=True)


def _numbers_the_columns(cells: list[str]) -> bool:
    """pandas heads the columns that have no name 0, 1, 2, after an empty one for its index."""
    numbered = cells[cells[0] == "" :]
    return numbered == [str(at) for at in range(len(numbered))]


def _numbered(table: Table, top: list[Line], rows: list[list[str]], start: int) -> Sheet:
    index = int(rows[start - 1][0] == "")
    sample = _sample(rows, start, len(rows[start - 1]))
    header = [""] * index + guess_header([row[index:] for row in sample])
    return Sheet(table, top, header, rows[:start], sample, guessed=True)


def _sample(rows: list[list[str]], start: int, width: int) -> list[list[str]]:
    data = (row for row in rows[start:] if not _is_remark(row) and row not in rows[:start])
    return [row[:width] for row in data if len(row) >= width]


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)]


def _known_names(cells: list[str], known: frozenset[str]) -> int:
    """Scores how much a row is like a header. pandas leaves the heading of its index empty."""
    if _is_data(cells) or _is_ticker_row(cells):
        return 0
    return len({plain_name(cell) for cell in cells} & known) + (cells[:1] == [""])


def _is_data(cells: list[str]) -> bool:
    starts_with_digit = sum(cell[:1].isdigit() for cell in cells)
    return starts_with_digit >= 2 and any(map(looks_like_number, cells)) and not _is_comment(cells)


def _is_comment(cells: list[str]) -> bool:
    """A spreadsheet's #N/A and an order number like #12 start no comment."""
    first = cells[0] if cells else ""
    return first.startswith("#") and (first[1:2] == " " or not any(cells[1:]))


def _is_remark(cells: list[str]) -> bool:
    if not cells or cells[0].lower() not in TOTALS:
        return _is_comment(cells)
    # TOTAL is also a symbol, but its rows have a time.
    return cells[0] != "TOTAL" or not all(cells)


def _continues_header(cells: list[str]) -> bool:
    units = cells[:1] == [""] and not any(map(str.isdigit, "".join(cells)))
    return units or _is_ticker_row(cells) or _is_index_row(cells)


def _is_ticker_row(cells: list[str]) -> bool:
    if len(cells) < 2 or cells[0].lower() != "ticker":
        return False
    return len({plain_name(cell) for cell in cells[1:]} & KNOWN_NAMES) < 2


def _is_index_row(cells: list[str]) -> bool:
    return len(cells) > 1 and plain_name(cells[0]) in NAMES["time"] and not any(cells[1:])
