"""Real ccxt trades on a simulated exchange, and a real server keeps the books."""

import asyncio
import atexit
import runpy
import socket
import sys
import threading
import time
from decimal import Decimal as D
from pathlib import Path

import ccxt
import ccxt.pro
import httpx
import pytest

from hotstove.infra.node import free_port
from hotstove_client import Client
from hotstove_client.ccxt import OrderRefused, reconcile, reconciler, unchecked
from hotstove_client.ccxt.markets import Market
from hotstove_client.ccxt.orders import Request
from hotstove_client.ccxt.venue import Venue
from support.cli import eventually
from support.guarded_account import BTC, PERP, TIMEOUT, Account, settle
from support.loopback import Response
from support.server import serving
from support.trading_exchange import KEY, SECRET


def spot_session(bot):
    sim, exchange = bot.sim, bot.start()
    assert exchange.createMarketBuyOrder(BTC, 40)["filled"] == 25
    resting = exchange.create_limit_buy_order(BTC, 40, 90)
    assert resting["amount"] == 27.777
    sim.fill(resting["id"], 10)
    exchange.close()

    sim.fill(resting["id"], 5)
    sim.prices["BTCUSDT"], sim.pays_in_bnb = D(104), True
    sim.trade("ETHUSDT", "SELL", 4)
    exchange = bot.start()
    exchange.cancel_order(resting["id"], BTC)
    exchange.create_market_sell_order(BTC, 30)
    settle(exchange)
    assert bot.held() == {f"{k}/USDT": v for k, v in sim.balances.items() if k != "USDT"}
    assert bot.used() == sim.balances["BTC"] * 104
    bot.assert_equal()


def test_spot_books_equal_the_exchange_across_a_restart(account):
    spot_session(account(ETH=10, BNB=2))


def test_the_same_on_kafka(kafka, topic_prefix, tmp_path):
    with (
        serving(tmp_path, kafka=kafka, kafka_prefix=topic_prefix) as server,
        Account(server, tmp_path, ETH=10, BNB=2) as bot,
    ):
        spot_session(bot)


def test_every_way_to_enter_is_checked_or_refused(account):
    bot = account(futures=True)
    exchange = bot.start()
    old = exchange.create_order(PERP, "limit", "buy", 1, 90)
    bot.owner.halt()
    order = {"symbol": PERP, "type": "limit", "side": "buy", "amount": 1, "price": 90}
    raw = {"symbol": "BTCUSDT", "side": "BUY", "type": "MARKET", "quantity": 1}
    for attempt in (
        lambda: exchange.createOrder(**order),
        lambda: exchange.create_market_sell_order(PERP, 1),
        lambda: exchange.create_post_only_order(**order),
        lambda: exchange.createStopMarketOrder(PERP, "buy", 1, 110),
        lambda: exchange.create_trigger_order(PERP, "market", "buy", 1, None, 110),
        lambda: exchange.create_market_order_with_cost(PERP, "buy", 100),
        lambda: exchange.create_orders([order, order]),
        lambda: exchange.editOrder(old["id"], **order | {"amount": 2}),
        lambda: exchange.edit_contract_order(old["id"], **order | {"amount": 2}),
        lambda: exchange.create_convert_trade("1", "USDT", "BTC", 100),
        lambda: exchange.fapiPrivatePostOrder(raw),
        lambda: exchange.request("order", "fapiPrivate", "POST", raw),
    ):
        with pytest.raises(OrderRefused):
            attempt()
    assert [order["origQty"] for order in bot.sim.orders.values()] == [1]
    assert exchange.edit_order(old["id"], **order | {"price": 89})["price"] == 89

    bot.owner.resume()
    with pytest.raises(OrderRefused, match="quantity"):
        exchange.create_order(**order, params={"quantity": 500})
    exchange.set_leverage(10, PERP)
    with pytest.raises(OrderRefused, match="leverage"):
        exchange.create_order(**order)
    exchange.cancel_order(old["id"], PERP)
    reconcile(exchange)
    with unchecked(exchange):
        exchange.fapiPrivatePostOrder(raw)
    settle(exchange)
    bot.assert_equal("unasked")


