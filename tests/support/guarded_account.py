"""An account on the simulated exchange, with a ccxt guard and its own desk."""

import uuid
from contextlib import ExitStack
from decimal import Decimal as D

import ccxt
import pytest

from hotstove.app.server.tokens import Caller
from hotstove.schemas.presets import starting_limits
from hotstove_client import Client
from hotstove_client.ccxt import guard_exchange, reconcile
from support.cli import eventually
from support.loopback import Response
from support.trading_exchange import TradingExchange

BTC, PERP = "BTC/USDT", "BTC/USDT:USDT"
TIMEOUT = Response({"code": -1007, "msg": "Send status unknown; execution status unknown."}, 408)


class Account(ExitStack):
    """An agent as `hotstove init` sets it up: an order may have 2,500, and a symbol 5,000."""

    def __init__(self, server, folder, **exchange):
        super().__init__()
        desk, self.folder = uuid.uuid4().hex, folder
        caller = Caller(role="agent", name="alice", desk=desk, prices=True)
        token = server._tokens.issue(caller, now=0)[0]
        self.options = {"url": server.url, "desk": desk, "token": token, "outbox": folder / "out"}
        self.sim = self.enter_context(TradingExchange(**exchange))
        self.owner = self.enter_context(Client("owner", **self.options | {"token": server.token}))
        cash = self.sim.equity()
        self.owner.report(
            {"kind": "agent", "agent": "alice", "cash": cash, "currency": self.sim.cash}
        )
        self.owner.report({"kind": "policy", "set": starting_limits(D(10_000))})

    def start(self, module=ccxt, interval_s=None, paced=False, **options):
        client = self.enter_context(Client("alice", **self.options | options))
        exchange = guard_exchange(self.sim.connect(module, paced), client, interval_s=interval_s)
        if exchange.synchronous:
            self.callback(exchange.close)
        return exchange

    def books(self):
        return self.owner.state()["agents"]["alice"]

    def held(self):
        return {name: D(each["quantity"]) for name, each in self.books()["positions"].items()}

    def used(self):
        return D(self.books()["limits"]["limits.max_position"]["used"])

    def events(self, *kinds):
        def has_caught_up():
            marker = self.owner.check("MARK/USDT", "sell", intent="exit").signal
            return lambda: marker in str(list(self.owner.events(kinds=["decision"], follow=False)))

        eventually(has_caught_up())
        return list(self.owner.events(kinds=kinds, follow=False))

    def alarms(self):
        events = self.events("breach", "notice", "rejected")
        return [e.get("code") or e["reason"] for e in events if e.get("code") != "self_reported"]

    def discrepancies(self):
        told = [event for event in self.events("notice") if event["code"] == "discrepancy"]
        return [event["message"].partition(";")[0] for event in told]

    def assert_equal(self, *alarms):
        assert float(self.books()["account"]["equity"]) == pytest.approx(
            float(self.sim.equity()), abs=0.01
        )
        assert self.alarms() == list(alarms)


def settle(exchange):
    for _ in range(3):
        reconcile(exchange)
