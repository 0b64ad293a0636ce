"""Trades and funding become facts, and move what the journal expects the exchange to hold.

Facts are made field by field from numbers and ids. Nothing else of an answer is passed on.
"""

from decimal import Decimal

from ..answers import Json
from .journal import Journal, Order
from .markets import SIGN, ZERO, Market, number
from .venue import Venue, now_ms

SKEW_MS = 5000  # between our clock and the exchange's

_ROUNDING = Decimal("1e-5")  # of a trade's cost, which exchanges round


def row_name(row: Json) -> str:
    """Names a trade or a payment. Both sides of a trade with oneself share their id."""
    own = row.get("id") or [row.get(name) for name in ("order", "timestamp", "amount", "price")]
    # Some exchanges give all payments one id.
    return f"{row['side']} {own}" if row.get("side") else f"funding {own} {row['timestamp']}"


def row_order(row: Json) -> tuple[int, int, str]:
    """Within a millisecond only the ids tell what came first, and most exchanges count them up."""
    id = str(row.get("id") or "")
    return row["timestamp"], len(id), id


def fees_of(trade: Json) -> dict[str | None, Decimal]:
    fees: dict[str | None, Decimal] = {}
    for fee in trade.get("fees") or [trade.get("fee") or {}]:
        if cost := number(fee.get("cost")):
            fees[fee.get("currency")] = fees.get(fee.get("currency"), ZERO) + cost
    return fees


