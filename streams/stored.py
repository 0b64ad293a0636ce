"""Tells whether a desk holds a fact already: the fold knows most, and the log the rest."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..processors.core.state import MAX_IDS
from ..schemas import codec, ids
from ..schemas.base import Fact
from ..schemas.clock import is_ahead, now
from ..schemas.limits import FUTURE_S
from ..schemas.market import Heartbeat, Tick
from ..schemas.times import SECOND
from .desk import Desk
from .facts import decoded
from .log import Log


def stored_ids(
    log: Log, desk: Desk, facts: Sequence[Fact], by_content: Sequence[bool] | None = None
) -> list[str | None]:
    """Gives the id under which the desk holds each fact, or None if it lacks it.

    `by_content` marks the facts whose ids may have been spelled in another way; by default, all.
    A rejected fact changed nothing, so the desk lacks it: it may make sense this time. It
    lacks a voided one too, but for the very delivery that was voided, which its `received` tells.
    """
    found: list[str | None] = [None] * len(facts)
    unsure: dict[str, list[tuple[int, Fact]]] = defaultdict(list)
    latest, has_forgotten = desk.state.clock + FUTURE_S * SECOND, len(desk.state.ids) >= MAX_IDS
    amendments, present = desk.state.amendments, now()

    def may_be_voided(fact: Fact) -> bool:
        if fact.received is None or not amendments.voids:
            return False
        return fact.received <= amendments.voided_at or is_ahead(fact.received, present)

    for number, fact in enumerate(facts):
        if fact.time > latest and not may_be_voided(fact):
            continue
        is_fresh_tick = type(fact) is Tick and fact.time > desk.state.clock
        may_differ = not is_fresh_tick and (by_content is None or by_content[number])
        for form in (fact, *ids.other_spellings(fact)) if may_differ else (fact,):
            novelty = desk.fold.novelty(form)
            if novelty == "duplicate":
                found[number] = found[number] or form.identity()
            elif (
                novelty == "late"
                or type(form) is Heartbeat
                or may_be_voided(form)
                or (has_forgotten and type(form) is not Tick)
            ):  # the fold keeps no id of these, so only the log can tell
                unsure[form.identity()].append((number, form))
    times = {form.time for forms in unsure.values() for _, form in forms}
    for position, held in _facts_at(log, desk, times) if times else ():
        is_voided = amendments.voided.holds(position)
        for number, form in unsure.get(held.identity(), ()):
            if say_the_same(held, form) and (not is_voided or held.received == form.received):
                found[number] = found[number] or held.identity()
    return found


def _facts_at(log: Log, desk: Desk, times: set[int]) -> Iterator[tuple[int, Fact]]:
    shard = ("facts", log.partition_of(desk.name))
    for span in desk.index.ranges(times):
        for position, key, payload in log.scan(shard, span.start, span.stop):  # type: ignore[arg-type]
            if key == desk.name and codec.time_of(payload) in times:
                fact = decoded(payload)
                if isinstance(fact, Fact) and not desk.index.is_rejected(position):
                    yield position, fact


def say_the_same(one: Fact, other: Fact) -> bool:
    unsaid = {"id": None, "received": None}
    return type(one) is type(other) and one.__dict__ | unsaid == other.__dict__ | unsaid
