"""Loads the layouts of the exports whose columns or words the common headings would get wrong."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

from ..options import NegativeFees

_FILE = Path(__file__).with_name("layouts.toml")

# Each is a way of spreading a fill or a trade over rows and cells. trades/ gathers it up again.
FillShape = Literal["fills under orders", "conversions", "a row for each asset", "fee records"]
TradeShape = Literal["entries and exits", "deals"]


@dataclass(frozen=True)
class Layout:
    """Headings are given by their plain names with spaces between, and words in lower case."""

    name: str = ""
    marks: Sequence[str] = ()  # A table must have every heading in one of these,
    says: Sequence[str] = ()  # and one of these words, if any is given, in its first rows.
    columns: Mapping[str, str] = field(default_factory=dict)  # by role; "" says that it has none
    words: Mapping[str, str] = field(default_factory=dict)  # what its sides, types and reasons mean
    shape: FillShape | TradeShape | None = None
    negative_fees: NegativeFees | None = None
    signed: bool = False  # With no side, a sale has a negative quantity.
    fee_in_asset_received: bool = False  # where a fee names no asset
    one_way: bool = False  # "Close Short" names no hedge side.
    unrealized: Sequence[str] = ()  # the sides whose rows state a profit that is none
    gross: bool = False  # A trade's profit is before its fees and swap.
    late_entries: bool = False  # It does not say when a trade began.
    inverse_quote: str | None = None  # A pair with this quote is an inverse contract.

    def meaning(self, cell: str) -> str:
        words = " ".join(cell.lower().split())
        return self.words.get(words, words)


@cache
def layouts_in(file: Path) -> list[Layout]:
    entries = tomllib.loads(file.read_text(encoding="utf-8"))
    return [Layout(name, **entry) for name, entry in entries.items()]


def layout_headings() -> set[str]:
    return {name for layout in layouts_in(_FILE) for name in " ".join(layout.marks).split()}


def layout_of(names: Iterable[str], sample: list[list[str]]) -> Layout:
    present = set(names)
    for layout in layouts_in(_FILE):
        says = (cell.lower() in layout.says for row in sample for cell in row)
        is_marked = any(present >= set(marks.split()) for marks in layout.marks)
        if is_marked and (not layout.says or any(says)):
            return layout
    return Layout()
