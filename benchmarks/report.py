"""Shows how the cost of `report` grows with the number of trades. Bars and trades are simulated.

    python benchmarks/report.py [--trades 1000 10000 100000] [--no-bars]

A bot with no edge enters every 15 minutes, on one of four symbols in turn, and holds for up to 45.
Each symbol has a bar every 15 minutes, so there are four bars to a trade.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from costs import cost_of

COINS = ("BTC", "ETH", "SOL", "XRP")
START_S, BAR_S, WARMUP_BARS = 1_600_000_200, 900, 60


def write_history(folder: Path, trades: int) -> list[Path]:
    """Writes the fills and then each symbol's bars, and gives their paths in that order."""
    chance, bars = np.random.default_rng(0), trades + WARMUP_BARS + 4
    closes = (100 * np.exp(chance.normal(0, 0.002, (len(COINS), bars)).cumsum(axis=1))).round(4)
    fills = []
    for entry in range(WARMUP_BARS, WARMUP_BARS + trades):
        coin = entry % len(COINS)
        for side, bar in (("buy", entry), ("sell", entry + int(chance.integers(1, 4)))):
            time = START_S + (bar + 1) * BAR_S + 1
            fills.append(f"{time},{COINS[coin]}/USDT,{side},1,{closes[coin, bar]},0.001\n")
    paths = [folder / "fills.csv", *(folder / f"{coin}USDT-15m.csv" for coin in COINS)]
    paths[0].write_text("time,symbol,side,quantity,price,fee\n" + "".join(sorted(fills)))
    for path, prices in zip(paths[1:], closes.tolist(), strict=True):
        rows = (
            f"{START_S + bar * BAR_S},{was},{max(was, now)},{min(was, now)},{now},{1 + bar % 7}\n"
            for bar, (was, now) in enumerate(zip([100.0, *prices], prices, strict=False))
        )
        path.write_text("time,open,high,low,close,volume\n" + "".join(rows))
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trades", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--no-bars", action="store_true")
    options = parser.parse_args()
    before = None
    for trades in options.trades:
        with tempfile.TemporaryDirectory() as folder:
            paths = write_history(Path(folder), trades)[: 1 if options.no_bars else None]
            cost = cost_of(["report", *paths, "--json"], folder)
        counted = json.loads(cost.output)["brake"]["without"]["currencies"]["USDT"]["trades"]
        line = f"{counted:9,} trades  {cost}"
        if before:  # The start-up is left out, which would flatter the larger run.
            more, cpu_s = trades - before[0], cost.cpu_s - before[1].cpu_s
            kb = 1000 * (cost.peak_mb - before[1].peak_mb)
            line += f"  each further trade {1000 * cpu_s / more:.1f} ms, {kb / more:.1f} kB"
        print(line, flush=True)
        before = trades, cost


if __name__ == "__main__":
    main()
