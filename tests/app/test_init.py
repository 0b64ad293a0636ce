"""`hotstove init`, and a new user's first steps after it."""

from decimal import Decimal

import pytest

from hotstove.app.runtime.pipeline import open_pipeline
from hotstove.app.runtime.setting_up import set_up
from hotstove.app.settings import Settings
from hotstove.processors.core.policies import policy_of
from hotstove.schemas.agents import Agent
from hotstove.schemas.errors import BadInput
from hotstove_client import Client, Refused
from support.cli import Cli
from support.server import serving

INIT = ("init", "--agent", "alice", "--cash", "10000", "--currency", "usdt")


def test_a_new_users_bot_trades_is_cut_and_is_halted(tmp_path, log_settings):
    printed = Cli(tmp_path, **log_settings).run(*INIT).stdout
    assert "One order is cut to 2,500 USDT" in printed
    token = printed.partition("HOTSTOVE_TOKEN=")[2].split()[0]
    with serving(tmp_path, **log_settings) as server:
        options = {"url": server.url, "outbox": tmp_path / "outbox", "timeout_s": 60}
        with Client("alice", token=token, **options) as bot:
            first = bot.check("BTC/USDT", "buy", size=600)
            assert (first.allowed, first.size) == (True, 600)
            bot.fill("BTC/USDT", "buy", "0.01", 60_000, signal=first.signal)
            huge = bot.check("ETH/USDT", "buy", size=100_000_000)
            assert (huge.allowed, huge.size) == (True, 2500)
            bot.fill("ETH/USDT", "buy", 1, 2500, signal=huge.signal)
            for price in (1500, 800, 400):
                bot.tick("ETH/USDT", price)
            assert bot.check("BTC/USDT", "buy", size=1).reason == "halted"
            assert bot.check("ETH/USDT", "sell", size=400, intent="exit").reason == "allowed"
            assert not list(bot.events(kinds=["breach", "rejected"], follow=False))

            other = server.cli.json("init", "--agent", "bob", "--cash", "100", "--currency", "USDT")
            assert (other["prices"], other["policy"]["limits.max_order"]) == (False, "25")
            with pytest.raises(Refused, match="other agents"):
                bot.tick("ETH/USDT", 2500)
        for _ in range(2):
            signal = {"agent": "carol", "symbol": "BTC/USDT", "side": "buy"}
            assert server.http.post("/v1/desks/bare/check", json=signal).json()["allowed"]
        said = server.process.output.read_text()
    assert said.count("has no limits") == said.count("'bare' has no limits") == 1


@pytest.fixture
def pipeline(tmp_path):
    with open_pipeline(Settings(data=tmp_path)) as opened:
        yield opened


def init(pipeline, name="alice", cash=10_000):
    changed = set_up(pipeline, "d", Agent(time=0, agent=name, cash=Decimal(cash), currency="USDT"))
    with pipeline.desks.get("d") as view:
        return changed, policy_of(view.state, name)


def test_it_keeps_the_owners_choices_and_changes_nothing_when_repeated(pipeline):
    pipeline.change_policy("d", {"limits.drawdown_pct": 50})
    changed, policy = init(pipeline)
    assert (changed, policy.limits.drawdown_pct, policy.veto.rule) == (True, 50, "audited")

    pipeline.change_policy("d", {}, unset=["limits.max_order"])
    facts = list(pipeline.facts("d"))
    changed, policy = init(pipeline)
    assert (changed, policy.limits.max_order) == (False, None)
    with pytest.raises(BadInput, match="set up already, with 10000 USDT"):
        init(pipeline, cash=500)
    assert list(pipeline.facts("d")) == facts


def test_among_others_it_sets_one_agents_keys_and_keeps_its_settings(pipeline):
    pipeline.submit("d", [Agent(time=1, agent="bob"), Agent(time=1, agent="alice", goal="live")])
    assert init(pipeline, cash=400)[1].limits.max_order == 100
    with pipeline.desks.get("d") as view:
        assert not policy_of(view.state, "bob").limits.is_set
        assert (view.state.agents["alice"].goal, view.state.agents["alice"].cash) == ("live", 400)
