"""Each limit refuses or cuts as docs/limits.md says, and a way out is always open."""

from decimal import Decimal

import pytest

from hotstove.processors.fold import Fold
from hotstove.processors.views.desk import desk_view
from support.desk import BTC, DAY, HOUR, MINUTE, SECOND, START, Desk, only, restored
from support.restating import standing

ETH, SOL, PERP = "ETH/USDT", "SOL/USDT", "BTC/USDT:USDT"


def limited(**limits):
    """A desk on which ann has 10,000 USDT, and BTC costs 100."""
    desk = Desk(**{key if "__" in key else f"limits__{key}": v for key, v in limits.items()})
    desk.given("agent", agent="ann", currency="USDT")
    desk.tick(100)
    return desk


def tick(desk, price, symbol=BTC):
    desk.now += SECOND
    return desk.tick(price, symbol)


def enter(desk, size, side="buy", agent="ann", symbol=BTC, price=100, **fields):
    """Asks, and trades what is allowed."""
    decision = desk.ask(side, agent, symbol=symbol, size=size, price=price, **fields)
    assert decision.allowed, decision.summary
    desk.fill(side, decision.size / price, price, agent, symbol, signal=decision.signal)
    return decision


def refusal(decision):
    assert (decision.allowed, decision.size) == (False, 0), decision.summary
    assert decision.reason in ("limit", "halted")
    return decision.codes[-1]


def trips(events):
    return [(event.limit, event.tripped) for event in only(events, "limit_state")]


def test_with_nothing_set_a_decision_has_no_trace_of_limits():
    desk = limited(reserve_s=5, slippage_pct=1)
    asked = desk.ask(size=10**8)
    assert (asked.size, asked.gates[0].gate) == (10**8, "two_key")
    assert desk.ask("sell", size=5, intent="exit").reduce_only is None
    assert not only(desk.buy(5, 100), "breach")
    assert not desk.ask(size=5, intent="exit").entry
    assert desk.agent()["limits"] == {}


@pytest.mark.parametrize(
    ("key", "bound", "fits"),
    [
        ("max_order", 700, 700),
        ("max_position", 1500, 500),
        ("max_exposure_pct", 40, 1000),
        ("max_leverage", 2, 17_000),
        ("risk_per_trade_pct", 1, 1000),  # 100 at a stop of 5% is 2,000, of which 1,000 are held
    ],
)
def test_a_limit_on_size_cuts_to_what_fits(key, bound, fits):
    for size in (10**8, None):
        desk = limited(**{key: bound})
        desk.buy(10, 100), desk.buy(20, 100, symbol=ETH)
        cut = desk.ask(size=size, stop_loss=95)
        assert (cut.allowed, cut.size, cut.codes[0]) == (True, fits, f"limits.{key}")
        gate = cut.gates[0]
        assert (gate.gate, gate.result, gate.values["bound"]) == ("limit", "cut", bound)
        assert f"limits.{key} is {bound}" in cut.summary
        if key != "max_order":
            assert refusal(desk.ask(size=1, stop_loss=95)) == f"limits.{key}"


def test_the_tightest_limit_wins_and_later_gates_see_the_cut():
    desk = limited(max_order=900, max_position=800, max_leverage=1)
    desk.observe("wallet", "ann", values={"balance": 800})
    assert desk.ask(size=5000).size == 800
    assert desk.ask(symbol=ETH, size=800).gates[0].result == "passed"


def test_a_stated_leverage_is_bounded_and_leaves_the_size_notional():
    desk = limited(max_leverage=3)
    assert refusal(desk.ask(size=100, leverage=10)) == "limits.max_leverage"
    assert desk.ask(size=50_000, leverage=3).size == 30_000


def test_less_than_a_lot_does_not_fit():
    desk = limited(max_order=99)
    desk.given("instrument", symbol=BTC, lot=1)
    assert "less than one lot" in desk.ask(size=500).summary


