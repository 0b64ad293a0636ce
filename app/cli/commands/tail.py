"""`hotstove tail`"""

import heapq
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Annotated

import typer

from ....schemas.base import Derived, Event, Fact
from ....schemas.errors import BadInput
from ....schemas.jsonl import to_line
from ....schemas.kinds import DERIVED, FACTS
from ....streams.facts import read_facts
from ....streams.log import Log
from ....streams.reader import Reader, last_seq
from ...runtime.pipeline import open_pipeline
from ..options import AsJsonLines, settings_of

_FOLLOW_WAIT_S = 1.0


def run(
    context: typer.Context,
    kind: Annotated[
        list[str] | None,
        typer.Option(help="Only this kind, of fact or derived event. May be repeated."),
    ] = None,
    lines: Annotated[
        int, typer.Option("--lines", "-n", min=0, max=1_000_000, help="How many to print.")
    ] = 20,
    from_start: Annotated[bool, typer.Option("--from-start", help="Print them all.")] = False,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Wait for new ones.")] = False,
    as_json: AsJsonLines = False,
) -> None:
    """Print the desk's latest derived events as JSON Lines."""
    kinds = {name for given in kind or () for name in given.split(",")}
    if unknown := kinds - FACTS.keys() - DERIVED.keys():
        known = ", ".join(sorted(FACTS | DERIVED))
        raise BadInput(f"kind {min(unknown)[:40]!r} is unknown; use one of {known}")
    desk = settings_of(context).desk
    with open_pipeline(settings_of(context)) as pipeline:
        pipeline.catch_up(desk)
        log = pipeline.log
        seq, end = last_seq(log, desk), log.end(("facts", log.partition_of(desk)))
        after = 0 if from_start or kinds else max(seq - lines, 0)
        facts = read_facts(log, desk, end=end) if kinds & FACTS.keys() else ()
        derived = (event for event in Reader(log, desk, after).backlog() if event.seq <= seq)
        past = _in_order(facts, derived, kinds)
        _print(past if from_start else deque(past, maxlen=lines))
        if follow:
            with suppress(KeyboardInterrupt):
                _follow(log, desk, seq, end, kinds)


def _follow(log: Log, desk: str, seq: int, end: int, kinds: set[str]) -> None:
    facts_after = {desk: end - 1} if kinds & FACTS.keys() else None
    reader = Reader(log, desk, seq, facts_after=facts_after)
    while True:
        batch = reader.poll_batch(_FOLLOW_WAIT_S)
        facts = ((position, fact) for _, position, fact in batch.decoded_facts())
        _print(_in_order(facts, batch.decoded_events(), kinds))


def _in_order(
    facts: Iterable[tuple[int, Fact]], derived: Iterable[Derived], kinds: set[str]
) -> Iterator[Event]:
    placed: Iterable[tuple[int, Event]] = heapq.merge(
        facts, ((event.position, event) for event in derived), key=lambda pair: pair[0]
    )
    return (event for _, event in placed if not kinds or event.kind in kinds)


def _print(events: Iterable[Event]) -> None:
    for event in events:
        print(to_line(event))
    sys.stdout.flush()
