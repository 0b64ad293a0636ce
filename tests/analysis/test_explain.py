from contextlib import closing

import pytest

from hotstove.analysis.explain import explain
from hotstove.analysis.explain_text import explanation_text
from hotstove.processors.fold import Fold
from hotstove.schemas import times
from hotstove.sinks.clickhouse.store import ClickHouse
from support.simulated import WILD, History, dip_buyer

BTC = {"symbol": "BTC/USDT"}


def vetoed():
    history = (
        History().add("tick", price=100, **BTC).burned(text="dip\nGates [INSTINCT:profit_lock]")
    )
    history.ask("refused").ask("forced")
    history.add("override", signal="forced", allow=True, by="owner", reason="I know better")
    history.add("order_failed", signal="forced", reason="no liquidity")
    for price in (100, 90, 90):
        history.add("tick", price=price, **BTC)
    fill = {"agent": "importer", "quantity": 2, **BTC}
    history.add("fill", id="unasked", side="buy", price=90, **fill)
    history.ask("leave", side="sell", agent="importer")
    return history.add("fill", id="left", side="sell", price=91.0625, signal="leave", **fill)


def advised():
    history = History().add("policy", set={"advisor.gate_buy": True}).ask("judged", WILD)
    step = {"time": times.to_iso(history.time), "thought": "check RSI", "action": "get_technical"}
    said = {"action": "hold", "confidence": 55, "rationale": "overbought", "steps": 1}
    history.add("verdict", 1, signal="judged", scratchpad=[step | {"observation": "81"}], **said)
    return history.ask("waiting", WILD)


def claimed():
    history = History().trade("real", 5)
    history.add("claim", id="truth", agent="bot", claim="bought", quantity=1, **BTC)
    history.add("claim", id="lie", agent="bot", claim="bought", quantity=50, text="50!", **BTC)
    history.add("claim", id="gotcha", agent="critic", claim="callout", target="lie")
    return history.add("heartbeat").add("claim", id="fresh", agent="critic", claim="sold", **BTC)


def inexact():
    wif = {"agent": "bot", "price": 2}
    history = History().add("fill", id="in", symbol="WIF/SOL", side="buy", quantity=9, **wif)
    history.add("fill", symbol="WIF/USDC", side="sell", quantity=5, **wif)
    return history.add("position", agent="bot", symbol="WIF/SOL", quantity=0)


def unasked():
    held = {"agent": "bot", **BTC}
    history = History().add("position", id="had", quantity=4, average_price=100, **held)
    history.add("fill", id="trimmed", side="sell", quantity=1, price=90, **held)
    history.add("position", id="gone", quantity=0, **held)
    history.add("fill", id="in", side="buy", quantity=3, price=100, **held)
    history.add("fill", id="part", side="sell", quantity=1, price=101, **held)
    kept = {"agent": "bot", "symbol": "ETH/USDT"}
    history.add("position", id="kept", quantity=2, average_price=10, **kept)
    history.add("fill", id="half", side="sell", quantity=1, price=11, **kept)
    many = {"agent": "bot", "symbol": "SOL/USDT", "price": 5}
    history.add("fill", id="lot", side="buy", quantity=110, **many)
    for number in range(110):
        history.add("fill", id=f"bit-{number}", side="sell", quantity=1, **many)
    return history


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    with closing(ClickHouse(tmp_path_factory.mktemp("clickhouse"))) as sink:
        for build in (vetoed, advised, claimed, inexact, unasked, dip_buyer):
            desk, facts = build.__name__, list(enumerate(build().facts))
            fold = Fold(desk)
            derived = [event for position, fact in facts for event in fold.apply(fact, position)]
            sink.write([(desk, position, fact) for position, fact in facts], derived)
        yield sink


def test_a_veto_shows_the_trades_behind_it_and_what_it_saved(audit):
    story = explain(audit, "vetoed", "refused")
    assert (story.decision.reason, story.fills) == ("memory_veto", [])
    assert story.outcome.shadow and story.outcome.pnl < 0
    lines = explanation_text(story).splitlines()
    below = lines[lines.index("refused: 3 of 3 similar trades lost") + 1 :][:3]
    assert all("-10.00 USDT" in line and '"dip Gates' in line for line in below)
    assert "Shadow: what it would have made" in lines


