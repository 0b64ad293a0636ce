import pytest

from hotstove.processors.fold import Fold
from hotstove.streams.progress import lag, wait_folded
from hotstove.streams.reader import Reader
from support.cli import eventually
from support.logs import expected, working
from support.traffic import payloads

FACTS = payloads(300)


def append_and_wait(log, desk, facts):
    assert wait_folded(log, log.partition_of(desk), log.append(desk, facts)[-1], timeout_s=120)


def assert_clean(log, desk):
    assert list(Reader(log, desk).backlog()) == expected(log, desk) != []


def test_a_worker_catches_up_and_then_follows(log, reopen):
    backlog = log.append("a", FACTS[:100])
    with working(reopen(log)) as worker:
        assert wait_folded(log, log.partition_of("a"), backlog[-1], timeout_s=120)
        assert log.worker_running()
        assert worker.folds("a")
        for start in range(100, 300, 20):
            append_and_wait(log, "a", FACTS[start : start + 20])
        append_and_wait(log, "new", FACTS)
    eventually(lambda: not log.worker_running())
    assert not worker.folds("a")
    assert_clean(log, "a")
    assert_clean(log, "new")


def test_an_error_in_the_fold_ends_the_worker(log, monkeypatch):
    monkeypatch.setattr(Fold, "over", lambda *_: 1 / 0)
    log.append("a", FACTS)
    with pytest.raises(ZeroDivisionError), working(log) as worker:
        eventually(worker.ended.done)
    assert lag(log) == len(FACTS)


def test_a_second_embedded_worker_takes_over_from_the_first(sqlite_log, reopen):
    with working(reopen(sqlite_log)) as first:
        append_and_wait(sqlite_log, "a", FACTS[:100])
        standby = working(reopen(sqlite_log))
        second = standby.__enter__()
        append_and_wait(sqlite_log, "a", FACTS[100:200])
        assert (first.folds("a"), second.folds("a")) == (True, False)
    try:
        append_and_wait(sqlite_log, "a", FACTS[200:])
    finally:
        standby.__exit__(None, None, None)
    assert_clean(sqlite_log, "a")
