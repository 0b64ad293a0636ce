"""The owner's rules advise, are audited or are enforced. All trades here are simulated."""

import random
from decimal import Decimal

import pytest

from hotstove.analysis.runs import refold, run_of
from hotstove.processors.fold import Fold
from hotstove.schemas.conditions import Condition
from hotstove.schemas.errors import BadInput
from hotstove.schemas.policy import Policy
from support.desk import BTC, DAY, HOUR, MINUTE, START, Desk, only, restored

BAD = {"tags": ["bad"]}
ETH = "ETH/USDT"


def ruled(mode, when="tag = bad", **policy):
    return Desk(rules__r__when=when, rules__r__mode=mode, knowledge__enabled=False, **policy)


def trade(desk, pnl, *, obeys=False, **signal):
    decision = desk.ask(**signal)
    taken = decision.allowed or not obeys
    if taken:
        desk.buy(1, 100, signal=decision.signal)
    desk.now += 30 * MINUTE
    if taken:
        desk.sell(1, 100 + pnl)
    desk.now += 30 * MINUTE
    return decision


def standing(desk, name="r", agent="ann"):
    return next(each for each in desk.agent(agent)["rules"] if each["rule"] == name)


def figures(desk, *names):
    return tuple(standing(desk)[name] for name in names)


def rejection(desk, **change):
    [rejected] = only(desk.given("policy", **{"set": {}, **change}), "rejected")
    return rejected.message


@pytest.fixture(scope="module")
def advised():
    """A rule that has been right 70 times, and only advises."""
    desk = ruled("advise", "tag = bad")
    assert all(trade(desk, -2, **BAD).allowed for _ in range(70))
    return desk


@pytest.fixture
def proven(advised):
    desk = Desk()
    desk.fold, desk.now, desk.facts = restored(advised.fold), advised.now, list(advised.facts)
    while standing(desk)["wealth"] < 20:
        trade(desk, -2, **BAD)
    return desk


def test_a_desk_with_no_rule_says_nothing_of_rules():
    desk = ruled("enforce")
    desk.given("policy", set={}, unset=["rules.r"])
    decision, plain = desk.ask(**BAD), Desk().ask(**BAD)
    assert (decision.gates, decision.summary) == (plain.gates, plain.summary)
    assert (decision.advice, decision.standings, decision.rule) == (None, None, None)
    assert desk.fold.state.policy.rules == {}


def test_an_enforced_rule_refuses_entries_and_never_a_way_out():
    desk = ruled("enforce", "size > 500")
    refused = desk.ask(size=501, price=100)
    assert (refused.allowed, refused.reason, refused.rule, refused.size) == (False, "rule", "r", 0)
    assert refused.summary == "refused: the rule r (size > 500) is enforced"
    desk.buy(10, 100, signal=desk.ask(size=500).signal)
    assert desk.ask(size=600, price=100).rule == "r"
    assert desk.ask("sell", size=1000, price=100).summary == "allowed"
    assert desk.ask("sell", size=1400, price=100).size == 1400
    flip = desk.ask("sell", size=1600, price=100)
    assert (flip.allowed, flip.size, flip.refused_by, flip.rule) == (True, 1000, "rule", "r")


def test_size_is_tested_as_asked_though_a_limit_cuts_it():
    desk = ruled("advise", "size > 500", limits__max_order=100)
    decision = trade(desk, 1, size=900, price=100)
    assert (decision.size, decision.advice[0].rule) == (100, "r")
    assert desk.all("outcome")[0].features.size == 900


def test_advice_never_refuses_and_shows_its_record(proven):
    decision = trade(proven, -2, **BAD)
    assert decision.allowed and decision.rule is None
    assert "against the advice of r (tag = bad)" in decision.summary
    trade(proven, 5)
    count = standing(proven)["trades"]
    assert figures(proven, "status", "advice_saved") == ("advising", {"USDT": str(2 * count)})
    last = proven.all("rule_standing")[-1]
    assert (last.trades, last.mode, last.when, last.changed) == (
        count,
        "advise",
        "tag = bad",
        False,
    )


