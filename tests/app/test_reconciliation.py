"""A file's own figures against the books."""

import pytest

from hotstove.app.runtime.reconciliation import reconcile
from hotstove.processors.core.state import DeskState
from hotstove.sources.files.staging import stage_files

HEADER = "time,symbol,side,quantity,price,fee"


def table(extra, *rows):
    dated = (f"2025-05-01 {10 + hour}:00:00,XYZ/USD,{row}" for hour, row in enumerate(rows))
    return "\n".join([f"{HEADER},{extra}".rstrip(","), *dated])


def staged_from(folder, *contents):
    paths = [folder / f"{number}.csv" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_text(content)
    with stage_files(paths) as staged:
        return list(staged), reconcile(staged, DeskState())[0].comparisons


@pytest.mark.parametrize(
    ("column", "figures"),
    [
        ("Realized Profit", (0, 0, 5, 15)),
        ("Closed PnL", (-1, -1, 4, 14)),
        ("Realized P/L", (0, 0, 8, 8)),  # first in, first out, and net of both fees
        ("Proceeds", (-100, -110, 110, 120)),
        ("Total", (101, 111, 109, 119)),
        ("Net Cash", (-101, -111, 109, 119)),
        ("Cumulative Profit", (0, 0, 3, 16)),
        ("Balance", (999, 998, 1002, 1016)),
        ("Balance", (899, 788, 897, 1016)),
    ],
)
def test_a_figure_agrees_until_a_row_is_wrong(tmp_path, column, figures):
    fills = ("buy,1,100,1", "buy,1,110,1", "sell,1,110,1", "sell,1,120,1")
    rows = [f"{fill},{figure}" for fill, figure in zip(fills, figures, strict=True)]
    [right] = staged_from(tmp_path, table(column, *rows))[1]
    assert right.agrees

    rows[3] = f"{fills[3]},{figures[3] + 0.5}"
    [wrong] = staged_from(tmp_path, table(column, *rows))[1]
    assert not wrong.agrees
    assert wrong.line == (4 if column == "Realized P/L" else 5)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (("buy,1,100,0,0", "sell,1,103,0,150"), "multiplier is 50 times"),
        (("buy,1,100,0,0", "sell,1,103,0,3", "sell,1,103,0,7"), "does not open"),
        (("buy,1,100,1,-1", "sell,1,110,1,9", "buy,1,100,2,2"), "its fee"),
    ],
)
def test_the_likely_cause(tmp_path, rows, cause):
    [found] = staged_from(tmp_path, table("pnl", *rows))[1]
    assert (found.line, cause in found.cause) == (len(rows) + 1, True)


def test_a_balance_is_not_followed_across_a_deposit(tmp_path):
    rows = ("buy,1,100,0,900", "deposit,,,,1400", "sell,1,110,0,1510", "buy,1,100,0,1410")
    [found] = staged_from(tmp_path, table("balance", *rows))[1]
    assert (found.agrees, found.rows) == (True, 1)


@pytest.mark.parametrize(
    ("rows", "opening"),
    [
        (("sell,3,110,1,30", "sell,2,105,1,0", "buy,2,100,1,10"), (3, 100)),
        (("buy,1,90,1,9", "buy,2,95,1,9"), (-3, 100)),  # net of each fee
        (("sell,5,110,0,30", "buy,2,100,0,20"), (3, 100)),  # the first fill crosses zero
        (("buy,1,120,0,0", "sell,1,130,0,20", "sell,1,100,0,-10"), (1, 100)),
    ],
)
def test_an_older_position_is_worked_out(tmp_path, rows, opening):
    facts, [found] = staged_from(tmp_path, table("realized profit", *rows))
    assert (facts[0].kind, facts[0].quantity, facts[0].average_price) == ("position", *opening)
    assert found.agrees


@pytest.mark.parametrize(
    ("column", "rows"),
    [
        ("P&L", ("buy,1,100,0,20", "buy,1,110,0,10")),  # open gains at a price of 120
        ("P&L", ("buy,1,100,0,10", "sell,1,110,0,10")),  # a trade's result on both its rows
        ("Realized P/L", ("buy,1,100,1,0", "sell,2,110,2,8")),  # net of the entry's fee too
    ],
)
def test_no_older_position_is_made_up(tmp_path, column, rows):
    assert [fact.kind for fact in staged_from(tmp_path, table(column, *rows))[0]] == ["fill"] * 2


def test_a_brokers_profit_is_net_and_its_fee_names_the_currency(tmp_path):
    rows = [
        "CurrencyPrimary,Symbol,DateTime,Quantity,TradePrice,IBCommission,IBCommissionCurrency,"
        "NetCash,FifoPnlRealized",
        "USD,XYZ,20250501;100000,-10,110,-1,USD,1099,99",
    ]
    facts, comparisons = staged_from(tmp_path, "\n".join(rows))
    assert (facts[0].average_price, [found.agrees for found in comparisons]) == (100, [True, True])


def test_an_older_position_gives_way_to_the_older_trades(tmp_path):
    older = f"{HEADER}\n2025-04-01,XYZ/USD,buy,5,100,0"
    facts, _ = staged_from(tmp_path, table("realized profit", "sell,3,110,1,30"), older)
    assert [fact.kind for fact in facts] == ["fill", "fill"]


def test_proceeds_give_the_multiplier(tmp_path):
    rows = ("buy,2,1.5,1,-301,0", "sell,2,2,1,399,100")
    facts, comparisons = staged_from(tmp_path, table("amount,pnl", *rows))
    assert (facts[0].multiplier, [found.agrees for found in comparisons]) == (100, [True, True])


@pytest.mark.parametrize(
    ("second", "fills"),
    [
        ("2025-05-01 10:00:00.250,XYZ/USD,buy,1,100,0.1,12.0", 1),
        ("2025-05-01 10:00:00.250,XYZ/USD,buy,1,100.001,0,12", 1),
        ("2025-05-01 10:00:00.250,XYZ/USD,buy,1,100,0,", 1),
        ("2025-05-01 10:00:00,XYZ/USD,buy,1,100,0,13", 2),
        ("2025-05-01 10:00:00,ABC/USD,buy,1,100,0,12", 2),
        ("2025-06-01 10:00:00,XYZ/USD,buy,1,100,0,12", 2),  # a row's number
    ],
)
def test_the_same_trade_from_two_exports_counts_once(tmp_path, second, fills):
    first = table("trade id", "buy,1,100,0,12")
    assert len(staged_from(tmp_path, first, f"{HEADER},id\n{second}")[0]) == fills


def test_a_real_history_agrees_with_its_own_profits(shared_data):
    with stage_files([shared_data / "trades" / "hyperliquid-fills.csv"]) as staged:
        profit, proceeds = reconcile(staged, DeskState())[0].comparisons
    assert (profit.agrees, profit.rows, proceeds.agrees) == (True, 1522, True)
