"""Workers on Kafka: sharing partitions, and stray messages."""

from confluent_kafka import Producer

from hotstove.streams.progress import lag, wait_folded
from hotstove.streams.reader import Reader
from hotstove.streams.repository import DeskRepository
from support.cli import eventually
from support.logs import expected, working
from support.traffic import payloads

FACTS = payloads(300)


def append_and_wait(log, desk, facts):
    assert wait_folded(log, log.partition_of(desk), log.append(desk, facts)[-1], timeout_s=120)


def assert_clean(log, desk):
    assert list(Reader(log, desk).backlog()) == expected(log, desk) != []


def test_workers_share_the_partitions_and_take_them_back(kafka_log, reopen):
    names = list({kafka_log.partition_of(desk): desk for desk in "abcdef"}.values())
    with working(reopen(kafka_log)) as first:
        for desk in names:
            append_and_wait(kafka_log, desk, FACTS[:100])
        with working(reopen(kafka_log)) as second:
            eventually(lambda: [sum(map(w.folds, names)) for w in (first, second)] == [1, 1])
            for desk in names:
                append_and_wait(kafka_log, desk, FACTS[100:200])
        for desk in names:
            append_and_wait(kafka_log, desk, FACTS[200:])
    for desk in names:
        assert_clean(kafka_log, desk)


def test_messages_of_no_desk_are_rejected_on_a_stray_one(kafka_log, kafka):
    producer, elsewhere = Producer({"bootstrap.servers": kafka}), 1 - kafka_log.partition_of("a")
    for key in (None, b"\xff", b"a"):
        producer.produce(kafka_log.config.topic("facts"), FACTS[0], key, partition=elsewhere)
    producer.flush()
    with working(kafka_log):
        append_and_wait(kafka_log, "a", FACTS)
        eventually(lambda: lag(kafka_log) == 0)
    assert_clean(kafka_log, "a")
    strays = list(Reader(kafka_log, f"_stray.{elsewhere}").backlog())
    assert [("murmur2" in event.message, event.position) for event in strays] == [
        (True, position) for position in range(3)
    ]
    assert DeskRepository(kafka_log).names() == ["a"]
