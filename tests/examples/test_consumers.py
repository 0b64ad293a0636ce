"""The example consumers, each as its own process, on a topic that holds duplicates."""

import json
import subprocess
import sys
import uuid
from collections import defaultdict
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import pytest

from hotstove.schemas import codec
from hotstove.streams.kafka import KafkaLog
from hotstove.streams.kafka_config import KafkaConfig
from support.cli import DEADLINE_S, Cli, eventually
from support.traffic import clean_fold, payloads

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def registry(server):
    return server.url


@pytest.fixture(scope="module")
def events():
    return clean_fold("d", enumerate(payloads(900)))[1]


@pytest.fixture
def topic(kafka, topic_prefix, events, tmp_path):
    """Half of the events are written twice, as by a worker that was restarted."""
    config = KafkaConfig(bootstrap=kafka, prefix=topic_prefix, partitions=1)
    with KafkaLog(config) as log:

        def write(some):
            log.write(("derived", 0), [("d", codec.encode(event)) for event in some])

        write(events[: len(events) // 2] + events)
        yield SimpleNamespace(
            arguments=[kafka, "--prefix", topic_prefix],
            cli=Cli(tmp_path, kafka=kafka, kafka_prefix=topic_prefix),
            leave_a_gap=lambda: write([events[-1].model_copy(update={"seq": len(events) + 2})]),
        )


@contextmanager
def running(topic, script, *arguments):
    out, err = (topic.cli.folder / f"{uuid.uuid4()}.{name}" for name in ("out", "err"))
    with out.open("w") as stdout, err.open("w") as stderr:
        process = subprocess.Popen(
            [sys.executable, EXAMPLES / script, *arguments],
            cwd=topic.cli.folder,
            env=topic.cli.env,
            stdout=stdout,
            stderr=stderr,
        )
    process.lines = lambda: out.read_text().splitlines()
    process.errors = err.read_text
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def lines_before_a_gap(topic, events, script, *arguments):
    with running(topic, script, *arguments) as consumer:
        eventually(lambda: consumer.lines() or consumer.poll() is not None)
        topic.leave_a_gap()
        assert consumer.wait(DEADLINE_S) == 1
    assert f"event {len(events) + 1} of desk 'd' is missing" in consumer.errors()
    return consumer.lines()


def test_the_analytics_consumer_counts_each_trade_once(topic, events):
    pnls = defaultdict(list)
    for event in events:
        if event.kind == "outcome":
            pnls[f"d/{event.agent} {'refused' if event.shadow else 'traded'}"].append(event.pnl)
    assert len(pnls) > 2

    with running(topic, "analytics.py", *topic.arguments) as consumer:
        assert consumer.wait(DEADLINE_S) == 0, consumer.errors()
    assert consumer.lines() == [
        f"{book} {len(pnls[book])}: {sum(pnls[book]):+.2f} USD" for book in sorted(pnls)
    ]


def test_the_faust_agent_counts_each_refusal_once_and_stops_on_a_gap(topic, events):
    refused = [e for e in events if e.kind == "decision" and e.refused_by and not e.advisory]
    assert refused

    lines = lines_before_a_gap(topic, events, "faust_agent.py")
    assert [line.partition(": ")[2] for line in lines] == [event.summary for event in refused]


def test_stock_confluent_kafka_reads_every_event_once_and_stops_on_a_gap(topic, events, registry):
    assert "import hotstove" not in (source := (EXAMPLES / "stock_consumer.py").read_text())
    assert "from hotstove" not in source

    arguments = [*topic.arguments, "--registry", registry]
    read = list(map(json.loads, lines_before_a_gap(topic, events, "stock_consumer.py", *arguments)))
    assert [(event["kind"], event["seq"]) for event in read] == [(e.kind, e.seq) for e in events]
    assert [Decimal(event["pnl"]) for event in read if event["kind"] == "outcome"] == [
        event.pnl for event in events if event.kind == "outcome"
    ]
