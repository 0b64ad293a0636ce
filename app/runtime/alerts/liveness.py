"""This module tells what is happening now from history that is being imported."""

from collections.abc import Iterable, Iterator

from ....schemas import ids
from ....schemas.base import Derived, Fact
from ....schemas.clock import now
from ....schemas.halts import TradingState
from ....schemas.limits import FUTURE_S
from ....schemas.rejections import Rejected
from ....schemas.times import DAY, SECOND
from ....streams.facts import decoded
from ....streams.log import Log
from .position import Position

PRESENT = FUTURE_S * SECOND  # as for a live desk
_OUTBOX_DELAY = DAY  # A bot's client holds its fills back while the server is away.


def is_live(fact: Fact, desk: str, at: int, position: Position) -> bool:
    """Tells whether the fact at this place in the log came as it happened."""
    received = fact.received or fact.time  # One that lacks it is rejected, which may be news.
    if received < position.horizon or any(
        copy.desk == desk and at >= copy.position and received < copy.time
        for copy in position.copies
    ):
        return False
    delay = _OUTBOX_DELAY if getattr(fact, "self_reported", False) else PRESENT
    return received - fact.time <= delay or ids.has_random_id(fact)


def live_events(
    log: Log, events: Iterable[Derived], position: Position
) -> Iterator[tuple[Derived, int]]:
    """Gives the events that live facts caused, each with the time at which its fact came."""
    page: dict[tuple[str, int], bytes] = {}
    for event in events:
        # These two can bear the date of a desk's clock, though their fact is of today.
        is_undated = isinstance(event, TradingState | Rejected)
        if event.time < position.horizon - _OUTBOX_DELAY and not is_undated:
            continue
        if (place := (event.desk, event.position)) not in page:
            shard = ("facts", log.partition_of(event.desk))
            records = next(log.pages(shard, event.position)).records  # type: ignore[arg-type]
            page = {(desk, offset): payload for offset, desk, payload in records}
        fact = decoded(page[place])
        if not isinstance(fact, Fact):
            yield event, now()
        elif is_live(fact, *place, position):
            yield event, fact.received or fact.time
