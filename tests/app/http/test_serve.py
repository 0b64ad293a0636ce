"""The server as a process: on both logs, killed, stopped, and beside other commands."""

import re
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from signal import SIGINT

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.api import TIME, fill, ok, refused, signal, stored, streamed
from support.cli import eventually
from support.model_server import ModelServer, decides
from support.server import serving

REGIME = [1.0, 0.5]


def lose(bot, number):
    decision = ok(bot.post("/check", json=signal(id=f"s{number}", time=TIME, regime=REGIME)))
    assert decision["allowed"]
    entry = fill(id=f"in{number}", signal=decision["signal"])
    ok(bot.post("/facts", json=[entry, fill(id=f"out{number}", side="sell", price=90)]))


def test_a_veto_outlives_a_kill_and_a_stream_resumes(tmp_path, log_settings):
    with serving(tmp_path, **log_settings) as server:
        bot = server.client(server.issue(agent="alice"))
        bot.base_url = f"{server.url}/v1/desks/default"
        for number in range(3):
            lose(bot, number)
        asked = signal(id="fourth", time=TIME, regime=REGIME)
        before = ok(bot.post("/check", json=asked))
        assert before["reason"] == "memory_veto"

        server.kill()
        server.start()

        assert ok(bot.post("/check", json=asked)) == before
        resumed = {"params": {"kind": "decision"}, "headers": {"Last-Event-ID": str(before["seq"])}}
        with bot.stream("GET", "/events", **resumed) as response:
            after = ok(bot.post("/check", json=asked | {"id": "fifth"}))
            assert after["reason"] == "memory_veto"
            events = streamed(response.iter_lines())
            assert next(events) == after
            assert len(ok(bot.get("/decisions/fifth"))["decision"]["neighbours"]) == 3
            assert (
                server.cli.json("replay", "--verify")["digest"] == ok(bot.get("/state"))["digest"]
            )

            server.process.terminate()

            assert list(events) == []  # The stream ends in good order.
        assert server.process.wait(60) == 0
        output = server.process.output.read_text()
        assert "Traceback" not in output
        assert server.token not in output


def test_other_commands_work_through_the_server(server, desk, owner):
    ok(owner.post("/check", json=signal(id="s", goal=0.1)))
    sql = f"SELECT reason FROM decisions WHERE desk = '{desk}' ORDER BY seq"

    server.cli.run("override", "s", "--desk", desk)

    assert server.cli.json("query", sql) == [{"reason": "two_key"}, {"reason": "override"}]
    assert [event["allowed"] for event in stored(owner, kind="decision")] == [False, True]
    assert desk in ok(server.http.get("/v1/desks"))["desks"]


def test_a_port_in_use_is_one_clear_message(server):
    assert "--port" in server.cli.run("serve", "--port", server.port, exits=1).stderr


def test_metrics_give_lag_decisions_latency_and_cost(server, desk, owner):
    def sample(name, **labels):
        families = text_string_to_metric_families(server.http.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return next((s.value for s in samples if (s.name, s.labels) == (name, labels)), None)

    ok(owner.post("/check", json=signal(id="s", goal=0.1)))
    verdict = {"kind": "verdict", "time": TIME, "signal": "s", "action": "hold", "confidence": 0}
    ok(owner.post("/facts", json=verdict | {"cost_usd": "0.25"}))

    eventually(lambda: sample("hotstove_decisions_total", desk=desk, reason="two_key") == 1)
    eventually(
        lambda: sample("hotstove_model_cost_usd_total", desk=desk, purpose="verdict") == 0.25
    )
    for stage in ("fold", "clickhouse", "qdrant"):
        eventually(lambda stage=stage: sample("hotstove_lag_records", stage=stage) == 0)
    assert sample("hotstove_request_seconds_count", route="check", status="200") >= 1


def test_decisions_go_on_while_a_read_model_is_down(tmp_path):
    # The port is ours and refuses connections: it is bound, and nothing listens.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with serving(tmp_path, clickhouse_url=url) as server:
            for _ in ("first try", "retry"):
                assert ok(server.http.post("/v1/desks/d/check", json=signal(id="s")))["allowed"]
            assert "ClickHouse" in refused(server.http.get("/v1/desks/d/decisions/s"), 503)


def test_the_openapi_page_loads_nothing_from_elsewhere(server):
    page = server.client().get("/docs").text

    links = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(links) >= 2
    assert all(re.match("/[a-z]", link) and server.client().get(link).is_success for link in links)


def test_a_check_is_put_to_the_advisor(tmp_path):
    with (
        ModelServer(decides("buy", 90), decides("hold")) as model,
        serving(tmp_path, llm_url=model.url, llm_model="scripted", AI_GATE_BUY="true") as server,
    ):
        answers = [ok(server.http.post("/v1/desks/new/check", json=signal())) for _ in range(2)]

    assert [answer["reason"] for answer in answers] == ["allowed", "advisor"]


def test_stopping_answers_a_check_that_waits_for_its_verdict(tmp_path):
    with serving(tmp_path, AI_GATE_BUY="true") as server, ThreadPoolExecutor(1) as pool:
        url = "/v1/desks/default"
        asking = pool.submit(server.http.post, f"{url}/check", json=signal(time=TIME))
        with server.http.stream("GET", f"{url}/events?kind=review") as reviews:
            next(streamed(reviews.iter_lines()))

        server.process.send_signal(SIGINT)

        assert "stopping" in refused(asking.result(), 503)
        assert server.process.wait(60) == 0
        assert "Traceback" not in server.process.output.read_text()


def test_a_gap_in_the_log_breaks_a_stream_off(tmp_path):
    with serving(tmp_path) as server:
        url = "/v1/desks/default"
        ok(server.http.post(f"{url}/check", json=signal(id="s", time=TIME)))
        for path in ("/decisions/s", "/agents/alice/context"):  # Now both sinks are past the gap.
            ok(server.http.get(url + path))
        eventually(lambda: "hotstove_decisions_total{" in server.http.get("/metrics").text)
        with closing(sqlite3.connect(server.cli.data / "log.sqlite")) as log, log:
            log.execute("DELETE FROM derived WHERE offset = 1")

        with pytest.raises(httpx.RemoteProtocolError):
            server.http.get(f"{url}/events?follow=false")

        assert "event 2 of desk 'default' is missing" in server.process.output.read_text()


def test_bad_sql_is_bad_input(server):
    for sql in ("SELEC 1", "DROP TABLE fills", "SELECT nothing FROM fills", ""):
        assert refused(server.http.post("/v1/query", json={"sql": sql}), 422)


def test_stopping_answers_a_request_that_cannot_finish(tmp_path):
    with serving(tmp_path) as server, closing(HTTPConnection("127.0.0.1", server.port)) as stuck:
        headers = {"Authorization": f"Bearer {server.token}", "Content-Length": "100"}
        stuck.request("POST", "/v1/desks/default/facts", b"[", headers)
        ok(server.http.get("/readyz"))  # By now the server has read the earlier request.

        server.process.terminate()

        assert stuck.getresponse().status == 503
        assert server.process.wait(60) == 0
        assert "Traceback" not in server.process.output.read_text()
