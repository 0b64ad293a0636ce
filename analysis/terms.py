"""Proposes the terms that a trader might think of, and sums values over all of them at once."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from math import floor, log, log10
from typing import Any

import numpy as np

from ..schemas.conditions import FEATURES, Condition, Term
from ..schemas.errors import BadInput
from ..schemas.features import WEEKDAYS
from .uncertainty import Floats, Mask

_MAX_NAMES = 100
_MAX_LEVELS = 30
_QUANTILES = 20
_LONGEST_DAYS, _LONGEST_HOURS = 5, 12
_DURATIONS_S = (60, 300, 600, 1800, 3600, 6 * 3600, 86_400, 7 * 86_400, 30 * 86_400)


class FeatureTerms:
    """Holds the terms on one feature, the simplest first, and which trades each covers.

    Each term is asked once about each distinct value, and sums then go by value, not by trade.
    """

    def __init__(self, name: str, features: Sequence[Mapping[str, Any]], least: int) -> None:
        values = [each.get(name) for each in features]
        if FEATURES[name].kind == "set":
            values = [None if value is None else tuple(value) for value in values]
        counts = Counter(values)
        places = {value: place for place, value in enumerate(counts)}
        distinct = [{name: value} for value in counts]
        self.terms = list(_terms(name, counts, least)) if len(counts) > 1 else []
        self._places = np.array([places[value] for value in values])
        holds = [[term.holds(each) for each in distinct] for term in self.terms]
        self._holds = np.array(holds, float).reshape(len(self.terms), len(distinct))
        # What is found among many alternatives must explain more than what is found among few.
        self.penalty = 2 * log(len(FEATURES) * max(len(self.terms), 1))

    def covers(self, term: int) -> Mask:
        covered: Mask = (self._holds[term] > 0)[self._places]
        return covered

    def sums(self, columns: Floats) -> Floats:
        """Sums each of these rows, which have a value for each trade, over each term's trades."""
        by_value = [np.bincount(self._places, column) for column in columns]
        sums: Floats = np.einsum("cv,tv->ct", by_value, self._holds)
        return sums


def _terms(name: str, counts: Counter[Any], least: int) -> Iterator[Term]:
    known = Counter({value: count for value, count in counts.items() if value is not None})
    feature = FEATURES[name]
    if name == "weekday":
        yield from _runs(name, WEEKDAYS, _LONGEST_DAYS)
    elif name == "hour":
        yield from (Term(name, op, hour) for op in (">=", "<") for hour in range(1, 24))
        yield from _runs(name, range(24), _LONGEST_HOURS)
    elif feature.is_duration:
        yield from (Term(name, op, bound) for op in ("<", ">=") for bound in _DURATIONS_S)
    elif feature.kind == "number":
        yield from _thresholds(name, known)
    else:
        yield from _names(name, known, least)


def _runs(name: str, cycle: Sequence[Any], longest: int) -> Iterator[Term]:
    yield from (Term(name, "=", value) for value in cycle)
    twice = (*cycle, *cycle)
    for length in range(2, longest + 1):
        yield from (Term(name, "in", twice[start : start + length]) for start in range(len(cycle)))


def _names(name: str, counts: Counter[Any], least: int) -> Iterator[Term]:
    if is_set := FEATURES[name].kind == "set":
        counts = Counter(member for members in counts.elements() for member in set(members))
    ranked = sorted(counts, key=lambda word: (-counts[word], word))[:_MAX_NAMES]
    terms = [Term(name, "=", word) for word in ranked if counts[word] >= least]
    if not is_set and len(FEATURES[name].words) > 2:
        terms += [Term(name, "!=", word) for word in FEATURES[name].words]
    for term in terms:
        # The command that adopts a term must survive a terminal, and parse back to that term.
        with suppress(BadInput):
            if str(term).isprintable() and Condition.parse(str(term)).terms == (term,):
                yield term


def _thresholds(name: str, counts: Counter[float]) -> Iterator[Term]:
    # Stakes that differ only by the rounding of a lot are one size.
    rough = sorted(float(f"{value:.3g}") for value in counts.elements())
    levels = sorted(set(rough))
    is_stepped = len(levels) <= _MAX_LEVELS or all(type(value) is int for value in counts)
    if len(levels) > _MAX_LEVELS:
        steps = range(1, 2 * _QUANTILES, 2)
        levels = sorted({rough[len(rough) * step // (2 * _QUANTILES)] for step in steps})
    if is_stepped and counts.keys() == set(rough):
        yield from (Term(name, ">=", level) for level in levels[1:])
        yield from (Term(name, "<=", level) for level in levels[:-1])
    else:
        bounds = [_roundest(low, high) for low, high in pairwise(levels)]
        yield from (Term(name, op, bound) for op in "><" for bound in bounds)


def _roundest(low: float, high: float) -> float:
    """Gives the number with the fewest digits above `low` and below `high`."""
    top = floor(log10(max(abs(low), abs(high))))
    middle = (low + high) / 2
    return next(
        (near for places in range(-top, 4 - top) if low < (near := round(middle, places)) < high),
        middle,
    )
