"""Folds one partition of either log, and writes what that derives. See docs/delivery.md.

Any number of runners may fold the same partition at once: they can only write the same events.
"""

import time
from collections.abc import Callable
from dataclasses import replace

from .desk import Desk
from .log import Log, Page, Partition
from .output import Output
from .progress import folded_end, mark_folded
from .snapshots import read_manifest, write_manifest

_SNAPSHOT_AFTER_S = 2.0  # of folding, which is about what a restart has to do again
_FOLDING_PER_SNAPSHOT = 10  # a large state is saved less often, to keep that a tenth of the work
_NOT_WORTH_SAVING_S = 0.05
_DESKS_IN_MEMORY = 64


class Runner:
    """For one thread at a time. After any exception its state is ahead of the log: discard it."""

    def __init__(self, log: Log, partition: Partition, *, rebuild: bool = False) -> None:
        self._log = log
        self.partition = partition
        self._manifest = read_manifest(log, partition)
        self._output = Output(log, partition, self._manifest)
        self._output.require_our_version(rebuild)
        self._desks: dict[str, Desk] = {}
        self._marked = folded_end(log, partition)
        self._unsaved_s = self._snapshot_cost_s = 0.0
        self.end = self._manifest.facts_end  # every fact before this position is folded

    def fold(self, page: Page) -> None:
        """Fold a page that leaves no gap after `end`. What has been folded before is skipped."""
        if page.end <= self.end:
            return
        started = time.thread_time()
        # 1. Fold. This is pure, so a crash here loses nothing that cannot be done again.
        events = []
        for position, name, payload in page.records:
            if position >= self.end:
                desk = self._desks.get(name) or self._load(name)
                if derived := desk.apply(position, payload):
                    first_seq = desk.fold.state.seq - len(derived) + 1
                    events += [(name, seq, event) for seq, event in enumerate(derived, first_seq)]
        # 2. Write the events, and wait until they are durable.
        self._output.write(events)
        self.end = page.end
        # 3. Only then say that these facts are folded.
        self._mark()
        # 4. Only then may a snapshot cover them.
        self._unsaved_s += time.thread_time() - started
        if self._unsaved_s > max(_SNAPSHOT_AFTER_S, _FOLDING_PER_SNAPSHOT * self._snapshot_cost_s):
            self.snapshot()

    def catch_up(
        self, end: int | None = None, on_page: Callable[[int], None] | None = None
    ) -> None:
        """Fold up to `end`, or to the log's end. `on_page` is told each new `self.end`."""
        for page in self._log.pages(("facts", self.partition), self.end, end):
            self.fold(page)
            if on_page:
                on_page(self.end)
        self.repair_mark()

    def repair_mark(self) -> None:
        """Say again how far the facts are folded, if a stale worker has since said less."""
        self._marked = folded_end(self._log, self.partition)
        self._mark()

    def snapshot(self) -> None:
        started = time.thread_time()
        saved = dict(self._manifest.desks)
        for name, desk in self._desks.items():
            if name not in saved or saved[name].last != desk.position:
                saved[name] = desk.save(self._log, saved.get(name))
        self._manifest = replace(
            self._manifest,
            facts_end=self.end,
            desks=saved,
            derived_end=self._output.end,
            heads=dict(self._output.heads),
        )
        write_manifest(self._log, self.partition, self._manifest)
        latest_first = sorted(self._desks.values(), key=lambda desk: -desk.position)
        self._desks = {desk.name: desk for desk in latest_first[:_DESKS_IN_MEMORY]}
        self._unsaved_s, self._snapshot_cost_s = 0.0, time.thread_time() - started

    def finish(self) -> None:
        """Leave a snapshot for whoever comes next, if that saves them any time."""
        if self._unsaved_s > _NOT_WORTH_SAVING_S:
            self.snapshot()

    def _load(self, name: str) -> Desk:
        desk = self._desks[name] = Desk.restore(self._log, name, self._manifest)
        return desk

    def _mark(self) -> None:
        if self.end > self._marked:
            mark_folded(self._log, self.partition, self.end)
            self._marked = self.end
