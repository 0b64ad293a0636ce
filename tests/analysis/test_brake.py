from decimal import Decimal

import numpy as np
import pytest

from hotstove.analysis.brake import brake_table, fold_with_brakes, notes, verdicts
from hotstove.analysis.cash import WithCash, starting_cash
from hotstove.analysis.results import result_of
from hotstove.analysis.runs import refold
from hotstove.analysis.spool import spooled
from hotstove.schemas.presets import STARTING_RULES, starting_limits
from hotstove.schemas.times import DAY
from support.simulated import CALM, WILD, History, dip_buyer


def braked(history, cash=None, **pinned):
    with spooled(history.facts) as facts:
        return fold_with_brakes(WithCash(facts, cash) if cash else facts, pinned).brake


def losing_when_calm(history, trades=60):
    chance = np.random.default_rng(0)
    for number in range(trades):
        history.time += DAY
        is_calm = chance.random() < 0.4
        history.trade(f"t{number}", -3 if is_calm else 4, CALM if is_calm else WILD)
    return history


def after_init(cash=200):
    history = History().add("agent", agent="bot", cash=cash)
    return history.add("policy", set=starting_limits(Decimal(cash)) | STARTING_RULES)


@pytest.mark.parametrize(
    "history",
    [
        lambda: losing_when_calm(History().add("agent", agent="bot", cash=200)),
        lambda: losing_when_calm(after_init()),
        lambda: dip_buyer(300),
    ],
)
def test_each_figure_is_that_of_a_what_if_with_the_same_keys(history):
    history = history()
    brake, actual = braked(history), refold(history.facts)
    assert [each.name for each in brake.variants] == ["limits", "count", "evidence", "audited"]
    for variant in brake.variants:
        assert variant.result == result_of(refold(history.facts, variant.set), actual)
    assert brake.variants[1].result.refused["memory_veto"] > 0
    assert brake.without.refused.keys() <= {"two_key"} and not brake.without.cut


def test_a_brake_that_picks_the_losers_beats_chance_and_one_that_halves_all_does_not():
    brake = braked(losing_when_calm(History(), 120), Decimal(200))
    total = float(brake.without.currencies["USDT"].net_pnl)
    limits, count = (each.effects["USDT"] for each in brake.variants[:2])
    assert (limits.refused, limits.cut) == (0, 120)
    assert (
        limits.at_random.net_pnl == total / 2 == brake.variants[0].result.currencies["USDT"].net_pnl
    )
    assert limits.at_random.max_drawdown == brake.without.currencies["USDT"].max_drawdown / 2
    assert count.at_random.net_pnl == pytest.approx(total * (1 - count.refused / 120))
    assert "beats 0 of 119 random picks of as many trades, which luck could" in verdicts(brake)[0]
    assert f"saved {3 * count.refused}.00 USDT. That beats 119 of 119" in verdicts(brake)[1]
    assert "luck hardly explains" in verdicts(brake)[1]


def test_the_limit_that_refused_most_is_named():
    history = History()
    for side, price in (("buy", 100), ("sell", 101)):
        for coin in range(13):
            history.add(
                "fill", agent="bot", symbol=f"C{coin}/USDT", side=side, quantity=1, price=price
            )
    brake = braked(history)
    assert verdicts(brake)[0].startswith("The limits of init refused 3 trades, and cost 3.00 USDT")
    assert brake.variants[0].refused_by_limit == {"limits.max_open_trades": 3}


def test_the_refusals_of_a_halt_that_the_limits_called_are_told():
    history = History()
    for number in range(6):
        history.time += 2 * DAY
        history.trade(f"t{number}", -90)
    assert "A halt of theirs refused 5 entry signals" in verdicts(braked(history, Decimal(400)))[0]


def test_with_no_bars_a_rule_says_that_it_is_blind():
    brake = braked(History().trade("a", -1, None).trade("b", 2, None))
    assert [each.unmeasured for each in brake.variants] == [None, "blind", "blind", None]
    assert [row[3] for row in brake_table(brake).rows] == ["+1.00"] * 2 + ["blind"] * 2 + ["+1.00"]
    assert "was not measured: the veto had no bars" in verdicts(brake)[1]
    assert "too few bars for 2 of 2" in verdicts(brake)[3]
    assert "assume 10,000.00" in notes(brake)[0]


def test_refusals_with_no_result_are_not_measured():
    count = braked(History().burned().ask("with-no-prices")).variants[1]
    assert (count.unmeasured, count.result) == ("no_result", None)


def test_an_owners_halt_is_no_work_of_the_limits():
    history = History().trade("a", 1).add("halt", by="owner", reason="a holiday").ask("halted")
    assert verdicts(braked(history))[0] == "The limits of init refused and cut no closed trade."


def test_the_cash_is_what_the_first_trader_had_by_its_first_trade():
    history = History().add("agent", agent="talker", cash=5).add("agent", agent="bot", cash=0)
    for amount in (700, 9000, 100):
        history.add("transfer", id=f"in-{amount}", agent="bot", asset="USDT", amount=amount)
    history.add("void", ids=["in-9000"], reason="a slip").trade("first", 1)
    history.add("transfer", agent="bot", asset="USDT", amount=1)
    with spooled(history.facts) as facts:
        assert dict(starting_cash(facts)) == {"amount": 800, "agent": "bot"}
