"""Searches, sorts and cuts a list that is held in a desk's state."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from ....schemas.paging import Page, Paging

Item = TypeVar("Item")


class Ranked(NamedTuple):
    """An amount is sorted only among those of its currency. An unknown one comes last."""

    value: Any
    currency: str | None = None


def page_of(
    items: Iterable[Item],
    paging: Paging,
    size: int,
    *,
    text: Callable[[Item], str],
    sorts: Mapping[str, Callable[[Item], Ranked]],
    row: Callable[[Item], dict[str, Any]],
) -> dict[str, Any]:
    """The items come in their default order. Only those on the page are made into rows."""
    words = paging.words
    found = [item for item in items if all(word in text(item).lower() for word in words)]
    if key := paging.order(sorts):
        keyed = [(key(item), item) for item in found]
        known = [pair for pair in keyed if pair[0].value is not None]
        known.sort(key=lambda pair: pair[0].value, reverse=paging.is_descending)
        known.sort(key=lambda pair: pair[0].currency or "")
        found = [item for _, item in known] + [item for at, item in keyed if at.value is None]
    first = paging.first(len(found), size)
    return Page(list(map(row, found[first : first + size])), len(found), first, size)._asdict()
