"""Equity with and without the veto, by the same reckoning as a backtest, kept up as facts come."""

import threading
import time
from collections import Counter
from functools import lru_cache
from typing import Any

from ...analysis.results import by_currency, equity, net_pnl
from ...analysis.runs import WITHOUT_VETO, Run, Trade
from ...processors.fold import Fold
from ...schemas.amounts import EXACT, plain
from ...schemas.times import to_iso
from ...streams.facts import read_facts
from ..pipeline import Pipeline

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
            with_it, without_it = (
                by_currency(t for t in run.taken(self._actual) if t.closed_at <= until)
                for run in (self._actual, self._unvetoed)
            )
            left_out = Counter(
                t.currency for t in self._actual.refused() if not t.shadow and t.closed_at <= until
            )
        return {
            "ready": True,
            "currencies": {
                currency: _pair(with_it.get(currency, []), without_it.get(currency, []), until)
                | {"left_out": left_out[currency]}
                for currency in with_it | without_it
            },
        }

    def _catch_up(self, deadline: float) -> bool:
        for position, fact in read_facts(self._pipeline.log, self._desk, self._position):
            for event in self._fold.apply(fact, position):
                self._unvetoed.add(event)
            self._position = position
            self._facts += 1
            if time.monotonic() > deadline:
                return False
        self._pipeline.fold(self._desk)
        for event in self._pipeline.derived(self._desk, self._seq):
            self._actual.add(event)
            self._seq = event.seq
            if time.monotonic() > deadline:
                return False
        return True


@lru_cache(maxsize=_DESKS_KEPT)
def comparison_of(pipeline: Pipeline, desk: str) -> Comparison:
    return Comparison(pipeline, desk)


def _pair(with_veto: list[Trade], without_veto: list[Trade], until: int) -> dict[str, Any]:
    start = min(trade.opened_at for trade in with_veto + without_veto)
    return {
        "with_veto": _curve(with_veto, start, until),
        "without_veto": _curve(without_veto, start, until),
        "veto_gain": plain(EXACT.subtract(net_pnl(with_veto), net_pnl(without_veto))),
        "estimated": sum(trade.shadow for trade in without_veto),
    }


def _curve(trades: list[Trade], start: int, until: int) -> list[tuple[str, str]]:
    steps = list(equity(trades).items())
    kept = [*steps[:: len(steps) // _POINTS + 1], (until, net_pnl(trades))]
    return [(to_iso(start), "0"), *((to_iso(at), plain(total)) for at, total in kept)]
