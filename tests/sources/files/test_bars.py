import gzip
import io
import json
import zipfile
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

from hotstove.schemas.market import Tick
from hotstove.schemas.times import from_iso

HEADER = "time,open,high,low,close,volume"
ROWS = [
    ("2024-03-14 10:00:00", 1200.5, 1250.25, 1190.0, 1240.5, 1500.0),
    ("2024-03-14 11:00:00", 1240.5, 1260.0, 1230.75, 1235.0, 2500.0),
    ("2024-03-14 12:00:00", 1235.0, 1280.0, 1220.0, 1275.5, 1200.0),
]
BARS = [
    Tick(
        time=from_iso(start) + 3600_000_000,
        symbol="BTC/USDT",
        open=open_,
        high=high,
        low=low,
        price=close,
        volume=volume,
        interval_s=3600,
    )
    for start, open_, high, low, close, volume in ROWS
]


def table(header=HEADER, rows=ROWS, separator=",", number=str, order=range(6), end="\n"):
    cells = [[start, *map(number, numbers)] for start, *numbers in rows]
    lines = [separator.join(row[at] for at in order) for row in cells]
    return end.join([header.replace(",", separator)] * bool(header) + lines) + end


def in_epoch(per_second):
    return [(str(from_iso(start) // 10**6 * per_second), *rest) for start, *rest in ROWS]


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def columnar(write):
    columns = dict(zip(HEADER.split(","), zip(*ROWS, strict=True), strict=True))
    columns["time"] = pa.array(map(from_iso, columns["time"]), pa.timestamp("us", "Asia/Tokyo"))
    written = io.BytesIO()
    write(pa.table(columns), written)
    return written.getvalue()


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


OBJECTS = [dict(zip(HEADER.split(","), row, strict=True)) for row in ROWS]
SPELLINGS = {
    "plain": table(),
    "no header": table(""),
    "no header, close before high": table("", order=(0, 1, 4, 2, 3, 5)),
    "no header, low first": table("", in_epoch(1), order=(0, 3, 2, 1, 4, 5)),
    "title rows": "My export, made at home\n\nRows,3\n" + table(),
    "title and no header": "My export\n" + table(""),
    "semicolons and decimal commas": table(separator=";", number=german),
    "decimal commas and no header": table("", separator=";", number=german),
    "tabs": table(separator="\t"),
    "bars": table(separator="|"),
    "thousands and currency": table(number=lambda number: f'"${number:,.2f}"'),
    "thousands as K": table(number=lambda number: f"{number / 1000:.5f}K"),
    "exponents": table(number=lambda number: f"{number:.6E}"),
    "other headings": table("Date (UTC),<OPEN>,High Price,3. low,Close/Last,Vol."),
    "other order": table("volume,close,low,high,open,time", order=range(5, -1, -1)),
    "unnamed index": table(",Open,High,Low,Close,Volume"),
    "blank rows": table(end="\r\n,,,,,\r\n\r\n"),
    "old line ends": table(end="\r"),
    "newest first": table(rows=ROWS[::-1]),
    "unsorted": table(rows=[ROWS[1], ROWS[2], ROWS[0]]),
    "a row twice": table(rows=[*ROWS, ROWS[1]]),
    "two files joined": table(rows=ROWS[:1]) + "\ufeff" + table(rows=ROWS[1:]),
    "a row of totals": table() + "Total,,,,,5200\n",
    "byte-order mark": table().encode("utf-8-sig"),
    "UTF-16": table().encode("utf-16"),
    "UTF-16 with no mark": table().encode("utf-16-be"),
    "Windows-1252 title": ("Cours à Paris\n" + table()).encode("cp1252"),
    **{f"Unix time times {n}": table(rows=in_epoch(n)) for n in (1, 10**3, 10**6, 10**9)},
    "gzip": gzip.compress(table().encode()),
    "zip": zipped({"inner.csv": table(), "__MACOSX/._inner.csv": "\0"}),
    "JSON arrays": json.dumps(in_epoch(1000)),
    "JSON objects": json.dumps(OBJECTS, indent=2),
    "JSON reply": json.dumps({"errors": [], "data": OBJECTS, "ok": True}),
    "nested JSON reply": json.dumps({"error": [], "result": {"list": in_epoch(1)}, "more": {}}),
    "pandas with no names": table("0,1,2,3,4,5"),
    "pandas with an index": table(",0,1,2,3,4,5").replace("\n2024", "\n7,2024"),
    "JSON Lines of bars": "\n".join(map(json.dumps, OBJECTS)),
    "Parquet": columnar(pyarrow.parquet.write_table),
    "Parquet in zip": zipped({"inner.parquet": columnar(pyarrow.parquet.write_table)}),
    "Feather": columnar(pyarrow.feather.write_feather),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_bars_dated_at_their_end(folder, spelling):
    read = folder.read(SPELLINGS[spelling], "BTCUSDT.data")
    assert read.facts == BARS
    assert (read.file.kind, read.file.first) == ("bars", from_iso(ROWS[0][0]))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2024-03-14 13:00:00,1,2,1,about 2,5", "close: 'about 2' is not a number"),
        ("2024-03-14 13:00:00,1,2,1,inf,5", "is not a number"),
        ("2024-03-14 13:00:00,NaN,2,1,2,5", "open: 'NaN' is not a number"),
        ("2024-03-14 13:00:00,1,2,1,,5", "close: the cell is empty"),
        ("2024-03-14 13:00:00,1,2,1,0,5", "a price must be above zero"),
        ("2024-03-14 13:00:00,1,1,2,1,5", "high is below low"),
        ("2024-03-14 13:00:00,1,2,1,2", "has 5 cells and the table has 6"),
        ("2024-03-14 13:00:00,1,2,1,2,5,000", "has 7 cells"),
        ("2024-02-30 13:00:00,1,2,1,2,5", "is not a time"),
        ('"2024-03-14 13:00:00,1,2,1,2,5', "quotation marks"),
        ("2024-03-14 12:00:00,1,2,1,2,5", "time of line 4 but other values"),
        ("the end", "has 1 cells"),
        pytest.param("1," * 2**20, "1 MiB", id="long line"),
    ],
)
def test_a_bad_row_is_refused_with_its_line_and_cause(folder, row, cause):
    refusal = folder.refusal(table() + row + "\n")
    assert "line 5: " in refusal
    assert cause in refusal


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        (HEADER + "\n", "a header but no rows"),
        (table("a,b,d,e,f,g"), "are not known"),
        (table("", order=(0, 5, 4, 2, 3, 1)), "there is no header"),
        (table("time,high,open,low,close,volume", ROWS * 2), "high"),
        (table(rows=[("1.71041E+12", *rest) for _, *rest in ROWS]), "has rounded the times"),
        (gzip.compress(table().encode())[:-12], "cannot be read to its end"),
        (columnar(pyarrow.parquet.write_table)[:-30], "not a readable Parquet"),
        (zipped({"[Content_Types].xml": ""}), "save its sheet as CSV"),
        (b"\x89PNG\0\0\0\rIHDR", "not text"),
        (json.dumps(ROWS)[:-9], "not valid JSON"),
        (json.dumps({"prices": ROWS, "volumes": ROWS}), "several arrays"),
        (json.dumps({"open": {"1710410400000": 1}, "close": {"1710410400000": 2}}), "'records'"),
        (json.dumps({"columns": HEADER.split(","), "data": ROWS}), "'records'"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_file_that_cannot_be_understood_is_refused(folder, content, cause):
    assert cause in folder.refusal(content)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    "layout", ["{open},{high},{low},{close},{adjusted},500", "{close},{high},{low},{open},500"]
)
def test_with_no_header_the_run_of_prices_tells_open_close_and_volume(folder, layout, step):
    prices = [100, 103, 101, 106, 102, 109, 108, 114, 105]
    rows = [
        f"2024-03-{day},"
        + layout.format(open=open_, high=120, low=90, close=close, adjusted=close * 0.9)
        for day, (open_, close) in enumerate(pairwise(prices), 10)
    ]
    bars = folder.read("\n".join(rows[::step])).facts
    assert [(bar.open, bar.price) for bar in bars] == list(pairwise(prices))
    assert {bar.volume for bar in bars} == {500}


def test_a_day_without_prices_is_left_out_and_told(folder):
    read = folder.read(table() + "2024-03-14 13:00:00,null,null,null,null,null\n")
    assert read.facts == BARS
    assert "line 5: left out: it has no prices" in read.warnings


def test_a_number_that_reads_two_ways_needs_the_flag(folder):
    content = "time;close\n2024-03-14 10:00;1,250\n2024-03-14 11:00;1,260\n"
    assert "--decimal" in folder.refusal(content)
    assert folder.read(content, decimal="comma").facts[0].price == 1.25
    assert folder.read(content, decimal="point").facts[0].price == 1250
    assert folder.read(content + "2024-03-14 12:00;1,27\n").facts[0].price == 1.25


def test_volume_is_that_of_the_base_asset(folder):
    content = "time,close,Volume USDT,Volume BTC\n2024-03-14,100,700,7\n2024-03-15,100,800,8\n"
    assert [bar.volume for bar in folder.read(content).facts] == [7, 8]


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("BTCUSDT-1h-2024-03.csv", "BTC/USDT"),
        ("1INCH_USDT-1h.json", "1INCH/USDT"),
        ("XRP_USDT_USDT-1h-futures.feather", "XRP/USDT:USDT"),
        ("BINANCE_ETHBTC, 60.csv", "ETH/BTC"),
        ("KRAKEN_BTC_USD.csv", "BTC/USD"),
        ("XBTEUR_60.csv", "BTC/EUR"),
        ("EURUSD60.csv", "EUR/USD"),
        ("eth-usd.csv", "ETH/USD"),
        ("AAPL_1h.csv", "AAPL"),
    ],
)
def test_the_name_gives_a_missing_symbol(folder, name, symbol):
    assert folder.read(table(), name).file.symbols == {symbol}