def test_a_reservation_lasts_until_it_fills_fails_is_overruled_or_expires():
    desk = limited(max_position=1000, reserve_s=60)
    asked = [desk.ask(size=400) for _ in range(10)]
    assert [each.size for each in asked] == [400, 400, 200] + [0] * 7

    def room():
        return desk.agent()["limits"]["limits.max_position"]["room"]

    desk.buy(1, 100, signal=asked[0].signal)
    assert room() == "0"
    desk.given("order_failed", signal=asked[0].signal, reason="the rest was cancelled")
    assert room() == "300"
    desk.given("override", signal=asked[1].signal, allow=False, by="me", reason="no")
    assert room() == "700"
    desk.fold = restored(desk.fold)
    desk.wait(MINUTE)
    assert room() == "700"
    desk.wait(1)
    assert room() == "900"


def test_a_fill_that_names_no_signal_draws_on_the_order_that_it_matches():
    desk = limited(max_position=1000, entries_per_hour=2)
    desk.ask(size=600)
    events = desk.buy(6, 100)
    assert not only(events, "breach")
    assert only(events, "decision")[0].allowed
    assert desk.ask(size=600).size == 400


@pytest.mark.parametrize(
    ("held", "fill", "room", "breaches"),
    [(6, {}, 400, []), (0, {"unasked": True}, 0, ["unasked"])],
)
def test_a_stop_or_an_unasked_fill_leaves_an_entry_its_room(held, fill, room, breaches):
    desk = limited(max_position=1000)
    desk.ask("sell", size=600)
    if held:
        enter(desk, held * 100)
    assert [each.reason for each in only(desk.sell(6, 100, **fill), "breach")] == breaches
    assert desk.ask("sell", size=1000).size == room


def test_a_flip_is_drawn_on_by_fills_that_name_no_signal():
    desk = limited(max_position=1000)
    enter(desk, 500)
    desk.ask("sell", size=800)
    assert not only(desk.sell(5, 100) + desk.sell(3, 100), "breach")
    assert desk.ask("sell", size=1000).size == 700


@pytest.mark.parametrize(
    ("asked", "allowed"),
    [
        ({"size": 400, "max_closing": 0}, 300),
        ({"size": 400, "max_closing": 50}, 350),
        ({"size": 2000, "max_closing": 900}, 800),
        ({"size": 400, "max_closing": 0, "intent": "exit"}, 400),
    ],
)
def test_a_signal_counts_on_no_more_of_a_holding_than_it_says(asked, allowed):
    desk = limited(max_order=300)
    desk.buy(5, 100)
    assert desk.ask("sell", **asked).size == allowed


def test_a_pending_review_holds_its_room_and_is_judged_again_at_its_verdict():
    desk = limited(max_position=1000, advisor__gate_buy=True)

    def verdict(signal, action):
        events = desk.given("verdict", signal=signal, action=action, confidence=99)
        return only(events, "decision")[0]

    first, second = (only(desk.signal(size=600), "review")[0] for _ in range(2))
    assert (first.size, second.size) == (600, 400)
    assert refusal(desk.ask(size=1)) == "limits.max_position"
    assert not verdict(first.signal, "hold").allowed
    third = only(desk.signal(size=700), "review")[0]
    desk.policy(limits__max_position=900)
    assert (third.size, verdict(second.signal, "buy").size) == (600, 300)
    desk.given("halt")
    assert refusal(verdict(third.signal, "buy")) == "halted"


def test_an_override_passes_the_other_gates_but_no_limit_or_halt():
    desk = limited(max_position=1000)
    asked = desk.ask(size=5000, goal=0.1)
    assert asked.reason == "two_key"

    def override():
        events = desk.given("override", signal=asked.signal, allow=True, by="me", reason="go")
        return only(events, "decision")[0]

    desk.given("halt", agent="ann")
    assert refusal(override()) == "halted"
    desk.given("resume", agent="ann")
    assert [(each.reason, each.size) for each in (override(), override())] == [
        ("override", 1000)
    ] * 2
    assert refusal(desk.ask(size=1)) == "limits.max_position"


