"""Ranks agents by realized P&L. Each currency has its own ranking, since none is compared."""

from collections import Counter
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import NamedTuple


class Place(NamedTuple):
    """An agent has a place in each currency that it has traded, or else one with no rank."""

    agent: str
    currency: str | None = None
    pnl: Decimal | None = None
    rank: int | None = None


def shared_currencies(profits: Iterable[Mapping[str, Decimal]]) -> list[str]:
    """Lists the currencies, first the one that most agents have traded."""
    counts = Counter(currency for profit in profits for currency in profit)
    return [currency for currency, _ in counts.most_common()]


def places(profits: Mapping[str, Mapping[str, Decimal]]) -> list[Place]:
    """Takes each agent's P&L by currency. Equal results share a rank."""
    rivals: dict[str, list[tuple[Decimal, str]]] = {
        currency: [] for currency in shared_currencies(profits.values())
    }
    for agent, profit in profits.items():
        for currency, pnl in profit.items():
            rivals[currency].append((pnl.copy_negate(), agent))
    found = []
    for currency, losses in rivals.items():
        ranks: dict[Decimal, int] = {}
        for count, (loss, agent) in enumerate(sorted(losses), 1):
            found.append(Place(agent, currency, loss.copy_negate(), ranks.setdefault(loss, count)))
    return found + [Place(agent) for agent in sorted(profits) if not profits[agent]]
