"""This module reads what a call to ccxt asks the exchange for."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import ccxt

from ..answers import Decision, Json
from .markets import ZERO, Market, number
from .venue import Venue

_TRIGGERS = ("triggerPrice", "stopPrice", "stopLossPrice", "takeProfitPrice")
_TRAILING = ("trailingPercent", "trailingAmount", "trailingDelta", "callbackRate")
_COSTS = ("cost", "quoteOrderQty")
# ccxt lays `params` over its request, so these would replace what was checked.
_OVERRIDES = {"amount", "quantity", "qty", "size", "sz", "vol", "volume", "funds", "notional"}
_OVERRIDES |= {"symbol", "side"}
_REDUCING = ("reduceOnly", "reduce_only", "closePosition", "closeOnTrigger")
# These can make an exit of an order. ccxt may not apply a batch's own params to its orders.
_BINDING = {*_REDUCING, "tradeSide", "positionSide", "posSide", "positionIdx", "hedged"}


class OrderRefused(ccxt.InvalidOrder):  # type: ignore[misc]
    """The order was not sent. `decision` is hotstove's, if it was asked."""

    def __init__(self, why: str, decision: Decision | None = None) -> None:
        super().__init__(f"hotstove: {why}")
        self.decision = decision


def only_reduces(params: Json) -> bool:
    is_flagged = any(str(params.get(flag)).lower() == "true" for flag in _REDUCING)
    return is_flagged or str(params.get("tradeSide")).lower() == "close"


