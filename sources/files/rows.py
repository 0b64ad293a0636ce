"""A table is rows of text, whatever format it came in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .inputs import Input

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    """`rows` starts again at each call, and gives every row that is not blank, with its line.

    A format that is stored by the column also gives its `columns`, as batches of Arrow text.
    """

    source: Input
    format: str
    rows: Callable[[], Iterator[Row]]
    separator: str | None = None
    line_word: str = "line"
    columns: Callable[[], Iterator[list[Any]]] | None = None
