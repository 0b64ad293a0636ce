from decimal import Decimal

import pytest

NOON = "2024-03-14 12:00:00"
PLAIN = "time,symbol,side,quantity,price,fee\n"


def fields(fill):
    return (
        fill.symbol,
        fill.side,
        str(fill.quantity),
        str(fill.price),
        str(fill.fee),
        fill.fee_asset,
    )


LAYOUTS = {
    "units in cells": (
        f"Date(UTC),Pair,Side,Price,Executed,Amount,Fee\n{NOON},1INCHUSDT,BUY,2,101INCH,20USDT,0.011INCH",
        ("1INCH/USDT", "buy", "10", "2", "0.01", "1INCH"),
    ),
    "units and no header": (
        f'{NOON},ETHUSDT,SELL,"2,000.5",2ETH,"4,001USDT",0.004BNB',
        ("ETH/USDT", "sell", "2", "2000.5", "0.004", "BNB"),
    ),
    "amount as quantity": (
        f"Date;Market;Type;Price;Amount;Total;Fee;Fee Coin\n{NOON};XXBTZEUR;buy;100;0,5;50;0,1;xbt",
        ("BTC/EUR", "buy", "0.5", "100", "0.1", "BTC"),
    ),
    "direction": (
        f"time,coin,dir,px,sz,ntl,fee\n{NOON},SOL,Close Short,150,2,300,0.1",
        ("SOL", "buy", "2", "150", "0.1", None),
    ),
    "signed quantity": (
        f"date,pair,amount,price,fee\n{NOON},ETH/USD,-2,3000,1.5",
        ("ETH/USD", "sell", "2", "3000", "1.5", None),
    ),
    "asset and currency": (
        "Timestamp,Transaction Type,Asset,Quantity Transacted,Price Currency,Price at Transaction,"
        f"Fees and/or Spread\n{NOON} UTC,Advanced Trade Buy,ETH,2,EUR,€3000.00,€9.00",
        ("ETH/EUR", "buy", "2", "3000", "9", None),
    ),
    "orders": (
        "Time,Pair,Type,Side,Price,Amount,Filled,Average Price,Status\n"
        f"{NOON},ETHUSDT,LIMIT,BUY,3000,5,0,0,CANCELED\n{NOON},ETHUSDT,LIMIT,BUY,3000,5,2,2990,CANCELED",
        ("ETH/USDT", "buy", "2", "2990", "0", None),
    ),
    "fee in the asset received": (
        "Spot Pairs,Direction,Filled Value,Filled Price,Filled Quantity,Fees,Timestamp (UTC)\n"
        "ETHUSDT,BUY,6000,3000,2,0.002,12:00 2024-03-14",
        ("ETH/USDT", "buy", "2", "3000", "0.002", "ETH"),
    ),
    "pair in the cells' units": (
        "Type,Datetime,Amount,Value,Rate,Fee,Sub Type\nDeposit,2024-03-13,900 USD,,,,\n"
        f"Market,{NOON},0.5 ETH,900 USD,1800 USD,2 USD,Buy",
        ("ETH/USD", "buy", "0.5", "1800", "2", "USD"),
    ),
    "pair in columns of units": (
        "Subtype,Datetime,Amount,Amount currency,Rate,Rate currency,Fee,Fee currency\n"
        f"Sell,{NOON},0.5,ETH,1800,EUR,2,EUR",
        ("ETH/EUR", "sell", "0.5", "1800", "2", "EUR"),
    ),
    "placed long before it filled": (
        "Symbol,Side,Qty,Fill Price,Status,Placing Time,Closing Time\n"
        f"BINANCE:ETHUSDT,Buy,2,3000,Filled,2024-03-01 09:00:00,{NOON}",
        ("ETH/USDT", "buy", "2", "3000", "0", None),
    ),
    "side as true or false": (
        '[{"symbol": "ETHUSDT", "price": "3000", "qty": "2", "commission": "6", '
        '"time": 1710417600000, "isBuyer": false}]',
        ("ETH/USDT", "sell", "2", "3000", "6", None),
    ),
    "translated headings": (
        f"time/时间,pair,side/方向,Deal amount,Deal price,fee\n{NOON},ETH/USDT,buy,2,3000,6\n"
        f"{NOON},GRT/USDT,Learning Reward,3,0.3,0",
        ("ETH/USDT", "buy", "2", "3000", "6", None),
    ),
    "ccxt": (
        '[{"timestamp": 1710417600000, "symbol": "ETH/USDT", "side": "sell", "price": 3000.1, '
        '"amount": 1e-07, "fee": {"cost": 0.3, "currency": "USDT"}}]',
        ("ETH/USDT", "sell", "1E-7", "3000.1", "0.3", "USDT"),
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_of_fills(folder, layout):
    content, expected = LAYOUTS[layout]
    read = folder.read(content, "export.csv", agent="ann")
    assert [fields(fill) for fill in read.facts] == [expected]
    assert (read.times, read.facts[0].agent) == (["2024-03-14T12:00:00Z"], "ann")


def test_amounts_keep_every_digit(folder):
    quantity = "123456789012.123456789012345678"
    (fill,) = folder.read(f"{PLAIN}{NOON},PEPEUSDT,buy,{quantity},0.00000001,0").facts
    assert fill.quantity == Decimal(quantity)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{PLAIN}{NOON},BTCUSDT,Long,1,100,0", "line 2: side: 'Long' is neither buy nor sell"),
        (f"{PLAIN}{NOON},BTCUSDT,buy,-1,100,0", "a buy has a negative quantity"),
        (f"{PLAIN}{NOON},BTCUSDT,buy,0,100,0", "quantity"),
        (f"{PLAIN}{NOON},BTCUSDT,buy,100USDT,100,0", "the quantity is in 'USDT'"),
        (f"{PLAIN}{NOON},,buy,1,100,0\n{NOON},BTCUSDT,buy,1,100,0", "the symbol is missing"),
        (f"time,side,size,price,total,fee\n{NOON},buy,10,100,10,0", "is 1000, but 'total' is 10"),
        (f"time,side,size,size unit,price,fee\n{NOON},buy,10,cont,100,0", "is in 'CONT'"),
        (f"time,side,Size (lots),price,fee\n{NOON},buy,10,100,0", "lots or contracts"),
        (f"time,type,volume,price,commission,swap\n{NOON},buy,0.1,100,0,0", "lots or contracts"),
        (f"{PLAIN}{NOON},BTC-USDT-SWAP,buy,3,100,0", "line 2: sizes are in lots or contracts"),
        (f"{PLAIN}{NOON},BTCUSD,buy,1,100 EUR,0", "the price is in 'EUR'"),
        (f"time,type,size,price,time,price,fee\n{NOON},buy,1,9,{NOON},8,0", "whole positions"),
        (f"time,side,Amount (USDT),price,fee\n{NOON},buy,10,100,0", "is in 'USDT'"),
        (f"time,side,size,price,status\n{NOON},buy,1,100,partial", "how much was filled"),
        (f"time,side,size,price,fee,balance change\n{NOON},buy,1,100,0,1", "an account's ledger"),
        (f"time,amount,price,fee\n{NOON},1,100,0", "no column says buy or sell"),
        (f"{NOON},BTCUSDT,buy,3,100", "there is no header"),
    ],
)
def test_trades_that_could_be_misread_are_refused(folder, content, cause):
    assert cause in folder.refusal(content)


