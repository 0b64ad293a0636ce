"""People see a coin as its ticker with a short address, in whatever text names it."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, cast

from ...schemas.addresses import COINS_IN_TEXT
from ...schemas.base import Fact
from ...schemas.chains import Coin
from ..core.state import DeskState
from .coins import label_of

Labels = Mapping[str, str]
T = TypeVar("T")


def _labels(tickers: Mapping[str, str | None]) -> dict[str, str]:
    """A coin can be made to look like another, and then both keep their whole addresses."""
    labels = {asset: label_of(asset, ticker) for asset, ticker in tickers.items()}
    counts = Counter(labels.values())
    return {asset: label for asset, label in labels.items() if counts[label] == 1}


def labels_in(state: DeskState, document: Any) -> dict[str, str]:
    """Gives the labels of the desk's coins that a text or a JSON value names."""
    named = COINS_IN_TEXT.findall(json.dumps(document).replace("\\n", " ")) if state.coins else []
    return _labels({each: state.coins[each].ticker for each in named if each in state.coins})


def labels_from(facts: Iterable[Fact]) -> dict[str, str]:
    tickers: dict[str, str | None] = {}
    for fact in facts:
        if type(fact) is Coin and COINS_IN_TEXT.fullmatch(fact.asset):
            tickers[fact.asset] = fact.ticker or tickers.get(fact.asset)
    return _labels(tickers)


def labelled(document: T, labels: Labels) -> T:
    """Puts these labels in place of their addresses, in a text or throughout a JSON value."""

    def spelled(value: Any) -> Any:
        if isinstance(value, str):
            return COINS_IN_TEXT.sub(lambda found: labels.get(found[0], found[0]), value)
        if isinstance(value, dict):
            return {spelled(key): spelled(each) for key, each in value.items()}
        return list(map(spelled, value)) if isinstance(value, list) else value

    return cast(T, spelled(document)) if labels else document
