"""`hotstove feed`"""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import AsyncExitStack, ExitStack
from dataclasses import dataclass
from functools import cache
from typing import Annotated

import typer

from ....schemas.addresses import chain_of, is_coin
from ....schemas.base import Fact
from ....schemas.clock import now
from ....schemas.errors import BadInput, Unavailable
from ....schemas.symbols import base_of, normal_symbol
from ....schemas.times import SECOND, parse_time
from ....sources.chain.chains import open_chain, urls_of
from ....sources.chain.follower import Follower
from ....sources.chain.rpc import Rpc
from ....sources.chain.survey import Purses, Survey
from ....sources.feeds.bars import LiveBars
from ....sources.feeds.collectors import COLLECTORS, Collectors
from ....sources.feeds.exchange import Exchange
from ....sources.feeds.hosts import Hosts
from ....sources.feeds.polling import Denied, Poll, run_feeds
from ....sources.feeds.websocket import price_feeds
from ....streams.log import LogDown
from ...runtime.chain_desk import ChainDesk
from ...runtime.pipeline import Pipeline, open_pipeline
from ...runtime.service import Service
from ...settings import Settings
from ..options import AsJson, settings_of
from ..terminal import note, print_json, say, warn

_TICKS = "ticks"


@dataclass(frozen=True, repr=False)  # A URL may hold a key.
class _Chains:
    urls: dict[str, str]
    since: int | None
    coins: list[str]


def run(
    context: typer.Context,
    symbols: Annotated[list[str] | None, typer.Argument(help="Markets, such as BTC/USDT.")] = None,
    collect: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME,...", help=f"Collectors to run: {', '.join(COLLECTORS)}, all."),
    ] = None,
    interval: Annotated[str, typer.Option(help="The length of a bar: 1s, 1m, 1h...")] = "1m",
    ticks: Annotated[bool, typer.Option(help="Follow the markets' bars.")] = True,
    websocket: Annotated[
        bool, typer.Option("--websocket", help="Also follow the markets' prices between bars.")
    ] = False,
    chain: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=URL", help="Follow the agents' wallets on this chain."),
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Fill in the wallets' past from then.")
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Run one round, and end.")] = False,
    as_json: AsJson = False,
) -> None:
    """Feed the desk with live bars, its wallets' trades, and what the named collectors know."""
    settings = settings_of(context)
    markets = list(dict.fromkeys(map(normal_symbol, symbols or [])))
    names = _collectors(collect or [], settings.feed_wallet_file is not None)
    coins = [base_of(symbol) for symbol in markets if is_coin(base_of(symbol))]
    markets = [symbol for symbol in markets if base_of(symbol) not in coins]
    chains = _chains(settings, chain or [], since, coins)
    if not names and not (markets and ticks) and not chains.urls:
        raise BadInput(
            "name a market or a collector, as in `hotstove feed BTC/USDT --collect fear_greed`, "
            "or a chain with --chain NAME=URL"
        )
    if websocket and (once or not (markets and ticks)):
        raise BadInput("--websocket needs a market, and goes with neither --once nor --no-ticks")
    with ExitStack() as opened:
        service = None if once else opened.enter_context(Service(settings))
        pipeline = service.pipeline if service else opened.enter_context(open_pipeline(settings))
        feeding = _Feeding(pipeline, service, chains)
        try:
            if service:
                service.wait_for_log()
            failed = asyncio.run(
                feeding.run(markets, names, interval if ticks else None, websocket)
            )
        except KeyboardInterrupt:  # As for a worker, that is how an endless run ends well.
            if once:
                raise
            failed = []
        if not (service and service.log.outage()):
            pipeline.fill_read_models(settings.desk)
    if as_json:
        print_json({"appended": feeding.appended, "failed": failed})
    else:
        say(", ".join(f"{n:,} {kind} facts" for kind, n in feeding.appended.items()) or "No facts")
    if failed:
        raise Unavailable(f"these feeds failed, as the warnings above say: {', '.join(failed)}")


