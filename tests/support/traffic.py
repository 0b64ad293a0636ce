"""Seeded, simulated facts that keep most processors busy, and what a clean fold makes of them."""

import random
from decimal import Decimal
from itertools import count, islice

from hotstove.processors.fold import Fold
from hotstove.processors.strategies import with_strategy_version
from hotstove.schemas import codec
from hotstove.schemas.agents import Agent, Turn
from hotstove.schemas.knowledge import Observation
from hotstove.schemas.market import Tick
from hotstove.schemas.social import Claim
from hotstove.schemas.trading import Fill, Signal

MINUTE = 60_000_000
START = 1_704_067_200_000_000  # 2024-01-01
RECEIVED = 1_735_689_600_000_000  # a year on, so that the desk is history and gets no heartbeat
SYMBOL = "SIM/USD"


def endless_facts(seed):
    chance, price = random.Random(seed), 100.0
    for strategy in ("ema_dip", "breakout"):
        agent = Agent(agent=strategy, strategy=strategy, id=strategy, time=START, received=RECEIVED)
        yield with_strategy_version(agent)
    for minute in count(1):
        stamp = {"time": START + minute * MINUTE, "received": RECEIVED}
        price = round(price * (1 + chance.gauss(0, 0.01)) + (100 - price) / 500, 2)
        yield Tick(symbol=SYMBOL, price=price, interval_s=60, **stamp)
        if chance.random() < 0.3:
            yield _act(chance, price, stamp | {"id": f"act-{minute}"})


def _act(chance, price, stamp):
    bot = {"agent": chance.choice(["ann", "bob"]), **stamp}
    trade = {"symbol": SYMBOL, "side": chance.choice(["buy", "sell"]), **bot}
    key = f"story-{chance.randrange(20)}"
    return chance.choice(
        [
            Signal(**trade),
            Fill(quantity=Decimal(1), price=Decimal(str(price)), **trade),
            Claim(claim=chance.choice(["holds", "bought", "call"]), symbol=SYMBOL, **bot),
            Turn(did="watched the tape", **bot),
            Observation(source="news_feed", key=key, text=f"SIM at {price}", ttl_hours=1, **stamp),
        ]
    )


def payloads(how_many, seed=0):
    return [codec.encode(fact) for fact in islice(endless_facts(seed), how_many)]


def clean_fold(desk, messages):
    """The fold and the events for (position, payload) pairs, by none of the code under test."""
    fold, events = Fold(desk), []
    for position, payload in messages:
        try:
            fact = codec.decode_fact(payload)
        except codec.Undecodable as error:
            events += fold.reject(str(error), position)
        else:
            events += fold.apply(fact, position)
    return fold, events


def digest_of(events):
    digest = codec.EMPTY_DIGEST
    for event in events:
        digest = codec.next_digest(digest, codec.encode(event))
    return digest
