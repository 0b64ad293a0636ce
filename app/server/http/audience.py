"""Bounds what spectators cost the process that decides, however many of them come."""

import asyncio
import logging
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor

from cachetools import TTLCache

from ....schemas.errors import BadInput, HotstoveError, Unavailable
from ...runtime.cancellation import cancel_when

FRESH_S = 2.0
PAUSE_S = 0.005
MOST_WAITING = 1000
MOST_QUESTIONS = 32
_CACHED_BYTES = 32 * 2**20
_CROWDED = "too many spectators are waiting; try again"

_logger = logging.getLogger(__name__)


class Audience:
    """Requests enter one by one. Those that ask the same share an answer, made on one thread."""

    def __init__(self, stopping: threading.Event) -> None:
        self._stopping = stopping
        self._door = asyncio.Lock()
        self._waiting = 0
        self._thread = ThreadPoolExecutor(1, "spectators")
        self._questions: dict[Hashable, asyncio.Task[str]] = {}
        self._answers = TTLCache[Hashable, str](
            _CACHED_BYTES, FRESH_S, getsizeof=lambda answer: min(len(answer), _CACHED_BYTES)
        )

    async def admit(self) -> None:
        if self._waiting >= MOST_WAITING:
            raise Unavailable(_CROWDED)
        self._waiting += 1
        try:
            async with self._door:
                await asyncio.sleep(PAUSE_S)
        finally:
            self._waiting -= 1

    async def answer(self, question: Hashable, work: Callable[[], str]) -> str:
        if (known := self._answers.get(question)) is not None:
            return known
        if question not in self._questions:
            if len(self._questions) >= MOST_QUESTIONS:
                raise Unavailable(_CROWDED)
            self._questions[question] = asyncio.create_task(self._worked_out(question, work))
        return await asyncio.shield(self._questions[question])

    async def _worked_out(self, question: Hashable, work: Callable[[], str]) -> str:
        def run() -> str:
            with cancel_when(self._stopping.is_set):
                return work()

        try:
            answer = await asyncio.get_running_loop().run_in_executor(self._thread, run)
        except BadInput:
            raise
        except HotstoveError as error:  # Its cause may name the server's paths and addresses.
            _logger.warning("A spectator got no answer: %s", error)
            raise Unavailable("the desk cannot be read just now; try again") from None
        finally:
            del self._questions[question]
        self._answers[question] = answer
        return answer
