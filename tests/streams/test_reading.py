"""The reader and replay."""

import pytest

from hotstove.processors.core import step
from hotstove.schemas import codec
from hotstove.schemas.errors import HotstoveError
from hotstove.streams import checkpoints, output, progress, reader
from hotstove.streams.progress import mark_folded
from hotstove.streams.reader import BrokenSequence, Reader
from hotstove.streams.replay import rebuild, replay
from hotstove.streams.repository import DeskRepository
from hotstove.streams.runner import Runner
from support.logs import catch_up, expected, raw, runner_of, write_events
from support.traffic import digest_of, payloads

FACTS = payloads(300)


@pytest.fixture
def events(log):
    """What desk `a` would derive. None of it is in the log yet."""
    log.append("a", FACTS)
    return expected(log, "a")


def fill_desks(log):
    """Three desks, two of which share a partition on Kafka, with a checkpoint half way."""
    for facts in (FACTS[:150], FACTS[150:]):
        for desk in "abc":
            log.append(desk, facts)
        for partition in log.partitions():
            runner = Runner(DeskRepository(log), partition)
            runner.catch_up()
            if facts[0] is FACTS[0]:
                runner.checkpoint()


def test_duplicates_and_garbage_are_dropped(log, events):
    write_events(log, events[:10] + events[3:7])
    log.write(("derived", log.partition_of("a")), [("a", b"garbage"), ("a", FACTS[0])])
    write_events(log, events[5:])
    assert list(Reader(log).backlog()) == events
    assert list(Reader(log, "a", after=8).backlog()) == events[8:]


def test_a_gap_stops_the_reader(log, events):
    write_events(log, events[:5] + events[6:])
    read = []
    with pytest.raises(BrokenSequence, match="event 6 of desk 'a' is missing"):
        read.extend(Reader(log, "a").backlog())
    assert read == events[:5]


def test_a_duplicate_that_differs_stops_the_reader(log, events):
    write_events(log, [*events[:5], events[2].model_copy(update={"cause": "forged"})])
    with pytest.raises(BrokenSequence, match="two different events 3 of desk 'a'"):
        Reader(log, "a").poll()


def test_a_damaged_event_stops_the_reader(log, events):
    log.write(("derived", log.partition_of("a")), [("a", codec.encode(events[0])[:-3])])
    with pytest.raises(BrokenSequence, match="event 1 is damaged"):
        Reader(log, "a").poll()
    assert "event 1 (" in replay(log, "a", verify=True).difference


def test_a_reader_resumes_from_any_seq(log):
    fill_desks(log)
    for desk in "abc":
        events = expected(log, desk)
        saved = checkpoints.read_manifest(log, log.partition_of(desk)).heads[desk].seq
        for after in (0, 1, saved - 1, saved, saved + 1, len(events)):
            assert list(Reader(log, desk, after).backlog()) == events[after:]


def test_a_reader_follows_new_events_and_new_desks(log):
    log.append("a", FACTS[:150])
    catch_up(log, "a")
    before = len(expected(log, "a"))
    from_now, everything = Reader.from_now(log, "a"), Reader(log, after={"a": before})
    assert from_now.poll() == everything.poll() == []
    for desk, facts in [("a", FACTS[150:]), ("b", FACTS)]:
        log.append(desk, facts)
        catch_up(log, desk)
    assert next(iter(from_now)) == expected(log, "a")[before]
    read = sorted(everything.backlog(), key=lambda event: event.desk)
    assert read == expected(log, "a")[before:] + expected(log, "b")


def test_batches_resume_from_the_sinks_own_place(log):
    fill_desks(log)
    facts = {desk: raw(log, "facts", desk) for desk in "abc"}
    stored = {"a": 40, "b": 200, "c": 0}
    positions = {desk: facts[desk][count - 1][0] for desk, count in stored.items() if count}
    batched = Reader(log, after={"a": 7, "b": len(expected(log, "b"))}, facts_after=positions)
    assert batched.lag() > 0
    batches = list(batched.batches())
    assert batched.lag() == 0
    assert not any(batched.poll_batch())
    for desk, seq in [("a", 7), ("b", 10**9), ("c", 0)]:
        given = [(at, payload) for b in batches for at, d, payload in b.facts if d == desk]
        assert given == facts[desk][stored[desk] :]
        assert [e for b in batches for e in b.decoded_events() if e.desk == desk] == expected(
            log, desk
        )[seq:]


def test_a_stopped_sink_lags_and_then_gets_everything_in_bounded_batches(log):
    batched = Reader(log, facts_after={})
    positions = log.append("a", FACTS[2:3] * 20_000)
    catch_up(log, "a")
    assert batched.lag() > 20_000
    batches = [[position for position, _, _ in batch.facts] for batch in batched.batches()]
    assert max(map(len, batches)) < 5000
    assert [position for batch in batches for position in batch] == positions


def test_batches_can_keep_to_the_events_of_one_desk(log):
    fill_desks(log)
    batches = list(Reader(log, "b").batches())
    assert [event for batch in batches for event in batch.decoded_events()] == expected(log, "b")
    assert not any(batch.facts for batch in batches)


def test_replay_verifies_a_log_with_duplicates_and_an_unfolded_tail(log, events):
    runner_of(log).catch_up(end=200)
    write_events(log, events[2:9])
    assert replay(log, "a", verify=True) == (300, len(events), digest_of(events), True, None)
    assert not replay(log, "a").verified


@pytest.mark.parametrize(
    ("tamper", "named"),
    [
        (lambda e: [*e[:4], e[4].model_copy(update={"cause": "x"}), *e[5:]], "event 5 (*in cause"),
        (lambda e: e[:4] + e[5:], "event 5 of desk 'a' is missing*"),
        (lambda e: e[:4], "event 5 (*is missing"),
        (lambda e: [*e, e[4].model_copy(update={"time": 1})], "two different events 5*"),
        (lambda e: [*e, e[4].model_copy(update={"seq": len(e) + 1})], "*no fact derives it"),
    ],
    ids=["altered", "removed", "cut short", "forged duplicate", "added"],
)
def test_replay_names_the_first_event_that_differs(log, events, tamper, named):
    write_events(log, tamper(events))
    mark_folded(log, log.partition_of("a"), len(FACTS))
    result = replay(log, "a", verify=True)
    assert not result.verified
    assert all(part in result.difference for part in named.split("*"))


def test_a_new_version_refuses_old_output_until_it_is_rebuilt(log, events, monkeypatch):
    catch_up(log, "a")
    runner_of(log).checkpoint()
    old = raw(log, "derived", "a")
    with monkeypatch.context() as patch:
        for module in (step, output, progress, reader, checkpoints):
            patch.setattr(module, "FOLD_VERSION", 99)
        with pytest.raises(HotstoveError, match="replay --rebuild"):
            catch_up(log, "a")
        rebuild(log)
        rebuild(log)
        log.append("a", payloads(400)[300:])
        catch_up(log, "a")
        new = expected(log, "a")
        assert {event.fold_version for event in new} == {99}
        assert list(Reader(log, "a").backlog()) == new
        assert replay(log, "a", verify=True).verified
    assert raw(log, "derived", "a")[: len(old)] == old
    assert len(raw(log, "derived", "a")) == len(old) + len(new)
    for use in (lambda: catch_up(log, "a"), lambda: rebuild(log), lambda: [*Reader(log).backlog()]):
        with pytest.raises(HotstoveError, match="upgrade hotstove"):
            use()
