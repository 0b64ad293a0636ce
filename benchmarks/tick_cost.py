"""The CPU cost of one tick, on simulated desks with few and many agents, and with a long past.

Ten agents hold the ticking symbol on every desk; the others hold symbols of their own.
"""

import argparse
import gc
import random
from itertools import count
from time import process_time

from hotstove.processors.corrections.past import Reread
from hotstove.processors.fold import Fold
from hotstove.schemas.base import Fact
from hotstove.schemas.market import Tick
from hotstove.schemas.social import Claim
from hotstove.schemas.times import DAY, SECOND, from_iso
from hotstove.schemas.trading import Fill

SYMBOL = "SIM/USD"
HOLDERS = 10
ROUNDS = 5


class Desk:
    def __init__(self, agents: int, past_trades: int, holders: int = HOLDERS) -> None:
        self.fold, self.positions = Fold("bench", past=Reread(())), count()
        self.now, self.price, self.dice = from_iso("2024-01-01"), 100.0, random.Random(1)
        for trade in range(past_trades):
            self.apply(self.ticks(5))
            self.fill(trade % holders, SYMBOL, "buy", 1)
            self.fill(trade % holders, SYMBOL, "sell", 1)
        self.now += 8 * DAY
        for agent in range(agents):  # Each holds, has sold some, and has a live call.
            symbol = SYMBOL if agent < holders else f"SIM{agent}/USD"
            self.fill(agent, symbol, "buy", 2)
            self.fill(agent, symbol, "sell", 1)
            self.apply([Claim(**self.stamp(), agent=f"a{agent}", claim="call", symbol=symbol)])

    def with_second_symbol(self) -> "Desk":
        for agent in range(len(self.fold.state.agents)):
            self.fill(agent, "OTHER/USD", "buy", 1)
        return self

    def stamp(self) -> dict:
        return {"time": self.now, "received": self.now, "id": f"f{next(self.positions)}"}

    def fill(self, agent: int, symbol: str, side: str, quantity: int) -> None:
        order = {"symbol": symbol, "side": side, "quantity": quantity, "price": 100}
        self.apply([Fill(**self.stamp(), agent=f"a{agent}", **order)])

    def ticks(self, number: int) -> list[Fact]:
        ticks: list[Fact] = []
        for _ in range(number):
            self.now += SECOND // 2
            self.price *= 1 + self.dice.gauss(0, 0.0001)
            ticks.append(Tick(**self.stamp(), symbol=SYMBOL, price=self.price))
        return ticks

    def apply(self, facts: list[Fact]) -> None:
        for fact in facts:
            self.fold.apply(fact, next(self.positions))

    def tick_us(self, number: int) -> float:
        ticks = self.ticks(number)
        gc.collect()
        began = process_time()
        self.apply(ticks)
        return (process_time() - began) / number * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    ticks, trades = (1000, 500) if parser.parse_args().quick else (10_000, 20_000)
    desks = {
        "10 agents": Desk(10, 0),
        "1,000 agents": Desk(1000, 0),
        f"10 agents, {trades:,} past trades": Desk(10, trades),
        "1,000 agents, 100 of them holders": Desk(1000, 0, holders=100),
        "1,000 holders": Desk(1000, 0, holders=1000),
        "1,000 holders of two symbols": Desk(1000, 0, holders=1000).with_second_symbol(),
    }
    rounds = [[desk.tick_us(ticks) for desk in desks.values()] for _ in range(ROUNDS)]
    best = [min(costs) for costs in zip(*rounds, strict=True)]
    for name, cost in zip(desks, best, strict=True):
        print(f"{name:<36}{cost:7.1f} us a tick  {cost / best[0]:5.2f} times the first")


if __name__ == "__main__":
    main()
