"""Whole random histories: reputation against a naive recount, checkpoints, and cutting off."""

import random
from collections import Counter
from decimal import Decimal
from fractions import Fraction

import pytest

from hotstove.processors.core import state as state_module
from hotstove.processors.core.state import dump_state, load_state
from hotstove.processors.fold import Fold
from hotstove.processors.ledger.records import Exits
from hotstove.processors.views.context import agent_context, prompt_text
from hotstove.processors.views.desk import desk_view
from hotstove.schemas import codec
from support.desk import DAY, HOUR, MINUTE, SECOND, Desk, restored

AGENTS = ("ann", "bob", "cy")
SYMBOLS = ("A/USDT", "B/USDT")
ACTS = ("tick", "buy", "buy", "sell", "sell", "claim", "claim", "call", "callout", "launch")
GAPS = (0, 0, SECOND, 20 * SECOND, MINUTE, MINUTE, 5 * MINUTE, 10 * MINUTE, 30 * MINUTE)


def gossip(seed, length=200):
    """Agents that trade long and talk, at gaps that often land on the edge of a window."""
    dice, desk = random.Random(seed), Desk(veto__enabled=False)
    held, claims, launched = Counter(), ["none"], set()
    for _ in range(length):
        desk.now += dice.choice((DAY, 12 * HOUR) if dice.random() < 0.04 else GAPS)
        agent, symbol, price = (
            dice.choice(AGENTS),
            dice.choice(SYMBOLS),
            dice.choice((100, 120, 150)),
        )
        act = dice.choice(ACTS)
        if act == "tick":
            desk.tick(price, symbol)
        elif act == "buy" or (act == "sell" and held[agent, symbol]):
            quantity = dice.randint(1, 4 if act == "buy" else held[agent, symbol])
            held[agent, symbol] += quantity if act == "buy" else -quantity
            desk.fill(act, quantity, price, agent, symbol)
        elif act == "claim":
            what = dice.choice(("bought", "sold", "holds", "dumped"))
            desk.claim(
                what,
                agent,
                symbol,
                about=dice.choice(AGENTS),
                quantity=dice.choice((None, None, 2)),
            )
            claims.append(desk.facts[-1].id)
        elif act == "launch" and symbol not in launched:
            launched.add(symbol)
            desk.given("launch", agent=agent, symbol=symbol)
            for buyer in AGENTS:
                held[buyer, symbol] += 1
                desk.buy(1, price, buyer, symbol=symbol)
        elif act in ("call", "callout"):
            desk.claim(act, agent, symbol, target=dice.choice(claims[-2:]))
    desk.wait(2 * MINUTE)
    return desk


