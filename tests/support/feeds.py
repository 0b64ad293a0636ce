"""Runs feeds in this process, against servers on loopback."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import cache

from hotstove.schemas.policy import KnowledgePolicy
from hotstove.sources.feeds.collectors import Collectors
from hotstove.sources.feeds.exchange import Exchange
from hotstove.sources.feeds.polling import run_feeds
from hotstove.sources.feeds.settings import FeedSettings


@dataclass
class Collected:
    facts: list = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    async def write(self, facts):
        self.facts += facts

    def values(self, key):
        return [fact.values for fact in self.facts if fact.key == key][-1]


def loopback_settings(server, **more) -> FeedSettings:
    urls = {"feed_exchange_url": server.url, "feed_fear_greed_url": f"{server.url}/fng"}
    return FeedSettings(**{**urls, "feed_news": f"bbc={server.url}/rss", **more})


def collect(server, *names, symbols=("BTC/USDT",), rounds=1, **settings) -> Collected:
    collected, settings = Collected(), loopback_settings(server, **settings)

    async def run():
        async with AsyncExitStack() as stack:
            exchange = cache(lambda: stack.push_async_exit(Exchange(settings)))
            collectors = Collectors(settings, KnowledgePolicy(), symbols, exchange)
            feeds = {k: poll for name in names for k, poll in collectors.feeds(name).items()}
            for _ in range(rounds):
                await run_feeds(feeds, collected.write, collected.warnings.append, once=True)

    asyncio.run(run())
    return collected
