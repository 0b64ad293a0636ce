"""Describes, as data, the exports whose columns or words the common names would get wrong."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from .options import NegativeFees


@dataclass(frozen=True)
class Layout:
    """A table has this layout if it has every column in `marks`.

    Columns go by their plain names, with spaces between them. `columns` replaces the common names
    of a role, and an empty text says that the table lacks that role. `words` translates the cells
    that give a row's side or type, from lower case.
    """

    name: str = ""
    marks: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)
    words: Mapping[str, str] = field(default_factory=dict)
    negative_fees: NegativeFees | None = None


LAYOUTS = (
    Layout(
        "KuCoin",
        "amountcoin volumecoin",
        {"quantity": "amount", "quantity_unit": "amountcoin", "total": "volume"},
    ),
)


def layout_of(names: Iterable[str]) -> Layout:
    present = set(names)
    return next((known for known in LAYOUTS if present >= set(known.marks.split())), Layout())
