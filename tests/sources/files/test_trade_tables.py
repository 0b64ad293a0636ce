"""Tables with a row for each trade. The fixtures are made up, in the layouts of their tools."""

import csv
import os
from decimal import Decimal
from pathlib import Path

import pytest

from hotstove.analysis.diagnosis import diagnose
from hotstove.analysis.runs import ClosedTrade
from hotstove.analysis.trades import trades_table
from hotstove.schemas.times import to_iso
from hotstove.sources.files.cells.clock import to_zone
from support.files import booked

REAL = Path(os.environ.get("HOTSTOVE_TEST_DATA", "missing")) / "trades"


def outcomes(read):
    return booked(read.facts).all("outcome")


def results(read):
    return [(str(float(outcome.pnl)), outcome.currency) for outcome in outcomes(read)]


@pytest.mark.skipif(not REAL.is_dir(), reason="HOTSTOVE_TEST_DATA has no trades")
@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("freqtrade-tradesv3.sqlite", None),
        ("tradingview-trades.csv", "ETH/USDT"),
        ("bybit-closed-pnl.csv", None),
        ("mt4-statement.htm", None),
        ("backtesting-py-trades.csv", "BTC/USDT"),
    ],
)
def test_a_real_history_gives_its_own_figures(folder, name, symbol):
    with (REAL / "expected.tsv").open() as table:
        [right] = [row for row in csv.DictReader(table, delimiter="\t") if row["file"] == name]
    closed = outcomes(folder.read((REAL / name).read_bytes(), name, symbol=symbol))
    assert len(closed) == int(right["closed_trades"])
    draws = sum(outcome.pnl == 0 for outcome in closed)
    assert draws == name.startswith("mt4")  # MetaTrader counts a draw as a win.
    assert sum(outcome.pnl > 0 for outcome in closed) + draws == int(right["wins"])
    net = Decimal(right["net_pnl"])
    assert sum(outcome.pnl for outcome in closed).quantize(net) == net
    assert {outcome.currency for outcome in closed} == {right["currency"] or "USDT"}
    assert all(-50 < outcome.return_pct < 200 for outcome in closed)


JOURNAL = """\
Date,Entry Time,Exit Time,Symbol,Side,Qty,Entry,Exit,Stop Loss,Fees,P&L,Setup
2024-03-01,09:30,15:00,MSFT,Long,10,400,410,395,2,{},Breakout
2024-03-01,10:00,11:00,MSFT,Short,5,405,407,407,2,{},Fade
"""


@pytest.mark.parametrize("stated", [("$98", "($12)"), ("$100", "-$10")], ids=["net", "gross"])
def test_a_journals_overlapping_trades_are_an_outcome_each(folder, stated):
    read = folder.read(JOURNAL.format(*stated), "journal.csv")
    assert [time[11:16] for time in read.times] == ["09:30", "10:00", "11:00", "15:00"]
    assert results(read) == [("-12.0", "USD"), ("98.0", "USD")]
    short, long = outcomes(read)
    assert (short.side, short.exit_reason, short.tags) == ("sell", "stop_loss", ["Fade"])
    assert (long.risked, long.fees, long.cost) == (50, 2, 4000)


def test_a_trade_keeps_its_ids_in_another_export_and_another_zone(folder):
    header, *rows = JOURNAL.format(98, -12).splitlines(keepends=True)
    header += "2024-03-01,08:00,,,Deposit,,,,,,500,\n"
    whole = folder.read(header + "".join(rows) + rows[1])
    part = folder.read(header + rows[1], zone=to_zone("Asia/Tokyo"))
    assert len({fact.id for fact in whole.facts}) == 7
    assert {fact.id for fact in part.facts} < {fact.id for fact in whole.facts}


def test_a_result_with_only_a_date_is_known_at_the_end_of_that_day(folder):
    read = folder.read(
        "Entry date,Exit date,Ticker,Shares,Entry price,Exit price\n"
        "2024-03-01,2024-03-04,KO,3,60,61"
    )
    [outcome] = outcomes(read)
    assert (outcome.pnl, to_iso(outcome.closed_at)) == (3, "2024-03-04T23:59:59Z")


