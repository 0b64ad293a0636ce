"""Folds a desk again from its first fact. No checkpoint is trusted, and no model is called."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..schemas import codec
from ..schemas.errors import HotstoveError
from .desk import Desk
from .facts import entries
from .log import Log
from .past import LogPast
from .progress import folded_end
from .reader import Sequencer
from .repository import DeskRepository
from .runner import Runner

OnPosition = Callable[[int, int], None]  # positions done, and in all


class Replay(NamedTuple):
    facts: int
    derived: int
    digest: str
    verified: bool  # the stored events were compared, and none differs
    difference: str | None  # names the first event that does


def replay(
    log: Log, name: str, *, verify: bool = False, on_progress: OnPosition = lambda done, total: None
) -> Replay:
    partition = log.partition_of(name)
    # Taken in this order, so that beside a running worker each covers the one before it.
    folded = folded_end(log, partition)
    records = log.scan(("derived", partition), 0, log.end(("derived", partition)))
    end = log.end(("facts", partition))

    desk, difference = Desk(name, past=LogPast(log, name)), None
    stored = (payload for _, _, payload in Sequencer({}, name).admit(records))
    for page in log.pages(("facts", partition), 0, end):
        derived = desk.advance(entries(name, page.records))
        if verify and derived:
            for event, payload in zip(derived, desk.events[-len(derived) :], strict=True):
                difference = difference or _compare(payload, stored, due=event.position < folded)
        desk.trim_events()
        on_progress(page.end, end)
    if verify:
        difference = difference or _compare(None, stored, due=False)
    verified = verify and difference is None
    return Replay(desk.facts, desk.state.seq, desk.digest, verified, difference)


def rebuild(log: Log, on_progress: OnPosition = lambda done, total: None) -> None:
    """Writes every checkpoint anew, and the events that this version of the rules has not.

    An older version's events stay in the log, and the new ones follow them.
    """
    ends = log.ends("facts")
    done = 0

    def report(position: int) -> None:
        on_progress(done + position, sum(ends.values()))

    for partition, end in ends.items():
        runner = Runner(DeskRepository(log), partition, rebuild=True)
        runner.catch_up(end, report)
        runner.checkpoint()
        done += end


def _compare(folded: bytes | None, stored_events: Iterator[bytes], due: bool) -> str | None:
    try:
        stored = next(stored_events, None)
    except HotstoveError as error:
        return str(error)
    if stored is None:
        return _describe(folded, None) if folded and due else None
    if folded is None:
        return f"event {codec.stamp_of(stored)[0]} is stored, but no fact derives it"
    return None if stored == folded else _describe(folded, stored)


def _describe(folded: bytes, stored: bytes | None) -> str:
    event = codec.decode_derived(folded)
    named = f"event {event.seq} ({event.kind}, caused by {event.cause!r}) of desk {event.desk!r}"
    if stored is None:
        return f"{named} is missing from the log"
    try:
        found = codec.decode_derived(stored)
    except codec.Undecodable as error:
        return f"{named} is damaged in the log: {error}"
    if found.kind != event.kind:
        return f"{named} is stored as a {found.kind}"
    ours, theirs = event.model_dump(mode="json"), found.model_dump(mode="json")
    for field in ours:
        if ours[field] != theirs[field]:
            return (
                f"{named} differs in {field}: the log has {theirs[field]!r:.200} "
                f"and the facts give {ours[field]!r:.200}"
            )
    return f"{named} is stored with other bytes"
