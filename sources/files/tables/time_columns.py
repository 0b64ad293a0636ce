"""Finds the column that holds a row's time, and the zone that the file says it is in."""

import re
from dataclasses import dataclass
from datetime import datetime, time, tzinfo

from ....schemas import times
from ....schemas.errors import BadInput
from ..cells.clock import guess_moment, to_zone
from ..cells.headings import note_of
from ..cells.numbers import is_missing, looks_like_number
from ..summary import shown
from .sheet import Sheet

_TIME_OF_DAY = re.compile(r"\d\d?:\d\d.*|\d{1,6}")
_ROUNDED = re.compile(r"\d(?:[.,]\d{0,5})?e\+?\d+", re.IGNORECASE)
_UTC_OFFSET = re.compile(r"(?<![a-z])(?:UTC|GMT)(?: ?[-+]\d\d?(?::?\d\d)?)?(?![a-z])", re.I)
_TITLE_ZONE = re.compile(
    r"time ?zone\W+([A-Za-z][\w/+:-]*)|time(?:stamp)?s are (?:in )?([A-Za-z][\w/+:-]*)", re.I
)
# In a heading these mean local time the year round, with its summer time.
_REGIONS = {
    **dict.fromkeys(("ET", "EST", "EDT"), "America/New_York"),
    **dict.fromkeys(("PT", "PST", "PDT"), "America/Los_Angeles"),
    **dict.fromkeys(("CET", "CEST"), "Europe/Berlin"),
}


@dataclass(frozen=True)
class TimeColumn:
    """Says where a row's time stands: in one column, or as a date beside a time of day."""

    column: int
    of_day: int | None = None
    day_digits: int = 6

    def text(self, cells: list[str]) -> str:
        if self.of_day is None or is_missing(cells[self.column]):
            return cells[self.column]
        clock = cells[self.of_day]
        return f"{cells[self.column]} {clock.zfill(self.day_digits) if clock.isdigit() else clock}"

    def sample(self, sheet: Sheet) -> list[int | datetime]:
        moments = (guess_moment(self.text(row)) for row in sheet.sample)
        return [moment for moment in moments if moment is not None]

    def whole_days(self, sheet: Sheet) -> bool:
        """Tells whether the rows are dated by the day, with no time but midnight."""
        return all(
            moment % times.DAY == 0 if isinstance(moment, int) else moment.time() == time()
            for moment in self.sample(sheet)
        )


def find_time_column(sheet: Sheet, role: str, day: TimeColumn | None = None) -> TimeColumn | None:
    """Of a role's columns, one with a time of day is best, and then one that needs no zone.

    A journal may give its entries and exits only a time of day each, and one `day` for both.
    """
    columns = sheet.candidates(role)
    clocks = sheet.candidates("time", "start") if role in ("time", "start", "end") else columns
    if role == "time" and not sheet.chosen.get(role):
        columns += [at for at in range(len(sheet.header)) if _may_hold_time(sheet, at)]
    found = [_with_time_of_day(sheet, at, clocks) for at in columns if _holds_times(sheet, at)]
    if day and not found:
        paired = _with_time_of_day(sheet, day.column, clocks)
        return None if paired.of_day is None else paired
    return max(found, key=lambda when: _worth(sheet, when), default=None)


def unreadable_time_column(sheet: Sheet) -> TimeColumn:
    """Picks the column that ought to hold the time, so that its first bad cell is named."""
    column = sheet.column("start", "time", "end")
    if column is None:
        raise sheet.lacks("time", "no column gives the time")
    if any("e+" in value.lower() for value in sheet.values(column)):
        raise BadInput(
            f"a spreadsheet has rounded the times to values like {shown(sheet.values(column)[0])}; "
            "use the file as it was exported"
        )
    return TimeColumn(column)


def _may_hold_time(sheet: Sheet, column: int) -> bool:
    name = sheet.names[column]
    if re.search(r"time|date", name):
        others = r"high|low|open|close|start|end|update|expir|settle|local|closing|placing"
        return not re.search(others, name)
    return column == 0 and not any(map(looks_like_number, sheet.values(0)))


def _holds_times(sheet: Sheet, column: int) -> bool:
    values = sheet.values(column)
    if len(values) > 1 and all(_ROUNDED.fullmatch(value) for value in values):
        return False  # A spreadsheet has cut these Unix times to six digits.
    return 2 * sum(guess_moment(value) is not None for value in values) >= len(values) > 0


def _with_time_of_day(sheet: Sheet, column: int, others: list[int]) -> TimeColumn:
    alone = TimeColumn(column)
    if any(":" in value for value in sheet.values(column)):
        return alone
    for other in others:
        values = sheet.values(other)
        clocks = [value for value in values if _TIME_OF_DAY.fullmatch(value)]
        if other != column and 2 * len(clocks) > len(values):
            paired = TimeColumn(column, other, 6 if max(map(len, clocks)) > 4 else 4)
            if paired.sample(sheet):
                return paired
    return alone


def _worth(sheet: Sheet, when: TimeColumn) -> tuple[bool, bool]:
    needs_no_zone = all(isinstance(m, int) or m.tzinfo for m in when.sample(sheet))
    return not when.whole_days(sheet), needs_no_zone


def stated_zone(sheet: Sheet, when: TimeColumn, given: tzinfo | None) -> tzinfo | None:
    """Finds the zone that the time's heading or a title names. An unknown one needs --tz."""
    headings = [sheet.header[at] for at in (when.column, when.of_day) if at is not None]
    titles = [" ".join(row)[:1000] for row in sheet.preamble]
    named = [found[0] for heading in headings if (found := _UTC_OFFSET.search(heading))]
    named += [note for note in map(note_of, headings) if re.fullmatch(r"[A-Z]{1,3}T|\w+/\w+", note)]
    named += [
        found[1] or found[2]
        for title, row in zip(titles, sheet.preamble, strict=True)
        if row[: len(sheet.header)] != sheet.header and (found := _TITLE_ZONE.search(title))
    ]
    if not named:
        return None
    try:
        return to_zone(_REGIONS.get(named[0].upper(), named[0]))
    except ValueError:
        if given is not None:
            return None
        raise BadInput(
            f"its times are in {shown(named[0])}, a zone that is not known; "
            "give --tz, like --tz Europe/Berlin"
        ) from None
