import time
from itertools import pairwise

import pytest

from hotstove.schemas.times import SECOND, from_iso
from support.cli import Cli, eventually
from support.exchange_server import ExchangeServer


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


@pytest.mark.parametrize(
    ("arguments", "said"),
    [((), "name a market or a collector"), (("--collect", "gossip"), "is no collector")],
)
def test_nothing_runs_unless_it_is_named(tmp_path, arguments, said):
    with ExchangeServer() as server:
        assert said in cli_for(tmp_path, server).run("feed", *arguments, exits=2).stderr
    assert server.seen == []
