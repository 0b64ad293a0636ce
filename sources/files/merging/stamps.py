"""Refuses a file whose `received` stamps lie ahead of the present."""

from ....schemas.base import Fact
from ....schemas.clock import is_ahead, now, received_ahead
from ....schemas.corrections import Void
from ..summary import BadLine

_MOST_FACTS = 100_000


class StampsAhead:
    """The export of a desk whose clock was taken back is good: it voids each such fact itself."""

    def __init__(self) -> None:
        self._present = now()
        self._found: list[tuple[int, Fact]] = []

    def note(self, line: int, fact: Fact) -> None:
        if type(fact) is Void and self._found:
            names = fact.matcher({})
            self._found = [each for each in self._found if not names(each[1])]
        if is_ahead(fact.received, self._present):
            self._found.append((line, fact))
            if len(self._found) > _MOST_FACTS:
                self.require_voided()

    def require_voided(self) -> None:
        for line, fact in self._found:
            raise BadLine(line, received_ahead(fact.received or 0, self._present))