def test_a_batch_keeps_its_exits_and_a_cut_under_the_minimum_is_refused(account):
    bot = account(futures=True)
    exchange = bot.start()
    exchange.create_market_buy_order(PERP, 2)
    bot.owner.report({"kind": "policy", "set": {"limits.max_position": 204}})
    with pytest.raises(ccxt.InvalidOrder, match="minimum"):
        exchange.create_market_buy_order(PERP, 2)
    orders = [{"symbol": PERP, "type": "market", "side": s, "amount": 1} for s in ("buy", "sell")]
    assert [each["status"] for each in exchange.create_orders(orders)] == ["rejected", "closed"]
    settle(exchange)
    assert (bot.held(), bot.used()) == ({PERP: 1}, 100)
    bot.assert_equal()


def test_exits_pass_while_hotstove_is_down(account):
    bot = account(futures=True)
    exchange = bot.start()
    exchange.create_market_buy_order(PERP, 5)
    exchange.close()

    exchange = bot.start(url=f"http://127.0.0.1:{free_port()}", timeout_s=0.05)
    with pytest.raises(OrderRefused, match="without a decision"):
        exchange.create_market_buy_order(PERP, 1)
    assert exchange.create_stop_loss_order(PERP, "market", "sell", 5, None, 90)["reduceOnly"]
    assert exchange.create_market_sell_order(PERP, 2)["reduceOnly"]
    assert exchange.create_market_sell_order(PERP, 10)["filled"] == 3  # A flip only closes.
    bot.sim.trade("ETHUSDT", "SELL", 7)
    assert exchange.create_market_buy_order("ETH/USDT:USDT", 7)["filled"] == 7
    exchange.close()

    settle(bot.start())
    assert bot.held() == {}
    bot.assert_equal("unasked")


def test_an_entry_after_a_stop_that_was_not_seen_is_checked(account):
    bot = account(futures=True)
    exchange = bot.start()
    exchange.create_market_buy_order(PERP, 5)
    reconcile(exchange)
    bot.sim.trade("BTCUSDT", "SELL", 5, 95)
    assert not exchange.create_market_sell_order(PERP, 3)["reduceOnly"]
    settle(exchange)
    assert bot.held() == {PERP: -3}
    bot.assert_equal()


def test_funding_hedge_mode_and_a_liquidation(account):
    bot = account(futures=True)
    sim = bot.sim
    sim.positions["ETHUSDT", "LONG"] = D(20), D(10)
    exchange = bot.start()
    exchange.create_market_buy_order(PERP, 5, {"positionSide": "LONG"})
    exchange.create_market_sell_order(PERP, 3, {"hedged": True})
    sim.pay_funding("BTCUSDT", "-0.3")
    sim.pay_funding("ETHUSDT", "0.02")
    sim.prices["BTCUSDT"] = D(110)
    sim.trade("BTCUSDT", "BUY", 3, position_side="SHORT")
    settle(exchange)
    assert bot.held() == {f"{PERP} long": 5, "ETH/USDT:USDT long": 20}
    bot.assert_equal()


def test_failures_give_room_back_a_timeout_loses_no_fill_and_no_secret_leaves(account, monkeypatch):
    bot = account()
    sim, exchange = bot.sim, bot.start()
    sent, send = [], httpx.Client.send

    def noted(http, request, **options):
        sent.append(f"{request.url} {request.headers.raw} {request.content}")
        return send(http, request, **options)

    monkeypatch.setattr(httpx.Client, "send", noted)
    sim.after["POST order"] = lambda: TIMEOUT
    with pytest.raises(ccxt.RequestTimeout):
        exchange.create_market_buy_order(BTC, 10, {"hotstove": {"tags": ["dip"]}})
    sim.after["POST order"] = lambda: TIMEOUT
    with pytest.raises(ccxt.RequestTimeout):
        exchange.create_limit_buy_order(BTC, 10, 50)
    sim.after["POST order"] = lambda: (
        sim.orders.popitem() and Response({"code": -2010, "msg": KEY}, 400)
    )
    with pytest.raises(ccxt.ExchangeError):
        exchange.create_limit_buy_order(BTC, 10, 60)
    monkeypatch.setattr(reconciler, "GRACE_MS", 0)
    settle(exchange)
    assert bot.used() == 999 + 500
    sim.orders[max(sim.orders)]["status"] = "EXPIRED"
    exchange.create_market_sell_order(BTC, 9.99)
    settle(exchange)
    assert (bot.used(), bot.events("outcome")[0]["tags"]) == (0, ["dip"])
    bot.assert_equal()

    stored = b"".join(file.read_bytes() for file in bot.folder.glob("out*"))
    assert b"order_failed" in stored and "order_failed" in "".join(sent)
    signatures = {request.query.get("signature", SECRET) for request in sim.seen}
    stored += "".join(sent).encode()
    assert [
        word for word in {KEY, SECRET, "signature", *signatures} if word.encode() in stored
    ] == []


