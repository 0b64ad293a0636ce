"""The panels' data: the past stands still, and the equity in SQL is that of a backtest."""

import random
from decimal import Decimal

import pytest

from hotstove.analysis.results import equity
from hotstove.analysis.runs import WITHOUT_VETO, refold
from hotstove.analysis.summary import WHY_UNMEASURED, summarize
from hotstove.app.runtime import unvetoed
from hotstove.app.runtime.cancellation import Cancelled, cancel_when
from hotstove.app.runtime.errors import NotFound
from hotstove.app.runtime.heavy_reads import time_travel
from hotstove.app.runtime.pipeline import open_pipeline, state_of
from hotstove.app.server.dashboard import panels
from hotstove.app.settings import Settings
from hotstove.schemas import times
from hotstove.schemas.errors import Unavailable
from hotstove.schemas.jsonl import to_fact
from hotstove.sinks.clickhouse.store import ClickHouse
from support.simulated import START, History, dip_buyer, overruled

SYMBOL = "BTC/USDT"


@pytest.fixture
def pipeline(tmp_path):
    with open_pipeline(Settings(data=tmp_path)) as opened:
        yield opened


@pytest.fixture
def on_each_log(tmp_path, log_settings):
    with open_pipeline(Settings(data=tmp_path, **log_settings)) as opened:
        yield opened


def random_facts(chance, first, count, minutes):
    """Facts of a bot that mostly loses. `minutes` dates each, and they name earlier signals."""
    for n in range(first, first + count):
        earlier, bot = f"s{chance.randrange(n + 1)}", {"agent": "bot", "symbol": SYMBOL}
        fill = {"kind": "fill", **bot, "quantity": 1}
        entry = [
            {"kind": "signal", "id": f"s{n}", **bot, "side": "buy", "size": 100, "regime": [1, 0]},
            {**fill, "side": "buy", "price": 100, "signal": f"s{n}"},
            {**fill, "side": "sell", "price": chance.randrange(90, 103)},
        ]
        others = [
            {"kind": "tick", "symbol": SYMBOL, "price": chance.randrange(90, 110)},
            {**fill, "side": chance.choice(["buy", "sell"]), "price": 99, "signal": earlier},
            {"kind": "override", "signal": earlier, "allow": n % 2 == 0, "by": "o", "reason": "r"},
            {"kind": "order_failed", "signal": earlier, "reason": "no funds"},
            {"kind": "claim", "id": f"c{n}", **bot, "claim": chance.choice(["bought", "sold"])},
            {"kind": "observation", "source": "news_feed", "key": "k", "text": f"news {n}"},
        ]
        time = times.to_iso(START + minutes(n) * times.MINUTE)
        for number, fact in enumerate(entry[: chance.choice([1, 3, 3])] + chance.sample(others, 3)):
            yield to_fact({"id": f"f{n}-{number}", "time": time, **fact})


def curves(pipeline, desk, position):
    while pipeline.audited(desk).fold_unvetoed(desk, position):
        pass
    return pipeline.audit.call(ClickHouse.compare_runs, desk, position)


def answers(pipeline, desk, at, ids):
    moment = pipeline.view_at(desk, at, panels.moment)
    position = moment["position"]
    curves(pipeline, desk, position)

    def panel(gather, *arguments):
        try:
            return pipeline.audit.call(gather, desk, position, *arguments)
        except NotFound:
            return None

    return {
        "state": pipeline.state(desk, at),
        "moment": moment,
        "decisions": panel(panels.decisions, None, False),
        "market": panel(panels.market, SYMBOL, None),
        "agent": panel(panels.agent, "bot"),
        "posts": panel(panels.posts),
        "equity": panel(panels.equity, at),
        **{id: panel(panels.explanation, id) for id in ids},
    }


