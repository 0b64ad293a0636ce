"""Whatever happens to a runner, the events are those of a clean fold."""

import random
from base64 import b64encode

import pytest
from confluent_kafka.admin import AdminClient

from hotstove.processors.core.state import dump_state
from hotstove.processors.fold import Fold
from hotstove.schemas import codec
from hotstove.schemas.errors import HotstoveError, Unavailable
from hotstove.schemas.knowledge import Observation
from hotstove.streams.checkpoints import read_manifest
from hotstove.streams.facts import read_facts
from hotstove.streams.kafka import KafkaLog
from hotstove.streams.log import CACHES, Page
from hotstove.streams.progress import folded_end, lag, wait_folded
from hotstove.streams.reader import Reader, last_seq
from hotstove.streams.repository import DeskRepository
from support.cli import eventually
from support.logs import catch_up, desk_now, expected, raw, runner_of, write_events
from support.traffic import RECEIVED, START, clean_fold, digest_of, payloads

FACTS = payloads(600)


def fold_and_checkpoint(log, desk="a"):
    runner = runner_of(log, desk)
    runner.catch_up()
    runner.checkpoint()
    return runner


def assert_clean(log, desk="a"):
    events = expected(log, desk)
    assert events
    assert list(Reader(log, desk).backlog()) == events
    assert desk_now(log, desk).digest == digest_of(events)


def test_desks_share_nothing(log):
    traffic = {desk: payloads(200, seed=desk) for desk in "abc"}
    for start in range(0, 200, 50):
        for desk, facts in traffic.items():
            log.append(desk, facts[start : start + 50])
    assert DeskRepository(log).names() == ["a", "b", "c"]
    assert lag(log) == 600
    for desk, facts in traffic.items():
        fold_and_checkpoint(log, desk)
        assert_clean(log, desk)
        assert desk_now(log, desk).digest == digest_of(clean_fold("x", enumerate(facts))[1])
        assert [codec.encode(fact) for _, fact in read_facts(log, desk)] == facts
    assert DeskRepository(log).names() == ["a", "b", "c"]
    assert lag(log) == 0


def test_a_fact_that_derives_nothing_is_known_to_be_folded(log):
    log.append("a", FACTS[2:3])
    catch_up(log, "a")
    seq = last_seq(log, "a")
    (position,) = log.append("a", FACTS[2:3])
    assert not wait_folded(log, log.partition_of("a"), position, timeout_s=0.05)
    catch_up(log, "a")
    assert wait_folded(log, log.partition_of("a"), position, timeout_s=0)
    assert last_seq(log, "a") == seq


def test_garbage_is_rejected_and_the_desk_goes_on(log):
    positions = log.append("a", [*FACTS[:100], b"", b"garbage", FACTS[100][:-3], *FACTS[100:]])
    catch_up(log, "a")
    events = list(Reader(log, "a").backlog())
    assert [e.position for e in events if e.kind == "rejected"] == positions[100:103]
    assert digest_of(events) == digest_of(clean_fold("a", enumerate(FACTS))[1])
    assert len(list(read_facts(log, "a"))) == len(FACTS)


def test_any_other_error_skips_nothing(log, monkeypatch):
    positions = log.append("a", FACTS)
    over = Fold.over
    with monkeypatch.context() as patch:
        patch.setattr(
            Fold, "over", lambda f, all: over(f, (e for e in all if 1 / (e[0] - positions[300])))
        )
        with pytest.raises(ZeroDivisionError):
            catch_up(log, "a")
    assert folded_end(log, log.partition_of("a")) <= positions[300]
    catch_up(log, "a")
    assert_clean(log)


def test_a_restart_folds_only_what_follows_the_checkpoint(log, folded_positions):
    log.append("a", FACTS[:400])
    fold_and_checkpoint(log)
    later = log.append("a", FACTS[400:])
    runner_of(log).catch_up(later[100])
    folded_positions.clear()

    runner_of(log).catch_up()
    assert folded_positions == later
    assert [payload for _, payload in raw(log, "derived", "a")] == [
        codec.encode(event) for event in expected(log, "a")
    ]


