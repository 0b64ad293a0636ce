"""Reads times, however files spell them, as UTC microseconds."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import cache, lru_cache
from typing import get_args
from zoneinfo import ZoneInfo

from ....schemas import times
from ..options import DateOrder
from ..summary import shown
from .dates import needs_order, split_date

_NUMBER = re.compile(r"\d{1,19}(?:[.,]\d{1,18})?(?:e\+?\d\d?)?", re.IGNORECASE | re.ASCII)
_GROUPED = re.compile(r"\d{1,3}(?:[.,\s]\d{3}){3,5}")
_COMPACT = re.compile(r"((?:19|20)\d{6})(\d{4}|\d{6})?(?:\.0+)?")
_CLOCK = re.compile(
    r"(?:[T ,;_]+(?:at |- )?(?P<hour>\d\d?)"
    r"(?:[:.]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d)(?:[.,:](?P<part>\d+))?)?)?"
    r"(?:[- ]?(?P<half>[ap])\.?m\b\.?)?)? *(?P<zone>[^(]*?)(?: *\(.*\))?",
    re.IGNORECASE,
)
_CLOCK_FIRST = re.compile(r"^(\d\d?:\d\d(?::\d\d)?) (\d{4}-\d\d-\d\d)$")
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([-+])(\d\d?)(?::?([0-5]\d))?(?: UTC)?", re.IGNORECASE)
_ABBREVIATIONS = {
    **dict.fromkeys(("Z", "UTC", "GMT"), 0),
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "SGT": 8,
    "HKT": 8,
    "JST": 9,
    "KST": 9,
    "EST": -5,
    "EDT": -4,
    "PST": -8,
    "PDT": -7,
}
_SPREADSHEET_DAY_ZERO = datetime.fromisoformat("1899-12-30")


def to_zone(text: str) -> tzinfo:
    """Reads a zone's name (Europe/Berlin) or offset (UTC+2, -05:00), or raises ValueError."""
    if (hours := _ABBREVIATIONS.get(text.upper())) is not None:
        return timezone(timedelta(hours=hours))
    if found := _OFFSET.fullmatch(text):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        if offset <= timedelta(hours=14):
            return timezone(-offset if found[1] == "-" else offset)
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(text)
    raise ValueError(f"{shown(text)} is no time zone; write one like Europe/Berlin or UTC+2")


def _moment(text: str, order: DateOrder | None) -> int | datetime:
    """Gives microseconds for a Unix time, else the date and time as written, or raises."""
    if len(text) >= 16 and text[13] == ":" and text[4] == "-" and text[10] in " T":
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
    if found := _COMPACT.fullmatch(text):
        return _written(f"{found[1]} {found[2] or ''}", None)
    if _GROUPED.fullmatch(text):
        return _counted(int(re.sub(r"\D", "", text)))
    if _NUMBER.fullmatch(text):
        return _counted(int(text) if text.isdigit() else Decimal(text.replace(",", ".")))
    return _written(_CLOCK_FIRST.sub(r"\2 \1", " ".join(text[:100].split())), order)


def _counted(number: int | Decimal) -> int | datetime:
    """A count's size tells its unit: days of a spreadsheet, or seconds down to nanoseconds."""
    if 25_569 <= number < 100_000:
        return _SPREADSHEET_DAY_ZERO + timedelta(seconds=round(number * 86_400))
    if not 10**8 <= number < 10**19:
        raise ValueError("no Unix time")
    if number >= 10**17:
        return int(number) // 1000
    return int(number * (times.SECOND if number < 10**11 else 1000 if number < 10**14 else 1))


def _written(text: str, order: DateOrder | None) -> datetime:
    day, rest = split_date(text, order)
    found = _CLOCK.fullmatch(rest)
    if found is None or (found["hour"] and not found["minute"] and not found["half"]):
        raise ValueError("no time of day")
    hour, half = int(found["hour"] or 0), (found["half"] or "").lower()
    if half and hour <= 12:
        hour = hour % 12 + (12 if half == "p" else 0)
    micros = int((found["part"] or "").ljust(6, "0")[:6])
    clock = time(hour, int(found["minute"] or 0), int(found["second"] or 0), micros)
    return datetime.combine(day, clock, to_zone(found["zone"]) if found["zone"] else None)


@lru_cache(maxsize=4096)  # The same sample is asked many questions.
def guess_moment(text: str) -> int | datetime | None:
    """Reads a cell as a time in any order of day and month, to tell what a column holds."""
    for order in get_args(DateOrder):
        with suppress(ValueError):
            return _moment(text, order)
    return None


class Clock:
    """Reads one column of times, from top to bottom. One with no offset is in `zone`.

    `repeats` says whether a row may have the time of the one above it.
    """

    def __init__(self, zone: tzinfo, infer_order: Callable[[], DateOrder], repeats: bool) -> None:
        self.zone = zone
        self._order = cache(infer_order)
        self._least_step = 0 if repeats else 1
        self.previous: int | None = None
        self.used_zone = False
        self.ascents = 0
        self.descents = 0

    def read(self, text: str) -> int:
        moment = self._parsed(text)
        if isinstance(moment, int):
            micros = moment
        elif moment.tzinfo is None:
            self.used_zone = True
            micros = times.from_datetime(moment) if self.zone is UTC else self._local(moment)
        else:
            micros = times.from_datetime(moment)
        if self.previous is not None:
            self.ascents += micros > self.previous
            self.descents += micros < self.previous
        self.previous = micros
        return micros

    def _parsed(self, text: str) -> int | datetime:
        order = self._order() if needs_order(text) else None
        try:
            return _moment(text, order)
        except ValueError:
            raise ValueError(
                f"{shown(text)} is not a {f'{order} ' if order else ''}time; "
                "write it like 2024-05-01 12:00:00"
            ) from None

    def _local(self, moment: datetime) -> int:
        early, late = (times.from_datetime(moment.replace(fold=n), self.zone) for n in (0, 1))
        if early > late and moment.time() != time():
            raise ValueError(f"the clocks of {self.zone} skipped {moment}; check --tz")
        if early >= late or self.previous is None:
            return early
        # The hour in which the clocks go back comes twice. The file's direction says which.
        if self.descents > self.ascents:
            return late if late + self._least_step <= self.previous else early
        return early if early - self._least_step >= self.previous else late