@pytest.mark.parametrize(
    "name", ["prices_usd.csv", "country.csv", "DATA.csv", "BTCUSDT_vs_ETHUSDT.csv"]
)
def test_a_name_without_one_plain_symbol_needs_the_flag(folder, name):
    assert "--symbol" in folder.refusal(table(), name)
    assert folder.read(table(), name, symbol="btcusdt").facts == BARS


def test_the_files_own_symbols_win_over_the_flag_and_that_is_told(folder):
    content = "Price,Close,High,Low\nTicker,MSFT,MSFT,MSFT\nDate,,,\n2024-03-14,2,3,1\n"
    read = folder.read(content, symbol="AAPL")
    assert read.file.symbols == {"MSFT"}
    assert "--symbol is not used" in read.warnings


def closes(starts):
    return "time,close\n" + "".join(f"{start},10\n" for start in starts)


def minutes(*offsets):
    return [datetime(2024, 3, 14, tzinfo=UTC) + timedelta(minutes=n) for n in offsets]


@pytest.mark.parametrize(
    ("starts", "interval_s", "last_end"),
    [
        (["2024-03-14", "2024-03-15", "2024-03-18"], 86_400, "2024-03-19T00:00:00Z"),
        (["2024-03-15", "2024-03-18"], 86_400, "2024-03-19T00:00:00Z"),
        (["2024-03-04", "2024-03-11"], 604_800, "2024-03-18T00:00:00Z"),
        (["2024-01-01", "2024-02-01", "2024-03-01"], 2_592_000, "2024-04-01T00:00:00Z"),
        (["2024-03-10 00:00-05:00", "2024-03-11 00:00-04:00"], 86_400, "2024-03-12T04:00:00Z"),
        (minutes(0, 15, 20, 35, 50, 55), 300, "2024-03-14T01:00:00Z"),
        (["2024-03-14 09:59:59.999", "2024-03-14 10:59:59.999"], 3600, "2024-03-14T11:00:00Z"),
    ],
)
def test_the_interval_comes_from_the_rows(folder, starts, interval_s, last_end):
    read = folder.read(closes(starts))
    assert (read.file.interval_s, read.times[-1]) == (interval_s, last_end)


