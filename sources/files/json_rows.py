"""Reads tables in JSON: an array of rows, or one row to a line. A row is an array or an object.

ijson will not do here: it refuses the NaN that Python writes, and its errors name no line.
"""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any

from ...schemas import limits
from ...schemas.errors import BadInput
from .inputs import Input
from .rows import Row, Table
from .summary import BadLine, shown
from .text import open_text

# Numbers stay text, so that they are read as exactly as those of any other table.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_SPACE = re.compile(r"[\s\ufeff]*")
_NO_ROWS = (
    "this JSON is no array of rows; export it as CSV, or from pandas with "
    "reset_index().to_json(orient='records')"
)


class _Cursor:
    """Reads one JSON value after another, holding at most two lines' worth of text."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self._held = ""
        self._at = 0
        self._ended = False
        self.line = 1

    def peek(self) -> str:
        """Gives the next character that is not white space, or nothing at the end."""
        while True:
            if not self._ended and len(self._held) - self._at < limits.LINE_BYTES:
                more = self._text.read(limits.LINE_BYTES)
                self._held, self._at, self._ended = self._held[self._at :] + more, 0, not more
            space = _SPACE.match(self._held, self._at)
            if space is None or space.end() == self._at:
                return self._held[self._at : self._at + 1]
            self._move(space.end())

    def take(self, expected: str) -> str:
        found = self.peek()
        if not found or found not in expected:
            wanted = " or ".join(map(repr, expected))
            met = shown(found) if found else "the end of the file"
            raise self.fault(f"expected {wanted} but found {met}")
        self._move(self._at + 1)
        return found

    def value(self) -> Any:
        self.peek()
        try:
            value, end = _DECODER.raw_decode(self._held, self._at)
        except json.JSONDecodeError as error:
            self._move(error.pos)
            raise self.fault(f"{error.msg}, or a row is longer than 1 MiB") from None
        except RecursionError:
            raise self.fault(f"it nests more than {limits.JSON_DEPTH} levels deep") from None
        self._move(end)
        return value

    def fault(self, cause: str) -> BadInput:
        return BadInput(f"line {self.line} is not valid JSON: {cause}; mend it or export it again")

    def _move(self, to: int) -> None:
        self.line += self._held.count("\n", self._at, to)
        self._at = to


def json_table(source: Input, one_to_a_line: bool) -> Table:
    if one_to_a_line:
        return Table(source, "JSON Lines", partial(_rows, source, _lines))
    return Table(source, "JSON", partial(_rows, source, _document), line_word="row")


def _lines(cursor: _Cursor) -> Iterator[tuple[int, Any]]:
    while cursor.peek():
        yield cursor.line, cursor.value()


def _document(cursor: _Cursor) -> Iterator[tuple[int, Any]]:
    yield from enumerate(_array(cursor) if cursor.peek() == "[" else _wrapped(cursor), 1)
    if cursor.peek():
        raise cursor.fault("more text follows the table")


def _array(cursor: _Cursor) -> Iterator[Any]:
    cursor.take("[")
    if cursor.peek() == "]":
        cursor.take("]")
        return
    yield cursor.value()
    while cursor.take(",]") == ",":
        yield cursor.value()


def _wrapped(cursor: _Cursor) -> Iterator[Any]:
    """Gives the rows of an API's reply, such as {"error": [], "result": {"list": [...]}}."""
    rows_under = None
    for keys, row in _in_arrays(cursor, ()):
        if not isinstance(row, list | dict):
            raise BadInput(_NO_ROWS)
        if rows_under not in (None, keys):
            raise BadInput("this JSON holds several arrays; keep only the one of the rows")
        rows_under = keys
        yield row
    if rows_under is None:
        raise BadInput(_NO_ROWS)


def _in_arrays(cursor: _Cursor, above: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Gives the items of the arrays in an object and its own objects, with each array's keys."""
    cursor.take("{")
    if cursor.peek() == "}":
        cursor.take("}")
        return
    while True:
        keys = (*above, str(cursor.value()))
        cursor.take(":")
        if cursor.peek() == "[":
            yield from ((keys, row) for row in _array(cursor))
        elif cursor.peek() == "{" and not above:
            yield from _in_arrays(cursor, keys)
        else:
            cursor.value()
        if cursor.take(",}") == "}":
            return


def _rows(source: Input, values: Callable[[_Cursor], Iterator[tuple[int, Any]]]) -> Iterator[Row]:
    names: list[str] | None = None
    with open_text(source) as text:
        for row, value in values(_Cursor(text)):
            if isinstance(value, dict):
                value = _flat(value)
                if names is None:
                    names = list(value)
                    yield 0, names
                if unknown := [name for name in value.keys() - names if _cell(value[name])]:
                    cause = (
                        f"the first row has no {shown(min(unknown))}; give all rows the same keys"
                    )
                    raise BadLine(row, cause)
                value = [value.get(name) for name in names]
            if not isinstance(value, list):
                raise BadLine(
                    row, "a row of a table is a JSON array or object, and this is neither"
                )
            yield row, [_cell(item) for item in value]


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    """ccxt nests a trade's fee as {"cost": ..., "currency": ...}."""
    fee = row.get("fee")
    if isinstance(fee, dict):
        return {**row, "fee": fee.get("cost", "?"), "fee currency": fee.get("currency")}
    return row


def _cell(value: Any) -> str:
    return str(value).strip() if isinstance(value, str | bool) else ""
