"""Orders that rest or are edited hold the room that they need, and no more."""

import random
from contextlib import suppress
from decimal import Decimal as D

import ccxt
import pytest

from hotstove.infra.node import free_port
from hotstove_client.ccxt import OrderRefused, reconcile, reconciler
from support.guarded_account import BTC, PERP, TIMEOUT, settle
from support.loopback import Response
from support.trading_exchange import Rejected

DEEDS = ["market", *2 * ["limit"], "exit", "stop", *2 * ["edit"], "cancel", *2 * ["fill"], "round"]


def position(bot):
    return bot.sim.positions["BTCUSDT", "BOTH"][0]


def test_an_edit_in_hedge_mode_keeps_its_side(account):
    bot, long = account(futures=True), {"positionSide": "LONG"}
    exchange = bot.start()
    exchange.create_market_buy_order(PERP, 10, long)
    leaving = exchange.create_limit_sell_order(PERP, 10, 105, long)
    assert exchange.edit_order(leaving["id"], PERP, "limit", "sell", 10, 101)["price"] == 101
    entry = exchange.create_limit_buy_order(PERP, 1, 100, long)
    exchange.edit_order(entry["id"], PERP, "limit", "buy", 25, 100)
    bot.sim.fill(entry["id"])
    settle(exchange)
    assert bot.used() == 3500
    bot.assert_equal()


def test_a_flag_that_does_not_bind_an_order_makes_no_exit_of_it(account):
    bot, flag = account(futures=True), {"reduceOnly": True}
    exchange = bot.start()
    entry = exchange.create_limit_sell_order(PERP, 1, 100)
    exchange.create_market_buy_order(PERP, 10)
    bot.owner.halt()
    with pytest.raises(OrderRefused):
        exchange.edit_order(entry["id"], PERP, "limit", "sell", 80, 100, flag)
    exchange.create_orders([{"symbol": PERP, "type": "market", "side": "sell", "amount": 80}], flag)
    assert position(bot) == 0


@pytest.mark.parametrize(("is_halted", "used"), [(True, 0), (False, 2000)])
def test_a_resting_exit_goes_without_its_flag_only_as_an_entry(account, is_halted, used):
    bot = account(futures=True)
    sim, exchange, place = bot.sim, bot.start(), bot.sim._place
    exchange.create_market_buy_order(PERP, 20)

    def reject_once(_):
        sim._place = place
        raise Rejected(-5022)  # A post-only order would have crossed.

    sim._place = reject_once
    if is_halted:
        bot.owner.halt()
    order = exchange.create_limit_sell_order(PERP, 20, 100, {"postOnly": True})
    exchange.create_market_sell_order(PERP, 20)
    settle(exchange)
    assert (order["reduceOnly"], bot.used()) == (is_halted, used)


def test_a_sale_that_would_borrow_from_a_cash_account_stops_at_the_holding(account):
    exchange = account(BTC=10).start()
    assert exchange.create_market_sell_order(BTC, 25, {"isLeverage": 1})["filled"] == 10
    with pytest.raises(OrderRefused, match="defaultType"):
        exchange.create_market_sell_order(BTC, 25, {"isLeverage": 1})


def test_an_exit_is_repriced_with_no_amount_while_hotstove_is_down(account):
    bot = account(futures=True)
    exchange = bot.start()
    exchange.create_market_buy_order(PERP, 10)
    order = exchange.create_limit_sell_order(PERP, 10, 105)
    exchange.close()
    exchange = bot.start(url=f"http://127.0.0.1:{free_port()}", timeout_s=0.05)
    edited = exchange.edit_order(order["id"], PERP, "limit", "sell", None, 101)
    assert (edited["price"], edited["amount"]) == (101, 10)


def test_a_ladder_beyond_the_holding_reserves_its_own_size_through_an_exit(account):
    bot = account(futures=True)
    exchange = bot.start()
    for _ in range(2):
        exchange.create_market_buy_order(PERP, 20)
    exchange.create_limit_sell_order(PERP, 40, 100)
    ladder = [exchange.create_limit_sell_order(PERP, 1, 100) for _ in range(4)]
    exchange.create_market_sell_order(PERP, 40)
    settle(exchange)
    assert (bot.used(), [order["reduceOnly"] for order in ladder]) == (400, [False] * 4)


def test_a_trade_by_hand_takes_no_room_from_an_order_that_rests(account):
    bot = account(futures=True)
    exchange = bot.start()
    exchange.create_limit_buy_order(PERP, 20, 100)
    bot.sim.trade("BTCUSDT", "BUY", 20)
    assert exchange.create_market_buy_order(PERP, 20)["filled"] == 10
    settle(exchange)
    bot.assert_equal("unasked")


def test_under_a_halt_an_entry_is_repriced_or_shrunk_but_not_grown_back(account):
    bot = account(futures=True)
    exchange = bot.start()
    id = exchange.create_limit_buy_order(PERP, 10, 90)["id"]
    bot.owner.halt()
    for amount, price in [(11, 80), (10, 90), (10, 80), (5, 90)]:
        assert exchange.edit_order(id, PERP, "limit", "buy", amount, price)["amount"] == amount
    with pytest.raises(OrderRefused):
        exchange.edit_order(id, PERP, "limit", "buy", 10, 90)


