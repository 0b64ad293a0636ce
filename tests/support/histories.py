"""Seeded random histories of a desk."""

import random
from collections import Counter

from .desk import DAY, HOUR, MINUTE, SECOND, Desk

AGENTS = ("ann", "bob", "cy")
SYMBOLS = ("A/USDT", "B/USDT")
ACTS = ("tick", "buy", "buy", "sell", "sell", "claim", "claim", "call", "callout", "launch")
GAPS = (0, 0, SECOND, 20 * SECOND, MINUTE, MINUTE, 5 * MINUTE, 10 * MINUTE, 30 * MINUTE)


def gossip(seed, length=200):
    """Agents that trade long and talk, at gaps that often land on the edge of a window."""
    dice, desk = random.Random(seed), Desk(veto__enabled=False)
    held, claims, launched = Counter(), ["none"], set()
    for agent in AGENTS:  # A mention creates none.
        desk.given("agent", agent=agent)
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
