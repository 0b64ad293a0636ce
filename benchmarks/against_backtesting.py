"""The fold beside backtesting.py, on the same simulated hourly bars with the same dip strategy."""

import warnings
from itertools import islice
from time import process_time

import backtesting
import pandas as pd
from workload import SYMBOLS, bars, paper_agent

from hotstove.processors.corrections.past import Reread
from hotstove.processors.fold import Fold
from hotstove.schemas.market import Tick
from hotstove.schemas.policy import ClocksPolicy

# Every processor runs, but nothing refuses or delays a trade that the peer would make.
SAME_TRADES = {
    "veto.losses": 1000,
    "two_key.goal": 0,
    "two_key.momentum": 0,
    "paper.turn_bars": 1,
    "paper.slippage_pct": 0,
    **{f"states.clocks.{state}": 1 for state in ClocksPolicy.model_fields},
}

Trades = list[tuple[float, float]]


class Dip(backtesting.Strategy):
    def init(self):
        self.ema = self.I(lambda close: close.ewm(span=26, adjust=False).mean(), self.data.Close.s)

    def next(self):
        bar, close = len(self.data), self.data.Close[-1]
        if self.position:
            if bar - self.trades[0].entry_bar >= 48:
                self.position.close()
        elif bar >= 50 and close <= self.ema[-1] * 0.99:
            self.buy(size=1, sl=close * 0.98, tp=close * 1.03)


def fold(ticks: list[Tick]) -> tuple[float, Trades]:
    began, desk = process_time(), Fold("bench", pinned=SAME_TRADES, past=Reread(()))
    facts = [paper_agent("dip", "ema_dip", SYMBOLS[0]), *ticks]
    outcomes = [
        e for at, fact in enumerate(facts) for e in desk.apply(fact, at) if e.kind == "outcome"
    ]
    return process_time() - began, [(float(o.entry_price), float(o.exit_price)) for o in outcomes]


def peer(ticks: list[Tick]) -> tuple[float, Trades]:
    frame = pd.DataFrame(
        [(tick.open, tick.high, tick.low, tick.price, tick.volume) for tick in ticks],
        columns=["Open", "High", "Low", "Close", "Volume"],
        index=pd.to_datetime([tick.time for tick in ticks], unit="us"),
    )
    began = process_time()
    with warnings.catch_warnings(action="ignore"):
        trades = backtesting.Backtest(frame, Dip, cash=10**9, commission=0.001).run()["_trades"]
    return process_time() - began, list(zip(trades.EntryPrice, trades.ExitPrice, strict=True))


def compare(count: int) -> tuple[float, float, int]:
    """Microseconds a bar for the fold and for the peer, each its best of three, and the trades."""
    ticks = list(islice(bars(SYMBOLS[:1], 3600), count))
    runs = [(fold(ticks), peer(ticks)) for _ in range(3)]
    (_, our_trades), (_, their_trades) = runs[0]
    for number, (ours, theirs) in enumerate(zip(our_trades, their_trades, strict=True)):
        if any(abs(a / b - 1) > 1e-9 for a, b in zip(ours, theirs, strict=True)):
            raise SystemExit(f"trade {number} differs: {ours} and {theirs}")
    ours_s, theirs_s = (min(run[side][0] for run in runs) for side in (0, 1))
    return ours_s / count * 1e6, theirs_s / count * 1e6, len(our_trades)
