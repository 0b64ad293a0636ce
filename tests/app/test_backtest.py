"""Backtests through the real command: on the real bars of 2024, and on short simulated ones."""

import json
import signal
from datetime import datetime, timedelta
from functools import reduce
from itertools import takewhile

import pytest

from hotstove.app.runtime.logs import open_log
from hotstove.app.settings import Settings
from hotstove.schemas import codec
from hotstove.streams.progress import folded_end
from hotstove.streams.reader import Reader
from support.cli import Cli, eventually
from support.history import START, at, burned_bot, write_bars
from support.model_server import ModelServer, is_digest

REAL_BARS = 26_352
KILLED_FACTS = 10_000


@pytest.fixture(scope="module")
def real_bars(shared_data):
    return sorted(shared_data.glob("market/*USDT*.gz"))


@pytest.fixture(scope="module")
def embedded(tmp_path_factory, real_bars):
    cli = Cli(tmp_path_factory.mktemp("embedded"))
    return cli, cli.json("backtest", *real_bars)


def test_the_report_agrees_with_the_audit_trail(embedded):
    cli, report = embedded
    (stored,) = cli.json(
        "query",
        """SELECT (SELECT count() FROM ticks) AS bars, count() AS trades, sum(pnl) AS net_pnl,
            (SELECT count() FROM decisions WHERE reason = 'memory_veto') AS vetoed
        FROM outcomes WHERE NOT shadow""",
    )
    results = report["with_veto"]["currencies"]["USDT"]
    assert stored == {
        "bars": REAL_BARS,
        "trades": results["trades"],
        "net_pnl": results["net_pnl"],
        "vetoed": report["with_veto"]["refused"]["memory_veto"],
    }
    assert "memory_veto" not in report["without_veto"]["refused"]


def test_a_kafka_worker_gives_the_embedded_digest(tmp_path, embedded, real_bars, kafka_settings):
    cli = Cli(tmp_path, **kafka_settings)
    with cli.started("worker", "--no-sinks"), open_log(Settings(**kafka_settings)) as log:
        eventually(log.worker_running)
        assert cli.json("backtest", *real_bars)["digest"] == embedded[1]["digest"]
    replayed = cli.json("replay", "--verify")
    assert replayed["verified"] and replayed["digest"] == embedded[1]["digest"]


def test_a_worker_killed_in_mid_run_ends_with_the_same_digest(tmp_path, embedded, log_settings):
    cli = Cli(tmp_path, **log_settings, kafka_session_timeout_s=3)
    with open_log(Settings(data=embedded[0].data)) as source:
        facts = [payload for _, _, payload in source.scan(("facts", "default"), 0, KILLED_FACTS)]
        expected = digest_before(KILLED_FACTS, source)
    with open_log(Settings(data=cli.data, **log_settings)) as log:
        partition = log.partition_of("default")
        log.append("default", facts[:-1000])  # However late the kill lands, work remains.
        with cli.started("worker", "--no-sinks") as worker:
            eventually(lambda: folded_end(log, partition) > 0)
            worker.send_signal(signal.SIGKILL)
        last = log.append("default", facts[-1000:])[-1]
        with cli.started("worker", "--no-sinks"):
            eventually(lambda: folded_end(log, partition) > last)
        assert digest_before(last + 1, log) == expected != codec.EMPTY_DIGEST


def digest_before(position, log):
    """Over the stored events, where `hotstove state` would fold the facts again."""
    events = takewhile(lambda event: event.position < position, Reader(log, "default").backlog())
    return reduce(codec.next_digest, map(codec.encode, events), codec.EMPTY_DIGEST)


def test_cutting_the_bars_off_changes_no_earlier_event(tmp_path, log_settings):
    cli = Cli(tmp_path, **log_settings)
    whole = cli.json("backtest", write_bars(tmp_path / "SIMUSDT-a.csv", 600))
    told = cli.run("backtest", write_bars(tmp_path / "SIMUSDT-b.csv", 377)).stdout
    assert whole["desk"] == "default" and "HOTSTOVE_DESK=backtest-1" in told
    cut, uncut = (
        [
            event | {"desk": None, "position": None}
            for event in cli.lines("tail", "--from-start", "--desk", desk)
        ]
        for desk in ("backtest-1", "default")
    )
    assert "outcome" in {event["kind"] for event in cut}
    assert cut == uncut[: len(cut)]
    assert datetime.fromisoformat(uncut[len(cut)]["time"]) > START + timedelta(hours=377)
    assert cli.json("state", "--at", at(60 * 377))["digest"] in told


def test_a_backtest_that_cannot_run_appends_nothing(tmp_path):
    cli, bars = Cli(tmp_path), write_bars(tmp_path / "SIMUSDT.csv", 10)
    assert "ema_dip" in cli.run("backtest", bars, "--strategy", "luck", exits=2).stderr
    fills = "\n".join(map(json.dumps, burned_bot()))
    assert "needs bars" in cli.run("backtest", "-", stdin=fills, exits=2).stderr
    assert cli.lines("export") == []


def test_an_advised_backtest_replays_with_the_model_stopped(tmp_path, shared_data, log_settings):
    files = [shared_data / "market" / n for n in ("BTCUSDT-1h-2024.csv.gz", "fear-greed-2024.csv")]
    with ModelServer() as model:
        advisor = {"llm_url": model.url, "llm_model": "scripted", "AI_GATE_BUY": "true"}
        cli = Cli(tmp_path, **log_settings, **advisor)
        report = cli.json("backtest", *files, "--strategy", "breakout")
    assert cli.json("replay", "--verify")["verified"]
    events = cli.lines("tail", "--from-start", "--kind", "decision,verdict")
    vetoed = {event["signal"] for event in events if event.get("reason") == "memory_veto"}
    verdicts = {event["signal"]: event for event in events if event["kind"] == "verdict"}
    assert vetoed and verdicts and not vetoed & verdicts.keys()
    assert len([call for call in model.requests if not is_digest(call)]) == len(verdicts)
    assert all("Fear" in verdict["prompt"] for verdict in verdicts.values())
    assert report["with_veto"]["refused"].keys() == {"two_key", "memory_veto"}
