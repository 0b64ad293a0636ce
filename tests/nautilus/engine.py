"""Trades at random in NautilusTrader's backtest engine, and prints its fills and P&L as JSON.

It runs in NautilusTrader's own environment, and knows nothing of hotstove.
"""

import json
import random
import sys
from decimal import Decimal

from nautilus_trader.backtest.engine import BacktestEngine
from nautilus_trader.config import BacktestEngineConfig, LoggingConfig, RiskEngineConfig
from nautilus_trader.model.currencies import BTC, USD, USDT
from nautilus_trader.model.data import QuoteTick
from nautilus_trader.model.enums import AccountType, OmsType, OrderSide
from nautilus_trader.model.identifiers import PositionId
from nautilus_trader.model.objects import Money
from nautilus_trader.test_kit.providers import TestInstrumentProvider as Instruments
from nautilus_trader.trading.strategy import Strategy

STEPS = 400
OPPOSITE = {OrderSide.BUY: OrderSide.SELL, OrderSide.SELL: OrderSide.BUY}


def altered(instrument, **terms):
    kind = type(instrument)
    return kind.from_dict(kind.to_dict(instrument) | terms)


class Netting(Strategy):
    """Adds, reduces, closes and flips one position, and ends flat."""

    def __init__(self, instrument, seed):
        super().__init__()
        self.instrument, self.random = instrument, random.Random(seed)
        self.steps, self.fills, self.closed = 0, [], []

    def on_start(self):
        self.subscribe_quote_ticks(self.instrument.id)

    def on_quote_tick(self, tick):
        self.steps += 1
        if self.steps == STEPS or self.random.random() < 0.1:
            self.close_all_positions(self.instrument.id)
        else:
            lots = self.random.randint(1, 200)
            self.act(self.random.choice(list(OPPOSITE)), lots * self.instrument.size_increment)

    def act(self, side, quantity):
        self.order(side, quantity)

    def order(self, side, quantity, position_id=None):
        quantity = self.instrument.make_qty(quantity)
        self.submit_order(
            self.order_factory.market(self.instrument.id, side, quantity), position_id
        )

    def on_order_filled(self, fill):
        self.fills.append(
            {
                "step": self.steps,
                "side": "buy" if fill.is_buy else "sell",
                "quantity": str(fill.last_qty),
                "price": str(fill.last_px),
                "fee": str(fill.commission.as_decimal()),
                "fee_asset": fill.commission.currency.code,
                "position_side": self.side_of(fill),
            }
        )

    def on_position_closed(self, event):
        self.closed.append({"step": self.steps, "pnl": str(event.realized_pnl.as_decimal())})

    def side_of(self, fill):
        return None


class Hedging(Netting):
    """Runs a long and a short side by side."""

    def act(self, side, quantity):
        entry = self.random.choice(list(OPPOSITE))
        held = [position for position in self.cache.positions_open() if position.entry == entry]
        if side == entry:
            self.order(side, quantity, held[0].id if held else PositionId(f"P-{self.steps}"))
        elif held:
            self.order(side, min(quantity, held[0].quantity.as_decimal()), held[0].id)

    def side_of(self, fill):
        return "long" if self.cache.position(fill.position_id).entry == OrderSide.BUY else "short"


class EachEntryApart(Netting):
    """Keeps each entry as a position of its own, and closes the oldest first.

    NautilusTrader averages entry prices arithmetically, where an inverse contract needs the
    harmonic mean. With nothing to average, its sum over a round trip is the exchange's.
    """

    def act(self, side, quantity):
        for position in sorted(self.cache.positions_open(), key=lambda each: each.ts_opened):
            if quantity and position.entry != side:
                part = min(quantity, position.quantity.as_decimal())
                self.order(side, part, position.id)
                quantity -= part
        if quantity:
            self.order(side, quantity, PositionId(f"P-{self.steps}"))


PERPETUAL = Instruments.btcusdt_perp_binance()
INVERSE = altered(Instruments.xbtusd_bitmex(), multiplier="100")
OPTION = altered(Instruments.aapl_option(), taker_fee="0.002")
ACCOUNTS = {
    "linear": (PERPETUAL, USDT, 60_000, OmsType.NETTING, Netting),
    "inverse": (INVERSE, BTC, 60_000, OmsType.HEDGING, EachEntryApart),
    "option": (OPTION, USD, 20, OmsType.NETTING, Netting),
    "hedge": (PERPETUAL, USDT, 60_000, OmsType.HEDGING, Hedging),
}


def quotes(instrument, price, seed):
    walk, size = random.Random(-seed), instrument.make_qty(1_000_000)
    tick = instrument.price_increment.as_decimal()
    start = getattr(instrument, "activation_ns", 0)
    for step in range(1, STEPS + 1):
        price *= 1 + walk.gauss(0, 0.02)
        bid, at = round(Decimal(price) / tick) * tick, start + step * 10**9
        prices = instrument.make_price(bid), instrument.make_price(bid + tick)
        yield QuoteTick(instrument.id, *prices, size, size, at, at)


def run(account, seed):
    instrument, currency, price, oms, trader = ACCOUNTS[account]
    engine = BacktestEngine(
        BacktestEngineConfig(
            logging=LoggingConfig(bypass_logging=True),
            risk_engine=RiskEngineConfig(bypass=True),
            run_analysis=False,
        )
    )
    start = Money(10_000_000, currency)
    engine.add_venue(instrument.id.venue, oms, AccountType.MARGIN, [start], base_currency=currency)
    engine.add_instrument(instrument)
    engine.add_data(list(quotes(instrument, price, seed)))
    strategy = trader(instrument, seed)
    engine.add_strategy(strategy)
    engine.run()
    result = {"currency": currency.code, "fills": strategy.fills, "closed": strategy.closed}
    engine.dispose()
    return result


if __name__ == "__main__":
    json.dump([run(sys.argv[1], seed) for seed in range(1, int(sys.argv[2]) + 1)], sys.stdout)
