"""Small exports in the layouts of exchanges and brokers. Their figures are made up."""

from contextlib import suppress
from decimal import Decimal

import pytest

from hotstove.schemas.amounts import plain
from hotstove.schemas.errors import BadInput
from hotstove.sources.files.cells.clock import to_zone
from hotstove.sources.files.tables import layouts

DAY = "2024-03-14"
COINBASE = (
    "Timestamp,Transaction Type,Asset,Quantity Transacted,Price Currency,Price at Transaction,"
    "Subtotal,Total (inclusive of fees and/or spread),Fees and/or Spread,Notes\n"
)
BYBIT = (
    "UID: 1,Company Name: ,Country: \nUid,Currency,Contract,Type,Direction,Quantity,Position,"
    "Filled Price,Funding,Fee Paid,Cash Flow,Change,Wallet Balance,Action,Time(UTC)\n"
)
HUMMINGBOT = "symbol,base_asset,quote_asset,timestamp,trade_type,price,amount,trade_fee\n"


def told(fact):
    names = ("symbol", "side", "quantity", "price", "fee", "fee_asset", "amount", "multiplier")
    values = (getattr(fact, name, None) for name in (*names, "currency", "position_side"))
    words = (plain(value) if type(value) is Decimal else str(value) for value in values if value)
    return " ".join([fact.kind, *words])