@dataclass
class Request:
    """`arguments` are those of one order, and are changed in place where it is cut."""

    venue: Venue
    arguments: Json
    market: Market
    side: str
    type: str
    params: Json
    plan: Json  # the further arguments of its check

    @classmethod
    def of(cls, venue: Venue, method: str, arguments: Json, shared: Json) -> "Request":
        binding = {name: value for name, value in shared.items() if name in _BINDING}
        params = arguments["params"] = binding | dict(arguments.get("params") or {})
        plan = dict(params.pop("hotstove", None) or {})
        side = str(arguments.get("side") or ("sell" if "_sell_" in method else "buy")).lower()
        if side not in ("buy", "sell"):
            raise OrderRefused("an order's side is buy or sell")
        kind = arguments.get("type") or ("twap" if "twap" in method else "market")
        market = venue.market(arguments["symbol"])
        return cls(venue, arguments, market, side, str(kind).lower(), shared | params, plan)

    @property
    def trigger(self) -> bool:
        is_named = any(word in self.type for word in ("stop", "take", "trailing", "trigger"))
        return is_named or any(self.params.get(name) for name in (*_TRIGGERS, *_TRAILING))

    @property
    def rests(self) -> bool:
        return self.type != "market" or self.trigger

    @property
    def position_side(self) -> str | None:
        params = self.params
        said = str(params.get("positionSide") or params.get("posSide")).lower()
        if self.market.spot or said in ("long", "short"):
            return None if self.market.spot else said
        if params.get("hedged"):
            return "long" if (self.side == "buy") != only_reduces(params) else "short"
        return {"1": "long", "2": "short"}.get(str(params.get("positionIdx")))

    @property
    def leaves_the_account(self) -> bool:
        """Tells whether it goes to a margin account, whose trades the guard does not read."""
        margin = self._has_mode("marginMode") or self._has("margin")
        margin = margin or self.params.get("type") == "margin"
        return margin and self.market.spot and not self.venue.may_borrow()

    @property
    def is_cash_sale(self) -> bool:
        """Tells whether it sells from an account whose books can hold no short."""
        return self.market.spot and self.side == "sell" and not self.venue.may_borrow()

    @property
    def cannot_open(self) -> bool:
        """Tells whether the exchange itself keeps this order from opening anything."""
        if self.market.spot:
            borrows = self._has("leverage") or self._has("isLeverage") or self._has_mode("tdMode")
            return self.is_cash_sale and not borrows
        closing = {"long": "sell", "short": "buy"}.get(self.position_side or "")
        return self.side == closing or only_reduces(self.params)

    @property
    def overrides(self) -> list[str]:
        return sorted(_OVERRIDES & self.params.keys())

    @property
    def cost(self) -> Decimal:
        """Gives the money to spend, for an order that is stated so, and else 0."""
        place = self._cost_place()
        return number(place[0][place[1]]) if place else ZERO

    def amount_at(self, price: Decimal) -> Decimal:
        if cost := self.cost:
            return cost / self.market.notional(Decimal(1), price) if price else ZERO
        return number(self.arguments.get("amount"))

    def price_at(self, last: Decimal) -> Decimal:
        """Gives the highest price at which it is likely to trade."""
        stated = number(self.arguments.get("price"))
        if self.trigger:
            return stated or next((number(self.params[n]) for n in _TRIGGERS if self._has(n)), last)
        if self.type == "market":
            # Many exchanges spend a spot buy's amount times its price.
            spends = self.market.spot and self.side == "buy" and not self.cost
            return max(stated, last) if spends else last
        return (stated or last) if self.side == "buy" else max(stated, last)

    def cut(self, amount: Decimal, price: Decimal) -> Decimal:
        """Rounds down to the market's precision. It gives 0, and changes nothing, if too small."""
        exchange, market, place = self.venue.exchange, self.market, self._cost_place()
        try:
            if place:
                text = exchange.cost_to_precision(market.symbol, f"{amount * price:f}")
                amount = number(text) / price
            else:
                text = exchange.amount_to_precision(market.symbol, f"{round(amount, 16):f}")
                amount = number(text)
        except ccxt.InvalidOrder:
            return ZERO
        if not market.is_tradable(amount, price):
            return ZERO
        holder, name = place or (self.arguments, "amount")
        holder[name] = float(text)
        return amount

    def close_only(self, amount: Decimal, *, flagged: bool) -> None:
        if not self.cost and amount < self.amount_at(ZERO):
            self.arguments["amount"] = float(amount)
        if flagged and not self.market.spot:
            self.arguments["params"]["reduceOnly"] = True

    def stated_plan(self) -> Json:
        plan: Json = {"leverage": float(self.params["leverage"])} if self._has("leverage") else {}
        for name, word in (("stopLoss", "stop_loss"), ("takeProfit", "take_profit")):
            level = self.params.get(name)
            if isinstance(level, dict):
                level = level.get("triggerPrice") or level.get("stopPrice")
            if level:
                plan[word] = level
        return plan | self.plan

    def _has(self, name: str) -> bool:
        return bool(self.params.get(name))

    def _has_mode(self, name: str) -> bool:
        return self._has(name) and self.params[name] != "cash"  # which is OKX's plain spot

    def _cost_place(self) -> tuple[Json, str] | None:
        if "cost" in self.arguments:
            return self.arguments, "cost"
        if not self.market.spot or self.type != "market":
            return None
        for name in _COSTS:
            if self.arguments["params"].get(name):
                return self.arguments["params"], name
        return (self.arguments, "amount") if self._amount_is_cost() else None

    def _amount_is_cost(self) -> bool:
        """Where a market buy needs a price, a bot may turn that off and give a cost as amount."""
        if self.params.get("tgtCcy") == "quote_ccy":
            return True
        exchange = self.venue.exchange
        if self.side != "buy" or _needs_price(self.params, exchange.options) is not False:
            return False
        usual = _needs_price({}, exchange.describe().get("options") or {})
        features = ((exchange.features or {}).get("spot") or {}).get("createOrder") or {}
        return bool(features.get("marketBuyRequiresPrice") if usual is None else usual)


def _needs_price(params: Json, options: Json) -> Any:
    own = options.get("createOrder")
    said = options | (own if isinstance(own, dict) else {}) | params
    return said.get("createMarketBuyOrderRequiresPrice")
