"""One agent on one desk."""

import logging
import os
import sqlite3
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote
from uuid import uuid4

from .answers import (
    LEAVING,
    ClientError,
    Decision,
    Json,
    RateLimited,
    Receipt,
    Refused,
    SetAside,
    Unreachable,
)
from .checking import Exit, ask
from .connection import Connection
from .events import Events
from .outbox import Outbox, Send

logger = logging.getLogger("hotstove_client")

Amount = Decimal | float | str
Side = Literal["buy", "sell"]
PositionSide = Literal["long", "short"]
Intent = Literal["entry", "exit", "stop"]
Claimed = Literal["bought", "sold", "holds", "dumped", "call", "callout"]


class Client:
    """Asks and reports as `agent`. It may be shared between threads.

    What is not given comes from HOTSTOVE_URL, HOTSTOVE_TOKEN, HOTSTOVE_DESK and HOTSTOVE_OUTBOX.
    A `time` is now unless it is given, and one with no zone is UTC.
    """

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
        token = (token or os.environ.get("HOTSTOVE_TOKEN", "")).strip()
        if not token:
            raise ValueError(
                "hotstove needs a token: set HOTSTOVE_TOKEN to what "
                f"`hotstove init` or `hotstove token issue --agent {agent}` prints"
            )
        url = url or os.environ.get("HOTSTOVE_URL") or "http://127.0.0.1:8451"
        outbox = outbox or os.environ.get("HOTSTOVE_OUTBOX") or ".hotstove/outbox.sqlite"
        self.agent = agent
        self.desk = desk or os.environ.get("HOTSTOVE_DESK") or "default"
        self._connection = Connection(url, token, self.desk, timeout_s)
        self._outbox = Outbox(Path(outbox), self.desk, agent)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """What still waits in the outbox goes out with this agent's next client."""
        self._connection.http.close()
        self._outbox.close()

    def check(
        self,
        symbol: str,
        side: Side,
        *,
        size: Amount | None = None,
        price: Amount | None = None,
        intent: Intent | None = None,
        goal: float | None = None,
        momentum: float | None = None,
        regime: Iterable[float] | None = None,
        chain: str | None = None,
        text: str | None = None,
        stop_loss: Amount | None = None,
        take_profit: Amount | None = None,
        max_hold_s: int | None = None,
        leverage: float | None = None,
        confidence: float | None = None,
        tags: Iterable[str] | None = None,
        position_side: PositionSide | None = None,
        reasoning: str | None = None,
        max_closing: Amount | None = None,
        id: str | None = None,
        time: datetime | None = None,
        wait_s: float = 50.0,
    ) -> Decision:
        """May I trade? `size` is in the quote currency, and `wait_s` is time for the advisor.

        `stop_loss` and `take_profit` are prices, and `confidence` runs from 0 to 100. `reasoning`
        is kept for `explain`, and bears on no decision. Give `max_closing=0` for an order that
        rests against a position which may be gone when it fills. With no answer from the server,
        the intents `exit` and `stop` are allowed, within 2 seconds, and all else is refused.
        """
        signal = self._fact(
            "signal",
            id,
            time,
            symbol=symbol,
            side=side,
            size=size,
            price=price,
            intent=intent,
            goal=goal,
            momentum=momentum,
            regime=None if regime is None else list(regime),
            chain=chain,
            text=text,
            stop_loss=stop_loss,
            take_profit=take_profit,
            max_hold_s=max_hold_s,
            leverage=leverage,
            confidence=confidence,
            tags=_listed(tags),
            position_side=position_side,
            reasoning=reasoning,
            max_closing=max_closing,
        )
        if id and not time:  # the server then dates it, and knows it when it is asked again
            del signal["time"]
        if intent == "stop":  # no advisor holds one back, so a wait could only do harm
            wait_s = 0
        try:
            if intent in LEAVING:
                return Exit(self._connection, self._flush_bookings).ask(signal, wait_s)
            try:
                self._flush_bookings(self._send_at_once)
            except RateLimited:
                self.flush()
            return ask(self._connection, signal, wait_s, self._connection.timeout_s)
        except ClientError as error:
            decision = Decision.without_server(signal, error)
            logger.warning("%s %s: %s", side, symbol, decision.summary)
            return decision

    def fill(
        self,
        symbol: str,
        side: Side,
        quantity: Amount,
        price: Amount,
        *,
        fee: Amount | None = None,
        fee_asset: str | None = None,
        signal: str | None = None,
        tx: str | None = None,
        position_side: PositionSide | None = None,
        closes: bool | None = None,
        reason: str | None = None,
        tags: Iterable[str] | None = None,
        stop_loss: Amount | None = None,
        leverage: float | None = None,
        ticket: str | None = None,
        value: Amount | None = None,
        unasked: bool | None = None,
        id: str | None = None,
        time: datetime | None = None,
    ) -> Receipt:
        """Reports a trade. `signal` is that of the decision which allowed it.

        `closes` ends the round trip whatever dust is left, and `reason` says why the exit came.
        Fills with one `ticket` are a round trip of their own; `check` its exit with `intent`.
        `value` is what was paid or received before fees, for when `price` is rounded.
        An `unasked` fill, such as a trade by hand, uses up the room of no order that was checked.
        """
        traded: Json = {"symbol": symbol, "side": side, "quantity": quantity, "price": price}
        paid = {"fee": fee, "fee_asset": fee_asset, "signal": signal, "tx": tx, "ticket": ticket}
        ending = {"position_side": position_side, "closes": closes, "reason": reason}
        plan = {"tags": _listed(tags), "stop_loss": stop_loss, "leverage": leverage}
        traded |= {"value": value, "unasked": unasked}
        fill = self._fact("fill", id, time, **traded, **paid, **ending, **plan)
        return self.report(fill)

    def tick(self, symbol: str, price: Amount, *, time: datetime | None = None) -> Json:
        """Sends a price past the outbox. It needs a token from `hotstove init`, or a feed's."""
        return self.send([self._fact("tick", None, time, agent=None, symbol=symbol, price=price)])

    def instrument(
        self,
        symbol: str,
        *,
        multiplier: Amount | None = None,
        inverse: bool | None = None,
        currency: str | None = None,
        lot: Amount | None = None,
        aliases: Iterable[str] | None = None,
        id: str | None = None,
        time: datetime | None = None,
    ) -> Receipt:
        """States a symbol's terms. With an agent's token, they hold for that agent alone."""
        terms = {"multiplier": multiplier, "inverse": inverse, "currency": currency, "lot": lot}
        named = {"agent": None, "symbol": symbol, "aliases": _listed(aliases)}
        return self.report(self._fact("instrument", id, time, **named, **terms))

    def split(
        self, symbol: str, ratio: Amount, *, id: str | None = None, time: datetime | None = None
    ) -> Receipt:
        """Turns each unit into `ratio` units, for every agent. An agent's token may not."""
        return self.report(self._fact("split", id, time, agent=None, symbol=symbol, ratio=ratio))

    def income(
        self,
        asset: str,
        amount: Amount,
        *,
        symbol: str | None = None,
        reason: str | None = None,
        id: str | None = None,
        time: datetime | None = None,
    ) -> Receipt:
        """Reports a gain that belongs to no trade, such as a dividend. A cost is negative."""
        gained = {"asset": asset, "amount": amount, "symbol": symbol, "reason": reason}
        return self.report(self._fact("income", id, time, **gained))

    def transfer(
        self, asset: str, amount: Amount, *, id: str | None = None, time: datetime | None = None
    ) -> Receipt:
        """Reports a deposit, or if negative a withdrawal. It needs the owner's token."""
        return self.report(self._fact("transfer", id, time, asset=asset, amount=amount))

    def claim(
        self,
        claim: Claimed,
        symbol: str | None = None,
        *,
        about: str | None = None,
        quantity: Amount | None = None,
        money: Amount | None = None,
        currency: str | None = None,
        target: str | None = None,
        text: str | None = None,
        id: str | None = None,
        time: datetime | None = None,
    ) -> Receipt:
        """Says something in public. The ledger is held against its `quantity`, or its `money`."""
        said = {"claim": claim, "symbol": symbol, "about": about, "target": target, "text": text}
        amount = {"quantity": quantity, "money": money, "currency": currency}
        return self.report(self._fact("claim", id, time, **said, **amount))

    def turn(
        self,
        did: str,
        *,
        why: str | None = None,
        mood: str | None = None,
        id: str | None = None,
        time: datetime | None = None,
    ) -> Receipt:
        """Writes a line to the agent's memory."""
        return self.report(self._fact("turn", id, time, did=did, why=why, mood=mood))

    def reflect(
        self,
        text: str,
        *,
        key: str | None = None,
        symbol: str | None = None,
        ttl_hours: float | None = None,
        id: str | None = None,
        time: datetime | None = None,
    ) -> Receipt:
        """Keeps a private note for the agent's later turns. It needs the agent's own token.

        It replaces the note with the same `key`, and an empty `text` forgets that one.
        """
        note = {"text": text, "key": key, "symbol": symbol, "ttl_hours": ttl_hours}
        return self.report(self._fact("reflection", id, time, **note))

    def halt(self, *, agent: str | None = None, reason: str | None = None) -> Json:
        """Stops the entries of the desk, or of one agent. It needs the owner's token."""
        return self._command("/halt", agent, reason)

    def resume(self, *, agent: str | None = None, reason: str | None = None) -> Json:
        """Lifts the desk's halt, or one agent's. `halted` in the answer says if another stands."""
        return self._command("/resume", agent, reason)

    def report(self, fact: Json, *, deliver: bool = True) -> Receipt:
        """Stores any fact in the outbox and tries to deliver it. A bad one raises `Refused`."""
        fact = {"id": uuid4().hex, "time": datetime.now(UTC), **fact}
        fact["id"] = str(fact["id"])  # exchanges often number their orders
        self._outbox.put(fact)
        if not deliver:
            return Receipt(fact["id"], acknowledged=False, why="it waits for the next call")
        why = None
        try:
            self.flush()
        except ClientError as error:
            why = str(error)
            logger.warning("%s %s waits in the outbox: %s", fact.get("kind"), fact["id"], why)
        for aside in self.set_aside():
            if aside.fact["id"] == fact["id"]:
                raise Refused(aside.status, aside.why)
        if unbooked := self._outbox.take_unbooked(fact["id"]):
            return Receipt(fact["id"], acknowledged=True, why=unbooked, needs_instrument=True)
        return Receipt(fact["id"], acknowledged=why is None, why=why)

    def void(self, ids: Iterable[str], reason: str) -> Json:
        """Takes facts back by their ids, and gives the server's receipt. It is for the owner."""
        self.flush()  # a fact that still waits could not be named
        receipt: Json = self._connection.request("/void", {"ids": _listed(ids), "reason": reason})
        return receipt

    def send(self, facts: Sequence[Json]) -> Json:
        """Posts facts past the outbox, as suits market data, and gives the server's receipt."""
        receipt: Json = self._connection.request("/facts", list(facts))
        return receipt

    def flush(self) -> None:
        """Delivers what waits in the outbox, or raises what stopped it."""
        self._flush(self.send)

    def waiting(self) -> int:
        """How many facts wait in the outbox."""
        return self._outbox.waiting()

    def set_aside(self) -> list[SetAside]:
        """The facts that the server turned down. Mend one and `report` it again, with its id."""
        return self._outbox.set_aside()

    def context(self, symbol: str | None = None, side: Side | None = None) -> Json:
        """What the agent is shown for a turn, with its trades most like this symbol and side."""
        context: Json = self._context("json", symbol, side)
        return context

    def prompt(self, symbol: str | None = None, side: Side | None = None) -> str:
        """The context as text for a model."""
        return str(self._context("text", symbol, side))

    def state(self) -> Json:
        """The desk as `hotstove state --json` gives it. An agent's token sees only its agent."""
        state: Json = self._read("/state")
        return state

    def events(self, after: int = 0, *, kinds: Sequence[str] = (), follow: bool = True) -> Events:
        """The events after a `seq`, for `for` or `async for`. While following, it reconnects."""
        return Events(self._connection, after, kinds, follow)

    def _flush(self, send: Send) -> None:
        try:
            self._outbox.deliver(send)
        except sqlite3.Error as error:
            raise Unreachable(f"the outbox cannot be used: {error}") from None

    def _flush_bookings(self, send: Send) -> None:
        """A decision must know of every position and loss before it.

        Other facts that meet the rate limit can wait, since the order may be an exit.
        """
        try:
            self._flush(send)
        except RateLimited:
            if self._outbox.holds_booking():
                raise

    def _send_at_once(self, facts: list[Json]) -> Json:
        receipt: Json = self._connection.request("/facts", facts, waits_its_turn=False)
        return receipt

    def _command(self, path: str, agent: str | None, reason: str | None) -> Json:
        said = {"agent": agent} | ({"reason": reason} if reason else {})
        standing: Json = self._connection.request(path, said)
        return standing

    def _read(self, path: str, params: Json | None = None) -> Any:
        self.flush()
        return self._connection.request(path, params=params)

    def _context(self, form: str, symbol: str | None, side: Side | None) -> Any:
        asked = {"format": form, "symbol": symbol, "side": side}
        path = f"/agents/{quote(self.agent, safe='')}/context"
        return self._read(path, {name: value for name, value in asked.items() if value})

    def _fact(self, kind: str, id: str | None, time: datetime | None, **fields: object) -> Json:
        stamp = {"kind": kind, "id": str(id or uuid4().hex), "time": time or datetime.now(UTC)}
        given = {"agent": self.agent, **fields}
        return stamp | {name: value for name, value in given.items() if value is not None}


def _listed(names: Iterable[str] | None) -> list[str] | None:
    """One name is not taken for its letters, and an empty list is left out."""
    return ([names] if isinstance(names, str) else list(names or ())) or None