EXPORTS = {
    "Alpaca's orders": (
        "id,created_at,filled_at,symbol,notional,qty,filled_qty,filled_avg_price,type,side,status\n"
        f"a,2024-03-01T09:00:00Z,{DAY}T12:00:00Z,XYZ,25,,0.1,249.9,market,buy,filled\n"
        "b,2024-03-02T09:00:00Z,,XYZ,,1,0,,limit,sell,canceled",
        ["fill XYZ buy 0.1 249.9"],
    ),
    "Alpaca's activities": (
        "activity_type,transaction_time,type,price,qty,side,symbol,leaves_qty,cum_qty,order_status\n"
        f"FILL,{DAY}T12:00:00Z,partial_fill,10,3,sell_short,XYZ,2,3,partially_filled",
        ["fill XYZ sell 3 10"],
    ),
    "a Flex query": (
        "CurrencyPrimary,Symbol,Multiplier,DateTime,Quantity,TradePrice,TradeMoney,IBCommission,"
        "IBCommissionCurrency,ClosePrice,Buy/Sell,LevelOfDetail\n"
        "USD,MESU4,5,20240314;120000,2,5000,50000,-1.2,USD,5001,BUY,ORDER\n"
        "USD,MESU4,5,20240314;120000,2,5000,50000,-1.2,USD,5001,BUY,EXECUTION",
        ["instrument MESU4 5 USD", "fill MESU4 buy 2 5000 1.2 USD"],
    ),
    "an activity statement": (
        "Statement,Header,Field Name,Field Value\nStatement,Data,Title,Activity Statement\n"
        "Trades,Header,DataDiscriminator,Asset Category,Currency,Symbol,Date/Time,Quantity,"
        "T. Price,C. Price,Proceeds,Comm/Fee,Basis,Realized P/L,Code\n"
        f'Trades,Data,Order,Options,USD,XYZ 21JUN24 50 C,"{DAY}, 12:00:00",-2,1.5,1,300,-1,0,0,O\n'
        f"Trades,Data,ClosedLot,Options,USD,XYZ 21JUN24 50 C,{DAY},2,1,,,,200,0,\n"
        "Trades,SubTotal,,Options,USD,XYZ 21JUN24 50 C,,-2,,,300,-1,0,0,\n"
        "Dividends,Header,Currency,Date,Description,Amount",
        ["instrument XYZ 21JUN24 50 C 100 USD", "fill XYZ 21JUN24 50 C sell 2 1.5 1 USD"],
    ),
    "an activity statement's futures": (
        "Account Information,Header,Field Name,Field Value\n"
        "Trades,Header,DataDiscriminator,Currency,Symbol,Date/Time,Quantity,T. Price,"
        f"Notional Value,Comm/Fee\nTrades,Data,Order,USD,MESU4,{DAY} 12:00,1,5000,-25000,-0.6",
        ["instrument MESU4 5 USD", "fill MESU4 buy 1 5000 0.6 USD"],
    ),
    "KuCoin, old": (
        "Time,Pair,Side,FilledPrice,Amount,AmountCoin,Volume,VolumeCoin,Fee,FeeCoin\n"
        f"{DAY} 12:00,KCS/BTC,Buy,0.002,10,KCS,0.02,BTC,0.0001,BTC",
        ["fill KCS/BTC buy 10 0.002 0.0001 BTC"],
    ),
    "KuCoin's orders": (
        "Order ID,Order Time(UTC+02:00),Symbol,Side,Order Price,Order Amount,Avg. Filled Price,"
        "Filled Amount,Filled Volume,Filled Volume (USDT),Filled Time(UTC+02:00),Fee,Fee Currency,"
        f"Status\no,{DAY} 01:00,ETH-BTC,SELL,0.04,3,0.05,2,0.1,6000,{DAY} 14:00,0.001,BTC,deal",
        ["fill ETH/BTC sell 2 0.05 0.001 BTC"],
    ),
    "Hyperliquid": (
        "time,coin,dir,px,sz,ntl,fee,closedPnl\n"
        "3/14/2024 - 12:00:00,ETH,Open Long (Price Improved),3000,2,6000,1,-1",
        ["fill ETH buy 2 3000 1"],
    ),
    "hummingbot's rates": (
        f"{HUMMINGBOT}ETH-USDT,ETH,USDT,1710417600000,BUY,3000,2,"
        "\"{'fee_type': 'DeductedFromReturns', 'percent': '0.001', 'flat_fees': []}\"\n"
        "ETH-USDT,ETH,USDT,1710417600000,SELL,3000,2,\"{'percent': 0.001, 'flat_fees': []}\"\n"
        "ETH-USDT,ETH,USDT,1710417600000,SELL,3000,1,"
        "\"{'percent': '0', 'flat_fees': [{'token': 'BNB', 'amount': '0.01'}]}\"",
        [
            "fill ETH/USDT buy 2 3000 0.002 ETH",
            "fill ETH/USDT sell 2 3000 6 USDT",
            "fill ETH/USDT sell 1 3000 0.01 BNB",
        ],
    ),
    "a conversion": (
        f"{COINBASE}{DAY} 12:00 UTC,Convert,BTC,0.1,EUR,€60000,€5900,€6000,,"
        f"Converted 0.1 BTC to 2 ETH\n{DAY} 12:00 UTC,Wrap Asset,ETH,1,EUR,€3000,,,,",
        ["fill BTC/EUR sell 0.1 60000 100", "fill ETH/EUR buy 2 2950"],
    ),
    "a conversion in two rows": (
        f"{COINBASE}{DAY} 12:00Z,Convert,USDC,-100,USD,$1,$100,$100,$0,Converted 100 USDC to 2 SOL"
        f"\n{DAY} 12:00:01 UTC,Convert,SOL,2,USD,$49,$98,$100,$2,Converted 100 USDC to 2 SOL",
        ["fill SOL/USD buy 2 50"],
    ),
    "Binance's orders": (
        "Date(UTC);Pair;Type;Order Price;Order Amount;AvgTrading Price;Filled;Total;status\n"
        "2024-03-01 09:00:00;ETHUSDT;BUY;3010;3;3000;3;9000;Filled\n"
        ";Date(UTC);Trading Price;Filled;Total;Fee;;;\n"
        f";{DAY} 12:00:00;2990;1;2990;0.01BNB;;;\n;{DAY} 12:00:00;3005;2;6010;0.02BNB;;;\n"
        "2024-03-01 08:00:00;ETHUSDT;BUY;2000;3;0;0;0;Canceled",
        ["fill ETH/USDT buy 1 2990 0.01 BNB", "fill ETH/USDT buy 2 3005 0.02 BNB"],
    ),
    "Bybit's spot and contracts": (
        f"{BYBIT}1,USDT,SOLUSDT,TRADE,BUY,-200,0,100,0,0,-200,-200,800,--,{DAY} 12:00\n"
        f"1,SOL,SOLUSDT,TRADE,BUY,2,0,100,0,-0.002,2,1.998,1.998,--,{DAY} 12:00\n"
        f"1,USDT,SOLUSDT,TRADE,SELL,2,2,101,0,-0.1,0,-0.1,799.9,OPEN,{DAY} 13:00\n"
        f"1,USDT,SOLUSDT,SETTLEMENT,SELL,--,2,--,0.03,0,0,0.03,799.93,SETTLEMENT,{DAY} 16:00",
        [
            "fill SOL/USDT buy 2 100 0.002 SOL",
            "fill SOL/USDT:USDT sell 2 101 0.1 USDT",
            "funding SOL/USDT:USDT 0.03",
        ],
    ),
    "hedge sides in words, and funding": (
        "time,symbol,direction,quantity,price,fee,funding\n"
        f"{DAY} 12:00,BTCUSDT,Open Long,1,100,0,\n{DAY} 13:00,BTCUSDT,Open Short,1,100,0,\n"
        f"{DAY} 14:00,BTCUSDT,Close Short,1,90,0,-2\n{DAY} 15:00,,Journal,,,,",
        [
            "fill BTC/USDT buy 1 100 long",
            "fill BTC/USDT sell 1 100 short",
            "funding BTC/USDT -2 short",
            "fill BTC/USDT buy 1 90 short",
        ],
    ),
    "funding as an amount": (
        "time,symbol,type,amount,price,fee,id\n"
        f"{DAY} 12:00,XYZ,buy,1,9,0,7\n{DAY} 12:00,XYZ,buy,1,9,0,7\n"
        f"{DAY} 16:00,XYZ,FUNDING_FEE,-0.5,,,\n{DAY} 17:00,,Funding,500,,,",
        ["fill XYZ buy 1 9", "fill XYZ buy 1 9", "funding XYZ -0.5"],
    ),
    "a size in a column": (
        f"time,symbol,side,Size (cont),price,fee,ctVal\n{DAY} 12:00,BTC-USDT-SWAP,buy,3,9,0,0.01",
        ["instrument BTC-USDT-SWAP 0.01", "fill BTC-USDT-SWAP buy 3 9"],
    ),
    "one trade id twice": (
        "time,symbol,side,size,price,fee,trade id\n"
        f"{DAY} 12:00:00,XYZ,buy,1,9,0,12\n{DAY} 12:00:00.250,XYZ,buy,1,9,0,12.0",
        ["fill XYZ buy 1 9"],
    ),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_exports(folder, export):
    content, expected = EXPORTS[export]
    read = folder.read(content, "export.csv")
    assert list(map(told, read.facts)) == expected
    assert read.times[0] == f"{DAY}T12:00:00Z"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{BYBIT}1,SOL,SOLUSDT,TRADE,BUY,2,0,9,0,0,2,2,2,--,{DAY}", "line 3: this trade lacks"),
        (f"time,side,size,price,total,fee\n{DAY},buy,1,9,900,0\n{DAY},buy,1,9,9,0", "line 3:"),
        (f"{HUMMINGBOT}A-BTC,A,BTC,1710417600,BUY,3,2,[", "line 2: the fee '[' cannot be read"),
        (f"{COINBASE}{DAY},Convert,BTC,1,EUR,9,9,9,0,Getauscht", "line 2: its note must read"),
        (f"time,side,size,price,fee\n{DAY},buy,1,9,0\n{DAY},Assigned,1,9,0", "line 3: side"),
        (
            f"time,side,size,price,total,fee\n{DAY},buy,1,9,9,0\n{DAY},buy,1,9,900,0",
            "line 3: 'size'",
        ),
    ],
)
def test_a_row_that_would_be_misread_is_refused(folder, content, cause):
    assert cause in folder.refusal(content)