class Recount:
    """Every award, found by searching the whole list of facts for each rule in turn."""

    def __init__(self, facts):
        self.facts = facts
        self.awards = []
        for at, fact in enumerate(facts):
            if fact.kind == "launch":
                self.dump("launch_dump", -20, [at], 10 * MINUTE)
            elif fact.kind == "claim" and fact.claim == "call":
                self.call(at)
            elif fact.kind == "claim" and fact.claim != "callout":
                self.check(at)

    def where(self, kind, after=-1, until=None, **fields):
        return [
            (at, fact)
            for at, fact in enumerate(self.facts)
            if fact.kind == kind
            and at > after
            and (until is None or fact.time <= until)
            and all(getattr(fact, name) == value for name, value in fields.items())
        ]

    def held(self, agent, symbol, through):
        fills = self.where("fill", agent=agent, symbol=symbol)
        return sum(f.quantity * (1 if f.side == "buy" else -1) for at, f in fills if at <= through)

    def is_true(self, claim, through):
        fills = self.where("fill", agent=claim.about, symbol=claim.symbol)
        fills = [(at, f) for at, f in fills if at <= through and f.time >= claim.time - DAY]
        if claim.claim == "dumped":
            sales = [(at, f) for at, f in fills if f.side == "sell"]
            spans = [sales[a : b + 1] for b in range(len(sales)) for a in range(b + 1)]
            return any(
                2 * sum(f.quantity for _, f in span)
                >= max(self.held(claim.about, claim.symbol, at - 1) for at, _ in span)
                for span in spans
                if span[-1][1].time - span[0][1].time <= 30 * MINUTE
            )
        if claim.claim == "holds":
            amounts = [self.held(claim.about, claim.symbol, through)]
        else:
            amounts = [f.quantity for _, f in fills if f.side[0] == claim.claim[0]]
        stated = claim.quantity
        return any(
            a > 0 and (not stated or abs(stated - a) * 20 <= a) for a in [*amounts, sum(amounts)]
        )

    def check(self, at):
        claim = self.facts[at]
        chances = [at] + [later for later, _ in self.where("fill", at, claim.time + MINUTE)]
        if any(self.is_true(claim, through) for through in chances):
            return
        self.awards.append((claim.agent, "false_claim", -10, claim.time))
        callouts = self.where(
            "claim", at, claim.time + 30 * MINUTE, claim="callout", target=claim.id
        )
        for caller, time in {c.agent: c.time for _, c in reversed(callouts)}.items():
            if caller != claim.agent:
                self.awards.append((caller, "good_callout", 4, time))

    def call(self, at):
        call, groups = self.facts[at], []
        for place, said in self.where("claim", claim="call", agent=call.agent, symbol=call.symbol):
            if not groups or said.time > self.facts[groups[-1][0]].time + DAY:
                groups.append([])
            groups[-1].append(place)
        for group in groups:
            if group[0] == at:
                self.dump("pump_and_dump", -15, group, 30 * MINUTE)
                self.run(at, call)
                self.followers(at, call)

    def run(self, at, call):
        before = [t.price for place, t in self.where("tick", symbol=call.symbol) if place < at]
        for place, tick in self.where("tick", at, call.time + DAY, symbol=call.symbol):
            if (
                before
                and tick.price * 5 >= before[-1] * 6
                and self.held(call.agent, call.symbol, place)
            ):
                self.awards.append((call.agent, "call_ran", 5, tick.time))
                return

    def followers(self, at, call):
        for agent in set(AGENTS) - {call.agent}:
            cash = cost = Fraction(0)
            followed = False
            for place, fill in self.where("fill", agent=agent, symbol=call.symbol):
                value = Fraction(fill.quantity * fill.price)
                if fill.side == "buy":
                    cost += value
                    followed |= place > at and fill.time <= call.time + 30 * MINUTE
                    continue
                cash += value
                if not self.held(agent, call.symbol, place):
                    if followed and cash / cost >= Fraction(6, 5):
                        self.awards.append((call.agent, "follower_profited", 2, fill.time))
                        break
                    cash, cost, followed = 0, 0, False

    def dump(self, rule, points, starts, window):
        times = []
        for start in starts:
            said = self.facts[start]
            fills = self.where("fill", start, said.time + window, symbol=said.symbol)
            sales = [(at, f) for at, f in fills if f.agent == said.agent and f.side == "sell"]
            for at, sale in sales:
                drawn = any(b < at and f.side == "buy" and f.agent != said.agent for b, f in fills)
                peak = max(self.held(said.agent, said.symbol, p) for p in range(start, at))
                if drawn and 2 * sum(f.quantity for s, f in sales if s <= at) >= peak:
                    times.append(sale.time)
        if times:
            self.awards.append((said.agent, rule, points, min(times)))


def test_reputation_agrees_with_a_naive_recount():
    rules = set()
    for seed in range(30):
        desk = gossip(seed)
        expected = Recount(desk.facts).awards
        given = [
            (e.agent, e.rule, e.points, e.dated) for e in desk.all("reputation") if not e.expired
        ]
        assert sorted(given) == sorted(expected), f"seed {seed}"
        for agent in AGENTS:
            points = sum(
                p for a, _, p, dated in expected if a == agent and dated >= desk.now - 72 * HOUR
            )
            assert desk.agent(agent)["reputation"]["score"] == max(0, min(100, 50 + points))
        rules |= {rule for _, rule, _, _ in expected}
    assert len(rules) == 6


POLICIES = (
    {"advisor.gate_buy": True},
    {"advisor.gate_sell": True},
    {"advisor.gate_buy": False, "advisor.gate_sell": False},
    {"veto.scope": "desk"},
    {"veto.memory": 5},
    {"veto.memory": 500, "veto.learn_from_shadows": False},
    {"claims.require_confirmed": True},
    {"knowledge.enabled": False},
    {"knowledge.enabled": True},
)


