"""How often `falsify` finds that the veto helps, on simulated trades where the truth is known.

A simulated bot asks before each trade and trades whatever the answer, so every refused trade has
a real result. The facts go through the real fold and the real test against chance refusals.

    python benchmarks/veto.py [--quick]
"""

import argparse
from collections.abc import Iterator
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
STAY = 0.9  # The chance that a regime lasts for one more trade, or burst.
NOISE = 0.3  # Two signals of one regime are then about 0.92 alike.
START = times.from_iso("2024-01-01T00:00:00Z")


class Market(NamedTuple):
    """Each regime's chance of a win, and the mean size of its wins and losses in percent.

    Up to `burst` trades open together, and win or lose together, as correlated coins do.
    """

    name: str
    win_rates: tuple[float, ...]
    sizes_pct: tuple[float, ...]
    burst: int = 1

    @property
    def planted(self) -> bool:
        return len(set(self.win_rates)) > 1


MARKETS = [
    Market("no effect, a winning bot", (0.58, 0.58, 0.58, 0.58), (2, 2, 2, 2)),
    Market("no effect, uneven volatility", (0.5, 0.5, 0.5, 0.5), (1, 1, 2, 5)),
    Market("no effect, trades in bursts", (0.5, 0.5, 0.5, 0.5), (2, 2, 2, 2), burst=10),
    Market("one regime wins only 30%", (0.3, 0.58, 0.58, 0.58), (2, 2, 2, 2)),
    Market("one regime wins only 20%", (0.2, 0.58, 0.58, 0.58), (2, 2, 2, 2)),
]


def simulated(market: Market, trades: int, seed: int) -> Iterator[Fact]:
    random = np.random.default_rng(seed)
    centres = random.normal(size=(len(market.win_rates), FEATURES))
    regime, done = random.integers(len(centres)), 0
    while done < trades:
        if random.random() > STAY:
            regime = random.integers(len(centres))
        features = centres[regime] + NOISE * random.normal(size=FEATURES)
        sign = 1 if random.random() < market.win_rates[regime] else -1
        burst = min(random.integers(1, market.burst + 1), trades - done)
        returns_pct = sign * market.sizes_pct[regime] * random.gamma(4, 1 / 4, burst)
        yield from round_trips(done, features.tolist(), returns_pct.tolist())
        done += len(returns_pct)


def round_trips(first: int, regime: list[float], returns_pct: list[float]) -> Iterator[Fact]:
    """Trades of 100 USD on as many symbols, all opened before any of them closes."""
    opened = START + first * times.HOUR
    closed = opened + 30 * times.MINUTE
    exits = []
    for place, return_pct in enumerate(returns_pct):
        name = f"trade-{first + place}"
        bot = {"agent": "simulated", "symbol": f"SIM{place}/USD", "received": closed}
        fill = partial(Fill, **bot, quantity=1)
        yield Signal(**bot, id=name, time=opened, side="buy", regime=regime)
        yield fill(id=f"{name}-in", time=opened, side="buy", price=100, signal=name)
        price = f"{100 + return_pct:.2f}"
        exits.append(fill(id=f"{name}-out", time=closed, side="sell", price=price))
    yield from exits


def trial(market: Market, rule: str, trades: int, seed: int) -> tuple[float, float, float]:
    """The p-value, the share of trades vetoed, and the veto's gain."""
    chance = against_chance(refold(simulated(market, trades, seed), {"veto.rule": rule}))
    assert chance.trades == trades
    return chance.placings.p_value, chance.vetoed / trades, chance.gain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="4 seeds of 300 trades; no targets")
    quick = parser.parse_args().quick
    seeds, trades = (4, 300) if quick else (100, 1000)
    print(f"Simulated: {seeds} seeds of {trades:,} trades of 100 USD each\n")
    print(f"{'Market':30}{'Rule':10}{'p < 0.05':>9}{'Vetoed':>8}{'Gain, USD':>11}  Target")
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


if __name__ == "__main__":
    main()