def test_an_order_that_rests_keeps_its_room_and_an_edit_takes_it_over(account, monkeypatch):
    bot = account()
    exchange, reported = bot.start(), []
    report = Client.report
    monkeypatch.setattr(Client, "report", lambda c, f, **k: reported.append(f) or report(c, f, **k))
    order = exchange.create_limit_buy_order(BTC, 10, 90)
    order = exchange.edit_order(order["id"], BTC, "limit", "buy", 10, 89)
    reconcile(exchange)
    assert (bot.used(), [fact["kind"] for fact in reported]) == (900, ["open_orders"])
    order = exchange.edit_order(order["id"], BTC, "limit", "buy", 100, 80)
    reconcile(exchange)
    assert (order["amount"], bot.used()) == (31.25, 2500)
    bot.sim.fill(order["id"])
    settle(exchange)
    bot.assert_equal()


def test_a_difference_is_told_once_and_a_race_is_none(account):
    bot = account(BTC=10)
    sim, exchange = bot.sim, bot.start()
    reconcile(exchange)
    for _ in range(3):
        sim.after["GET myTrades"] = lambda: sim.trade("BTCUSDT", "SELL", 1)
        reconcile(exchange)
    assert bot.alarms() == []
    sim.balances["BTC"] -= 3
    sim.balances["USDT"] -= 500
    settle(exchange)
    exchange.close()
    settle(bot.start())
    assert bot.discrepancies() == [
        "alice's position in BTC/USDT is 4 on binance, where the books come to 7",
        "alice's balance of USDT is 9799.7 on binance, where the books come to 10299.7",
    ]
    assert bot.held() == {BTC: 4}


def test_a_liquidation_that_lists_no_trade_is_corrected_and_its_fee_is_told(account):
    bot = account(futures=True)
    sim, exchange = bot.sim, bot.start()
    exchange.create_market_buy_order(PERP, 10)
    reconcile(exchange)
    sim.prices["BTCUSDT"] = D(90)
    sim.trade("BTCUSDT", "SELL", 10)
    sim.trades.pop()
    sim.balances["USDT"] -= 20
    settle(exchange)
    settle(exchange)
    assert bot.discrepancies() == [
        f"alice's position in {PERP} is 0 on binanceusdm, where the books come to 10",
        "alice's balance of USDT is 9878.1 on binanceusdm, where the books come to 9899",
    ]
    assert (bot.held(), bot.books()["account"]["equity"]) == ({}, "9899")


@pytest.mark.parametrize("how", ["liquidated", "listed late", "journal lost"])
@pytest.mark.parametrize("gone", [6, 10])
def test_what_only_the_books_hold_passes_no_entry_as_a_flip(account, how, gone):
    bot = account(futures=True)
    sim, exchange = bot.sim, bot.start()
    exchange.create_market_buy_order(PERP, 10)
    reconcile(exchange)
    if how == "listed late":
        exchange.create_market_sell_order(PERP, gone)
    else:
        sim.trade("BTCUSDT", "SELL", gone)
    sim.trades.pop()
    if how == "journal lost":
        exchange.close()
        exchange = bot.start(outbox=bot.folder / "another")
    assert exchange.create_market_sell_order(PERP, 40)["filled"] == 10 - gone + 25


def test_orders_of_one_batch_do_not_each_close_the_same_position(account):
    bot = account(futures=True)
    exchange = bot.start()
    exchange.create_market_buy_order(PERP, 10)
    sale = {"symbol": PERP, "type": "market", "side": "sell"}
    exchange.create_orders([sale | {"amount": amount} for amount in (10, 35)])
    settle(exchange)
    assert (bot.held(), bot.used()) == ({PERP: -25}, 2500)
    bot.assert_equal()


