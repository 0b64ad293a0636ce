"""Simulated closed trades, with losses planted where conditions hold."""

from decimal import Decimal
from math import log

import numpy as np

from hotstove.analysis.runs import ClosedTrade
from hotstove.schemas import times
from hotstove.schemas.conditions import Condition
from hotstove.schemas.features import WEEKDAYS

START = times.from_iso("2024-01-01T00:00:00Z")  # a Monday
MARKETS = ("plain", "bursts", "chain", "skewed", "skewed bursts", "unequal sizes", "equal risks")
TAGS = ("breakout", "dip", "news", "squeeze", "trend")
_LEVELS = ("low", "normal", "high")


def closed_trade(pnl, opened_at=START, held=times.HOUR, cost=100, **fields):
    """One trade with this P&L, and nothing known of it unless `fields` say so."""
    usual = dict.fromkeys(ClosedTrade._fields) | {
        "agent": "bot",
        "symbol": "BTC/USDT",
        "side": "buy",
        "opened_at": opened_at,
        "closed_at": opened_at + held,
        "pnl": Decimal(str(pnl)),
        "currency": "USDT",
        "return_pct": 100 * pnl / cost,
        "shadow": False,
        "features": {},
        "cost": Decimal(cost),
        "fees": Decimal(0),
        "funding": Decimal(0),
        "turnover": Decimal(2 * cost),
        "tags": (),
        "unpriced_fees": {},
    }
    return ClosedTrade(**usual | fields)


def _results(market, count, random):
    """Gives times of entry and exit, and results with a mean of 0 and a deviation of 1."""
    bet = np.arange(count)
    if "bursts" in market:  # Up to ten open together, and share most of their result.
        bet = np.repeat(bet, random.integers(1, 11, count))[:count]
    opened = START + np.cumsum(random.integers(60, 240, count))[bet] * times.MINUTE
    closed, scores = opened + 50 * times.MINUTE, random.normal(size=count)
    if "skewed" in market:  # One in four wins, 6% on average, and the others lose about 2%.
        wins, losses = random.lognormal(log(6) - 0.72, 1.2, count), random.gamma(4, 0.5, count)
        scores = np.where(random.random(count) < 0.25, wins, -losses) / 6.46
    if "bursts" in market:
        scores = 0.95 * scores[bet] + 0.31 * random.normal(size=count)
    if market == "chain":  # Each rides one random walk, while 2 to 14 more open.
        steps, walk = random.integers(3, 16, count), np.cumsum(random.normal(size=count + 16))
        scores = 0.95 * (walk[bet + steps] - walk[bet]) / 3 + 0.31 * scores
        closed = np.append(opened, opened[-1] + np.arange(1, 17) * times.HOUR)[bet + steps]
    return opened, closed, scores


def without_edge(market, seed, count):
    """Trades that have times and results, and no features."""
    columns = (each.tolist() for each in _results(market, count, np.random.default_rng(seed)))
    return [closed_trade(pnl, start, end - start) for start, end, pnl in zip(*columns, strict=True)]


def simulated(market, seed, count=3000, mean=0.0, planted=(), cost=0.5):
    """Returns have a deviation of 2%. `mean`, and each planted `cost`, are in such deviations."""
    random = np.random.default_rng(seed)
    opened, closed, scores = _results(market, count, random)
    sizes = np.full(count, 100.0)
    if market in ("unequal sizes", "equal risks"):
        sizes = random.lognormal(log(220), 1, count).round(2)
    drawn = {
        "symbol": random.choice([f"C{number}/USDT" for number in range(10)], count),
        "side": random.choice(["long", "short"], count),
        "tag": random.choice(TAGS, (count, 1)),
        "weekday": np.array(WEEKDAYS)[(opened - START) // times.DAY % 7],
        "hour": opened % times.DAY // times.HOUR,
        "size": sizes,
        "leverage": random.choice([1.0, 2.0, 3.0, 5.0, 10.0], count),
        "confidence": random.random(count).round(2),
        "trend": np.repeat(random.choice(["down", "flat", "up"], count), 20)[:count],
        "volatility": np.repeat(random.choice(_LEVELS, count), 20)[:count],
        "volume": random.choice(_LEVELS, count),
    }
    rows = zip(*(column.tolist() for column in drawn.values()), strict=True)
    features = [dict(zip(drawn, row, strict=True)) for row in rows]
    for when in planted:
        condition = Condition.parse(when)
        scores = scores - cost * np.array([condition.holds(each) for each in features])
    pnls = 0.02 * (scores + mean) * (220 if market == "equal risks" else sizes)
    _add_streaks(features, opened, closed, pnls)
    return [
        closed_trade(
            round(pnl, 6), start, end - start, each["size"], features=each, tags=each["tag"]
        )
        for pnl, start, end, each in zip(
            pnls.tolist(), opened.tolist(), closed.tolist(), features, strict=True
        )
    ]


def _add_streaks(features, opened, closed, pnls):
    order, streaks = np.argsort(closed, kind="stable"), [0]
    for won in (pnls[order] > 0).tolist():
        streaks.append(max(streaks[-1], 0) + 1 if won else min(streaks[-1], 0) - 1)
    for each, known in zip(features, np.searchsorted(closed[order], opened).tolist(), strict=True):
        each["streak"] = streaks[known]
