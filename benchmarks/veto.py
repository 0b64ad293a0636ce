"""How often `falsify` finds that the veto helps, on simulated trades where the truth is known.

A simulated bot asks before each trade and trades whatever the answer, so every refused trade has
a real result. The facts go through the real fold and the real test against chance refusals.

    python benchmarks/veto.py [--quick]
"""

import argparse
import sys
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from typing import NamedTuple

import numpy as np

from hotstove.analysis.chance import SIGNIFICANCE, against_chance
from hotstove.analysis.cores import on_all_cores
from hotstove.analysis.runs import refold
from hotstove.schemas import times
from hotstove.schemas.base import Fact
from hotstove.schemas.trading import Fill, Signal

FEATURES = 8
STAY = 0.9  # The chance that a regime lasts for one more trade.
NOISE = 0.3  # Two signals of one regime are then about 0.92 alike.
START = times.from_iso("2024-01-01T00:00:00Z")


class Market(NamedTuple):
    """Each regime's chance of a win, and the mean size of its wins and losses in percent."""

    name: str
    win_rates: tuple[float, ...]
    sizes_pct: tuple[float, ...]

    @property
    def planted(self) -> bool:
        return len(set(self.win_rates)) > 1


MARKETS = [
    Market("no effect, a winning bot", (0.58, 0.58, 0.58, 0.58), (2, 2, 2, 2)),
    Market("no effect, uneven volatility", (0.5, 0.5, 0.5, 0.5), (1, 1, 2, 5)),
    Market("a losing regime planted", (0.3, 0.58, 0.58, 0.58), (2, 2, 2, 2)),
]


def simulated(market: Market, trades: int, seed: int) -> Iterator[Fact]:
    random = np.random.default_rng(seed)
    centres = random.normal(size=(len(market.win_rates), FEATURES))
    regime = 0
    for trade in range(trades):
        if not trade or random.random() > STAY:
            regime = random.integers(len(centres))
        features = centres[regime] + NOISE * random.normal(size=FEATURES)
        size_pct = market.sizes_pct[regime] * random.gamma(4, 1 / 4)
        won = random.random() < market.win_rates[regime]
        exit_price = Decimal(f"{100 + (size_pct if won else -size_pct):.2f}")
        opened = START + trade * times.HOUR
        closed = opened + 30 * times.MINUTE
        bot = {"agent": "simulated", "symbol": "SIM/USD", "received": closed}
        fill = partial(Fill, **bot, quantity=Decimal(1))
        yield Signal(**bot, id=f"s{trade}", time=opened, side="buy", regime=features.tolist())
        yield fill(id=f"b{trade}", time=opened, side="buy", price=Decimal(100), signal=f"s{trade}")
        yield fill(id=f"x{trade}", time=closed, side="sell", price=exit_price)


def trial(market: Market, rule: str, trades: int, seed: int) -> tuple[float, float, float]:
    """The p-value, the share of trades vetoed, and the veto's gain."""
    chance = against_chance(refold(simulated(market, trades, seed), {"veto.rule": rule}))
    assert chance.trades == trades
    return chance.p_value, chance.vetoed / trades, chance.gain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="4 seeds of 300 trades; no targets")
    quick = parser.parse_args().quick
    seeds, trades = (4, 300) if quick else (100, 1000)
    print(f"Simulated: {seeds} seeds of {trades:,} trades of 100 USD each\n")
    print(f"{'Market':30}{'Rule':10}{'p < 0.05':>9}{'Vetoed':>8}{'Gain, USD':>11}  Target")
    missed = False
    for market in MARKETS:
        for rule in ("count", "evidence"):
            trials = on_all_cores(partial(trial, market, rule, trades), range(seeds))
            p_values, vetoed, gains = np.array(list(trials)).T
            found = np.mean(p_values < SIGNIFICANCE)
            # A test whose true rate is 5% shows more than 9 in 100 only 3% of the time.
            met = found >= 0.9 if market.planted else found <= 0.09
            target = "90% or more" if market.planted else "about 5% or fewer"
            print(
                f"{market.name:30}{rule:10}{found:9.0%}{vetoed.mean():8.0%}{gains.mean():+11.0f}"
                f"  {target}{'' if quick else ': met' if met else ': MISSED'}",
                flush=True,
            )
            missed |= not (met or quick)
    sys.exit(missed)


if __name__ == "__main__":
    main()
