"""Puts an instrument before the trades that it describes, whatever time its file gave it."""

import sqlite3

from ....schemas import codec
from ....schemas.instruments import Instrument

_FACTS = """
SELECT rowid, payload FROM merged
WHERE kind IN ('instrument', 'signal', 'fill', 'position', 'funding')
    AND rowid <= (SELECT max(rowid) FROM merged WHERE kind = 'instrument')
ORDER BY rowid
"""
_TO_THE_FRONT = """
UPDATE merged SET rowid = -rowid, time = ?, due = -1, id = ?, payload = ? WHERE rowid = ?
"""


def put_instruments_first(store: sqlite3.Connection, start: int) -> None:
    """Moves a symbol's first instrument to the `start` of the merged facts, if a trade precedes it.

    It is dated anew, or it would take the desk's clock past the trades, and so it gets the id of
    its new content. One that has been `received` comes from a log, whose order stands.
    """
    traded: set[str] = set()
    described: set[str] = set()
    moved = []
    for row, payload in store.execute(_FACTS):
        fact = codec.decode_fact(payload)
        if type(fact) is not Instrument:
            traded.add(fact.__dict__["symbol"])
            continue
        symbols = {fact.symbol, *fact.aliases}
        if fact.received is None and symbols & traded and not symbols & described:
            early = fact.model_copy(update={"time": start, "id": None})
            moved.append((start, early.identity(), codec.encode(early), row))
        described |= symbols
    store.executemany(_TO_THE_FRONT, moved)
