"""The veto against chance refusals: does it pick worse trades than its own pattern, shifted?

Refusals come in streaks, and so do losses. Refusing trades drawn at random would break up the
streaks, and make a lucky one look like skill. So the whole pattern of refusals is moved along the
trades, round the end, by every possible number of places.
"""

import numpy as np
from numpy.typing import ArrayLike

from ..schemas.base import Record
from .runs import VETO, Run

SIGNIFICANCE = 0.05
RETURN_POINTS = "points of return"


class Chance(Record):
    """`gain` is what the vetoed trades would have lost, and `chance_gain` its mean over shifts.

    `estimated` counts the vetoed trades of outside bots that are known only as shadows. The
    `blind` trades, for which the veto saw no market, are left out of the test.
    """

    trades: int
    vetoed: int
    estimated: int
    blind: int
    unit: str
    gain: float
    chance_gain: float
    p_value: float


def against_chance(run: Run) -> Chance:
    offered = [trade for trade in run.trades() if trade.refused_by in (None, VETO)]
    trades = [trade for trade in offered if trade.signal not in run.blind]
    currencies = {trade.currency for trade in trades}
    # Amounts in different currencies cannot be summed, but their returns can.
    in_money = len(currencies) == 1
    results = [float(trade.pnl) if in_money else trade.return_pct for trade in trades]
    vetoed = [trade.refused_by == VETO for trade in trades]
    gain = 0.0 - sum(result for result, refused in zip(results, vetoed, strict=True) if refused)
    return Chance(
        trades=len(trades),
        vetoed=sum(vetoed),
        estimated=sum(trade.shadow and trade.signal not in run.paper_signals for trade in trades),
        blind=len(offered) - len(trades),
        unit=currencies.pop() if in_money else RETURN_POINTS,
        gain=gain,
        chance_gain=0.0 - sum(results) * sum(vetoed) / len(trades) if trades else 0.0,
        p_value=shifted_p_value(results, vetoed) if any(vetoed) else 1.0,
    )


def shifted_p_value(results: ArrayLike, vetoed: ArrayLike) -> float:
    """The share of all circular shifts of `vetoed`, none included, that gain as much as it does."""
    values, pattern = np.asarray(results, float), np.asarray(vetoed, float)
    spectrum = np.fft.rfft(values) * np.fft.rfft(pattern).conj()
    gains = -np.fft.irfft(spectrum, len(values))
    # A tie counts against the veto, and the transform's rounding must not break one.
    rounding = 1e-12 * np.abs(values).sum()
    return float(np.mean(gains >= gains[0] - rounding))
