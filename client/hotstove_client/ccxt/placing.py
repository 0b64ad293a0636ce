"""One call that places or edits orders goes through these steps, be it sync or async."""

import inspect
from typing import Any

import ccxt

from ..answers import Json
from .gate import Gate
from .journal import Order
from .orders import Request
from .reconciler import is_like
from .venue import Venue

# After any other error, such as a timeout, the exchange may have the order.
_NOT_TAKEN = (
    *(ccxt.ExchangeError, ccxt.RateLimitExceeded, ccxt.DDoSProtection),
    *(ccxt.InvalidNonce, ccxt.OnMaintenance),
)


class Placing:
    """Only `check` waits for anything."""

    def __init__(
        self, gate: Gate, venue: Venue, method: str, call: inspect.BoundArguments, is_retry: bool
    ) -> None:
        self._gate, self.call, self._is_retry = gate, call, is_retry
        arguments = call.arguments
        self._is_batch = "orders" in arguments
        each = [dict(order) for order in arguments["orders"]] if self._is_batch else [arguments]
        shared = (arguments.get("params") or {}) if self._is_batch else {}
        self.requests = [Request.of(venue, method, order, shared) for order in each]
        self._orders: list[Order | None] = [
            None if is_retry else gate.pass_exit(request) for request in self.requests
        ]
        self._refusals: dict[int, Exception] = {}
        # We made it reduce-only on what we knew, and the exchange may know better.
        first = self.requests[0] if self.requests else None
        self._is_presumed = bool(first and self.is_ready and not first.cannot_open)

    @property
    def is_ready(self) -> bool:
        return all(self._orders)

    @property
    def is_exit(self) -> bool:
        return not any(order.signal for _, order in self._sent())

    def check(self) -> None:
        """A batch goes without the orders that are refused, unless all are."""
        try:
            for index, request in enumerate(self.requests):
                if self._orders[index] is None:
                    self._check(index, request)
        except BaseException as error:
            self.failed(error, was_sent=False)
            raise
        if self._refusals and not any(self._orders):
            raise next(iter(self._refusals.values()))

    def arguments(self) -> inspect.BoundArguments:
        if self._is_batch:
            self.call.arguments["orders"] = [request.arguments for request, _ in self._sent()]
        return self.call

    def placed(self, result: Any) -> Any:
        """ccxt sorts a batch's answers by time, so they are matched by what they say."""
        answers: list[Json] = list(result) if self._is_batch else [result]
        for request, order in self._sent():
            like = [each for each in answers if not self._is_batch or is_like(order, each)]
            price = request.arguments.get("price")
            like.sort(key=lambda each: (not each.get("id"), each.get("price") != price))
            answers = [each for each in answers if not like or each is not like[0]]
            self._gate.placed(request, order, like[0] if like else {})
        for index, refusal in self._refusals.items():
            rejected = dict.fromkeys(result[0] if result else ("id",)) | {"status": "rejected"}
            symbol = self.requests[index].market.symbol
            result.insert(index, rejected | {"symbol": symbol, "info": {"hotstove": str(refusal)}})
        return result

    def failed(self, error: BaseException, *, was_sent: bool = True) -> bool:
        """Tells whether to try once more, with fresh books and the order as the bot wrote it."""
        is_certain = not was_sent or (isinstance(error, _NOT_TAKEN) and not self._is_batch)
        for request, order in self._sent():
            self._gate.failed(request, order, error, is_certain=is_certain)
        return is_certain and self._is_presumed and isinstance(error, ccxt.ExchangeError)

    def _check(self, index: int, request: Request) -> None:
        try:
            self._orders[index] = self._gate.check(request, flagged=not self._is_retry)
        except ccxt.BaseError as refusal:
            self._refusals[index] = refusal

    def _sent(self) -> list[tuple[Request, Order]]:
        return [(r, order) for r, order in zip(self.requests, self._orders, strict=True) if order]
