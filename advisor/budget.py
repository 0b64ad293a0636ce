"""A desk may spend only so much on its model in a day, and its log keeps the count."""

import logging
import threading
from collections.abc import Callable
from decimal import Decimal

from ..schemas import ids
from ..schemas.amounts import plain
from ..schemas.decisions import ModelCharge
from ..schemas.errors import Unavailable
from ..schemas.times import DAY
from .failures import Failure

_logger = logging.getLogger(__name__)


class DailyBudget:
    """`spent_usd` gives a UTC day's sum at the end of the log, and `record` appends to the log."""

    def __init__(
        self, spent_usd: Callable[[int], Decimal], record: Callable[[ModelCharge], object]
    ) -> None:
        self._spent_usd = spent_usd
        self._record = record
        self._lock = threading.Lock()

    def reserve(self, worst: ModelCharge, cap_usd: Decimal) -> None:
        """Charges the most that a call can cost, so that a crash cannot lose it."""
        if not worst.cost_usd:
            return
        day = worst.called_at // DAY
        try:
            with self._lock:
                if self._spent_usd(day) + worst.cost_usd <= cap_usd:
                    self._charge(worst, worst.cost_usd)
                    if self._spent_usd(day) <= cap_usd:
                        return
                    self._charge(worst, -worst.cost_usd)  # Another process was first.
        except Unavailable as error:
            raise Failure("no_log", f"the call could not be charged: {error}") from None
        raise Failure(
            "daily_cap",
            f"the next call could pass the desk's ${plain(cap_usd)} a day (advisor.daily_cost_usd)",
        )

    def correct(self, worst: ModelCharge, cost_usd: Decimal) -> None:
        """Brings a call's charge to what it cost."""
        if cost_usd != worst.cost_usd:
            try:
                self._charge(worst, cost_usd - worst.cost_usd)
            except Unavailable as error:
                _logger.warning("A call to the model stays charged at its worst case: %s", error)

    def _charge(self, call: ModelCharge, cost_usd: Decimal) -> None:
        self._record(call.model_copy(update={"id": ids.random_id(call.kind), "cost_usd": cost_usd}))
