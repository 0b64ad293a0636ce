"""A reader asks for one page of a long list, searched and sorted."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import Field, StringConstraints

from .base import Record
from .errors import BadInput

Order = TypeVar("Order")


class Page(NamedTuple):
    """Holds the rows from `first` on, of the `total` that match."""

    rows: list[dict[str, Any]]
    total: int
    first: int
    size: int


class Paging(Record):
    """A row matches if it holds every word of `search`. A minus before `sort` reverses it."""

    search: Annotated[str, StringConstraints(max_length=200)] = ""
    sort: Annotated[str, StringConstraints(max_length=40)] = ""
    page: Annotated[int, Field(ge=1, le=10**9)] = 1

    @property
    def words(self) -> list[str]:
        return self.search.lower().split()

    @property
    def is_descending(self) -> bool:
        return self.sort.startswith("-")

    def order(self, known: Mapping[str, Order]) -> Order | None:
        """Picks the order that is asked for, if one is."""
        name = self.sort.removeprefix("-")
        if name and name not in known:
            raise BadInput(f"this list cannot be sorted by {name!r}; use one of {', '.join(known)}")
        return known.get(name)

    def first(self, total: int, size: int) -> int:
        """Gives the index of the page's first row. A page past the end stands for the last."""
        return min(self.page - 1, max(total - 1, 0) // size) * size
