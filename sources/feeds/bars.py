"""Finished bars are fetched from an exchange, page by page."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...schemas.clock import now
from ...schemas.errors import Unavailable
from ...schemas.market import Tick
from ...schemas.times import SECOND, to_iso
from .exchange import Exchange
from .polling import PartlyDown, Write

# Our clock may run ahead of the exchange's, so the newest bar is final only this long after
# its end. A bar that has a successor is final at once.
_FINAL_AFTER = 30 * SECOND
_AFTER_END_S = 0.3
_OVERDUE_POLL_S = 2.0


@dataclass(frozen=True)
class BarPage:
    """The next page starts at `through`. `caught_up` says that no finished bar lies beyond."""

    bars: list[Tick]
    through: int
    caught_up: bool


async def page_of_bars(exchange: Exchange, symbol: str, interval: str, since: int) -> BarPage:
    """Fetches the first finished bars that start at `since` or later, each dated at its end."""
    interval_s, asked_at = exchange.interval_s(interval), now()
    span = interval_s * SECOND
    # Some exchanges answer for a window only, which is empty before a listing or in an outage.
    for start in range(since, asked_at, (exchange.page_bars - 1) * span):
        rows = await exchange.fetch("OHLCV", symbol, interval, start // 1000, exchange.page_bars)
        by_end = {bar.time: bar for bar in (_bar(exchange, symbol, interval_s, r) for r in rows)}
        if bars := [by_end[end] for end in sorted(by_end) if end - span >= since]:
            break
    else:
        return BarPage([], since, caught_up=True)
    if bars[-1].time + _FINAL_AFTER <= asked_at:
        return BarPage(bars, bars[-1].time, caught_up=bars[-1].time + span > asked_at)
    bars = [bar for bar in bars[:-1] if bar.time <= asked_at]
    return BarPage(bars, bars[-1].time if bars else since, caught_up=True)


def _bar(exchange: Exchange, symbol: str, interval_s: int, row: list[Any]) -> Tick:
    try:
        start_ms, opening, high, low, close, volume = row[:6]
        return Tick(
            time=start_ms * 1000 + interval_s * SECOND,
            symbol=symbol,
            price=close,
            open=opening,
            high=high,
            low=low,
            volume=volume,
            interval_s=interval_s,
        )
    except (TypeError, ValueError):
        raise Unavailable(f"{exchange.name} sent a malformed {symbol} bar: {row!s:.200}") from None


class LiveBars:
    """Follows symbols from where each left off, which is also how a gap gets filled."""

    def __init__(self, exchange: Exchange, interval: str, since: Mapping[str, int]) -> None:
        self._exchange = exchange
        self._interval = interval
        self._span = exchange.interval_s(interval) * SECOND
        self._since = dict(since)

    async def poll(self, write: Write) -> float:
        """Writes a page of each symbol, merged by time. One that fails holds no other back."""
        pages: dict[str, BarPage] = {}
        failures = []
        for symbol in self._since:
            try:
                pages[symbol] = await self._page(symbol)
            except Unavailable as error:
                failures.append(str(error))
        # A symbol that is further ahead waits, so that the desk sees all bars in time order.
        behind = [page.through for page in pages.values() if not page.caught_up]
        horizon = min(behind, default=now())
        bars = [(s, bar) for s, page in pages.items() for bar in page.bars if bar.time <= horizon]
        await write(sorted((bar for _, bar in bars), key=lambda bar: bar.time))
        self._since.update((symbol, bar.time) for symbol, bar in bars)
        if behind:
            return 0
        if not pages:
            raise Unavailable(failures[0])
        due_in_s = (min(self._since[symbol] for symbol in pages) + self._span - now()) / SECOND
        wait_s = due_in_s + _AFTER_END_S if due_in_s > 0 else _OVERDUE_POLL_S
        if failures:
            raise PartlyDown(failures[0], wait_s)
        return wait_s

    async def _page(self, symbol: str) -> BarPage:
        since = self._since[symbol]
        page = await page_of_bars(self._exchange, symbol, self._interval, since)
        if not page.bars and now() > since + self._span + 2 * _FINAL_AFTER:
            raise Unavailable(f"{self._exchange.name} has no {symbol} bar after {to_iso(since)}")
        return page
