"""The advisor beside a real log. Backtests over real bars are in the tests of `backtest`."""

import errno
import json
import threading
from decimal import Decimal
from unittest.mock import Mock

from hotstove.app.runtime.advising import submit_advised
from hotstove.app.runtime.pipeline import open_pipeline
from hotstove.app.settings import Settings
from hotstove.schemas import codec
from hotstove.schemas.clock import now
from hotstove.schemas.knowledge import Observation
from hotstove.schemas.market import Heartbeat, Tick
from hotstove.schemas.policy import PolicyChange
from hotstove.schemas.times import HOUR, MINUTE
from hotstove.schemas.trading import Signal
from hotstove.sinks.qdrant.brief import Brief
from support.advising import running, settings_for
from support.cli import Cli, eventually
from support.model_server import ModelServer, agreeing, decides, is_digest
from support.reviews import NOON, PRICED

DESK = "default"


def gated(**more):
    caps = {"advisor.gate_buy": True, "advisor.timeout_s": 600, "advisor.max_time_s": 600}
    return PolicyChange(time=0, id="gated", set={**caps, **more})


def signal(name, time, **more):
    return Signal(id=name, time=time, agent="alice", symbol="BTC/USDT", side="buy", **more)


def headline(text, time):
    return Observation(id=text, time=time, source="news_feed", key=text, text=text)


def reasons(pipeline):
    return {e.signal: e.reason for e in pipeline.derived(DESK) if e.kind == "decision"}


def verdicts(pipeline):
    return [fact for fact in pipeline.facts(DESK) if fact.kind == "verdict"]


def test_a_slow_model_blocks_nothing_and_a_restart_resumes_its_review(
    tmp_path, log_settings, caplog
):
    def stuck_on_first(request):
        if '"first"' in request["messages"][1]["content"] and not restarted.is_set():
            server.closing.wait()
        return agreeing(request)

    restarted = threading.Event()
    with ModelServer(stuck_on_first) as server:
        settings = settings_for(tmp_path, server, **log_settings)
        with running(settings) as pipeline:
            pipeline.submit(DESK, [gated(), signal("first", now())])
            eventually(lambda: server.requests)
            tick = Tick(time=now(), symbol="BTC/USDT", price=123)
            pipeline.submit(DESK, [tick, signal("second", now())])
            assert eventually(lambda: reasons(pipeline)) == {"second": "allowed"}
        restarted.set()
        with running(settings) as pipeline:
            assert eventually(lambda: reasons(pipeline).get("first")) == "allowed"
            second, first = verdicts(pipeline)
    assert len(server.requests) == 3
    assert "unreachable" not in caplog.text
    assert second.market_data == {"price.price": 123}
    assert first.market_data == {}


def test_the_daily_cap_survives_a_restart(tmp_path):
    prices = {"llm_input_price": 0, "llm_output_price": 1000, "llm_max_tokens": 100}
    with ModelServer() as server:
        for name, reason in [("first", "allowed"), ("second", "advisor")]:
            with running(settings_for(tmp_path, server, **prices)) as pipeline:
                policy = gated(**{"advisor.daily_cost_usd": 0.15})
                pipeline.submit(DESK, [policy, signal(name, now())])
                assert eventually(lambda name=name: reasons(pipeline).get(name)) == reason
                failure = verdicts(pipeline)[-1].failure
    assert failure.startswith("daily_cap")
    assert len(server.requests) == 1


def test_a_call_whose_charge_the_desk_rejects_is_not_made(tmp_path):
    ahead = now() + 24 * HOUR
    with ModelServer() as server, running(settings_for(tmp_path, server, **PRICED)) as pipeline:
        pipeline.log.append(DESK, [codec.encode(Heartbeat(time=ahead, received=ahead))])
        pipeline.submit(DESK, [gated(), signal("s", now())])
        (verdict,) = eventually(lambda: verdicts(pipeline))
    assert (verdict.failure.partition(":")[0], server.requests) == ("no_log", [])


def test_a_disk_with_no_room_for_the_brief_fails_one_verdict_and_stops_nothing(tmp_path):
    with ModelServer() as server, running(settings_for(tmp_path, server)) as pipeline:
        pipeline.brief = Mock(side_effect=[OSError(errno.ENOSPC, "No space"), Brief()])
        for name, reason in [("first", "advisor_error"), ("second", "allowed")]:
            pipeline.submit(DESK, [gated(), signal(name, now())])
            assert eventually(lambda name=name: reasons(pipeline).get(name)) == reason


def test_a_call_in_flight_at_a_kill_counts_for_the_worker_that_takes_over(tmp_path, log_settings):
    prices = {"llm_input_price": 0, "llm_output_price": 1000, "llm_max_tokens": 100}
    # On Kafka the second worker shares only the log with the first.
    brief_session = {"kafka_session_timeout_s": 6} if log_settings else {}
    with ModelServer(lambda _: server.closing.wait() and decides("buy")) as server:
        model = {"llm_url": server.url, "llm_model": "scripted"}
        cli = Cli(tmp_path, **model, **prices, **log_settings, **brief_session)
        folder = tmp_path / "second" if log_settings else cli.data
        settings = settings_for(folder, server, **prices, **log_settings)
        with open_pipeline(settings) as pipeline:
            pipeline.submit(DESK, [gated(**{"advisor.daily_cost_usd": 0.15}), signal("s", now())])
        with cli.started("worker") as worker:
            eventually(lambda: server.requests)
            worker.kill()
        with running(settings) as pipeline:
            (verdict,) = eventually(lambda: verdicts(pipeline))
    assert verdict.failure.startswith("daily_cap")
    assert len(server.requests) == 1


