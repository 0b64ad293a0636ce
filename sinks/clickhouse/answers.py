"""Defines the limits of a user's query and the form of its answer, without loading the engine."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

from ...schemas import amounts, times

_CHUNK_BYTES = 128 * 1024  # A server passes this much on without delaying a decision.


class Limits(NamedTuple):
    timeout_s: float
    memory_mib: int


class Block(NamedTuple):
    """An answer comes in one or more blocks of rows."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def objects(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, map(json_value, row), strict=True)) for row in self.rows]


def json_array(blocks: Iterable[Block], indent: int | None = None) -> Iterator[bytes]:
    """Yields the text that `json.dumps` would give for all rows, in ASCII chunks."""
    before, end = "[", "\n]" if indent else "]"
    for block in blocks:
        if block.rows:
            text = (before + json.dumps(block.objects(), indent=indent)[1 : -len(end)]).encode()
            yield from (text[at : at + _CHUNK_BYTES] for at in range(0, len(text), _CHUNK_BYTES))
            before = "," if indent else ", "
    yield b"[]" if before == "[" else end.encode()


def json_value(value: Any) -> Any:
    """Converts a cell for JSON: decimals and times become text, and NaN becomes null."""
    match value:
        case None | bool() | int() | str():
            return value
        case float():
            return value if math.isfinite(value) else None
        case Decimal():
            return amounts.plain(value)
        case datetime():
            return times.to_iso(times.from_datetime(value))
        case bytes():
            return value.decode(errors="replace")
        case dict():
            return {str(json_value(key)): json_value(item) for key, item in value.items()}
        case list() | tuple():
            return [json_value(item) for item in value]
    return str(value)
