"""Simulated bars, with a paper agent on each symbol."""

import random
from collections.abc import Iterator
from itertools import islice

from hotstove.schemas import codec
from hotstove.schemas.agents import Agent
from hotstove.schemas.base import Fact
from hotstove.schemas.market import Tick
from hotstove.schemas.times import SECOND, from_iso
from hotstove.streams.log import Log

DESK = "bench"
START = from_iso("2020-01-01")
SYMBOLS = [f"SIM{number}/USD" for number in range(10)]
# The spread of one second's return, at about 70% a year.
VOLATILITY = 0.000125


def bars(symbols: list[str], interval_s: int) -> Iterator[Tick]:
    """Random walks without end. Each bar opens at the close before it."""
    dice, spread = random.Random(1), VOLATILITY * interval_s**0.5
    prices, end = dict.fromkeys(symbols, 100.0), START
    while True:
        end += interval_s * SECOND
        for symbol, first in prices.items():
            last = prices[symbol] = first * (1 + dice.gauss(0, spread))
            yield Tick(
                time=end,
                received=end,
                symbol=symbol,
                interval_s=interval_s,
                open=first,
                high=max(first, last) * (1 + dice.random() * spread / 2),
                low=min(first, last) * (1 - dice.random() * spread / 2),
                price=last,
                volume=dice.expovariate(1),
            )


def paper_agent(name: str, strategy: str, symbol: str) -> Agent:
    # With cash enough never to run out, so that the work does not dry up in a long run.
    traits = {"strategy": strategy, "symbols": [symbol], "cash": 10**9, "size": 1000}
    return Agent(time=START, received=START, id=name, agent=name, **traits)


def facts(interval_s: int = 60) -> Iterator[Fact]:
    for number, symbol in enumerate(SYMBOLS):
        yield paper_agent(f"agent{number}", ("ema_dip", "breakout")[number % 2], symbol)
    yield from bars(SYMBOLS, interval_s)


def fill(log: Log, count: int, interval_s: int = 60) -> None:
    payloads = map(codec.encode, islice(facts(interval_s), count))
    while batch := list(islice(payloads, 5000)):
        log.append(DESK, batch)
