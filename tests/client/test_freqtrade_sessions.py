"""What a freqtrade session sends. Stand-ins play freqtrade; tests/freqtrade runs the real one."""

import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from types import SimpleNamespace

import pandas as pd
import pytest

from hotstove.schemas.jsonl import to_fact
from hotstove_client import Decision, Receipt, Unreachable
from hotstove_client.connection import to_json
from hotstove_client.freqtrade_facts import corrections, order_facts
from hotstove_client.freqtrade_sessions import BacktestSession, Entry, LiveSession

HOUR = timedelta(hours=1)
START = datetime(2024, 1, 1, tzinfo=UTC)
CANDLES = pd.DataFrame(
    {"date": pd.date_range(START, periods=6, freq="h")}
    | dict.fromkeys(("open", "high", "low", "close", "volume"), 100.0)
)
DATA = SimpleNamespace(
    current_whitelist=lambda: ["BTC/USDT"],
    historic_ohlcv=lambda *_: CANDLES,
    ohlcv=lambda *_, copy: CANDLES,
)


class Recorder:
    agent = "bot"
    stalls = 0

    def __init__(self):
        self.facts, self.allowed_size, self.down = [], Decimal(100), False

    def send(self, facts):
        if self.down:
            raise Unreachable("down")
        self.facts += facts

    def report(self, fact, deliver=True):
        to_fact(json.loads(to_json({"time": START, **fact})))  # as the server would read it
        self.facts.append(fact)
        self.stalls += deliver and self.down
        return Receipt("", acknowledged=deliver and not self.down)

    def check(self, pair, side, **signal):
        self.facts.append({"kind": "signal", **signal})
        return Decision(signal["id"], bool(self.allowed_size), "", "", self.allowed_size)

    def flush(self):
        pass

    def state(self):
        return {"agents": {}}

    def timeline(self):
        return [(fact["kind"], (fact["time"] - START) / HOUR) for fact in self.facts]


def trade(**changes):
    spot = {"pair": "BTC/USDT", "exchange": "x", "entry_side": "buy", "exit_side": "sell"}
    held = {"amount": 2.0, "is_open": True, "is_short": False, "select_filled_orders": list}
    plan = {"enter_tag": None, "exit_reason": None, "initial_stop_loss": 98.0, "leverage": 1.0}
    return SimpleNamespace(**spot | held | plan | {"fee_open": 0.001, "fee_close": 0.002} | changes)


def order(side, /, **changes):
    filled = {"order_id": side, "ft_order_side": side, "safe_filled": 2.0, "safe_price": 100.0}
    extras = {"safe_fee_base": 0.0, "funding_fee": None, "order_filled_utc": None}
    return SimpleNamespace(**filled | extras | {"ft_order_tag": None} | changes)


@pytest.fixture
def client():
    return Recorder()


@pytest.fixture
def backtest(client):
    return BacktestSession(client, client, DATA, "x", "1h", HOUR, step=HOUR)


@pytest.fixture
def live(client):
    return LiveSession(client, client, DATA, "x", "1h", HOUR, open_trades=list)


def ask(session, hours, pair="BTC/USDT", stake=100.0, **entry):
    return session.stake_for(Entry(pair, "buy", stake, 100.0, **entry), START + hours * HOUR)


def test_a_backtest_tells_of_a_candle_and_its_exit_only_at_its_end(backtest, client):
    backtest.filled(trade(), order("sell"), START + HOUR)
    ask(backtest, 1, "ETH/USDT")
    ask(backtest, 2, "SOL/USDT")

    assert client.timeline() == [
        ("tick", 1),
        ("signal", 1),
        ("tick", 2),
        ("fill", 2),
        ("signal", 2),
    ]


def test_an_entry_that_would_pass_as_an_exit_waits_until_the_books_are_corrected(live, client):
    live.loop(START)
    client.check = lambda *_, id, **__: Decision(id, True, "", "", None, codes=["flip"])
    client.state = lambda: {"agents": {"bot": {"positions": {"BTC/USDT": {"quantity": "-1"}}}}}
    assert ask(live, 0) == 0
    live.loop(START)
    assert [fact["kind"] for fact in client.facts[-2:]] == ["order_failed", "position"]


def test_an_exit_never_follows_the_next_entry_on_its_pair(backtest, client):
    backtest.filled(trade(), order("sell"), START + HOUR)
    ask(backtest, 1)

    assert client.timeline() == [("tick", 1), ("fill", 1), ("signal", 1)]


def test_the_exits_that_end_a_backtest_are_not_held_back(backtest, client):
    backtest.loop(START + 5 * HOUR)
    backtest.filled(trade(), order("sell"), START + 5 * HOUR)

    assert client.timeline()[-2:] == [("tick", 6), ("fill", 6)]


def test_a_refusal_is_asked_again_under_one_id_until_its_candle_ends(live, client):
    client.allowed_size = Decimal(0)
    assert [ask(live, hours) for hours in (1, 1.5, 2)] == [0] * 3
    client.allowed_size = Decimal(100)
    assert ask(live, 2.5)
    for _ in range(2):
        live.filled(trade(), order("buy"), START + 2.5 * HOUR)

    first, again, second, overridden, fill = client.facts
    assert first == again
    assert second == overridden
    assert first["id"] != second["id"] == fill["signal"]