def test_an_audited_rule_refuses_by_its_record_and_probes(proven):
    [event] = only(proven.policy(rules__r__mode="audited"), "rule_standing")
    assert (event.status, event.changed, event.needed) == ("refusing", True, 20)
    decisions = [trade(proven, -2, obeys=True, **BAD) for _ in range(10)]
    assert [each.rule for each in decisions] == ["r"] * 9 + [None]
    assert decisions[-1].probe and proven.ask().allowed
    assert figures(proven, "refused", "probes", "estimated_saved") == (9, 1, {"USDT": "18"})
    late = proven.buy(1, 100, symbol=ETH, time=START - DAY, **BAD)
    assert only(late, "decision")[0].allowed


def test_enforcing_earns_no_right_and_is_not_stopped_by_its_cost():
    desk = ruled("enforce", veto__rule="audited")
    assert {trade(desk, 3, **BAD).rule for _ in range(25)} == {"r"}
    assert figures(desk, "status", "refused", "saved") == ("refusing", 25, {"USDT": "-75"})
    assert (standing(desk, "stop_bot")["status"], standing(desk, "stop_bot")["needed"]) == (
        "advising",
        40,
    )
    desk.policy(rules__r__mode="audited")
    assert desk.ask(**BAD).allowed


def test_an_enforced_rule_shows_what_its_shadows_say():
    desk = ruled("enforce", paper__fee_pct=0, paper__slippage_pct=0)
    for plan in ({}, {"stop_loss": 90, "take_profit": 105}):
        desk.bar(100)
        desk.ask(size=1000, **BAD, **plan)
        desk.bar(110, open=100)
    costs = figures(desk, "refused", "stand_in_saved", "saved")
    assert costs == (2, {"USDT": "-30"}, {"USDT": "-50"})
    assert "which are no evidence, its refusals cost 30" in desk.all("rule_standing")[1].message


def test_another_gates_refusal_is_not_a_rules(proven):
    proven.policy(rules__r__mode="audited", audit__probe_every=2)
    trade(proven, -2, obeys=True, **BAD)
    decision = proven.ask(goal=0.1, **BAD)
    assert (decision.reason, decision.rule, standing(proven)["refused"]) == ("two_key", None, 1)


def test_a_new_condition_starts_a_new_record(proven):
    proven.policy(rules__r__mode="audited")
    proven.buy(1, 100, signal=(refused := proven.ask(**BAD)).signal)
    assert not only(proven.policy(rules__r__when="TAG == 'bad'"), "rule_standing")
    [ended] = only(proven.policy(rules__r__when="tag in (bad, worse)"), "rule_standing")
    assert (ended.status, ended.when, ended.refused) == ("ended", "tag = bad", 1)
    assert proven.ask(symbol=ETH, **BAD).allowed
    proven.given("override", signal=refused.signal, allow=True, by="me", reason="test")
    proven.sell(1, 90)
    assert figures(proven, "wealth", "trades", "refused", "status") == (1, 0, 0, "advising")


def test_an_override_lets_an_entry_through_and_takes_back_the_refusal():
    desk = ruled("enforce")
    signal = desk.ask(price=100, **BAD).signal
    events = desk.given("override", signal=signal, allow=True, by="me", reason="test")
    [decision] = only(events, "decision")
    assert (decision.allowed, decision.rule) == (True, None)
    assert [each.refused for each in desk.all("rule_standing")] == [1, 0]
    desk.buy(1, 100, signal=signal)
    desk.sell(1, 104)
    assert figures(desk, "refused", "saved", "advice_saved") == (0, {}, {"USDT": "-4"})


def test_an_agent_has_its_own_rules_and_modes():
    desk = ruled("advise")
    desk.given("policy", agent="ann", set={"rules.r.mode": "enforce", "rules.own.when": "hour < 1"})
    desk.given("policy", agent="cat", set={"rules.r.when": None})
    said = [desk.ask(agent=agent, **BAD) for agent in ("ann", "bob", "cat")]
    assert [(each.rule, len(each.advice or ())) for each in said] == [
        ("r", 2),
        (None, 1),
        (None, 0),
    ]
    desk.given("policy", set={}, unset=["rules.r"])
    desk.policy(rules__r__when="tag = bad")
    assert desk.ask(**BAD).allowed and desk.ask(agent="cat", **BAD).advice
    desk.given("policy", agent="ann", set={}, unset=["rules.own"])
    assert [each["rule"] for each in desk.agent()["rules"]] == ["r"]


