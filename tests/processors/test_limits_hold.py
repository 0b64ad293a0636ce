"""Under any run of signals, fills and ticks, a bot that obeys never enters past a limit.

The oracle is an exchange with books of its own, in fractions. It shares no code with the fold.
"""

from collections import Counter, defaultdict
from decimal import Decimal
from fractions import Fraction
from random import Random

import pytest

from support.desk import DAY, HOUR, SECOND, Desk, only, restored

SYMBOLS = ("BTC/USDT", "ETH/USDT", "SOL/USDT")
BOTS = ("ann", "bob")
RESERVE_S = 600
TINY = Fraction(1, 10**6)
SUMMED = {
    "max_position": (1500, 6000),
    "max_exposure_pct": (30, 120),
    "max_leverage": (1, 2),
    "max_open_trades": (1, 3),
    "daily_loss_pct": (1, 4),
    "drawdown_pct": (2, 8),
    "entries_per_hour": (2, 8),
}
OWN = {"max_order": (500, 4000), "risk_per_trade_pct": (1, 2), "stale_s": (900, 9000)}


class Exchange:
    def __init__(self, seed):
        self.random = random = Random(seed)
        self.limits = {
            f"{section}.{key}": random.randint(*span)
            for section, keys, share in (
                ("limits", SUMMED | OWN, 0.4),
                ("desk_limits", SUMMED, 0.2),
            )
            for key, span in keys.items()
            if random.random() < share
        } or {"limits.max_position": 2000}
        self.desk = Desk(veto__enabled=False, limits__reserve_s=RESERVE_S, limits__slippage_pct=0)
        self.desk.given("policy", set=self.limits | {"ledger.dust_pct": 0})
        self.cash = dict.fromkeys(BOTS, Fraction(10_000))
        self.held = defaultdict(Fraction)
        self.prices, self.ticked = dict.fromkeys(SYMBOLS, Fraction(100)), {}
        self.orders, self.entries, self.seen = [], [], Counter()
        scopes = [*((bot,) for bot in BOTS), BOTS]
        self.peak = {scope: self.equity(scope) for scope in scopes}
        self.day_start, self.day = dict(self.peak), self.desk.now // DAY
        self.stopped = set()
        for bot in BOTS:
            self.desk.given("agent", agent=bot, currency="USDT")
        for symbol in SYMBOLS:
            self.tick(symbol)

    def equity(self, bots):
        worth = sum(q * self.prices[s] for (bot, s), q in self.held.items() if bot in bots)
        return sum(self.cash[bot] for bot in bots) + worth

    def bound(self, scope, key):
        return self.limits.get(f"{'limits' if len(scope) == 1 else 'desk_limits'}.{key}")

    def advance(self, micros):
        self.desk.now += micros
        self.orders = [order for order in self.orders if order["until"] >= self.desk.now]
        if self.desk.now // DAY > self.day:
            self.day = self.desk.now // DAY
            self.day_start = {scope: self.equity(scope) for scope in self.peak}
            self.stopped = {each for each in self.stopped if each[1] != "daily_loss_pct"}

    def note_losses(self, events):
        """The fold must announce each loss in the very step in which the oracle sees it."""
        before = set(self.stopped)
        for scope in self.peak:
            equity = self.equity(scope)
            self.peak[scope] = max(self.peak[scope], equity)
            for key, starts in (("daily_loss_pct", self.day_start), ("drawdown_pct", self.peak)):
                pct = self.bound(scope, key)
                lost = starts[scope] - equity
                if pct and lost > 0 and 100 * lost >= pct * starts[scope]:
                    self.stopped.add((scope, key))
        told = {
            ((event.agent,) if event.agent else BOTS, event.limit.split(".")[1])
            for event in only(events, "limit_state")
            if event.tripped
        }
        assert told == self.stopped - before
        self.seen["trips"] += len(told)

    def tick(self, symbol):
        price = round(float(self.prices[symbol]) * (1 + self.random.gauss(0, 0.03)), 2)
        self.advance(SECOND)
        self.prices[symbol], self.ticked[symbol] = Fraction(str(price)), self.desk.now
        self.note_losses(self.desk.tick(price, symbol))

    def ask(self):
        random = self.random
        bot, symbol, way = random.choice(BOTS), random.choice(SYMBOLS), random.choice([1, -1])
        price, held = self.prices[symbol], self.held[bot, symbol]
        stop = round(float(price) * (1 - way * random.uniform(0.02, 0.1)), 2)
        decision = self.desk.ask(
            "buy" if way > 0 else "sell",
            bot,
            symbol=symbol,
            size=random.choice([None, 10**8, *random.choices(range(100, 5000), k=6)]),
            intent=random.choice([None, None, "entry", "exit"]),
            stop_loss=stop,
        )
        self.seen[decision.reason] += 1
        assert decision.allowed or held * way >= 0  # An exit always passes.
        if not decision.allowed:
            return
        size = Fraction(decision.size or 1000)
        opens = decision.entry and not decision.refused_by
        closing = min(size, max(-held * way, 0) * price) if opens else size
        order = {"id": decision.signal, "bot": bot, "symbol": symbol, "way": way}
        order |= {"closing": closing, "opening": size - closing}
        order["until"] = self.desk.now + RESERVE_S * SECOND
        if opens and decision.size is None:
            assert not any("max_o" in key and "trades" not in key for key in self.limits)
            order["once"] = True
        self.orders.append(order)
        if opens:
            self.entries.append((bot, self.desk.now))
            self.judge(order, Fraction(str(stop)))

    def reach(self, bot, symbol, way):
        """What the position is worth on one side once all of that side's orders have filled."""
        worth = self.held[bot, symbol] * way * self.prices[symbol]
        ours = [o for o in self.orders if (o["bot"], o["symbol"], o["way"]) == (bot, symbol, way)]
        worth += min(sum(order["closing"] for order in ours), max(-worth, 0))
        return worth + sum(order["opening"] for order in ours)

    def judge(self, order, stop):
        """Supposes that every entry that is allowed and open were filled now."""
        bot, symbol, way = order["bot"], order["symbol"], order["way"]
        places = {place for place, quantity in self.held.items() if quantity}
        places |= {(each["bot"], each["symbol"]) for each in self.orders if each["opening"]}
        sizes = {place: max(self.reach(*place, 1), self.reach(*place, -1)) for place in places}
        sizes[bot, symbol] = self.reach(bot, symbol, way)
        for scope in ((bot,), BOTS):
            assert not any(stopped == scope for stopped, _ in self.stopped)
            ours = {place: size for place, size in sizes.items() if place[0] in scope}
            equity, price, now = self.equity(scope), self.prices[symbol], self.desk.now
            figures = {
                "max_order": order["opening"],
                "max_position": sum(size for place, size in ours.items() if place[1] == symbol),
                "max_exposure_pct": 100 * sum(ours.values()) / equity,
                "max_leverage": sum(ours.values()) / equity,
                "max_open_trades": len(ours),
                "risk_per_trade_pct": 100 * ours[bot, symbol] * abs(price - stop) / price / equity,
                "entries_per_hour": sum(b in scope and at > now - HOUR for b, at in self.entries),
                "stale_s": (now - self.ticked[symbol]) / SECOND,
            }
            for key, figure in figures.items():
                if (bound := self.bound(scope, key)) is not None:
                    assert figure <= bound + TINY, (key, scope, float(figure))
                    self.seen["at a bound"] += figure >= bound - TINY

    def fill(self, order):
        bot, symbol, way = order["bot"], order["symbol"], order["way"]
        price, share = self.prices[symbol], self.random.choice([1, 1, Fraction(1, 2)])
        share = 1 if order.get("once") else share
        closed = min(order["closing"] * share / price, max(-self.held[bot, symbol] * way, 0))
        quantity = Fraction(int((closed + order["opening"] * share / price) * 10**9), 10**9)
        order["closing"] *= 1 - share
        order["opening"] *= 1 - share
        if quantity:
            self.held[bot, symbol] += way * quantity
            self.cash[bot] -= way * quantity * price
            events = self.desk.fill(
                "buy" if way > 0 else "sell",
                *(Decimal(x.numerator) / x.denominator for x in (quantity, price)),
                bot,
                symbol,
                signal=order["id"],
            )
            assert not only(events, "breach") + only(events, "rejected")
            self.note_losses(events)
        if share == 1:
            self.cancel(order)

    def cancel(self, order):
        self.orders.remove(order)
        self.desk.given("order_failed", signal=order["id"], reason="the rest is cancelled")

    def resume(self):
        for scope, key in sorted(self.stopped):
            if key == "drawdown_pct":
                self.desk.given("resume", agent=scope[0] if len(scope) == 1 else None)
                self.stopped.remove((scope, key))
                self.peak[scope] = self.equity(scope)

    def step(self):
        random, roll = self.random, self.random.random()
        if roll < 0.35:
            self.ask()
        elif roll < 0.6 and self.orders:
            (self.fill if roll < 0.56 else self.cancel)(random.choice(self.orders))
        elif roll < 0.9:
            self.tick(random.choice(SYMBOLS))
        elif roll < 0.97:
            self.advance(random.choice([60, 500, 4000, 30_000]) * SECOND)
        elif roll < 0.995:
            self.resume()
        else:
            self.desk.fold = restored(self.desk.fold)


@pytest.mark.parametrize("first_seed", [0, 20])
def test_a_bot_that_obeys_never_enters_past_a_limit(first_seed):
    seen = Counter()
    for seed in range(first_seed, first_seed + 20):
        exchange = Exchange(seed)
        for _ in range(300):
            exchange.step()
        seen += exchange.seen
    assert min(seen[what] for what in ("allowed", "limit", "halted", "trips", "at a bound")) > 10
