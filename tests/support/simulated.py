"""Small simulated histories: an outside bot's trades, and bars for paper agents."""

import numpy as np

from hotstove.analysis.chance import Chance, Placings
from hotstove.processors.strategies import with_strategy_version
from hotstove.schemas import times
from hotstove.schemas.jsonl import to_fact, to_object

START = times.from_iso("2024-01-01T00:00:00Z")
CALM, WILD = [1, 0], [0, 1]


class History:
    """Facts a minute apart, each received as it happened."""

    def __init__(self):
        self.facts = []
        self.time = START

    def add(self, kind, after=times.MINUTE, **fields):
        self.time += after
        now = times.to_iso(self.time)
        if "interval_s" not in fields:
            fields.setdefault("id", f"{kind}-{len(self.facts)}")
        fact = to_fact({"kind": kind, "time": now, "received": now, **fields})
        self.facts.append(with_strategy_version(fact) if kind == "agent" else fact)
        return self

    def ask(self, id, regime=CALM, symbol="BTC/USDT", **fields):
        asked = {"agent": "bot", "symbol": symbol, "side": "buy", "size": 100, "regime": regime}
        return self.add("signal", id=id, **(asked | fields))

    def trade(self, id, pnl, regime=CALM, symbol="BTC/USDT", **fields):
        """The bot asks, buys one at 100 whatever the answer, and sells it for this P&L."""
        self.ask(id, regime, symbol, **fields)
        fill = {"agent": fields.get("agent", "bot"), "symbol": symbol, "quantity": 1}
        self.add("fill", id=f"{id}-in", side="buy", price=100, signal=id, **fill)
        return self.add("fill", id=f"{id}-out", side="sell", price=100 + pnl, **fill)

    def burned(self, **fields):
        """Three losses of 10 in one regime, after which the veto refuses it."""
        for loss in range(3):
            self.trade(f"loss-{loss}", -10, **fields)
        return self

    def bars(self, count, seed=0, symbols=("BTC/USDT",)):
        """Hourly bars of one random walk, the same for every symbol."""
        close = 100.0
        for change in np.random.default_rng(seed).normal(0, 0.012, count).tolist():
            opened, close = close, close * (1 + change)
            bar = {"open": opened, "price": close, "volume": abs(change), "interval_s": 3600}
            bar |= {"high": max(opened, close) * 1.002, "low": min(opened, close) * 0.998}
            for place, symbol in enumerate(symbols):
                self.add("tick", after=0 if place else times.HOUR, symbol=symbol, **bar)
        return self

    def objects(self):
        return [to_object(fact) for fact in self.facts]


def dip_buyer(bars=1200):
    """A paper agent on a random walk, under a veto that is quick to refuse."""
    history = History().add("policy", set={"veto.losses": 2, "veto.similarity": 0.7})
    return history.add("agent", agent="dipper", strategy="ema_dip").bars(bars)


def overruled(*overrides, trades=False):
    """A vetoed signal, and overrides of it as (step, allow). Its shadow closes after step 2.

    A bot that `trades` enters after step 0 all the same, and loses 7.
    """
    history = History().burned().add("tick", symbol="BTC/USDT", price=100).ask("vetoed")
    fill = {"agent": "bot", "symbol": "BTC/USDT", "quantity": 1}
    for step, price in enumerate((99.5, 99, 80, 70)):
        for allow in (allow for at, allow in overrides if at == step):
            history.add("override", signal="vetoed", allow=allow, by="owner", reason="unsure")
        if trades and step == 0:
            history.add("fill", side="buy", price=100, signal="vetoed", **fill)
        if trades and step == 2:
            history.add("fill", side="sell", price=93, **fill)
        history.add("tick", symbol="BTC/USDT", price=price)
    return history


def beating_chance(as_high=2, **figures):
    """A test against chance that the veto passed, unless these figures say otherwise."""
    passed = {"trades": 200, "vetoed": 9, "estimated": 0, "blind": 0, "gain": 80}
    placings = Placings(tried=200, as_high=as_high, as_steady=2)
    return Chance(unit="USDT", chance_gain=0, placings=placings, **(passed | figures))
