import pytest

from hotstove.analysis.spool import spooled
from hotstove.analysis.whatif import advising_rules, policies_of, what_if
from hotstove.schemas.errors import BadInput
from hotstove.schemas.times import DAY
from support.simulated import START, History, dip_buyer


def tried(history, *policies, **between):
    with spooled(history.facts) as facts:
        return what_if(facts, policies, **between)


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


def test_a_rule_is_enforced_unless_told_otherwise_and_dates_pick_the_trades_compared():
    history = History().burned()  # on a Monday
    for day, pnl in enumerate((5, -7, 11, -13)):
        history.time += DAY
        history.trade(f"day-{day}", pnl, [1, 0] if pnl == 5 else [-1, day])
    rule = {"rules.late.when": ["weekday in (wed, fri)"]}
    policies = policies_of(rule) + policies_of(rule | {"rules.late.mode": ["advise"]})
    outcome = tried(history, *policies, since=START + DAY, until=START + 4 * DAY)
    # Monday's losses are out of the range, and still make the veto refuse Tuesday's trade.
    assert (outcome.actual.signals, outcome.actual.refused) == (3, {"memory_veto": 1})
    assert outcome.actual.currencies["USDT"].net_pnl == 4
    assert [each.pnl_change["USDT"] for each in outcome.variants] == [7, 0]
    assert [(c.signal, c.after.reason) for c in outcome.variants[0].changed] == [("day-1", "rule")]
    assert ["late only advises" in note for note in advising_rules(outcome)] == [True]


def test_a_mode_is_tried_only_for_a_rule_that_exists():
    history = History().add("policy", set={"rules.longs.when": "side = long"}).trade("one", -4)
    [enforced] = tried(history, {"rules.longs.mode": "enforce"}).variants
    assert enforced.pnl_change == {"USDT": 4}
    with pytest.raises(BadInput, match=r"there is no rule lungs; .* one of longs"):
        tried(history, {"rules.lungs.mode": "enforce"})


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