def test_open_trades_count_positions_and_reserved_entries():
    desk = limited(max_open_trades=2)
    enter(desk, 100)
    desk.ask(symbol=ETH)
    assert refusal(desk.ask(symbol=SOL, size=1)) == "limits.max_open_trades"
    enter(desk, 100)  # an addition
    desk.sell(2, 100)
    assert desk.ask(symbol=SOL, size=1).allowed


def test_a_flip_closes_in_any_case_and_opens_what_fits():
    desk = limited(max_position=1000)
    enter(desk, 1000)
    assert desk.ask("sell", size=5000).size == 2000
    again = desk.ask("sell", size=5000)
    assert (again.size, again.refused_by, again.reduce_only) == (1000, "limit", True)


def test_hedge_mode_counts_both_sides():
    desk = limited(max_position=1000, max_open_trades=2)
    enter(desk, 700, symbol=PERP, position_side="long")
    assert enter(desk, 700, "sell", symbol=PERP, position_side="short").size == 300
    assert refusal(desk.ask(symbol=ETH, size=1)) == "limits.max_open_trades"
    disguised = desk.ask(symbol=PERP, size=1, position_side="long", intent="exit")
    assert refusal(disguised) == "limits.max_position"
    assert not desk.ask(symbol=PERP, size=300, position_side="short").entry


def test_multipliers_inverse_contracts_and_other_currencies():
    desk = limited(max_position=6000, risk_per_trade_pct=1)
    desk.given("instrument", symbol="ES", multiplier=50, currency="EUR")
    lacking = desk.ask(symbol="ES", size=10, price=20)
    assert refusal(lacking) == "limits.max_position"
    assert "send ticks of EUR/USDT" in lacking.summary
    desk.tick(1.2, "EUR/USDT")
    desk.buy(2, 20, symbol="ES")
    assert desk.ask(symbol="ES", size=10**6, price=20).size == 5000 - 2000

    desk.given("instrument", symbol="BTC/USD:BTC", multiplier=100, inverse=True)
    desk.tick(1, "USDT/USD")
    # From 100 to 80, 400 USD lose 1 BTC, which is worth 100 USDT now.
    assert desk.ask(symbol="BTC/USD:BTC", size=5000, price=100, stop_loss=80).size == 400


def test_risk_needs_a_sound_stop_only_if_one_is_given_or_required():
    desk = limited(risk_per_trade_pct=1)
    assert desk.ask(symbol=SOL, size=10**6).size == 10**6
    assert desk.ask("sell", size=10**6, stop_loss=104).size == 2500
    assert refusal(desk.ask(size=1, stop_loss=100)) == "limits.risk_per_trade_pct"
    assert refusal(desk.ask(symbol=ETH, size=1, stop_loss=5)) == "limits.risk_per_trade_pct"
    desk.policy(limits__require_stop=True)
    assert refusal(desk.ask(size=1)) == "limits.require_stop"


def test_symbols_and_the_age_of_prices():
    desk = limited(symbols=["btcusdt", "ETH/USDT"], stale_s=60, daily_loss_pct=50)
    assert refusal(desk.ask(symbol=SOL, size=1)) == "limits.symbols"
    assert refusal(desk.ask(symbol=ETH, size=1, price=5)) == "limits.stale_s"
    enter(desk, 100)
    desk.wait(MINUTE)
    assert desk.ask(size=1).allowed
    tick(desk, 5, ETH)
    assert refusal(desk.ask(size=1)) == "limits.stale_s"
    assert "BTC/USDT is 61 s old" in desk.ask(symbol=ETH, size=1).summary  # the loss rests on it


