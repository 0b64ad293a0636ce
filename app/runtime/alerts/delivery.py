"""Each URL is sent its outbox at its own pace, so that a dead one affects no other."""

import logging
import time
from concurrent.futures import Future

from .endpoints import Endpoint
from .kinds import REPEATING
from .outbox import Line, Outbox, message_of

GATHER_S = 1.0  # after the first alert, for those that come with it
GAP_S = 5.0  # between two messages
REPEAT_S = 600.0
FIRST_RETRY_S = 2.0
LONGEST_RETRY_S = 300.0

_logger = logging.getLogger(__name__)


class Delivery:
    def __init__(self, endpoint: Endpoint, outbox: Outbox) -> None:
        self._endpoint = endpoint
        self._outbox = outbox
        self._sent: dict[str, Line] = {}
        self._told_at: dict[str, float] = {}  # the repeating lines of the last REPEAT_S
        self._due_at: float | None = None
        self._free_at = 0.0
        self._retry_s = FIRST_RETRY_S
        self.sending: Future[str | None] | None = None

    def send_if_due(self) -> None:
        now, lines = time.monotonic(), self._outbox.lines
        self._told_at = {key: at for key, at in self._told_at.items() if now - at < REPEAT_S}
        if self.sending or lines.keys() <= self._told_at.keys():
            return
        self._due_at = self._due_at or max(now + GATHER_S, self._free_at)
        if now >= self._due_at:
            self._sent, self._due_at = dict(lines), None
            self.sending = self._endpoint.send(message_of(list(lines.values())))

    def collect(self) -> bool:
        """Takes in the result of a send that has ended, and says whether the outbox changed."""
        if not (self.sending and self.sending.done()):
            return False
        failure, self.sending, now = self.sending.result(), None, time.monotonic()
        if failure:
            _logger.warning(
                "alerts: %s failed: %s. Trying again in %.0f s.",
                self._endpoint,
                failure,
                self._retry_s,
            )
            self._due_at = now + self._retry_s
            self._retry_s = min(2 * self._retry_s, LONGEST_RETRY_S)
            return False
        self._outbox.remove(self._sent)
        self._told_at |= {k: now for k, v in self._sent.items() if v.alert.headline in REPEATING}
        self._free_at, self._retry_s = now + GAP_S, FIRST_RETRY_S
        return True
