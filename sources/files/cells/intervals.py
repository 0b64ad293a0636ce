"""Finds how long a bar is. It becomes known at its end, so a short guess would leak the future."""

import re
from calendar import monthrange
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, islice, pairwise

from ....schemas import times
from ....schemas.errors import BadInput
from ..summary import shown

DAY_S = 86_400

_UNITS_S = {"mo": 30 * DAY_S, "w": 7 * DAY_S, "d": DAY_S, "h": 3600, "m": 60, "s": 1}
_SPELLED = re.compile(r"([1-9]\d{0,5})(mo|w|d|h|m|s)(?:(?<=m)in)?")
_MONTHS = {30 * DAY_S: 1, 90 * DAY_S: 3, 360 * DAY_S: 12}
# Clock changes, holidays and the calendar stretch these spans: shortest, longest, in days.
_STRETCHED = ((0.95, 1.05, 1), (5.9, 8.1, 7), (27.9, 33.1, 30), (88, 94, 90), (363, 368, 360))
_USUAL_S = {
    *(1, 5, 10, 15, 30),
    *(60 * minutes for minutes in (1, 2, 3, 5, 10, 15, 30, 60, 120, 180, 240, 360, 480, 720)),
    *(DAY_S, 7 * DAY_S, *_MONTHS),
}
_TIMES_KEPT = 100_000
_LATEST_START = 15 * times.MINUTE
_FLAG = "give --interval, like --interval 1h"


def to_seconds(text: str) -> int:
    found = _SPELLED.fullmatch(text)
    if found is None:
        raise ValueError(f"{shown(text)} is no interval; write one like 30s, 5m, 1h, 1d, 1w or 1mo")
    return int(found[1]) * _UNITS_S[found[2]]


def spelled(interval_s: int) -> str:
    unit = next(unit for unit, seconds in _UNITS_S.items() if interval_s % seconds == 0)
    return f"{interval_s // _UNITS_S[unit]}{unit}"


def end_of(start: int, interval_s: int) -> int:
    months = _MONTHS.get(interval_s)
    if months is None:
        return start + interval_s * times.SECOND
    # East of Greenwich a month starts on the last day of the one before, in UTC.
    day = times.to_datetime(start + 14 * times.HOUR)
    spanned = (divmod(day.year * 12 + day.month - 1 + month, 12) for month in range(months))
    return start + sum(monthrange(year, month + 1)[1] for year, month in spanned) * times.DAY


@lru_cache(maxsize=256)
def span_s(micros: int) -> int:
    """Gives the interval that a span between two bars stands for."""
    for shortest, longest, days in _STRETCHED:
        if shortest <= micros / times.DAY <= longest:
            return days * DAY_S
    return round(micros / times.SECOND)


def gaps_s(bars: Iterator[tuple[int, str]]) -> list[int]:
    """Lists the spans between neighbours of one symbol, among the earliest bars in any order."""
    series, earliest = defaultdict(list), list[tuple[int, str]]()
    # Files are nearly in order, or in reverse, so sorting them beats a heap.
    while more := list(islice(bars, _TIMES_KEPT)):
        earliest = sorted(earliest + more)[:_TIMES_KEPT]
    for time, symbol in dict.fromkeys(earliest):
        series[symbol].append(time)
    runs = map(_on_the_hour, series.values())
    return [span_s(late - early) for run in runs for early, late in pairwise(run)]


def _on_the_hour(starts: list[int]) -> list[int]:
    """After a broker's daily break, the bar of an hour or more starts some minutes late."""
    late = [start % times.HOUR for start in starts]
    hours = [start - by for start, by in zip(starts, late, strict=True)]
    if 2 * late.count(0) > len(late) == len(set(hours)) and max(late) <= _LATEST_START:
        return hours
    return starts


def infer_interval(gaps: list[int], named_s: int | None, whole_days: bool) -> int:
    """Takes the usual gap between bars, or the file's name where rows are few or sparse."""
    counts = Counter(gaps)
    interval_s = min((gap for gap in counts if counts[gap] * 10 >= len(gaps)), default=0)
    plain = counts[interval_s] >= 4 and counts[interval_s] * 2 > len(gaps)
    if named_s and all(gap % named_s == 0 for gap in counts) and (not plain or counts[named_s]):
        interval_s = named_s
    elif counts[interval_s] < 3 and interval_s not in _USUAL_S:
        interval_s = DAY_S if whole_days and interval_s < 7 * DAY_S else 0
    if not interval_s:
        raise BadInput(f"the rows do not show how long a bar is; {_FLAG}")
    shorter = [gap for gap in gaps if gap < interval_s]
    longer = [gap for gap, run in groupby(gaps) if gap > interval_s and len(list(run)) >= 12]
    if longer or len(shorter) * 50 > len(gaps):
        other = spelled(max((longer or shorter)[0], 1))
        raise BadInput(
            f"some bars are {spelled(interval_s)} apart and others {other}; "
            f"put each length in a file of its own, or if they are all alike, {_FLAG}"
        )
    return interval_s