def test_one_bar_takes_its_interval_from_its_end_the_name_or_the_flag(folder):
    one = closes(minutes(60))
    assert "--interval" in folder.refusal(one)
    assert folder.read(one, "BTCUSDT-15m.csv").file.interval_s == 900
    assert folder.read(one, interval_s=300).times == ["2024-03-14T01:05:00Z"]
    ended = "open_time,close,close_time\n1710410400000,10,1710413999999\n"
    assert folder.read(ended).times == ["2024-03-14T11:00:00Z"]


def test_regular_rows_win_over_a_name_that_would_leak_the_future(folder):
    hourly = closes(minutes(*range(0, 600, 60)))
    assert folder.read(hourly, "BTCUSDT-1m.csv").file.interval_s == 3600


def test_bars_of_two_lengths_are_refused(folder):
    mixed = closes(minutes(*range(30), *range(60, 1800, 60)))
    assert "some bars are 1m apart and others 1h" in folder.refusal(mixed)


def test_a_price_with_only_a_date_is_known_when_the_day_ends(folder):
    read = folder.read("date,price\n2024-03-14,10\n2024-03-15,11\n")
    assert read.times == ["2024-03-15T00:00:00Z", "2024-03-16T00:00:00Z"]


def test_a_frame_of_yfinance_in_parquet_gives_its_ticker_and_its_unnamed_index(folder):
    frame = {f"('{name}', 'ETH-USD')": [5.0, 6.0] for name in ("Close", "High", "Low", "Open")}
    frame["__index_level_0__"] = [datetime(2024, 3, day, tzinfo=UTC) for day in (13, 14)]
    stream = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(frame), stream)
    read = folder.read(stream.getvalue(), "frame.parquet")
    assert [(bar.symbol, bar.price) for bar in read.facts] == [("ETH/USD", 5), ("ETH/USD", 6)]
    assert read.times == ["2024-03-14T00:00:00Z", "2024-03-15T00:00:00Z"]


def test_a_snapshot_is_known_when_it_was_taken(folder):
    read = folder.read("snapped_at,price\n2024-03-13 00:00:00 UTC,7\n2024-03-14 00:00:00 UTC,8")
    assert read.times == ["2024-03-13T00:00:00Z", "2024-03-14T00:00:00Z"]


def test_symbols_in_one_table_do_not_shorten_each_others_bars(folder):
    rows = [f"{at},{name},10" for at in minutes(0, 60, 120) for name in ("BTCUSD", "ETHUSD")]
    read = folder.read("\n".join(["time,symbol,close", *rows]))
    assert (read.file.interval_s, len(read.facts)) == (3600, 6)
