"""A table is rows of text, whatever format it came in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    """`rows` starts again at each call, and gives every row that is not blank, with its line."""

    format: str
    rows: Callable[[], Iterator[Row]]
    separator: str | None = None
    line_word: str = "line"
