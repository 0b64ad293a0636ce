import pytest

from hotstove.analysis.spool import spooled
from hotstove.analysis.whatif import policies_of, what_if
from hotstove.schemas.errors import BadInput
from support.simulated import History, dip_buyer


def tried(history, *policies):
    with spooled(history.facts) as facts:
        return what_if(facts, policies)


def test_a_bots_real_trades_are_judged_under_each_value_whatever_the_log_sets_later():
    history = History().add("policy", set={"veto.losses": 3}).burned().trade("fourth", 6)
    outcome = tried(history, *policies_of({"veto.losses": [2, 3, 4]}))
    stricter, same, looser = outcome.variants
    assert outcome.actual.currencies["USDT"].net_pnl == -30
    assert [each.pnl_change["USDT"] for each in outcome.variants] == [10, 0, 6]
    assert [(c.signal, c.after.reason, c.pnl) for c in stricter.changed] == [
        ("loss-2", "memory_veto", -10)
    ]
    assert [(c.signal, c.after.allowed, c.pnl) for c in looser.changed] == [("fourth", True, 6)]
    assert same.changed == []


def test_verdicts_are_reused_and_a_signal_with_none_is_unjudged():
    history = History().burned().add("policy", set={"advisor.gate_buy": True})
    history.ask("judged", [0, 1]).add("verdict", 1, signal="judged", action="buy", confidence=80)
    history.ask("vetoed").add("heartbeat")
    outcome = tried(history, {"advisor.min_confidence": 90}, {"veto.enabled": False})
    demanding, unvetoed = outcome.variants
    assert [(c.signal, c.after.reason) for c in demanding.changed] == [("judged", "advisor")]
    assert [outcome.actual.unjudged, demanding.result.unjudged] == [0, 0]
    assert unvetoed.result.unjudged == 1


def test_paper_agents_trade_again():
    outcome = tried(dip_buyer(), {"veto.enabled": False})
    (variant,) = outcome.variants
    assert "memory_veto" in outcome.actual.refused
    assert "memory_veto" not in variant.result.refused
    assert {change.before.reason for change in variant.changed} == {"memory_veto"}
    assert variant.vanished_signals > 0
    assert variant.pnl_change["USDT"] != 0


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"veto.losses": [3, 0]}, "veto.losses"),
        ({"veto.loses": [3]}, "did you mean veto.losses"),
        ({"veto.losses": range(1, 10), "veto.neighbours": range(1, 10)}, "81 policies"),
    ],
)
def test_bad_values_are_refused_before_any_fold(choices, cause):
    with pytest.raises(BadInput, match=cause):
        policies_of(choices)