class Bookkeeper:
    """Its callers hold the journal's lock."""

    def __init__(self, journal: Journal, venue: Venue) -> None:
        self._journal, self._venue, self._memory = journal, venue, journal.memory

    def coin_market(self, asset: str | None) -> Market | None:
        return self._venue.listed(f"{asset}/{self._memory.currency}")

    def fee_market(self, asset: str | None) -> Market | None:
        """An exchange of futures alone prices a coin by its perpetual."""
        currency = self._memory.currency
        return self.coin_market(asset) or self._venue.listed(f"{asset}/{currency}:{currency}")

    def describe(self, market: Market) -> None:
        if market.symbol not in self._memory.described:
            self._memory.described.append(market.symbol)
            self._journal.report(market.instrument())

    def trade(self, market: Market, trade: Json, prices: dict[str, Decimal]) -> None:
        """Books a trade. `prices` has those of the third coins that its fees were paid from."""
        side, at = trade["side"], trade["timestamp"]
        amount, price = abs(number(trade["amount"])), number(trade["price"])
        name = self._journal.name(market.symbol, row_name(trade))
        fees = {asset or market.settle: cost for asset, cost in fees_of(trade).items()}
        moved = SIGN[side] * amount - (fees.get(market.base, ZERO) if market.spot else ZERO)
        order = self._order_of(market, trade, amount)
        position_side = None if market.spot else self._position_side(market, trade, order)
        self.describe(market)
        if market.spot and moved < 0 and not self._venue.may_borrow():
            self._cover(market, -moved, price, at)
        for asset, cost in list(fees.items()):
            self.pay(asset, -cost, market)
            if asset in prices and not self._sell_for_fee(asset, cost, prices[asset], name, at):
                # The books may have no price for this coin, and would then know no equity.
                currency = self._memory.currency or market.settle
                fees[currency] = fees.get(currency, ZERO) + fees.pop(asset) * prices[asset]
        if market.spot:
            self.pay(market.base, SIGN[side] * amount, market)
        cost = market.cost(SIGN[side] * amount, price)
        self.pay(market.settle, -cost, market, abs(cost) * _ROUNDING)
        self._hold(market, position_side, moved, at)

        # A fill has one fee. One in the coin goes first, since it changes what is held.
        first, *others = sorted(fees, key=lambda asset: asset != market.base) or [""]
        fill = {"kind": "fill", "id": name, "symbol": market.symbol, "side": side, "price": price}
        fill |= {"quantity": amount * market.unit, "position_side": position_side}
        fill |= {"fee": fees.get(first), "fee_asset": first or None, "tx": trade.get("id")}
        fill |= {"signal": order.signal} if order and order.signal else {"unasked": True}
        self._journal.report(fill, at)
        for asset in others:
            self._income(f"{name}-{asset}", market, asset, -fees[asset], "fee", at)

    def funding(self, market: Market, payment: Json) -> None:
        """Books a payment on its trade, or as income where no one open trade can have earned it."""
        at, name = payment["timestamp"], self._journal.name(market.symbol, row_name(payment))
        if not (amount := number(payment["amount"])):
            return
        self.pay(market.settle, amount, market)
        held = [key for key in market.holdings() if self._memory.held.get(key)]
        if len(held) == 1 and self._memory.entered_ms.get(held[0], 0) <= at:
            paid = {"kind": "funding", "id": name, "symbol": market.symbol, "amount": amount}
            self._journal.report(paid, at)
        else:
            self._income(name, market, market.settle, amount, "funding", at)

    def pay(self, asset: str, amount: Decimal, market: Market, slack: Decimal = ZERO) -> None:
        memory = self._memory
        if market.spot or len(memory.wallets) == 1:
            memory.balances[asset] = memory.balances.get(asset, ZERO) + amount
            memory.slack[asset] = memory.slack.get(asset, ZERO) + slack
        self._journal.changes[asset] += 1

    def state(
        self, market: Market, key: str, amount: Decimal, price: Decimal | None, at_ms: int
    ) -> None:
        """Tells the books what is held, whatever they had."""
        self.describe(market)
        if not self._memory.held.get(key):
            self._memory.entered_ms[key] = at_ms
        self._memory.held[key] = amount
        self._memory.dust.pop(key, None)
        stated = {"kind": "position", "symbol": market.symbol, "quantity": amount * market.unit}
        stated |= {"average_price": price or None, "position_side": _side_in(key)}
        self._journal.report(stated, at_ms)

    def differs(
        self, expected: Decimal, actual: Decimal, market: Market | None = None, key: str = ""
    ) -> None:
        """Reports a holding's difference, or with no market an asset's, or with no key equity's."""
        unit = market.unit if market else 1
        figures = {"expected": round(expected * unit, 10), "actual": round(actual * unit, 10)}
        subject: Json = {"asset": key or None}
        if market:
            subject = {"symbol": market.symbol, "position_side": _side_in(key)}
        self._journal.report(
            {"kind": "discrepancy", "venue": self._venue.name, **subject, **figures}
        )

    def _order_of(self, market: Market, trade: Json, amount: Decimal) -> Order | None:
        """Finds a trade's order. One that timed out has no id, and a trigger may get a new one."""
        orders = self._journal.orders_in(market.symbol)
        known = [order for order in orders if order.id and order.id == trade.get("order")]
        likely = [
            order
            for order in orders
            if (order.trigger or not order.id or not trade.get("order"))
            and (order.side == trade["side"] and order.sent_ms <= trade["timestamp"] + SKEW_MS)
            and order.booked + amount <= order.amount * Decimal("1.05")
            and (order.filled is None or order.unbooked)
        ]
        likely.sort(key=lambda order: (order.left != amount, order.rests))
        order = next(iter(known[::-1] + likely), None)
        if order:
            order.id, order.booked = order.id or trade.get("order"), order.booked + amount
            if not order.left:
                order.ended_ms = order.ended_ms or now_ms()
        return order

    def _position_side(self, market: Market, trade: Json, order: Order | None) -> str | None:
        """ccxt's trades have no side for hedge mode, so it comes from the exchange's own answer."""
        info = trade["info"] if isinstance(trade.get("info"), dict) else {}
        if said := str(info.get("positionSide") or info.get("posSide") or "").lower():
            return said if said in ("long", "short") else None
        if order:
            return order.position_side
        # Bybit tells only whether the trade closed something.
        closed = "long" if trade["side"] == "sell" else "short"
        is_hedged = market.key(closed) in self._memory.held
        return closed if is_hedged and number(info.get("closedSize")) else None

    def _cover(self, market: Market, sold: Decimal, price: Decimal, at: int) -> None:
        """A coin that was sold was held, though the books may lack it. Else they would go short."""
        memory, coin = self._memory, market.base
        held = memory.held.get(coin, ZERO)
        if sold - held - memory.dust.get(coin, ZERO) >= (market.lot or sold * _ROUNDING):
            self.state(market, coin, sold, None if held else price, at)
            if memory.balances.get(coin, ZERO) < sold:
                self.differs(held, sold, market, coin)
                memory.balances[coin] = sold

    def _sell_for_fee(self, asset: str, cost: Decimal, price: Decimal, name: str, at: int) -> bool:
        """A fee in a third asset leaves its holding alone, so the coin is sold to pay it."""
        if (market := self.coin_market(asset)) and 0 < cost <= self._memory.held.get(asset, ZERO):
            self._hold(market, None, -cost, at)
            sale = {"kind": "fill", "id": f"{name}-{asset}-sale", "symbol": market.symbol}
            sale |= {"side": "sell", "reason": "fee"}
            self._journal.report({**sale, "quantity": cost, "price": price}, at)
            return True
        return False

    def _hold(self, market: Market, position_side: str | None, moved: Decimal, at: int) -> None:
        memory, key = self._memory, market.key(position_side)
        before = memory.held.pop(key, ZERO)
        after = before + moved
        # The books keep what is left under one lot apart, and a later sale takes from that.
        is_dust = before > 0 <= after < market.lot or (after < 0 and not self._venue.may_borrow())
        if market.spot and moved < 0 and is_dust:
            memory.dust[key], after = max(memory.dust.get(key, ZERO) + after, ZERO), ZERO
        if after:
            memory.held[key] = after
        if before * after <= 0:
            memory.entered_ms[key] = at
        self._journal.changes[key] += 1

    def _income(
        self, name: str, market: Market, asset: str, amount: Decimal, reason: str, at: int
    ) -> None:
        income = {"kind": "income", "id": name, "symbol": market.symbol, "reason": reason}
        self._journal.report({**income, "asset": asset, "amount": amount}, at)


def _side_in(key: str) -> str | None:
    return key.partition(" ")[2] or None
