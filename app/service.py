"""The long-running side of hotstove, which `worker` and `serve` share.

Each duty has a thread, so a read model that is down delays no decision. A duty that another
process of the same data folder already does is taken over when that process ends.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any, Self

from ..schemas.errors import HotstoveError, Unavailable
from ..streams import progress, worker
from ..streams.feed import Batch, Feed
from ..streams.reader import last_seq
from .heartbeats import Heartbeats
from .logs import named_for_log
from .ownership import try_lock
from .pipeline import Pipeline, open_pipeline
from .settings import Settings

_PAUSE_S = 1.0
_LONGEST_RETRY_S = 30.0
_WATCH_S = 0.25
_STOP_S = 30.0

_logger = logging.getLogger(__name__)


class Service:
    """Runs between `with` and its end, on threads of its own. It takes no signals."""

    pipeline: Pipeline

    def __init__(self, settings: Settings, *, fold_only: bool = False) -> None:
        self.settings = settings
        self.failure: BaseException | None = None
        self.stopping = threading.Event()
        self._fold_only = fold_only
        self._opened = ExitStack()
        self._threads: list[threading.Thread] = []
        self._honoured: set[str] = set()
        self._honouring = threading.Lock()

    def __enter__(self) -> Self:
        with ExitStack() as opened:
            self.pipeline = opened.enter_context(open_pipeline(self.settings))
            opened.callback(self._stop)
            if not self._fold_only:
                self._start_duties()
            self._start("fold", partial(worker.run_worker, self.pipeline.log, self.stopping))
            self._opened = opened.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def wait(self) -> None:
        """Blocks until a duty fails, and raises its failure."""
        self.stopping.wait()
        if self.failure is not None:
            raise self.failure

    def listen(self, listener: Callable[[Batch], None]) -> None:
        """Tells a listener of each batch of facts and events that enters the log from now on."""
        log, desks = self.pipeline.log, self.pipeline.desks()
        feed = Feed(
            log,
            seqs={desk: last_seq(log, desk) for desk in desks},
            positions={desk: log.end(("facts", log.partition_of(desk))) - 1 for desk in desks},
        )

        def watch() -> bool:
            if any(batch := feed.poll(_WATCH_S)):
                listener(batch)
            return True

        self._start("listener", partial(self._repeat, "listener", watch))

    def lag(self) -> dict[str, int]:
        """About how many records the fold, and each read model owned here, has yet to take."""
        lags = {model.name: model.lag() for model in self.pipeline.read_models}
        known = {name: lag for name, lag in lags.items() if lag is not None}
        return {"fold": progress.lag(self.pipeline.log), **known}

    def _start_duties(self) -> None:
        if self.settings.llm_url:
            from .advising import check_advisor

            check_advisor(self.settings)
        if self.settings.policy_values():
            self._honour_variables(self.settings.desk)
            self.pipeline.before_submit = self._honour_variables
        for model in self.pipeline.read_models:
            self._start(model.name, partial(self._repeat, model.name, model.fill_step))
        self._start("heartbeats", self._lead)

    def _lead(self) -> None:
        """Heartbeats and the advisor, which one process does for a data folder."""
        with ExitStack() as held:
            while not try_lock(self.settings.data, named_for_log(self.settings, "lead"), held):
                if self.stopping.wait(_PAUSE_S):
                    return
            if self.settings.llm_url:
                from .advising import advise

                self._start("advisor", partial(advise, self.pipeline, self.stopping))
            self._repeat("heartbeats", Heartbeats(self.pipeline).beat)

    def _honour_variables(self, desk: str) -> None:
        with self._honouring:
            if desk not in self._honoured:
                self.pipeline.honour_variables(desk)
                self._honoured.add(desk)

    def _repeat(self, duty: str, step: Callable[[], Any]) -> None:
        """Repeats a step: at once if it says that there is more, and patiently through an outage."""
        retry_s = _PAUSE_S
        while not self.stopping.is_set():
            try:
                pause_s = 0 if step() else _PAUSE_S
                retry_s = _PAUSE_S
            except Unavailable as error:
                _logger.warning("%s: %s. Trying again in %.0f s.", duty, error, retry_s)
                pause_s, retry_s = retry_s, min(2 * retry_s, _LONGEST_RETRY_S)
            self.stopping.wait(pause_s)

    def _start(self, duty: str, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
                if not self.stopping.is_set():
                    raise HotstoveError(f"the {duty} duty ended by itself; start hotstove again")
            except BaseException as error:
                if not self.stopping.is_set():
                    self.failure = error
                    self.stopping.set()

        thread = threading.Thread(target=run, name=duty, daemon=True)
        thread.start()
        self._threads.append(thread)

    def _stop(self) -> None:
        self.stopping.set()
        give_up = time.monotonic() + _STOP_S
        for thread in self._threads:
            thread.join(max(give_up - time.monotonic(), 0))
