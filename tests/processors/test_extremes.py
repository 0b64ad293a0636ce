"""No well-formed fact stops a desk, outgrows a message, or piles up in the state."""

import pytest

from hotstove.schemas import codec
from hotstove.schemas.times import LATEST
from support.desk import BTC, DAY, HOUR, Desk, only

KAFKA_MESSAGE_BYTES = 1_000_000
WIDE = "🔥"  # four bytes


def test_nothing_is_due_after_the_latest_time_that_an_event_can_hold():
    desk = Desk(advisor__gate_buy=True)
    desk.now = LATEST - 1
    chunk = desk.observe("news_feed", "last")[-1]
    [review] = only(desk.signal(), "review")
    assert (chunk.expires_at, review.deadline) == (LATEST, LATEST)


@pytest.mark.parametrize("span", [1, 26])
def test_a_paper_agent_lives_through_a_collapse_of_the_price(span):
    desk = Desk(market__ema_slow=span, paper__turn_bars=1)
    desk.given("agent", agent="ann", strategy="ema_dip")
    for price in [1e17] * 50 + [1e-18]:
        desk.bar(price)
    assert len(desk.all("signal")) == (span > 1)


def test_a_decision_counts_all_its_neighbours_and_lists_what_fits():
    desk, name = Desk(veto__enabled=False, knowledge__enabled=False), WIDE * 120
    for number in range(330):
        symbol = f"A/{name}"
        desk.signal(symbol=symbol, id=f"s{name}{number}", regime=[1.0], text=WIDE * 300)
        desk.buy(1, 100, symbol=symbol, id=f"b{name}{number}", signal=f"s{name}{number}")
        desk.sell(1, 99, symbol=symbol)
    desk.policy(veto__enabled=True, veto__neighbours=1000, veto__losses=330)
    decision = desk.ask(regime=[1.0])
    assert decision.summary == "refused: 330 of 330 similar trades lost"
    assert len(codec.encode(decision)) < KAFKA_MESSAGE_BYTES


def test_a_review_carries_text_unescaped():
    desk = Desk(advisor__gate_buy=True)
    desk.observe("news_feed", "headline", WIDE)
    [review] = only(desk.signal(), "review")
    assert WIDE in review.tools["get_news"]


def test_an_outcome_lists_a_hundred_unpriced_fee_assets_and_the_state_has_all():
    desk = Desk()
    for number in range(101):
        desk.buy(1, 100, fee=1, fee_asset=f"COIN{number}")
    [outcome] = only(desk.sell(101, 100), "outcome")
    assert (len(outcome.unpriced_fees), len(desk.agent()["unpriced_fees"])) == (100, 101)


def test_an_agents_record_names_ten_currencies():
    desk = Desk()
    for number in range(11):
        events = desk.trade(99, symbol=f"A/COIN{number}", goal=0)
    assert only(events, "knowledge")[-1].text.count("saved") == 10


def test_sales_are_not_watched_for_ever_on_a_symbol_with_no_ticks():
    desk = Desk()
    for price in range(101, 111):
        desk.wait(DAY + HOUR)
        desk.trade(price)
    market = desk.fold.state.markets[BTC]
    assert (len(market.sales["ann"]), len(market.closed_longs["ann"])) == (1, 1)
