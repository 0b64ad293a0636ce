import gzip
import io
import sqlite3
import zipfile
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from unittest.mock import Mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hotstove.sources.files.staging import stage_files
from hotstove_client.freqtrade_facts import order_facts
from support.files import booked

WORKBOOKS = Path(__file__).with_name("workbooks")
MIB = 1024 * 1024


@pytest.mark.parametrize("name", ["fills.xlsx", "fills.xls", "fills.ods"])
def test_a_spreadsheet_gives_its_sheet_of_data_with_real_dates(folder, name):
    read = folder.read((WORKBOOKS / name).read_bytes(), name)
    assert read.times == ["2024-03-01T10:00:07Z", "2024-03-02T00:00:00Z"]
    first = read.facts[0]
    assert (first.quantity, first.price, first.tx) == (Decimal("0.125"), Decimal("61000.5"), "12")
    assert f"{name}:Notes" in read.warnings
    refusal = folder.refusal((WORKBOOKS / name).read_bytes(), name, columns=(("fee", "Price"),))
    assert f"/{name} --column" in refusal


def test_each_visible_sheet_may_be_named_for_its_symbol(folder):
    read = folder.read((WORKBOOKS / "bars.xlsx").read_bytes(), "bars.xlsx")
    assert sorted(bar.symbol for bar in read.facts) == ["AAPL"] * 3 + ["MSFT"] * 3


def test_a_spreadsheet_that_is_too_wide_or_damaged_is_refused(folder):
    assert "512 MiB" in folder.refusal((WORKBOOKS / "far-corners.xlsx").read_bytes(), "a.xlsx")
    cut = (WORKBOOKS / "fills.xls").read_bytes()[:700]
    assert "CSV" in folder.refusal(cut, "a.xls")


def test_a_table_in_html_is_read_as_any_other(folder):
    page = "<table><tr><th>Time<th>Price<tr><td>2024-03-01&nbsp;10:00<td><b>61,000.5</b></table>"
    assert [tick.price for tick in folder.read(page, "BTCUSDT.xls").facts] == [61000.5]
    assert "no table" in folder.refusal("<html><body>Log in</body></html>", "a.html")


