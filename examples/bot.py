"""A bot that keeps buying the same falling market, until hotstove refuses. Prices are simulated.

Start `hotstove serve`, set HOTSTOVE_TOKEN, and run this file. A second run is refused at once.
"""

from hotstove_client import Client

SYMBOL = "DEMO/USDT"
SIZE = 500
# A bot that sends no ticks describes the market itself: here by trend, momentum and volatility.
FALLING_MARKET = [-1.2, -0.8, 0.6]
BUY_AND_SELL_PRICES = [(100, 97), (96, 93), (92, 90), (89, 86), (85, 81)]

with Client("dip-buyer") as stove:
    for bought_at, sold_at in BUY_AND_SELL_PRICES:
        decision = stove.check(
            SYMBOL, "buy", size=SIZE, price=bought_at, regime=FALLING_MARKET, text="it looks cheap"
        )
        if not decision.allowed:
            print(f"at {bought_at}: {decision.summary}")
            continue
        quantity = round(decision.size / bought_at, 4)
        stove.fill(SYMBOL, "buy", quantity, bought_at, signal=decision.signal)
        stove.fill(SYMBOL, "sell", quantity, sold_at)
        print(f"at {bought_at}: bought, and stopped out at {sold_at}")
