"""A running reader remembers what it lately wrote, so that it can take back what a reorg undid."""

from collections import deque
from collections.abc import Sequence

from ...schemas.base import Fact
from ...schemas.chains import ChainCursor
from ..feeds.polling import Write

_STEPS = 256


class Journal:
    """A step is the ids of a cursor and of the facts that were written since the one before."""

    def __init__(self) -> None:
        self._steps = deque[list[str]](maxlen=_STEPS)
        self._open: dict[str, None] = {}

    def noting(self, write: Write) -> Write:
        async def noted(facts: Sequence[Fact]) -> None:
            self._open |= dict.fromkeys(fact.id for fact in facts if fact.id)
            await write(facts)
            if facts and isinstance(facts[-1], ChainCursor):
                self._steps.append(self.pop_open())

        return noted

    def pop_open(self) -> list[str]:
        """Gives up the ids that no cursor covers yet."""
        ids, self._open = list(self._open), {}
        return ids

    def pop_step(self) -> list[str]:
        return self._steps.pop() if self._steps else []
