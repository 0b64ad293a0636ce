"""The audited veto advises until its record lets it refuse. All trades here are simulated."""

import random
from decimal import Decimal

import pytest

from hotstove.analysis.runs import run_of
from hotstove.processors.audit import betting
from hotstove.processors.audit.records import Bets, Results
from hotstove.processors.fold import Fold
from support.desk import BTC, DAY, HOUR, MINUTE, Desk, only, restored

CALM, WILD = [1, 0], [0, 1]
ETH = "ETH/USDT"


def audited(**policy):
    return Desk(veto__rule="audited", knowledge__enabled=False, **policy)


def trade(desk, pnl, *, obeys=False, quantity=1, **signal):
    """Asks, and holds for half an hour. The next entry comes an hour after this one."""
    decision = desk.ask(**signal)
    taken = decision.allowed or not obeys
    if taken:
        desk.buy(quantity, 100, signal=decision.signal)
    desk.now += 30 * MINUTE
    if taken:
        desk.sell(quantity, 100 + pnl)
    desk.now += 30 * MINUTE
    return decision


def rule(desk, name="stop_bot"):
    return next(each for each in desk.agent()["rules"] if each["rule"] == name)


def changes(desk):
    return [(each.rule, each.status) for each in desk.all("rule_standing") if each.changed]


def lose_until_refusing(desk, **signal):
    for count in range(1, 200):
        assert trade(desk, -2, **signal).allowed
        if changes(desk):
            return count
    return None


@pytest.fixture(scope="module")
def losing():
    desk = audited()
    lose_until_refusing(desk)
    return desk


@pytest.fixture
def refusing(losing):
    """A desk whose `stop_bot` has just earned the right to refuse, restored from a checkpoint."""
    desk = Desk()
    desk.fold, desk.now, desk.facts = restored(losing.fold), losing.now, list(losing.facts)
    return desk


def test_a_rule_advises_until_it_has_earned_the_right_to_refuse(losing):
    decisions = losing.all("decision")
    assert all(each.allowed and not each.probe for each in decisions)
    assert [each.advice for each in decisions[:10]] == [None] * 10
    [advice] = decisions[10].advice
    assert (advice.rule, advice.refusing) == ("stop_bot", False)
    assert "against the advice of stop_bot (the agent's 10 trades returned -2.00%" in (
        decisions[10].summary
    )
    assert [each.rule for each in decisions[10].standings] == ["evidence", "stop_bot"]

    # The first 10 trades draw no advice, and 20 bets have no stake. Each of the rest wins 2 on a
    # stake of 0.75 over three times that, shrunk for a young record.
    wealth, trades = 1.0, 30
    while wealth < 40:
        wealth *= 1 + 2 * 0.75 / (6 * (1 + 100 / trades))
        trades += 1
    assert len(decisions) == trades
    *progress, started = losing.all("rule_standing")
    assert [(each.bets, each.changed) for each in progress] == [(25, False), (50, False)]
    assert (started.status, started.needed) == ("refusing", 40)
    assert started.wealth == pytest.approx(wealth)
    assert started.advice_saved == {"USDT": 2 * (trades - 10)}
    assert "ann's rule stop_bot has earned its right and refuses" in started.message


def test_a_bot_that_obeys_gets_one_probe_in_ten(refusing):
    decisions = [trade(refusing, -2, obeys=True) for _ in range(20)]
    assert [each.allowed for each in decisions] == ([False] * 9 + [True]) * 2
    assert [bool(each.probe) for each in decisions] == [each.allowed for each in decisions]
    assert decisions[0].reason == "memory_veto"
    assert decisions[9].summary.startswith("allowed: as a probe, to test the rule stop_bot")
    found = rule(refusing)
    assert (found["refused"], found["probes"], found["saved"]) == (18, 2, {})
    assert found["estimated_saved"] == {"USDT": "36"}


def test_asking_again_and_again_earns_no_probe(refusing):
    for _ in range(25):
        refusing.now += MINUTE
        assert not refusing.ask().allowed
    assert rule(refusing)["refused"] == 1


