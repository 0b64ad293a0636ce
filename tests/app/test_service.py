"""`hotstove worker`, and the commands that work beside it."""

import signal
import time

import pytest

from hotstove.app.runtime.heartbeats import Heartbeats
from hotstove.app.runtime.pipeline import open_pipeline
from hotstove.app.runtime.service import Service
from hotstove.app.settings import Settings
from hotstove.infra.node import free_port
from hotstove.schemas import times
from hotstove.schemas.clock import now
from hotstove.schemas.jsonl import to_fact
from hotstove.schemas.market import Heartbeat
from hotstove.streams.progress import wait_folded
from support.cli import DEADLINE_S, Cli, eventually
from support.history import burned_bot

REFUSED = "SELECT signal FROM decisions WHERE NOT allowed"


def kinds(pipeline, desk):
    return [fact.kind for fact in pipeline.facts(desk)]


def test_commands_work_beside_a_worker_which_ends_cleanly(tmp_path, log_settings):
    cli = Cli(tmp_path, **log_settings)
    with cli.started("worker") as worker:
        eventually(lambda: len(list(cli.data.glob("run/*.sock"))) == 3)
        assert cli.ingest(burned_bot())["appended"] == len(burned_bot())
        for folder in [*cli.data.glob("clickhouse*"), *cli.data.glob("qdrant*")]:
            folder.rename(tmp_path / folder.name)  # As good as deleted, and in one step.
        assert cli.json("replay", "--rebuild", "--verify")["verified"]
        assert cli.json("query", REFUSED) == [{"signal": "s3"}]
        assert "read-only" in cli.run("query", "DROP TABLE stored_progress", exits=2).stderr
        assert cli.json("brief", "BTC/USDT")["chunks"]
        worker.send_signal(signal.SIGINT if log_settings else signal.SIGTERM)
        assert worker.wait(DEADLINE_S) == 0
    assert "Traceback" not in worker.output.read_text()


@pytest.fixture
def without_clickhouse(tmp_path):
    return {"data": tmp_path, "clickhouse_url": f"http://127.0.0.1:{free_port()}"}


def test_a_read_model_that_is_down_lags_and_delays_no_decision(without_clickhouse):
    with Service(Settings(**without_clickhouse)) as service:
        pipeline = service.pipeline
        positions = pipeline.submit("a", map(to_fact, burned_bot())).positions
        assert wait_folded(pipeline.log, pipeline.log.partition_of("a"), positions[-1], DEADLINE_S)
        eventually(lambda: service.lag().get("qdrant") == 0)
        records = len(positions) + len(list(pipeline.derived("a")))
        eventually(lambda: service.lag().get("clickhouse") == records)
        assert service.failure is None


def test_heartbeats_go_to_live_desks_only(without_clickhouse):
    settings = Settings(**without_clickhouse, heartbeat_s=0.1)
    with open_pipeline(settings) as pipeline:
        pipeline.submit("live before the start", [Heartbeat(time=now())])
        pipeline.submit("history", [Heartbeat(time=now() - times.DAY)])
        with Service(settings):
            eventually(lambda: len(kinds(pipeline, "live before the start")) > 1)
            pipeline.submit("live later", [Heartbeat(time=now())])
            eventually(lambda: len(kinds(pipeline, "live later")) > 2)
        assert len(kinds(pipeline, "history")) == 1


def test_a_heartbeat_waits_for_a_fold_that_is_far_behind(without_clickhouse):
    with open_pipeline(Settings(**without_clickhouse, heartbeat_s=0.1)) as pipeline:
        pipeline.submit("busy", [Heartbeat(time=now() + n) for n in range(10_001)])
        heartbeats = Heartbeats(pipeline, attends=lambda desk: True)
        time.sleep(0.1)
        heartbeats.beat()
        assert len(kinds(pipeline, "busy")) == 10_001
        pipeline.catch_up("busy")
        heartbeats.beat()
        assert len(kinds(pipeline, "busy")) == 10_002


def test_variables_enter_each_desk_once_and_before_its_first_fact(without_clickhouse):
    settings = Settings(**without_clickhouse, ai_gate_buy=True, knowledge_enabled=True)
    for _ in range(2):
        with Service(settings) as service:
            service.pipeline.submit("other", [Heartbeat(time=times.DAY)])
    with open_pipeline(settings) as pipeline:
        assert [fact.set for fact in pipeline.facts("default")] == [{"advisor.gate_buy": True}]
        assert kinds(pipeline, "other") == ["policy", "heartbeat"]


def test_a_listener_hears_only_what_is_new(without_clickhouse):
    heard = []
    with Service(Settings(**without_clickhouse), sinks=False) as service:
        *old, new = map(to_fact, burned_bot())
        service.pipeline.submit("a", old)
        service.pipeline.catch_up("a")
        service.listen(
            lambda batch: heard.extend(
                [*(f for _, _, f in batch.decoded_facts()), *batch.decoded_events()]
            )
        )
        service.pipeline.submit("a", [new])
        eventually(lambda: "decision" in [event.kind for event in heard])
    assert {getattr(event, "cause", None) or event.id for event in heard} == {"s3"}


def test_a_duty_that_cannot_go_on_ends_the_worker_with_its_cause(tmp_path):
    failed = Cli(tmp_path, clickhouse_url="nonsense").run("worker", exits=2)
    assert "HOTSTOVE_CLICKHOUSE_URL" in failed.stderr
