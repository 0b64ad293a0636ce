"""Says how sure an average over trades is, though they overlap and their results are skewed.

Two trades that were open at the same time rode the same market, so their errors are not
independent. The variance of an average therefore adds the product of the errors of every such pair
(Conley's estimator, with time for distance). For separate bursts that is the usual variance by
clusters, and it holds as well where trades overlap in one endless chain, which has no clusters.
"""

from collections.abc import Sequence
from math import erfc, expm1, isqrt, log1p, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .runs import ClosedTrade

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

SIGNIFICANCE = 0.05
MIN_BETS = 3
_Z = 1.959964  # the normal quantile of 1 - SIGNIFICANCE / 2
_TRADES_PER_LAG = 60
# The textbook correction for skew has 1/6. It is too small for trades, since the samples that
# mislead are those that missed the rare large result, and so show too little skew.
_SKEW_WEIGHT = 1 / 2


class Estimate(NamedTuple):
    """Holds an average, its standard `error`, and the independent `bets` behind it.

    `skews` are measures of its skewness, of which the more cautious counts on each side.
    """

    value: float
    error: float
    skews: tuple[float, ...]
    bets: float

    @property
    def is_measurable(self) -> bool:
        return self.bets >= MIN_BETS and self.error > 0

    def interval(self) -> tuple[float, float]:
        """Gives Student's 95% interval, stretched on the side of the long tail."""
        freedom = self.bets - 1
        t = sqrt(freedom * expm1((_Z / _wallace(freedom)) ** 2 / freedom))
        below, above = (t + self._stretch(side) * (2 * t * t + 1) for side in (-1, 1))
        return self.value - below * self.error, self.value + above * self.error

    def p_value(self) -> float:
        """Tests against zero, on both sides. It is under 0.05 just if the interval excludes 0."""
        if not self.is_measurable:
            return 1.0
        stretch = self._stretch(1 if self.value < 0 else -1)
        excess = max(abs(self.value) / self.error - stretch, 0)
        t = 2 * excess / (1 + sqrt(1 + 8 * stretch * excess))
        freedom = self.bets - 1
        return erfc(_wallace(freedom) * sqrt(freedom * log1p(t * t / freedom) / 2))

    def _stretch(self, side: int) -> float:
        return _SKEW_WEIGHT * min(max([0, *(side * skew for skew in self.skews)]), 1)


def _wallace(freedom: float) -> float:
    """Gives the factor of Wallace's formula, which turns Student's t into a normal deviate."""
    return (8 * freedom + 1) / (8 * freedom + 3)


class _Links(NamedTuple):
    """Links each trade to the later ones that come before the place in `ends`."""

    ends: NDArray[np.intp]

    def sums(self, values: Floats) -> Floats:
        """Sums, for each trade, its own value and those of the trades linked to it."""
        totals = np.concatenate(([0.0], np.cumsum(values)))
        ended = np.cumsum(np.bincount(self.ends, values, len(totals)))[:-1]
        sums: Floats = totals[self.ends] - ended
        return sums

    def products(self, values: Floats) -> float:
        """Sums the products of the values of linked trades, with each pair in both orders."""
        return float((values * (self.sums(values) - values)).sum())

    def bets(self, weights: Floats) -> float:
        """Counts the independent trades that would tell as much, if linked ones moved as one."""
        squares = (weights / np.abs(weights).max()) ** 2
        return float(squares.sum() ** 2 / (squares * self.sums(squares)).sum())


class Overlaps:
    """Links each trade to those that were open with it. The trades are in order of entry.

    An error links each to its next few as well, since one market can outlast a trade.
    """

    def __init__(self, trades: Sequence[ClosedTrade]) -> None:
        count = len(trades)
        opened = np.array([trade.opened_at for trade in trades])
        closed = np.maximum([trade.closed_at for trade in trades], opened + 1)
        lags = min(count // _TRADES_PER_LAG, isqrt(count) // 3)
        self._open = _Links(np.searchsorted(opened, closed))
        after_lags = np.minimum(np.arange(count) + 1 + lags, count)
        self._near = _Links(np.maximum(self._open.ends, after_lags))

    def separate_bets(self) -> float:
        """Counts the trades, with those that were open together as one."""
        return self._open.bets(np.ones(len(self._open.ends)))

    def mean(self, values: Floats, among: Mask) -> Estimate:
        mean = values[among].mean()
        return self._estimate(mean, among / among.sum(), values - mean)

    def difference(self, values: Floats, among: Mask, others: Mask) -> Estimate:
        """Estimates by how much the mean of some trades exceeds that of others."""
        mean, other_mean = values[among].mean(), values[others].mean()
        weights = among / among.sum() - others / others.sum()
        errors = values - np.where(among, mean, other_mean)
        # A few bets that all missed the rare large win look steadier than they are. So they are
        # taken to vary, and to move together, at least as much as all the trades do.
        both = (among | others).astype(float)
        pairs = self._open.products(both)
        covariance = self._open.products(errors * both) / pairs if pairs else 0
        least = values[among | others].var() * (weights**2).sum()
        least += max(covariance * self._open.products(weights), 0)
        return self._estimate(mean - other_mean, weights, errors, least)

    def _estimate(
        self, value: float, weights: Floats, errors: Floats, least_variance: float = 0
    ) -> Estimate:
        parts, bets = weights * errors, self._near.bets(weights)
        linked = self._near.sums(parts)
        variance = max((parts * linked).sum(), (parts**2).sum())
        # Equal results leave errors of rounding alone, which measure nothing.
        if bets < MIN_BETS or max(variance, least_variance) <= (1e-12 * value) ** 2:
            return Estimate(float(value), 0, (), bets)
        variance = max(variance * bets / (bets - 1), least_variance)
        skews = (float((parts * each**2).sum() / variance**1.5) for each in (linked, parts))
        return Estimate(float(value), sqrt(variance), tuple(skews), bets)