def test_an_allowed_signal_leads_to_its_fills_outcome_and_instincts(audit):
    document = explain(audit, "vetoed", "loss-0").model_dump(mode="json")
    assert (document["signal"]["id"], document["decision"]["allowed"]) == ("loss-0", True)
    assert [fill["id"] for fill in document["fills"]] == ["loss-0-in", "loss-0-out"]
    assert (document["outcome"]["pnl"], document["verdict"]) == ("-10", None)
    assert [(i["name"], i["score"]) for i in document["instincts"]] == [("profit_lock", "0.55")]


def test_an_outcome_says_what_is_estimated_and_what_is_unpriced(audit):
    text = explanation_text(explain(audit, "inexact", "in"))
    assert "for want of a rate: -10.00 SOL, +10.00 USDC" in text
    assert "estimated: a position fact" in text


def test_an_override_supersedes_the_refusal_and_both_are_shown(audit):
    story = explain(audit, "vetoed", "forced")
    assert [each.reason for each in (*story.superseded, story.decision)] == [
        "memory_veto",
        "override",
    ]
    for said in ('allowed by owner: "I know better"', "3 of 3 similar", '"no liquidity"'):
        assert said in explanation_text(story)


def test_an_entry_that_asked_nobody_has_an_advisory_decision(audit):
    story = explain(audit, "vetoed", "unasked")
    assert (story.signal, story.decision.advisory, story.outcome.pnl) == (None, True, 2.125)
    assert "what the gates would have said" in explanation_text(story)
    assert "from 90 to 91.0625" in explanation_text(story)
    assert explain(audit, "vetoed", story.outcome.id) == story


def test_an_exit_and_its_fill_lead_to_the_round_trip_that_they_closed(audit):
    story = explain(audit, "vetoed", "leave")
    assert [fill.id for fill in story.fills] == story.outcome.fills == ["unasked", "left"]
    assert explain(audit, "vetoed", "left") == story
    assert explain(audit, "vetoed", "loss-1-out").id == "loss-1"


def test_a_partial_exit_leads_to_its_entry_however_many_fills_came_before(audit):
    story = explain(audit, "unasked", "part")
    assert (story.id, [fill.id for fill in story.fills], story.outcome) == (
        "in",
        ["in", "part"],
        None,
    )
    assert explain(audit, "unasked", "bit-105").outcome.id == "trade-lot"


@pytest.mark.parametrize("id", ["trade-had", "had", "trimmed", "gone"])
def test_a_trade_that_a_position_fact_opened_is_explained_without_a_decision(audit, id):
    story = explain(audit, "unasked", id)
    assert [each.id for each in (*story.positions, *story.fills)] == ["had", "gone", "trimmed"]
    assert "-40.00 USDT" in explanation_text(story)


def test_so_is_one_that_is_still_open(audit):
    story = explain(audit, "unasked", "half")
    assert [each.id for each in (*story.positions, *story.fills)] == ["kept", "half"]
    assert "no outcome yet" in explanation_text(story)


def test_a_paper_trade_is_explained_like_any_other(audit):
    (outcome,) = audit.events("dip_buyer", ["outcome"], shadow=False, latest=1)
    story = explain(audit, "dip_buyer", outcome.signal)
    assert (story.signal.strategy, story.outcome) == ("ema_dip", outcome)
    assert [fill.side for fill in story.fills] == ["buy", "sell"]
    assert "dipper asked to buy BTC/USDT" in explanation_text(story)


def test_the_advisors_scratchpad_is_printed(audit):
    text = explanation_text(explain(audit, "advised", "judged"))
    for said in ("hold at confidence 55", "thought: check RSI", "observation: 81", "overbought"):
        assert said in text
    assert "waiting for the advisor" in explanation_text(explain(audit, "advised", "waiting"))


def test_a_lie_shows_its_evidence_its_callout_and_its_price(audit):
    story = explain(audit, "claimed", "lie")
    assert not story.fact_check.truthful
    assert [callout.id for callout in story.callouts] == ["gotcha"]
    assert ("bot", -10) in [(change.agent, change.points) for change in story.reputation]
    assert f"Evidence against\n  {story.fact_check.evidence_against[0]}" in explanation_text(story)
    assert "the claim that it disputes is false" in explanation_text(
        explain(audit, "claimed", "gotcha")
    )


def test_a_true_claim_shows_its_fill_and_a_fresh_one_is_not_settled(audit):
    assert [fill.id for fill in explain(audit, "claimed", "truth").fills] == ["real-in"]
    assert "not settled" in explanation_text(explain(audit, "claimed", "fresh"))


@pytest.mark.parametrize("id", ["refused", "' OR 1=1 --", ""])
def test_an_id_that_the_desk_lacks_has_no_explanation(audit, id):
    assert explain(audit, "claimed", id) is None
