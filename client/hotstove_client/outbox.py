"""Reported facts, kept on disk in their order until the server has them."""

import json
import logging
import sqlite3
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from .answers import ClientError, Json, Refused, SetAside, Unreachable
from .connection import to_json

logger = logging.getLogger("hotstove_client")

_BATCH_FACTS = 50  # of at most 256 KiB each, so a batch fits in the server's 16 MiB
# These blame the fact. A wrong token or address (401, 404) can be mended, so the fact waits.
_FACT_AT_FAULT = (400, 403, 409, 413, 422)
_REJECTED = 422
_UNBOOKED_KEPT = 1000
_BOOKINGS = ("fill", "position", "funding", "income", "transfer", "instrument", "split")
_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    CREATE TABLE IF NOT EXISTS outbox (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        sender TEXT NOT NULL,
        id TEXT NOT NULL,
        fact TEXT NOT NULL,
        status INTEGER,
        why TEXT
    );
"""

Send = Callable[[list[Json]], Json]


class Outbox:
    """One agent's queue for one desk. Many may share a file, from several processes."""

    def __init__(self, path: Path, desk: str, agent: str) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path
        self._sender = json.dumps([desk, agent])
        self._lock = threading.RLock()
        self._db = sqlite3.connect(path, timeout=30, check_same_thread=False)
        self._db.executescript(_SCHEMA)
        self._unbooked: deque[tuple[str, str]] = deque(maxlen=_UNBOOKED_KEPT)
        self._unstored: dict[str, str] = {}  # facts for which the disk had no room, to their ids

    def close(self) -> None:
        with self._lock:
            with suppress(sqlite3.Error):
                self.store()
            self._db.close()

    def put(self, fact: Json) -> None:
        """A fact that the disk does not take waits in memory, since its order has traded."""
        fact["id"].encode()  # An id that SQLite cannot take would block all that follow it.
        with self._lock:
            self._unstored[text := to_json(fact)] = fact["id"]
            try:
                self.store()
            except sqlite3.Error as error:
                logger.error("%s cannot be written (%s); in memory: %s", self.path, error, text)

    def store(self) -> None:
        """Writes what is in memory, or raises. A fact replaces one set aside under its id."""
        with self._lock:
            with self._db:
                for text, id in self._unstored.items():
                    key = (self._sender, id)
                    self._db.execute(
                        "DELETE FROM outbox WHERE sender = ? AND id = ? AND status", key
                    )
                    self._db.execute(
                        "INSERT INTO outbox (sender, id, fact) VALUES (?, ?, ?)", (*key, text)
                    )
            self._unstored.clear()

    def waiting(self) -> int:
        with self._lock:
            query = "SELECT count(*) FROM outbox WHERE sender = ? AND status IS NULL"
            return int(self._db.execute(query, (self._sender,)).fetchone()[0]) + len(self._unstored)

    def holds_booking(self) -> bool:
        query = (
            "SELECT json_extract(fact, '$.kind') FROM outbox WHERE sender = ? AND status IS NULL"
        )
        with self._lock:
            kinds = self._db.execute(query, (self._sender,)).fetchall()
        return any(kind in _BOOKINGS for (kind,) in kinds)

    def set_aside(self) -> list[SetAside]:
        with self._lock:
            query = "SELECT fact, status, why FROM outbox WHERE sender = ? AND status"
            rows = self._db.execute(f"{query} ORDER BY number", (self._sender,)).fetchall()
        return [SetAside(json.loads(fact), status, why) for fact, status, why in rows]

    def take_unbooked(self, id: str) -> str | None:
        """Gives the server's message, once, if this fact was delivered and lacks its instrument."""
        with self._lock:
            found = next((entry for entry in self._unbooked if entry[0] == id), None)
            if found:
                self._unbooked.remove(found)
        return found[1] if found else None

    def deliver(self, send: Send) -> None:
        """Empties the queue, oldest first, or raises what stopped it."""
        query = "SELECT number, fact FROM outbox WHERE sender = ? AND status IS NULL"
        with self._lock:
            try:
                self.store()
            except sqlite3.Error:
                with suppress(ClientError):
                    self._offer(send)
                raise
            while rows := self._db.execute(
                f"{query} ORDER BY number LIMIT ?", (self._sender, _BATCH_FACTS)
            ).fetchall():
                self._deliver({number: json.loads(fact) for number, fact in rows}, send)

    def _offer(self, send: Send) -> None:
        """Sends all and writes nothing, so a crash loses none. They go again, and count once."""
        query = "SELECT fact FROM outbox WHERE sender = ? AND status IS NULL ORDER BY number"
        texts = [text for (text,) in self._db.execute(query, (self._sender,))] + [*self._unstored]
        for start in range(0, len(texts), _BATCH_FACTS):
            batch = [json.loads(text) for text in texts[start : start + _BATCH_FACTS]]
            try:
                send(batch)
            except Refused as refusal:
                for fact in batch if refusal.status in _FACT_AT_FAULT else ():
                    with suppress(Refused):
                        send([fact])

    def _deliver(self, batch: dict[int, Json], send: Send) -> None:
        try:
            receipt = send(list(batch.values()))
            rejections = {r["id"]: (r["reason"], r["message"]) for r in receipt["rejections"]}
        except (KeyError, TypeError):
            raise Unreachable("the answer is not a receipt; check the server's URL") from None
        except Refused as refusal:
            if refusal.status not in _FACT_AT_FAULT:
                raise
            # The server took none of them, and one bad fact must not hold up the others.
            for number, fact in batch.items():
                if len(batch) > 1:
                    self._deliver({number: fact}, send)
                else:
                    with self._db:
                        self._put_aside(number, fact, refusal.status, str(refusal))
            return
        with self._db:
            for number, fact in batch.items():
                reason, why = rejections.get(fact["id"], (None, ""))
                if reason == "unknown_instrument":
                    # The server keeps it. Set aside, it would be mended and reported twice.
                    logger.error("%s %s is not booked yet: %s", fact.get("kind"), fact["id"], why)
                    self._unbooked.append((fact["id"], why))
                elif reason is not None:
                    self._put_aside(number, fact, _REJECTED, why)
                    continue
                self._db.execute("DELETE FROM outbox WHERE number = ?", (number,))

    def _put_aside(self, number: int, fact: Json, status: int, why: str) -> None:
        logger.error("hotstove turned down %s %s: %s", fact.get("kind"), fact["id"], why)
        self._db.execute(
            "UPDATE outbox SET status = ?, why = ? WHERE number = ?", (status, why, number)
        )
