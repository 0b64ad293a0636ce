import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from hotstove.analysis.chance import MAX_SHIFTS, RETURN_POINTS, against_chance, shifted
from hotstove.analysis.falsify import verdict
from hotstove.analysis.runs import refold
from hotstove.schemas import times
from support.simulated import CALM, WILD, History, beating_chance


@given(st.lists(st.tuples(st.integers(-500, 500), st.booleans()), min_size=1, max_size=60))
def test_the_placings_that_gain_as_much_are_those_found_by_shifting_whole_cents(trades):
    cents, vetoed = map(np.array, zip(*trades, strict=True))
    assume(vetoed.any())
    gains = [-cents[np.roll(vetoed, shift)].sum() for shift in range(len(trades))]
    placings = shifted(cents / 100, vetoed)
    assert (placings.tried, placings.as_high) == (len(trades), sum(g >= gains[0] for g in gains))
    assert placings.p_value >= placings.as_high / placings.tried


def test_refusals_that_know_nothing_rarely_pass_even_where_trades_come_in_bursts():
    random = np.random.default_rng(0)

    def bursts():
        return np.repeat(random.normal(size=30), 5)

    trials = [shifted(bursts(), bursts() > 0.5) for _ in range(600)]
    by_size_alone = np.mean([each.as_high / each.tried < 0.05 for each in trials])
    assert np.mean([each.p_value < 0.05 for each in trials]) < 0.06 < by_size_alone


def test_a_long_history_is_shifted_a_bounded_number_of_times():
    results = np.random.default_rng(0).normal(size=5000)
    assert shifted(results, results < -1).p_value == 1 / MAX_SHIFTS


def test_a_veto_that_finds_the_losing_regime_beats_chance():
    history = History()
    for trade, wild in enumerate(np.random.default_rng(1).random(60) < 0.3):
        history.trade(f"s{trade}", -10 if wild else 5, WILD if wild else CALM)
    chance = against_chance(refold(history.facts))
    assert (chance.trades, chance.unit) == (60, "USDT")
    assert chance.gain == 10 * chance.vetoed > 0
    assert chance.placings.p_value == pytest.approx(1 / 60)


def test_refusing_a_bot_that_always_loses_gains_no_more_than_chance():
    history = History()
    for trade in range(40):
        history.trade(f"s{trade}", -10)
    chance = against_chance(refold(history.facts))
    assert (chance.vetoed, chance.gain, chance.chance_gain, chance.placings.p_value) == (
        37,
        370,
        370,
        1,
    )


def test_trades_that_another_gate_refused_are_not_the_vetos():
    history = History().trade("weak", -50, WILD, goal=0.1).burned().trade("vetoed", -4)
    chance = against_chance(refold(history.facts))
    assert (chance.trades, chance.vetoed, chance.gain) == (4, 1, 4)


def test_trades_for_which_the_veto_saw_no_market_are_left_out_and_the_verdict_says_so():
    history = History().trade("no-regime", 5, None).add("heartbeat", times.HOUR)
    history.time -= times.HOUR
    fill = {"agent": "late", "symbol": "BTC/USDT", "quantity": 1, "price": 100}
    history.add("fill", side="buy", **fill).add("fill", side="sell", **fill)
    chance = against_chance(refold(history.facts))
    assert (chance.trades, chance.blind, chance.placings.p_value) == (0, 2, 1)
    assert "without the bars" in verdict(chance, None)


def test_several_currencies_are_tested_by_their_returns():
    history = History().burned().trade("vetoed", -4, symbol="ETH/BTC")
    chance = against_chance(refold(history.facts))
    assert (chance.unit, chance.gain) == (RETURN_POINTS, pytest.approx(4))


@pytest.mark.parametrize(
    ("figures", "start", "cause"),
    [
        ({}, "The veto helped on this history", "would have lost 80.00 USDT"),
        ({"as_high": 10}, "No evidence", "chance often does as well"),
        ({"gain": -3}, "No evidence", "would have made 3.00 USDT"),
        ({"trades": 20, "as_high": 10}, "No evidence", "too few"),
        ({"vetoed": 0}, "No evidence", "refused none of 200"),
        ({"trades": 0, "vetoed": 0}, "No evidence", "no closed trade"),
        ({"estimated": 2}, "Mixed evidence", "shadows"),
    ],
)
def test_the_verdict_claims_help_only_for_a_gain_that_beats_chance(figures, start, cause):
    sentence = verdict(beating_chance(**figures), None)
    assert sentence.startswith(start)
    assert cause in sentence