def zipped(content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", content)
    return packed.getvalue()


def parquet(column, **options):
    packed = io.BytesIO()
    pq.write_table(pa.table({"time": column}), packed, compression="zstd", **options)
    return packed.getvalue()


def feather(compression):
    packed, table = io.BytesIO(), pa.table({"time": ["x" * 65 * MIB]})
    options = pa.ipc.IpcWriteOptions(compression=compression)
    with pa.ipc.new_file(packed, table.schema, options=options) as file:
        file.write(table)
    return packed.getvalue()


def one_text_in_every_row():
    column = pa.DictionaryArray.from_arrays(pa.array([0] * 5000), ["x" * MIB])
    return parquet(column, store_schema=False, dictionary_pagesize_limit=4 * MIB)


@pytest.mark.parametrize(
    "packed",
    [
        lambda: gzip.compress(b"\n" * 65 * MIB),
        lambda: zipped(b"\n" * 65 * MIB),
        lambda: parquet(["x" * 65 * MIB]),
        one_text_in_every_row,
    ],
)
def test_a_small_file_that_unpacks_past_the_limit_is_refused(folder, packed):
    assert "unpacks to more than 64 MiB" in folder.refusal(packed(), "a.bin")


@pytest.mark.parametrize("compression", ["lz4", "zstd"])
def test_feather_is_refused_before_any_of_it_is_unpacked(folder, monkeypatch, compression):
    packed = feather(compression)
    monkeypatch.delattr(pa.ipc, "open_file")
    assert "unpacks to more than 64 MiB" in folder.refusal(packed, "a.feather")


def test_hourly_bars_that_start_late_after_a_daily_break_are_one_series(folder):
    starts = [
        f"2024-03-0{day} {hour:02}:{5 * (hour == 0):02}" for day in (4, 5, 6) for hour in range(24)
    ]
    read = folder.read("time,open,high,low,close\n" + "".join(f"{at},1,1,1,1\n" for at in starts))
    assert (len(read.facts), read.file.interval_s, read.warnings) == (72, 3600, "")


DATABASE = """
PRAGMA journal_mode = WAL;
CREATE TABLE trades (
    id, exchange, pair, is_open, fee_open, fee_close, open_rate, close_rate, close_profit_abs,
    amount, open_date, close_date, exit_reason,
    strategy, enter_tag, is_short, leverage, funding_fees
);
CREATE TABLE orders (
    ft_trade_id, order_id, ft_order_side, ft_is_open, filled, average, order_filled_date
);
INSERT INTO trades VALUES
    (1, 'okx', 'ETH/USDT:USDT', 0, .001, .001, 105, 90, 30.11, 2, '2024-03-01 10:00:00',
        '2024-03-01 14:00:00', 'roi', 'Dip', 'rsi', 1, 3, .5),
    (2, 'okx', 'SOL/USDT:USDT', 1, .001, .001, 50, NULL, NULL, 4, '2024-03-01 15:00:00',
        NULL, NULL, 'Dip', NULL, 0, 1, 0),
    (3, 'okx', 'XRP/USDT:USDT', 1, .001, .001, 1, NULL, NULL, 9, '2024-03-01 16:00:00',
        NULL, NULL, 'Dip', NULL, 0, 1, 0);
INSERT INTO orders VALUES
    (1, 'a', 'sell', 0, 1, 100, '2024-03-01 10:01:00'),
    (1, 'b', 'sell', 0, 1, 110, '2024-03-01 11:00:00'),
    (1, 'c', 'stoploss', 0, 0, NULL, NULL), (1, 'd', 'buy', 0, 2, 90, '2024-03-01 14:00:00'),
    (2, 'e', 'buy', 0, 4, 50, '2024-03-01 15:00:00'), (3, 'f', 'buy', 1, 0, NULL, NULL);
"""
SOL_IS_SOLD = """
UPDATE trades SET is_open = 0, close_rate = 55, close_date = '2024-03-02 09:00:00' WHERE id = 2
"""


def facts_of(file):
    with stage_files([file]) as staged:
        return [fact.model_copy(update={"received": None}) for fact in staged]


def test_freqtrades_database_is_read_while_the_bot_writes_and_left_untouched(tmp_path):
    file = tmp_path / "trades #1.sqlite"
    with closing(sqlite3.connect(file)) as bot:
        bot.executescript(DATABASE)
        bot.execute(SOL_IS_SOLD)
        before = facts_of(file)
        bot.commit()
    desk = booked(before)
    [short] = desk.all("outcome")
    assert (short.side, short.pnl, short.entry_price) == ("sell", Decimal("30.11"), 105)
    assert (short.tags, short.exit_reason, short.leverage) == (["rsi"], "take_profit", 3)
    assert list(desk.agent("Dip")["positions"]) == ["SOL/USDT:USDT"]
    trade = Mock(exchange="okx", pair="SOL/USDT:USDT", entry_side="buy", initial_stop_loss=0)
    order = Mock(order_id="e", ft_order_side="buy", safe_filled=4, safe_price=50)
    assert order_facts("Dip", trade, order, None, False)[-1]["id"] == before[-1].id
    content, after = file.read_bytes(), facts_of(file)
    assert after[:-1] == before
    assert booked(after).all("outcome")[1].pnl == Decimal("19.58")
    assert (list(tmp_path.iterdir()), file.read_bytes()) == ([file], content)


def test_freqtrades_oldest_layout_has_no_orders_and_no_stated_profit(folder):
    file = folder.path / "old.sqlite"
    with closing(sqlite3.connect(file)) as bot:
        bot.execute("CREATE TABLE notes (text)")
        assert "not freqtrade's" in folder.refusal(file.read_bytes(), "other.db")
        bot.executescript(
            "CREATE TABLE trades (id, pair, is_open, fee, open_rate, close_rate, amount, open_date,"
            "close_date); INSERT INTO trades VALUES (1, 'ETH/BTC', 0, .001, .05, .06, 10,"
            "'2018-03-01 10:00:00', '2018-03-02 10:00:00')"
        )
    assert [outcome.pnl for outcome in booked(facts_of(file)).all("outcome")] == [Decimal("0.0989")]
