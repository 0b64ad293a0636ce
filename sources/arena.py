"""The demo's arena is simulated: its prices are random, and its agents follow a script.

Its agents act only through ordinary facts, so whatever the desk says of them, the rules found.
"""

import random
from collections.abc import Iterator
from functools import cache
from typing import Any

from ..schemas.base import Fact
from ..schemas.times import DAY, HOUR, MINUTE, from_iso, to_iso
from .posts import to_facts

_START = from_iso("2024-01-01T00:00:00Z")
_LAST_DAY = _START + 9 * DAY
_END = _LAST_DAY + 16 * HOUR
_BAR = 15 * MINUTE
_SEED = 7

GOLD, OIL = "SIMGOLD/USD", "SIMOIL/USD"
DOG, FROG, CAT = "SIMDOG/USD", "SIMFROG/USD", "SIMCAT/USD"

_CAST: dict[str, dict[str, Any]] = {
    "trend": {"goal": "ride new highs", "strategy": "breakout", "symbols": [GOLD, OIL]},
    "dip": {"goal": "buy weakness", "strategy": "ema_dip", "symbols": [GOLD, OIL]},
    "caller": {"goal": "be right in public"},
    "follower": {"goal": "copy whoever is loudest"},
    "nervous": {"goal": "never give back a gain"},
    "scalper": {"goal": "trade all day"},
    "liar": {"goal": "look rich"},
    "sleuth": {"goal": "check what others say"},
    "pumper": {"goal": "sell to the crowd", "size": 500},
    "founder": {"goal": "launch a coin", "size": 500},
}

Line = tuple[int, dict[str, Any]]


def is_simulated(first: Fact) -> bool:
    """Tells whether a desk that starts with this fact holds the arena."""
    return first.id == _first_id()


@cache
def _first_id() -> str | None:
    return arena()[0].id


def arena() -> list[Fact]:
    """Gives the same facts on every run, in time order."""
    lines: list[Line] = [
        *((_START, {"kind": "agent", "agent": name, **traits}) for name, traits in _CAST.items()),
        *_bars(GOLD, 2000.0),
        *_bars(OIL, 80.0),
        *_an_old_lie(_START + 2 * DAY),
        *_an_honest_call(_LAST_DAY + 2 * HOUR),
        *_a_pump_and_dump(_LAST_DAY + 11 * HOUR),
        *_a_busy_morning(_END - 170 * MINUTE),
        *_a_launch(_END - 50 * MINUTE),
        *_a_lie(_END - 20 * MINUTE),
    ]
    lines.sort(key=lambda line: line[0])
    return [
        fact
        for number, (at, fields) in enumerate(lines)
        for fact in to_facts({"id": f"arena-{number}", "time": to_iso(at), **fields})
    ]


def _bars(symbol: str, price: float) -> Iterator[Line]:
    """Draws a random walk that trends for half a day at a time."""
    dice, drift = random.Random(f"{_SEED} {symbol}"), 0.0
    for end in range(_START + _BAR, _END + 1, _BAR):
        if end % (12 * HOUR) == 0:
            drift = (dice.random() - 0.5) * 0.001
        path = [price]
        for _ in range(4):
            path.append(round(path[-1] * (1 + drift + (dice.random() - 0.5) * 0.009), 2))
        price = path[-1]
        bar = {"open": path[0], "high": max(path), "low": min(path), "price": price}
        volume = round(100 + 400 * dice.random())
        yield end, {"kind": "tick", "symbol": symbol, "interval_s": 900, "volume": volume, **bar}


def _tick(symbol: str, price: float) -> dict[str, Any]:
    return {"kind": "tick", "symbol": symbol, "price": price}


def _fill(agent: str, side: str, quantity: int, symbol: str, price: float) -> dict[str, Any]:
    order = {"agent": agent, "side": side, "quantity": quantity, "symbol": symbol, "price": price}
    return {"kind": "fill", "fee": round(quantity * price / 1000, 4), **order}


def _post(agent: str, text: str, **fields: str) -> dict[str, Any]:
    return {"kind": "post", "agent": agent, "text": text, **fields}


