import time
from itertools import pairwise

import pytest

from hotstove.schemas.times import SECOND, from_iso
from support.api import ok
from support.cli import Cli, eventually
from support.exchange_server import ExchangeServer
from support.loopback import Response
from support.server import serving
from support.ticker_socket import TickerSocket


def cli_for(tmp_path, server):
    return Cli(tmp_path, feed_exchange_url=server.url, feed_fear_greed_url=f"{server.url}/fng")


def test_a_paper_agent_trades_on_live_bars_and_a_restart_fills_the_gap(tmp_path):
    with ExchangeServer(lambda _, start_ms: 100 + 5 * (start_ms / 1000 - start_s + 200)) as server:
        start_s, cli = time.time(), cli_for(tmp_path, server)
        agent = {"agent": "runner", "strategy": "breakout", "time": "2024-01-01T00:00:00Z"}
        cli.ingest([{"kind": "agent", **agent}])
        arguments = ("feed", "BTC/USDT", "--interval", "1s", "--collect", "reference")
        with cli.started(*arguments) as feeding:
            eventually(lambda: sum(r.path.endswith("klines") for r in server.seen) > 6)
        said = feeding.output.read_text()
        assert feeding.returncode == 0 and "tick facts" in said
        assert "Traceback" not in said and "closed by the user" not in said
        assert cli.json(*arguments, "--once")["appended"]["tick"] >= 1
    events = cli.lines("tail", "--from-start")
    ends = [from_iso(fact["time"]) for fact in cli.lines("export") if fact["kind"] == "tick"]
    assert {later - earlier for earlier, later in pairwise(ends)} == {SECOND}
    assert any(event["kind"] == "decision" and event["agent"] == "runner" for event in events)
    assert "reference:BTC/USDT" in {event.get("key") for event in events}


def test_the_command_ends_once_the_exchange_denies_it_the_bars(tmp_path):
    with ExchangeServer(fng=Response({}, status=500)) as server:
        arguments = ("feed", "BTC/USDT", "--interval", "1s", "--collect", "fear_greed")
        with cli_for(tmp_path, server).started(*arguments) as feeding:
            eventually(lambda: "Feeding desk" in feeding.output.read_text())
            server.replies["klines"] = Response({}, status=451)
            assert feeding.wait(60) == 1
    assert "may not serve your country" in feeding.output.read_text()


@pytest.fixture(params=["embedded", "kafka"])
def running(request, tmp_path):
    if request.param == "embedded":
        yield request.getfixturevalue("server")
        return
    kafka, prefix = map(request.getfixturevalue, ("kafka", "topic_prefix"))
    with serving(tmp_path, kafka=kafka, kafka_prefix=prefix) as server:
        yield server


def test_websocket_prices_keep_a_running_servers_limits_fresh(running):
    desk = "/v1/desks/websocket-prices"
    policy = {"kind": "policy", "time": "2024-01-01T00:00:00Z", "set": {"limits.stale_s": 5}}
    ok(running.http.post(f"{desk}/facts", json=[policy]))

    def check():
        signal = {"agent": "bot", "symbol": "BTC/USDT", "side": "buy", "size": 10}
        return ok(running.http.post(f"{desk}/check", json=signal))

    assert check()["codes"] == ["limits.stale_s"]
    with ExchangeServer() as exchange, TickerSocket("drop") as socket:
        urls = ("--feed-exchange-url", exchange.url, "--feed-websocket-url", socket.url)
        asked = ("BTC/USDT", "--interval", "1d", "--websocket", "--desk", "websocket-prices")
        with running.cli.started("feed", *asked, *urls) as feed:
            eventually(lambda: len(socket.connected_at) > 1 or feed.poll() is not None)
            eventually(lambda: check()["allowed"], 30)
    started, dropped, ended = feed.output.read_text().splitlines()
    assert "spot websocket" in started and "trying again in 1 s" in dropped
    assert feed.returncode == 0 and ended.endswith("tick facts")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ((), "name a market or a collector"),
        (("--collect", "gossip"), "is no collector"),
        (("BTC/USDT", "--websocket", "--once"), "neither --once nor --no-ticks"),
    ],
)
def test_nothing_runs_unless_it_is_named(tmp_path, arguments, said):
    with ExchangeServer() as server:
        assert said in cli_for(tmp_path, server).run("feed", *arguments, exits=2).stderr
    assert server.seen == []
