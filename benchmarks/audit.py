"""What the audited veto saves and costs, beside the `count` rule, through the real fold.

A bot asks before each trade, at equal stakes. One kind trades whatever the answer, and is scored
as if it had obeyed. The other obeys and sends no ticks, so only its probes have results.

    python benchmarks/audit.py [--seeds N] [--histories trades.csv.gz]

The audit's constants were tuned on simulated seeds from 10,000 up. These start at 0.
"""

import argparse
import csv
import gzip
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from heapq import heappop, heappush
from itertools import count
from math import log, sqrt
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hotstove.analysis.cores import on_all_cores
from hotstove.processors.fold import Fold
from hotstove.schemas import times
from hotstove.schemas.decisions import Decision
from hotstove.schemas.trading import Fill, Signal

TRADES = 1000
FEATURES = 8
STAY = 0.9  # The chance that a regime lasts for one more trade, or burst.
NOISE = 0.3
START = times.from_iso("2024-01-01T00:00:00Z")
BOTS = ("audited, trades anyway", "audited, obeys", "count, trades anyway")


class Trade(NamedTuple):
    opened: int
    closed: int
    symbol: str
    side: str
    regime: list[float] | None
    return_pct: float
    in_worst_regime: bool = True  # or in one of several that are equal


class Market(NamedTuple):
    """Each regime's chance of a win. Losses average 2%, and so do wins that are not `skewed`."""

    name: str
    win_rates: tuple[float, ...]
    skewed: bool = False  # wins are log-normal, with a mean of 6% and a sigma of 1.2
    burst: int = 1  # up to this many trades open together, and win or lose together
    most_acts: float = 1.0
    least_found: float = 0.0
    least_kept: float | None = None
    least_saved: float | None = None


MARKETS = [
    Market("No edge", (0.5,) * 4, most_acts=0.05),
    Market("No edge, in bursts", (0.5,) * 4, burst=10, most_acts=0.05),
    Market("No edge, skewed wins", (0.25,) * 4, skewed=True, most_acts=0.05),
    Market("A good bot", (0.58,) * 4, least_kept=0.99),
    Market("A good trend follower", (0.3,) * 4, skewed=True, least_kept=0.99),
    Market("One regime wins 30%", (0.3, 0.58, 0.58, 0.58), least_found=0.85, least_saved=0.4),
    Market("A bad bot", (0.42,) * 4, least_found=0.9, least_saved=0),
]


def simulated(market: Market, seed: int) -> Iterator[Trade]:
    random = np.random.default_rng(seed)
    centres = random.normal(size=(len(market.win_rates), FEATURES))
    regime, done = random.integers(len(centres)), 0
    while done < TRADES:
        if random.random() > STAY:
            regime = random.integers(len(centres))
        features = (centres[regime] + NOISE * random.normal(size=FEATURES)).tolist()
        wins = random.random() < market.win_rates[regime]
        burst = min(int(random.integers(1, market.burst + 1)), TRADES - done)
        if wins and market.skewed:
            returns_pct = random.lognormal(log(6) - 1.2**2 / 2, 1.2, burst)
        else:
            returns_pct = (1 if wins else -1) * random.gamma(4, 2 / 4, burst)
        opened, worst = (
            START + done * times.HOUR,
            market.win_rates[regime] == min(market.win_rates),
        )
        for return_pct in returns_pct.tolist():
            yield Trade(
                opened, opened + 30 * times.MINUTE, "SIM", "buy", features, return_pct, worst
            )
        done += burst


def refusals(trades: Sequence[Trade], rule: str, *, obeys: bool) -> list[bool]:
    """Sends the trades, which are in order of entry, and tells which of them were refused."""
    fold = Fold("audit", pinned={"veto.rule": rule, "knowledge.enabled": False})
    positions, exits, held, refused = count(), [], set(), []
    for number, trade in enumerate(trades):
        while exits and exits[0][0] <= trade.opened:
            exit_fill = heappop(exits)[2]
            held.remove(exit_fill.symbol)
            fold.apply(exit_fill, next(positions))
        # Trades that overlap on one symbol stay separate round trips.
        symbol = next(name for n in count() if (name := f"{trade.symbol}X{n}/USD") not in held)
        name, bot = f"trade-{number}", {"agent": "bot", "symbol": symbol}
        entry = {**bot, "side": trade.side, "time": trade.opened, "received": trade.opened}
        events = fold.apply(Signal(**entry, id=name, regime=trade.regime), next(positions))
        [decision] = (event for event in events if type(event) is Decision)
        refused.append(not decision.allowed)
        if obeys and not decision.allowed:
            continue
        fill = Fill(**entry, id=f"{name}-in", quantity=1, price=100, signal=name)
        fold.apply(fill, next(positions))
        # The rules are free of scale, and a hundredth of a leveraged loss leaves a price above 0.
        sign, side = (1, "sell") if trade.side == "buy" else (-1, "buy")
        price = f"{100 + sign * trade.return_pct / 100:.8f}"
        end = {**bot, "side": side, "time": trade.closed, "received": trade.closed}
        heappush(
            exits, (trade.closed, number, Fill(**end, id=f"{name}-out", quantity=1, price=price))
        )
        held.add(symbol)
    return refused