def test_a_limit_on_losses_refuses_while_the_equity_is_unknown():
    desk = limited(drawdown_pct=20)
    desk.given("transfer", agent="ann", asset="SOL", amount=5)
    assert refusal(desk.ask(size=1)) == "limits.drawdown_pct"
    tick(desk, 10, SOL)
    assert desk.ask(size=1).allowed


def test_a_tick_trips_the_daily_loss_until_the_next_day():
    desk = limited(daily_loss_pct=3)
    enter(desk, 5000)
    assert trips(tick(desk, 94.01)) == []
    [trip] = only(tick(desk, 94), "limit_state")
    assert (trip.agent, trip.value, trip.bound, trip.until) == ("ann", 3, 3, START + DAY)
    assert trips(tick(desk, 99) + tick(desk, 90)) == []
    desk.given("resume", agent="ann")
    desk.now = START + DAY - 1
    assert refusal(desk.ask(size=1)) == "limits.daily_loss_pct"
    assert trips(desk.wait(1)) == [("limits.daily_loss_pct", False)]
    assert desk.ask(size=1).allowed
    assert trips(tick(desk, 84.4)) == []  # The day began at 9,500.
    assert trips(tick(desk, 84.3)) == [("limits.daily_loss_pct", True)]
    assert trips(desk.policy(limits__daily_loss_pct=2)) == []
    assert trips(desk.policy(limits__daily_loss_pct=4)) == [("limits.daily_loss_pct", False)]


def test_a_drawdown_halts_until_a_resume_resets_the_peak():
    desk = limited(drawdown_pct=10)
    enter(desk, 10_000)
    assert trips(tick(desk, 104) + tick(desk, 108) + tick(desk, 97.3)) == []
    [halt] = only(tick(desk, 97.2), "trading_state")
    assert (halt.agent, halt.halted, halt.by) == ("ann", True, "limits.drawdown_pct")
    desk.given("policy", set={}, unset=["limits.drawdown_pct"])
    desk.wait(400 * DAY)
    desk.fold = restored(desk.fold)
    desk.given("resume")  # the desk's, and not hers
    assert "peak of 10800" in desk.ask(size=1).summary
    assert desk.ask(agent="bob", size=1).allowed
    desk.policy(limits__drawdown_pct=10)
    assert trips(desk.given("resume", agent="ann")) == [("limits.drawdown_pct", False)]
    assert desk.agent()["account"]["drawdown_pct"] == 0
    assert trips(tick(desk, 88)) == []
    assert trips(tick(desk, 87)) == [("limits.drawdown_pct", True)]


def test_a_crash_trips_at_once_and_a_wild_rise_gives_no_room():
    desk = limited(drawdown_pct=10, max_exposure_pct=50)
    for _ in range(15):  # Only a series with some past can doubt a price.
        desk.wait(MINUTE), desk.tick(100)
    enter(desk, 2000)
    tick(desk, 100_000)
    assert refusal(desk.ask(symbol=ETH, size=1)) == "limits.max_exposure_pct"
    assert trips(tick(desk, 100)) == []
    assert trips(tick(desk, 5)) == [("limits.drawdown_pct", True)]


def test_a_limit_set_after_the_loss_trips_and_a_withdrawal_is_no_loss():
    desk = limited(daily_loss_pct=5, desk_limits__drawdown_pct=5)
    assert trips(desk.given("transfer", agent="ann", asset="USDT", amount=-5000)) == []
    enter(desk, 1000)
    tick(desk, 90)
    assert trips(desk.policy(limits__drawdown_pct=2)) == [("limits.drawdown_pct", True)]


def test_entries_per_hour_slides_and_counts_failed_orders():
    desk = limited(entries_per_hour=2)
    desk.given("order_failed", signal=desk.ask(size=1).signal, reason="rejected")
    desk.wait(10 * MINUTE)
    desk.ask(size=1)
    assert {refusal(desk.ask(size=1)) for _ in range(5)} == {"limits.entries_per_hour"}
    desk.wait(50 * MINUTE)
    assert trips(desk.events) == [("limits.entries_per_hour", is_on) for is_on in (True, False)]
    assert [desk.ask(size=1).allowed for _ in range(2)] == [True, False]


