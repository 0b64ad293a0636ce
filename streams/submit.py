"""The one way to write: each fact gets its id, is made durable once, and is folded."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ..processors.core.state import DeskState
from ..processors.corrections import debt
from ..processors.fold import Entry
from ..processors.market.ticks import Novelty
from ..schemas import codec, ids
from ..schemas.base import Derived, Fact
from ..schemas.clock import is_ahead, now, received_ahead
from ..schemas.corrections import Correction, Void
from ..schemas.errors import BadFact, BadInput
from ..schemas.market import Heartbeat, Tick
from ..schemas.rejections import Notice, Rejected
from .desk import Desk
from .facts import decoded
from .log import Log
from .repository import DeskRepository
from .stored import say_the_same, stored_ids

# It sees each fact before any is appended, and may raise BadInput to refuse them all.
Vet = Callable[[Fact, Novelty, DeskState], None]
# An import has checked its own stamps, and is closed by a last call with no facts.
Sender = Literal["owner", "agent", "import"]

AGENT_REACH_FACTS = 200_000


@dataclass(frozen=True)
class Receipt:
    """Every fact is durable. A rejected one is in the log too, but it changed nothing."""

    ids: list[str]
    positions: list[int]  # of the facts that were no duplicates
    events: list[Derived]  # those that they caused

    @cached_property
    def _standing(self) -> list[Derived]:
        withdrawn = {seq for e in self.events if type(e) is Correction for seq in e.withdrawn}
        return [event for event in self.events if event.seq not in withdrawn]

    @cached_property
    def rejections(self) -> list[Rejected]:
        ours = set(self.positions)
        return [e for e in self._standing if type(e) is Rejected and e.position in ours]

    @property
    def earlier_rejections(self) -> list[Rejected]:
        """Lists the rejections of earlier facts that make no sense now that these have come."""
        ours = set(self.positions)
        return [e for e in self._standing if type(e) is Rejected and e.position not in ours]

    @property
    def notices(self) -> list[Notice]:
        return [event for event in self._standing if type(event) is Notice]

    @property
    def appended(self) -> int:
        return len(self.positions) - len(self.rejections)

    @property
    def duplicates(self) -> int:
        return len(self.ids) - len(self.positions)


def submit(
    desks: DeskRepository,
    name: str,
    facts: Sequence[Fact],
    vet: Vet | None = None,
    sender: Sender = "owner",
) -> Receipt:
    """Appends those facts that the desk lacks, or none if one is bad, which raises `BadFact`."""
    log, present = desks.log, now()
    batch = list(ids.stamped(facts, present))
    for number, fact in enumerate(batch if sender != "import" else ()):
        if is_ahead(fact.received, present):
            raise BadFact(number, received_ahead(fact.received or 0, present))
    payloads: list[bytes] = []
    try:
        payloads.extend(map(codec.encode, batch))
    except BadInput as error:
        raise BadFact(len(payloads), error) from None
    with desks.get(name) as desk:
        # A fact that brings its id along may come from an export, which is copied as it is.
        stored = stored_ids(log, desk, batch, [fact.id is None for fact in facts])
        new = list(_new_facts(desk, batch, stored, vet))
        closes = sender == "owner"
        if sender == "agent":
            for number in new:
                _require_within_reach(desk, batch[number], number)
            closes = debt.debt_at(desk.state, present) <= debt.ALLOWANCE_FACTS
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
        if closes and desk.state.amendments.held:
            events += _close(log, desk, present)
    named = [known or fact.identity() for known, fact in zip(stored, batch, strict=True)]
    return Receipt(named, list(ours), events)


def _require_within_reach(desk: Desk, fact: Fact, number: int) -> None:
    """A restatement holds up every check of its desk, so an agent may cause only short ones."""
    if desk.facts > AGENT_REACH_FACTS and (first := desk.fold.reach(fact)) is not None:
        first = max(first, desk.index.first_after(fact.time))
        if desk.position - first > AGENT_REACH_FACTS:
            cause = BadInput(
                f"this {fact.kind} belongs over {AGENT_REACH_FACTS:,} facts back in the desk's "
                "history; check its time, or have the owner send it"
            )
            raise BadFact(number, cause)


def _close(log: Log, desk: Desk, present: int) -> list[Derived]:
    """A heartbeat that moves no clock has the fold book the late facts that it held back."""
    beat = Heartbeat(time=min(desk.state.clock, present), received=present)
    beat = beat.model_copy(update={"id": ids.numbered_id(beat, desk.facts)})
    [position] = log.append(desk.name, [codec.encode(beat)])
    return desk.advance(_among_others(log, desk, {position: beat}, position + 1))


def _new_facts(
    desk: Desk, batch: list[Fact], stored: list[str | None], vet: Vet | None
) -> Iterator[int]:
    firsts: dict[str, Fact] = {}
    freed: set[str] = set()  # by a void in this batch
    for number, fact in enumerate(batch):
        if freed and fact.identity() in freed:
            freed.remove(fact.identity())
            firsts[fact.identity()] = fact
            if vet is not None:
                _vetted(vet, fact, "new", desk, number)
            yield number
            continue
        first = firsts.setdefault(fact.identity(), fact)
        repeats = first is not fact and say_the_same(first, fact)
        # An export holds a fact twice if it was rejected at first, and sent again later.
        is_duplicate = stored[number] is not None or (repeats and first.received == fact.received)
        if vet is not None:
            clashes = (first is not fact and not repeats) or desk.fold.novelty(fact) == "conflict"
            novelty: Novelty = "duplicate" if is_duplicate else "conflict" if clashes else "new"
            _vetted(vet, fact, novelty, desk, number)
        if not is_duplicate:
            freed.update(fact.ids if type(fact) is Void else ())
            yield number


def _vetted(vet: Vet, fact: Fact, novelty: Novelty, desk: Desk, number: int) -> None:
    try:
        vet(fact, novelty, desk.state)
    except BadInput as error:
        raise BadFact(number, error) from None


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
            elif at is not None and say_the_same(first, fact) and not desk.index.is_rejected(at):
                del ours[position]
        yield position, fact