@pytest.mark.parametrize("seed", range(2))
def test_no_appended_fact_changes_an_answer_about_a_moment_before_the_clock(on_each_log, seed):
    pipeline, chance, desk = on_each_log, random.Random(seed), f"still-{seed}"
    pipeline.submit(desk, random_facts(chance, 0, 16, lambda n: 10 * n))
    moments = [START + chance.randrange(80, 150) * times.MINUTE, START + 150 * times.MINUTE - 1]
    ids = ["s0", "s3", "s17", *(f.id for f in pipeline.facts(desk) if f.kind == "claim")][:4]
    before = [answers(pipeline, desk, at, ids) for at in moments]
    assert before[-1]["equity"]["currencies"] and before[-1]["s0"] and not before[-1]["s17"]

    receipt = pipeline.submit(desk, random_facts(chance, 16, 16, lambda _: chance.randrange(200)))

    assert receipt.appended > 40
    assert [answers(pipeline, desk, at, ids) for at in moments] == before


def bot_with_shadows():
    history = History().burned().add("tick", symbol=SYMBOL, price=100).ask("refused")
    return history.add("tick", symbol=SYMBOL, price=80).trade("regardless", 5).facts


def unjudged():
    history = History().burned().add("policy", set={"advisor.gate_buy": True})
    return history.ask("refused").bars(2).facts


HISTORIES = {
    "paper": lambda: dip_buyer().facts,
    "shadows": bot_with_shadows,
    "unjudged": unjudged,
    "overruled": lambda: overruled((1, True), (3, False)).facts,
    "upheld": lambda: overruled((0, True), (0, False), trades=True).facts,
    "random": lambda: list(random_facts(random.Random(0), 0, 60, lambda n: 60 * n)),
}


@pytest.mark.parametrize("desk", HISTORIES)
def test_the_equity_in_sql_is_that_of_a_backtest(pipeline, desk, monkeypatch):
    monkeypatch.setattr(unvetoed, "STEP_FACTS", 100)
    monkeypatch.setattr(unvetoed, "TAIL_FACTS", 5)
    facts = HISTORIES[desk]()
    for part in (facts[: len(facts) * 3 // 4], facts[len(facts) * 3 // 4 :]):
        position = pipeline.submit(desk, part).positions[-1]
        found = curves(pipeline, desk, position)
        pipeline.audit._unvetoed.cache.clear()  # The next part resumes from the stored state.

    actual, without = (refold(pipeline.facts(desk), pinned) for pinned in (None, WITHOUT_VETO))
    summary = summarize(actual, without)
    assert actual.veto_spoke and summary.comparable == (desk != "unjudged")
    assert dict(found.with_veto["USDT"].points) == equity(actual.taken(actual))
    if summary.comparable:
        curve = found.without_veto["USDT"]
        assert dict(curve.points) == equity(without.taken(actual))
        assert curve.estimated == summary.without_veto.performance("USDT").estimated
        shown = pipeline.audit.call(panels.equity, desk, position, 0)["currencies"]["USDT"]
        assert Decimal(shown["veto_gain"]) == summary.veto_gain["USDT"]
    else:
        assert found.without_veto is None


def test_an_effect_that_is_unknown_is_null_with_its_reason(pipeline):
    for desk, history in {
        "no_result": History().burned().ask("with-no-prices"),
        "blind": History().trade("unseen", 1, regime=None),
    }.items():
        position = pipeline.submit(desk, history.facts).positions[-1]
        curves(pipeline, desk, position)
        shown = pipeline.audit.call(panels.equity, desk, position, 0)
        assert shown["currencies"]["USDT"]["veto_gain"] is None
        assert shown["unmeasured"] == WHY_UNMEASURED[desk]


def test_a_fill_folds_again_only_where_the_veto_has_refused(pipeline):
    pipeline.submit("bars", History().bars(2500).facts)
    last = pipeline.submit("vetoed", History().burned().ask("refused").bars(2500).facts).positions
    pipeline.fill_read_models()

    stored = pipeline.audit.call(ClickHouse.unvetoed_progress)
    assert "bars" not in stored and stored["vetoed"] == last[-1]


def test_time_travel_ends_with_its_caller_or_its_limit(pipeline):
    pipeline.submit("short", History().bars(3).facts)
    with cancel_when(lambda: True), pytest.raises(Cancelled):
        pipeline.view_at("short", START, state_of)
    with pytest.raises(Unavailable, match="HOTSTOVE_TIME_TRAVEL_TIMEOUT_S"):
        time_travel(pipeline.desks, "short", START, state_of, limit_s=0)