def test_a_compact_time_in_a_zone(folder):
    rows = "DateTime,Symbol,Buy/Sell,Quantity,TradePrice\n20250307;100000,X,BUY,1,10\n"
    read = folder.read(rows + "20250310;100000,X,SELL,-1,11", zone=to_zone("America/New_York"))
    assert read.times == ["2025-03-07T15:00:00Z", "2025-03-10T14:00:00Z"]


def test_an_unknown_layout_is_refused_with_the_command_that_reads_it(folder):
    content = f"Filled,Papier,Wie,Stk,Zu,Price\n{DAY} 12:00,XYZ,buy,2,9,1"
    unknown = folder.refusal(content.replace("Filled", "Wann").replace("Price", "Limit"))
    assert "hotstove ingest " in unknown
    assert "--column time=NAME --column symbol=NAME --column side=NAME" in unknown

    named = {"time": "Filled", "symbol": "Papier", "side": "Wie", "quantity": "Stk", "price": "Zu"}
    read = folder.read(content, columns=tuple(named.items()))
    assert (list(map(told, read.facts)), read.times) == (["fill XYZ buy 2 9"], [f"{DAY}T12:00:00Z"])


NEW_LAYOUTS = """
["An exchange"]
marks = ["wann papier wie stk zu"]
negative_fees = "cost"
words = { rein = "buy", raus = "sell", "*" = "transfer" }
columns = { time = "wann", symbol = "papier", side = "wie", quantity = "stk", price = "zu" }

["A ledger"]
marks = ["wallet delta netdelta"]
shape = "a row for each asset"
words = { match = "trade" }
columns = { fee_asset = "wallet", profit = "delta", change = "netdelta" }

["A backtester"]
marks = ["ref event gain"]
shape = "entries and exits"
words = { bought = "entry long", flat = "exit" }
columns = { trade_number = "ref", side = "event", trade_pnl = "gain" }
"""


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            f"Wann,Papier,Wie,Stk,Zu,Fee\n{DAY},XYZ,rein,2,9,-1\n{DAY},XYZ,Depot,5,9,0",
            ["fill XYZ buy 2 9 1"],
        ),
        (
            "Time,Pair,Type,Side,Qty,Price,Wallet,Delta,Net delta\n"
            f"{DAY},SOLEUR,Match,Buy,18,9,EUR,-18,-18.1\n{DAY},SOLEUR,Match,Buy,2,9,SOL,2,2",
            ["fill SOL/EUR buy 2 9 0.1 EUR"],
        ),
        (
            f"Ref,Time,Symbol,Event,Qty,Price,Gain\n7,{DAY} 12:00,KO,Bought,2,9,\n"
            f"7,{DAY} 13:00,KO,Flat,2,10,2",
            ["fill KO buy 2 9", "fill KO sell 2 10"],
        ),
    ],
)
def test_a_new_layout_is_data_alone(folder, monkeypatch, content, expected):
    with suppress(BadInput):
        assert list(map(told, folder.read(content).facts)) != expected
    known = layouts._FILE.read_text(encoding="utf-8")
    monkeypatch.setattr(layouts, "_FILE", folder.write("layouts.toml", known + NEW_LAYOUTS))
    assert list(map(told, folder.read(content).facts)) == expected


def test_only_busy_days_in_a_row_tell_day_from_month(folder):
    rows = [f"0{day}/02/2024 10:00,XYZ,buy,1,9,0\n" for day in range(3, 7)]
    header = "time,symbol,side,size,price,fee\n"
    assert "--dates day-first or" in folder.refusal(header + "".join(rows))
    read = folder.read(header + "".join(row * 100 for row in rows))
    assert (read.times[0], "read day-first" in read.warnings) == ("2024-02-03T10:00:00Z", True)


@pytest.mark.parametrize(
    ("name", "fills"),
    [
        ("alpaca-orders", 4),
        ("binance-orders", 3),
        ("bybit-ledger", 5),
        ("coinbase-transactions", 4),
        ("hummingbot-fills", 2514),
        ("hyperliquid-fills", 1524),
        ("ibkr-flex", 8),
        ("kucoin-fills", 2),
    ],
)
def test_real_exports(folder, shared_data, name, fills):
    facts = folder.read((shared_data / "trades" / f"{name}.csv").read_bytes(), "export.csv").facts
    assert sum(fact.kind == "fill" for fact in facts) == fills
    if name == "hummingbot-fills":
        assert round(sum(fact.fee for fact in facts), 9) == Decimal("0.005407338")
