"""Reads calendar dates as usually spelled, and infers the order of day and month in a file."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from ..options import DateOrder
from ..summary import BadLine, FileSummary, shown

_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_NAME = r"(?P<month>[a-z]{3,9})\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_PLAIN = [
    re.compile(pattern + r"(?!\d)", re.IGNORECASE)
    for pattern in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?|[a-z]{3})(?P=mark)(?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<year>\d{4})年(?P<month>\d\d?)月(?P<day>\d\d?)日",
        rf"{_WEEKDAY}{_NAME}[- ]+{_DAY},?[- ]+(?P<year>\d{{4}})",
        rf"{_WEEKDAY}{_DAY}\.?[-/ ]{_NAME},?[-/ ](?P<year>\d{{4}}|\d\d(?!:))",
    )
]
_UNORDERED = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
_MONTH_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.]?(0[1-9]|1[0-2])(?:[-_.]?\d\d)?(?!\d)")
_ORDERS: tuple[DateOrder, ...] = ("day-first", "month-first", "year-first")
_DATES_KEPT = 20_000


def needs_order(text: str) -> bool:
    return _UNORDERED.match(text) is not None


def split_date(text: str, order: DateOrder | None) -> tuple[date, str]:
    """Gives the date with which a text starts and the rest of the text, or raises ValueError."""
    if order and (found := _UNORDERED.match(text)):
        return _ordered(found, order), text[found.end() :]
    for pattern in _PLAIN:
        if found := pattern.match(text):
            day = date(_year(found["year"]), _month(found["month"]), int(found["day"]))
            return day, text[found.end() :]
    raise ValueError("no date")


def _year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) == 4 else year + (2000 if year < 70 else 1900)


def _month(text: str) -> int:
    if text.isdigit():
        return int(text)
    return [name.startswith(text.lower()) for name in _MONTH_NAMES].index(True) + 1


def _ordered(found: re.Match[str], order: DateOrder) -> date:
    first, second, third = found[1], found[3], found[4]
    if order == "year-first" and len(third) == 2:
        return date(_year(first), int(second), int(third))
    if order == "year-first":
        raise ValueError("the year stands last")
    day, month = (first, second) if order == "day-first" else (second, first)
    return date(_year(third), int(month), int(day))


def _readings(found: re.Match[str]) -> dict[DateOrder, date]:
    """Nobody writes month.day.year, and a short year comes first only between dashes."""
    readings = {}
    for order in _ORDERS:
        unusual = found[2] == "." if order == "month-first" else found[2] != "-"
        if order == "day-first" or not unusual:
            with suppress(ValueError):
                readings[order] = _ordered(found, order)
    if len(found[4]) == 4:
        return readings
    tomorrow = datetime.now(UTC).date() + timedelta(days=1)
    return {order: day for order, day in readings.items() if day <= tomorrow} or readings


def infer_date_order(
    cells: Iterable[tuple[int, str]], names: Sequence[str], summary: FileSummary
) -> DateOrder:
    """Goes by a date that fits one order only, else by the file's name, else by its days' run."""
    days: dict[DateOrder, set[date]] = {order: set() for order in _ORDERS}
    doubt: tuple[int, str] | None = None
    rows = 0
    for line, cell in cells:
        found = _UNORDERED.match(cell)
        readings = _readings(found) if found else {}
        fitting = {order: day for order, day in readings.items() if order in days}
        if not fitting:
            continue
        days, rows = {order: days[order] for order in fitting}, rows + 1
        if len(days) == 1:
            break
        for order, day in fitting.items():
            if len(days[order]) < _DATES_KEPT:
                days[order].add(day)
        if doubt is None and len(set(fitting.values())) > 1:
            doubt = line, cell
    if doubt is None or len(days) == 1:
        return next(iter(days))
    evenly_spaced = summary.kind == "bars"
    named = [order for order in days if _named(days[order], names)]
    running = [order for order in days if evenly_spaced and _day_after_day(days[order], rows)]
    for orders in (named, running):
        if len(orders) == 1:
            return orders[0]
    busy = [order for order in days if summary.kind == "fills" and _busy_run(days[order], rows)]
    if len(busy) == 1:
        summary.warn(
            f"its dates are read {busy[0]}, which puts busy days in a row; else give --dates"
        )
        return busy[0]
    flags = " or ".join(f"--dates {order}" for order in days)
    raise BadLine(
        doubt[0], f"nothing in the file tells day from month in {shown(doubt[1])}; give {flags}"
    )


def _named(days: set[date], names: Sequence[str]) -> bool:
    """The name's months are just those in which the rows begin and end."""
    months = {(int(y), int(m)) for name in names for y, m in _MONTH_IN_NAME.findall(name)}
    return months == {(day.year, day.month) for day in (min(days), max(days))}


def _day_after_day(days: set[date], rows: int) -> bool:
    """Many bars a day come from days in a row, not from one day of each month."""
    return rows >= 3 * len(days) > 3 and (max(days) - min(days)).days < 2 * len(days)


def _busy_run(days: set[date], rows: int) -> bool:
    """A hundred fills a day come from days in a row too, and not from the 2nd of each month."""
    runs = (all(day + timedelta(after) in days for after in range(4)) for day in days)
    return rows >= 100 * len(days) and any(runs)