def test_a_partly_filled_exit_is_repriced_whole_under_a_halt(account):
    bot = account(futures=True)
    exchange = bot.start()
    exchange.create_market_buy_order(PERP, 10)
    order = exchange.create_limit_sell_order(PERP, 10, 105)
    bot.sim.fill(order["id"], 6)
    reconcile(exchange)
    bot.owner.halt()
    for amount in (10, 30):
        assert exchange.edit_order(order["id"], PERP, "limit", "sell", amount, 101)["amount"] == 10


def test_an_edit_grows_neither_an_entry_as_an_exit_nor_an_exit_into_an_entry(account):
    bot = account(futures=True)
    exchange = bot.start()
    entry = exchange.create_limit_sell_order(PERP, 1, 110)
    exchange.create_market_buy_order(PERP, 20)
    leaving = exchange.create_limit_sell_order(PERP, 19, 105)
    bot.sim.fill(leaving["id"], 15)
    reconcile(exchange)
    assert exchange.edit_order(leaving["id"], PERP, "limit", "sell", 40, 105)["amount"] == 20
    exchange.cancel_order(leaving["id"], PERP)
    bot.owner.halt()
    with pytest.raises(OrderRefused):
        exchange.edit_order(entry["id"], PERP, "limit", "sell", 5, 110)


def test_a_flip_that_rests_is_judged_whole_and_no_edit_adds_the_holding_back(account):
    bot = account(futures=True)
    exchange = bot.start()
    exchange.create_market_buy_order(PERP, 10)
    flip = exchange.create_limit_sell_order(PERP, 35, 100)
    assert flip["amount"] == 25
    exchange.create_market_sell_order(PERP, 10)
    bot.owner.halt()
    with pytest.raises(OrderRefused):
        exchange.edit_order(flip["id"], PERP, "limit", "sell", 35, 100)


def test_an_exit_during_the_check_of_a_flip_cuts_that_flip(account, monkeypatch):
    bot = account(futures=True)
    exchange, check = bot.start(), Client.check
    exchange.create_market_buy_order(PERP, 10)

    def overtaken(*arguments, **plan):
        decision = check(*arguments, **plan)
        exchange.create_market_sell_order(PERP, 10)
        return decision

    with monkeypatch.context() as patch:
        patch.setattr(Client, "check", overtaken)
        assert exchange.create_market_sell_order(PERP, 35)["filled"] == 25
    settle(exchange)
    assert bot.used() == 2500


@pytest.mark.parametrize(
    ("params", "leaves", "cannot_open"),
    [
        ({"marginMode": "cash"}, False, True),
        ({"margin": True}, True, True),
        ({"tdMode": "cross"}, False, False),
        ({"isLeverage": 1}, False, False),
    ],
)
def test_the_ways_to_ask_for_spot_margin(account, params, leaves, cannot_open):
    (exchange := account().start()).load_markets()
    sale = {"symbol": BTC, "side": "sell", "params": params}
    request = Request.of(Venue(exchange), "create_order", sale, {})
    assert (request.leaves_the_account, request.cannot_open) == (leaves, cannot_open)


def test_spot_margin_is_followed_or_refused_and_a_halt_lets_no_coin_be_sold_twice(account):
    bot = account(BTC=10)
    exchange = bot.start()
    reconcile(exchange)
    for side in ("buy", "sell"):
        with pytest.raises(OrderRefused, match="defaultType"):
            exchange.create_order(BTC, "market", side, 5, None, {"marginMode": "cross"})
    exchange.options["defaultMarginMode"] = "cross"
    bot.owner.halt()
    assert exchange.create_limit_sell_order(BTC, 10, 105)["amount"] == 10
    with pytest.raises(OrderRefused):
        exchange.create_limit_sell_order(BTC, 10, 105)


def test_an_entry_that_the_bot_calls_an_exit_opens_nothing(account):
    exchange = account(futures=True).start()
    with pytest.raises(OrderRefused, match="no such position"):
        exchange.create_market_sell_order(PERP, 35, {"hotstove": {"intent": "exit"}})


def test_books_that_start_with_more_than_the_account_has_are_told(account):
    bot = account()
    bot.sim.balances["USDT"] = D(1000)
    settle(bot.start())
    assert bot.discrepancies() == [
        "alice's equity is 1000 on binance, where the books come to 10000"
    ]


