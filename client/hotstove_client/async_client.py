"""The client for asyncio."""

import asyncio
from collections.abc import AsyncIterable, Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from .answers import LEAVING, Json
from .client import Client

P = ParamSpec("P")
R = TypeVar("R")


def _in_thread(
    method: Callable[Concatenate[Client, P], R],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, R]]:
    # The outbox syncs to disk, which would block the event loop whatever did the HTTP.
    async def call(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> R:
        work = partial(method, self._client, *args, **kwargs)
        if kwargs.get("intent") not in LEAVING:
            return await asyncio.to_thread(work)
        own = ThreadPoolExecutor(1)  # The loop's threads may all be waiting for the server.
        try:
            return await asyncio.wrap_future(own.submit(work))
        finally:
            own.shutdown(wait=False)

    call.__doc__ = method.__doc__
    return call


class AsyncClient:
    """`Client` with the same arguments and methods, awaited."""

    def __init__(
        self,
        agent: str,
        *,
        url: str | None = None,
        token: str | None = None,
        desk: str | None = None,
        outbox: str | Path | None = None,
        timeout_s: float = 5.0,
    ) -> None:
        self._client = Client(
            agent, url=url, token=token, desk=desk, outbox=outbox, timeout_s=timeout_s
        )
        self.agent = agent
        self.desk = self._client.desk

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    check = _in_thread(Client.check)
    fill = _in_thread(Client.fill)
    tick = _in_thread(Client.tick)
    instrument = _in_thread(Client.instrument)
    split = _in_thread(Client.split)
    income = _in_thread(Client.income)
    transfer = _in_thread(Client.transfer)
    claim = _in_thread(Client.claim)
    turn = _in_thread(Client.turn)
    reflect = _in_thread(Client.reflect)
    halt = _in_thread(Client.halt)
    resume = _in_thread(Client.resume)
    report = _in_thread(Client.report)
    void = _in_thread(Client.void)
    send = _in_thread(Client.send)
    flush = _in_thread(Client.flush)
    waiting = _in_thread(Client.waiting)
    set_aside = _in_thread(Client.set_aside)
    context = _in_thread(Client.context)
    prompt = _in_thread(Client.prompt)
    state = _in_thread(Client.state)
    close = _in_thread(Client.close)

    def events(
        self, after: int = 0, *, kinds: Sequence[str] = (), follow: bool = True
    ) -> AsyncIterable[Json]:
        """The events after a `seq`, for `async for`. While following, it reconnects."""
        return self._client.events(after, kinds=kinds, follow=follow)
