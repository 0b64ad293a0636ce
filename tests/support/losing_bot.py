"""A simulated exchange bot that wins most of its trades and loses much money."""

from support.desk import DAY, HOUR, MINUTE, Desk

ETH, SOL = "ETH/USDT", "SOL/USDT"
PATIENT = "it will come back [INSTINCT:patience_mode]"


def round_trip(desk, symbol, exit_price, *, side="buy", tag=None, reason=None, text=None, **fill):
    """Ten units in at 100, and out again half an hour later."""
    tags = [tag] if tag else None
    asked = desk.ask(side, symbol=symbol, size=1000, price=100, tags=tags, text=text, **fill)
    desk.fill(side, 10, 100, symbol=symbol, signal=asked.signal, **fill)
    desk.now += 30 * MINUTE
    other = "sell" if side == "buy" else "buy"
    desk.fill(other, 10, exit_price, symbol=symbol, reason=reason, **fill)


def losing_bot(trades=120, **policy):
    """Every fourth trade is tagged `dip`, and loses two times in three. One is liquidated."""
    desk = Desk(**policy)
    desk.given("agent", agent="ann", cash=10_000, currency="USDT")
    for n in range(trades):
        desk.now += 7 * HOUR
        symbol = (ETH, SOL, "BTC/USDT", ETH, SOL)[n % 5]
        if n == 41:
            round_trip(desk, SOL, 10, tag="trend", reason="liquidation", text=PATIENT)
        elif n % 4 == 0 and n % 3:
            round_trip(desk, symbol, "87.654321", tag="dip", reason="stop_loss", text=PATIENT)
        else:
            tag = "trend" if n % 4 else "dip"
            round_trip(desk, symbol, "100.654321", tag=tag, reason="roi", text=PATIENT)
    desk.given("turn", agent="ann", did="widened my stops")
    for n in range(12):
        desk.tick(100, ETH)
        desk.ask(symbol=ETH, size=100, goal=0.1, text=f"hunch {n}")
        desk.wait(HOUR)
        desk.tick(97, ETH)
    desk.wait(5 * DAY)
    desk.buy(10, 100, symbol=SOL)
    desk.tick(95.123456, SOL)
    return desk