def _chains(settings: Settings, flags: list[str], since: str | None, coins: list[str]) -> _Chains:
    """Flags replace the setting, so that one command can follow one of its chains elsewhere."""
    setting = settings.feed_chains.get_secret_value() if settings.feed_chains else ""
    urls = urls_of(flags or setting.split())
    start = None if since is None else parse_time("--since", since)
    if start is not None and not (urls and 0 < start < now()):
        raise BadInput("--since needs a chain, and a time after 1970 that is past")
    for coin in coins:
        if chain_of(coin) not in urls:
            raise BadInput(f"{coin} is on none of the chains; add --chain, or write 0x...@CHAIN")
    return _Chains(urls, start, coins)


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

    def __init__(self, pipeline: Pipeline, service: Service | None, chains: _Chains) -> None:
        self.appended = Counter[str]()
        self._chains = chains
        self._pipeline = pipeline
        self._service = service
        self._desk = pipeline.settings.desk

    async def run(
        self, markets: list[str], names: list[str], interval: str | None, websocket: bool
    ) -> list[str]:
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
            hosts = Hosts()
            exchange = cache(lambda: opened.push_async_exit(Exchange(settings, hosts)))
            collectors = Collectors(settings, knowledge, markets, exchange, hosts)
            feeds = {
                label: poll for name in names for label, poll in collectors.feeds(name).items()
            }
            bars: dict[str, Poll] = {}
            if markets and interval:
                live = self._bars(exchange(), markets, interval)
                bars[_TICKS] = live.poll
                feeds |= price_feeds(exchange(), markets, live, settings) if websocket else {}
            followers, surveys = self._chain_feeds(opened)
            past, feeds = bars | followers, feeds | surveys
            # The past goes first: an observation would move the desk's clock beyond it.
            failed = await run_feeds(past, self._write, warn, once=True)
            for name, error in failed.items():
                if isinstance(error, BadInput) or (isinstance(error, Denied) and self._service):
                    what = "the bars" if name == _TICKS else name
                    failure = Denied if isinstance(error, Denied) else BadInput
                    raise failure(f"{what} cannot be followed, as the warning above says")
            if self._service is None:
                return [*failed, *await run_feeds(feeds, self._write, warn, once=True)]
            note(f"Feeding desk {self._desk!r}: {', '.join(past | feeds)}. Ctrl-C stops it.")
            return await self._until_stopped(past | feeds, self._service)

    def _chain_feeds(self, opened: AsyncExitStack) -> tuple[dict[str, Poll], dict[str, Poll]]:
        """Gives the feeds of the wallets' trades, and those of what the gates need."""
        settings, desk = self._pipeline.settings, ChainDesk(self._pipeline.desks, self._desk)
        followers, surveys, purses = dict[str, Poll](), dict[str, Poll](), Purses()
        for name, url in self._chains.urls.items():
            chain = open_chain(name, opened.push_async_exit(Rpc(url, settings)), settings)
            follower = Follower(chain, desk, settings.feed_chain_poll_s, self._chains.since)
            coins = [coin for coin in self._chains.coins if chain_of(coin) == name]
            followers[name] = follower.poll
            surveys[f"{name} balances and pools"] = Survey(follower, purses, settings, coins).poll
            view = desk.view(name)
            if not follower.wallets_of(view):
                note(f"No agent has a wallet on {name} yet; list them as `wallets` of its fact.")
            elif view.cursor is None and self._chains.since is None:
                note(f"Following {name} from now on; --since TIME fills in the wallets' past.")
        return followers, surveys

    async def _until_stopped(self, feeds: dict[str, Poll], service: Service) -> list[str]:
        running = asyncio.create_task(run_feeds(feeds, self._write, warn, vital=_TICKS))
        try:
            while not running.done():
                if service.failure:
                    raise service.failure
                await asyncio.wait([running], timeout=1)
            return list(running.result())
        finally:
            running.cancel()  # Else the feeds would report the closing exchange as an outage.
            await asyncio.wait([running])

    def _bars(self, exchange: Exchange, markets: list[str], interval: str) -> LiveBars:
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
        return LiveBars(exchange, interval, since, warn)

    async def _write(self, facts: Sequence[Fact]) -> None:
        if facts:
            try:
                await asyncio.to_thread(self._pipeline.submit, self._desk, facts)
            except LogDown:
                # Retries would grow minutes apart, and leave prices stale once the log is back.
                while self._service and self._service.log.outage():
                    await asyncio.sleep(1)
                raise
            self.appended.update(fact.kind for fact in facts)
