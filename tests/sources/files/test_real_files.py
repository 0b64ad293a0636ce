"""Exports of real exchanges and sites, against answers that were worked out apart."""

import csv

import pytest

from hotstove.schemas.times import from_iso
from hotstove.sources.files.options import Options
from hotstove.sources.files.staging import stage_files


def test_every_format_matches_its_expected_row(shared_data):
    with (shared_data / "formats" / "expected.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert len(rows) >= 27
    for row in rows:
        with stage_files(
            [shared_data / "formats" / row["file"]], Options(symbol="X/USD")
        ) as staged:
            facts, (summary,) = list(staged), staged.files
        count = int(row["rows"])
        span = from_iso(row["earliest_utc"]), from_iso(row["latest_utc"])
        prices = float(row["price_earliest"]), float(row["price_latest"])
        assert (summary.kind, summary.rows, len(facts)) == (row["kind"], count, count), row["file"]
        assert (summary.first, summary.last) == span, row["file"]
        assert summary.newest_first == (row["order"] == "newest first"), row["file"]
        read = float(facts[0].price), float(facts[-1].price)
        assert read == pytest.approx(prices, rel=1e-12, abs=0), row["file"]


def test_a_year_of_bars_and_of_fear_and_greed(shared_data):
    market = shared_data / "market"
    with stage_files([market / "BTCUSDT-1h-2024.csv.gz", market / "fear-greed-2024.csv"]) as staged:
        assert [(file.kind, file.rows) for file in staged.files] == [
            ("bars", 8784),
            ("observations", 365),
        ]
        assert staged.warnings == []
