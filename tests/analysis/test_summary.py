from decimal import Decimal
from itertools import combinations_with_replacement

import pytest

from hotstove.analysis.runs import WITHOUT_VETO, refold
from hotstove.analysis.summary import caveats, columns_of, gain_text, summarize
from hotstove.analysis.wording import number
from hotstove.processors.fold import Fold
from hotstove.processors.views.desk import desk_view
from support.simulated import WILD, History, dip_buyer, overruled


def summary_of(history):
    actual = refold(history.facts)
    return summarize(actual, refold(history.facts, WITHOUT_VETO))


def test_a_bot_that_trades_despite_refusals_is_judged_by_its_real_results():
    history = History().add("tick", symbol="BTC/USDT", price=100).trade("win", 25, WILD).burned()
    history.trade("saved", -7).trade("missed", 2).add("tick", symbol="BTC/USDT", price=50)
    summary = summary_of(history)
    with_it, without_it = (side.currencies["USDT"] for side in columns_of(summary).values())
    assert (with_it.trades, with_it.net_pnl, with_it.max_drawdown) == (4, -5, 30)
    assert (without_it.trades, without_it.net_pnl, without_it.max_drawdown) == (6, -10, 37)
    assert (with_it.win_rate, without_it.estimated) == (0.25, 0)
    assert summary.veto_gain == {"USDT": 5}
    assert "at random would gain too" in gain_text(summary)
    assert (summary.with_veto.signals, summary.with_veto.refused) == (6, {"memory_veto": 2})
    (forgone,) = summary.with_veto.forgone
    assert (forgone.trades, forgone.losses_avoided, forgone.wins_missed) == (2, 7, 2)


def test_a_shadow_stands_in_for_the_trade_that_an_obedient_bot_never_made():
    history = History().burned().add("tick", symbol="BTC/USDT", price=100).ask("obeyed")
    for price in (100, 90, 90):
        history.add("tick", symbol="BTC/USDT", price=price)
    summary = summary_of(history)
    (forgone,) = summary.with_veto.forgone
    assert summary.with_veto.currencies["USDT"].net_pnl == -30
    assert summary.veto_gain["USDT"] == forgone.losses_avoided > 9
    assert summary.without_veto.currencies["USDT"].estimated == 1
    assert "Without: 1 trade that a bot never made" in caveats(columns_of(summary))[0]


def test_a_refusal_that_the_owner_overruled_counts_as_taken():
    history = History().burned().add("tick", symbol="BTC/USDT", price=100).ask("forced")
    history.add("override", signal="forced", allow=True, by="owner", reason="news")
    fill = {"agent": "bot", "symbol": "BTC/USDT", "quantity": 1}
    history.add("fill", side="buy", price=100, signal="forced", **fill)
    history.add("fill", side="sell", price=108, **fill).add("tick", symbol="BTC/USDT", price=108)
    summary = summary_of(history)
    assert summary.with_veto.currencies["USDT"].net_pnl == -22
    assert (summary.with_veto.forgone, summary.veto_gain) == ([], {"USDT": 0})


@pytest.mark.parametrize("trades", [False, True])
def test_overrides_that_end_in_a_refusal_leave_the_effect_as_it_was(trades):
    plain = summary_of(overruled(trades=trades))
    assert round(plain.veto_gain["USDT"], 2) == (Decimal(7) if trades else Decimal("20.26"))
    for answers in ([False], [True, False], [False, True, False]):
        for steps in combinations_with_replacement(range(4), len(answers)):
            if trades and any(answers[: steps.count(0)][-1:]):
                continue  # It traded while it was allowed to.
            summary = summary_of(overruled(*zip(steps, answers, strict=True), trades=trades))
            assert summary.veto_gain == plain.veto_gain
            assert summary.with_veto.forgone == plain.with_veto.forgone


@pytest.mark.parametrize("step", range(4))
def test_an_override_that_no_trade_follows_leaves_the_effect_as_it_was(step):
    assert summary_of(overruled((step, True))).veto_gain == summary_of(overruled()).veto_gain


def test_the_owners_own_refusal_is_no_effect_of_the_veto():
    history = History().burned().add("tick", symbol="BTC/USDT", price=100).ask("fine", WILD)
    history.add("override", signal="fine", allow=False, by="owner", reason="news")
    summary = summary_of(history.add("tick", symbol="BTC/USDT", price=80))
    assert (summary.veto_gain, summary.with_veto.forgone[0].gate) == ({"USDT": 0}, "override")


def test_an_effect_that_is_unknown_is_not_called_zero():
    summary = summary_of(History().burned().ask("with-no-prices"))
    assert (summary.veto_gain, summary.unmeasured) == ({"USDT": None}, "no_result")
    assert "not measured: no refused entry has a result" in gain_text(summary)
    assert "not measured" in gain_text(summary_of(History().trade("blind", 1, regime=None)))
    assert "by 0.00 USDT" in gain_text(summary_of(History().trade("seen", 1)))


def test_no_gain_is_claimed_where_the_advisor_never_judged_the_vetoed_signals():
    history = History().burned().add("policy", set={"advisor.gate_buy": True})
    assert summary_of(history.ask("timed-out", WILD).add("heartbeat")).comparable
    summary = summary_of(history.ask("vetoed").add("heartbeat"))
    assert "cannot be compared" in gain_text(summary) and summary.veto_gain == {"USDT": None}
    assert "Without: 2 signals unjudged" in caveats(columns_of(summary))[-1]


def test_currencies_are_never_summed():
    summary = summary_of(History().trade("a", 5).trade("b", -2, symbol="ETH/BTC"))
    net = {name: each.net_pnl for name, each in summary.with_veto.currencies.items()}
    assert net == {"BTC": -2, "USDT": 5}


def test_paper_results_are_the_ledgers_own_with_and_without_the_veto():
    history = dip_buyer()
    summary = summary_of(history)
    assert summary.with_veto.refused["memory_veto"] > 0
    for result, enabled in ((summary.with_veto, True), (summary.without_veto, False)):
        fold = Fold("desk", pinned={"veto.enabled": enabled})
        for position, fact in enumerate(history.facts):
            fold.apply(fact, position)
        agent, figures = desk_view(fold.state)["agents"]["dipper"], result.currencies["USDT"]
        assert (figures.trades, figures.wins) == (agent["outcomes"], agent["wins"])
        assert figures.net_pnl == Decimal(agent["realized_pnl"]["USDT"])


@pytest.mark.parametrize(
    ("value", "text"),
    [("0", "0.00"), ("-1234.567", "-1,234.57"), ("0.5", "+0.50"), ("0.000012346", "+0.00001235")],
)
def test_a_small_amount_never_reads_as_zero(value, text):
    assert number(Decimal(value), "+") == text


def test_half_a_cent_rounds_away_from_zero():
    assert [number(Decimal("13.985")), number(-13.985)] == ["13.99", "-13.99"]