def test_losses_in_a_row_start_a_cooldown():
    desk = limited(cooldown_losses=2, cooldown_s=600)
    assert trips(desk.trade(99) + desk.trade(101) + desk.trade(99)) == []
    assert trips(desk.trade(99)) == [("limits.cooldown_losses", True)]
    desk.wait(600 * SECOND - 1)
    assert refusal(desk.ask(size=1)) == "limits.cooldown_losses"
    desk.wait(1)
    assert desk.ask(size=1).allowed


@pytest.mark.parametrize("is_halted", [False, True])
def test_exits_pass_under_every_limit_and_halt(is_halted):
    desk = limited()
    enter(desk, 1000)
    if is_halted:
        desk.given("halt", reason="maintenance")
    else:
        zeros = ("max_order", "max_position", "max_open_trades", "entries_per_hour", "stale_s")
        desk.policy(**{f"limits__{key}": 0 for key in zeros}, limits__symbols=ETH)
    assert desk.ask(size=50, intent="exit").reason == ("halted" if is_halted else "limit")
    for fields, size, reduce_only in [
        ({"size": 600}, 600, None),
        ({"size": 600, "intent": "exit"}, 600, None if is_halted else True),  # a second one
        ({"size": 5000, "intent": "stop"}, 5000, True),
        ({"size": 5, "intent": "exit", "symbol": SOL}, 5, True),
    ]:
        out = desk.ask("sell", **fields)
        assert (out.reason, out.entry, out.size) == ("allowed", False, size)
        assert out.reduce_only == reduce_only


def test_an_order_that_still_rests_keeps_its_room():
    desk = limited(max_position=1000, reserve_s=60)
    renewed, lapsed = desk.ask(size=600), desk.ask(size=300)
    refused = desk.ask(size=100, goal=0.1)

    def room(*decisions, agent="ann"):
        desk.given("open_orders", agent=agent, signals=[each.signal for each in decisions])
        return desk.agent()["limits"]["limits.max_position"]["room"]

    desk.buy(1, 100, signal=lapsed.signal)
    for _ in range(3):
        desk.wait(MINUTE - 1)
        left = room(renewed, refused)
    assert (left, room(lapsed, agent="bob"), room(lapsed)) == ("300", "300", "100")
    assert not only(desk.buy(6, 100, signal=renewed.signal), "breach")
    assert [b.reason for b in only(desk.buy(2, 100, signal=lapsed.signal), "breach")] == ["expired"]
    assert room(renewed, lapsed) == "100"


def test_usual_funding_is_not_noticed_until_it_adds_up():
    desk = limited(max_leverage=1)
    enter(desk, 1000)
    paid = {"agent": "ann", "symbol": BTC, "amount": 4, "self_reported": True}
    assert [len(only(desk.given("funding", **paid), "notice")) for _ in range(3)] == [0, 0, 1]


def test_breaches():
    desk = limited(max_order=1000, reserve_s=60)

    def breach(quantity, decision=None, **fields):
        events = desk.buy(quantity, 100, signal=decision and decision.signal, **fields)
        return [(b.reason, b.size, b.allowed_size) for b in only(events, "breach")]

    assert breach(1) == [("unasked", 100, 0)]
    assert breach(1, time=desk.now - HOUR, symbol=ETH) == []  # a history
    cut = desk.ask(size=5000)
    assert breach(6, cut) + breach("4.2", cut) == []
    assert breach("0.1", cut) == [("oversized", 1030, 1000)]
    assert breach(2, desk.ask(size=200, goal=0.1)) == [("refused", 200, 0)]
    slow = desk.ask(size=100)
    desk.wait(2 * MINUTE)
    assert breach(1, slow) == [("expired", 100, 0)]
    assert not only(desk.sell("14.3", 100), "breach")
    assert breach(1, desk.ask(size=100, intent="exit")) == [("oversized", 100, 0)]