@pytest.mark.parametrize("fatal_write", range(4), ids=["events", "mark", "chunks", "manifest"])
@pytest.mark.parametrize("lands", [False, True], ids=["lost", "unacknowledged"])
def test_a_crash_at_any_write_changes_no_result(log, monkeypatch, fatal_write, lands):
    log.append("a", FACTS[:300])
    fold_and_checkpoint(log)
    log.append("a", FACTS[300:500])
    write, writes = log.write, iter(range(4))

    def failing(shard, messages):
        if next(writes) != fatal_write:
            return write(shard, messages)
        if lands:
            write(shard, messages[: len(messages) // 2 + 1])
        raise Unavailable("crashed")

    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(log, "write", failing)
        fold_and_checkpoint(log)
    assert read_manifest(log, log.partition_of("a")).desks["a"].latest.position >= 299
    log.append("a", FACTS[500:])
    catch_up(log, "a")
    assert_clean(log)


def test_a_stale_runner_writes_only_duplicates(log):
    positions = log.append("a", FACTS[:500])
    stale, current = runner_of(log), runner_of(log)
    current.catch_up()
    stale.catch_up(positions[200])
    stale.checkpoint()
    assert len(raw(log, "derived", "a")) > len(expected(log, "a"))
    assert not wait_folded(log, log.partition_of("a"), positions[-1], timeout_s=0)

    current.repair_mark()
    assert wait_folded(log, log.partition_of("a"), positions[-1], timeout_s=0)
    log.append("a", FACTS[500:])
    runner_of(log).catch_up()
    current.catch_up()
    assert_clean(log)


def test_facts_that_are_delivered_again_are_skipped(sqlite_log):
    sqlite_log.append("a", FACTS)
    records = list(sqlite_log.scan(("facts", "a"), 0))
    runner = runner_of(sqlite_log)
    for start, end in [(0, 300), (100, 200), (250, 600)]:
        runner.fold(Page(records[start:end], end))
    assert_clean(sqlite_log)


def test_a_damaged_manifest_is_ignored(log, folded_positions):
    positions = log.append("a", FACTS[:400])
    fold_and_checkpoint(log)
    shard = ("snapshots", log.partition_of("a"))
    log.write(shard, [("manifest", log.latest(shard, "manifest").replace(b"400", b"399"))])
    positions += log.append("a", FACTS[400:])
    folded_positions.clear()
    catch_up(log, "a")
    assert folded_positions == positions
    assert_clean(log)
    assert len(raw(log, "derived", "a")) == len(expected(log, "a"))


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE snapshots SET payload = substr(payload, 2) WHERE key != 'manifest'",
        "DELETE FROM snapshots WHERE key != 'manifest'",
        "DELETE FROM derived WHERE offset > 10",
    ],
)
def test_a_checkpoint_that_does_not_fit_is_ignored(sqlite_log, folded_positions, damage):
    sqlite_log.append("a", FACTS[:400])
    fold_and_checkpoint(sqlite_log)
    sqlite_log._writer.execute(damage)
    sqlite_log.append("a", FACTS[400:])
    folded_positions.clear()
    catch_up(sqlite_log, "a")
    assert folded_positions == list(range(600))
    assert_clean(sqlite_log)


def test_the_caches_can_be_deleted(kafka_log, kafka):
    kafka_log.append("a", FACTS[:400])
    fold_and_checkpoint(kafka_log)
    admin = AdminClient({"bootstrap.servers": kafka})
    caches = {kafka_log.config.topic(topic) for topic in CACHES}
    for deleted in admin.delete_topics([*caches]).values():
        deleted.result()
    eventually(lambda: caches.isdisjoint(admin.list_topics().topics))
    with KafkaLog(kafka_log.config) as log:
        log.append("a", FACTS[400:])
        catch_up(log, "a")
        assert_clean(log)
        assert len(raw(log, "derived", "a")) == len(expected(log, "a"))


def test_a_state_of_over_ten_megabytes_recovers(log, folded_positions):
    chance = random.Random(0)
    stamp = {"time": START, "received": RECEIVED, "source": "seed"}
    large = [
        Observation(key=f"k{n}", text=b64encode(chance.randbytes(90_000)).decode(), **stamp)
        for n in range(130)
    ]
    log.append("a", [codec.encode(fact) for fact in large])
    fold_and_checkpoint(log)
    assert len(read_manifest(log, log.partition_of("a")).desks["a"].latest.blob.offsets) > 20
    later = log.append("a", FACTS[:50])
    folded_positions.clear()
    runner_of(log).catch_up()
    assert folded_positions == later
    assert len(dump_state(desk_now(log, "a").state)) > 10_000_000
    assert_clean(log)


def test_output_that_folds_differently_is_not_continued(log):
    log.append("a", FACTS)
    first, second, *_ = expected(log, "a")
    write_events(log, [first, second.model_copy(update={"cause": "another"})])
    with pytest.raises(HotstoveError, match="event 2 of desk 'a' folds differently"):
        catch_up(log, "a")
