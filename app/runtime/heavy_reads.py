"""Runs SQL and time travel within their limits, and only a few of each at a time."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING

from ...schemas.errors import HotstoveError, Unavailable
from ...sinks.clickhouse.answers import Block, Limits
from ...streams.desk import Desk
from ...streams.repository import DeskRepository
from .calls import Result
from .cancellation import current_condition, holding, raise_if_cancelled

if TYPE_CHECKING:
    from ...sinks.clickhouse.store import ClickHouse

_queries = threading.Semaphore(2)
_time_travels = threading.Semaphore(2)


def run_query(
    audit: "ClickHouse",
    sql: str,
    limits: Limits,
    render: Callable[[Iterable[Block]], Iterator[Result]],
) -> Iterator[Result]:
    """Yields the answer as `render` writes it, so that the caller only has to pass it on."""
    busy = Unavailable(f"other queries kept this one waiting for {limits.timeout_s:g} s; try again")
    with (
        holding(_queries, _deadline(limits.timeout_s, busy)),
        closing(audit.query(sql, limits, current_condition())) as blocks,
    ):
        yield from render(blocks)


def time_travel(
    desks: DeskRepository, desk: str, at: int, view: Callable[[Desk], Result], limit_s: float
) -> Result:
    """Returns a view of the desk as it stood at a time."""
    late = Unavailable(
        f"going back to that time took longer than the limit of {limit_s:g} s; "
        "try again, or raise HOTSTOVE_TIME_TRAVEL_TIMEOUT_S"
    )
    check = _deadline(limit_s, late)
    with holding(_time_travels, check):
        return view(desks.load(desk, at, on_page=check))


def view_present(desks: DeskRepository, desk: str, view: Callable[[Desk], Result]) -> Result:
    with desks.get(desk, on_page=raise_if_cancelled) as present:
        return view(present)


def _deadline(limit_s: float, error: HotstoveError) -> Callable[[], None]:
    """Returns a check that raises once the caller has gone or the time is up."""
    give_up = time.monotonic() + limit_s

    def check() -> None:
        raise_if_cancelled()
        if time.monotonic() > give_up:
            raise error

    return check
