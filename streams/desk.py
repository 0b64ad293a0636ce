"""A desk in memory: its fold, its digest and its place in the log. It never writes the log."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, Self

from ..processors.core.state import dump_state, load_state
from ..processors.corrections.past import Past, Tape
from ..processors.fold import Entry, Fold
from ..schemas import codec
from ..schemas.base import Derived
from ..schemas.rejections import Rejected
from .index import TimeIndex

RECENT_EVENTS = 256


class Desk:
    def __init__(
        self, name: str, pinned: Mapping[str, Any] | None = None, past: Past | None = None
    ) -> None:
        self.name = name
        self.fold = Fold(name, pinned=pinned, past=past)
        self.state = self.fold.state
        self.digest = codec.EMPTY_DIGEST
        self.index = TimeIndex()
        self.facts = 0
        self.first = self.position = -1  # of the first and the last fact folded
        self.end = 0  # every fact of the desk before this position is folded
        self.is_whole = True  # false once a fold has failed halfway through a fact
        self.size_bytes = 0  # as last dumped or loaded
        # The latest events, encoded, up to `state.seq`. A runner raises the number that are kept
        # for as long as it has yet to write them.
        self.events: list[bytes] = []
        self.events_kept = RECENT_EVENTS

    def advance(self, entries: Iterable[Entry], end: int | None = None) -> list[Derived]:
        """Folds the desk's next entries, which are all that it has before `end`."""
        self.is_whole = False
        derived: list[Derived] = []
        for position, fact, events in self.fold.over(entries):
            if not self.facts:
                self.first = position
            self.facts += 1
            self.position = position
            if events:
                derived += events
                if any(type(e) is Rejected and e.position == position for e in events):
                    self.index.reject(position)
                    continue
            self.index.add(fact.time, position)  # type: ignore[union-attr]
        for payload in map(codec.encode, derived):
            self.digest = codec.next_digest(self.digest, payload)
            self.events.append(payload)
        self.end = max(self.end, self.position + 1, end or 0)
        self.is_whole = True
        return derived

    def leave_log(self) -> None:
        """Lets a private desk without pinned keys go on with facts that the log does not hold."""
        self.fold = Fold(self.name, self.state, past=Tape(self.state, self.fold.past))

    def trim_events(self) -> None:
        """Bounds the events in memory. Whoever advances a desk without writing them calls it."""
        if len(self.events) > self.events_kept:
            self.events_kept = RECENT_EVENTS  # its runner, if it had one, is gone or far behind
            del self.events[:-RECENT_EVENTS]

    def events_from(self, seq: int) -> list[bytes] | None:
        """Gives the encoded events from `seq` on, or None if they are no longer all in memory."""
        start = len(self.events) - (self.state.seq - seq + 1)
        return self.events[start:] if start >= 0 else None

    @property
    def work(self) -> int:
        """Measures how long the desk takes to fold, in bars on which nothing happens."""
        return self.facts + 2 * self.state.seq + self.state.amendments.refolded

    def memory_bytes(self) -> int:
        """Estimates the memory that the desk takes, from counts that cost nothing to read."""
        state = self.state
        records = len(state.signals) + len(state.lessons) + state.chunk_count + len(self.events)
        bars = min(100 * self.facts, 150_000 * len(state.markets))
        counted = 250 * len(state.ids) + 1200 * records + 5000 * len(state.agents) + bars
        return 20_000 + max(counted, 3 * self.size_bytes)

    def dump(self) -> bytes:
        index = [getattr(self.index, name) for name in TimeIndex.__slots__]
        head = json.dumps([self.first, self.position, self.facts, self.digest, index])
        data = b"%b\n%b" % (head.encode(), dump_state(self.state))
        self.size_bytes = len(data)
        return data

    @classmethod
    def load(
        cls,
        name: str,
        data: bytes,
        pinned: Mapping[str, Any] | None = None,
        past: Past | None = None,
    ) -> Self:
        """Raises ValueError if another version dumped a state of another shape."""
        desk, (head, _, state) = cls(name), data.partition(b"\n")
        desk.state = load_state(state)
        desk.fold = Fold(name, desk.state, pinned, past)
        desk.first, desk.position, desk.facts, desk.digest, index = json.loads(head)
        desk.index, desk.end, desk.size_bytes = TimeIndex(*index), desk.position + 1, len(data)
        return desk
