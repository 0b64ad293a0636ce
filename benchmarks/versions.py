"""Times `report`, `backtest` and `ingest` beside another installed version of hotstove.

HOTSTOVE_TEST_DATA must name the folder of real files. The ingested bars are simulated.

    python benchmarks/versions.py OTHER/.venv/bin/python [--bars N] [--only WORK]
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from costs import cost_of
from ingest import write_bars


def compare(name: str, arguments: list[object], other: str, runs: int) -> None:
    costs = {other: [], sys.executable: []}
    for _ in range(runs):
        for python, found in costs.items():
            with tempfile.TemporaryDirectory() as folder:
                found.append(cost_of([name, *arguments], folder, python))
    theirs, ours = (min(found) for found in costs.values())
    print(f"{name}, the best of {runs}\n  other {theirs}\n  this  {ours}")
    print(
        f"  {theirs.wall_s / ours.wall_s:.1f} times as fast, {theirs.cpu_s / ours.cpu_s:.1f} times "
        f"by CPU, in {ours.peak_mb / theirs.peak_mb:.2f} times the memory"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python", type=os.path.abspath, help="the other version's interpreter")
    parser.add_argument("--bars", type=int, default=2_000_000)
    parser.add_argument("--only", choices=["report", "backtest", "ingest"])
    options, data = parser.parse_args(), Path(os.environ["HOTSTOVE_TEST_DATA"]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        bars = Path(folder, "BTCUSDT.csv")
        for name, arguments, runs in (
            ("report", [data / "backtest/result.json", data / "backtest/candles"], 2),
            ("backtest", sorted(data.glob("market/*USDT*")), 3),
            ("ingest", [bars], 1),
        ):
            if options.only in (None, name):
                if name == "ingest":
                    write_bars(bars, options.bars)
                compare(name, arguments, options.python, runs)


if __name__ == "__main__":
    main()
