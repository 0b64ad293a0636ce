"""A desk is the same however it is reached, and reaching it costs no more as history grows."""

import random

import pytest

from hotstove.schemas import codec
from hotstove.streams import runner
from hotstove.streams.index import TimeIndex
from hotstove.streams.reader import Reader
from hotstove.streams.repository import DeskRepository
from hotstove.streams.submit import submit
from hotstove.streams.worker import Worker
from support.logs import expected, raw, runner_of
from support.traffic import MINUTE, START, clean_fold, digest_of, payloads

FACTS = payloads(1500)


@pytest.fixture
def checkpointed(log, monkeypatch):
    """Desk `a` with a checkpoint about every 100 facts."""
    monkeypatch.setattr(runner, "CHECKPOINT_WORK", 200)
    folding = runner_of(log)
    for start in range(0, len(FACTS), 100):
        log.append("a", FACTS[start : start + 100])
        folding.catch_up()
    return log


def test_the_shared_desk_stays_current_and_writes_nothing(log):
    desks = DeskRepository(log)
    for start in (0, 300):
        log.append("a", FACTS[start : start + 300])
        with desks.get("a") as desk:
            assert desk.digest == digest_of(expected(log, "a"))
    assert raw(log, "derived", "a") == []


def test_a_desk_at_a_time_folds_only_from_the_nearest_checkpoint(checkpointed, folded_positions):
    facts = raw(checkpointed, "facts", "a")
    for minute in (0, 1, 200, 777, 1100):
        cut = START + minute * MINUTE
        folded_positions.clear()
        desk = DeskRepository(checkpointed).load("a", cut)
        assert len(folded_positions) <= 200
        before = [pair for pair in facts if codec.decode(pair[1]).time <= cut]
        assert desk.state.clock == cut
        assert desk.digest == digest_of(clean_fold("a", before)[1])


def test_a_pinned_policy_trusts_no_checkpoint(checkpointed, folded_positions):
    desk = DeskRepository(checkpointed).load("a", pinned={"veto.enabled": False})
    assert len(folded_positions) == len(FACTS)
    assert desk.digest != digest_of(expected(checkpointed, "a"))


def test_a_look_at_the_past_can_be_cancelled(log, folded_positions):
    log.append("a", FACTS)
    with pytest.raises(ZeroDivisionError):
        DeskRepository(log).load("a", START, on_page=lambda: 1 / 0)
    assert folded_positions == []


@pytest.mark.parametrize("size", [10, 1500])
def test_a_submitted_fact_is_folded_once_and_its_events_are_written(log, folded_positions, size):
    desks = DeskRepository(log)
    receipt = submit(desks, "a", [codec.decode(fact) for fact in FACTS[:size]])
    Worker(desks).catch_up(log.partition_of("a"))
    assert folded_positions == receipt.positions
    assert list(Reader(log, "a").backlog()) == receipt.events == expected(log, "a")


def test_events_that_left_the_memory_unwritten_are_derived_again(log):
    desks = DeskRepository(log)
    for start in (0, 1000):
        submit(desks, "a", [codec.decode(fact) for fact in FACTS[start : start + 1000]])
    Worker(desks).catch_up(log.partition_of("a"))
    assert list(Reader(log, "a").backlog()) == expected(log, "a")


@pytest.mark.parametrize(("memory_mb", "is_folded_once"), [(1024, True), (1, False)])
def test_memory_bounds_the_cache_and_not_the_number_of_desks(
    sqlite_log, folded_positions, memory_mb, is_folded_once
):
    desks, names = DeskRepository(sqlite_log, memory_mb * 2**20), [f"d{n}" for n in range(200)]
    for fact in map(codec.decode, FACTS[:3]):
        for name in names:
            submit(desks, name, [fact])
    assert (len(folded_positions) == 600) == is_folded_once
    for name in names[::40]:
        Worker(desks).catch_up(name)
        assert list(Reader(sqlite_log, name).backlog()) == expected(sqlite_log, name)


def test_the_index_finds_every_time_and_reads_little_for_it():
    chance, index = random.Random(0), TimeIndex()
    times = [at if chance.random() > 0.0002 else chance.randrange(at + 1) for at in range(100_500)]
    for position, time in enumerate(times):
        index.add(time, position)
    late = [position for position, time in enumerate(times) if position != time]
    for position in [*late, *chance.sample(range(len(times)), 50), len(times) - 1]:
        assert any(position in span for span in index.ranges({times[position]}))
    assert sum(map(len, index.ranges({99_000}))) <= 2000
