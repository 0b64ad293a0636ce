"""A guard stands inside a model's order tool, so the model has no way to the order but through it.

It wraps the tool's own function, and so serves any framework that makes a tool of a function. The
frameworks' hooks would not do: the Agents SDK's guardrails cannot change an argument, and
LangGraph's `wrap_tool_call` sees the arguments before they are validated, in one node only.
"""

import asyncio
import contextvars
import inspect
import logging
import threading
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from decimal import ROUND_DOWN, Context, Decimal
from functools import wraps
from typing import Any
from weakref import WeakKeyDictionary

from .answers import Decision, Refused
from .async_client import AsyncClient
from .checking import counts_on_a_holding
from .client import Amount, Client, Intent

logger = logging.getLogger("hotstove_client")

Lookup = Callable[[str], Amount | Awaitable[Amount]]
Tool = Callable[..., Any]

_ORDER = ("symbol", "side", "quantity")
_WORDS = ("text", "reasoning")
_PLAN = ("stop_loss", "take_profit", "max_hold_s", "leverage", "confidence", "tags")
_LARGEST = Decimal("1e18")
_DOWN = Context(prec=12, rounding=ROUND_DOWN)
_UNCUT = 1 - Decimal("1e-12")  # of a size: the server rounds it to 18 places
_WHOLE = Decimal("0.98")  # of an order: the rest may be the exchange's rounding

# A client's exits go one at a time, whichever tool they come by.
_EXITS: WeakKeyDictionary[Client, threading.Lock] = WeakKeyDictionary()


@dataclass(frozen=True)
class Filled:
    """A guarded tool returns what it traded. `tx` is the exchange's id of the trade."""

    quantity: Amount
    price: Amount
    fee: Amount | None = None
    fee_asset: str | None = None
    tx: str | None = None


def guard(
    client: Client | AsyncClient, *, price: Lookup, position: Lookup
) -> Callable[[Tool], Tool]:
    """Decorates an order tool's function, which then runs only as far as hotstove allows.

    The function takes `symbol`, `side` and `quantity`, and returns a `Filled` or a list of them.
    The model gets a sentence in their place. `price` and `position` ask the exchange about a
    symbol, since the model's word is taken for neither. A short position is negative.
    """
    stove = client._client if isinstance(client, AsyncClient) else client
    _EXITS.setdefault(stove, threading.Lock())

    def decorate(tool: Tool) -> Tool:
        signature = _signature_of(tool, (price, position))

        def order(args: Any, kwargs: Any, caller: _Caller) -> str:
            call = signature.bind(*args, **kwargs)
            call.apply_defaults()
            return _Order(stove, tool, call, price, position, caller).run()

        def guarded(*args: Any, **kwargs: Any) -> str:
            return order(args, kwargs, _Caller())

        async def guarded_async(*args: Any, **kwargs: Any) -> str:
            # On a thread of its own an order is seen through to its report, even if the call is
            # cancelled, and no exit queues behind the loop's threads.
            caller, own = _Caller(asyncio.get_running_loop()), ThreadPoolExecutor(1)
            done = own.submit(contextvars.copy_context().run, order, args, kwargs, caller)
            try:
                return await asyncio.wrap_future(done)
            finally:
                caller.has_left = True
                own.shutdown(wait=False)

        wrapper: Any = wraps(tool)(guarded_async if inspect.iscoroutinefunction(tool) else guarded)
        wrapper.__signature__ = signature.replace(return_annotation=str)
        wrapper.__annotations__ = {**tool.__annotations__, "return": str}
        return wrapper  # type: ignore[no-any-return]

    return decorate


def _signature_of(tool: Tool, lookups: Sequence[Lookup]) -> inspect.Signature:
    if not inspect.isroutine(tool):
        raise TypeError("guard takes a plain function; put @guard below the framework's decorator")
    signature = inspect.signature(tool)
    if missing := [name for name in _ORDER if name not in signature.parameters]:
        raise TypeError(f"{tool.__name__} needs the parameter `{missing[0]}` to be guarded")
    if "position_side" in signature.parameters:
        raise TypeError("guard knows one position for each symbol; in hedge mode call `check`")
    if any(map(inspect.iscoroutinefunction, lookups)) and not inspect.iscoroutinefunction(tool):
        raise TypeError(f"`price` or `position` is async, so {tool.__name__} must be async too")
    return signature


