"""These events take a mistake back. The log itself is never edited."""

from collections.abc import Callable, Mapping
from typing import Annotated, Self

from pydantic import Field, model_validator

from . import limits
from .base import Derived, Fact
from .fields import Micros, Name, Symbol
from .market import Tick


class Void(Fact):
    """From here on, the desk is as if the earlier facts that this names had never come.

    It names them in one way: by `ids`; by `imported`, the `received` stamp of an import; as the
    ticks of `symbol` from `since` through `until`; or as all that took the clock past `after`.
    """

    kind = "void"

    reason: str
    ids: Annotated[list[Name], Field(max_length=limits.LISTED_IDS)] = []
    imported: Micros | None = None
    symbol: Symbol | None = None
    since: Micros | None = None
    until: Micros | None = None
    after: Micros | None = None
    by: Name | None = None

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not self.reason.strip():
            raise ValueError("reason is empty; say what was wrong")
        if [self.ids or None, self.imported, self.symbol, self.after].count(None) != 3:
            raise ValueError("a void takes exactly one of ids, imported, symbol and after")
        if [self.symbol, self.since, self.until].count(None) not in (0, 3):
            raise ValueError("symbol, since and until go together")
        if (self.since or 0) > (self.until or 0):
            raise ValueError("since is later than until")
        return self

    @property
    def may_name_bars(self) -> bool:
        return not self.ids or any("|" in id for id in self.ids)

    def matcher(self, aliases: Mapping[str, str]) -> Callable[[Fact], bool]:
        """Gives a test of whether this names a fact. No void names another."""
        ids, since, until = set(self.ids), self.since or 0, self.until or 0
        imported, after = self.imported, self.after
        symbol = self.symbol and aliases.get(self.symbol, self.symbol)

        def names(fact: Fact) -> bool:
            if type(fact) is Void:
                return False
            if ids:
                return fact.identity() in ids
            if after is not None:
                return min(fact.time, fact.received or 0) > after
            if imported is not None:
                return fact.received == imported
            in_span = type(fact) is Tick and since <= fact.time <= until
            return in_span and aliases.get(said := fact.__dict__["symbol"], said) == symbol

        return names


class Correction(Derived):
    """The desk has been restated, and the events whose `seq` is in `withdrawn` no longer stand.

    `outcomes` holds the ids of the outcomes among them, and `voided` the positions of the facts
    that a void named. What stands in their place follows as new events. One restatement gives a
    correction for each `agent` whose private events it withdraws, and several for a long list.
    """

    kind = "correction"

    agent: str | None
    outcomes: list[str]
    withdrawn: list[int]
    voided: list[int]
