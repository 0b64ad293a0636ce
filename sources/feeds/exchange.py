"""An exchange's public data is read through ccxt."""

import re
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Any, Self
from urllib.parse import urlsplit

from ...schemas.errors import BadInput, Unavailable
from .settings import FeedSettings

_PAGE_BARS = 1000
_UNSTATED_PAGE_BARS = 100
_FIXED_INTERVAL = re.compile(r"\d+[smhdw]")


class Exchange:
    """All feeds share one client, and so its markets and its rate limit."""

    def __init__(self, settings: FeedSettings) -> None:
        try:
            import ccxt.async_support as ccxt
        except ImportError:
            raise Unavailable("this needs ccxt; install `hotstove[ccxt]`") from None
        self.name = settings.feed_exchange.lower()
        if self.name not in ccxt.exchanges:
            raise BadInput(
                f"ccxt knows no exchange {self.name[:40]!r}{_hint(self.name, ccxt.exchanges)}"
            )
        self._client = getattr(ccxt, self.name)(
            {"timeout": int(settings.feed_timeout_s * 1000), "aiohttp_trust_env": True}
        )
        if settings.feed_exchange_url:
            if not re.match(r"https?://\w", settings.feed_exchange_url):
                raise BadInput("HOTSTOVE_FEED_EXCHANGE_URL must start with https:// or http://")
            self._client.urls["api"] = _moved(self._client.urls["api"], settings.feed_exchange_url)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()

    @property
    def page_bars(self) -> int:
        """Tells how many bars one request can give. Some exchanges skip if asked for more."""
        with suppress(KeyError, TypeError):
            return min(int(self._client.features["spot"]["fetchOHLCV"]["limit"]), _PAGE_BARS)
        return _UNSTATED_PAGE_BARS

    def interval_s(self, interval: str) -> int:
        offered = [
            name for name in self._client.timeframes or () if _FIXED_INTERVAL.fullmatch(name)
        ]
        if interval not in offered:
            remedy = f"use one of {', '.join(offered)}" if offered else "use another exchange"
            raise BadInput(f"{self.name} has no bars of {interval[:20]!r}; {remedy}")
        return int(self._client.parse_timeframe(interval))

    async def fetch(self, what: str, symbol: str, *arguments: Any) -> Any:
        """Calls ccxt's method `fetch<what>`, such as `fetchTicker`."""
        if not self._client.has.get(f"fetch{what}"):
            raise BadInput(f"ccxt cannot fetch {what} from {self.name}; use another exchange")
        markets = await self._call("load_markets")
        if not markets:
            self._client.markets_loading = None  # else ccxt would keep the empty list
            raise Unavailable(f"{self.name} listed no markets")
        if symbol not in markets:
            raise BadInput(f"{self.name} has no market {symbol}{_hint(symbol, markets)}")
        return await self._call(f"fetch{what}", symbol, *arguments)

    async def _call(self, method: str, *arguments: Any) -> Any:
        try:
            return await getattr(self._client, method)(*arguments)
        except Exception as error:  # on a malformed reply, ccxt's parsers raise anything at all
            raise Unavailable(
                f"{self.name} gave no usable answer ({type(error).__name__}: {str(error)[:200]})"
            ) from None


def _moved(urls: Any, origin: str) -> Any:
    if isinstance(urls, Mapping):
        return {name: _moved(url, origin) for name, url in urls.items()}
    return origin.rstrip("/") + urlsplit(urls).path if isinstance(urls, str) else urls


def _hint(given: str, known: Any) -> str:
    # Any two markets share most of their letters, and another coin is no correction.
    close = get_close_matches(given.upper() if "/" in given else given, known, n=1, cutoff=0.85)
    return f"; did you mean {close[0]}?" if close else "; check its spelling"
