"""The long-running side of hotstove, which `worker` and `serve` share.

Each duty has a thread, and the read models have a child process. Heartbeats and the advisor attend
the desks that this process folds, so each desk has them once, however many workers run.
"""

import logging
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Self

from ...schemas.errors import HotstoveError, Unavailable
from ...streams import progress
from ...streams.reader import Batch, Reader
from ..settings import Settings
from .heartbeats import Heartbeats
from .pipeline import Pipeline, open_pipeline

READS_STOP_S = 3

_PAUSE_S = 1.0
_LONGEST_RETRY_S = 30.0
_WATCH_S = 0.25
_STOP_S = 30.0

_logger = logging.getLogger(__name__)


class Service:
    """Runs between `with` and its end, on threads of its own. It takes no signals."""

    pipeline: Pipeline

    def __init__(self, settings: Settings, *, sinks: bool = True) -> None:
        self.settings = settings
        self.failure: BaseException | None = None
        self.stopping = threading.Event()
        self._sinks = sinks
        self._opened = ExitStack()
        self._threads: list[threading.Thread] = []

    def __enter__(self) -> Self:
        with ExitStack() as opened:
            self.pipeline = opened.enter_context(open_pipeline(self.settings))
            opened.callback(self._stop)
            self._start_duties()
            self._opened = opened.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def wait(self) -> None:
        """Blocks until a duty fails, and raises its failure."""
        self.stopping.wait()
        if self.failure is not None:
            raise self.failure

    def start(self, duty: str, work: Callable[[], None]) -> None:
        """Runs work on a thread until `stopping` is set. If it fails, the service stops."""

        def run() -> None:
            try:
                work()
            except BaseException as error:
                if not self.stopping.is_set():
                    self.failure = error
                    self.stopping.set()

        thread = threading.Thread(target=run, name=duty, daemon=True)
        thread.start()
        self._threads.append(thread)

    def listen(self, listener: Callable[[Batch], None]) -> None:
        """Tells a listener of each batch of facts and events that enters the log from now on."""
        reader = Reader.from_now(self.pipeline.log, with_facts=True)

        def watch() -> bool:
            if any(batch := reader.poll_batch(_WATCH_S)):
                listener(batch)
            return True

        self._start_repeating("listener", watch)

    def lag(self) -> dict[str, int]:
        """Says about how many records the fold, and each read model that we fill, have to take."""
        lags = {model.name: model.lag() for model in self.pipeline.read_models}
        known = {name: lag for name, lag in lags.items() if lag is not None}
        return {"fold": progress.lag(self.pipeline.log), **known}

    def _start_duties(self) -> None:
        pipeline, worker = self.pipeline, self.pipeline.worker
        if self.settings.alert_urls:
            from .alerts.alerter import Alerter

            self.start("alerts", partial(Alerter(pipeline).run, self.stopping))
        if self._sinks:
            for ownership in pipeline.ownerships:
                ownership.is_delegated = True
            self.start("reads", self._keep_reads_process)
        if self.settings.llm_url:
            from .advising import advise, check_advisor

            check_advisor(self.settings)
            self.start("advisor", partial(advise, pipeline, self.stopping, worker.folds))
        pipeline.applies_settings = True
        pipeline.apply_policy_settings(self.settings.desk)
        self.start("fold", partial(worker.run, self.stopping))
        self._start_repeating("heartbeats", Heartbeats(pipeline, worker.folds).beat)

    def _keep_reads_process(self) -> None:
        try:
            while not self.stopping.is_set():
                self._run_reads_process()
                self.stopping.wait(_PAUSE_S)
        finally:
            for ownership in self.pipeline.ownerships:
                ownership.close()  # This fails the calls that wait for the next child.

    def _run_reads_process(self) -> None:
        ours, theirs = Pipe()
        with theirs:
            module, handle = f"{__package__}.reads_process", theirs.fileno()
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(handle)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,  # MCP speaks on ours.
                pass_fds=[handle],
                process_group=0,  # Ctrl-C is for the parent, which then ends the child.
            )
        try:
            with ours, suppress(ConnectionError, EOFError):
                ours.send(self.settings)
                self._follow(ours)
        finally:
            with suppress(subprocess.TimeoutExpired):
                child.wait(READS_STOP_S)
            child.kill()
            child.wait()
        if not self.stopping.is_set():
            _logger.warning("The process for reads ended (%d). Restarting it.", child.returncode)

    def _follow(self, child: Connection) -> None:
        while not self.stopping.is_set():
            match child.poll(_WATCH_S) and child.recv():
                case Unavailable() as error:
                    _logger.warning("reads: %s", error)
                case HotstoveError() as error:
                    raise error
                case list() as counts:
                    for model, count in zip(self.pipeline.read_models, counts, strict=True):
                        model.stored_records = count

    def _start_repeating(self, duty: str, step: Callable[[], bool | None]) -> None:
        """Repeats a step: at once if it says that there is more, and slowly through an outage."""

        def repeat() -> None:
            retry_s = _PAUSE_S
            while not self.stopping.is_set():
                try:
                    pause_s, retry_s = 0 if step() else _PAUSE_S, _PAUSE_S
                except Unavailable as error:
                    _logger.warning("%s: %s. Trying again in %.0f s.", duty, error, retry_s)
                    pause_s, retry_s = retry_s, min(2 * retry_s, _LONGEST_RETRY_S)
                self.stopping.wait(pause_s)

        self.start(duty, repeat)

    def _stop(self) -> None:
        self.stopping.set()
        give_up = time.monotonic() + _STOP_S
        for thread in self._threads:
            thread.join(max(give_up - time.monotonic(), 0))
