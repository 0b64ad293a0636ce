"""Small simulated histories, as the JSON objects and files that a user would bring."""

import random
from datetime import UTC, datetime, timedelta

START = datetime(2024, 5, 1, tzinfo=UTC)


def at(minutes):
    return (START + timedelta(minutes=minutes)).isoformat().replace("+00:00", "Z")


def asks(signal, minutes):
    said = {"agent": "ann", "symbol": "BTC/USDT", "side": "buy", "size": 100, "regime": [1, 2, 3]}
    return {"kind": "signal", "id": signal, "time": at(minutes), **said}


def burned_bot():
    """`ann` loses 10 USDT on each of s0, s1 and s2 in one regime, and is then refused on s3."""
    facts = []
    for n in range(3):
        fill = {"kind": "fill", "agent": "ann", "symbol": "BTC/USDT", "quantity": 1}
        facts += [
            asks(f"s{n}", 10 * n),
            {**fill, "time": at(10 * n + 1), "side": "buy", "price": 100, "signal": f"s{n}"},
            {**fill, "time": at(10 * n + 2), "side": "sell", "price": 90},
        ]
    return [*facts, asks("s3", 30)]


def write_bars(path, count):
    """Hourly bars of a seeded random walk. A shorter file is the start of a longer one."""
    walk, price, lines = random.Random(7), 100.0, ["time,open,high,low,close,volume"]
    for hour in range(count):
        before, price = price, round(price * (1 + walk.gauss(0, 0.01)), 4)
        high, low = max(before, price) + 0.1, min(before, price) - 0.1
        lines.append(f"{at(60 * hour)},{before},{high:.4f},{low:.4f},{price},{walk.randint(1, 99)}")
    path.write_text("\n".join(lines) + "\n")
    return path
