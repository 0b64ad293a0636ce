"""The contract of a log, apart from any fold."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hotstove.schemas import limits
from hotstove.schemas.errors import BadInput


def facts_of(log, desk, start=0):
    records = log.scan(("facts", log.partition_of(desk)), start)
    return [(offset, payload) for offset, key, payload in records if key == desk]


def test_facts_come_back_in_order_at_their_positions(log, reopen):
    payloads = [b"%d" % number * 20 for number in range(12_000)]
    positions = log.append("a", payloads[:5])
    log.append("désk b", [b"other"])
    positions += log.append("a", payloads[5:])

    assert positions == sorted(set(positions))
    expected = list(zip(positions, payloads, strict=True))
    assert facts_of(reopen(log), "a") == expected
    assert facts_of(log, "a", positions[7001]) == expected[7001:]
    assert [payload for _, payload in facts_of(log, "désk b")] == [b"other"]
    shard = ("facts", log.partition_of("a"))
    assert log.end(shard) == positions[-1] + 1
    assert [record[0] for record in log.scan(shard, positions[9], positions[12])] == positions[9:12]


def test_an_empty_log_reads_as_empty(log):
    shard = ("facts", log.partition_of("a"))
    assert log.append("a", []) == []
    assert log.end(shard) == 0
    assert log.fetch({shard: 0}, wait_s=0.05) == {}
    assert log.latest(("snapshots", shard[1]), "key") is None
    assert not log.worker_running()


def test_the_largest_facts_pass_in_bounded_pages(log):
    payloads = [bytes([number]) * limits.FACT_BYTES for number in range(40)]
    log.append("a", payloads)
    assert [payload for _, payload in facts_of(log, "a")] == payloads
    assert len(list(log.pages(("facts", log.partition_of("a")), 0))) > 1


def test_writers_on_many_threads_and_connections_lose_nothing(log, reopen):
    def write(writer, name):
        payloads = [b"%d-%d" % (name, number) for number in range(20)]
        return [(writer.append("a", [payload])[0], payload) for payload in payloads]

    with ThreadPoolExecutor(4) as pool:
        written = list(pool.map(write, [log, reopen(log)] * 2, range(4)))
    assert all(own == sorted(own) for own in written)
    assert facts_of(log, "a") == sorted(pair for own in written for pair in own)


def test_a_waiting_reader_sees_another_connections_write(log, reopen):
    shard = ("facts", log.partition_of("a"))

    def wait():
        deadline = time.monotonic() + 60
        while not (pages := log.fetch({shard: 0}, wait_s=60)) and time.monotonic() < deadline:
            pass
        return pages[shard].records

    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(wait)
        reopen(log).append("a", [b"news"])
        assert waiting.result() == [(0, "a", b"news")]


def test_latest_finds_a_key_behind_many_others(log):
    shard = ("snapshots", log.partition_of("a"))
    log.write(shard, [("key", b"old")])
    log.write(shard, [("key", b"new"), *((f"other {n}", b"") for n in range(100))])
    assert log.latest(shard, "key") == b"new"
    assert log.latest(shard, "absent") is None


@pytest.mark.parametrize("desk", ["", "x" * 129, "a\nb", "_stray.0", "\udc80"])
def test_a_bad_desk_name_is_refused(sqlite_log, desk):
    with pytest.raises(BadInput, match="cannot name a desk"):
        sqlite_log.append(desk, [b"fact"])
