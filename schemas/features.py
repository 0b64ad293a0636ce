"""An entry's features are what was known of it when it was asked for, each under a name."""

from dataclasses import dataclass
from typing import Annotated, Literal

from .base import Record

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_LEVELS = ("low", "normal", "high")


@dataclass(frozen=True)
class Feature:
    """Its value is a word, a number or a set of words. `words` lists all, where they are fixed.

    A duration is a number of seconds, which people write with a unit.
    """

    kind: Literal["word", "number", "set"]
    meaning: str
    words: tuple[str, ...] = ()
    is_duration: bool = False


_Word = str | None


class EntryFeatures(Record):
    """Holds what was known of an entry when it was asked for. Null is not known."""

    agent: Annotated[_Word, Feature("word", "the agent")] = None
    symbol: Annotated[_Word, Feature("word", "the symbol")] = None
    side: Annotated[_Word, Feature("word", "the side", ("long", "short"))] = None
    tag: Annotated[list[str], Feature("set", "the entry's tags")] = []
    weekday: Annotated[_Word, Feature("word", "the day, in UTC", WEEKDAYS)] = None
    hour: Annotated[int | None, Feature("number", "the hour, in UTC")] = None
    size: Annotated[float | None, Feature("number", "the notional asked, or first filled")] = None
    leverage: Annotated[float | None, Feature("number", "the stated leverage")] = None
    confidence: Annotated[float | None, Feature("number", "the stated confidence")] = None
    streak: Annotated[int | None, Feature("number", "wins in a row, or losses below zero")] = None
    trend: Annotated[_Word, Feature("word", "the price's trend", ("down", "flat", "up"))] = None
    volatility: Annotated[_Word, Feature("word", "recent against usual volatility", _LEVELS)] = None
    volume: Annotated[_Word, Feature("word", "the last bar's against usual volume", _LEVELS)] = None
    token_age: Annotated[float | None, Feature("number", "the coin's age", is_duration=True)] = None