def test_a_probe_that_a_later_gate_refuses_is_still_due(refusing):
    refusing.policy(audit__probe_every=2, knowledge__enabled=True)
    trade(refusing, -2, obeys=True)
    refusing.observe("macro_feed", "regime", values={"risk_off": 1})
    held = trade(refusing, -2, obeys=True)
    assert (held.reason, held.probe) == ("macro", None)
    refusing.policy(macro__enabled=False)
    assert trade(refusing, -2, obeys=True).probe
    assert rule(refusing)["refused"] == 1


def test_a_bot_that_trades_anyway_needs_no_probes(refusing):
    assert not any(trade(refusing, -2).allowed for _ in range(15))
    found = rule(refusing)
    assert (found["refused"], found["saved"], found["estimated_saved"]) == (15, {"USDT": "30"}, {})


def test_probes_that_win_make_the_rule_lapse(refusing):
    refusing.policy(audit__max_cost=1000)
    decisions = [trade(refusing, 2, obeys=True) for _ in range(80)]
    assert changes(refusing) == [("stop_bot", "advising")]
    assert all(each.allowed and not each.probe for each in decisions[-5:])


def test_refusing_stops_for_good_once_it_has_cost_too_much(refusing):
    refusing.policy(audit__max_cost=2)
    assert [trade(refusing, 2).allowed for _ in range(4)] == [False, False, False, True]
    assert changes(refusing) == [("stop_bot", "stopped")]
    assert rule(refusing)["saved"] == {"USDT": "-6"}
    assert "the refusals with a result cost 6 USDT" in refusing.all("rule_standing")[-1].message
    assert all(trade(refusing, -2).allowed for _ in range(15))
    refusing.policy(audit__max_cost=10)
    assert not refusing.ask().allowed


def test_the_cost_stop_counts_the_refusals_that_probes_stand_for(refusing):
    for _ in range(10):
        trade(refusing, 5, obeys=True)
    assert changes(refusing) == [("stop_bot", "stopped")]
    assert rule(refusing)["estimated_saved"] == {"USDT": "-45"}


def test_exits_and_additions_pass_and_an_override_is_no_refusal(refusing):
    refused = refusing.ask()
    refusing.given("override", signal=refused.signal, allow=True, by="me", reason="I know")
    refusing.buy(1, 100, signal=refused.signal)
    added = refusing.ask()
    assert (added.allowed, added.advice) == (True, None)
    assert refusing.ask("sell").allowed
    before = rule(refusing)
    refusing.sell(1, 99)
    after = rule(refusing)
    assert (after["refused"], after["saved"], after["trades"]) == (0, {}, before["trades"] + 1)


def test_switching_the_rule_off_is_told_and_each_agent_has_its_own_record(refusing):
    assert refusing.ask(agent="bob").allowed
    refusing.given("policy", agent="ann", set={"veto.rule": "count"})
    assert changes(refusing) == [("stop_bot", "advising")]
    assert refusing.agent()["rules"] == []
    assert len(refusing.agent("bob")["rules"]) == 2


def test_a_void_takes_back_the_right_to_refuse_and_the_refusals_stand():
    desk = audited()
    lose_until_refusing(desk)
    assert not desk.ask().allowed
    fills = [fact.id for fact in desk.facts if fact.kind == "fill"]
    desk.given("void", ids=fills[40:50], reason="they were a test")
    assert changes(desk) == [("stop_bot", "refusing"), ("stop_bot", "advising")]
    assert (rule(desk)["status"], rule(desk)["refused"]) == ("advising", 1)
    assert desk.ask().allowed


def test_trades_that_overlap_are_one_bet(refusing):
    before = rule(refusing)
    for symbol in (BTC, ETH):
        refusing.buy(1, 100, symbol=symbol)
        refusing.now += MINUTE
    refusing.sell(1, 99)
    assert rule(refusing)["bets"] == before["bets"]
    refusing.sell(1, 99, symbol=ETH)
    after = rule(refusing)
    assert (after["bets"], after["trades"]) == (before["bets"] + 1, before["trades"] + 2)


def test_a_holding_that_never_ends_holds_the_bets_up_for_a_month_only(refusing):
    before = rule(refusing)["bets"]
    refusing.buy(1, 100, symbol=ETH)
    trade(refusing, -2)
    assert rule(refusing)["bets"] == before
    refusing.wait(31 * DAY)
    trade(refusing, -2)
    trade(refusing, -2)
    assert rule(refusing)["bets"] == before + 2


