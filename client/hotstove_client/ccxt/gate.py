"""The gate lets exits pass, and asks hotstove about everything else."""

import logging
import sqlite3
from decimal import Decimal
from typing import NamedTuple, cast

import ccxt

from ..answers import ClientError, Decision, Json
from ..checking import EXIT_S, counts_on_a_holding
from ..client import Side
from .holdings import Holdings
from .journal import Journal, Order
from .markets import ZERO, number
from .orders import OrderRefused, Request
from .reconciler import Reconciler
from .venue import Venue, now_ms

logger = logging.getLogger("hotstove_client")

_DRIFT = Decimal("1.01")  # An order may be repriced this far without a new decision.
_ROUNDING = Decimal("1e-9")
_NO_MARGIN = (
    "the books follow the spot account, and this order is for margin; guard an exchange of its "
    'own for that, with options["defaultType"] = "margin"'
)


class _Asked(NamedTuple):
    price: Decimal
    unit: Decimal  # the notional of an amount of 1
    counted: Decimal  # the amount of the holding that the order counts on closing
    done: Decimal  # what it has filled already, if it is edited in place


class Gate:
    def __init__(self, journal: Journal, venue: Venue, reconciler: Reconciler) -> None:
        self._journal, self._venue, self._reconciler = journal, venue, reconciler
        self._holdings = Holdings(journal, venue)
        self.leverages: dict[str, float] = {}  # as the bot has set them

    def pass_exit(self, request: Request, *, flagged: bool = True) -> Order | None:
        """Lets an order pass if it is known to be an exit. It makes no request and no write.

        What is known may be stale, so a plain order is made reduce-only, if `flagged`.
        """
        self._recall(request)
        amount, old = request.amount_at(ZERO), self._holdings.amended(request)
        if request.leaves_the_account or (old and old.signal):  # No edit makes an exit of an entry.
            return None
        if not request.cannot_open:
            with self._journal.lock:
                rest = amount - (old.booked if old else ZERO)
                if not 0 < rest <= self._holdings.closable(request)[1] * (1 + _ROUNDING):
                    return None
            request.close_only(amount, flagged=flagged and not self._holdings.amends(request))
        return self._track(request, amount)

    def check(self, request: Request, *, flagged: bool = True) -> Order:
        """Brings the books up to date, asks, and cuts the order, or raises.

        An exit goes without `flagged` only if the exchange confirms what it closes. One that rests
        could then outlive the holding, so it must pass as an entry.
        """
        if request.leaves_the_account:
            raise OrderRefused(_NO_MARGIN)
        try:
            if self._journal.is_closed:
                raise OrderRefused("this exchange was closed; guard a new one")
            if self._holdings.may_close(request):  # It must not wait long for a server that hangs.
                self._journal.client._connection.request("/state", timeout_s=EXIT_S)
            self._reconciler.catch_up(request.market)
            self._complete(request)
            flagged = flagged or self._holdings.held_against(request) < request.amount_at(ZERO)
            may_pass = flagged or not request.rests
            if may_pass and (order := self.pass_exit(request, flagged=flagged)):
                return order
            return self._ask(request)
        except (ccxt.BaseError, ClientError, OSError, sqlite3.Error) as error:
            if closing := self._holdings.closing_part(request):
                request.close_only(closing, flagged=not self._holdings.amends(request))
                return self._track(request, closing)
            if isinstance(error, ccxt.BaseError):
                raise
            raise OrderRefused(f"refused without a decision: {error}") from None

    def _ask(self, request: Request) -> Order:
        market, client, holdings = request.market, self._journal.client, self._holdings
        if (old := holdings.amended(request)) and old.signal is None:
            raise OrderRefused("an exit cannot be edited into an entry; place a new order")
        if request.is_cash_sale:
            raise OrderRefused(_NO_MARGIN)
        if request.overrides:
            raise OrderRefused(f"{request.overrides} in params cannot be checked; leave that out")
        price = request.price_at(self._reconciler.tick(market.symbol))
        amount = request.amount_at(price)
        if amount <= 0:
            raise OrderRefused("an entry needs an amount above 0")
        if kept := self._keep_decision(request, amount, price):
            return kept
        # No limit judges what closes a position, so none is counted that is gone, or may go first.
        counted = ZERO
        if not request.rests and holdings.closable(request)[0]:
            counted = holdings.unclaimed(request, holdings.held_against(request))
        done = old.booked if old and old.booked < amount else ZERO
        asked = _Asked(price, market.notional(Decimal(1), price), counted, done)
        size = round(request.cost or (amount - done) * asked.unit, 12)
        plan = {"leverage": self.leverages.get(market.symbol), **request.stated_plan()}
        plan |= {"size": size, "price": price, "position_side": request.position_side}
        plan |= {"max_closing": round(counted * asked.unit, 12)}
        decision = client.check(market.symbol, cast(Side, request.side), **plan)
        if not decision:
            raise OrderRefused(decision.summary, decision)
        if counts_on_a_holding(decision) and not counted:
            raise self._refusal(decision, "it passed as an exit, and no such position is known")
        return self._saved(self._fit(request, decision, asked, size))

    def _fit(self, request: Request, decision: Decision, asked: _Asked, size: Decimal) -> Order:
        """Cuts the order to its decision, less what other orders have closed during the check."""
        amount, holdings = request.amount_at(asked.price), self._holdings
        allowed = size if decision.size is None else decision.size
        is_cut = allowed < size * (1 - _ROUNDING) or decision.reduce_only
        held = holdings.held_against(request) if asked.counted or is_cut else ZERO
        with self._journal.lock:
            lost = max(asked.counted - holdings.unclaimed(request, held), ZERO)
            if is_cut or lost:
                fits = min(allowed / asked.unit + asked.done - lost, amount)
                opens = fits > min(request.amount_at(ZERO), held) and not decision.reduce_only
                amount = request.cut(fits, asked.price) if opens else ZERO
                logger.info("%s is cut to %s: %s", request.market.symbol, amount, decision.summary)
            if amount:
                whole = allowed + asked.done * asked.unit
                return self._track(request, amount, decision.signal, whole, amount + lost)
        why = "it may open nothing" if held else "the allowed size is under the minimum order"
        raise self._refusal(decision, why)

    def _saved(self, order: Order) -> Order:
        """A crash during the call must not lose the order."""
        try:
            self._journal.save()
        except BaseException:
            self._journal.forget(order)
            raise
        return order

    def _refusal(self, decision: Decision, why: str) -> OrderRefused:
        """Gives back the room of an order that was allowed and will not be sent."""
        self._journal.report({"kind": "order_failed", "signal": decision.signal, "reason": why})
        self._journal.save()
        return OrderRefused(f"{why} ({decision.summary})", decision)

    def _keep_decision(self, request: Request, amount: Decimal, price: Decimal) -> Order | None:
        """An edit that stays within its decision needs no other."""
        old = self._holdings.replaced_by(request)
        if old is None or old.signal is None or old.side != request.side:
            return None
        done = ZERO if self._holdings.amends(request) else old.booked
        left = old.size * (1 - done / old.amount)
        if (notional := request.market.notional(amount, price)) > left * _DRIFT:
            return None
        # What it gives up must be asked for again, since a halt may have come meanwhile.
        kept = min(max(notional, old.size * amount / old.amount), left)
        return self._track(request, amount, old.signal, kept, old.reserved - done)

    def _recall(self, request: Request) -> None:
        """An edit may leave out its amount, and in place it keeps its side of a hedge."""
        if old := self._holdings.replaced_by(request):
            in_place = self._holdings.amends(request)
            if request.arguments.get("amount") is None:
                request.arguments["amount"] = float(old.amount if in_place else old.left)
            if in_place and old.position_side:
                request.params["positionSide"] = old.position_side  # It is read, and not sent.

    def _complete(self, request: Request) -> None:
        """Only the exchange knows the amount of an order that the guard did not place."""
        arguments = request.arguments
        if "id" in arguments and arguments.get("amount") is None:
            found = self._venue.order(arguments["id"], request.market)
            arguments["amount"] = float(number(found["amount"]))

    def _track(
        self,
        request: Request,
        amount: Decimal,
        signal: str | None = None,
        size: Decimal = ZERO,
        reserved: Decimal = ZERO,
    ) -> Order:
        order = Order(
            symbol=request.market.symbol,
            side=request.side,
            position_side=request.position_side,
            amount=amount,
            rests=request.rests,
            trigger=request.trigger,
            sent_ms=now_ms(),
            signal=signal,
            size=size,
            reserved=reserved,
        )
        with self._journal.lock:
            self._journal.memory.orders.append(order)
        return order

    def placed(self, request: Request, order: Order, answer: Json) -> None:
        """Notes the exchange's answer. An edit's order takes the place of the old one."""
        with self._journal.lock:
            old = self._holdings.replaced_by(request)
            order.id = str(answer["id"]) if answer.get("id") else order.id
            order.client_id, order.in_flight = answer.get("clientOrderId"), False
            if old and old is not order:
                old.ended_ms, old.ending = now_ms(), "it was replaced"
                old.reserved = ZERO if old.signal == order.signal else old.reserved
                if old.id == order.id:
                    order.booked, old.filled, old.id = old.booked, old.booked, f"{old.id} before"
                elif old.reserved:
                    old.filled = old.booked
            if order.id and not order.rests:
                order.ended_ms = now_ms()
            self._reconciler.note(order, answer)

    def failed(
        self, request: Request, order: Order, error: BaseException, *, is_certain: bool
    ) -> None:
        """Only the error's class is kept: its text may hold a signed URL.

        If it is not known whether an order was changed in place, the larger of the two stands.
        """
        with self._journal.lock:
            old = self._holdings.amended(request)
            if old and not is_certain and order.size >= old.size:
                order.amount = max(order.amount, old.amount)
                self.placed(request, order, {"id": old.id, "clientOrderId": old.client_id})
                return
            order.in_flight, order.ending = False, type(error).__name__
            if is_certain or old:
                order.ended_ms, order.filled = now_ms(), ZERO