@dataclass
class _Caller:
    """Runs the user's functions, and those that are async on the loop that called the tool."""

    loop: asyncio.AbstractEventLoop | None = None
    has_left: bool = False

    def call(self, function: Tool, /, *args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        if self.loop is None or not inspect.isawaitable(result):
            return result
        return asyncio.run_coroutine_threadsafe(asyncio.wait_for(result, None), self.loop).result()


class _Order:
    """Takes one call of the tool from its check to its report."""

    def __init__(
        self,
        stove: Client,
        tool: Tool,
        call: inspect.BoundArguments,
        price: Lookup,
        position: Lookup,
        caller: _Caller,
    ) -> None:
        self._stove, self._tool, self._call, self._caller = stove, tool, call, caller
        self._price, self._position = price, position
        self._symbol, self._side, self._given = (call.arguments[name] for name in _ORDER)
        self._turn = ExitStack()  # It ends before any report, which an outage would make slow.

    def run(self) -> str:
        asked = _number(self._given)
        if self._side not in ("buy", "sell"):
            return 'Not placed: side must be "buy" or "sell".'
        if asked is None or asked <= 0:
            return "Not placed: quantity must be a number above zero."
        if (closable := self._closable()) > 0:
            return self._exit(min(asked, closable), asked)
        price = self._look_up("price", self._price)
        decision, allowed = self._check(asked, price, None, (*_WORDS, *_PLAN))
        if not decision.allowed:
            return f"Not placed. hotstove {decision.summary}"
        if counts_on_a_holding(decision):
            return self._give_up(decision, "the books hold a position that the exchange does not")
        return self._place(decision, allowed, asked, closable)

    def _exit(self, quantity: Decimal, asked: Decimal) -> str:
        try:
            price = self._look_up("price", self._price)
        except Exception as error:  # A ticker that is down must not trap the position.
            logger.warning("%s is closed with no price: %s", self._symbol, type(error).__name__)
            price = None
        decision, allowed = self._check(quantity, price, "exit", _WORDS)
        if decision.reason == "bad_request":  # Words that the server refuses must skip no advisor.
            decision, allowed = self._check(quantity, price, "exit", ())
        if not decision.allowed:
            return f"Not placed. hotstove {decision.summary}"
        if "reduce_only" in self._call.arguments:
            self._call.arguments["reduce_only"] = True
        with self._turn:
            self._turn.enter_context(_EXITS[self._stove])
            if (closable := self._closable()) <= 0:
                return self._give_up(decision, "the position was closed meanwhile")
            return self._place(decision, min(allowed, closable), asked, closable)

    def _closable(self) -> Decimal:
        """Gives the position, as positive if the order would reduce it."""
        held = self._look_up("position", self._position)
        return held if self._side == "sell" else -held

    def _look_up(self, name: str, lookup: Lookup) -> Decimal:
        given = self._caller.call(lookup, self._symbol)
        number = _number(given)
        if number is None or (name == "price" and number <= 0):
            raise ValueError(f"{name}({self._symbol!r}) gave {given!r}, which is no {name}")
        return number

    def _check(
        self, quantity: Decimal, price: Decimal | None, intent: Intent | None, names: Sequence[str]
    ) -> tuple[Decision, Decimal]:
        """Gives the decision, and the quantity that it allows. `names` go into the check."""
        said = {name: given for name, given in self._call.arguments.items() if name in names}
        size = price and quantity * price
        decision = self._stove.check(
            self._symbol, self._side, size=size, price=price, intent=intent, **said
        )
        if not (price and size) or decision.size is None or decision.size >= size * _UNCUT:
            return decision, quantity
        return decision, _DOWN.divide(decision.size, price)

    def _place(self, decision: Decision, allowed: Decimal, asked: Decimal, before: Decimal) -> str:
        if allowed < asked:  # The tool gets the type that it declared, and an int is rounded down.
            is_float = self._call.signature.parameters["quantity"].annotation in (float, "float")
            self._call.arguments["quantity"] = (float if is_float else type(self._given))(allowed)
        quantity = Decimal(str(self._call.arguments["quantity"]))
        if not quantity:
            return self._give_up(decision, f"less than one unit is {decision.summary}")
        if self._caller.has_left:
            return self._give_up(decision, "the call was cancelled")
        try:
            result = self._caller.call(self._tool, *self._call.args, **self._call.kwargs)
        except Exception as error:
            self._failed(decision, error, before)
            raise
        self._turn.close()
        told = self._report(decision, result, quantity)
        if quantity == asked:
            return told
        why = "that is the whole position" if quantity == before else f"hotstove {decision.summary}"
        return f"{told} The order was cut from {_plain(asked)} to {_plain(quantity)}: {why}"

    def _failed(self, decision: Decision, error: Exception, before: Decimal) -> None:
        """After a timeout the order may have traded, and then it must go on holding its room."""
        with suppress(Exception):
            if self._closable() == before:
                # Its message may quote a key, and the reason goes into the agent's memory.
                self._release(decision, f"the tool raised {type(error).__name__}")
                return
        logger.error(
            "the order for signal %s failed, but may have traded %s; report any fill",
            *(decision.signal, self._symbol),
        )

    def _report(self, decision: Decision, result: object, quantity: Decimal) -> str:
        fills: list[Any] = result if isinstance(result, list) else [result]
        if not all(isinstance(fill, Filled) for fill in fills):
            raise TypeError(
                f"{self._tool.__name__} must return a Filled or a list of them, so nothing was "
                f"reported for signal {decision.signal}; report any fill"
            )
        fills, sentences = [fill for fill in fills if _number(fill.quantity) != 0], []
        verb, is_booked = "Bought" if self._side == "buy" else "Sold", True
        for fill in fills:
            sentences.append(f"{verb} {fill.quantity} {self._symbol} at {fill.price}.")
            try:
                self._stove.fill(self._symbol, self._side, signal=decision.signal, **asdict(fill))
            except Refused as refusal:  # Raised, it would make the model order again.
                sentences.append(f"hotstove could not book that: {refusal}.")
                is_booked = False
        traded = sum(_number(fill.quantity) or 0 for fill in fills)
        if is_booked and traded < quantity * _WHOLE:
            rest = f"{_plain(quantity - traded)} of {_plain(quantity)} did not fill"
            self._release(decision, rest)
            sentences.append(f"{rest}.")
        return " ".join(sentences)

    def _give_up(self, decision: Decision, why: str) -> str:
        self._release(decision, why)
        return f"Not placed: {why}."

    def _release(self, decision: Decision, reason: str) -> None:
        self._turn.close()
        if decision.gates:  # else the server may never have seen the signal
            with suppress(Refused):  # The outbox has logged it, and the room expires.
                failed = {"kind": "order_failed", "signal": decision.signal, "reason": reason}
                self._stove.report(failed)


def _number(given: object) -> Decimal | None:
    with suppress(ArithmeticError):  # NaN raises when it is compared
        if (number := Decimal(str(given))).copy_abs() < _LARGEST:
            return number
    return None


def _plain(number: Decimal) -> str:
    return format(number.normalize(), "f")
