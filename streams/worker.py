"""Getting facts folded: by a long-running worker, or by whoever needs them folded now."""

import threading
import time
from collections.abc import Callable

from .log import Log, Partition, Shard
from .progress import folded_end, wait_folded
from .runner import Runner
from .sqlite import SqliteLog
from .tail import Tail

_POLL_S = 0.25
# Woken by every append, the fold would compete with the request that made it, and sync as often.
_LINGER_S = 0.05
_PATIENCE_S = 10.0  # with a worker that makes no progress


class Worker:
    """Folds desks as their facts arrive. On Kafka, workers share the partitions between them."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._runners: dict[Partition, Runner] = {}

    def folds(self, desk: str) -> bool:
        """Whether the desk is this worker's just now. Any thread may ask."""
        return self._log.partition_of(desk) in self._runners

    def run(self, stop: threading.Event) -> None:
        """Fold until `stop` is set. Runs on any thread, and takes no signals.

        A failure is raised, and nothing is skipped: end the process with it, and start it again.
        """
        try:
            if isinstance(self._log, SqliteLog):
                self._run_embedded(self._log, stop)
            else:
                from .kafka import KafkaLog
                from .kafka_worker import KafkaWorker  # faust takes a second to import

                assert isinstance(self._log, KafkaLog)
                KafkaWorker(self._log, self._runners).run(stop)
        finally:
            self._runners.clear()

    def _run_embedded(self, log: SqliteLog, stop: threading.Event) -> None:
        while not stop.is_set():
            with log.as_worker() as ours:
                if ours:
                    self._follow(stop)
            stop.wait(_POLL_S)  # standing by for another worker

    def _follow(self, stop: threading.Event) -> None:
        tail = Tail(self._log, self._start_runner, only=None)
        while not stop.is_set():
            for (_, partition), page in tail.poll(_POLL_S).items():
                self._runners[partition].fold(page)
            if not tail.lag():
                stop.wait(_LINGER_S)
        for runner in self._runners.values():
            runner.finish()

    def _start_runner(self, partition: Partition) -> dict[Shard, int]:
        runner = self._runners[partition] = Runner(self._log, partition)
        runner.repair_mark()
        return {("facts", partition): runner.end}


def settle(
    log: Log,
    desk: str,
    position: int | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> None:
    """Return once the desk's fact at `position`, by default its last, is folded and written out.

    A running worker is left to do it. With none, or one that is stuck, this call does it.
    `on_progress` is told the positions done, and in all.
    """
    partition = log.partition_of(desk)
    end = log.end(("facts", partition)) if position is None else position + 1
    start = done = folded_end(log, partition)

    def report(reached: int) -> None:
        if on_progress:
            on_progress(max(min(reached, end) - start, 0), end - start)

    moved_at = time.monotonic()
    while done < end and time.monotonic() - moved_at < _PATIENCE_S and log.worker_running():
        finished = wait_folded(log, desk, end - 1, _POLL_S)
        if (reached := end if finished else folded_end(log, partition)) > done:
            done, moved_at = reached, time.monotonic()
            report(done)
    if done < end:
        runner = Runner(log, partition)
        runner.catch_up(end, report)
        runner.finish()