def test_a_journal_with_no_prices_has_outcomes_that_teach_no_return(folder):
    read = folder.read(
        "Date,Symbol,Side,PnL (EUR),Setup\n2024-03-01,/ESM25,Long,120,Gap\n"
        "2024-03-02,,Deposit,50,\n2024-03-04,BTC/USD:BTC,Short,-20,"
    )
    desk = booked(read.facts)
    told = [(o.side, o.pnl, o.currency, o.cost, o.tags) for o in desk.all("outcome")]
    assert told == [("buy", 120, "EUR", 0, ["Gap"]), ("sell", -20, "EUR", 0, None)]
    assert not desk.fold.state.lessons
    assert "no size and no return" in read.warnings
    unnamed = folder.read("Date,Symbol,P&L\n2024-03-01,USDJPY,120\n2024-03-04,EURUSD,-20")
    assert results(unnamed) == [("120.0", "QUOTE"), ("-20.0", "QUOTE")]


def test_what_a_journal_with_no_prices_does_not_know_never_reads_as_zero(folder):
    desk = booked(folder.read("Date,Symbol,Side,PnL\n2024-03-01,BTC/USDT,Long,120\n").facts)
    unknown = dict.fromkeys(("cost", "entry_price", "exit_price", "turnover", "return_pct"))
    [outcome] = desk.all("outcome")
    assert outcome.model_dump(mode="json").items() >= {"pnl": "120", **unknown}.items()
    assert trades_table([outcome]).select(list(unknown)).to_pylist() == [unknown]
    diagnosis = diagnose([ClosedTrade.of(outcome)])
    assert {row.mean_return_pct for row in diagnosis.breakdowns} == {None}
    assert diagnosis.costs[0].turnover is None


DAYS = "Entry date,Exit date,Symbol,Side,PnL\n2024-03-04,2024-03-{},BTC/USDT,long,5"
AT_NINE = "{},Symbol,Side,PnL\n2024-03-04 09:30,BTC/USDT,long,5"
FILLS = "Date,Symbol,Side,Quantity,Price,Fee\n" + "2024-03-04,BTC/USDT,{},1,9,0\n" * 2


@pytest.mark.parametrize(
    ("table", "hour", "held"),
    [
        (DAYS.format("04"), "(unknown)", "(unknown)"),
        (DAYS.format("05"), "(unknown)", "(unknown)"),
        (DAYS.format("14"), "(unknown)", "7 to 30 days"),
        (FILLS.format("buy", "sell"), "(unknown)", "(unknown)"),
        (AT_NINE.format("Exit time"), "(unknown)", "(unknown)"),
        (AT_NINE.format("Time"), "00", "(unknown)"),
    ],
)
def test_a_time_that_the_table_does_not_give_is_unknown(folder, table, hour, held):
    [outcome] = outcomes(folder.read(table, zone=to_zone("Asia/Tokyo")))
    groups = {row.by: row.value for row in diagnose([ClosedTrade.of(outcome)]).breakdowns}
    assert (groups["weekday"], groups["hour"], groups["holding_time"]) == ("mon", hour, held)


TRADES = "Open time,Close time,Symbol,Side,Size,Open price,Close price,Profit\n"
HOUR = "2024-03-01 10:00,2024-03-01 11:00"


def test_sizes_and_the_currency_follow_from_the_results(folder):
    rows = f"{HOUR},EURUSD,buy,0.1,1.08,1.081,10\n{HOUR},USDJPY,sell,0.1,150.5,150,33.33\n"
    read = folder.read(TRADES + rows + f"{HOUR},ESH24,buy,2,5000,5004,400\n")
    assert results(read) == [("10.0", "USD"), ("33.33", "USD"), ("400.0", "USD")]
    assert [round(outcome.cost) for outcome in outcomes(read)] == [10_800, 10_038, 500_000]