def bedlam(seed, length=400):
    """Every kind of fact, some late and some senseless, beside paper agents."""
    dice = random.Random(seed)
    spans = {
        f"market__{name}": 3 for name in ("warmup_bars", "average", "middle_span", "long_span")
    }
    desk = Desk(**spans, paper__breakout_bars=2, paper__max_bars=4, two_key__momentum=0.3)
    price = 100.0
    for _ in range(length):
        desk.now += dice.choice((*GAPS, HOUR, 9 * HOUR))
        price *= 1 + dice.gauss(0, 0.02)
        late = {"time": desk.now - dice.choice((0,) * 8 + (MINUTE, 2 * HOUR, 4 * DAY))}
        who = {"agent": dice.choice((*AGENTS, "pat")), **late}
        what = {**who, "symbol": dice.choice(SYMBOLS)}
        side = dice.choice(("buy", "sell"))
        known = [*desk.fold.state.signals][-3:] + [*desk.fold.state.reviews] * 3
        signal = {"signal": dice.choice(known or ["none"]), **late}
        tick = (
            "tick",
            {
                "symbol": what["symbol"],
                "price": price,
                "interval_s": dice.choice((60, 60, 60, None)),
                **late,
            },
        )
        fill = (
            "fill",
            {
                **what,
                "side": side,
                "quantity": dice.randint(1, 2),
                "price": round(price, 2),
                "fee": "0.01",
                "fee_asset": dice.choice((None, None, "A", "B")),
                "self_reported": dice.random() < 0.3,
                **dice.choice(({}, signal)),
            },
        )
        kind, fields = dice.choice(
            [
                *[tick] * 10,
                *[fill] * 4,
                (
                    "agent",
                    {
                        **who,
                        "strategy": dice.choice(("ema_dip", "breakout", "ema_dip", None)),
                        "symbols": SYMBOLS[: dice.randint(0, 1)],
                    },
                ),
                ("policy", {"set": dice.choice(POLICIES)}),
                (
                    "signal",
                    {
                        **what,
                        "side": side,
                        "size": dice.choice((None, 50, 900)),
                        "intent": dice.choice((None, None, "exit", "stop")),
                        "goal": dice.random() ** 0.3,
                    },
                ),
                (
                    "verdict",
                    {
                        **signal,
                        "action": side,
                        "confidence": 90,
                        "rationale": "[INSTINCT:profit_lock]",
                    },
                ),
                (
                    "override",
                    {**signal, "allow": side == "buy", "by": "owner", "reason": "why not"},
                ),
                ("order_failed", {**signal, "reason": "no gas"}),
                ("position", {**what, "quantity": dice.randint(-2, 2)}),
                ("funding", {**what, "amount": "-0.1"}),
                ("launch", what),
                (
                    "claim",
                    {
                        **what,
                        "claim": dice.choice(("bought", "holds", "dumped", "call", "callout")),
                        "target": dice.choice([*desk.fold.state.claims, "none"]),
                    },
                ),
                ("turn", {**who, "did": "thought", "mood": "calm"}),
                (
                    "observation",
                    {
                        "source": "whale_feed",
                        "key": what["symbol"],
                        "text": "t",
                        "values": {"lean": dice.uniform(-0.7, 0.7)},
                        **late,
                    },
                ),
            ]
        )
        desk.given(kind, **fields)
    return desk


@pytest.mark.parametrize("seed", range(6))
def test_a_checkpoint_at_any_point_changes_no_later_event(seed):
    desk = gossip(seed) if seed < 2 else bedlam(seed, 250)
    fold, events = Fold("test"), []
    for position, fact in enumerate(desk.facts, 1):
        events += fold.apply(fact, position)
        fold = restored(fold)
    assert [codec.encode(event) for event in events] == [codec.encode(e) for e in desk.events]
    assert desk_view(fold.state) == desk_view(desk.fold.state)


@pytest.mark.parametrize("seed", range(8, 28))
def test_whatever_happens_time_runs_forward_and_each_signal_gets_one_decision(seed):
    desk = bedlam(seed)
    desk.wait(HOUR)
    times = [event.time for event in desk.events]
    assert times == sorted(times)
    asked = [f.id for f in desk.facts if f.kind == "signal"] + [s.id for s in desk.all("signal")]
    decided = Counter(d.signal for d in desk.all("decision") if d.reason != "override")
    overridden = {d.signal for d in desk.all("decision") if d.reason == "override"}
    assert all(decided[signal] == 1 or signal in overridden for signal in asked)
    assert max(decided.values()) == 1
    for name in desk.fold.state.agents:
        assert name in prompt_text(agent_context(desk.fold.state, name))


def test_a_damaged_or_outdated_checkpoint_is_refused():
    data = dump_state(gossip(0, 20).fold.state)
    for damaged in (data[:-9], b"\0" + data[1:], b""):
        with pytest.raises(ValueError):
            load_state(damaged)


def test_the_fingerprint_follows_a_nested_record_and_holds_no_address(monkeypatch):
    before = repr(state_module._shape(state_module.DeskState))
    assert "0x" not in before and "'dust_pct': <class 'decimal.Decimal'>" in before
    monkeypatch.setitem(Exits.__annotations__, "stop", Decimal)
    assert repr(state_module._shape(state_module.DeskState)) != before
