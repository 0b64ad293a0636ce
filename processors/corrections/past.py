"""A fold that restates itself is given its own past. Where that is kept changes no result."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

import numpy as np
from cramjam import zstd

from ...schemas import codec
from ...schemas.base import Fact
from ...schemas.codec import Undecodable
from ...schemas.corrections import Void
from ...schemas.market import Tick
from ..core.state import DeskState, dump_state, load_state

Entry = tuple[int, Fact | Undecodable]  # a position in the log, and what the message there holds

T = TypeVar("T")

_LOOSE_ENTRIES = 50_000
_KEPT_STATES = 16


class Past(ABC):
    @abstractmethod
    def entries(self, after: int, before: int) -> Iterator[Entry]:
        """Gives the entries between two places."""

    def candidates(self, void: Void, before: int) -> Iterator[Entry]:
        """Gives the entries before a place. It may leave out those that the void cannot name."""
        return self.entries(-1, before)

    def checkpoints(self) -> list[int]:
        """Lists the places after which the state may be at hand, in rising order."""
        return []

    def checkpoint(self, place: int) -> DeskState | None:
        return None

    def beginning(self) -> DeskState:
        return DeskState()


class Reread(Past):
    """Reads facts again from something that can be iterated again. They count from 0."""

    def __init__(self, facts: Iterable[Fact]) -> None:
        self._facts = facts

    def entries(self, after: int, before: int) -> Iterator[Entry]:
        return islice(enumerate(self._facts), after + 1, before)


class Tape(Past):
    """Keeps what a fold is given after `state`, with all but the latest ticks compressed."""

    def __init__(self, state: DeskState | None = None, earlier: Past | None = None) -> None:
        self._start = -1 if state is None else state.place
        self._beginning = None if state is None or earlier else dump_state(state)
        self._earlier = earlier
        self._blocks: list[_Block] = []
        self._loose: list[Entry] = []

    def append(self, entry: Entry) -> None:
        self._loose.append(entry)
        if len(self._loose) == _LOOSE_ENTRIES:
            self._blocks.append(_Block(self._loose))
            self._loose = []

    def entries(self, after: int, before: int) -> Iterator[Entry]:
        if self._earlier is not None:
            yield from self._earlier.entries(after, min(before, self._start + 1))
        yield from self._own(after, before)

    def candidates(self, void: Void, before: int) -> Iterator[Entry]:
        if self._earlier is not None:
            yield from self._earlier.candidates(void, min(before, self._start + 1))
        yield from self._own(-1, before)

    def checkpoints(self) -> list[int]:
        places = self._earlier.checkpoints() if self._earlier else []
        return [place for place in places if place <= self._start]

    def checkpoint(self, place: int) -> DeskState | None:
        return self._earlier.checkpoint(place) if self._earlier else None

    def beginning(self) -> DeskState:
        if self._beginning is not None:
            return load_state(self._beginning)
        return self._earlier.beginning() if self._earlier else DeskState()

    def _own(self, after: int, before: int) -> Iterator[Entry]:
        blocks = (b.entries() for b in self._blocks if b.last > after and b.first < before)
        for entry in chain(chain.from_iterable(blocks), self._loose):
            if after < entry[0] < before:
                yield entry


class Remembered(Past):
    """Adds a few states of a fold's own, so that a past without checkpoints is not read whole."""

    def __init__(self, past: Past) -> None:
        self._past = past
        self._states: list[tuple[int, bytes]] = []

    def remember(self, place: int, state: bytes) -> None:
        """It forgets those from before the past's own last checkpoint."""
        saved = max(self._past.checkpoints(), default=-1)
        later = {earlier: kept for earlier, kept in self._states if earlier > saved}
        self._states = sorted({**later, place: state}.items())
        thin(self._states, lambda each: each[0])

    def entries(self, after: int, before: int) -> Iterator[Entry]:
        return self._past.entries(after, before)

    def candidates(self, void: Void, before: int) -> Iterator[Entry]:
        return self._past.candidates(void, before)

    def checkpoints(self) -> list[int]:
        return sorted({*self._past.checkpoints(), *dict(self._states)})

    def checkpoint(self, place: int) -> DeskState | None:
        state = dict(self._states).get(place)
        return self._past.checkpoint(place) if state is None else unpacked(state)

    def beginning(self) -> DeskState:
        return self._past.beginning()


def packed(dump: bytes) -> bytes:
    return bytes(zstd.compress(dump, level=1))


def unpacked(state: bytes) -> DeskState:
    return load_state(bytes(zstd.decompress(state)))


def thin(states: list[T], place_of: Callable[[T], int]) -> None:
    """Bounds a rising list of states, and keeps their gaps in proportion to their age."""
    if len(states) > _KEPT_STATES:
        at = list(map(place_of, states))
        inner = range(1, len(at) - 1)
        del states[min(inner, key=lambda n: (at[n + 1] - at[n - 1]) / (at[-1] - at[n] + 1))]


class _Block:
    def __init__(self, entries: list[Entry]) -> None:
        self.first, self.last = entries[0][0], entries[-1][0]
        self._others = {place: fact for place, fact in entries if type(fact) is not Tick}
        payloads = [codec.encode(fact) if type(fact) is Tick else b"" for _, fact in entries]
        self._ticks = bytes(zstd.compress(b"".join(payloads), level=1))
        self._places = np.array([place for place, _ in entries], np.int64)
        self._sizes = np.array(list(map(len, payloads)), np.uint32)

    def entries(self) -> Iterator[Entry]:
        ticks, start = bytes(zstd.decompress(self._ticks)), 0
        for place, size in zip(self._places.tolist(), self._sizes.tolist(), strict=True):
            end = start + size
            yield place, codec.decode_fact(ticks[start:end]) if size else self._others[place]
            start = end
