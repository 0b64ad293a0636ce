"""Bars that are read by the column and sorted in pages, held against plainer ways."""

import json
import random
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hotstove.schemas.clock import now
from hotstove.schemas.errors import BadInput
from hotstove.schemas.jsonl import to_line
from hotstove.schemas.market import Tick
from hotstove.schemas.times import MINUTE, SECOND
from hotstove.sources.files.market import bar_store, bars, blocks
from hotstove.sources.files.staging import stage_files
from support.files import unstamped

START_S = 1_710_410_400
HEADER = ["time", "open", "high", "low", "close", "volume"]
TIMES = (
    str,
    lambda s: f"{s}000",
    lambda s: f"{s}000000000",
    lambda s: f"{datetime.fromtimestamp(s, UTC):%Y-%m-%d %H:%M}",
    lambda s: f"{datetime.fromtimestamp(s, UTC):%Y-%m-%dT%H:%M:%S}+05:30",
)
ODD_CELLS = ("", " 5 ", "nan", "inf", "-1", "0", "1e40", "1_0", "$5", '"5"', '5"', "99", "total")
ODD_LINES = ("", ",,,,,", "# a note", "Total,1,2,3,4,5", ",".join(HEADER), "1,2", '"a\nb",1')


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_CHARS", 400)
    monkeypatch.setattr(bar_store, "_RUN_BARS", 20)
    monkeypatch.setattr(bar_store, "_PAGE_BARS", 7)


def rows_of(minutes, spell=str):
    return [[spell(START_S + 60 * n), "5", "7.5", "4", f"5.{n}", str(n)] for n in minutes]


def csv_of(rows):
    return "\n".join(map(",".join, [HEADER, *rows]))


def damaged_file(rng):
    rows = rows_of(range(40)[:: rng.choice([1, -1])], rng.choice(TIMES))
    for _ in range(rng.randrange(3)):
        rng.choice(rows)[rng.randrange(6)] = rng.choice(ODD_CELLS)
    format = rng.choice(["csv", "csv", "json", "parquet"])
    if format == "parquet":
        sink = pa.BufferOutputStream()
        pq.write_table(pa.table(list(map(list, zip(*rows, strict=True))), HEADER), sink)
        return sink.getvalue().to_pybytes()
    if format == "json":
        text = json.dumps(rows, indent=rng.choice([None, 1]))
        return rng.choice([text, text, text.replace('"', ""), text[:-1], text + "]"])
    if rng.random() < 0.5:
        rows.insert(rng.randrange(41), [rng.choice(ODD_LINES)])
    return csv_of(rows) + rng.choice(["", "\n", "\n\n"])


def test_columns_give_the_facts_warnings_and_errors_that_rows_give(folder, monkeypatch):
    def outcome(content):
        try:
            read = folder.read(content)
        except BadInput as error:
            return str(error)
        return read.facts, read.file.to_object(), read.file.newest_first

    files = [damaged_file(random.Random(seed)) for seed in range(120)]
    by_column = list(map(outcome, files))
    monkeypatch.setattr(bars, "blocks_of", lambda sheet: [blocks.Block(0, sheet.lines())])
    assert by_column == list(map(outcome, files))
    assert {type(each) for each in by_column} == {str, tuple}


@pytest.mark.parametrize(("write", "spell"), [(json.dumps, str), *((csv_of, s) for s in TIMES)])
def test_no_row_of_a_plain_file_is_read_on_its_own(folder, monkeypatch, spell, write):
    monkeypatch.setattr(bars.BarTable, "_to_bar", None)
    assert len(folder.read(write(rows_of(range(40), spell))).facts) == 40


def test_a_bar_is_what_pydantic_would_build_and_has_its_imports_stamp(folder):
    before = now()
    with stage_files([folder.write("BTCUSDT.csv", csv_of(rows_of(range(5))))]) as staged:
        bar = next(iter(staged))
    assert before <= bar.received == staged.received <= now()
    assert bar.__getstate__() == Tick(**dict(bar)).__getstate__()


def test_shuffled_and_overlapping_files_merge_by_time_and_then_by_file(folder):
    rng, spans = random.Random(1), {"a/ETHUSDT": range(90), "BTCUSDT": range(150)}
    spans["b/ETHUSDT"] = range(60, 120)
    files = [
        folder.write(f"{name}.csv", csv_of(rows_of(rng.sample(span, len(span)))))
        for name, span in spans.items()
    ]
    expected = sorted(
        [(n, 0 if n < 90 else 2, "ETH/USDT") for n in range(120)]
        + [(n, 1, "BTC/USDT") for n in range(150)]
    )
    with stage_files(files) as staged:
        assert [(bar.volume, bar.symbol) for bar in staged] == [(n, s) for n, _, s in expected]
        assert (len(staged), staged.duplicates) == (270, 30)
        cut = START_S * SECOND + 101 * MINUTE
        staged.drop(lambda facts: [bar.symbol == "ETH/USDT" for bar in facts], before=cut)
        assert [(file.path, n) for file, n in staged.before(cut)] == [(str(files[1]), 100)]
        assert len(list(staged)) == len(staged) == 170


@pytest.mark.parametrize("step", [1, -1])
def test_a_bar_in_both_a_table_and_a_file_of_facts_counts_once(folder, step):
    table = folder.read(csv_of(rows_of(range(9)))).facts
    facts = folder.write("a.jsonl", "\n".join(map(to_line, table[3:6])))
    with stage_files([facts, folder.path / "BTCUSDT.csv"][::step]) as staged:
        assert (unstamped(staged), staged.duplicates) == (table, 3)


def test_two_bars_of_one_time_are_refused_however_far_apart(folder):
    rows = rows_of([*range(100), 3])
    rows[-1][-1] = "0"
    assert "line 102: this bar has the symbol and time of line 5" in folder.refusal(csv_of(rows))


def test_json_may_hold_the_nan_that_python_writes(folder):
    rows = [[*row[:5], float("nan")] for row in rows_of(range(9))]
    objects = [dict(zip(HEADER, row, strict=True)) for row in rows]
    assert {bar.volume for bar in folder.read(json.dumps(objects)).facts} == {None}
