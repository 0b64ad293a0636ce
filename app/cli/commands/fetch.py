"""`hotstove fetch`"""

import asyncio
import csv
import gzip
import re
import shlex
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TextIO

import typer

from ....schemas.clock import now
from ....schemas.errors import BadInput, Unavailable
from ....schemas.symbols import normal_symbol
from ....schemas.times import SECOND, parse_time, to_iso
from ....sources.feeds.bars import BarPage, page_of_bars
from ....sources.feeds.exchange import Exchange
from ....sources.feeds.polling import retry_after_s
from ..hints import command
from ..options import AsJson, settings_of
from ..terminal import print_json, progress, say, warn

_ATTEMPTS = 4


@dataclass
class _Download:
    """`first` and `last` are the starts of bars, as in the file."""

    exchange: Exchange
    symbol: str
    interval: str
    since: int
    until: int
    rows: int = 0
    first: int = 0
    last: int = 0

    @property
    def span(self) -> int:
        return self.exchange.interval_s(self.interval) * SECOND

    async def write(self, file: TextIO, advance: Callable[[int], None]) -> None:
        table = csv.writer(file)
        table.writerow(["time", "symbol", "open", "high", "low", "close", "volume"])
        since, span, caught_up = self.since, self.span, False
        async with self.exchange:
            while not caught_up and since + span <= self.until:
                page = await self._page(since)
                bars = [bar for bar in page.bars if bar.time <= self.until]
                for bar in bars:
                    self.last = bar.time - span
                    self.first = self.first if self.rows else self.last
                    self.rows += 1
                    prices = (bar.open, bar.high, bar.low, bar.price)
                    table.writerow([to_iso(self.last), bar.symbol, *prices, bar.volume])
                advance(len(bars))
                since, caught_up = page.through, page.caught_up

    async def _page(self, since: int) -> BarPage:
        for failures in range(1, _ATTEMPTS):
            try:
                return await page_of_bars(self.exchange, self.symbol, self.interval, since)
            except Unavailable as error:
                warn(f"{error}; trying again in {retry_after_s(failures):.0f} s")
                await asyncio.sleep(retry_after_s(failures))
        return await page_of_bars(self.exchange, self.symbol, self.interval, since)

    def warnings(self) -> list[str]:
        name, found = self.exchange.name, []
        if self.first - self.since >= self.span:
            found.append(f"{name} gave no bars before {to_iso(self.first)}")
        if missing := (self.last - self.first) // self.span + 1 - self.rows:
            found.append(f"{name} lacks {missing:,} of the bars between the first and the last")
        if self.until - self.last > 3 * self.span:
            found.append(f"{name} gave no bars after {to_iso(self.last)}")
        return found


def run(
    context: typer.Context,
    symbol: Annotated[str, typer.Argument(help="A market, such as BTC/USDT.")],
    since: Annotated[str, typer.Option(help="The first bar's start, such as 2024-01-01 (UTC).")],
    until: Annotated[str | None, typer.Option(help="The last bar's end. By default, now.")] = None,
    interval: Annotated[str, typer.Option(help="The length of a bar: 1m, 1h, 1d...")] = "1h",
    exchange: Annotated[str | None, typer.Option(help="A ccxt id. By default, binance.")] = None,
    out: Annotated[Path | None, typer.Option(help="The .csv or .csv.gz to write.")] = None,
    as_json: AsJson = False,
) -> None:
    """Download finished bars into a CSV file that `backtest` and `ingest` read."""
    symbol = normal_symbol(symbol)
    start = parse_time("--since", since)
    end = min(parse_time("--until", until), now()) if until else now()
    if not 0 <= start < end:
        raise BadInput("--since must lie after 1970, in the past, and before --until")
    settings = settings_of(context)
    source = settings.model_copy(update={"feed_exchange": exchange or settings.feed_exchange})
    download = _Download(Exchange(source), symbol, interval, start, end)
    expected = (end - start) // download.span
    path = out or Path(re.sub(r"[^\w-]", "_", f"{symbol}-{interval}") + ".csv")
    if out is None and path.exists():
        raise BadInput(f"{path} exists; to replace it, add --out {path}")
    if path.is_dir():
        raise BadInput(f"{path} is a folder; name a file with --out, such as {path / 'bars.csv'}")
    _save(download, path, expected)
    warnings = download.warnings()
    for warning in warnings:
        warn(warning)
    span = {"first": to_iso(download.first), "last": to_iso(download.last)}
    if as_json:
        about = {"path": str(path), "symbol": symbol, "interval": interval, "rows": download.rows}
        print_json({**about, **span, "warnings": warnings})
    else:
        say(f"{download.rows:,} {interval} bars of {symbol}, {span['first']} to {span['last']}")
        say("Try: " + command(f"backtest {shlex.quote(str(path))}"))


def _save(download: _Download, path: Path, expected: int) -> None:
    """The file appears whole or not at all: a part of it would pass for a shorter history."""
    draft = path.parent / f".{path.name}.part"
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with ExitStack() as stack:
            file = stack.enter_context(opener(draft, "wt", newline=""))
            stack.callback(draft.unlink, missing_ok=True)
            with file, progress(download.symbol, expected) as advance:
                asyncio.run(download.write(file, advance))
            if not download.rows:
                raise Unavailable(
                    f"{download.exchange.name} has no finished {download.symbol} bars in that "
                    "time; try other dates or another --exchange"
                )
            draft.replace(path)
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}; choose another --out") from None
