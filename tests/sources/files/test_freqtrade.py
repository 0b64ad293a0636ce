import json
import zipfile
from decimal import Decimal

import pytest

from hotstove.processors.fold import Fold
from hotstove.schemas.times import from_iso
from hotstove.schemas.trading import Outcome
from hotstove.sources.files.staging import stage_files


def trade(opened, closed, profit, **more):
    return {
        "pair": "ETH/USDT",
        "amount": 2,
        "open_date": f"2024-03-14 {opened}:00+00:00",
        "close_date": f"2024-03-14 {closed}:00+00:00",
        "open_rate": 100,
        "close_rate": 110,
        "fee_open": 0.001,
        "fee_close": 0.001,
        "profit_abs": profit,
        **more,
    }


def result(*trades, **more):
    strategy = {"trades": trades, "timeframe": "1h", "sharpe": float("nan"), **more}
    return json.dumps({"strategy": {"Dips": strategy}})


def profits(facts):
    fold = Fold("desk")
    stamped = (fact.model_copy(update={"received": fact.time}) for fact in facts)
    events = [event for at, fact in enumerate(stamped) for event in fold.apply(fact, at)]
    return [event.pnl for event in events if isinstance(event, Outcome) and not event.shadow]


def test_an_exit_is_dated_at_its_candles_end_but_not_after_the_next_entry(folder):
    trades = trade("12:00", "14:00", 19.58), trade("10:00", "12:00", 19.58)
    read = folder.read(result(*trades, trade("15:00", "15:00", 19.58)), "result.json")
    assert [
        (time[11:13], fill.side) for time, fill in zip(read.times, read.facts, strict=True)
    ] == [
        *[("10", "buy"), ("12", "sell"), ("12", "buy")],
        *[("15", "sell"), ("15", "buy"), ("16", "sell")],
    ]
    assert {fill.agent for fill in read.facts} == {"Dips"}
    assert profits(read.facts) == [Decimal("19.58")] * 3


def test_the_detail_timeframe_is_the_candle(folder):
    read = folder.read(result(trade("10:00", "12:05", 19.58), timeframe_detail="5m"), "result.json")
    assert read.times[-1] == "2024-03-14T12:10:00Z"


def test_a_draw_stays_a_draw_through_float_noise(folder):
    draw = trade("10:00", "12:00", 0.0, amount=0.7312345678912, close_rate=100.20020020020021)
    assert profits(folder.read(result(draw), "result.json").facts) == [0]


def test_a_short_with_funding(folder):
    short = trade("10:00", "12:00", -20.92, pair="ETH/USDT:USDT", is_short=True, funding_fees=-0.5)
    read = folder.read(result(short), "result.json")
    assert [fact.kind for fact in read.facts] == ["fill", "funding", "fill"]
    assert read.facts[0].side == "sell"
    assert (profits(read.facts), read.warnings) == ([Decimal("-20.92")], "")


def test_an_adjusted_position_gives_a_fill_for_each_order(folder):
    orders = [
        {
            "amount": amount,
            "safe_price": price,
            "ft_is_entry": is_entry,
            "order_filled_timestamp": from_iso(f"2024-03-14T{hour}:00") // 1000,
        }
        for hour, is_entry, amount, price in [
            (10, True, 1, 100),
            (11, True, 1, 80),
            (13, False, 2, 110),
        ]
    ]
    read = folder.read(result(trade("10:00", "13:00", 39.6, orders=orders)), "result.json")
    assert [fill.price for fill in read.facts] == [100, 80, 110]
    assert profits(read.facts) == [Decimal("39.6")]


def test_a_profit_that_the_prices_do_not_give_is_told_and_not_taken(folder):
    read = folder.read(result(trade("10:00", "12:00", 50)), "result.json")
    assert "trade 1: its prices and fees do not add up" in read.warnings
    assert profits(read.facts) == [Decimal("19.58")]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [({"amount": None}, "amount"), ({"close_date": "2024-03-13 00:00:00"}, "a later exit")],
)
def test_a_bad_trade_is_named(folder, bad, cause):
    content = result(trade("10:00", "11:00", 19.58), trade("12:00", "13:00", 19.58, **bad))
    refusal = folder.refusal(content, "result.json")
    assert "trade 2: " in refusal
    assert cause in refusal


def test_of_a_zip_only_the_result_is_read(tmp_path):
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        archive.writestr("run.json", result(trade("10:00", "12:00", 19.58)))
        archive.writestr("run_config.json", '{"strategy": "Dips"}')
        archive.writestr("run_Dips.json", '{"params": {}}')
        archive.writestr("run_market_change.feather", "ARROW1")
        archive.writestr("run_signals.pkl", b"\x80\x04 damaged, so loading it would fail")
    with stage_files([tmp_path / "run.zip"]) as staged:
        assert [file.path for file in staged.files] == [f"{tmp_path}/run.zip:run.json"]
        assert (len(staged), staged.warnings) == (2, [])


def test_the_fills_carry_the_plan_and_the_reason(folder):
    plan = {"enter_tag": "dip ", "leverage": 3.0, "initial_stop_loss_abs": 95.5}
    older = {"buy_tag": "", "sell_reason": "liquidation", "initial_stop_loss_abs": 0.0}
    trades = (
        trade("10:00", "11:00", 19.58, **plan, exit_reason="roi"),
        trade("12:00", "13:00", 19.58, **older),
    )
    facts = folder.read(result(*trades), "result.json").facts

    assert [(f.tags, f.leverage, f.stop_loss, f.closes, f.reason) for f in facts] == [
        (["dip"], 3, 95.5, None, None),
        (None, None, None, True, "take_profit"),
        (None, None, None, None, None),
        (None, None, None, True, "liquidation"),
    ]


def test_trades_that_overlap_do_not_write_each_other_off(folder):
    spans = ("10:00", "15:00"), ("11:00", "12:00"), ("13:00", "16:00")
    read = folder.read(result(*(trade(*span, 19.58) for span in spans)), "result.json")

    assert profits(read.facts) == [3 * Decimal("19.58")]