def test_a_cut_resizes_the_stake_by_its_leverage(live, client):
    assert ask(live, 1, stake=50, leverage=5, min_stake=20) == 20
    assert [fact["size"] for fact in client.facts] == [250]
    assert [live.is_allowed("BTC/USDT", "buy", size) for size in (100, 101)] == [True, False]


def test_a_cut_below_the_exchanges_minimum_is_dropped_and_gives_its_room_back(live, client):
    assert [ask(live, hours, stake=50, leverage=5, min_stake=21) for hours in (1, 1.5)] == [0, 0]

    signal, failed = client.facts
    assert (failed["kind"], failed["signal"]) == ("order_failed", signal["id"])
    assert not live.is_allowed("BTC/USDT", "buy", 100)


def test_an_entry_never_holds_room_twice(live, client):
    ask(live, 1)
    ask(live, 1.1)
    live.filled(trade(), order("buy"), START + 1.1 * HOUR)
    ask(live, 1.2)

    first, failed, second, fill, _ = client.facts
    assert (failed["kind"], failed["signal"]) == ("order_failed", first["id"])
    assert fill["signal"] == second["id"]


def test_a_silent_server_stalls_a_round_of_exits_once(live, client):
    client.down = True
    for name in "abc":
        live.filled(trade(), order("sell", order_id=name), START)

    assert (len(client.facts), client.stalls) == (3, 1)


def test_a_live_bot_refuses_while_the_server_is_away_and_then_catches_up(live, client):
    client.down = True
    live.loop(START + HOUR)
    assert not ask(live, 1)

    client.down = False
    live.loop(START + 2 * HOUR)
    assert ask(live, 2)
    assert client.timeline() == [("tick", 1), ("tick", 2), ("signal", 2)]


def test_a_stopped_short_reports_its_funding_before_the_fill():
    short = trade(entry_side="sell", exit_side="buy", funding_fee_running=-0.3)
    funding, fill = order_facts("bot", short, order("stoploss"), START, closes=True)

    assert (funding["kind"], funding["amount"]) == ("funding", -0.3)
    assert (fill["side"], fill["fee"]) == ("buy", Decimal("0.4"))
    assert (fill["closes"], fill["reason"]) == (True, "stop_loss")


@pytest.mark.parametrize(
    ("tag", "reason"),
    [
        ("roi", "take_profit"),
        ("liquidation", "liquidation"),
        ("too\nlate ", "too late"),
        ("", None),
    ],
)
def test_an_exit_carries_its_reason(tag, reason):
    [fill] = order_facts("bot", trade(), order("sell", ft_order_tag=tag), START, closes=True)

    assert fill["reason"] == reason


def test_only_the_exit_that_ends_the_trade_closes_it(live, backtest, client):
    # Of 4 coins, a live bot has 2 left when it tells of the first sale, and a backtest still 4.
    live.filled(trade(amount=2.0), order("sell"), START)
    live.filled(trade(amount=2.0, is_open=False), order("sell", order_id="last"), START)
    for amount in (4.0, 2.0):
        backtest.filled(trade(amount=amount), order("sell"), START)
    ask(backtest, 1)

    assert [f["closes"] for f in client.facts if f["kind"] == "fill"] == [False, True] * 2


def test_a_stop_at_no_price_is_left_out():
    entry = trade(initial_stop_loss=0.0, leverage=3.0, enter_tag="x" * 255)
    [fill] = order_facts("bot", entry, order("buy"), START, closes=False)

    assert (fill["stop_loss"], fill["leverage"], fill["tags"]) == (None, 3, ["x" * 128])


def test_a_fee_in_the_base_asset_is_reported_in_it():
    [fill] = order_facts("bot", trade(), order("buy", safe_fee_base=0.002), START, closes=False)

    assert (fill["quantity"], fill["fee"], fill["fee_asset"]) == (2, 0.002, "BTC")


def test_corrections_touch_only_the_bots_own_pairs_that_differ():
    ledger = {pair: {"quantity": "1"} for pair in ("BTC/USDT", "ETH/USDT", "XRP/USDT")}
    trades = [
        trade(amount=1.0, is_short=False, open_rate=90),
        trade(pair="SOL/USDT", amount=3.0, is_short=True, open_rate=20),
    ]
    found = corrections("bot", ledger, trades, ["BTC/USDT", "ETH/USDT", "ADA/USDT"])

    assert {fact["symbol"]: fact["quantity"] for fact in found} == {"ETH/USDT": 0, "SOL/USDT": -3}


def test_the_dust_of_an_open_trade_needs_no_correction():
    bought = [order("buy", side="buy", safe_amount_after_fee=39.96)]
    trades = [trade(amount=39.0, open_rate=0.5, select_filled_orders=lambda: bought)]

    assert corrections("bot", {"BTC/USDT": {"quantity": "39.96"}}, trades, []) == []
