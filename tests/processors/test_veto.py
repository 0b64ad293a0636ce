"""The memory veto, its shadows, and advisory decisions."""

import math
import statistics
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.desk import BTC, DAY, HOUR, START, Desk, only

CALM = [1.0, 0.0]


def burned(*exits, **policy):
    desk = Desk(**policy)
    for price in exits:
        desk.trade(price, regime=CALM, text=f"out at {price}")
    return desk


def test_the_sentence_owns_to_losses_that_were_not_similar_enough():
    gate = burned(99, 99, 101, 99, 99).ask(regime=[0.0, 1.0]).gates[1]
    assert gate.detail == (
        "4 of the 5 nearest trades lost, none of them similar enough to count (above 0.85)"
    )


def test_three_similar_losses_refuse_the_entry():
    assert burned(99, 99, 101, 100, 101).ask(regime=CALM).allowed
    decision = burned(99, 101, 98, 101, 97).ask(regime=CALM, size=50)
    assert (decision.allowed, decision.reason, decision.size) == (False, "memory_veto", 0)
    assert decision.summary == "refused: 3 of 5 similar trades lost"
    assert [gate.gate for gate in decision.gates] == ["two_key", "memory_veto"]
    newest = decision.neighbours[0]
    assert (newest.pnl, newest.similarity, newest.rationale) == (-3, 1, "out at 97")


def test_among_equals_the_newer_trades_push_old_losses_out():
    assert not burned(99, 99, 99, 101, 101).ask(regime=CALM).allowed
    assert burned(99, 99, 99, 101, 101, 101).ask(regime=[7.0, 0.0]).allowed


@pytest.mark.parametrize(("cosine", "allowed"), [(0.85, True), (0.8501, False)])
def test_similarity_must_lie_above_the_threshold(cosine, allowed):
    assert burned(99, 99, 99).ask(regime=[cosine, math.sqrt(1 - cosine**2)]).allowed is allowed


def test_memory_is_by_agent_side_and_vector_length_but_not_by_symbol():
    desk = burned(99, 99, 99)
    assert not desk.ask(symbol="ETH/USDT", regime=CALM).allowed
    assert desk.ask("sell", regime=CALM).allowed
    assert desk.ask(regime=[1.0, 0.0, 0.0]).allowed
    assert desk.ask(agent="bob", regime=CALM).allowed
    desk.policy(veto__scope="desk")
    assert not desk.ask(agent="bob", regime=CALM).allowed
    desk.policy(veto__enabled=False)
    assert desk.ask(regime=CALM).gates[1].detail == "switched off"


def test_an_outcome_enters_memory_when_it_closes():
    desk = burned(99, 99)
    desk.buy(1, 100, signal=desk.ask(regime=CALM).signal)
    desk.tick(50)
    assert desk.ask(regime=CALM).allowed
    desk.sell(1, 50)
    assert not desk.ask(regime=CALM).allowed


def test_the_oldest_outcome_is_forgotten_with_its_lesson():
    desk = burned(99, 99, 99, veto__memory=3)
    gone = [
        event
        for event in only(desk.trade(101, regime=CALM), "knowledge")
        if event.action == "expire"
    ]
    assert [(chunk.source, chunk.key) for chunk in gone] == [
        ("trade_outcome", desk.all("outcome")[0].id)
    ]
    assert desk.ask(regime=CALM).allowed


def test_the_evidence_rule_needs_ten_outcomes_and_a_mean_one_error_below_zero():
    rule = {"veto__rule": "evidence"}
    assert burned(*[99] * 9, **rule).ask(regime=CALM).gates[1].result == "abstained"
    assert not burned(*[99] * 7, *[101] * 3, **rule).ask(regime=CALM).allowed  # -0.4 and 0.31
    assert burned(*[99] * 6, *[101] * 4, **rule).ask(regime=CALM).allowed  # -0.2 and 0.33


@pytest.mark.parametrize(("outcomes", "taken"), [(43, 10), (44, 11), (204, 50)])
def test_the_evidence_rule_takes_the_nearest_quarter(outcomes, taken):
    desk = burned(*[101] * outcomes, veto__rule="evidence")
    assert len(desk.ask(regime=CALM).neighbours) == taken


VECTORS = st.lists(st.integers(-3, 3), min_size=3, max_size=3).filter(any)


