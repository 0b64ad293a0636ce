"""Says whether closed trades show an edge, and whether luck could explain their result."""

from decimal import Decimal
from math import sqrt

import numpy as np

from ..schemas.amounts import EXACT, ZERO
from ..schemas.base import Record
from ..schemas.fields import Amount, Micros
from ..schemas.times import DAY
from .results import equity, net_pnl
from .runs import ClosedTrade
from .uncertainty import MIN_BETS, SIGNIFICANCE, Overlaps

# Fewer can all miss a rare large win or loss, and no interval could show that they did.
CONVINCING_BETS = 30
_MIN_TRADES = 10
_MIN_SHARPE_DAYS = 7
_DAYS_A_YEAR = 365


class Drawdown(Record):
    """The P&L fell by `depth` from its peak. `days` run to the recovery or the last exit."""

    depth: Amount
    peak_at: Micros
    trough_at: Micros
    recovered_at: Micros | None
    days: float


class Edge(Record):
    """Sums up the trades in one currency. `unmeasured` says why each null figure is null.

    `bets` counts trades that were open together as one. `expectancy` is the mean P&L of a trade,
    and `p_value` tests it against zero on both sides.
    """

    currency: str
    trades: int
    wins: int
    losses: int
    bets: float
    net_pnl: Amount
    expectancy: float
    expectancy_interval: tuple[float, float] | None
    p_value: float | None
    luck_could_explain: bool
    mean_win: float | None
    mean_loss: float | None
    profit_factor: float | None
    payoff: float | None
    sharpe: float | None
    drawdown: Drawdown | None
    unmeasured: dict[str, str]


def edge_of(currency: str, trades: list[ClosedTrade]) -> Edge:
    """Takes at least one trade, in order of entry."""
    pnl = np.array([float(trade.pnl) for trade in trades])
    overlaps = Overlaps(trades)
    bets, mean = overlaps.separate_bets(), overlaps.mean(pnl, np.ones(len(pnl), bool))
    wins, losses = pnl[pnl > 0], -pnl[pnl < 0]
    sharpe, drawdown = _sharpe(trades), _drawdown(trades)

    unmeasured = {}
    if len(pnl) < _MIN_TRADES:
        unmeasured["p_value"] = f"there are fewer than {_MIN_TRADES} trades"
    elif mean.bets < MIN_BETS:
        unmeasured["p_value"] = "nearly all the trades were open together"
    elif not mean.is_measurable:
        unmeasured["p_value"] = "every trade had the same result"
    if is_untested := "p_value" in unmeasured:
        unmeasured["expectancy_interval"] = unmeasured["p_value"]
    if not wins.size:
        unmeasured |= dict.fromkeys(("mean_win", "payoff"), "no trade won")
    if not losses.size:
        unmeasured |= dict.fromkeys(("mean_loss", "payoff", "profit_factor"), "no trade lost")
    if isinstance(sharpe, str):
        unmeasured["sharpe"] = sharpe
    if drawdown is None:
        unmeasured["drawdown"] = "the P&L never fell"

    return Edge(
        currency=currency,
        trades=len(pnl),
        wins=wins.size,
        losses=losses.size,
        bets=bets,
        net_pnl=net_pnl(trades),
        expectancy=mean.value,
        expectancy_interval=None if is_untested else mean.interval(),
        p_value=None if is_untested else mean.p_value(),
        luck_could_explain=round(bets) < CONVINCING_BETS or mean.p_value() >= SIGNIFICANCE,
        mean_win=wins.mean() if wins.size else None,
        mean_loss=losses.mean() if losses.size else None,
        profit_factor=wins.sum() / losses.sum() if losses.size else None,
        payoff=wins.mean() / losses.mean() if wins.size and losses.size else None,
        sharpe=None if isinstance(sharpe, str) else sharpe,
        drawdown=drawdown,
        unmeasured=unmeasured,
    )


def _sharpe(trades: list[ClosedTrade]) -> float | str:
    """Gives the yearly ratio of each UTC day's closed P&L, idle days included, or else why not."""
    days = np.array([trade.closed_at // DAY for trade in trades])
    first = min(trades[0].opened_at // DAY, days.min())
    daily = np.bincount(days - first, [float(trade.pnl) for trade in trades])
    if len(daily) < _MIN_SHARPE_DAYS:
        return f"the trades span fewer than {_MIN_SHARPE_DAYS} days"
    if len(trades) < _MIN_TRADES:
        return f"there are fewer than {_MIN_TRADES} trades"
    if daily.std() <= 1e-12 * abs(daily.mean()):
        return "every day had the same result"
    return float(daily.mean() / daily.std(ddof=1) * sqrt(_DAYS_A_YEAR))


def _drawdown(trades: list[ClosedTrade]) -> Drawdown | None:
    """Finds the deepest fall. The running P&L starts from zero at the first entry."""
    curve = equity(trades)
    peak, peak_at = ZERO, trades[0].opened_at
    deepest: tuple[Decimal, int, int] = (ZERO, 0, 0)
    for time, total in curve.items():
        if total >= peak:
            peak, peak_at = total, time
        elif (depth := EXACT.subtract(peak, total)) > deepest[0]:
            deepest = depth, peak_at, time
    depth, peak_at, trough_at = deepest
    if not depth:
        return None
    peak = EXACT.add(curve[trough_at], depth)
    recovered_at = next((t for t, total in curve.items() if t > trough_at and total >= peak), None)
    days = ((recovered_at or max(curve)) - peak_at) / DAY
    return Drawdown(
        depth=depth, peak_at=peak_at, trough_at=trough_at, recovered_at=recovered_at, days=days
    )