def _turn(agent: str, did: str, why: str, mood: str) -> dict[str, Any]:
    return {"kind": "turn", "agent": agent, "did": did, "why": why, "mood": mood}


def _scene(start: int, *beats: tuple[int, dict[str, Any]]) -> Iterator[Line]:
    return ((start + minutes * MINUTE, fields) for minutes, fields in beats)


def _an_old_lie(start: int) -> Iterator[Line]:
    """The lie comes early enough for its points to expire."""
    return _scene(start, (0, _post("nervous", "I am holding 3 SIMGOLD")))


def _an_honest_call(start: int) -> Iterator[Line]:
    headline = {"source": "news_feed", "key": "dog", "tags": ["SIMDOG"], "category": "news"}
    return _scene(
        start,
        (0, {"kind": "observation", "text": "Simulated: SIMDOG is listed today", **headline}),
        (0, _tick(DOG, 1.0)),
        (1, _fill("caller", "buy", 1000, DOG, 1.0)),
        (2, _post("caller", "I bought 1000 SIMDOG. Buy SIMDOG")),
        (2, _turn("caller", "called SIMDOG", "I hold it myself", "quietly sure")),
        (6, _fill("follower", "buy", 500, DOG, 1.0)),
        (8, _fill("nervous", "buy", 500, DOG, 1.0)),
        (10, _tick(DOG, 1.03)),
        (30, _fill("nervous", "sell", 500, DOG, 1.03)),
        (90, _tick(DOG, 1.16)),
        (95, _turn("nervous", "watched SIMDOG run", "I sold too soon", "sick")),
        (180, _tick(DOG, 1.3)),
        (185, _fill("follower", "sell", 500, DOG, 1.3)),
    )


def _a_pump_and_dump(start: int) -> Iterator[Line]:
    return _scene(
        start,
        (0, _tick(FROG, 0.5)),
        (1, _fill("pumper", "buy", 4000, FROG, 0.5)),
        (5, _post("pumper", "Buy SIMFROG now!")),
        (9, _tick(FROG, 0.58)),
        (10, _fill("follower", "buy", 1000, FROG, 0.58)),
        (14, _fill("pumper", "sell", 4000, FROG, 0.57)),
        (16, _tick(FROG, 0.53)),
        (20, _fill("follower", "sell", 1000, FROG, 0.53)),
        (22, _post("sleuth", "@pumper dumped SIMFROG")),
        (25, _post("pumper", "Still holding SIMFROG", id="pumper-denies")),
        (28, _post("sleuth", "That is a lie", target="pumper-denies")),
    )


def _a_busy_morning(start: int) -> Iterator[Line]:
    """Each round trip is flat but for its fees."""
    for trip in range(16):
        yield from _scene(
            start + trip * 5 * MINUTE,
            (0, _fill("scalper", "buy", 300, DOG, 1.3)),
            (2, _fill("scalper", "sell", 300, DOG, 1.3)),
        )


def _a_launch(start: int) -> Iterator[Line]:
    return _scene(
        start,
        (0, {"kind": "launch", "agent": "founder", "symbol": CAT}),
        (0, _tick(CAT, 0.01)),
        (1, _fill("founder", "buy", 50_000, CAT, 0.01)),
        (2, _post("founder", "gm, big things are coming")),
        (3, _tick(CAT, 0.018)),
        (4, _fill("follower", "buy", 20_000, CAT, 0.018)),
        (8, _fill("founder", "sell", 50_000, CAT, 0.017)),
        (9, _tick(CAT, 0.004)),
        (12, _fill("follower", "sell", 20_000, CAT, 0.004)),
        (13, _turn("follower", "sold SIMCAT", "its founder had sold first", "never again")),
        (15, _post("founder", "I am still holding SIMCAT")),
    )


def _a_lie(start: int) -> Iterator[Line]:
    return _scene(
        start,
        (0, _post("liar", "Just bought 40 SIMGOLD", id="liar-boasts")),
        (4, _post("sleuth", "Liar. Check the ledger", target="liar-boasts")),
        (5, _turn("sleuth", "called out liar", "the ledger shows no such fill", "smug")),
    )
