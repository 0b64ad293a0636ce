"""`hotstove feed`"""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import AsyncExitStack, ExitStack
from functools import cache
from typing import Annotated

import typer

from ....schemas.base import Fact
from ....schemas.clock import now
from ....schemas.errors import BadInput, Unavailable
from ....schemas.symbols import normal_symbol
from ....schemas.times import SECOND
from ....sources.feeds.bars import LiveBars
from ....sources.feeds.collectors import COLLECTORS, Collectors
from ....sources.feeds.exchange import Exchange
from ....sources.feeds.polling import Poll, run_feeds
from ...runtime.pipeline import Pipeline, open_pipeline
from ...runtime.service import Service
from ..options import AsJson, settings_of
from ..terminal import note, print_json, say, warn

_TICKS = "ticks"


def run(
    context: typer.Context,
    symbols: Annotated[list[str] | None, typer.Argument(help="Markets, such as BTC/USDT.")] = None,
    collect: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME,...", help=f"Collectors to run: {', '.join(COLLECTORS)}, all."),
    ] = None,
    interval: Annotated[str, typer.Option(help="The length of a bar: 1s, 1m, 1h...")] = "1m",
    ticks: Annotated[bool, typer.Option(help="Follow the markets' bars.")] = True,
    once: Annotated[bool, typer.Option("--once", help="Run one round, and end.")] = False,
    as_json: AsJson = False,
) -> None:
    """Feed the desk with live bars, and with the knowledge of the collectors that you name."""
    settings = settings_of(context)
    markets = list(dict.fromkeys(map(normal_symbol, symbols or [])))
    names = _collectors(collect or [], settings.feed_wallet_file is not None)
    if not names and not (markets and ticks):
        raise BadInput(
            "name a market or a collector: `hotstove feed BTC/USDT --collect fear_greed`"
        )
    with ExitStack() as opened:
        service = None if once else opened.enter_context(Service(settings))
        pipeline = service.pipeline if service else opened.enter_context(open_pipeline(settings))
        feeding = _Feeding(pipeline, service)
        try:
            failed = asyncio.run(feeding.run(markets, names, interval if ticks else None))
        except KeyboardInterrupt:  # As for a worker, that is how an endless run ends well.
            if once:
                raise
            failed = []
        pipeline.fill_read_models(settings.desk)
    if as_json:
        print_json({"appended": feeding.appended, "failed": failed})
    else:
        say(", ".join(f"{n:,} {kind} facts" for kind, n in feeding.appended.items()) or "No facts")
    if failed:
        raise Unavailable(f"these feeds failed, as the warnings above say: {', '.join(failed)}")


def _collectors(given: list[str], has_wallet: bool) -> list[str]:
    names = [name for text in given for name in text.replace(",", " ").split()]
    for name in names:
        if name not in (*COLLECTORS, "all"):
            raise BadInput(f"{name[:40]!r} is no collector; use {', '.join(COLLECTORS)} or all")
    if "all" in names:
        names += [name for name in COLLECTORS if has_wallet or name != "wallet"]
    return [name for name in COLLECTORS if name in names]


class _Feeding:
    """With no service, each feed runs a single round."""

    def __init__(self, pipeline: Pipeline, service: Service | None) -> None:
        self.appended = Counter[str]()
        self._pipeline = pipeline
        self._service = service
        self._desk = pipeline.settings.desk

    async def run(self, markets: list[str], names: list[str], interval: str | None) -> list[str]:
        """Returns the feeds that failed."""
        settings = self._pipeline.settings
        self._pipeline.apply_policy_settings(self._desk)
        with self._pipeline.desks.get(self._desk) as view:
            knowledge = view.state.policy.knowledge
        if names and not knowledge.enabled:
            raise BadInput(
                "knowledge is off on this desk; drop --collect, or set KNOWLEDGE_ENABLED"
            )
        async with AsyncExitStack() as opened:
            exchange = cache(lambda: opened.push_async_exit(Exchange(settings)))
            collectors = Collectors(settings, knowledge, markets, exchange)
            feeds = {
                label: poll for name in names for label, poll in collectors.feeds(name).items()
            }
            bars = (
                {_TICKS: self._bars(exchange(), markets, interval)} if markets and interval else {}
            )
            # Past bars go first: an observation would move the desk's clock beyond them.
            failed = await run_feeds(bars, self._write, warn, once=True)
            if isinstance(failed.get(_TICKS), BadInput):
                raise BadInput("the bars cannot be followed, as the warning above says")
            if self._service is None:
                return [*failed, *await run_feeds(feeds, self._write, warn, once=True)]
            note(f"Feeding desk {self._desk!r}: {', '.join(bars | feeds)}. Ctrl-C stops it.")
            return await self._until_stopped(bars | feeds, self._service)

    async def _until_stopped(self, feeds: dict[str, Poll], service: Service) -> list[str]:
        running = asyncio.create_task(run_feeds(feeds, self._write, warn))
        try:
            while not running.done():
                if service.failure:
                    raise service.failure
                await asyncio.wait([running], timeout=1)
            return list(running.result())
        finally:
            running.cancel()  # Else the feeds would report the closing exchange as an outage.

    def _bars(self, exchange: Exchange, markets: list[str], interval: str) -> Poll:
        """Each market goes on from the desk's last bar, or starts with enough to warm up."""
        interval_s = exchange.interval_s(interval)
        with self._pipeline.desks.get(self._desk) as view:
            state = view.state
            warm_up = (state.policy.market.warmup_bars + 1) * interval_s * SECOND
            since = dict.fromkeys(markets, now() - warm_up)
            for symbol in since.keys() & state.markets:
                for series in state.markets[symbol].series.values():
                    if (series.last.interval_s, series.last.venue) == (interval_s, None):
                        since[symbol] = series.last.time
        return LiveBars(exchange, interval, since).poll

    async def _write(self, facts: Sequence[Fact]) -> None:
        if facts:
            await asyncio.to_thread(self._pipeline.submit, self._desk, facts)
            self.appended.update(fact.kind for fact in facts)
