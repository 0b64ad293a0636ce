"""Alerts from real services on both logs, to webhooks on loopback."""

import json
import logging
import threading
import time
from contextlib import contextmanager
from unittest.mock import Mock

import pytest

from hotstove.app.runtime.alerts import alerter, delivery, silence
from hotstove.app.runtime.pipeline import open_pipeline
from hotstove.app.runtime.service import Service
from hotstove.app.settings import Settings, public_flags
from hotstove.infra.node import free_port
from hotstove.schemas.clock import now
from hotstove.schemas.jsonl import to_fact, to_object
from hotstove.schemas.times import DAY, HOUR, SECOND, to_iso
from hotstove.streams.log import LogDown
from support.cli import Cli, eventually
from support.loopback import LoopbackServer, Response

SECRET = "s3cr3t-t0ken"


class Webhook(LoopbackServer):
    def __init__(self, status=200):
        super().__init__(self._answer)
        self.status, self.taken = status, []
        self.alert_url = f"json://me:{SECRET}@{self.url.removeprefix('http://')}/{SECRET}"

    def _answer(self, request):
        if (status := self.status) == 200:
            self.taken.append(json.loads(request.body)["message"])
        return Response({"echo": request.path}, status)

    def lines(self, until):
        """All the lines so far, once one holds these words."""
        eventually(lambda: any(until in message for message in self.taken), 60)
        return "\n".join(self.taken).splitlines()


@pytest.fixture(autouse=True)
def _hurried(monkeypatch):
    for name in ("GATHER_S", "GAP_S", "FIRST_RETRY_S", "LONGEST_RETRY_S"):
        monkeypatch.setattr(delivery, name, 0.2)


@pytest.fixture
def hook():
    with Webhook() as webhook:
        yield webhook


@contextmanager
def serving(tmp_path, *hooks, **settings):
    urls = [hook.alert_url for hook in hooks]
    settings = Settings(data=tmp_path / ".hotstove", alert_urls=urls, **settings)
    with Service(settings, sinks=False) as service:
        yield service.pipeline
    assert service.failure is None


def trouble(at, **more):
    """Facts that tilt an agent, halt it, and get one of them rejected."""
    fill = {"kind": "fill", "agent": "ann", "symbol": "BTC/USDT", "quantity": 1, **more}
    facts = [
        *[{**fill, "side": "buy", "price": 100}, {**fill, "side": "sell", "price": 99}] * 2,
        {"kind": "halt", "agent": "ann", "reason": "for the night"},
        {"kind": "override", "signal": "none", "allow": True, "by": "me", "reason": "why not"},
    ]
    return [to_fact({**fact, "time": to_iso(at + n)}) for n, fact in enumerate(facts)]


def headlines(lines):
    return [line.partition(" at ")[0] for line in lines]


def halt(pipeline, reason, desk="default", halted=True):
    pipeline.set_halt(desk, halted, None, "me", reason)


def test_each_alert_is_sent_once_by_many_processes_and_history_sends_none(
    tmp_path, log_settings, hook
):
    with serving(tmp_path, **log_settings) as folding:  # It holds the desks, and has no URL.
        folding.submit("before", trouble(now()))
        with (
            serving(tmp_path, hook, **log_settings),
            serving(tmp_path, hook, **log_settings) as pipeline,
        ):
            pipeline.submit("history", trouble(now() - HOUR))
            pipeline.submit("live", trouble(now()))
            lines = hook.lines("Fact rejected")
            assert headlines(lines) == ["Agent tilted", "Halted", "Fact rejected"]
            assert "on desk live: ann is halted by owner (for the night)" in lines[1]

            export = [to_object(fact) for fact in pipeline.facts("live")]
            Cli(tmp_path, **log_settings).ingest(export, "--desk", "copy")
            halt(pipeline, "of a desk that is not live", "history")
            assert hook.lines("not live")[:-1] == lines


def test_a_dead_endpoint_loses_nothing_in_a_restart_and_troubles_no_other(
    tmp_path, log_settings, hook, caplog
):
    caplog.set_level(logging.DEBUG)
    with Webhook(status=503) as dead:
        with serving(tmp_path, dead, hook, **log_settings) as pipeline:
            halt(pipeline, "first")
            hook.lines("first")
            eventually(lambda: len(dead.seen) >= 2)
        with open_pipeline(Settings(data=tmp_path / ".hotstove", **log_settings)) as pipeline:
            halt(pipeline, "while nothing ran", halted=False)
        dead.status = 200
        with serving(tmp_path, hook, dead, **log_settings) as pipeline:
            assert headlines(hook.lines("nothing ran")) == ["Halted", "Resumed"]
            assert headlines(dead.lines("nothing ran")) == ["Halted", "Resumed"]
    assert "URL 1 (json) failed: it answered with status 503" in caplog.text
    assert SECRET not in caplog.text


