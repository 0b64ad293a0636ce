"""Each download has a limit on time and size."""

import asyncio
from collections.abc import Callable

import httpx

from ...schemas.errors import BadInput, Unavailable
from .settings import FeedSettings

_BODY_BYTES = 8 * 1024 * 1024


async def download(
    url: str, settings: FeedSettings, allowed: Callable[[str], bool] = lambda _: True
) -> bytes:
    """Fetches the body at `url`. Redirects are followed to the hosts that `allowed` accepts."""

    async def check_host(request: httpx.Request) -> None:
        if not allowed(request.url.host):
            raise Unavailable(f"it leads to {request.url.host}, which is not on the allow-list")

    client = httpx.AsyncClient(
        headers={"User-Agent": settings.feed_user_agent},
        event_hooks={"request": [check_host]},
        follow_redirects=True,
        timeout=None,
    )
    try:
        async with asyncio.timeout(settings.feed_timeout_s), client:
            return await _body(client, url)
    except TimeoutError:
        raise Unavailable(f"no answer within {settings.feed_timeout_s:g} s") from None
    except (httpx.InvalidURL, httpx.UnsupportedProtocol):
        raise BadInput("its URL is no HTTP address; correct that setting") from None
    except httpx.HTTPError as error:
        raise Unavailable(f"no answer ({type(error).__name__}: {error})") from None


async def _body(client: httpx.AsyncClient, url: str) -> bytes:
    body = bytearray()
    async with client.stream("GET", url) as response:
        if not response.is_success:
            raise Unavailable(f"HTTP {response.status_code} from {response.url.host}")
        async for part in response.aiter_bytes():
            body += part
            if len(body) > _BODY_BYTES:
                raise Unavailable("its reply is larger than 8 MiB")
    return bytes(body)
