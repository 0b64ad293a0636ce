"""A desk's fold, with its place in the log and its digest. Nothing here writes to the log."""

import logging
from collections import deque
from typing import Self

from ..processors.core.state import dump_state, load_state
from ..processors.fold import Fold
from ..schemas import codec
from .facts import decode_for, fact_in, read_payloads
from .log import Log, Page
from .snapshots import Manifest, Saved, read_manifest, read_state, write_state

_logger = logging.getLogger(__name__)

_WORTH_A_SNAPSHOT = 10_000  # facts behind
_RECENT_EVENTS = 1024


class Desk:
    def __init__(self, name: str) -> None:
        self.name = name
        self.fold = Fold(name)
        self.digest = codec.EMPTY_DIGEST
        self.facts = 0
        self.first = self.position = -1  # of the first and the last fact folded
        # The latest events, encoded, up to `fold.state.seq`. A snapshot does not keep them.
        self.recent: deque[bytes] = deque(maxlen=_RECENT_EVENTS)

    def apply(self, position: int, payload: bytes) -> list[bytes]:
        """Fold the next message, and return the events that it derives, encoded."""
        try:
            fact = decode_for(self.name, payload)
        except codec.Undecodable as error:
            events = self.fold.reject(str(error), position)
        else:
            events = self.fold.apply(fact, position)
        if not self.facts:
            self.first = position
        self.facts += 1
        self.position = position
        if not events:
            return []
        encoded = [codec.encode(event) for event in events]
        for event in encoded:
            self.digest = codec.next_digest(self.digest, event)
        self.recent.extend(encoded)
        return encoded

    def save(self, log: Log, previous: Saved | None) -> Saved:
        chunks = write_state(log, self.name, dump_state(self.fold.state), previous)
        return Saved(self.first, self.position, self.facts, self.digest, chunks)

    @classmethod
    def restore(cls, log: Log, name: str, manifest: Manifest) -> Self:
        """The desk as of a manifest: from its chunks, or if they are of no use, from its facts."""
        desk, saved = cls(name), manifest.desks.get(name)
        if saved is None:
            return desk
        try:
            desk.fold = Fold(name, load_state(read_state(log, name, saved.chunks)))
        except ValueError as error:
            _logger.warning("Folding desk %r again, as its snapshot is no use: %s", name, error)
            for position, payload in read_payloads(log, name, saved.first - 1, saved.last + 1):
                desk.apply(position, payload)
        else:
            desk.first, desk.position, desk.facts, desk.digest, _ = saved
        return desk


class Replica:
    """A private copy of a desk, which `refresh` brings up to date. For one thread at a time."""

    def __init__(self, log: Log, name: str) -> None:
        self._log = log
        self._partition = log.partition_of(name)
        self._desk = Desk(name)
        self._end = 0

    def refresh(self, end: int | None = None) -> Desk:
        """The desk after every fact before `end` at least, whether a worker has seen it or not.

        `end` defaults to the log's end just now.
        """
        end = self._log.end(("facts", self._partition)) if end is None else end
        if self._end == 0 or end - self._end > _WORTH_A_SNAPSHOT:
            manifest = read_manifest(self._log, self._partition)
            if manifest.facts_end > self._end:
                self._desk = Desk.restore(self._log, self._desk.name, manifest)
                self._end = manifest.facts_end
        for page in self._log.pages(("facts", self._partition), self._end, end):
            self._fold(page)
        return self._desk

    def _fold(self, page: Page) -> None:
        try:
            for position, key, payload in page.records:
                if key == self._desk.name:
                    self._desk.apply(position, payload)
        except BaseException:
            self._desk, self._end = Desk(self._desk.name), 0  # half a fact must never be served
            raise
        self._end = page.end


def desk_now(log: Log, name: str) -> Desk:
    return Replica(log, name).refresh()


def desk_at(log: Log, name: str, micros: int) -> Desk:
    """Folds from the start, and stops short of any fact that would take the clock past a time."""
    desk = Desk(name)
    for position, payload in read_payloads(log, name):
        fact = fact_in(name, payload)
        if fact is not None and desk.fold.moves_clock_past(fact, micros):
            break
        desk.apply(position, payload)
    return desk
