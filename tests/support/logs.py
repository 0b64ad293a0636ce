"""Looking into a log, and running a worker on it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from hotstove.schemas import codec
from hotstove.streams.repository import DeskRepository
from hotstove.streams.runner import Runner
from hotstove.streams.worker import Worker
from support.traffic import clean_fold


def raw(log, topic, desk):
    """A desk's (offset, payload) pairs in a topic, duplicates and all."""
    records = log.scan((topic, log.partition_of(desk)), 0)
    return [(offset, payload) for offset, key, payload in records if key == desk]


def expected(log, desk):
    """What a clean fold derives from the desk's facts."""
    return clean_fold(desk, raw(log, "facts", desk))[1]


def runner_of(log, desk="a"):
    return Runner(DeskRepository(log), log.partition_of(desk))


def catch_up(log, desk="a"):
    """Gets the desk's events written, as a command in a new process would."""
    Worker(DeskRepository(log)).catch_up(log.partition_of(desk))


def desk_now(log, desk="a"):
    return DeskRepository(log).load(desk)


def write_events(log, events):
    desk = events[0].desk
    log.write(("derived", log.partition_of(desk)), [(desk, codec.encode(e)) for e in events])


@contextmanager
def working(log):
    """A worker on a thread. `worker.ended` is its future; its failure is raised on exit."""
    worker, stop = Worker(DeskRepository(log)), threading.Event()
    with ThreadPoolExecutor(1) as thread:
        worker.ended = thread.submit(worker.run, stop)
        try:
            yield worker
        finally:
            stop.set()
    worker.ended.result()
