"""`hotstove advise`"""

from decimal import Decimal

import pytest

from hotstove.app.runtime.advising import record_outlook
from hotstove.app.runtime.pipeline import open_pipeline
from hotstove.app.runtime.service import Service
from hotstove.app.settings import Settings
from hotstove.schemas.clock import now
from hotstove.schemas.errors import BadInput
from hotstove.schemas.instruments import Instrument
from hotstove.schemas.market import Tick
from hotstove.schemas.policy import PolicyChange
from hotstove.schemas.trading import Signal
from support.advising import settings_for
from support.cli import Cli
from support.model_server import ModelServer, calls, decides
from support.reviews import NOON, PRICED

DESK = "default"


def policy(**caps):
    caps = {"gate_buy": True, "timeout_s": 600, "max_time_s": 600, **caps}
    return PolicyChange(time=0, set={f"advisor.{key}": value for key, value in caps.items()})


def test_an_outlook_counts_against_the_day_and_approves_no_waiting_signal(tmp_path, log_settings):
    facts = [
        policy(daily_cost_usd=0.3),
        Instrument(time=NOON, symbol="BTC/USDT", aliases=["XBT"]),
        Tick(time=NOON, symbol="BTC/USDT", price=123),
        Signal(id="s", time=NOON, agent="alice", symbol="BTC/USDT", side="buy"),
    ]
    with (
        ModelServer(calls("get_price"), decides("buy", 99)) as server,
        open_pipeline(settings_for(tmp_path, server, **PRICED, **log_settings)) as pipeline,
    ):
        pipeline.submit(DESK, facts)
        before = pipeline.state(DESK)
        first, second = (record_outlook(pipeline, DESK, "XBT") for _ in range(2))
        assert [fact for fact in pipeline.facts(DESK) if fact.kind == "outlook"] == [first, second]
        with pipeline.desks.get(DESK) as view:
            assert (list(view.state.reviews), view.state.clock) == (["s"], NOON)
            assert sum(view.state.model_spend.values()) == Decimal("0.22")
        assert pipeline.state(DESK)["agents"] == before["agents"]
    assert (first.symbol, first.action, first.time) == ("BTC/USDT", "buy", NOON)
    assert (first.tools_used, first.market_data) == (["get_price"], {"price.price": 123})
    assert second.failure.startswith("daily_cap")


def test_it_says_what_is_missing_and_records_nothing(tmp_path):
    no_model = pytest.raises(BadInput, match="needs a model; set both HOTSTOVE_LLM_URL")
    with open_pipeline(Settings(data=tmp_path)) as pipeline, no_model:
        record_outlook(pipeline, DESK, "BTC/USDT")
    with ModelServer() as server, open_pipeline(settings_for(tmp_path, server)) as pipeline:
        with pytest.raises(BadInput, match="no prices for BTC/USDT; stream them"):
            record_outlook(pipeline, DESK, "BTCUSDT")
        pipeline.submit(DESK, [Tick(time=NOON, symbol="ETH/USDT", price=1)])
        with pytest.raises(BadInput, match="it has them for ETH/USDT"):
            record_outlook(pipeline, DESK, "BTC/USDT")
        assert (len(list(pipeline.facts(DESK))), server.requests) == (1, [])


def test_the_command_works_beside_a_service_and_its_outlooks_can_be_queried(tmp_path):
    script = [decides("sell", 60, "A \x1b[31mtop"), decides("hold", 50), calls("send_funds")]
    with ModelServer(*script) as server:
        cli = Cli(tmp_path, llm_url=server.url, llm_model="scripted", **PRICED)
        with Service(settings_for(cli.data, server, **PRICED)) as service:
            tick = Tick(time=now(), symbol="BTC/USDT", price=123)
            service.pipeline.submit(DESK, [policy(), tick])
            printed = cli.run("advise", "BTCUSDT").stdout
            outlook = cli.json("advise", "BTC/USDT")
            failed = cli.run("advise", "BTC/USDT", exits=1)
            sql = (
                "SELECT arraySort(groupArray(action)) AS actions, "
                "sum(cost_usd) = (SELECT sum(cost_usd) FROM model_charges) AS agree FROM outlooks"
            )
            assert cli.json("query", sql) == [{"actions": ["error", "hold", "sell"], "agree": 1}]
    assert "sell at confidence 60" in printed and "\x1b" not in printed
    assert (outlook["kind"], outlook["action"], outlook["cost_usd"]) == ("outlook", "hold", "0.11")
    assert "no outlook for BTC/USDT: unknown_tool" in failed.stderr
