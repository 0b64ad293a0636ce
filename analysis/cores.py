"""Independent folds, spread over all cores."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection, wait
from typing import TypeVar

from ..schemas.errors import HotstoveError

Job = TypeVar("Job")
Answer = TypeVar("Answer")
Advance = Callable[[int], None]


def unwatched(steps: int) -> None:
    """The `Advance` of a caller that shows no progress."""


def on_all_cores(
    work: Callable[[Job], Answer], jobs: Sequence[Job], advance: Advance = unwatched
) -> Iterator[Answer]:
    """`work(job)` for each job, in the order of the jobs. Both must pickle."""
    # A forked child would inherit the locks of ClickHouse's and Kafka's threads.
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(min(len(jobs), _cores()), context, _end_with, (lifeline,))
    with lifeline, held:
        try:
            for future in [pool.submit(work, job) for job in jobs]:
                yield future.result()
                advance(1)
        except BrokenProcessPool:
            raise HotstoveError(
                "a process that was folding ended early, perhaps for lack of memory; "
                "run the command again, on fewer cores if need be (taskset)"
            ) from None
        except BaseException:
            held.close()
            raise
        finally:
            pool.shutdown()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _end_with(lifeline: Connection) -> None:
    """Leave Ctrl-C to the parent, and end at once when it lets go, even by being killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        wait([lifeline])
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
