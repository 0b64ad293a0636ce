"""The guard remembers its account and its orders in a file beside the outbox."""

import json
import sqlite3
import threading
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_OID, uuid4, uuid5

from ..answers import Json
from ..client import Client
from .markets import SIGN, ZERO, Market
from .venue import now_ms


@dataclass(eq=False)
class Order:
    """An order that went through the guard. An exit has no signal."""

    symbol: str
    side: str
    position_side: str | None
    amount: Decimal
    rests: bool
    trigger: bool
    sent_ms: int
    signal: str | None = None
    size: Decimal = ZERO  # the notional that was allowed
    reserved: Decimal = ZERO  # that as an amount, until it is given back
    id: str | None = None
    client_id: str | None = None
    in_flight: bool = True
    booked: Decimal = ZERO
    filled: Decimal | None = None  # all that it filled, once the exchange has said so
    ended_ms: int | None = None
    ending: str = "the exchange does not have it"

    @property
    def left(self) -> Decimal:
        return max(self.amount - self.booked, ZERO) if self.ended_ms is None else ZERO

    @property
    def unbooked(self) -> Decimal:
        """Gives what it has filled, or as a market order will have, that the books lack."""
        is_at_market = self.id is not None and not self.rests
        filled = self.amount * is_at_market if self.filled is None else self.filled
        return max(filled - self.booked, ZERO)


@dataclass
class Cursor:
    """A symbol's history has been read up to `since_ms`, and from there as far as `seen`."""

    since_ms: int
    used_ms: int
    seen: dict[str, int] = field(default_factory=dict)
    funding_since_ms: int = 0


@dataclass
class Memory:
    """Amounts are signed, and in ccxt's units."""

    currency: str | None = None
    wallets: dict[str, int] = field(default_factory=dict)  # when each was first read
    compared_ms: int = 0
    cursors: dict[str, Cursor] = field(default_factory=dict)
    described: list[str] = field(default_factory=list)  # the symbols whose instrument was sent
    orders: list[Order] = field(default_factory=list)
    held: dict[str, Decimal] = field(default_factory=dict)  # as the books were told
    entered_ms: dict[str, int] = field(default_factory=dict)
    dust: dict[str, Decimal] = field(default_factory=dict)
    balances: dict[str, Decimal] = field(default_factory=dict)  # less the positions' cost
    slack: dict[str, Decimal] = field(default_factory=dict)  # how far each may be off
    unsent: list[Json] = field(default_factory=list)


class Journal:
    """`lock` guards `memory`. Exits take it, so nobody holds it across a request or a write."""

    def __init__(self, client: Client, venue: str) -> None:
        self.client, self.venue = client, venue
        self.lock = threading.RLock()
        self.changes: Counter[str] = Counter()  # of each holding and balance
        self.is_closed = False
        self._writing = threading.Lock()
        outbox: Path = client._outbox.path
        path = outbox.with_name(f"{outbox.stem}-{venue}-{self.name(client.desk)[:8]}.sqlite")
        self._db = sqlite3.connect(path, timeout=0, check_same_thread=False)
        try:
            self._db.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL; BEGIN EXCLUSIVE;"
                "CREATE TABLE IF NOT EXISTS journal (id INTEGER PRIMARY KEY, memory TEXT); COMMIT;"
            )
        except sqlite3.Error as error:
            self._db.close()
            raise ValueError(
                f"cannot use {path}: {error}. One guard at a time can follow {client.agent} on "
                f"{venue}; close the other exchange, or give this bot its own agent"
            ) from None
        stored = self._db.execute("SELECT memory FROM journal").fetchone()
        self._saved: str = stored[0] if stored else "{}"
        self.memory = _loaded(self._saved)

    def close(self) -> None:
        with self._writing:
            self.is_closed = True
            self._db.close()

    def name(self, *parts: object) -> str:
        """Gives an id that is the same after a restart."""
        words = json.dumps([self.client.agent, self.venue, *map(str, parts)])
        return uuid5(NAMESPACE_OID, words).hex

    def report(self, fact: Json, at_ms: int | None = None) -> None:
        """Keeps a fact for the next `save`."""
        time = datetime.fromtimestamp((at_ms or now_ms()) / 1000, UTC).isoformat()
        whose = {} if fact["kind"] == "order_failed" else {"agent": self.client.agent}
        stated = {name: value for name, value in fact.items() if value is not None}
        with self.lock:
            self.memory.unsent.append({"id": uuid4().hex, "time": time, **whose, **stated})

    def save(self) -> None:
        """Stores facts along with what they changed, and then moves them to the outbox.

        A crash in between sends the same facts again, and those count once.
        """
        with self._writing:
            while facts := self._write():
                for fact in facts:
                    self.client.report(fact, deliver=False)
                self.client._outbox.store()
                with self.lock:
                    del self.memory.unsent[: len(facts)]

    def orders_in(self, symbol: str) -> list[Order]:
        with self.lock:
            return [order for order in self.memory.orders if order.symbol == symbol]

    def holding(self, market: Market) -> Decimal:
        """Gives the one-way holding, with the fills that are known and not yet booked."""
        with self.lock:
            orders = [each for each in self.orders_in(market.symbol) if not each.position_side]
            unbooked = sum(SIGN[order.side] * order.unbooked for order in orders)
            return self.memory.held.get(market.key(), ZERO) + unbooked

    def forget(self, order: Order) -> None:
        with self.lock, suppress(ValueError):
            self.memory.orders.remove(order)

    def _write(self) -> list[Json]:
        with self.lock:
            memory, facts = asdict(self.memory), list(self.memory.unsent)
        text = json.dumps(memory, default=lambda amount: {"$": str(amount)})
        if text != self._saved:
            with self._db:
                self._db.execute("REPLACE INTO journal VALUES (1, ?)", (text,))
            self._saved = text
        return facts


def _loaded(text: str) -> Memory:
    def decoded(value: Json) -> Any:
        return Decimal(value["$"]) if value.keys() == {"$"} else value

    stored = json.loads(text, object_hook=decoded)
    stored["cursors"] = {name: Cursor(**each) for name, each in stored.get("cursors", {}).items()}
    stored["orders"] = [Order(**each | {"in_flight": False}) for each in stored.get("orders", ())]
    return Memory(**stored)
