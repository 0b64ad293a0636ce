"""Live prices come from a websocket, or over REST while that gives none, at a bounded rate."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ...schemas.clock import now
from ...schemas.errors import BadInput, Unavailable
from ...schemas.market import Tick
from ...schemas.times import SECOND
from .bars import LiveBars
from .exchange import Exchange
from .polling import Denied, PartlyDown, Write
from .settings import FeedSettings

_POLL_S = 5.0
_GAP_FILL_S = 5.0


class LivePrices:
    """Keeps each market's latest price. `flush` and `poll` are feeds of their own."""

    def __init__(
        self, exchange: Exchange, symbols: Sequence[str], bars: LiveBars, settings: FeedSettings
    ) -> None:
        self._exchange, self._bars = exchange, bars
        self._symbols = list(symbols)
        self._interval_s = settings.feed_price_interval_s
        self._poll_s = min(_POLL_S, settings.feed_timeout_s / 3)
        self._latest: dict[str, Tick] = {}
        self._unwritten: dict[str, Tick] = {}
        self._changed_at: dict[str, int] = {}
        self._polled_at: dict[str, int] = {}
        self._flushed_at = now()

    def offer(self, symbol: str, ticker: Mapping[str, Any]) -> int | None:
        """Takes a ticker unless a later one is known. It gives its time, or None for no price."""
        bid, ask, at = ticker.get("bid") or None, ticker.get("ask") or None, now()
        # Dated by the exchange, a ticker that is frozen or held up cannot pass for fresh.
        if ticker.get("timestamp"):
            at = min(at, ticker["timestamp"] * 1000 - self._exchange.skew)
        price = ticker.get("last") or (bid and ask and (bid + ask) / 2)
        try:
            tick = Tick(time=at, symbol=symbol, price=price, bid=bid, ask=ask)
        except ValueError:
            return None
        known = self._latest.get(symbol)
        if known is None or tick.price != known.price:
            self._changed_at[symbol] = now()
        if known is None or at > known.time:
            self._latest[symbol] = self._unwritten[symbol] = tick
        return at

    def is_quiet(self, symbol: str, since: int) -> bool:
        """Tells whether REST shows that the price has stood still since then."""
        is_current = now() - self._polled_at.get(symbol, 0) < 3 * self._poll_s * SECOND
        return is_current and self._changed_at[symbol] <= since

    async def flush(self, write: Write) -> float:
        """Writes each market's latest price, if that is new."""
        if self._unwritten:
            await self._fill_gap(write)
            ticks = dict(self._unwritten)
            await write(sorted(ticks.values(), key=lambda tick: tick.time))
            self._unwritten = {s: t for s, t in self._unwritten.items() if t is not ticks.get(s)}
            self._flushed_at = now()
        return self._interval_s

    async def _fill_gap(self, write: Write) -> None:
        """Bars go first after a break in the prices: behind a later price they would move nothing.

        If they cannot be had soon, a fresh price matters more, and the bars' own feed reports why.
        """
        at, span = now(), self._bars.span
        was_broken = at - self._flushed_at > 2 * self._interval_s * SECOND
        if was_broken and at // span != self._flushed_at // span:
            with suppress(Unavailable, BadInput, TimeoutError):
                async with asyncio.timeout(_GAP_FILL_S):
                    while not await self._bars.poll(write):
                        pass

    async def poll(self, write: Write) -> float:
        """Asks for the price of each market that has had none lately."""
        failures: list[Unavailable] = []
        for symbol in list(self._symbols):
            known = self._latest.get(symbol)
            if known and now() - known.time < self._poll_s * SECOND:
                continue
            try:
                if self.offer(symbol, await self._exchange.fetch("Ticker", symbol) or {}) is None:
                    raise Unavailable(f"the ticker of {symbol} has no price")
                self._polled_at[symbol] = now()
            except Denied:
                raise
            except Unavailable as error:
                if not failures:  # It goes last from now on, since it may pause the whole host.
                    self._symbols.sort(key=symbol.__eq__)
                failures.append(error)
        if len(failures) == len(self._symbols):
            raise failures[0]
        if failures:
            raise PartlyDown(str(failures[0]), self._poll_s)
        return self._poll_s