def test_a_partly_filled_entry_that_is_grown_reserves_only_its_rest(account):
    bot = account(futures=True)
    exchange = bot.start()
    order = exchange.create_limit_buy_order(PERP, 20, 100)
    bot.sim.fill(order["id"], 15)
    assert exchange.edit_order(order["id"], PERP, "limit", "buy", 22, 100)["amount"] == 22
    settle(exchange)
    assert bot.used() == 2200
    bot.sim.fill(order["id"])
    settle(exchange)
    assert bot.used() == 2200
    bot.assert_equal()


@pytest.mark.parametrize(("amount", "used"), [(10, 1000), (25, 2500)])
@pytest.mark.parametrize("symbol", [BTC, PERP])
def test_an_edit_that_timed_out_keeps_its_room(account, monkeypatch, symbol, amount, used):
    bot = account(futures=symbol == PERP)
    exchange = bot.start()
    order = exchange.create_limit_buy_order(symbol, 10, 100)
    bot.sim.after = dict.fromkeys(["PUT order", "POST cancelReplace"], lambda: TIMEOUT)
    with pytest.raises(ccxt.RequestTimeout):
        exchange.edit_order(order["id"], symbol, "limit", "buy", amount, 100)
    monkeypatch.setattr(reconciler, "GRACE_MS", 0)
    settle(exchange)
    assert bot.used() == used
    bot.sim.fill(max(bot.sim.orders))
    settle(exchange)
    bot.assert_equal()


def test_a_rejected_order_claims_no_trade_of_one_that_timed_out(account):
    bot = account()
    sim, exchange = bot.sim, bot.start()
    sim.after["POST order"] = lambda: sim.orders.popitem() and Response({"code": -2010}, 400)
    with pytest.raises(ccxt.ExchangeError):
        exchange.create_limit_buy_order(BTC, 10, 100)
    sim.after["POST order"] = lambda: TIMEOUT
    with pytest.raises(ccxt.RequestTimeout):
        exchange.create_limit_buy_order(BTC, 10, 100)
    sim.fill(max(sim.orders))
    settle(exchange)
    assert bot.used() == 999
    bot.assert_equal()


def test_trades_of_one_millisecond_are_booked_in_their_order(account):
    bot = account(futures=True)
    sim, exchange = bot.sim, bot.start()
    sim.fill(exchange.create_limit_sell_order(PERP, 10, 100)["id"])
    sim.trade("BTCUSDT", "BUY", 10, 101)
    sim.trades[0]["time"] = sim.trades[1]["time"]
    settle(exchange)
    bot.assert_equal()


def act(bot, exchange, chance):
    """Does one thing that a bot or its exchange might."""
    sim, held = bot.sim, position(bot)
    side, amount = chance.choice(["buy", "sell"]), chance.randint(1, 40)
    resting = [order for order in sim.orders.values() if order["status"] == "NEW"]
    old = chance.choice(resting) if resting else None
    deed = chance.choice(DEEDS)
    if deed in ("market", "limit", "edit") and chance.random() < 0.15:
        sim.after = dict.fromkeys(["POST order", "PUT order"], lambda: TIMEOUT)
    if deed in ("market", "limit"):
        exchange.create_order(PERP, deed, side, amount, 100 if deed == "limit" else None)
    elif deed == "exit" and held:
        exchange.create_order(PERP, "market", "sell" if held > 0 else "buy", float(abs(held)))
        assert position(bot) == 0
    elif deed == "stop" and held:
        sim.trade("BTCUSDT", "SELL" if held > 0 else "BUY", abs(held))
    elif deed == "edit" and old:
        amount += float(old["executedQty"])
        exchange.edit_order(old["orderId"], PERP, "limit", old["side"].lower(), amount, 100)
    elif deed == "cancel" and old:
        exchange.cancel_order(old["orderId"], PERP)
    elif deed == "fill" and old:
        sim.fill(old["orderId"], min(amount, old["origQty"] - old["executedQty"]))
    elif deed == "round":
        reconcile(exchange)


def reach(bot):
    """Gives the largest position that the open orders could still make, after any exit."""
    plain = [o for o in bot.sim.orders.values() if o["status"] == "NEW" and not o["reduceOnly"]]
    return max(
        max(sign * position(bot), 0)
        + sum(o["origQty"] - o["executedQty"] for o in plain if o["side"] == side)
        for side, sign in (("BUY", 1), ("SELL", -1))
    )


@pytest.mark.parametrize("seed", range(2))
def test_no_run_of_orders_passes_a_limit_or_halt_or_strands_room(account, monkeypatch, seed):
    bot, chance = account(futures=True), random.Random(seed)
    loose = {"limits.entries_per_hour": 1000, "limits.cooldown_losses": 1000}
    bot.owner.report({"kind": "policy", "set": loose | {"veto.enabled": False}})
    exchange = bot.start()
    for step in range(60):
        if step == 40:
            bot.owner.halt()
        most = 50 * D("1.02") if step < 40 else reach(bot)
        with suppress(OrderRefused, ccxt.RequestTimeout):
            act(bot, exchange, chance)
        bot.sim.after = {}
        assert reach(bot) <= most
    for id, order in bot.sim.orders.items():
        if order["status"] == "NEW":
            exchange.cancel_order(id, PERP)
    monkeypatch.setattr(reconciler, "GRACE_MS", 0)
    settle(exchange)
    assert bot.used() == abs(position(bot)) * 100
    bot.assert_equal()
