import pytest

from hotstove.analysis.diagnosis_text import findings_text
from hotstove.analysis.holdout import findings_of
from hotstove.schemas.conditions import Condition
from hotstove.schemas.times import DAY
from support.planted import MARKETS, simulated

TAG, WEEKEND = "tag = breakout", "weekday in (sat, sun)"


def confirmed(trades):
    return sorted(finding.when for finding in findings_of(trades)[0] if finding.confirmed)


@pytest.mark.parametrize(
    ("market", "planted"),
    [
        ("plain", [TAG, WEEKEND]),
        ("plain", ["side = short and leverage >= 5"]),
        ("plain", ["hour in (22, 23, 0, 1, 2)"]),
        ("unequal sizes", ["size > 500"]),
        ("skewed", [TAG]),
        ("chain", [TAG]),
    ],
)
def test_planted_losses_are_named_once_and_in_their_simplest_form(market, planted):
    runs = [confirmed(simulated(market, seed, mean=0.1, planted=planted)) for seed in range(3)]
    assert runs.count(planted) >= 2  # benchmarks/findings.py has the rates


@pytest.mark.parametrize("mean", [0, -0.3])
def test_with_nothing_planted_little_is_confirmed_even_if_the_bot_loses_everywhere(mean):
    runs = [simulated(market, seed, 600, mean) for market in MARKETS for seed in range(3)]
    assert sum(bool(confirmed(trades)) for trades in runs) <= 1


def test_trades_that_win_less_than_the_others_are_no_loss():
    assert confirmed(simulated("plain", 0, mean=0.7, planted=[TAG])) == []


def test_a_loss_that_ended_is_listed_and_not_confirmed():
    trades = simulated("plain", 0, 1000, planted=[TAG], cost=1)[:500]
    findings, split = findings_of(trades + simulated("plain", 0, 1000)[500:])
    assert {finding.when: finding.confirmed for finding in findings}[TAG] is False
    assert findings_text(findings, split).startswith("Nothing holds")


def test_the_figures_are_those_of_the_condition_on_halves_that_do_not_overlap():
    trades = simulated("chain", 0, 1000, planted=[TAG], cost=1)
    trades[1::2] = [trade._replace(currency="BTC") for trade in trades[1::2]]
    trades[0] = trades[0]._replace(closed_at=trades[-1].closed_at + DAY)
    findings, split = findings_of(trades)
    earlier = [trade for trade in trades if trade.closed_at <= split.at]
    later = [trade for trade in trades if trade.opened_at >= split.at]
    assert split.left_out == 1000 - len(earlier) - len(later) > 1
    assert findings[0].when == TAG and findings == findings_of(trades)[0]
    for finding in findings:
        holds = Condition.parse(finding.when).holds
        for figures, half in ((finding.in_sample, earlier), (finding.out_of_sample, later)):
            covered = [trade for trade in half if holds(trade.features)]
            assert (figures.trades, figures.other_trades) == (
                len(covered),
                len(half) - len(covered),
            )
            assert figures.pnl["BTC"] == sum(t.pnl for t in covered if t.currency == "BTC")


def test_a_tag_that_came_after_the_entry_is_no_condition():
    trades = simulated("plain", 0, 400)
    assert confirmed([t._replace(tags=["stopped"]) if t.pnl < 0 else t for t in trades]) == []


@pytest.mark.parametrize("count", [0, 3, 59])
def test_too_few_trades_are_said_to_be(count):
    findings, split = findings_of(simulated("plain", 0, 60, planted=[TAG], cost=9)[:count])
    assert findings == [] and "too few trades" in findings_text(findings, split)


def test_many_trades_that_were_all_open_together_are_too_few():
    trades = simulated("plain", 0, 200, planted=[TAG], cost=9)
    trades[100:] = [trade._replace(closed_at=trades[-1].closed_at) for trade in trades[100:]]
    assert "too few trades to tell, since so many" in findings_text(*findings_of(trades))


def test_trades_with_no_prices_among_others_are_judged_by_their_money():
    def unpriced(trade):
        return trade._replace(cost=0, return_pct=0.0, turnover=0, currency="QUOTE")

    trades = simulated("plain", 0, 1000, mean=0.1, planted=[TAG], cost=1)
    trades = [unpriced(t) if t.tags[0] in ("breakout", "dip") else t for t in trades]
    best = findings_of(trades)[0][0]
    assert (best.when, best.confirmed, best.out_of_sample.mean_return_pct) == (TAG, True, None)


@pytest.mark.parametrize(
    ("market", "says"), [("plain", "Nothing holds"), ("bursts", "little power")]
)
def test_few_separate_bets_are_no_proof_that_nothing_holds(market, says):
    assert says in findings_text(*findings_of(simulated(market, 0, 1000)))
