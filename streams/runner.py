"""Folds one partition of either log, and writes what that derives. See docs/delivery.md.

Any number of runners may fold the same partition at once: they can only write the same events.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..schemas.errors import HotstoveError
from . import checkpoints
from .checkpoints import Checkpoint, Saved
from .desk import RECENT_EVENTS, Desk
from .facts import entries
from .log import Page, Partition, Record
from .output import Output
from .progress import folded_end, mark_folded
from .repository import DeskRepository

# In the unit of `Desk.work`. It bounds what a restart, or a look at the past, has to fold.
CHECKPOINT_WORK = 20_000
_BYTES_PER_WORK = 400  # a large state is saved less often, so that saving stays a small share
_MAX_KEPT = 1024
_UNWRITTEN_EVENTS = 200_000


class Runner:
    """It suits one thread at a time. After any exception it is ahead of the log: discard it."""

    def __init__(self, desks: DeskRepository, partition: Partition, *, rebuild: bool = False):
        self._desks = desks
        self._log = log = desks.log
        self.partition = partition
        self._manifest = checkpoints.read_manifest(log, partition)
        if rebuild:
            self._manifest.facts_end, self._manifest.desks = 0, {}
        self._output = Output(log, partition, self._manifest)
        self._output.require_our_version(rebuild)
        self._marked = folded_end(log, partition)
        self._unsaved: dict[str, tuple[int, int]] = {}  # each desk's last position, and its work
        self._private: dict[str, Desk] = {}
        self.end = self._manifest.facts_end  # every fact before this position is folded

    def fold(self, page: Page) -> None:
        """Folds a page that leaves no gap after `end`. What has been folded before is skipped."""
        if page.end <= self.end:
            return
        by_desk: dict[str, list[Record]] = defaultdict(list)
        for record in page.records:
            by_desk[record[1]].append(record)
        # 1. Fold what `submit` has not. This is pure, so a crash here loses nothing.
        events = []
        for name, records in by_desk.items():
            with self._desk(name) as desk:
                desk.advance(entries(name, records, desk.end), page.end)
                self._unsaved[name] = desk.position, desk.work
                events += self._unwritten(desk)
        # 2. Write the events, and wait until the log has them.
        self._output.write(events)
        self.end = page.end
        # 3. Only then say that these facts are folded.
        self._mark()
        # 4. Only then may a checkpoint cover them.
        if self._unsaved_work() >= _interval(sum(map(self._saved_bytes, self._unsaved))):
            self.checkpoint()

    def catch_up(
        self, end: int | None = None, on_page: Callable[[int], None] | None = None
    ) -> None:
        """Folds up to `end`, or to the log's end. `on_page` is told each new `self.end`."""
        for page in self._log.pages(("facts", self.partition), self.end, end):
            self.fold(page)
            if on_page:
                on_page(self.end)
        self.repair_mark()

    def repair_mark(self) -> None:
        """Says again how far the facts are folded, if a stale worker has since said less."""
        self._marked = folded_end(self._log, self.partition)
        self._mark()

    def checkpoint(self) -> None:
        for name in list(self._unsaved):
            with self._desk(name) as desk:
                events, dumped = self._unwritten(desk), _Dumped(desk)
            self._output.write(events)
            self._save(dumped)
        manifest, self._unsaved = self._manifest, {}
        manifest.facts_end, manifest.derived_end = self.end, self._output.end
        manifest.heads = dict(self._output.heads)
        checkpoints.write_manifest(self._log, self.partition, manifest)

    def finish(self) -> None:
        """Leaves a checkpoint for whoever comes next, if that saves them any time."""
        if self._unsaved_work() >= CHECKPOINT_WORK // 10:
            self.checkpoint()

    @contextmanager
    def _desk(self, name: str) -> Iterator[Desk]:
        """Gives the desk folded at least to `end`, with every event that the log still lacks.

        That is the shared desk, so that no fact is folded twice. But if a reader has run far
        ahead with it, the runner follows with one of its own, to write events and checkpoints.
        """
        with self._desks.cached(name) as cached:
            if cached.desk is None or cached.desk.position < self._last_position(name):
                cached.desk = self._private.get(name) or self._restore(name)
            desk, next_seq = cached.desk, self._output.seq(name) + 1
            if (
                desk.position - self.end <= CHECKPOINT_WORK
                and desk.events_from(next_seq) is not None
            ):
                self._private.pop(name, None)
                yield desk
                return
        if name not in self._private:
            self._private[name] = self._restore(name)
        yield self._private[name]

    def _restore(self, name: str) -> Desk:
        """A desk that left the cache unsaved, or whose checkpoint is no use, is folded again."""
        desk, end = self._desks.restore(name, self._manifest), self._last_position(name) + 1
        if not desk.facts and self._manifest.desks.pop(name, None) is not None:
            self._unsaved[name] = end - 1, 0
        for page in self._log.pages(("facts", self.partition), desk.end, end):
            desk.advance(entries(name, page.records), page.end)
            desk.trim_events()
            if desk.work - self._saved_work(name) >= _interval(desk.size_bytes):
                self._save(_Dumped(desk))
        return desk

    def _unwritten(self, desk: Desk) -> list[tuple[str, int, bytes]]:
        """They start with the log's last event, where that is at hand, to be compared with it."""
        seq = self._output.seq(desk.name)
        events = desk.events_from(seq) or desk.events_from(seq + 1)
        if events is None:
            raise HotstoveError(
                f"event {seq + 1} of desk {desk.name!r} is missing from the log, though a "
                "checkpoint covers it; run `hotstove replay --rebuild`"
            )
        del desk.events[:-RECENT_EVENTS]
        desk.events_kept = _UNWRITTEN_EVENTS
        first = desk.state.seq - len(events) + 1
        return [(desk.name, seq, event) for seq, event in enumerate(events, first)]

    def _save(self, desk: "_Dumped") -> None:
        log, partition, before = self._log, self.partition, self._manifest.desks.get(desk.name)
        slot, kept = (1 - before.slot, before.last_kept) if before else (0, None)
        work = desk.work - (kept.work if kept else 0)
        # Among busy neighbours, reading past their facts is most of a quiet desk's cost.
        work += (desk.position - (kept.position if kept else desk.first)) // 20
        keeps = 2 * work >= _interval(len(desk.data))
        key = f"{desk.name}/{f'at {desk.position}' if keeps else slot}"
        blob = checkpoints.write_blob(log, partition, key, desk.data)
        latest = Checkpoint(
            desk.position, desk.clock, desk.work, len(desk.data), blob, desk.was_rewound
        )
        history = checkpoints.read_history(log, partition, before) + [latest] * keeps
        if len(history) > _MAX_KEPT:  # the older half gets half as fine
            for dropped in history[: _MAX_KEPT // 2 : 2]:
                checkpoints.erase_blob(log, partition, dropped.blob)
            del history[: _MAX_KEPT // 2 : 2]
        kept, listed = None, None
        if history:
            key = f"{desk.name}/history {slot}"
            kept, listed = history[-1], checkpoints.write_history(log, partition, key, history)
        self._manifest.desks[desk.name] = Saved(desk.first, latest, kept, listed, slot)

    def _last_position(self, name: str) -> int:
        if name in self._unsaved:
            return self._unsaved[name][0]
        saved = self._manifest.desks.get(name)
        return saved.latest.position if saved else -1

    def _unsaved_work(self) -> int:
        return sum(work - self._saved_work(name) for name, (_, work) in self._unsaved.items())

    def _saved_work(self, name: str) -> int:
        saved = self._manifest.desks.get(name)
        return saved.latest.work if saved else 0

    def _saved_bytes(self, name: str) -> int:
        saved = self._manifest.desks.get(name)
        return saved.latest.size_bytes if saved else 0

    def _mark(self) -> None:
        if self.end > self._marked:
            mark_folded(self._log, self.partition, self.end)
            self._marked = self.end


class _Dumped:
    """A desk's state at one moment, which can be written without holding up its checks."""

    def __init__(self, desk: Desk) -> None:
        self.name, self.first, self.position = desk.name, desk.first, desk.position
        self.clock, self.work, self.data = desk.state.clock, desk.work, desk.dump()
        self.was_rewound = bool(desk.state.amendments.rewinds)


def _interval(state_bytes: int) -> int:
    return max(CHECKPOINT_WORK, state_bytes // _BYTES_PER_WORK)
