"""Equity with and without the veto, by the same reckoning as a backtest, kept up as facts come."""

import threading
import time
from collections import Counter
from dataclasses import replace
from functools import lru_cache
from typing import Any

from ....analysis.results import by_currency, equity, net_pnl
from ....analysis.runs import WITHOUT_VETO, Run, Trade
from ....analysis.summary import summarize
from ....processors.fold import Fold
from ....schemas.amounts import plain
from ....schemas.times import to_iso
from ....streams.facts import read_facts
from ...runtime.pipeline import Pipeline

_DESKS_KEPT = 4
_POINTS = 600
# A long history is folded over several requests, so the work stops when the page is closed.
_WORK_PER_REQUEST_S = 2.0


class Comparison:
    def __init__(self, pipeline: Pipeline, desk: str) -> None:
        self._pipeline = pipeline
        self._desk = desk
        self._lock = threading.Lock()
        self._actual, self._unvetoed = Run(), Run()
        self._fold = Fold(desk, pinned=WITHOUT_VETO)
        self._position = -1
        self._facts = self._seq = 0

    def curves(self, until: int) -> dict[str, Any]:
        with self._lock:
            if not self._catch_up(time.monotonic() + _WORK_PER_REQUEST_S):
                return {"ready": False, "facts": self._facts, "currencies": {}}
            actual, unvetoed = _as_of(self._actual, until), _as_of(self._unvetoed, until)
            return {"ready": True, "currencies": _compared(actual, unvetoed, until)}

    def _catch_up(self, deadline: float) -> bool:
        for position, fact in read_facts(self._pipeline.log, self._desk, self._position):
            for event in self._fold.apply(fact, position):
                self._unvetoed.add(event)
            self._position = position
            self._facts += 1
            if time.monotonic() > deadline:
                return False
        self._pipeline.catch_up(self._desk)
        for event in self._pipeline.derived(self._desk, self._seq):
            self._actual.add(event)
            self._seq = event.seq
            if time.monotonic() > deadline:
                return False
        return True


@lru_cache(maxsize=_DESKS_KEPT)
def comparison_of(pipeline: Pipeline, desk: str) -> Comparison:
    return Comparison(pipeline, desk)


def _as_of(run: Run, until: int) -> Run:
    """The run less the trades that closed later, and the reviews that were still open."""
    ruled = run.unjudged & run.rulings.keys()
    return replace(
        run,
        outcomes=[trade for trade in run.outcomes if trade.closed_at <= until],
        unjudged={signal for signal in ruled if run.rulings[signal].time <= until},
    )


def _compared(actual: Run, unvetoed: Run, until: int) -> dict[str, Any]:
    """By currency. Runs that cannot be compared give no second curve, and no gain."""
    summary = summarize(actual, unvetoed)
    with_it = by_currency(actual.taken(actual))
    without_it = by_currency(unvetoed.taken(actual)) if summary.comparable else {}
    left_out = Counter(trade.currency for trade in actual.refused() if not trade.shadow)
    found: dict[str, Any] = {}
    for currency in with_it | without_it:
        kept, unguarded = with_it.get(currency, []), without_it.get(currency, [])
        start = min(trade.opened_at for trade in kept + unguarded)
        found[currency] = {"with_veto": _curve(kept, start, until), "left_out": left_out[currency]}
        if summary.comparable:
            found[currency] |= {
                "without_veto": _curve(unguarded, start, until),
                "veto_gain": plain(summary.veto_gain[currency]),
                "estimated": summary.without_veto.performance(currency).estimated,
            }
    return found


def _curve(trades: list[Trade], start: int, until: int) -> list[tuple[str, str]]:
    steps = list(equity(trades).items())
    kept = [*steps[:: len(steps) // _POINTS + 1], (until, net_pnl(trades))]
    return [(to_iso(start), "0"), *((to_iso(at), plain(total)) for at, total in kept)]