def test_the_desk_as_a_whole():
    desk = limited(
        desk_limits__max_position=3000, desk_limits__max_open_trades=2, desk_limits__drawdown_pct=2
    )
    desk.claim("holds", "talker")
    desk.given("agent", agent="paper", strategy="breakout", cash=10**6, symbols=[SOL])
    enter(desk, 2000)
    assert enter(desk, 2000, agent="bob").size == 1000
    assert refusal(desk.ask(agent="bob", symbol=ETH, size=1)) == "desk_limits.max_open_trades"
    assert trips(tick(desk, 87)) == []
    assert desk_view(desk.fold.state)["limits"]["desk_limits.drawdown_pct"]["used"] == "1.95"
    [halt] = only(tick(desk, 86), "trading_state")
    assert (halt.agent, halt.by) == (None, "desk_limits.drawdown_pct")
    desk.given("resume", agent="bob")
    assert refusal(desk.ask(agent="bob", size=1)) == "halted"
    desk.given("resume")
    assert desk.ask(agent="bob", size=1).allowed


def test_accounts_that_offset_each_other_trip_nothing_on_the_desk():
    desk = limited(desk_limits__daily_loss_pct=1, desk_limits__drawdown_pct=1)
    enter(desk, 9000)
    enter(desk, 9000, "sell", "bob", PERP)
    for price in (150, 60, 130):
        desk.bar(price, interval_s=12 * 3600)
    assert trips(desk.events) == []


def test_an_agent_has_its_own_policy_and_pinned_keys_win():
    desk = limited(max_order=500)
    own = {"limits.max_order": 100, "two_key.goal": 0.2, "states.tilt_losses": 1}
    desk.given("policy", agent="ann", set=own)
    desk.given("policy", agent="cy", set={"limits.max_order": None})
    desk.policy(limits__max_order=600)
    desk.fold = restored(desk.fold)
    assert [desk.ask(agent=name, size=900).size for name in ("ann", "bob", "cy")] == [100, 600, 900]
    assert [desk.ask(agent=name, goal=0.5).allowed for name in ("ann", "bob")] == [True, False]
    desk.trade(99), desk.trade(99, "bob")
    assert [desk.agent(name)["state"] for name in ("ann", "bob")] == ["tilted", "bored"]

    pinned = Fold("test", pinned={"limits.max_order": 7}).over(enumerate(desk.facts))
    sizes = {e.size for _, _, events in pinned for e in only(events, "decision") if e.allowed}
    assert sizes == {7}

    desk.given("policy", agent="ann", set={}, unset=["limits.max_order"])
    assert desk.ask(size=900).size == 600
    [rejected] = desk.given("policy", agent="ann", set={"market.rsi": 5})
    assert "whole desk" in rejected.message


def test_an_agents_own_word_is_noticed_or_does_not_count():
    desk = limited(max_leverage=1)

    def reported(kind, **fields):
        return desk.given(kind, agent="ann", self_reported=True, **fields)

    enter(desk, 1000)
    for kind, fields in [
        ("income", {"asset": "USDT", "amount": 5000}),
        ("funding", {"symbol": BTC, "amount": 5000}),
        ("position", {"symbol": BTC, "quantity": 10, "average_price": 1}),
        ("position", {"symbol": BTC, "quantity": 0}),
    ]:
        assert [n.code for n in only(reported(kind, **fields), "notice")] == ["self_reported"]
    assert not only(reported("income", asset="USDT", amount=-5), "notice")

    desk = limited(max_position=1000, confirmed_only=True)
    desk.ask(size=1000)
    assert not only(desk.buy(10, 100, tx="0x1"), "breach")
    assert only(desk.sell(10, 500, self_reported=True), "rejected")
    assert only(reported("income", asset="USDT", amount=5), "rejected")
    assert refusal(desk.ask(size=1)) == "limits.max_position"


