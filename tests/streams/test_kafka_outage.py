"""A log whose broker is killed, frozen or restarted."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from hotstove.infra import node
from hotstove.schemas.errors import Unavailable
from hotstove.streams.kafka import KafkaLog
from hotstove.streams.kafka_config import KafkaConfig
from support.cli import DEADLINE_S

SHARD = ("facts", 0)


@pytest.fixture(scope="module")
def broker(java_kafka, tmp_path_factory):
    broker = java_kafka(tmp_path_factory.mktemp("kafka"), node.free_port())
    try:
        broker.start()
        yield broker
    finally:
        broker.kill()


@contextmanager
def killed(broker):
    broker.kill()
    try:
        yield
    finally:
        broker.start()


@contextmanager
def frozen(broker):
    os.kill(broker.pid, signal.SIGSTOP)
    os.waitid(os.P_PID, broker.pid, os.WSTOPPED)  # Its threads run on for a moment.
    try:
        yield
    finally:
        os.kill(broker.pid, signal.SIGCONT)


@pytest.fixture
def config(broker, topic_prefix):
    return KafkaConfig(bootstrap=broker.bootstrap, prefix=topic_prefix, partitions=1, timeout_s=120)


@pytest.fixture
def patient(config):
    with KafkaLog(config) as log:
        yield log


def stored(log):
    return [payload for _, _, payload in log.scan(SHARD, 0)]


@pytest.mark.parametrize("outage", [killed, frozen])
def test_a_failed_write_leaves_a_prefix_and_is_not_retried(broker, config, patient, outage):
    failed = [b"%04d" % number * 1000 for number in range(5000)]
    with KafkaLog(config.model_copy(update={"timeout_s": 3})) as log:
        log.append("a", [b"before"])
        calls = [lambda: log.append("a", failed), lambda: log.fetch({SHARD: 0}), log.worker_running]
        calls.append(lambda: log.end(SHARD))
        with outage(broker), ThreadPoolExecutor() as pool:
            for call in list(map(pool.submit, calls)):
                with pytest.raises(Unavailable, match="did not answer within 3 s"):
                    call.result()
        patient.append("a", [b"after"])
        log.append("a", [b"after"])
        # A frozen broker goes on to store what had reached its socket.
        before, *arrived = (payload for payload in stored(log) if payload != b"after")
    assert before == b"before"
    assert arrived == failed[: len(arrived) if outage is frozen else 0] != failed


def test_calls_outlast_a_restart(broker, patient):
    patient.append("a", [b"before"])
    assert patient.end(SHARD) == 1  # It now knows a leader, whose epoch the restart will outdate.
    with ThreadPoolExecutor() as pool, killed(broker):
        written = pool.submit(patient.append, "a", [b"during"])
        fetched = pool.submit(patient.fetch, {SHARD: 0})
    assert written.result() == [1]
    assert fetched.result()[SHARD].records[0] == (0, "a", b"before")
    assert stored(patient) == [b"before", b"during"]


WAITS_ON_EVERY_CALL = """
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from hotstove.streams.kafka import KafkaLog
from hotstove.streams.kafka_config import KafkaConfig

config = KafkaConfig(bootstrap=sys.argv[1], prefix=sys.argv[2], timeout_s=3600)
with ThreadPoolExecutor() as pool, KafkaLog(config) as log, log.join_workers() as assigned:
    while not assigned({0: 0}):
        log.fetch({("facts", 0): 0}, wait_s=0.1)
    input("joined\\n")
    calls = [pool.submit(log.append, "a", [b"fact"]), pool.submit(log.fetch, {("facts", 0): 0})]
    wait(calls := [*calls, pool.submit(log.ends, "facts")], timeout=1)
print(*(call.exception() for call in calls), sep="\\n")
"""


def test_closing_ends_every_call_and_the_process_while_the_broker_is_frozen(broker, patient):
    command = [sys.executable, "-c", WAITS_ON_EVERY_CALL, broker.bootstrap, patient.config.prefix]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "joined\n"
            with frozen(broker):
                output, errors = process.communicate("\n", DEADLINE_S)
        finally:
            process.kill()
    assert (process.returncode, errors) == (0, "")
    assert output.splitlines() == [f"the connection to Kafka at {broker.bootstrap} is closed"] * 3