def test_a_review_that_expired_while_nothing_ran_is_refused_unasked(tmp_path):
    with ModelServer() as server:
        settings = settings_for(tmp_path, server, heartbeat_s=1)
        with open_pipeline(settings) as pipeline:
            pipeline.submit(
                DESK, [gated(**{"advisor.timeout_s": 45}), signal("old", now() - MINUTE)]
            )
        with running(settings) as pipeline:
            assert eventually(lambda: reasons(pipeline)) == {"old": "advisor_timeout"}
    assert server.requests == []


def test_a_live_desk_is_digested_once_for_what_it_has_learned(tmp_path):
    with ModelServer() as server, running(settings_for(tmp_path, server)) as pipeline:
        pipeline.submit(
            DESK, [headline("Old news", now() - 2 * HOUR), headline("Rates held", now())]
        )

        def digests():
            return [e for e in pipeline.derived(DESK) if getattr(e, "source", "") == "digest"]

        (digest,) = eventually(digests)
    assert (digest.confidence, digest.expires_at - digest.known_at) == (70, 72 * HOUR)
    (request,) = server.requests
    assert '[news_feed] "Rates held"' in request["messages"][1]["content"]


def test_in_a_backtest_the_bars_wait_and_no_brief_holds_the_future(tmp_path, log_settings):
    def bar(hours):
        return Tick(time=NOON + hours * HOUR, symbol="BTC/USDT", price=100, interval_s=3600)

    def scripted(request):
        return agreeing(request) if is_digest(request) else next(answers)

    answers = iter([decides("buy"), decides("hold")])
    private = Observation(id="bob", time=NOON, source="wallet", key="bob", text="Bob is rich")
    facts = [
        private,
        *(gated(), headline("Earlier", NOON), bar(1), signal("first", NOON + HOUR)),
        *(headline("Later", NOON + HOUR), bar(2), signal("weak", NOON + 2 * HOUR, goal=0.1)),
        *(signal("second", NOON + 2 * HOUR), bar(3)),
    ]
    with (
        ModelServer(scripted) as server,
        running(settings_for(tmp_path, server, **PRICED, **log_settings)) as pipeline,
    ):
        list(submit_advised(pipeline, DESK, facts))
        pipeline.catch_up(DESK)
        assert reasons(pipeline) == {"first": "allowed", "weak": "two_key", "second": "advisor"}
        first, second = verdicts(pipeline)
        with pipeline.desks.get(DESK) as view:
            assert view.state.clock == NOON + 3 * HOUR
            assert sum(view.state.model_spend.values()) == len(server.requests) * Decimal("0.11")
    assert (first.time, second.time) == (NOON + HOUR, NOON + 2 * HOUR)
    assert "Earlier" in first.prompt
    assert "Later" not in first.prompt
    assert "Bob is rich" not in str(server.requests)
    assert "digest" in {chunk.source for chunk in second.chunks}
    assert sum(not is_digest(request) for request in server.requests) == 2


def test_ingest_asks_the_model_unless_the_files_bring_their_verdicts(tmp_path):
    def asking(name, hour):
        about = {"agent": "alice", "symbol": "BTC/USDT", "side": "buy"}
        return {"kind": "signal", "id": name, "time": f"2024-01-01T0{hour}:00:00Z", **about}

    policy = {"kind": "policy", "time": "2024-01-01T00:00:00Z", "set": {"advisor.gate_buy": True}}
    lines = "\n".join(map(json.dumps, [policy, asking("first", 1), asking("second", 1)]))
    with ModelServer(decides("buy"), decides("hold")) as server:
        cli = Cli(tmp_path, llm_url=server.url, llm_model="scripted")
        assert cli.json("ingest", "-", stdin=lines)["appended"] == 3
        cli.run("ingest", "-", "--desk", "copy", stdin=cli.run("export").stdout)
        unasked = cli.run("ingest", "-", "--llm-url=", stdin=json.dumps(asking("third", 2)))
    assert len(server.requests) == 2
    assert "HOTSTOVE_LLM_URL is not set" in unasked.stderr
    with open_pipeline(Settings(data=cli.data)) as pipeline:
        assert reasons(pipeline) == {"first": "allowed", "second": "advisor"}
        assert sum(fact.kind == "verdict" for fact in pipeline.facts("copy")) == 2


def test_a_run_that_was_interrupted_at_a_review_goes_on_from_it(tmp_path):
    with ModelServer() as server, open_pipeline(settings_for(tmp_path, server)) as pipeline:
        pipeline.submit(DESK, [gated(), signal("first", NOON)])
        list(submit_advised(pipeline, DESK, [Tick(time=NOON + HOUR, symbol="BTC/USDT", price=1)]))
        pipeline.catch_up(DESK)
        assert reasons(pipeline) == {"first": "allowed"}