@given(
    st.lists(
        st.tuples(VECTORS, st.integers(95, 104), st.sampled_from(["ann", "ann", "bob"])),
        max_size=60,
    ),
    VECTORS,
    st.sampled_from(["count", "evidence"]),
    st.sampled_from([7, 25, 1000]),
)
def test_the_veto_agrees_with_a_brute_force_search(trades, regime, rule, memory):
    desk = Desk(veto__rule=rule, veto__memory=memory, knowledge__enabled=False)
    for vector, price, agent in trades:
        desk.trade(price, agent, regime=vector)

    def signed_square_of_cosine(vector):
        dot = sum(a * b for a, b in zip(vector, regime, strict=True))
        return Fraction(dot * abs(dot), sum(a * a for a in vector) * sum(b * b for b in regime))

    own = [
        (signed_square_of_cosine(vector), age, price - 100)
        for age, (vector, price, agent) in enumerate(trades)
        if agent == "ann" and age >= len(trades) - memory
    ]
    own.sort(reverse=True)
    if rule == "count":
        near = own[:5]
        refuse = sum(pnl < 0 and square > Fraction("0.85") ** 2 for square, _, pnl in near) >= 3
    else:
        near = own[: max(10, len(own) // 4)] if len(own) >= 10 else []
        returns = [Fraction(pnl) for _, _, pnl in near]
        mean = statistics.mean(returns or [0])
        margin = mean**2 - statistics.variance(returns) / len(near) if near else 0
        refuse = None if mean < 0 and margin == 0 else mean < 0 < margin

    decision = desk.ask(regime=regime)
    outcomes = desk.all("outcome")
    assert [n.outcome for n in decision.neighbours] == [outcomes[age].id for _, age, _ in near]
    assert refuse is None or decision.allowed is not refuse


def shadowed(**policy):
    desk = burned(99, 99, 99, paper__fee_pct=0, paper__slippage_pct=0, **policy)
    desk.bar(100)
    return desk


def test_a_shadow_touches_nothing_but_the_veto():
    desk = shadowed()
    desk.wait(DAY)
    refused = desk.ask(regime=CALM, size=200, text="[INSTINCT:profit_lock]")
    desk.ask(regime=CALM)  # one shadow at a time
    before = desk.agent()
    events = desk.bar(102, open=100, high=103)
    [outcome] = only(events, "outcome")
    assert (outcome.shadow, outcome.signal, outcome.pnl) == (True, refused.signal, 6)
    assert outcome.refused_by == "memory_veto"
    assert {event.kind for event in events} == {"outcome", "knowledge"}
    assert desk.agent() == before


@pytest.mark.parametrize("learns", [True, False])
def test_winning_shadows_lift_the_veto(learns):
    desk = shadowed(veto__learn_from_shadows=learns)
    for _ in range(3):
        assert not desk.ask(regime=CALM).allowed
        desk.bar(100, high=104)
    assert desk.ask(regime=CALM).allowed is learns


def test_a_shadow_ends_at_the_policys_time_limit():
    desk = shadowed(shadow__max_hold_s=7200)
    desk.ask(regime=CALM, size=100)
    assert only(desk.bar(101), "outcome") == []
    assert [outcome.pnl for outcome in only(desk.bar(99), "outcome")] == [-1]


def test_with_no_price_there_is_no_shadow():
    desk = burned(99, 99, 99)
    desk.ask(regime=CALM)
    assert only(desk.bar(100) + desk.bar(50), "outcome") == []


def test_a_refused_signal_that_is_traded_anyway_counts_once():
    desk = shadowed()
    [outcome] = only(desk.trade(90, regime=CALM) + desk.bar(90), "outcome")
    assert (outcome.shadow, outcome.refused_by) == (False, "memory_veto")


def history(**policy):
    desk = Desk(**policy)
    for bar in range(60):
        desk.bar(100 + bar % 7)
    for _ in range(4):
        desk.buy(1, 100)
        desk.sell(1, 99)
    return desk


def test_an_entry_fill_with_no_signal_gets_an_advisory_decision():
    desk = history()
    decisions = desk.all("decision")
    assert [(d.advisory, d.allowed) for d in decisions] == [(True, True)] * 3 + [(True, False)]
    assert decisions[-1].summary == "would have refused: 3 of 3 similar trades lost"
    last = desk.all("outcome")[-1]
    assert (last.signal, last.shadow, last.refused_by) == (desk.facts[-2].id, False, "memory_veto")
    assert (desk.agent()["outcomes"], desk.agent()["memory"]) == (4, [])
    assert desk.fold.state.markets[BTC].shadows == {}


@pytest.mark.parametrize(("learns", "known"), [(True, 4), (False, 3)])
def test_a_trade_that_it_would_have_refused_is_a_shadow_to_the_veto(learns, known):
    assert len(history(veto__learn_from_shadows=learns).ask().neighbours) == known


def test_a_real_trade_is_never_listed_as_a_shadow():
    assert [each.shadow for each in history().ask().neighbours] == [False] * 4


def test_a_fill_from_the_past_is_not_judged_with_hindsight():
    desk = history()
    [decision] = only(desk.buy(1, 100, time=START + HOUR), "decision")
    assert (decision.allowed, decision.gates[0].result) == (True, "abstained")
    assert only(desk.sell(1, 99), "outcome")[0].regime == []


def test_a_bar_that_ended_as_a_shadow_opened_does_not_close_it():
    desk = Desk()
    desk.ask(price=100, goal=0)
    assert only(desk.tick(100, open=90, interval_s=3600), "outcome") == []
    [outcome] = only(desk.bar(104, open=100), "outcome")
    assert outcome.pnl > 0


def test_a_signal_that_is_refused_again_is_learned_from_once():
    desk = Desk()
    signal = desk.ask(price=100, goal=0).signal
    for allow in (True, False):
        desk.given("override", signal=signal, allow=allow, by="owner", reason="unsure")
    desk.bar(90)
    desk.given("override", signal=signal, allow=False, by="owner", reason="sure")
    desk.bar(80)
    assert [outcome.signal for outcome in desk.all("outcome")] == [signal]
