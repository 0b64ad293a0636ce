"""Times are whole UTC microseconds inside hotstove, and ISO 8601 in JSON."""

from datetime import UTC, datetime, timedelta, tzinfo

from .errors import BadInput

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
LATEST = 7_258_118_400 * SECOND  # the year 2200 begins; no event holds a later time

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)


def from_datetime(moment: datetime, zone: tzinfo = UTC) -> int:
    """Gives microseconds since the epoch. A moment with no offset is read in `zone`."""
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=zone)
    return (moment - _EPOCH) // _TICK


def to_datetime(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)


def from_iso(text: str, zone: tzinfo = UTC) -> int:
    try:
        return from_datetime(datetime.fromisoformat(text), zone)
    except ValueError:
        raise ValueError(
            f"{text[:40]!r} is not an ISO 8601 time; write it like 2024-05-01T12:00:00Z"
        ) from None


def parse_time(name: str, text: str) -> int:
    """Reads the value of a flag or a parameter, which an error then names."""
    try:
        return from_iso(text)
    except ValueError as error:
        raise BadInput(f"{name}: {error}") from None


def to_iso(micros: int) -> str:
    return to_datetime(micros).isoformat().replace("+00:00", "Z")