def test_pages_of_trades_and_a_coin_bought_by_hand(account):
    bot = account(BTC=10)
    exchange = bot.start()
    exchange.features["spot"]["fetchMyTrades"]["limit"] = 3
    reconcile(exchange)
    for number in range(8):
        bot.sim.trade("BTCUSDT", "SELL", 1)
        bot.sim.trades[-1]["time"] += number
    bot.sim.trade("ETHUSDT", "BUY", 10)
    settle(exchange)
    assert bot.held() == {BTC: 2, "ETH/USDT": D("9.99")}
    bot.assert_equal("unasked")


def test_an_async_exchange_is_followed_in_the_background(account):
    bot = account(futures=True)

    async def trade():
        async with bot.start(ccxt.pro, interval_s=0.2) as exchange:
            buys = [exchange.createMarketBuyOrder(PERP, 20) for _ in range(3)]
            assert sorted(o["filled"] for o in await asyncio.gather(*buys)) == [10, 20, 20]
            with pytest.raises(OrderRefused):
                await exchange.create_limit_buy_order_ws(PERP, 1, 90)
            bot.sim.trade("BTCUSDT", "SELL", 50, 99)
            await asyncio.to_thread(eventually, lambda: bot.books()["outcomes"])
            await reconcile(exchange)

    asyncio.run(trade())
    bot.assert_equal()


@pytest.mark.parametrize(
    ("symbol", "terms", "notional", "multiplier", "quantity"),
    [
        (PERP, {"inverse": False, "settle": "USDT", "contractSize": 0.01}, 3000, 1, D("0.03")),
        ("BTC/USD:BTC", {"inverse": True, "settle": "BTC", "contractSize": 100}, 300, 100, 3),
    ],
)
def test_contracts_of_other_sizes(symbol, terms, notional, multiplier, quantity):
    okx = ccxt.okx()
    named = {"symbol": symbol, "id": "X", "base": "BTC", "quote": symbol[4:].partition(":")[0]}
    kind = {"type": "swap", "spot": False, "option": False, "precision": {"amount": 1}}
    okx.set_markets([okx.safe_market_structure(named | kind | terms)])
    market = Market.of(okx, symbol)
    assert market.notional(D(3), D(100_000)) == notional
    assert (market.instrument()["multiplier"], 3 * market.unit) == (multiplier, quantity)


def test_inverse_contracts(account):
    bot, symbol = account(inverse=True), "BTC/USD:BTC"
    sim, exchange = bot.sim, bot.start()
    reconcile(exchange)
    assert exchange.create_market_buy_order(symbol, 40_000)["filled"] == 25_000  # 2,500 BTC
    sim.pay_funding("BTCUSD_PERP", "-0.3")
    sim.prices["BTCUSD_PERP"] = D(102)
    sim.trade("BTCUSD_PERP", "SELL", 5000)
    settle(exchange)
    assert bot.held() == {symbol: 20_000}
    bot.assert_equal()
    assert exchange.create_market_sell_order(symbol, 21_000)["filled"] == 21_000
    settle(exchange)
    bot.assert_equal()
    sim.balances["BTC"] -= 5
    settle(exchange)
    assert [told[:22] for told in bot.discrepancies()] == ["alice's balance of BTC"]


@pytest.mark.parametrize("symbol", [BTC, PERP])
def test_a_fee_in_a_coin_that_is_no_position_is_booked_at_its_worth(account, symbol):
    bot = account(futures=symbol == PERP, BNB="0.05")
    bot.sim.pays_in_bnb = True
    bot.owner.report({"kind": "agent", "agent": "bob"})  # So the books get no price.
    exchange = bot.start()
    exchange.create_market_buy_order(symbol, 20)
    settle(exchange)
    assert bot.sim.balances["BNB"] == D("0.01")
    bot.assert_equal()


def test_a_crash_between_journal_and_outbox_doubles_no_fill(account, monkeypatch):
    bot = account()
    exchange, report = bot.start(), Client.report
    exchange.create_market_buy_order(BTC, 20)
    with monkeypatch.context() as dying, pytest.raises(SystemExit):
        dying.setattr(
            Client,
            "report",
            lambda c, f, **k: report(c, f, **k) and f["kind"] == "fill" and sys.exit(),
        )
        reconcile(exchange)
    exchange._hotstove._is_closed = True
    exchange._hotstove._journal.close()
    settle(bot.start())
    assert bot.held() == {BTC: D("19.98")}
    bot.assert_equal()