@pytest.mark.parametrize(
    ("policy", "state", "allowed"),
    [
        ({}, "bored", True),
        ({"states__cooked_account_pct": 5}, "cooked", True),
        ({"limits__daily_loss_pct": 5}, "cooked", False),
    ],
)
def test_a_liquidation_is_cooked_by_its_share_of_the_account(policy, state, allowed):
    desk = Desk(**policy)
    desk.given("agent", agent="ann", cash=10_000)
    desk.buy("3.3", 60_000, symbol=PERP), desk.sell("3.3", 57_000, symbol=PERP)
    assert (desk.agent()["account"]["equity"], desk.agent()["state"]) == ("100", state)
    assert desk.ask(symbol=PERP, size=10**8).allowed == allowed


def test_a_paper_agent_is_cut_and_keeps_its_room_from_bar_to_bar():
    desk = Desk(limits__max_exposure_pct=4, limits__require_stop=True, veto__enabled=False)
    desk.policy(two_key__enabled=False, paper__stop_loss_pct=50, paper__take_profit_pct=500)
    desk.given("agent", agent="ann", strategy="breakout")
    for hour in range(70):
        desk.now += HOUR
        for symbol in (BTC, ETH):
            desk.tick(100 * 1.002**hour, symbol, interval_s=3600)
    [fill] = desk.all("fill")
    assert round(fill.quantity * fill.price, 6) == Decimal(400)
    assert {d.reason for d in desk.all("decision")} == {"allowed", "limit"}
    assert not desk.all("breach")


def brakes(events):
    found = only(events, "trading_state") + only(events, "limit_state")
    return [(e.by, e.halted) if e.kind == "trading_state" else (e.limit, e.tripped) for e in found]


def void(desk, fact):
    return desk.given("void", ids=[fact.id], reason="a slip")


def test_voiding_a_mistyped_price_undoes_its_trip_and_nothing_else():
    desk = limited(drawdown_pct=10, max_position=9000)
    enter(desk, 5000)
    desk.ask(size=3000)
    tick(desk, 10)
    slip = desk.facts[-1]
    tick(desk, 100)
    refused = desk.ask(symbol=ETH, size=100, price=100)
    assert only(desk.buy(1, 100, symbol=ETH, signal=refused.signal), "breach")
    desk.given("halt", agent="bob", by="me")

    events = void(desk, slip)
    assert brakes(events) == [("a correction", False), ("limits.drawdown_pct", False)]
    assert not only(events, "breach") + only(events, "decision")
    assert brakes(standing(desk.events)) == [("me", True)]
    assert len(only(standing(desk.events), "breach")) == 1  # She was told no, and traded.
    assert desk.ask(size=5000).size == 1000


def test_the_owners_halt_outlives_the_trip_that_it_fell_into():
    desk = limited(drawdown_pct=10)
    enter(desk, 5000)
    tick(desk, 10)
    slip = desk.facts[-1]
    desk.given("halt", agent="ann", by="me")
    assert brakes(void(desk, slip)) == [("me", True), ("limits.drawdown_pct", False)]
    assert refusal(desk.ask(size=1)) == "halted"

    desk.given("resume", agent="ann")
    assert brakes(void(desk, desk.facts[-1])) == [("me", True)]


def test_a_restatement_that_only_moves_the_figures_announces_nothing_again():
    desk = limited(daily_loss_pct=2, drawdown_pct=5)
    desk.given("income", agent="ann", asset="USDT", amount=-1)
    fee = desk.facts[-1]
    asked = desk.ask(size=5000, goal=0.1)
    for kind in ("halt", "resume"):
        desk.given(kind)
        desk.given("override", signal=asked.signal, allow=True, by="me", reason="go")
    desk.buy(60, 100, signal=asked.signal)
    tick(desk, 80)
    events = void(desk, fee)
    assert brakes(events) + only(events, "breach") + only(events, "decision") == []
    assert len(brakes(standing(desk.events))) == 5
