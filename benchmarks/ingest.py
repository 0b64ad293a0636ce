"""`hotstove ingest` on a file of simulated bars, and on one ten times as long.

Each goes into an empty embedded desk, through the fold and into both read models. Exits 1 if the
longer one takes over 12 times as long, or over 1 GB.
"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path

from costs import Cost, cost_of

TARGET_RATIO = 12
TARGET_MB = 1000
FIRST_MS = 1_577_836_800_000


def write_bars(path: Path, rows: int) -> None:
    """Newest first, so that the file has to be sorted."""
    rng, close = random.Random(1), 30_000.0
    with path.open("w") as file:
        file.write("time,open,high,low,close,volume\n")
        for minute in reversed(range(rows)):
            open_ = close * (1 + rng.gauss(0, 0.0005))
            prices = (open_, max(open_, close) * 1.0002, min(open_, close) * 0.9998, close)
            cells = ",".join(f"{number:.2f}" for number in (*prices, rng.uniform(1, 100)))
            file.write(f"{FIRST_MS + minute * 60_000},{cells}\n")
            close = open_


def ingest(rows: int, flags: list[str]) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        write_bars(Path(folder, "BTCUSDT.csv"), rows)
        cost = cost_of(["ingest", "BTCUSDT.csv", "--json", *flags], folder)
    if json.loads(cost.output)["new" if flags else "appended"] != rows:
        sys.exit(f"ingest did not take all {rows:,} rows")
    print(f"{rows:>9,} rows  {cost}")
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="50,000 rows, not two million")
    parser.add_argument("--dry-run", action="store_true", help="only check, sort and merge")
    arguments = parser.parse_args()
    rows = 50_000 if arguments.quick else 2_000_000
    flags = ["--dry-run"] if arguments.dry_run else []
    short, long = ingest(rows // 10, flags), ingest(rows, flags)
    ratio = long.wall_s / short.wall_s
    cpu_ratio = long.cpu_s / short.cpu_s
    print(f"{ratio:.1f} times the time (target {TARGET_RATIO}), {cpu_ratio:.1f} times the CPU")
    print(f"{long.peak_mb:.0f} MB at the peak (target {TARGET_MB})")
    sys.exit(ratio > TARGET_RATIO or long.peak_mb > TARGET_MB)


if __name__ == "__main__":
    main()
