"""Reads tables in JSON: an array of rows, or one row to a line. A row is an array or an object."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Any

from ....schemas.errors import BadInput
from ....schemas.limits import LINE_BYTES
from ..summary import BadLine, shown
from .inputs import Input
from .table import Line, Table
from .text import numbered_lines, open_text

# Numbers stay text, so that they are read as exactly as those of any other table.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_FIRST_ROW = re.compile(r"\[\s*(?=[\[{])")
_NEXT_ROW = re.compile(r"\s*,\s*")
_NO_ROWS = (
    "this JSON is no array of rows; export it as CSV, or from pandas with "
    "reset_index().to_json(orient='records')"
)
_Values = Callable[[Input], Iterator[tuple[int, Any]]]


def json_table(source: Input, one_to_a_line: bool) -> Table:
    if one_to_a_line:
        return Table(source, "JSON Lines", partial(_lines, source, _on_lines))
    return Table(source, "JSON", partial(_lines, source, _in_array), line_word="row")


def _on_lines(source: Input) -> Iterator[tuple[int, Any]]:
    for line, text in numbered_lines(source):
        if text.strip():
            yield line, _decoded(line, _DECODER.decode, text)


def _in_array(source: Input) -> Iterator[tuple[int, Any]]:
    """Decodes one row at a time, as years of candles would not fit in memory at once.

    The array may stand in an API's reply, such as {"error": [], "result": {"list": [...]}}.
    """
    with open_text(source) as text:
        held = text.read(LINE_BYTES).lstrip("\ufeff")
        if (start := _FIRST_ROW.search(held)) is None:
            raise BadInput(_NO_ROWS)
        before, at = held[: start.end()], start.end()
        for row in count(1):
            if len(held) - at < LINE_BYTES and (more := text.read(2 * LINE_BYTES)):
                held, at = held[at:] + more, 0
            value, at = _decoded(row, _DECODER.raw_decode, held, at)
            yield row, value
            if (comma := _NEXT_ROW.match(held, at)) is None:
                break
            at = comma.end()
        _check_reply(_decoded(row, _DECODER.decode, before + held[at:] + text.read(LINE_BYTES)))


def _check_reply(emptied: Any, depth: int = 0) -> None:
    """With its rows taken out, a reply must hold nothing else that could be meant."""
    if isinstance(emptied, list) and emptied:
        several = "this JSON holds several arrays; keep only the one of the rows"
        raise BadInput(several if isinstance(emptied[0], list | dict) else _NO_ROWS)
    for value in emptied.values() if isinstance(emptied, dict) and depth < 2 else ():
        _check_reply(value, depth + 1)


def _decoded(line: int, decode: Callable[..., Any], *text: str | int) -> Any:
    try:
        return decode(*text)
    except (json.JSONDecodeError, RecursionError) as error:
        cause = getattr(error, "msg", "it nests too deep")
        raise BadLine(
            line, f"not valid JSON ({cause}), or longer than 1 MiB; mend it or export it again"
        ) from None


def _lines(source: Input, values: _Values) -> Iterator[Line]:
    names: list[str] | None = None
    for line, value in values(source):
        if isinstance(value, dict):
            value = _flat(value)
            if names is None:
                names = list(value)
                yield 0, names
            if unknown := [name for name in value.keys() - names if _cell(value[name])]:
                cause = f"the first row has no {shown(min(unknown))}; give all rows the same keys"
                raise BadLine(line, cause)
            value = [value.get(name) for name in names]
        if not isinstance(value, list):
            raise BadLine(line, "a row of a table is a JSON array or object, and this is neither")
        yield line, [_cell(item) for item in value]


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    """ccxt nests a trade's fee as {"cost": ..., "currency": ...}."""
    fee = row.get("fee")
    if isinstance(fee, dict):
        return {**row, "fee": fee.get("cost", "?"), "fee currency": fee.get("currency")}
    return row


def _cell(value: Any) -> str:
    return str(value).strip() if isinstance(value, str | bool) else ""
