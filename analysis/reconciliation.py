"""Says whether the books agree with the figures that a file states of itself."""

from collections.abc import Iterable
from decimal import Context, Decimal

from ..schemas.amounts import plain
from ..schemas.base import Record
from ..schemas.fields import Amount

_SHOWN = Context(prec=11)


class Comparison(Record):
    """`stated` and `ours` are sums over the file if they agree, and else those of `line`."""

    figure: str
    agrees: bool
    rows: int
    stated: Amount
    ours: Amount
    line: int | None = None
    cause: str | None = None


class Reconciliation(Record):
    """Holds the comparisons of one file, whose lines are counted as a `line_word`."""

    file: str
    line_word: str
    comparisons: list[Comparison]

    def agreement(self) -> str | None:
        agreed = [_agreed(found) for found in self.comparisons if found.agrees]
        return f"{self.file}: the books agree with its own {', '.join(agreed)}" if agreed else None


def partings(files: Iterable[Reconciliation]) -> list[str]:
    return [
        f"{own.file}: "
        + ("" if found.line is None else f"{own.line_word} {found.line}: ")
        + f"the books part from its {found.figure}: it says {_number(found.stated)}, and they "
        f"give {_number(found.ours)}. Likely cause: {found.cause}"
        for own in files
        for found in own.comparisons
        if not found.agrees
    ]


def _agreed(found: Comparison) -> str:
    stated, ours = _number(found.stated), _number(found.ours)
    return f"{found.figure} {stated}" + (f" (ours {ours})" if ours != stated else "")


def _number(amount: Decimal) -> str:
    return plain(_SHOWN.plus(amount))