def test_a_delisted_coin_and_a_second_agent_stop_nothing(account, caplog):
    bot = account(ETH=1)
    bot.sim.prices["ETHUSDT"], bot.sim.balances["USDT"] = D(0), D(10_010)
    bot.owner.report({"kind": "agent", "agent": "bob"})
    exchange = bot.start()
    assert exchange.create_market_buy_order(BTC, 40)["filled"] == 25
    settle(exchange)
    bot.assert_equal()
    assert caplog.text.count("token issue --feed") == 1


def test_an_order_past_the_first_page_of_open_orders_keeps_its_room(account, monkeypatch):
    bot = account()
    exchange = bot.start()
    exchange.create_limit_buy_order(BTC, 10, 90)
    monkeypatch.setattr(reconciler, "GRACE_MS", 0)
    bot.sim.after["GET openOrders"] = lambda: Response(b"[]")
    reconcile(exchange)
    assert bot.used() == 900


def test_a_bot_that_never_closes_reports_its_last_fill_and_logs_no_secret(
    account, monkeypatch, caplog
):
    bot, at_exit = account(), []
    monkeypatch.setattr(atexit, "register", at_exit.append)
    exchange = bot.start()
    exchange.create_market_buy_order(BTC, 1)
    at_exit[-1]()
    assert bot.held() == {BTC: D("0.999")}

    exchange = bot.start()
    exchange.create_market_sell_order(BTC, 0.5)
    exchange.handle_errors = lambda *answer: {}[answer[2]]  # It raises with the signed URL.
    exchange.close()
    assert "KeyError" in caplog.text and "signature" not in caplog.text


def test_a_flip_closes_at_once_while_hotstove_hangs(account, monkeypatch):
    bot = account(futures=True)
    exchange = bot.start()
    exchange.create_market_buy_order(PERP, 5)
    exchange.close()
    monkeypatch.setattr("hotstove_client.ccxt.gate.EXIT_S", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        exchange = bot.start(url=f"http://127.0.0.1:{silent.getsockname()[1]}", timeout_s=60)
        began = time.monotonic()
        assert exchange.create_market_sell_order(PERP, 10)["filled"] == 5
        assert time.monotonic() - began < 30


def test_an_exit_waits_for_no_request_of_the_guard(account, monkeypatch):
    bot = account(BTC=10)
    exchange, asked, sold = bot.start(paced=True), threading.Event(), threading.Event()
    exchange.rateLimit = 1
    reconcile(exchange)
    monkeypatch.setattr("hotstove_client.ccxt.pacing._TURN_S", 60)
    exchange.timeout, was_overtaken = 60_000, []
    bot.sim.after["GET myTrades"] = lambda: asked.set() or was_overtaken.append(sold.wait(20))
    (reading := threading.Thread(target=reconcile, args=[exchange])).start()
    asked.wait(20)
    exchange.create_market_sell_order(BTC, 1)
    sold.set()
    reading.join()
    assert was_overtaken == [True]


def test_an_async_exit_does_not_wait_out_the_weight_of_the_guard(account):
    bot = account(BTC=10)
    exchange, spent = bot.start(ccxt.pro, paced=True), threading.Event()

    def weigh(api, method, path, params, config):
        if path == "myTrades" and not spent.is_set():
            spent.set()
            return 10_000  # 500 s
        return 0

    exchange.calculate_rate_limiter_cost = weigh

    async def trade():
        reading = asyncio.ensure_future(reconcile(exchange))
        await asyncio.to_thread(spent.wait, 20)
        await asyncio.wait_for(exchange.create_market_sell_order(BTC, 1), 20)
        exchange.throttler.config["tokens"] = 0
        await reading
        await exchange.close()

    asyncio.run(trade())
    assert len(bot.sim.trades) == 1


def test_the_example(account, monkeypatch, capsys):
    bot = account()
    for name, value in bot.options.items():
        monkeypatch.setenv(f"HOTSTOVE_{name.upper()}", str(value))
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "ccxt_bot.py")
    example["trade"](bot.sim.connect(ccxt))
    assert (capsys.readouterr().out, bot.held()) == ("bought 25.0 BTC\n", {BTC: D("12.475")})
    assert sum(request.path.endswith("exchangeInfo") for request in bot.sim.seen) == 1
    bot.assert_equal()
