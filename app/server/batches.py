"""Appends a caller's facts: all of them or none, and each once however often it is sent."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

from ...schemas import codec, limits, times
from ...schemas.base import Derived, Fact
from ...schemas.clock import now
from ...schemas.errors import BadInput
from ...schemas.market import Tick
from ...schemas.rejections import Rejected
from ...streams.facts import read_facts
from ..runtime.errors import BadFact, Conflict
from ..runtime.pipeline import Pipeline
from . import access
from .tokens import Caller

# How much further back than its own length a batch's late ticks are looked for. One that is
# missed is appended again, and neither the fold nor the audit trail counts it twice.
_LOOK_BACK_FACTS = 1000


class Appended(NamedTuple):
    ids: list[str]
    positions: list[int]  # of the facts that were not there yet
    rejections: list[tuple[str, Rejected]]  # by id


def append_batch(pipeline: Pipeline, caller: Caller, desk: str, given: Sequence[Any]) -> Appended:
    """Raises `BadFact`, and appends nothing, if one of the JSON objects is refused."""
    numbered = list(_checked(caller, given))
    new: list[Fact] = []
    late: set[str] = set()
    with pipeline.reading(desk) as view:
        seq, last_position = view.fold.state.seq, view.position
        for index, fact in _without_repeats(numbered):
            with _blaming(index):
                access.require_own_signal(caller, fact, view.fold.state)
                standing = view.fold.standing(fact)
                if standing == "conflict":
                    raise _conflict(fact)
            if standing != "duplicate":
                new.append(fact)
            if standing == "late":
                late.add(fact.identity())
    if late:
        after = max(last_position - len(numbered) - _LOOK_BACK_FACTS, -1)
        stored = late & {f.identity() for _, f in read_facts(pipeline.log, desk, after)}
        new = [fact for fact in new if fact.identity() not in stored]
    positions = pipeline.submit(desk, new) if new else []
    sent = dict(zip(positions, new, strict=True))
    rejected = _rejections(pipeline, desk, seq, positions[-1]) if positions else []
    return Appended(
        ids=[fact.identity() for _, fact in numbered],
        positions=positions,
        rejections=[(sent[r.position].identity(), r) for r in rejected if r.position in sent],
    )


def _checked(caller: Caller, given: Sequence[Any]) -> Iterator[tuple[int, Fact]]:
    """Each fact under the index of its object, which as a post may state several."""
    occurrences: Counter[str] = Counter()
    received = now()
    for index, stated in enumerate(given):
        with _blaming(index):
            for fact in access.admitted(caller, stated):
                if fact.id is None and not (type(fact) is Tick and fact.interval_s):
                    # As in a file: a retry adds nothing, and two equal fills both count.
                    content = fact.identity()
                    occurrences[content] += 1
                    fact = fact.model_copy(update={"id": f"{content}-{occurrences[content]}"})
                _require_fit(fact, received)
                yield index, fact


def _require_fit(fact: Fact, received: int) -> None:
    if max(fact.time, fact.received or 0) > received + limits.FUTURE_S * times.SECOND:
        raise BadInput(
            f"this {fact.kind} is dated over 5 minutes after the server's time, "
            f"{times.to_iso(received)}; check the sender's clock and time zone"
        )
    codec.encode(fact)  # Only its bytes tell whether a fact is too large.


def _without_repeats(numbered: list[tuple[int, Fact]]) -> Iterator[tuple[int, Fact]]:
    firsts: dict[str, Fact] = {}
    for index, fact in numbered:
        first = firsts.setdefault(fact.identity(), fact)
        if first is fact:
            yield index, fact
        elif first.content_hash() != fact.content_hash():
            raise BadFact(index, _conflict(fact))


def _conflict(fact: Fact) -> Conflict:
    if type(fact) is Tick and fact.interval_s:
        return Conflict(f"the bar {fact.identity()} was sent with other values; send a bar once")
    return Conflict(
        f"the id {fact.identity()!r} is taken by a fact with other content; "
        "repeat a fact exactly, and give a new fact a new id"
    )


@contextmanager
def _blaming(index: int) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadFact(index, error) from None


def _rejections(pipeline: Pipeline, desk: str, after_seq: int, position: int) -> list[Rejected]:
    with pipeline.reading(desk, position) as view:
        count = view.fold.state.seq - after_seq
        latest_first = list(islice(reversed(view.recent), count))
    if len(latest_first) == count:
        wanted = (raw for raw in reversed(latest_first) if codec.kind_of(raw) == Rejected.kind)
        events: Iterator[Derived] = map(codec.decode_derived, wanted)
    else:
        pipeline.fold(desk)
        events = pipeline.derived(desk, after_seq)
    return [event for event in events if type(event) is Rejected]