class Score(NamedTuple):
    """`made` is the result of the worst regime, and `forgone` that of all refused trades."""

    acted: bool
    made: float
    forgone: float


def scores(trades: Sequence[Trade], *, with_count: bool = True) -> list[Score]:
    anyway = refusals(trades, "audited", obeys=False)
    # Until the first refusal, both bots send the same facts.
    runs = [anyway, refusals(trades, "audited", obeys=True) if any(anyway) else anyway]
    if with_count:
        runs.append(refusals(trades, "count", obeys=False))
    returns = np.array([trade.return_pct for trade in trades])
    made = sum(trade.return_pct for trade in trades if trade.in_worst_regime)
    return [Score(any(run), made, returns[np.array(run)].sum()) for run in runs]


def trial(market: Market, count_seeds: int, seed: int) -> list[Score]:
    with_count = market.most_acts == 1 and seed < count_seeds
    return scores(list(simulated(market, seed)), with_count=with_count)


def wilson(hits: int, runs: int) -> str:
    share, spread = hits / runs, 1.96**2 / runs
    half = sqrt(share * (1 - share) * spread + spread**2 / 4)
    low, high = ((share + spread / 2 + sign * half) / (1 + spread) for sign in (-1, 1))
    return f"{share:.1%} [{abs(low):.1%}, {high:.1%}]"


def line(market: Market, bot: str, found: list[Score]) -> str:
    acted, made, forgone = np.array(found).T
    text = f"  {bot:24}{len(found):4} runs, acts in {wilson(int(acted.sum()), len(found))}"
    met = market.least_found <= acted.mean() <= market.most_acts
    if market.most_acts == 1:
        draws = np.random.default_rng(0).integers(len(found), size=(2000, len(found)))
        drawn = forgone[draws].sum(1) / made[draws].sum(1)
        shares = np.array([forgone.sum() / made.sum(), *np.percentile(drawn, [2.5, 97.5])])
        if market.least_kept:
            what, least, shares = "profit kept", market.least_kept, (1 - shares)[[0, 2, 1]]
        else:
            what, least = "loss saved", market.least_saved
        text += ", {} {:.1%} [{:.1%}, {:.1%}]".format(what, *shares)
        met &= shares[0] >= least
    binds = bot == BOTS[0] or (bot == BOTS[1] and not market.least_found)
    return text + ((": met" if met else ": MISSED") if binds else "")


def read_histories(path: Path) -> Iterable[list[Trade]]:
    histories = defaultdict(list)
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            histories[row["history"]].append(
                Trade(
                    times.from_iso(row["entry_time"]),
                    times.from_iso(row["exit_time"]),
                    row["symbol"],
                    "buy" if row["side"] == "long" else "sell",
                    [float(value) for value in row["regime"].split()] or None,
                    float(row["return_pct"]),
                )
            )
    return (sorted(trades, key=lambda trade: trade.opened) for trades in histories.values())


def report_histories(path: Path) -> None:
    histories = list(read_histories(path))
    print(f"\nReal: {len(histories)} histories, {sum(map(len, histories)):,} trades")
    for bot, found in zip(BOTS, zip(*on_all_cores(scores, histories), strict=True), strict=True):
        winners, losers = [s for s in found if s.made > 0], [s for s in found if s.made <= 0]
        hurt = sum(score.forgone > 0.1 * score.made for score in winners)
        saved = sum(score.forgone for score in losers) / sum(score.made for score in losers)
        print(
            f"  {bot:24}of {len(winners)} winners it acts on {sum(s.acted for s in winners)} and "
            f"hurts {hurt} by over 10%; of {len(losers)} losers it acts on "
            f"{sum(s.acted for s in losers)} and saves {saved:.1%} of their loss"
            + ("" if bot == BOTS[2] else ": MISSED" if hurt else ": met")
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=300, help="for each market; 0 skips them")
    parser.add_argument("--count-seeds", type=int, default=300, help="of those, for `count` too")
    parser.add_argument(
        "--histories",
        type=Path,
        help="a gzipped CSV with the columns history, entry_time, exit_time, symbol, side (long or "
        "short), return_pct and regime (numbers between spaces)",
    )
    given = parser.parse_args()
    for market in MARKETS if given.seeds else ():
        print(f"{market.name}: simulated, {TRADES:,} trades a run, with 95% intervals", flush=True)
        trials = list(on_all_cores(partial(trial, market, given.count_seeds), range(given.seeds)))
        for place, bot in enumerate(BOTS):
            if found := [each[place] for each in trials if place < len(each)]:
                print(line(market, bot, found), flush=True)
    if given.histories:
        report_histories(given.histories)


if __name__ == "__main__":
    main()
