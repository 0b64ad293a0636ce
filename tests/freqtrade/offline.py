"""freqtrade's own command line, on a simulated exchange and with no network beyond loopback."""

import json
import math
import os
import random
import sys
import time
from pathlib import Path

import ccxt
import ccxt.pro
from freqtrade.exchange import Exchange
from freqtrade.main import main

BASES = ("BTC", "ETH", "SOL", "ADA", "XRP", "DOT")
HOUR_MS = 3_600_000
NEW_YEAR_2024_MS = 1_704_067_200_000
LIVE_PRICE = 100.0
LIVE_FEE = 0.001
LOT = float(os.environ.get("SIMULATED_LOT", "1e-6"))


def stop_before(address):
    print(f"freqtrade was about to ask {address}", file=sys.stderr, flush=True)
    os._exit(3)  # freqtrade would catch an exception and carry on


def loopback_only(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host != "127.0.0.1":
        stop_before(host)


def market(base):
    return {
        "id": f"{base}USDT",
        "symbol": f"{base}/USDT",
        "base": base,
        "quote": "USDT",
        "type": "spot",
        "spot": True,
        "active": True,
        "maker": LIVE_FEE,
        "taker": LIVE_FEE,
        "precision": {"amount": LOT, "price": 1e-4},
        "limits": {"amount": {"min": 1e-6, "max": None}, "cost": {"min": 1, "max": None}},
    }


def simulated_candles(seed, start_ms, length_ms, count):
    chance, price, rows = random.Random(seed), 100.0, []
    for index in range(count):
        close = round(price * (1 + 0.003 * math.sin(index / 25) + chance.gauss(0, 0.007)), 4)
        high, low = round(max(price, close) * 1.002, 4), round(min(price, close) * 0.998, 4)
        rows.append([start_ms + index * length_ms, price, high, low, close, chance.uniform(5, 20)])
        price = close
    return rows


async def load_markets(self, *_, **__):
    return self.set_markets([market(base) for base in BASES])


async def fetch_ohlcv(self, symbol, *_, **__):
    this_hour_ms = int(time.time() * 1000) // HOUR_MS * HOUR_MS
    return simulated_candles(symbol, this_hour_ms - 99 * HOUR_MS, HOUR_MS, 100)


def fetch_l2_order_book(self, symbol, *_, **__):
    bid = json.loads(os.environ.get("SIMULATED_BIDS", "{}")).get(symbol, LIVE_PRICE)
    return {"bids": [[bid, 1e6]], "asks": [[LIVE_PRICE, 1e6]]}


def with_fee_in_the_asset_received(self, pair, order, _):
    """Binance charges so by default, and freqtrade's dry run always charges in the quote."""
    base, quote = pair.split("/")
    asset, received = (base, order["amount"]) if order["side"] == "buy" else (quote, order["cost"])
    order["fee"] = {"currency": asset, "cost": received * LIVE_FEE, "rate": LIVE_FEE}
    return order


sys.addaudithook(loopback_only)
# ccxt may resolve names in C, which no audit hook sees, so it loses its transport as well.
ccxt.binance.fetch = ccxt.pro.binance.fetch = lambda self, url, *_, **__: stop_before(url)
ccxt.binance.fetch_time = lambda self, *_: int(time.time() * 1000)
ccxt.pro.binance.load_markets = load_markets
ccxt.pro.binance.fetch_ohlcv = fetch_ohlcv
ccxt.binance.fetch_l2_order_book = fetch_l2_order_book
if "SIMULATED_FEE_IN_COIN" in os.environ:
    Exchange.add_dry_order_fee = with_fee_in_the_asset_received

data = Path("user_data/data/binance")
data.mkdir(parents=True, exist_ok=True)
for base in BASES:
    rows = simulated_candles(base, NEW_YEAR_2024_MS, HOUR_MS, 700)
    (data / f"{base}_USDT-1h.json").write_text(json.dumps(rows))
main(sys.argv[1:])