@pytest.mark.parametrize(
    ("plan", "counted"),
    [
        ({}, 0),
        ({"stop_loss": 98}, 0),
        ({"stop_loss": 98, "take_profit": 103, "max_hold_s": 9000}, 1),
    ],
)
def test_only_a_shadow_with_the_bots_own_plan_is_evidence(refusing, plan, counted):
    refusing.policy(veto__evidence_min=2)
    before = rule(refusing)["bets"]
    for _ in range(2):
        refusing.bar(100)
        refused = refusing.ask(regime=WILD, size=100, **plan)
        [shadow] = only(refusing.bar(97), "outcome")
        assert shadow.shadow
    assert rule(refusing)["bets"] == before + 2 * counted
    assert len(refusing.ask(regime=WILD).neighbours) == 2 * counted

    # The same entry, filled after its shadow has ended, counts once.
    refusing.buy(1, 100, signal=refused.signal)
    refusing.sell(1, 97)
    assert rule(refusing)["bets"] == before + 1 + counted


def test_a_shadow_that_no_tick_will_end_holds_up_no_bet(refusing):
    before = rule(refusing)["bets"]
    refusing.ask(symbol=ETH, price=100, stop_loss=98, take_profit=103, max_hold_s=9000)
    trade(refusing, -2)
    assert rule(refusing)["bets"] == before + 1


def test_no_rule_refuses_whose_advice_would_have_cost_money():
    desk = audited()
    for count in range(150):
        pnl, quantity = (1, 100) if count % 10 == 9 else (-2, 1)
        assert trade(desk, pnl, quantity=quantity).allowed
    found = rule(desk)
    assert found["wealth"] > found["needed"]
    assert Decimal(found["advice_saved"]["USDT"]) < 0
    assert changes(desk) == []


def test_a_losing_regime_is_refused_and_the_rest_goes_on_and_any_checkpoint_agrees():
    desk, chance = audited(), random.Random(1)
    for _ in range(150):
        trade(desk, chance.choice([-3, -2, -2, 1]), regime=WILD, obeys=True)
        assert trade(desk, chance.choice([3, 2, 2, -1]), regime=CALM, obeys=True).allowed
    assert changes(desk) == [("evidence", "refusing")]
    fold, events = Fold("test"), []
    for position, fact in enumerate(desk.facts, 1):
        fold = restored(fold) if position % 97 == 0 else fold
        events += fold.apply(fact, position)
    assert events == desk.events


def test_rare_big_wins_seldom_pass_for_an_edge():
    """The bot wins one trade in four, and three times as much, so it has no edge."""

    def is_fooled(seed):
        chance, bets, results = random.Random(seed), Bets(), Results()
        for _ in range(250):
            won = chance.random() < 0.25
            result = chance.lognormvariate(1.0718, 1.2) if won else -chance.gammavariate(4, 0.5)
            betting.add_result(results, result, 0)
            betting.settle(bets, -result, results, 200)
            if bets.wealth >= 40:
                return True
        return False

    assert sum(map(is_fooled, range(500))) <= 500 / 40


def test_a_summary_says_when_the_veto_was_blind():
    plain = Desk().ask()
    assert (plain.codes, plain.standings) == (["no_regime"], None)
    for decision in (plain, audited().ask()):
        assert decision.summary.startswith("allowed: the veto was blind (no regime")
    assert Desk(veto__enabled=False).ask().summary == "allowed"


@pytest.mark.parametrize("stale_bars", [None, 3])
def test_a_stale_regime_abstains_and_is_not_remembered(stale_bars):
    desk = Desk(veto__stale_bars=stale_bars)
    for count in range(60):
        desk.bar(100 + count % 5)
    desk.now += 3 * HOUR
    assert desk.ask().codes is None
    desk.now += 1
    assert desk.ask(regime=CALM).codes is None
    [outcome] = only(desk.trade(99), "outcome")
    decision = desk.all("decision")[-1]
    if stale_bars:
        assert (decision.codes, outcome.regime) == (["stale_regime"], [])
        assert "the veto was blind (the regime is stale" in decision.summary
        assert run_of(desk.events).blind == {decision.signal}
    else:
        assert (decision.summary, len(outcome.regime)) == ("allowed", 8)
