"""A desk may spend only so much on its model in a day."""

import threading
from decimal import Decimal

from ..schemas.amounts import ZERO, plain
from .failures import Failure


class DailyBudget:
    """Counts the dollars of a UTC day, for all of a desk's consultations that run at once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._day = 0
        self._spent_usd = ZERO

    def sync(self, day: int, spent_usd: Decimal) -> None:
        """Takes in what the log has on record, which covers earlier runs and other workers."""
        with self._lock:
            self._advance_to(day)
            if day == self._day:
                self._spent_usd = max(self._spent_usd, spent_usd)

    def reserve(self, day: int, ceiling_usd: Decimal, cap_usd: Decimal) -> None:
        """Sets aside the most that a call can cost, so that parallel calls cannot pass the cap."""
        with self._lock:
            self._advance_to(day)
            if ceiling_usd and self._spent_usd + ceiling_usd > cap_usd:
                raise Failure(
                    "daily_cap",
                    f"the next call could pass the desk's ${plain(cap_usd)} a day "
                    "(advisor.daily_cost_usd)",
                )
            self._spent_usd += ceiling_usd

    def refund(self, day: int, unused_usd: Decimal) -> None:
        with self._lock:
            if day == self._day:
                self._spent_usd -= unused_usd

    def _advance_to(self, day: int) -> None:
        if day > self._day:
            self._day, self._spent_usd = day, ZERO
