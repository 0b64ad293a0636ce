"""Given these facts, expect these events: the one way in which the rules are tested."""

from hotstove.processors.core.state import dump_state, load_state
from hotstove.processors.fold import Fold
from hotstove.processors.views.desk import desk_view
from hotstove.schemas import codec
from hotstove.schemas.kinds import FACTS
from hotstove.schemas.times import DAY, HOUR, MINUTE, SECOND, from_iso

__all__ = ["BTC", "DAY", "HOUR", "MINUTE", "SECOND", "START", "Desk", "only", "restored"]

START = from_iso("2024-03-01T00:00:00Z")
BTC = "BTC/USDT"


def only(events, kind):
    return [event for event in events if event.kind == kind]


def restored(fold):
    """The fold, after a trip through a snapshot."""
    return Fold(fold.desk, load_state(dump_state(fold.state)), past=fold.past)


class Desk:
    """A fold with a clock in hand. Each method gives one fact, and returns the events it caused.

    Keyword arguments are policy keys, with `__` for the dot.
    """

    def __init__(self, **policy):
        self.fold = Fold("test")
        self.now = START
        self.facts = []
        self.events = []
        self.times = []  # of the events that no restatement has dated back
        if policy:
            self.policy(**policy)

    def given(self, kind, **fields):
        fields = {"time": self.now, "received": self.now, "id": f"f{len(self.facts)}", **fields}
        fact = codec.decode_fact(codec.encode(FACTS[kind](**fields)))
        self.facts.append(fact)
        spans = self.fold.state.amendments.spans[-1:]
        events = self.fold.apply(fact, len(self.facts))
        if self.fold.state.amendments.spans[-1:] == spans:
            self.times += [event.time for event in events]
        assert [codec.decode(codec.encode(event)) for event in events] == events
        self.events += events
        return events

    def policy(self, **keys):
        changes = {key.replace("__", "."): value for key, value in keys.items()}
        events = self.given("policy", set=changes)
        assert not only(events, "rejected")
        return events

    def wait(self, micros):
        self.now += micros
        return self.given("heartbeat")

    def tick(self, price, symbol=BTC, **fields):
        return self.given("tick", symbol=symbol, price=price, **fields)

    def bar(self, price, symbol=BTC, interval_s=3600, **fields):
        self.now += interval_s * SECOND
        return self.tick(price, symbol, interval_s=interval_s, **fields)

    def fill(self, side, quantity, price, agent="ann", symbol=BTC, **fields):
        return self.given(
            "fill", agent=agent, symbol=symbol, side=side, quantity=quantity, price=price, **fields
        )

    def buy(self, quantity, price, agent="ann", **fields):
        return self.fill("buy", quantity, price, agent, **fields)

    def sell(self, quantity, price, agent="ann", **fields):
        return self.fill("sell", quantity, price, agent, **fields)

    def signal(self, side="buy", agent="ann", symbol=BTC, **fields):
        return self.given("signal", agent=agent, symbol=symbol, side=side, **fields)

    def ask(self, side="buy", agent="ann", **fields):
        """The decision on a signal."""
        [decision] = only(self.signal(side, agent, **fields), "decision")
        return decision

    def trade(self, exit_price, agent="ann", side="buy", symbol=BTC, **signal):
        """One unit in at 100 and out again, on a signal that may have been refused."""
        asked = self.ask(side, agent, symbol=symbol, **signal)
        self.fill(side, 1, 100, agent, symbol, signal=asked.signal)
        return self.fill("sell" if side == "buy" else "buy", 1, exit_price, agent, symbol)

    def claim(self, claim, agent="ann", symbol=BTC, **fields):
        return self.given("claim", agent=agent, claim=claim, symbol=symbol, **fields)

    def observe(self, source, key, text="seen", **fields):
        return self.given("observation", source=source, key=key, text=text, **fields)

    def agent(self, name="ann"):
        return desk_view(self.fold.state)["agents"][name]

    def all(self, kind):
        return only(self.events, kind)