@pytest.mark.parametrize(
    ("table", "told"),
    [
        (f"{TRADES}2024-03-01 10:00,2024-03-01 11:00,KO,buy,1,60,,", "holds no closed trade"),
        (f"{TRADES}{HOUR},KO,hold,1,60,61,1", "line 2: side: 'hold' is neither long nor short"),
        (f"{TRADES}2024-03-02 10:00,2024-03-01 11:00,KO,buy,1,60,61,1", "before its entry"),
        (f"{TRADES}{HOUR},KO,buy,1,60,61,much", "line 2: Profit: 'much'"),
        (f"{TRADES.replace('Side,', '')}{HOUR},KO,1,61,60,1", "--column side=NAME"),
        (
            f"Open time,Close time,Symbol,Side,Lots,Entry,Exit\n{HOUR},EURUSD,buy,1,1.1,1.2",
            "sizes are in lots",
        ),
    ],
)
def test_a_row_that_cannot_be_trusted_refuses_the_file(folder, table, told):
    assert told in folder.refusal(table)


def test_tradingviews_newer_list_pairs_its_rows_and_leaves_out_the_open_trade(folder):
    read = folder.read(
        "Trade #,Type,Date and time,Signal,PRICE usd,Position size (qty),Position size (value),"
        "Net P&L USD,Net P&L %,Cumulative P&L USD\n"
        "1,Exit short,2024-03-01 12:00,Cover,95,2,200,9.5,4.75,9.5\n"
        "1,Entry short,2024-03-01 10:00,Cross,100,2,200,9.5,4.75,9.5\n"
        "2,Exit long,2024-03-01 15:00,Open,99,2,190,8,4.2,17.5\n"
        "2,Entry long,2024-03-01 12:00,Cross,95,2,190,8,4.2,17.5\n",
        symbol="NVDA",
    )
    [trade] = outcomes(read)
    assert (trade.pnl, trade.currency, trade.side, trade.quantity) == (9.5, "USD", "sell", 2)
    assert (trade.tags, trade.exit_reason) == (["Cross"], "Cover")
    assert read.times == ["2024-03-01T10:00:00Z", "2024-03-01T12:00:00Z"]
    assert "still open" in read.warnings


def test_vectorbt_and_backtesting_py(folder):
    vectorbt = folder.read(
        ",Exit Trade Id,Column,Size,Entry Timestamp,Avg Entry Price,Entry Fees,Exit Timestamp,"
        "Avg Exit Price,Exit Fees,PnL,Return,Direction,Status,Position Id\n"
        "0,0,0,2.0,2024-03-01 10:00,100.0,0.2,2024-03-01 11:00,90.0,0.3,19.5,0.1,Short,Closed,0\n"
        "1,1,0,2.0,2024-03-01 11:00,90.0,0.2,2024-03-01 12:00,91.0,0.0,1.8,0.01,Long,Open,1\n"
    )
    assert [(o.pnl, o.fees, o.symbol) for o in outcomes(vectorbt)] == [(19.5, 0.5, "BTC/USDT")]
    backtesting = folder.read(
        ",Size,EntryBar,ExitBar,EntryPrice,ExitPrice,PnL,Commission,ReturnPct,EntryTime,ExitTime\n"
        f"0,-2,1,2,100.0,90.0,19.5,0.5,0.0975,{HOUR}\n"
    )
    assert [(o.pnl, o.side) for o in outcomes(backtesting)] == [(19.5, "sell")]


def test_bybit_names_the_closing_side_and_pays_an_inverse_contract_in_the_coin(folder):
    read = folder.read(
        "Contracts,Closing Direction,Qty,Entry Price,Exit Price,Closed P&L,Exit Type,Trade Time\n"
        "ETHUSDT,Close Short,2,3000,2990,13.5,Trade,2024-03-02 10:00:00\n"
        "BTCUSD,SELL,1000,50000,40000,-0.00503,Liquidation,2024-03-01 10:00:00\n"
    )
    assert results(read) == [("-0.00503", "BTC"), ("13.5", "USDT")]
    assert [(o.side, o.exit_reason) for o in outcomes(read)] == [
        ("buy", "liquidation"),
        ("sell", None),
    ]
    assert "does not say when its trades began" in read.warnings


