"""The one way to write: each fact gets its id, is made durable once, and is folded."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ..processors.core.state import MAX_IDS, DeskState
from ..processors.fold import Entry
from ..schemas import codec, ids
from ..schemas.base import Derived, Fact
from ..schemas.clock import now
from ..schemas.errors import BadFact, BadInput
from ..schemas.limits import FUTURE_S
from ..schemas.market import Heartbeat, Tick
from ..schemas.rejections import Notice, Rejected
from ..schemas.times import SECOND
from .desk import Desk
from .facts import decoded
from .log import Log
from .repository import DeskRepository

Novelty = Literal["new", "duplicate", "conflict"]
# It sees each fact before any is appended, and may raise BadInput to refuse them all.
Vet = Callable[[Fact, Novelty, DeskState], None]


@dataclass(frozen=True)
class Receipt:
    """Every fact is durable. A rejected one is in the log too, but it changed nothing."""

    ids: list[str]
    positions: list[int]  # of the facts that were no duplicates
    events: list[Derived]  # those that they caused

    @property
    def rejections(self) -> list[Rejected]:
        return [event for event in self.events if type(event) is Rejected]

    @property
    def notices(self) -> list[Notice]:
        return [event for event in self.events if type(event) is Notice]

    @property
    def appended(self) -> int:
        return len(self.positions) - len(self.rejections)

    @property
    def duplicates(self) -> int:
        return len(self.ids) - len(self.positions)


def submit(
    desks: DeskRepository, name: str, facts: Sequence[Fact], vet: Vet | None = None
) -> Receipt:
    """Appends those facts that the desk lacks, or none if one is bad, which raises `BadFact`."""
    log, batch = desks.log, list(ids.stamped(facts, now()))
    payloads: list[bytes] = []
    try:
        payloads.extend(map(codec.encode, batch))
    except BadInput as error:
        raise BadFact(len(payloads), error) from None
    with desks.get(name) as desk:
        # A fact that brings its id along may come from an export, which is copied as it is.
        stored = stored_ids(log, desk, batch, [fact.id is None for fact in facts])
        new = list(_new_facts(desk, batch, stored, vet))
        positions = log.append(name, [payloads[number] for number in new]) if new else []
        # A fact is folded as every other reader will decode it. A tick needs no such care.
        ours = {
            position: batch[n] if type(batch[n]) is Tick else decoded(payloads[n])
            for position, n in zip(positions, new, strict=True)
        }
        if not ours or positions[-1] - desk.end == len(ours) - 1:
            events = desk.advance(ours.items())
        else:
            derived = desk.advance(_among_others(log, desk, ours, positions[-1] + 1))
            events = [event for event in derived if event.position in ours]
    named = [known or fact.identity() for known, fact in zip(stored, batch, strict=True)]
    return Receipt(named, list(ours), events)


def stored_ids(
    log: Log, desk: Desk, facts: Sequence[Fact], by_content: Sequence[bool] | None = None
) -> list[str | None]:
    """Gives the id under which the desk holds each fact, or None if it lacks it.

    `by_content` marks the facts whose ids may have been spelled in another way; by default, all.
    A rejected fact changed nothing, so the desk lacks it: it may make sense this time.
    """
    found: list[str | None] = [None] * len(facts)
    unsure: dict[str, list[tuple[int, Fact]]] = defaultdict(list)
    latest, has_forgotten = desk.state.clock + FUTURE_S * SECOND, len(desk.state.ids) >= MAX_IDS
    for number, fact in enumerate(facts):
        if fact.time > latest:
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
                or (has_forgotten and type(form) is not Tick)
            ):  # the fold keeps no id of these, so only the log can tell
                unsure[form.identity()].append((number, form))
    times = {form.time for forms in unsure.values() for _, form in forms}
    for held in _facts_at(log, desk, times) if times else ():
        for number, form in unsure.get(held.identity(), ()):
            if _say_the_same(held, form):
                found[number] = found[number] or held.identity()
    return found


def _facts_at(log: Log, desk: Desk, times: set[int]) -> Iterator[Fact]:
    shard = ("facts", log.partition_of(desk.name))
    for span in desk.index.ranges(times):
        for position, key, payload in log.scan(shard, span.start, span.stop):  # type: ignore[arg-type]
            if key == desk.name and codec.time_of(payload) in times:
                fact = decoded(payload)
                if isinstance(fact, Fact) and not desk.index.is_rejected(position):
                    yield fact


def _new_facts(
    desk: Desk, batch: list[Fact], stored: list[str | None], vet: Vet | None
) -> Iterator[int]:
    firsts: dict[str, Fact] = {}
    for number, fact in enumerate(batch):
        first = firsts.setdefault(fact.identity(), fact)
        repeats = first is not fact and _say_the_same(first, fact)
        # An export holds a fact twice if it was rejected at first, and sent again later.
        is_duplicate = stored[number] is not None or (repeats and first.received == fact.received)
        if vet is not None:
            clashes = (first is not fact and not repeats) or desk.fold.novelty(fact) == "conflict"
            novelty: Novelty = "duplicate" if is_duplicate else "conflict" if clashes else "new"
            try:
                vet(fact, novelty, desk.state)
            except BadInput as error:
                raise BadFact(number, error) from None
        if not is_duplicate:
            yield number


def _among_others(
    log: Log, desk: Desk, ours: dict[int, Fact | codec.Undecodable], end: int
) -> Iterable[Entry]:
    """Folds in what others wrote meanwhile. Where they were first with a fact, it is not ours."""
    theirs: dict[str, tuple[int, Fact]] = {}
    for position, key, payload in log.scan(("facts", log.partition_of(desk.name)), desk.end, end):
        if key != desk.name:
            continue
        fact = ours.get(position) or decoded(payload)
        if isinstance(fact, Fact):
            at, first = theirs.get(fact.identity(), (None, fact))
            if position not in ours:
                theirs[fact.identity()] = position, fact
            elif at is not None and _say_the_same(first, fact) and not desk.index.is_rejected(at):
                del ours[position]
        yield position, fact


def _say_the_same(one: Fact, other: Fact) -> bool:
    unsaid = {"id": None, "received": None}
    return type(one) is type(other) and one.__dict__ | unsaid == other.__dict__ | unsaid
