"""A simulated Binance account on loopback, spot, USD-M or COIN-M, for real ccxt to trade on."""

import json
from collections import defaultdict
from decimal import Decimal as D
from itertools import count
from urllib.parse import parse_qsl

from support.exchange_server import now_ms
from support.loopback import LoopbackServer, Response

KEY, SECRET = "simulated-api-key", "simulated-api-secret"
_TYPES = ["LIMIT", "MARKET", "STOP_LOSS", "STOP_MARKET", "TAKE_PROFIT_MARKET"]
_FILTERS = [
    {"filterType": "PRICE_FILTER", "tickSize": "0.01"},
    {"filterType": "LOT_SIZE", "stepSize": "0.001", "minQty": "0.001"},
    {"filterType": "NOTIONAL", "minNotional": "5"},
]


class Rejected(Exception):
    """It holds one of Binance's error codes."""


class TradingExchange(LoopbackServer):
    """Fees are 0.1%: in what a spot trade brings, or in BNB if `pays_in_bnb`, or in USDT."""

    def __init__(self, futures=False, inverse=False, **balances):
        super().__init__(self._answer)
        self.futures, self.inverse, self.pays_in_bnb = futures or inverse, inverse, False
        self.cash = "BTC" if inverse else "USDT"
        self.prices = {"BTCUSDT": D(100), "ETHUSDT": D(10), "BNBUSDT": D(50)}
        self.balances = defaultdict(D, {"USDT": D(10_000)} | {k: D(v) for k, v in balances.items()})
        if inverse:  # A contract is 10 USD.
            self.prices, self.balances = {"BTCUSD_PERP": D(100)}, defaultdict(D, BTC=D(10_000))
        self.positions = defaultdict(lambda: (D(0), D(0)))  # amount and entry, by symbol and side
        self.orders, self.trades, self.payments = {}, [], []
        self.after = {}  # what to do once, after a request is carried out and before its answer
        self._ids = count(1)

    def connect(self, module, paced=False):
        kinds = ["inverse" if self.inverse else "linear" if self.futures else "spot"]
        name = {"inverse": "binancecoinm", "linear": "binanceusdm", "spot": "binance"}[kinds[0]]
        options = {
            "fetchMarkets": {"types": kinds},
            "fetchCurrencies": False,
            "fetchMargins": False,
        }
        keys = {"apiKey": KEY, "secret": SECRET, "enableRateLimit": paced, "options": options}
        exchange = getattr(module, name)(keys)
        exchange.urls["api"] = self._local(exchange.urls["api"])
        return exchange

    def _local(self, urls):
        if isinstance(urls, dict):
            return {name: self._local(url) for name, url in urls.items()}
        return f"{self.url}/{''.join(urls.split('/', 3)[3:])}"

    def trade(self, symbol, side, amount, price=None, order=0, position_side="BOTH"):
        """With no order of the bot's, this is a manual trade or a liquidation."""
        amount, price, base = D(amount), D(price or self.prices[symbol]), symbol[:-4]
        signed = amount if side == "BUY" else -amount
        fee, asset = amount * abs(self._worth(price)) / 1000, self.cash
        if self.futures:
            held, entry = self.positions[symbol, position_side]
            closed = min(abs(held), amount).copy_sign(held) if held * signed < 0 else 0
            self.balances[self.cash] += self._gain(closed, entry, price)
            after = held + signed
            cost = self._gain(held - closed, price, entry) + after * self._worth(price)
            self.positions[symbol, position_side] = after, after and self._worth(cost / after)
            own = {"side": side, "positionSide": position_side, "maker": False}
        else:
            self.balances[base] += signed
            self.balances["USDT"] -= signed * price
            if side == "BUY" and not self.pays_in_bnb:
                fee, asset = amount / 1000, base
            own = {"isBuyer": side == "BUY", "isMaker": False, "orderListId": -1}
        if self.pays_in_bnb:
            fee, asset = fee / self.prices["BNBUSDT"], "BNB"
        self.balances[asset] -= fee
        named = {"symbol": symbol, "id": next(self._ids), "orderId": order or next(self._ids)}
        paid = {"commission": fee, "commissionAsset": asset, "time": now_ms()}
        self.trades.append(named | {"price": price, "qty": amount} | paid | own)

    def fill(self, id, amount=None):
        order = self.orders[int(id)]
        amount = D(amount or order["origQty"] - order["executedQty"])
        held = self.positions[order["symbol"], order["positionSide"]][0]
        closable = max(held if order["side"] == "SELL" else -held, D(0))
        if order["reduceOnly"] and amount > closable:
            amount, order["status"] = closable, "EXPIRED"
        if amount:
            place = order["symbol"], order["side"], amount, order["price"]
            self.trade(*place, order["orderId"], order["positionSide"])
        order["executedQty"] += amount
        if order["executedQty"] == order["origQty"]:
            order["status"] = "FILLED"

    def pay_funding(self, symbol, amount):
        self.balances[self.cash] += D(amount)
        paid = {"symbol": symbol, "incomeType": "FUNDING_FEE", "income": amount, "asset": self.cash}
        self.payments.append(paid | {"time": now_ms(), "tranId": next(self._ids)})

    def equity(self):
        coins = sum(v * self.prices.get(f"{k}USDT", 1) for k, v in self.balances.items())
        return coins + self._open_gain()

    def _open_gain(self):
        return sum(self._gain(a, e, self.prices[s]) for (s, _), (a, e) in self.positions.items())

    def _worth(self, price):
        """Turns a price into the value whose rise is the profit, and that back into the price."""
        return -10 / price if self.inverse else price

    def _gain(self, amount, entry, price):
        return amount and amount * (self._worth(price) - self._worth(entry))

    def _answer(self, request):
        given = request.query | dict(parse_qsl(request.body.decode()))
        name = f"{request.method} {request.path.rpartition('/')[2]}"
        try:
            body = self._reply(name, given)
        except Rejected as error:
            return Response({"code": error.args[0], "msg": f"no: {given.get('signature')}"}, 400)
        body = json.dumps(body, default=str).encode()
        return self.after.pop(name, lambda: None)() or Response(body)

    def _reply(self, name, given):
        match name.split():
            case ["POST", "order" | "algoOrder"]:
                return self._place(given)
            case ["POST", "batchOrders"]:
                return [self._place(each) for each in json.loads(given["batchOrders"])]
            case ["POST", "cancelReplace"]:
                self.orders[int(given["cancelOrderId"])]["status"] = "CANCELED"
                return {"newOrderResponse": self._place(given)}
            case [verb, "order"]:
                if not (order := self.orders.get(int(given["orderId"]))):
                    raise Rejected(-2013)
                if verb == "PUT":
                    order |= {"origQty": D(given["quantity"]), "price": D(given["price"])}
                order["status"] = "CANCELED" if verb == "DELETE" else order["status"]
                return order
            case [_, "openOrders" | "openAlgoOrders" as kind]:
                listed = [o for o in self.orders.values() if o["status"] == "NEW"]
                listed = [o for o in listed if o["symbol"] == given["symbol"]]
                return [o for o in listed if ("algoId" in o) == (kind != "openOrders")]
            case [_, "myTrades" | "userTrades" | "income" as kind]:
                span = range(int(given["startTime"]), int(given.get("endTime", 2**62)) + 1)
                rows = self.payments if kind == "income" else self.trades
                rows = [r for r in rows if r["symbol"] == given["symbol"] and r["time"] in span]
                return rows[: int(given["limit"])]
        return self._view(name.split()[1], given)

    def _view(self, name, given):
        if name == "exchangeInfo":
            terms = {"contractType": "PERPETUAL", "marginAsset": "USDT"} if self.futures else {}
            terms |= {"quoteAsset": "USDT", "status": "TRADING", "orderTypes": _TYPES}
            pairs = [{"symbol": each, "baseAsset": each[:-4]} for each in self.prices]
            if self.inverse:
                terms |= {"baseAsset": "BTC", "quoteAsset": "USD", "marginAsset": "BTC"}
                terms |= {"contractSize": 10}
            return {"symbols": [pair | terms | {"filters": _FILTERS} for pair in pairs]}
        if name == "24hr":
            ticker = {"symbol": given["symbol"], "lastPrice": self.prices[given["symbol"]]}
            return [ticker] if self.inverse else ticker
        if name == "account" and self.futures:
            margins = self.balances | {self.cash: self.balances[self.cash] + self._open_gain()}
            rows = [{"asset": k, "marginBalance": v, "updateTime": 1} for k, v in margins.items()]
            return {"assets": rows}
        if name == "account":
            rows = [{"asset": k, "free": f"{v:f}", "locked": "0"} for k, v in self.balances.items()]
            return {"balances": rows}
        if name == "positionRisk":
            return [self._position(*key, *held) for key, held in self.positions.items() if held[0]]
        return {"leverageBracket": [], "leverage": given}[name]

    def _position(self, symbol, side, amount, entry):
        mark = self.prices[symbol]
        named = {"symbol": symbol, "positionSide": side, "positionAmt": amount, "entryPrice": entry}
        valued = {"notional": amount * mark, "unRealizedProfit": self._gain(amount, entry, mark)}
        return named | valued | {"markPrice": mark, "isolatedMargin": "0", "initialMargin": "1"}

    def _place(self, given):
        symbol, side, id = given["symbol"], given["side"], next(self._ids)
        cost, position_side = D(given.get("quoteOrderQty", 0)), given.get("positionSide", "BOTH")
        amount = D(given.get("quantity") or (cost / self.prices[symbol]).quantize(D("0.001")))
        held = self.positions[symbol, position_side][0] * (1 if side == "SELL" else -1)
        reduces = str(given.get("reduceOnly")).lower() == "true"
        if reduces and held <= 0 and "algoType" not in given:
            raise Rejected(-2022)
        if not self.futures and side == "SELL" and amount > self.balances[symbol[:-4]]:
            raise Rejected(-2010)
        order = {"symbol": symbol, "side": side, "type": given["type"], "orderId": id}
        order |= {"origQty": amount, "executedQty": D(0), "price": D(given.get("price", 0))}
        order |= {"status": "NEW", "positionSide": position_side, "reduceOnly": reduces}
        self.orders[id] = order | ({"algoId": id} if "algoType" in given else {})
        if given["type"] == "MARKET":
            self.fill(id)
        return self.orders[id]