def page(text):
    """Writes each line as a row. `^` starts a hidden cell, and `*9` ends one that spans nine."""

    def cell(words):
        words, _, span = words.partition("*")
        hidden = ' class="hidden" colspan="8"' if words.startswith("^") else ""
        return f"<td{hidden} colspan={span or 1}>{words}</td>"

    rows = ("".join(map(cell, line.split("|"))) for line in text.splitlines())
    return "<html><body><table><tr>" + "<tr>".join(rows) + "</table></body></html>"


MT4 = """\
Account: 1*2|Currency: EUR*2
Closed Transactions:*13
Ticket|Open Time|Type|Size|Item|Price|S / L|T / P|Close Time|Price|Commission|Taxes|Swap|Profit
1|2024.03.01 08:00:00|balance|Deposit*10|1 000.00
2|2024.03.01 09:00|buy|0.10|eurusd|1.0800|0|1.0820|2024.03.04 09:00|1.0820|-0.70|0.00|-0.30|18.48
3|2024.03.01 10:00|sell|0.10|eurusd|1.0810|0|0|2024.03.01 11:00|1.0815|-0.70|0.00|0.00|-4.62
4|2024.03.01 10:00:00|buy limit|0.10|eurusd|1.0700|0|0|2024.03.01 12:00:00|1.0815|cancelled*4
5|2024.03.01 13:00:00|credit|Bonus*10|50.00
*10|-1.40|0.00|-0.30|13.86
Closed P/L:*12|12.16*2
Open Trades:*14
Ticket|Open Time|Type|Size|Item|Price|S / L|T / P||Price|Commission|Taxes|Swap|Profit
6|2024.03.04 10:00:00|buy|0.10|eurusd|1.0830|0.0000|0.0000||1.0840|-0.70|0.00|0.00|9.23
Working Orders:*14
Ticket|Open Time|Type|Size|Item|Price|S / L|T / P|Market Price*2|*4
7|2024.03.04 10:00:00|sell stop|0.10|eurusd|1.0700|0.0000|0.0000|1.0840*2|*4
"""
MT5 = """\
Konto:*3|1 (EUR, Demo, demo, Hedge)*10
Positionen*14
Zeit|Position|Symbol|Typ|Volumen|Preis|S / L|T / P|Zeit|Preis|Kommission|Swap|Gewinn*2
2024.03.01 09:00:00|2|EURUSD|buy|^|0.1|1.0800||1.0820|2024.03.04 09:00:00|1.0820|-0.70|-0.30|18.48*2
2024.03.01 10:00:00|3|EURUSD|sell|^|0.1|1.0810|||2024.03.01 11:00:00|1.0815|-0.70|0.00|-4.62*2
Orders*14
Eröffnungszeit|Auftrag|Symbol|Typ|Volumen|Preis|S / L|T / P|Zeit|Status*2|Kommentar*3
2024.03.01 09:00:00|2|EURUSD|buy|0.1 / 0.1|market|||2024.03.01 09:00:00|filled*2|*3
Trades*14
Zeit|Trade|Symbol|Typ|Richtung|Volumen|Preis|Auftrag|^|Kommission|Kosten|Swap|Gewinn|Kontostand|Kommentar
2024.03.01 08:00:00|1||balance|||||^|0.00|0.00|0.00|1 000.00|1 000.00|Deposit
2024.03.01 09:00:00|2|EURUSD|buy|in|0.1|1.0800|2|^|-0.35|0.00|0.00|0.00|999.65|
2024.03.01 13:00:00|5||credit|||||^|0.00|0.00|0.00|50.00|999.65|Bonus
Offene Positionen*14
Zeit|Position|Symbol|Typ|Volumen|Preis|S / L|T / P|Marktpreis|Swap|Gewinn|Kommentar*3
2024.03.04 10:00:00|6|EURUSD|buy|0.1|1.0830|||1.0840|0.00|9.23|*3
Total Net Profit:*3|12.16
"""