def test_the_columns_that_say_why_and_how_a_trade_was_made(folder):
    rows = [
        "time,side,size,price,fee,Position Side,Closes,Exit Reason,Tags,Leverage,S/L",
        f"{NOON},sell,1,100,0,SHORT,,,dip; late night,10x,105.5",
        f"{NOON},buy,1,100,0,BOTH,TRUE,liquidation,,,0",
        f"{NOON},buy,2,100,0,2,maybe,,,cross,-1",
    ]
    read = folder.read("\n".join(rows))
    notes = {"position_side", "closes", "reason", "tags", "leverage", "stop_loss"}

    assert [fill.model_dump(include=notes, exclude_none=True) for fill in read.facts] == [
        {
            "position_side": "short",
            "tags": ["dip", "late night"],
            "leverage": 10,
            "stop_loss": 105.5,
        },
        {"closes": True, "reason": "liquidation"},
        {},
    ]
    assert read.warnings.count("line 4: its ") == 4


@pytest.mark.parametrize(
    ("heading", "row", "symbol"),
    [
        ("size,price,fee,quote asset", "AVAXBUSD,1,20,0,BUSD", "AVAX/BUSD"),
        ("size,price,fee,quote asset", "ARBUSD,1,20,0,USD", "ARB/USD"),
        ("size,price,fee,fee coin", "AVAXTUSD,1,20,0.1,TUSD", "AVAX/TUSD"),
        ("size,price,fee", "AVAXBUSD,1AVAX,20,0", "AVAX/BUSD"),
        ("size,price,total,fee", "AVAXBUSD,1,20,20BUSD,0.1BNB", "AVAX/BUSD"),
        ("size,Price (TUSD),fee", "AVAXTUSD,1,20,0", "AVAX/TUSD"),
        ("size,price,fee", "DOTUSD,1DOT,20,0.1USD", "DOT/USD"),
        ("size,price,fee", "DOTUSD,1DOT,20,0.1TUSD", "DOT/USD"),
        ("size,price,fee", "DOTUSD,1,20,0", "DOT/USD"),
        ("size,price,fee", "BTCBUSD,1,20,0", "BTC/BUSD"),
    ],
)
def test_a_pair_that_ends_in_busd_or_tusd_is_split_by_its_units(folder, heading, row, symbol):
    (fill,) = folder.read(f"time,side,symbol,{heading}\n{NOON},buy,{row}").facts
    assert fill.symbol == symbol


