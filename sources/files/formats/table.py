"""A table is lines of cells, whatever format it came in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .inputs import Input

Line = tuple[int, list[str]]  # its number, and its cells
Column = Any  # an Arrow array of text


@dataclass(frozen=True)
class Table:
    """`lines` starts again at each call, and gives every line that is not blank.

    A format that is stored by the column also gives its `columns`, in batches.
    """

    source: Input
    format: str
    lines: Callable[[], Iterator[Line]]
    separator: str | None = None
    line_word: str = "line"
    columns: Callable[[], Iterator[list[Column]]] | None = None


def lines_of(columns: list[Column], first_line: int) -> Iterator[Line]:
    rows = zip(*(column.to_pylist() for column in columns), strict=True)
    yield from ((line, list(cells)) for line, cells in enumerate(rows, first_line) if any(cells))