@pytest.mark.parametrize("content", [page(MT4), page(MT5).encode("utf-16")], ids=["4", "5"])
def test_a_metatrader_statement(folder, content):
    read = folder.read(content, "statement.htm")
    assert (read.facts[0].kind, read.facts[0].amount, read.facts[0].asset) == (
        "transfer",
        1000,
        "EUR",
    )
    assert results(read) == [("-5.32", "EUR"), ("17.48", "EUR")]
    long = outcomes(read)[1]
    assert (long.fees, long.funding) == (Decimal("0.7"), Decimal("-0.3"))
    assert (long.exit_reason, round(long.cost, -2)) == ("take_profit", 10_000)
    assert read.file.totals == {"net_profit": Decimal("12.16")}
    assert "'credit' moves no position" in read.warnings
    assert "still open" in read.warnings


TESTER = """\
Währung:*3|USD*10
Total Net Profit:*3|26.50
Orders*13
Zeit|Auftrag|Symbol|Typ|Volumen*2|Preis|S / L|T / P|Zeit*2|Status|Kommentar
2024.03.01 09:00:00|2|EURUSD|buy|0.1 / 0.1*2|0.0000|||2024.03.01 09:00:00*2|filled|
Trades*13
Zeit|Trade|Symbol|Typ|Richtung|Volumen|Preis|Auftrag|Kommission|Swap|Gewinn|Kontostand|Kommentar
2024.03.01 00:00:00|1||balance|||||0.00|0.00|1 000.00|1 000.00|
2024.03.01 09:00:00|2|EURUSD|buy|in|0.1|1.0800|2|-0.50|0.00|0.00|999.50|
2024.03.01 10:00:00|3|EURUSD|buy|in|0.1|1.0830|3|-0.50|0.00|0.00|999.00|
2024.03.01 11:00:00|4|EURUSD|sell|out|0.1|1.0820|4|-0.50|0.00|-10.00|988.50|sl 1.0820
2024.03.01 12:00:00|5|EURUSD|sell|in/out|0.3|1.0810|5|-1.50|-0.50|10.00|996.50|
2024.03.01 13:00:00|6|EURUSD|buy|out|0.1|1.0780|6|0.00|0.00|30.00|1 026.50|
*8|-3.00|-0.50|30.00|1 026.50|
"""


def test_a_testers_deals_are_paired_by_their_profits(folder):
    read = folder.read(page(TESTER).encode("utf-16"), "tester.html")
    trades = [
        (each.side, to_iso(each.opened_at)[11:16], float(each.entry_price), each.pnl, each.currency)
        for each in outcomes(read)
    ]
    assert trades == [
        ("buy", "10:00", 1.083, -11, "USD"),
        ("buy", "09:00", 1.08, 7.5, "USD"),
        ("sell", "12:00", 1.081, 30, "USD"),
    ]
    assert (read.facts[0].amount, read.file.totals) == (1000, {"net_profit": 26.5})
    assert "row 12: left out: this trade is still open" in read.warnings


def test_version_4s_tester_has_a_row_for_each_entry_and_exit(folder):
    rows = """\
Symbol*2|EURUSD (Euro vs US Dollar)*4
Bars in test|3700|Ticks modelled|793054|Modelling quality|24.99%
#|Time|Type|Order|Size|Price|S / L|T / P|Profit|Balance
1|2024.03.01 09:00|sell|1|0.10|1.0800|1.0850|0.0000|*2
2|2024.03.01 09:30|modify|1|0.10|1.0800|1.0820|0.0000|*2
3|2024.03.01 10:00|s/l|1|0.10|1.0820|1.0820|0.0000|-20.70|979.30
"""
    [trade] = outcomes(folder.read(page(rows), "StrategyTester.htm", symbol="EURUSD"))
    assert (trade.side, trade.pnl, trade.exit_reason) == ("sell", Decimal("-20.7"), "stop_loss")


@pytest.mark.skipif(not REAL.is_dir(), reason="HOTSTOVE_TEST_DATA has no trades")
def test_a_real_database_keeps_its_exit_reasons_and_its_open_trade(folder):
    desk = booked(folder.read((REAL / "freqtrade-tradesv3.sqlite").read_bytes(), "a.sqlite").facts)
    stopped = [each.pnl for each in desk.all("outcome") if each.exit_reason == "stop_loss"]
    assert (len(stopped), sum(stopped)) == (11, Decimal("-254.11460222"))
    held = [key for agent in desk.fold.state.agents.values() for key in agent.trades]
    assert held == ["AVAX/USDT"]