def test_a_metatrader_tick_keeps_the_side_that_did_not_change(folder):
    rows = f"<TIME>,<BID>,<ASK>,<LAST>,<FLAGS>\n{NOON},10,12,,6\n{NOON}.5,11,,,2\n{NOON}.7,,13,,4"
    quotes = [(tick.bid, tick.ask) for tick in folder.read(rows).facts]
    assert quotes == [(10, 12), (11, 12), (11, 13)]


def test_negative_fees_need_the_flag_unless_they_are_the_exception(folder):
    rebate, cost = f"{NOON},BTCUSDT,buy,1,100,-0.1\n", f"{NOON},BTCUSDT,buy,1,100,0.2\n"
    assert "--negative-fees" in folder.refusal(PLAIN + rebate)
    assert folder.read(PLAIN + rebate, negative_fees="cost").facts[0].fee == Decimal("0.1")
    assert folder.read(PLAIN + rebate, negative_fees="rebate").facts[0].fee == Decimal("-0.1")
    assert folder.read(PLAIN + rebate + cost).facts[0].fee == Decimal("-0.1")


def test_a_fee_rate_is_not_taken_for_a_fee(folder):
    read = folder.read(f"time,symbol,side,size,price,Fee (%)\n{NOON},BTCUSDT,buy,1,100,0.1")
    assert read.facts[0].fee == 0
    assert "P&L leaves fees out" in read.warnings


def test_payments_among_trades_are_left_out_and_told(folder):
    rows = [f"{NOON},{kind},BUY,1,100,0" for kind in ("TRADE", "SETTLEMENT", "Funding")]
    read = folder.read("\n".join(["time,type,direction,quantity,price,fee", *rows]))
    assert len(read.facts) == 1
    assert "line 3 and 1 more: left out" in read.warnings


def test_equal_times_in_a_newest_first_file_are_turned_round_too(folder):
    rows = [
        f"2024-03-14 {at},BTCUSDT,buy,{n},100,0"
        for n, at in enumerate(["13:00", "12:00", "12:00"], 1)
    ]
    assert [fill.quantity for fill in folder.read(PLAIN + "\n".join(rows)).facts] == [3, 2, 1]


def test_trades_with_a_side_and_no_fee_say_whose_they_were_taken_for(folder):
    tape = "timestamp,price,amount,side\n1710417600123,100,2,sell\n"
    assert folder.read(tape).file.kind == "ticks"
    assert "--kind fills" in folder.read(tape).warnings
    assert folder.read(tape, kind="fills").facts[0].side == "sell"


@pytest.mark.parametrize(
    "content",
    [
        "7,100.5,2,201,1710417600123,True,True",
        "7,100.5,2,11,12,1710417600123000,False,True",
        "1710417600.123,100.5,2",
        "id,price,qty,time,is_buyer_maker\n7,100.5,2,1710417600123,true",
    ],
)
def test_layouts_of_public_trades(folder, content):
    read = folder.read(content)
    assert [(tick.price, tick.volume, tick.interval_s) for tick in read.facts] == [(100.5, 2, None)]
    assert read.times == ["2024-03-14T12:00:00.123000Z"]


@pytest.mark.parametrize("header", ["time,bid,ask\n", ""])
def test_a_quote_is_priced_at_its_middle(folder, header):
    (tick,) = folder.read(f"{header}{NOON},100,101").facts
    assert (tick.bid, tick.price, tick.ask) == (100, 100.5, 101)


@pytest.mark.parametrize(
    "content",
    [
        "date,fear_greed_index\n2024-03-15,20\n2024-03-14,80",
        '{"name": "index", "data": ['
        '{"value": "20", "value_classification": "Fear", "timestamp": "1710460800"},'
        '{"value": "80", "value_classification": "Greed", "timestamp": "1710374400"}]}',
    ],
)
def test_each_fear_and_greed_value_is_known_from_its_own_date(folder, content):
    read = folder.read(content, "mood.txt")
    assert read.times == ["2024-03-14T00:00:00Z", "2024-03-15T00:00:00Z"]
    assert [(fact.key, fact.values["index"]) for fact in read.facts] == [
        ("fear_greed", 80),
        ("fear_greed", 20),
    ]
