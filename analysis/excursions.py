"""Says how far the price ran for and against winners and losers while they were open."""

from typing import Literal

import numpy as np

from ..schemas.base import Record
from .runs import ClosedTrade

Group = Literal["losers", "winners"]


class Excursions(Record):
    """Moves are in percent of the entry price. One trade in ten went beyond a `far` one."""

    currency: str
    of: Group
    trades: int
    median_best_pct: float
    far_best_pct: float
    median_worst_pct: float
    far_worst_pct: float


def moves_of(trades: list[ClosedTrade]) -> dict[Group, list[tuple[float, float]]]:
    """Lists the best and worst moves, but not of trades during which no price was seen."""
    moves: dict[Group, list[tuple[float, float]]] = {"losers": [], "winners": []}
    for trade in trades:
        best, worst = trade.best_excursion_pct, trade.worst_excursion_pct
        if trade.pnl and best is not None and worst is not None:
            moves["winners" if trade.pnl > 0 else "losers"].append((best, worst))
    return moves


def excursions_of(currency: str, trades: list[ClosedTrade]) -> list[Excursions]:
    return [_summed(currency, of, moves) for of, moves in moves_of(trades).items() if moves]


def _summed(currency: str, of: Group, moves: list[tuple[float, float]]) -> Excursions:
    low, median, high = np.percentile(moves, (10, 50, 90), axis=0)
    return Excursions(
        currency=currency,
        of=of,
        trades=len(moves),
        median_best_pct=median[0],
        far_best_pct=high[0],
        median_worst_pct=median[1],
        far_worst_pct=low[1],
    )
