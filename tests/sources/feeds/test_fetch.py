import csv
import gzip
from datetime import UTC, datetime, timedelta

from support.cli import Cli
from support.exchange_server import ExchangeServer
from support.loopback import Response

HOUR_MS = 3_600_000


def test_bars_are_paged_into_a_file_that_ingest_reads(tmp_path):
    hour = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
    since = hour - timedelta(hours=2200)
    hole = int(since.timestamp() * 1000) + 1500 * HOUR_MS
    failures = [Response({}, status=503)]
    with ExchangeServer(
        lambda _, start_ms: None if start_ms == hole else 100.25,
        klines=lambda _: failures and failures.pop(),
    ) as server:
        cli = Cli(tmp_path, feed_exchange_url=server.url)
        fetched = cli.json("fetch", "btcusdt", "--since", since.isoformat())
    rows = list(csv.DictReader((tmp_path / "BTC_USDT-1h.csv").read_text().splitlines()))
    assert len(rows) == len({row["time"] for row in rows}) == fetched["rows"] >= 2199
    assert datetime.fromisoformat(rows[0]["time"]) == since
    assert datetime.fromisoformat(rows[-1]["time"]) + timedelta(hours=1) <= datetime.now(UTC)
    assert (rows[0]["open"], rows[0]["close"]) == ("99.75", "100.25")
    assert fetched["warnings"] == ["binance lacks 1 of the bars between the first and the last"]
    (read,) = cli.json("ingest", fetched["path"], "--dry-run")["files"]
    assert (read["kind"], read["rows"], read["first"]) == ("bars", len(rows), fetched["first"])


def test_a_failed_download_leaves_the_old_file_as_it_was(tmp_path):
    (tmp_path / "bars.csv").write_text("old")
    with ExchangeServer() as server:
        cli = Cli(tmp_path, feed_exchange_url=server.url)
        done = cli.run("fetch", "BTC/USDX", "--since", "2024-01-01", "--out", "bars.csv", exits=2)
    assert "did you mean BTC/USDT?" in done.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("bars.csv", "old")]


def test_a_file_named_gz_is_compressed(tmp_path):
    with ExchangeServer() as server:
        days = ("--since", "2024-01-01", "--until", "2024-01-03", "--interval", "1d")
        Cli(tmp_path, feed_exchange_url=server.url).run("fetch", "BTC/USDT", *days, "--out", "a.gz")
    assert len(gzip.decompress((tmp_path / "a.gz").read_bytes()).splitlines()) == 3