@pytest.mark.parametrize(
    ("key", "value", "says"),
    [
        ("rules.r.when", "exit_reason = roi", "rules.r.when: at character 1.*not known at entry"),
        ("rules.r.when", "", "a term starts with a feature"),
        ("rules.r.when", 5, "string"),
        ("rules.r.when", "tag in (" + ",".join(f"{n:038}" for n in range(50)) + ")", "2,000"),
        ("rules.r.mode", "block", "'advise', 'audited' or 'enforce'"),
        ("rules.r", "hour > 1", "has rules.NAME.when and rules.NAME.mode"),
        ("rules.a b.when", "hour > 1", "letters, digits"),
        ("rules.evidence.when", "hour > 1", "the veto has a rule of that name"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_rule_is_refused(key, value, says):
    with pytest.raises(BadInput, match=says):
        Policy().changed({key: value})
    assert rejection(Desk(), set={key: value})


def test_a_key_of_no_rule_and_too_many_rules_are_refused():
    desk = ruled("advise")
    assert "there is no rule rr" in rejection(desk, set={"rules.rr.mode": "enforce"})
    assert "name one of r" in rejection(desk, agent="ann", unset=["rules.rr"])
    desk.given("policy", agent="ann", set={f"rules.n{n}.when": "hour > 1" for n in range(31)})
    assert rejection(desk, set={"rules.more.when": "hour > 1"})
    assert rejection(desk, agent="ann", set={"rules.more.when": "hour > 1"})
    assert len(desk.ask().standings) == 32


def test_a_void_corrects_the_record_and_leaves_the_decisions():
    desk = ruled("enforce")
    for pnl in (-2, -3, -5):
        trade(desk, pnl, **BAD)
    desk.given("void", ids=[desk.facts[5].id, desk.facts[6].id], reason="a mistake", by="me")
    assert figures(desk, "refused", "trades", "saved") == (3, 2, {"USDT": "7"})
    assert [trade.features["streak"] for trade in run_of(desk.events).trades()] == [0, -1]
    assert (len(desk.all("decision")), desk.all("rule_standing")[-1].saved) == (3, {"USDT": 7})
    desk.given("void", ids=[desk.facts[0].id], reason="a mistake", by="me")
    assert desk.agent()["rules"] == [] and desk.ask(**BAD).allowed


def test_a_paper_agent_obeys_and_its_shadows_give_the_cost():
    desk, rng, price = ruled("enforce", "hour < 12", veto__enabled=False), random.Random(3), 100
    desk.given("agent", agent="ann", strategy="ema_dip", strategy_version="1")
    for _ in range(400):
        desk.bar(price := price * (1 + rng.gauss(0, 0.01)))
    early = [each for each in desk.all("outcome") if each.features.hour < 12]
    assert {(each.shadow, each.refused_by) for each in early} == {(True, "rule")}
    assert desk.agent()["outcomes"] > 0
    saved = -sum(each.pnl for each in early)
    assert Decimal(standing(desk)["saved"]["USDT"]) == saved


def history(desk, rng):
    """Asks for some trades and only reports others, as tickets that overlap."""
    price, tickets = 100, []
    for number in range(240):
        desk.bar(price := price * (1 + rng.gauss(0, 0.01)), volume=rng.uniform(1, 9))
        if tickets and rng.random() < 0.5:
            ticket, side, quantity = tickets.pop(rng.randrange(len(tickets)))
            desk.fill(side, quantity, price, ticket=ticket, closes=True, tags=["a"])
            continue
        side, other = rng.sample(["buy", "sell"], 2)
        quantity, said = rng.randint(1, 9), {"tags": rng.sample("abc", rng.randint(0, 2))}
        if rng.random() < 0.5:
            plan = {"leverage": rng.choice([None, 2, 5]), "confidence": rng.randint(0, 100)}
            asked = desk.ask(side, size=rng.choice([None, 200, 800]), **said, **plan)
            said = {"signal": asked.signal, "tags": ["c"]}
        desk.fill(side, quantity, price, ticket=f"t{number}", **said)
        tickets.append((f"t{number}", other, quantity))


@pytest.fixture(scope="module")
def traded():
    desk = Desk(knowledge__enabled=False, veto__enabled=False)
    history(desk, random.Random(5))
    return desk


@pytest.mark.parametrize(
    "when",
    [
        "weekday in (sat, sun) and tag = a",
        "size > 500 and side = short",
        "tag != c and streak <= -1",
        "leverage < 5 and confidence >= 30",
        "trend != flat and volume = high",
        "volatility = normal and hour >= 12",
    ],
)
def test_the_gate_refuses_exactly_the_trades_that_analysis_selects(traded, when):
    trades = run_of(traded.events).trades()
    selected = {trade.id for trade in trades if Condition.parse(when).holds(trade.features)}
    run = refold(traded.facts, {"rules.r.when": when, "rules.r.mode": "enforce"})
    refused = {trade.id for trade in run.refused() if not trade.shadow}
    assert refused == selected and 0 < len(selected) < len(trades) / 2


def test_a_checkpoint_changes_nothing(traded):
    pinned = {"rules.a.when": "tag = a", "rules.a.mode": "enforce", "rules.b.when": "size > 300"}
    straight, resumed = Fold("test", pinned=pinned), Fold("test", pinned=pinned)
    for place, fact in enumerate(traded.facts):
        if place % 150 == 0:
            resumed = Fold("test", restored(resumed).state, pinned, resumed.past)
        assert resumed.apply(fact, place) == straight.apply(fact, place)


def test_features_are_those_of_the_entry():
    desk = Desk()
    for number in range(60):
        desk.bar(100 + number, volume=30 if number == 59 else 10)
    asked = desk.ask("sell", size=700, tags=["a"], leverage=3, confidence=80, regime=[-1, 0])
    desk.now += HOUR
    desk.sell(1, 160, signal=asked.signal, tags=["later"])
    desk.sell(1, 160)
    [outcome] = only(desk.buy(2, 150), "outcome")
    assert (outcome.tags, outcome.turnover) == (["a", "later"], 620)
    assert vars(outcome.features) == {
        "agent": "ann",
        "symbol": BTC,
        "side": "short",
        "tag": ["a"],
        "weekday": "sun",
        "hour": 12,
        "size": 700,
        "leverage": 3,
        "confidence": 80,
        "streak": 0,
        "trend": "up",
        "volatility": "normal",
        "volume": "high",
        "token_age": None,
    }
    desk.now += DAY
    assert only(desk.trade(99), "outcome")[0].features.trend is None


def test_a_streak_counts_only_what_closed_before_the_entry():
    desk = Desk()
    for pause, price in ((1, 99), (1, 99), (0, 101), (1, 100), (1, 99)):
        desk.now += pause
        desk.buy(1, 100)
        desk.now += HOUR
        desk.sell(1, price)
    assert [each.features.streak for each in desk.all("outcome")] == [0, -1, -1, 1, 0]


def test_a_history_that_comes_into_a_live_desk_is_judged_without_hindsight():
    desk = ruled("enforce", "streak <= -2")
    for number in range(60):
        desk.bar(100 + number, ETH)
    trade(desk, -1)
    for day in range(3):
        at = START - 9 * DAY + day * DAY
        desk.buy(1, 100, symbol=ETH, time=at)
        desk.sell(1, 99, symbol=ETH, time=at + HOUR)
    old = desk.all("outcome")[1:]
    assert [(o.features.streak, o.features.weekday, o.refused_by) for o in old] == [
        (0, "wed", None),
        (-1, "thu", None),
        (-2, "fri", "rule"),
    ]
    assert {each.features.trend for each in old} == {None}
    assert only(desk.trade(99), "outcome")[0].features.streak == -4