def test_a_leader_that_cannot_note_a_message_as_sent_does_not_send_it(tmp_path, hook, monkeypatch):
    hook.status = 503
    with serving(tmp_path, hook) as pipeline:
        pipeline.submit("default", [to_fact({"kind": "halt", "time": to_iso(now())})])
        eventually(lambda: hook.seen)
    hook.status = 200
    monkeypatch.setattr(delivery, "GATHER_S", 0)
    monkeypatch.setattr(alerter, "save_position", Mock(side_effect=LogDown("the disk is full")))
    with open_pipeline(pipeline.settings) as pipeline, pytest.raises(LogDown):
        alerter.Alerter(pipeline).run(threading.Event())
    assert hook.taken == []


def test_a_corrected_url_gets_what_the_wrong_one_could_not(tmp_path, hook):
    with Webhook(status=401) as wrong, serving(tmp_path, wrong) as pipeline:
        halt(pipeline, "unheard")
        eventually(lambda: wrong.seen)
    with serving(tmp_path, hook):
        assert headlines(hook.lines("unheard")) == ["Halted"]


def test_an_endpoint_that_hangs_holds_up_no_other_and_no_shutdown(tmp_path, hook):
    released = threading.Event()
    with Webhook() as hanging:
        hanging.respond = lambda request: released.wait() and Response({})
        hanging.alert_url += "?rto=300"
        with serving(tmp_path, hanging, hook) as pipeline:
            halt(pipeline, "first")
            eventually(lambda: hanging.seen)
            halt(pipeline, "second", halted=False)
            hook.lines("second")
            stopping = time.monotonic()
        assert time.monotonic() - stopping < 20 and len(hanging.seen) == 1
        released.set()


def test_a_flood_is_gathered_and_a_halt_still_gets_through(tmp_path, hook):
    def flood():
        said = to_object(trouble(now())[-1])
        pipeline.submit("default", [to_fact({**said, "signal": f"s{n}"}) for n in range(500)])

    with serving(tmp_path, hook) as pipeline:
        flood()
        assert headlines(hook.lines("500 times")) == ["Fact rejected, 500 times, the last"]
        flood()
        time.sleep(1)
        assert len(hook.taken) == 1
        halt(pipeline, "enough")
        assert headlines(hook.lines("enough"))[1:] == [headlines(hook.taken)[0], "Halted"]


def test_history_that_restates_a_live_desk_sends_none(tmp_path, hook):
    with serving(tmp_path, hook) as pipeline:
        pipeline.submit("default", trouble(now() - SECOND)[:2])
        history = [*trouble(now() - 3 * HOUR)[:4], *trouble(now() - 2 * HOUR)[:4]]
        events = pipeline.submit("default", history).events
        assert "tilted" in [getattr(event, "state", None) for event in events]
        halt(pipeline, "after it")
        assert headlines(hook.lines("after it")) == ["Halted"]


def test_a_fill_from_the_bots_outbox_is_news_though_it_is_late(tmp_path, hook):
    with serving(tmp_path, hook) as pipeline:
        pipeline.submit("old", trouble(now() - 2 * DAY, self_reported=True)[:4])
        pipeline.submit("late", trouble(now() - HOUR, self_reported=True)[:4])
        [line] = hook.lines("tilted")
        assert "on desk late" in line


def test_a_silent_feed_is_told_once_across_a_restart(tmp_path, hook, monkeypatch):
    monkeypatch.setattr(silence, "_SILENT_S", 1)
    tick = {"kind": "tick", "price": 1}
    with serving(tmp_path, hook, heartbeat_s=0.1) as pipeline:
        old = {**tick, "symbol": "OLD/USDT", "time": to_iso(now() - HOUR)}
        live = {**tick, "symbol": "BTC/USDT", "time": to_iso(now())}
        pipeline.submit("default", map(to_fact, [old, live]))
        [line] = hook.lines("Feed silent")
        assert "BTC/USDT has had no price since" in line
    with serving(tmp_path, hook, heartbeat_s=0.1) as pipeline:
        live = {**tick, "symbol": "ETH/USDT", "time": to_iso(now() + SECOND)}
        pipeline.submit("default", [to_fact(live)])
        assert len(hook.lines("ETH/USDT")) == 2


def test_alert_test_names_the_url_that_failed_and_shows_no_secret(tmp_path, hook):
    with Webhook(status=403) as refusing:
        closed = f"json://127.0.0.1:{free_port()}/{SECRET}"
        cli = Cli(tmp_path, alert_urls=f"{hook.alert_url} {refusing.alert_url},{closed}")
        done = cli.run("alert", "test", exits=1)
    assert done.stdout.splitlines() == [
        "URL 1 (json): sent",
        "URL 2 (json): failed, as it answered with status 403",
        "URL 3 (json): failed, as the connection was refused",
    ]
    bad = cli.run("worker", "--alert-urls", f"{hook.alert_url} nosuch://{SECRET}", exits=2)
    assert "URL 2" in bad.stderr and SECRET not in done.stderr + bad.stderr
    assert len(hook.taken) == 1 and public_flags(["--alert-urls", closed]) == {}
