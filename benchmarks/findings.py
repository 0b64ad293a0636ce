"""How often `report` finds a planted loss, or an edge or a loss that is not there.

The simulated trades go straight to the report's statistics, with no fold.

    python benchmarks/findings.py [--seeds N] [--histories trades.csv.gz]

The search was tuned on seeds under 1,100 and from 10,000 up. These start at 2,000.
"""

import argparse
import csv
import gzip
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from audit import wilson

from hotstove.analysis.diagnosis import diagnose
from hotstove.analysis.diagnosis_text import finding_text
from hotstove.analysis.edge import edge_of
from hotstove.analysis.holdout import findings_of
from hotstove.analysis.runs import refold
from hotstove.schemas import times
from hotstove.schemas.conditions import Condition
from hotstove.schemas.trading import Fill

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.planted import MARKETS, simulated, without_edge

TAG, WEEKEND = "tag = breakout", "weekday in (sat, sun)"
# Each has a market, the mean of the other trades, and what is planted on about a fifth of them.
PLANTED = [
    ("plain", 0.1, [TAG]),
    ("plain", 0.1, ["side = short and leverage >= 5"]),
    ("plain", 0.1, ["hour in (22, 23, 0, 1, 2)"]),
    ("plain", 0.1, [WEEKEND, TAG]),
    ("plain", -0.2, [TAG]),
    ("skewed", 0.1, [TAG]),
    ("unequal sizes", 0.1, [TAG]),
    ("unequal sizes", 0.1, ["size > 500"]),
    ("chain", 0.1, [TAG]),
    ("bursts", 0.1, [TAG]),
    ("bursts", 0.1, [WEEKEND]),
]
ALIKE = 0.7  # the share of their joint trades that a finding and the planted condition both cover


def covered(when, trades):
    condition = Condition.parse(when)
    return np.array([condition.holds(trade.features) for trade in trades])


def planted_losses(seeds):
    print("Planted at half a deviation, in 3,000 trades: confirmed (target 90%); and nothing else")
    for market, mean, planted in PLANTED:
        found = alone = 0
        for seed in seeds:
            trades = simulated(market, seed, mean=mean, planted=planted)
            named = [covered(f.when, trades) for f in findings_of(trades)[0] if f.confirmed]
            truths = [covered(when, trades) for when in planted]
            hit = all(any((t & n).sum() >= ALIKE * (t | n).sum() for n in named) for t in truths)
            found, alone = found + hit, alone + (hit and len(named) == len(planted))
        rates = f"{wilson(found, len(seeds))}; {alone / len(seeds):.0%}"
        verdict = "met" if found >= 0.9 * len(seeds) else "MISSED"
        print(f"  {market}, {mean:+}, {' + '.join(planted)}: {rates}: {verdict}", flush=True)


def false_findings(seeds):
    print("Nothing planted, in 3,000 trades: anything confirmed (target 5% at most)")
    for market in MARKETS:
        for name, mean in (("no edge", 0), ("loses everywhere", -0.3)):
            runs = (findings_of(simulated(market, seed, mean=mean))[0] for seed in seeds)
            hits = sum(any(finding.confirmed for finding in findings) for findings in runs)
            verdict = "met" if hits <= 0.05 * len(seeds) else "MISSED"
            print(f"  {market}, {name}: {wilson(hits, len(seeds))}: {verdict}", flush=True)


def false_edges(seeds):
    print("No edge: luck is called unlikely (target 5% at most), then the interval misses zero")
    for market in MARKETS[:5]:
        cells = []
        for count in (50, 200, 1000):
            edges = [edge_of("USDT", without_edge(market, seed, count)) for seed in seeds]
            called = np.mean([not edge.luck_could_explain for edge in edges])
            missed = np.mean([edge.p_value is not None and edge.p_value < 0.05 for edge in edges])
            cells.append(f"{count:,} trades {called:.1%}, {missed:.1%}")
        print(f"  {market}: {'; '.join(cells)}", flush=True)


def folded(rows):
    """Books a history at equal stakes, so that the fold works out each entry's features."""
    fills = []
    for number, row in enumerate(rows):
        trade = {"agent": "bot", "symbol": f"{row['symbol']}/USD", "ticket": str(number)}
        trade |= {"quantity": 1, "price": 100}
        sides = ("buy", "sell") if row["side"] == "long" else ("sell", "buy")
        opened, closed = (times.from_iso(row[key]) for key in ("entry_time", "exit_time"))
        end = {"time": closed, "received": closed, "closes": True, "pnl": row["return_pct"]}
        fills.append(Fill(**trade, id=f"{number}-in", time=opened, received=opened, side=sides[0]))
        fills.append(Fill(**trade, **end, id=f"{number}-out", side=sides[1]))
    fills.sort(key=lambda fill: fill.time)
    return refold(fills, {"knowledge.enabled": False}).made()


def real_histories(path: Path):
    histories = defaultdict(list)
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            histories[row["history"]].append(row)
    print("Real histories, at equal stakes")
    for name, rows in histories.items():
        diagnosis = diagnose(folded(rows))
        [edge] = diagnosis.edge
        luck = "could be luck" if edge.luck_could_explain else "not luck"
        search = "too few" if diagnosis.split.too_few else f"{len(diagnosis.findings)} tested"
        print(f"  {name}: {edge.trades:,} trades, {edge.net_pnl:+.2f}, {luck}; {search}")
        for finding in diagnosis.findings:
            if finding.confirmed:
                print(f"    {finding.when}: {finding_text(finding)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=100, help="for each market; 0 skips them")
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--histories", type=Path, help="a gzipped CSV, as audit.py takes")
    given = parser.parse_args()
    if given.seeds:
        planted_losses(range(given.first_seed, given.first_seed + given.seeds))
        false_findings(range(given.first_seed, given.first_seed + given.seeds))
        false_edges(range(given.first_seed, given.first_seed + 5 * given.seeds))
    if given.histories:
        real_histories(given.histories)


if __name__ == "__main__":
    main()
