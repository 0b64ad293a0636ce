"""Splits a table into blocks of Arrow columns, and casts the columns that are plainly spelled.

Nothing here finds fault. Whatever is unusual is left to the readers of single rows and cells, so
they alone decide what a file means and what is wrong with it.

Data passes to and from Arrow as buffers. Its converters would import pandas, which is slow.
"""

from collections.abc import Iterator
from datetime import timedelta, timezone
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from ..cells.clock import Clock
from ..formats.table import Column, Line, Table, lines_of
from ..formats.text import open_text
from ..options import DecimalMark
from ..tables.sheet import TOTALS, Sheet
from ..tables.time_columns import TimeColumn

_BLOCK_CHARS = 512 * 1024
_LONGEST_CELL = 10_000
_JSON_CELL = r'[ \t\n]*(?:-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?|"[\w.:+/-]+")[ \t\n]*'
_JSON_ROWS = rf"(?:[ \t\n]*,[ \t\n]*\[{_JSON_CELL}(?:,{_JSON_CELL})*\])+"
_REMARK = rf"(?i)^(?:#|(?:{'|'.join(TOTALS)})$)"
# Ten digits are seconds, and each three more are the next smaller unit.
_UNIX = r"[1-6]\d{9}(?:\d{3}){0,3}"
_DATE = r"(?:19[89]|20\d)\d-\d\d-\d\d"
_TIME = r"[ T](?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{1,9})?)?"
_OFFSET = r"(?:Z|[-+][01]\d:[0-5]\d)"


class Block(NamedTuple):
    """Holds consecutive lines of a table, and their columns too if Arrow could split them."""

    first_line: int
    lines: Iterator[Line]
    columns: list[Column] | None = None


def blocks_of(sheet: Sheet) -> Iterator[Block]:
    line = next(sheet.lines())[0]
    try:
        for columns in _split(sheet.table, line):
            remarks = pc.any(pc.match_substring_regex(columns[0], _REMARK)).as_py()
            regular = len(columns) == len(sheet.header) and not remarks
            yield Block(line, lines_of(columns, line), columns if regular else None)
            line += len(columns[0])
    except (_Irregular, pa.ArrowInvalid, UnicodeError):
        yield Block(line, (row for row in sheet.lines() if row[0] >= line))


def cast_numbers(cells: Column, mark: DecimalMark) -> NDArray[np.float64]:
    """Gives NaN for an empty cell. Raises ValueError if another is no plain number."""
    point = "[.]" if mark == "point" else ","
    if not _all_match(cells, rf"|\d{{1,30}}(?:{point}\d{{0,30}})?(?:[eE][-+]?\d\d?)?"):
        raise _Irregular
    cells = cells if mark == "point" else pc.replace_substring(cells, ",", ".")
    if not pc.min(pc.binary_length(cells)).as_py():
        cells = pc.replace_substring_regex(cells, "^$", "nan")
    return np.asarray(np.from_dlpack(cells.cast(pa.float64())), np.float64)


def integers_of(cells: Column) -> NDArray[np.int64]:
    return np.asarray(np.from_dlpack(cells.cast(pa.int64())), np.int64)


def cast_times(columns: list[Column], when: TimeColumn, clock: Clock) -> NDArray[np.int64]:
    """Reads times through the clock. Raises ValueError unless all have one plain form."""
    cells = columns[when.column]
    if when.of_day is not None:
        cells = pc.binary_join_element_wise(cells, columns[when.of_day], " ")
    if _all_match(cells, _UNIX):
        counts = integers_of(cells)
        scale = np.select([counts < 10**11, counts < 10**14], [10**6, 1000], 1)
        micros: NDArray[np.int64] = np.where(counts < 10**17, counts * scale, counts // 1000)
    elif _all_match(cells, _DATE + _TIME + _OFFSET):
        micros = _micros(cells, "UTC")
    elif isinstance(clock.zone, timezone) and _all_match(cells, f"{_DATE}(?:{_TIME})?"):
        micros = _micros(cells, None) - clock.zone.utcoffset(None) // timedelta.resolution
        clock.used_zone = True
    else:
        raise _Irregular
    steps = np.diff(micros, prepend=micros[0] if clock.previous is None else clock.previous)
    clock.ascents += int((steps > 0).sum())
    clock.descents += int((steps < 0).sum())
    clock.previous = int(micros[-1])
    return micros


class _Irregular(ValueError):
    """The text needs the readers of single rows and cells."""


def _micros(cells: Column, zone: str | None) -> NDArray[np.int64]:
    return integers_of(cells.cast(pa.timestamp("ns", zone))) // 1000


def _all_match(cells: Column, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(cells, f"^(?:{pattern})$")).as_py())


def _one_cell(text: str) -> Column:
    data = text.encode()
    ends = np.array([0, len(data)], np.int32)
    return pa.StringArray.from_buffers(1, pa.py_buffer(ends), pa.py_buffer(data))


def _split(table: Table, line: int) -> Iterator[list[Column]]:
    if table.separator not in (None, " "):
        return _split_csv(table, line)
    if table.format == "JSON" and line == 1:
        return _split_json(table)
    if table.columns is not None and line == 1:
        return table.columns()
    raise _Irregular


def _split_csv(table: Table, line: int) -> Iterator[list[Column]]:
    mark = table.separator or ""
    simply_quoted = rf'(?:(?:"[^"\n]*"|[^"\n{mark}]*)[\n{mark}])*'
    with open_text(table.source) as stream:
        list(islice(stream, line - 1))
        while text := stream.read(_BLOCK_CHARS):
            rest = stream.readline(_LONGEST_CELL)
            text = (text + rest).removesuffix("\n") + "\n"
            odd_quotes = '"' in text and not _all_match(_one_cell(text), simply_quoted)
            if odd_quotes or len(rest) == _LONGEST_CELL or "\ufeff" in text:
                raise _Irregular
            yield _columns(text, mark)


def _split_json(table: Table) -> Iterator[list[Column]]:
    """Rows like [1, 2.5, "3"] are CSV once their brackets are gone."""
    with open_text(table.source) as stream:
        held, more = stream.read(_BLOCK_CHARS).lstrip().replace("[", ",", 1), "..."
        while more:
            more = stream.read(_BLOCK_CHARS)
            end = held.rfind("]") + bool(more)  # The very last bracket closes the table.
            text, held = held[:end].rstrip(), held[end:] + more
            if not _all_match(_one_cell(text), _JSON_ROWS) or not (more or held.strip() == "]"):
                raise _Irregular
            yield _columns("".join(text.split())[2:-1].replace("],[", "\n") + "\n", ",")


def _columns(text: str, separator: str) -> list[Column]:
    """Splits lines that each hold one row, all of one width."""
    names = [str(at) for at in range(text.count(separator, 0, text.index("\n")) + 1)]
    table = csv.read_csv(
        pa.BufferReader(text.encode()),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=8 * _BLOCK_CHARS),
        csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    if any(pc.max(pc.binary_length(cells)).as_py() > _LONGEST_CELL for cells in table.columns):
        raise _Irregular
    return [pc.utf8_trim_whitespace(cells.combine_chunks()) for cells in table.columns]
